/*
 * syntax.h
 *		How a parser that runs without a server says what is wrong, and where.
 */
#ifndef HB_SYNTAX_H
#define HB_SYNTAX_H

#include "store/value.h"

typedef struct HbSyntaxError
{
	/* A sentence, in lower case unless about a limit; NULL while nothing is wrong */
	const char *detail;
	uint32 offset; /* in bytes */
	bool limit;	   /* the text is too large or too deep, not malformed */
} HbSyntaxError;

/* The first error is the one that counts.  Returns false. */
static inline bool
hb_syntax_fail(HbSyntaxError *error, uint32 offset, const char *detail)
{
	if (error->detail == NULL)
		*error = (HbSyntaxError){detail, offset, false};
	return false;
}

static inline bool
hb_syntax_exceed(HbSyntaxError *error, uint32 offset, const char *detail)
{
	if (error->detail == NULL)
		*error = (HbSyntaxError){detail, offset, true};
	return false;
}

/* These take any char, and heed no locale. */
static inline bool
hb_is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool
hb_is_word_char(int c)
{
	return hb_is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* Letter case aside. */
static inline bool
hb_is_word(HbSlice text, const char *word)
{
	return text.len == strlen(word) && pg_strncasecmp(text.data, word, text.len) == 0;
}

/* False unless the text is decimal digits, perhaps after a minus, that fit. */
static inline bool
hb_parse_integer(HbSlice text, int64 *result)
{
	bool negative = text.len > 0 && text.data[0] == '-';
	int64 value = 0;

	for (uint32 i = negative; i < text.len; i++)
	{
		if (!hb_is_digit(text.data[i]) ||
			value > (PG_INT64_MAX - (text.data[i] - '0')) / 10)
			return false;
		value = value * 10 + (text.data[i] - '0');
	}
	*result = negative ? -value : value;
	return text.len > negative;
}

/* syntax.c, in a server only */

/* Counted from 1.  A line ends with LF, CR or both. */
extern int hb_syntax_line(HbSlice text, uint32 offset);

/* Raise the error; what is the kind of text, such as "filter". */
extern void hb_syntax_report(HbSlice text, const HbSyntaxError *error, const char *what);

#endif /* HB_SYNTAX_H */
