/*
 * index.c
 *		Building, caching and searching the block indexes of runs.
 *
 * Each backend caches those it has used.  A run never changes and its id is
 * never reused, so nothing needs invalidating; stale ones just age out.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "lib/ilist.h"
#include "store/chunk.h"
#include "store/index.h"
#include "utils/memutils.h"

#define CACHE_BYTES (64 * 1024 * 1024)
#define ROOT (-1)

typedef struct CachedIndex
{
	dlist_node lru;
	uint64 key;
	size_t size;
	uint64 data[FLEXIBLE_ARRAY_MEMBER];
} CachedIndex;

typedef struct CacheEntry
{
	uint64 key;
	CachedIndex *cached;
	char status;
} CacheEntry;

#define SH_PREFIX indexes
#define SH_ELEMENT_TYPE CacheEntry
#define SH_KEY_TYPE uint64
#define SH_KEY key
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static indexes_hash *cache;
static dlist_head cache_lru = DLIST_STATIC_INIT(cache_lru);
static size_t cache_bytes;

/* Run ids are random, so those of a run's groups do not meet another's. */
static uint64
cache_key(const HbRun *run, int group)
{
	return run->head.id + group;
}

static const HbIndex *
cache_find(uint64 key)
{
	CacheEntry *entry = cache ? indexes_lookup(cache, key) : NULL;

	if (entry == NULL)
		return NULL;
	dlist_move_head(&cache_lru, &entry->cached->lru);
	return (const HbIndex *) entry->cached->data;
}

static void
cache_trim(void)
{
	while (cache_bytes > CACHE_BYTES && cache->members > 3)
	{
		CachedIndex *victim = dlist_tail_element(CachedIndex, lru, &cache_lru);

		indexes_delete(cache, victim->key);
		dlist_delete(&victim->lru);
		cache_bytes -= victim->size;
		pfree(victim);
	}
}

static const HbIndex *
cache_load(Relation rel, const HbRun *run, uint64 key, HbChunk chunk)
{
	char *data = palloc(chunk.raw_size);
	CachedIndex *cached;
	bool found;

	/* Read first, so that an error leaves nothing in the cache's memory. */
	hb_chunk_read(rel, run, &chunk, data);
	if (cache == NULL)
		cache = indexes_create(AllocSetContextCreate(TopMemoryContext, "hbase block indexes",
													 ALLOCSET_DEFAULT_SIZES),
							   256, NULL);
	cached = MemoryContextAlloc(cache->ctx, offsetof(CachedIndex, data) + chunk.raw_size);
	cached->key = key;
	cached->size = chunk.raw_size;
	memcpy(cached->data, data, chunk.raw_size);
	pfree(data);

	indexes_insert(cache, key, &found)->cached = cached;
	dlist_push_head(&cache_lru, &cached->lru);
	cache_bytes += cached->size;
	cache_trim();
	return (const HbIndex *) cached->data;
}

const HbIndex *
hb_run_root(Relation rel, const HbRun *run)
{
	const HbIndex *index = cache_find(cache_key(run, ROOT));

	return index ? index : cache_load(rel, run, cache_key(run, ROOT), run->head.root);
}

const HbIndex *
hb_run_group(Relation rel, const HbRun *run, int group)
{
	const HbIndex *index = cache_find(cache_key(run, group));
	const HbIndex *root;

	if (index)
		return index;
	root = hb_run_root(rel, run);
	return cache_load(rel, run, cache_key(run, group),
					  hb_item_vector(root, &root->items[group], HB_TAG_GROUP)->chunk);
}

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
	int low = 0;
	int high = (int) index->nitems;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (hb_slice_compare(hb_item_last_key(index, &index->items[middle]), key) < 0)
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
	*first = hb_slice_compare(range->start, run->first_key) <= 0 ? 0 : hb_run_search(rel, run, range->start);
	*last = hb_before_stop(run->last_key, range->stop) ? (int) run->head.nblocks - 1 : hb_run_search(rel, run, range->stop);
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
