/*
 * ddl_validate.c
 *		Make stored rows agree with a new definition, as PostgreSQL does for a
 *		heap: fill new columns, and check new constraints and partition bounds.
 *
 * The planner trusts a foreign table's constraints, so one that some row broke
 * would give wrong answers.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteHandler.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "schema/ddl_rows.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/typcache.h"

Node *
hb_ddl_column_var(Oid relid, AttrNumber attnum)
{
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(relid, attnum, &type, &typmod, &collation);
	return (Node *) makeVar(1, attnum, type, typmod, collation, 0);
}

Node *
hb_ddl_is_not_null(Node *value)
{
	NullTest *test = makeNode(NullTest);

	/* Not argisrow: a row of NULLs satisfies NOT NULL. */
	test->arg = (Expr *) value;
	test->nulltesttype = IS_NOT_NULL;
	test->location = -1;
	return (Node *) test;
}

static const char *
stored_default(TupleDesc desc, AttrNumber attnum)
{
	for (int i = 0; desc->constr && i < desc->constr->num_defval; i++)
	{
		if (desc->constr->defval[i].adnum == attnum)
			return desc->constr->defval[i].adbin;
	}
	return "";
}

static bool
generation_changed(TupleDesc old, TupleDesc new, AttrNumber attnum)
{
	return TupleDescAttr(new, attnum - 1)->attgenerated &&
		   strcmp(stored_default(old, attnum), stored_default(new, attnum)) != 0;
}

/* A NULL that has to pass the domain's constraints. */
static Node *
null_of_domain(Oid domain)
{
	Oid base = getBaseType(domain);

	return coerce_to_domain((Node *) makeNullConst(base, -1, get_typcollation(base)),
							base, -1, domain, COERCION_ASSIGNMENT,
							COERCE_IMPLICIT_CAST, -1, false);
}

/* A new column may have taken over cells from a wide one. */
static Node *
unless_present(Relation rel, AttrNumber attnum, Node *value)
{
	Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(rel), attnum - 1);
	CoalesceExpr *either = makeNode(CoalesceExpr);

	either->coalescetype = attr->atttypid;
	either->coalescecollid = attr->attcollation;
	either->args = list_make2(hb_ddl_column_var(RelationGetRelid(rel), attnum), value);
	either->location = -1;
	return (Node *) either;
}

/* The values of the new columns that are, or are not, generated. */
static List *
new_values(Relation rel, TupleDesc old, char generated)
{
	TupleDesc desc = RelationGetDescr(rel);
	List *values = NIL;

	for (int attnum = 1; attnum <= desc->natts; attnum++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, attnum - 1);
		Node *expr;

		if (attr->attisdropped || attr->attgenerated != generated)
			continue;
		if (attnum <= old->natts && !generation_changed(old, desc, attnum))
			continue;
		expr = build_column_default(rel, attnum);
		if (expr == NULL && DomainHasConstraints(attr->atttypid))
			expr = null_of_domain(attr->atttypid);
		if (expr && !generated)
			expr = unless_present(rel, attr->attnum, expr);
		if (expr)
			values = lappend(values, makeTargetEntry((Expr *) expr, attnum, NULL, false));
	}
	return values;
}

/* Filling a key column would add rows instead of changing them. */
static void
refuse_filling_key(Oid relid, const List *values)
{
	const HbSchema *schema = hb_ddl_schema(relid);
	ListCell *cell;

	foreach(cell, values)
	{
		AttrNumber attnum = lfirst_node(TargetEntry, cell)->resno;

		if (schema->field_of[attnum - 1] < schema->layout.nparts && hb_rows_exist(relid))
			ereport(ERROR,
					errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot recompute row key column \"%s\" of table \"%s\" because it has rows",
						   get_attname(relid, attnum, false), get_rel_name(relid)),
					errhint("Create a new table, and copy the rows with INSERT ... SELECT."));
	}
}

bool
hb_ddl_fill_columns(Oid relid, TupleDesc old)
{
	Relation rel = table_open(relid, NoLock);
	List *values = list_concat(new_values(rel, old, '\0'),
							   new_values(rel, old, ATTRIBUTE_GENERATED_STORED));

	table_close(rel, NoLock);
	refuse_filling_key(relid, values);
	if (values != NIL)
		hb_rows_fill(relid, values);
	return values != NIL;
}

