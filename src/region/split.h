/*
 * split.h
 *		Splitting and merging the regions of one tree.
 *
 * Like all maintenance, this needs only RowExclusiveLock on the store, and no
 * rollback undoes it.
 */
#ifndef HB_SPLIT_H
#define HB_SPLIT_H

#include "region/table.h"

/* Make a region start at this key, unless one does. */
extern void hb_split_at(const HbTable *table, HbSlice key);

/* The same for a list of HbSlice. */
extern void hb_split_at_each(const HbTable *table, const List *keys);

/* Split each region that has two keys in its files, in the middle. */
extern void hb_split_all(const HbTable *table);

/* The same for those whose middle is in the range. */
extern void hb_split_within(const HbTable *table, HbRange range);

/* Split regions until none is larger than max_filesize, as far as possible. */
extern void hb_split_large(const HbTable *table);

/*
 * Join the region that holds the key to the one before it, or the first region
 * to the second.  False if there is only one.
 */
extern bool hb_merge_regions(const HbTable *table, HbSlice key);

#endif /* HB_SPLIT_H */
