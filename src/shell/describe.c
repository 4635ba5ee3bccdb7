/*
 * describe.c
 *		The command describe.
 *
 * Invariant: a family that it prints can be given to create or alter, and then
 * has the same attributes.
 */
#include "postgres.h"

#include "datatype/timestamp.h"
#include "foreign/foreign.h"
#include "schema/ddl.h"
#include "schema/options.h"
#include "shell/shell.h"
#include "utils/formatting.h"

/* In HBase's order.  It shows the others only if they are set. */
static const char *const always_shown[] = {
	"bloomfilter", "in_memory", "versions", "keep_deleted_cells", "data_block_encoding",
	"compression", "ttl", "min_versions", "blockcache", "blocksize", "replication_scope"};

static const char *const shown_if_set[] = {
	"new_version_behavior", "cache_data_on_write", "cache_index_on_write",
	"cache_blooms_on_write", "evict_blocks_on_close", "prefetch_blocks_on_open", "is_mob",
	"mob_threshold", "mob_compact_partition_policy"};

static const char *const configuration[] = {
	"blocking_store_files", "compaction_min", "compaction_max", "compaction_ratio",
	"major_compaction_period"};

bool
hb_shell_has_family(const HbSchema *schema, int family)
{
	for (int i = 0; i < schema->layout.ncolumns; i++)
		if (schema->layout.columns[i].family == family &&
			schema->columns[i].qualifier != NULL)
			return true;
	return false;
}

/* As "90000 SECONDS (1 DAY 1 HOUR)". */
static char *
show_ttl(int64 ttl)
{
	static const struct
	{
		const char *name;
		int seconds;
	} units[] = {{"DAY", SECS_PER_DAY},
				 {"HOUR", SECS_PER_HOUR},
				 {"MINUTE", SECS_PER_MINUTE},
				 {"SECOND", 1}};
	int64 seconds = ttl / USECS_PER_SEC;
	StringInfoData parts;

	if (ttl == 0)
		return "FOREVER";
	if (ttl % USECS_PER_SEC != 0)
		return psprintf("%.6f SECONDS", (double) ttl / USECS_PER_SEC);

	initStringInfo(&parts);
	for (size_t i = 0; i < lengthof(units); i++)
	{
		int64 count = seconds / units[i].seconds;

		if (count > 0)
			appendStringInfo(&parts, " " INT64_FORMAT " %s%s", count, units[i].name,
							 count > 1 ? "S" : "");
		seconds %= units[i].seconds;
	}
	if (ttl < USECS_PER_MINUTE)
		return parts.data + 1;
	return psprintf(INT64_FORMAT " SECONDS (%s)", ttl / USECS_PER_SEC, parts.data + 1);
}

static char *
upper_case(const char *text)
{
	return asc_toupper(text, strlen(text));
}

/* HBase writes keywords in upper case, and booleans in lower. */
static void
append_attribute(StringInfo line, const HbFamily *family, const char *option)
{
	char *value = strcmp(option, "ttl") == 0 ? show_ttl(family->ttl) :
											   hb_options_show_attribute(family, option);
	bool boolean = strcmp(value, "true") == 0 || strcmp(value, "false") == 0;

	appendStringInfo(
		line, ", %s => '%s'", upper_case(option),
		boolean && strcmp(option, "keep_deleted_cells") != 0 ? value : upper_case(value));
}

/* The option as it was given for the family or for all; NULL if it was not. */
static const char *
given(List *options, const HbFamily *family, const char *option)
{
	const char *value = hb_ddl_option(options, psprintf("%s.%s", family->name, option));

	return value ? value : hb_ddl_option(options, option);
}

static void
append_configuration(StringInfo line, const HbFamily *family, List *options)
{
	bool any = false;

	for (size_t i = 0; i < lengthof(configuration); i++)
	{
		const char *value = given(options, family, configuration[i]);

		if (value == NULL)
			continue;
		if (strcmp(configuration[i], "major_compaction_period") == 0)
			value =
				psprintf(INT64_FORMAT, family->compaction.major_period / HB_TS_PER_MILLI);
		appendStringInfo(line, ", %s'%s' => %s", any ? "" : "CONFIGURATION => {",
						 hb_shell_configuration_key(configuration[i]),
						 hb_shell_quote(value));
		any = true;
	}
	if (any)
		appendStringInfoChar(line, '}');
}

static void
print_family(HbShell *shell, const HbLayout *layout, HbFamily family, List *options)
{
	if (layout->row_ttl.ttl > 0)
		family.ttl = layout->row_ttl.ttl;
	appendStringInfo(&shell->line, "{NAME => %s", hb_shell_quote(family.name));
	for (size_t i = 0; i < lengthof(always_shown); i++)
		append_attribute(&shell->line, &family, always_shown[i]);
	for (size_t i = 0; i < lengthof(shown_if_set); i++)
		if (given(options, &family, shown_if_set[i]) != NULL)
			append_attribute(&shell->line, &family, shown_if_set[i]);
	append_configuration(&shell->line, &family, options);
	hb_shell_print(shell, "}");
}

static void
print_table(HbShell *shell, const HbSchema *schema, List *options)
{
	const char *name = hb_shell_name_of(schema->relid);
	StringInfoData attributes;

	initStringInfo(&attributes);
	if (hb_ddl_option(options, "max_filesize") != NULL)
		appendStringInfo(&attributes, ", MAX_FILESIZE => '" INT64_FORMAT "'",
						 schema->layout.max_filesize);
	if (hb_ddl_option(options, "memstore_flushsize") != NULL)
		appendStringInfo(&attributes, ", MEMSTORE_FLUSHSIZE => '" INT64_FORMAT "'",
						 schema->layout.memstore_flushsize);

	hb_shell_print(shell, "Table %s is %s", name,
				   schema->disabled ? "DISABLED" : "ENABLED");
	if (attributes.len == 0)
		hb_shell_print(shell, "%s", name);
	else
		hb_shell_print(shell, "%s, {TABLE_ATTRIBUTES => {%s}}", name,
					   attributes.data + strlen(", "));
}

static int
compare_families(const ListCell *a, const ListCell *b)
{
	return strcmp(((const HbFamily *) lfirst(a))->name,
				  ((const HbFamily *) lfirst(b))->name);
}

void
hb_shell_describe(HbShell *shell, const HbArg *const *args)
{
	const HbSchema *schema = hb_ddl_schema(hb_shell_table(args[0], AccessShareLock));
	List *options = GetForeignTable(schema->relid)->options;
	List *families = NIL;
	ListCell *cell;

	for (int i = 0; i < schema->layout.nfamilies; i++)
		if (hb_shell_has_family(schema, i))
			families = lappend(families, &schema->layout.families[i]);
	list_sort(families, compare_families);

	print_table(shell, schema, options);
	hb_shell_print(shell, "COLUMN FAMILIES DESCRIPTION");
	foreach(cell, families)
		print_family(shell, &schema->layout, *(const HbFamily *) lfirst(cell), options);
	hb_shell_print_count(shell, list_length(families));
}
