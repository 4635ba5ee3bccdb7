/*
 * lookup.h
 *		What a writer needs to know of a row, and what it then writes.
 */
#ifndef HB_LOOKUP_H
#define HB_LOOKUP_H

#include "region/view.h"
#include "region/visibility.h"
#include "store/fold.h"

typedef struct HbLookup
{
	/* Set by the caller */
	LockTupleMode mode;
	CommandId cid;
	Snapshot snapshot; /* or InvalidSnapshot */

	/* A running transaction with a conflicting lock, or invalid. */
	TransactionId blocker;
	bool blocker_changed; /* it changed the row; the rest is unknown */

	/* The row as of its last committed change, or ours; NULL if none. */
	const HbCell *cells;
	int64 ts;  /* no timestamp in the row is later */
	int depth; /* entries that had to be read for it */

	bool crowded; /* others hold locks on it */
	bool held;	  /* we do, in this mode or a stronger one */

	bool self_modified; /* we changed it in command cid or later: */
	CommandId cmax;		/* first in this one */

	bool unseen;		/* the snapshot hides changes that conflict with the mode */
	bool unseen_delete; /* a delete is among them, and the first */
	HbSlice moved_to;	/* moved the row to this key; or data is NULL */

	/* Private */
	const HbLayout *layout;
	HbMerge *merge;
	HbFold fold;
	HbEntry written[2];
	int16 *cleared;
} HbLookup;

extern void hb_lookup_init(HbLookup *lookup, const HbTable *table, CommandId cid);

/* The key and the results stay in use until the next call; the view does not. */
extern void hb_lookup(HbLookup *lookup, const HbView *view, HbSlice key);

/*
 * These give the entries for a write to the row that was looked up, newest
 * first, and return their number.  They are unstamped unless the row has a
 * timestamp at or after floor, the earliest stamp that they might get.
 */
extern int hb_lookup_insert(HbLookup *lookup, const HbCell *cells, int64 floor,
							HbEntry **entries);
extern int hb_lookup_update(HbLookup *lookup, const HbCell *cells, const bool *changed,
							int64 floor, HbEntry **entries);
extern int hb_lookup_delete(HbLookup *lookup, HbSlice moved_to, int64 floor,
							HbEntry **entries);
extern int hb_lookup_lock(HbLookup *lookup, HbEntry **entries);

/* Wait for the blocker's transaction to end.  Hold no view meanwhile. */
extern void hb_lookup_wait(const HbLookup *lookup);

#endif /* HB_LOOKUP_H */
