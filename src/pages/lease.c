/*
 * lease.c
 *		Reading the manifest's pages, and deciding when an extent is free.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "miscadmin.h"
#include "pages/lease.h"
#include "pages/pin.h"
#include "replication/walsender.h"
#include "storage/procarray.h"
#include "utils/memutils.h"

void
hb_manifest_image_read(Relation rel, const HbMeta *meta, HbManifestImage *image)
{
	HbExtent extent = meta->manifest_extent;
	HbFile file = {meta->manifest_size, 1, &extent};
	char *data;
	uint64 nleases;
	size_t head;

	memset(image, 0, sizeof(*image));
	if (file.size == 0)
		return;

	image->rel = rel;
	image->start = extent.start;
	if (file.size < sizeof(nleases) || file.size > MaxAllocSize)
		hb_corrupted(rel, meta->block, "metapage");
	data = palloc(file.size);
	hb_file_read(rel, &file, 0, data, file.size);
	memcpy(&nleases, data, sizeof(nleases));
	if (hb_checksum(data, file.size) != meta->manifest_crc ||
		nleases > (file.size - sizeof(nleases)) / sizeof(HbLease))
		hb_corrupted(rel, extent.start, "manifest");

	head = sizeof(nleases) + nleases * sizeof(HbLease);
	image->nleases = (int) nleases;
	image->leases = (HbLease *) (data + sizeof(nleases));
	image->body.data = data + head;
	image->body.len = (int) (file.size - head);
}

void
hb_manifest_image_free(HbManifestImage *image)
{
	if (image->leases)
		pfree((char *) image->leases - sizeof(uint64));
}

/*
 * The oldest snapshot that standbys have told us of.  Feedback ends up in a
 * replication slot or, lacking one, as the xmin of a walsender, which unlike
 * other backends with an xmin belongs to no database.
 */
static TransactionId
standby_xmin(void)
{
	TransactionId oldest;

	ProcArrayGetReplicationSlotXmin(&oldest, NULL);
	for (int i = MaxBackends - max_wal_senders; i < MaxBackends; i++)
	{
		volatile PGPROC *proc = GetPGProcByNumber(i);

		if (proc->pid != 0 && !OidIsValid(proc->databaseId))
			oldest = hb_older_xid(oldest, proc->xmin);
	}
	return oldest;
}

static bool
standby_may_pin(const HbLease *lease)
{
	TransactionId xmin = standby_xmin();
	FullTransactionId next;

	if (!TransactionIdIsValid(xmin))
		return false;
	next = ReadNextFullTransactionId();

	/*
	 * Feedback advances only as IDs are assigned, and near wraparound none is.
	 * So the lease must not keep relfrozenxid back until then.
	 */
	if (TransactionIdIsNormal(lease->oldest_xid) &&
		(int32) (XidFromFullTransactionId(next) - lease->oldest_xid) > vacuum_failsafe_age)
		return false;
	return hb_lease_lacks_xid(lease) ||
		   FullTransactionIdPrecedesOrEquals(hb_widen_xid(xmin, next), lease->died_xid);
}

bool
hb_lease_expired(const HbLease *lease, uint64 store)
{
	TransactionId xmin;

	return lease->died != 0 && !hb_pin_holder(store, lease->born, lease->died, &xmin) &&
		   !standby_may_pin(lease);
}

/*
 * An ID that reaches the log while an edit is under way is missed by the leases
 * that it ends, but not by that of the segment, which ends later.
 */
TransactionId
hb_oldest_readable_xid(HbTree tree)
{
	TransactionId oldest = InvalidTransactionId;
	HbManifestImage image;
	HbMeta meta;

	hb_lock(tree.rel, HB_LOCK_EDIT, true);
	if (hb_meta_read(tree, &meta))
	{
		oldest = hb_meta_oldest_xid(&meta);
		hb_manifest_image_read(tree.rel, &meta, &image);
		for (int i = 0; i < image.nleases; i++)
			oldest = hb_older_xid(oldest, image.leases[i].oldest_xid);
		hb_manifest_image_free(&image);
	}
	hb_unlock(tree.rel, HB_LOCK_EDIT);
	return oldest;
}
