/*
 * filter.c
 *		Conditions enforced on vectors, before any tuple is formed.
 *
 * A filter compares what is stored, never SQL values, so it runs no user code
 * and cannot fail.  It keeps every row whose value lies in its intervals.  The
 * block index is asked first: a block that it rules out, or wholly in, is not
 * read.  On a later key part that makes a skip scan, since the blocks within
 * one value of the leading parts are sorted by it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "fdw/filter.h"
#include "miscadmin.h"
#include "schema/rowkey.h"
#include "schema/tuple.h"
#include "store/run.h"

/* Does hb_field_ranges know the field's bytes? */
static bool
has_known_bytes(const HbSchema *schema, AttrNumber attnum)
{
	int field = schema->field_of[attnum - 1];
	Oid type = hb_cond_column_type(schema, attnum);

	if (field < schema->layout.nparts)
		return hb_slot_type(&schema->layout, field) == HB_BYTES;
	return type == TEXTOID || type == VARCHAROID || type == BYTEAOID;
}

bool
hb_filter_supports(const HbSchema *schema, const HbCond *cond, HbPrecision *precision)
{
	int field = schema->field_of[cond->attnum - 1];
	HbAttrOrder order;

	*precision = HB_EXACT;
	if (cond->kind >= HB_COND_NULL)
		return true;
	if (field < schema->layout.nparts)
		return !hb_cond_is_inequality(cond) ||
			   hb_rowkey_is_ordered(schema, field, cond->collation);

	order = hb_attr_order(schema, cond->attnum, cond->collation);
	if (has_known_bytes(schema, cond->attnum))
		return order.ranked || !hb_cond_is_inequality(cond);
	if (!order.exact)
		*precision = HB_LOOSE;
	return order.ranked && cond->kind <= (order.exact ? HB_COND_NE : HB_COND_GT);
}

/* The ranks of the values that equal this one.  A float has two zeros. */
static HbSpan
value_span(const HbSchema *schema, const HbCond *cond, Datum value)
{
	Datum negative = value;
	Datum positive = value;

	if (cond->type == FLOAT8OID && DatumGetFloat8(value) == 0)
	{
		negative = Float8GetDatum(-0.0);
		positive = Float8GetDatum(0.0);
	}
	else if (cond->type == FLOAT4OID && DatumGetFloat4(value) == 0)
	{
		negative = Float4GetDatum(-0.0F);
		positive = Float4GetDatum(0.0F);
	}
	return (HbSpan){hb_attr_rank(schema, cond->attnum, negative),
					hb_attr_rank(schema, cond->attnum, positive)};
}

/* A rank that several values share stays in, even at an exclusive bound. */
static void
add_interval_span(HbFilter *filter, const HbSchema *schema, const HbCond *cond,
				  const HbInterval *interval)
{
	HbAttrOrder order = hb_attr_order(schema, cond->attnum, cond->collation);
	bool shared = !order.exact && filter->field >= schema->layout.nparts;
	const HbBound *first = order.inverted ? &interval->high : &interval->low;
	const HbBound *last = order.inverted ? &interval->low : &interval->high;
	HbSpan span = {PG_INT64_MIN, PG_INT64_MAX};

	if (first->finite)
	{
		HbSpan equal = value_span(schema, cond, first->value);

		span.low = equal.low;
		if (!first->inclusive && !shared && pg_add_s64_overflow(equal.high, 1, &span.low))
			return;
	}
	if (last->finite)
	{
		HbSpan equal = value_span(schema, cond, last->value);

		span.high = equal.high;
		if (!last->inclusive && !shared && pg_sub_s64_overflow(equal.low, 1, &span.high))
			return;
	}
	if (span.low <= span.high)
		filter->spans[filter->nspans++] = span;
}

static int
compare_spans(const void *a, const void *b)
{
	int64 x = ((const HbSpan *) a)->low;
	int64 y = ((const HbSpan *) b)->low;

	CHECK_FOR_INTERRUPTS();
	return (x > y) - (x < y);
}

static void
normalize_spans(HbFilter *filter)
{
	HbSpan *last = filter->spans;

	if (filter->nspans < 2)
		return;
	qsort(filter->spans, filter->nspans, sizeof(HbSpan), compare_spans);
	for (int i = 1; i < filter->nspans; i++)
	{
		if (filter->spans[i].low > last->high)
			*++last = filter->spans[i];
		else
			last->high = Max(last->high, filter->spans[i].high);
	}
	filter->nspans = last - filter->spans + 1;
}

HbFilter
hb_filter_prepare(const HbSchema *schema, const HbCond *cond, const HbIntervals *set)
{
	HbFilter filter = {.layout = &schema->layout,
					   .field = schema->field_of[cond->attnum - 1]};

	if (cond->kind >= HB_COND_NULL &&
		(filter.field >= schema->layout.nparts || !schema->key[filter.field].nullable))
	{
		filter.kind = cond->kind == HB_COND_NULL ? HB_FILTER_ABSENT : HB_FILTER_PRESENT;
		return filter;
	}

	filter.spans = palloc_extended(sizeof(HbSpan) * (set->count + 1), MCXT_ALLOC_HUGE);
	if (has_known_bytes(schema, cond->attnum))
	{
		filter.kind = HB_FILTER_BYTES;
		filter.bytes = hb_field_ranges(schema, filter.field, set);
		for (int i = 0; i < filter.bytes.count; i++)
		{
			HbRange range = filter.bytes.ranges[i];

			filter.spans[filter.nspans++] =
				(HbSpan){hb_slice_rank(range.start),
						 range.stop.data ? hb_slice_rank(range.stop) : PG_INT64_MAX};
		}
	}
	else
	{
		filter.kind = HB_FILTER_RANKS;
		for (int i = 0; i < set->count; i++)
			add_interval_span(&filter, schema, cond, &set->items[i]);
	}
	normalize_spans(&filter);
	return filter;
}

