/*
 * ddl_rows.c
 *		The passes over a table's rows that DDL needs: check, fill and convert.
 *
 * They go below the executor, so that no trigger, rule or privilege has a say,
 * and read the latest snapshot, as ALTER TABLE does on a heap.  The caller
 * holds a lock on the table that keeps out any writer that could matter.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "region/insert.h"
#include "region/scan.h"
#include "rewrite/rewriteHandler.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "schema/ddl_rewrite.h"
#include "schema/ddl_rows.h"
#include "schema/publication.h"
#include "schema/ttlcheck.h"
#include "schema/tuple.h"
#include "store/ranges.h"
#include "utils/snapmgr.h"

typedef struct RowReader
{
	HbRelation *hrel;
	EState *estate; /* its memory holds all this */
	Snapshot snapshot;
	HbScan *scan;
	HbAttrReader **attrs; /* NULL for a dropped one */
	HbBatch batch;
	int taken; /* from the batch */
	TupleTableSlot *slot;
} RowReader;

typedef struct RowWriter
{
	HbRelation *hrel;
	HbInserter *inserter; /* or else, */
	HbCarrier *carrier;
	StringInfoData key;
	HbCell *cells;
} RowWriter;

static HbRelation *
open_table(Oid relid, LOCKMODE lockmode)
{
	return hb_relation_open(table_open(relid, NoLock), lockmode);
}

static void
close_table(HbRelation *hrel)
{
	Relation rel = hrel->rel;

	hb_relation_close(hrel);
	table_close(rel, NoLock);
}

static RowReader *
open_rows(Oid relid)
{
	EState *estate = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	RowReader *reader = palloc0(sizeof(RowReader));
	HbRelation *hrel = open_table(relid, AccessShareLock);
	TupleDesc desc = RelationGetDescr(hrel->rel);
	bool *wanted = palloc0(hrel->schema->layout.ncolumns * sizeof(bool));

	reader->hrel = hrel;
	reader->estate = estate;
	reader->attrs = palloc0(desc->natts * sizeof(HbAttrReader *));
	for (int i = 0; i < desc->natts; i++)
	{
		if (hrel->schema->field_of[i] >= 0)
			reader->attrs[i] = hb_attr_reader_create(hrel->schema, i + 1, wanted);
	}
	reader->slot = MakeSingleTupleTableSlot(desc, &TTSOpsVirtual);
	reader->slot->tts_tableOid = relid;
	GetPerTupleExprContext(estate)->ecxt_scantuple = reader->slot;

	reader->snapshot = RegisterSnapshot(GetLatestSnapshot());
	reader->scan = hb_scan_begin(&hrel->table, reader->snapshot, wanted);
	hb_scan_seek(reader->scan, &hb_all_keys, 1, false);
	MemoryContextSwitchTo(caller);
	return reader;
}

static ExprState *
prepare_expr(RowReader *reader, Node *expr)
{
	return ExecPrepareExpr((Expr *) hb_expand_virtual_columns(expr, reader->hrel->rel),
						   reader->estate);
}

/* The context in which expressions see the next row; NULL at the end. */
static ExprContext *
next_row(RowReader *reader)
{
	TupleTableSlot *slot = reader->slot;

	CHECK_FOR_INTERRUPTS();
	ResetPerTupleExprContext(reader->estate);
	ExecClearTuple(slot);
	while (reader->taken == reader->batch.count)
	{
		if (!hb_scan_next(reader->scan, &reader->batch))
			return NULL;
		reader->taken = 0;
	}
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		slot->tts_isnull[i] = true;
		if (reader->attrs[i])
			hb_attr_read(reader->attrs[i], &reader->batch,
						 reader->batch.first + reader->taken, 1,
						 &slot->tts_values[i], &slot->tts_isnull[i]);
	}
	reader->taken++;
	ExecStoreVirtualTuple(slot);
	return GetPerTupleExprContext(reader->estate);
}

static void
close_rows(RowReader *reader)
{
	hb_scan_end(reader->scan);
	UnregisterSnapshot(reader->snapshot);
	ExecDropSingleTupleTableSlot(reader->slot);
	close_table(reader->hrel);
	FreeExecutorState(reader->estate);
}

bool
hb_rows_exist(Oid relid)
{
	RowReader *reader = open_rows(relid);
	bool found = next_row(reader) != NULL;

	close_rows(reader);
	return found;
}

