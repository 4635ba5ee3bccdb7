/*
 * path.c
 *		The ways to scan a table that are offered to the planner.
 *
 * Every path enforces all the clauses that it can, so they differ only in their
 * order, and in which join clauses they take on as parameters.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "compat.h"
#include "fdw/ctid.h"
#include "fdw/planner.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"

/* Each new outer relation doubles the combinations of them. */
#define MAX_PARAMETERIZATIONS 16

/* A top-n scan returns about this many rows for each that is wanted. */
#define TOP_SURPLUS 4

static Path *
make_path(PlannerInfo *root, RelOptInfo *rel, HbPathInfo info,
		  const HbScanEstimate *scan, List *pathkeys, Relids outer)
{
	Cost startup = scan->startup + rel->reltarget->cost.startup;
	Cost total = startup + scan->run + cpu_tuple_cost * scan->passed +
				 rel->reltarget->cost.per_tuple * scan->rows;

	if (pathkeys != NIL)
		hb_estimate_fan_in(rel, scan, &startup, &total);
	info.index = ((HbRelInfo *) rel->fdw_private)->index;
	info.fetch = ((HbRelInfo *) rel->fdw_private)->fetch;
	info.relid = rel->relid;
	info.regions = scan->regions;
	return (Path *) hb_foreign_scan_path(root, rel, scan->rows, startup, total, pathkeys,
										 outer,
										 list_make1(hb_plan_wrap(&info, sizeof(info))));
}

static void
add_ordered_path(PlannerInfo *root, RelOptInfo *rel, List *pathkeys, bool backward)
{
	HbPathInfo path = {backward ? HB_MODE_BACKWARD : HB_MODE_FORWARD};
	HbScanEstimate scan = ((HbRelInfo *) rel->fdw_private)->scan;

	/* So that it is chosen only for its order. */
	if (backward)
		scan.run *= 1.05;
	add_path(rel, make_path(root, rel, path, &scan, pathkeys, rel->lateral_relids));
}

/* The work goes by rows, however well they compress, so size them as a heap would. */
int
hb_scan_workers(RelOptInfo *rel)
{
	const HbRelInfo *info = rel->fdw_private;
	double stored = rel->pages * Min(info->scan.scanned / rel->tuples, 1);
	double width = SizeofHeapTupleHeader + sizeof(Datum) * info->schema->natts;
	double pages = Max(stored, info->scan.scanned * width / BLCKSZ);

	if (!rel->consider_parallel || !bms_is_empty(rel->lateral_relids) ||
		hb_pushdown_single_row(info->pushdown, info->schema))
		return 0;
	return compute_parallel_worker(rel, pages, -1, max_parallel_workers_per_gather);
}

/* By the planner's own rule: the more workers, the less time the leader has to help. */
double
hb_worker_share(int workers)
{
	return 1 / (workers + (parallel_leader_participation ? Max(1 - 0.3 * workers, 0) : 0));
}

static void
add_parallel_path(PlannerInfo *root, RelOptInfo *rel)
{
	HbScanEstimate scan = ((HbRelInfo *) rel->fdw_private)->scan;
	int workers = hb_scan_workers(rel);
	Path *path;

	if (workers == 0)
		return;
	scan.run *= hb_worker_share(workers);
	scan.passed *= hb_worker_share(workers);
	scan.rows = clamp_row_est(scan.rows * hb_worker_share(workers));
	path = make_path(root, rel, (HbPathInfo){HB_MODE_FORWARD}, &scan, NIL, NULL);
	path->parallel_aware = true;
	path->parallel_workers = workers;
	add_partial_path(rel, path);
}

static void
add_merge_paths(PlannerInfo *root, RelOptInfo *rel)
{
	List *forward = hb_order_for_merging(root, rel, false);
	List *backward = hb_order_for_merging(root, rel, true);

	if (forward != NIL)
		add_ordered_path(root, rel, forward, false);
	if (backward != NIL)
		add_ordered_path(root, rel, backward, true);
}

/* A path that leaves rows out must check the quals first, when there is no ctid yet. */
static bool
may_leave_rows_out(const RelOptInfo *rel)
{
	return bms_is_empty(rel->lateral_relids) &&
		   !(((HbRelInfo *) rel->fdw_private)->ctid &&
			 hb_mentions_ctid(
				 rel, (Node *) extract_actual_clauses(rel->baserestrictinfo, false)));
}