/* The first span that does not end below rank, or NULL. */
static inline const HbSpan *
find_span(const HbFilter *filter, int64 rank)
{
	const HbSpan *found = NULL;
	int low = 0;
	int high = filter->nspans;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (filter->spans[middle].high < rank)
			low = middle + 1;
		else
		{
			found = &filter->spans[middle];
			high = middle;
		}
	}
	return found;
}

static inline bool
in_ranges(const HbRangeSet *set, HbSlice value)
{
	int low = 0;
	int high = set->count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (hb_slice_compare(value, set->ranges[middle].start) < 0)
			high = middle;
		else if (hb_before_stop(value, set->ranges[middle].stop))
			return true;
		else
			low = middle + 1;
	}
	return false;
}

bool
hb_filter_excludes(const HbFilter *filter, const HbBatch *batch)
{
	HbSummary summary;
	const HbSpan *span;

	if (!hb_batch_summary(batch, filter->field, &summary))
		return false;
	if (filter->kind == HB_FILTER_ABSENT)
		return batch->whole && summary.count == batch->count;
	if (summary.count == 0 || filter->kind == HB_FILTER_PRESENT)
		return summary.count == 0;
	span = find_span(filter, summary.min);
	return span == NULL || span->low > summary.max;
}

/* Does the block index show that every row of the batch passes? */
static bool
admits_all(const HbFilter *filter, const HbBatch *batch)
{
	HbSummary summary;
	const HbSpan *span;

	if (filter->kind == HB_FILTER_BYTES ||
		!hb_batch_summary(batch, filter->field, &summary))
		return false;
	if (filter->kind == HB_FILTER_ABSENT)
		return summary.count == 0;
	if (!batch->whole || summary.count != batch->count)
		return false;
	if (filter->kind == HB_FILTER_PRESENT)
		return true;
	span = find_span(filter, summary.min);
	return span != NULL && span->low <= summary.min && summary.max <= span->high;
}

const int64 *
hb_field_ranks(const HbLayout *layout, int field, const HbSelection *selection,
			   int64 *scratch)
{
	const HbVector *vector = hb_batch_vector(selection->batch, field);
	int64 (*rank)(HbSlice value) = NULL;

	if (hb_slot_type(layout, field) == HB_NUMBER)
		return vector->nums;
	if (field >= layout->nparts)
		rank = layout->columns[field - layout->nparts].rank;
	for (int i = 0; i < selection->count; i++)
	{
		int row = selection->rows[i];

		if (vector->present == NULL || vector->present[row])
			scratch[row] =
				rank ? rank(vector->slices[row]) : hb_slice_rank(vector->slices[row]);
	}
	return scratch;
}

/* Keep the rows for which test, an expression of row, holds; without branches. */
#define KEEP_ROWS(selection, test)                                  \
	do                                                              \
	{                                                               \
		const uint16 *from = (selection)->rows;                     \
		const uint16 *end = from + (selection)->count;              \
		uint16 *to = (selection)->buffer;                           \
                                                                    \
		while (from < end)                                          \
		{                                                           \
			int row = *from++;                                      \
                                                                    \
			*to = row;                                              \
			to += (test);                                           \
		}                                                           \
		hb_selection_narrowed(selection, to - (selection)->buffer); \
	} while (0)

static inline bool
in_spans(const HbFilter *filter, int64 rank)
{
	const HbSpan *span = find_span(filter, rank);

	return span != NULL && span->low <= rank;
}

static void
keep_ranks(const HbFilter *filter, HbSelection *selection)
{
	int64 scratch[HB_BLOCK_ROWS];
	const int64 *ranks = hb_field_ranks(filter->layout, filter->field, selection, scratch);

	if (filter->nspans == 1)
	{
		uint64 low = filter->spans->low;
		uint64 width = (uint64) filter->spans->high - low;

		KEEP_ROWS(selection, (uint64) ranks[row] - low <= width);
	}
	else
		KEEP_ROWS(selection, in_spans(filter, ranks[row]));
}

static void
keep_bytes(const HbFilter *filter, const HbSlice *slices, HbSelection *selection)
{
	const HbRange *first = filter->bytes.ranges;

	/* Equality is the usual case, and lengths alone settle most rows. */
	if (filter->bytes.count == 1 && first->stop.data == first->start.data)
		KEEP_ROWS(selection, hb_slice_equal(slices[row], first->start));
	else
		KEEP_ROWS(selection, in_ranges(&filter->bytes, slices[row]));
}

void
hb_filter_apply(const HbFilter *filter, HbSelection *selection)
{
	const HbVector *vector;
	bool present = filter->kind != HB_FILTER_ABSENT;

	if (selection->count == 0 || admits_all(filter, selection->batch))
		return;

	vector = hb_batch_vector(selection->batch, filter->field);
	if (vector->present != NULL)
		KEEP_ROWS(selection, vector->present[row] == present);
	else if (!present)
		hb_selection_narrowed(selection, 0);

	if (filter->kind == HB_FILTER_RANKS)
		keep_ranks(filter, selection);
	else if (filter->kind == HB_FILTER_BYTES)
		keep_bytes(filter, vector->slices, selection);
}
