/*
 * statement.c
 *		Work that falls between a ModifyTable node and the plan that feeds it.
 *
 * The wrapper's callbacks come too late for three things, so we stand in for the
 * feeding plan's ExecProcNode:
 *
 * - Buffered rows are published as soon as the plan runs dry.  EndForeignModify
 *   would be after the row count is read and AFTER triggers have fired.
 * - A row that triggers will see is locked, and re-checked if it has changed,
 *   before core takes OLD and NEW from it.
 * - Deferred changes are settled between rows, while core has none in its slots.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/target.h"
#include "lib/ilist.h"

typedef struct Statement
{
	dlist_node link;
	MemoryContextCallback on_free;
	ModifyTableState *mtstate;
	PlanState *feed;		  /* NULL for COPY */
	ExecProcNodeMtd next_row; /* the feed's own method */
	List *buffering;		  /* targets whose inserters may hold rows */
	HbTarget *deferring;	  /* the one that may have deferred changes */
} Statement;

/* Innermost first.  Each leaves when its executor's memory is freed. */
static dlist_head statements = DLIST_STATIC_INIT(statements);

/* By either of its nodes. */
static Statement *
find_statement(const PlanState *node)
{
	dlist_iter iter;

	dlist_foreach(iter, &statements)
	{
		Statement *statement = dlist_container(Statement, link, iter.cur);

		if (statement->feed == node || &statement->mtstate->ps == node)
			return statement;
	}
	return NULL;
}

static void
forget_statement(void *arg)
{
	dlist_delete(&((Statement *) arg)->link);
}

static Statement *
get_statement(ModifyTableState *mtstate, ExecProcNodeMtd stand_in)
{
	MemoryContext memory = mtstate->ps.state->es_query_cxt;
	Statement *statement = find_statement(&mtstate->ps);

	if (statement != NULL)
		return statement;

	statement = MemoryContextAllocZero(memory, sizeof(Statement));
	statement->mtstate = mtstate;
	statement->feed = outerPlanState(mtstate);
	statement->on_free.func = forget_statement;
	statement->on_free.arg = statement;
	MemoryContextRegisterResetCallback(memory, &statement->on_free);
	dlist_push_head(&statements, &statement->link);

	if (statement->feed != NULL)
	{
		statement->next_row = statement->feed->ExecProcNodeReal;
		ExecSetExecProcNode(statement->feed, stand_in);
	}
	return statement;
}

static int
compare_targets(const ListCell *a, const ListCell *b)
{
	Oid first = ((HbTarget *) lfirst(a))->hrel->schema->relid;
	Oid second = ((HbTarget *) lfirst(b))->hrel->schema->relid;

	return (first > second) - (first < second);
}

/*
 * Publish what the statement has buffered.  Partitions go in a fixed order, as
 * do the keys of each, so that two batches cannot deadlock.
 */
void
hb_statement_publish(ModifyTableState *mtstate)
{
	Statement *statement = find_statement(&mtstate->ps);
	int64 skipped = 0;
	ListCell *lc;

	list_sort(statement->buffering, compare_targets);
	foreach(lc, statement->buffering)
		skipped += hb_insert_publish(((HbTarget *) lfirst(lc))->inserter);
	statement->buffering = NIL;

	/* Core counted each row as we took it. */
	if (mtstate->canSetTag)
		mtstate->ps.state->es_processed -= skipped;
	InstrCountTuples2(&mtstate->ps, skipped);
}

static TupleTableSlot *
next_row_to_insert(PlanState *feed)
{
	Statement *statement = find_statement(feed);
	TupleTableSlot *slot = statement->next_row(feed);

	if (TupIsNull(slot))
		hb_statement_publish(statement->mtstate);
	return slot;
}

/* Have the target's inserter published when the statement's input ends. */
void
hb_statement_add_inserter(HbTarget *target)
{
	Statement *statement = get_statement(target->mtstate, next_row_to_insert);

	statement->buffering = lappend(statement->buffering, target);
}

/* The target that the plan's row is from, or NULL if it is not one of ours. */
static HbTarget *
target_of_row(ModifyTableState *mtstate, TupleTableSlot *slot)
{
	ResultRelInfo *info = mtstate->resultRelInfo;

	if (AttributeNumberIsValid(mtstate->mt_resultOidAttno))
	{
		bool isnull;
		Datum relid = ExecGetJunkAttribute(slot, mtstate->mt_resultOidAttno, &isnull);

		info = ExecLookupResultRelByOid(mtstate, DatumGetObjectId(relid), false, false);
	}
	if (info->ri_FdwRoutine == NULL ||
		info->ri_FdwRoutine->ExecForeignUpdate != hb_exec_update)
		return NULL;
	return info->ri_FdwState;
}

/* Before another table's row, or the end (NULL), all of them. */
static void
settle_deferred(Statement *statement, const HbTarget *next)
{
	HbTarget *target = statement->deferring;

	hb_defer_settle(target, next != target);
	if (next != target)
	{
		target->deferring = false;
		statement->deferring = NULL;
	}
}

static TupleTableSlot *
next_row_to_change(PlanState *feed)
{
	Statement *statement = find_statement(feed);

	for (;;)
	{
		TupleTableSlot *slot = statement->next_row(feed);
		HbTarget *target = TupIsNull(slot) ? NULL : target_of_row(statement->mtstate, slot);

		if (statement->deferring != NULL)
			settle_deferred(statement, target);
		if (target == NULL || !target->lock_first)
			return slot;
		slot = hb_update_lock_first(target, slot);
		if (slot != NULL)
			return slot;
		ResetPerTupleExprContext(target->estate);
	}
}

/* Have each of the target's rows go through hb_update_lock_first. */
void
hb_statement_lock_first(HbTarget *target)
{
	target->lock_first = true;
	get_statement(target->mtstate, next_row_to_change);
}

/* Have hb_defer_settle called for the target, until another's row comes. */
void
hb_statement_defer(HbTarget *target)
{
	target->deferring = true;
	get_statement(target->mtstate, next_row_to_change)->deferring = target;
}
