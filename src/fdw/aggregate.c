/*
 * aggregate.c
 *		Aggregates computed from vectors and the block index.
 *
 * A block's figures stand in for its rows only when all of them are selected.
 * MIN and MAX use ranks to find the few rows that can hold the answer, and the
 * type's own comparison to choose among those.  Aggregates that must see every
 * batch share one walk; the others each take their own, under one snapshot.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "fdw/cutoff.h"
#include "fdw/exec.h"
#include "utils/datum.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"
#include "utils/typcache.h"

typedef struct Aggregate
{
	const HbAggSpec *spec;
	int field;
	ExprState *filter; /* the FILTER clause */

	int64 count; /* of values; for MIN and MAX, nonzero once there is one */
	int128 sum;

	/* For MIN and MAX.  Where the number is the value, the cutoff holds it. */
	HbCutoff cutoff;
	HbAttrReader *reader;
	TypeCacheEntry *type;
	Datum value;
} Aggregate;

struct HbAggregates
{
	HbSource *source;
	HbSelection selection; /* the source's, narrowed for one aggregate */
	int count;
	Aggregate items[FLEXIBLE_ARRAY_MEMBER];
};

static bool
is_extreme(const Aggregate *agg)
{
	return agg->spec->kind == HB_AGG_MIN || agg->spec->kind == HB_AGG_MAX;
}

static void
init_aggregate(Aggregate *agg, HbSource *source)
{
	const HbSchema *schema = source->hrel->schema;
	AttrNumber attnum = agg->spec->attnum;

	if (agg->spec->kind == HB_AGG_COUNT_ROWS)
		return;
	agg->field = schema->field_of[attnum - 1];
	hb_source_want(source, attnum);
	if (!is_extreme(agg))
		return;

	hb_cutoff_init(&agg->cutoff, schema, attnum, agg->spec->collation,
				   agg->spec->kind == HB_AGG_MAX);
	if (agg->cutoff.order.ranked && agg->cutoff.order.exact)
		return;
	agg->reader = hb_attr_reader_create(schema, attnum, source->wanted);
	agg->type = lookup_type_cache(hb_cond_column_type(schema, attnum), TYPECACHE_CMP_PROC_FINFO);
}

HbAggregates *
hb_aggregates_create(HbSource *source)
{
	int count = source->plan.head.naggs;
	HbAggregates *all = palloc0(offsetof(HbAggregates, items) + sizeof(Aggregate) * count);

	all->source = source;
	all->selection = hb_selection_create();
	all->count = count;
	for (int i = 0; i < count; i++)
	{
		all->items[i].spec = &source->plan.aggs[i];
		all->items[i].filter = ExecInitQual(list_nth(source->plan.agg_filters, i),
											&source->node->ps);
		init_aggregate(&all->items[i], source);
	}
	return all;
}

static void
keep_present(const HbSource *source, int field, HbSelection *selection)
{
	HbFilter present = {HB_FILTER_PRESENT, source->hrel->table.layout, field};

	hb_filter_apply(&present, selection);
}

/* For COUNT, SUM and AVG of a column. */
static void
add_values(Aggregate *agg, const HbSource *source, HbSelection *selection)
{
	bool sums = agg->spec->kind != HB_AGG_COUNT;
	HbSummary summary;
	const int64 *nums;
	int128 sum = 0;

	if (hb_selection_summary(selection, agg->field, &summary) &&
		(!sums || summary.count == 0 || summary.sum != HB_NO_SUM))
	{
		agg->count += summary.count;
		if (sums && summary.count > 0)
			agg->sum += summary.sum;
		return;
	}

	keep_present(source, agg->field, selection);
	agg->count += selection->count;
	if (!sums || selection->count == 0)
		return;
	nums = hb_batch_vector(selection->batch, agg->field)->nums;
	for (int i = 0; i < selection->count; i++)
		sum += nums[selection->rows[i]];
	agg->sum += sum;
}

