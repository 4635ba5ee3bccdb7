/*
 * escape.c
 *		HBase's \xNN notation, and hexadecimal digits.
 *
 * Invariant: unescaping what was escaped gives the same bytes.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "schema/escape.h"
#include "utils/builtins.h"

#define ESCAPE_LENGTH 4

/* Escapes of escapes are followed only so far, to keep the time linear. */
#define MAX_NESTING 8

static const char digits[16] = "0123456789ABCDEF";

bool
hb_is_ascii(HbSlice bytes)
{
	for (uint32 i = 0; i < bytes.len; i++)
		if (bytes.data[i] == '\0' || IS_HIGHBIT_SET(bytes.data[i]))
			return false;
	return true;
}

static bool
needs_conversion(HbSlice text)
{
	return GetDatabaseEncoding() != PG_UTF8 && GetDatabaseEncoding() != PG_SQL_ASCII &&
		   !hb_is_ascii(text);
}

HbSlice
hb_to_utf8(HbSlice text)
{
	if (!needs_conversion(text))
		return text;
	return hb_string_slice(pg_server_to_any(text.data, (int) text.len, PG_UTF8));
}

/* Append the start of the UTF-8 in the server's encoding; return how much that was. */
static int
convert_piece(Oid proc, HbSlice utf8, StringInfo out)
{
	char piece[BLCKSZ];
	int done = pg_do_encoding_conversion_buf(proc, PG_UTF8, GetDatabaseEncoding(),
											 (unsigned char *) utf8.data, (int) utf8.len,
											 (unsigned char *) piece, sizeof(piece), true);
	int len = (int) strlen(piece);

	/* The last character waits: in EUC_JIS_2004 it may combine with the next. */
	if (done > 0 && done < (int) utf8.len)
	{
		len = pg_mbcliplen(piece, len, len - 1);
		done -= (int) hb_to_utf8(hb_string_slice(piece + len)).len;
	}
	appendBinaryStringInfo(out, piece, len);
	return done;
}

bool
hb_try_from_utf8(HbSlice bytes, HbSlice *text)
{
	HbSlice rest = bytes;
	StringInfoData converted;
	Oid proc;

	*text = bytes;
	if (!needs_conversion(bytes))
		return pg_verifymbstr(bytes.data, (int) bytes.len, true);
	proc = FindDefaultConversionProc(PG_UTF8, GetDatabaseEncoding());
	if (!OidIsValid(proc))
		return false;

	/* In pieces, because the worst case of a long text is more than can be allocated. */
	initStringInfo(&converted);
	while (rest.len > 0)
	{
		int done = convert_piece(proc, rest, &converted);

		CHECK_FOR_INTERRUPTS();
		if (done <= 0)
			return false;
		rest = hb_slice(rest.data + done, rest.len - done);
	}

	/* A few characters have two codes in UTF-8, of which only one comes back. */
	if (!hb_slice_equal(hb_to_utf8(hb_buffer_slice(&converted)), bytes))
		return false;
	*text = hb_buffer_slice(&converted);
	return true;
}

/* The byte that an escape at this position stands for, or -1 if none is there. */
static int
escape_at(HbSlice text, uint32 pos)
{
	const char *high;
	const char *low;

	if (text.data[pos] != '\\' || text.len - pos < ESCAPE_LENGTH ||
		text.data[pos + 1] != 'x')
		return -1;
	high = memchr(digits, text.data[pos + 2], sizeof(digits));
	low = memchr(digits, text.data[pos + 3], sizeof(digits));
	return high && low ? (int) ((high - digits) * 16 + (low - digits)) : -1;
}

static void
append_byte(StringInfo out, uint8 byte, bool escaped)
{
	char escape[ESCAPE_LENGTH] = {'\\', 'x', digits[byte >> 4], digits[byte & 0x0F]};

	if (escaped)
		appendBinaryStringInfo(out, escape, ESCAPE_LENGTH);
	else
		appendStringInfoCharMacro(out, (char) byte);
}

static inline bool
needs_escape(uint8 byte)
{
	return byte < ' ' || byte > '~' || byte == '\\';
}

