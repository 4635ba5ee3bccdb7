/*
 * access_method.c
 *		The access method hbase_store: its callbacks, and what it refuses.
 *
 * A store can be read from start to end, added to and maintained.  Its rows
 * have no TIDs, so all that finds a row by its TID is refused.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "api/store.h"
#include "fmgr.h"

void
hb_am_refuse(Relation store, const char *action)
{
	ereport(ERROR,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot %s store \"%s\"", action, RelationGetRelationName(store)),
			errdetail("A store holds the rows of an hbase_fdw table, and is only for dumping and restoring them."),
			errhint("Use the foreign table instead."));
}

static IndexFetchTableData *
refuse_index_fetch(Relation store)
{
	hb_am_refuse(store, "use an index on");
}

static void
refuse_index_fetch_state(IndexFetchTableData *fetch)
{
	hb_am_refuse(fetch->rel, "use an index on");
}

static bool
refuse_index_fetch_tuple(IndexFetchTableData *fetch, ItemPointer tid,
						 Snapshot snapshot, TupleTableSlot *slot,
						 bool *call_again, bool *all_dead)
{
	hb_am_refuse(fetch->rel, "use an index on");
}

static TransactionId
refuse_index_delete(Relation store, TM_IndexDeleteOp *state)
{
	hb_am_refuse(store, "use an index on");
}

static double
refuse_index_build(Relation store, Relation index, struct IndexInfo *info,
				   bool allow_sync, bool any_visible, bool progress,
				   BlockNumber start, BlockNumber nblocks,
				   IndexBuildCallback callback, void *arg, TableScanDesc scan)
{
	hb_am_refuse(store, "create an index on");
}

static void
refuse_index_validate(Relation store, Relation index, struct IndexInfo *info,
					  Snapshot snapshot, struct ValidateIndexState *state)
{
	hb_am_refuse(store, "create an index on");
}

/* UPDATE and row triggers get here first. */
static bool
refuse_fetch(Relation store, ItemPointer tid, Snapshot snapshot,
			 TupleTableSlot *slot)
{
	hb_am_refuse(store, "change or refetch rows of");
}

static bool
refuse_recheck(Relation store, TupleTableSlot *slot, Snapshot snapshot)
{
	hb_am_refuse(store, "change or refetch rows of");
}

static bool
refuse_tid_valid(TableScanDesc scan, ItemPointer tid)
{
	hb_am_refuse(scan->rs_rd, "use ctid on");
}

static void
refuse_latest_tid(TableScanDesc scan, ItemPointer tid)
{
	hb_am_refuse(scan->rs_rd, "use ctid on");
}

static void
refuse_speculative(Relation store, TupleTableSlot *slot, CommandId cid,
				   int options, struct BulkInsertStateData *bistate, uint32 token)
{
	hb_am_refuse(store, "use ON CONFLICT on");
}

static void
refuse_speculative_end(Relation store, TupleTableSlot *slot, uint32 token,
					   bool succeeded)
{
	hb_am_refuse(store, "use ON CONFLICT on");
}

static TM_Result
refuse_delete(Relation store, ItemPointer tid, CommandId cid, Snapshot snapshot,
			  Snapshot crosscheck, bool wait, TM_FailureData *failure, bool moving)
{
	hb_am_refuse(store, "delete from");
}

static TM_Result
refuse_update(Relation store, ItemPointer tid, TupleTableSlot *slot,
			  CommandId cid, Snapshot snapshot, Snapshot crosscheck, bool wait,
			  TM_FailureData *failure, LockTupleMode *mode,
			  TU_UpdateIndexes *update_indexes)
{
	hb_am_refuse(store, "update");
}

static TM_Result
refuse_lock(Relation store, ItemPointer tid, Snapshot snapshot,
			TupleTableSlot *slot, CommandId cid, LockTupleMode mode,
			LockWaitPolicy policy, uint8 flags, TM_FailureData *failure)
{
	hb_am_refuse(store, "lock rows in");
}

static bool
refuse_sample_block(TableScanDesc scan, struct SampleScanState *state)
{
	hb_am_refuse(scan->rs_rd, "use TABLESAMPLE on");
}

static bool
refuse_sample_tuple(TableScanDesc scan, struct SampleScanState *state,
					TupleTableSlot *slot)
{
	hb_am_refuse(scan->rs_rd, "use TABLESAMPLE on");
}

static const TupleTableSlotOps *
slot_callbacks(Relation store)
{
	return &TTSOpsVirtual;
}

/* The engine keeps values of any size itself. */
static bool
needs_toast_table(Relation store)
{
	return false;
}

static const TableAmRoutine store_methods = {
	.type = T_TableAmRoutine,
	.slot_callbacks = slot_callbacks,

	.scan_begin = hb_dump_begin,
	.scan_rescan = hb_dump_rescan,
	.scan_getnextslot = hb_dump_next,
	.scan_end = hb_dump_end,
	.scan_analyze_next_block = hb_analyze_accept_block,
	.scan_analyze_next_tuple = hb_dump_analyze,
	.parallelscan_estimate = table_block_parallelscan_estimate,
	.parallelscan_initialize = table_block_parallelscan_initialize,
	.parallelscan_reinitialize = table_block_parallelscan_reinitialize,

	.tuple_insert = hb_load_row,
	.multi_insert = hb_load_rows,
	.finish_bulk_insert = hb_load_finish,

	.relation_set_new_filelocator = hb_am_create_file,
	.relation_nontransactional_truncate = hb_am_truncate,
	.relation_copy_data = hb_am_move,
	.relation_copy_for_cluster = hb_am_rewrite,
	.relation_vacuum = hb_am_vacuum,
	.relation_size = table_block_relation_size,
	.relation_estimate_size = hb_am_estimate_size,
	.relation_needs_toast_table = needs_toast_table,

	.index_fetch_begin = refuse_index_fetch,
	.index_fetch_reset = refuse_index_fetch_state,
	.index_fetch_end = refuse_index_fetch_state,
	.index_fetch_tuple = refuse_index_fetch_tuple,
	.index_delete_tuples = refuse_index_delete,
	.index_build_range_scan = refuse_index_build,
	.index_validate_scan = refuse_index_validate,
	.tuple_fetch_row_version = refuse_fetch,
	.tuple_satisfies_snapshot = refuse_recheck,
	.tuple_tid_valid = refuse_tid_valid,
	.tuple_get_latest_tid = refuse_latest_tid,
	.tuple_insert_speculative = refuse_speculative,
	.tuple_complete_speculative = refuse_speculative_end,
	.tuple_delete = refuse_delete,
	.tuple_update = refuse_update,
	.tuple_lock = refuse_lock,
	.scan_sample_next_block = refuse_sample_block,
	.scan_sample_next_tuple = refuse_sample_tuple,
};

PG_FUNCTION_INFO_V1(hb_store_handler);

Datum
hb_store_handler(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(&store_methods);
}
