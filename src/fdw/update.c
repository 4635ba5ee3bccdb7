/*
 * update.c
 *		UPDATE and DELETE.
 *
 * A row is written on the guess that it still is as the scan saw it, which
 * costs one visit.  If it is not, READ COMMITTED locks its newest version, runs
 * the plan again over that (EvalPlanQual), and writes the outcome.  Where row
 * triggers could see the stale row, that is done before they fire.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "fdw/target.h"
#include "utils/datum.h"
#include "utils/rel.h"

static bool
has_row_triggers(const HbTarget *target)
{
	const TriggerDesc *triggers = target->info->ri_TrigDesc;

	if (triggers == NULL)
		return false;
	if (target->mtstate->operation == CMD_UPDATE)
		return triggers->trig_update_before_row || triggers->trig_update_after_row;
	return triggers->trig_delete_before_row || triggers->trig_delete_after_row;
}

void
hb_update_begin(HbTarget *target, bool may_defer)
{
	if (target->mtstate->operation == CMD_UPDATE)
		hb_target_assign(target, ExecGetUpdatedCols(target->info, target->estate));
	if (has_row_triggers(target))
	{
		target->old_row = hb_target_slot(target);
		hb_statement_lock_first(target);
	}
	else if (may_defer && !target->sets_key && !target->adjusted)
	{
		target->may_defer = true;
		initStringInfo(&target->last_key);
	}
}

/* Store the old row that came with the plan's. */
static void
store_old_row(const ResultRelInfo *info, TupleTableSlot *plan_slot, TupleTableSlot *old_row)
{
	bool isnull;

	ExecStoreHeapTupleDatum(ExecGetJunkAttribute(plan_slot, info->ri_RowIdAttNo, &isnull),
							old_row);
}

/* The same, and take its key in hand. */
static void
read_old_row(HbTarget *target, TupleTableSlot *plan_slot, TupleTableSlot *old_row)
{
	store_old_row(target->info, plan_slot, old_row);
	hb_slot_to_key(target->hrel, old_row, &target->key);
}

/*
 * Give up on a row that could not be written or locked.  That is no error if
 * this command has met it before, or if READ COMMITTED finds it gone.
 */
static void
pass_over(const HbTarget *target, TM_Result result, const HbRowState *state)
{
	if (result != TM_SelfModified)
	{
		if (IsolationUsesXactSnapshot())
			hb_report_concurrent(result);
	}
	else if (state->cmax != target->cid)
		ereport(ERROR,
				errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
				target->mtstate->operation == CMD_DELETE ?
					errmsg("tuple to be deleted was already modified by an operation triggered by the current command") :
					errmsg("tuple to be updated was already modified by an operation triggered by the current command"),
				errhint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows."));
}

/* Lock the newest version of the row in hand; false if there is none to change. */
static bool
lock_row(HbTarget *target, HbRowLock *lock)
{
	bool keeps_key = target->mtstate->operation == CMD_UPDATE && !target->sets_key;
	TM_Result result;

	*lock = (HbRowLock){.mode = keeps_key ? LockTupleNoKeyExclusive : LockTupleExclusive,
						.policy = LockWaitBlock};
	result = hb_lock_newest(hb_target_writer(target), &target->key, target->snapshot, lock);
	if (result != TM_Ok)
		pass_over(target, result, &lock->state);
	return result == TM_Ok;
}

/*
 * Lock the row in hand.  Returns the plan's row for its newest version, or NULL
 * if it is no longer to be changed.  plan_slot is NULL for a deferred row, whose
 * plan has no other table.
 */
static TupleTableSlot *
lock_and_recheck(HbTarget *target, TupleTableSlot *plan_slot)
{
	EPQState *epq = &target->mtstate->mt_epqstate;
	Relation rel = target->hrel->rel;
	Index rti = target->info->ri_RangeTableIndex;
	HbRowLock lock;
	TupleTableSlot *newest;
	MemoryContext caller;

	if (!lock_row(target, &lock))
		return NULL;
	if (!lock.newer && plan_slot != NULL)
		return plan_slot;

	newest = EvalPlanQualSlot(epq, rel, rti);
	hb_slot_from_cells(target->hrel, hb_buffer_slice(&target->key), lock.state.cells,
					   newest);
	EvalPlanQualSetSlot(epq, plan_slot);

	/* The re-check's executor state is made in this context, and is reused. */
	caller = MemoryContextSwitchTo(target->estate->es_query_cxt);
	plan_slot = EvalPlanQual(epq, rel, rti, newest);
	MemoryContextSwitchTo(caller);
	return TupIsNull(plan_slot) ? NULL : plan_slot;
}

/* The same, for a row that has just come from the plan. */
TupleTableSlot *
hb_update_lock_first(HbTarget *target, TupleTableSlot *plan_slot)
{
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(target->estate));

	read_old_row(target, plan_slot, target->old_row);
	plan_slot = lock_and_recheck(target, plan_slot);
	MemoryContextSwitchTo(caller);
	return plan_slot;
}

