/*
 * overwrite.c
 *		The table option on_duplicate 'overwrite'.
 *
 * An INSERT or COPY then acts as if it ended in ON CONFLICT DO UPDATE, with
 * every column that it names set from EXCLUDED.  It differs in that a row may
 * be hit many times, and in that only the final row must pass the constraints.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "compat.h"
#include "executor/executor.h"
#include "fdw/target.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

typedef struct HbOverwrite
{
	Bitmapset *named; /* numbered as in an RTE */
	bool *columns;	  /* by column: named or generated */
	bool partial;	  /* some column is not named */
	bool generates;
	List *required;		 /* attnums that are NOT NULL but not named */
	bool checks_unnamed; /* a CHECK constraint reads a column that is not named */
	Oid user;			 /* who began the statement */
	bool permitted;
	TupleTableSlot *final_row;
	ExprContext *econtext; /* for hb_overwrite_resolve */
} HbOverwrite;

/*
 * An INSERT has no list of updated columns, so core would fire no UPDATE OF
 * trigger.  In the statement's own copy, drop the lists of those that are due.
 */
static void
arm_column_triggers(const HbTarget *target)
{
	TriggerDesc *triggers = target->info->ri_TrigDesc;
	TupleDesc desc = RelationGetDescr(target->hrel->rel);

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		Trigger *trigger = &triggers->triggers[i];

		for (int j = 0; j < trigger->tgnattr; j++)
		{
			int attr = trigger->tgattr[j] - 1;

			if (target->assigned[attr] || TupleDescAttr(desc, attr)->attgenerated)
				trigger->tgnattr = 0;
		}
	}
}

/* Find the constraints that could judge a proposed row and the final one apart. */
static void
study_constraints(const HbTarget *target, HbOverwrite *overwrite)
{
	TupleDesc desc = RelationGetDescr(target->hrel->rel);
	Bitmapset *checked = NULL;

	if (desc->constr == NULL)
		return;
	overwrite->generates = desc->constr->has_generated_stored;
	for (int i = 0; i < desc->natts; i++)
		if (TupleDescAttr(desc, i)->attnotnull && !target->assigned[i])
			overwrite->required = lappend_int(overwrite->required, i + 1);
	for (int i = 0; i < desc->constr->num_check; i++)
		pull_varattnos(stringToNode(desc->constr->check[i].ccbin), 1, &checked);
	overwrite->checks_unnamed = !bms_is_subset(checked, overwrite->named);
}

void
hb_overwrite_begin(HbTarget *target)
{
	const HbSchema *schema = target->hrel->schema;
	TupleDesc desc = RelationGetDescr(target->hrel->rel);
	HbOverwrite *overwrite = palloc0(sizeof(HbOverwrite));

	overwrite->named = ExecGetInsertedCols(target->info, target->estate);
	overwrite->user = GetUserId();
	hb_target_assign(target, overwrite->named);

	/* COPY drops the executor's slots before its last rows are published. */
	overwrite->final_row =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(desc), &TTSOpsVirtual);

	overwrite->columns = palloc(schema->layout.ncolumns * sizeof(bool));
	for (int column = 0; column < schema->layout.ncolumns; column++)
	{
		int i = schema->columns[column].attnum - 1;

		overwrite->columns[column] = target->assigned[i] ||
									 TupleDescAttr(desc, i)->attgenerated;
		overwrite->partial |= !overwrite->columns[column];
	}
	if (overwrite->partial)
		study_constraints(target, overwrite);
	arm_column_triggers(target);
	target->overwrite = overwrite;
}

/*
 * Might the proposed row fail a constraint that the final row would pass?  Then
 * it cannot be judged before we know whether its key is taken.
 */
bool
hb_overwrite_is_doubtful(const HbTarget *target, TupleTableSlot *proposed)
{
	ListCell *lc;

	foreach(lc, target->overwrite->required)
		if (slot_attisnull(proposed, lfirst_int(lc)))
			return true;
	return target->overwrite->checks_unnamed;
}

/* Could that be so for any row of the statement? */
bool
hb_overwrite_may_doubt(const HbTarget *target)
{
	return target->overwrite->required != NIL || target->overwrite->checks_unnamed;
}

const bool *
hb_overwrite_columns(const HbTarget *target)
{
	return target->overwrite->columns;
}

