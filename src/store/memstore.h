/*
 * memstore.h
 *		One segment of the log, sorted by key.
 *
 * A skip list of keys, each with its entries newest first.  One process adds
 * at a time, nothing is removed, and readers take no lock.  They may meet
 * entries that were logged after they began, which their snapshots hide.
 */
#ifndef HB_MEMSTORE_H
#define HB_MEMSTORE_H

#include "store/record.h"

#define HB_MEMSTORE_LEVELS 12

typedef struct HbMemEntry
{
	const struct HbMemEntry *older;
	HbStamp stamp;
	char record[FLEXIBLE_ARRAY_MEMBER];
} HbMemEntry;

typedef struct HbMemNode
{
	int64 rank; /* of the key, which settles most comparisons */
	const HbMemEntry *volatile newest;
	struct HbMemNode *volatile next[FLEXIBLE_ARRAY_MEMBER];
} HbMemNode;

typedef struct HbMemstore
{
	HbMemNode *volatile head[HB_MEMSTORE_LEVELS];
	uint64 nkeys;
	uint64 bytes; /* of all the memory it was given */

	/* Memory that it was given and has not used. */
	char *free;
	size_t nfree;
} HbMemstore;

/* The most memory that adding this record can take. */
static inline size_t
hb_memstore_need(const char *record)
{
	return MAXALIGN(offsetof(HbMemEntry, record) + hb_record_size(record)) +
		   offsetof(HbMemNode, next) + HB_MEMSTORE_LEVELS * sizeof(HbMemNode *);
}

static inline HbSlice
hb_memnode_key(const HbMemNode *node)
{
	return hb_record_key(node->newest->record);
}

/* The caller has seen to it that enough memory is free. */
extern void hb_memstore_add(HbMemstore *memstore, const char *record,
							const HbStamp *stamp);

/* The first key at or after this one; NULL if none. */
extern const HbMemNode *hb_memstore_seek(const HbMemstore *memstore, HbSlice key);

/* The last key before this one, or of all if its data is NULL; NULL if none. */
extern const HbMemNode *hb_memstore_seek_before(const HbMemstore *memstore, HbSlice key);

/* Roughly how many keys are in the range. */
extern double hb_memstore_estimate(const HbMemstore *memstore, const HbRange *range);

#endif /* HB_MEMSTORE_H */
