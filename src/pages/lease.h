/*
 * lease.h
 *		The manifest's pages: who has which extent, and what the layers above
 *		want kept.
 *
 * A manifest is one extent holding a uint64 count, that many HbLeases, and a
 * body that this layer does not look into.  It is never changed, only replaced.
 */
#ifndef HB_LEASE_H
#define HB_LEASE_H

#include "lib/stringinfo.h"
#include "pages/meta.h"

/* An extent that generations born to died - 1 refer to. */
typedef struct HbLease
{
	HbExtent extent;
	uint64 born;
	uint64 died;				/* 0 while the newest generation does */
	FullTransactionId died_xid; /* the next transaction ID at that time */
} HbLease;

typedef struct HbManifestImage
{
	int nleases;
	HbLease *leases;
	StringInfoData body;
} HbManifestImage;

/* The caller pins the generation, or holds HB_LOCK_EDIT. */
extern void hb_manifest_image_read(Relation rel, const HbMeta *meta,
								   HbManifestImage *image);
extern void hb_manifest_image_free(HbManifestImage *image);

/*
 * May the extent be given to someone else?  Not while a reader here pins it,
 * or a standby that sends feedback may.
 */
extern bool hb_lease_expired(const HbLease *lease, uint64 store);

/* Stamp a lease that the given generation is the first to do without. */
extern void hb_lease_end(HbLease *lease, uint64 generation);

#endif /* HB_LEASE_H */
