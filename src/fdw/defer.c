/*
 * defer.c
 *		An UPDATE or DELETE that writes its rows many at a time.
 *
 * If nothing looks at the outcome row by row, the changes go to an inserter, and
 * so to the log in batches or straight into store files.  A row that turns out
 * to be stale is only locked there, and comes back here for its re-check.
 *
 * Invariant: rows are locked in the plan's order, as they would be one by one.
 * An inserter goes by key, so it is given only keys that ascend.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/target.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"

/* So many keys must ascend before it seems worth it. */
#define MIN_STREAK 8

/* With row marks, a re-check would need the rows of the other tables. */
bool
hb_may_defer(PlannerInfo *root)
{
	Query *query = root->parse;

	return query->commandType != CMD_INSERT && query->returningList == NIL &&
		   query->withCheckOptions == NIL && root->rowMarks == NIL &&
		   root->parent_root == NULL && root->glob->subplans == NIL &&
		   !contain_volatile_functions((Node *) query);
}

static void
begin_deferring(HbTarget *target)
{
	MemoryContext caller = MemoryContextSwitchTo(target->estate->es_query_cxt);
	HbInsertOptions options = {.cid = target->cid,
							   .changes = true,
							   .overwritten = target->changed,
							   .snapshot = target->snapshot};

	target->deferred = hb_insert_begin(&target->hrel->table, &options);
	MemoryContextSwitchTo(caller);
}

static bool
on_streak(HbTarget *target)
{
	HbSlice key = hb_buffer_slice(&target->key);

	if (hb_slice_compare(key, hb_buffer_slice(&target->last_key)) <= 0)
		target->streak = 0;
	else if (target->streak < MIN_STREAK)
		target->streak++;
	target->last_key.len = 0;
	appendBinaryStringInfoNT(&target->last_key, key.data, (int) key.len);
	return target->streak == MIN_STREAK;
}

/*
 * Take on the change to the row in hand (cells is NULL for a DELETE), or leave it
 * to the caller, whose write then publishes the earlier ones first.
 */
bool
hb_defer_change(HbTarget *target, const HbCell *cells)
{
	if (!target->may_defer || !on_streak(target))
		return false;
	if (target->deferred == NULL)
		begin_deferring(target);
	if (!target->deferring && target->direct == NULL)
		hb_statement_defer(target);
	hb_insert_change(target->deferred, hb_buffer_slice(&target->key), cells);
	return true;
}

/* Re-check the stale rows so far; with all, after publishing the rest. */
void
hb_defer_settle(HbTarget *target, bool all)
{
	HbSlice key;

	if (all)
		hb_insert_publish(target->deferred);
	while (hb_insert_next_stale(target->deferred, &key))
	{
		CHECK_FOR_INTERRUPTS();
		ResetPerTupleExprContext(target->estate);

		/* Core counted each row as we took it. */
		if (!hb_update_stale(target, key) && target->mtstate->canSetTag)
			target->estate->es_processed--;
	}
}
