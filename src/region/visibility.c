/*
 * visibility.c
 *		What became of an entry's transaction, and who sees it.
 */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/transam.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "region/visibility.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

/* Entries have no hint bits, so each backend remembers some outcomes. */
#define OUTCOMES 4096

typedef struct Outcome
{
	TransactionId xid;
	bool committed;
} Outcome;

static Outcome outcomes[OUTCOMES];
static TransactionId outcomes_era;

static Outcome *
find_outcome(TransactionId xid)
{
	/* Forget them long before the numbers come round again. */
	if (unlikely(RecentXmin >> 24 != outcomes_era))
	{
		memset(outcomes, 0, sizeof(outcomes));
		outcomes_era = RecentXmin >> 24;
	}
	return &outcomes[xid % OUTCOMES];
}

/* For a transaction that is known to be over. */
static bool
did_commit(TransactionId xid)
{
	Outcome *outcome = find_outcome(xid);

	if (outcome->xid != xid)
		*outcome = (Outcome){xid, TransactionIdDidCommit(xid)};
	return outcome->committed;
}

HbXidStatus
hb_xid_status(TransactionId xid)
{
	if (!TransactionIdIsNormal(xid))
		return HB_XID_COMMITTED;
	if (find_outcome(xid)->xid != xid)
	{
		if (TransactionIdIsCurrentTransactionId(xid))
			return HB_XID_MINE;
		if (TransactionIdIsInProgress(xid))
			return HB_XID_RUNNING;
	}
	return did_commit(xid) ? HB_XID_COMMITTED : HB_XID_ABORTED;
}

bool
hb_entry_visible(const HbEntry *entry, Snapshot snapshot)
{
	if (!TransactionIdIsNormal(entry->xid))
		return true;
	if (unlikely(snapshot->snapshot_type == SNAPSHOT_SELF))
	{
		HbXidStatus status = hb_xid_status(entry->xid);

		return status == HB_XID_MINE || status == HB_XID_COMMITTED;
	}
	if (TransactionIdIsCurrentTransactionId(entry->xid))
		return entry->cid < snapshot->curcid;
	return !XidInMVCCSnapshot(entry->xid, snapshot) && did_commit(entry->xid);
}

LockTupleMode
hb_entry_lock_mode(const HbEntry *entry)
{
	if (entry->flags & HB_ENTRY_SHARED)
		return (entry->flags & HB_ENTRY_WEAK) ? LockTupleKeyShare : LockTupleShare;
	return (entry->flags & HB_ENTRY_WEAK) ? LockTupleNoKeyExclusive : LockTupleExclusive;
}

uint32
hb_lock_mode_flags(LockTupleMode mode)
{
	return (mode <= LockTupleShare ? HB_ENTRY_SHARED : 0) |
		   (mode == LockTupleKeyShare || mode == LockTupleNoKeyExclusive ? HB_ENTRY_WEAK :
																		   0);
}

/* The four modes are numbered by strength, and their table is a triangle. */
bool
hb_lock_modes_conflict(LockTupleMode a, LockTupleMode b)
{
	return a + b >= LockTupleExclusive;
}

/* A key is locked as if it were a page, and any other range as the table. */
static BlockNumber
key_as_page(HbSlice key)
{
	return hash_bytes((const unsigned char *) key.data, (int) key.len) % MaxBlockNumber;
}

void
hb_ssi_read(Relation store, const HbRange *range, Snapshot snapshot)
{
	if (hb_range_is_point(range))
		PredicateLockPage(store, key_as_page(range->start), snapshot);
	else
		PredicateLockRelation(store, snapshot);
}

void
hb_ssi_passed_over(Relation store, const HbEntry *entry, Snapshot snapshot)
{
	HbXidStatus status;

	if (!CheckForSerializableConflictOutNeeded(store, snapshot) ||
		!hb_entry_is_change(entry))
		return;
	status = hb_xid_status(entry->xid);
	if (status == HB_XID_RUNNING || status == HB_XID_COMMITTED)
		CheckForSerializableConflictOut(store, SubTransGetTopmostTransaction(entry->xid),
										snapshot);
}

void
hb_ssi_write(Relation store, HbSlice key)
{
	if (IsolationIsSerializable())
		CheckForSerializableConflictIn(store, NULL, key_as_page(key));
}
