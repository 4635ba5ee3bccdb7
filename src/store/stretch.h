/*
 * stretch.h
 *		Whole rows that follow each other in a memstore, taken without merging.
 */
#ifndef HB_STRETCH_H
#define HB_STRETCH_H

#include "store/merge.h"
#include "store/rows.h"

/* Larger ones are folded, so that they count against the size of a batch. */
#define HB_SMALL_RECORD 8192

/* Is the record small, and all of its key's row? */
static inline bool
hb_record_is_row(const char *record)
{
	return hb_record_size(record) <= HB_SMALL_RECORD &&
		   (hb_record_flags(record) & (HB_ENTRY_NOT_PLAIN | HB_ENTRY_WHOLE)) ==
			   HB_ENTRY_WHOLE;
}

/*
 * The merge's current key has such a record, which the reader sees.  Add up to
 * count of the keys that follow, for as long as the same is true of them and no
 * other source comes between.  The last of them becomes the current key.
 */
extern void hb_stretch_collect(HbMerge *merge, HbRows *rows, int count);

#endif /* HB_STRETCH_H */
