/*
 * compact.c
 *		Rewriting runs, region by region.
 *
 * Invariant: only runs that are adjacent in rank are merged, with no segment
 * of the log between them, and the result takes the highest of their ranks.
 *
 * Locks: a region's lock keeps two backends from doing the same work.  It is
 * not what keeps them right, since regions are split and merged regardless:
 * a revision drops a replacement whose inputs have changed.  Nobody waits for
 * a region's lock while holding one.
 */
#include "postgres.h"

#include "pages/progress.h"
#include "region/flush.h"
#include "region/maintain.h"
#include "region/policy.h"
#include "region/traffic.h"
#include "store/index.h"
#include "utils/memutils.h"

/*
 * Every edit rewrites the manifest, so small regions are done several at once:
 * so many, or more if it would otherwise take over MAX_BATCHES edits.
 */
#define BATCH_REGIONS 32
#define MAX_BATCHES 24
#define BATCH_BYTES (16 * 1024 * 1024)

typedef struct Pass
{
	const HbTable *table;
	HbChooser choose;
	void *arg;
	HbRewriter rewrite;
	bool wait;

	StringInfoData next; /* the key to go on from */
	bool more;

	/* The batch: regions that we have locked */
	int64 ids[Max(BATCH_REGIONS, HB_MAX_REGIONS / MAX_BATCHES)];
	int nids;
} Pass;

uint64
hb_window_bytes(Relation store, const HbRegion *region, HbWindow window)
{
	uint64 bytes = 0;

	for (int i = window.first; i < window.first + window.count; i++)
		bytes += hb_run_bytes_in(store, hb_region_run(region, i), &region->range);
	return bytes;
}

/* A long compaction must not keep flushed memstores in the pool. */
static void
begin_pruner(HbPruner *pruner, const HbTable *table)
{
	hb_prune_begin(pruner, table, table);
	hb_view_release_memstores(&pruner->view);
}

/* Lock the next regions that need work.  None, with more to come: wait. */
static void
lock_batch(Pass *pass)
{
	Relation store = pass->table->store;
	HbPruner pruner;
	const HbManifest *manifest;
	uint64 bytes = 0;
	int max_ids;
	ListCell *cell;

	begin_pruner(&pruner, pass->table);
	manifest = pruner.view.manifest;
	max_ids = Max(BATCH_REGIONS, list_length(manifest->regions) / MAX_BATCHES);
	pass->nids = 0;
	pass->more = false;
	for_each_from(cell, manifest->regions,
				  hb_manifest_find(manifest, hb_slice(pass->next.data, pass->next.len)))
	{
		const HbRegion *region = lfirst(cell);
		HbWindow window = pass->choose(&pruner, region, pass->arg);
		uint64 size = hb_window_bytes(store, region, window);

		if (window.count == 0)
			continue;
		pass->more = pass->nids == max_ids ||
					 (pass->nids > 0 && bytes + size > BATCH_BYTES);
		if (!pass->more && hb_lock_region(store, pass->table->layout->tree, region->id))
		{
			pass->ids[pass->nids++] = region->id;
			bytes += size;
		}
		else if (pass->more || pass->wait)
		{
			pass->more = true;
			resetStringInfo(&pass->next);
			appendBinaryStringInfo(&pass->next, region->range.start.data,
								   (int) region->range.start.len);
			break;
		}
	}
	hb_prune_commit(&pruner, false);
}

static void
rewrite_region(const Pass *pass, HbPruner *pruner, const HbRegion *region)
{
	HbWindow window = pass->choose(pruner, region, pass->arg);

	if (pass->rewrite)
		pass->rewrite(pruner, region, window, pass->arg);
	else
		hb_compact_runs(pruner, region, window);
	hb_revision_finish_range(pruner->revision);
}

/* With a new view, since others may have been at the regions until just now. */
static void
rewrite_batch(Pass *pass)
{
	HbPruner pruner;
	int done = 0;
	uint64 bytes;
	ListCell *cell;

	begin_pruner(&pruner, pass->table);
	foreach(cell, pruner.view.manifest->regions)
	{
		const HbRegion *region = lfirst(cell);

		for (int i = done; i < pass->nids; i++)
		{
			if (pass->ids[i] != region->id)
				continue;
			hb_progress_regions(foreach_current_index(cell),
								list_length(pruner.view.manifest->regions));
			rewrite_region(pass, &pruner, region);
			done = i + 1;
		}
	}
	bytes = hb_revision_bytes(pruner.revision);
	hb_prune_commit(&pruner, false);
	hb_progress_phase(HB_PHASE_FINISHING);
	if (pass->rewrite == NULL || bytes > 0)
		hb_tally_add(pass->table->store, HB_TALLY_COMPACTION, (int64) bytes);
}

bool
hb_each_region(const HbTable *table, HbChooser choose, void *arg,
			   HbRewriter rewrite, bool wait)
{
	Pass pass = {table, choose, arg, rewrite, wait};
	HbResource *progress = NULL;
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw compact",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;

	/* Each batch makes a copy of the whole manifest, so none may stay. */
	initStringInfo(&pass.next);
	caller = MemoryContextSwitchTo(context);
	do
	{
		lock_batch(&pass);
		if (pass.nids > 0)
		{
			if (progress == NULL)
				progress = hb_progress_begin(table->store, HB_TASK_COMPACTION);
			rewrite_batch(&pass);
		}
		else if (pass.more)
			hb_wait(HB_WAIT_COMPACTION, 10 * HB_POLL_MS);
		while (pass.nids > 0)
			hb_unlock_region(table->store, table->layout->tree, pass.ids[--pass.nids]);
		MemoryContextReset(context);
	} while (pass.more);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	if (progress)
		hb_resource_release(progress);
	pfree(pass.next.data);
	return progress != NULL;
}

void
hb_compact_runs(HbPruner *pruner, const HbRegion *region, HbWindow window)
{
	int end = window.first + window.count;
	List *inputs = NIL;
	uint64 rank;

	if (window.count == 0)
		return;
	rank = hb_region_run(region, end - 1)->head.rank;

	/* Runs of one rank share no key.  That must hold for the result, too. */
	while (hb_region_run(region, window.first)->head.rank < rank &&
		   end < list_length(region->runs) && hb_region_run(region, end)->head.rank == rank)
		end++;

	hb_merge_start(pruner->merge, &region->range, false);
	for (int i = window.first; i < end; i++)
	{
		inputs = lappend(inputs, list_nth(region->runs, i));
		hb_merge_add_run(pruner->merge, llast(inputs));
	}
	hb_revision_begin_range(pruner->revision, &region->range, inputs, rank);
	hb_prune_merge(pruner, window.first == 0 && rank < pruner->view.meta.segments[0].rank);
}

/*
 * What the log still deletes would survive a major compaction, so that flushes.
 * Subtrees go first, since a row's anchors stay while it has members there.
 */
void
hb_compact(const HbTable *table, bool major)
{
	if (major)
		hb_flush(table);
	for (int i = table->layout->nsubtrees; i >= 0; i--)
	{
		HbTable tree = hb_table_tree(table, i);

		hb_flush_sealed(&tree);
		hb_compact_regions(&tree, major ? hb_choose_all : hb_choose_some, NULL, true);
		if (major)
			hb_compact_blobs(&tree, true);
	}
}
