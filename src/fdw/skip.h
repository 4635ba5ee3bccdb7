/*
 * skip.h
 *		Skip scan: seeking from one value of the leading key parts to the next.
 */
#ifndef HB_SKIP_H
#define HB_SKIP_H

#include "fdw/keyrange.h"
#include "region/scan.h"

/* Starts out zeroed. */
typedef struct HbSkip
{
	int part;		   /* the first that a filter confines; 0 if there is none */
	HbRangeSet values; /* of that part */
	bool backward;
	int idle;			   /* the work done since a row last passed */
	bool eager;			   /* the last skip was to a new prefix */
	StringInfoData prefix; /* where that work began */
} HbSkip;

/* Does a filter with this condition leave gaps in a key part to seek over? */
static inline bool
hb_skip_serves(const HbSchema *schema, const HbCond *cond)
{
	return schema->field_of[cond->attnum - 1] < schema->layout.nparts &&
		   cond->kind != HB_COND_NE && cond->kind < HB_COND_NULL;
}

/* Take note of a filter's condition, if it is on an earlier part than any so far. */
extern void hb_skip_offer(HbSkip *skip, const HbSchema *schema, const HbCond *cond,
						  const HbIntervals *set);

static inline void
hb_skip_start(HbSkip *skip, bool backward)
{
	skip->backward = backward;
	skip->idle = 0;
	skip->eager = false;
}

/* After a batch of which no row has passed: seek ahead if that looks worthwhile. */
extern void hb_skip_batch(HbSkip *skip, const HbLayout *layout, HbScan *scan,
						  const HbBatch *batch);

/* Pass over the rest of the keys that start with prefix. */
extern void hb_skip_prefix(HbScan *scan, HbSlice prefix, bool backward);

#endif /* HB_SKIP_H */
