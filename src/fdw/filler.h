/*
 * filler.h
 *		Put selected rows into a virtual slot, one after another.
 */
#ifndef HB_FILLER_H
#define HB_FILLER_H

#include "fdw/selection.h"
#include "schema/tuple.h"

typedef struct HbFillerColumn
{
	int position; /* in the slot */
	HbAttrReader *reader;
} HbFillerColumn;

typedef struct HbFiller
{
	TupleTableSlot *slot;
	MemoryContext context;
	int capacity; /* of a chunk: the rows that are converted together */
	int chunk_rows;

	const HbBatch *batch;
	const uint16 *next; /* in the selection */
	int step;			/* 1, or -1 going backward */
	int remaining;
	int converted; /* how many of the remaining rows are in the chunk */
	int chunk_first;
	Datum *values; /* of the chunk: a column after another, stride apart */
	bool *isnull;
	Size stride;

	int ncolumns;
	HbFillerColumn columns[FLEXIBLE_ARRAY_MEMBER];
} HbFiller;

/* Chunks start small, for the sake of a LIMIT, and double up to a filler's capacity. */
#define HB_SMALL_CHUNK 16
#define HB_LARGE_CHUNK 128

/*
 * attnums has an element for each of the slot's columns; those with a zero are
 * left alone.  Marks in wanted what the scan must read.
 */
extern HbFiller *hb_filler_create(const HbSchema *schema, List *attnums,
								  TupleTableSlot *slot, int capacity, bool *wanted);

/* The selection must not change, except by narrowing behind the filler. */
extern void hb_filler_start(HbFiller *filler, const HbSelection *selection, bool backward);

extern void hb_filler_convert(HbFiller *filler);

/* Is the next row converted, and has nobody materialized the last? */
static inline bool
hb_filler_is_ready(const HbFiller *filler)
{
	return filler->converted > 0 && !TTS_SHOULDFREE(filler->slot);
}

/* If so, fill the slot with it and return its number. */
static inline int
hb_filler_take(HbFiller *filler)
{
	TupleTableSlot *slot = filler->slot;
	int row = *filler->next;
	const Datum *value = filler->values + (row - filler->chunk_first);
	const bool *null = filler->isnull + (row - filler->chunk_first);
	const HbFillerColumn *end = filler->columns + filler->ncolumns;
	Datum *values = slot->tts_values;
	bool *isnull = slot->tts_isnull;
	Size stride = filler->stride;

	filler->converted--;
	if (--filler->remaining > 0)
		filler->next += filler->step;

	/* ExecStoreVirtualTuple, but for a slot that need not be empty. */
	slot->tts_flags &= ~TTS_FLAG_EMPTY;
	slot->tts_nvalid = (AttrNumber) slot->tts_tupleDescriptor->natts;
	for (const HbFillerColumn *column = filler->columns; column < end; column++)
	{
		int position = column->position;

		values[position] = *value;
		isnull[position] = *null;
		value += stride;
		null += stride;
	}
	return row;
}

/* The same for any next row, of which there must be one. */
static inline int
hb_filler_next(HbFiller *filler)
{
	if (filler->converted == 0)
		hb_filler_convert(filler);
	if (TTS_SHOULDFREE(filler->slot))
		ExecClearTuple(filler->slot);
	return hb_filler_take(filler);
}

#endif /* HB_FILLER_H */
