/*
 * visibility.h
 *		What became of an entry's transaction, and who sees it.
 */
#ifndef HB_VISIBILITY_H
#define HB_VISIBILITY_H

#include "nodes/lockoptions.h"
#include "store/entry.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

typedef enum HbXidStatus
{
	HB_XID_RUNNING,
	HB_XID_MINE,
	HB_XID_COMMITTED,
	HB_XID_ABORTED /* or cut off by a crash */
} HbXidStatus;

extern HbXidStatus hb_xid_status(TransactionId xid);

extern bool hb_entry_visible(const HbEntry *entry, Snapshot snapshot);

/* Every entry locks its row, in one of the heap's modes. */
extern LockTupleMode hb_entry_lock_mode(const HbEntry *entry);
extern uint32 hb_lock_mode_flags(LockTupleMode mode);
extern bool hb_lock_modes_conflict(LockTupleMode a, LockTupleMode b);

/*
 * SERIALIZABLE.  A reader announces a range before it opens its view, and
 * reports each entry that it passes over as invisible; a writer announces a key
 * after it has published it.  So one of them always notices the other.
 */
extern void hb_ssi_read(Relation store, const HbRange *range, Snapshot snapshot);
extern void hb_ssi_passed_over(Relation store, const HbEntry *entry, Snapshot snapshot);
extern void hb_ssi_write(Relation store, HbSlice key);

#endif /* HB_VISIBILITY_H */
