/*
 * order.c
 *		The orders that a scan can provide.
 *
 * Rows come in key order or its reverse.  A part that has one value throughout
 * the scan does not affect the order, and where the query wants nulls matters
 * only for the parts of an index that can be null.
 */
#include "postgres.h"

#include "compat.h"
#include "fdw/planner.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "schema/rowkey.h"
#include "schema/tuple.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

static TypeCacheEntry *
column_ordering(const HbSchema *schema, AttrNumber attnum)
{
	return lookup_type_cache(hb_cond_column_type(schema, attnum),
							 TYPECACHE_BTREE_OPFAMILY | TYPECACHE_LT_OPR |
								 TYPECACHE_GT_OPR);
}

/*
 * The column of rel that the pathkey sorts by, in its type's default order.  If
 * there are several, because the query makes them equal, the first field.
 */
static const Var *
pathkey_column(RelOptInfo *rel, const PathKey *pathkey)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	const Var *found = NULL;
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
	{
		Var *var = hb_cond_column(rel, lfirst(cell));

		if (var != NULL && schema->field_of[var->varattno - 1] >= 0 &&
			(found == NULL ||
			 schema->field_of[var->varattno - 1] < schema->field_of[found->varattno - 1]) &&
			find_ec_member_matching_expr(pathkey->pk_eclass, (Expr *) var, rel->relids) &&
			column_ordering(schema, var->varattno)->btree_opf == pathkey->pk_opfamily)
			found = var;
	}
	return found;
}

List *
hb_order_for_query(PlannerInfo *root, RelOptInfo *rel, bool *backward)
{
	const HbRelInfo *info = rel->fdw_private;
	const HbSchema *schema = info->schema;
	bool directed = false;
	int next = 0;
	int count = 0;

	*backward = false;
	for (; count < list_length(root->query_pathkeys); count++)
	{
		const PathKey *pathkey = list_nth(root->query_pathkeys, count);
		const Var *var = pathkey_column(rel, pathkey);
		int part = var ? schema->field_of[var->varattno - 1] : schema->layout.nparts;
		bool reversed;

		if (part >= schema->layout.nparts)
			break;
		if (hb_pushdown_fixes(info->pushdown, part))
			continue;
		while (next < part && hb_pushdown_fixes(info->pushdown, next))
			next++;

		reversed = hb_pathkey_descends(pathkey) != schema->key[part].descending;
		if (part != next++ || (directed && reversed != *backward) ||
			(schema->key[part].nullable &&
			 pathkey->pk_nulls_first != (schema->key[part].nulls_first != reversed)) ||
			!hb_rowkey_is_ordered(schema, part, pathkey->pk_eclass->ec_collation))
			break;
		*backward = reversed;
		directed = true;
	}
	return list_truncate(list_copy(root->query_pathkeys), count);
}

/* The planner's pathkey for a key part, or NULL if no clause mentions it. */
static PathKey *
part_pathkey(PlannerInfo *root, RelOptInfo *rel, int part, bool backward)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	const HbKeyAttr *attr = &schema->key[part];
	const TypeCacheEntry *type = column_ordering(schema, attr->attnum);
	List *found;

	if (!hb_rowkey_is_ordered(schema, part, attr->collation) ||
		(attr->nullable && attr->nulls_first != attr->descending))
		return NULL;
	found = hb_expression_pathkey(
		root, (Expr *) hb_key_var(rel, part),
		attr->descending != backward ? type->gt_opr : type->lt_opr, rel->relids);
	return found != NIL ? linitial(found) : NULL;
}

Var *
hb_key_var(const RelOptInfo *rel, int part)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	Var *var = makeVar(rel->relid, schema->key[part].attnum, InvalidOid, -1, InvalidOid, 0);

	get_atttypetypmodcoll(schema->relid, var->varattno,
						  &var->vartype, &var->vartypmod, &var->varcollid);
	return var;
}

List *
hb_order_for_merging(PlannerInfo *root, RelOptInfo *rel, bool backward)
{
	const HbRelInfo *info = rel->fdw_private;
	List *pathkeys = NIL;

	for (int part = 0; part < info->schema->layout.nparts; part++)
	{
		PathKey *pathkey;

		if (hb_pushdown_fixes(info->pushdown, part))
			continue;
		pathkey = part_pathkey(root, rel, part, backward);
		if (pathkey == NULL)
			break;
		if (!EC_MUST_BE_REDUNDANT(pathkey->pk_eclass))
			pathkeys = list_append_unique_ptr(pathkeys, pathkey);
	}
	return truncate_useless_pathkeys(root, rel, pathkeys);
}

List *
hb_query_limit(const PlannerInfo *root)
{
	const Query *query = root->parse;

	return query->limitOffset ? list_make2(query->limitCount, query->limitOffset) :
								list_make1(query->limitCount);
}

