/*
 * accumulator.c
 *		One aggregate's states, for any number of groups.
 *
 * Counts, integer sums and the extremes of numbers are exact in any order, so
 * they are loops over vectors, or come from the block index when all of a
 * block's rows go to one group.  All else is left to transition.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "fdw/accumulator.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

/* A numeric's digits, and how many of them any int128 fits in. */
#define NUMERIC_BASE 10000
#define NUMERIC_NEGATIVE 0x4000
#define SUM_DIGITS 10

/* Rows take turns among so many copies of the states of so few groups. */
#define LANES 4
#define FEW_GROUPS 8

/*
 * A tally is the count and the sum of some of a batch's numbers in one word:
 * the count from bit TALLY_SHIFT on, and below it the sum of the numbers, each
 * raised by TALLY_BIAS.  It serves numbers of less than that magnitude.
 */
#define TALLY_SHIFT 52
#define TALLY_ONE (UINT64CONST(1) << TALLY_SHIFT)
#define TALLY_BIAS (TALLY_ONE / HB_BLOCK_ROWS / 2)

/* Among more groups, adding up the tallies would cost more than they save. */
#define TALLY_GROUPS 128

/* Of the first so many rows of a selection, by group. */
typedef struct Tallies
{
	int nrows;
	uint64 words[LANES * TALLY_GROUPS];
} Tallies;

struct HbAccumulator
{
	HbSource *source;
	const HbAggSpec *spec;
	bool partial;
	bool as_numeric; /* a sum or average of integers that are cast to numeric */
	int field;
	uint64 flip; /* between a number and HbAggState.best */
	HbTransition *transition;
	ExprState *filter;
	HbSelection selection;

	HbAggState *states;
	uint32 ngroups;
	uint32 capacity;
};

HbAccumulator *
hb_accumulator_create(HbSource *source, int n)
{
	HbAccumulator *acc = palloc0(sizeof(HbAccumulator));
	const HbSchema *schema = source->hrel->schema;
	const HbAggSpec *spec = &source->plan.aggs[n];
	Aggref *aggref = hb_source_aggref(source, n);

	acc->source = source;
	acc->spec = spec;
	acc->partial = aggref->aggsplit != AGGSPLIT_SIMPLE;
	acc->as_numeric =
		aggref->aggfnoid == F_SUM_NUMERIC || aggref->aggfnoid == F_AVG_NUMERIC;
	acc->filter = ExecInitQual(list_nth(source->plan.agg_filters, n), &source->node->ps);
	acc->selection = hb_selection_create();
	acc->capacity = 1;
	acc->states = palloc(sizeof(HbAggState));

	if (spec->kind == HB_AGG_OTHER)
		acc->transition =
			hb_transition_create(source, aggref, list_nth(source->plan.agg_args, n));
	else if (spec->kind != HB_AGG_COUNT_ROWS)
	{
		acc->field = schema->field_of[spec->attnum - 1];
		hb_source_want(source, spec->attnum);
	}
	if (hb_agg_is_extreme(spec))
	{
		bool inverted = hb_attr_order(schema, spec->attnum, spec->collation).inverted;

		acc->flip = (spec->kind == HB_AGG_MAX) != inverted ? PG_INT64_MIN : PG_INT64_MAX;
	}
	return acc;
}

void
hb_accumulator_reset(HbAccumulator *acc)
{
	acc->ngroups = 0;
	if (acc->transition != NULL)
		hb_transition_reset(acc->transition);
}

void
hb_accumulator_extend(HbAccumulator *acc, uint32 ngroups)
{
	if (ngroups > acc->capacity)
	{
		acc->states =
			repalloc_huge(acc->states, sizeof(HbAggState) * (ngroups + ngroups / 2));
		acc->capacity = ngroups + ngroups / 2;
	}
	memset(acc->states + acc->ngroups, 0, sizeof(HbAggState) * (ngroups - acc->ngroups));
	acc->ngroups = ngroups;
}

Size
hb_accumulator_bytes(const HbAccumulator *acc)
{
	return sizeof(HbAggState) * acc->ngroups +
		   (acc->transition ? hb_transition_bytes(acc->transition) : 0);
}

/* Select the rows that pass the FILTER.  False if there are none. */
static bool
select_rows(HbAccumulator *acc, const HbSelection *rows)
{
	hb_selection_copy(&acc->selection, rows);
	hb_source_check_qual(acc->source, &acc->selection, acc->filter);
	return acc->selection.count > 0;
}

