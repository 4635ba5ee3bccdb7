/*
 * createplan.c
 *		Turn the chosen path into a ForeignScan.
 *
 * The scan tuple is normally as narrow as the query allows, which mostly spares
 * the executor a projection.  It has the table's own shape when the query wants
 * a whole row or a system column, or when EvalPlanQual may substitute a row.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "fdw/ctid.h"
#include "fdw/indexscan.h"
#include "fdw/planner.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "store/vector.h"

/* Some columns of a relation, each once, in the order in which they were met. */
typedef struct Columns
{
	Index relid;
	List *vars;
	Bitmapset *attnums; /* less FirstLowInvalidHeapAttributeNumber */
} Columns;

static bool
has_column(const Columns *columns, AttrNumber attnum)
{
	return bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, columns->attnums);
}

static bool
collect_columns(Node *node, void *context)
{
	Columns *columns = context;
	Var *var = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_walker(node, collect_columns, context);
	if (var->varno == columns->relid && !has_column(columns, var->varattno))
	{
		columns->vars = lappend(columns->vars, var);
		columns->attnums = bms_add_member(
			columns->attnums, var->varattno - FirstLowInvalidHeapAttributeNumber);
	}
	return false;
}

/* The columns of rel in exprs; others' can be there as lateral references. */
static Columns
own_columns(const RelOptInfo *rel, List *exprs)
{
	Columns columns = {rel->relid};

	(void) collect_columns((Node *) exprs, &columns);
	return columns;
}

/* A scan tuple of just these columns, or NIL for one of the table's shape. */
static List *
narrow_tlist(const HbSchema *schema, List *vars)
{
	bool same_shape = list_length(vars) == schema->natts;
	List *tlist = NIL;
	ListCell *cell;

	foreach(cell, vars)
	{
		AttrNumber attnum = lfirst_node(Var, cell)->varattno;

		if (attnum <= 0)
			return NIL;
		same_shape &= attnum == foreach_current_index(cell) + 1;
	}

	/* The executor copies the table's descriptor faster than it builds one. */
	if (same_shape)
		return NIL;
	foreach(cell, vars)
		tlist = lappend(tlist, makeTargetEntry(lfirst(cell),
											   (AttrNumber) (list_length(tlist) + 1),
											   NULL, false));
	return tlist;
}

/* For each column of the scan tuple, its attnum if exprs need it, or zero. */
static List *
needed_attnums(const RelOptInfo *rel, List *scan_tlist, List *exprs)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	Columns columns = own_columns(rel, exprs);
	bool whole_row = has_column(&columns, InvalidAttrNumber);
	int width = scan_tlist != NIL ? list_length(scan_tlist) : schema->natts;
	List *attnums = NIL;

	for (int i = 0; i < width; i++)
	{
		AttrNumber attnum = i + 1;
		bool needed;

		if (scan_tlist != NIL)
		{
			const Expr *expr = list_nth_node(TargetEntry, scan_tlist, i)->expr;

			attnum = IsA(expr, Var) ? ((Var *) expr)->varattno : 0;
		}
		needed = attnum > 0 && schema->field_of[attnum - 1] >= 0 &&
				 (whole_row || has_column(&columns, attnum));
		attnums = lappend_int(attnums, needed ? attnum : 0);
	}
	return attnums;
}

static HbPlan
start_plan(const HbPathInfo *path, const HbSchema *schema, const HbPushdown *pushdown)
{
	List *matches = list_concat(list_concat_copy(pushdown->key, pushdown->filters),
								pushdown->members);
	HbPlan plan = {0};
	ListCell *cell;

	plan.head.mode = path->mode;
	plan.head.single_row = hb_pushdown_single_row(pushdown, schema);
	plan.head.nkey = list_length(pushdown->key);
	plan.head.nfilters = list_length(pushdown->filters);
	plan.head.nmembers = list_length(pushdown->members);
	plan.head.regions = path->regions;
	plan.head.index = path->index;
	plan.head.fetch = path->fetch;
	plan.head.top = path->top;
	plan.head.grouping = path->grouping;
	plan.head.distinct_parts = path->distinct_parts;
	plan.conds = hb_matches_conds(matches);
	foreach(cell, matches)
		plan.args = lappend(plan.args, ((HbMatch *) lfirst(cell))->arg);
	plan.ctids = pushdown->ctids;
	plan.doubtful = extract_actual_clauses(pushdown->doubtful, false);
	return plan;
}

