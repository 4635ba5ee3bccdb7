/*
 * sieve.h
 *		A filter string at work: which cells of a scan's rows it lets through.
 *
 * For each row the caller starts it, passes its cells in order, and ends it.
 */
#ifndef HB_SIEVE_H
#define HB_SIEVE_H

#include "api/reader.h"
#include "store/ranges.h"

typedef struct HbSieve HbSieve;

/* What a filter needs of the reader, beyond the newest version of a cell at a time. */
#define HB_NEEDS_VERSIONS 1	 /* an older version may pass where the newest fails */
#define HB_NEEDS_WHOLE_ROW 2 /* all cells of a row in one call */

/* A cell's mark, which is zero if the cell is not returned. */
#define HB_CELL_KEPT 1
#define HB_CELL_NO_VALUE 2
#define HB_CELL_LENGTH 4 /* the value's length stands for the value */

/* Raises the user's error for a wrong filter. */
extern HbSieve *hb_sieve_create(const HbReadRequest *request);

extern int hb_sieve_needs(const HbSieve *sieve);

/* Leaving other rows or qualifiers unread changes nothing that is returned. */
extern HbRangeSet hb_sieve_rows(const HbSieve *sieve);
extern HbRangeSet hb_sieve_qualifiers(const HbSieve *sieve);

/* False if the key rules the row out; then it need not be ended. */
extern bool hb_sieve_start_row(HbSieve *sieve, HbSlice row);

/* Set each cell's mark.  False if no later cell of the row can pass. */
extern bool hb_sieve_pass(HbSieve *sieve, const HbResultCell *cells, int count,
						  uint8 *marks);

/* False if no later row can pass. */
extern bool hb_sieve_end_row(HbSieve *sieve, bool returned);

#endif /* HB_SIEVE_H */
