/*
 * parallel.h
 *		One scan shared among the processes of a parallel query.
 */
#ifndef HB_PARALLEL_H
#define HB_PARALLEL_H

#include "fdw/keyrange.h"
#include "region/scan.h"

typedef struct HbParallel HbParallel;

/* For _PG_init. */
extern void hb_parallel_init(void);

/*
 * Claim the next piece of the table that overlaps the ranges, and return their
 * parts within it; none at the end.  Valid until the next call.
 */
extern HbRangeSet hb_parallel_claim(HbParallel *parallel, HbRangeSet ranges);

/* Turn the leader's figures into those of all processes. */
extern void hb_parallel_add_stats(const HbParallel *parallel, HbScanStats *stats);

#endif /* HB_PARALLEL_H */