void
hb_rows_discard(Oid relid)
{
	Relation rel = table_open(relid, NoLock);

	hb_store_truncate(list_make1(rel));
	table_close(rel, NoLock);
	hb_ddl_outdate_snapshots(relid);
}

/* Whole rows are proposed, and nobody else can be writing. */
static bool
overwrite_row(HbConflict *conflict, void *arg)
{
	return true;
}

/* The attributes in attnums get new versions; NULL means all. */
static void
begin_writing(RowWriter *writer, Oid relid, const Bitmapset *attnums,
			  HbCarrier *carrier)
{
	HbRelation *hrel = open_table(relid, RowExclusiveLock);
	int ncolumns = hrel->schema->layout.ncolumns;
	bool *overwritten = palloc(ncolumns * sizeof(bool));
	HbInsertOptions options = {.cid = GetCurrentCommandId(true),
							   .on_conflict = overwrite_row,
							   .overwritten = overwritten};

	for (int i = 0; i < ncolumns; i++)
		overwritten[i] =
			!attnums || bms_is_member(hrel->schema->columns[i].attnum, attnums);
	writer->hrel = hrel;
	writer->carrier = carrier;
	writer->inserter = carrier ? NULL : hb_insert_begin(&hrel->table, &options);
	writer->cells = palloc0(ncolumns * sizeof(HbCell));
	initStringInfo(&writer->key);
}

static void
write_row(RowWriter *writer, const Datum *values, const bool *isnull, MemoryContext scratch)
{
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	hb_tuple_to_key(writer->hrel, values, isnull, &writer->key);
	hb_tuple_to_cells(writer->hrel, values, isnull, writer->cells);
	MemoryContextSwitchTo(caller);
	if (writer->carrier)
		hb_carrier_amend(writer->carrier, hb_buffer_slice(&writer->key), writer->cells);
	else
		hb_insert_row(writer->inserter, hb_buffer_slice(&writer->key), writer->cells);
}

static void
end_writing(RowWriter *writer)
{
	if (writer->carrier)
		hb_carrier_end(writer->carrier);
	else
		hb_insert_end(writer->inserter);
	close_table(writer->hrel);
	CommandCounterIncrement();
}

static List *
prepare_values(RowReader *reader, const List *values)
{
	List *states = NIL;
	ListCell *cell;

	foreach(cell, values)
		states = lappend(
			states, prepare_expr(reader, (Node *) lfirst_node(TargetEntry, cell)->expr));
	return states;
}

/* Compute the values, in order, from the current row into the slot. */
static void
compute_values(const List *values, const List *states, ExprContext *row,
			   TupleTableSlot *slot)
{
	ListCell *value;
	ListCell *state;

	forboth(value, values, state, states)
	{
		int i = lfirst_node(TargetEntry, value)->resno - 1;
		bool isnull;

		slot->tts_values[i] = ExecEvalExprSwitchContext(lfirst(state), row, &isnull);
		slot->tts_isnull[i] = isnull;
	}
}

static Bitmapset *
attnums_of(const List *values)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, values)
		attnums = bms_add_member(attnums, lfirst_node(TargetEntry, cell)->resno);
	return attnums;
}

/* Must the rows keep their timestamps?  See ddl_rewrite.c. */
static bool
has_subscribed_rows(Oid relid)
{
	return hb_is_subscribed(hb_store_of(relid)) && hb_rows_exist(relid);
}

static TupleDesc
converted_desc(TupleDesc old, const List *values)
{
	TupleDesc desc = CreateTupleDescCopy(old);
	ListCell *cell;

	desc->tdtypeid = RECORDOID;
	foreach(cell, values)
	{
		TargetEntry *value = lfirst(cell);

		TupleDescInitEntry(desc, value->resno, NULL, exprType((Node *) value->expr), -1, 0);
	}
	return desc;
}

/* In filling, types stay as they are, and each value sees those before it. */
static HbRowSpool *
take_out(Oid relid, const List *values, bool filling)
{
	HbRowSpool *spool = palloc0(sizeof(HbRowSpool));
	RowReader *reader = open_rows(relid);
	List *states = prepare_values(reader, values);
	TupleDesc desc = converted_desc(reader->slot->tts_tupleDescriptor, values);
	TupleTableSlot *converted = MakeSingleTupleTableSlot(desc, &TTSOpsVirtual);
	TupleTableSlot *slot = filling ? reader->slot : converted;
	ExprContext *row;

	spool->desc = desc;
	spool->rows = tuplestore_begin_heap(false, false, maintenance_work_mem);
	while ((row = next_row(reader)) != NULL)
	{
		memcpy(converted->tts_values, reader->slot->tts_values,
			   desc->natts * sizeof(Datum));
		memcpy(converted->tts_isnull, reader->slot->tts_isnull, desc->natts * sizeof(bool));
		compute_values(values, states, row, slot);
		tuplestore_putvalues(spool->rows, desc, slot->tts_values, slot->tts_isnull);
	}
	ExecDropSingleTupleTableSlot(converted);
	close_rows(reader);
	if (has_subscribed_rows(relid))
		spool->carrier = hb_carrier_begin(hb_ddl_schema(relid), attnums_of(values));
	hb_rows_discard(relid);
	return spool;
}

