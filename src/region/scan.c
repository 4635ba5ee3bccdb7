/*
 * scan.c
 *		The read path: from key ranges to merges.
 *
 * Each range is cut at the regions' bounds, and each piece is merged.  Rows are
 * taken from those merges by scan_read.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "region/flush.h"
#include "region/insert.h"
#include "region/rowcache.h"
#include "region/scan_state.h"
#include "region/traffic.h"
#include "region/upkeep.h"
#include "region/visibility.h"
#include "store/bloom.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

static const HbRange nothing = {{"", 0}, {"", 0}};

static bool
sees_entry(const HbEntry *entry, void *snapshot)
{
	return hb_entry_visible(entry, snapshot);
}

HbScan *
hb_scan_begin(const HbTable *table, Snapshot snapshot, const bool *wanted)
{
	const HbLayout *layout = table->layout;
	HbScan *scan = palloc(sizeof(HbScan));

	memset(scan, 0, offsetof(HbScan, view.meta));
	scan->table = *table;
	scan->snapshot = snapshot;
	scan->context = CurrentMemoryContext;
	scan->merge = hb_merge_create(table->store, layout, false);
	scan->merge->spans = true;
	if (wanted)
		scan->merge->wanted = memcpy(palloc(layout->ncolumns), wanted, layout->ncolumns);
	scan->wants_all = wanted == NULL || memchr(wanted, false, layout->ncolumns) == NULL;
	scan->merge->by_column = !scan->wants_all &&
							 hb_bloom_kind(layout) == HB_BLOOM_ROWCOL &&
							 !IsolationIsSerializable();

	/* SERIALIZABLE has to hear of every write that it does not see. */
	if (!hb_layout_expires(layout) && !IsolationIsSerializable())
	{
		scan->merge->sees = sees_entry;
		scan->merge->sees_arg = snapshot;
	}
	if (layout->has_wide)
		scan->wide = hb_wide_create(table, snapshot);
	for (int i = 0; i < layout->ncolumns && layout->has_wide; i++)
		scan->merge->spans &= !layout->columns[i].wide || (wanted && !wanted[i]);
	hb_fold_init(&scan->fold, layout, false);
	hb_rows_init(&scan->rows, layout);
	return scan;
}

void
hb_scan_limit_members(HbScan *scan, int column, const HbRange *qualifiers, int nqualifiers)
{
	hb_wide_limit(scan->wide, column, qualifiers, nqualifiers);
}

void
hb_scan_expect(HbScan *scan, int nrows)
{
	scan->expected = nrows;
}

/* A wide column's members are covered by what is known of their row. */
static bool
needs_ssi(const HbScan *scan)
{
	return IsolationIsSerializable() && scan->table.layout->source_column < 0;
}

void
hb_scan_seek(HbScan *scan, const HbRange *ranges, int nranges, bool backward)
{
	scan->ranges = ranges;
	scan->nranges = nranges;
	scan->backward = backward;
	scan->ahead = (HbRange){0};
	scan->best = NULL;
	scan->next_region = -1;
	scan->span.count = 0;
	scan->batch_rows =
		scan->expected > 0 ? Min(scan->expected, HB_MAX_BATCH_ROWS) : HB_FIRST_BATCH_ROWS;
	scan->merge->expected = scan->expected;
	scan->merge->yielded = 0;
	scan->merge->course.eager = false;
	scan->nkeys = 0;
	scan->nseeks++;
	if (scan->regions_seen)
		scan->regions_seen = bms_del_members(scan->regions_seen, scan->regions_seen);
	hb_merge_start(scan->merge, &nothing, false);

	if (hb_layout_expires(scan->table.layout) && !scan->held)
		scan->merge->course.now = scan->now = GetCurrentTimestamp();
	if (needs_ssi(scan) && !scan->held)
	{
		/* Writers announce the table's keys, never those of an index. */
		for (int i = 0; i < nranges; i++)
			hb_ssi_read(scan->table.store,
						scan->table.layout->indexer ? &(HbRange){0} : &ranges[i],
						scan->snapshot);
		hb_view_close(&scan->view);
	}
	if (scan->view.manifest == NULL)
	{
		hb_insert_publish_pending(scan->table.store, scan->snapshot->curcid);
		hb_view_open(&scan->view, &scan->table);

		/* Otherwise each reader would build its own memstore, until the next write. */
		if (unlikely(hb_flush_would_relieve(&scan->view)))
			(void) hb_upkeep_delegate(&scan->table, HB_JOB_FLUSH);
	}
	Assert(scan->view.manifest != NULL);
	scan->nblocks += scan->view.manifest->nblocks;
	scan->merge->hints.table_bytes = scan->view.manifest->bytes;
}