/* The best rank among the selected rows, all of which have a value. */
static int64
best_rank(const HbCutoff *cutoff, const HbSelection *selection)
{
	int64 scratch[HB_BLOCK_ROWS];
	const int64 *ranks = hb_field_ranks(cutoff->filter.layout, cutoff->filter.field,
										selection, scratch);
	int64 flip = cutoff->highest ? 0 : -1;
	int64 best = PG_INT64_MIN;

	for (int i = 0; i < selection->count; i++)
		best = Max(best, ranks[selection->rows[i]] ^ flip);
	return best ^ flip;
}

static bool
beats(const Aggregate *agg, Datum a, Datum b)
{
	int32 order = DatumGetInt32(FunctionCall2Coll(&agg->type->cmp_proc_finfo,
												  agg->spec->collation, a, b));

	return agg->spec->kind == HB_AGG_MAX ? order > 0 : order < 0;
}

/* Compare the selected values themselves, and keep a copy of the best. */
static void
compare_values(Aggregate *agg, HbSource *source, const HbSelection *selection)
{
	ExprContext *econtext = source->node->ps.ps_ExprContext;
	int first = selection->rows[0];
	Datum values[HB_BLOCK_ROWS];
	bool isnull[HB_BLOCK_ROWS];
	MemoryContext caller;
	Datum best;

	hb_attr_read(agg->reader, selection->batch, first,
				 selection->rows[selection->count - 1] - first + 1, values, isnull);

	caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	best = values[0];
	for (int i = 1; i < selection->count; i++)
		if (beats(agg, values[selection->rows[i] - first], best))
			best = values[selection->rows[i] - first];

	if (agg->count == 0 || beats(agg, best, agg->value))
	{
		if (agg->count > 0 && !agg->type->typbyval)
			pfree(DatumGetPointer(agg->value));
		MemoryContextSwitchTo(source->run_context);
		agg->value = datumCopy(best, agg->type->typbyval, agg->type->typlen);
	}
	MemoryContextSwitchTo(caller);
	ResetExprContext(econtext);
}

/* For MIN and MAX, when the block index does not rule the batch out. */
static void
add_candidates(Aggregate *agg, HbSource *source, HbSelection *selection)
{
	HbCutoff *cutoff = &agg->cutoff;
	HbSummary summary;
	int64 rank = 0;

	if (agg->reader == NULL && hb_selection_summary(selection, agg->field, &summary))
		rank = cutoff->highest ? summary.max : summary.min;
	else
	{
		hb_filter_apply(&cutoff->filter, selection);
		if (selection->count == 0)
			return;
		if (cutoff->order.ranked)
			rank = best_rank(cutoff, selection);
	}

	if (agg->reader != NULL)
	{
		if (cutoff->order.ranked)
		{
			hb_cutoff_set(cutoff, rank, true);
			hb_filter_apply(&cutoff->filter, selection);
		}
		compare_values(agg, source, selection);
	}
	if (cutoff->order.ranked)
		hb_cutoff_set(cutoff, rank, false);
	agg->count = 1;
}

/* Give the aggregate the source's selection, which has passed its checks. */
static void
add_batch(HbAggregates *all, Aggregate *agg)
{
	HbSource *source = all->source;
	HbSelection *selection = &all->selection;

	hb_selection_copy(selection, &source->selection);
	if (is_extreme(agg) && hb_filter_excludes(&agg->cutoff.filter, selection->batch))
		return;
	if (is_extreme(agg) && agg->filter != NULL)
		hb_filter_apply(&agg->cutoff.filter, selection);
	hb_source_check_qual(source, selection, agg->filter);
	if (selection->count == 0)
		return;

	if (agg->spec->kind == HB_AGG_COUNT_ROWS)
		agg->count += selection->count;
	else if (!is_extreme(agg))
		add_values(agg, source, selection);
	else
	{
		if (agg->spec->walk == HB_WALK_BACKWARD)
			selection->rows += selection->count - 1;
		if (agg->spec->walk >= HB_WALK_FORWARD)
			selection->count = 1;
		add_candidates(agg, source, selection);
	}
}

