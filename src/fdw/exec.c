/*
 * exec.c
 *		The executor's callbacks for a foreign scan.
 *
 * All work is done a batch at a time, in the query's memory context.  For each
 * row there is only the copying of its datums into the slot.  EvalPlanQual
 * needs nothing here: the executor checks fdw_recheck_quals by itself.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/accumulator.h"
#include "fdw/exec.h"
#include "miscadmin.h"

static void
begin_scan(ForeignScanState *node, int eflags)
{
	HbExecState *state = palloc0(sizeof(HbExecState));
	HbSource *source = &state->source;

	hb_source_init(source, node);
	node->fdw_state = state;
	if ((state->one_row = hb_one_row_create(source)) != NULL)
		return;
	if (source->plan.head.fetch)
		state->fetch = hb_fetch_create(source, &state->output);
	else
		state->output = hb_filler_create(source->hrel->schema, source->plan.output_attnums,
										 source->slot, hb_source_chunk(source),
										 source->wanted);
	for (int i = 0; i < source->plan.head.naggs; i++)
		hb_check_execute(hb_source_aggref(source, i)->aggfnoid, GetUserId(),
						 OBJECT_AGGREGATE);

	if (source->plan.head.mode == HB_MODE_TOP)
		state->top = hb_top_create(source);
	else if (source->plan.head.mode == HB_MODE_SORTED)
		state->sorted = hb_sorted_create(source, state->output);
	else if (source->plan.head.grouping.nkeys > 0)
		state->groups = hb_groups_create(source);
	else if (source->plan.head.mode == HB_MODE_AGGREGATE)
		state->aggregates = hb_aggregates_create(source);
	else if (source->plan.head.fan_in)
		state->fan_in = hb_fan_in_create(source);
	else if (source->plan.head.distinct_parts > 0)
		state->distinct = hb_distinct_create(source);
	if (source->plan.head.ctid)
		state->ctids = hb_ctid_begin(node, source->plan.head.ctid_in_quals);
}

static void
start_rows(HbExecState *state)
{
	hb_source_start(&state->source);
	if (state->fetch != NULL)
		hb_fetch_start(state->fetch);
	if (state->top != NULL)
		hb_top_start(state->top, state->source.limit);
	else if (state->sorted != NULL)
		hb_sorted_start(state->sorted);
	else if (state->fan_in != NULL)
		hb_fan_in_start(state->fan_in);
	else if (state->distinct != NULL)
		hb_distinct_start(state->distinct);
	else if (state->groups != NULL)
		hb_groups_start(state->groups);
	else if (state->aggregates == NULL)
		hb_source_seek(&state->source, state->source.plan.head.mode == HB_MODE_BACKWARD);
	state->started = true;
}

static bool
select_rows(HbExecState *state)
{
	if (state->top != NULL)
		return hb_top_next(state->top);
	if (state->distinct != NULL)
		return hb_distinct_next(state->distinct);
	if (state->fetch != NULL)
		return hb_fetch_next(state->fetch);
	return hb_source_next_checked(&state->source);
}

/* Put the first row of the next batch in the slot, if there is one. */
static void
advance(HbExecState *state)
{
	HbSource *source = &state->source;

	if (!state->started && state->one_row == NULL)
		start_rows(state);

	state->finished = true;
	if (state->one_row != NULL)
		hb_one_row_run(state->one_row);
	else if (state->aggregates != NULL)
		hb_aggregates_compute(state->aggregates);
	else if (state->groups != NULL)
		state->finished = !hb_groups_next(state->groups);
	else if (state->fan_in != NULL)
		state->finished = !hb_fan_in_next(state->fan_in);
	else if (state->sorted != NULL)
		state->finished = !hb_sorted_next(state->sorted);
	else if (select_rows(state))
	{
		Assert(state->output != NULL);
		state->finished = source->plan.head.single_row;
		hb_filler_start(state->output, &source->selection,
						source->plan.head.mode == HB_MODE_BACKWARD);
		hb_filler_next(state->output);
	}
	else
		ExecClearTuple(source->slot);
}

static pg_noinline TupleTableSlot *
next_row(ForeignScanState *node)
{
	HbExecState *state = node->fdw_state;

	if (state->output != NULL && state->output->remaining > 0)
		hb_filler_next(state->output);
	else if (state->finished)
		ExecClearTuple(state->source.slot);
	else
	{
		MemoryContext caller = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);

		advance(state);
		MemoryContextSwitchTo(caller);
	}
	return state->source.slot;
}

/* Most rows need no further call. */
static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	HbFiller *output = ((HbExecState *) node->fdw_state)->output;

	if (output == NULL || !hb_filler_is_ready(output))
		return next_row(node);
	hb_filler_take(output);
	return output->slot;
}

static void
rescan(ForeignScanState *node)
{
	HbExecState *state = node->fdw_state;

	state->started = false;
	state->finished = false;
	if (state->output != NULL)
		state->output->remaining = state->output->converted = 0;
}

static void
end_scan(ForeignScanState *node)
{
	HbExecState *state = node->fdw_state;

	if (state->fetch != NULL)
		hb_fetch_end(state->fetch);
	if (state->sorted != NULL)
		hb_sorted_end(state->sorted);
	if (state->ctids != NULL)
		hb_ctid_end(state->ctids);
	hb_source_end(&state->source);
}

void
hb_exec_routines(FdwRoutine *routine)
{
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = iterate_scan;
	routine->ReScanForeignScan = rescan;
	routine->EndForeignScan = end_scan;
}
