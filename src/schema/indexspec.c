/*
 * indexspec.c
 *		An index's definition, from CREATE INDEX or from its table's option:
 *
 *		index_ID '"name" ("column" [DESC] [NULLS ...], ...) [INCLUDE (...)]'
 *
 * ID is the number of its tree.  The value is read by the SQL parser.
 * Every name is quoted, since a later release may reserve any word.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/index.h"
#include "commands/defrem.h"
#include "compat.h"
#include "parser/parser.h"
#include "schema/secondary.h"

#define OPTION_PREFIX "index_"

static void refuse(const char *what, const char *hint) pg_attribute_noreturn();

static void
refuse(const char *what, const char *hint)
{
	ereport(ERROR,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("an index on an hbase_fdw table cannot %s", what),
			errhint("%s", hint));
}

static void
refuse_clauses(const IndexStmt *stmt)
{
	if (stmt->unique)
		refuse("be unique",
			   "Only the row key is unique. Leave UNIQUE out, or make these columns the row key.");
	if (stmt->concurrent)
		refuse("be built concurrently", "Leave CONCURRENTLY out.");
	if (strcmp(stmt->accessMethod, DEFAULT_INDEX_TYPE) != 0)
		refuse(psprintf("use access method \"%s\"", stmt->accessMethod),
			   "Leave USING out.");
	if (stmt->whereClause != NULL)
		refuse("be partial", "Leave WHERE out.");
	if (stmt->options != NIL)
		refuse("have storage parameters", "Leave WITH out. The table's options apply.");
	if (stmt->tableSpace != NULL)
		refuse("have a tablespace",
			   "Leave TABLESPACE out. The index is kept in the table's store.");
}

static HbIndexColumn *
read_column(const IndexElem *element)
{
	HbIndexColumn *column = palloc(sizeof(HbIndexColumn));

	if (element->name == NULL)
		refuse("be on an expression", "Add a stored generated column, and index that.");
	if (element->opclass != NIL)
		refuse("have an operator class",
			   "Leave it out. Prefix searches use the index under any collation.");
	if (element->collation != NIL &&
		strcmp(strVal(llast(element->collation)), "C") != 0)
		refuse("have a collation other than \"C\"",
			   "Leave COLLATE out. Text is indexed in byte order.");

	column->name = pstrdup(element->name);
	column->descending = element->ordering == SORTBY_DESC;
	column->nulls_first = element->nulls_ordering == SORTBY_NULLS_DEFAULT ?
							  column->descending :
							  element->nulls_ordering == SORTBY_NULLS_FIRST;
	return column;
}

HbIndexSpec *
hb_index_spec_from_statement(const IndexStmt *stmt)
{
	HbIndexSpec *spec = palloc0(sizeof(HbIndexSpec));
	ListCell *cell;

	refuse_clauses(stmt);
	spec->name = stmt->idxname;
	foreach(cell, stmt->indexParams)
		spec->key = lappend(spec->key, read_column(lfirst(cell)));
	foreach(cell, stmt->indexIncludingParams)
	{
		const IndexElem *element = lfirst(cell);

		if (element->collation != NIL || element->ordering != SORTBY_DEFAULT ||
			element->nulls_ordering != SORTBY_NULLS_DEFAULT)
			refuse("sort by an included column", "List only names in INCLUDE.");
		spec->included = lappend(spec->included, read_column(element));
	}
	return spec;
}

bool
hb_is_index_option(const char *name)
{
	return strncmp(name, OPTION_PREFIX, strlen(OPTION_PREFIX)) == 0 &&
		   strchr(name, '.') == NULL;
}

char *
hb_index_option_name(const HbIndexSpec *spec)
{
	return psprintf(OPTION_PREFIX "%llu", (unsigned long long) spec->tree);
}

static void
append_quoted(StringInfo text, const char *name)
{
	appendStringInfoChar(text, '"');
	for (const char *c = name; *c != '\0'; c++)
	{
		if (*c == '"')
			appendStringInfoChar(text, '"');
		appendStringInfoChar(text, *c);
	}
	appendStringInfoChar(text, '"');
}

static void
append_columns(StringInfo text, const char *opening, const List *columns)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		const HbIndexColumn *column = lfirst(cell);

		appendStringInfoString(text, foreach_current_index(cell) == 0 ? opening : ", ");
		append_quoted(text, column->name);
		if (column->descending)
			appendStringInfoString(text, " DESC");
		if (column->nulls_first != column->descending)
			appendStringInfoString(text,
								   column->nulls_first ? " NULLS FIRST" : " NULLS LAST");
	}
	if (columns != NIL)
		appendStringInfoChar(text, ')');
}

char *
hb_index_option_value(const HbIndexSpec *spec)
{
	StringInfoData text;

	initStringInfo(&text);
	append_quoted(&text, spec->name);
	append_columns(&text, " (", spec->key);
	append_columns(&text, " INCLUDE (", spec->included);
	return text.data;
}

static void report_invalid(const DefElem *option) pg_attribute_noreturn();

static void
report_invalid(const DefElem *option)
{
	ereport(ERROR,
			errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("option \"%s\" does not define an index", option->defname),
			errhint("Use CREATE INDEX."));
}

/* The index's name stands where the parser expects a table's. */
static HbIndexSpec *
read_option(DefElem *option)
{
	uint64 tree = strtou64(option->defname + strlen(OPTION_PREFIX), NULL, 10);
	const IndexStmt *stmt;
	HbIndexSpec *spec;
	List *parsed;

	/* The low numbers are those of wide columns. */
	if (tree <= MaxHeapAttributeNumber || tree > PG_INT64_MAX ||
		strcmp(option->defname, hb_index_option_name(&(HbIndexSpec){.tree = tree})) != 0)
		report_invalid(option);

	parsed = raw_parser(psprintf("CREATE INDEX ON %s", defGetString(option)),
						RAW_PARSE_DEFAULT);
	stmt = castNode(IndexStmt, linitial_node(RawStmt, parsed)->stmt);
	if (list_length(parsed) != 1 || stmt->relation->schemaname != NULL)
		report_invalid(option);

	spec = hb_index_spec_from_statement(stmt);
	spec->tree = tree;
	spec->name = stmt->relation->relname;
	return spec;
}

HbIndexSpec *
hb_index_spec_find(const List *specs, const char *name)
{
	ListCell *cell;

	foreach(cell, specs)
	{
		if (strcmp(((HbIndexSpec *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	}
	return NULL;
}

List *
hb_index_specs(List *options)
{
	List *specs = NIL;
	ListCell *cell;

	foreach(cell, options)
	{
		HbIndexSpec *spec;

		if (!hb_is_index_option(lfirst_node(DefElem, cell)->defname))
			continue;
		spec = read_option(lfirst(cell));
		if (hb_index_spec_find(specs, spec->name) != NULL)
			ereport(ERROR,
					errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("index \"%s\" is defined twice", spec->name));
		specs = lappend(specs, spec);
	}
	return specs;
}

HbIndexColumn *
hb_index_spec_column(const HbIndexSpec *spec, const char *name)
{
	ListCell *cell;

	foreach(cell, list_concat_copy(spec->key, spec->included))
	{
		if (strcmp(((HbIndexColumn *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	}
	return NULL;
}
