/*
 * keysort.h
 *		Sorting records by key, in memory.
 */
#ifndef HB_KEYSORT_H
#define HB_KEYSORT_H

#include "store/record.h"

typedef struct HbSortItem
{
	const char *record;
	uint64 word; /* the sort's own */
} HbSortItem;

/* Records with equal keys keep their order.  scratch has room for as many items. */
extern void hb_keysort(HbSortItem *items, HbSortItem *scratch, int count);

/* Eight bytes of the key as a number, with zeros for those that it lacks. */
static inline uint64
hb_key_word(HbSlice key, uint32 offset)
{
	if (key.len <= offset)
		return 0;
	return (uint64) hb_slice_rank(hb_slice(key.data + offset, key.len - offset)) ^
		   (uint64) 1 << 63;
}

#endif /* HB_KEYSORT_H */
