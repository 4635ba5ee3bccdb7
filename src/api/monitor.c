/*
 * monitor.c
 *		hbase.store_files, hbase.verify, and the functions behind the views
 *		stat_tables and stat_progress.
 *
 * The views leave out the tables that the user may not read, unless they may
 * read all statistics.
 */
#include "postgres.h"

#include "access/relation.h"
#include "api/relation.h"
#include "api/store.h"
#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "pages/progress.h"
#include "region/insert.h"
#include "region/inspect.h"
#include "region/traffic.h"
#include "region/verify.h"
#include "region/worker.h"
#include "schema/binding.h"
#include "schema/bytecodec.h"
#include "schema/ddl.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#define MAX_COLUMNS 32

/* A row of a function's result, filled from left to right. */
typedef struct Row
{
	int count;
	Datum values[MAX_COLUMNS];
	bool isnull[MAX_COLUMNS];
} Row;

PG_FUNCTION_INFO_V1(hb_sql_store_files);
PG_FUNCTION_INFO_V1(hb_sql_verify);
PG_FUNCTION_INFO_V1(hb_sql_table_stats);
PG_FUNCTION_INFO_V1(hb_sql_progress);

static void
add_if(Row *row, bool present, Datum value)
{
	row->isnull[row->count] = !present;
	row->values[row->count++] = value;
}

static void
add(Row *row, Datum value)
{
	add_if(row, true, value);
}

static void
add_text(Row *row, const char *text)
{
	add_if(row, text != NULL, CStringGetTextDatum(text ? text : ""));
}

static void
emit(FunctionCallInfo fcinfo, Row *row)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	Assert(row->count == result->setDesc->natts);
	tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->isnull);
}

/* Only the main tree's keys are row keys; those of others may hold values. */
static void
emit_file(const HbFileInfo *file, void *fcinfo)
{
	const HbRun *run = file->run;
	Row row = {0};

	add(&row, Int64GetDatum((int64) file->tree));
	add(&row, Int64GetDatum(file->region));
	add(&row, Int64GetDatum((int64) run->head.id));
	add_text(&row, file->family);
	add(&row, BoolGetDatum(file->is_blob));
	add(&row, Int64GetDatum(file->bytes));
	add(&row, Int64GetDatum((int64) run->head.nentries));
	add(&row, Int64GetDatum((int64) run->head.nmarkers));
	add(&row, Int64GetDatum(run->head.nblocks));
	add_if(&row, file->tree == HB_MAIN_TREE, hb_slice_datum(run->first_key));
	add_if(&row, file->tree == HB_MAIN_TREE, hb_slice_datum(run->last_key));
	add(&row, TimestampTzGetDatum(run->head.created));
	add(&row, BoolGetDatum(!FullTransactionIdIsValid(run->head.oldest_xid)));
	emit(fcinfo, &row);
}

Datum
hb_sql_store_files(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = hb_api_open(PG_GETARG_OID(0), HB_ACCESS_READ_KEYS);

	InitMaterializedSRF(fcinfo, 0);
	hb_inspect_files(&hrel->table, emit_file, fcinfo);
	hb_api_close(hrel);
	return (Datum) 0;
}

static void
emit_problem(const HbVerifier *verifier, const char *problem)
{
	Row row = {0};

	add(&row, Int64GetDatum((int64) verifier->tree->layout->tree));
	add_if(&row, verifier->region != NULL,
		   Int64GetDatum(verifier->region ? verifier->region->id : 0));
	add_if(&row, verifier->run != NULL,
		   Int64GetDatum(verifier->run ? (int64) verifier->run->head.id : 0));
	add_text(&row, problem);
	emit(verifier->arg, &row);
}

Datum
hb_sql_verify(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = hb_api_open(PG_GETARG_OID(0), HB_ACCESS_READ_KEYS);
	HbVerifier verifier = {emit_problem, fcinfo};

	InitMaterializedSRF(fcinfo, 0);
	hb_insert_publish_pending(hrel->table.store, InvalidCommandId);
	hb_verify(&verifier, &hrel->table);
	hb_api_close(hrel);
	return (Datum) 0;
}

