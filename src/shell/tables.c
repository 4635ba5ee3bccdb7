/*
 * tables.c
 *		The commands that create, change and drop tables.
 *
 * Each is written out as SQL, so privileges, event triggers and rollback are
 * those of the DDL.  A disabled table is one with the option enabled 'false'.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "region/split.h"
#include "schema/ddl.h"
#include "shell/shell.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#define KEY_COLUMN "rowkey"

/* Room for a suffix that makes a column's name unique. */
#define MAX_COLUMN_STEM (NAMEDATALEN - 8)

static bool
has_string(const List *strings, const char *string)
{
	ListCell *cell;

	foreach(cell, strings)
		if (strcmp(lfirst(cell), string) == 0)
			return true;
	return false;
}

/* A family's column has its name, unless that is taken or too long. */
static char *
choose_column(const char *family, Oid relid, const List *taken)
{
	int len = (int) strlen(family);
	char *name = pnstrdup(family, pg_mbcliplen(family, len, NAMEDATALEN - 1));

	for (int number = 1;
		 has_string(taken, name) || SystemAttributeByName(name) != NULL ||
		 (OidIsValid(relid) && get_attnum(relid, name) != InvalidAttrNumber);
		 number++)
		name = psprintf("%.*s_%d", pg_mbcliplen(family, len, MAX_COLUMN_STEM), family,
						number);
	return name;
}

static char *
column_definition(const char *column, const char *family)
{
	return psprintf("%s pg_catalog.jsonb OPTIONS (family %s, qualifier '*')",
					quote_identifier(column), quote_literal_cstr(family));
}

/* The clause that makes these changes to the old options; NULL if they are none. */
static char *
options_clause(const List *changes, List *old)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach(cell, changes)
	{
		DefElem *option = lfirst(cell);
		bool exists = hb_ddl_option(old, option->defname) != NULL;

		if (option->arg == NULL && !exists)
			continue;
		appendStringInfo(&list, "%s%s%s", list.len > 0 ? ", " : "",
						 option->arg == NULL ? "DROP " : (exists ? "SET " : ""),
						 quote_identifier(option->defname));
		if (option->arg != NULL)
			appendStringInfo(&list, " %s", quote_literal_cstr(defGetString(option)));
	}
	return list.len > 0 ? psprintf("OPTIONS (%s)", list.data) : NULL;
}

static void
alter_table(Oid relid, const char *actions)
{
	hb_shell_execute(
		psprintf("ALTER FOREIGN TABLE %s %s", hb_shell_sql_name(relid), actions));
}

static void
change_options(Oid relid, const List *changes)
{
	const char *clause = options_clause(changes, GetForeignTable(relid)->options);

	if (clause != NULL)
		alter_table(relid, clause);
}

/* The family that an argument of create or alter is about, or NULL for the table. */
static char *
family_of(const HbArg *spec)
{
	const HbArg *name = spec->kind == HB_ARG_HASH ? hb_arg_find(spec, "NAME") : spec;

	return name ? hb_shell_text(hb_arg_bytes(name, "a family's name")) : NULL;
}

static bool
sets(List *options, const char *name)
{
	const char *value = hb_ddl_option(options, name);

	return value != NULL && value[0] != '\0';
}

/* Where a command has several, HBase takes a file before keys, and keys before a number. */
static List *
choose_splits(List *options)
{
	if (sets(options, "splits_file"))
		options = hb_shell_set_option(options, "splits", NULL);
	if (sets(options, "splits_file") || sets(options, "splits"))
	{
		options = hb_shell_set_option(options, "numregions", NULL);
		options = hb_shell_set_option(options, "splitalgo", NULL);
	}
	return options;
}

static void
append_columns(StringInfo sql, const List *families)
{
	List *columns = list_make1(KEY_COLUMN);
	ListCell *cell;

	if (families == NIL)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("a table must have at least one family"));
	appendStringInfoString(sql, KEY_COLUMN " pg_catalog.bytea");
	foreach(cell, families)
	{
		columns = lappend(columns, choose_column(lfirst(cell), InvalidOid, columns));
		appendStringInfo(sql, ", %s", column_definition(llast(columns), lfirst(cell)));
	}
}

