/*
 * coerce.c
 *		Place a value of one type among the values of another.
 *
 * "k < 5000000000" on an int4 key cannot cast its argument, and "day < now()"
 * on a date key must not round it.  So a comparison across types becomes one
 * with the nearest value of the column's type: no other lies between that and
 * the argument.  The answers agree with btree's cross-type operators.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fdw/cond.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/float.h"
#include "utils/timestamp.h"

/* No time zone is this far from UTC, or has ever jumped by this much. */
#define ZONE_MARGIN (8 * USECS_PER_DAY)

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_float(Oid type)
{
	return type == FLOAT4OID || type == FLOAT8OID;
}

static bool
is_datetime(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

HbPrecision
hb_coerce_precision(Oid type, Oid argtype)
{
	if (is_datetime(type) && is_datetime(argtype))
		return argtype == TIMESTAMPTZOID ? HB_DOUBTFUL : HB_EXACT;
	if ((is_integer(type) && is_integer(argtype)) ||
		(is_float(type) && is_float(argtype)) ||
		(type == TEXTOID && argtype == NAMEOID))
		return HB_EXACT;
	return HB_LOOSE;
}

static HbNearest
nearest(Datum value, int order)
{
	return (HbNearest){value, value, true, order};
}

static HbNearest
coerce_integer(Oid type, Oid argtype, Datum arg)
{
	int64 highest = type == INT4OID ? PG_INT32_MAX : PG_INT16_MAX;
	int64 given;
	int64 near;

	if (argtype == INT8OID)
		given = DatumGetInt64(arg);
	else
		given = argtype == INT4OID ? DatumGetInt32(arg) : DatumGetInt16(arg);

	if (type == INT8OID)
		return nearest(Int64GetDatum(given), 0);
	near = Max(-highest - 1, Min(highest, given));
	return nearest(Int32GetDatum(near), (near > given) - (near < given));
}

static HbNearest
coerce_float(Oid type, Datum arg)
{
	float4 near;

	if (type == FLOAT8OID)
		return nearest(Float8GetDatum(DatumGetFloat4(arg)), 0);
	near = (float4) DatumGetFloat8(arg);
	return nearest(Float4GetDatum(near), float8_cmp_internal(near, DatumGetFloat8(arg)));
}

/* To a date or a timestamp, from a timestamp. */
static HbNearest
coerce_local(Oid type, Timestamp local)
{
	Datum day;

	if (type == TIMESTAMPOID)
		return nearest(TimestampGetDatum(local), 0);
	day = DirectFunctionCall1(timestamp_date, TimestampGetDatum(local));
	return nearest(day, date_cmp_timestamp_internal(DatumGetDateADT(day), local));
}

/* The extremes of the local time that the zone's offsets near an instant give it. */
static void
local_bounds(TimestampTz instant, Timestamp *least, Timestamp *greatest)
{
	pg_time_t from = timestamptz_to_time_t(instant - ZONE_MARGIN);
	pg_time_t until = timestamptz_to_time_t(instant + ZONE_MARGIN);
	int more = 1;

	*least = DT_NOEND;
	*greatest = DT_NOBEGIN;
	while (more > 0 && from <= until)
	{
		pg_time_t change = from;
		long offset;
		long next_offset;
		int dst;

		more = pg_next_dst_boundary(&from, &offset, &dst, &change, &next_offset, &dst,
									session_timezone);
		if (more < 0)
			elog(ERROR, "could not determine the time zone's offset");
		*least = Min(*least, instant + offset * USECS_PER_SEC);
		*greatest = Max(*greatest, instant + offset * USECS_PER_SEC);
		from = change;
	}
}

/*
 * To a date or a timestamp, from a timestamptz.  Around a change of the clocks
 * local times are not in the order of their instants, so no single value
 * divides them, and the caller has to look at each.
 */
static HbNearest
coerce_instant(Oid type, TimestampTz instant)
{
	Timestamp least = DT_NOBEGIN;
	Timestamp greatest = DT_NOEND;

	if (TIMESTAMP_NOT_FINITE(instant))
		return coerce_local(type, instant);
	if (IS_VALID_TIMESTAMP(instant - ZONE_MARGIN) &&
		IS_VALID_TIMESTAMP(instant + ZONE_MARGIN))
		local_bounds(instant, &least, &greatest);
	if (least == greatest)
		return coerce_local(type, least);
	return (HbNearest){coerce_local(type, least).least,
					   coerce_local(type, greatest).greatest, false, 0};
}

static HbNearest
coerce_datetime(Oid type, Oid argtype, Datum arg)
{
	Timestamp near;
	int overflow;

	if (argtype == TIMESTAMPTZOID)
		return coerce_instant(type, DatumGetTimestampTz(arg));
	if (type == DATEOID)
		return coerce_local(type, DatumGetTimestamp(arg));

	/* On overflow these give the infinity that lies beyond the argument. */
	if (argtype == TIMESTAMPOID)
		near = timestamp2timestamptz_opt_overflow(DatumGetTimestamp(arg), &overflow);
	else if (type == TIMESTAMPOID)
		near = date2timestamp_opt_overflow(DatumGetDateADT(arg), &overflow);
	else
		near = date2timestamptz_opt_overflow(DatumGetDateADT(arg), &overflow);
	return nearest(TimestampGetDatum(near), overflow);
}

HbNearest
hb_coerce(Oid type, Oid argtype, Datum arg)
{
	if (type == argtype)
		return nearest(arg, 0);
	if (is_integer(type))
		return coerce_integer(type, argtype, arg);
	if (is_float(type))
		return coerce_float(type, arg);
	if (is_datetime(type))
		return coerce_datetime(type, argtype, arg);
	return nearest(CStringGetTextDatum(NameStr(*DatumGetName(arg))), 0);
}
