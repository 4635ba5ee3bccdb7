/*
 * keyrange.h
 *		From conditions on key columns to ranges of row keys.
 */
#ifndef HB_KEYRANGE_H
#define HB_KEYRANGE_H

#include "fdw/cond.h"

/* Ascending, disjoint and none empty. */
typedef struct HbRangeSet
{
	HbRange *ranges;
	int count;
} HbRangeSet;

/*
 * The bytes that the intervals' values have: as this part of the key, or, for
 * a field that is a column, as a text's or bytea's own.
 */
extern HbRangeSet hb_field_ranges(const HbSchema *schema, int field,
								  const HbIntervals *set);

/*
 * The keys that can satisfy the conditions, each of which has its intervals in
 * sets.  A condition has effect if equalities cover all the parts before its
 * own.  Clears *exact if one of those could not be enforced in full.
 */
extern HbRangeSet hb_key_ranges(const HbSchema *schema, const HbCond *conds,
								const HbIntervals *sets, int nconds, bool *exact);

/*
 * Drop from the set, in place, the keys that start with prefix and all that a
 * scan in this direction meets before them.  Returns palloc'd bytes that the set
 * may point to until the next call, or NULL.
 */
extern char *hb_ranges_skip_prefix(HbRangeSet *set, HbSlice prefix, bool backward);

#endif /* HB_KEYRANGE_H */
