/*
 * sieve.c
 *		Apply a filter to the cells of each row.
 *
 * A term is shown some cells, and unmarks those that it rejects.  An operand of
 * AND is shown what the one before it passed; those of OR are all shown the
 * same.  Unless a term needs the whole row, cells may come in any portions.
 *
 * As in HBase, keys are tested before cells, and values are blanked and tested
 * columns hidden only at the end, so that other terms still see them.
 */
#include "postgres.h"

#include "api/sieve_state.h"
#include "miscadmin.h"
#include "schema/escape.h"

/* A mark for a cell that terms see, but that is not returned. */
#define HIDDEN 0x80

typedef struct Cells
{
	const HbResultCell *items;
	uint8 *marks;
	int count;
} Cells;

static void apply(const HbTerm *term, Cells cells);

static bool
compares(const HbTerm *term, HbSlice stored)
{
	const HbComparison *comparison = &term->comparison;
	int order;

	if (term->state->pattern != NULL)
	{
		if (term->kind != HB_TERM_ROW && term->kind != HB_TERM_FAMILY)
			(void) hb_try_from_utf8(stored, &stored);
		order = !hb_pattern_matches(term->state->pattern, stored);
	}
	else
	{
		if (comparison->comparator == HB_COMPARE_PREFIX)
			stored.len = Min(stored.len, comparison->operand.len);
		order = hb_slice_compare(stored, comparison->operand);
	}
	if (order == 0)
		return comparison->accepts & HB_EQUAL;
	return comparison->accepts & (order < 0 ? HB_LESS : HB_GREATER);
}

/* Start the term on a row.  Returns whether any of its cells might pass. */
static bool
judge_key(const HbTerm *term, HbSlice row)
{
	HbTermState *state = term->state;
	bool any = false;
	bool all = true;

	CHECK_FOR_INTERRUPTS();
	foreach_operand(operand, term)
	{
		bool open = judge_key(operand, row);

		any |= open;
		all &= open;
	}

	if (term->kind == HB_TERM_WHILE)
		state->ended |= !all;
	else if (term->kind == HB_TERM_PAGE)
		state->ended = state->rows >= term->numbers[0];
	else if (term->kind == HB_TERM_ROW)
		all = compares(term, row);
	else if (term->kind == HB_TERM_PREFIX || term->kind == HB_TERM_INCLUSIVE_STOP)
		all = hb_ranges_contain(state->set, row);

	state->closed = state->ended || !(term->kind == HB_TERM_OR ? any : all);
	state->took_row = false;
	state->columns = 0;
	state->last_column = -1;
	return !state->closed;
}

/* Work out from its operands whether the term is closed, or has ended. */
static void
follow_operands(const HbTerm *term)
{
	bool any = term->kind == HB_TERM_OR;
	bool closed = any;
	bool ended = any;

	foreach_operand(operand, term)
	{
		closed = any ? closed && operand->state->closed : closed || operand->state->closed;
		ended = any ? ended && operand->state->ended : ended || operand->state->ended;
	}
	term->state->ended |= ended;

	/* WHILE has yet to see the cell at which it stops. */
	term->state->closed |= term->kind == HB_TERM_WHILE ? term->state->ended : closed;
}

static bool
is_tested_column(const HbTerm *term, const HbResultCell *cell)
{
	return hb_slice_equal(cell->qualifier, term->strings[1]) &&
		   hb_slice_is(term->strings[0], cell->family->name);
}

/* The first version of so many columns, after so many. */
static bool
is_on_page(const HbTerm *term, const HbResultCell *cell)
{
	HbTermState *state = term->state;
	int64 limit = term->nnumbers > 0 ? term->numbers[0] : 1;
	int64 offset = term->nnumbers > 1 ? term->numbers[1] : 0;

	if (cell->column == state->last_column)
		return false;
	state->last_column = cell->column;
	state->columns++;
	state->closed = state->columns - offset >= limit;
	return state->columns > offset && state->columns - offset <= limit;
}

static bool
has_timestamp(const HbTerm *term, const HbResultCell *cell)
{
	int64 millis = hb_ts_to_millis(cell->ts);

	return term->nnumbers > 0 && bsearch(&millis, term->numbers, term->nnumbers,
										 sizeof(int64), hb_sieve_compare_numbers);
}

/* For the terms that take one cell at a time. */
static bool
passes(const HbTerm *term, const HbResultCell *cell)
{
	switch (term->kind)
	{
		case HB_TERM_FAMILY:
			return compares(term, hb_string_slice(cell->family->name));
		case HB_TERM_QUALIFIER:
			return compares(term, cell->qualifier);
		case HB_TERM_COLUMN_PREFIXES:
		case HB_TERM_COLUMN_RANGE:
			return hb_ranges_contain(term->state->set, cell->qualifier);
		case HB_TERM_COLUMN_PAGE:
		case HB_TERM_FIRST_KEY:
			return is_on_page(term, cell);
		case HB_TERM_VALUE:
			return compares(term, cell->value);
		case HB_TERM_TIMESTAMPS:
			return has_timestamp(term, cell);
		case HB_TERM_COLUMN_VALUE:
			return is_tested_column(term, cell) && compares(term, cell->value);
		default:
			return true;
	}
}

