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

/*
 * An extent that generations born to died - 1 refer to.
 *
 * A standby's snapshot whose xmin follows died_xid cannot find them.  For that
 * to hold, the ID must not be assigned until their end is in the WAL, so it is
 * not the edit that ends a lease which sets it, but the next.
 */
typedef struct HbLease
{
	HbExtent extent;
	uint64 born;
	uint64 died;				/* 0 while the newest generation does */
	FullTransactionId died_xid; /* invalid until the edit after that */
	TransactionId oldest_xid;	/* not frozen in generation died - 1; or invalid */
	uint32 padding;
} HbLease;

typedef struct HbManifestImage
{
	Relation rel; /* these two say where it is, should it be damaged */
	BlockNumber start;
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

static inline bool
hb_lease_lacks_xid(const HbLease *lease)
{
	return lease->died != 0 && !FullTransactionIdIsValid(lease->died_xid);
}

/*
 * The oldest transaction ID that a reader of the tree may have to look up, here
 * or on a standby, in any generation that still has its pages.  Or invalid.
 */
extern TransactionId hb_oldest_readable_xid(HbTree tree);

#endif /* HB_LEASE_H */
