/*
 * aggregate.c
 *		Aggregates without GROUP BY.
 *
 * A block's figures stand in for its rows only when all of them are selected.
 * MIN and MAX use ranks to find the few rows that can hold the answer, and the
 * type's own comparison to choose among those.  Aggregates that must see every
 * batch share one walk; the others each take their own, under one snapshot.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/accumulator.h"
#include "fdw/cutoff.h"
#include "fdw/exec.h"
#include "utils/datum.h"
#include "utils/typcache.h"

typedef struct Aggregate
{
	const HbAggSpec *spec;
	HbAccumulator *accumulator; /* unless it is MIN or MAX, which the rest is for */

	int field;
	ExprState *filter; /* the FILTER clause */
	bool found;

	/* Where the number is the value, the cutoff holds it. */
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

static void
init_extreme(Aggregate *agg, HbSource *source, List *filter)
{
	const HbSchema *schema = source->hrel->schema;
	AttrNumber attnum = agg->spec->attnum;

	agg->filter = ExecInitQual(filter, &source->node->ps);
	agg->field = schema->field_of[attnum - 1];
	hb_source_want(source, attnum);
	hb_cutoff_init(&agg->cutoff, schema, attnum, agg->spec->collation,
				   agg->spec->kind == HB_AGG_MAX);
	if (agg->cutoff.order.ranked && agg->cutoff.order.exact)
		return;
	agg->reader = hb_attr_reader_create(schema, attnum, source->wanted);
	agg->type =
		lookup_type_cache(hb_cond_column_type(schema, attnum), TYPECACHE_CMP_PROC_FINFO);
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
		Aggregate *agg = &all->items[i];

		agg->spec = &source->plan.aggs[i];
		if (hb_agg_is_extreme(agg->spec))
			init_extreme(agg, source, list_nth(source->plan.agg_filters, i));
		else
			agg->accumulator = hb_accumulator_create(source, i);
	}
	return all;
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

	if (!agg->found || beats(agg, best, agg->value))
	{
		if (agg->found && !agg->type->typbyval)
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

	if (agg->reader == NULL && hb_selection_summary(selection, agg->field, &summary) &&
		!summary.loose)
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
	agg->found = true;
}

/* Give the aggregate the source's selection, which has passed its checks. */
static void
add_batch(HbAggregates *all, Aggregate *agg)
{
	HbSource *source = all->source;
	HbSelection *selection = &all->selection;

	if (agg->accumulator != NULL)
	{
		hb_accumulator_add(agg->accumulator, &source->selection, 0);
		return;
	}

	hb_selection_copy(selection, &source->selection);
	if (hb_filter_excludes(&agg->cutoff.filter, selection->batch))
		return;
	if (agg->filter != NULL)
		hb_filter_apply(&agg->cutoff.filter, selection);
	hb_source_check_qual(source, selection, agg->filter);
	if (selection->count == 0)
		return;

	if (agg->spec->walk == HB_WALK_BACKWARD)
		selection->rows += selection->count - 1;
	if (agg->spec->walk >= HB_WALK_FORWARD)
		selection->count = 1;
	add_candidates(agg, source, selection);
}

/* Is it count(*) alone, of all the rows in the ranges? */
static bool
only_counts(const HbAggregates *all)
{
	const HbSource *source = all->source;

	return all->count == 1 && all->items[0].spec->kind == HB_AGG_COUNT_ROWS &&
		   linitial(source->plan.agg_filters) == NIL && source->plan.head.nfilters == 0 &&
		   !hb_source_has_checks(source);
}

static void
walk_all(HbAggregates *all)
{
	HbSource *source = all->source;
	bool counts = only_counts(all);

	hb_source_seek(source, false);
	while (hb_source_next_checked(source))
	{
		for (Aggregate *agg = all->items; agg < all->items + all->count; agg++)
			if (agg->spec->walk == HB_WALK_ALL)
				add_batch(all, agg);
		if (counts)
			hb_accumulator_count(all->items[0].accumulator,
								 hb_scan_count_ahead(source->scan), 0);
	}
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
	while (!agg->found && hb_source_next_checked(source))
		add_batch(all, agg);
}

static Datum
final_value(const Aggregate *agg, const HbSchema *schema, bool *isnull)
{
	if (agg->accumulator != NULL)
		return hb_accumulator_result(agg->accumulator, 0, isnull);
	*isnull = !agg->found;
	if (agg->reader != NULL || *isnull)
		return agg->value;
	return hb_attr_from_number(schema, agg->spec->attnum, agg->cutoff.rank);
}

static void
store_results(const HbAggregates *all)
{
	TupleTableSlot *slot = ExecClearTuple(all->source->slot);
	MemoryContext caller = MemoryContextSwitchTo(all->source->run_context);

	memset(slot->tts_isnull, true, sizeof(bool) * slot->tts_tupleDescriptor->natts);
	for (int i = 0; i < all->count; i++)
		slot->tts_values[i] = final_value(&all->items[i], all->source->hrel->schema,
										  &slot->tts_isnull[i]);
	ExecStoreVirtualTuple(slot);
	MemoryContextSwitchTo(caller);
}

void
hb_aggregates_compute(HbAggregates *all)
{
	bool shared_walk = false;

	for (Aggregate *agg = all->items; agg < all->items + all->count; agg++)
	{
		agg->found = false;
		hb_cutoff_reset(&agg->cutoff);
		if (agg->accumulator != NULL)
		{
			hb_accumulator_reset(agg->accumulator);
			hb_accumulator_extend(agg->accumulator, 1);
		}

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