void
hb_shell_create(HbShell *shell, const HbArg *const *args)
{
	const RangeVar *name = hb_shell_table_name(args[0]);
	List *options = hb_shell_set_option(NIL, "on_duplicate", "overwrite");
	List *families = NIL;
	StringInfoData sql;
	ListCell *cell;

	foreach(cell, hb_arg_flatten_all(args[1]))
	{
		const HbArg *spec = lfirst(cell);
		char *family = family_of(spec);

		/* One too many is enough for the table to be refused. */
		if (family && list_length(families) <= HB_MAX_FAMILIES &&
			!has_string(families, family))
			families = lappend(families, family);
		if (spec->kind == HB_ARG_HASH)
			options = hb_shell_options(options, family, spec);
	}

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE FOREIGN TABLE %s (",
					 quote_qualified_identifier(name->schemaname, name->relname));
	append_columns(&sql, families);
	appendStringInfo(&sql, ") SERVER hbase %s",
					 options_clause(choose_splits(options), NIL));
	hb_shell_execute(sql.data);
	hb_shell_print(shell, "Created table %s", hb_shell_text(args[0]->text));
}

/* Its number, or -1. */
static int
find_family(const HbSchema *schema, const char *name)
{
	int family = hb_layout_find_family(&schema->layout, name);

	return family >= 0 && hb_shell_has_family(schema, family) ? family : -1;
}

static void
delete_family(Oid relid, const char *name)
{
	const HbSchema *schema = hb_ddl_schema(relid);
	int family = find_family(schema, name);
	bool others = false;
	StringInfoData actions;

	if (family < 0)
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("table \"%s\" has no family \"%s\"", get_rel_name(relid), name));

	initStringInfo(&actions);
	for (int i = 0; i < schema->layout.ncolumns; i++)
	{
		if (schema->columns[i].qualifier == NULL)
			continue;
		if (schema->layout.columns[i].family != family)
			others = true;
		else
			appendStringInfo(
				&actions, "%sDROP COLUMN %s", actions.len > 0 ? ", " : "",
				quote_identifier(get_attname(relid, schema->columns[i].attnum, false)));
	}
	if (!others)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("cannot delete the only family of table \"%s\"", get_rel_name(relid)),
				errhint("Drop or truncate the table instead."));
	alter_table(relid, actions.data);
}

/* Add the family if it is new, and set its attributes or the table's. */
static void
set_attributes(Oid relid, const HbArg *spec)
{
	const char *family = family_of(spec);
	List *options = spec->kind == HB_ARG_HASH ? hb_shell_options(NIL, family, spec) : NIL;

	if (sets(options, "splits"))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot alter a table's SPLITS"),
				errhint("Use the command split."));
	if (family != NULL && find_family(hb_ddl_schema(relid), family) < 0)
		alter_table(relid, psprintf("ADD COLUMN %s",
									column_definition(choose_column(family, relid, NIL),
													  family)));
	change_options(relid, options);
}

/* Delete families, or unset attributes of the table, by their names. */
static void
remove_named(Oid relid, const HbArg *names, bool families)
{
	ListCell *cell;

	if (names == NULL)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("this METHOD needs a NAME"));
	foreach(cell, hb_arg_flatten(NIL, names))
	{
		HbSlice name = hb_arg_bytes(lfirst(cell), "NAME");
		char *option;

		if (families)
		{
			delete_family(relid, hb_shell_text(name));
			continue;
		}
		option = hb_shell_option_name(NULL, name);
		if (hb_ddl_option(GetForeignTable(relid)->options, option) == NULL)
			ereport(ERROR,
					errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("attribute \"%s\" is not set", hb_shell_text(name)));
		change_options(relid, hb_shell_set_option(NIL, option, NULL));
	}
}

static void
apply_spec(Oid relid, const HbArg *spec)
{
	const HbArg *hash = spec->kind == HB_ARG_HASH ? spec : NULL;
	const HbArg *method = hb_arg_find(hash, "METHOD");

	if (hb_arg_find(hash, "delete") != NULL)
	{
		hb_arg_check_keys(hash, "delete");
		remove_named(relid, hb_arg_find(hash, "delete"), true);
	}
	else if (method == NULL || hb_is_word(method->text, "table_att"))
		set_attributes(relid, spec);
	else if (hb_is_word(method->text, "delete") ||
			 hb_is_word(method->text, "table_att_unset") ||
			 hb_is_word(method->text, "table_conf_unset"))
	{
		hb_arg_check_keys(hash, "METHOD, NAME");
		remove_named(relid, hb_arg_find(hash, "NAME"), hb_is_word(method->text, "delete"));
	}
	else
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("there is no METHOD \"%s\"", hb_shell_text(method->text)),
				errhint("Valid methods are: delete, table_att, table_att_unset, table_conf_unset."));
}

