/*
 * ctid.c
 *		The system columns: which are refused, and scans that read or seek ctid.
 *
 * postgres_fdw changes a remote row by the ctid that it has read.  As in a heap,
 * a row gets a new one whenever the transaction changes it, so an old one finds
 * neither that row again nor another that has taken its key.
 *
 * A condition on ctid only narrows the scan to some keys.  It stays among the
 * node's quals, which is what passes over a row that has a new ctid.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "executor/executor.h"
#include "fdw/ctid.h"
#include "fdw/exec.h"
#include "fdw/handles.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parse_relation.h"
#include "utils/array.h"

struct HbCtidScan
{
	HbRelation *hrel;
	IterateForeignScan_function next_row;
	ExprState *qual; /* the node's, if it can be checked before there is a ctid */
	StringInfoData key;
	HbRange range;
	HbScan *scan; /* for the transaction's own changes */
};

/* Planning */

/* The columns are numbered as in an RTE. */
static bool
has_column(const Bitmapset *columns, AttrNumber attnum)
{
	return bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, columns);
}

/* Every row would have the same xmin, which misleads whoever trusts it. */
static void
refuse_transaction_columns(Relation table, const Bitmapset *columns)
{
	for (AttrNumber attnum = MinTransactionIdAttributeNumber;
		 attnum > TableOidAttributeNumber; attnum--)
		if (has_column(columns, attnum))
			ereport(ERROR,
					errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("system column \"%s\" is not available in hbase_fdw table \"%s\"",
						   NameStr(SystemAttributeDefinition(attnum)->attname),
						   RelationGetRelationName(table)),
					errhint("Identify rows by their row key."));
}

void
hb_check_returning(Relation table, List *returning, Index rti)
{
	Bitmapset *columns = NULL;

	pull_varattnos((Node *) returning, rti, &columns);
	refuse_transaction_columns(table, columns);
	if (has_column(columns, SelfItemPointerAttributeNumber))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot return the ctid of a row that is written to hbase_fdw table \"%s\"",
					   RelationGetRelationName(table)),
				errhint("Identify rows by their row key."));
}

bool
hb_check_system_columns(PlannerInfo *root, const RelOptInfo *rel, Relation table)
{
	Index rti = rel->relid;
	const Bitmapset *columns;

	/* The user may have named a parent. */
	while (root->append_rel_array != NULL && root->append_rel_array[rti] != NULL &&
		   OidIsValid(root->append_rel_array[rti]->parent_reloid))
		rti = root->append_rel_array[rti]->parent_relid;
	columns = hb_selected_columns(root->parse, root->simple_rte_array[rti]);

	refuse_transaction_columns(table, columns);
	if (!has_column(columns, SelfItemPointerAttributeNumber))
		return false;
	if (rti == (Index) root->parse->resultRelation)
		hb_check_returning(table, root->parse->returningList, rti);
	return true;
}

bool
hb_mentions_ctid(const RelOptInfo *rel, Node *exprs)
{
	Bitmapset *columns = NULL;

	pull_varattnos(exprs, rel->relid, &columns);
	return has_column(columns, SelfItemPointerAttributeNumber);
}

static bool
compares_ctid(PlannerInfo *root, const RelOptInfo *rel, Node *left, Node *right)
{
	return IsA(left, Var) && hb_mentions_ctid(rel, left) &&
		   !bms_is_member((int) rel->relid, pull_varnos(root, right)) &&
		   !contain_volatile_functions(right) && !contain_subplans(right);
}

static Expr *
match_clause(PlannerInfo *root, const RelOptInfo *rel, Expr *clause)
{
	const OpExpr *one = (OpExpr *) clause;
	const ScalarArrayOpExpr *any = (ScalarArrayOpExpr *) clause;

	if (IsA(clause, OpExpr) && one->opno == TIDEqualOperator)
		for (int side = 0; side < 2; side++)
			if (compares_ctid(root, rel, list_nth(one->args, side),
							  list_nth(one->args, 1 - side)))
				return list_nth(one->args, 1 - side);
	if (IsA(clause, ScalarArrayOpExpr) && any->opno == TIDEqualOperator && any->useOr &&
		exprType(lsecond(any->args)) == TIDARRAYOID &&
		compares_ctid(root, rel, linitial(any->args), lsecond(any->args)))
		return lsecond(any->args);
	return NULL;
}

