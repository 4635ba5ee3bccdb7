/*
 * history.c
 *		hbase.history: a typed row as it stood after each retained write.
 *
 * Each state is a read whose time range ends at that write, so what it shows
 * is what hbase.get would, under whichever delete rule the families have.
 */
#include "postgres.h"

#include "api/call.h"
#include "api/key.h"
#include "funcapi.h"
#include "lib/qunique.h"
#include "miscadmin.h"
#include "region/cells.h"
#include "schema/tuple.h"
#include "store/object.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

typedef struct Moment
{
	int64 ts;
	bool row_deleted;
} Moment;

typedef struct History
{
	const HbRelation *hrel;
	HbRange range;
	HbCell *key_cells; /* per column: those that only serve the key */
	Moment *moments;   /* newest first */
	size_t nmoments;
	int64 last_written; /* by SQL, whose rows exist even without cells */
} History;

PG_FUNCTION_INFO_V1(hb_sql_history);

static int
compare_times(const void *a, const void *b)
{
	return timestamptz_cmp_internal(((const Moment *) b)->ts, ((const Moment *) a)->ts);
}

/* Of one time, a deletion of the row comes first, and so is the one that is kept. */
static int
compare_moments(const void *a, const void *b)
{
	int order = compare_times(a, b);

	return order != 0 ?
			   order :
			   ((const Moment *) b)->row_deleted - ((const Moment *) a)->row_deleted;
}

/* On the row, or NULL if there is none. */
static HbCellScan *
open_row(const History *history, const HbCellQuery *query)
{
	HbCellScan *scan =
		hb_cell_scan_begin(&history->hrel->table, GetActiveSnapshot(), query);
	HbSlice key;

	hb_cell_scan_seek(scan, &history->range, 1, false);
	if (hb_cell_scan_row(scan, &key))
		return scan;
	hb_cell_scan_end(scan);
	return NULL;
}

static HbCell
copy_cell(const HbColumn *column, HbCell cell)
{
	if (column->type == HB_BYTES)
		cell.bytes = hb_slice_copy(cell.bytes);
	cell.present = true;
	return cell;
}

static void
find_moments(History *history)
{
	const HbLayout *layout = &history->hrel->schema->layout;
	HbCellQuery query = {{PG_INT32_MAX, PG_INT64_MIN, PG_INT64_MAX}};
	HbCellScan *scan = open_row(history, &query);
	const HbVersion *versions;
	int count;

	if (scan == NULL)
		return;
	count = hb_cell_scan_retained(scan, &versions);
	history->key_cells = palloc0(layout->ncolumns * sizeof(HbCell));
	history->moments = palloc_extended(count * sizeof(Moment), MCXT_ALLOC_HUGE);
	for (int i = 0; i < count; i++)
	{
		const HbVersion *version = &versions[i];

		history->moments[i] =
			(Moment){version->cell.ts, version->kind == HB_VERSION_DELETE_ROW};
		if (version->kind == HB_VERSION_ROW)
			history->last_written = Max(history->last_written, version->cell.ts);
		if (version->kind == HB_VERSION_PUT &&
			layout->columns[version->column].qualifier.data == NULL)
			history->key_cells[version->column] =
				copy_cell(&layout->columns[version->column], version->cell);
	}
	hb_cell_scan_end(scan);

	qsort(history->moments, count, sizeof(Moment), compare_moments);
	history->nmoments = qunique(history->moments, count, sizeof(Moment), compare_times);
}

/* Fill in the cells that the row had at ts; false if it had none. */
static bool
read_cells(const History *history, int64 ts, HbCell *cells)
{
	const HbLayout *layout = &history->hrel->schema->layout;
	HbCellQuery query = {{1, PG_INT64_MIN, ts + 1}};
	HbCellScan *scan = open_row(history, &query);
	StringInfo *objects = palloc0(layout->ncolumns * sizeof(StringInfo));
	const HbVersion *version;
	bool found = false;

	if (scan == NULL)
		return false;
	while ((version = hb_cell_scan_next(scan)) != NULL)
	{
		int column = version->column;

		CHECK_FOR_INTERRUPTS();
		found = true;
		if (!layout->columns[column].wide)
		{
			cells[column] = copy_cell(&layout->columns[column], version->cell);
			continue;
		}
		if (objects[column] == NULL)
			objects[column] = makeStringInfo();
		hb_object_append(objects[column], version->qualifier, version->cell.bytes);
		cells[column] =
			(HbCell){.bytes = hb_buffer_slice(objects[column]),
					 .present = true};
	}
	hb_cell_scan_end(scan);
	return found;
}

static void
store_moment(const History *history, const Moment *moment, ReturnSetInfo *result)
{
	const HbRelation *hrel = history->hrel;
	Size size = hrel->schema->layout.ncolumns * sizeof(HbCell);
	HbCell *cells = memcpy(palloc(size), history->key_cells, size);
	Datum values[2] = {TimestampTzGetDatum(moment->ts)};
	bool is_sql_row = moment->ts <= history->last_written && !moment->row_deleted;
	bool isnull[2] = {false, !read_cells(history, moment->ts, cells) && !is_sql_row};

	if (!isnull[1])
	{
		TupleTableSlot *slot =
			MakeSingleTupleTableSlot(RelationGetDescr(hrel->rel), &TTSOpsVirtual);

		hb_slot_from_cells(hrel, history->range.start, cells, slot);
		values[1] = ExecFetchSlotHeapTupleDatum(slot);
		ExecDropSingleTupleTableSlot(slot);
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, isnull);
}

static Oid
table_of_argument(FunctionCallInfo fcinfo)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Oid relid = get_typ_typrelid(type);

	if (!OidIsValid(relid))
		ereport(ERROR,
				errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("type %s is not the row type of a table", format_type_be(type)),
				errhint("Name the table as in hbase.history(NULL::calls, ...)."));
	return relid;
}

Datum
hb_sql_history(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = hb_call_begin(table_of_argument(fcinfo), HB_ACCESS_READ);
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw history",
												  ALLOCSET_DEFAULT_SIZES);
	History history = {hrel, .last_written = PG_INT64_MIN};
	MemoryContext caller;
	HbSlice key;

	hb_call_require(hrel, ACL_SELECT, &(HbVersion){.family = -1, .column = -1});
	InitMaterializedSRF(fcinfo, 0);
	key = hb_key_from_arguments(hrel, fcinfo, 1, true);
	if (key.data != NULL)
	{
		history.range = hb_range_of_key(hb_slice_copy(key));
		find_moments(&history);
	}

	caller = MemoryContextSwitchTo(scratch);
	for (size_t i = 0; i < history.nmoments; i++)
	{
		CHECK_FOR_INTERRUPTS();
		store_moment(&history, &history.moments[i], (ReturnSetInfo *) fcinfo->resultinfo);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	hb_call_end(hrel);
	return (Datum) 0;
}