/* Drop the nulls, and return the numbers if the aggregate is going to need them. */
static const int64 *
select_values(HbAccumulator *acc)
{
	HbFilter present = {HB_FILTER_PRESENT, acc->source->hrel->table.layout, acc->field};

	if (acc->spec->kind != HB_AGG_COUNT_ROWS)
		hb_filter_apply(&present, &acc->selection);
	if (acc->spec->kind <= HB_AGG_COUNT)
		return NULL;
	return hb_batch_vector(acc->selection.batch, acc->field)->nums;
}

static bool
add_summary(const HbAccumulator *acc, HbAggState *state)
{
	HbAggKind kind = acc->spec->kind;
	HbSummary summary;

	if (kind == HB_AGG_COUNT_ROWS ||
		!hb_selection_summary(&acc->selection, acc->field, &summary))
		return false;
	if (summary.count == 0)
		return true;

	if (hb_agg_is_extreme(acc->spec))
	{
		if (summary.loose)
			return false;
		state->best =
			Max(state->best, Max(summary.min ^ acc->flip, summary.max ^ acc->flip));
	}
	else if (kind != HB_AGG_COUNT)
	{
		if (summary.sum == HB_NO_SUM)
			return false;
		state->sum += summary.sum;
	}
	state->count += summary.count;
	return true;
}

/* Processors compare signed numbers only, several at a time. */
static HB_VECTORIZED uint64
best_of_stretch(const int64 *nums, int count, uint64 flip)
{
	int64 mask = (int64) (flip ^ PG_INT64_MIN);
	int64 best = PG_INT64_MIN;

	for (int i = 0; i < count; i++)
		best = Max(best, nums[i] ^ mask);
	return (uint64) best ^ PG_INT64_MIN;
}

static inline void
add_numbers(const HbAccumulator *acc, const int64 *nums, const uint16 *rows, int count,
			HbAggState *state)
{
	state->count += count;
	if (nums == NULL)
		return;
	if (hb_agg_is_extreme(acc->spec) && count > 0 && rows[count - 1] - rows[0] == count - 1)
	{
		uint64 best = best_of_stretch(nums + rows[0], count, acc->flip);

		state->best = Max(state->best, best);
	}
	else if (hb_agg_is_extreme(acc->spec))
	{
		/* Two, so that each comparison need not wait for the one before. */
		uint64 even = state->best;
		uint64 odd = count > 0 ? nums[rows[count - 1]] ^ acc->flip : 0;

#pragma GCC unroll 2
		for (int i = 0; i + 1 < count; i += 2)
		{
			even = Max(even, nums[rows[i]] ^ acc->flip);
			odd = Max(odd, nums[rows[i + 1]] ^ acc->flip);
		}
		state->best = Max(even, odd);
	}
	else
	{
		int128 sum = 0;

		for (int i = 0; i < count; i++)
			sum += nums[rows[i]];
		state->sum += sum;
	}
}

void
hb_accumulator_add(HbAccumulator *acc, const HbSelection *rows, uint32 group)
{
	HbAggState *state = &acc->states[group];

	if (!select_rows(acc, rows))
		return;
	if (acc->transition != NULL)
		hb_transition_add(acc->transition, &acc->selection, state, NULL);
	else if (!add_summary(acc, state))
	{
		const int64 *nums = select_values(acc);

		add_numbers(acc, nums, acc->selection.rows, acc->selection.count, state);
	}
}

/* Unless some rows do not count, the runs share all but the adding. */
void
hb_accumulator_add_runs(HbAccumulator *acc, const HbSelection *rows, const uint16 *starts,
						int nruns)
{
	bool together = nruns > 1 && acc->transition == NULL && acc->filter == NULL;
	const int64 *nums = NULL;

	if (together)
	{
		hb_selection_copy(&acc->selection, rows);
		nums = select_values(acc);
		together = acc->selection.count == rows->count;
	}
	for (int i = 0; i < nruns; i++)
	{
		HbSelection run = {rows->batch, rows->rows + (starts[i] - starts[0]),
						   starts[i + 1] - starts[i]};

		if (together)
			add_numbers(acc, nums, run.rows, run.count, &acc->states[i]);
		else
			hb_accumulator_add(acc, &run, i);
	}
}

void
hb_accumulator_count(HbAccumulator *acc, int64 nrows, uint32 group)
{
	acc->states[group].count += nrows;
}

typedef enum Step
{
	STEP_COUNT,
	STEP_BEST,
	STEP_SUM
} Step;

static pg_attribute_always_inline void
step_state(HbAggState *state, int64 count, int128 value, Step step)
{
	state->count += count;
	if (step == STEP_BEST)
		state->best = Max(state->best, (uint64) value);
	else if (step == STEP_SUM)
		state->sum += value;
}

