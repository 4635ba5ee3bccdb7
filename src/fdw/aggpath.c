/*
 * aggpath.c
 *		Offer to compute a query's aggregates inside the scan.
 *
 * That takes one table, no grouping, and only aggregates that aggregate.c
 * knows.  A row may be tested against the quals once for each walk, or never,
 * so they must not be volatile.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "compat.h"
#include "fdw/planner.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "schema/tuple.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

/*
 * A walk of less than this share of the scan is kept beside a shared one, in
 * which a column that rises with the key would have every block read.
 */
#define SHORT_WALK 0.05

/* Can the scan evaluate this for a row, from its ordinary columns? */
static bool
is_row_expression(const RelOptInfo *rel, Node *expr)
{
	Bitmapset *columns = NULL;

	pull_varattnos(expr, rel->relid, &columns);
	return !contain_volatile_functions(expr) &&
		   (bms_is_empty(columns) ||
			bms_next_member(columns, -1) + FirstLowInvalidHeapAttributeNumber > 0);
}

/* Is it MIN or MAX in the default order of the column's type? */
static bool
match_extreme(const HbSchema *schema, Oid function, HbAggSpec *spec)
{
	const TypeCacheEntry *type = lookup_type_cache(hb_cond_column_type(schema, spec->attnum),
												   TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid sortop = GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(function));

	spec->kind = sortop == type->lt_opr ? HB_AGG_MIN : HB_AGG_MAX;
	return OidIsValid(sortop) && (sortop == type->lt_opr || sortop == type->gt_opr);
}

/* A sum's numbers must be the values themselves. */
static bool
match_sum(const HbSchema *schema, HbAggKind kind, HbAggSpec *spec)
{
	HbAttrOrder order = hb_attr_order(schema, spec->attnum, InvalidOid);
	Oid type = hb_cond_column_type(schema, spec->attnum);

	spec->kind = kind;
	return order.exact && !order.inverted &&
		   (type == INT2OID || type == INT4OID || type == INT8OID);
}

/* Of a partial aggregate the state is wanted, which must then be its result. */
static bool
match_aggregate(const RelOptInfo *rel, const Aggref *aggref, HbAggSpec *spec)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	bool partial = aggref->aggsplit != AGGSPLIT_SIMPLE;
	Expr *arg = aggref->args ? linitial_node(TargetEntry, aggref->args)->expr : NULL;
	const Var *var = arg ? hb_cond_column(rel, arg) : NULL;

	if (aggref->aggfnoid >= FirstGenbkiObjectId || aggref->aggdistinct != NIL ||
		aggref->aggorder != NIL || !is_row_expression(rel, (Node *) aggref->aggfilter))
		return false;

	spec->kind = HB_AGG_COUNT_ROWS;
	if (arg == NULL)
		return aggref->aggfnoid == F_COUNT_;
	if (var == NULL)
		return aggref->aggfnoid == F_COUNT_ANY && IsA(arg, Const) && !((Const *) arg)->constisnull;

	spec->attnum = var->varattno;
	spec->collation = aggref->inputcollid;
	switch (aggref->aggfnoid)
	{
		case F_COUNT_ANY:
			spec->kind = HB_AGG_COUNT;
			return true;
		case F_SUM_INT2:
		case F_SUM_INT4:
			return match_sum(schema, HB_AGG_SUM, spec);
		case F_SUM_INT8:
			return !partial && match_sum(schema, HB_AGG_SUM, spec);
		case F_AVG_INT2:
		case F_AVG_INT4:
		case F_AVG_INT8:
			return !partial && match_sum(schema, HB_AGG_AVG, spec);
		default:
			return match_extreme(schema, aggref->aggfnoid, spec);
	}
}

/* The best walk for the aggregate, were it alone. */
static HbAggWalk
choose_walk(const HbRelInfo *info, const HbAggSpec *spec)
{
	const HbSchema *schema = info->schema;
	int field;

	if (spec->kind < HB_AGG_MIN || !hb_attr_order(schema, spec->attnum, spec->collation).ranked)
		return HB_WALK_ALL;

	field = schema->field_of[spec->attnum - 1];
	if (field >= schema->layout.nparts)
		return HB_WALK_BEST;
	for (int part = 0; part < field; part++)
		if (!hb_pushdown_fixes(info->pushdown, part))
			return HB_WALK_BEST;
	if ((spec->kind == HB_AGG_MAX) != schema->key[field].descending)
		return HB_WALK_BACKWARD;
	return HB_WALK_FORWARD;
}

