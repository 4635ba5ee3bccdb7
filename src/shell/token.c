/*
 * token.c
 *		Ruby's space, strings and numbers, as they come in pasted scripts.
 *
 * Invariant: a literal has the bytes that Ruby gives it, or it is refused.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include "common/int.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "shell/script.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"

#define peek(ahead) hb_script_peek(script, ahead)

static bool
take(HbScript *script, const char *bytes)
{
	uint32 len = strlen(bytes);

	if (len > script->text.len - script->pos ||
		memcmp(script->text.data + script->pos, bytes, len) != 0)
		return false;
	script->pos += len;
	return true;
}

static bool
take_line_end(HbScript *script)
{
	return take(script, "\n") || take(script, "\r\n") || take(script, "\r");
}

static void
skip_blanks(HbScript *script)
{
	do
	{
		while (peek(0) == ' ' || peek(0) == '\t')
			script->pos++;
	} while (peek(0) >= 0x80 &&
			 (take(script, NO_BREAK_SPACE) || take(script, BYTE_ORDER_MARK)));
}

/* "hbase", "hbase:001:0" or "hbase(main):001:0", and one of the marks. */
static bool
take_prompt(HbScript *script, const char *marks)
{
	uint32 start = script->pos;

	if (!take(script, "hbase"))
		return false;
	(void) take(script, "(main)");
	while (peek(0) == ':' || hb_is_digit(peek(0)))
		script->pos++;
	if (peek(0) <= 0 || strchr(marks, peek(0)) == NULL)
	{
		script->pos = start;
		return false;
	}
	script->pos += peek(1) == ' ' ? 2 : 1;
	return true;
}

void
hb_token_prompt(HbScript *script)
{
	skip_blanks(script);
	script->prompted |= take_prompt(script, ">*");
}

static bool
take_continuation(HbScript *script)
{
	uint32 start = script->pos++;

	skip_blanks(script);
	if (take_line_end(script))
		return true;
	script->pos = start;
	return false;
}

void
hb_token_space(HbScript *script, bool lines)
{
	for (;;)
	{
		skip_blanks(script);
		if (peek(0) == '#')
			while (peek(0) >= 0 && peek(0) != '\n' && peek(0) != '\r')
				script->pos++;
		if (peek(0) == '\\' ? !take_continuation(script) :
							  !(lines && take_line_end(script)))
			return;
		hb_token_prompt(script);
	}
}

HbSlice
hb_token_word(HbScript *script)
{
	uint32 start = script->pos;

	while (hb_is_word_char(peek(0)))
		script->pos++;
	return hb_slice(script->text.data + start, script->pos - start);
}

static int
digit_value(int c)
{
	if (hb_is_digit(c))
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : PG_INT32_MAX;
}

/* The number that min to max digits make, or -1. */
static int
take_digits(HbScript *script, int base, int min, int max)
{
	int value = 0;
	int count = 0;

	for (; count < max && digit_value(peek(0)) < base; count++, script->pos++)
		value = value * base + digit_value(peek(0));
	return count >= min ? value : -1;
}

static bool
take_unicode(HbScript *script, StringInfo out)
{
	int code = take_digits(script, 16, 4, 4);
	unsigned char utf8[4];

	if (code < 0 || is_utf16_surrogate_first(code) || is_utf16_surrogate_second(code))
		return hb_script_fail(script,
							  "expected a character's four hexadecimal digits after \\u.");
	script->binary |= code == 0 || code >= 0x80;
	unicode_to_utf8(code, utf8);
	appendBinaryStringInfo(out, (char *) utf8, pg_utf_mblen(utf8));
	return true;
}

/* What follows a backslash between double quotes. */
static bool
take_escape(HbScript *script, StringInfo out)
{
	static const char letters[] = "abefnrstv";
	static const char meanings[] = "\a\b\033\f\n\r \t\v";
	int byte = peek(0);
	const char *letter = byte > 0 ? strchr(letters, byte) : NULL;

	if (take_line_end(script))
		return true;
	if (take(script, "u"))
		return take_unicode(script, out);
	if (byte == 'c' || byte == 'C' || byte == 'M')
		return hb_script_fail(script, "write a control character as \\xNN.");

	if (take(script, "x"))
		byte = take_digits(script, 16, 1, 2);
	else if (digit_value(byte) < 8)
		byte = take_digits(script, 8, 1, 3);
	else
		script->pos++;
	if (byte < 0)
		return hb_script_fail(script, "expected hexadecimal digits after \\x.");
	script->binary |= byte == 0 || byte >= 0x80;
	appendStringInfoChar(out, (char) (letter ? meanings[letter - letters] : byte));
	return true;
}

/* Up to the next byte that may not stand for itself. */
static HbSlice
take_plain(HbScript *script, char quote)
{
	const char *start = script->text.data + script->pos;
	const char *end = script->text.data + script->text.len;
	const char *p = start;

	while (p < end && *p != quote && *p != '\\' && *p != '#' && *p != '\n' && *p != '\r')
		p++;
	script->pos += p - start;
	return hb_slice(start, p - start);
}

