/*
 * target.c
 *		A table that a statement writes to, and the checks that its rows pass.
 *
 * Most statements write one row, so whatever only some of them need is made on
 * first use.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "fdw/target.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

HbTarget *
hb_target_open(ModifyTableState *mtstate, ResultRelInfo *info)
{
	HbTarget *target = palloc0(sizeof(HbTarget));

	target->mtstate = mtstate;
	target->info = info;
	target->estate = mtstate->ps.state;
	target->hrel = hb_relation_open(info->ri_RelationDesc, RowExclusiveLock);
	hb_relation_check_enabled(target->hrel);
	target->cells = palloc(target->hrel->schema->layout.ncolumns * sizeof(HbCell));
	initStringInfo(&target->key);

	if (mtstate->ps.plan != NULL)
	{
		target->cid = target->estate->es_output_cid;
		target->snapshot = target->estate->es_snapshot;
	}
	else
	{
		/* COPY sets neither. */
		target->cid = GetCurrentCommandId(true);
		target->snapshot = GetActiveSnapshot();
	}

	info->ri_FdwState = target;
	return target;
}

/* May be called twice. */
void
hb_target_close(HbTarget *target)
{
	if (target->hrel == NULL)
		return;
	if (target->inserter != NULL)
	{
		hb_statement_publish(target->mtstate);
		hb_insert_end(target->inserter);
	}
	if (target->deferred != NULL)
		hb_insert_end(target->deferred);
	hb_relation_close(target->hrel);
	target->hrel = NULL;
}

HbRowWriter *
hb_target_writer(HbTarget *target)
{
	if (target->writer == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(target->estate->es_query_cxt);

		target->writer = hb_row_writer_create(&target->hrel->table, target->cid);
		MemoryContextSwitchTo(caller);
	}
	return target->writer;
}

/* A new slot for the table's rows, which lasts as long as the statement. */
TupleTableSlot *
hb_target_slot(HbTarget *target)
{
	MemoryContext caller = MemoryContextSwitchTo(target->estate->es_query_cxt);
	TupleTableSlot *slot = ExecAllocTableSlot(&target->estate->es_tupleTable,
											  RelationGetDescr(target->hrel->rel),
											  &TTSOpsVirtual);

	MemoryContextSwitchTo(caller);
	return slot;
}

static bool
has_generated_columns(const HbTarget *target)
{
	const TupleConstr *constr = RelationGetDescr(target->hrel->rel)->constr;

	return constr != NULL && constr->has_generated_stored;
}

/* Get ready to update rows.  The columns are numbered as in an RTE. */
void
hb_target_assign(HbTarget *target, const Bitmapset *columns)
{
	const HbSchema *schema = target->hrel->schema;
	const TriggerDesc *triggers = target->info->ri_TrigDesc;

	target->assigned = palloc(schema->natts * sizeof(bool));
	target->changed = palloc(schema->layout.ncolumns * sizeof(bool));
	for (int i = 0; i < schema->natts; i++)
		target->assigned[i] = bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber,
											columns);
	for (int i = 0; i < schema->layout.nparts; i++)
		target->sets_key |= target->assigned[schema->key[i].attnum - 1];

	target->adjusted = has_generated_columns(target) ||
					   (triggers != NULL && triggers->trig_update_before_row);
	if (target->sets_key || target->adjusted)
		initStringInfo(&target->new_key);
}

/* Compute the generated columns of a row that core did not hand us. */
void
hb_target_generate(HbTarget *target, TupleTableSlot *slot)
{
	slot->tts_tableOid = RelationGetRelid(target->hrel->rel);
	if (has_generated_columns(target))
		ExecComputeStoredGenerated(target->info, target->estate, slot,
								   target->mtstate->operation);
}

/* Will anything but the store look at a new row's wide columns? */
static bool
objects_are_observed(const HbTarget *target)
{
	const ResultRelInfo *info = target->info;
	const HbLayout *layout = &target->hrel->schema->layout;
	TupleDesc desc = RelationGetDescr(target->hrel->rel);

	for (int i = 0; i < layout->ncolumns; i++)
		if (layout->columns[i].wide &&
			TupleDescAttr(desc, layout->columns[i].id - 1)->attnotnull)
			return true;
	return info->ri_projectReturning != NULL || info->ri_TrigDesc != NULL ||
		   info->ri_WithCheckOptions != NIL || target->hrel->rel->rd_rel->relispartition ||
		   (desc->constr != NULL && desc->constr->num_check > 0);
}

/* A row without nulls can break nothing but a CHECK. */
static inline bool
may_break_constraints(const TupleConstr *constraints, const TupleTableSlot *slot)
{
	int natts = slot->tts_tupleDescriptor->natts;

	return constraints != NULL &&
		   (constraints->num_check > 0 || slot->tts_nvalid < natts ||
			memchr(slot->tts_isnull, true, natts));
}

/* Check a partitioned parent's row security, then NOT NULL and CHECK. */
void
hb_target_check(HbTarget *target, TupleTableSlot *slot, WCOKind policy)
{
	if (target->hrel->schema->layout.has_wide && objects_are_observed(target))
		hb_slot_normalize(target->hrel, slot);
	if (target->info->ri_WithCheckOptions != NIL)
		ExecWithCheckOptions(policy, target->info, slot, target->estate);
	if (may_break_constraints(RelationGetDescr(target->hrel->rel)->constr, slot))
		ExecConstraints(target->info, slot, target->estate);
}