Expr *
hb_ctid_argument(PlannerInfo *root, RelOptInfo *rel, List *clauses)
{
	ListCell *cell;

	foreach(cell, clauses)
	{
		RestrictInfo *rinfo = lfirst(cell);
		Expr *argument = match_clause(root, rel, rinfo->clause);

		if (argument != NULL && restriction_is_securely_promotable(rinfo, rel))
			return argument;
	}
	return NULL;
}

/* Execution */

HbRangeSet
hb_ctid_ranges(Oid relid, ExprState *argument, ExprContext *econtext)
{
	bool isnull;
	Datum value = ExecEvalExpr(argument, econtext, &isnull);
	Datum *tids = &value;
	bool *nulls = &isnull;
	int count = 1;
	HbRangeSet set = {0};

	if (!isnull && exprType((Node *) argument->expr) == TIDARRAYOID)
		deconstruct_array(DatumGetArrayTypeP(value), TIDOID, sizeof(ItemPointerData), false,
						  TYPALIGN_SHORT, &tids, &nulls, &count);

	set.ranges = palloc(count * sizeof(HbRange));
	for (int i = 0; i < count; i++)
	{
		HbSlice key;

		if (!nulls[i] && hb_handle_key(relid, (ItemPointer) DatumGetPointer(tids[i]), &key))
			set.ranges[set.count++] = hb_range_of_key(hb_slice_copy(key));
	}
	return hb_ranges_normalize(set);
}

/* In which command did we last change the row, as far as the snapshot sees? */
static CommandId
own_version(HbCtidScan *ctids, HbSlice key)
{
	const HbEntry *entry;

	if (!TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return InvalidCommandId;
	ctids->range = hb_range_of_key(key);
	hb_scan_seek(ctids->scan, &ctids->range, 1, false);
	if (!hb_scan_next_key(ctids->scan, &key))
		return InvalidCommandId;
	while ((entry = hb_scan_next_entry(ctids->scan)) != NULL && !hb_entry_is_change(entry))
		;
	return entry != NULL && TransactionIdIsCurrentTransactionId(entry->xid) ?
			   entry->cid :
			   InvalidCommandId;
}

/* RecheckForeignScan too: a row that EvalPlanQual supplies has no ctid either. */
static bool
set_ctid(ForeignScanState *node, TupleTableSlot *slot)
{
	HbCtidScan *ctids = ((HbExecState *) node->fdw_state)->ctids;
	MemoryContext caller =
		MemoryContextSwitchTo(node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory);
	HbSlice key;

	hb_slot_to_key(ctids->hrel, slot, &ctids->key);
	ctids->key.data[ctids->key.len] = '\0';
	key = hb_buffer_slice(&ctids->key);

	MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
	slot->tts_tid = hb_handle_get(ctids->hrel->schema->relid, key, own_version(ctids, key));
	MemoryContextSwitchTo(caller);
	return true;
}

static TupleTableSlot *
next_row_with_ctid(ForeignScanState *node)
{
	HbCtidScan *ctids = ((HbExecState *) node->fdw_state)->ctids;
	ExprContext *econtext = node->ss.ps.ps_ExprContext;

	for (;;)
	{
		TupleTableSlot *slot = econtext->ecxt_scantuple = ctids->next_row(node);

		if (TupIsNull(slot))
			return slot;
		if (ExecQualAndReset(ctids->qual, econtext))
		{
			set_ctid(node, slot);
			return slot;
		}
		InstrCountFiltered1(node, 1);
		CHECK_FOR_INTERRUPTS();
	}
}

HbCtidScan *
hb_ctid_begin(ForeignScanState *node, bool in_quals)
{
	HbCtidScan *ctids = palloc0(sizeof(HbCtidScan));
	PlanState *ps = &node->ss.ps;

	ctids->hrel = hb_relation_open(node->ss.ss_currentRelation, AccessShareLock);
	ctids->scan = hb_scan_begin(&ctids->hrel->table, ps->state->es_snapshot,
								palloc0(ctids->hrel->schema->layout.ncolumns));
	initStringInfo(&ctids->key);

	/* Spend no handles on rows that fail.  A re-check does not ask us for its row. */
	if (!in_quals && ps->state->es_epq_active == NULL)
	{
		ctids->qual = ps->qual;
		ps->qual = NULL;
	}

	/* The node has its own copy of these, so other scans pay nothing. */
	ctids->next_row = node->fdwroutine->IterateForeignScan;
	node->fdwroutine->IterateForeignScan = next_row_with_ctid;
	node->fdwroutine->RecheckForeignScan = set_ctid;
	return ctids;
}

void
hb_ctid_end(HbCtidScan *ctids)
{
	hb_scan_end(ctids->scan);
	hb_relation_close(ctids->hrel);
}
