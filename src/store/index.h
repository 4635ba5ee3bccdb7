/*
 * index.h
 *		One level of a run's block index.
 *
 * Stored, and used in memory, as an HbIndex, its HbVectorInfos, and its keys.
 */
#ifndef HB_INDEX_H
#define HB_INDEX_H

#include "store/run.h"

typedef struct HbVectorInfo
{
	HbChunk chunk; /* empty for a constant, and for a group's figures */
	int64 min;	   /* these four are as in HbSummary */
	int64 max;
	int64 sum;
	uint32 count;
	uint16 tag;
	uint8 type;
	bool has_blobs; /* its values are as blob.h describes */
} HbVectorInfo;

/* A block, or a group of blocks. */
typedef struct HbIndexItem
{
	int64 last_rank; /* of its last key, which a search then seldom has to read */
	uint32 keys;	 /* offset in the index of its first key; the last follows */
	uint32 first_key_len;
	uint32 last_key_len;
	uint32 vectors; /* offset in the index of its HbVectorInfos, by tag */
	uint32 nrows;
	uint16 nvectors;
	uint16 plain; /* each entry is a put, and the run's only one for its key */
} HbIndexItem;

typedef struct HbIndex
{
	uint32 nitems;
	uint32 padding;
	HbIndexItem items[FLEXIBLE_ARRAY_MEMBER];
} HbIndex;

typedef struct HbIndexBuilder
{
	StringInfoData items;
	StringInfoData vectors;
	StringInfoData keys;
	int nitems;
	int nvectors; /* of the item to come */
} HbIndexBuilder;

static inline HbSlice
hb_item_first_key(const HbIndex *index, const HbIndexItem *item)
{
	return hb_slice((const char *) index + item->keys, item->first_key_len);
}

static inline HbSlice
hb_item_last_key(const HbIndex *index, const HbIndexItem *item)
{
	return hb_slice((const char *) index + item->keys + item->first_key_len,
					item->last_key_len);
}

static inline const HbVectorInfo *
hb_item_vectors(const HbIndex *index, const HbIndexItem *item)
{
	return (const HbVectorInfo *) ((const char *) index + item->vectors);
}

/* NULL if the item has no values under this tag. */
extern const HbVectorInfo *hb_item_vector(const HbIndex *index, const HbIndexItem *item,
										  uint16 tag);

/* The first item whose last key is at or after this one; nitems if none. */
extern int hb_index_search(const HbIndex *index, HbSlice key);

/*
 * Each result stays valid until two other indexes have been asked for, or the
 * transaction ends.
 */
extern const HbIndex *hb_run_root(Relation rel, const HbRun *run);
extern const HbIndex *hb_run_group(Relation rel, const HbRun *run, int group);

/* The first block whose last key is at or after this one; nblocks if none. */
extern int hb_run_search(Relation rel, const HbRun *run, HbSlice key);

/* The first and last of the blocks that may have keys in a range it overlaps. */
extern void hb_run_blocks(Relation rel, const HbRun *run, const HbRange *range,
						  int *first, int *last);

/* The share of the run's bytes that its blocks in the range have. */
extern uint64 hb_run_bytes_in(Relation rel, const HbRun *run, const HbRange *range);

/* Add an item's vectors by ascending tag, and then the item. */
extern void hb_index_builder_init(HbIndexBuilder *builder);
extern void hb_index_add_vector(HbIndexBuilder *builder, const HbVectorInfo *info);
extern void hb_index_add_item(HbIndexBuilder *builder, HbSlice first_key,
							  HbSlice last_key, uint32 nrows, bool plain);

/* Replace out's contents by the index, and empty the builder. */
extern void hb_index_build(HbIndexBuilder *builder, StringInfo out);

extern void hb_index_init(void);

#endif /* HB_INDEX_H */
