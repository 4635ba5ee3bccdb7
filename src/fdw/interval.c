/*
 * interval.c
 *		Turn a condition and its argument's value into intervals.
 *
 * The intervals hold every value that satisfies the condition, and say whether
 * they hold others too.  All the operators are strict, so a NULL argument
 * leaves none.
 */
#include "postgres.h"

#include "fdw/cond.h"
#include "miscadmin.h"
#include "regex/regex.h"
#include "schema/valuecodec.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

static const HbBound open_end = {0};

static HbBound
bound(Datum value, bool inclusive)
{
	return (HbBound){value, true, inclusive};
}

static void
add_between(HbIntervals *set, HbBound low, HbBound high)
{
	set->items[set->count++] = (HbInterval){.low = low, .high = high};
}

static void
add_prefix(HbIntervals *set, HbSlice prefix)
{
	set->items[set->count++] = (HbInterval){.prefix = prefix};
}

static void
add_comparison(HbIntervals *set, HbCondKind kind, HbNearest near)
{
	bool unknown = !near.exact;
	bool equal = unknown || near.order == 0;

	set->exact &= near.exact;
	if (kind == HB_COND_EQ && equal)
		add_between(set, bound(near.least, true), bound(near.greatest, true));
	if (kind == HB_COND_LT || kind == HB_COND_LE || kind == HB_COND_NE)
		add_between(set, open_end,
					bound(near.greatest,
						  unknown || near.order < 0 || (equal && kind == HB_COND_LE)));
	if (kind == HB_COND_GT || kind == HB_COND_GE || kind == HB_COND_NE)
		add_between(set,
					bound(near.least,
						  unknown || near.order > 0 || (equal && kind == HB_COND_GE)),
					open_end);
}

/*
 * No server encoding has ASCII bytes inside its characters, so the pattern can
 * be read a byte at a time.  A backslash at its end is left for LIKE to report.
 */
static void
add_like(HbIntervals *set, HbSlice pattern)
{
	char *fixed = palloc(pattern.len + 1);
	uint32 len = 0;
	uint32 at = 0;

	for (; at < pattern.len && pattern.data[at] != '%' && pattern.data[at] != '_'; at++)
	{
		if (pattern.data[at] == '\\')
		{
			if (at + 1 == pattern.len)
				break;
			at++;
		}
		fixed[len++] = pattern.data[at];
	}

	if (at == pattern.len)
	{
		HbBound whole = bound(PointerGetDatum(cstring_to_text_with_len(fixed, len)), true);

		add_between(set, whole, whole);
		return;
	}
	add_prefix(set, hb_slice(fixed, len));
	while (at < pattern.len && pattern.data[at] == '%')
		at++;
	set->exact &= at == pattern.len;
}

/* The same for a reversed part, where it is the fixed end that makes a range. */
static void
add_like_reversed(HbIntervals *set, HbSlice pattern)
{
	char *fixed = palloc(pattern.len + 1);
	uint32 len = 0;
	bool whole = true;

	for (uint32 at = 0; at < pattern.len; at++)
	{
		char c = pattern.data[at];

		if (c == '%' || c == '_' || (c == '\\' && ++at == pattern.len))
		{
			set->exact &= c == '%' && len == 0;
			whole = false;
			len = 0;
		}
		else
			fixed[len++] = pattern.data[at];
	}

	if (whole)
		add_like(set, pattern);
	else
		add_prefix(set, hb_slice(fixed, len));
}

static void
add_regex(HbIntervals *set, text *regex, Oid collation)
{
	bool whole;
	const char *prefix = regexp_fixed_prefix(regex, false, collation, &whole);

	add_prefix(set, prefix ? hb_string_slice(prefix) : hb_slice("", 0));
	set->exact = false;
}

static void
add_argument(HbIntervals *set, const HbCond *cond, Datum arg)
{
	switch (cond->kind)
	{
		case HB_COND_PREFIX:
			add_prefix(set, hb_varlena_payload(arg));
			break;
		case HB_COND_MEMBER:
			add_between(set, bound(arg, true), bound(arg, true));
			break;
		case HB_COND_LIKE:
			if (cond->reversed)
				add_like_reversed(set, hb_varlena_payload(arg));
			else
				add_like(set, hb_varlena_payload(arg));
			break;
		case HB_COND_REGEX:
			add_regex(set, DatumGetTextPP(arg), cond->collation);
			break;
		default:
			add_comparison(set, cond->kind, hb_coerce(cond->type, cond->argtype, arg));
	}
}

HbIntervals
hb_cond_intervals(const HbCond *cond, Datum arg, bool isnull)
{
	HbIntervals set = {.exact = true};
	Datum *args = &arg;
	bool *nulls = &isnull;
	int nargs = 1;

	if (cond->kind >= HB_COND_NULL)
	{
		static HbInterval every_value;

		set.null = cond->kind == HB_COND_NULL;
		set.items = &every_value;
		set.count = !set.null;
		return set;
	}
	if (isnull)
		return set;
	if (cond->any)
	{
		ArrayType *array = DatumGetArrayTypeP(arg);
		int16 len;
		bool byval;
		char align;

		get_typlenbyvalalign(ARR_ELEMTYPE(array), &len, &byval, &align);
		deconstruct_array(array, ARR_ELEMTYPE(array), len, byval, align,
						  &args, &nulls, &nargs);
	}

	set.items = palloc_extended(
		sizeof(HbInterval) * nargs * (cond->kind == HB_COND_NE ? 2 : 1), MCXT_ALLOC_HUGE);
	for (int i = 0; i < nargs; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!nulls[i])
			add_argument(&set, cond, args[i]);
	}
	return set;
}
