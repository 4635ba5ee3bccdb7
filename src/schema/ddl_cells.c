/*
 * ddl_cells.c
 *		What DDL needs to know of a table's versions, and the rewrite that
 *		carries them over to a new definition.
 *
 * Like those in ddl_rows.c, these passes read the latest snapshot, under a lock
 * that keeps out writers.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "region/cells.h"
#include "region/insert.h"
#include "region/maintain.h"
#include "region/scan.h"
#include "schema/bytecodec.h"
#include "schema/ddl.h"
#include "schema/ddl_cells.h"
#include "schema/ddl_rows.h"
#include "schema/valuecodec.h"
#include "store/object.h"
#include "store/ranges.h"
#include "store/tape.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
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

Bitmapset *
hb_cells_with_ttl(const HbSchema *schema)
{
	Pass pass = {0};
	Bitmapset *columns = NULL;
	HbSlice key;

	begin_pass(&pass, schema);
	while (next_row(&pass, &key))
	{
		const HbVersion *versions;
		int count = hb_cell_scan_retained(pass.scan, &versions);

		for (int i = 0; i < count; i++)
			if (versions[i].kind == HB_VERSION_PUT && versions[i].ttl > 0)
				columns = bms_add_member(columns, versions[i].column);
	}
	end_pass(&pass);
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

static int
follow_family(const HbSchema *from, int family, const HbSchema *to)
{
	return hb_layout_find_family(&to->layout, from->layout.families[family].name);
}

int
hb_cells_follow_family(const HbSchema *from, int column, const HbSchema *to)
{
	int index = hb_cells_follow_column(from, column, to);

	return index >= 0 ? to->layout.columns[index].family :
						follow_family(from, from->layout.columns[column].family, to);
}

static void
name_column(void *name)
{
	errcontext("converting the cells that column \"%s\" takes over", (char *) name);
}

static void
convert_member(const HbSchema *schema, HbVersion *version)
{
	const HbColumnAttr *column = &schema->columns[version->column];
	ErrorContextCallback context = {error_context_stack, name_column,
									get_attname(schema->relid, column->attnum, false)};
	HbBytesCodec codec;
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(schema->relid, column->attnum, &type, &typmod, &collation);
	codec = hb_bytes_codec(type, typmod, column->as_string);
	error_context_stack = &context;
	hb_value_encode(column->codec, hb_bytes_to_datum(&codec, version->cell.bytes),
					&version->cell);
	error_context_stack = context.previous;
}

/* Restate a version for the new schema; false if that has no place for it. */
static bool
translate(const HbSchema *old, const HbSchema *new, HbVersion *version)
{
	int column = version->column;
	int taker = -1;

	if (version->family < 0)
		return true;
	if (column < 0)
	{
		version->family = follow_family(old, version->family, new);
		return version->family >= 0;
	}

	version->family = hb_cells_follow_family(old, column, new);
	if (old->layout.columns[column].wide)
		taker = hb_layout_find_column(&new->layout, version->family, version->qualifier);
	version->column = taker >= 0 ? taker : hb_cells_follow_column(old, column, new);
	if (taker >= 0 && version->kind == HB_VERSION_PUT)
		convert_member(new, version);
	return version->column >= 0;
}

static bool
has_bytes(const HbLayout *layout, const HbVersion *version)
{
	return version->kind == HB_VERSION_PUT &&
		   layout->columns[version->column].type == HB_BYTES;
}

/* A spooled row is an object: the key, then each version and what it points to. */
static void
spool_row(Pass *pass, HbSlice key, const HbSchema *old, const HbSchema *new,
		  MemoryContext scratch, HbTapeBuffer *spool)
{
	static const HbSlice nothing = {"", 0};
	const HbVersion *versions;
	int count = hb_cell_scan_retained(pass->scan, &versions);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	StringInfoData row;

	initStringInfo(&row);
	hb_object_append(&row, key, nothing);
	for (int i = 0; i < count; i++)
	{
		HbVersion version = versions[i];

		CHECK_FOR_INTERRUPTS();
		if (!translate(old, new, &version))
			continue;
		hb_object_append(&row, hb_slice((char *) &version, sizeof(version)), nothing);
		hb_object_append(&row, version.qualifier.data ? version.qualifier : nothing,
						 has_bytes(&new->layout, &version) ? version.cell.bytes : nothing);
	}
	MemoryContextSwitchTo(caller);
	hb_tape_write(spool, hb_buffer_slice(&row));
	MemoryContextReset(scratch);
}

static void
insert_spooled(HbInserter *inserter, const HbLayout *layout, HbSlice row)
{
	HbVersion *versions = palloc(row.len);
	int count = 0;
	HbSlice key;
	HbSlice header;
	HbSlice value;

	(void) hb_object_next(&row, &key, &value);
	while (hb_object_next(&row, &header, &value))
	{
		HbVersion *version = memcpy(&versions[count++], header.data, sizeof(HbVersion));

		(void) hb_object_next(&row, &version->qualifier, &value);
		if (version->column >= 0 && !layout->columns[version->column].wide)
			version->qualifier = layout->columns[version->column].qualifier;
		if (has_bytes(layout, version))
			version->cell.bytes = value;
	}
	if (count > 0)
		hb_insert_versions(inserter, key, versions, count);
	pfree(versions);
}

/* The store is empty, and each key comes once. */
static bool
refuse_conflict(HbConflict *conflict, void *arg)
{
	elog(ERROR, "duplicate key while rewriting an hbase_fdw table");
}

static void
unspool(const HbSchema *schema, HbTape tape)
{
	HbTable table = open_store(schema, RowExclusiveLock);
	HbInsertOptions options = {.cid = GetCurrentCommandId(true),
							   .on_conflict = refuse_conflict};
	HbLayout unfed = *table.layout;
	HbInserter *inserter;
	HbTapeBuffer spool;
	HbSlice row;

	/* Subscribers have these rows already. */
	unfed.feed = NULL;
	inserter = hb_insert_begin(&(HbTable){table.store, &unfed}, &options);
	hb_tape_open(&spool, tape);
	while (hb_tape_read(&spool, &row))
	{
		CHECK_FOR_INTERRUPTS();
		insert_spooled(inserter, &schema->layout, row);
	}
	hb_tape_close(&spool);
	hb_insert_end(inserter);
	relation_close(table.store, NoLock);
	CommandCounterIncrement();
}

void
hb_cells_rewrite(const HbSchema *old)
{
	const HbSchema *new = hb_ddl_schema(old->relid);
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw rewrite",
												  ALLOCSET_DEFAULT_SIZES);
	HbTape tape = {OpenTemporaryFile(false)};
	HbTapeBuffer spool;
	Pass pass = {0};
	HbSlice key;

	hb_tape_open(&spool, tape);
	begin_pass(&pass, old);
	while (next_row(&pass, &key))
		spool_row(&pass, key, old, new, scratch, &spool);
	end_pass(&pass);
	tape = hb_tape_finish(&spool);

	hb_rows_discard(old->relid);
	unspool(new, tape);
	FileClose(tape.file);
	MemoryContextDelete(scratch);
}
