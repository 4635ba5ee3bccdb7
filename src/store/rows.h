/*
 * rows.h
 *		Rows that were put together one by one, to be handed out as a batch.
 */
#ifndef HB_ROWS_H
#define HB_ROWS_H

#include "store/batch.h"
#include "store/record.h"

typedef struct HbRows
{
	const HbLayout *layout;
	MemoryContext context;
	int count;
	int capacity;
	bool backward; /* they were added in descending order */
	bool packed;   /* some have yet to be unpacked */
	bool split;	   /* the key parts are among the cells */
	HbSlice *keys;
	const char **records; /* to be unpacked, or NULL */
	HbCell *cells;		  /* a field after another, row by row */
	HbVector *vectors;	  /* per field; filled when asked for */
} HbRows;

extern void hb_rows_init(HbRows *rows, const HbLayout *layout);

/* Empty, with room for so many.  Earlier batches become invalid. */
extern void hb_rows_reset(HbRows *rows, int capacity, bool backward);

/* The bytes of the key and the cells must outlive the batch. */
extern void hb_rows_add(HbRows *rows, HbSlice key, const HbCell *cells);

/* The same for a row that one record holds.  It is unpacked if and when need be. */
static inline void
hb_rows_add_record(HbRows *rows, HbSlice key, const char *record)
{
	Assert(rows->count < rows->capacity);
	rows->keys[rows->count] = key;
	rows->records[rows->count++] = record;
	rows->packed = true;
}

static inline HbBatch
hb_rows_batch(HbRows *rows)
{
	return (HbBatch){.count = rows->count, .rows = rows};
}

#endif /* HB_ROWS_H */
