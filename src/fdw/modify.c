/*
 * modify.c
 *		The callbacks that begin and end a write.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/modify.h"
#include "fdw/target.h"
#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
#include "pages/decode.h"
#include "schema/binding.h"
#include "utils/rel.h"

/*
 * A row is identified by its old contents, which hold the key.  Core asks for
 * them itself for an UPDATE, and for a DELETE that has row triggers.
 */
static void
add_row_identity(PlannerInfo *root, Index rti, RangeTblEntry *rte, Relation rel)
{
	const TriggerDesc *triggers = rel->trigdesc;

	if (root->parse->commandType != CMD_DELETE)
		return;
	if (triggers != NULL &&
		(triggers->trig_delete_before_row || triggers->trig_delete_after_row))
		return;
	add_row_identity_var(root,
						 makeVar(rti, InvalidAttrNumber, RECORDOID, -1, InvalidOid, 0),
						 rti, "wholerow");
}

static List *
plan_modify(PlannerInfo *root, ModifyTable *plan, Index rti, int subplan_index)
{
	return hb_may_defer(root) ? list_make1_int(true) : NIL;
}

static void
begin_modify(ModifyTableState *mtstate, ResultRelInfo *info, List *fdw_private,
			 int subplan_index, int eflags)
{
	HbTarget *target;

	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	target = hb_target_open(mtstate, info);
	if (mtstate->operation != CMD_INSERT)
		hb_update_begin(target, fdw_private != NIL);
}

/* A partition that an UPDATE moves rows into may be open as its target too. */
static void
begin_insert(ModifyTableState *mtstate, ResultRelInfo *info)
{
	if (info->ri_FdwState == NULL)
		hb_target_open(mtstate, info);
}

static void
end_modify(EState *estate, ResultRelInfo *info)
{
	if (info->ri_FdwState != NULL)
		hb_target_close(info->ri_FdwState);
}

/* Core has dealt with CASCADE and RESTART IDENTITY. */
static void
truncate_tables(List *rels, DropBehavior behavior, bool restart_seqs)
{
	ListCell *cell;

	hb_store_truncate(rels);

	/* Not for every truncation: DDL that rewrites a table loses no rows. */
	foreach(cell, rels)
	{
		const HbSchema *schema = hb_schema_get(lfirst(cell));

		if (schema->layout.feed != NULL)
			hb_decode_log_truncate(schema->storeid);
	}
}

void
hb_modify_routines(FdwRoutine *routine)
{
	routine->AddForeignUpdateTargets = add_row_identity;
	routine->PlanForeignModify = plan_modify;
	routine->BeginForeignModify = begin_modify;
	routine->BeginForeignInsert = begin_insert;
	routine->ExecForeignInsert = hb_exec_insert;
	routine->ExecForeignUpdate = hb_exec_update;
	routine->ExecForeignDelete = hb_exec_delete;
	routine->EndForeignModify = end_modify;
	routine->EndForeignInsert = end_modify;
	routine->ExecForeignTruncate = truncate_tables;
	routine->RefetchForeignRow = hb_refetch_row;
	hb_direct_routines(routine);
}

void
hb_modify_init(void)
{
	hb_arbiter_init();
	hb_rowlock_init();
}
