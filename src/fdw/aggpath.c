/*
 * aggpath.c
 *		Offer to compute a query's aggregates and groups inside the scan.
 *
 * That takes a query on one table.  A row may be tested against the quals once
 * for each walk, or never, so they must not be volatile.  Hashed groups are only
 * ever partial, so where whole ones are wanted a Finalize Aggregate goes on top.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_statistic.h"
#include "compat.h"
#include "executor/nodeAgg.h"
#include "fdw/operand.h"
#include "fdw/planner.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

/* In units of cpu_operator_cost: one step of a loop over vectors. */
#define LOOP_OPERATIONS 0.1

/* What a scan costs when the block index answers, against reading the blocks. */
#define INDEX_SHARE 0.05

/* What the scan is to compute. */
typedef struct Request
{
	PlannerInfo *root;
	RelOptInfo *input;
	RelOptInfo *output;
	PathTarget *target;
	List *having;
	List *keys; /* the distinct expressions of GROUP BY */
	HbGroupSpec grouping;

	List *aggrefs;
	List *columns; /* the keys, and other columns that are named outside aggregates */
	HbAggSpec *specs;
} Request;

/* The scan tells groups apart by their type's own equality, or a finer one. */
static bool
collect_keys(Request *request, List *tlist)
{
	ListCell *cell;

	foreach(cell, request->root->parse->groupClause)
	{
		SortGroupClause *clause = lfirst(cell);
		Node *key = get_sortgroupclause_expr(clause, tlist);

		if (!hb_is_row_expression(request->input, key) || !contain_var_clause(key) ||
			contain_subplans(key) || expression_returns_set(key) ||
			clause->eqop != lookup_type_cache(exprType(key), TYPECACHE_EQ_OPR)->eq_opr)
			return false;
		request->keys = list_append_unique(request->keys, key);
	}
	request->grouping.nkeys = list_length(request->keys);
	request->grouping.run_parts = hb_match_runs(request->input, request->keys);
	return true;
}

/* Find what the target and HAVING are made of.  False if the scan cannot supply it. */
static bool
collect_outputs(Request *request)
{
	List *exprs = list_concat(list_difference(request->target->exprs, request->keys),
							  request->having);
	ListCell *cell;

	request->aggrefs = NIL;
	request->columns = list_copy(request->keys);
	foreach(cell, pull_var_clause((Node *) exprs,
								  PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS))
	{
		Node *node = lfirst(cell);

		if (IsA(node, Aggref))
			request->aggrefs = list_append_unique(request->aggrefs, node);
		else if (IsA(node, Var) && ((Var *) node)->varattno > 0 && request->keys != NIL)
			request->columns = list_append_unique(request->columns, node);
		else
			return false;
	}
	request->specs =
		hb_match_aggregates(request->input, request->aggrefs, request->keys != NIL);
	return request->specs != NULL && (request->aggrefs != NIL || request->keys != NIL);
}

static Cost
operand_cost(const Request *request, Expr *expr)
{
	QualCost cost;

	if (hb_bucket_time(expr) != NULL)
		return LOOP_OPERATIONS * cpu_operator_cost +
			   operand_cost(request, hb_bucket_time(expr));
	cost_qual_eval_node(&cost, (Node *) expr, request->root);
	return cost.per_tuple;
}

static Cost
transition_cost(PlannerInfo *root, const Aggref *aggref)
{
	Oid function = GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggtransfn,
								   ObjectIdGetDatum(aggref->aggfnoid));
	QualCost cost = {0};

	add_function_cost(root, function, NULL, &cost);
	return cost.per_tuple;
}

