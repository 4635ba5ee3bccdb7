/*
 * preview.c
 *		What cell writes would make of a row, for constraints and triggers.
 *
 * The row's retained versions and the new ones are made into entries as for a
 * restore, and those are read instead of stored.
 */
#include "postgres.h"

#include "region/cells.h"
#include "region/preview.h"
#include "region/restore.h"
#include "store/fold.h"
#include "store/object.h"
#include "utils/snapmgr.h"

/* What the row retains, and then the new versions. */
static HbVersion *
all_versions(const HbTable *table, HbSlice key, const HbVersion *versions, int *count)
{
	HbCellQuery query = {HB_CURRENT_VERSIONS};
	HbCellScan *scan = hb_cell_scan_begin(table, SnapshotSelf, &query);
	HbRange range = hb_range_of_key(key);
	const HbVersion *retained = NULL;
	int nretained = 0;
	HbVersion *all;

	hb_cell_scan_seek(scan, &range, 1, false);
	if (hb_cell_scan_row(scan, &key))
		nretained = hb_cell_scan_retained(scan, &retained);
	all = MemoryContextAllocHuge(CurrentMemoryContext,
								 (nretained + (size_t) *count) * sizeof(HbVersion));
	for (int i = 0; i < nretained + *count; i++)
		all[i] = i < nretained ? retained[i] : versions[i - nretained];
	*count += nretained;
	hb_cell_scan_end(scan);
	return all;
}

typedef struct Preview
{
	const HbLayout *layout;
	HbFold *folds;			 /* per tree */
	StringInfoData *objects; /* per tree */
	int64 now;
} Preview;

static HbFolded
fold_entries(Preview *preview, int tree, HbSlice key, const HbEntry *entries, int nentries)
{
	HbFold *fold = &preview->folds[tree];

	hb_arena_reset(&fold->arena);
	hb_fold_start(fold, key);
	for (int i = 0; i < nentries && !hb_fold_add(fold, &entries[i]); i++)
		;
	return hb_fold_row(fold, &preview->now);
}

/* Members come in order of qualifier. */
static void
add_member(void *arg, int tree, const HbEntry *entries, int nentries)
{
	Preview *preview = arg;
	const HbLayout *layout = preview->layout->subtrees[tree - 1];
	HbFolded member = fold_entries(preview, tree, entries->key, entries, nentries);
	HbCell parts[HB_MAX_TREE_PARTS];

	hb_key_split(layout, entries->key, parts);
	if (member.exists)
		hb_object_append(&preview->objects[tree], parts[layout->nparts - 1].bytes,
						 member.cells[0].bytes);
}

const HbCell *
hb_preview_versions(const HbTable *table, HbSlice key, const HbVersion *versions,
					int nversions)
{
	const HbLayout *layout = table->layout;
	Preview preview = {layout, palloc((layout->nsubtrees + 1) * sizeof(HbFold)),
					   palloc((layout->nsubtrees + 1) * sizeof(StringInfoData))};
	HbEntry *entries;
	HbFolded row;
	int nentries;

	for (int i = 0; i <= layout->nsubtrees; i++)
	{
		hb_fold_init(&preview.folds[i], hb_table_tree(table, i).layout, false);
		initStringInfo(&preview.objects[i]);
	}
	nentries = hb_restore_row(hb_restorer_create(layout, add_member, &preview), key,
							  versions, nversions, &entries);
	row = fold_entries(&preview, 0, key, entries, nentries);

	for (int i = 1; i <= layout->nsubtrees; i++)
	{
		int column = layout->subtrees[i - 1]->source_column;

		if (column < 0)
			continue;
		row.cells[column].bytes = hb_buffer_slice(&preview.objects[i]);
		row.cells[column].present = preview.objects[i].len > 0;
		row.exists |= row.cells[column].present;
	}
	return row.exists ? row.cells : NULL;
}

const HbCell *
hb_preview_row(const HbTable *table, HbSlice key, const HbVersion *versions, int nversions)
{
	HbVersion *all = all_versions(table, key, versions, &nversions);

	return hb_preview_versions(table, key, all, nversions);
}
