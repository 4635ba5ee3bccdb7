/*
 * catalog.c
 *		HBase's names for tables and namespaces, and the commands that list them.
 *
 * Invariant: a name means the same whatever the search_path, and keeps its
 * letter case.  The namespace "default" is the schema "public".
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "api/pattern.h"
#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "schema/ddl.h"
#include "shell/shell.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#define DEFAULT_NAMESPACE "default"
#define DEFAULT_SCHEMA "public"

char *
hb_shell_identifier(HbSlice bytes)
{
	char *name = hb_shell_text(bytes);

	if (bytes.len == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("a name cannot be empty"));
	if (bytes.len >= NAMEDATALEN)
		ereport(ERROR,
				errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("name \"%s\" is too long", name),
				errdetail("A name can have %d bytes.", NAMEDATALEN - 1));
	return name;
}

char *
hb_shell_schema(HbSlice namespace)
{
	char *name = hb_shell_identifier(namespace);

	return strcmp(name, DEFAULT_NAMESPACE) == 0 ? DEFAULT_SCHEMA : name;
}

const char *
hb_shell_namespace(const char *schema)
{
	return strcmp(schema, DEFAULT_SCHEMA) == 0 ? DEFAULT_NAMESPACE : schema;
}

RangeVar *
hb_shell_table_name(const HbArg *name)
{
	HbSlice text = name->text;
	const char *colon = memchr(text.data, ':', text.len);
	char *schema = DEFAULT_SCHEMA;

	if (colon != NULL)
	{
		schema = hb_shell_schema(hb_slice(text.data, colon - text.data));
		text = hb_slice(colon + 1, text.data + text.len - colon - 1);
	}
	return makeRangeVar(schema, hb_shell_identifier(text), -1);
}

Oid
hb_shell_find_table(const HbArg *name)
{
	Oid relid = hb_ddl_lookup(hb_shell_table_name(name));

	return OidIsValid(relid) && hb_is_hbase_table(relid) ? relid : InvalidOid;
}

Oid
hb_shell_table(const HbArg *name, LOCKMODE lockmode)
{
	Oid relid = RangeVarGetRelidExtended(
		hb_shell_table_name(name), lockmode, RVR_MISSING_OK,
		lockmode == AccessExclusiveLock ? RangeVarCallbackOwnsRelation : NULL, NULL);

	if (!OidIsValid(relid))
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table \"%s\" does not exist", hb_shell_text(name->text)),
				errhint("Letter case counts, and a table outside the schema public is named \"schema:table\"."));
	if (!hb_is_hbase_table(relid))
		ereport(ERROR,
				errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not an hbase_fdw table", hb_shell_text(name->text)));
	return relid;
}

HbRelation *
hb_shell_begin_call(const HbArg *name, HbAccess access)
{
	LOCKMODE lockmode = access == HB_ACCESS_WRITE ? RowExclusiveLock : AccessShareLock;

	return hb_call_begin(hb_shell_table(name, lockmode), access);
}

static char *
join_name(const RangeVar *name, bool always)
{
	if (!always && strcmp(name->schemaname, DEFAULT_SCHEMA) == 0 &&
		strchr(name->relname, ':') == NULL)
		return name->relname;
	return psprintf("%s:%s", hb_shell_namespace(name->schemaname), name->relname);
}

char *
hb_shell_name_of(Oid relid)
{
	return join_name(hb_ddl_name_of(relid), false);
}

char *
hb_shell_sql_name(Oid relid)
{
	const RangeVar *name = hb_ddl_name_of(relid);

	return quote_qualified_identifier(name->schemaname, name->relname);
}

void
hb_shell_execute(const char *sql)
{
	SPI_connect();
	if (SPI_execute(sql, false, 0) < 0)
		elog(ERROR, "could not execute \"%s\"", sql);
	SPI_finish();
	CommandCounterIncrement();
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

static void
print_names(HbShell *shell, const char *heading, List *names)
{
	ListCell *cell;

	list_sort(names, compare_names);
	hb_shell_print(shell, "%s", heading);
	foreach(cell, names)
		hb_shell_print(shell, "%s", (char *) lfirst(cell));
	hb_shell_print_count(shell, list_length(names));
}

static bool
matches(HbPattern *pattern, const char *name)
{
	CHECK_FOR_INTERRUPTS();
	return pattern == NULL || hb_pattern_matches(pattern, hb_string_slice(name));
}

/* As RangeVars.  None is locked, so one may go while its name is looked up. */
static List *
all_tables(void)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, hb_ddl_foreign_tables())
	{
		RangeVar *name = hb_ddl_name_of(lfirst_oid(cell));

		if (name->schemaname && name->relname && hb_is_hbase_table(lfirst_oid(cell)))
			names = lappend(names, name);
	}
	return names;
}

void
hb_shell_list(HbShell *shell, const HbArg *const *args)
{
	HbPattern *pattern = args[0] ? hb_pattern_regex(args[0]->text, true) : NULL;
	List *names = NIL;
	ListCell *cell;

	foreach(cell, all_tables())
	{
		char *name = join_name(lfirst(cell), false);

		if (matches(pattern, name) || matches(pattern, join_name(lfirst(cell), true)))
			names = lappend(names, name);
	}
	print_names(shell, "TABLE", names);
}

void
hb_shell_list_namespace_tables(HbShell *shell, const HbArg *const *args)
{
	const char *schema = hb_shell_schema(args[0]->text);
	List *names = NIL;
	ListCell *cell;

	(void) get_namespace_oid(schema, false);
	foreach(cell, all_tables())
		if (strcmp(lfirst_node(RangeVar, cell)->schemaname, schema) == 0)
			names = lappend(names, lfirst_node(RangeVar, cell)->relname);
	print_names(shell, "TABLE", names);
}

void
hb_shell_list_namespace(HbShell *shell, const HbArg *const *args)
{
	HbPattern *pattern = args[0] ? hb_pattern_regex(args[0]->text, true) : NULL;
	Relation catalog = table_open(NamespaceRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	List *names = NIL;
	HeapTuple tuple;

	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		const char *name =
			hb_shell_namespace(NameStr(((Form_pg_namespace) GETSTRUCT(tuple))->nspname));

		if (!IsReservedName(name) && strcmp(name, "information_schema") != 0 &&
			matches(pattern, name))
			names = lappend(names, pstrdup(name));
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	print_names(shell, "NAMESPACE", names);
}

void
hb_shell_exists(HbShell *shell, const HbArg *const *args)
{
	hb_shell_print(shell, "Table %s does %sexist", hb_shell_text(args[0]->text),
				   OidIsValid(hb_shell_find_table(args[0])) ? "" : "not ");
}
