/*
 * vacuum.c
 *		Freezing, dropping dead data, and giving space back.
 */
#include "postgres.h"

#include "catalog/storage.h"
#include "miscadmin.h"
#include "pages/lease.h"
#include "pages/space.h"
#include "region/maintain.h"
#include "region/policy.h"
#include "region/upkeep.h"
#include "region/visibility.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"

/* Runs are moved down in a file that is this many times as large as they are. */
#define SPARSE_FACTOR 4

/*
 * Find the oldest transaction ID that the run keeps if those before the horizon
 * are frozen.  False if one of those aborted, which takes a rewrite instead.
 */
static bool
plan_freezing(HbPruner *pruner, const HbRun *run, FullTransactionId *oldest)
{
	HbBlock *block = pruner->block;
	TransactionId kept = InvalidTransactionId;

	for (uint32 blockno = 0; blockno < run->head.nblocks; blockno++)
	{
		bool uniform = false;

		CHECK_FOR_INTERRUPTS();
		hb_block_open(block, run, (int) blockno);
		for (int row = 0; row < block->nrows && !uniform; row++)
		{
			HbEntry entry;

			uniform = hb_block_writer(block, row, &entry);
			if (!TransactionIdPrecedes(entry.xid, pruner->horizon))
				kept = hb_older_xid(kept, entry.xid);
			else if (hb_xid_status(entry.xid) == HB_XID_COMMITTED)
				hb_revision_note_frozen(pruner->revision, entry.xid);
			else
				return false;
		}
	}
	*oldest = TransactionIdIsValid(kept) ? hb_widen_xid(kept, run->head.newest_xid) :
										   InvalidFullTransactionId;
	return true;
}

static HbWindow
choose_freezable(const HbPruner *pruner, const HbRegion *region, void *arg)
{
	for (int i = 0; i < list_length(region->runs); i++)
		if (hb_run_is_freezable(pruner, hb_region_run(region, i)))
			return (HbWindow){i, list_length(region->runs) - i};
	return (HbWindow){0};
}

static void
freeze_runs(HbPruner *pruner, const HbRegion *region, HbWindow window, void *arg)
{
	for (int i = window.first; i < window.first + window.count; i++)
	{
		const HbRun *run = hb_region_run(region, i);
		FullTransactionId oldest;

		if (!hb_run_is_freezable(pruner, run))
			continue;
		if (plan_freezing(pruner, run, &oldest))
			hb_revision_freeze(pruner->revision, &region->range, run, oldest);
		else
			hb_compact_runs(pruner, region, (HbWindow){i, 1});
	}
}

static bool
lies_beyond(const HbRun *run, BlockNumber end)
{
	for (const HbFile *file = run->files; file < run->files + run->head.nfiles; file++)
		if (hb_file_end(file) > end)
			return true;
	return false;
}

static HbWindow
choose_outlying(const HbPruner *pruner, const HbRegion *region, void *end)
{
	for (int i = 0; i < list_length(region->runs); i++)
		if (lies_beyond(hb_region_run(region, i), *(const BlockNumber *) end))
			return hb_choose_all(pruner, region, NULL);
	return (HbWindow){0};
}

/* One edit frees space; two more move the manifest down into it. */
static void
reclaim_all(const HbTable *table)
{
	for (int edits = 0; edits < 3; edits++)
	{
		for (int i = 0; i <= table->layout->nsubtrees; i++)
		{
			HbTable tree = hb_table_tree(table, i);

			hb_reclaim(&tree);
		}
	}
}

/*
 * What survived a large delete was written beyond all that it replaced, where
 * it would keep the file from shrinking.
 */
static void
move_runs_down(const HbTable *table)
{
	uint64 used = hb_space_used(table->store) + 16;
	BlockNumber end = (BlockNumber) (2 * used);

	if (RelationGetNumberOfBlocks(table->store) < SPARSE_FACTOR * used)
		return;
	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);

		hb_move_blobs_down(&tree, end);
		hb_compact_regions(&tree, choose_outlying, &end, true);
	}
	reclaim_all(table);
}

