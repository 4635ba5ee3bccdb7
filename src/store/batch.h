/*
 * batch.h
 *		What a scan yields: consecutive rows, as column vectors.
 *
 * A batch is a window on a block of a store file, or on rows that the merge
 * put together.  A field is read and decoded when it is first asked for, so a
 * caller that is content with the summary reads nothing.  Everything is valid
 * until the scan's next call.
 */
#ifndef HB_BATCH_H
#define HB_BATCH_H

#include "store/vector.h"

/* The block index's figures for one field. */
typedef struct HbSummary
{
	int64 min; /* numbers themselves; for bytes, their ranks */
	int64 max;
	int64 sum;	  /* of numbers; HB_NO_SUM if it overflowed */
	uint32 count; /* rows with a value; if none, the rest means nothing */
	bool loose;	  /* min and max are bounds, which no row need reach */
} HbSummary;

#define HB_NO_SUM PG_INT64_MIN

typedef struct HbBatch
{
	/* The rows are first to first + count - 1, in ascending key order. */
	int first;
	int count;

	/* They are a whole block, so summaries describe exactly these rows. */
	bool whole;

	struct HbBlock *block;	   /* private: the block, or NULL for merged rows */
	struct HbPatches *patches; /* private: for the block, or NULL */
	struct HbRows *rows;	   /* private: the merged rows */
} HbBatch;

/* The field must be a key part, or a column that the scan was told it wants. */
extern const HbVector *hb_batch_vector(const HbBatch *batch, int field);

/*
 * Instead of the vector: codes by row, which are equal where the values are.
 * Returns how many there can be, or zero if the field is not stored that way.
 * See hb_vector_codes.
 */
extern int hb_batch_codes(const HbBatch *batch, int field, int64 *codes);

/* One row's value of a key part, or of a field that has codes.  Valid until the next call. */
extern HbCell hb_batch_value(const HbBatch *batch, int field, int row);

/*
 * Where each run of equal values of a key part starts, counted from first, among
 * count rows.  Returns how many there are, or zero if it is not stored in runs.
 */
extern int hb_batch_runs(const HbBatch *batch, int part, int first, int count,
						 uint16 *starts);

/* Figures for the block that the rows are from; false if there is none. */
extern bool hb_batch_summary(const HbBatch *batch, int field, HbSummary *summary);

/* Valid until the next call. */
extern HbSlice hb_batch_key(const HbBatch *batch, int row);

#endif /* HB_BATCH_H */
