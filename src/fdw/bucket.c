/*
 * bucket.c
 *		date_trunc and date_bin for many rows, with few calls of the function.
 *
 * Time is divided into cells no wider than a bucket.  While the zone's offset
 * stays the same, the function therefore steps at most once within a cell, and
 * a few calls tell its value for all of it.  Like the server, we take it that
 * an offset does not change twice within a day.  Every value is the function's
 * own: in a cell that is irregular in any way, it is called for each row.
 *
 * date_bin needs no cells from its origin on, where it is a division.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fdw/operand.h"
#include "nodes/nodeFuncs.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#define CELLS 4096

/* Within about 2,000 years of the epoch, no probe can be out of range. */
#define SAFE_TIME (INT64CONST(1) << 56)

/* Studying a cell takes several calls, so wait until it has had some rows. */
#define VISITS_TO_STUDY 4

typedef struct Cell
{
	int64 number;
	Timestamp buckets[2]; /* of its first time and of its last */
	int visits;
	bool known;
} Cell;

struct HbBuckets
{
	FmgrInfo function;
	FunctionCallInfo call;
	int shift;	 /* from a time to its cell's number */
	pg_tz *zone; /* the session's, when the cells were studied */

	/* For date_bin; otherwise the stride is zero. */
	Timestamp origin;
	uint64 stride;
	uint64 reciprocal; /* of the stride, times 2^64 and rounded down */

	Cell cells[CELLS];
};

static inline bool
is_safe(int64 time)
{
	return time > -SAFE_TIME && time < SAFE_TIME;
}

static Datum
constant_arg(const FuncExpr *expr, int n)
{
	return list_nth_node(Const, expr->args, n)->constvalue;
}

/* Zero for the shortest units, and for what the function is going to refuse. */
static int64
unit_width(const FuncExpr *expr)
{
	char *name = TextDatumGetCString(constant_arg(expr, 0));
	int unit;

	for (char *c = name; *c != '\0'; c++)
		*c = (char) pg_ascii_tolower(*c);
	if (DecodeUnits(0, name, &unit) != UNITS || unit == DTK_MILLISEC ||
		unit == DTK_MICROSEC)
		return 0;
	if (unit == DTK_SECOND)
		return USECS_PER_SEC;
	if (unit == DTK_MINUTE)
		return USECS_PER_MINUTE;
	return unit == DTK_HOUR ? USECS_PER_HOUR : USECS_PER_DAY;
}

/* Zero for extreme arguments, and for what the function is going to refuse. */
static int64
bin_stride(const FuncExpr *expr)
{
	const Interval *stride = DatumGetIntervalP(constant_arg(expr, 0));
	int128 width = (int128) stride->day * USECS_PER_DAY + stride->time;

	if (stride->month != 0 || width <= 0 || width >= SAFE_TIME ||
		!is_safe(DatumGetTimestamp(constant_arg(expr, 2))))
		return 0;
	return (int64) width;
}

/* Zero for any other call. */
int64
hb_bucket_width(const FuncExpr *expr)
{
	ListCell *cell;

	foreach(cell, expr->args)
		if (foreach_current_index(cell) != 1 &&
			(!IsA(lfirst(cell), Const) || lfirst_node(Const, cell)->constisnull))
			return 0;

	switch (expr->funcid)
	{
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
			return unit_width(expr);
		case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
		case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
			return Min(bin_stride(expr), USECS_PER_DAY);
		default:
			return 0;
	}
}

Expr *
hb_bucket_time(const Expr *expr)
{
	const FuncExpr *call = (const FuncExpr *) expr;

	return IsA(expr, FuncExpr) && hb_bucket_width(call) > 0 ? lsecond(call->args) : NULL;
}