static void
check_partition(const HbTarget *target, TupleTableSlot *new_row)
{
	ResultRelInfo *info = target->info;

	if (!target->hrel->rel->rd_rel->relispartition ||
		ExecPartitionCheck(info, new_row, target->estate, false))
		return;

	if (target->on_duplicate == HB_DUPLICATE_UPDATE)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("invalid ON UPDATE specification"),
				errdetail("The result tuple would appear in a different partition than the original tuple."));
	if (info == target->mtstate->rootResultRelInfo)
		ExecPartitionCheckEmitError(info, new_row, target->estate);
	ereport(ERROR,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot move a row out of partition \"%s\"",
				   RelationGetRelationName(target->hrel->rel)),
			errdetail("PostgreSQL does not move rows out of a foreign table."),
			errhint("Delete the row and insert it again."));
}

static bool
attribute_differs(TupleTableSlot *a, TupleTableSlot *b, int i)
{
	Form_pg_attribute attr = TupleDescAttr(a->tts_tupleDescriptor, i);

	if (a->tts_isnull[i] || b->tts_isnull[i])
		return a->tts_isnull[i] != b->tts_isnull[i];
	return !datum_image_eq(a->tts_values[i], b->tts_values[i],
						   attr->attbyval, attr->attlen);
}

/* A column gets a new version if it is set, even to the value that it had. */
static void
mark_changed(HbTarget *target, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	const HbSchema *schema = target->hrel->schema;

	for (int column = 0; column < schema->layout.ncolumns; column++)
	{
		int i = schema->columns[column].attnum - 1;

		target->changed[column] =
			target->assigned[i] ||
			(target->adjusted && attribute_differs(old_row, new_row, i));
	}
}

/* Check the new row, and make what write_row needs.  True if it has a new key. */
static bool
accept_update(HbTarget *target, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	check_partition(target, new_row);
	hb_target_check(target, new_row, WCO_RLS_UPDATE_CHECK);

	slot_getallattrs(old_row);
	slot_getallattrs(new_row);
	hb_tuple_to_cells(target->hrel, new_row->tts_values, new_row->tts_isnull,
					  target->cells);
	mark_changed(target, old_row, new_row);

	if (!target->sets_key && !target->adjusted)
		return false;
	hb_slot_to_key(target->hrel, new_row, &target->new_key);
	return !hb_slice_equal(hb_buffer_slice(&target->key), hb_buffer_slice(&target->new_key));
}

/* Replace the row in hand with new_row, or delete it if that is NULL. */
static TM_Result
write_row(HbTarget *target, TupleTableSlot *old_row, TupleTableSlot *new_row,
		  Snapshot snapshot, HbRowState *state)
{
	HbRowWriter *writer = hb_target_writer(target);
	HbSlice key = hb_buffer_slice(&target->key);
	HbSlice new_key;
	TM_Result result;

	if (new_row == NULL || !accept_update(target, old_row, new_row))
	{
		if (snapshot != InvalidSnapshot &&
			hb_defer_change(target, new_row ? target->cells : NULL))
			return TM_Ok;
		if (new_row == NULL)
			return hb_row_delete(writer, key, snapshot, hb_slice(NULL, 0), state);
		return hb_row_update(writer, key, snapshot, target->cells, target->changed, state);
	}

	new_key = hb_buffer_slice(&target->new_key);
	result = hb_row_delete(writer, key, snapshot, new_key, state);
	if (result == TM_Ok &&
		hb_row_insert(writer, new_key, target->snapshot, target->cells, state) != TM_Ok)
		hb_report_duplicate(target->hrel, new_key);
	return result;
}

