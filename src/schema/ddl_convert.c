/*
 * ddl_convert.c
 *		Decide whether ALTER TABLE changes stored bytes, and to what.
 *
 * A column keeps its cells only if they mean the same under the new definition.
 * Otherwise the table is rewritten, as a heap would be.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/heap.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parse_type.h"
#include "schema/ddl.h"
#include "schema/ddl_alter.h"
#include "schema/ddl_cells.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

static void
report_no_cast(const AlterTableCmd *cmd, Oid type, int32 typmod)
{
	if (castNode(ColumnDef, cmd->def)->raw_default)
		ereport(ERROR,
				errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("result of USING clause for column \"%s\" cannot be cast automatically to type %s",
					   cmd->name, format_type_be(type)),
				errhint("Add an explicit cast."));
	ereport(ERROR,
			errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" cannot be cast automatically to type %s",
				   cmd->name, format_type_be(type)),
			errhint("Specify \"USING %s::%s\".", quote_identifier(cmd->name),
					format_type_with_typemod(type, typmod)));
}

static Node *
transform_using(ParseState *pstate, Oid relid, AttrNumber attnum, Node *clause)
{
	Relation rel = table_open(relid, NoLock);

	if (get_attgenerated(relid, attnum))
		ereport(ERROR,
				errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
				errmsg("cannot specify USING when altering type of generated column"));
	addNSItemToQuery(
		pstate,
		addRangeTableEntryForRelation(pstate, rel, AccessShareLock, NULL, false, true),
		false, true, true);
	table_close(rel, NoLock);
	return transformExpr(pstate, copyObject(clause), EXPR_KIND_ALTER_COL_TRANSFORM);
}

/* The column's new value, computed from the old row. */
static Node *
converted_value(Oid relid, AttrNumber attnum, const AlterTableCmd *cmd, const char *query)
{
	ColumnDef *def = castNode(ColumnDef, cmd->def);
	ParseState *pstate = make_parsestate(NULL);
	Node *value = hb_ddl_column_var(relid, attnum);
	Oid type;
	int32 typmod;

	pstate->p_sourcetext = query;
	typenameTypeIdAndMod(pstate, def->typeName, &type, &typmod);
	CheckAttributeType(cmd->name, type, GetColumnDefCollation(pstate, def, type),
					   list_make1_oid(get_rel_type_id(relid)), 0);
	if (def->raw_default)
		value = transform_using(pstate, relid, attnum, def->raw_default);
	value = coerce_to_target_type(pstate, value, exprType(value), type, typmod,
								  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (value == NULL)
		report_no_cast(cmd, type, typmod);
	assign_expr_collations(pstate, value);
	return value;
}

static Oid
stored_type(const Node *expr)
{
	Oid type = getBaseType(exprType(expr));

	return type == VARCHAROID ? TEXTOID : type;
}

/*
 * A binary-coercible cast is not enough: types that share a representation in
 * memory may differ in how they are stored, or in their order.
 */
static bool
keeps_bytes(Node *value, AttrNumber attnum, bool in_key)
{
	Node *source = (Node *) expression_planner((Expr *) value);

	/* Most keys take their padding or their scale from the type modifier. */
	if (in_key && !IsA(value, Var) && stored_type(value) != TEXTOID)
		return false;

	for (;;)
	{
		if (IsA(source, RelabelType))
			source = (Node *) ((RelabelType *) source)->arg;
		else if (IsA(source, CoerceToDomain) && !DomainHasConstraints(exprType(source)))
			source = (Node *) ((CoerceToDomain *) source)->arg;
		else
			return IsA(source, Var) && ((Var *) source)->varattno == attnum &&
				   stored_type(source) == stored_type(value);
	}
}

static void
refuse_losing_history(const HbAlteredTable *table)
{
	const HbLayout *layout = &table->schema->layout;
	const char *hint = "Add a new column, fill it with UPDATE, and drop the old one.";

	for (int i = 0; i < layout->nfamilies; i++)
	{
		const HbFamily *family = &layout->families[i];

		if (hb_family_has_history(family))
			ereport(ERROR,
					errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot convert the rows of table \"%s\"", get_rel_name(table->relid)),
					family->ttl > 0 ?
						errdetail("The cells of family \"%s\" would begin their ttl again.", family->name) :
						errdetail("Column family \"%s\" keeps older versions, which would be lost.", family->name),
					errhint("%s", hint));
	}
	if (!bms_is_empty(hb_cells_with_ttl(table->schema)))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot convert the rows of table \"%s\"", get_rel_name(table->relid)),
				errdetail("Some cells have a ttl of their own, which would be lost."),
				errhint("%s", hint));
}

void
hb_ddl_begin_conversion(HbAlteredTable *table, const List *cmds, const char *query)
{
	List *values = NIL;
	ListCell *cell;

	foreach(cell, cmds)
	{
		AlterTableCmd *cmd = lfirst(cell);
		AttrNumber attnum;
		Node *value;
		bool in_key;

		if (cmd->subtype != AT_AlterColumnType)
			continue;

		/* PostgreSQL reports a bad name, and a virtual column stores nothing. */
		attnum = get_attnum(table->relid, cmd->name);
		if (attnum <= 0 || hb_is_virtual(get_attgenerated(table->relid, attnum)))
			continue;

		in_key = table->schema->field_of[attnum - 1] < table->schema->layout.nparts;
		value = converted_value(table->relid, attnum, cmd, query);
		if (keeps_bytes(value, attnum, in_key))
			continue;
		if (in_key)
			hb_ddl_require_empty(table, "the type of a row key column");
		values = lappend(values, makeTargetEntry((Expr *) value, attnum, NULL, false));
	}

	if (values == NIL)
		return;
	if (!table->empty)
		refuse_losing_history(table);
	table->spool = hb_rows_take_out(table->relid, values);
}

void
hb_ddl_settle_using(const List *cmds, bool only_ours)
{
	ListCell *cell;

	foreach(cell, cmds)
	{
		AlterTableCmd *cmd = lfirst(cell);

		if (cmd->subtype != AT_AlterColumnType ||
			!castNode(ColumnDef, cmd->def)->raw_default)
			continue;
		if (!only_ours)
			ereport(ERROR,
					errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot use USING on hbase_fdw tables together with tables of another kind"),
					errhint("Detach the hbase_fdw tables, alter each of them, and attach them again."));
		castNode(ColumnDef, cmd->def)->raw_default = NULL;
	}
}
