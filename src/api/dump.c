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
#include "miscadmin.h"
#include "region/scan.h"
#include "schema/tuple.h"
#include "utils/array.h"
#include "utils/builtins.h"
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

/* The attributes of one entry, by attnum - 1. */
typedef struct Decoded
{
	Datum *values;
	bool *isnull;
} Decoded;

typedef struct DumpScan
{
	TableScanDescData base;
	MemoryContext context;
	double rows_per_page; /* for ANALYZE */

	/* The rest is set only when scanning a bound store. */
	HbRelation *hrel;
	HbScan *scan;
	FmgrInfo *output; /* by attnum - 1 */
	text **names;	  /* per column; NULL for those that are not dumped */
	Datum *elements;  /* room for a row's key or cells */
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
	const HbLayout *layout = &schema->layout;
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

	dump->names = palloc(layout->ncolumns * sizeof(text *));
	for (int c = 0; c < layout->ncolumns; c++)
	{
		char *name = hb_dumpform_name(schema, c);

		dump->names[c] = name ? cstring_to_text(name) : NULL;
	}

	dump->elements = palloc(Max(layout->nparts, 2 * layout->ncolumns) * sizeof(Datum));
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
		dump->scan = hb_scan_begin(&dump->hrel->table, snapshot, NULL);
		prepare_output(dump);
	}
	MemoryContextSwitchTo(caller);
	return &dump->base;
}

static Decoded
decode_entry(const DumpScan *dump, HbSlice key, const HbEntry *entry)
{
	int natts = dump->hrel->schema->natts;
	Decoded decoded = {palloc(natts * sizeof(Datum)), palloc(natts * sizeof(bool))};

	hb_tuple_from_cells(dump->hrel, key, entry->cells, decoded.values, decoded.isnull);
	return decoded;
}

static Datum
attr_text(DumpScan *dump, const Decoded *decoded, AttrNumber attnum)
{
	return CStringGetTextDatum(OutputFunctionCall(&dump->output[attnum - 1],
												  decoded->values[attnum - 1]));
}

static Datum
elements_array(DumpScan *dump, int count)
{
	return PointerGetDatum(construct_array(dump->elements, count, TEXTOID,
										   -1, false, TYPALIGN_INT));
}

static Datum
format_key(DumpScan *dump, const Decoded *current)
{
	const HbSchema *schema = dump->hrel->schema;

	for (int p = 0; p < schema->layout.nparts; p++)
		dump->elements[p] = attr_text(dump, current, schema->key[p].attnum);
	return elements_array(dump, schema->layout.nparts);
}

static Datum
format_cells(DumpScan *dump, const HbEntry *entry, const Decoded *current)
{
	const HbSchema *schema = dump->hrel->schema;
	int count = 0;

	for (int c = 0; c < schema->layout.ncolumns; c++)
	{
		if (dump->names[c] == NULL || !entry->cells[c].present)
			continue;
		dump->elements[count++] = PointerGetDatum(dump->names[c]);
		dump->elements[count++] = attr_text(dump, current, schema->columns[c].attnum);
	}
	return elements_array(dump, count);
}

/* A zero value is NULL. */
static ArrayBuildState *
add_item(ArrayBuildState *history, const char *kind, const text *name,
		 TimestampTz ts, Datum value)
{
	Datum stamp = DirectFunctionCall1(timestamptz_out, TimestampTzGetDatum(ts));
	Datum item[HB_HISTORY_NFIELDS] = {
		[HB_HISTORY_KIND] = CStringGetTextDatum(kind),
		[HB_HISTORY_NAME] = PointerGetDatum(name),
		[HB_HISTORY_TS] = CStringGetTextDatum(DatumGetCString(stamp)),
		[HB_HISTORY_VALUE] = value,
	};

	if (history == NULL)
		history = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	for (int i = 0; i < HB_HISTORY_NFIELDS; i++)
		accumArrayResult(history, item[i], item[i] == (Datum) 0, TEXTOID,
						 CurrentMemoryContext);
	return history;
}

/*
 * NULL if there is nothing to tell.  Items go column by column, so that they
 * do not show how the engine happened to group versions into entries.
 */
static ArrayBuildState *
format_history(DumpScan *dump, const HbEntry *entries, const Decoded *decoded,
			   int nentries)
{
	const HbSchema *schema = dump->hrel->schema;
	ArrayBuildState *history = NULL;

	for (int c = 0; c < schema->layout.ncolumns; c++)
	{
		const HbCell *cell = &entries[0].cells[c];

		if (dump->names[c] == NULL)
			continue;
		if (cell->present && cell->ts != entries[0].ts)
			history = add_item(history, HB_HISTORY_CURRENT, dump->names[c],
							   cell->ts, (Datum) 0);
		for (int e = 1; e < nentries; e++)
		{
			CHECK_FOR_INTERRUPTS();
			cell = &entries[e].cells[c];
			if (cell->present)
				history = add_item(history, HB_HISTORY_VERSION, dump->names[c], cell->ts,
								   attr_text(dump, &decoded[e], schema->columns[c].attnum));
		}
	}
	return history;
}

static void
format_row(DumpScan *dump, const HbEntry *entries, int nentries, DumpRow *row)
{
	Decoded *decoded = palloc(nentries * sizeof(Decoded));
	ArrayBuildState *history;

	decoded[0] = decode_entry(dump, entries[0].key, &entries[0]);
	for (int e = 1; e < nentries; e++)
		decoded[e] = decode_entry(dump, entries[0].key, &entries[e]);
	history = format_history(dump, entries, decoded, nentries);

	*row = (DumpRow){.isnull[HB_STORE_HISTORY] = history == NULL};
	row->values[HB_STORE_ROWKEY] = format_key(dump, &decoded[0]);
	row->values[HB_STORE_TS] = TimestampTzGetDatum(entries[0].ts);
	row->values[HB_STORE_CELLS] = format_cells(dump, &entries[0], &decoded[0]);
	if (history != NULL)
		row->values[HB_STORE_HISTORY] = makeMdArrayResult(history, 1, &history->nelems,
														  (int[]){1},
														  CurrentMemoryContext, false);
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
		hb_scan_seek(dump->scan, &everything, 1, false);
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
		const HbEntry *entries;
		int nentries = hb_scan_next_history(dump->scan, &entries);

		CHECK_FOR_INTERRUPTS();
		if (nentries > 0)
			format_row(dump, entries, nentries, &dump->rows[dump->nrows++]);
		else
			dump->exhausted = true;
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
		hb_scan_end(dump->scan);
		hb_am_close_table(dump->hrel);
	}
	if (scan->rs_flags & SO_TEMP_SNAPSHOT)
		UnregisterSnapshot(scan->rs_snapshot);
	MemoryContextDelete(dump->context);
}