/* How much of a whole scan the aggregate's walk amounts to. */
static double
walk_share(const HbScanEstimate *scan, const HbAggSpec *spec)
{
	if (spec->walk == HB_WALK_ALL)
		return 1;
	return spec->walk == HB_WALK_BEST ? hb_estimate_best_share(scan, 1) : 1 / scan->rows;
}

/*
 * Decide the walks, and return how many whole scans they amount to.  If that
 * would be more than one, all but the short walks give way to a shared one.
 */
static double
choose_walks(const HbRelInfo *info, HbAggSpec *specs, int count)
{
	double apart = 0;
	double together = 1;

	for (HbAggSpec *spec = specs; spec < specs + count; spec++)
	{
		spec->walk = choose_walk(info, spec);
		apart += walk_share(&info->scan, spec);
	}
	if (apart <= 1)
		return apart;

	for (HbAggSpec *spec = specs; spec < specs + count; spec++)
	{
		double share = walk_share(&info->scan, spec);

		if (share < SHORT_WALK)
			together += share;
		else
			spec->walk = HB_WALK_ALL;
	}
	return Min(apart, together);
}

/* The distinct aggregates in exprs, or NIL if anything else needs a row. */
static List *
collect_aggregates(List *exprs)
{
	List *aggrefs = NIL;
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) exprs,
								  PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS))
	{
		if (!IsA(lfirst(cell), Aggref))
			return NIL;
		aggrefs = list_append_unique(aggrefs, lfirst(cell));
	}
	return aggrefs;
}

static List *
row_quals(const RelOptInfo *rel)
{
	return extract_actual_clauses(rel->baserestrictinfo, false);
}

static bool
is_plain_aggregation(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input)
{
	return hb_enable_pushdown &&
		   (stage == UPPERREL_GROUP_AGG || stage == UPPERREL_PARTIAL_GROUP_AGG) &&
		   root->parse->groupClause == NIL && root->parse->groupingSets == NIL &&
		   IS_SIMPLE_REL(input) && input->fdw_private != NULL && !IS_DUMMY_REL(input) &&
		   bms_is_empty(input->lateral_relids) &&
		   is_row_expression(input, (Node *) row_quals(input));
}

static Cost
estimate_cost(PlannerInfo *root, const RelOptInfo *input, const RelOptInfo *output,
			  List *aggrefs, List *having, double share)
{
	const HbScanEstimate *scan = &((HbRelInfo *) input->fdw_private)->scan;
	List *filters = NIL;
	QualCost per_row;
	QualCost once;
	ListCell *cell;

	foreach(cell, aggrefs)
		filters = lappend(filters, ((Aggref *) lfirst(cell))->aggfilter);
	cost_qual_eval(&per_row, filters, root);
	cost_qual_eval(&once, having, root);

	return scan->startup + per_row.startup + share * (scan->run + per_row.per_tuple * scan->rows) +
		   once.startup + once.per_tuple + output->reltarget->cost.startup +
		   output->reltarget->cost.per_tuple;
}

void
hb_add_aggregate_path(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
					  RelOptInfo *output, void *extra)
{
	const HbRelInfo *info = input->fdw_private;
	HbPathInfo path = {HB_MODE_AGGREGATE, input->relid};
	List *having = NIL;
	List *aggrefs;
	List *items;
	HbAggSpec *specs;
	int count;
	Cost cost;

	if (!is_plain_aggregation(root, stage, input))
		return;
	if (stage == UPPERREL_GROUP_AGG)
		having = (List *) ((GroupPathExtraData *) extra)->havingQual;

	aggrefs = collect_aggregates(list_concat_copy(output->reltarget->exprs, having));
	count = list_length(aggrefs);
	specs = palloc0(sizeof(HbAggSpec) * count);
	for (int i = 0; i < count; i++)
		if (!match_aggregate(input, list_nth(aggrefs, i), &specs[i]))
			return;
	if (count == 0)
		return;

	path.regions = info->scan.regions;
	cost = estimate_cost(root, input, output, aggrefs, having, choose_walks(info, specs, count));
	items = list_make4(hb_plan_wrap(&path, sizeof(path)),
					   hb_plan_wrap(specs, sizeof(HbAggSpec) * count), aggrefs, having);
	add_path(output, (Path *) hb_foreign_upper_path(root, output, 1, cost, cost, items));
}
