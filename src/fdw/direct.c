/*
 * direct.c
 *		An UPDATE or DELETE of one table, run by its scan.
 *
 * Core would pack each old row into a datum, unpack it, and project the new row
 * from that.  Here the scan's slot is the old row, and the node's target list,
 * which has the expressions of SET, is all that is evaluated.  With no other
 * table in the plan, a re-check takes no more than the quals.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/plan.h"
#include "fdw/target.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

/* What is added to the scan's fdw_private, as an integer list. */
enum
{
	PRIVATE_SETS_TAG,
	PRIVATE_MAY_DEFER,
	PRIVATE_COLUMNS /* and on: the attnum that each expression is for */
};

struct HbDirect
{
	ForeignScanState *node;
	List *private;
	TupleTableSlot *new_row; /* NULL for a DELETE */
	ExprState *recheck;		 /* made on first use */
};

static bool
plan_direct(PlannerInfo *root, ModifyTable *plan, Index rti, int subplan_index)
{
	ForeignScan *scan = (ForeignScan *) outerPlan(plan);
	HbPlan unpacked;
	ListCell *cell;

	if (plan->operation == CMD_INSERT || rti != (Index) root->parse->resultRelation ||
		plan->returningLists != NIL || root->rowMarks != NIL || root->parent_root != NULL ||
		root->multiexpr_params != NIL || !IsA(scan, ForeignScan) ||
		scan->scan.scanrelid != rti)
		return false;
	hb_plan_unpack(scan, &unpacked);
	if (unpacked.head.ctid)
		return false;

	/* Core looks for the row's identity by name, but will not read it. */
	scan->scan.plan.targetlist = copyObject(scan->scan.plan.targetlist);
	foreach(cell, scan->scan.plan.targetlist)
	{
		TargetEntry *entry = lfirst(cell);

		if (entry->resjunk)
			entry->expr =
				(Expr *) makeNullConst(exprType((Node *) entry->expr), -1, InvalidOid);
	}
	scan->operation = plan->operation;
	scan->resultRelation = rti;
	scan->fdw_private =
		lappend(scan->fdw_private,
				list_concat(list_make2_int(plan->canSetTag, hb_may_defer(root)),
							root->update_colnos));
	scan->fdw_exprs = lappend(scan->fdw_exprs, scan->fdw_recheck_quals);
	scan->fdw_recheck_quals = NIL;
	return true;
}

static void
begin_direct(ForeignScanState *node, int eflags)
{
	const ForeignScan *scan = (ForeignScan *) node->ss.ps.plan;
	ModifyTableState *mtstate;
	HbTarget *target;
	HbDirect *direct;

	node->fdwroutine->BeginForeignScan(node, eflags);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	direct = palloc0(sizeof(HbDirect));
	direct->node = node;
	direct->private = llast(scan->fdw_private);

	/* The real one is out of reach, so make one up as COPY does. */
	mtstate = makeNode(ModifyTableState);
	mtstate->ps.plan = node->ss.ps.plan;
	mtstate->ps.state = node->ss.ps.state;
	mtstate->operation = scan->operation;
	mtstate->canSetTag = list_nth_int(direct->private, PRIVATE_SETS_TAG);
	mtstate->rootResultRelInfo = node->resultRelInfo;

	target = hb_target_open(mtstate, node->resultRelInfo);
	hb_update_begin(target, list_nth_int(direct->private, PRIVATE_MAY_DEFER));
	target->direct = direct;
	if (scan->operation == CMD_UPDATE)
		direct->new_row = hb_target_slot(target);
}

/* What becomes of the row that has just passed the quals; NULL for a DELETE. */
TupleTableSlot *
hb_direct_new_row(HbDirect *direct)
{
	const PlanState *ps = &direct->node->ss.ps;
	const TupleTableSlot *old_row = ps->ps_ExprContext->ecxt_scantuple;
	TupleTableSlot *new_row = direct->new_row;
	const TupleTableSlot *assigned;
	int natts = old_row->tts_tupleDescriptor->natts;
	ListCell *cell;

	if (new_row == NULL)
		return NULL;
	assigned = ExecProject(ps->ps_ProjInfo);
	ExecClearTuple(new_row);
	memcpy(new_row->tts_values, old_row->tts_values, natts * sizeof(Datum));
	memcpy(new_row->tts_isnull, old_row->tts_isnull, natts * sizeof(bool));
	for_each_from(cell, direct->private, PRIVATE_COLUMNS)
	{
		int i = foreach_current_index(cell) - PRIVATE_COLUMNS;

		new_row->tts_values[lfirst_int(cell) - 1] = assigned->tts_values[i];
		new_row->tts_isnull[lfirst_int(cell) - 1] = assigned->tts_isnull[i];
	}
	new_row->tts_tableOid = old_row->tts_tableOid;
	return ExecStoreVirtualTuple(new_row);
}

static bool
passes_quals(ForeignScanState *node, ExprState *enforced, TupleTableSlot *row)
{
	ExprContext *econtext = node->ss.ps.ps_ExprContext;

	econtext->ecxt_scantuple = row;
	return ExecQual(enforced, econtext) && ExecQual(node->ss.ps.qual, econtext);
}

/* Would the scan have returned this row? */
bool
hb_direct_recheck(HbDirect *direct, TupleTableSlot *row)
{
	PlanState *ps = &direct->node->ss.ps;

	if (direct->recheck == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(ps->state->es_query_cxt);

		direct->recheck = ExecInitQual(llast(((ForeignScan *) ps->plan)->fdw_exprs), ps);
		MemoryContextSwitchTo(caller);
	}
	ResetExprContext(ps->ps_ExprContext);
	return passes_quals(direct->node, direct->recheck, row);
}

static void
change_row(HbTarget *target, ForeignScanState *node, TupleTableSlot *row)
{
	if (!passes_quals(node, NULL, row))
		InstrCountFiltered1(node, 1);
	else
	{
		if (node->ss.ps.instrument != NULL)
			node->ss.ps.instrument->tuplecount++;
		if (hb_update_row(target, row, hb_direct_new_row(target->direct), NULL) &&
			target->mtstate->canSetTag)
			target->estate->es_processed++;
	}
}

/* Does all the work, and returns no row. */
static TupleTableSlot *
iterate_direct(ForeignScanState *node)
{
	HbTarget *target = node->resultRelInfo->ri_FdwState;

	for (;;)
	{
		TupleTableSlot *row;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(node->ss.ps.ps_ExprContext);
		ResetPerTupleExprContext(target->estate);
		row = node->fdwroutine->IterateForeignScan(node);
		if (!TupIsNull(row))
			change_row(target, node, row);
		if (target->deferred != NULL)
			hb_defer_settle(target, TupIsNull(row));
		if (TupIsNull(row))
			return row;
	}
}

static void
end_direct(ForeignScanState *node)
{
	if (node->resultRelInfo->ri_FdwState != NULL)
		hb_target_close(node->resultRelInfo->ri_FdwState);
	node->fdwroutine->EndForeignScan(node);
}

/* The callbacks for scans must be filled in already. */
void
hb_direct_routines(FdwRoutine *routine)
{
	routine->PlanDirectModify = plan_direct;
	routine->BeginDirectModify = begin_direct;
	routine->IterateDirectModify = iterate_direct;
	routine->EndDirectModify = end_direct;
	routine->ExplainDirectModify = routine->ExplainForeignScan;
}
