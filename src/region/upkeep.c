/*
 * upkeep.c
 *		Maintenance that nobody asked for: what is due, and who does it.
 *
 * Whoever rewrites much holds HB_LOCK_LARGE, and all others keep to small
 * compactions meanwhile.  So one region at a time needs its space twice, and
 * new files do not pile up behind it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pages/pin.h"
#include "region/flush.h"
#include "region/policy.h"
#include "region/split.h"
#include "region/upkeep.h"
#include "storage/lmgr.h"
#include "store/log.h"
#include "utils/timestamp.h"

/* Compactions up to this size are small. */
#define SMALL_BYTES (16 * 1024 * 1024)

int hb_memstore_max_age;

/* Our lock would keep a worker out of a table that we made or truncated. */
bool
hb_upkeep_delegate(const HbTable *table, HbJobKind kind)
{
	return table->layout->auto_maintenance &&
		   !CheckRelationLockedByMe(table->store, ShareLock, true) &&
		   hb_worker_request(MyDatabaseId, RelationGetRelid(table->store), kind);
}

/* The most runs that a read of one key has to look at. */
static int
tree_depth(const HbTable *tree)
{
	HbMeta meta;

	return hb_meta_read(hb_tree(tree), &meta) ? meta.depth : 0;
}

/*
 * Splitting first, so that no compaction is much larger than max_filesize.
 * One compaction may make the next pay, which is left to another job.
 */
static void
compact_tree(const HbTable *tree)
{
	bool large;
	bool compacted;
	uint64 max_bytes;

	if (tree_depth(tree) == 0)
		return;
	hb_split_large(tree);
	large = hb_lock(tree->store, HB_LOCK_LARGE, false);
	max_bytes = large ? PG_UINT64_MAX : SMALL_BYTES;
	compacted = hb_compact_regions(tree, hb_choose_minor, &max_bytes, false);
	if (large)
		hb_unlock(tree->store, HB_LOCK_LARGE);
	if (compacted)
		(void) hb_upkeep_delegate(tree, HB_JOB_COMPACT);
}

void
hb_upkeep_after_flush(const HbTable *tree)
{
	const HbLayout *layout = tree->layout;
	bool delegated = hb_upkeep_delegate(tree, HB_JOB_COMPACT);
	uint64 max_bytes = delegated ? SMALL_BYTES : PG_UINT64_MAX;

	if (layout->auto_maintenance && !delegated)
		compact_tree(tree);
	else if (tree_depth(tree) > layout->compaction.blocking_files)
		hb_compact_regions(tree, hb_choose_unblocking, &max_bytes, false);
}

/* Was the tail's memstore chosen to make room in the pool? */
static bool
is_victim(const HbTable *tree, const HbMeta *meta)
{
	return hb_mempool_is_victim(hb_store_key(&hb_locator(tree->store), meta),
								hb_meta_tail(meta)->rank);
}

static bool
is_squeezed(const HbTable *tree)
{
	HbView view;
	bool squeezed;

	hb_view_open(&view, tree);
	squeezed = hb_flush_would_relieve(&view);
	hb_view_close(&view);
	return squeezed;
}

void
hb_upkeep_flush(const HbTable *table)
{
	if (!table->layout->auto_maintenance)
		return;
	for (int i = 0; i <= table->layout->nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(table, i);
		HbMeta meta;

		if (hb_meta_read(hb_tree(&tree), &meta) &&
			(is_victim(&tree, &meta) || (meta.nsegments == 1 && is_squeezed(&tree))))
			hb_flush_through(&tree, hb_meta_tail(&meta)->rank);
		else
			hb_flush_sealed(&tree);
	}
	(void) hb_upkeep_delegate(table, HB_JOB_COMPACT);
}

void
hb_upkeep_compact(const HbTable *table)
{
	for (int i = 0; i <= table->layout->nsubtrees && table->layout->auto_maintenance; i++)
	{
		HbTable tree = hb_table_tree(table, i);

		compact_tree(&tree);
	}
}

/* When the segment's first batch was written.  The caller pins it. */
static TimestampTz
segment_started(Relation store, const HbSegment *segment)
{
	HbLogReader log;

	hb_log_open(&log, store, segment, 0);
	(void) hb_log_next(&log);
	hb_log_close(&log);
	return log.stamp.ts;
}

/* A memstore is larger than its log, so one whose log is this large is full. */
static void
flush_if_due(const HbTable *tree)
{
	HbMeta meta;
	HbResource *pin = hb_pin(hb_tree(tree), &meta);
	const HbSegment *tail;
	bool due;

	if (pin == NULL)
		return;
	tail = hb_meta_tail(&meta);
	due = tail->size >= (uint64) tree->layout->memstore_flushsize ||
		  (tail->size > 0 && hb_memstore_max_age > 0 &&
		   GetCurrentTimestamp() - segment_started(tree->store, tail) >=
			   hb_memstore_max_age * USECS_PER_SEC);
	hb_resource_release(pin);
	if (due)
		hb_flush_through(tree, tail->rank);
	else
		hb_flush_sealed(tree);
}

void
hb_upkeep_round(const HbTable *table)
{
	for (int i = 0; i <= table->layout->nsubtrees && table->layout->auto_maintenance; i++)
	{
		HbTable tree = hb_table_tree(table, i);

		flush_if_due(&tree);
		if (tree_depth(&tree) > 0 && hb_lock(tree.store, HB_LOCK_LARGE, false))
		{
			bool major = hb_compact_regions(&tree, hb_choose_overdue, NULL, false);

			hb_compact_blobs(&tree, major);
			hb_unlock(tree.store, HB_LOCK_LARGE);
		}
		compact_tree(&tree);
	}
}
