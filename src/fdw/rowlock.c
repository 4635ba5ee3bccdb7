/*
 * rowlock.c
 *		Locking a row's newest version, and SELECT ... FOR UPDATE and its kin.
 *
 * Core's LockRows node locks late, and re-checks, for any wrapper whose rows
 * have a ctid.  Ours have none that could hold a key.  But LockRows hands the
 * junk column "ctidN" to RefetchForeignRow without looking at it, so we let the
 * planner fetch the whole row, as it does for a wrapper that cannot lock, and
 * then pass that off under this name.  Nothing is remembered per row.
 */
#include "postgres.h"

#include "access/xact.h"
#include "compat.h"
#include "executor/executor.h"
#include "fdw/target.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/paths.h"
#include "optimizer/prep.h"
#include "utils/typcache.h"

/*
 * Added to a row mark's ID, so that our junk columns do not clash with those of
 * heap partitions of the same parent.
 */
#define MARK_ID_OFFSET 1000000000

/* One table whose rows a query marks; its ermExtra. */
typedef struct MarkedTable
{
	HbRelation *hrel;
	HbRowWriter *writer;
	StringInfoData key;
	ExprContext *econtext;
	TupleTableSlot *carried; /* the junk column's row, of the parent's type */
	AttrMap *map;			 /* for each of its attributes, ours */
} MarkedTable;

static set_rel_pathlist_hook_type next_pathlist_hook;

/*
 * Lock the row that the snapshot sees under this key.  READ COMMITTED goes on
 * to its newest version, and changes key if the row has moved.
 */
TM_Result
hb_lock_newest(HbRowWriter *writer, StringInfo key, Snapshot snapshot, HbRowLock *lock)
{
	HbRowState *state = &lock->state;
	TM_Result result = hb_row_lock(writer, hb_buffer_slice(key), snapshot,
								   lock->mode, lock->policy, state);

	lock->newer = false;
	if (IsolationUsesXactSnapshot())
		return result;

	while (result == TM_Updated || (result == TM_Deleted && state->moved_to.data != NULL))
	{
		CHECK_FOR_INTERRUPTS();
		lock->newer = true;
		if (result == TM_Deleted)
		{
			resetStringInfo(key);
			appendBinaryStringInfo(key, state->moved_to.data, state->moved_to.len);
		}
		result = hb_row_lock(writer, hb_buffer_slice(key), InvalidSnapshot,
							 lock->mode, lock->policy, state);
	}
	return result;
}

/* Planning */

static TargetEntry *
find_junk(PlannerInfo *root, const char *prefix, Index id)
{
	char *name = psprintf("%s%u", prefix, id);
	ListCell *lc;

	foreach(lc, root->processed_tlist)
	{
		TargetEntry *entry = lfirst_node(TargetEntry, lc);

		if (entry->resjunk && entry->resname != NULL && strcmp(entry->resname, name) == 0)
			return entry;
	}
	return NULL;
}

/* Repeat a junk column of a mark under the name that it has for our tables. */
static void
repeat_junk(PlannerInfo *root, Index id, const char *prefix, const char *new_prefix)
{
	TargetEntry *entry;

	if (find_junk(root, new_prefix, id + MARK_ID_OFFSET) != NULL)
		return;
	entry = makeTargetEntry(copyObject(find_junk(root, prefix, id)->expr),
							list_length(root->processed_tlist) + 1,
							psprintf("%s%u", new_prefix, id + MARK_ID_OFFSET), true);
	root->processed_tlist = lappend(root->processed_tlist, entry);
}

static RowMarkType
mark_type(LockClauseStrength strength)
{
	switch (strength)
	{
		case LCS_FORKEYSHARE:
			return ROW_MARK_KEYSHARE;
		case LCS_FORSHARE:
			return ROW_MARK_SHARE;
		case LCS_FORNOKEYUPDATE:
			return ROW_MARK_NOKEYEXCLUSIVE;
		case LCS_FORUPDATE:
			return ROW_MARK_EXCLUSIVE;
		case LCS_NONE:
			break;
	}
	return ROW_MARK_REFERENCE;
}

/*
 * Turn a mark that copies the row into one that calls hb_refetch_row.  A child
 * needs that even if it is not locked, as the copy has its parent's row type.
 */
static void
convert_mark(PlannerInfo *root, PlanRowMark *mark)
{
	if (mark->rti != mark->prti)
	{
		repeat_junk(root, mark->rowmarkId, "wholerow", "ctid");
		repeat_junk(root, mark->rowmarkId, "tableoid", "tableoid");
		mark->rowmarkId += MARK_ID_OFFSET;
	}
	else if (mark->strength != LCS_NONE)
		find_junk(root, "wholerow", mark->rowmarkId)->resname =
			psprintf("ctid%u", mark->rowmarkId);
	else
		return;
	mark->markType = mark_type(mark->strength);
}

/* By now the marks' junk columns exist, and the final target list is still open. */
static void
pathlist_hook(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	if (root->rowMarks != NIL && rel->fdwroutine != NULL && !rte->inh &&
		rel->fdwroutine->RefetchForeignRow == hb_refetch_row)
	{
		PlanRowMark *mark = get_plan_rowmark(root->rowMarks, rti);

		if (mark != NULL && mark->markType == ROW_MARK_COPY)
			convert_mark(root, mark);
	}
	if (next_pathlist_hook != NULL)
		next_pathlist_hook(root, rel, rti, rte);
}

