/*
 * lease.c
 *		Reading the manifest's pages, and deciding when an extent is free.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pages/lease.h"
#include "pages/pin.h"
#include "replication/walsender.h"
#include "storage/procarray.h"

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

	data = palloc(file.size);
	hb_file_read(rel, &file, 0, data, file.size);
	if (hb_checksum(data, file.size) != meta->manifest_crc)
		hb_corrupted(rel, extent.start, "manifest");

	memcpy(&nleases, data, sizeof(nleases));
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

bool
hb_lease_expired(const HbLease *lease, uint64 store)
{
	TransactionId xmin;

	if (lease->died == 0 || hb_pin_holder(store, lease->born, lease->died, &xmin))
		return false;
	xmin = standby_xmin();
	return !TransactionIdIsValid(xmin) ||
		   FullTransactionIdPrecedes(lease->died_xid,
									 hb_widen_xid(xmin, ReadNextFullTransactionId()));
}

void
hb_lease_end(HbLease *lease, uint64 generation)
{
	lease->died = generation;
	lease->died_xid = ReadNextFullTransactionId();
}