static bool
reads_all_stats(void)
{
	return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

/* A table that is gone, or not committed yet, is one that they may not read. */
static bool
may_read(Oid relid)
{
	bool missing = false;

	return pg_class_aclcheck_ext(relid, GetUserId(), ACL_SELECT, &missing) ==
			   ACLCHECK_OK ||
		   (!missing && pg_attribute_aclcheck_all(relid, GetUserId(), ACL_SELECT,
												  ACLMASK_ANY) == ACLCHECK_OK);
}

static void
add_tallies(Row *row, Relation store)
{
	HbTally stalls = hb_tally_get(store, HB_TALLY_STALL);

	for (HbTallyKind kind = HB_TALLY_LOAD; kind < HB_TALLY_STALL; kind++)
	{
		HbTally tally = hb_tally_get(store, kind);

		add(row, Int64GetDatum(tally.count));
		add(row, Int64GetDatum(tally.sum));
	}
	add(row, Int64GetDatum(stalls.count));
	add(row, Float8GetDatum((double) stalls.sum / 1000));
}

/* A message may quote a value, so it is for the owner. */
static void
add_last_error(Row *row, Relation store)
{
	HbWorkerError error;
	bool failed = hb_worker_last_error(RelationGetRelid(store), &error);

	add_if(row, failed, TimestampTzGetDatum(error.time));
	add_text(row, failed && (reads_all_stats() ||
							 hb_owns_relation(RelationGetRelid(store))) ?
					  error.message :
					  NULL);
}

static void
emit_table(FunctionCallInfo fcinfo, const HbRelation *hrel)
{
	Relation store = hrel->table.store;
	HbTableStats stats = hb_inspect_stats(&hrel->table);
	Row row = {0};

	add(&row, ObjectIdGetDatum(RelationGetRelid(hrel->rel)));
	add(&row, Int64GetDatum((int64) stats.rows));
	add(&row, Int32GetDatum(stats.regions));
	add(&row, Int32GetDatum(stats.files));
	add(&row, Int64GetDatum(stats.file_bytes));
	add(&row, Int64GetDatum(stats.memstore_bytes));
	add(&row, Int64GetDatum((int64) RelationGetNumberOfBlocks(store) * BLCKSZ));
	add(&row, Int32GetDatum(stats.sealed_segments));
	add(&row, Int32GetDatum(stats.depth));
	add_tallies(&row, store);
	add_if(&row, TransactionIdIsValid(stats.oldest_xid),
		   TransactionIdGetDatum(stats.oldest_xid));
	add_last_error(&row, store);
	emit(fcinfo, &row);
}

/* Keeping no lock, so that any number of tables fit. */
static void
visit_table(FunctionCallInfo fcinfo, Oid relid)
{
	Oid storeid = hb_store_of(relid);
	Relation store;
	HbRelation *hrel;

	if (!OidIsValid(storeid) || !(reads_all_stats() || may_read(relid)) ||
		(store = try_relation_open(storeid, AccessShareLock)) == NULL)
		return;
	if ((hrel = hb_am_open_table(store)) != NULL)
	{
		emit_table(fcinfo, hrel);
		hb_am_close_table(hrel);
	}
	relation_close(store, AccessShareLock);
}

Datum
hb_sql_table_stats(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, hb_ddl_foreign_tables())
	{
		CHECK_FOR_INTERRUPTS();
		visit_table(fcinfo, lfirst_oid(cell));
	}
	return (Datum) 0;
}

/* Other databases' catalogs are out of reach, so their tables go unnamed. */
static void
emit_progress(FunctionCallInfo fcinfo, const HbProgress *progress)
{
	Oid relid =
		progress->dbid == MyDatabaseId ? hb_table_of(progress->storeid) : InvalidOid;
	Row row = {0};

	if (!reads_all_stats() && !(OidIsValid(relid) && may_read(relid)))
		return;
	add(&row, Int32GetDatum(progress->pid));
	add(&row, ObjectIdGetDatum(progress->dbid));
	add_if(&row, OidIsValid(relid), ObjectIdGetDatum(relid));
	add_text(&row, hb_task_name(progress->task));
	add_text(&row, hb_phase_name(progress->phase));
	add(&row, TimestampTzGetDatum(progress->started));
	add_if(&row, progress->regions_total > 0, Int32GetDatum(progress->regions_done));
	add_if(&row, progress->regions_total > 0, Int32GetDatum(progress->regions_total));
	add_if(&row, progress->bytes_total > 0, Int64GetDatum(progress->bytes_read));
	add_if(&row, progress->bytes_total > 0, Int64GetDatum(progress->bytes_total));
	add(&row, Int64GetDatum(progress->bytes_written));
	emit(fcinfo, &row);
}

Datum
hb_sql_progress(PG_FUNCTION_ARGS)
{
	HbProgress progress;

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < MaxBackends; i++)
		if (hb_progress_read(i, &progress))
			emit_progress(fcinfo, &progress);
	return (Datum) 0;
}
