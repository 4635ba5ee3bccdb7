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
#include "compat.h"
#include "nodes/execnodes.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "schema/ttlcheck.h"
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
	return bms_is_member(expiry->attr->attnum - FirstLowInvalidHeapAttributeNumber, columns) ||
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
	if (rel->rd_rel->relispartition && breaks(expiry, make_ands_explicit(RelationGetPartitionQual(rel))))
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
check_column(Relation rel, AttrNumber attnum, bool only_to_null, const char *hint)
{
	Expiry expiry = {rel, TupleDescAttr(RelationGetDescr(rel), attnum - 1), only_to_null};
	const char *victim = find_victim(&expiry);

	if (victim != NULL)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" of table \"%s\" cannot have a ttl",
					   NameStr(expiry.attr->attname), RelationGetRelationName(rel)),
				errdetail("The expiry of a cell could break %s.", victim),
				errhint("%s", hint));
}

void
hb_ttl_check_table(Relation rel, const HbSchema *schema)
{
	for (int i = 0; i < schema->layout.ncolumns; i++)
	{
		const HbColumn *column = &schema->layout.columns[i];
		const HbFamily *family = &schema->layout.families[column->family];

		/* Older versions expire first, but an object loses a key at a time. */
		if (family->ttl > 0 && family->min_versions == 0 && column->qualifier.data != NULL)
			check_column(rel, column->id, !column->wide,
						 "Let whole rows expire with the option ttl_column, keep the newest version "
						 "with min_versions '1', or put the column in a family without a ttl.");
	}
}

void
hb_ttl_check_cell(Relation rel, const HbSchema *schema, int column)
{
	const HbColumn *info = &schema->layout.columns[column];
	const HbFamily *family = &schema->layout.families[info->family];

	check_column(rel, info->id, !info->wide && family->versions == 1 && !family->legacy,
				 "Leave the argument ttl out, or write to another column.");
}
