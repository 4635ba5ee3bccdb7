/*
 * scan_state.h
 *		What a scan holds.  Private to scan.c and scan_read.c.
 */
#ifndef HB_SCAN_STATE_H
#define HB_SCAN_STATE_H

#include "region/best.h"
#include "region/scan.h"
#include "region/wide.h"
#include "store/rows.h"

/* Batches of folded rows start small, for the sake of LIMIT, and grow. */
#define HB_FIRST_BATCH_ROWS 4
#define HB_MAX_BATCH_ROWS 128

struct HbScan
{
	HbTable table;
	Snapshot snapshot;
	MemoryContext context;
	bool held;
	int64 nseeks;
	int64 nskips;
	int64 nblocks; /* the table's, summed over the seeks */
	int64 regions_scanned;
	int64 row_cache_hits;
	bool wants_all; /* columns */

	/* Where the ranges come from */
	const HbRange *ranges;
	int nranges; /* that are left */
	bool backward;
	HbRange ahead; /* what hb_scan_skip has left */
	StringInfoData bound;
	HbBest *best;
	MemoryContext best_context;

	HbRange range;
	int next_region; /* -1 once the range is done */
	Bitmapset *regions_seen;

	HbMerge *merge;
	HbBatch span; /* what is left of the merge's last one */
	HbFold fold;
	const HbMemEntry *cached; /* what stands in for the runs, or NULL */
	HbWide *wide;			  /* if the table has wide columns */
	int64 now;				  /* 0 until it matters */
	HbRows rows;
	int batch_rows;
	int expected; /* see hb_scan_expect */
	int64 nkeys;  /* that hb_scan_next_key has given since the seek */

	HbView view;
};

extern bool hb_scan_next_piece(HbScan *scan);
extern void hb_scan_merge_again(HbScan *scan);

#endif /* HB_SCAN_STATE_H */
