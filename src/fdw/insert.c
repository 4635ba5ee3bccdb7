/*
 * insert.c
 *		INSERT and COPY.
 *
 * Rows go to an inserter, which meets duplicates only when it publishes.
 * Wherever a statement could tell that from meeting them at once, its rows are
 * written one by one instead.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "fdw/copy.h"
#include "fdw/ctid.h"
#include "utils/rel.h"

static HbOnDuplicate
choose_on_duplicate(const HbTarget *target)
{
	const ModifyTable *plan = (ModifyTable *) target->mtstate->ps.plan;

	if (plan != NULL && plan->onConflictAction == ONCONFLICT_NOTHING)
		return HB_DUPLICATE_SKIP;
	if (plan != NULL && plan->onConflictAction == ONCONFLICT_UPDATE)
		return HB_DUPLICATE_UPDATE;

	/* A row that an UPDATE moves here from another partition replaces none. */
	if (target->hrel->schema->overwrite && target->mtstate->operation == CMD_INSERT)
		return HB_DUPLICATE_OVERWRITE;
	return HB_DUPLICATE_FAIL;
}

static bool
has_after_insert_triggers(const ResultRelInfo *info)
{
	const TriggerDesc *triggers = info->ri_TrigDesc;

	return triggers != NULL &&
		   (triggers->trig_insert_after_row || triggers->trig_insert_after_statement);
}

/* Does anything need to know, row by row, what became of a duplicate? */
static bool
outcome_is_observed(const HbTarget *target)
{
	const ResultRelInfo *info = target->info;
	const TriggerDesc *triggers = info->ri_TrigDesc;

	if (info->ri_projectReturning != NULL || info->ri_WithCheckOptions != NIL)
		return true;
	if (triggers == NULL)
		return false;
	return triggers->trig_insert_after_row ||
		   (target->on_duplicate == HB_DUPLICATE_OVERWRITE &&
			(triggers->trig_update_before_row || triggers->trig_update_after_row));
}

static bool
should_buffer(HbTarget *target)
{
	const ModifyTableState *mtstate = target->mtstate;
	const TriggerDesc *triggers = target->info->ri_TrigDesc;

	if (mtstate->operation != CMD_INSERT)
		return false;

	if (mtstate->ps.plan == NULL)
	{
		/* COPY fires these before it tells us that the rows have ended. */
		if (has_after_insert_triggers(target->info) ||
			has_after_insert_triggers(mtstate->rootResultRelInfo))
			return false;
	}
	else
	{
		const Plan *feed = outerPlan(mtstate->ps.plan);

		/* A single row gains nothing. */
		if (IsA(feed, Result) && outerPlan(feed) == NULL)
			return false;
	}

	/* A trigger that reads the table would be handed an earlier row's error. */
	if (triggers != NULL && triggers->trig_insert_before_row)
		return false;

	switch (target->on_duplicate)
	{
		case HB_DUPLICATE_FAIL:
			return true;
		case HB_DUPLICATE_SKIP:
		case HB_DUPLICATE_OVERWRITE:
			return !outcome_is_observed(target);
		case HB_DUPLICATE_UPDATE:
			break;
	}
	return false;
}

/* The inserter's HbConflictHandler. */
static bool
resolve_conflict(HbConflict *conflict, void *arg)
{
	HbTarget *target = arg;
	ErrorContextCallback *context = error_context_stack;
	bool overwrite = target->on_duplicate == HB_DUPLICATE_OVERWRITE;

	/* The line that COPY has reached is not the one at fault. */
	if (context != NULL && context->callback == CopyFromErrorCallback)
		error_context_stack = context->previous;

	if (target->on_duplicate == HB_DUPLICATE_FAIL)
		hb_report_duplicate(target->hrel, conflict->key);
	if (conflict->unseen && IsolationUsesXactSnapshot())
		hb_report_concurrent(TM_Updated);
	if (overwrite)
		hb_overwrite_resolve(target, conflict);

	error_context_stack = context;
	return overwrite;
}

static void
begin_buffering(HbTarget *target)
{
	HbInsertOptions options = {
		.cid = target->cid,
		.on_conflict = resolve_conflict,
		.arg = target,
		.snapshot = target->snapshot};

	if (target->on_duplicate == HB_DUPLICATE_OVERWRITE)
		options.overwritten = hb_overwrite_columns(target);
	target->inserter = hb_insert_begin(&target->hrel->table, &options);
	hb_statement_add_inserter(target);
	target->copy = hb_copy_find(target);
}