/* Might the view hold an entry from a transaction that the snapshot hides? */
static bool
has_concurrent_writes(const HbScan *scan)
{
	FullTransactionId xmin =
		hb_widen_xid(scan->snapshot->xmin, ReadNextFullTransactionId());
	ListCell *region;
	ListCell *run;

	foreach(region, scan->view.manifest->regions)
		foreach(run, ((HbRegion *) lfirst(region))->runs)
			if (FullTransactionIdFollowsOrEquals(((HbRun *) lfirst(run))->head.newest_xid,
												 xmin))
				return true;
	return hb_view_has_memstores(&scan->view);
}

void
hb_scan_seek_best(HbScan *scan, const HbRange *ranges, int nranges, int field, bool highest)
{
	MemoryContext old;

	hb_scan_seek(scan, ranges, nranges, false);

	/* SERIALIZABLE has to hear of every write that it does not see. */
	if (needs_ssi(scan) && has_concurrent_writes(scan))
		return;

	if (scan->best_context)
		MemoryContextReset(scan->best_context);
	else
		scan->best_context = AllocSetContextCreate(scan->context, "hbase_fdw best first",
												   ALLOCSET_DEFAULT_SIZES);
	old = MemoryContextSwitchTo(scan->best_context);
	scan->best = hb_best_begin(&scan->view, ranges, nranges, field, highest);
	MemoryContextSwitchTo(old);
}

void
hb_scan_hold(HbScan *scan, bool hold)
{
	scan->held = hold;
}

void
hb_scan_cutoff(HbScan *scan, int64 cutoff, bool ties)
{
	if (scan->best)
		hb_best_cutoff(scan->best, cutoff, ties);
}

static void
enter_range(HbScan *scan)
{
	const HbManifest *manifest = scan->view.manifest;
	const HbRange *range = &scan->range;

	if (!scan->backward)
		scan->next_region = hb_manifest_find(manifest, range->start);
	else if (range->stop.data)
		scan->next_region = hb_manifest_find(manifest, range->stop);
	else
		scan->next_region = list_length(manifest->regions) - 1;
}

void
hb_scan_skip(HbScan *scan, HbSlice bound)
{
	MemoryContext old;

	if (scan->best || scan->view.manifest == NULL)
		return;
	scan->nskips++;
	scan->span.count = 0;
	scan->batch_rows = HB_FIRST_BATCH_ROWS;
	hb_merge_start(scan->merge, &nothing, false);
	if (bound.data == NULL)
	{
		scan->nranges = 0;
		scan->next_region = -1;
		return;
	}

	old = MemoryContextSwitchTo(scan->context);
	if (scan->bound.data == NULL)
		initStringInfo(&scan->bound);
	MemoryContextSwitchTo(old);
	resetStringInfo(&scan->bound);
	appendBinaryStringInfo(&scan->bound, bound.data, (int) bound.len);
	*(scan->backward ? &scan->ahead.stop : &scan->ahead.start) =
		hb_slice(scan->bound.data, bound.len);

	/* The last batch came from the range that was taken last. */
	scan->range = hb_range_intersect(
		scan->backward ? scan->ranges[scan->nranges] : scan->ranges[-1], scan->ahead);
	enter_range(scan);
}

