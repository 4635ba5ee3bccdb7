/*
 * sieve_state.h
 *		What sieve_plan.c works out about a filter, for sieve.c to apply.
 */
#ifndef HB_SIEVE_STATE_H
#define HB_SIEVE_STATE_H

#include "api/pattern.h"
#include "api/sieve.h"
#include "api/term.h"

/* These hold for a term if they hold for an operand, as do the HB_NEEDS_ flags. */
#define HB_TESTS_KEY 4
#define HB_STOPS_AT_KEY 8  /* a WHILE over a test of keys, which must see every row */
#define HB_HEEDS_OTHERS 16 /* what becomes of a cell depends on others */
#define HB_COUNTS_ROWS 32

typedef struct HbTermState
{
	int traits;
	HbPattern *pattern; /* if the comparison needs one */
	HbRangeSet set;		/* of a term that takes prefixes or bounds */

	bool ended;	   /* no more cells can pass in this scan, */
	bool closed;   /* or in this row */
	bool took_row; /* it has passed a cell of this row */
	int64 rows;	   /* that it passed, and that were returned */
	int64 columns; /* that it has seen in this row */
	int64 last_column;
} HbTermState;

struct HbSieve
{
	HbTerm *root;
	HbSlice row;
	bool judged; /* the terms have seen the row's key */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define foreach_operand(operand, term) \
	for (HbTerm *operand = (term)->operands; operand != NULL; operand = operand->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For the timestamps of a TimestampsFilter, which are sorted. */
extern int hb_sieve_compare_numbers(const void *a, const void *b);

#endif /* HB_SIEVE_STATE_H */
