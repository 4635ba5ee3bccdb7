/*
 * scan.h
 *		The read path: key ranges in, batches of visible rows out.
 *
 * A scan lives in the memory context that was current when it began.  Like a
 * buffer pin, what it holds belongs to the resource owner that was current
 * when it first read, so an ERROR needs no hb_scan_end.  It takes the
 * predicate locks that SERIALIZABLE needs.
 */
#ifndef HB_SCAN_H
#define HB_SCAN_H

#include "region/table.h"
#include "store/batch.h"
#include "store/entry.h"
#include "utils/snapshot.h"

typedef struct HbScan HbScan;

/* Totals over all seeks. */
typedef struct HbScanStats
{
	int64 regions_scanned;
	int64 blocks_read;	  /* of which some vector was read */
	int64 blocks_skipped; /* the other blocks of the table, at each seek */
	int64 files_skipped_by_bloom;
	int64 memstore_rows;
	int64 cache_hits; /* vectors */
	int64 cache_misses;
	int64 skips; /* by hb_scan_skip */
} HbScanStats;

/*
 * Reads nothing yet.  The snapshot is an MVCC one or SnapshotSelf.  wanted has an element
 * per column and is copied; NULL means all.
 */
extern HbScan *hb_scan_begin(const HbTable *table, Snapshot snapshot,
							 const bool *wanted);

/*
 * Read only these members of a wide column: ascending, disjoint ranges of
 * qualifiers, which must stay valid.  Call it before a seek.
 */
extern void hb_scan_limit_members(HbScan *scan, int column, const HbRange *qualifiers,
								  int nqualifiers);

/* Each seek will probably be read for no more than so many rows; 0 if unknown. */
extern void hb_scan_expect(HbScan *scan, int nrows);

/*
 * Start, or start again, on ranges that are ascending and disjoint.  They must
 * stay valid until the next seek.  A range of one key is recognized by its
 * stop being its start plus a zero byte.  Going backward, batches come in
 * descending order, and the caller reads each from its end.
 */
extern void hb_scan_seek(HbScan *scan, const HbRange *ranges, int nranges,
						 bool backward);

/*
 * The same for branch and bound: batches come in no key order, but those first
 * in which the field can be highest (or lowest), as HbSummary measures it.
 * No row comes twice.  Rows in which the field is absent, or fails the cutoff,
 * may or may not come.
 */
extern void hb_scan_seek_best(HbScan *scan, const HbRange *ranges, int nranges,
							  int field, bool highest);

/*
 * While this is on, seeks must stay within the ranges of the last one before, and
 * find the very same rows, whatever expires meanwhile.
 */
extern void hb_scan_hold(HbScan *scan, bool hold);

/*
 * From now on only rows whose number or rank is better than the cutoff are of
 * interest; with ties, also those that equal it.
 */
extern void hb_scan_cutoff(HbScan *scan, int64 cutoff, bool ties);

extern bool hb_scan_next(HbScan *scan, HbBatch *batch);

/* Pass over such of the next rows as the index can count, if any, and return how many. */
extern int64 hb_scan_count_ahead(HbScan *scan);

/*
 * Until the next seek, pass over the keys below bound; going backward, bound and
 * those above.  That must cover all keys returned so far.  The bound is copied;
 * data NULL is above all keys.  Branch and bound takes no notice.
 */
extern void hb_scan_skip(HbScan *scan, HbSlice bound);

/*
 * Instead of hb_scan_next: go to the next key, and then get those of its
 * entries that the snapshot sees, newest first.  Each is valid until the next.
 */
extern bool hb_scan_next_key(HbScan *scan, HbSlice *key);
extern const HbEntry *hb_scan_next_entry(HbScan *scan);

/* Or row by row, with timestamps.  Both results are valid until the next call. */
struct HbFolded;
extern bool hb_scan_next_row(HbScan *scan, HbSlice *key, struct HbFolded *row);

/* Or, after a seek to one key, its row, without timestamps.  Valid until the next seek. */
extern bool hb_scan_only_row(HbScan *scan, struct HbFolded *row);

extern HbScanStats hb_scan_stats(const HbScan *scan);

/* Let go of what it pins.  It can seek again. */
extern void hb_scan_end(HbScan *scan);

#endif /* HB_SCAN_H */
