/*
 * estimate.c
 *		Row counts and costs of scans.
 *
 * The engine knows how many rows lie in a key range, so sizes are right with or
 * without ANALYZE, however the table has grown since.  Statistics serve for the
 * other columns, and for arguments whose values are not known yet.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "fdw/ctid.h"
#include "fdw/planner.h"
#include "fdw/skip.h"
#include "foreign/fdwapi.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "store/vector.h"
#include "utils/selfuncs.h"

/* In units of cpu_operator_cost: finding a range, and one value of a vector. */
#define SEEK_OPERATIONS 200
#define VECTOR_OPERATIONS 0.1

/* The same: finding the row that an update is to, and putting its values right. */
#define CHANGE_OPERATIONS 50

typedef struct Ranges
{
	double count;
	double rows;
	int regions;
} Ranges;

static get_relation_stats_hook_type next_stats_hook;

static double
selectivity(PlannerInfo *root, const RelOptInfo *rel, List *clauses)
{
	return clauselist_selectivity(root, clauses, rel->relid, JOIN_INNER, NULL);
}

/* Lists multiply the ranges, and the arms of a choice add to them. */
static double
guess_range_count(PlannerInfo *root, List *key)
{
	double combinations = 1;
	int arms = 1;
	ListCell *cell;

	foreach(cell, key)
	{
		const HbMatch *match = lfirst(cell);

		if (match->cond.any)
			combinations *= hb_estimate_array_length(root, (Node *) match->arg);
		arms = Max(arms, match->cond.arm + 1);
	}
	return Max(combinations, 1) * arms;
}

static Ranges
guess_ranges(PlannerInfo *root, RelOptInfo *rel, const HbPushdown *pushdown)
{
	const HbRelInfo *info = rel->fdw_private;
	Ranges ranges = {guess_range_count(root, pushdown->key), rel->tuples,
					 info->table.total_regions};

	if (pushdown->ctids != NULL)
		ranges.count = exprType((Node *) pushdown->ctids) == TIDARRAYOID ?
						   hb_estimate_array_length(root, (Node *) pushdown->ctids) :
						   1;
	if (pushdown->equal_parts == info->schema->layout.nparts || pushdown->ctids != NULL)
		ranges.rows = Min(ranges.rows, ranges.count);
	else
		ranges.rows *= selectivity(root, rel, pushdown->ranging);

	if (pushdown->equal_parts > 0 && !info->analyzed)
		ranges.rows = Min(ranges.rows, ranges.count * HB_DEFAULT_ROWS_PER_PREFIX);

	if (hb_pushdown_fans_out(pushdown, info->schema) &&
		(uint64) info->schema->salted_parts >> pushdown->equal_parts != 0)
		ranges.count *= info->schema->buckets;
	if (pushdown->equal_parts > 0)
		ranges.regions = Min(ranges.regions, ranges.count);
	return ranges;
}

/* The scan's key ranges, if the values of all their arguments are known. */
static bool
known_ranges(PlannerInfo *root, const HbSchema *schema, List *key, HbRangeSet *ranges)
{
	HbIntervals *sets = palloc(sizeof(HbIntervals) * list_length(key));
	bool exact = true;
	ListCell *cell;

	foreach(cell, key)
	{
		const HbMatch *match = lfirst(cell);
		const Const *arg = (Const *) estimate_expression_value(root, (Node *) match->arg);

		if (arg != NULL && !IsA(arg, Const))
			return false;
		sets[foreach_current_index(cell)] = hb_cond_intervals(
			&match->cond, arg ? arg->constvalue : 0, !arg || arg->constisnull);
	}
	*ranges = hb_key_ranges(schema, hb_matches_conds(key), sets, list_length(key), &exact);
	return true;
}