static void
walk_all(HbAggregates *all)
{
	HbSource *source = all->source;

	hb_source_seek(source, false);
	while (hb_source_next_checked(source))
		for (Aggregate *agg = all->items; agg < all->items + all->count; agg++)
			if (agg->spec->walk == HB_WALK_ALL)
				add_batch(all, agg);
}

static void
walk_best(HbAggregates *all, Aggregate *agg)
{
	HbSource *source = all->source;

	hb_cutoff_seek(&agg->cutoff, source);
	while (hb_cutoff_next(&agg->cutoff, source))
	{
		/* Spare the quals the rows that could not matter anyway. */
		if (hb_source_has_checks(source))
			hb_filter_apply(&agg->cutoff.filter, &source->selection);
		hb_source_check(source, &source->selection);
		add_batch(all, agg);
	}
}

static void
walk_to_first(HbAggregates *all, Aggregate *agg)
{
	HbSource *source = all->source;

	hb_source_seek(source, agg->spec->walk == HB_WALK_BACKWARD);
	while (agg->count == 0 && hb_source_next_checked(source))
		add_batch(all, agg);
}

static Datum
numeric_datum(int64 value)
{
	return NumericGetDatum(int64_to_numeric(value));
}

static Datum
sum_as_numeric(int128 sum)
{
	const int64 base = INT64CONST(1000000000000000000);

	return DirectFunctionCall2(numeric_add,
							   DirectFunctionCall2(numeric_mul, numeric_datum(sum / base),
												   numeric_datum(base)),
							   numeric_datum(sum % base));
}

/* Unless it is a count, the aggregate must have seen a value. */
static Datum
final_value(const Aggregate *agg, const HbSchema *schema)
{
	switch (agg->spec->kind)
	{
		case HB_AGG_COUNT_ROWS:
		case HB_AGG_COUNT:
			return Int64GetDatum(agg->count);
		case HB_AGG_SUM:
			if (hb_cond_column_type(schema, agg->spec->attnum) == INT8OID)
				return sum_as_numeric(agg->sum);
			return Int64GetDatum((int64) agg->sum);
		case HB_AGG_AVG:
			return DirectFunctionCall2(numeric_div, sum_as_numeric(agg->sum),
									   numeric_datum(agg->count));
		default:
			if (agg->reader != NULL)
				return agg->value;
			return hb_attr_from_number(schema, agg->spec->attnum, agg->cutoff.rank);
	}
}

static void
store_results(const HbAggregates *all)
{
	TupleTableSlot *slot = ExecClearTuple(all->source->slot);
	MemoryContext caller = MemoryContextSwitchTo(all->source->run_context);

	memset(slot->tts_isnull, true, sizeof(bool) * slot->tts_tupleDescriptor->natts);
	for (int i = 0; i < all->count; i++)
	{
		const Aggregate *agg = &all->items[i];

		slot->tts_isnull[i] = agg->count == 0 && agg->spec->kind > HB_AGG_COUNT;
		if (!slot->tts_isnull[i])
			slot->tts_values[i] = final_value(agg, all->source->hrel->schema);
	}
	ExecStoreVirtualTuple(slot);
	MemoryContextSwitchTo(caller);
}

void
hb_aggregates_compute(HbAggregates *all)
{
	bool shared_walk = false;

	for (Aggregate *agg = all->items; agg < all->items + all->count; agg++)
	{
		agg->count = 0;
		agg->sum = 0;
		hb_cutoff_reset(&agg->cutoff);

		if (agg->spec->walk == HB_WALK_ALL)
			shared_walk = true;
		else if (agg->spec->walk == HB_WALK_BEST)
			walk_best(all, agg);
		else
			walk_to_first(all, agg);
	}
	if (shared_walk)
		walk_all(all);
	store_results(all);
}
