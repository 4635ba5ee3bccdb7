/*
 * escape.c
 *		HBase's \xNN notation, and hexadecimal digits.
 *
 * Invariant: unescaping what was escaped gives the same bytes.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "schema/escape.h"
#include "utils/builtins.h"

#define ESCAPE_LENGTH 4

static const char digits[16] = "0123456789ABCDEF";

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

void
hb_escape_binary(HbSlice bytes, StringInfo out)
{
	for (uint32 i = 0; i < bytes.len; i++)
	{
		uint8 byte = bytes.data[i];

		append_byte(out, byte, byte < ' ' || byte > '~' || byte == '\\');
	}
}

static bool
is_text(HbSlice bytes)
{
	for (uint32 i = 0; i < bytes.len; i++)
	{
		uint8 byte = bytes.data[i];

		if (byte < ' ' ? byte != '\t' && byte != '\n' && byte != '\r' : byte == 0x7F)
			return false;
	}
	return pg_verifymbstr(bytes.data, (int) bytes.len, true);
}

void
hb_escape_text(HbSlice bytes, StringInfo out)
{
	if (!is_text(bytes))
		hb_escape_binary(bytes, out);
	else
		for (uint32 i = 0; i < bytes.len; i++)
			append_byte(out, bytes.data[i], escape_at(bytes, i) >= 0);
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