/* Does every row that one table supplies go straight to DISTINCT or ORDER BY? */
static bool
is_plain_query(const PlannerInfo *root)
{
	const Query *query = root->parse;

	return bms_membership(root->all_baserels) == BMS_SINGLETON &&
		   query->groupClause == NIL && query->groupingSets == NIL &&
		   query->rowMarks == NIL && !query->hasAggs && !query->hasWindowFuncs &&
		   !query->hasTargetSRFs && !root->hasHavingQual;
}

bool
hb_limit_is_plain(const PlannerInfo *root)
{
	return root->parse->limitCount != NULL && root->parse->distinctClause == NIL &&
		   is_plain_query(root) &&
		   !contain_volatile_functions((Node *) hb_query_limit(root)) &&
		   !contain_subplans((Node *) hb_query_limit(root));
}

int
hb_order_for_distinct(PlannerInfo *root, RelOptInfo *rel, List *pathkeys)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	int parts = 0;
	ListCell *cell;

	if (root->distinct_pathkeys == NIL || !is_plain_query(root) ||
		!pathkeys_contained_in(root->distinct_pathkeys, pathkeys) ||
		!pathkeys_contained_in(root->sort_pathkeys, pathkeys))
		return 0;
	foreach(cell, root->distinct_pathkeys)
	{
		int part = schema->field_of[pathkey_column(rel, lfirst(cell))->varattno - 1];

		parts = Max(parts, part + 1);
	}
	return parts < schema->layout.nparts ? parts : 0;
}

static bool
may_be_null(const HbRelInfo *info, AttrNumber attnum)
{
	ListCell *cell;

	foreach(cell, info->pushdown->filters)
	{
		const HbCond *cond = &((HbMatch *) lfirst(cell))->cond;

		if (cond->attnum == attnum && cond->kind != HB_COND_NULL)
			return false;
	}
	return info->schema->field_of[attnum - 1] >= info->schema->layout.nparts;
}

static bool
describe_top(PlannerInfo *root, RelOptInfo *rel, HbTopSpec *top)
{
	const HbRelInfo *info = rel->fdw_private;
	const PathKey *pathkey = linitial(root->sort_pathkeys);
	const Var *var = pathkey_column(rel, pathkey);

	if (var == NULL)
		return false;

	top->attnum = var->varattno;
	top->collation = pathkey->pk_eclass->ec_collation;
	top->descending = hb_pathkey_descends(pathkey);
	top->nulls_first = pathkey->pk_nulls_first;
	top->nullable = may_be_null(info, top->attnum);
	top->ties = list_length(root->sort_pathkeys) > 1 ||
				root->parse->limitOption == LIMIT_OPTION_WITH_TIES;
	return hb_attr_order(info->schema, top->attnum, top->collation).ranked;
}

bool
hb_order_for_top(PlannerInfo *root, RelOptInfo *rel, HbTopSpec *top)
{
	return root->sort_pathkeys != NIL && hb_limit_is_plain(root) &&
		   describe_top(root, rel, top);
}

HbSortKey *
hb_sort_keys(RelOptInfo *rel, List *pathkeys)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	HbSortKey *keys = palloc0(list_length(pathkeys) * sizeof(HbSortKey));
	ListCell *cell;

	foreach(cell, pathkeys)
	{
		const PathKey *pathkey = lfirst(cell);
		const Var *var = pathkey_column(rel, pathkey);
		HbSortKey *key = &keys[foreach_current_index(cell)];
		const TypeCacheEntry *type;

		if (var == NULL)
			return NULL;
		type = column_ordering(schema, var->varattno);
		key->attnum = var->varattno;
		key->op = hb_pathkey_descends(pathkey) ? type->gt_opr : type->lt_opr;
		key->collation = pathkey->pk_eclass->ec_collation;
		key->nulls_first = pathkey->pk_nulls_first;
	}
	return keys;
}

/*
 * The quals that are left may be checked again for a row in a later FETCH, and
 * must not change their mind.  Even a stable function may, between statements.
 */
bool
hb_order_for_cursor(PlannerInfo *root, RelOptInfo *rel, HbTopSpec *top)
{
	const HbPushdown *pushdown = ((HbRelInfo *) rel->fdw_private)->pushdown;
	Node *quals;

	if (root->tuple_fraction <= 0 || root->parse->limitCount != NULL ||
		root->sort_pathkeys == NIL || !is_plain_query(root))
		return false;
	quals = (Node *) extract_actual_clauses(
		list_concat_copy(pushdown->local, pushdown->doubtful), false);
	return !contain_mutable_functions(quals) && !contain_subplans(quals) &&
		   hb_sort_keys(rel, root->sort_pathkeys) != NULL && describe_top(root, rel, top);
}