HbBuckets *
hb_buckets_create(FuncExpr *expr)
{
	HbBuckets *buckets = palloc(sizeof(HbBuckets));
	int nargs = list_length(expr->args);

	buckets->shift = pg_leftmost_one_pos64(hb_bucket_width(expr));
	buckets->zone = NULL;
	buckets->stride = exprType(linitial(expr->args)) == INTERVALOID ? bin_stride(expr) : 0;
	if (buckets->stride > 0)
	{
		buckets->origin = DatumGetTimestamp(constant_arg(expr, 2));
		buckets->reciprocal = PG_UINT64_MAX / buckets->stride;
	}
	buckets->call = palloc0(SizeForFunctionCallInfo(nargs));
	fmgr_info(expr->funcid, &buckets->function);
	InitFunctionCallInfoData(*buckets->call, &buckets->function, nargs,
							 expr->inputcollid, NULL, NULL);
	for (int i = 0; i < nargs; i++)
		if (i != 1)
			buckets->call->args[i].value = constant_arg(expr, i);
	return buckets;
}

static Timestamp
bucket_of(HbBuckets *buckets, Timestamp time)
{
	buckets->call->args[1].value = TimestampGetDatum(time);
	return DatumGetTimestamp(FunctionCallInvoke(buckets->call));
}

/* Of the zone that the function goes by. */
static int64
offset_at(const HbBuckets *buckets, Timestamp time)
{
	Datum local = TimestampGetDatum(time);

	if (buckets->function.fn_oid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ)
		local = DirectFunctionCall1(timestamptz_timestamp, local);
	else if (buckets->function.fn_oid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT)
		local = DirectFunctionCall2(timestamptz_zone, buckets->call->args[2].value, local);
	return DatumGetTimestamp(local) - time;
}

static void
study_cell(HbBuckets *buckets, Cell *cell)
{
	int64 width = INT64CONST(1) << buckets->shift;
	Timestamp first = cell->number * width;
	Timestamp last = first + width - 1;
	Timestamp before = bucket_of(buckets, first);
	Timestamp after = bucket_of(buckets, last);

	cell->buckets[0] = before;
	cell->buckets[1] = after;
	cell->known = offset_at(buckets, first) == offset_at(buckets, last) &&
				  (before == after ||
				   (first < after && after <= last && bucket_of(buckets, after) == after &&
					bucket_of(buckets, after - 1) == before));
}

static pg_noinline Timestamp
visit_cell(HbBuckets *buckets, Cell *cell, Timestamp time)
{
	Timestamp bucket = bucket_of(buckets, time);

	if (cell->number != time >> buckets->shift)
		*cell = (Cell){.number = time >> buckets->shift};
	if (cell->visits < VISITS_TO_STUDY && ++cell->visits == VISITS_TO_STUDY &&
		is_safe(time))
		study_cell(buckets, cell);
	return bucket;
}

/* The quotient that the reciprocal gives is right, or one too low. */
static inline Timestamp
bin_of(const HbBuckets *buckets, Timestamp time)
{
	uint64 distance = time - buckets->origin;
	uint64 quotient = (uint128) distance * buckets->reciprocal >> 64;
	uint64 rest = distance - quotient * buckets->stride;

	return time - (int64) Min(rest, rest - buckets->stride);
}

void
hb_buckets_apply(HbBuckets *buckets, const HbSelection *selection, const HbOperand *time,
				 HbOperand *result)
{
	const uint16 *end = selection->rows + selection->count;
	int first = selection->rows[0];
	int shift = buckets->shift;
	bool bins = buckets->stride > 0;

	/* It can be changed while a cursor is open. */
	if (buckets->zone != session_timezone)
		memset(buckets->cells, 0, sizeof(buckets->cells));
	buckets->zone = session_timezone;

	memcpy(result->isnull + first, time->isnull + first, end[-1] - first + 1);
	for (const uint16 *next = selection->rows; next < end; next++)
	{
		int row = *next;
		Timestamp value = DatumGetTimestamp(time->values[row]);
		Cell *cell = &buckets->cells[(uint64) (value >> shift) % CELLS];

		if (bins && value >= buckets->origin && value < SAFE_TIME)
			value = bin_of(buckets, value);
		else if (likely(cell->number == value >> shift && cell->known))
			value = cell->buckets[value >= cell->buckets[1]];
		else if (!time->isnull[row])
			value = visit_cell(buckets, cell, value);
		result->values[row] = TimestampGetDatum(value);
	}
}