/* Mostly no byte needs it, and up to the first that does the room is known. */
void
hb_escape_binary(HbSlice bytes, StringInfo out)
{
	uint32 i = 0;
	char *to;

	if (bytes.len >= (uint32) (out->maxlen - out->len))
		enlargeStringInfo(out, (int) bytes.len);
	for (to = out->data + out->len; i < bytes.len && !needs_escape(bytes.data[i]); i++)
		to[i] = bytes.data[i];
	to[i] = '\0';
	out->len += (int) i;
	for (; i < bytes.len; i++)
		append_byte(out, bytes.data[i], needs_escape(bytes.data[i]));
}

static bool
is_text(HbSlice bytes, HbSlice *text)
{
	for (uint32 i = 0; i < bytes.len; i++)
	{
		uint8 byte = bytes.data[i];

		if (byte < ' ' ? byte != '\t' && byte != '\n' && byte != '\r' : byte == 0x7F)
			return false;
	}
	return hb_try_from_utf8(bytes, text);
}

void
hb_escape_text(HbSlice bytes, StringInfo out)
{
	HbSlice text;

	if (!is_text(bytes, &text))
		hb_escape_binary(bytes, out);
	else if (memchr(text.data, '\\', text.len) == NULL)
		appendBinaryStringInfo(out, text.data, (int) text.len);
	else
		for (uint32 i = 0; i < text.len; i++)
			append_byte(out, text.data[i], escape_at(text, i) >= 0);
}

/* Is it made of escapes, at least one, and other printable ASCII? */
static bool
is_notation(HbSlice text)
{
	if (text.len == 0 || memchr(text.data, '\\', text.len) == NULL)
		return false;
	for (uint32 i = 0; i < text.len; i++)
	{
		uint8 byte = text.data[i];

		if (byte < ' ' || byte > '~' || (byte == '\\' && escape_at(text, i) < 0))
			return false;
	}
	return true;
}

/* Does it spell bytes that are not text, or text that would be taken for such? */
static bool
spells_bytes(HbSlice string)
{
	for (int depth = 0; depth < MAX_NESTING; depth++)
	{
		HbSlice text;

		if (!is_notation(string))
			return false;
		string = hb_unescape(string);
		if (!is_text(string, &text))
			break;
	}
	return true;
}

void
hb_escape_member(HbSlice bytes, StringInfo out)
{
	HbSlice text;

	if (is_text(bytes, &text) && !spells_bytes(text))
		appendBinaryStringInfo(out, text.data, (int) text.len);
	else
		hb_escape_binary(bytes, out);
}

HbSlice
hb_unescape_member(HbSlice text)
{
	return spells_bytes(text) ? hb_unescape(text) : hb_to_utf8(text);
}

void
hb_escape_hex(HbSlice bytes, StringInfo out)
{
	enlargeStringInfo(out, (int) Min(2 * (int64) bytes.len, PG_INT32_MAX));
	out->len += (int) hex_encode(bytes.data, bytes.len, out->data + out->len);
	out->data[out->len] = '\0';
}

char *
hb_escaped(HbSlice bytes, HbEscaper escape)
{
	StringInfoData text;

	/* There can be millions of these at once, so none gets room to spare. */
	text = (StringInfoData){.data = palloc0(bytes.len + 1), .maxlen = (int) bytes.len + 1};
	escape(bytes, &text);
	return text.data;
}

HbSlice
hb_bytea_text(HbSlice bytes)
{
	size_t len = 2 + 2 * (size_t) bytes.len;
	char *text = palloc(len + 1);

	text[0] = '\\';
	text[1] = 'x';
	(void) hex_encode(bytes.data, bytes.len, text + 2);
	text[len] = '\0';
	return hb_slice(text, len);
}

HbSlice
hb_unescape(HbSlice text)
{
	char *bytes;
	uint32 len = 0;

	if (text.len == 0 || memchr(text.data, '\\', text.len) == NULL)
		return text;

	bytes = palloc(text.len);
	for (uint32 i = 0; i < text.len;)
	{
		int byte = escape_at(text, i);

		bytes[len++] = (char) (byte >= 0 ? byte : text.data[i]);
		i += byte >= 0 ? ESCAPE_LENGTH : 1;
	}
	return hb_slice(bytes, len);
}