static List *
column_checks(Relation rel, TupleDesc old, bool rewritten)
{
	TupleDesc desc = RelationGetDescr(rel);
	List *checks = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		Node *column;
		HbRowCheck *check;

		if (attr->attisdropped || !hb_not_null_is_valid(desc, i))
			continue;
		if (!rewritten && i < old->natts && hb_not_null_is_valid(old, i) &&
			!generation_changed(old, desc, attr->attnum))
			continue;
		column = hb_ddl_column_var(RelationGetRelid(rel), attr->attnum);
		check =
			hb_row_check(hb_ddl_is_not_null(column), ERRCODE_NOT_NULL_VIOLATION,
						 psprintf("column \"%s\" of relation \"%s\" contains null values",
								  NameStr(attr->attname), RelationGetRelationName(rel)));
		check->column = pstrdup(NameStr(attr->attname));
		checks = lappend(checks, check);
	}
	return checks;
}

static bool
was_valid(const ConstrCheck *constraint, TupleDesc old)
{
	for (int i = 0; old->constr && i < old->constr->num_check; i++)
	{
		if (old->constr->check[i].ccvalid &&
			strcmp(old->constr->check[i].ccbin, constraint->ccbin) == 0)
			return true;
	}
	return false;
}

static List *
constraint_checks(Relation rel, TupleDesc old, bool rewritten)
{
	TupleConstr *constr = RelationGetDescr(rel)->constr;
	List *checks = NIL;

	for (int i = 0; constr && i < constr->num_check; i++)
	{
		const ConstrCheck *constraint = &constr->check[i];
		HbRowCheck *check;

		if (!constraint->ccvalid || (!rewritten && was_valid(constraint, old)))
			continue;
		check = hb_row_check(
			stringToNode(constraint->ccbin), ERRCODE_CHECK_VIOLATION,
			psprintf("check constraint \"%s\" of relation \"%s\" is violated by some row",
					 constraint->ccname, RelationGetRelationName(rel)));
		check->constraint = pstrdup(constraint->ccname);
		checks = lappend(checks, check);
	}
	return checks;
}

void
hb_ddl_check_constraints(Oid relid, TupleDesc old, bool rewritten)
{
	Relation rel = table_open(relid, NoLock);

	hb_rows_check(relid, list_concat(column_checks(rel, old, rewritten),
									 constraint_checks(rel, old, rewritten)));
	table_close(rel, NoLock);
}

static void
check_leaf(Oid relid, bool attached)
{
	Relation rel;
	List *bound;
	const char *name = get_rel_name(relid);
	const char *message;

	/* PostgreSQL refreshes a default partition's bound, but not its children's. */
	CacheInvalidateRelcacheByRelid(relid);
	CommandCounterIncrement();

	if (attached)
		message = psprintf("partition constraint of relation \"%s\" is violated by some row", name);
	else
		message = psprintf("updated partition constraint for default partition \"%s\" would be violated by some row",
						   name);

	rel = table_open(relid, NoLock);
	bound = RelationGetPartitionQual(rel);
	if (bound != NIL)
	{
		Expr *condition =
			(Expr *) eval_const_expressions(NULL, (Node *) make_ands_explicit(bound));

		if (!PartConstraintImpliedByRelConstraint(rel, make_ands_implicit(condition)))
			hb_rows_check(relid,
						  list_make1(hb_row_check((Node *) condition,
												  ERRCODE_CHECK_VIOLATION, message)));
	}
	table_close(rel, NoLock);
}

static void
check_leaves(Oid top, bool attached)
{
	List *tables = hb_ddl_bound_tables(find_all_inheritors(top, AccessExclusiveLock, NULL));
	ListCell *cell;

	foreach(cell, tables)
	{
		/* A restore that is loading rows has locked only the store. */
		LockRelationOid(hb_store_of(lfirst_oid(cell)), AccessExclusiveLock);
		check_leaf(lfirst_oid(cell), attached);
	}
}

void
hb_ddl_check_partition(Oid partition, bool attached)
{
	Oid sibling = get_default_partition_oid(get_partition_parent(partition, false));

	if (attached)
		check_leaves(partition, true);
	if (OidIsValid(sibling) && sibling != partition)
		check_leaves(sibling, false);
}
