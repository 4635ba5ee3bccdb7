/*
 * merge.h
 *		The one merge, which serves scans, lookups, flush and compaction.
 *
 * It goes through the keys of some sources in order.  Where one run alone has
 * a stretch of keys, it yields them as a span of a block, unread; any other
 * key is yielded singly, with its entries from all sources.  For a scan, rows
 * that newer sources merely update need not end a span: see overlay.h.
 */
#ifndef HB_MERGE_H
#define HB_MERGE_H

#include "store/overlay.h"

typedef enum HbMergeStep
{
	HB_MERGE_END,
	HB_MERGE_SPAN,
	HB_MERGE_KEY
} HbMergeStep;

typedef struct HbMerge
{
	/* Set by the caller, once */
	const bool *wanted; /* per column; NULL means all */
	HbCourse course;	/* of this, now and horizon */
	HbBlockHints hints; /* of these, all but wanted */
	HbEntryTest sees;	/* if set, spans have the updates that pass it laid over them */
	void *sees_arg;
	bool presence;	/* see HbBlock */
	bool rewriting; /* see HbBlock */
	bool spans;		/* false: yield every key singly */

	/*
	 * With by_column, a merge of one key leaves out runs that only put columns
	 * that are not wanted, and counts them.  The row may exist by those alone.
	 */
	bool by_column;
	int left_out;

	/* How many rows will probably be taken, or 0; and how many were.  Reset both together. */
	int expected;
	int64 yielded;

	/* The current step; valid until the next */
	HbExpiry span_expiry; /* HB_ROWS_EXPIRED at worst */
	HbBatch span;		  /* each row is a put, visible or not */
	HbEntry entry;		  /* its key at once; the rest by hb_merge_entry */

	/* Totals */
	int64 bloom_skips;
	int64 memstore_keys;

	/* Private */
	Relation rel;
	MemoryContext context;
	int64 last_part;
	HbSlice bloom_key; /* what all keys of the range start with, or data NULL */
	uint64 bloom_hash;
	HbCursor **cursors; /* the active ones first, in the order they yield */
	List *deferred;		/* runs that are added once the cursors have no more entries */
	int ncursors;
	int nactive;
	int ntaken;	  /* cursors that the current step is from */
	int taken_by; /* keys that it took from each */
	int reading;  /* which of them has the next entry */
	bool hashed;
	bool has_last_part; /* see HbRunHeader */
	StringInfoData key;
	HbOverlay *overlay;
} HbMerge;

/* With eager, the merge expects every entry to be read in full. */
extern HbMerge *hb_merge_create(Relation rel, const HbLayout *layout, bool eager);

/*
 * Start over.  Then add the sources, which must outlive this use: memstores
 * first, and each kind newest first.
 */
extern void hb_merge_start(HbMerge *merge, const HbRange *range, bool backward);
extern void hb_merge_add_run(HbMerge *merge, const HbRun *run);
extern void hb_merge_add_memstore(HbMerge *merge, const HbMemstore *memstore, uint64 rank);

/* To a merge of one key, in place of the runs: what they amount to. */
extern void hb_merge_add_entry(HbMerge *merge, const HbMemEntry *entry);

extern HbMergeStep hb_merge_next(HbMerge *merge);

/*
 * For a reader that only counts.  Once the last step has ended a group of blocks,
 * pass over the next groups whose entries are all rows that it sees, with no other
 * source among them.  Returns how many rows that were.
 */
extern int64 hb_merge_count_ahead(HbMerge *merge);

/* After HB_MERGE_KEY: is there another entry, and read it.  Newest first. */
extern bool hb_merge_has_entry(HbMerge *merge);
extern bool hb_merge_entry(HbMerge *merge);

/* That of the newest source that has the current key. */
static inline uint64
hb_merge_rank(const HbMerge *merge)
{
	return merge->cursors[0]->rank;
}

/* The current key's newest entry, if that is in a memstore; otherwise NULL. */
static inline const HbMemEntry *
hb_merge_newest(const HbMerge *merge)
{
	return merge->cursors[0]->run ? NULL : merge->cursors[0]->newest;
}

/* Has any entry of the current key come from a run? */
extern bool hb_merge_read_run(const HbMerge *merge);

extern int64 hb_merge_blocks_read(const HbMerge *merge);
extern int64 hb_merge_cache_use(const HbMerge *merge, bool hits); /* or misses */

#endif /* HB_MERGE_H */
