/*
 * distinct.c
 *		DISTINCT and DISTINCT ON over leading key parts.
 *
 * The scan returns the first row of each run of rows that share those parts.
 * It may return others too, since the planner's own node still sits above it.
 * A run that fills a batch is likely to go on, so the scan seeks past it.
 */
#include "postgres.h"

#include "fdw/exec.h"

/* Stepping over fewer rows than this is cheaper than a seek. */
#define MIN_ROWS_TO_SEEK 64

struct HbDistinct
{
	HbSource *source;
	bool backward;
	int long_run; /* a row of the last batch whose run is to be skipped, or -1 */
	char *bound;  /* where the last skip led; the source's ranges point to it */
};

HbDistinct *
hb_distinct_create(HbSource *source)
{
	HbDistinct *distinct = palloc0(sizeof(HbDistinct));

	distinct->source = source;
	distinct->backward = source->plan.head.mode == HB_MODE_BACKWARD;
	return distinct;
}

void
hb_distinct_start(HbDistinct *distinct)
{
	HbSource *source = distinct->source;
	Size size = sizeof(HbRange) * source->ranges.count;

	/* They are going to be changed. */
	if (size > 0)
		source->ranges.ranges = memcpy(MemoryContextAllocHuge(source->run_context, size),
									   source->ranges.ranges, size);
	distinct->long_run = -1;
	distinct->bound = NULL;
	hb_source_seek(source, distinct->backward);
}

/* The bytes that the distinct parts take in a row's key. */
static HbSlice
run_prefix(const HbSource *source, int row)
{
	const HbLayout *layout = source->hrel->table.layout;
	HbSlice key = hb_batch_key(&source->batch, row);
	uint32 len = 0;

	for (int part = 0; part < source->plan.head.distinct_parts; part++)
		len += hb_part_length(&layout->parts[part], hb_slice(key.data + len, key.len - len));
	return hb_slice(key.data, len);
}

static void
skip_run(HbDistinct *distinct)
{
	HbSource *source = distinct->source;
	HbSlice prefix = run_prefix(source, distinct->long_run);
	char *previous = distinct->bound;
	MemoryContext caller = MemoryContextSwitchTo(source->run_context);

	distinct->bound = hb_ranges_skip_prefix(&source->ranges, prefix, distinct->backward);
	distinct->long_run = -1;
	MemoryContextSwitchTo(caller);

	if (source->ranges.count > 0)
		hb_scan_seek(source->scan, source->ranges.ranges, source->ranges.count, distinct->backward);
	if (previous != NULL)
		pfree(previous);
}

/* Set changes[i] if the selection's rows i - 1 and i differ in this part. */
static void
mark_changes(const HbLayout *layout, int part, const HbSelection *selection, bool *changes)
{
	const HbVector *vector = hb_batch_vector(selection->batch, part);
	const uint16 *rows = selection->rows;

	if (hb_part_type(&layout->parts[part]) == HB_NUMBER)
		for (int i = 1; i < selection->count; i++)
			changes[i] |= vector->nums[rows[i - 1]] != vector->nums[rows[i]];
	else
		for (int i = 1; i < selection->count; i++)
			changes[i] |= !hb_slice_equal(vector->slices[rows[i - 1]], vector->slices[rows[i]]);
}

static void
keep_first_rows(const HbDistinct *distinct, HbSelection *selection)
{
	const HbSource *source = distinct->source;
	bool changes[HB_BLOCK_ROWS + 1] = {true};
	int kept = 0;

	changes[selection->count] = true;
	for (int part = 0; part < source->plan.head.distinct_parts; part++)
		mark_changes(source->hrel->table.layout, part, selection, changes);

	for (int i = 0; i < selection->count; i++)
		if (changes[distinct->backward ? i + 1 : i])
			selection->buffer[kept++] = selection->rows[i];
	hb_selection_narrowed(selection, kept);
}

bool
hb_distinct_next(HbDistinct *distinct)
{
	HbSource *source = distinct->source;
	HbSelection *selection = &source->selection;

	if (distinct->long_run >= 0)
		skip_run(distinct);
	if (!hb_source_next_checked(source))
		return false;

	keep_first_rows(distinct, selection);
	if (selection->count == 1 && source->batch.count >= MIN_ROWS_TO_SEEK)
		distinct->long_run = selection->rows[0];
	return true;
}