static Ranges
measure_ranges(PlannerInfo *root, RelOptInfo *rel, const HbTable *table)
{
	const HbRelInfo *info = rel->fdw_private;
	const HbPushdown *pushdown = info->pushdown;
	HbRangeSet set;
	HbEstimate found;

	if (pushdown->key == NIL || pushdown->ctids != NULL ||
		hb_pushdown_single_row(pushdown, info->schema) ||
		!known_ranges(root, info->schema, pushdown->key, &set))
		return guess_ranges(root, rel, pushdown);
	if (set.count == 0)
		return (Ranges){0};

	/* The engine cannot see into a block, where the guess may know better. */
	found = hb_table_estimate(table, set.ranges, set.count);
	if (pushdown->equal_parts == info->schema->layout.nparts ||
		((info->analyzed || pushdown->equal_parts > 0) &&
		 found.rows <= 2.0 * HB_BLOCK_ROWS * set.count))
		found.rows = Min(found.rows, guess_ranges(root, rel, pushdown).rows);
	return (Ranges){set.count, found.rows, found.regions};
}

/*
 * The share of the scanned rows that a skip scan comes across: those that pass
 * the filters on its part, and a block or two for each prefix before that part.
 */
static double
skip_share(PlannerInfo *root, RelOptInfo *rel, const HbPushdown *pushdown, double scanned)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	int first = schema->layout.nparts;
	List *prefix = NIL;
	List *clauses = NIL;
	ListCell *cell;

	foreach(cell, pushdown->filters)
	{
		const HbCond *cond = &((HbMatch *) lfirst(cell))->cond;

		if (hb_skip_serves(schema, cond))
			first = Min(first, schema->field_of[cond->attnum - 1]);
	}
	if (first == schema->layout.nparts)
		return 1;

	for (int part = 0; part < first; part++)
		if (!hb_pushdown_fixes(pushdown, part))
			prefix = lappend(prefix, hb_key_var(rel, part));
	foreach(cell, pushdown->enforced)
	{
		const HbMatch *match =
			hb_cond_match(root, rel, schema, ((RestrictInfo *) lfirst(cell))->clause);

		if (match != NULL && match->cond.attnum == schema->key[first].attnum)
			clauses = lappend(clauses, lfirst(cell));
	}
	return Min(1, selectivity(root, rel, clauses) +
					  estimate_num_groups(root, prefix, scanned, NULL, NULL) * 2 *
						  HB_BLOCK_ROWS / scanned);
}

static HbScanEstimate
estimate_scan(PlannerInfo *root, RelOptInfo *rel, const HbPushdown *pushdown, Ranges ranges)
{
	const HbRelInfo *info = rel->fdw_private;
	double pages = info->table.bytes / BLCKSZ;
	double uncached = pages > effective_cache_size ? 1 - effective_cache_size / pages : 0;
	Cost seek = SEEK_OPERATIONS * cpu_operator_cost + uncached * random_page_cost;
	HbScanEstimate scan = {.scanned = clamp_row_est(ranges.rows),
						   .regions = ranges.regions};
	List *filtering = list_difference_ptr(pushdown->enforced, pushdown->ranging);
	List *others = list_difference_ptr(pushdown->local, pushdown->ranging);
	int vectors = 1 + list_length(pushdown->filters);
	double visited = scan.scanned * skip_share(root, rel, pushdown, scan.scanned);
	double changes = Min(info->table.changes, info->table.rows - info->table.changes);
	QualCost quals;

	scan.passed = clamp_row_est(scan.scanned * selectivity(root, rel, filtering));
	scan.rows = clamp_row_est(scan.passed * selectivity(root, rel, others));

	cost_qual_eval(&quals, pushdown->local, root);
	scan.startup = seek + quals.startup;
	scan.changes =
		CHANGE_OPERATIONS * cpu_operator_cost * Max(changes, 0) * visited / rel->tuples;
	scan.reading = seq_page_cost * pages * visited / Max(rel->tuples, 1);
	scan.run = scan.changes + scan.reading + seek * Max(ranges.count - 1, 0) +
			   VECTOR_OPERATIONS * cpu_operator_cost * visited * vectors +
			   quals.per_tuple * scan.passed;
	if (info->fetch)
		scan.run += seek * scan.passed;
	return scan;
}