static BlockNumber
used_end(Relation rel)
{
	BlockNumber end;

	hb_lock(rel, HB_LOCK_EDIT, true);
	end = hb_space_end(rel);
	hb_unlock(rel, HB_LOCK_EDIT);
	return end;
}

/* This takes a lock that standbys replay, so only if it is worth it. */
static void
truncate_free_tail(Relation rel)
{
	BlockNumber size = RelationGetNumberOfBlocks(rel);
	BlockNumber end = used_end(rel);

	if (end + Max(size / 16, 8) > size ||
		!ConditionalLockRelation(rel, AccessExclusiveLock))
		return;
	end = used_end(rel);
	if (end < RelationGetNumberOfBlocks(rel))
		RelationTruncate(rel, end);
	UnlockRelation(rel, AccessExclusiveLock);
}

/*
 * What is published after the horizon was taken is no older than it.  What was
 * there before is in the newest generation or, if a reader or a rewrite still
 * needs it, in one whose leases have not been freed.
 */
static HbVacuumResult
vacuum_result(const HbTable *table, TransactionId horizon)
{
	HbVacuumResult result = {horizon, hb_table_estimate(table, NULL, 0).rows};

	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);

		result.frozen_xid =
			hb_older_xid(result.frozen_xid, hb_oldest_readable_xid(hb_tree(&tree)));
	}
	return result;
}

/* What DDL has removed cannot come back: vacuum runs in no one's transaction. */
static void
drop_unused_trees(const HbTable *table)
{
	const HbLayout *layout = table->layout;
	uint64 *ids = palloc(layout->nsubtrees * sizeof(uint64));

	for (int i = 0; i < layout->nsubtrees; i++)
		ids[i] = layout->subtrees[i]->tree;
	hb_drop_trees(table->store, ids, layout->nsubtrees);
}

HbVacuumResult
hb_vacuum(const HbTable *table, bool truncate)
{
	TransactionId horizon = GetOldestNonRemovableTransactionId(table->store);

	drop_unused_trees(table);
	hb_flush(table);
	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);

		if (table->layout->auto_maintenance)
			hb_compact_regions(&tree, hb_choose_dead, NULL, true);
		hb_each_region(&tree, choose_freezable, NULL, freeze_runs, true);
		hb_compact_blobs(&tree, false);
	}
	reclaim_all(table);
	if (truncate)
	{
		move_runs_down(table);
		truncate_free_tail(table->store);
	}

	/* Only now, since a worker's lock would have kept us from truncating. */
	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);

		hb_upkeep_after_flush(&tree);
	}
	return vacuum_result(table, horizon);
}

static void
rewrite_tree(const HbTable *table, Relation target_store)
{
	HbLayout layout = *table->layout;
	HbTable target = {target_store, &layout};
	HbPruner pruner;
	HbView view;
	ListCell *cell;

	hb_prune_begin(&pruner, table, &target);

	/* The copy starts out with the same regions. */
	layout.splits = palloc(list_length(pruner.view.manifest->regions) * sizeof(HbSlice));
	layout.nsplits = 0;
	for_each_from(cell, pruner.view.manifest->regions, 1)
		layout.splits[layout.nsplits++] = ((HbRegion *) lfirst(cell))->range.start;
	hb_view_open_for_write(&view, &target);
	hb_view_close(&view);

	foreach(cell, pruner.view.manifest->regions)
	{
		const HbRegion *region = lfirst(cell);

		hb_revision_begin_range(pruner.revision, &region->range, NIL, 0);
		hb_view_merge(&pruner.view, region, pruner.merge, &region->range, false);
		hb_prune_merge(&pruner, true);
	}
	hb_prune_commit(&pruner, false);
}

HbVacuumResult
hb_rewrite(const HbTable *table, Relation target_store)
{
	TransactionId horizon = GetOldestNonRemovableTransactionId(table->store);

	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);

		rewrite_tree(&tree, target_store);
	}
	return vacuum_result(&(HbTable){target_store, table->layout}, horizon);
}