void
hb_rowlock_init(void)
{
	next_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = pathlist_hook;
}

/* Execution */

static void
close_marked_table(Datum arg)
{
	hb_relation_close(((MarkedTable *) DatumGetPointer(arg))->hrel);
}

/* An inheritance child may have key columns that its parent's rows lack. */
static void
require_key(const MarkedTable *table)
{
	const HbSchema *schema = table->hrel->schema;
	Bitmapset *carried = NULL;

	for (int i = 0; i < table->map->maplen; i++)
		carried = bms_add_member(carried, table->map->attnums[i]);
	for (int part = 0; part < schema->layout.nparts; part++)
		if (!bms_is_member(schema->key[part].attnum, carried))
			ereport(ERROR,
					errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot lock rows of \"%s\" through a parent that lacks its row key",
						   RelationGetRelationName(table->hrel->rel)),
					errhint("Select from the table itself."));
}

static MarkedTable *
open_marked_table(EState *estate, const ExecRowMark *mark, HeapTupleHeader row)
{
	MarkedTable *table;
	MemoryContext caller;
	TupleDesc desc;

	/* The mark outlives the executor state of a re-check. */
	while (estate->es_epq_active != NULL)
		estate = estate->es_epq_active->parentestate;
	caller = MemoryContextSwitchTo(estate->es_query_cxt);

	table = palloc0(sizeof(MarkedTable));
	table->hrel = hb_relation_open(mark->relation, RowShareLock);
	table->econtext = CreateExprContext(estate);
	RegisterExprContextCallback(table->econtext, close_marked_table,
								PointerGetDatum(table));

	desc = lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row),
									   HeapTupleHeaderGetTypMod(row));
	table->carried = MakeSingleTupleTableSlot(desc, &TTSOpsVirtual);
	table->map = hb_attrmap_by_name(RelationGetDescr(mark->relation), desc);
	if (mark->strength != LCS_NONE)
	{
		require_key(table);
		table->writer = hb_row_writer_create(&table->hrel->table, estate->es_output_cid);
		initStringInfo(&table->key);
	}
	MemoryContextSwitchTo(caller);
	return table;
}

/* Columns that only a child has are left NULL; the query cannot refer to them. */
static void
store_carried_row(const MarkedTable *table, Datum row, TupleTableSlot *slot)
{
	ExecStoreHeapTupleDatum(row, table->carried);
	ExecStoreAllNullTuple(slot);
	for (int i = 0; i < table->map->maplen; i++)
	{
		AttrNumber attnum = table->map->attnums[i];

		if (attnum == InvalidAttrNumber)
			continue;
		slot->tts_values[attnum - 1] = table->carried->tts_values[i];
		slot->tts_isnull[attnum - 1] = table->carried->tts_isnull[i];
	}
	slot->tts_tableOid = RelationGetRelid(table->hrel->rel);
}

/* Lock the slot's row, and replace it if it has changed; clear it to skip it. */
static bool
lock_marked_row(MarkedTable *table, const ExecRowMark *mark, Snapshot snapshot,
				TupleTableSlot *slot)
{
	static const LockTupleMode modes[] = {
		[LCS_FORKEYSHARE] = LockTupleKeyShare,
		[LCS_FORSHARE] = LockTupleShare,
		[LCS_FORNOKEYUPDATE] = LockTupleNoKeyExclusive,
		[LCS_FORUPDATE] = LockTupleExclusive};
	HbRowLock lock = {.mode = modes[mark->strength], .policy = mark->waitPolicy};
	TM_Result result;

	hb_slot_to_key(table->hrel, slot, &table->key);
	result = hb_lock_newest(table->writer, &table->key, snapshot, &lock);

	if (result == TM_WouldBlock && lock.policy == LockWaitError)
		ereport(ERROR,
				errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("could not obtain lock on row in relation \"%s\"",
					   RelationGetRelationName(mark->relation)));
	if ((result == TM_Updated || result == TM_Deleted) && IsolationUsesXactSnapshot())
		hb_report_concurrent(TM_Updated);

	if (result != TM_Ok)
		ExecClearTuple(slot);
	else if (lock.newer)
		hb_slot_from_cells(table->hrel, hb_buffer_slice(&table->key),
						   lock.state.cells, slot);
	return lock.newer;
}

/* RefetchForeignRow.  The rowid is the whole row: see the head of this file. */
void
hb_refetch_row(EState *estate, ExecRowMark *mark, Datum rowid, TupleTableSlot *slot,
			   bool *updated)
{
	MarkedTable *table;
	MemoryContext caller;

	if (mark->ermExtra == NULL)
		mark->ermExtra = open_marked_table(estate, mark, DatumGetHeapTupleHeader(rowid));
	table = mark->ermExtra;

	ResetExprContext(table->econtext);
	caller = MemoryContextSwitchTo(table->econtext->ecxt_per_tuple_memory);
	store_carried_row(table, rowid, slot);
	if (mark->strength != LCS_NONE)
		*updated = lock_marked_row(table, mark, estate->es_snapshot, slot);
	MemoryContextSwitchTo(caller);
}
