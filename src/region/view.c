/*
 * view.c
 *		A table at one moment: a pinned generation and its memstores.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "pages/pin.h"
#include "region/view.h"
#include "region/visibility.h"
#include "store/index.h"

void
hb_view_hold_memstores(HbView *view)
{
	const HbTable *table = view->table;

	for (int i = 0; i < view->meta.nsegments; i++)
	{
		const HbSegment *segment = &view->meta.segments[i];

		if (segment->size > 0 && view->memstores[i].memstore == NULL)
			view->memstores[i] = hb_mempool_get(table->store, view->store, segment,
												table->layout->auto_maintenance);
	}
}

void
hb_view_open(HbView *view, const HbTable *table)
{
	HbMeta *meta = &view->meta;

	view->table = table;
	view->pin = hb_pin(hb_tree(table), meta);
	if (view->pin == NULL)
		memset(meta, 0, offsetof(HbMeta, segments));
	view->store = hb_store_key(&hb_locator(table->store), meta);
	memset(view->memstores, 0, meta->nsegments * sizeof(HbMemstoreRef));
	hb_view_hold_memstores(view);
	view->manifest = hb_manifest_get(table, view->pin ? meta : NULL, &view->manifest_ref);
}

void
hb_view_open_for_write(HbView *view, const HbTable *table)
{
	HbEdit edit;

	hb_view_open(view, table);
	if (view->meta.manifest_size > 0)
		return;
	hb_view_close(view);

	hb_edit_begin(&edit, hb_tree(table));
	if (edit.meta.manifest_size == 0)
	{
		hb_manifest_stage(hb_manifest_parse(&edit.image, table->layout), &edit);
		hb_edit_commit(&edit);
	}
	hb_edit_end(&edit);
	hb_view_open(view, table);
}

void
hb_view_release_memstores(HbView *view)
{
	for (int i = 0; i < view->meta.nsegments; i++)
	{
		if (view->memstores[i].memstore)
			hb_resource_release(view->memstores[i].resource);
		view->memstores[i].memstore = NULL;
	}
}

void
hb_view_close(HbView *view)
{
	if (view->manifest == NULL)
		return;
	view->manifest = NULL;
	hb_resource_release(view->manifest_ref);
	hb_view_release_memstores(view);
	if (view->pin)
		hb_resource_release(view->pin);
}

void
hb_view_merge(const HbView *view, const HbRegion *region, HbMerge *merge,
			  const HbRange *range, bool backward)
{
	hb_merge_start(merge, range, backward);
	for (int i = view->meta.nsegments - 1; i >= 0; i--)
		if (view->memstores[i].memstore)
			hb_merge_add_memstore(merge, view->memstores[i].memstore,
								  view->meta.segments[i].rank);
	for (int i = region ? list_length(region->runs) - 1 : -1; i >= 0; i--)
		hb_merge_add_run(merge, list_nth(region->runs, i));
}

/* By column id; an id of 0 marks one that was not met. */
typedef HbColumn ColumnCensus[MaxHeapAttributeNumber + 1];

/*
 * The first type that is met for an id is the newest.  Entries with another
 * are from an ADD COLUMN that was rolled back.
 */
static void
note_column(int16 id, HbType type, const HbCell *cell, void *arg)
{
	HbColumn *census = arg;

	if (census[id].id == 0)
		census[id] = (HbColumn){.id = id, .type = type, .unranked = true};
}

static void
note_memstore(const HbMemstore *memstore, HbColumn *census)
{
	const HbMemNode *nodes[HB_MEMSTORE_FANOUT];
	int count = hb_memstore_seek(memstore, hb_slice("", 0), HB_AT_OR_AFTER, nodes);

	while (count > 0)
	{
		HbSlice last = hb_memnode_key(nodes[count - 1]);

		for (int i = 0; i < count; i++)
			for (const HbMemEntry *entry = nodes[i]->newest; entry; entry = entry->older)
				if (hb_xid_status(entry->stamp.xid) != HB_XID_ABORTED)
					hb_record_columns(entry->record, note_column, census);
		count = hb_memstore_seek(memstore, last, HB_AFTER, nodes);
	}
}

static void
note_run(Relation rel, const HbRun *run, HbColumn *census)
{
	const HbIndex *root = hb_run_root(rel, run);

	for (uint32 i = 0; i < root->nitems; i++)
	{
		const HbVectorInfo *vectors = hb_item_vectors(root, &root->items[i]);

		for (int j = 0; j < root->items[i].nvectors; j++)
			if (vectors[j].tag > HB_TAG_COLUMN && vectors[j].tag < HB_TAG_AGE)
				note_column((int16) (vectors[j].tag - HB_TAG_COLUMN), vectors[j].type,
							NULL, census);
	}
}

const HbLayout *
hb_view_full_layout(const HbView *view)
{
	const HbLayout *layout = view->table->layout;
	HbColumn *census;
	HbLayout *full;
	ListCell *cell;

	if (layout->settled)
		return layout;

	census = palloc0(sizeof(ColumnCensus));
	for (int i = 0; i < layout->ncolumns; i++)
		census[layout->columns[i].id] = layout->columns[i];
	for (int i = view->meta.nsegments - 1; i >= 0; i--)
		if (view->memstores[i].memstore)
			note_memstore(view->memstores[i].memstore, census);
	foreach(cell, view->manifest->regions)
	{
		List *runs = ((HbRegion *) lfirst(cell))->runs;

		for (int i = list_length(runs) - 1; i >= 0; i--)
			note_run(view->table->store, list_nth(runs, i), census);
	}

	full = memcpy(palloc(sizeof(HbLayout)), layout, sizeof(HbLayout));
	full->columns = census;
	full->ncolumns = 0;
	for (int id = 1; id <= MaxHeapAttributeNumber; id++)
		if (census[id].id != 0)
			full->columns[full->ncolumns++] = census[id];
	return full;
}
