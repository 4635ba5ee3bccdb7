/*
 * dump.c
 *		Scanning a store: the table's rows, in key order, in the dump form.
 *
 * Each row of the store holds the lines of many keys: see schema/lines.h.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "api/salvage.h"
#include "api/store.h"
#include "miscadmin.h"
#include "region/cells.h"
#include "schema/lines.h"
#include "schema/publication.h"
#include "store/ranges.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

typedef struct DumpScan
{
	TableScanDescData base;
	MemoryContext context;
	double rows_per_page; /* for ANALYZE */

	/* The rest is set only when scanning a bound store. */
	HbRelation *hrel;
	HbCellQuery query;
	HbCellScan *scan;
	HbLineWriter *writer;
	bool withheld; /* not even the keys are to be sent */
	bool started;
	bool exhausted;
} DumpScan;

TableScanDesc
hb_dump_begin(Relation store, Snapshot snapshot, int nkeys,
			  struct ScanKeyData *keys, ParallelTableScanDesc parallel, uint32 flags)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw dump",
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
		/* Only a subscriber's first copy comes over a replication connection. */
		bool copying = hb_serves_replication();

		dump->query.filter = HB_CURRENT_VERSIONS;
		dump->scan = hb_cell_scan_begin(&dump->hrel->table, snapshot, &dump->query);
		dump->writer = hb_lines_create(
			dump->hrel->schema, HB_LINES_TERSE | (copying ? HB_LINES_REPLICATED : 0));
		dump->withheld = copying && hb_replicated_families(dump->hrel->table.layout) == 0;
	}
	MemoryContextSwitchTo(caller);
	return &dump->base;
}

/* Of the processes in a parallel scan, the first to ask reads everything. */
static void
start_scan(DumpScan *dump)
{
	ParallelBlockTableScanDesc shared = (ParallelBlockTableScanDesc) dump->base.rs_parallel;
	const HbRange *ranges = &hb_all_keys;
	int nranges = 1;

	dump->started = true;
	dump->exhausted = shared && pg_atomic_fetch_add_u64(&shared->phs_nallocated, 1) > 0;
	if (dump->exhausted)
		return;
	if (hb_salvage)
	{
		MemoryContext caller = MemoryContextSwitchTo(dump->context);

		ranges =
			hb_salvage_ranges(dump->hrel, dump->base.rs_snapshot, &dump->query, &nranges);
		MemoryContextSwitchTo(caller);
	}
	hb_cell_scan_seek(dump->scan, ranges, nranges, false);
}

static void
fill_row(DumpScan *dump)
{
	while (!dump->exhausted && !hb_lines_full(dump->writer))
	{
		const HbVersion *versions;
		HbSlice key;
		int count;

		CHECK_FOR_INTERRUPTS();
		dump->exhausted = !hb_cell_scan_row(dump->scan, &key);
		count = dump->exhausted ? 0 : hb_cell_scan_retained(dump->scan, &versions);
		if (count > 0)
			hb_lines_add_retained(dump->writer, key, versions, count);
	}
}

bool
hb_dump_next(TableScanDesc scan, ScanDirection direction, TupleTableSlot *slot)
{
	DumpScan *dump = (DumpScan *) scan;

	if (ScanDirectionIsBackward(direction))
		hb_am_refuse(scan->rs_rd, "scan backward in");

	ExecClearTuple(slot);
	if (dump->hrel == NULL || dump->withheld)
		return false;
	if (!dump->started)
		start_scan(dump);
	fill_row(dump);
	if (!hb_lines_finish(dump->writer, HB_ACTION_LOAD, slot->tts_values))
		return false;
	memset(slot->tts_isnull, false, HB_STORE_NATTS * sizeof(bool));
	ExecStoreVirtualTuple(slot);
	return true;
}

void
hb_dump_rescan(TableScanDesc scan, struct ScanKeyData *keys, bool set_params,
			   bool allow_strategy, bool allow_sync, bool allow_pagemode)
{
	((DumpScan *) scan)->started = false;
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
