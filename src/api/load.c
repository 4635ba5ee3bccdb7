/*
 * load.c
 *		Inserting into a store: restoring a table, or following another.
 *
 * A row that gets in satisfies all that the planner believes about the foreign
 * table.  Triggers do not fire and defaults are not applied: these are rows
 * that the table once held.
 *
 * COPY hands over batches and says when it is done, so its rows stay buffered
 * until then.  INSERT gives no such notice, so each of its rows is published
 * at once; but a subscription's worker inserts nothing that anyone waits for,
 * and its rows stay buffered until it commits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "api/loader.h"
#include "api/store.h"
#include "compat.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "region/insert.h"
#include "region/preview.h"
#include "region/row.h"
#include "replication/logicalworker.h"
#include "replication/origin.h"
#include "schema/rowkey.h"
#include "store/expiry.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

static dlist_head loaders = DLIST_STATIC_INIT(loaders);

static void
forget_loader(void *loader)
{
	dlist_delete(&((HbLoader *) loader)->node);
}

static bool
refuse_duplicate(HbConflict *conflict, void *arg)
{
	const HbRelation *hrel = arg;

	ereport(ERROR,
			errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("duplicate row key in table \"%s\"", RelationGetRelationName(hrel->rel)),
			errdetail("Key %s already exists.", hb_rowkey_describe(hrel->schema, conflict->key)),
			errhint("Loading a store overwrites no rows. Truncate the table first, or dump with --on-conflict-do-nothing."),
			errtable(hrel->rel));
}

/* Those who may only insert must not get around what the owner has set up. */
static void
check_may_bypass(Relation rel)
{
	if (hb_needs_executor(rel) && !has_privs_of_role(GetUserId(), rel->rd_rel->relowner))
		ereport(ERROR,
				errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of foreign table \"%s\" to load its store",
					   RelationGetRelationName(rel)),
				errdetail("Loading the store bypasses the table's triggers and generated columns."),
				errhint("Insert into the foreign table instead."));
}

static HbRelation *
open_table(Relation store)
{
	HbRelation *hrel = hb_am_open_table(store);

	if (hrel == NULL)
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("store \"%s\" does not belong to a foreign table",
					   RelationGetRelationName(store)),
				errhint("Restore the foreign table whose option \"store\" names it before loading its rows."));
	check_may_bypass(hrel->rel);
	return hrel;
}

static HbLoader *
begin_load(Relation store, CommandId cid)
{
	MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);
	EState *estate = CreateExecutorState();
	HbLoader *loader;

	MemoryContextSwitchTo(estate->es_query_cxt);
	loader = palloc0(sizeof(HbLoader));
	loader->owner = CurrentResourceOwner;
	loader->cid = cid;
	loader->estate = estate;
	loader->batch_context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw load",
												  ALLOCSET_DEFAULT_SIZES);
	loader->hrel = open_table(store);
	loader->parser = hb_parser_create(loader->hrel);
	loader->constraints = hb_constraints_begin(loader->hrel, false);

	loader->forget = (MemoryContextCallback){.func = forget_loader, .arg = loader};
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &loader->forget);
	dlist_push_head(&loaders, &loader->node);
	MemoryContextSwitchTo(caller);
	return loader;
}

static void
end_load(HbLoader *loader)
{
	loader->busy = true;
	if (loader->inserter != NULL)
		hb_insert_end(loader->inserter);
	hb_apply_end(loader);
	if (loader->constraints != NULL)
		hb_constraints_end(loader->constraints);
	hb_am_close_table(loader->hrel);
	FreeExecutorState(loader->estate);
}

/* The loader of the COPY or worker that is writing to this store, if it has one yet. */
static HbLoader *
find_loader(Relation store)
{
	dlist_iter iter;

	dlist_foreach(iter, &loaders)
	{
		HbLoader *loader = dlist_container(HbLoader, node, iter.cur);

		if (!loader->busy && !loader->stale && loader->owner == CurrentResourceOwner &&
			loader->hrel->table.store == store)
			return loader;
	}
	return NULL;
}

/* The row that a key is loaded with, as it will be read; NULL if there is none. */
static const HbCell *
loaded_row(const HbTable *table, const HbKeyWrite *write)
{
	const HbLayout *layout = table->layout;
	HbCell *cells;

	if (write->kind != HB_VERSION_ROW || !write->plain || layout->expiring)
		return hb_preview_versions(table, write->key, write->versions, write->nversions);
	if (hb_key_expired(layout, write->key, GetCurrentStatementStartTimestamp()))
		return NULL;
	cells = palloc0(layout->ncolumns * sizeof(HbCell));
	for (int i = 0; i < write->nversions - 1; i++)
		cells[write->versions[i].column] = write->versions[i].cell;
	return cells;
}

