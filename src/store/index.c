/*
 * index.c
 *		Building and searching the block indexes of runs.
 */
#include "postgres.h"

#include "store/index.h"

const HbVectorInfo *
hb_item_vector(const HbIndex *index, const HbIndexItem *item, uint16 tag)
{
	const HbVectorInfo *vectors = hb_item_vectors(index, item);
	int low = 0;
	int high = item->nvectors;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (vectors[middle].tag < tag)
			low = middle + 1;
		else
			high = middle;
	}
	return low < item->nvectors && vectors[low].tag == tag ? &vectors[low] : NULL;
}

int
hb_index_search(const HbIndex *index, HbSlice key)
{
	int64 rank = hb_slice_rank(key);
	int low = 0;
	int high = (int) index->nitems;

	while (low < high)
	{
		int middle = (low + high) / 2;
		const HbIndexItem *item = &index->items[middle];

		__builtin_prefetch(&index->items[(low + middle) / 2]);
		__builtin_prefetch(&index->items[(middle + 1 + high) / 2]);
		if (item->last_rank != rank ?
				item->last_rank < rank :
				hb_slice_compare(hb_item_last_key(index, item), key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int
hb_run_search(Relation rel, const HbRun *run, HbSlice key)
{
	int group;

	if (hb_slice_compare(key, run->last_key) > 0)
		return (int) run->head.nblocks;
	group = hb_index_search(hb_run_root(rel, run), key);
	return group * HB_GROUP_BLOCKS + hb_index_search(hb_run_group(rel, run, group), key);
}

void
hb_run_blocks(Relation rel, const HbRun *run, const HbRange *range, int *first, int *last)
{
	*first = hb_slice_compare(range->start, run->first_key) <= 0 ?
				 0 :
				 hb_run_search(rel, run, range->start);
	*last = hb_before_stop(run->last_key, range->stop) ?
				(int) run->head.nblocks - 1 :
				hb_run_search(rel, run, range->stop);
}

uint64
hb_run_bytes_in(Relation rel, const HbRun *run, const HbRange *range)
{
	int first;
	int last;

	if (!hb_run_overlaps(run, range))
		return 0;
	hb_run_blocks(rel, run, range, &first, &last);
	return hb_run_bytes(run) * (last - first + 1) / run->head.nblocks;
}

void
hb_index_builder_init(HbIndexBuilder *builder)
{
	initStringInfo(&builder->items);
	initStringInfo(&builder->vectors);
	initStringInfo(&builder->keys);
	builder->nitems = builder->nvectors = 0;
}

void
hb_index_add_vector(HbIndexBuilder *builder, const HbVectorInfo *info)
{
	appendBinaryStringInfo(&builder->vectors, (const char *) info, sizeof(*info));
	builder->nvectors++;
}

void
hb_index_add_item(HbIndexBuilder *builder, HbSlice first_key, HbSlice last_key,
				  uint32 nrows, bool plain)
{
	HbIndexItem item = {
		.last_rank = hb_slice_rank(last_key),
		.keys = builder->keys.len,
		.first_key_len = first_key.len,
		.last_key_len = last_key.len,
		.vectors = builder->vectors.len - builder->nvectors * sizeof(HbVectorInfo),
		.nrows = nrows,
		.nvectors = builder->nvectors,
		.plain = plain,
	};

	appendBinaryStringInfo(&builder->items, (char *) &item, sizeof(item));
	appendBinaryStringInfo(&builder->keys, first_key.data, (int) first_key.len);
	appendBinaryStringInfo(&builder->keys, last_key.data, (int) last_key.len);
	builder->nitems++;
	builder->nvectors = 0;
}

void
hb_index_build(HbIndexBuilder *builder, StringInfo out)
{
	HbIndex header = {.nitems = builder->nitems};
	HbIndexItem *items = (HbIndexItem *) builder->items.data;
	StringInfo sections[] = {&builder->items, &builder->vectors, &builder->keys};

	for (int i = 0; i < builder->nitems; i++)
	{
		items[i].vectors += sizeof(header) + builder->items.len;
		items[i].keys += sizeof(header) + builder->items.len + builder->vectors.len;
	}
	resetStringInfo(out);
	appendBinaryStringInfo(out, (char *) &header, sizeof(header));
	for (int i = 0; i < lengthof(sections); i++)
	{
		appendBinaryStringInfo(out, sections[i]->data, sections[i]->len);
		resetStringInfo(sections[i]);
	}
	builder->nitems = 0;
}
