/*
 * term.h
 *		A string in HBase's filter language, as a tree of terms.
 *
 * Plain C: usable without a server.
 */
#ifndef HB_TERM_H
#define HB_TERM_H

#include "api/syntax.h"

#define HB_MAX_FILTER_BYTES 1048576
#define HB_MAX_FILTER_DEPTH 100

typedef enum HbTermKind
{
	HB_TERM_AND,
	HB_TERM_OR,
	HB_TERM_SKIP,
	HB_TERM_WHILE,
	HB_TERM_ROW,
	HB_TERM_PREFIX,
	HB_TERM_INCLUSIVE_STOP,
	HB_TERM_PAGE,
	HB_TERM_FAMILY,
	HB_TERM_QUALIFIER,
	HB_TERM_COLUMN_PREFIXES,
	HB_TERM_COLUMN_RANGE,
	HB_TERM_COLUMN_PAGE,
	HB_TERM_FIRST_KEY,
	HB_TERM_KEY_ONLY,
	HB_TERM_VALUE,
	HB_TERM_TIMESTAMPS,
	HB_TERM_COLUMN_VALUE,
	HB_TERM_SINGLE_VALUE,
	HB_TERM_SINGLE_VALUE_EXCLUDE,
	HB_TERM_DEPENDENT
} HbTermKind;

/* An operator is the set of outcomes, of stored against supplied, that it accepts. */
#define HB_LESS 1
#define HB_EQUAL 2
#define HB_GREATER 4

typedef enum HbComparator
{
	HB_COMPARE_BINARY,
	HB_COMPARE_PREFIX,
	HB_COMPARE_REGEX,
	HB_COMPARE_SUBSTRING
} HbComparator;

typedef struct HbComparison
{
	int accepts; /* 0 if the term has no comparison */
	HbComparator comparator;
	HbSlice operand;
} HbComparison;

/* The arguments of each type are in the order in which they were written. */
typedef struct HbTerm
{
	HbTermKind kind;
	struct HbTerm *operands; /* of AND, OR, SKIP and WHILE: the first */
	struct HbTerm *next;	 /* the next operand of the same term */

	HbComparison comparison;
	HbSlice *strings;
	int nstrings;
	int64 *numbers;
	int nnumbers;
	bool flags[2];
	int nflags;

	struct HbTermState *state; /* for the evaluator */
} HbTerm;

/*
 * The tree is palloc'd, and each string in it has a zero byte after it.  NULL
 * means that the error is set.
 */
extern HbTerm *hb_term_parse(HbSlice text, HbSyntaxError *error);

#endif /* HB_TERM_H */
