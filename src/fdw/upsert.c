/*
 * upsert.c
 *		Updating the row that is in an INSERT's way, for ON CONFLICT DO UPDATE
 *		and for on_duplicate 'overwrite'.
 *
 * Core has prepared the SET list and the WHERE clause, but takes any row that a
 * wrapper returns for an inserted one.  So we fire the UPDATE triggers, and
 * keep core from firing AFTER INSERT ones; it still does check options,
 * RETURNING and the count.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "compat.h"
#include "executor/executor.h"
#include "fdw/target.h"
#include "miscadmin.h"

void
hb_upsert_begin(HbTarget *target)
{
	ResultRelInfo *info = target->info;

	if (info->ri_projectReturning != NULL && hb_returns_old(info->ri_projectReturning))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot return OLD from an INSERT that may update rows of \"%s\"",
					   RelationGetRelationName(info->ri_RelationDesc)),
				errhint("Read the old rows in a WITH query of the same statement."));

	target->old_row = hb_target_slot(target);
	target->after_insert_triggers = info->ri_TrigDesc != NULL &&
									info->ri_TrigDesc->trig_insert_after_row;
	if (target->on_duplicate == HB_DUPLICATE_OVERWRITE)
		hb_overwrite_begin(target);
	else
		hb_target_assign(target, ExecGetUpdatedCols(info, target->estate));
}

static void
report_second_time(const HbTarget *target)
{
	if (target->overwrite != NULL)
		ereport(ERROR,
				errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
				errmsg("row to be overwritten was already modified by an operation triggered by the current command"),
				errhint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows."));
	ereport(ERROR,
			errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("ON CONFLICT DO UPDATE command cannot affect row a second time"),
			errhint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values."));
}

/* Lock the row that has the key in hand and read it; false if there is none. */
static bool
lock_existing(HbTarget *target)
{
	HbSlice key = hb_buffer_slice(&target->key);
	LockTupleMode mode = target->sets_key && target->overwrite == NULL ?
							 LockTupleExclusive :
							 LockTupleNoKeyExclusive;
	Snapshot snapshot = IsolationUsesXactSnapshot() ? target->snapshot : InvalidSnapshot;
	HbRowState state;
	TM_Result result;

	CHECK_FOR_INTERRUPTS();
	if (target->overwrite != NULL)
		hb_row_writer_allow_repeats(hb_target_writer(target));
	result =
		hb_row_lock(hb_target_writer(target), key, snapshot, mode, LockWaitBlock, &state);
	if (state.cells == NULL)
		return false;
	if (result == TM_SelfModified)
		report_second_time(target);
	if (result != TM_Ok)
		hb_report_concurrent(TM_Updated);

	hb_slot_from_cells(target->hrel, key, state.cells, target->old_row);
	return true;
}

/* May the statement touch the existing row, by row security and by its view? */
static void
check_existing(const HbTarget *target)
{
	ListCell *lc;

	foreach(lc, target->info->ri_WithCheckOptions)
	{
		WCOKind kind = lfirst_node(WithCheckOption, lc)->kind;

		if (hb_is_conflict_check(kind) ||
			(kind == WCO_VIEW_CHECK && target->overwrite != NULL))
			ExecWithCheckOptions(kind, target->info, target->old_row, target->estate);
	}
}

/* The row that DO UPDATE asks for, or NULL if its WHERE clause says no. */
static TupleTableSlot *
evaluate_do_update(const HbTarget *target, TupleTableSlot *excluded)
{
	OnConflictSetState *action = target->info->ri_onConflict;
	ExprContext *econtext = target->mtstate->ps.ps_ExprContext;

	econtext->ecxt_scantuple = target->old_row;
	econtext->ecxt_innertuple = excluded;
	econtext->ecxt_outertuple = NULL;
	if (!ExecQual(action->oc_WhereClause, econtext))
	{
		InstrCountFiltered1(&target->mtstate->ps, 1);
		return NULL;
	}
	return ExecProject(action->oc_ProjInfo);
}

static bool
fire_before_triggers(const HbTarget *target, HeapTuple old_tuple, TupleTableSlot *new_row)
{
	/* Their functions are cached in the current context. */
	MemoryContext caller = MemoryContextSwitchTo(target->estate->es_query_cxt);
	bool allowed;

	ExecMaterializeSlot(new_row);
	allowed = hb_before_update_triggers(target->estate, target->info, old_tuple, new_row);
	MemoryContextSwitchTo(caller);
	return allowed;
}

/* Replace the locked row, with triggers.  Returns whether that was done. */
static bool
update_existing(HbTarget *target, TupleTableSlot *new_row)
{
	ResultRelInfo *info = target->info;
	TriggerDesc *triggers = info->ri_TrigDesc;
	HeapTuple old_tuple = NULL;

	if (triggers != NULL)
	{
		old_tuple = ExecCopySlotHeapTuple(target->old_row);
		old_tuple->t_tableOid = target->old_row->tts_tableOid;
		if (triggers->trig_update_before_row &&
			!fire_before_triggers(target, old_tuple, new_row))
			return false;
	}

	hb_target_generate(target, new_row);
	if (!hb_update_locked(target, target->old_row, new_row))
		return false;

	ExecARUpdateTriggers(target->estate, info, NULL, NULL, NULL, old_tuple, new_row,
						 NIL, target->mtstate->mt_oc_transition_capture, false);

	/* The flag is the statement's own copy, and hb_exec_insert puts it back. */
	if (triggers != NULL)
		triggers->trig_insert_after_row = false;
	return true;
}

/*
 * Deal with the row that has the key in hand, and set *stored to what it has
 * become, or to NULL if it was left alone.  Returns false if there is no such
 * row, so that the caller should insert.
 */
bool
hb_upsert_existing(HbTarget *target, TupleTableSlot *proposed, TupleTableSlot **stored)
{
	TupleTableSlot *new_row;

	if (!lock_existing(target))
		return false;

	if (target->overwrite != NULL)
		hb_overwrite_permit(target);
	check_existing(target);
	new_row = target->overwrite != NULL ?
				  hb_overwrite_merge(target, target->old_row, proposed) :
				  evaluate_do_update(target, proposed);
	*stored = new_row != NULL && update_existing(target, new_row) ? new_row : NULL;
	return true;
}
