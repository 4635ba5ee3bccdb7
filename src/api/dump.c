/*
 * dump.c
 *		Scanning a store: the table's rows, in key order, in the dump form.
 *
 * Rows are converted a batch at a time, so that the settings are pinned once
 * for many rows and never while the caller's code runs.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "api/dumpform.h"
#include "api/store.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "region/cells.h"
#include "schema/escape.h"
#include "schema/keycodec.h"
#include "schema/rowkey.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#define BATCH_ROWS 1000
#define BATCH_BYTES (1024 * 1024)

typedef struct DumpRow
{
	Datum values[HB_STORE_NATTS];
	bool isnull[HB_STORE_NATTS];
} DumpRow;

typedef struct DumpScan
{
	TableScanDescData base;
	MemoryContext context;
	double rows_per_page; /* for ANALYZE */

	/* The rest is set only when scanning a bound store. */
	HbRelation *hrel;
	HbCellQuery query;
	HbCellScan *scan;
	FmgrInfo *output; /* by attnum - 1 */
	HbSlice *names;	  /* per column */
	HbSlice key;	  /* of the row being converted */
	StringInfoData name;
	StringInfoData array; /* the elements of the one being built */
	int nelements;
	bool started;
	bool exhausted;

	MemoryContext batch_context;
	DumpRow *rows;
	int nrows;
	int next;
} DumpScan;

static void
prepare_output(DumpScan *dump)
{
	const HbSchema *schema = dump->hrel->schema;
	TupleDesc desc = RelationGetDescr(dump->hrel->rel);

	dump->output = palloc(schema->natts * sizeof(FmgrInfo));
	for (int i = 0; i < schema->natts; i++)
	{
		Oid function;
		bool varlena;

		if (schema->field_of[i] < 0)
			continue;
		getTypeOutputInfo(TupleDescAttr(desc, i)->atttypid, &function, &varlena);
		fmgr_info(function, &dump->output[i]);
	}

	dump->names = hb_dumpform_names(schema);
	initStringInfo(&dump->name);
	initStringInfo(&dump->array);
	dump->rows = palloc(BATCH_ROWS * sizeof(DumpRow));
	dump->batch_context = AllocSetContextCreate(dump->context, "hbase dump batch",
												ALLOCSET_DEFAULT_SIZES);
}

TableScanDesc
hb_dump_begin(Relation store, Snapshot snapshot, int nkeys,
			  struct ScanKeyData *keys, ParallelTableScanDesc parallel, uint32 flags)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "hbase dump",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	DumpScan *dump = palloc0(sizeof(DumpScan));

	dump->base.rs_rd = store;
	dump->base.rs_snapshot = snapshot;
	dump->base.rs_flags = flags;
	dump->base.rs_parallel = parallel;
	dump->context = context;

	if (flags & SO_TYPE_ANALYZE)
	{
		BlockNumber pages = RelationGetNumberOfBlocks(store);

		dump->rows_per_page = hb_am_estimate_rows(store) / Max(pages, 1);
	}
	else if (nkeys > 0 || !IsMVCCSnapshot(snapshot))
		hb_am_refuse(store, "search");
	else
		dump->hrel = hb_am_open_table(store);

	if (dump->hrel != NULL)
	{
		dump->query.filter = HB_CURRENT_VERSIONS;
		dump->scan = hb_cell_scan_begin(&dump->hrel->table, snapshot, &dump->query);
		prepare_output(dump);
	}
	MemoryContextSwitchTo(caller);
	return &dump->base;
}

/*
 * Add an element to the array, and return where its bytes go.  Arrays are built
 * in place because construct_array would need a palloc and a copy for each.
 */
static char *
add_element(DumpScan *dump, size_t len)
{
	size_t size = INTALIGN(VARHDRSZ + len);
	char *element;

	if (dump->array.len + size > MaxAllocSize - ARR_OVERHEAD_NONULLS(2))
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row of table \"%s\" is too big to dump",
					   RelationGetRelationName(dump->hrel->rel)),
				errdetail("The cells and versions of key %s take over 1 GB as text.",
						  hb_rowkey_describe(dump->hrel->schema, dump->key)),
				errhint("Use a physical backup, or spread the values over several rows."));
	enlargeStringInfo(&dump->array, (int) size);
	element = dump->array.data + dump->array.len;
	memset(element + size - sizeof(int32), 0, sizeof(int32));
	SET_VARSIZE(element, VARHDRSZ + len);
	dump->array.len += (int) size;
	dump->nelements++;
	return VARDATA(element);
}

static void
add_text(DumpScan *dump, HbSlice text)
{
	memcpy(add_element(dump, text.len), text.data, text.len);
}

static void
add_string(DumpScan *dump, const char *string)
{
	add_text(dump, hb_slice(string, strlen(string)));
}