HbScanEstimate
hb_estimate_scan(PlannerInfo *root, RelOptInfo *rel, const HbTable *table)
{
	return estimate_scan(root, rel, ((HbRelInfo *) rel->fdw_private)->pushdown,
						 measure_ranges(root, rel, table));
}

HbScanEstimate
hb_estimate_join_scan(PlannerInfo *root, RelOptInfo *rel, const HbPushdown *pushdown)
{
	const HbRelInfo *info = rel->fdw_private;
	Ranges ranges = guess_ranges(root, rel, pushdown);

	ranges.rows = Min(ranges.rows, info->scan.scanned);
	return estimate_scan(root, rel, pushdown, ranges);
}

void
hb_estimate_fan_in(const RelOptInfo *rel, const HbScanEstimate *scan, Cost *startup,
				   Cost *total)
{
	const HbRelInfo *info = rel->fdw_private;
	int buckets = info->schema->buckets;

	if (!hb_pushdown_fans_out(info->pushdown, info->schema))
		return;

	/* The first row waits for a seek in each bucket, which the total has already. */
	*startup += Min(scan->run, SEEK_OPERATIONS * cpu_operator_cost * (buckets - 1));
	*total += cpu_operator_cost * log2(buckets) * scan->passed;
}

/*
 * Each of the best rows is in a block of its own, and more blocks have to be
 * tried the fewer rows pass.
 */
double
hb_estimate_best_share(const HbScanEstimate *scan, double n)
{
	return Min(1, n * Max(HB_BLOCK_ROWS / scan->scanned, 10 / scan->rows));
}

/* Is the query for one row of this table alone?  Then its size decides nothing. */
static bool
is_lone_lookup(const PlannerInfo *root, const RelOptInfo *rel, const HbRelInfo *info)
{
	return root->parent_root == NULL && bms_equal(root->all_baserels, rel->relids) &&
		   hb_pushdown_single_row(info->pushdown, info->schema);
}

void
hb_estimate_rel(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	Relation foreign = table_open(relid, NoLock);
	HbRelation *hrel = hb_relation_open(foreign, AccessShareLock);
	HbRelInfo *info = palloc0(sizeof(HbRelInfo));

	/* Only the backend that hands a ctid out knows what it stands for. */
	info->ctid = hb_check_system_columns(root, rel, foreign);
	rel->consider_parallel &= !info->ctid;

	info->schema = hrel->schema;
	info->analyzed = foreign->rd_rel->reltuples > 0;
	info->pushdown = hb_pushdown_split(root, rel, info->schema, rel->baserestrictinfo);
	info->table = is_lone_lookup(root, rel, info) ?
					  (HbEstimate){.rows = 1, .total_regions = 1} :
					  hb_table_estimate(&hrel->table, NULL, 0);
	rel->fdw_private = info;

	/* Like a heap that was never vacuumed, a new table is presumed about to fill. */
	rel->tuples = clamp_row_est(info->table.rows);
	if (foreign->rd_rel->reltuples < 0)
		rel->tuples = Max(rel->tuples, HB_BLOCK_ROWS);
	rel->pages = Min(info->table.bytes / BLCKSZ + 1, MaxBlockNumber);

	info->scan = hb_estimate_scan(root, rel, &hrel->table);
	rel->rows = info->scan.rows;

	hb_relation_close(hrel);
	table_close(foreign, NoLock);
}

/* Tell the estimators what a unique index would: a one-column key has no duplicates. */
static bool
note_unique_key(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attnum,
				VariableStatData *vardata)
{
	const RelOptInfo *rel = vardata->rel;

	if (rel != NULL && IS_SIMPLE_REL(rel) && rel->fdwroutine != NULL &&
		rel->fdwroutine->GetForeignRelSize == hb_estimate_rel && rel->fdw_private != NULL)
	{
		const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;

		if (schema->layout.nparts == 1 && schema->key[0].attnum == attnum)
			vardata->isunique = true;
	}
	return next_stats_hook != NULL && next_stats_hook(root, rte, attnum, vardata);
}

void
hb_estimate_init(void)
{
	next_stats_hook = get_relation_stats_hook;
	get_relation_stats_hook = note_unique_key;
}
