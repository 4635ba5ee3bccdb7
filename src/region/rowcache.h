/*
 * rowcache.h
 *		Wide rows that are looked up again and again, kept whole in the block cache.
 */
#ifndef HB_ROWCACHE_H
#define HB_ROWCACHE_H

#include "region/view.h"
#include "store/fold.h"

/*
 * One entry, without timestamps, that stands for all that the region's runs have
 * of the key; or NULL.  It is allocated in the fold's arena.  The merge, which
 * must want every column, and the fold are clobbered.  *hit is set if no run was read.
 */
extern const HbMemEntry *hb_row_cache_get(const HbView *view, const HbRegion *region,
										  const HbRange *key, Snapshot snapshot,
										  HbMerge *merge, HbFold *fold, bool *hit);

#endif /* HB_ROWCACHE_H */