/* The states of each lane are stride after those of the one before. */
static pg_attribute_always_inline void
step_rows(const HbAccumulator *acc, HbAggState *states, int stride,
		  const uint32 *group_of_row, const int64 *nums, Step step)
{
	const uint16 *rows = acc->selection.rows;
	int count = acc->selection.count;
	int64 flip = (int64) acc->flip;

#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
		step_state(&states[(uint32) i % LANES * stride + group_of_row[rows[i]]], 1,
				   step == STEP_COUNT ? 0 : nums[rows[i]] ^ flip, step);
}

/* Among few groups, each row would otherwise wait for the one before to be stored. */
static pg_attribute_always_inline void
step_selection(HbAccumulator *acc, const uint32 *group_of_row, const int64 *nums, Step step)
{
	HbAggState lanes[LANES * FEW_GROUPS];

	if (acc->ngroups > FEW_GROUPS)
	{
		step_rows(acc, acc->states, 0, group_of_row, nums, step);
		return;
	}
	memset(lanes, 0, sizeof(lanes));
	step_rows(acc, lanes, FEW_GROUPS, group_of_row, nums, step);
	for (int i = 0; i < LANES * FEW_GROUPS; i++)
		if (lanes[i].count > 0)
			step_state(&acc->states[i % FEW_GROUPS], lanes[i].count,
					   step == STEP_BEST ? lanes[i].best : lanes[i].sum, step);
}

/* Returns all bits that the raised numbers have.  Without nums, they are zero. */
static pg_attribute_always_inline uint64
tally_rows(uint64 *tallies, int stride, const uint32 *groups, const int64 *nums, int count)
{
	uint64 bits = 0;

	for (int first = 0; first < count; first += LANES)
	{
#pragma GCC unroll 4
		for (int lane = 0; lane < LANES; lane++)
		{
			uint64 raised = (nums ? nums[first + lane] : 0) + TALLY_BIAS;

			bits |= raised;
			(tallies + lane * stride)[groups[first + lane]] += raised + TALLY_ONE;
		}
	}
	return bits;
}

/* Tally the selection, but for its last few rows.  Tallies none if it is unfit. */
static void
tally_selection(const HbAccumulator *acc, const uint32 *group_of_row, const int64 *nums,
				Tallies *tallies)
{
	int ngroups = (int) acc->ngroups;
	int stride = ngroups > LANES * FEW_GROUPS ? 0 : ngroups;
	int count = acc->selection.count - acc->selection.count % LANES;
	uint64 *words = tallies->words;
	int first;

	tallies->nrows = 0;
	if (ngroups > Min(TALLY_GROUPS, count) || count == 0 ||
		!hb_selection_is_dense(&acc->selection))
		return;
	first = acc->selection.rows[0];
	memset(words, 0, sizeof(uint64) * (ngroups + (LANES - 1) * stride));
	if (nums == NULL)
		tally_rows(words, stride, group_of_row + first, NULL, count);
	else if (tally_rows(words, stride, group_of_row + first, nums + first, count) >=
			 2 * TALLY_BIAS)
		return;

	for (int lane = 1; lane < LANES; lane++)
		for (int group = 0; group < stride; group++)
			words[group] += words[lane * stride + group];
	tallies->nrows = count;
}

/* Add the rows that were tallied, and take them out of the selection. */
static void
add_tallies(HbAccumulator *acc, const Tallies *tallies, Step step)
{
	for (uint32 group = 0; tallies->nrows > 0 && group < acc->ngroups; group++)
	{
		uint64 rows = tallies->words[group] >> TALLY_SHIFT;

		step_state(&acc->states[group], (int64) rows,
				   (int64) (tallies->words[group] % TALLY_ONE - rows * TALLY_BIAS), step);
	}
	acc->selection.rows += tallies->nrows;
	acc->selection.count -= tallies->nrows;
}

/* shared is for tallies of all the rows, from which a count can be taken. */
static void
scatter(HbAccumulator *acc, const HbSelection *rows, const uint32 *group_of_row,
		Tallies *shared)
{
	Tallies own;
	Tallies *tallies;
	const int64 *nums;

	if (!select_rows(acc, rows))
		return;
	if (acc->transition != NULL)
	{
		hb_transition_add(acc->transition, &acc->selection, acc->states, group_of_row);
		return;
	}
	nums = select_values(acc);
	if (hb_agg_is_extreme(acc->spec))
	{
		step_selection(acc, group_of_row, nums, STEP_BEST);
		return;
	}

	tallies = acc->selection.count == rows->count ? shared : &own;
	if (nums != NULL || tallies != shared || shared->nrows == 0)
		tally_selection(acc, group_of_row, nums, tallies);
	add_tallies(acc, tallies, nums ? STEP_SUM : STEP_COUNT);
	if (acc->selection.count > 0 && nums != NULL)
		step_selection(acc, group_of_row, nums, STEP_SUM);
	else if (acc->selection.count > 0)
		step_selection(acc, group_of_row, NULL, STEP_COUNT);
}