/* What hashing and aggregating add to each row that the scan finds. */
static Cost
row_cost(const Request *request)
{
	Cost cost = 0;
	ListCell *cell;

	foreach(cell, request->aggrefs)
	{
		const Aggref *aggref = lfirst(cell);
		bool other = request->specs[foreach_current_index(cell)].kind == HB_AGG_OTHER;
		ListCell *arg;

		if (other)
			cost += transition_cost(request->root, aggref);
		else if (request->keys != NIL)
			cost += LOOP_OPERATIONS * cpu_operator_cost;
		if (aggref->aggfilter != NULL)
			cost += cpu_operator_cost + operand_cost(request, aggref->aggfilter);
		foreach(arg, other ? aggref->args : NIL)
			cost += operand_cost(request, lfirst_node(TargetEntry, arg)->expr);
	}
	if (request->grouping.run_parts == 0)
		foreach(cell, request->keys)
			cost +=
				LOOP_OPERATIONS * cpu_operator_cost + operand_cost(request, lfirst(cell));
	return cost;
}

/* Will most blocks go unread? */
static bool
index_answers(const Request *request)
{
	const HbPushdown *pushdown = ((HbRelInfo *) request->input->fdw_private)->pushdown;

	return request->keys == NIL && pushdown->filters == NIL && pushdown->local == NIL &&
		   row_cost(request) == 0;
}

/*
 * How many time buckets the key makes, or zero if that is not known.  The
 * planner would take it to have as many values as the time itself.
 */
static double
count_buckets(PlannerInfo *root, Expr *key)
{
	Expr *time = hb_bucket_time(key);
	VariableStatData column;
	AttStatsSlot histogram;
	double buckets = 0;

	if (time == NULL)
		return 0;
	examine_variable(root, (Node *) time, 0, &column);
	if (HeapTupleIsValid(column.statsTuple) && column.atttype == column.vartype &&
		get_attstatsslot(&histogram, column.statsTuple, STATISTIC_KIND_HISTOGRAM,
						 InvalidOid, ATTSTATSSLOT_VALUES))
	{
		double span = (double) DatumGetTimestamp(histogram.values[histogram.nvalues - 1]) -
					  (double) DatumGetTimestamp(histogram.values[0]);

		buckets = span / (double) hb_bucket_width((FuncExpr *) key) + 1;
		free_attstatsslot(&histogram);
	}
	ReleaseVariableStats(column);
	return buckets;
}

static bool
has_buckets(const Request *request)
{
	for (int i = 0; i < list_length(request->keys); i++)
		if (hb_bucket_time(list_nth(request->keys, i)) != NULL)
			return true;
	return false;
}

static double
count_groups(const Request *request, double rows)
{
	List *others = NIL;
	double product = 1;
	ListCell *cell;

	foreach(cell, request->keys)
	{
		double buckets = count_buckets(request->root, lfirst(cell));

		if (buckets > 0)
			product = Min(product * buckets, rows);
		else
			others = lappend(others, lfirst(cell));
	}
	product *= estimate_num_groups(request->root, others, rows, NULL, NULL);

	/* The planner's own guess, 200, would send far too many through a Gather. */
	if (request->grouping.run_parts > 0 &&
		!((HbRelInfo *) request->input->fdw_private)->analyzed)
		product = Max(product, rows / HB_DEFAULT_ROWS_PER_PREFIX);
	return clamp_row_est(Min(product, rows));
}

/* Hashed groups that do not fit in memory are returned again and again. */
static double
count_results(const Request *request, double rows)
{
	double groups = count_groups(request, rows);
	double fitting =
		(double) get_hash_memory_limit() /
		hash_agg_entry_size(list_length(request->aggrefs), request->target->width, 0);

	if (request->grouping.run_parts > 0 || groups <= fitting)
		return groups;
	return clamp_row_est(Max(groups, rows * (1 - fitting / groups)));
}

static List *
result_order(const Request *request)
{
	const HbRelInfo *info = request->input->fdw_private;
	bool backward = false;
	List *pathkeys = NIL;

	if (request->grouping.run_parts > 0 &&
		!hb_pushdown_fans_out(info->pushdown, info->schema))
		pathkeys = hb_order_for_query(request->root, request->input, &backward);
	return backward ? NIL : pathkeys;
}

