/*
 * indexread.h
 *		Reading a run's block indexes from their pages.
 */
#ifndef HB_INDEXREAD_H
#define HB_INDEXREAD_H

#include "store/index.h"

/* Both return palloc'd memory, and raise data_corrupted if it is malformed. */
extern HbIndex *hb_index_read_root(Relation rel, const HbRun *run);
extern HbIndex *hb_index_read_group(Relation rel, const HbRun *run, const HbIndex *root,
									int group);

static inline const HbChunk *
hb_group_chunk(const HbIndex *root, int group)
{
	return &hb_item_vector(root, &root->items[group], HB_TAG_GROUP)->chunk;
}

#endif /* HB_INDEXREAD_H */
