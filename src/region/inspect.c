/*
 * inspect.c
 *		A table's files and backlog, for operators.
 */
#include "postgres.h"

#include "region/insert.h"
#include "region/inspect.h"
#include "region/view.h"
#include "store/index.h"

static HbFileInfo
describe_file(const HbTable *tree, const HbRegion *region, const HbRun *run, int number)
{
	const HbBlobInfo *blob =
		number >= run->head.nfiles ? &run->blobs[number - run->head.nfiles] : NULL;
	int family = blob ? blob->family : number;
	double share = (double) hb_run_bytes_in(tree->store, run, &region->range) /
				   (double) hb_run_bytes(run);

	return (HbFileInfo){
		.tree = tree->layout->tree,
		.region = region->id,
		.run = run,
		.family = family < tree->layout->nfamilies ?
					  tree->layout->families[family].name :
					  NULL,
		.is_blob = blob != NULL,
		.bytes =
			(int64) (share * (double) (blob ? blob->used : run->files[number].size)),
	};
}

void
hb_inspect_files(const HbTable *table, void (*visit)(const HbFileInfo *file, void *arg),
				 void *arg)
{
	hb_insert_publish_pending(table->store, InvalidCommandId);
	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);
		HbView view;
		ListCell *region;
		ListCell *cell;

		hb_view_open(&view, &tree);
		foreach(region, view.manifest->regions)
			foreach(cell, ((HbRegion *) lfirst(region))->runs)
			{
				const HbRun *run = lfirst(cell);

				for (int number = 0; number < hb_run_all_files(run); number++)
				{
					HbFileInfo file = describe_file(&tree, lfirst(region), run, number);

					if (run->files[number].size > 0)
						visit(&file, arg);
				}
			}
		hb_view_close(&view);
	}
}

/* Returns how many rows they add. */
static double
add_runs(HbTableStats *stats, const HbManifest *manifest)
{
	const List *previous = NIL;
	double rows = 0;
	ListCell *region;
	ListCell *cell;

	foreach(region, manifest->regions)
	{
		foreach(cell, ((HbRegion *) lfirst(region))->runs)
		{
			const HbRun *run = lfirst(cell);

			if (hb_lists_run(previous, run))
				continue;
			for (int i = 0; i < hb_run_all_files(run); i++)
				stats->files += run->files[i].size > 0;
			stats->file_bytes += (int64) (hb_run_bytes(run) + hb_run_blob_bytes(run));
			rows += (double) (run->head.nentries - run->head.nupdates) -
					2.0 * (double) run->head.nmarkers;
		}
		previous = ((HbRegion *) lfirst(region))->runs;
	}
	return rows;
}

/* Likewise. */
static double
add_memstores(HbTableStats *stats, const HbView *view)
{
	double rows = 0;

	for (int i = 0; i < view->meta.nsegments; i++)
	{
		const HbMemstore *memstore = view->memstores[i].memstore;

		stats->sealed_segments += i > 0;
		if (memstore == NULL)
			continue;
		stats->memstore_bytes += (int64) memstore->bytes;
		rows += (double) memstore->nkeys;
	}
	return rows;
}

HbTableStats
hb_inspect_stats(const HbTable *table)
{
	HbTableStats stats = {0};

	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);
		HbView view;
		double rows;

		hb_view_open(&view, &tree);
		rows = add_runs(&stats, view.manifest);
		rows += add_memstores(&stats, &view);
		if (i == 0)
		{
			stats.rows = Max(rows, 0);
			stats.regions = list_length(view.manifest->regions);
		}
		stats.depth = Max(stats.depth, view.meta.depth);
		stats.oldest_xid = hb_older_xid(stats.oldest_xid, hb_meta_oldest_xid(&view.meta));
		hb_view_close(&view);
	}
	return stats;
}
