/*
 * hfile_load.c
 *		hbase.load_hfiles: adding the cells of HBase's files to a table.
 *
 * A key that the table does not have takes the bulk path, as in a restore.  To
 * any other, and where there are triggers, the cells are written as hbase.put
 * and hbase.delete would, a row at a time.
 *
 * A key is not locked while it waits in the bulk path.  If another transaction
 * writes it meanwhile, the load fails rather than hide that write.
 */
#include "postgres.h"

#include "access/xact.h"
#include "api/call.h"
#include "api/constraints.h"
#include "api/hfile_row.h"
#include "api/observe.h"
#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "pages/progress.h"
#include "region/insert.h"
#include "region/lookup.h"
#include "region/preview.h"
#include "schema/rowkey.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

/* A view keeps memstores and files from being freed, so none is held for long. */
#define LOOKUPS_PER_VIEW 1024

typedef struct Load
{
	const HbRelation *hrel;
	MemoryContext context;
	HbWrite write;
	bool observed; /* hb_write_is_observed */
	HbConstraints *constraints;
	HbInserter *inserter; /* NULL if the table has triggers or generated columns */

	HbLookup lookup;
	HbView view;
	int lookups; /* in that view */
} Load;

PG_FUNCTION_INFO_V1(hb_sql_load_hfiles);

static bool
refuse_conflict(HbConflict *conflict, void *arg)
{
	const HbRelation *hrel = arg;

	/* Keys that differ as bytes can be one value of the key's type. */
	if (conflict->existing != NULL && !conflict->unseen)
		ereport(ERROR,
				errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("two rows of the HFiles are one row of table \"%s\"",
					   RelationGetRelationName(hrel->rel)),
				errdetail("Both have the key %s.", hb_rowkey_describe(hrel->schema, conflict->key)),
				errhint("Use a key column of type text or bytea."));
	ereport(ERROR,
			errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not load HFiles due to a concurrent write"),
			errdetail("Key %s was written during the load.",
					  hb_rowkey_describe(hrel->schema, conflict->key)),
			errhint("Run the load again, which will add the cells to that row."));
}

static void
begin_load(Load *load, const HbRelation *hrel)
{
	HbVersion all = hb_row_version(HB_VERSION_ROW, 0);
	HbInsertOptions options = {.cid = GetCurrentCommandId(true),
							   .on_conflict = refuse_conflict,
							   .arg = (void *) hrel,
							   .snapshot = GetActiveSnapshot(),
							   .past_conflicts = hrel->table.layout->retentive};

	hb_call_require(hrel, ACL_INSERT, &all);
	*load = (Load){hrel, CurrentMemoryContext};
	load->write = (HbWrite){hrel, .may_insert = true, .may_update = true};
	load->observed = hb_write_is_observed(&load->write);
	load->write.may_update = hb_call_may(hrel, ACL_UPDATE, &all);
	if (IsolationUsesXactSnapshot())
		load->write.snapshot = GetActiveSnapshot();
	if (hb_needs_executor(hrel->rel))
		return;

	hb_insert_publish_pending(hrel->table.store, InvalidCommandId);
	load->constraints = hb_constraints_begin(hrel, true);
	load->inserter = hb_insert_begin(&hrel->table, &options);
	hb_lookup_init(&load->lookup, &hrel->table, InvalidCommandId);
	load->lookup.mode = LockTupleNoKeyExclusive;
	load->lookup.wanted = load->lookup.none;
}

/* Has the table a row for the key, or a past that still bears on it? */
static bool
is_taken(Load *load, HbSlice key)
{
	MemoryContext old = MemoryContextSwitchTo(load->context);
	HbLookup *lookup = &load->lookup;
	bool taken;

	if (++load->lookups % LOOKUPS_PER_VIEW == 0)
		hb_view_close(&load->view);
	if (load->view.manifest == NULL)
		hb_view_open_for_write(&load->view, &load->hrel->table);
	hb_lookup(lookup, &load->view, key);
	taken = TransactionIdIsValid(lookup->blocker) ||
			(lookup->ts != HB_UNSTAMPED &&
			 (lookup->layout->retentive || hb_lookup_cells(lookup, lookup->none) != NULL));
	MemoryContextSwitchTo(old);
	return taken;
}