static void
load_key(HbLoader *loader, const HbKeyWrite *write)
{
	if (loader->inserter == NULL)
	{
		HbInsertOptions options = {
			.cid = loader->cid, .on_conflict = refuse_duplicate, .arg = loader->hrel};

		loader->inserter = hb_insert_begin(&loader->hrel->table, &options);
	}
	if (loader->constraints != NULL)
	{
		MemoryContext caller =
			MemoryContextSwitchTo(GetPerTupleMemoryContext(loader->estate));
		const HbCell *cells = loaded_row(&loader->hrel->table, write);

		if (cells != NULL)
			hb_constraints_check(loader->constraints, write->key, cells);
		MemoryContextSwitchTo(caller);
		ResetPerTupleExprContext(loader->estate);
	}
	hb_insert_versions(loader->inserter, write->key, write->versions, write->nversions);
}

/* The inserter cannot skip a row: by the time it looks, the members are written. */
static bool
row_exists(HbRowWriter *writer, HbSlice key)
{
	HbRowState state;

	return hb_row_lock(writer, key, InvalidSnapshot, LockTupleKeyShare, LockWaitBlock,
					   &state) != TM_Deleted;
}

static void
load_keys(HbLoader *loader, const HbParsedRow *row)
{
	HbRowWriter *writer =
		row->fill ? hb_row_writer_create(&loader->hrel->table, loader->cid) : NULL;

	for (int i = 0; i < row->nwrites; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (writer == NULL || !row_exists(writer, row->writes[i].key))
			load_key(loader, &row->writes[i]);
	}
}

/* Constraints see the session's settings, as they do when a heap is restored. */
static void
load_batch(HbLoader *loader, TupleTableSlot **slots, int nslots)
{
	MemoryContext caller = MemoryContextSwitchTo(loader->batch_context);

	loader->busy = true;
	for (int i = 0; i < nslots; i++)
	{
		HbParsedRow row = hb_parse(loader->parser, slots[i]);

		if (row.change)
		{
			/* The applier's own buffer may be the older, and be published first. */
			if (loader->inserter != NULL)
				(void) hb_insert_publish(loader->inserter);
			hb_apply(loader, &row);
		}
		else
			load_keys(loader, &row);
		MemoryContextReset(loader->batch_context);
	}
	loader->busy = false;
	MemoryContextSwitchTo(caller);
}

static void
end_loads(XactEvent event, void *arg)
{
	XLogRecPtr progress = replorigin_session_origin_lsn;

	if ((event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) ||
		dlist_is_empty(&loaders))
		return;

	/* In some releases an abort would now record the transaction as applied. */
	replorigin_session_origin_lsn = InvalidXLogRecPtr;
	PushActiveSnapshot(GetTransactionSnapshot());
	while (!dlist_is_empty(&loaders))
		end_load(dlist_container(HbLoader, node, dlist_tail_node(&loaders)));
	PopActiveSnapshot();
	replorigin_session_origin_lsn = progress;
}

/*
 * A parallel apply worker sets savepoints without notice.  Nothing can be kept
 * under one, nor before one if it is to be fed: see hb_insert_publish_outer.
 */
static bool
loads_until_commit(void)
{
	static bool registered;

	if (!IsLogicalWorker() || CurrentResourceOwner != TopTransactionResourceOwner ||
		(IsLogicalParallelApplyWorker() && XLogLogicalInfoActive()))
		return false;
	if (!registered)
		RegisterXactCallback(end_loads, NULL);
	registered = true;
	return true;
}

void
hb_load_row(Relation store, TupleTableSlot *slot, CommandId cid, int options,
			struct BulkInsertStateData *bistate)
{
	bool lasting = loads_until_commit();
	HbLoader *loader = lasting ? find_loader(store) : NULL;

	if (loader == NULL)
		loader = begin_load(store, cid);
	loader->cid = cid;
	load_batch(loader, &slot, 1);
	if (!lasting)
		end_load(loader);
}

void
hb_load_rows(Relation store, TupleTableSlot **slots, int nslots, CommandId cid,
			 int options, struct BulkInsertStateData *bistate)
{
	HbLoader *loader = find_loader(store);

	if (options & TABLE_INSERT_FROZEN)
		hb_am_refuse(store, "use COPY FREEZE on");
	if (loader == NULL || loader->cid != cid)
		loader = begin_load(store, cid);
	load_batch(loader, slots, nslots);
}

void
hb_load_finish(Relation store, int options)
{
	HbLoader *loader;

	while ((loader = find_loader(store)) != NULL)
		end_load(loader);
}

void
hb_load_before_truncate(Relation store)
{
	dlist_iter iter;

	hb_insert_publish_pending(store, InvalidCommandId);
	dlist_foreach(iter, &loaders)
	{
		HbLoader *loader = dlist_container(HbLoader, node, iter.cur);

		if (loader->hrel->table.store != store)
			continue;
		if (loader->inserter != NULL)
			(void) hb_insert_publish(loader->inserter);
		loader->stale = true;
	}
}
