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
	distinct->long_run = -1;
	hb_source_seek(distinct->source, distinct->backward);
}

static void
skip_run(HbDistinct *distinct)
{
	HbSource *source = distinct->source;
	HbSlice key = hb_batch_key(&source->batch, distinct->long_run);

	key.len = hb_key_prefix_length(source->hrel->table.layout, key,
								   source->plan.head.distinct_parts);
	hb_skip_prefix(source->scan, key, distinct->backward);
	distinct->long_run = -1;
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
			changes[i] |=
				!hb_slice_equal(vector->slices[rows[i - 1]], vector->slices[rows[i]]);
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
