/*
 * group.c
 *		GROUP BY inside the scan.
 *
 * The scan works in rounds: it gathers some groups, returns them, and forgets
 * them.  Grouping by leading key parts, groups are runs of rows; a round ends
 * where a run does, so each group is returned once, complete and in key order.
 * Otherwise groups are hashed, and a round ends when memory is used up.  A group
 * can then come several times, so its aggregates are partial ones.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/accumulator.h"
#include "fdw/exec.h"
#include "fdw/grouphash.h"
#include "miscadmin.h"
#include "store/run.h"

/* Runs that are shorter on average are not worth a call each. */
#define MIN_RUN_ROWS 16

/* Keeps group numbers far from overflow, whatever work_mem is. */
#define MAX_GROUPS (1 << 28)

struct HbGroups
{
	HbSource *source;
	int naggs;
	int ncolumns;
	HbAccumulator **accumulators;
	HbOperand **columns;
	HbGroupHash *hash; /* NULL if groups are runs */
	bool exhausted;

	/* The round */
	MemoryContext context;
	uint32 count;
	uint32 returned;
	uint32 capacity;
	NullableDatum *values; /* ncolumns for each group, from its first row */
	HbCell *open_key;	   /* the key parts of the last run */

	/* The batch */
	uint32 group_of_row[HB_BLOCK_ROWS];
	uint16 starts[HB_BLOCK_ROWS + 1]; /* of its runs, in the selection; then the end */
	int nruns;
	int next_run;  /* those before it have been added */
	HbCell *parts; /* room for one key's */
};

HbGroups *
hb_groups_create(HbSource *source)
{
	HbGroups *groups = palloc0(sizeof(HbGroups));
	const HbPlan *plan = &source->plan;
	int nparts = source->hrel->table.layout->nparts;

	groups->source = source;
	groups->naggs = plan->head.naggs;
	groups->ncolumns = list_length(plan->group_columns);
	groups->context = AllocSetContextCreate(
		CurrentMemoryContext, "hbase_fdw groups", ALLOCSET_DEFAULT_MINSIZE,
		ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_INITSIZE * 8);
	groups->values = palloc(0);
	groups->open_key = palloc(sizeof(HbCell) * nparts);
	groups->parts = palloc(sizeof(HbCell) * nparts);

	groups->accumulators = palloc(sizeof(HbAccumulator *) * groups->naggs);
	for (int i = 0; i < groups->naggs; i++)
		groups->accumulators[i] = hb_accumulator_create(source, i);
	groups->columns = palloc(sizeof(HbOperand *) * groups->ncolumns);
	for (int i = 0; i < groups->ncolumns; i++)
		groups->columns[i] = hb_operand_create(source, list_nth(plan->group_columns, i));
	if (plan->head.grouping.run_parts == 0)
		groups->hash = hb_group_hash_create(groups->columns, plan->head.grouping.nkeys,
											groups->context);
	return groups;
}

void
hb_groups_start(HbGroups *groups)
{
	groups->exhausted = false;
	groups->count = groups->returned = 0;
	groups->nruns = groups->next_run = 0;
	hb_source_seek(groups->source, false);
}

/* Copy a column's values for new groups.  An expression's have been read already. */
static void
keep_values(HbGroups *groups, HbOperand *column, const HbSelection *firsts,
			NullableDatum *to)
{
	bool sparse =
		column->field >= 0 && firsts->count * MIN_RUN_ROWS <= firsts->batch->count;

	if (column->field >= 0 && !sparse)
		hb_operand_read(column, firsts);
	for (int i = 0; i < firsts->count; i++, to += groups->ncolumns)
		*to = sparse ? hb_operand_fetch(column, firsts->batch, firsts->rows[i],
										groups->context) :
					   hb_operand_copy(column, firsts->rows[i], groups->context);
}

/* Add a group for each of these rows. */
static void
add_groups(HbGroups *groups, const HbSelection *firsts)
{
	uint32 count = groups->count + firsts->count;

	if (count > groups->capacity)
	{
		Size width = sizeof(NullableDatum) * groups->ncolumns;

		groups->values = repalloc_huge(groups->values, width * (count + count / 2));
		groups->capacity = count + count / 2;
	}
	for (int i = 0; i < groups->ncolumns; i++)
		keep_values(groups, groups->columns[i], firsts,
					&groups->values[(Size) groups->count * groups->ncolumns + i]);
	for (int i = 0; i < groups->naggs; i++)
		hb_accumulator_extend(groups->accumulators[i], count);
	groups->count = count;
}

static void
add_rows(HbGroups *groups, HbSelection rows, uint32 group)
{
	for (int i = 0; i < groups->naggs; i++)
		hb_accumulator_add(groups->accumulators[i], &rows, group);
}

static void
scatter_rows(HbGroups *groups, const HbSelection *rows)
{
	hb_accumulators_scatter(groups->accumulators, groups->naggs, rows,
							groups->group_of_row);
}

