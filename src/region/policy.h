/*
 * policy.h
 *		Which of a region's runs to compact.  Each function is an HbChooser.
 */
#ifndef HB_POLICY_H
#define HB_POLICY_H

#include "region/compact.h"

/* What pays now.  arg points to the most bytes to take, a uint64. */
extern HbWindow hb_choose_minor(const HbPruner *pruner, const HbRegion *region, void *arg);

/* The same, but only for a region beyond blocking_store_files. */
extern HbWindow hb_choose_unblocking(const HbPruner *pruner, const HbRegion *region,
									 void *arg);

/* Two runs or more, whether it pays or not. */
extern HbWindow hb_choose_some(const HbPruner *pruner, const HbRegion *region, void *arg);

extern HbWindow hb_choose_all(const HbPruner *pruner, const HbRegion *region, void *arg);

/* What holds much dead or expired data. */
extern HbWindow hb_choose_dead(const HbPruner *pruner, const HbRegion *region, void *arg);

/* That, and what is due by major_compaction_period or left over from a split. */
extern HbWindow hb_choose_overdue(const HbPruner *pruner, const HbRegion *region,
								  void *arg);

/* Could some of the run's transaction IDs be frozen? */
extern bool hb_run_is_freezable(const HbPruner *pruner, const HbRun *run);

/* Does the run reach into this region, which does not list it? */
extern bool hb_run_trespasses(const HbRun *run, const HbRegion *region);

#endif /* HB_POLICY_H */