/* Add those of the operands that take more than reading a column. */
static List *
add_computed(List *exprs, List *operands)
{
	ListCell *cell;

	foreach(cell, operands)
	{
		Expr *expr = hb_strip_relabels(lfirst(cell));

		if (!IsA(expr, Var))
			exprs = lappend(exprs, expr);
	}
	return exprs;
}

/* The expressions that the scan evaluates for a row by itself. */
static List *
inner_quals(const HbPlan *plan)
{
	List *quals = list_concat_copy(plan->doubtful, plan->residual);
	ListCell *cell;

	foreach(cell, plan->agg_filters)
		quals = list_concat(quals, lfirst(cell));
	foreach(cell, plan->agg_args)
		quals = add_computed(quals, lfirst(cell));
	return add_computed(quals, plan->group_columns);
}

static ForeignScan *
finish_plan(HbPlan *plan, const RelOptInfo *rel, List *tlist, List *quals,
			List *scan_tlist, List *recheck)
{
	ForeignScan *node = make_foreignscan(tlist, quals, rel->relid, NIL, NIL,
										 scan_tlist, recheck, NULL);
	List *inner = inner_quals(plan);

	if (inner != NIL)
		plan->qual_attnums = needed_attnums(rel, scan_tlist, inner);
	hb_plan_pack(plan, node);
	return node;
}

/*
 * Most scans have just the clauses that the table's size was estimated with.
 * Those need not be baserestrictinfo, which a partitionwise join may replace.
 */
static HbPushdown *
split_clauses(PlannerInfo *root, RelOptInfo *rel, const HbSchema *scanned, List *clauses)
{
	const HbRelInfo *table = rel->fdw_private;
	const List *known = table->pushdown->clauses;
	bool same = scanned == table->schema && !scanned->layout.has_wide &&
				list_length(clauses) == list_length(known);

	for (int i = 0; same && i < list_length(clauses); i++)
		same = list_nth(clauses, i) == list_nth(known, i);
	return same ? table->pushdown : hb_pushdown_split(root, rel, scanned, clauses);
}

static ForeignScan *
create_scan_plan(PlannerInfo *root, RelOptInfo *rel, ForeignPath *path,
				 const HbPathInfo *info, List *tlist, List *clauses)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	const HbSchema *scanned =
		info->index > 0 ? &hb_index_number(schema, info->index)->schema : schema;
	HbPushdown *pushdown = split_clauses(root, rel, scanned, clauses);
	HbPlan plan = start_plan(info, scanned, pushdown);
	List *quals = extract_actual_clauses(pushdown->local, false);
	List *output;
	List *scan_tlist = NIL;
	List *recheck = NIL;

	plan.head.fan_in =
		path->path.pathkeys != NIL && info->mode != HB_MODE_SORTED &&
		hb_pushdown_fans_out(pushdown, scanned);
	if (info->mode == HB_MODE_SORTED)
	{
		plan.head.nsort = list_length(path->path.pathkeys);
		plan.sort = hb_sort_keys(rel, path->path.pathkeys);
	}
	if (info->mode == HB_MODE_TOP ||
		(root->limit_tuples < 0 && !plan.head.single_row && hb_limit_is_plain(root) &&
		 is_parallel_safe(root, (Node *) hb_query_limit(root))))
		plan.limit = hb_query_limit(root);
	else if (root->limit_tuples > 0 && root->limit_tuples < HB_BLOCK_ROWS)
		plan.head.expected_rows = (int) root->limit_tuples;

	/* A row may stand in for others only if it is really going to be returned. */
	if (hb_mode_is_best_first(info->mode) || info->distinct_parts > 0)
	{
		plan.residual = quals;
		quals = NIL;
	}

	/* tlist may have columns that nothing reads, or be filled in later. */
	output = list_concat_copy(path->path.pathtarget->exprs, quals);
	if (((HbRelInfo *) rel->fdw_private)->ctid && hb_mentions_ctid(rel, (Node *) output))
	{
		plan.head.ctid = true;
		plan.head.ctid_in_quals = hb_mentions_ctid(rel, (Node *) quals);
		for (int part = 0; part < schema->layout.nparts; part++)
			output = lappend(output, hb_key_var(rel, part));
	}
	if (root->parse->commandType != CMD_SELECT || root->rowMarks != NIL)
		recheck = extract_actual_clauses(pushdown->enforced, false);
	else
		scan_tlist = narrow_tlist(
			schema, own_columns(rel, list_make3(tlist, output, inner_quals(&plan))).vars);

	plan.output_attnums =
		needed_attnums(rel, scan_tlist, hb_narrow_old_row(root, rel, output));
	return finish_plan(&plan, rel, tlist, quals, scan_tlist, recheck);
}