static bool
next_batch(HbGroups *groups)
{
	groups->exhausted = !hb_source_next_checked(groups->source);
	return !groups->exhausted;
}

static bool
has_room(const HbGroups *groups)
{
	Size bytes = MemoryContextMemAllocated(groups->context, false) +
				 sizeof(NullableDatum) * groups->ncolumns * groups->count;

	for (int i = 0; i < groups->naggs; i++)
		bytes += hb_accumulator_bytes(groups->accumulators[i]);
	return groups->count == 0 ||
		   (bytes < get_hash_memory_limit() && groups->count < MAX_GROUPS);
}

static bool
is_one_group(const HbGroups *groups, const HbSelection *selection)
{
	for (int i = selection->count - 1; i > 0; i--)
		if (groups->group_of_row[selection->rows[i]] !=
			groups->group_of_row[selection->rows[0]])
			return false;
	return true;
}

static void
gather_hashed(HbGroups *groups)
{
	const HbSelection *selection = &groups->source->selection;
	uint16 rows[HB_BLOCK_ROWS];

	hb_group_hash_start(groups->hash);
	while (has_room(groups) && next_batch(groups))
	{
		uint32 count = hb_group_hash_assign(groups->hash, selection, groups->group_of_row);
		HbSelection firsts = {selection->batch, rows};

		for (int i = 0; groups->count + firsts.count < count; i++)
			if (groups->group_of_row[selection->rows[i]] == groups->count + firsts.count)
				rows[firsts.count++] = selection->rows[i];
		if (firsts.count > 0)
			add_groups(groups, &firsts);
		if (is_one_group(groups, selection))
			add_rows(groups, *selection, groups->group_of_row[selection->rows[0]]);
		else
			scatter_rows(groups, selection);
	}
}

/* Put a row's grouping parts in groups->parts.  A block's ends are in the index. */
static void
read_parts(HbGroups *groups, int row)
{
	const HbBatch *batch = &groups->source->batch;
	const HbLayout *layout = groups->source->hrel->table.layout;

	if (batch->whole && (row == 0 || row == batch->count - 1))
	{
		hb_key_split(layout, hb_batch_key(batch, row), groups->parts);
		return;
	}
	for (int part = 0; part < groups->source->plan.head.grouping.run_parts; part++)
	{
		const HbVector *vector = hb_batch_vector(batch, part);

		if (hb_slot_type(layout, part) == HB_NUMBER)
			groups->parts[part].num = vector->nums[row];
		else
			groups->parts[part].bytes = vector->slices[row];
	}
}

static bool
is_in_open_run(HbGroups *groups, int row)
{
	const HbLayout *layout = groups->source->hrel->table.layout;

	read_parts(groups, row);
	for (int part = 0; part < groups->source->plan.head.grouping.run_parts; part++)
		if (hb_slot_type(layout, part) == HB_NUMBER ?
				groups->parts[part].num != groups->open_key[part].num :
				!hb_slice_equal(groups->parts[part].bytes, groups->open_key[part].bytes))
			return false;
	return true;
}

static void
open_run(HbGroups *groups, int row)
{
	const HbLayout *layout = groups->source->hrel->table.layout;
	MemoryContext caller;

	read_parts(groups, row);
	caller = MemoryContextSwitchTo(groups->context);
	for (int part = 0; part < groups->source->plan.head.grouping.run_parts; part++)
	{
		groups->open_key[part] = groups->parts[part];
		if (hb_slot_type(layout, part) == HB_BYTES)
			groups->open_key[part].bytes = hb_slice_copy(groups->parts[part].bytes);
	}
	MemoryContextSwitchTo(caller);
}

/* The leading parts of the selected rows, for find_runs. */
typedef struct Parts
{
	const HbLayout *layout;
	const uint16 *rows;
	int count;
	const HbVector *vectors[HB_MAX_KEY_PARTS];
} Parts;

/* The rows of a run mostly share an entry of the block's dictionary. */
static inline bool
same_bytes(HbSlice a, HbSlice b)
{
	return a.len == b.len && (a.data == b.data || hb_slice_equal(a, b));
}

static inline bool
same_run(const Parts *parts, int i, int j)
{
	int a = parts->rows[i];
	int b = parts->rows[j];

	for (int part = 0; part < parts->count; part++)
	{
		const HbVector *vector = parts->vectors[part];

		if (hb_part_type(&parts->layout->parts[part]) == HB_NUMBER ?
				vector->nums[a] != vector->nums[b] :
				!same_bytes(vector->slices[a], vector->slices[b]))
			return false;
	}
	return true;
}

/* Rows are sorted, so the end of a run can be found without looking at each. */
static int
end_of_run(const Parts *parts, int start, int count)
{
	int inside = start;
	int step = 1;

	for (; inside + step < count && same_run(parts, start, inside + step); step *= 4)
		inside += step;
	for (step /= 2; step > 0; step /= 2)
		if (inside + step < count && same_run(parts, start, inside + step))
			inside += step;
	return inside + 1;
}

