/*
 * ddl_cells.c
 *		What DDL needs to know of a table's versions.
 *
 * Like those in ddl_rows.c, these passes read the latest snapshot, under a lock
 * that keeps out writers.
 */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "region/cells.h"
#include "region/maintain.h"
#include "region/scan.h"
#include "schema/ddl_cells.h"
#include "store/ranges.h"
#include "utils/snapmgr.h"

typedef struct Pass
{
	HbTable table;
	Snapshot snapshot;
	HbCellQuery query;
	HbCellScan *scan;
} Pass;

static HbTable
open_store(const HbSchema *schema, LOCKMODE lockmode)
{
	return (HbTable){relation_open(schema->storeid, lockmode), &schema->layout};
}

/* The caller has set the query. */
static void
begin_pass(Pass *pass, const HbSchema *schema)
{
	pass->table = open_store(schema, AccessShareLock);
	pass->snapshot = RegisterSnapshot(GetLatestSnapshot());
	pass->scan = hb_cell_scan_begin(&pass->table, pass->snapshot, &pass->query);
	hb_cell_scan_seek(pass->scan, &hb_all_keys, 1, false);
}

static bool
next_row(Pass *pass, HbSlice *key)
{
	CHECK_FOR_INTERRUPTS();
	return hb_cell_scan_row(pass->scan, key);
}

static void
end_pass(Pass *pass)
{
	hb_cell_scan_end(pass->scan);
	UnregisterSnapshot(pass->snapshot);
	relation_close(pass->table.store, NoLock);
}

int64
hb_cells_count_rows(const HbSchema *schema)
{
	HbTable table = open_store(schema, AccessShareLock);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	HbScan *scan =
		hb_scan_begin(&table, snapshot, palloc0(schema->layout.ncolumns * sizeof(bool)));
	HbBatch batch;
	int64 count = 0;

	hb_scan_seek(scan, &hb_all_keys, 1, false);
	while (hb_scan_next(scan, &batch))
	{
		CHECK_FOR_INTERRUPTS();
		count += batch.count;
	}
	hb_scan_end(scan);
	UnregisterSnapshot(snapshot);
	relation_close(table.store, NoLock);
	return count;
}

bool
hb_cells_have_member(const HbSchema *schema, int column, HbSlice qualifier)
{
	int ncolumns = schema->layout.ncolumns;
	HbRange range = hb_range_of_key(hb_slice_copy(qualifier));
	bool *wanted = palloc0(ncolumns * sizeof(bool));
	const HbRange **qualifiers = palloc0(ncolumns * sizeof(HbRange *));
	int *counts = palloc0(ncolumns * sizeof(int));
	Pass pass = {
		.query = {{1, PG_INT64_MIN, PG_INT64_MAX, true}, wanted, qualifiers, counts}};
	const HbVersion *version;
	bool found = false;
	HbSlice key;

	wanted[column] = true;
	qualifiers[column] = &range;
	counts[column] = 1;
	begin_pass(&pass, schema);
	while (!found && next_row(&pass, &key))
		while (!found && (version = hb_cell_scan_next(pass.scan)) != NULL)
			found = version->kind == HB_VERSION_PUT;
	end_pass(&pass);
	return found;
}

void
hb_cells_visit(const HbSchema *schema, HbRetainedVisitor visit, void *arg)
{
	Pass pass = {0};
	HbSlice key;

	begin_pass(&pass, schema);
	while (next_row(&pass, &key))
	{
		const HbVersion *versions;
		int count = hb_cell_scan_retained(pass.scan, &versions);

		visit(arg, key, versions, count);
	}
	end_pass(&pass);
}

static void
note_ttls(void *arg, HbSlice key, const HbVersion *versions, int count)
{
	Bitmapset **columns = arg;

	for (int i = 0; i < count; i++)
		if (versions[i].kind == HB_VERSION_PUT && versions[i].ttl > 0)
			*columns = bms_add_member(*columns, versions[i].column);
}

Bitmapset *
hb_cells_with_ttl(const HbSchema *schema)
{
	Bitmapset *columns = NULL;

	hb_cells_visit(schema, note_ttls, &columns);
	return columns;
}

bool
hb_cells_purge(const HbSchema *schema)
{
	HbTable table;
	bool complete = true;

	if (!schema->layout.settled)
		return false;
	table = open_store(schema, RowExclusiveLock);
	hb_compact(&table, true);

	/* What a compaction could not judge, it could not freeze either. */
	for (int i = 0; i <= schema->layout.nsubtrees; i++)
	{
		HbTable tree = hb_table_tree(&table, i);
		HbMeta meta;

		if (hb_meta_read(hb_tree(&tree), &meta) &&
			TransactionIdIsValid(hb_meta_oldest_xid(&meta)))
			complete = false;
	}
	relation_close(table.store, NoLock);
	return complete;
}

int
hb_cells_follow_column(const HbSchema *from, int column, const HbSchema *to)
{
	for (int i = 0; i < to->layout.ncolumns; i++)
		if (to->columns[i].attnum == from->columns[column].attnum)
			return i;
	return -1;
}

int
hb_cells_follow_family(const HbSchema *from, int column, const HbSchema *to)
{
	int index = hb_cells_follow_column(from, column, to);
	const char *name = from->layout.families[from->layout.columns[column].family].name;

	return index >= 0 ? to->layout.columns[index].family :
						hb_layout_find_family(&to->layout, name);
}