/* Those that a security barrier guards come last; within a level, cheap ones first. */
static List *
order_clauses(List *rinfos)
{
	List *ordered = NIL;
	ListCell *cell;

	foreach(cell, rinfos)
	{
		RestrictInfo *rinfo = lfirst(cell);
		int at = list_length(ordered);

		for (; at > 0; at--)
		{
			const RestrictInfo *before = list_nth(ordered, at - 1);

			if (before->security_level < rinfo->security_level ||
				(before->security_level == rinfo->security_level &&
				 before->eval_cost.per_tuple <= rinfo->eval_cost.per_tuple))
				break;
		}
		ordered = list_insert_nth(ordered, at, rinfo);
	}
	return ordered;
}

static Node *
relabel_vars(Node *node, void *context)
{
	const Var *var = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, relabel_vars, context);
	return (Node *) makeRelabelType((Expr *) node, var->vartype, var->vartypmod,
									var->varcollid, COERCE_IMPLICIT_CAST);
}

/*
 * The planner would replace a grouping expression, wherever it finds one, by
 * its column of the scan tuple.  What is evaluated for rows must not match.
 */
static void
disguise_row_expressions(HbPlan *plan)
{
	List **lists[] = {&plan->doubtful, &plan->residual, &plan->agg_filters, &plan->agg_args,
					  &plan->group_columns};

	for (int i = 0; i < lengthof(lists); i++)
		*lists[i] = (List *) relabel_vars((Node *) *lists[i], NULL);
}

/*
 * The node names the table as an ordinary scan does.  Its scan tuple holds the
 * aggregates, the group columns, and then the other columns that it reads.
 */
static ForeignScan *
create_aggregate_plan(PlannerInfo *root, ForeignPath *path, const HbPathInfo *info,
					  List *tlist)
{
	const RelOptInfo *rel = root->simple_rel_array[info->relid];
	const HbRelInfo *table = rel->fdw_private;
	HbPlan plan = start_plan(info, table->schema, table->pushdown);
	List *aggrefs = list_nth(path->fdw_private, HB_AGG_PATH_AGGREFS);
	List *local = order_clauses(table->pushdown->local);
	List *columns;
	ListCell *cell;

	plan.head.naggs = list_length(aggrefs);
	plan.aggs = hb_plan_unwrap(list_nth(path->fdw_private, HB_AGG_PATH_SPECS));
	plan.residual = extract_actual_clauses(local, false);
	plan.gate = extract_actual_clauses(local, true);
	plan.group_columns = list_nth(path->fdw_private, HB_AGG_PATH_COLUMNS);
	foreach(cell, aggrefs)
	{
		const Aggref *aggref = lfirst(cell);
		bool other = plan.aggs[foreach_current_index(cell)].kind == HB_AGG_OTHER;

		plan.agg_filters = lappend(plan.agg_filters, make_ands_implicit(aggref->aggfilter));
		plan.agg_args =
			lappend(plan.agg_args, other ? get_tlist_exprs(aggref->args, false) : NIL);
	}

	columns =
		list_concat(list_concat_copy(aggrefs, plan.group_columns),
					own_columns(rel, list_make2(inner_quals(&plan), plan.agg_args)).vars);
	foreach(cell, list_nth(path->fdw_private, HB_AGG_PATH_COLUMNS))
		if (!IsA(lfirst(cell), Var))
		{
			columns = list_concat(columns, own_columns(rel, plan.group_columns).vars);
			disguise_row_expressions(&plan);
			break;
		}
	return finish_plan(&plan, rel, tlist, list_nth(path->fdw_private, HB_AGG_PATH_HAVING),
					   add_to_flat_tlist(NIL, columns), NIL);
}

ForeignScan *
hb_create_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path,
			   List *tlist, List *clauses, Plan *outer_plan)
{
	const HbPathInfo *info = hb_plan_unwrap(linitial(path->fdw_private));

	if (info->mode == HB_MODE_AGGREGATE)
		return create_aggregate_plan(root, path, info, tlist);
	return create_scan_plan(root, rel, path, info, tlist, clauses);
}
