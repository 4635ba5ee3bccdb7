/*
 * pattern.c
 *		Java's regular expressions on PostgreSQL's engine.
 *
 * Invariant: what the two dialects read differently is translated or refused.
 * Cells need not be text, so a byte that is no character stands for itself.
 */
#include "postgres.h"

#include "api/pattern.h"
#include "api/syntax.h"
#include "catalog/pg_collation.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "regex/regex.h"
#include "utils/builtins.h"

/* In Java a text also ends before a line break that is its last. */
#define LINE_BREAKS "\\n\\r\\u0085\\u2028\\u2029"
#define END_OF_TEXT "(?=(?:\\r\\n|[" LINE_BREAKS "])?\\Z)"
#define VERTICAL_SPACE "\\v\\f" LINE_BREAKS

struct HbPattern
{
	HbSlice needle; /* an ASCII substring in lower case, which needs no regex */
	HbSlice source; /* of a regex in which letter case counts */
	regex_t regex;
	MemoryContextCallback release;
};

static void
report(int status, const regex_t *regex)
{
	char message[100];

	CHECK_FOR_INTERRUPTS();
	pg_regerror(status, regex, message, sizeof(message));
	ereport(ERROR,
			errcode(ERRCODE_INVALID_REGULAR_EXPRESSION),
			errmsg("invalid regular expression: %s", message));
}

static pg_wchar *
decode(HbSlice bytes, size_t *count)
{
	pg_wchar *chars =
		palloc_extended((bytes.len + (size_t) 1) * sizeof(pg_wchar), MCXT_ALLOC_HUGE);

	*count = 0;
	for (uint32 pos = 0; pos < bytes.len;)
	{
		int valid = pg_encoding_verifymbstr(GetDatabaseEncoding(), bytes.data + pos,
											(int) (bytes.len - pos));

		*count += pg_mb2wchar_with_len(bytes.data + pos, chars + *count, valid);
		pos += valid;
		if (pos < bytes.len)
			chars[(*count)++] = (uint8) bytes.data[pos++];
	}
	return chars;
}

static void
release(void *regex)
{
	pg_regfree(regex);
}

static HbPattern *
compile(HbSlice source, int flags, Oid collation)
{
	HbPattern *pattern = palloc0(sizeof(HbPattern));
	size_t count;
	const pg_wchar *chars = decode(source, &count);
	int status = pg_regcomp(&pattern->regex, chars, count, flags | REG_NOSUB, collation);

	if (status != REG_OKAY)
		report(status, &pattern->regex);
	if (flags == REG_ADVANCED)
		pattern->source = source;
	pattern->release = (MemoryContextCallback){release, &pattern->regex};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &pattern->release);
	return pattern;
}

static bool
starts_with(const char *p, const char *end, const char *prefix)
{
	return (size_t) (end - p) >= strlen(prefix) && memcmp(p, prefix, strlen(prefix)) == 0;
}

/* What follows \Q, up to \E. */
static const char *
translate_quotation(const char *p, const char *end, StringInfo out)
{
	for (; p < end && !starts_with(p, end, "\\E"); p++)
	{
		if (!hb_is_word_char(*p) && !IS_HIGHBIT_SET(*p))
			appendStringInfoChar(out, '\\');
		appendStringInfoChar(out, *p);
	}
	return p < end ? p + 2 : p;
}

/* What follows a backslash. */
static const char *
translate_escape(const char *p, const char *end, bool in_class, StringInfo out)
{
	static const char java[] = {'b', 'B', 'z'};
	static const char ours[] = {'y', 'Y', 'Z'};
	const char *differs = memchr(java, *p, sizeof(java));

	if (*p == 'Q')
		return translate_quotation(p + 1, end, out);

	/* Java takes two digits after \x, and PostgreSQL as many as there are. */
	if (*p == 'x')
		appendStringInfoString(out, "\\u00");
	else if (*p == 'Z')
		appendStringInfoString(out, END_OF_TEXT);
	else if (*p == 'v')
		appendStringInfoString(out, in_class ? VERTICAL_SPACE : "[" VERTICAL_SPACE "]");
	else
	{
		appendStringInfoChar(out, '\\');
		appendStringInfoChar(out, differs ? ours[differs - java] : *p);
	}
	return p + 1;
}