/* With a width, the array has two dimensions. */
static Datum
finish_array(DumpScan *dump, int width)
{
	int ndim = dump->nelements == 0 ? 0 : 1 + (width > 0);
	size_t size = ARR_OVERHEAD_NONULLS(ndim) + dump->array.len;
	ArrayType *array = palloc(size);

	*array = (ArrayType){.ndim = ndim, .elemtype = TEXTOID};
	SET_VARSIZE(array, size);
	for (int i = 0; i < ndim; i++)
	{
		ARR_DIMS(array)
		[i] = i == 0 ? dump->nelements / Max(width, 1) : width;
		ARR_LBOUND(array)
		[i] = 1;
	}
	memcpy(ARR_DATA_PTR(array), dump->array.data, dump->array.len);
	dump->array.len = dump->nelements = 0;
	return PointerGetDatum(array);
}

static void
add_datum(DumpScan *dump, AttrNumber attnum, Datum value)
{
	add_string(dump, OutputFunctionCall(&dump->output[attnum - 1], value));
}

static void
add_member_value(DumpScan *dump, HbSlice bytes)
{
	char *hex;

	if (!hb_has_hex_prefix(bytes) && pg_verifymbstr(bytes.data, (int) bytes.len, true))
	{
		add_text(dump, bytes);
		return;
	}
	hex = add_element(dump, HB_HEX_PREFIX_LENGTH + 2 * (size_t) bytes.len);
	for (int i = 0; i < HB_HEX_PREFIX_LENGTH; i++)
		hex[i] = HB_HEX_PREFIX[i];
	hex_encode(bytes.data, bytes.len, hex + HB_HEX_PREFIX_LENGTH);
}

static void
add_value(DumpScan *dump, const HbVersion *put)
{
	const HbSchema *schema = dump->hrel->schema;
	const HbColumnAttr *column = &schema->columns[put->column];

	if (schema->layout.columns[put->column].wide)
		add_member_value(dump, put->cell.bytes);
	else if (dump->output[column->attnum - 1].fn_oid == F_TEXTOUT)
		add_text(dump, put->cell.bytes);
	else
		add_datum(dump, column->attnum, hb_value_decode(column->codec, &put->cell));
}

static void
add_name(DumpScan *dump, const HbVersion *version)
{
	const HbLayout *layout = &dump->hrel->schema->layout;

	if (version->column < 0)
		add_string(dump, version->family < 0 ? "" : layout->families[version->family].name);
	else if (!layout->columns[version->column].wide)
		add_text(dump, dump->names[version->column]);
	else
	{
		resetStringInfo(&dump->name);
		appendStringInfoString(&dump->name, dump->names[version->column].data);
		hb_escape_text(version->qualifier, &dump->name);
		add_text(dump, hb_slice(dump->name.data, dump->name.len));
	}
}

static void
add_item(DumpScan *dump, const HbVersion *version)
{
	add_string(dump, hb_history_kinds[version->kind]);
	add_name(dump, version);
	add_string(dump, DatumGetCString(DirectFunctionCall1(
						 timestamptz_out, TimestampTzGetDatum(version->cell.ts))));
	add_string(dump, version->ttl > 0 ? psprintf(INT64_FORMAT, version->ttl) : "");
	if (version->kind == HB_VERSION_PUT)
		add_value(dump, version);
	else
		add_string(dump, "");
}

/* A row's versions, without its HB_VERSION_ROW. */
typedef struct Versions
{
	const HbVersion *items;
	int count;
	int64 ts;	/* of the row; HB_UNSTAMPED if it has none */
	int recent; /* no marker of the row or a family is here or later */
} Versions;

/* Does it go with ts rather than into history?  Then it is written last. */
static bool
goes_with_row(const Versions *versions, int i)
{
	const HbVersion *put = &versions->items[i];

	if (i < versions->recent || put->kind != HB_VERSION_PUT ||
		put->cell.ts != versions->ts || put->ttl > 0)
		return false;
	return i + 1 == versions->count || put[1].column != put->column ||
		   (put->qualifier.data && !hb_slice_equal(put[1].qualifier, put->qualifier));
}

static Datum
format_key(DumpScan *dump, const Versions *versions)
{
	const HbSchema *schema = dump->hrel->schema;
	HbCell parts[HB_MAX_KEY_PARTS];

	hb_key_split(&schema->layout, dump->key, parts);
	for (int p = 0; p < schema->layout.nparts; p++)
	{
		const HbKeyAttr *attr = &schema->key[p];
		const HbVersion *exact = NULL;

		for (int i = versions->recent; attr->exact_column >= 0 && i < versions->count; i++)
			if (versions->items[i].column == attr->exact_column &&
				goes_with_row(versions, i))
				exact = &versions->items[i];
		if (exact)
			add_value(dump, exact);
		else
			add_datum(dump, attr->attnum,
					  hb_key_decode(attr, &schema->layout.parts[p], &parts[p]));
	}
	return finish_array(dump, 0);
}