/*
 * This path lacks rows, which hb_order_for_top has made sure that nothing
 * misses.  A partition's is sorted here and now: that makes the planner
 * consider a Merge Append, which is how it takes MAX across partitions.
 */
static void
add_top_path(PlannerInfo *root, RelOptInfo *rel)
{
	HbPathInfo info = {HB_MODE_TOP};
	HbScanEstimate scan = ((HbRelInfo *) rel->fdw_private)->scan;
	double wanted = root->limit_tuples > 0 ? root->limit_tuples : scan.rows / 10;
	Path *path;

	if (!may_leave_rows_out(rel) || !hb_order_for_top(root, rel, &info.top))
		return;

	scan.run *= hb_estimate_best_share(&scan, wanted);
	scan.rows = scan.passed = clamp_row_est(Min(scan.rows, wanted * TOP_SURPLUS));
	path = make_path(root, rel, info, &scan, NIL, NULL);
	if (IS_OTHER_REL(rel) && list_length(root->sort_pathkeys) == 1)
		path = (Path *) create_sort_path(root, rel, path, root->sort_pathkeys,
										 root->limit_tuples);
	add_path(rel, path);
}

/* It costs a little more than a Sort, but the first rows come at once. */
static void
add_sorted_path(PlannerInfo *root, RelOptInfo *rel)
{
	HbPathInfo info = {HB_MODE_SORTED};
	const HbScanEstimate *scan = &((HbRelInfo *) rel->fdw_private)->scan;
	Path *path;
	Cost first;

	if (scan->rows <= HB_FIRST_SORTED_ROWS || !may_leave_rows_out(rel) ||
		!hb_order_for_cursor(root, rel, &info.top))
		return;

	path = make_path(root, rel, info, scan, NIL, NULL);
	first = scan->run * hb_estimate_best_share(scan, HB_FIRST_SORTED_ROWS);
	path->total_cost =
		first + create_sort_path(root, rel, path, root->sort_pathkeys, -1)->path.total_cost;
	path->startup_cost += first;
	path->pathkeys = root->sort_pathkeys;
	add_path(rel, path);
}

/* This path lacks rows too, which hb_order_for_distinct vouches for. */
static void
add_distinct_path(PlannerInfo *root, RelOptInfo *rel, List *pathkeys, bool backward)
{
	HbPathInfo info = {backward ? HB_MODE_BACKWARD : HB_MODE_FORWARD};
	HbScanEstimate scan = ((HbRelInfo *) rel->fdw_private)->scan;
	List *columns = NIL;
	double runs;

	info.distinct_parts = hb_order_for_distinct(root, rel, pathkeys);
	if (info.distinct_parts == 0 || !may_leave_rows_out(rel))
		return;

	for (int part = 0; part < info.distinct_parts; part++)
		columns = lappend(columns, hb_key_var(rel, part));
	runs = estimate_num_groups(root, columns, scan.rows, NULL, NULL);
	scan.run *= hb_estimate_best_share(&scan, runs);
	scan.rows = scan.passed = runs;
	add_path(rel, make_path(root, rel, info, &scan, pathkeys, NULL));
}

static bool
is_wanted_column(PlannerInfo *root, RelOptInfo *rel, EquivalenceClass *class,
				 EquivalenceMember *member, void *attnum)
{
	const Var *var = hb_cond_column(rel, member->em_expr);

	if (*(AttrNumber *) attnum == SelfItemPointerAttributeNumber)
		return IsA(member->em_expr, Var) && hb_mentions_ctid(rel, (Node *) member->em_expr);
	return var != NULL && var->varattno == *(AttrNumber *) attnum;
}