static void
translate_regex(const char *p, const char *end, StringInfo out)
{
	bool by_line = starts_with(p, end, "(?m)");
	bool in_class = false;

	/* PostgreSQL's own (?m) would also keep a dot from matching a newline. */
	if (by_line)
	{
		appendStringInfoString(out, "(?w)");
		p += strlen("(?m)");
	}
	while (p < end)
	{
		if (*p == '\\' && p + 1 < end)
		{
			p = translate_escape(p + 1, end, in_class, out);
			continue;
		}
		if (in_class && (*p == '[' || starts_with(p, end, "&&")))
			ereport(ERROR,
					errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("unions and intersections of character classes are not supported"),
					errhint("List the characters in one pair of brackets."));
		in_class = *p == '[' || (in_class && *p != ']');
		if (*p == '$' && !in_class && !by_line)
			appendStringInfoString(out, END_OF_TEXT);
		else
			appendStringInfoChar(out, *p);
		p++;
	}
}

/* Classes and letter case are ASCII's, as in Java. */
HbPattern *
hb_pattern_regex(HbSlice regex, bool whole)
{
	const char *end = regex.data + regex.len;
	bool any_case = starts_with(regex.data, end, "(?i)");
	StringInfoData source;

	initStringInfo(&source);
	appendStringInfoString(&source, whole ? "^(?:" : "");
	translate_regex(regex.data + (any_case ? strlen("(?i)") : 0), end, &source);
	appendStringInfoString(&source, whole ? ")$" : "");
	return compile(hb_buffer_slice(&source),
				   REG_ADVANCED | (any_case ? REG_ICASE : 0), C_COLLATION_OID);
}

static char *
lower_case(HbSlice bytes)
{
	char *lower = palloc(bytes.len);

	for (uint32 i = 0; i < bytes.len; i++)
		lower[i] = (char) pg_ascii_tolower(bytes.data[i]);
	return lower;
}

HbPattern *
hb_pattern_substring(HbSlice substring)
{
	HbPattern *pattern;

	for (uint32 i = 0; i < substring.len; i++)
		if (IS_HIGHBIT_SET(substring.data[i]))
			return compile(substring, REG_QUOTE | REG_ICASE, DEFAULT_COLLATION_OID);
	pattern = palloc0(sizeof(HbPattern));
	pattern->needle = hb_slice(lower_case(substring), substring.len);
	return pattern;
}

static bool
has_needle(HbSlice bytes, HbSlice needle)
{
	char *lower = lower_case(bytes);
	bool found = needle.len == 0 || memmem(lower, bytes.len, needle.data, needle.len);

	pfree(lower);
	return found;
}

bool
hb_pattern_matches(HbPattern *pattern, HbSlice bytes)
{
	size_t count;
	pg_wchar *chars;
	int status;

	if (pattern->needle.data != NULL)
		return has_needle(bytes, pattern->needle);
	chars = decode(bytes, &count);
	status = pg_regexec(&pattern->regex, chars, count, 0, NULL, 0, NULL, 0);
	pfree(chars);
	if (status != REG_OKAY && status != REG_NOMATCH)
		report(status, &pattern->regex);
	return status == REG_OKAY;
}

/* It stops short of a character beyond ASCII, which a stray byte matches too. */
HbSlice
hb_pattern_prefix(HbPattern *pattern)
{
	HbSlice source = pattern->source;
	const char *prefix = NULL;
	uint32 len = 0;
	bool exact;

	if (source.data != NULL && pg_verifymbstr(source.data, (int) source.len, true))
		prefix =
			regexp_fixed_prefix(cstring_to_text_with_len(source.data, (int) source.len),
								false, C_COLLATION_OID, &exact);
	while (prefix != NULL && prefix[len] != '\0' && !IS_HIGHBIT_SET(prefix[len]))
		len++;
	return hb_slice(prefix ? prefix : "", len);
}
