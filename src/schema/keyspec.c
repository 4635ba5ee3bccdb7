/*
 * keyspec.c
 *		The text of the option rowkey.
 *
 *		[salt(buckets [, column ...]),] part [ASC | DESC] [, ...]
 *		part: column | reverse(column)
 *
 * Columns are SQL identifiers, folded to lower case unless they are quoted.
 * No word is reserved, which is why this is not left to the SQL parser.
 */
#include "postgres.h"

#include "compat.h"
#include "parser/scansup.h"
#include "schema/options.h"
#include "utils/builtins.h"

typedef struct Lexer
{
	const char *text;
	const char *next; /* never at white space */
} Lexer;

static void report_syntax(const Lexer *lexer, const char *detail) pg_attribute_noreturn();

static void
report_syntax(const Lexer *lexer, const char *detail)
{
	ereport(ERROR,
			errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for option \"rowkey\": \"%s\"", lexer->text),
			errdetail("%s", detail),
			errhint("List the key's columns, as in rowkey 'phone, started desc'."));
}

static void
move_to(Lexer *lexer, const char *position)
{
	while (scanner_isspace(*position))
		position++;
	lexer->next = position;
}

/* An unquoted word in lower case, or NULL if none is next. */
static char *
read_word(Lexer *lexer)
{
	const char *start = lexer->next;
	const char *end = start;

	while (isalnum((uint8) *end) || *end == '_' || *end == '$' || IS_HIGHBIT_SET(*end))
		end++;
	move_to(lexer, end);
	return end > start ? downcase_truncate_identifier(start, (int) (end - start), false) :
						 NULL;
}

static char *
read_quoted(Lexer *lexer)
{
	const char *c = lexer->next + 1;
	StringInfoData name;

	initStringInfo(&name);
	for (; c[0] != '"' || c[1] == '"'; c += *c == '"' ? 2 : 1)
	{
		if (*c == '\0')
			report_syntax(lexer, "A double quote is not closed.");
		appendStringInfoChar(&name, *c);
	}
	move_to(lexer, c + 1);
	truncate_identifier(name.data, name.len, false);
	return name.data;
}

static bool
accept_char(Lexer *lexer, char c)
{
	if (*lexer->next != c)
		return false;
	move_to(lexer, lexer->next + 1);
	return true;
}

/* Pass over "name(" if that is next. */
static bool
accept_call(Lexer *lexer, const char *name)
{
	Lexer ahead = *lexer;
	const char *word = read_word(&ahead);

	if (word == NULL || strcmp(word, name) != 0 || !accept_char(&ahead, '('))
		return false;
	*lexer = ahead;
	return true;
}

static char *
read_column(Lexer *lexer)
{
	char *column = *lexer->next == '"' ? read_quoted(lexer) : read_word(lexer);

	if (column == NULL || column[0] == '\0')
		report_syntax(lexer, "A column name is missing.");
	return column;
}

static HbKeySpec *
read_part(Lexer *lexer)
{
	HbKeySpec *part = palloc0(sizeof(HbKeySpec));
	const char *direction;

	if (accept_call(lexer, "salt"))
		report_syntax(lexer, "Only the first part can be a salt.");
	part->reversed = accept_call(lexer, "reverse");
	part->column = read_column(lexer);
	if (part->reversed && !accept_char(lexer, ')'))
		report_syntax(lexer, "reverse() takes one column.");

	direction = read_word(lexer);
	part->descending = direction != NULL && strcmp(direction, "desc") == 0;
	if ((direction != NULL && !part->descending && strcmp(direction, "asc") != 0) ||
		(*lexer->next != ',' && *lexer->next != '\0'))
		report_syntax(lexer,
					  psprintf("Only ASC or DESC can follow column \"%s\".", part->column));
	return part;
}

/* What follows "salt(", through the comma.  Returns the number of buckets. */
static int
read_salt(Lexer *lexer, List **columns)
{
	char *end;
	long buckets = strtol(lexer->next, &end, 10);

	if (buckets < 1 || buckets > HB_MAX_BUCKETS)
		report_syntax(lexer, psprintf("A salt has from 1 to %d buckets.", HB_MAX_BUCKETS));
	move_to(lexer, end);
	while (accept_char(lexer, ','))
		*columns = lappend(*columns, read_column(lexer));
	if (!accept_char(lexer, ')') || !accept_char(lexer, ','))
		report_syntax(lexer,
					  "The key's columns must follow its salt, as in 'salt(8), id'.");
	return (int) buckets;
}

HbKeySpec *
hb_keyspec_find(const List *parts, const char *column)
{
	ListCell *lc;

	foreach(lc, parts)
	{
		HbKeySpec *part = lfirst(lc);

		if (strcmp(part->column, column) == 0)
			return part;
	}
	return NULL;
}

static void
apply_salt(const Lexer *lexer, List *parts, int buckets, const List *columns)
{
	ListCell *lc;

	foreach(lc, parts)
		((HbKeySpec *) lfirst(lc))->buckets = columns == NIL ? buckets : 0;
	foreach(lc, columns)
	{
		const char *column = lfirst(lc);
		HbKeySpec *part = hb_keyspec_find(parts, column);

		if (part == NULL)
			report_syntax(lexer,
						  psprintf("Column \"%s\" is in the salt, but not in the key.", column));
		if (part->buckets > 0)
			report_syntax(lexer,
						  psprintf("Column \"%s\" appears twice in the salt.", column));
		part->buckets = buckets;
	}
}

List *
hb_keyspec_parse(const char *rowkey)
{
	Lexer lexer = {.text = rowkey};
	List *parts = NIL;
	List *salted = NIL;
	int buckets = 0;

	move_to(&lexer, rowkey);
	if (accept_call(&lexer, "salt"))
		buckets = read_salt(&lexer, &salted);
	do
	{
		HbKeySpec *part = read_part(&lexer);

		if (hb_keyspec_find(parts, part->column) != NULL)
			ereport(ERROR,
					errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("column \"%s\" appears twice in the row key", part->column));
		if (list_length(parts) == HB_MAX_KEY_PARTS)
			ereport(ERROR,
					errcode(ERRCODE_TOO_MANY_COLUMNS),
					errmsg("cannot use more than %d columns in a row key", HB_MAX_KEY_PARTS));
		parts = lappend(parts, part);
	} while (accept_char(&lexer, ','));

	apply_salt(&lexer, parts, buckets, salted);
	return parts;
}

static void
deparse_salt(const List *parts, StringInfo text)
{
	StringInfoData columns;
	bool whole_key = true;
	int buckets = 0;
	ListCell *lc;

	initStringInfo(&columns);
	foreach(lc, parts)
	{
		const HbKeySpec *part = lfirst(lc);

		if (part->buckets > 0)
			appendStringInfo(&columns, ", %s", quote_identifier(part->column));
		buckets = Max(buckets, part->buckets);
		whole_key &= part->buckets > 0;
	}
	if (buckets > 0)
		appendStringInfo(text, "salt(%d%s)", buckets, whole_key ? "" : columns.data);
}

char *
hb_keyspec_deparse(const List *parts)
{
	StringInfoData text;
	ListCell *lc;

	initStringInfo(&text);
	deparse_salt(parts, &text);
	foreach(lc, parts)
	{
		const HbKeySpec *part = lfirst(lc);

		appendStringInfo(&text, part->reversed ? "%sreverse(%s)%s" : "%s%s%s",
						 text.len > 0 ? ", " : "", quote_identifier(part->column),
						 part->descending ? " desc" : "");
	}
	return text.data;
}
