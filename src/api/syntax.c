/*
 * syntax.c
 *		A parser's error as the user's, with its line and position.
 *
 * The text may be very long and hold any bytes, so only a short, escaped
 * excerpt of it goes into the message.
 */
#include "postgres.h"

#include "api/syntax.h"
#include "mb/pg_wchar.h"
#include "schema/escape.h"

#define EXCERPT_BYTES 30

static bool
is_line_end(char c)
{
	return c == '\n' || c == '\r';
}

int
hb_syntax_line(HbSlice text, uint32 offset)
{
	int line = 1;

	for (uint32 i = 0; i < offset; i++)
		line += is_line_end(text.data[i]) &&
				!(i > 0 && text.data[i - 1] == '\r' && text.data[i] == '\n');
	return line;
}

/* In characters, from 1. */
static int
position_in_line(HbSlice text, uint32 offset)
{
	uint32 start = offset;
	int position = 1;

	while (start > 0 && !is_line_end(text.data[start - 1]))
		start--;
	for (; start < offset; position++)
		start += pg_encoding_mblen(GetDatabaseEncoding(), text.data + start);
	return position;
}

static char *
excerpt(HbSlice text, uint32 offset)
{
	const char *start = text.data + offset;
	uint32 len = 0;

	while (len < EXCERPT_BYTES && offset + len < text.len && !is_line_end(start[len]))
		len += pg_encoding_mblen(GetDatabaseEncoding(), start + len);
	if (len == 0)
		return offset < text.len ? "At the end of the line" : "At the end";

	len = Min(len, text.len - offset);
	return psprintf("At \"%s\"", hb_escaped(hb_slice(start, len), hb_escape_text));
}

void
hb_syntax_report(HbSlice text, const HbSyntaxError *error, const char *what)
{
	int line = hb_syntax_line(text, error->offset);
	int position = position_in_line(text, error->offset);

	if (error->limit)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%s exceeds a limit at line %d, position %d", what, line, position),
				errdetail("%s", error->detail));
	ereport(ERROR,
			errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("syntax error in %s at line %d, position %d", what, line, position),
			errdetail("%s: %s", excerpt(text, error->offset), error->detail));
}
