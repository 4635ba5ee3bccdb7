/*
 * filler.c
 *		Put selected rows into a virtual slot, one after another.
 *
 * Rows are converted a column at a time, in chunks that stay in the processor's
 * cache.  The slot's values last until the next chunk is converted.
 */
#include "postgres.h"

#include "fdw/filler.h"

/* Converting more unselected rows than this costs more than a new chunk. */
#define MAX_GAP 8

/* A chunk with so many bytes of datums grows no more. */
#define CHUNK_BYTES (16 * 1024)

HbFiller *
hb_filler_create(const HbSchema *schema, List *attnums, TupleTableSlot *slot,
				 int capacity, bool *wanted)
{
	HbFiller *filler = palloc0(offsetof(HbFiller, columns) +
							   sizeof(HbFillerColumn) * list_length(attnums));
	ListCell *cell;

	filler->slot = slot;
	filler->context = CurrentMemoryContext;
	filler->capacity = capacity;
	filler->chunk_rows = Min(HB_SMALL_CHUNK, filler->capacity);

	foreach(cell, attnums)
	{
		HbFillerColumn *column;

		if (lfirst_int(cell) == 0)
			continue;
		column = &filler->columns[filler->ncolumns++];
		column->position = foreach_current_index(cell);
		column->reader = hb_attr_reader_create(schema, lfirst_int(cell), wanted);
	}

	/* With a power of two, a row's values would compete for one place in the cache. */
	filler->stride = capacity + sizeof(Datum);
	filler->values =
		palloc((sizeof(Datum) + sizeof(bool)) * filler->stride * filler->ncolumns);
	filler->isnull = (bool *) (filler->values + filler->stride * filler->ncolumns);
	return filler;
}

void
hb_filler_start(HbFiller *filler, const HbSelection *selection, bool backward)
{
	Assert(selection->count > 0);
	filler->batch = selection->batch;
	filler->next = selection->rows + (backward ? selection->count - 1 : 0);
	filler->step = backward ? -1 : 1;
	filler->remaining = selection->count;
	filler->converted = 0;
}

/* How many of the remaining rows go into the next chunk. */
static int
measure_chunk(const HbFiller *filler)
{
	const uint16 *rows = filler->next;
	int step = filler->step;
	int most = Min(filler->remaining, filler->chunk_rows);
	int count = 1;

	if (abs(rows[(most - 1) * step] - rows[0]) < filler->chunk_rows)
		return most;
	while (abs(rows[count * step] - rows[0]) < filler->chunk_rows &&
		   abs(rows[count * step] - rows[(count - 1) * step]) <= MAX_GAP)
		count++;
	return count;
}

void
hb_filler_convert(HbFiller *filler)
{
	MemoryContext caller = MemoryContextSwitchTo(filler->context);
	int count = measure_chunk(filler);
	int from = filler->next[0];
	int to = filler->next[(count - 1) * filler->step];
	Size bytes = 0;

	filler->converted = count;
	filler->chunk_first = Min(from, to);
	for (int i = 0; i < filler->ncolumns; i++)
	{
		HbFillerColumn *column = &filler->columns[i];

		hb_attr_read(column->reader, filler->batch, filler->chunk_first,
					 abs(to - from) + 1, filler->values + i * filler->stride,
					 filler->isnull + i * filler->stride);
		bytes += hb_attr_reader_memory(column->reader);
	}
	if (bytes < CHUNK_BYTES)
		filler->chunk_rows = Min(2 * filler->chunk_rows, filler->capacity);
	MemoryContextSwitchTo(caller);
}
