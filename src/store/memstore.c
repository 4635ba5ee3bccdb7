/*
 * memstore.c
 *		One segment of the log, sorted by key.
 *
 * Whatever a reader can reach is complete: a write barrier precedes each
 * store of a pointer, and readers only follow pointers.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "port/atomics.h"
#include "port/pg_bitutils.h"
#include "store/memstore.h"

typedef HbMemNode *volatile Link;

static inline bool
node_precedes(const HbMemNode *node, HbSlice key, int64 rank)
{
	if (node->rank != rank)
		return node->rank < rank;
	return hb_before_stop(hb_memnode_key(node), key);
}

/*
 * Find the nodes on either side of the key, and in path, if given, the link
 * between them at each level.  A key whose data is NULL follows all others.
 */
static inline HbMemNode *
descend(const HbMemstore *memstore, HbSlice key, const HbMemNode **before, Link **path)
{
	int64 rank = key.data ? hb_slice_rank(key) : PG_INT64_MAX;
	Link *links = (Link *) memstore->head;
	HbMemNode *after = NULL;

	*before = NULL;
	for (int level = HB_MEMSTORE_LEVELS - 1; level >= 0; level--)
	{
		HbMemNode *next;

		while ((next = links[level]) != after && node_precedes(next, key, rank))
		{
			*before = next;
			links = next->next;
		}
		after = next;
		if (path)
			path[level] = &links[level];
	}
	return after;
}

const HbMemNode *
hb_memstore_seek(const HbMemstore *memstore, HbSlice key)
{
	const HbMemNode *before;

	return key.len == 0 ? memstore->head[0] : descend(memstore, key, &before, NULL);
}

const HbMemNode *
hb_memstore_seek_before(const HbMemstore *memstore, HbSlice key)
{
	const HbMemNode *before;

	descend(memstore, key, &before, NULL);
	return before;
}

/* Count at the highest level that has enough nodes in the range to go by. */
double
hb_memstore_estimate(const HbMemstore *memstore, const HbRange *range)
{
	Link *path[HB_MEMSTORE_LEVELS];
	const HbMemNode *before;

	descend(memstore, hb_slice(range->start.len ? range->start.data : "", range->start.len),
			&before, path);
	for (int level = HB_MEMSTORE_LEVELS - 1;; level--)
	{
		int count = 0;

		for (const HbMemNode *node = *path[level];
			 node && hb_before_stop(hb_memnode_key(node), range->stop);
			 node = node->next[level])
			count++;
		if (count >= 16 || level == 0)
			return (double) count * (1 << 2 * level);
	}
}

static void *
take(HbMemstore *memstore, size_t size)
{
	char *memory = memstore->free;

	size = MAXALIGN(size);
	Assert(size <= memstore->nfree);
	memstore->free += size;
	memstore->nfree -= size;
	return memory;
}

/* Each level has a quarter of the nodes of the one below. */
static int
choose_height(const HbMemstore *memstore)
{
	uint32 random = murmurhash32((uint32) memstore->nkeys + 1);

	return 1 + pg_rightmost_one_pos32(random | 1U << 2 * (HB_MEMSTORE_LEVELS - 1)) / 2;
}

void
hb_memstore_add(HbMemstore *memstore, const char *record, const HbStamp *stamp)
{
	HbSlice key = hb_record_key(record);
	uint32 size = hb_record_size(record);
	Link *path[HB_MEMSTORE_LEVELS];
	const HbMemNode *before;
	HbMemNode *node = descend(memstore, key, &before, path);
	HbMemEntry *entry;
	int height = 0;

	if (node == NULL || node->rank != hb_slice_rank(key) ||
		!hb_slice_equal(hb_memnode_key(node), key))
	{
		height = choose_height(memstore);
		node = take(memstore, offsetof(HbMemNode, next) + height * sizeof(Link));
		node->rank = hb_slice_rank(key);
		node->newest = NULL;
		memstore->nkeys++;
	}

	entry = take(memstore, offsetof(HbMemEntry, record) + size);
	entry->older = node->newest;
	entry->stamp = *stamp;
	memcpy(entry->record, record, size);
	pg_write_barrier();
	node->newest = entry;

	/* From the bottom up, so that a node at one level is at all below it. */
	for (int level = 0; level < height; level++)
	{
		node->next[level] = *path[level];
		pg_write_barrier();
		*path[level] = node;
	}
}