/* Counts go last, since a sum may have done their work by then. */
void
hb_accumulators_scatter(HbAccumulator **accumulators, int count, const HbSelection *rows,
						const uint32 *group_of_row)
{
	Tallies shared;

	shared.nrows = 0;
	for (int counts = 0; counts <= 1; counts++)
		for (int i = 0; i < count; i++)
			if ((accumulators[i]->spec->kind <= HB_AGG_COUNT) == counts)
				scatter(accumulators[i], rows, group_of_row, &shared);
}

static Datum
numeric_datum(int64 value)
{
	return NumericGetDatum(int64_to_numeric(value));
}

static Datum
sum_as_numeric(int128 sum)
{
	const int64 base = INT64CONST(1000000000000000000);

	if (sum == (int64) sum)
		return numeric_datum((int64) sum);
	return DirectFunctionCall2(numeric_add,
							   DirectFunctionCall2(numeric_mul, numeric_datum(sum / base),
												   numeric_datum(base)),
							   numeric_datum(sum % base));
}

/*
 * What int8_avg_deserialize reads: the count, and the sum as a numeric's digits.
 * numeric_avg_deserialize reads more after that.
 */
static Datum
serialize_sum(const HbAggState *state, bool as_numeric)
{
	uint128 rest = state->sum < 0 ? -state->sum : state->sum;
	uint16 digits[SUM_DIGITS];
	int ndigits = 0;
	StringInfoData out;

	for (; rest > 0; rest /= NUMERIC_BASE)
		digits[ndigits++] = rest % NUMERIC_BASE;

	pq_begintypsend(&out);
	pq_sendint64(&out, state->count);
	pq_sendint32(&out, ndigits);
	pq_sendint32(&out, Max(ndigits - 1, 0)); /* weight */
	pq_sendint32(&out, state->sum < 0 ? NUMERIC_NEGATIVE : 0);
	pq_sendint32(&out, 0); /* scale */
	while (ndigits > 0)
		pq_sendint16(&out, digits[--ndigits]);
	if (as_numeric)
	{
		pq_sendint32(&out, 0);			  /* the highest scale */
		pq_sendint64(&out, state->count); /* inputs that have it */
		pq_sendint64(&out, 0);			  /* NaNs */
		pq_sendint64(&out, 0);			  /* infinities */
		pq_sendint64(&out, 0);			  /* negative ones */
	}
	return PointerGetDatum(pq_endtypsend(&out));
}

/* A partial aggregate yields the state that its own functions would have. */
static Datum
sum_result(const HbAccumulator *acc, const HbAggState *state, bool *isnull)
{
	bool wide = acc->as_numeric || hb_cond_column_type(acc->source->hrel->schema,
													   acc->spec->attnum) == INT8OID;
	Datum pair[] = {Int64GetDatum(state->count), Int64GetDatum((int64) state->sum)};

	if (acc->spec->kind == HB_AGG_AVG && acc->partial && !wide)
	{
		*isnull = false;
		return PointerGetDatum(construct_array(pair, lengthof(pair), INT8OID, sizeof(int64),
											   true, TYPALIGN_DOUBLE));
	}
	if (*isnull)
		return 0;
	if (acc->partial && wide)
		return serialize_sum(state, acc->as_numeric);
	if (acc->spec->kind == HB_AGG_SUM)
		return wide ? sum_as_numeric(state->sum) : pair[1];
	return DirectFunctionCall2(numeric_div, sum_as_numeric(state->sum),
							   numeric_datum(state->count));
}

Datum
hb_accumulator_result(HbAccumulator *acc, uint32 group, bool *isnull)
{
	HbAggState *state = &acc->states[group];

	*isnull = state->count == 0;
	switch (acc->spec->kind)
	{
		case HB_AGG_COUNT_ROWS:
		case HB_AGG_COUNT:
			*isnull = false;
			return Int64GetDatum(state->count);
		case HB_AGG_SUM:
		case HB_AGG_AVG:
			return sum_result(acc, state, isnull);
		case HB_AGG_OTHER:
			return hb_transition_result(acc->transition, state, isnull);
		default:
			return hb_attr_from_number(acc->source->hrel->schema, acc->spec->attnum,
									   (int64) (state->best ^ acc->flip));
	}
}
