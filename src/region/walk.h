/*
 * walk.h
 *		A scan of a wide column's subtree that follows a scan of its table.
 *
 * It is used as an HbScan is, going forward.  Lifetimes are the same too.
 */
#ifndef HB_WALK_H
#define HB_WALK_H

#include "lib/stringinfo.h"
#include "region/scan.h"

typedef struct HbWalk
{
	HbScan *scan;
	HbSlice key; /* unless it is batched; the scan has this key's entries */

	/* The rest is private. */
	bool batched;
	int field; /* the qualifier's, which the value's follows */
	HbBatch batch;
	int row;
	const HbSlice *qualifiers; /* the batch's; NULL until needed */
	const HbSlice *values;

	bool may_stream;
	int ascents;		   /* how many seeks in a row have gone forward */
	StringInfoData stop;   /* where the last ended; empty if nowhere */
	const HbRange *ranges; /* what is left of it, while streaming */
	int nranges;

	bool streaming;
	StringInfoData start;
	HbRange stream;
	bool ahead; /* a key has been read, and not yet returned */
	bool ended;
} HbWalk;

/* A batched walk gives the members that exist, and another all keys with entries. */
extern void hb_walk_begin(HbWalk *walk, const HbTable *tree, Snapshot snapshot,
						  bool batched);

/* As hb_scan_seek. */
extern void hb_walk_seek(HbWalk *walk, const HbRange *ranges, int nranges);

extern bool hb_walk_next(HbWalk *walk);

/* The member that a batched walk is on, valid until it moves. */
extern void hb_walk_member(HbWalk *walk, HbSlice *qualifier, HbSlice *value);

/* As hb_scan_end. */
extern void hb_walk_end(HbWalk *walk);

#endif /* HB_WALK_H */
