/*
 * ttlcheck.c
 *		Which constraints the expiry of a cell could break.
 *
 * Expiry is a write that nothing checks, and the planner trusts constraints.
 * Mostly all that it can do is make a column NULL, which a condition survives
 * if it is strict, since only false violates it.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "compat.h"
#include "nodes/execnodes.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "schema/ddl_cells.h"
#include "schema/ttlcheck.h"
#include "store/expiry.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/typcache.h"

typedef struct Expiry
{
	Relation rel;
	Form_pg_attribute attr;
	bool only_to_null; /* no other value can take the place of the expired one */
} Expiry;

static bool
mentions(const Expiry *expiry, Node *expression)
{
	Bitmapset *columns = NULL;

	pull_varattnos(expression, 1, &columns);
	return bms_is_member(expiry->attr->attnum - FirstLowInvalidHeapAttributeNumber,
						 columns) ||
		   bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, columns);
}

/*
 * Could the condition turn false?  AND, OR and NOT never do so for an argument
 * that turns NULL.  A domain's condition is all about the column.
 */
static bool
is_fragile(const Expiry *expiry, Node *condition, bool of_domain)
{
	ListCell *cell;

	/* In a simplified condition, no NOT stands above this. */
	if (expiry->only_to_null && IsA(condition, NullTest) &&
		((NullTest *) condition)->nulltesttype == IS_NULL)
		condition = (Node *) ((NullTest *) condition)->arg;

	if (!IsA(condition, BoolExpr))
		return (of_domain || mentions(expiry, condition)) &&
			   (!expiry->only_to_null || contain_nonstrict_functions(condition));

	foreach(cell, ((BoolExpr *) condition)->args)
		if (is_fragile(expiry, lfirst(cell), of_domain))
			return true;
	return false;
}

static bool
breaks(const Expiry *expiry, Expr *condition)
{
	return is_fragile(expiry, eval_const_expressions(NULL, (Node *) condition), false);
}

/* An older version passed the domain too, so only NULL matters. */
static bool
breaks_domain(const Expiry *expiry)
{
	Expiry to_null = {expiry->rel, expiry->attr, true};
	DomainConstraintRef *domain;
	ListCell *cell;

	if (!DomainHasConstraints(expiry->attr->atttypid))
		return false;
	domain = palloc(sizeof(DomainConstraintRef));
	InitDomainConstraintRef(expiry->attr->atttypid, domain, CurrentMemoryContext, false);
	foreach(cell, domain->constraints)
	{
		DomainConstraintState *constraint = lfirst(cell);

		if (constraint->constrainttype == DOM_CONSTRAINT_NOTNULL ||
			is_fragile(&to_null, (Node *) constraint->check_expr, true))
			return true;
	}
	return false;
}

/* What the expiry could break, as words for a message; NULL if nothing. */
static const char *
find_victim(const Expiry *expiry)
{
	Relation rel = expiry->rel;
	TupleDesc desc = RelationGetDescr(rel);

	if (expiry->attr->attnotnull)
		return "its not-null constraint";
	if (breaks_domain(expiry))
		return psprintf("its domain %s", format_type_be(expiry->attr->atttypid));
	if (rel->rd_rel->relispartition &&
		breaks(expiry, make_ands_explicit(RelationGetPartitionQual(rel))))
		return "the partition constraint";
	for (int i = 0; desc->constr != NULL && i < desc->constr->num_check; i++)
		if (breaks(expiry, hb_check_expr(rel, &desc->constr->check[i])))
			return psprintf("check constraint \"%s\"", desc->constr->check[i].ccname);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (attr->attgenerated == ATTRIBUTE_GENERATED_STORED && !attr->attisdropped &&
			(attr == expiry->attr || mentions(expiry, build_column_default(rel, i + 1))))
			return psprintf("generated column \"%s\"", NameStr(attr->attname));
	}
	return NULL;
}

static void
check_expiry(Expiry expiry, const char *hint)
{
	const char *victim = find_victim(&expiry);

	if (victim != NULL)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" of table \"%s\" cannot have a ttl",
					   NameStr(expiry.attr->attname), RelationGetRelationName(expiry.rel)),
				errdetail("The expiry of a cell could break %s.", victim),
				errhint("%s", hint));
}

/*
 * An object loses a key at a time.  By a family's ttl older versions go first,
 * but by a cell's own one of them may show again.
 */
static Expiry
column_expiry(Relation rel, const HbLayout *layout, int index, bool by_own_ttl)
{
	const HbColumn *column = &layout->columns[index];
	const HbFamily *family = &layout->families[column->family];

	return (Expiry){rel, TupleDescAttr(RelationGetDescr(rel), column->id - 1),
					!column->wide &&
						(!by_own_ttl || (family->versions == 1 && !family->legacy))};
}

/* The table is read only if some column could not bear such a cell. */
static void
check_stored_cells(Relation rel, const HbSchema *schema)
{
	Bitmapset *fragile = NULL;
	int column = -1;

	for (int i = 0; i < schema->layout.ncolumns; i++)
	{
		Expiry expiry = column_expiry(rel, &schema->layout, i, true);

		if (schema->columns[i].qualifier != NULL && find_victim(&expiry) != NULL)
			fragile = bms_add_member(fragile, i);
	}
	if (fragile != NULL)
		fragile = bms_intersect(fragile, hb_cells_with_ttl(schema));
	while ((column = bms_next_member(fragile, column)) >= 0)
		check_expiry(column_expiry(rel, &schema->layout, column, true),
					 "Some of its cells were put with a ttl. Put them again without one, or delete them.");
}

void
hb_ttl_check_table(Oid relid, bool stored)
{
	Relation rel = table_open(relid, NoLock);
	const HbSchema *schema = hb_schema_get(rel);
	const HbLayout *layout = &schema->layout;

	for (int i = 0; i < layout->ncolumns; i++)
		if (schema->columns[i].qualifier != NULL &&
			hb_newest_ttl(&layout->families[layout->columns[i].family]) > 0)
			check_expiry(column_expiry(rel, layout, i, false),
						 "Let whole rows expire with the option ttl_column, keep the newest version "
						 "with min_versions '1', or put the column in a family without a ttl.");
	if (stored)
		check_stored_cells(rel, schema);
	table_close(rel, NoLock);
}

void
hb_ttl_check_cell(Relation rel, const HbSchema *schema, int column)
{
	check_expiry(column_expiry(rel, &schema->layout, column, true),
				 "Leave the argument ttl out, or write to another column.");
}
