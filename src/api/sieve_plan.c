/*
 * sieve_plan.c
 *		Prepare a filter's terms, and find the rows and qualifiers that they need.
 *
 * Invariant: ranges only spare reading.  Each term still tests what is read, so
 * a range may be too wide, but never too narrow.
 */
#include "postgres.h"

#include "api/sieve_state.h"
#include "miscadmin.h"
#include "schema/escape.h"

static const HbSlice lowest = {"", 0};
static const HbSlice unbounded = {NULL, 0};

static const int traits_of[] = {
	[HB_TERM_SKIP] = HB_NEEDS_WHOLE_ROW | HB_HEEDS_OTHERS,
	[HB_TERM_WHILE] = HB_HEEDS_OTHERS,
	[HB_TERM_ROW] = HB_TESTS_KEY,
	[HB_TERM_PREFIX] = HB_TESTS_KEY,
	[HB_TERM_INCLUSIVE_STOP] = HB_TESTS_KEY,
	[HB_TERM_PAGE] = HB_COUNTS_ROWS,
	[HB_TERM_COLUMN_PAGE] = HB_HEEDS_OTHERS,
	[HB_TERM_FIRST_KEY] = HB_HEEDS_OTHERS,
	[HB_TERM_VALUE] = HB_NEEDS_VERSIONS,
	[HB_TERM_TIMESTAMPS] = HB_NEEDS_VERSIONS,
	[HB_TERM_COLUMN_VALUE] = HB_NEEDS_VERSIONS,
	[HB_TERM_SINGLE_VALUE] = HB_NEEDS_WHOLE_ROW | HB_HEEDS_OTHERS,
	[HB_TERM_SINGLE_VALUE_EXCLUDE] = HB_NEEDS_WHOLE_ROW | HB_HEEDS_OTHERS,
	[HB_TERM_DEPENDENT] = HB_NEEDS_WHOLE_ROW | HB_NEEDS_VERSIONS | HB_HEEDS_OTHERS};

static HbRangeSet
one_range(HbSlice start, HbSlice stop)
{
	HbRangeSet set = hb_ranges_allocate(1);

	hb_ranges_add(&set, start, stop);
	return set;
}

static HbSlice
just_after(HbSlice bytes)
{
	return hb_range_of_key(hb_slice_copy(bytes)).stop;
}

static HbRangeSet
prefix_ranges(const HbSlice *prefixes, int count)
{
	HbRangeSet set = hb_ranges_allocate(count);

	for (int i = 0; i < count; i++)
		hb_ranges_add(&set, prefixes[i], hb_after_prefix(prefixes[i]));
	return hb_ranges_normalize(set);
}

/* An empty bound is an open end. */
static HbRangeSet
column_range(const HbTerm *term)
{
	HbSlice min = term->strings[0];
	HbSlice max = term->strings[1];

	if (min.len > 0 && !term->flags[0])
		min = just_after(min);
	if (max.len == 0)
		return one_range(min, unbounded);
	return one_range(min, term->flags[1] ? just_after(max) : max);
}

static HbRangeSet
comparison_ranges(const HbTerm *term)
{
	const HbComparison *comparison = &term->comparison;
	HbSlice operand = comparison->operand;
	HbSlice above;
	HbRangeSet set;

	if (term->state->pattern != NULL)
	{
		operand = comparison->accepts == HB_EQUAL ?
					  hb_pattern_prefix(term->state->pattern) :
					  lowest;
		return prefix_ranges(&operand, 1);
	}

	above = comparison->comparator == HB_COMPARE_PREFIX ? hb_after_prefix(operand) :
														  just_after(operand);
	set = hb_ranges_allocate(2);
	if (comparison->accepts & HB_LESS)
		hb_ranges_add(&set, lowest, operand);
	if (comparison->accepts & HB_EQUAL)
		hb_ranges_add(&set, operand, above);
	if ((comparison->accepts & HB_GREATER) && above.data != NULL)
		hb_ranges_add(&set, above, unbounded);
	return set;
}

int
hb_sieve_compare_numbers(const void *a, const void *b)
{
	int64 x = *(const int64 *) a;
	int64 y = *(const int64 *) b;

	return (x > y) - (x < y);
}

/* Keys and families are in the database's encoding, and patterns are matched in it. */
static void
convert_strings(HbTerm *term)
{
	bool names_family = term->kind >= HB_TERM_COLUMN_VALUE;
	HbComparison *comparison = &term->comparison;

	if ((traits_of[term->kind] & HB_TESTS_KEY) || term->kind == HB_TERM_FAMILY)
		return;
	for (int i = names_family; i < term->nstrings; i++)
		term->strings[i] = hb_to_utf8(term->strings[i]);
	if (comparison->comparator == HB_COMPARE_BINARY ||
		comparison->comparator == HB_COMPARE_PREFIX)
		comparison->operand = hb_to_utf8(comparison->operand);
}

/* A regular expression has escapes of its own. */
static void
unescape_strings(HbTerm *term)
{
	for (int i = 0; i < term->nstrings; i++)
		term->strings[i] = hb_unescape(term->strings[i]);
	if (term->comparison.comparator != HB_COMPARE_REGEX)
		term->comparison.operand = hb_unescape(term->comparison.operand);
}

