/*
 * keyrange.h
 *		From conditions on key columns to ranges of row keys.
 */
#ifndef HB_KEYRANGE_H
#define HB_KEYRANGE_H

#include "fdw/cond.h"
#include "store/ranges.h"

/*
 * The bytes that the intervals' values have: as this part of the key, or, for
 * a field that is a column, as a text's or bytea's own.
 */
extern HbRangeSet hb_field_ranges(const HbSchema *schema, int field,
								  const HbIntervals *set);

/*
 * The keys that can satisfy the conditions, each of which has its intervals in
 * sets.  A condition has effect if equalities cover all the parts before its
 * own, or all that are salted.  No range of a salted table spans two buckets.
 * Clears *exact if one of those could not be enforced in full.
 */
extern HbRangeSet hb_key_ranges(const HbSchema *schema, const HbCond *conds,
								const HbIntervals *sets, int nconds, bool *exact);

extern HbSlice hb_concatenate(HbSlice head, HbSlice tail);

#endif /* HB_KEYRANGE_H */
