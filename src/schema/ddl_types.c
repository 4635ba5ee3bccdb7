/*
 * ddl_types.c
 *		Changes to a type whose values our tables hold.
 *
 * PostgreSQL looks for such values only in relations that have storage.  We do
 * for our tables what it does for those: check a domain's new constraints where
 * the domain is a column's type, and refuse the change where it is nested.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_type.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "schema/ddl_rows.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

typedef struct TypeUse
{
	Oid relid;
	AttrNumber attnum;
	Oid type;
	bool nested; /* in an array, a range or a row */
} TypeUse;

/* Copies of the rows of pg_depend that refer to the type. */
static List *
dependents_of(Oid type)
{
	Relation depend = table_open(DependRelationId, AccessShareLock);
	List *rows = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(TypeRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(type));
	scan = systable_beginscan(depend, DependReferenceIndexId, true, NULL, lengthof(keys),
							  keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		rows = lappend(rows, GETSTRUCT(heap_copytuple(tuple)));
	systable_endscan(scan);
	table_close(depend, AccessShareLock);
	return rows;
}

List *
hb_ddl_typed_tables(Oid type)
{
	List *dependents = dependents_of(type);
	List *relids = NIL;
	ListCell *cell;

	foreach(cell, dependents)
	{
		Form_pg_depend dep = lfirst(cell);

		if (dep->classid == RelationRelationId && dep->objsubid == 0 &&
			get_rel_relkind(dep->objid) == RELKIND_RELATION)
			relids = lappend_oid(relids, dep->objid);
	}
	return relids;
}

/* Add the columns of our tables that hold values of the type. */
static List *
find_uses(List *uses, Oid type, bool nested)
{
	List *dependents = dependents_of(type);
	ListCell *cell;

	check_stack_depth();
	foreach(cell, dependents)
	{
		Form_pg_depend dep = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (dep->classid == TypeRelationId)
			uses = find_uses(uses, dep->objid,
							 nested || get_typtype(dep->objid) != TYPTYPE_DOMAIN);
		if (dep->classid != RelationRelationId || dep->objsubid <= 0)
			continue;
		if (hb_ddl_bound_tables(list_make1_oid(dep->objid)) != NIL)
		{
			TypeUse *use = palloc(sizeof(TypeUse));

			*use = (TypeUse){dep->objid, dep->objsubid, type, nested};
			uses = lappend(uses, use);
		}
		if (OidIsValid(get_rel_type_id(dep->objid)))
			uses = find_uses(uses, get_rel_type_id(dep->objid), true);
	}
	return uses;
}

static void
refuse_change(Oid type, const TypeUse *use)
{
	ereport(ERROR,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot alter type \"%s\" because column \"%s.%s\" uses it",
				   format_type_be(type), get_rel_name(use->relid),
				   get_attname(use->relid, use->attnum, false)),
			errhint("Create a new type, and change the column to that."));
}

void
hb_ddl_refuse_used_row_type(Oid relid)
{
	Oid type = get_rel_type_id(relid);
	List *uses = OidIsValid(type) ? find_uses(NIL, type, true) : NIL;

	if (uses != NIL)
		refuse_change(type, linitial(uses));
}

/* The domain's validated CHECK constraints, as text. */
static List *
valid_conditions(Oid domain)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	List *conditions = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_constraint_contypid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(domain));
	scan = systable_beginscan(catalog, ConstraintTypidIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		bool isnull;
		Datum tree = heap_getattr(tuple, Anum_pg_constraint_conbin,
								  RelationGetDescr(catalog), &isnull);

		if (!isnull && ((Form_pg_constraint) GETSTRUCT(tuple))->convalidated)
			conditions = lappend(conditions, makeString(TextDatumGetCString(tree)));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return conditions;
}

static bool
is_not_null(Oid domain)
{
	Type tuple = typeidType(domain);
	bool result = ((Form_pg_type) GETSTRUCT(tuple))->typnotnull;

	ReleaseSysCache(tuple);
	return result;
}

/* Put the column in the place of VALUE. */
static Node *
substitute_value(Node *node, void *column)
{
	CoerceToDomainValue *value = (CoerceToDomainValue *) node;

	if (node && IsA(node, CoerceToDomainValue))
		return (Node *) makeRelabelType((Expr *) copyObject((Node *) column),
										value->typeId, value->typeMod, value->collation,
										COERCE_IMPLICIT_CAST);
	return expression_tree_mutator(node, substitute_value, column);
}

static void
check_column(const TypeUse *use, const List *conditions, bool not_null)
{
	Node *column = hb_ddl_column_var(use->relid, use->attnum);
	char *name = get_attname(use->relid, use->attnum, false);
	char *subject =
		psprintf("column \"%s\" of table \"%s\"", name, get_rel_name(use->relid));
	List *checks = NIL;
	ListCell *cell;

	if (not_null)
		checks = list_make1(hb_row_check(hb_ddl_is_not_null(column),
										 ERRCODE_NOT_NULL_VIOLATION,
										 psprintf("%s contains null values", subject)));
	foreach(cell, conditions)
	{
		Node *condition = substitute_value(stringToNode(strVal(lfirst(cell))), column);
		char *message = psprintf("%s contains values that violate the new constraint",
								 subject);

		checks = lappend(checks, hb_row_check(condition, ERRCODE_CHECK_VIOLATION, message));
	}
	foreach(cell, checks)
		((HbRowCheck *) lfirst(cell))->column = name;
	hb_rows_check(use->relid, checks);
}

void
hb_ddl_alter_domain(HbUtility *utility)
{
	AlterDomainStmt *stmt = castNode(AlterDomainStmt, utility->pstmt->utilityStmt);
	Oid domain = typenameTypeId(NULL, makeTypeNameFromNameList(stmt->typeName));
	List *conditions = valid_conditions(domain);
	bool not_null = is_not_null(domain);
	List *uses;
	ListCell *cell;

	hb_ddl_run(utility);
	conditions = list_difference(valid_conditions(domain), conditions);
	not_null = is_not_null(domain) && !not_null;
	if (conditions == NIL && !not_null)
		return;

	uses = find_uses(NIL, domain, false);
	foreach(cell, uses)
	{
		TypeUse *use = lfirst(cell);

		if (use->nested)
			refuse_change(domain, use);
		LockRelationOid(use->relid, ShareLock);

		/* The table or the column may have gone while we waited. */
		if (get_atttype(use->relid, use->attnum) != use->type)
			continue;
		LockRelationOid(hb_store_of(use->relid), ShareLock);
		check_column(use, conditions, not_null);
	}
}
