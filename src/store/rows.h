/*
 * rows.h
 *		Rows that were put together one by one, to be handed out as a batch.
 */
#ifndef HB_ROWS_H
#define HB_ROWS_H

#include "store/batch.h"
#include "store/entry.h"

typedef struct HbRows
{
	const HbLayout *layout;
	MemoryContext context;
	int count;
	int capacity;
	bool backward; /* they were added in descending order */
	HbSlice *keys;
	HbCell *cells;	   /* a field after another, row by row */
	HbVector *vectors; /* per field; filled when asked for */
} HbRows;

extern void hb_rows_init(HbRows *rows, const HbLayout *layout);

/* Empty, with room for so many.  Earlier batches become invalid. */
extern void hb_rows_reset(HbRows *rows, int capacity, bool backward);

/* The bytes of the key and the cells must outlive the batch. */
extern void hb_rows_add(HbRows *rows, HbSlice key, const HbCell *cells);

static inline HbBatch
hb_rows_batch(HbRows *rows)
{
	return (HbBatch){.count = rows->count, .rows = rows};
}

#endif /* HB_ROWS_H */
