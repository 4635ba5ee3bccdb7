/*
 * ddl_options.c
 *		Keep a table's options true to its columns, and to its stored rows.
 *
 * Cells are stored by attribute number, so names, qualifiers and families can
 * change freely.  The key and the splits shape the store, so they cannot.
 *
 * hb_schema_get fails until the options fit the columns again, so what repairs
 * them reads the catalogs itself.
 */
#include "postgres.h"

#include "access/table.h"
#include "compat.h"
#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "schema/ddl_alter.h"
#include "schema/options.h"
#include "schema/splits.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

static const char *
key_option(List *options)
{
	const char *rowkey = hb_ddl_option(options, "rowkey");

	return rowkey ? rowkey : "rowkey";
}

/* In one spelling, so that equal keys have equal texts. */
static char *
key_text(List *options)
{
	return hb_keyspec_deparse(hb_keyspec_parse(key_option(options)));
}

static HbColumnOptions
column_options(Oid relid, AttrNumber attnum)
{
	return hb_options_parse_column(GetForeignColumnOptions(relid, attnum));
}

static void
add_qualifier(Oid relid, const char *column, const char *qualifier)
{
	AlterTableCmd *cmd = makeNode(AlterTableCmd);

	cmd->subtype = AT_AlterColumnGenericOptions;
	cmd->name = pstrdup(column);
	cmd->def = (Node *) list_make1(
		makeDefElem("qualifier", (Node *) makeString(pstrdup(qualifier)), -1));
	hb_ddl_alter(relid, cmd);
}

void
hb_ddl_follow_rename(const HbAlteredTable *table, const char *old_name,
					 const char *new_name)
{
	List *key = hb_keyspec_parse(key_option(table->options));
	HbKeySpec *part = hb_keyspec_find(key, old_name);
	AttrNumber attnum = get_attnum(table->relid, new_name);
	const char *ttl_column = hb_options_parse_table(table->options).ttl_column;

	hb_ddl_rename_in_indexes(table->relid, old_name, new_name);
	if (ttl_column != NULL && strcmp(ttl_column, old_name) == 0)
		hb_ddl_set_option(table->relid, "ttl_column", quote_identifier(new_name));
	if (part)
	{
		part->column = pstrdup(new_name);
		hb_ddl_set_option(table->relid, "rowkey", hb_keyspec_deparse(key));
	}
	else if (column_options(table->relid, attnum).qualifier == NULL)
		add_qualifier(table->relid, new_name, old_name);
}

/* A column that is no part of the key, with its defaults filled in. */
typedef struct ValueColumn
{
	AttrNumber attnum;
	const char *family;
	const char *qualifier;
	bool by_name; /* the qualifier is the default one */
} ValueColumn;

static List *
value_columns(Oid relid)
{
	List *key = hb_keyspec_parse(key_option(GetForeignTable(relid)->options));
	Relation rel = table_open(relid, NoLock);
	List *columns = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(rel), i);
		HbColumnOptions options;
		ValueColumn *column;

		if (attr->attisdropped || hb_keyspec_find(key, NameStr(attr->attname)))
			continue;
		options = column_options(relid, attr->attnum);
		column = palloc(sizeof(ValueColumn));
		column->attnum = attr->attnum;
		column->family = options.family ? options.family : HB_DEFAULT_FAMILY;
		column->by_name = options.qualifier == NULL;
		column->qualifier =
			column->by_name ? pstrdup(NameStr(attr->attname)) : options.qualifier;
		columns = lappend(columns, column);
	}
	table_close(rel, NoLock);
	return columns;
}

/* The first in the family with this qualifier; a NULL qualifier matches any. */
static const ValueColumn *
find_column(const List *columns, const char *family, const char *qualifier)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		const ValueColumn *column = lfirst(cell);

		if (strcmp(column->family, family) == 0 &&
			(qualifier == NULL || strcmp(column->qualifier, qualifier) == 0))
			return column;
	}
	return NULL;
}

/* A new column may have the name that a renamed one keeps as its qualifier. */
static void
qualify_new_columns(const HbAlteredTable *table)
{
	List *columns = value_columns(table->relid);
	ListCell *cell;

	foreach(cell, columns)
	{
		const ValueColumn *column = lfirst(cell);

		if (column->attnum > table->desc->natts && column->by_name &&
			find_column(columns, column->family, column->qualifier) != column)
			add_qualifier(table->relid, column->qualifier,
						  psprintf("%s_%d", column->qualifier, column->attnum));
	}
}

/*
 * A family goes with its last column, and its attributes with it.  Only old
 * options are removed: a new one for no family is a mistake to report.
 */