/* One of those bytes, with what belongs to it. */
static bool
take_special(HbScript *script, char quote, StringInfo out)
{
	if (take_line_end(script))
	{
		appendStringInfoChar(out, '\n');
		if (script->prompted)
			(void) take_prompt(script, quote == '"' ? "\"" : "'");
		return true;
	}
	if (quote == '"' && peek(0) == '#' && peek(1) == '{')
		return hb_script_fail(script,
							  "Ruby expressions are not supported; write \\#{ for these characters.");
	if (quote == '"' && peek(1) >= 0 && take(script, "\\"))
		return take_escape(script, out);

	if (peek(0) == '\\' && (peek(1) == '\\' || peek(1) == '\''))
		script->pos++;
	appendStringInfoChar(out, script->text.data[script->pos++]);
	return true;
}

static bool
take_quoted(HbScript *script, StringInfo out)
{
	uint32 start = script->pos++;
	char quote = script->text.data[start];

	for (;;)
	{
		HbSlice plain = take_plain(script, quote);

		appendBinaryStringInfo(out, plain.data, (int) plain.len);
		if (peek(0) < 0)
			return hb_syntax_fail(&script->error, start, "this string is never closed.");
		if (peek(0) == quote)
			break;
		if (!take_special(script, quote, out))
			return false;
	}
	script->pos++;
	return true;
}

static bool
at_quote(const HbScript *script)
{
	return peek(0) == '\'' || peek(0) == '"';
}

/*
 * Ruby also joins strings that only stand side by side.  Within a line that is
 * a missing comma or SQL's doubled quote, and would silently give other bytes.
 */
static bool
string_goes_on(HbScript *script)
{
	bool continued;

	skip_blanks(script);
	continued = peek(0) == '\\';
	if (continued)
		hb_token_space(script, false);
	if (!take(script, "+"))
		return continued && at_quote(script);
	hb_token_space(script, true);
	return at_quote(script) || hb_script_fail(script, "expected a string.");
}

bool
hb_token_string(HbScript *script, HbSlice *string)
{
	uint32 start = script->pos++;
	char quote = script->text.data[start];
	StringInfoData out;

	script->binary = false;

	/* Most strings are as they are written, and need no copy. */
	*string = take_plain(script, quote);
	if (peek(0) == quote)
	{
		script->pos++;
		if (!string_goes_on(script))
			return script->error.detail == NULL;
	}

	script->pos = start;
	initStringInfo(&out);
	while (take_quoted(script, &out) && string_goes_on(script))
		;
	*string = hb_slice(repalloc(out.data, out.len + 1), out.len);
	return script->error.detail == NULL;
}

/* A leading zero makes it octal, and underscores between digits are ignored. */
static bool
take_integer(HbScript *script, int64 *value)
{
	uint32 start = script->pos;
	int sign = take(script, "-") ? -1 : 1;
	int base = take(script, "0x") ? 16 : (peek(0) == '0' ? 8 : 10);

	if (digit_value(peek(0)) >= base)
		return hb_script_fail(script, "expected a number.");
	for (*value = 0; digit_value(peek(0)) < base;)
	{
		if (pg_mul_s64_overflow(*value, base, value) ||
			pg_add_s64_overflow(*value, sign * digit_value(peek(0)), value))
			return hb_syntax_fail(&script->error, start,
								  "this number has more than 64 bits; put it in quotes.");
		script->pos += peek(1) == '_' && digit_value(peek(2)) < base ? 2 : 1;
	}
	return !hb_is_word_char(peek(0)) ||
		   hb_syntax_fail(&script->error, start,
						  "this is not a plain number, or its leading 0 makes it octal; put it in quotes.");
}

/* It is shown without the zeros at its end. */
static bool
take_decimal(HbScript *script, HbSlice *number)
{
	uint32 len = peek(0) == '-';

	while (hb_is_digit(peek(len)))
		len++;
	if (len == (peek(0) == '-') || peek(len) != '.' || !hb_is_digit(peek(len + 1)))
		return false;
	for (len++; hb_is_digit(peek(len));)
		len++;

	*number = hb_slice(script->text.data + script->pos, len);
	script->pos += len;
	while (number->data[number->len - 1] == '0' && number->data[number->len - 2] != '.')
		number->len--;
	return true;
}

bool
hb_token_number(HbScript *script, HbSlice *number)
{
	char digits[32];
	int64 product = 1;

	if (take_decimal(script, number))
		return true;
	for (;;)
	{
		int64 factor = 0;

		if (!take_integer(script, &factor))
			return false;
		if (pg_mul_s64_overflow(product, factor, &product))
			return hb_script_fail(script, "this product has more than 64 bits.");
		skip_blanks(script);
		if (!take(script, "*"))
			break;
		hb_token_space(script, true);
	}
	*number = hb_slice_copy(
		hb_slice(digits, snprintf(digits, sizeof(digits), INT64_FORMAT, product)));
	return true;
}
