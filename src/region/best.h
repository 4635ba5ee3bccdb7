/*
 * best.h
 *		Branch and bound: which keys to read next for a field's best values.
 */
#ifndef HB_BEST_H
#define HB_BEST_H

#include "region/view.h"

typedef struct HbBest HbBest;

/* It lives in the current memory context, which it fills as it goes. */
extern HbBest *hb_best_begin(const HbView *view, const HbRange *ranges, int nranges,
							 int field, bool highest);

/* See hb_scan_cutoff. */
extern void hb_best_cutoff(HbBest *best, int64 cutoff, bool ties);

/* A range that was not given before, valid until the next call. */
extern bool hb_best_next(HbBest *best, HbRange *range);

/* Can any of the batch's rows pass the cutoff? */
extern bool hb_best_wants(const HbBest *best, const HbBatch *batch);

#endif /* HB_BEST_H */
