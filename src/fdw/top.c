/*
 * top.c
 *		ORDER BY column LIMIT n, by branch and bound.
 *
 * The scan sorts nothing: it leaves out rows that cannot be among the first n,
 * and a Sort above it orders the rest.  A row is left out only when n rows that
 * sort no later have been returned.  Nulls have no rank, so they get a walk of
 * their own, before or after the values.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fdw/cutoff.h"
#include "fdw/exec.h"
#include "lib/binaryheap.h"

/* With a greater limit, so many blocks are needed that all rows are returned. */
#define MAX_TRACKED_RANKS 100000

struct HbTop
{
	HbSource *source;
	const HbTopSpec *spec;
	HbCutoff cutoff;
	HbFilter nulls;
	bool is_float;

	int64 needed; /* how many rows the present walk and the next must supply */
	int64 returned;
	bool in_nulls;
	bool last_walk;
	binaryheap *best; /* the needed best ranks so far, the worst on top; or NULL */
};

HbTop *
hb_top_create(HbSource *source)
{
	HbTop *top = palloc0(sizeof(HbTop));
	const HbTopSpec *spec = &source->plan.head.top;
	const HbSchema *schema = source->hrel->schema;
	Oid type = hb_cond_column_type(schema, spec->attnum);

	top->source = source;
	top->spec = spec;
	top->is_float = type == FLOAT4OID || type == FLOAT8OID;
	hb_cutoff_init(&top->cutoff, schema, spec->attnum, spec->collation, spec->descending);
	top->nulls = top->cutoff.filter;
	top->nulls.kind = HB_FILTER_ABSENT;
	hb_source_want(source, spec->attnum);
	return top;
}

static int
compare_worst_first(Datum a, Datum b, void *cutoff)
{
	return hb_cutoff_better(cutoff, DatumGetInt64(b), DatumGetInt64(a)) -
		   hb_cutoff_better(cutoff, DatumGetInt64(a), DatumGetInt64(b));
}

static void
start_walk(HbTop *top, bool nulls)
{
	top->in_nulls = nulls;
	top->returned = 0;
	if (nulls)
	{
		hb_source_seek(top->source, false);
		return;
	}

	top->best = NULL;
	if (top->needed <= MAX_TRACKED_RANKS)
	{
		MemoryContext caller = MemoryContextSwitchTo(top->source->run_context);

		top->best = binaryheap_allocate(top->needed, compare_worst_first, &top->cutoff);
		MemoryContextSwitchTo(caller);
	}
	hb_cutoff_reset(&top->cutoff);
	hb_cutoff_seek(&top->cutoff, top->source);
}

void
hb_top_start(HbTop *top, int64 limit)
{
	top->needed = limit;
	top->last_walk = !top->spec->nullable;
	start_walk(top, top->spec->nullable && top->spec->nulls_first);
}

/* Take note of the selected rows' ranks, and drop those that others outdo. */
static void
tighten(HbTop *top, HbSelection *selection)
{
	HbCutoff *cutoff = &top->cutoff;
	int64 scratch[HB_BLOCK_ROWS];
	const int64 *ranks = hb_field_ranks(cutoff->filter.layout, cutoff->filter.field,
										selection, scratch);
	int64 worst;

	for (int i = 0; i < selection->count; i++)
	{
		int64 rank = ranks[selection->rows[i]];

		if (top->best->bh_size < top->needed)
			binaryheap_add(top->best, Int64GetDatum(rank));
		else if (hb_cutoff_better(cutoff, rank, DatumGetInt64(binaryheap_first(top->best))))
			binaryheap_replace_first(top->best, Int64GetDatum(rank));
	}
	if (top->best->bh_size < top->needed)
		return;

	/* A float's two zeros are equal, and have adjacent ranks. */
	worst = DatumGetInt64(binaryheap_first(top->best));
	if (top->is_float && top->spec->ties)
		worst += cutoff->highest ? -1 : 1;

	/* Some of this batch's rows that tie are among those counted. */
	hb_cutoff_set(cutoff, worst, true);
	hb_filter_apply(&cutoff->filter, selection);
	hb_cutoff_set(cutoff, worst, top->spec->ties);
}

/* Select the present walk's next rows, which may be none; false at its end. */
static bool
walk(HbTop *top)
{
	HbSource *source = top->source;
	HbSelection *selection = &source->selection;

	if (top->in_nulls && top->returned >= top->needed && !top->spec->ties)
		return false;
	if (!(top->in_nulls ? hb_source_next(source, &top->nulls) :
						  hb_cutoff_next(&top->cutoff, source)))
		return false;

	hb_filter_apply(top->in_nulls ? &top->nulls : &top->cutoff.filter, selection);
	hb_source_check(source, selection);
	if (!top->in_nulls && top->best != NULL && selection->count > 0)
		tighten(top, selection);
	top->returned += selection->count;
	return true;
}

bool
hb_top_next(HbTop *top)
{
	for (;;)
	{
		while (walk(top))
			if (top->source->selection.count > 0)
				return true;

		if (top->last_walk || top->returned >= top->needed)
			return false;
		top->needed -= top->returned;
		top->last_walk = true;
		start_walk(top, !top->in_nulls);
	}
}
