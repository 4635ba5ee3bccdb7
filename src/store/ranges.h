/*
 * ranges.h
 *		Sets of byte strings, as ranges.
 */
#ifndef HB_RANGES_H
#define HB_RANGES_H

#include "store/value.h"

/* Ascending, disjoint and none empty. */
typedef struct HbRangeSet
{
	HbRange *ranges;
	int count;
} HbRangeSet;

extern const HbRange hb_all_keys;

/* An empty set with room for so many ranges. */
extern HbRangeSet hb_ranges_allocate(int64 capacity);

/* Append a range, unless it is empty. */
extern void hb_ranges_add(HbRangeSet *set, HbSlice start, HbSlice stop);

/* Makes a set, in place, of any ranges that are not empty. */
extern HbRangeSet hb_ranges_normalize(HbRangeSet set);

extern HbRangeSet hb_ranges_intersect(HbRangeSet a, HbRangeSet b);

extern bool hb_ranges_contain(HbRangeSet set, HbSlice bytes);

#endif /* HB_RANGES_H */
