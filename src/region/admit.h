/*
 * admit.h
 *		Checking inserted rows for duplicates, and making entries of them.
 *
 * This is what the log path and the bulk path of an inserter have in common.
 */
#ifndef HB_ADMIT_H
#define HB_ADMIT_H

#include "region/derive.h"
#include "region/lookup.h"

typedef struct HbAdmitter
{
	HbTable table;
	HbInsertOptions options;
	TransactionId xid;
	HbLookup lookup;
	HbDerived *derived; /* publish it once the entries are published */

	/* Since hb_admit_reset */
	int64 inserted;
	int64 overwritten;
	int64 skipped;
	int64 deleted;

	/* The records of changes that were left out.  A reset keeps those published. */
	StringInfoData stale;
	int stale_published;

	/* Private: the region that the keys have come to, and the last key of its runs */
	const HbRegion *region;
	HbSlice last_stored;

	/* Private: the key whose rows are coming */
	bool started;
	bool replaced; /* row holds what an overwrite made of it */
	HbCell *row;
	HbEntry *entries;
	int max_entries;
	HbArena arenas[2];
	int arena;
} HbAdmitter;

/* Tells the caller to wait for lookup's blocker, and start over. */
#define HB_ADMIT_BLOCKED (-1)

/* The entries are the row's own records, which have not been unpacked. */
#define HB_ADMIT_AS_IS (-2)

extern void hb_admit_init(HbAdmitter *admitter, const HbTable *table,
						  const HbInsertOptions *options);
extern void hb_admit_reset(HbAdmitter *admitter);

/*
 * Take the next row from the sorter.  After the last of a key's rows (more is
 * false) this gives the entries to write for it, newest first, and returns
 * their number.  floor is as for hb_lookup_insert.  Another view takes a reset.
 */
extern int hb_admit(HbAdmitter *admitter, const HbView *view, HbSlice row, bool more,
					int64 floor, HbEntry **entries);

/* Give the row's records as entries, and return their number. */
extern int hb_admit_unpack(HbAdmitter *admitter, HbSlice row, HbEntry **entries);

#endif /* HB_ADMIT_H */
