/*
 * lookup.h
 *		What a writer needs to know of a row (lookup.c), and what it then
 *		writes (compose.c).
 */
#ifndef HB_LOOKUP_H
#define HB_LOOKUP_H

#include "access/tableam.h"
#include "region/view.h"
#include "region/visibility.h"
#include "region/wide.h"

/* A row that takes so many entries to read may be restated by the next write. */
#define HB_MIN_DEPTH 4

typedef struct HbLookup
{
	/* Set by the caller */
	LockTupleMode mode;
	CommandId cid;	   /* InvalidCommandId: no write of ours stands in the way */
	Snapshot snapshot; /* or InvalidSnapshot */
	int64 given_ts;	   /* to write with instead of the time; or HB_UNSTAMPED */

	/*
	 * The columns whose values it needs; NULL means all.  Of the others it
	 * learns whether they have a cell, unless writing will take more.
	 */
	const bool *wanted;

	/*
	 * It is for a write that the row's cells have no bearing on.  Of a deep row
	 * that needs replay, it may then learn only whether it is marked.
	 */
	bool blind;

	/* A running transaction with a conflicting lock, or invalid. */
	TransactionId blocker;
	bool blocker_changed; /* it changed the row; the rest is unknown */

	/* The row as of its last committed change, or ours. */
	HbFolded row;
	const HbCell *cells; /* the last result of hb_lookup_cells */
	int64 ts;			 /* no timestamp in the row is later */
	int depth;			 /* entries that had to be read for it */
	int credit;			 /* if it was not read: see HB_ENTRY_MAX_CREDIT; else 0 */
	bool restated;		 /* hb_lookup_restate has made it shallow */
	HbSweep aborted;	 /* the entries on top of it that have */

	bool crowded; /* others hold locks on it */
	bool held;	  /* we do, in this mode or a stronger one */
	bool sharing; /* we may, in any mode */

	bool self_modified; /* we changed it in command cid or later: */
	CommandId cmax;		/* first in this one */

	bool unseen;		/* the snapshot hides changes that conflict with the mode */
	bool unseen_delete; /* a delete is among them, and the first */
	HbSlice moved_to;	/* moved the row to this key; or data is NULL */

	TransactionId unseen_xid; /* of the newest change that is unseen */

	const HbLayout *layout;
	const bool *none; /* false for each column */

	/* Private */
	HbMerge *merge;
	HbFold fold;
	HbFold *past; /* for the row's whole history; set up when first needed */
	HbWide *wide;
	HbRange range;
	HbCell *blank;
	HbCell *presumed; /* all present */
	HbCell *expanded;
	HbEntry written[3];
	int16 *cleared;
} HbLookup;

extern void hb_lookup_init(HbLookup *lookup, const HbTable *table, CommandId cid);

/* The key and the results stay in use until the next call; the view does not. */
extern void hb_lookup(HbLookup *lookup, const HbView *view, HbSlice key);

/*
 * Both that and hb_lookup_cells, to update a row as hb_lookup_update will, or with
 * NULL cells to delete it.  The snapshot, if any, must see the row.  Unless the
 * caller needs its cells, they may be made up.
 */
extern void hb_lookup_for_change(HbLookup *lookup, const HbView *view, HbSlice key,
								 const HbCell *cells, const bool *changed,
								 bool needs_cells);

/* Has the row a timestamp that is in the way of the given one? */
static inline bool
hb_lookup_is_later(const HbLookup *lookup)
{
	return lookup->given_ts != HB_UNSTAMPED && lookup->ts >= lookup->given_ts;
}

/* After hb_lookup_cells: may the row be locked or changed?  See row.h. */
extern TM_Result hb_lookup_verdict(const HbLookup *lookup);

/*
 * The row as SQL sees it, or NULL if there is none, with the members of the
 * wanted wide columns (NULL means all).
 */
extern const HbCell *hb_lookup_cells(HbLookup *lookup, const bool *wanted);

/*
 * All that was committed, or is ours, for a key with a zero byte after it.  The
 * other results stay as they are.
 */
extern HbHistory *hb_lookup_history(HbLookup *lookup, const HbView *view, HbSlice key);

/*
 * These give the entries for a write to the row that was looked up, newest
 * first, and return their number.  floor is the time.  They are left unstamped
 * where any stamp from then on will do.
 */
extern int hb_lookup_insert(HbLookup *lookup, const HbCell *cells, int64 floor,
							HbEntry **entries);
extern int hb_lookup_update(HbLookup *lookup, const HbCell *cells, const bool *changed,
							int64 floor, HbEntry **entries);
extern int hb_lookup_delete(HbLookup *lookup, HbSlice moved_to, int64 floor,
							HbEntry **entries);
extern int hb_lookup_lock(HbLookup *lookup, HbEntry **entries);

/* timely says that the version's timestamp was not the user's choice. */
extern int hb_lookup_version(HbLookup *lookup, const HbVersion *version, bool timely,
							 int64 floor, HbEntry **entries);

/* Entries that sum the row up, to go under a write if it has become slow to read. */
extern int hb_lookup_restate(HbLookup *lookup, const HbView *view, HbEntry **entries);

/* Wait for the blocker's transaction to end.  Hold no view meanwhile. */
extern void hb_lookup_wait(const HbLookup *lookup);

#endif /* HB_LOOKUP_H */
