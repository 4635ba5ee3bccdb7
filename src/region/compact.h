/*
 * compact.h
 *		Rewriting runs of one tree, region by region.
 *
 * policy.h says which; hb_compact is in maintain.h.
 */
#ifndef HB_COMPACT_H
#define HB_COMPACT_H

#include "region/prune.h"

/* Consecutive runs of a region. */
typedef struct HbWindow
{
	int first;
	int count; /* 0: leave the region alone */
} HbWindow;

/* Says what a region needs, changing nothing.  It may be asked several times. */
typedef HbWindow (*HbChooser)(const HbPruner *pruner, const HbRegion *region, void *arg);

/* Does that, through the pruner's revision.  NULL stands for hb_compact_runs. */
typedef void (*HbRewriter)(HbPruner *pruner, const HbRegion *region, HbWindow window,
						   void *arg);

/*
 * Go through the regions that need it, applying the revision every so often.
 * Without wait, pass over those that another backend is at.  Returns whether
 * there were any.
 */
extern bool hb_each_region(const HbTable *table, HbChooser choose, void *arg,
						   HbRewriter rewrite, bool wait);

/* Replace the window's runs by one. */
extern void hb_compact_runs(HbPruner *pruner, const HbRegion *region, HbWindow window);

static inline bool
hb_compact_regions(const HbTable *table, HbChooser choose, void *arg, bool wait)
{
	return hb_each_region(table, choose, arg, NULL, wait);
}

static inline const HbRun *
hb_region_run(const HbRegion *region, int number)
{
	return list_nth(region->runs, number);
}

/* What the window's runs hold within the region. */
extern uint64 hb_window_bytes(Relation store, const HbRegion *region, HbWindow window);

/*
 * After a major compaction: rewrite the blob files that it left partly dead
 * and, with merge, join the small ones of each date partition.
 */
extern void hb_compact_blobs(const HbTable *table, bool merge);

/* Rewrite the blob files that reach beyond this page. */
extern void hb_move_blobs_down(const HbTable *table, BlockNumber end);

#endif /* HB_COMPACT_H */
