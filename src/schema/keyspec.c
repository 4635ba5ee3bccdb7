/*
 * keyspec.c
 *		The text of the option rowkey:  column [ASC | DESC] [, ...]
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
	return end > start ? downcase_truncate_identifier(start, (int) (end - start), false) : NULL;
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

static HbKeySpec *
read_part(Lexer *lexer)
{
	HbKeySpec *part = palloc0(sizeof(HbKeySpec));
	const char *direction;

	part->column = *lexer->next == '"' ? read_quoted(lexer) : read_word(lexer);
	if (part->column == NULL || part->column[0] == '\0')
		report_syntax(lexer, "A column name is missing.");

	if (*lexer->next == '(' &&
		(strcmp(part->column, "salt") == 0 || strcmp(part->column, "reverse") == 0))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s() in a row key is not supported yet", part->column),
				errhint("Compute the part in a column of its own, and name that in the key."));

	direction = read_word(lexer);
	part->descending = direction != NULL && strcmp(direction, "desc") == 0;
	if ((direction != NULL && !part->descending && strcmp(direction, "asc") != 0) ||
		(*lexer->next != ',' && *lexer->next != '\0'))
		report_syntax(lexer, psprintf("Only ASC or DESC can follow column \"%s\".", part->column));
	return part;
}

List *
hb_keyspec_parse(const char *rowkey)
{
	Lexer lexer = {.text = rowkey};
	List *parts = NIL;

	for (move_to(&lexer, rowkey);; move_to(&lexer, lexer.next + 1))
	{
		HbKeySpec *part = read_part(&lexer);
		ListCell *lc;

		foreach(lc, parts)
		{
			if (strcmp(((HbKeySpec *) lfirst(lc))->column, part->column) == 0)
				ereport(ERROR,
						errcode(ERRCODE_DUPLICATE_COLUMN),
						errmsg("column \"%s\" appears twice in the row key", part->column));
		}
		if (list_length(parts) == HB_MAX_KEY_PARTS)
			ereport(ERROR,
					errcode(ERRCODE_TOO_MANY_COLUMNS),
					errmsg("cannot use more than %d columns in a row key", HB_MAX_KEY_PARTS));

		parts = lappend(parts, part);
		if (*lexer.next == '\0')
			return parts;
	}
}

char *
hb_keyspec_deparse(const List *parts)
{
	StringInfoData text;
	ListCell *lc;

	initStringInfo(&text);
	foreach(lc, parts)
	{
		const HbKeySpec *part = lfirst(lc);

		appendStringInfo(&text, "%s%s%s", text.len > 0 ? ", " : "",
						 quote_identifier(part->column), part->descending ? " desc" : "");
	}
	return text.data;
}
