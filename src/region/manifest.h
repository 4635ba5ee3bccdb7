/*
 * manifest.h
 *		A table's regions and their runs.
 *
 * Regions cover all keys, in order.  Splitting one only adds a boundary, so a
 * run may reach beyond a region that lists it; it counts only within it.
 */
#ifndef HB_MANIFEST_H
#define HB_MANIFEST_H

#include "pages/edit.h"
#include "pages/resource.h"
#include "region/table.h"
#include "store/run.h"

typedef struct HbRegion
{
	int64 id;
	HbRange range;
	List *runs; /* of HbRun, by ascending rank */
} HbRegion;

typedef struct HbManifest
{
	int64 next_region_id;
	List *regions;
	int64 nblocks; /* in all runs, when it was read */
	uint64 bytes;  /* likewise */
} HbManifest;

static inline HbRegion *
hb_manifest_region(const HbManifest *manifest, int number)
{
	return list_nth(manifest->regions, number);
}

/* The number of the region that the key is in. */
extern int hb_manifest_find(const HbManifest *manifest, HbSlice key);

/* Is one of the runs this one, or another copy of it? */
extern bool hb_lists_run(const List *runs, const HbRun *run);

/* The most of the region's runs that may hold one key. */
extern int hb_region_depth(const HbRegion *region);

/* Make a region start at this key, unless one does or there are too many. */
extern void hb_manifest_split(HbManifest *manifest, HbSlice key);

/* A private copy.  An empty image gives the regions of a new table. */
extern HbManifest *hb_manifest_parse(const HbManifestImage *image, const HbLayout *layout);

extern void hb_manifest_stage(const HbManifest *manifest, HbEdit *edit);

/*
 * This backend's shared copy, valid until *resource is released.  meta is that
 * of a pinned generation, or NULL for a store that was never written to.
 */
extern const HbManifest *hb_manifest_get(const HbTable *table, const HbMeta *meta,
										 HbResource **resource);

#endif /* HB_MANIFEST_H */
