/*
 * strip.h
 *		Long values that do not compress, stored row by row.
 *
 * Vectors of such values save nothing, and would make a lookup read all rows of
 * its block.  So a block may keep some columns of one family in a strip, of
 * which each row is read and checked alone, straight from its page:
 *
 *	uint32	checksum of the rest, with the row's place mixed in
 *	for each of the columns, by ascending tag:
 *	  uint16	the value's length, or HB_STRIP_ABSENT
 *	  ...		its bytes
 *
 * The columns have their figures in the index as others do, all with the strip
 * as their chunk.  HB_SLOT_STRIP_END says where in it each row ends.
 */
#ifndef HB_STRIP_H
#define HB_STRIP_H

#include "pages/space.h"
#include "store/run.h"

#define HB_STRIP_ABSENT PG_UINT16_MAX /* all values are shorter */

/* Some rows of a strip, read into memory. */
typedef struct HbStripRows
{
	int first;
	int count;
	int ncolumns;
	const HbSlice *values; /* row by row; data is NULL for an absent one */
} HbStripRows;

/*
 * Append the vectors, which have their present arrays, to a run's file, and set
 * each row's end.  scratch is clobbered.
 */
extern HbChunk hb_strip_write(HbFileWriter *files, int file, uint32 seed,
							  const HbVector **columns, int ncolumns, int nrows,
							  int64 *ends, StringInfo scratch);

/*
 * Read the rows that *rows asks for into buffer, and set its values.  They begin
 * at start, and have these ends.
 */
extern void hb_strip_read(Relation rel, const HbRun *run, const HbChunk *strip, int64 start,
						  const int64 *ends, HbStripRows *rows, StringInfo buffer);

static inline HbSlice
hb_strip_value(const HbStripRows *rows, int row, int column)
{
	return rows->values[(row - rows->first) * rows->ncolumns + column];
}

#endif /* HB_STRIP_H */