static void
format_row(DumpScan *dump, const HbVersion *items, int count, DumpRow *row)
{
	bool marked = items[count - 1].kind == HB_VERSION_ROW;
	Versions versions = {items, count - marked,
						 marked ? items[count - 1].cell.ts : HB_UNSTAMPED};

	for (int i = 0; i < versions.count; i++)
		if (hb_is_broad_marker(&items[i]))
			versions.recent = i + 1;

	*row = (DumpRow){.isnull[HB_STORE_TS] = !marked};
	row->values[HB_STORE_ROWKEY] = format_key(dump, &versions);
	row->values[HB_STORE_TS] = TimestampTzGetDatum(versions.ts);

	for (int i = 0; i < versions.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!goes_with_row(&versions, i))
			add_item(dump, &items[i]);
	}
	row->isnull[HB_STORE_HISTORY] = dump->nelements == 0;
	if (dump->nelements > 0)
		row->values[HB_STORE_HISTORY] = finish_array(dump, HB_HISTORY_NFIELDS);

	for (int i = versions.recent; i < versions.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (items[i].qualifier.data == NULL || !goes_with_row(&versions, i))
			continue;
		add_name(dump, &items[i]);
		add_value(dump, &items[i]);
	}
	row->values[HB_STORE_CELLS] = finish_array(dump, 0);
}

/* Of the processes in a parallel scan, the first to ask reads everything. */
static void
start_scan(DumpScan *dump)
{
	static const HbRange everything = {.start = {"", 0}};
	ParallelBlockTableScanDesc shared = (ParallelBlockTableScanDesc) dump->base.rs_parallel;

	dump->started = true;
	dump->exhausted = shared && pg_atomic_fetch_add_u64(&shared->phs_nallocated, 1) > 0;
	if (!dump->exhausted)
		hb_cell_scan_seek(dump->scan, &everything, 1, false);
}

static void
fill_batch(DumpScan *dump)
{
	MemoryContext caller = MemoryContextSwitchTo(dump->batch_context);
	int level = hb_settings_pin();

	MemoryContextReset(dump->batch_context);
	dump->nrows = dump->next = 0;
	while (!dump->exhausted && dump->nrows < BATCH_ROWS &&
		   MemoryContextMemAllocated(dump->batch_context, false) < BATCH_BYTES)
	{
		const HbVersion *versions;
		int count;

		CHECK_FOR_INTERRUPTS();
		dump->exhausted = !hb_cell_scan_row(dump->scan, &dump->key);
		count = dump->exhausted ? 0 : hb_cell_scan_retained(dump->scan, &versions);
		if (count > 0)
			format_row(dump, versions, count, &dump->rows[dump->nrows++]);
	}
	hb_settings_unpin(level);
	MemoryContextSwitchTo(caller);
}

bool
hb_dump_next(TableScanDesc scan, ScanDirection direction, TupleTableSlot *slot)
{
	DumpScan *dump = (DumpScan *) scan;
	const DumpRow *row;

	if (ScanDirectionIsBackward(direction))
		hb_am_refuse(scan->rs_rd, "scan backward in");

	ExecClearTuple(slot);
	if (dump->hrel == NULL)
		return false;
	if (!dump->started)
		start_scan(dump);
	if (dump->next == dump->nrows && !dump->exhausted)
		fill_batch(dump);
	if (dump->next == dump->nrows)
		return false;

	row = &dump->rows[dump->next++];
	memcpy(slot->tts_values, row->values, sizeof(row->values));
	memcpy(slot->tts_isnull, row->isnull, sizeof(row->isnull));
	ExecStoreVirtualTuple(slot);
	return true;
}

void
hb_dump_rescan(TableScanDesc scan, struct ScanKeyData *keys, bool set_params,
			   bool allow_strategy, bool allow_sync, bool allow_pagemode)
{
	DumpScan *dump = (DumpScan *) scan;

	dump->started = false;
	dump->nrows = dump->next = 0;
}

/*
 * ANALYZE calls this for each page that it samples.  Statistics on the dump
 * form would serve no one, so it gets no rows, only the page's share of their
 * number: that keeps reltuples right.
 */
bool
hb_dump_analyze(TableScanDesc scan, TransactionId oldest_xmin, double *live,
				double *dead, TupleTableSlot *slot)
{
	*live += ((DumpScan *) scan)->rows_per_page;
	return false;
}

void
hb_dump_end(TableScanDesc scan)
{
	DumpScan *dump = (DumpScan *) scan;

	if (dump->hrel != NULL)
	{
		hb_cell_scan_end(dump->scan);
		hb_am_close_table(dump->hrel);
	}
	if (scan->rs_flags & SO_TEMP_SNAPSHOT)
		UnregisterSnapshot(scan->rs_snapshot);
	MemoryContextDelete(dump->context);
}