/* What the block index cannot spare a scan.  Updates do not hinder a plain count. */
static Cost
cost_of_changes(const Request *request)
{
	for (int i = 0; i < list_length(request->aggrefs); i++)
		if (request->specs[i].kind != HB_AGG_COUNT_ROWS)
			return ((HbRelInfo *) request->input->fdw_private)->scan.changes;
	return 0;
}

/* What is spared by reading only the columns that the query names. */
static Cost
cost_of_other_columns(const RelOptInfo *input)
{
	const HbRelInfo *info = input->fdw_private;
	double named =
		list_length(input->reltarget->exprs) + list_length(input->baserestrictinfo);

	return info->scan.reading * Max(1 - named / info->schema->natts, 0);
}

/* share is how much of a whole scan one process does. */
static Path *
make_path(const Request *request, double share)
{
	PlannerInfo *root = request->root;
	const HbScanEstimate *scan = &((HbRelInfo *) request->input->fdw_private)->scan;
	HbPathInfo info = {HB_MODE_AGGREGATE, request->input->relid, scan->regions,
					   .grouping = request->grouping};
	double rows = count_results(request, clamp_row_est(scan->rows * share));
	Cost work = share * (scan->run - cost_of_other_columns(request->input) +
						 row_cost(request) * scan->rows);
	QualCost having;
	Cost startup;
	Cost total;

	if (index_answers(request))
		work = share *
			   (INDEX_SHARE * (scan->run - scan->changes) + cost_of_changes(request));
	cost_qual_eval(&having, request->having, root);
	startup = scan->startup + having.startup + request->target->cost.startup;
	total = startup + work + rows * (having.per_tuple + request->target->cost.per_tuple);
	if (request->keys != NIL)
	{
		total += rows * cpu_tuple_cost;
		rows = clamp_row_est(rows * clauselist_selectivity(root, request->having,
														   0, JOIN_INNER, NULL));
	}
	if (request->grouping.run_parts == 0)
		startup += work;

	return (Path *) hb_foreign_upper_path(
		root, request->output, request->target, rows, startup, total,
		result_order(request),
		list_make5(hb_plan_wrap(&info, sizeof(info)),
				   hb_plan_wrap(request->specs,
								sizeof(HbAggSpec) * list_length(request->aggrefs)),
				   request->aggrefs, request->having, request->columns));
}

static Path *
make_serial_path(Request *request)
{
	if (request->keys != NIL)
		return make_path(request, 1);
	return make_path(request, hb_choose_walks(request->input->fdw_private, request->specs,
											  list_length(request->aggrefs)));
}

/*
 * NULL if there is none.  All aggregates share one walk, since each piece of the
 * table is handed out once.
 */
static Path *
make_parallel_path(const Request *request)
{
	int workers = hb_scan_workers(request->input);
	Path *path;

	if (workers == 0 || !request->output->consider_parallel ||
		(index_answers(request) && cost_of_changes(request) <= parallel_setup_cost))
		return NULL;
	path = make_path(request, hb_worker_share(workers));

	/* A new worker has all its caches to fill, which takes about as long as its launch. */
	if (!IS_OTHER_REL(request->input))
	{
		path->startup_cost += parallel_setup_cost;
		path->total_cost += parallel_setup_cost;
	}
	path->parallel_aware = true;
	path->parallel_workers = workers;
	return path;
}

