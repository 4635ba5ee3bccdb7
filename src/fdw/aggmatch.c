/*
 * aggmatch.c
 *		Which aggregates and groupings the scan can compute, and by what means.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "compat.h"
#include "fdw/planner.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "schema/tuple.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

/*
 * A walk of less than this share of the scan is kept beside a shared one, in
 * which a column that rises with the key would have every block read.
 */
#define SHORT_WALK 0.05

bool
hb_is_row_expression(const RelOptInfo *rel, Node *expr)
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
	const TypeCacheEntry *type = lookup_type_cache(
		hb_cond_column_type(schema, spec->attnum), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid sortop = GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop,
								 ObjectIdGetDatum(function));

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

/* The column, if it is an integer cast to numeric; its sum is then the same. */
static const Var *
integer_as_numeric(const RelOptInfo *rel, Expr *expr)
{
	const FuncExpr *cast = (const FuncExpr *) expr;

	if (!IsA(expr, FuncExpr) ||
		(cast->funcid != F_NUMERIC_INT2 && cast->funcid != F_NUMERIC_INT4 &&
		 cast->funcid != F_NUMERIC_INT8))
		return NULL;
	return hb_cond_column(rel, linitial(cast->args));
}

/* Is it one of those that work on the stored vectors? */
static bool
match_builtin(const RelOptInfo *rel, const Aggref *aggref, bool grouped, HbAggSpec *spec)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	Expr *arg = aggref->args ? linitial_node(TargetEntry, aggref->args)->expr : NULL;
	const Var *var = arg ? hb_cond_column(rel, arg) : NULL;
	HbAttrOrder order;

	if (aggref->aggfnoid >= FirstGenbkiObjectId)
		return false;

	spec->kind = HB_AGG_COUNT_ROWS;
	if (arg == NULL)
		return aggref->aggfnoid == F_COUNT_;
	if (aggref->aggfnoid == F_SUM_NUMERIC || aggref->aggfnoid == F_AVG_NUMERIC)
		var = integer_as_numeric(rel, arg);
	if (var == NULL)
		return aggref->aggfnoid == F_COUNT_ANY && IsA(arg, Const) &&
			   !((Const *) arg)->constisnull;

	spec->attnum = var->varattno;
	spec->collation = aggref->inputcollid;
	switch (aggref->aggfnoid)
	{
		case F_COUNT_ANY:
			spec->kind = HB_AGG_COUNT;
			return true;
		case F_SUM_INT2:
		case F_SUM_INT4:
		case F_SUM_INT8:
		case F_SUM_NUMERIC:
			return match_sum(schema, HB_AGG_SUM, spec);
		case F_AVG_INT2:
		case F_AVG_INT4:
		case F_AVG_INT8:
		case F_AVG_NUMERIC:
			return match_sum(schema, HB_AGG_AVG, spec);
		default:
			order = hb_attr_order(schema, spec->attnum, spec->collation);
			return (!grouped || (order.ranked && order.exact)) &&
				   match_extreme(schema, aggref->aggfnoid, spec);
	}
}

HbAggSpec *
hb_match_aggregates(const RelOptInfo *rel, List *aggrefs, bool grouped)
{
	HbAggSpec *specs = palloc0(sizeof(HbAggSpec) * list_length(aggrefs));

	for (int i = 0; i < list_length(aggrefs); i++)
	{
		const Aggref *aggref = list_nth(aggrefs, i);

		if (aggref->aggkind != AGGKIND_NORMAL || aggref->aggdistinct != NIL ||
			aggref->aggorder != NIL || contain_subplans((Node *) aggref->args) ||
			!hb_is_row_expression(rel,
								  (Node *) list_make2(aggref->args, aggref->aggfilter)))
			return NULL;
		if (!match_builtin(rel, aggref, grouped, &specs[i]))
			specs[i] = (HbAggSpec){HB_AGG_OTHER};
	}
	return specs;
}

/* The best walk for the aggregate, were it alone. */
static HbAggWalk
choose_walk(const HbRelInfo *info, const HbAggSpec *spec)
{
	const HbSchema *schema = info->schema;
	int field;

	if (!hb_agg_is_extreme(spec) ||
		!hb_attr_order(schema, spec->attnum, spec->collation).ranked)
		return HB_WALK_ALL;

	field = schema->field_of[spec->attnum - 1];
	if (field >= schema->layout.nparts || hb_pushdown_fans_out(info->pushdown, schema))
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
 * If the walks would make more than one whole scan, all but the short ones give
 * way to a shared one.
 */
double
hb_choose_walks(const HbRelInfo *info, HbAggSpec *specs, int count)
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

/* Key parts are stored alike if and only if they are equal in their type's sense. */
int
hb_match_runs(const RelOptInfo *rel, List *keys)
{
	const HbRelInfo *info = rel->fdw_private;
	const HbSchema *schema = info->schema;
	uint32 grouped = 0;
	int parts = 0;
	ListCell *cell;

	foreach(cell, keys)
	{
		const Var *var = lfirst(cell);
		int part =
			IsA(var, Var) ? schema->field_of[var->varattno - 1] : schema->layout.nparts;

		if (part >= schema->layout.nparts ||
			!hb_collation_is_deterministic(var->varcollid))
			return 0;
		grouped |= 1U << part;
		parts = Max(parts, part + 1);
	}
	for (int part = 0; part < parts; part++)
		if (!(grouped >> part & 1) && !hb_pushdown_fixes(info->pushdown, part))
			return 0;

	/* A group must not be spread over buckets. */
	return (schema->salted_parts & ~(grouped | info->pushdown->fixed_parts)) == 0 ?
			   parts :
			   0;
}
