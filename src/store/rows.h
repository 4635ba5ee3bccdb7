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
	bool backward; /* they are added in descending order, from the last place down */
	bool packed;   /* some have yet to be unpacked */
	bool split;	   /* the key parts are in their vectors */
	HbSlice *keys;
	const char **records; /* to be unpacked, or NULL */
	HbVector *vectors;	  /* per field */
	bool *present;		  /* capacity for each field */
} HbRows;

extern void hb_rows_init(HbRows *rows, const HbLayout *layout);

/* Empty, with room for so many.  Earlier batches become invalid. */
extern void hb_rows_reset(HbRows *rows, int capacity, bool backward);

static inline int
hb_rows_first(const HbRows *rows)
{
	return rows->backward ? rows->capacity - rows->count : 0;
}

/* For the next two.  Returns the new row's number. */
static inline int
hb_rows_append(HbRows *rows, HbSlice key, const char *record)
{
	int row = rows->backward ? rows->capacity - 1 - rows->count : rows->count;

	Assert(rows->count < rows->capacity);
	rows->keys[row] = key;
	rows->records[row] = record;
	rows->count++;
	return row;
}

/* The bytes of the key and the cells must outlive the batch. */
extern void hb_rows_add(HbRows *rows, HbSlice key, const HbCell *cells);

/* The same for a row that one record holds.  It is unpacked if and when need be. */
static inline void
hb_rows_add_record(HbRows *rows, HbSlice key, const char *record)
{
	(void) hb_rows_append(rows, key, record);
	rows->packed = true;
}

static inline HbBatch
hb_rows_batch(HbRows *rows)
{
	return (HbBatch){.first = hb_rows_first(rows), .count = rows->count, .rows = rows};
}

#endif /* HB_ROWS_H */
