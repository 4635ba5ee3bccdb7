/*
 * members.c
 *		Reading only those members of a wide column that a query names.
 *
 * The scan then returns an object that lacks the others, which is right only if
 * nothing can tell.  The expressions may be evaluated anywhere above the scan,
 * so the whole query is searched for other uses of the column.
 */
#include "postgres.h"

#include "fdw/members.h"
#include "nodes/nodeFuncs.h"
#include "schema/escape.h"
#include "schema/valuecodec.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

/* The column as the query's own expressions have it. */
typedef struct Search
{
	Index relid;
	AttrNumber attnum;
	List *names;
} Search;

typedef struct Members
{
	int column;
	HbRangeSet qualifiers;
} Members;

static bool
is_column(const Search *search, const Node *node)
{
	const Var *var = (const Var *) node;

	return IsA(node, Var) && var->varno == search->relid && var->varlevelsup == 0 &&
		   var->varattno == search->attnum;
}

/* Can the scan evaluate it wherever it runs, and without risk of an error? */
static bool
is_known_name(const Expr *name)
{
	const Expr *node = hb_strip_relabels(name);

	return IsA(node, Const) ||
		   (IsA(node, Param) && ((const Param *) node)->paramkind == PARAM_EXTERN);
}

static bool
takes_member(const Search *search, const OpExpr *op)
{
	Oid function = get_opcode(op->opno);

	return (function == F_JSONB_OBJECT_FIELD || function == F_JSONB_OBJECT_FIELD_TEXT ||
			function == F_JSONB_EXISTS) &&
		   is_column(search, linitial(op->args)) && is_known_name(lsecond(op->args));
}

/* Subqueries get at the column through a SubPlan's arguments, or laterally. */
static bool
find_other_use(Node *node, void *context)
{
	Search *search = context;

	if (node == NULL || IsA(node, Query))
		return false;
	if (IsA(node, Var))
		return is_column(search, node) || (((Var *) node)->varno == search->relid &&
										   ((Var *) node)->varattno == InvalidAttrNumber);
	if (IsA(node, OpExpr) && takes_member(search, (OpExpr *) node))
	{
		search->names = list_append_unique(search->names, lsecond(((OpExpr *) node)->args));
		return false;
	}
	return expression_tree_walker(node, find_other_use, context);
}

/* From a partition up to the table that the query names.  False under a UNION. */
static bool
climb_to_parent(const PlannerInfo *root, Search *search)
{
	while (root->append_rel_array != NULL && root->append_rel_array[search->relid] != NULL)
	{
		const AppendRelInfo *link = root->append_rel_array[search->relid];

		if (!OidIsValid(link->parent_reloid))
			return false;
		search->relid = link->parent_relid;
		search->attnum = link->parent_colnos[search->attnum - 1];
		if (search->attnum == InvalidAttrNumber)
			return false;
	}
	return true;
}

List *
hb_members_used(PlannerInfo *root, const RelOptInfo *rel, const HbSchema *schema)
{
	List *matches = NIL;

	if (root->parse->commandType != CMD_SELECT || root->rowMarks != NIL ||
		!bms_is_empty(rel->lateral_referencers))
		return NIL;

	for (int i = 0; i < schema->layout.ncolumns; i++)
	{
		Search search = {rel->relid, schema->columns[i].attnum};
		ListCell *cell;

		if (!schema->layout.columns[i].wide || !climb_to_parent(root, &search) ||
			query_tree_walker(root->parse, find_other_use, &search, QTW_IGNORE_JOINALIASES))
			continue;
		foreach(cell, search.names)
		{
			HbMatch *match = palloc0(sizeof(HbMatch));

			match->cond.kind = HB_COND_MEMBER;
			match->cond.attnum = schema->columns[i].attnum;
			match->arg = copyObjectImpl(lfirst(cell));
			matches = lappend(matches, match);
		}
	}
	return matches;
}

/* A column's conditions are consecutive. */
List *
hb_members_add(List *members, const HbSchema *schema, const HbCond *cond, HbIntervals name)
{
	int column = schema->field_of[cond->attnum - 1] - schema->layout.nparts;
	Members *last = members != NIL ? llast(members) : NULL;
	HbRangeSet *set;

	if (last == NULL || last->column != column)
	{
		last = palloc(sizeof(Members));
		*last = (Members){column, {palloc(sizeof(HbRange)), 0}};
		members = lappend(members, last);
	}
	if (name.count == 0)
		return members;

	set = &last->qualifiers;
	set->ranges = repalloc(set->ranges, sizeof(HbRange) * (set->count + 1));
	set->ranges[set->count++] = hb_range_of_key(
		hb_slice_copy(hb_unescape_member(hb_varlena_payload(name.items->low.value))));
	*set = hb_ranges_normalize(*set);
	return members;
}

void
hb_members_limit(const List *members, HbScan *scan)
{
	ListCell *cell;

	foreach(cell, members)
	{
		const Members *wanted = lfirst(cell);

		hb_scan_limit_members(scan, wanted->column, wanted->qualifiers.ranges,
							  wanted->qualifiers.count);
	}
}