/*
 * This waits for the first row, because core sets up RETURNING, check options
 * and ON CONFLICT after it has called the wrapper to begin.
 */
static pg_noinline void
prepare_insert(HbTarget *target)
{
	MemoryContext caller = MemoryContextSwitchTo(target->estate->es_query_cxt);
	const ResultRelInfo *info = target->info;
	const TriggerDesc *triggers = info->ri_TrigDesc;

	/* An INSERT plans no scan of its table, which is what would check this. */
	if (info->ri_returningList != NIL)
		hb_check_returning(target->hrel->rel, info->ri_returningList,
						   target->mtstate->resultRelInfo->ri_RangeTableIndex);

	/* COPY checks partition bounds itself. */
	target->check_partition = info->ri_RelationDesc->rd_rel->relispartition &&
							  target->mtstate->ps.plan != NULL &&
							  (info->ri_RootResultRelInfo == NULL ||
							   (triggers != NULL && triggers->trig_insert_before_row));

	target->on_duplicate = choose_on_duplicate(target);
	if (target->on_duplicate == HB_DUPLICATE_UPDATE ||
		target->on_duplicate == HB_DUPLICATE_OVERWRITE)
		hb_upsert_begin(target);
	if (should_buffer(target))
		begin_buffering(target);
	target->insert_ready = true;
	MemoryContextSwitchTo(caller);
}

/* Check a new row, and make its key. */
static inline void
accept_row(HbTarget *target, TupleTableSlot *slot)
{
	bool moved = target->mtstate->operation == CMD_UPDATE;

	hb_target_check(target, slot, moved ? WCO_RLS_UPDATE_CHECK : WCO_RLS_INSERT_CHECK);
	if (target->check_partition)
		ExecPartitionCheck(target->info, slot, target->estate, true);
	hb_slot_to_key(target->hrel, slot, &target->key);
}

/* Check a new row, and append its record to out. */
void
hb_pack_new_row(HbTarget *target, TupleTableSlot *slot, StringInfo out)
{
	accept_row(target, slot);
	hb_tuple_pack(target->hrel, hb_buffer_slice(&target->key), slot->tts_values,
				  slot->tts_isnull, out);
}

/*
 * Write the row at once.  Returns the row as it was stored, or NULL if nothing
 * was.
 */
static pg_noinline TupleTableSlot *
insert_now(HbTarget *target, TupleTableSlot *slot)
{
	HbRowState state;
	TM_Result result;
	TupleTableSlot *stored = NULL;

	/* Constraints are for the final row, which may be another than this one. */
	if (target->on_duplicate == HB_DUPLICATE_OVERWRITE &&
		hb_overwrite_is_doubtful(target, slot))
	{
		hb_slot_to_key(target->hrel, slot, &target->key);
		if (hb_upsert_existing(target, slot, &stored))
			return stored;
	}

	accept_row(target, slot);
	hb_tuple_to_cells(target->hrel, slot->tts_values, slot->tts_isnull, target->cells);
	do
	{
		result = hb_row_insert(hb_target_writer(target), hb_buffer_slice(&target->key),
							   target->snapshot, target->cells, &state);
		if (result == TM_Ok)
			return slot;
		if (target->on_duplicate == HB_DUPLICATE_FAIL)
			hb_report_duplicate(target->hrel, hb_buffer_slice(&target->key));
		if (result == TM_Updated && IsolationUsesXactSnapshot())
			hb_report_concurrent(result);
	} while (target->on_duplicate != HB_DUPLICATE_SKIP &&
			 !hb_upsert_existing(target, slot, &stored));

	InstrCountTuples2(&target->mtstate->ps, 1);
	return stored;
}

TupleTableSlot *
hb_exec_insert(EState *estate, ResultRelInfo *info, TupleTableSlot *slot,
			   TupleTableSlot *plan_slot)
{
	HbTarget *target = info->ri_FdwState;
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));

	if (unlikely(!target->insert_ready))
		prepare_insert(target);

	if (target->inserter != NULL &&
		(target->overwrite == NULL || !hb_overwrite_is_doubtful(target, slot)))
	{
		hb_pack_new_row(target, slot, hb_insert_buffer(target->inserter));
		hb_insert_packed(target->inserter);
		if (target->copy != NULL && hb_copy_take_over(target, slot))
			slot = NULL;
	}
	else
	{
		/* An upsert turns this off for the rows that it updates. */
		if (target->after_insert_triggers)
			info->ri_TrigDesc->trig_insert_after_row = true;
		slot = insert_now(target, slot);
	}

	MemoryContextSwitchTo(caller);
	return slot;
}
