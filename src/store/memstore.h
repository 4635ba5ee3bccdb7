/*
 * memstore.h
 *		One segment of the log, sorted by key.
 *
 * A B+tree of keys, each with its entries newest first.  Nothing is freed
 * and no entry changes, so the lock is needed only to find keys: their entries
 * are read without it.  A reader may meet entries that were logged after it
 * began, which its snapshot hides, and may miss aborted ones (see HbSweep).
 */
#ifndef HB_MEMSTORE_H
#define HB_MEMSTORE_H

#include "storage/lwlock.h"
#include "store/record.h"

/* The most keys in one page of the tree. */
#define HB_MEMSTORE_FANOUT 64

typedef struct HbMemEntry
{
	const struct HbMemEntry *older;
	HbStamp stamp;
	char record[FLEXIBLE_ARRAY_MEMBER];
} HbMemEntry;

typedef struct HbMemNode
{
	const HbMemEntry *volatile newest;
} HbMemNode;

/* No cell of a column lies outside these.  If min exceeds max, there is none. */
typedef struct HbMemBounds
{
	int64 min;
	int64 max;
} HbMemBounds;

typedef struct HbMemstore
{
	LWLock *lock; /* others may share it */
	struct HbMemPage *root;
	HbMemBounds *bounds; /* columns share them, by their ids */
	int height;
	uint64 nkeys;
	uint64 bytes; /* of all the memory it was given */

	/* Memory that it was given and has not used. */
	char *free;
	size_t nfree;
} HbMemstore;

static inline HbSlice
hb_memnode_key(const HbMemNode *node)
{
	return hb_record_key(node->newest->record);
}

/* The caller holds the lock exclusively, and sees to it that so much is free. */
extern size_t hb_memstore_need(const HbMemstore *memstore, const char *record);
extern void hb_memstore_add(HbMemstore *memstore, const char *record,
							const HbStamp *stamp);

/* As in HbSummary, but loose; for bytes they only tell whether there are any. */
extern HbMemBounds hb_memstore_bounds(const HbMemstore *memstore, int16 column_id);

/* NULL if it does not have the key. */
extern const HbMemNode *hb_memstore_find(const HbMemstore *memstore, HbSlice key);

/* Start on the cache misses that finding or adding the key will have. */
extern void hb_memstore_prefetch(const HbMemstore *memstore, HbSlice key);

typedef enum HbMemstoreSeek
{
	HB_AT_OR_AFTER,
	HB_AFTER,
	HB_BEFORE /* a key whose data is NULL follows all others */
} HbMemstoreSeek;

/*
 * Some of the keys that come next from this one, nearest first, in an array of
 * HB_MEMSTORE_FANOUT.  Returns their number, which is 0 only if there are none.
 */
extern int hb_memstore_seek(const HbMemstore *memstore, HbSlice key, HbMemstoreSeek how,
							const HbMemNode **nodes);

/* How many keys are in the range. */
extern uint64 hb_memstore_count(const HbMemstore *memstore, const HbRange *range);

#endif /* HB_MEMSTORE_H */