void
hb_shell_alter(HbShell *shell, const HbArg *const *args)
{
	Oid relid = hb_shell_table(args[0], AccessExclusiveLock);
	ListCell *cell;
	int nregions;

	foreach(cell, hb_arg_flatten_all(args[1]))
		apply_spec(relid, lfirst(cell));

	(void) hb_shell_regions(relid, HB_ACCESS_MAINTAIN, &nregions);
	hb_shell_print(shell, "Updating all regions with the new schema...");
	hb_shell_print(shell, "%d/%d regions updated.", nregions, nregions);
	hb_shell_print(shell, "Done.");
}

static void
set_enabled(Oid relid, bool enabled)
{
	change_options(relid, hb_shell_set_option(NIL, "enabled", enabled ? NULL : "false"));
}

void
hb_shell_disable(HbShell *shell, const HbArg *const *args)
{
	set_enabled(hb_shell_table(args[0], AccessExclusiveLock), false);
}

void
hb_shell_enable(HbShell *shell, const HbArg *const *args)
{
	set_enabled(hb_shell_table(args[0], AccessExclusiveLock), true);
}

static bool
is_disabled(const HbArg *table)
{
	return hb_ddl_schema(hb_shell_table(table, AccessShareLock))->disabled;
}

void
hb_shell_is_disabled(HbShell *shell, const HbArg *const *args)
{
	hb_shell_print(shell, "%s", is_disabled(args[0]) ? "true" : "false");
}

void
hb_shell_is_enabled(HbShell *shell, const HbArg *const *args)
{
	hb_shell_print(shell, "%s", is_disabled(args[0]) ? "false" : "true");
}

void
hb_shell_drop(HbShell *shell, const HbArg *const *args)
{
	Oid relid = hb_shell_table(args[0], AccessExclusiveLock);

	if (!hb_ddl_schema(relid)->disabled)
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" is enabled", hb_shell_name_of(relid)),
				errhint("Disable it first."));
	hb_shell_execute(psprintf("DROP FOREIGN TABLE %s", hb_shell_sql_name(relid)));
}

/* As in HBase, the table ends up enabled. */
static Oid
truncate_table(HbShell *shell, const HbArg *table)
{
	const RangeVar *name = hb_shell_table_name(table);
	Oid relid;

	/* The name may pass to another table while TRUNCATE waits for its lock. */
	(void) hb_shell_table(table, NoLock);
	hb_shell_execute(psprintf("TRUNCATE ONLY %s",
							  quote_qualified_identifier(name->schemaname, name->relname)));
	relid = hb_shell_table(table, NoLock);
	hb_shell_print(
		shell, "Truncating '%s' table (it may take a while):", hb_shell_name_of(relid));
	if (!hb_ddl_schema(relid)->disabled)
		hb_shell_print(shell, "Disabling table...");
	hb_shell_print(shell, "Truncating table...");
	set_enabled(relid, true);
	return relid;
}

void
hb_shell_truncate(HbShell *shell, const HbArg *const *args)
{
	Oid relid = truncate_table(shell, args[0]);
	List *options = hb_shell_set_option(NIL, "splits", NULL);

	options = hb_shell_set_option(options, "numregions", NULL);
	change_options(relid, hb_shell_set_option(options, "splitalgo", NULL));
}

static int
compare_with_start(const void *key, const void *region)
{
	return hb_slice_compare(*(const HbSlice *) key,
							((const HbRegionInfo *) region)->range.start);
}

/* A truncated table starts from its options, not from what splits and merges made of them. */
void
hb_shell_truncate_preserve(HbShell *shell, const HbArg *const *args)
{
	Oid relid = hb_shell_table(args[0], AccessExclusiveLock);
	int nregions;
	HbRegionInfo *regions = hb_shell_regions(relid, HB_ACCESS_MAINTAIN, &nregions);
	List *starts = NIL;
	const HbLayout *layout;
	HbRelation *hrel;

	(void) truncate_table(shell, args[0]);
	hrel = hb_api_open(relid, HB_ACCESS_MAINTAIN);
	layout = hrel->table.layout;
	for (int i = 0; i < layout->nsplits; i++)
		if (!bsearch(&layout->splits[i], regions, nregions, sizeof(HbRegionInfo),
					 compare_with_start))
			(void) hb_merge_regions(&hrel->table, layout->splits[i]);
	for (int i = 1; i < nregions; i++)
		starts = lappend(starts, &regions[i].range.start);
	hb_split_at_each(&hrel->table, starts);
	hb_api_close(hrel);
}
