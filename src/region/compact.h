/*
 * compact.h
 *		Merging a region's runs.  hb_compact is in maintain.h.
 */
#ifndef HB_COMPACT_H
#define HB_COMPACT_H

#include "region/prune.h"

/* Does to one region what it needs, through the pruner's revision. */
typedef void (*HbRegionWork)(HbPruner *pruner, const HbRegion *region, void *arg);

/*
 * Go through all regions under HB_LOCK_COMPACT, applying the revision every so
 * often.  Without wait, give up if another backend has the lock.
 */
extern void hb_each_region(const HbTable *table, HbRegionWork work, void *arg, bool wait);

/* The region's oldest runs, up to the first that is newer than some segment. */
extern int hb_compactable_runs(const HbPruner *pruner, const HbRegion *region);

/* Replace count of the region's runs, starting at first, by one. */
extern void hb_compact_runs(HbPruner *pruner, const HbRegion *region, int first, int count);

/*
 * After a major compaction: rewrite the blob files that it left partly dead
 * and, with merge, join the small ones of each date partition.
 */
extern void hb_compact_blobs(const HbTable *table, bool merge);

/* A writer's share of compaction, after it has added runs. */
extern void hb_compact_after_write(const HbTable *table);

#endif /* HB_COMPACT_H */