/* The join clauses that a scan of rel could be given, and might use. */
static List *
key_join_clauses(PlannerInfo *root, RelOptInfo *rel)
{
	const HbRelInfo *info = rel->fdw_private;
	const HbSchema *schema = info->schema;
	Bitmapset *key_columns = NULL;
	List *clauses = NIL;
	ListCell *cell;

	for (int part = 0; part < schema->layout.nparts + info->ctid; part++)
	{
		AttrNumber attnum = part < schema->layout.nparts ? schema->key[part].attnum :
														   SelfItemPointerAttributeNumber;

		key_columns =
			bms_add_member(key_columns, attnum - FirstLowInvalidHeapAttributeNumber);
		if (rel->has_eclass_joins)
			clauses = list_concat(clauses, generate_implied_equalities_for_column(
											   root, rel, is_wanted_column, &attnum,
											   rel->lateral_referencers));
	}
	foreach(cell, rel->joininfo)
	{
		RestrictInfo *rinfo = lfirst(cell);
		Bitmapset *columns = NULL;

		pull_varattnos((Node *) rinfo->clause, rel->relid, &columns);
		if (bms_overlap(columns, key_columns) && join_clause_is_movable_to(rinfo, rel))
			clauses = lappend(clauses, rinfo);
	}
	return clauses;
}

/* The sets of outer relations that those clauses need, singly and together. */
static List *
parameterizations(PlannerInfo *root, RelOptInfo *rel)
{
	List *found = NIL;
	ListCell *cell;

	foreach(cell, key_join_clauses(root, rel))
	{
		const RestrictInfo *rinfo = lfirst(cell);
		Relids outer = bms_union(bms_difference(rinfo->clause_relids, rel->relids),
								 rel->lateral_relids);
		int earlier = list_length(found);

		if (bms_is_empty(outer))
			continue;
		found = list_append_unique_ptr(found, get_baserel_parampathinfo(root, rel, outer));
		for (int i = 0; i < earlier && list_length(found) < MAX_PARAMETERIZATIONS; i++)
		{
			Relids both =
				bms_union(outer, ((ParamPathInfo *) list_nth(found, i))->ppi_req_outer);

			found =
				list_append_unique_ptr(found, get_baserel_parampathinfo(root, rel, both));
		}
	}
	return found;
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *rel)
{
	const HbRelInfo *info = rel->fdw_private;
	ListCell *cell;

	foreach(cell, parameterizations(root, rel))
	{
		ParamPathInfo *params = lfirst(cell);
		HbPushdown *pushdown = hb_pushdown_split(root, rel, info->schema,
												 list_concat_copy(rel->baserestrictinfo,
																  params->ppi_clauses));
		HbScanEstimate scan;

		if ((list_length(pushdown->ranging) == list_length(info->pushdown->ranging) &&
			 pushdown->ctids == info->pushdown->ctids) ||
			!hb_index_is_complete(info->schema, pushdown))
			continue;
		scan = hb_estimate_join_scan(root, rel, pushdown);
		params->ppi_rows = scan.rows = Min(scan.rows, rel->rows);
		add_path(rel, make_path(root, rel, (HbPathInfo){HB_MODE_FORWARD}, &scan, NIL,
								params->ppi_req_outer));
	}
}

void
hb_add_index_paths(PlannerInfo *root, RelOptInfo *rel)
{
	const HbRelInfo *info = rel->fdw_private;
	bool joined = rel->joininfo != NIL || rel->has_eclass_joins;
	List *pathkeys;
	bool backward;

	if (joined)
		add_join_paths(root, rel);
	if (!hb_index_is_complete(info->schema, info->pushdown))
		return;

	if (info->pushdown->ranging != NIL)
		add_ordered_path(root, rel, NIL, false);
	pathkeys = hb_order_for_query(root, rel, &backward);
	if (pathkeys != NIL)
		add_ordered_path(root, rel, pathkeys, backward);
	if (joined)
		add_merge_paths(root, rel);
}

void
hb_add_scan_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	List *pathkeys;
	bool backward;

	add_ordered_path(root, rel, NIL, false);
	if (!hb_enable_pushdown)
		return;
	add_parallel_path(root, rel);

	pathkeys = hb_order_for_query(root, rel, &backward);
	if (pathkeys != NIL)
	{
		add_ordered_path(root, rel, pathkeys, backward);
		add_distinct_path(root, rel, pathkeys, backward);
	}
	else
	{
		add_top_path(root, rel);
		add_sorted_path(root, rel);
	}

	if (rel->joininfo != NIL || rel->has_eclass_joins)
	{
		add_merge_paths(root, rel);
		add_join_paths(root, rel);
	}
	hb_consider_indexes(root, rel);
}