static bool
next_range(HbScan *scan)
{
	HbRange *range = &scan->range;

	if (scan->best)
	{
		if (!hb_best_next(scan->best, range))
			return false;
	}
	else
	{
		if (scan->nranges == 0)
			return false;
		scan->nranges--;
		*range = scan->backward ? scan->ranges[scan->nranges] : *scan->ranges++;
		*range = hb_range_intersect(*range, scan->ahead);
	}
	enter_range(scan);
	return true;
}

static void
count_region(HbScan *scan, int number, const HbRegion *region)
{
	hb_traffic_count(scan->view.store, region->id, HB_READS, 1);
	if (!bms_is_member(number, scan->regions_seen))
	{
		MemoryContext old = MemoryContextSwitchTo(scan->context);

		scan->regions_seen = bms_add_member(scan->regions_seen, number);
		scan->regions_scanned++;
		MemoryContextSwitchTo(old);
	}
}

/* With all the runs: one that was left out may be all that makes the row exist. */
void
hb_scan_merge_again(HbScan *scan)
{
	const HbManifest *manifest = scan->view.manifest;
	HbMerge *merge = scan->merge;
	HbRange key = merge->course.range;
	bool by_column = merge->by_column;

	merge->by_column = false;
	merge->bloom_skips -= merge->left_out;
	hb_view_merge(&scan->view,
				  hb_manifest_region(manifest, hb_manifest_find(manifest, key.start)),
				  merge, &key, false);
	merge->by_column = by_column;
}

static void
merge_piece(HbScan *scan, const HbRegion *region, const HbRange *piece)
{
	bool hit = false;

	scan->cached = NULL;
	if (scan->merge->hints.undated && scan->wants_all)
		scan->cached = hb_row_cache_get(&scan->view, region, piece, scan->snapshot,
										scan->merge, &scan->fold, &hit);
	hb_view_merge(&scan->view, scan->cached ? NULL : region, scan->merge, piece,
				  scan->backward);
	if (scan->cached)
		hb_merge_add_entry(scan->merge, scan->cached);
	scan->row_cache_hits += hit;
}

/* Start merging the next piece of a range. */
bool
hb_scan_next_piece(HbScan *scan)
{
	while (scan->view.manifest && (scan->next_region >= 0 || next_range(scan)))
	{
		int number = scan->next_region;
		const HbRegion *region = hb_manifest_region(scan->view.manifest, number);
		HbRange piece = hb_range_intersect(scan->range, region->range);

		if (scan->backward)
			scan->next_region =
				hb_slice_compare(scan->range.start, piece.start) < 0 ? number - 1 : -1;
		else
			scan->next_region =
				region->range.stop.data &&
						hb_before_stop(region->range.stop, scan->range.stop) ?
					number + 1 :
					-1;
		if (!hb_range_is_empty(&piece))
		{
			count_region(scan, number, region);
			merge_piece(scan, region, &piece);
			return true;
		}
	}

	/* Pin nothing while other partitions are read, unless we are in a loop. */
	if (scan->nseeks == 1 && !scan->held)
		hb_scan_end(scan);
	return false;
}

HbScanStats
hb_scan_stats(const HbScan *scan)
{
	int64 blocks_read = hb_merge_blocks_read(scan->merge);
	HbScanStats stats = {
		.regions_scanned = scan->regions_scanned,
		.blocks_read = blocks_read,
		.blocks_skipped = Max(scan->nblocks - blocks_read, 0),
		.files_skipped_by_bloom = scan->merge->bloom_skips,
		.memstore_rows = scan->merge->memstore_keys,
		.cache_hits = hb_merge_cache_use(scan->merge, true) + scan->row_cache_hits,
		.cache_misses = hb_merge_cache_use(scan->merge, false),
		.skips = scan->nskips,
	};

	if (scan->wide)
		hb_wide_add_stats(scan->wide, &stats);
	return stats;
}

void
hb_scan_end(HbScan *scan)
{
	if (scan->wide)
		hb_wide_release(scan->wide);
	hb_view_close(&scan->view);
}
