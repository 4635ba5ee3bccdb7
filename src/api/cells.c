/*
 * cells.c
 *		The SQL functions that read and write cells: arguments in, results out.
 *
 * They are not strict.  NULL for an optional argument means its default, and
 * for a write's other arguments it is an error rather than a write not made.
 */
#include "postgres.h"

#include "api/mutate.h"
#include "api/reader.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "schema/options.h"
#include "schema/valuecodec.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

/* The years 1 to 9999, so that no ttl can take a timestamp out of range. */
#define EARLIEST_TS (-730119 * USECS_PER_DAY)
#define LATEST_TS (2921940 * USECS_PER_DAY - 1)

PG_FUNCTION_INFO_V1(hb_sql_put);
PG_FUNCTION_INFO_V1(hb_sql_delete);
PG_FUNCTION_INFO_V1(hb_sql_increment);
PG_FUNCTION_INFO_V1(hb_sql_append);
PG_FUNCTION_INFO_V1(hb_sql_check_and_put);
PG_FUNCTION_INFO_V1(hb_sql_check_and_delete);
PG_FUNCTION_INFO_V1(hb_sql_get);
PG_FUNCTION_INFO_V1(hb_sql_scan);

static Datum
required(FunctionCallInfo fcinfo, int n, const char *name)
{
	if (PG_ARGISNULL(n))
		ereport(ERROR,
				errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name),
				strcmp(name, "value") == 0 ? errhint("Use hbase.delete to clear a cell.") : 0);
	return PG_GETARG_DATUM(n);
}

static HbSlice
required_bytes(FunctionCallInfo fcinfo, int n, const char *name)
{
	return hb_varlena_payload(required(fcinfo, n, name));
}

static HbSlice
optional_bytes(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? hb_slice(NULL, 0) : hb_varlena_payload(PG_GETARG_DATUM(n));
}

static bool
optional_flag(FunctionCallInfo fcinfo, int n)
{
	return !PG_ARGISNULL(n) && PG_GETARG_BOOL(n);
}

static int64
optional_ts(FunctionCallInfo fcinfo, int n)
{
	if (PG_ARGISNULL(n))
		return HB_UNSTAMPED;
	if (PG_GETARG_TIMESTAMPTZ(n) < EARLIEST_TS || PG_GETARG_TIMESTAMPTZ(n) > LATEST_TS)
		ereport(ERROR,
				errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("a cell's timestamp must be in the years 1 to 9999"));
	return PG_GETARG_TIMESTAMPTZ(n);
}

static int64
optional_ttl(FunctionCallInfo fcinfo, int n)
{
	const Interval *ttl;
	int64 duration;

	if (PG_ARGISNULL(n))
		return 0;
	ttl = PG_GETARG_INTERVAL_P(n);
	duration = hb_duration(ttl->month, ttl->day, ttl->time);
	if (duration == 0)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ttl must be above zero and at most %d years", HB_MAX_DURATION_YEARS));
	return duration;
}

static HbRelation *
begin_call(FunctionCallInfo fcinfo, HbAccess access)
{
	return hb_call_begin(DatumGetObjectId(required(fcinfo, 0, "tbl")), access);
}

Datum
hb_sql_put(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = begin_call(fcinfo, HB_ACCESS_WRITE);
	HbSlice key = required_bytes(fcinfo, 1, "rowkey");
	HbSlice name = required_bytes(fcinfo, 2, "col");
	HbSlice value = required_bytes(fcinfo, 3, "value");
	int64 ts = optional_ts(fcinfo, 4);

	hb_cell_put(hrel, key, name, value, ts, optional_ttl(fcinfo, 5));
	hb_call_end(hrel);
	PG_RETURN_VOID();
}

Datum
hb_sql_delete(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = begin_call(fcinfo, HB_ACCESS_WRITE);
	HbSlice key = required_bytes(fcinfo, 1, "rowkey");

	hb_cell_delete(hrel, key, optional_bytes(fcinfo, 2), optional_ts(fcinfo, 3),
				   optional_flag(fcinfo, 4));
	hb_call_end(hrel);
	PG_RETURN_VOID();
}

Datum
hb_sql_increment(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = begin_call(fcinfo, HB_ACCESS_WRITE);
	HbSlice key = required_bytes(fcinfo, 1, "rowkey");
	HbSlice name = required_bytes(fcinfo, 2, "col");
	int64 amount = DatumGetInt64(required(fcinfo, 3, "amount"));
	int64 result = 0;

	fcinfo->isnull = !hb_cell_increment(hrel, key, name, amount, &result);
	hb_call_end(hrel);
	PG_RETURN_INT64(result);
}

Datum
hb_sql_append(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = begin_call(fcinfo, HB_ACCESS_WRITE);
	HbSlice key = required_bytes(fcinfo, 1, "rowkey");
	HbSlice name = required_bytes(fcinfo, 2, "col");
	HbSlice suffix = required_bytes(fcinfo, 3, "value");
	HbSlice result = {"", 0};

	fcinfo->isnull = !hb_cell_append(hrel, key, name, suffix, &result);
	hb_call_end(hrel);
	return hb_slice_datum(result);
}

