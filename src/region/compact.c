/*
 * compact.c
 *		Merging a region's runs, and choosing which.
 *
 * Invariant: only runs that are adjacent in rank are merged, with no segment
 * of the log between them, and the result takes the highest of their ranks.
 */
#include "postgres.h"

#include "region/compact.h"
#include "region/flush.h"
#include "region/maintain.h"
#include "store/index.h"

/* Apply a revision, and free its inputs, once it has written this much. */
#define REVISION_BYTES (64 * 1024 * 1024)

/* Runs that are this small together are merged whatever their ratio. */
#define SMALL_BYTES (1024 * 1024)

typedef struct Choice
{
	int first;
	int count;
	uint64 bytes;
} Choice;

void
hb_each_region(const HbTable *table, HbRegionWork work, void *arg, bool wait)
{
	StringInfoData next; /* the key to go on from */
	bool more = true;

	initStringInfo(&next);
	while (more && hb_lock(table->store, HB_LOCK_COMPACT, wait))
	{
		HbPruner pruner;
		const HbManifest *manifest;
		ListCell *cell;

		hb_prune_begin(&pruner, table, table);
		manifest = pruner.view.manifest;
		for_each_from(cell, manifest->regions, hb_manifest_find(manifest, hb_slice(next.data, next.len)))
		{
			const HbRegion *region = lfirst(cell);

			work(&pruner, region, arg);
			hb_revision_finish_range(pruner.revision);
			more = region->range.stop.data != NULL;
			if (more && hb_revision_bytes(pruner.revision) >= REVISION_BYTES)
			{
				resetStringInfo(&next);
				appendBinaryStringInfo(&next, region->range.stop.data, (int) region->range.stop.len);
				break;
			}
		}
		hb_prune_commit(&pruner, false);
		hb_unlock(table->store, HB_LOCK_COMPACT);
	}
	pfree(next.data);
}

int
hb_compactable_runs(const HbPruner *pruner, const HbRegion *region)
{
	int count = list_length(region->runs);

	while (count > 0 &&
		   ((HbRun *) list_nth(region->runs, count - 1))->head.rank > pruner->view.meta.segments[0].rank)
		count--;
	return count;
}

void
hb_compact_runs(HbPruner *pruner, const HbRegion *region, int first, int count)
{
	List *inputs = list_truncate(list_copy_tail(region->runs, first), count);
	uint64 rank;
	ListCell *cell;

	if (count == 0)
		return;
	rank = ((HbRun *) llast(inputs))->head.rank;
	hb_revision_begin_range(pruner->revision, &region->range, inputs, rank);
	hb_merge_start(pruner->merge, &region->range, false);
	foreach(cell, inputs)
		hb_merge_add_run(pruner->merge, lfirst(cell));
	hb_prune_merge(pruner, first == 0 && rank < pruner->view.meta.segments[0].rank);
}

/* Merging a large run with much smaller ones rewrites a lot for little gain. */
static bool
is_balanced(const HbLayout *layout, uint64 largest, uint64 total)
{
	return total < SMALL_BYTES || (double) largest <= layout->compaction_ratio * (double) (total - largest);
}

/*
 * HBase's exploring policy: of the balanced windows, that with the most runs,
 * then the fewest bytes.  If one has to be found, else the smallest window.
 */
static Choice
choose_runs(const HbPruner *pruner, const HbRegion *region, int min, bool must)
{
	const HbLayout *layout = pruner->view.table->layout;
	int nruns = hb_compactable_runs(pruner, region);
	uint64 *sizes = palloc(nruns * sizeof(uint64));
	Choice best = {0};
	Choice smallest = {.bytes = PG_UINT64_MAX};

	for (int i = 0; i < nruns && nruns >= min; i++)
		sizes[i] = hb_run_bytes_in(pruner->view.table->store, list_nth(region->runs, i), &region->range);
	for (int first = 0; first + min <= nruns; first++)
	{
		Choice window = {.first = first};
		uint64 largest = 0;

		while (first + window.count < nruns && window.count < Max(layout->compaction_max, min))
		{
			largest = Max(largest, sizes[first + window.count]);
			window.bytes += sizes[first + window.count++];
			if (window.count < min)
				continue;
			if (window.bytes < smallest.bytes)
				smallest = window;
			if (is_balanced(layout, largest, window.bytes) &&
				(window.count > best.count || (window.count == best.count && window.bytes < best.bytes)))
				best = window;
		}
	}
	pfree(sizes);
	return best.count == 0 && must ? smallest : best;
}

static void
compact_as_needed(HbPruner *pruner, const HbRegion *region, void *arg)
{
	const HbLayout *layout = pruner->view.table->layout;
	bool blocking = list_length(region->runs) > layout->blocking_store_files;
	Choice choice;

	if (!blocking && !layout->auto_maintenance)
		return;
	choice = choose_runs(pruner, region, blocking ? 2 : layout->compaction_min, blocking);
	hb_compact_runs(pruner, region, choice.first, choice.count);
}

static void
compact_minor(HbPruner *pruner, const HbRegion *region, void *arg)
{
	Choice choice = choose_runs(pruner, region, 2, true);

	hb_compact_runs(pruner, region, choice.first, choice.count);
}

static void
compact_major(HbPruner *pruner, const HbRegion *region, void *arg)
{
	hb_compact_runs(pruner, region, 0, hb_compactable_runs(pruner, region));
}

void
hb_compact(const HbTable *table, bool major)
{
	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);

		hb_flush_sealed(&tree);
		hb_each_region(&tree, major ? compact_major : compact_minor, NULL, true);
		if (major)
			hb_compact_blobs(&tree, true);
	}
}

void
hb_compact_after_write(const HbTable *table)
{
	HbView view;
	ListCell *cell;
	int most = 0;

	hb_view_open(&view, table);
	foreach(cell, view.manifest->regions)
		most = Max(most, list_length(((HbRegion *) lfirst(cell))->runs));
	hb_view_close(&view);

	if (most > table->layout->blocking_store_files)
		hb_each_region(table, compact_as_needed, NULL, true);
	else if (table->layout->auto_maintenance && most >= table->layout->compaction_min)
		hb_each_region(table, compact_as_needed, NULL, false);
}
