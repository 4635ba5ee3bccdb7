/*
 * indexread.c
 *		Reading a run's block indexes from their pages.
 *
 * Invariant: every offset, count and bound in an index that is returned has
 * been checked, so those who search it check nothing.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "store/chunk.h"
#include "store/indexread.h"
#include "store/prefetch.h"

/* What the level above says of an index. */
typedef struct Expected
{
	const HbRun *run;
	const HbChunk *chunk;
	bool is_root;
	uint32 nitems;
	HbSlice first_key;
	HbSlice last_key;
} Expected;

static bool
vector_is_sound(const Expected *expected, const HbIndexItem *item, const HbVectorInfo *info)
{
	const HbChunk *chunk = &info->chunk;
	uint8 has_blobs;

	memcpy(&has_blobs, &info->has_blobs, sizeof(has_blobs));
	if (has_blobs > (info->type == HB_BYTES) || info->type > HB_BYTES ||
		chunk->file >= expected->run->head.nfiles)
		return false;
	if (chunk->is_strip && (info->tag < HB_TAG_COLUMN || info->tag >= HB_TAG_AGE ||
							info->type != HB_BYTES || has_blobs))
		return false;
	if (info->tag > HB_TAG_GROUP)
		return expected->is_root && chunk->size > 0;
	if (info->tag == HB_TAG_GROUP)
		return expected->is_root && hb_chunk_is_sound(expected->run, chunk);
	if (info->tag % HB_TAG_COLUMN > MaxHeapAttributeNumber ||
		info->count == 0 || info->count > item->nrows || info->min > info->max)
		return false;

	/* A part of the key is read without asking whether the row has one. */
	if (info->tag < HB_TAG_COLUMN && info->count != item->nrows)
		return false;
	if (chunk->size > 0)
		return hb_chunk_is_sound(expected->run, chunk);
	return expected->is_root || (info->type == HB_NUMBER && info->count == item->nrows);
}

static bool
item_is_sound(const Expected *expected, const HbIndex *index, const HbIndexItem *item)
{
	uint32 size = expected->chunk->raw_size;
	const HbVectorInfo *vectors;

	if ((uint64) item->keys + item->first_key_len + item->last_key_len > size ||
		item->vectors % sizeof(int64) != 0 ||
		item->vectors + item->nvectors * sizeof(HbVectorInfo) > size ||
		item->nrows == 0 ||
		item->nrows > HB_BLOCK_ROWS * (expected->is_root ? HB_GROUP_BLOCKS : 1))
		return false;

	vectors = hb_item_vectors(index, item);
	for (int i = 0; i < item->nvectors; i++)
		if (!vector_is_sound(expected, item, &vectors[i]) ||
			(i > 0 && vectors[i].tag <= vectors[i - 1].tag))
			return false;
	return !expected->is_root || hb_item_vector(index, item, HB_TAG_GROUP) != NULL;
}

static bool
index_is_sound(const Expected *expected, const HbIndex *index)
{
	HbSlice last = expected->first_key;

	if (expected->chunk->raw_size <
			sizeof(HbIndex) + expected->nitems * sizeof(HbIndexItem) ||
		index->nitems != expected->nitems)
		return false;
	for (const HbIndexItem *item = index->items; item < index->items + index->nitems;
		 item++)
	{
		if (!item_is_sound(expected, index, item) ||
			hb_slice_compare(hb_item_first_key(index, item), last) < 0)
			return false;
		last = hb_item_last_key(index, item);
		if (hb_slice_compare(hb_item_first_key(index, item), last) > 0)
			return false;
	}
	return hb_slice_equal(last, expected->last_key);
}

static HbIndex *
read_index(Relation rel, const Expected *expected)
{
	const HbChunk *chunk = expected->chunk;
	HbIndex *index = palloc(chunk->raw_size);

	hb_prefetch_and_read(rel, expected->run, chunk, (char *) index);
	if (!index_is_sound(expected, index))
		hb_file_corrupted(rel, &expected->run->files[chunk->file], chunk->offset,
						  "block index");
	return index;
}

HbIndex *
hb_index_read_root(Relation rel, const HbRun *run)
{
	Expected expected = {
		.run = run,
		.chunk = &run->head.root,
		.is_root = true,
		.nitems = (run->head.nblocks - 1) / HB_GROUP_BLOCKS + 1,
		.first_key = run->first_key,
		.last_key = run->last_key,
	};

	return read_index(rel, &expected);
}

HbIndex *
hb_index_read_group(Relation rel, const HbRun *run, const HbIndex *root, int group)
{
	Expected expected = {
		.run = run,
		.chunk = hb_group_chunk(root, group),
		.nitems = Min(run->head.nblocks - group * HB_GROUP_BLOCKS, HB_GROUP_BLOCKS),
		.first_key = hb_item_first_key(root, &root->items[group]),
		.last_key = hb_item_last_key(root, &root->items[group]),
	};

	return read_index(rel, &expected);
}