Datum
hb_sql_check_and_put(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = begin_call(fcinfo, HB_ACCESS_WRITE);
	HbSlice key = required_bytes(fcinfo, 1, "rowkey");
	HbSlice checked = required_bytes(fcinfo, 2, "check_col");
	HbSlice name = required_bytes(fcinfo, 4, "col");
	HbSlice value = required_bytes(fcinfo, 5, "value");
	bool wrote =
		hb_cell_check_and_put(hrel, key, checked, optional_bytes(fcinfo, 3), name, value);

	hb_call_end(hrel);
	PG_RETURN_BOOL(wrote);
}

Datum
hb_sql_check_and_delete(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = begin_call(fcinfo, HB_ACCESS_WRITE);
	HbSlice key = required_bytes(fcinfo, 1, "rowkey");
	HbSlice checked = required_bytes(fcinfo, 2, "check_col");
	bool wrote = hb_cell_check_and_delete(hrel, key, checked, optional_bytes(fcinfo, 3),
										  optional_bytes(fcinfo, 4));

	hb_call_end(hrel);
	PG_RETURN_BOOL(wrote);
}

static void
read_columns(ArrayType *array, HbReadRequest *request)
{
	Datum *names;
	HbSlice *columns;

	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &names, NULL,
					  &request->ncolumns);
	columns = palloc(request->ncolumns * sizeof(HbSlice));
	for (int i = 0; i < request->ncolumns; i++)
		columns[i] = hb_varlena_payload(names[i]);
	request->columns = columns;
}

/* The arguments columns, versions, min_ts and max_ts, from n on, and filter. */
static HbReadRequest
read_selection(FunctionCallInfo fcinfo, int n, int filter)
{
	HbReadRequest request = HB_READ_DEFAULTS;

	if (!PG_ARGISNULL(n))
		read_columns(PG_GETARG_ARRAYTYPE_P(n), &request);
	if (!PG_ARGISNULL(n + 1))
		request.versions.versions = PG_GETARG_INT32(n + 1);
	if (!PG_ARGISNULL(n + 2))
		request.versions.min_ts = PG_GETARG_TIMESTAMPTZ(n + 2);
	if (!PG_ARGISNULL(n + 3))
		request.versions.max_ts = PG_GETARG_TIMESTAMPTZ(n + 3);
	request.filter = optional_bytes(fcinfo, filter);
	request.filter_escaped = true;
	return request;
}

/* As a row of the type hbase.cell; name is scratch. */
static void
store_cell(ReturnSetInfo *result, const HbResultCell *cell, StringInfo name)
{
	Datum values[5] = {hb_slice_datum(cell->row), 0, TimestampTzGetDatum(cell->ts), 0,
					   CStringGetTextDatum(cell->kind)};
	bool isnull[5] = {[3] = cell->value.data == NULL};

	resetStringInfo(name);
	hb_call_name(cell->family, cell->qualifier, name);
	values[1] = hb_slice_datum(hb_buffer_slice(name));
	if (!isnull[3])
		values[3] = hb_slice_datum(cell->value);
	tuplestore_putvalues(result->setResult, result->setDesc, values, isnull);
}

/* In FROM the server would collect all rows anyway, so nothing is lost by it. */
static Datum
return_cells(FunctionCallInfo fcinfo, const HbReadRequest *request)
{
	HbRelation *hrel = begin_call(fcinfo, HB_ACCESS_READ);
	HbCellReader *reader = hb_reader_begin(hrel, request);
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw cell",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;
	StringInfoData name;
	HbResultCell cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	initStringInfo(&name);
	caller = MemoryContextSwitchTo(scratch);
	while (hb_reader_next(reader, &cell))
	{
		store_cell((ReturnSetInfo *) fcinfo->resultinfo, &cell, &name);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	hb_reader_end(reader);
	hb_call_end(hrel);
	return (Datum) 0;
}

Datum
hb_sql_get(PG_FUNCTION_ARGS)
{
	HbReadRequest request = read_selection(fcinfo, 2, 6);

	/* As with "key = NULL", no row matches. */
	request.row = optional_bytes(fcinfo, 1);
	if (request.row.data == NULL)
		request.max_rows = 0;
	return return_cells(fcinfo, &request);
}

Datum
hb_sql_scan(PG_FUNCTION_ARGS)
{
	HbReadRequest request = read_selection(fcinfo, 4, 10);

	request.prefix = optional_bytes(fcinfo, 1);
	request.start = optional_bytes(fcinfo, 2);
	request.stop = optional_bytes(fcinfo, 3);
	request.reversed = optional_flag(fcinfo, 8);
	request.versions.raw = optional_flag(fcinfo, 9);
	if (!PG_ARGISNULL(11))
		request.max_rows = PG_GETARG_INT64(11);
	return return_cells(fcinfo, &request);
}