/* Has the user the right to update the named columns, the key's apart? */
static bool
may_update(const HbTarget *target, Relation root, Oid user)
{
	const HbSchema *schema = target->hrel->schema;
	TupleDesc desc = RelationGetDescr(target->hrel->rel);
	Oid relid = RelationGetRelid(root);

	if (pg_class_aclcheck(relid, user, ACL_UPDATE) == ACLCHECK_OK)
		return true;
	for (int i = 0; i < schema->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(desc, i)->attname);

		if (target->assigned[i] && schema->field_of[i] >= schema->layout.nparts &&
			pg_attribute_aclcheck(relid, get_attnum(relid, name), user, ACL_UPDATE) !=
				ACLCHECK_OK)
			return false;
	}
	return pg_attribute_aclcheck_all(relid, user, ACL_UPDATE, ACLMASK_ANY) == ACLCHECK_OK;
}

/*
 * Core checked the statement as an INSERT only.  Behind a view, its owner's
 * right to update is not enough: the view may grant just INSERT.
 */
void
hb_overwrite_permit(HbTarget *target)
{
	HbOverwrite *overwrite = target->overwrite;
	ResultRelInfo *info = target->mtstate->rootResultRelInfo;
	Relation root = info->ri_RelationDesc;
	Oid owner;

	if (overwrite->permitted)
		return;
	owner = hb_check_as_user(info, target->estate);
	if (!may_update(target, root, overwrite->user) ||
		(owner != overwrite->user && !may_update(target, root, owner)))
		ereport(ERROR,
				errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to overwrite a row of \"%s\"",
					   RelationGetRelationName(root)),
				errdetail("Overwriting takes the UPDATE privilege on the columns that the statement names."));
	if (check_enable_rls(RelationGetRelid(root), owner, false) == RLS_ENABLED)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot overwrite a row of \"%s\" under row-level security",
					   RelationGetRelationName(root)),
				errhint("Use INSERT ... ON CONFLICT DO UPDATE."));
	overwrite->permitted = true;
}

/* The existing row with the named columns of the proposed one. */
TupleTableSlot *
hb_overwrite_merge(HbTarget *target, TupleTableSlot *existing, TupleTableSlot *proposed)
{
	TupleTableSlot *final_row = ExecClearTuple(target->overwrite->final_row);

	slot_getallattrs(existing);
	slot_getallattrs(proposed);
	for (int i = 0; i < target->hrel->schema->natts; i++)
	{
		const TupleTableSlot *source = target->assigned[i] ? proposed : existing;

		final_row->tts_values[i] = source->tts_values[i];
		final_row->tts_isnull[i] = source->tts_isnull[i];
	}
	return ExecStoreVirtualTuple(final_row);
}

/*
 * Generate and check the merged cells as a row.  One publication can resolve
 * millions of conflicts in the middle of a row of the statement, so it gets
 * per-tuple memory of its own.
 */
static void
complete_row(HbTarget *target, HbConflict *conflict)
{
	HbOverwrite *overwrite = target->overwrite;
	EState *estate = target->estate;
	ExprContext *statement_econtext = estate->es_per_tuple_exprcontext;
	TupleTableSlot *row = overwrite->final_row;
	MemoryContext caller;

	if (overwrite->econtext == NULL)
		overwrite->econtext = CreateExprContext(estate);
	ResetExprContext(overwrite->econtext);
	caller = MemoryContextSwitchTo(overwrite->econtext->ecxt_per_tuple_memory);
	estate->es_per_tuple_exprcontext = overwrite->econtext;

	hb_slot_from_cells(target->hrel, conflict->key, conflict->proposed, row);
	hb_target_generate(target, row);
	hb_target_check(target, row, WCO_RLS_UPDATE_CHECK);
	if (target->hrel->rel->rd_rel->relispartition)
		ExecPartitionCheck(target->info, row, estate, true);
	hb_tuple_to_cells(target->hrel, row->tts_values, row->tts_isnull, conflict->proposed);

	estate->es_per_tuple_exprcontext = statement_econtext;
	MemoryContextSwitchTo(caller);
}

/* For the inserter: make the proposed cells the final row's. */
void
hb_overwrite_resolve(HbTarget *target, HbConflict *conflict)
{
	const HbOverwrite *overwrite = target->overwrite;

	hb_overwrite_permit(target);
	if (!overwrite->partial)
		return;
	for (int column = 0; column < target->hrel->schema->layout.ncolumns; column++)
		if (!overwrite->columns[column])
			conflict->proposed[column] = conflict->existing[column];
	if (overwrite->generates || target->hrel->rel->rd_rel->relispartition)
		complete_row(target, conflict);
}
