/*
 * scan.c
 *		The read path: key ranges in, batches of visible rows out.
 *
 * Each range is cut at the regions' bounds, and each piece is merged.  The
 * merge's spans pass through, less the rows that the snapshot hides; other
 * keys are folded and collected into batches of their own.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "region/best.h"
#include "region/flush.h"
#include "region/insert.h"
#include "region/rowcache.h"
#include "region/scan.h"
#include "region/traffic.h"
#include "region/upkeep.h"
#include "region/visibility.h"
#include "region/wide.h"
#include "store/bloom.h"
#include "store/stretch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

/* Batches of folded rows start small, for the sake of LIMIT, and grow. */
#define FIRST_ROWS 4
#define MAX_ROWS 128
#define MAX_ROW_BYTES (1024 * 1024)

struct HbScan
{
	HbTable table;
	Snapshot snapshot;
	MemoryContext context;
	bool held;
	int64 nseeks;
	int64 nskips;
	int64 nblocks; /* the table's, summed over the seeks */
	int64 regions_scanned;
	int64 row_cache_hits;
	bool wants_all; /* columns */

	/* Where the ranges come from */
	const HbRange *ranges;
	int nranges; /* that are left */
	bool backward;
	HbRange ahead; /* what hb_scan_skip has left */
	StringInfoData bound;
	HbBest *best;
	MemoryContext best_context;

	HbRange range;
	int next_region; /* -1 once the range is done */
	Bitmapset *regions_seen;

	HbMerge *merge;
	HbBatch span; /* what is left of the merge's last one */
	HbFold fold;
	const HbMemEntry *cached; /* what stands in for the runs, or NULL */
	HbWide *wide;			  /* if the table has wide columns */
	int64 now;				  /* 0 until it matters */
	HbRows rows;
	int batch_rows;
	int expected; /* see hb_scan_expect */
	int64 nkeys;  /* that hb_scan_next_key has given since the seek */

	HbView view;
};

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
	scan->batch_rows = scan->expected > 0 ? Min(scan->expected, MAX_ROWS) : FIRST_ROWS;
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
	scan->batch_rows = FIRST_ROWS;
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
static void
merge_again(HbScan *scan)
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
static bool
next_piece(HbScan *scan)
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

static bool
is_visible(const HbScan *scan, const HbEntry *entry)
{
	if (hb_entry_visible(entry, scan->snapshot))
		return true;
	hb_ssi_passed_over(scan->table.store, entry, scan->snapshot);
	return false;
}

/* Is a row of the span visible?  *uniform says if that goes for all of them. */
static inline bool
span_row_visible(const HbScan *scan, int row, bool *uniform)
{
	const HbLayout *layout = scan->table.layout;
	HbBlock *block = scan->span.block;
	HbEntry entry = {.flags = HB_PUT};

	*uniform = hb_block_writer(block, row, &entry);
	if (scan->merge->span_expiry == HB_ROWS_EXPIRED)
	{
		*uniform = false;
		if (hb_key_part_expired(layout,
								hb_block_vector(block, layout->row_ttl.part)->nums[row],
								scan->now))
			return false;
	}
	return is_visible(scan, &entry);
}

/* Cut the rows that are all visible, or all not, off the span.  Says which. */
static bool
split_span(HbScan *scan, HbBatch *batch)
{
	HbBatch *span = &scan->span;
	int direction = scan->backward ? -1 : 1;
	int row = scan->backward ? span->first + span->count - 1 : span->first;
	bool uniform;
	bool visible = span_row_visible(scan, row, &uniform);
	int count = uniform ? span->count : 1;

	while (count < span->count &&
		   span_row_visible(scan, row + direction * count, &uniform) == visible)
		count++;
	*batch = *span;
	batch->first = scan->backward ? row + 1 - count : row;
	batch->count = count;
	batch->whole = count == span->block->nrows;
	span->count -= count;
	if (!scan->backward)
		span->first += count;
	return visible;
}

const HbEntry *
hb_scan_next_entry(HbScan *scan)
{
	while (hb_merge_entry(scan->merge))
		if (is_visible(scan, &scan->merge->entry))
			return &scan->merge->entry;
	return NULL;
}

/* Fold what the snapshot sees of the merge's key. */
static inline HbFolded
fold_key(HbScan *scan)
{
	HbFold *fold = &scan->fold;
	const HbEntry *entry;
	HbFolded row;

	hb_fold_start(fold, hb_arena_copy(&fold->arena, scan->merge->entry.key));
	while ((entry = hb_scan_next_entry(scan)) != NULL && !hb_fold_add(fold, entry))
		scan->merge->hints.undated &= !fold->replaying;
	row = hb_fold_row(fold, &scan->now);
	if (scan->wide)
		hb_wide_expand(scan->wide, fold->key, &row, scan->merge->wanted, &fold->arena);
	return row;
}