static void
prepare_arguments(HbTerm *term, bool reversed)
{
	HbTermState *state = term->state;

	if (term->comparison.comparator == HB_COMPARE_REGEX)
		state->pattern = hb_pattern_regex(term->comparison.operand, false);
	else if (term->comparison.comparator == HB_COMPARE_SUBSTRING)
		state->pattern = hb_pattern_substring(term->comparison.operand);

	switch (term->kind)
	{
		case HB_TERM_PREFIX:
		case HB_TERM_COLUMN_PREFIXES:
			state->set = prefix_ranges(term->strings, term->nstrings);
			break;
		case HB_TERM_INCLUSIVE_STOP:
			state->set = reversed ? one_range(term->strings[0], unbounded) :
									one_range(lowest, just_after(term->strings[0]));
			break;
		case HB_TERM_COLUMN_RANGE:
			state->set = column_range(term);
			break;
		case HB_TERM_TIMESTAMPS:
			qsort(term->numbers, term->nnumbers, sizeof(int64), hb_sieve_compare_numbers);
			break;
		case HB_TERM_SINGLE_VALUE:
		case HB_TERM_SINGLE_VALUE_EXCLUDE:
			/* latestVersionOnly is the one flag that is true unless given. */
			term->flags[1] |= term->nflags == 0;
			state->traits |= term->flags[1] ? 0 : HB_NEEDS_VERSIONS;
			break;
		default:
			break;
	}
}

static void
prepare(HbTerm *term, const HbReadRequest *request)
{
	HbTermState *state = term->state = palloc0(sizeof(HbTermState));

	CHECK_FOR_INTERRUPTS();
	state->traits = traits_of[term->kind];
	if (!request->filter_binary)
		convert_strings(term);
	if (request->filter_escaped)
		unescape_strings(term);
	prepare_arguments(term, request->reversed);
	foreach_operand(operand, term)
	{
		prepare(operand, request);
		state->traits |= operand->state->traits;
	}
	if (term->kind == HB_TERM_WHILE && (state->traits & HB_TESTS_KEY))
		state->traits |= HB_STOPS_AT_KEY;
}

HbSieve *
hb_sieve_create(const HbReadRequest *request)
{
	HbSieve *sieve = palloc0(sizeof(HbSieve));
	HbSyntaxError error;

	sieve->root = hb_term_parse(request->filter, &error);
	if (error.detail != NULL)
		hb_syntax_report(request->filter, &error, "filter");
	prepare(sieve->root, request);
	return sieve;
}

int
hb_sieve_needs(const HbSieve *sieve)
{
	return sieve->root->state->traits;
}

static HbRangeSet needed_ranges(const HbTerm *term, bool of_rows);

/* The count operands from this one on, by halves, so that no set is copied often. */
static HbRangeSet
intersect_operands(HbTerm **operand, int count, bool of_rows)
{
	HbRangeSet first;

	if (count > 1)
	{
		first = intersect_operands(operand, count / 2, of_rows);
		return hb_ranges_intersect(
			first, intersect_operands(operand, count - count / 2, of_rows));
	}
	Assert(*operand != NULL);
	first = needed_ranges(*operand, of_rows);
	*operand = (*operand)->next;
	return first;
}

/* A term that heeds other cells needs all that the terms before it pass. */
static HbRangeSet
ranges_of_all(const HbTerm *term, bool of_rows)
{
	HbTerm *first = term->operands;
	int count = 0;

	foreach_operand(operand, term)
	{
		count++;
		if (!of_rows && (operand->state->traits & HB_HEEDS_OTHERS))
			break;
	}
	return intersect_operands(&first, count, of_rows);
}

static HbRangeSet
ranges_of_any(const HbTerm *term, bool of_rows)
{
	StringInfoData all;

	initStringInfo(&all);
	foreach_operand(operand, term)
	{
		HbRangeSet set = needed_ranges(operand, of_rows);

		appendBinaryStringInfo(&all, (char *) set.ranges,
							   (int) (set.count * sizeof(HbRange)));
	}
	return hb_ranges_normalize(
		(HbRangeSet){(HbRange *) all.data, (int) (all.len / sizeof(HbRange))});
}

static HbRangeSet
needed_ranges(const HbTerm *term, bool of_rows)
{
	bool applies = of_rows == ((term->state->traits & HB_TESTS_KEY) != 0);

	if (term->kind == HB_TERM_AND)
		return ranges_of_all(term, of_rows);
	if (term->kind == HB_TERM_OR)
		return ranges_of_any(term, of_rows);
	if (term->kind == HB_TERM_SKIP && of_rows)
		return needed_ranges(term->operands, of_rows);
	if (applies && term->state->set.ranges != NULL)
		return term->state->set;
	if (term->kind == (of_rows ? HB_TERM_ROW : HB_TERM_QUALIFIER))
		return comparison_ranges(term);
	return one_range(lowest, unbounded);
}

HbRangeSet
hb_sieve_rows(const HbSieve *sieve)
{
	if (sieve->root->state->traits & HB_STOPS_AT_KEY)
		return one_range(lowest, unbounded);
	return needed_ranges(sieve->root, true);
}

/* Whether a row has any cell matters to a filter that may stop at it. */
HbRangeSet
hb_sieve_qualifiers(const HbSieve *sieve)
{
	if (sieve->root->state->traits & HB_STOPS_AT_KEY)
		return one_range(lowest, unbounded);
	return needed_ranges(sieve->root, false);
}