/*
 * The same for a row that we have locked, and whose newest version is old_row.
 * Since then only our own triggers can have changed it.  Returns whether it was
 * written.
 */
bool
hb_update_locked(HbTarget *target, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	HbRowState state;
	TM_Result result = write_row(target, old_row, new_row, InvalidSnapshot, &state);

	if (result != TM_Ok)
		pass_over(target, result, &state);
	return result == TM_Ok;
}

/* change_newest for a statement that its scan runs. */
static bool
change_newest_directly(HbTarget *target)
{
	HbRowLock lock;

	if (!lock_row(target, &lock))
		return false;
	if (target->old_row == NULL)
		target->old_row = hb_target_slot(target);
	hb_slot_from_cells(target->hrel, hb_buffer_slice(&target->key), lock.state.cells,
					   target->old_row);
	return hb_direct_recheck(target->direct, target->old_row) &&
		   hb_update_locked(target, target->old_row, hb_direct_new_row(target->direct));
}

/*
 * Change the newest version of the row in hand, if it still qualifies.  It is
 * left in old_row, and the outcome in core's slot for the new row.
 */
static bool
change_newest(HbTarget *target, TupleTableSlot *old_row, TupleTableSlot *plan_slot)
{
	TupleTableSlot *new_row = NULL;

	if (target->direct != NULL)
		return change_newest_directly(target);
	plan_slot = lock_and_recheck(target, plan_slot);
	if (plan_slot == NULL)
		return false;
	read_old_row(target, plan_slot, old_row);
	if (target->mtstate->operation == CMD_UPDATE)
	{
		new_row = ExecGetUpdateNewTuple(target->info, plan_slot, old_row);
		ExecMaterializeSlot(new_row);
		hb_target_generate(target, new_row);
	}
	return hb_update_locked(target, old_row, new_row);
}

/* The same for a row whose deferred change came too late. */
bool
hb_update_stale(HbTarget *target, HbSlice key)
{
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(target->estate));
	bool done;

	if (target->old_row == NULL)
		target->old_row = hb_target_slot(target);
	resetStringInfo(&target->key);
	appendBinaryStringInfo(&target->key, key.data, (int) key.len);
	done = change_newest(target, target->old_row, NULL);
	MemoryContextSwitchTo(caller);
	return done;
}

/*
 * Change a row that the plan has found.  If that takes EvalPlanQual, old_row and
 * new_row (NULL for a DELETE) are brought up to date.  Returns whether it was
 * changed.
 */
bool
hb_update_row(HbTarget *target, TupleTableSlot *old_row, TupleTableSlot *new_row,
			  TupleTableSlot *plan_slot)
{
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(target->estate));
	HbRowState state;
	bool done;

	hb_slot_to_key(target->hrel, old_row, &target->key);
	if (target->lock_first)
		done = hb_update_locked(target, old_row, new_row);
	else
		done = write_row(target, old_row, new_row, target->snapshot, &state) == TM_Ok ||
			   change_newest(target, old_row, plan_slot);
	MemoryContextSwitchTo(caller);
	return done;
}

TupleTableSlot *
hb_exec_update(EState *estate, ResultRelInfo *info, TupleTableSlot *slot,
			   TupleTableSlot *plan_slot)
{
	return hb_update_row(info->ri_FdwState, info->ri_oldTupleSlot, slot, plan_slot) ?
			   slot :
			   NULL;
}

TupleTableSlot *
hb_exec_delete(EState *estate, ResultRelInfo *info, TupleTableSlot *slot,
			   TupleTableSlot *plan_slot)
{
	store_old_row(info, plan_slot, slot);
	return hb_update_row(info->ri_FdwState, slot, NULL, plan_slot) ? slot : NULL;
}