/* The record that is all of the current key's row, if a memstore has a small one. */
static inline const char *
whole_record(const HbScan *scan)
{
	const HbMemEntry *newest = hb_merge_newest(scan->merge);
	HbEntry writer;

	if (newest == NULL || !scan->merge->spans || hb_layout_expires(scan->table.layout) ||
		!hb_record_is_row(newest->record))
		return NULL;
	writer.xid = newest->stamp.xid;
	writer.cid = newest->stamp.cid;
	return hb_entry_visible(&writer, scan->snapshot) ? newest->record : NULL;
}

/* Add the current key's row to the batch, and perhaps more.  False if it has none. */
static inline bool
collect_row(HbScan *scan)
{
	const char *record = whole_record(scan);
	HbFolded row;

	if (record)
	{
		hb_rows_add_record(&scan->rows, hb_record_key(record), record);
		hb_stretch_collect(scan->merge, &scan->rows, scan->batch_rows - scan->rows.count);
		return true;
	}
	row = fold_key(scan);
	if (row.exists)
		hb_rows_add(&scan->rows, scan->fold.key, row.cells);
	return row.exists;
}

/* Collect rows until the batch is full, or something else comes. */
static HbMergeStep
collect_rows(HbScan *scan)
{
	HbMergeStep step = HB_MERGE_KEY;

	hb_rows_reset(&scan->rows, scan->batch_rows, scan->backward);
	hb_arena_reset(&scan->fold.arena);
	while (step == HB_MERGE_KEY)
	{
		if (collect_row(scan))
			scan->merge->left_out = 0;
		if (scan->rows.count == scan->batch_rows || scan->fold.arena.used > MAX_ROW_BYTES)
		{
			scan->batch_rows = Min(scan->batch_rows * 4, MAX_ROWS);
			break;
		}
		step = hb_merge_next(scan->merge);
	}
	return step;
}

bool
hb_scan_next(HbScan *scan, HbBatch *batch)
{
	for (;;)
	{
		HbMergeStep step;

		while (scan->span.count > 0)
			if (split_span(scan, batch) &&
				(!scan->best || hb_best_wants(scan->best, batch)))
				return true;

		step = hb_merge_next(scan->merge);
		if (step == HB_MERGE_END && scan->merge->left_out > 0)
			merge_again(scan);
		else if (step == HB_MERGE_END && !next_piece(scan))
			return false;
		scan->rows.count = 0;
		if (step == HB_MERGE_KEY)
			step = collect_rows(scan);
		if (step == HB_MERGE_SPAN)
			scan->span = scan->merge->span;
		if (scan->rows.count > 0)
		{
			*batch = hb_rows_batch(&scan->rows);
			return true;
		}
	}
}

int64
hb_scan_count_ahead(HbScan *scan)
{
	return scan->span.count > 0 || scan->best ? 0 : hb_merge_count_ahead(scan->merge);
}

bool
hb_scan_next_key(HbScan *scan, HbSlice *key)
{
	/* Expired cells are for the caller to judge: a raw scan shows them. */
	scan->merge->spans = false;
	if (scan->table.layout->expiring)
		scan->merge->course.now = 0;

	/* Whoever has read a block's worth in full will gain by decoding the next. */
	if (++scan->nkeys == HB_BLOCK_ROWS && scan->merge->wanted == NULL)
		scan->merge->course.eager = true;
	while (hb_merge_next(scan->merge) == HB_MERGE_END)
		if (!next_piece(scan))
			return false;
	*key = scan->merge->entry.key;
	return true;
}

bool
hb_scan_next_row(HbScan *scan, HbSlice *key, HbFolded *row)
{
	while (hb_scan_next_key(scan, key))
	{
		CHECK_FOR_INTERRUPTS();
		hb_arena_reset(&scan->fold.arena);
		*row = fold_key(scan);
		*key = scan->fold.key;
		if (row->exists)
			return true;
	}
	return false;
}

bool
hb_scan_only_row(HbScan *scan, HbFolded *row)
{
	const HbLayout *layout = scan->table.layout;
	HbMerge *merge = scan->merge;

	hb_arena_reset(&scan->fold.arena);
	scan->fold.borrows = true;
	scan->fold.replaying = row->exists = false;
	while (!row->exists)
	{
		merge->hints.undated =
			!hb_layout_expires(layout) && !layout->has_wide && !layout->retentive;
		if (hb_merge_next(merge) == HB_MERGE_KEY)
			*row = fold_key(scan);
		else if (merge->left_out > 0)
			merge_again(scan);
		else if (!next_piece(scan))
			break;

		/* A cached row lacks the history that a replay needs. */
		if (unlikely(scan->cached && scan->fold.replaying))
		{
			scan->cached = NULL;
			scan->fold.replaying = row->exists = false;
			merge_again(scan);
		}
	}
	scan->fold.borrows = merge->hints.undated = false;
	return row->exists;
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