HbRowSpool *
hb_rows_take_out(Oid relid, const List *values)
{
	return take_out(relid, values, false);
}

void
hb_rows_put_back(Oid relid, HbRowSpool *spool)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(spool->desc, &TTSOpsMinimalTuple);
	ExprContext *scratch = CreateStandaloneExprContext();
	int natts = hb_ddl_schema(relid)->natts;
	Datum *values = palloc0(natts * sizeof(Datum));
	bool *isnull = palloc(natts * sizeof(bool));
	RowWriter writer;

	/* Columns that were added meanwhile are NULL. */
	memset(isnull, true, natts * sizeof(bool));

	begin_writing(&writer, relid, NULL, spool->carrier);
	while (tuplestore_gettupleslot(spool->rows, true, false, slot))
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(scratch);
		slot_getallattrs(slot);
		memcpy(values, slot->tts_values, spool->desc->natts * sizeof(Datum));
		memcpy(isnull, slot->tts_isnull, spool->desc->natts * sizeof(bool));
		write_row(&writer, values, isnull, scratch->ecxt_per_tuple_memory);
	}
	end_writing(&writer);

	FreeExprContext(scratch, true);
	ExecDropSingleTupleTableSlot(slot);
	tuplestore_end(spool->rows);
}

static void
fill_in_place(Oid relid, const List *values)
{
	RowReader *reader = open_rows(relid);
	List *states = prepare_values(reader, values);
	TupleTableSlot *slot = reader->slot;
	ExprContext *row;
	RowWriter writer;

	begin_writing(&writer, relid, attnums_of(values), NULL);
	while ((row = next_row(reader)) != NULL)
	{
		compute_values(values, states, row, slot);
		write_row(&writer, slot->tts_values, slot->tts_isnull, row->ecxt_per_tuple_memory);
	}
	close_rows(reader);
	end_writing(&writer);
	hb_ddl_outdate_snapshots(relid);
}

void
hb_rows_fill(Oid relid, const List *values)
{
	if (has_subscribed_rows(relid))
		hb_rows_put_back(relid, take_out(relid, values, true));
	else
		fill_in_place(relid, values);
}

HbRowCheck *
hb_row_check(Node *condition, int sqlstate, const char *message)
{
	HbRowCheck *check = palloc0(sizeof(HbRowCheck));

	check->condition = condition;
	check->sqlstate = sqlstate;
	check->message = message;
	return check;
}

static void
report_violation(Relation rel, const HbRowCheck *check)
{
	ereport(ERROR, errcode(check->sqlstate), errmsg_internal("%s", check->message),
			errtable(rel),
			check->column ? err_generic_string(PG_DIAG_COLUMN_NAME, check->column) : 0,
			check->constraint ?
				err_generic_string(PG_DIAG_CONSTRAINT_NAME, check->constraint) :
				0);
}

void
hb_rows_check(Oid relid, const List *checks)
{
	RowReader *reader;
	List *states = NIL;
	ExprContext *row;
	ListCell *check;
	ListCell *state;

	/* pg_upgrade moves the stores' files in after it has run all DDL. */
	if (checks == NIL || IsBinaryUpgrade)
		return;

	reader = open_rows(relid);
	foreach(check, checks)
		states = lappend(states,
						 prepare_expr(reader, ((HbRowCheck *) lfirst(check))->condition));
	while ((row = next_row(reader)) != NULL)
	{
		forboth(check, checks, state, states)
		{
			bool isnull;
			bool holds =
				DatumGetBool(ExecEvalExprSwitchContext(lfirst(state), row, &isnull));

			if (!isnull && !holds)
				report_violation(reader->hrel->rel, lfirst(check));
		}
	}
	close_rows(reader);
	hb_ttl_check_table(relid, true);
}