/* The request for what a Finalize Aggregate needs to meet this one. */
static Request
partial_request(const Request *whole, List *tlist)
{
	Request partial = *whole;
	ListCell *cell;

	partial.having = partial.aggrefs = NIL;
	partial.target = create_empty_pathtarget();
	foreach(cell, whole->root->parse->groupClause)
	{
		SortGroupClause *clause = lfirst(cell);

		add_column_to_pathtarget(partial.target,
								 (Expr *) get_sortgroupclause_expr(clause, tlist),
								 clause->tleSortGroupRef);
	}
	add_new_columns_to_pathtarget(partial.target, whole->columns);
	foreach(cell, whole->aggrefs)
	{
		Aggref *aggref = copyObjectImpl(lfirst(cell));

		mark_partial_aggref(aggref, AGGSPLIT_INITIAL_SERIAL);
		partial.aggrefs = lappend(partial.aggrefs, aggref);
	}
	add_new_columns_to_pathtarget(partial.target, partial.aggrefs);
	set_pathtarget_cost_width(whole->root, partial.target);
	return partial;
}

static void
add_finalized_path(const Request *request, Path *partial, AggStrategy strategy)
{
	PlannerInfo *root = request->root;
	AggClauseCosts costs = {0};

	get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &costs);
	if (strategy == AGG_SORTED && root->group_pathkeys != NIL)
		partial = (Path *) create_sort_path(root, request->output, partial,
											root->group_pathkeys, -1);
	add_path(request->output,
			 (Path *) create_agg_path(root, request->output, partial, request->target,
									  strategy, AGGSPLIT_FINAL_DESERIAL,
									  hb_group_clause(root), request->having, &costs,
									  count_groups(request, request->input->rows)));
}

static void
add_finalized_paths(const Request *request, Path *partial, int flags)
{
	if (flags & GROUPING_CAN_USE_HASH)
		add_finalized_path(request, partial, AGG_HASHED);
	if (flags & GROUPING_CAN_USE_SORT)
		add_finalized_path(request, partial, AGG_SORTED);
}

/*
 * The planner finalizes parallel paths too, but by its own count of the groups.
 * For time buckets that is so high that it would never choose one.
 */
static void
add_hashed_paths(const Request *request, const GroupPathExtraData *extra)
{
	Request partial;
	Path *path;
	double rows;

	if (!(extra->flags & GROUPING_CAN_PARTIAL_AGG))
		return;
	partial = partial_request(request, extra->targetList);
	add_finalized_paths(request, make_path(&partial, 1), extra->flags);

	if (!has_buckets(request) || (path = make_parallel_path(&partial)) == NULL)
		return;
	rows = path->rows * path->parallel_workers;
	add_finalized_paths(request,
						(Path *) create_gather_path(request->root, request->output, path,
													partial.target, NULL, &rows),
						extra->flags);
}

static bool
is_single_table_query(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input)
{
	return hb_enable_pushdown &&
		   (stage == UPPERREL_GROUP_AGG || stage == UPPERREL_PARTIAL_GROUP_AGG) &&
		   root->parse->groupingSets == NIL && IS_SIMPLE_REL(input) &&
		   input->fdw_private != NULL && !IS_DUMMY_REL(input) &&
		   bms_is_empty(input->lateral_relids) &&
		   hb_is_row_expression(
			   input, (Node *) extract_actual_clauses(input->baserestrictinfo, false));
}

void
hb_add_aggregate_path(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
					  RelOptInfo *output, void *arg)
{
	const GroupPathExtraData *extra = arg;
	Request request = {root, input, output, output->reltarget};

	if (!is_single_table_query(root, stage, input))
		return;
	if (stage == UPPERREL_GROUP_AGG)
		request.having = (List *) extra->havingQual;
	if (!collect_keys(&request, extra->targetList) || !collect_outputs(&request))
		return;

	if (stage == UPPERREL_PARTIAL_GROUP_AGG)
	{
		Path *path = make_parallel_path(&request);

		if (path != NULL)
			add_partial_path(output, path);
		if (extra->patype == PARTITIONWISE_AGGREGATE_PARTIAL)
			add_path(output, make_serial_path(&request));
	}
	else if (request.keys == NIL || request.grouping.run_parts > 0)
		add_path(output, make_serial_path(&request));
	else
		add_hashed_paths(&request, extra);
}
