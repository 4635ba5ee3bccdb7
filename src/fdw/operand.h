/*
 * operand.h
 *		The values of an aggregate's argument, or of a grouping expression.
 */
#ifndef HB_OPERAND_H
#define HB_OPERAND_H

#include "fdw/source.h"

typedef struct HbBuckets HbBuckets;

typedef struct HbOperand
{
	/* By row, after hb_operand_read. */
	Datum values[HB_BLOCK_ROWS];
	bool isnull[HB_BLOCK_ROWS];

	int16 typlen;
	bool typbyval;
	int field; /* if it is a plain column; otherwise -1 */

	/* Private */
	HbSource *source;
	HbAttrReader *reader;
	ExprState *expr;
	MemoryContext context;	/* for the expression's results */
	struct HbOperand *time; /* what is put into buckets */
	HbBuckets *buckets;
} HbOperand;

/* operand.c: expr is one of the plan's operands. */
extern HbOperand *hb_operand_create(HbSource *source, Expr *expr);

/* The selection must not be empty.  The values last until the next call. */
extern void hb_operand_read(HbOperand *operand, const HbSelection *selection);

/* A row's value that has been read, in the context. */
extern NullableDatum hb_operand_copy(const HbOperand *operand, int row,
									 MemoryContext context);

/* For a plain column, both at once.  It suits a few rows that lie far apart. */
extern NullableDatum hb_operand_fetch(HbOperand *operand, const HbBatch *batch, int row,
									  MemoryContext context);

/* bucket.c */

/* If expr is a date_trunc or date_bin that buckets can serve, the time in it. */
extern Expr *hb_bucket_time(const Expr *expr);

/* For such a call: no bucket is narrower than this, which is at most a day. */
extern int64 hb_bucket_width(const FuncExpr *expr);

extern HbBuckets *hb_buckets_create(FuncExpr *expr);

/* Set the result's selected rows from those of time.  May leak memory. */
extern void hb_buckets_apply(HbBuckets *buckets, const HbSelection *selection,
							 const HbOperand *time, HbOperand *result);

#endif /* HB_OPERAND_H */