static void
drop_unused_families(Oid relid, List *old_options)
{
	List *columns = value_columns(relid);
	List *options = GetForeignTable(relid)->options;
	ListCell *cell;

	foreach(cell, options)
	{
		const char *name = lfirst_node(DefElem, cell)->defname;
		const char *dot = strrchr(name, '.');

		if (dot && hb_ddl_option(old_options, name) &&
			!find_column(columns, pnstrdup(name, dot - name), NULL))
			hb_ddl_set_option(relid, name, NULL);
	}
}

static void
refuse_key_drop(Oid relid, const char *column)
{
	ereport(ERROR,
			errcode(ERRCODE_INVALID_TABLE_DEFINITION),
			errmsg("cannot drop column \"%s\" because it is part of the row key of table \"%s\"",
				   column, get_rel_name(relid)),
			errhint("Copy the rows into a new table with another key."));
}

void
hb_ddl_columns_dropped(Oid relid)
{
	Oid storeid = hb_store_of(relid);
	List *options;
	List *key;
	ListCell *cell;

	if (!OidIsValid(storeid))
		return;

	/* Whoever is dumping or vacuuming the store has not locked the table. */
	LockRelationOid(storeid, AccessExclusiveLock);

	options = GetForeignTable(relid)->options;
	key = hb_keyspec_parse(key_option(options));
	foreach(cell, key)
	{
		const HbKeySpec *part = lfirst(cell);

		if (get_attnum(relid, part->column) == InvalidAttrNumber)
			refuse_key_drop(relid, part->column);
	}
	drop_unused_families(relid, options);
	hb_ddl_indexes_lose_columns(relid);
}

void
hb_ddl_require_empty(const HbAlteredTable *table, const char *what)
{
	if (!table->empty)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot change %s of table \"%s\" because it has rows",
					   what, get_rel_name(table->relid)),
				errhint("Create a new table, and copy the rows with INSERT ... SELECT."));
}

/* For a key that names the same columns as before. */
static void
check_key_columns(const HbAlteredTable *table)
{
	Relation rel = table_open(table->relid, NoLock);

	for (int i = 0; i < table->schema->layout.nparts; i++)
	{
		Form_pg_attribute old =
			TupleDescAttr(table->desc, table->schema->key[i].attnum - 1);
		Form_pg_attribute new = TupleDescAttr(RelationGetDescr(rel), old->attnum - 1);

		if (new->attisdropped)
			refuse_key_drop(table->relid, NameStr(old->attname));
		if (!new->attnotnull)
			ereport(ERROR,
					errcode(ERRCODE_INVALID_TABLE_DEFINITION),
					errmsg("column \"%s\" is in the row key", NameStr(old->attname)),
					errdetail("No part of a row key can be null."));
		if (new->attcollation != old->attcollation)
			hb_ddl_require_empty(table, "the collation of a row key column");
	}
	table_close(rel, NoLock);
}

static bool
same_splits(const HbLayout *a, const HbLayout *b)
{
	if (a->nsplits != b->nsplits)
		return false;
	for (int i = 0; i < a->nsplits; i++)
	{
		if (!hb_slice_equal(a->splits[i], b->splits[i]))
			return false;
	}
	return true;
}

static void
check_store_option(const HbAlteredTable *table, List *options)
{
	const char *store = hb_ddl_option(options, "store");

	if (store == NULL || strcmp(store, get_rel_name(table->storeid)) != 0)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot change the option \"store\" of table \"%s\"", get_rel_name(table->relid)),
				errhint("Rename the table, and its store follows."));
}

void
hb_ddl_reconcile_options(const HbAlteredTable *table)
{
	List *options = GetForeignTable(table->relid)->options;
	bool new_key = strcmp(key_text(options), key_text(table->options)) != 0;
	bool new_splits;

	check_store_option(table, options);
	if (new_key)
		hb_ddl_require_empty(table, "the row key");
	else
		check_key_columns(table);
	qualify_new_columns(table);
	drop_unused_families(table->relid, table->options);
	hb_splits_read_file(table->relid);
	hb_ddl_reconcile_indexes(table);

	new_splits = !same_splits(&hb_ddl_schema(table->relid)->layout, &table->schema->layout);
	if (new_splits)
		hb_ddl_require_empty(table, "the option \"splits\"");

	/* Regions and dead rows of the old shape may be left. */
	if (new_key || new_splits)
		hb_rows_discard(table->relid);
	else
		hb_ddl_reconcile_cells(table);
	if (new_key)
		hb_ddl_set_key_not_null(table->relid);
}
