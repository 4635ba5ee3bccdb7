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

#include "pages/tail.h"
#include "region/compact.h"
#include "region/flush.h"
#include "region/insert.h"
#include "region/maintain.h"
#include "region/prune.h"

/* When the pool is short, a smaller memstore is not worth a store file. */
#define MIN_SQUEEZED_BYTES 65536

static void
flush_region(HbPruner *pruner, const HbRegion *region)
{
	const HbMemstore *memstore = pruner->view.memstores[0].memstore;
	uint64 rank = pruner->view.meta.segments[0].rank;
	const HbMemNode *first = hb_memstore_seek(memstore, region->range.start);

	if (first == NULL || !hb_before_stop(hb_memnode_key(first), region->range.stop))
		return;
	hb_revision_begin_range(pruner->revision, &region->range, NIL, rank);
	hb_merge_start(pruner->merge, &region->range, false);
	hb_merge_add_memstore(pruner->merge, memstore, rank);
	hb_prune_merge(pruner, region->runs == NIL || ((HbRun *) linitial(region->runs))->head.rank > rank);
}

/* Flush the sealed segments up to this rank.  Needs HB_LOCK_FLUSH. */
static void
flush_segments(const HbTable *table, uint64 last_rank)
{
	HbMeta meta;

	while (hb_meta_read(hb_tree(table), &meta) && meta.nsegments > 1 &&
		   meta.segments[0].rank <= last_rank)
	{
		HbPruner pruner;
		ListCell *cell;

		hb_prune_begin(&pruner, table, table);
		foreach(cell, pruner.view.manifest->regions)
			flush_region(&pruner, lfirst(cell));
		hb_prune_commit(&pruner, true);
		hb_mempool_discard(pruner.view.store, meta.segments[0].rank);
	}
}

/* Seal the tail if it still has this rank.  False if segments are too many. */
static bool
seal_tail(const HbTable *table, uint64 rank)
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

/* Flush all segments up to this rank.  Without wait, unless someone else is. */
static bool
flush_through(const HbTable *table, uint64 rank, bool wait)
{
	if (!hb_lock(table->store, HB_LOCK_FLUSH, wait))
		return false;
	while (!seal_tail(table, rank))
		flush_segments(table, rank);
	flush_segments(table, rank);
	hb_unlock(table->store, HB_LOCK_FLUSH);
	return true;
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
			flush_through(&tree, hb_meta_tail(&meta)->rank, true);
	}
}

void
hb_flush_sealed(const HbTable *table)
{
	HbMeta meta;

	if (hb_meta_read(hb_tree(table), &meta) && meta.nsegments > 1)
		flush_through(table, meta.segments[meta.nsegments - 2].rank, true);
}

/* The size at which a table's memstores are flushed. */
static uint64
flush_size(const HbLayout *layout)
{
	uint64 pool = (uint64) hb_memstore_size * 1024;

	return layout->auto_maintenance ? Min((uint64) layout->memstore_flushsize, pool / 4) : pool / 2;
}

void
hb_flush_after_write(HbView *view, size_t appended)
{
	const HbTable *table = view->table;
	const HbSegment *tail = hb_meta_tail(&view->meta);
	uint64 limit = flush_size(table->layout);
	uint64 bytes = appended;
	uint64 tail_bytes = appended;
	bool squeezed = false;

	for (int i = 0; i < view->meta.nsegments; i++)
	{
		const HbMemstore *memstore = view->memstores[i].memstore;

		tail_bytes = appended + (memstore ? memstore->bytes : 0);
		bytes += tail_bytes - appended;
		squeezed |= view->memstores[i].squeezed;
	}
	hb_view_close(view);
	squeezed &= bytes >= MIN_SQUEEZED_BYTES;

	/* While another backend flushes, go on until the new tail is full too. */
	if ((bytes >= limit || squeezed) &&
		flush_through(table, tail->rank, tail_bytes >= limit || squeezed))
		hb_compact_after_write(table);
}

void
hb_flush_after_load(const HbTable *table)
{
	HbMeta meta;

	if (hb_meta_read(hb_tree(table), &meta) &&
		(table->layout->auto_maintenance || meta.nsegments > HB_MAX_SEGMENTS / 2))
		hb_flush_sealed(table);
	hb_compact_after_write(table);
}
