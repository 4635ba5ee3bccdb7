/*
 * flush.c
 *		Turning segments of the log into runs.
 *
 * The tail is sealed first, so writers go on in a new segment meanwhile.
 * Segments are flushed oldest first, and their runs inherit their rank.
 *
 * Invariant: one edit adds the runs and drops the segment, so every view has
 * each entry exactly once.
 * Crash: a sealed segment is read like any other, and flushed by the next flush.
 */
#include "postgres.h"

#include "pages/progress.h"
#include "pages/tail.h"
#include "region/flush.h"
#include "region/insert.h"
#include "region/maintain.h"
#include "region/prune.h"
#include "region/traffic.h"

static void
flush_region(HbPruner *pruner, const HbRegion *region)
{
	const HbMemstore *memstore = pruner->view.memstores[0].memstore;
	uint64 rank = pruner->view.meta.segments[0].rank;

	if (hb_memstore_count(memstore, &region->range) == 0)
		return;
	hb_revision_begin_range(pruner->revision, &region->range, NIL, rank);
	hb_merge_start(pruner->merge, &region->range, false);
	hb_merge_add_memstore(pruner->merge, memstore, rank);
	hb_prune_merge(pruner, region->runs == NIL ||
							   ((HbRun *) linitial(region->runs))->head.rank > rank);
	hb_revision_finish_range(pruner->revision);
}

/* Flush the oldest segment, which is sealed.  Needs HB_LOCK_FLUSH. */
static void
flush_segment(const HbTable *table)
{
	HbResource *progress = hb_progress_begin(table->store, HB_TASK_FLUSH);
	HbPruner pruner;
	uint64 bytes;
	ListCell *cell;

	hb_prune_begin(&pruner, table, table);
	hb_revision_flushes(pruner.revision, &pruner.view.meta.segments[0]);
	foreach(cell, pruner.view.manifest->regions)
	{
		hb_progress_regions(foreach_current_index(cell),
							list_length(pruner.view.manifest->regions));
		flush_region(&pruner, lfirst(cell));
	}
	bytes = hb_revision_bytes(pruner.revision);
	hb_prune_commit(&pruner, true);
	hb_progress_phase(HB_PHASE_FINISHING);
	hb_mempool_discard(pruner.view.store, pruner.view.meta.segments[0].rank);
	hb_tally_add(table->store, HB_TALLY_FLUSH, (int64) bytes);
	hb_resource_release(progress);
}

bool
hb_flush_seal(const HbTable *table, uint64 rank)
{
	HbEdit edit;
	HbMeta meta;
	LWLock *lock;
	bool sealed;

	hb_edit_begin(&edit, hb_tree(table));
	edit.new_segment = true;
	lock = hb_tail_lock(hb_tree(table), &meta);
	sealed = hb_meta_tail(&meta)->rank != rank || hb_meta_tail(&meta)->size == 0;
	if (!sealed && meta.nsegments < HB_MAX_SEGMENTS)
	{
		hb_edit_commit(&edit);
		sealed = true;
	}
	LWLockRelease(lock);
	hb_edit_end(&edit);
	return sealed;
}

/* How many segments the log has, if the oldest holds anything up to this rank. */
static int
unflushed_segments(const HbTable *table, uint64 rank)
{
	HbMeta meta;

	if (!hb_meta_read(hb_tree(table), &meta) || meta.segments[0].rank > rank ||
		meta.segments[0].size == 0)
		return 0;
	return meta.nsegments;
}

/* Polling, as waiting for a worker's lock would get that worker canceled. */
void
hb_flush_through(const HbTable *table, uint64 rank)
{
	int nsegments;

	while ((nsegments = unflushed_segments(table, rank)) > 0)
	{
		if (nsegments == 1)
			(void) hb_flush_seal(table, rank);
		else if (!hb_lock(table->store, HB_LOCK_FLUSH, false))
			hb_wait(HB_WAIT_FLUSH, HB_POLL_MS);
		else
		{
			if (unflushed_segments(table, rank) > 1)
				flush_segment(table);
			hb_unlock(table->store, HB_LOCK_FLUSH);
		}
	}
}

void
hb_flush(const HbTable *table)
{
	hb_insert_publish_pending(table->store, InvalidCommandId);
	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);
		HbMeta meta;

		if (hb_meta_read(hb_tree(&tree), &meta))
			hb_flush_through(&tree, hb_meta_tail(&meta)->rank);
	}
}

void
hb_flush_sealed(const HbTable *table)
{
	HbMeta meta;

	if (hb_meta_read(hb_tree(table), &meta) && meta.nsegments > 1)
		hb_flush_through(table, meta.segments[meta.nsegments - 2].rank);
}