static void
compare_runs(HbGroups *groups)
{
	const HbSource *source = groups->source;
	const HbSelection *selection = &source->selection;
	Parts parts = {source->hrel->table.layout, selection->rows,
				   source->plan.head.grouping.run_parts};

	for (int part = 0; part < parts.count; part++)
		parts.vectors[part] = hb_batch_vector(selection->batch, part);
	for (int start = 0; start < selection->count;
		 start = end_of_run(&parts, start, selection->count))
		groups->starts[groups->nruns++] = start;
}

static void
find_runs(HbGroups *groups)
{
	const HbSelection *selection = &groups->source->selection;

	groups->nruns = groups->next_run = 0;
	if (groups->source->plan.head.grouping.run_parts == 1 &&
		hb_selection_is_dense(selection))
		groups->nruns = hb_batch_runs(selection->batch, 0, selection->rows[0],
									  selection->count, groups->starts);
	if (groups->nruns == 0)
		compare_runs(groups);
	groups->starts[groups->nruns] = selection->count;
}

/* The rows of runs from to to - 1. */
static HbSelection
select_runs(const HbGroups *groups, int from, int to)
{
	const HbSelection *selection = &groups->source->selection;

	return (HbSelection){selection->batch, selection->rows + groups->starts[from],
						 groups->starts[to] - groups->starts[from]};
}

/* Make a group of each of the batch's remaining runs, and leave the last open. */
static void
add_runs(HbGroups *groups)
{
	HbSelection rest = select_runs(groups, groups->next_run, groups->nruns);
	const uint16 *starts = groups->starts + groups->next_run;
	uint16 rows[HB_BLOCK_ROWS];
	HbSelection firsts = {rest.batch, rows};

	for (int run = groups->next_run; run < groups->nruns; run++)
		rows[firsts.count++] = groups->source->selection.rows[groups->starts[run]];
	add_groups(groups, &firsts);

	if (firsts.count * MIN_RUN_ROWS <= rest.count)
		for (int i = 0; i < groups->naggs; i++)
			hb_accumulator_add_runs(groups->accumulators[i], &rest, starts, firsts.count);
	else
	{
		for (int group = 0; group < firsts.count; group++)
			for (int i = starts[group]; i < starts[group + 1]; i++)
				groups->group_of_row[groups->source->selection.rows[i]] = group;
		scatter_rows(groups, &rest);
	}
	groups->next_run = groups->nruns;
	open_run(groups, rest.rows[rest.count - 1]);
}

/* Take what is left of a batch, and of later ones as much as continues its last run. */
static void
gather_runs(HbGroups *groups)
{
	const HbSelection *selection = &groups->source->selection;

	if (groups->next_run == groups->nruns)
	{
		if (!next_batch(groups))
			return;
		find_runs(groups);
	}
	add_runs(groups);

	while (next_batch(groups) &&
		   is_in_open_run(groups, selection->rows[selection->count - 1]))
		add_rows(groups, *selection, groups->count - 1);
	if (groups->exhausted)
		return;

	find_runs(groups);
	if (is_in_open_run(groups, selection->rows[0]))
	{
		add_rows(groups, select_runs(groups, 0, 1), groups->count - 1);
		groups->next_run = 1;
	}
}

static void
start_round(HbGroups *groups)
{
	groups->count = groups->returned = 0;
	MemoryContextReset(groups->context);
	for (int i = 0; i < groups->naggs; i++)
		hb_accumulator_reset(groups->accumulators[i]);
	if (groups->hash != NULL)
		gather_hashed(groups);
	else
		gather_runs(groups);
}

static void
store_group(HbGroups *groups, uint32 group)
{
	TupleTableSlot *slot = ExecClearTuple(groups->source->slot);
	const NullableDatum *values = &groups->values[(Size) group * groups->ncolumns];
	ExprContext *econtext = groups->source->node->ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);

	memset(slot->tts_isnull, true, sizeof(bool) * slot->tts_tupleDescriptor->natts);
	for (int i = 0; i < groups->naggs; i++)
		slot->tts_values[i] = hb_accumulator_result(groups->accumulators[i], group,
													&slot->tts_isnull[i]);
	for (int i = 0; i < groups->ncolumns; i++)
	{
		slot->tts_values[groups->naggs + i] = values[i].value;
		slot->tts_isnull[groups->naggs + i] = values[i].isnull;
	}
	ExecStoreVirtualTuple(slot);
	MemoryContextSwitchTo(caller);
}

bool
hb_groups_next(HbGroups *groups)
{
	if (groups->returned == groups->count && !groups->exhausted)
		start_round(groups);
	if (groups->returned == groups->count)
	{
		ExecClearTuple(groups->source->slot);
		return false;
	}
	store_group(groups, groups->returned++);
	return true;
}