static void
apply_to_each(const HbTerm *term, Cells cells)
{
	for (int i = 0; i < cells.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (cells.marks[i] == 0)
			continue;
		term->state->took_row = true;
		if (!passes(term, &cells.items[i]))
			cells.marks[i] = 0;
		else if (term->kind == HB_TERM_KEY_ONLY)
			cells.marks[i] |= term->flags[0] ? HB_CELL_LENGTH : HB_CELL_NO_VALUE;
	}
}

static void
reject_from(Cells cells, int first)
{
	memset(cells.marks + first, 0, cells.count - first);
}

static void
apply_single_value(const HbTerm *term, Cells cells)
{
	bool found = false;
	bool matched = false;

	for (int i = 0; i < cells.count; i++)
	{
		if (cells.marks[i] == 0 || !is_tested_column(term, &cells.items[i]))
			continue;
		if (!matched && !(found && term->flags[1]))
			matched = compares(term, cells.items[i].value);
		found = true;
		if (term->kind == HB_TERM_SINGLE_VALUE_EXCLUDE)
			cells.marks[i] |= HIDDEN;
	}
	if (found ? !matched : term->flags[0])
		reject_from(cells, 0);
}

static void
apply_dependent(const HbTerm *term, Cells cells)
{
	int64 *stamps = palloc(cells.count * sizeof(int64));
	int nstamps = 0;

	/* Backward, so that the timestamps rise. */
	for (int i = cells.count - 1; i >= 0; i--)
	{
		if (cells.marks[i] == 0 || !is_tested_column(term, &cells.items[i]))
			continue;
		if (term->comparison.accepts == 0 || compares(term, cells.items[i].value))
			stamps[nstamps++] = cells.items[i].ts;
		if (term->flags[0])
			cells.marks[i] = 0;
	}
	for (int i = 0; i < cells.count; i++)
		if (!bsearch(&cells.items[i].ts, stamps, nstamps, sizeof(int64),
					 hb_sieve_compare_numbers))
			cells.marks[i] = 0;
	pfree(stamps);
}

/* Returns the palloc'd marks that the term would leave. */
static uint8 *
try_term(const HbTerm *term, Cells cells)
{
	cells.marks = memcpy(palloc(cells.count), cells.marks, cells.count);
	apply(term, cells);
	return cells.marks;
}

static void
apply_any(const HbTerm *term, Cells cells)
{
	uint8 *all = palloc0(cells.count);

	foreach_operand(operand, term)
	{
		uint8 *marks;

		if (operand->state->closed)
			continue;
		marks = try_term(operand, cells);
		for (int i = 0; i < cells.count; i++)
			all[i] |= marks[i];
		pfree(marks);
	}
	memcpy(cells.marks, all, cells.count);
	pfree(all);
}

/* SKIP and WHILE pass what their operand does, until it first rejects a cell. */
static void
apply_wrapper(const HbTerm *term, Cells cells)
{
	uint8 *marks = try_term(term->operands, cells);
	int first = 0;

	for (; first < cells.count && (marks[first] != 0 || cells.marks[first] == 0); first++)
		cells.marks[first] = marks[first];
	pfree(marks);
	if (first == cells.count)
		return;
	reject_from(cells, term->kind == HB_TERM_SKIP ? 0 : first);
	term->state->ended |= term->kind == HB_TERM_WHILE;
}

static void
apply(const HbTerm *term, Cells cells)
{
	if (term->state->closed)
	{
		reject_from(cells, 0);
		return;
	}
	switch (term->kind)
	{
		case HB_TERM_AND:
			foreach_operand(operand, term)
				apply(operand, cells);
			break;
		case HB_TERM_OR:
			apply_any(term, cells);
			break;
		case HB_TERM_SKIP:
		case HB_TERM_WHILE:
			apply_wrapper(term, cells);
			break;
		case HB_TERM_SINGLE_VALUE:
		case HB_TERM_SINGLE_VALUE_EXCLUDE:
			apply_single_value(term, cells);
			break;
		case HB_TERM_DEPENDENT:
			apply_dependent(term, cells);
			break;
		default:
			apply_to_each(term, cells);
			break;
	}
	if (term->operands != NULL)
		follow_operands(term);
}

/* A key may be that of a deleted row, at which no filter must stop. */
bool
hb_sieve_start_row(HbSieve *sieve, HbSlice row)
{
	sieve->row = row;
	sieve->judged = !(sieve->root->state->traits & HB_STOPS_AT_KEY);
	return !sieve->judged || judge_key(sieve->root, row);
}

bool
hb_sieve_pass(HbSieve *sieve, const HbResultCell *cells, int count, uint8 *marks)
{
	if (!sieve->judged)
		(void) judge_key(sieve->root, sieve->row);
	sieve->judged = true;

	memset(marks, HB_CELL_KEPT, count);
	apply(sieve->root, (Cells){cells, marks, count});
	for (int i = 0; i < count; i++)
		if (marks[i] & HIDDEN)
			marks[i] = 0;
	return !sieve->root->state->closed;
}

static void
end_row(const HbTerm *term, bool returned)
{
	HbTermState *state = term->state;

	if (term->kind == HB_TERM_PAGE)
	{
		state->rows += returned && state->took_row;
		state->ended = state->rows >= term->numbers[0];
	}
	foreach_operand(operand, term)
		end_row(operand, returned);
	if (term->operands != NULL)
		follow_operands(term);
}

bool
hb_sieve_end_row(HbSieve *sieve, bool returned)
{
	if (sieve->root->state->traits & (HB_COUNTS_ROWS | HB_STOPS_AT_KEY))
		end_row(sieve->root, returned);
	return !sieve->root->state->ended;
}
