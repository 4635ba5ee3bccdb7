/*
 * scan_read.c
 *		Taking visible rows from a scan's merges: by the batch, by the key, or one.
 *
 * The merge's spans pass through, less the rows that the snapshot hides; other
 * keys are folded and collected into batches of their own.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "region/scan_state.h"
#include "region/visibility.h"
#include "store/stretch.h"

#define MAX_ROW_BYTES (1024 * 1024)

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
			scan->batch_rows = Min(scan->batch_rows * 4, HB_MAX_BATCH_ROWS);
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
			hb_scan_merge_again(scan);
		else if (step == HB_MERGE_END && !hb_scan_next_piece(scan))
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
		if (!hb_scan_next_piece(scan))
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
			hb_scan_merge_again(scan);
		else if (!hb_scan_next_piece(scan))
			break;

		/* A cached row lacks the history that a replay needs. */
		if (unlikely(scan->cached && scan->fold.replaying))
		{
			scan->cached = NULL;
			scan->fold.replaying = row->exists = false;
			hb_scan_merge_again(scan);
		}
	}
	scan->fold.borrows = merge->hints.undated = false;
	return row->exists;
}