/* The row as SQL will see it, or NULL. */
static const HbCell *
preview_new_row(const HbTable *table, const HbFileRow *row)
{
	HbCell *cells;

	if (!row->plain || table->layout->expiring)
		return hb_preview_versions(table, row->key, row->versions, row->nversions);
	cells = palloc0(table->layout->ncolumns * sizeof(HbCell));
	for (const HbVersion *put = row->versions; put < row->versions + row->nversions; put++)
		if (!cells[put->column].present || cells[put->column].ts <= put->cell.ts)
			cells[put->column] = put->cell;
	return cells;
}

static void
check_new_row(Load *load, const HbFileRow *row)
{
	const HbCell *cells = preview_new_row(&load->hrel->table, row);

	if (cells != NULL)
		hb_constraints_check(load->constraints, row->key, cells);
}

static void
require_update(const Load *load)
{
	if (!load->write.may_update)
		hb_api_deny(load->hrel->rel);
}

/* Each row is a command of its own, for the sake of what triggers write. */
static void
write_row(Load *load, HbFileRow *row)
{
	HbWrite *write = &load->write;

	hb_view_close(&load->view);
	if (load->inserter)
		hb_insert_publish(load->inserter);
	else
		CommandCounterIncrement();
	write->key = row->key;
	write->writer = hb_row_writer_create(&load->hrel->table, GetCurrentCommandId(true));
	if (load->observed)
		(void) hb_write_observed(write, row->versions, row->nversions);
	else
		hb_write_unobserved(write, row->versions, row->nversions);
}

static void
load_row(Load *load, HbFileRow *row)
{
	if (row->has_markers)
		require_update(load);
	if (load->inserter == NULL || row->continued)
		write_row(load, row);
	else if (is_taken(load, row->key))
	{
		require_update(load);
		write_row(load, row);
	}
	else
	{
		if (load->constraints)
			check_new_row(load, row);
		hb_insert_versions(load->inserter, row->key, row->versions, row->nversions);
	}
}

static void
load_rows(Load *load, HbFileRows *rows)
{
	MemoryContext row_context =
		AllocSetContextCreate(load->context, "hbase_fdw HFile row", ALLOCSET_DEFAULT_SIZES);
	ErrorContextCallback where = {error_context_stack, hb_file_rows_describe, rows};
	HbFileRow *row;

	error_context_stack = &where;
	MemoryContextSwitchTo(row_context);
	while ((row = hb_file_rows_next(rows)) != NULL)
	{
		load_row(load, row);
		MemoryContextReset(row_context);
	}
	MemoryContextSwitchTo(load->context);
	error_context_stack = where.previous;

	hb_view_close(&load->view);
	if (load->inserter)
		hb_insert_end(load->inserter);
	if (load->constraints)
		hb_constraints_end(load->constraints);
}

/* The legacy rule would hide what such files show. */
static void
check_new_behavior(const HbRelation *hrel)
{
	const HbLayout *layout = hrel->table.layout;

	for (int i = 0; i < layout->nfamilies; i++)
		if (layout->families[i].legacy)
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot load files with new_version_behavior into table \"%s\"",
						   RelationGetRelationName(hrel->rel)),
					errdetail("Its family \"%s\" has new_version_behavior 'false'.",
							  layout->families[i].name));
}

static int64
load_hfiles(const HbRelation *hrel, const char *path, const char *family, bool by_sequence)
{
	HbResource *progress;
	HbFileRows *rows;
	Load load;

	if (by_sequence)
		check_new_behavior(hrel);
	begin_load(&load, hrel);
	progress = hb_progress_begin(hrel->table.store, HB_TASK_LOAD);
	rows = hb_file_rows_begin(hrel, hb_file_merge_begin(hrel, path, family),
							  (HbFileRowOptions){by_sequence, load.observed});
	load_rows(&load, rows);
	hb_resource_release(progress);
	return hb_file_rows_count(rows);
}

Datum
hb_sql_load_hfiles(PG_FUNCTION_ARGS)
{
	MemoryContext context;
	MemoryContext caller;
	HbRelation *hrel;
	int64 count;

	if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
		ereport(ERROR,
				errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to load HFiles"),
				errdetail("Only roles with privileges of the \"pg_read_server_files\" role may read a file on the server."));
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		ereport(ERROR,
				errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", PG_ARGISNULL(0) ? "tbl" : "path"));

	context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw HFile load",
									ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(context);
	hrel = hb_call_begin(PG_GETARG_OID(0), HB_ACCESS_WRITE);
	count = load_hfiles(hrel, text_to_cstring(PG_GETARG_TEXT_PP(1)),
						PG_ARGISNULL(2) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(2)),
						!PG_ARGISNULL(3) && PG_GETARG_BOOL(3));
	hb_call_end(hrel);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	PG_RETURN_INT64(count);
}
