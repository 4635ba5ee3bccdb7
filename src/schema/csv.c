/*
 * csv.c
 *		Fields of comma-separated lines, quoted as COPY's CSV format does it.
 */
#ifndef FRONTEND
#include "postgres.h"
#else
#include "postgres_fe.h"
#endif

#include "schema/csv.h"

static const bool special[256] = {[','] = true, ['"'] = true, ['\n'] = true, ['\r'] = true};

static inline const char *
skip_ordinary(const char *next, const char *end)
{
	while (next < end && !special[(uint8) *next])
		next++;
	return next;
}

static void
append_quoted(StringInfo out, HbSlice field)
{
	const char *next = field.data;
	const char *end = field.data + field.len;
	const char *quote;

	appendStringInfoCharMacro(out, '"');
	for (; next < end && (quote = memchr(next, '"', end - next)) != NULL; next = quote + 1)
	{
		appendBinaryStringInfoNT(out, next, (int) (quote + 1 - next));
		appendStringInfoCharMacro(out, '"');
	}
	appendBinaryStringInfoNT(out, next, (int) (end - next));
	appendStringInfoCharMacro(out, '"');
}

/* Most fields are short and need no quotes, so copy while finding that out. */
void
hb_csv_append(StringInfo out, HbSlice field)
{
	char *copy = hb_csv_reserve(out, (int) field.len);
	bool quoted = field.len == 0;

	for (uint32 i = 0; i < field.len; i++)
	{
		char c = field.data[i];

		copy[i] = c;
		quoted |= special[(uint8) c];
	}
	if (quoted)
		append_quoted(out, field);
	else
		out->len += (int) field.len;
}

bool
hb_csv_next_line(HbCsvReader *reader)
{
	Assert(!reader->more);
	while (reader->next < reader->end && (*reader->next == '\n' || *reader->next == '\r'))
		reader->next++;
	reader->more = reader->next < reader->end;
	return reader->more;
}

/* Quotes come in pairs, of which one stays. */
static HbSlice
undouble_quotes(HbSlice text)
{
	char *copy = palloc(text.len);
	uint32 len = 0;

	for (uint32 i = 0; i < text.len; i += 1 + (text.data[i] == '"'))
		copy[len++] = text.data[i];
	return hb_slice(copy, len);
}

/* Returns what follows the closing quote, or NULL if there is none. */
static const char *
read_quoted(const char *start, const char *end, HbSlice *field)
{
	for (const char *next = start;;)
	{
		const char *quote = memchr(next, '"', end - next);

		if (quote == NULL)
			return NULL;
		if (quote + 1 == end || quote[1] != '"')
		{
			*field = hb_slice(start, quote - start);
			if (next > start)
				*field = undouble_quotes(*field);
			return quote + 1;
		}
		next = quote + 2;
	}
}

bool
hb_csv_next_field(HbCsvReader *reader, HbSlice *field)
{
	const char *start = reader->next;
	const char *stop;

	Assert(reader->more);
	if (start < reader->end && *start == '"')
		stop = read_quoted(start + 1, reader->end, field);
	else
	{
		stop = skip_ordinary(start, reader->end);
		*field = hb_slice(stop > start ? start : NULL, stop - start);
	}
	if (stop == NULL)
		return false;
	reader->more = stop < reader->end && *stop == ',';
	reader->next = stop + reader->more;
	return reader->more || stop == reader->end || *stop == '\n' || *stop == '\r';
}
