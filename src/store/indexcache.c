/*
 * indexcache.c
 *		Getting at the block indexes of runs.
 *
 * They are used where they lie in the block cache.  A backend keeps the last
 * few pinned until its transaction ends.  Those that the block cache will not
 * take, as it does not those of very wide tables, it keeps in its own memory.
 */
#include "postgres.h"

#include "access/xact.h"
#include "lib/ilist.h"
#include "store/cache.h"
#include "store/indexread.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#define PINNED_INDEXES 8
#define PRIVATE_BYTES (32 * 1024 * 1024)
#define ROOT (-1)

/* A cache that turns away a smaller index is only full of pins for the moment. */
#define LARGE_INDEX_BYTES (256 * 1024)

typedef struct Pinned
{
	uint64 id;
	uint64 last_used;
	const char *data; /* NULL if none */
} Pinned;

typedef struct Private
{
	uint64 id;
	dlist_node lru;
	size_t size;
	char *data;
} Private;

static Pinned pinned[PINNED_INDEXES];
static uint64 uses;

static HTAB *privates;
static dlist_head private_lru = DLIST_STATIC_INIT(private_lru);
static size_t private_bytes;

static void
unpin(Pinned *pin)
{
	if (pin->data)
		hb_cache_release(pin->data);
	*pin = (Pinned){0};
}

static void
forget_private(Private *own)
{
	dlist_delete(&own->lru);
	private_bytes -= own->size;
	pfree(own->data);
	hash_search(privates, &own->id, HASH_REMOVE, NULL);
}

static void
forget_small_privates(void)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &private_lru)
	{
		Private *own = dlist_container(Private, lru, iter.cur);

		if (own->size < LARGE_INDEX_BYTES)
			forget_private(own);
	}
	if (dlist_is_empty(&private_lru))
	{
		hash_destroy(privates);
		privates = NULL;
	}
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	for (int i = 0; i < PINNED_INDEXES; i++)
		unpin(&pinned[i]);
	if (privates != NULL && hb_block_cache_size > 0)
		forget_small_privates();
}

static void
keep_pinned(uint64 id, const char *data)
{
	Pinned *oldest = &pinned[0];

	for (int i = 1; i < PINNED_INDEXES; i++)
		if (pinned[i].last_used < oldest->last_used)
			oldest = &pinned[i];
	unpin(oldest);
	*oldest = (Pinned){id, ++uses, data};
}

static inline const char *
find_local(uint64 id)
{
	Private *own;

	for (int i = 0; i < PINNED_INDEXES; i++)
	{
		if (pinned[i].id != id)
			continue;
		pinned[i].last_used = ++uses;
		return pinned[i].data;
	}
	own = privates ? hash_search(privates, &id, HASH_FIND, NULL) : NULL;
	if (own == NULL)
		return NULL;
	dlist_move_head(&private_lru, &own->lru);
	return own->data;
}

static const char *
keep_private(uint64 id, HbSlice index)
{
	HASHCTL info = {.keysize = sizeof(uint64), .entrysize = sizeof(Private)};
	Private *own;
	char *data;

	if (privates == NULL)
		privates =
			hash_create("hbase_fdw block indexes", 64, &info, HASH_ELEM | HASH_BLOBS);
	while (private_bytes > PRIVATE_BYTES && hash_get_num_entries(privates) > 2)
		forget_private(dlist_tail_element(Private, lru, &private_lru));
	data = memcpy(MemoryContextAlloc(TopMemoryContext, index.len), index.data, index.len);
	own = hash_search(privates, &id, HASH_ENTER, NULL);
	own->size = index.len;
	own->data = data;
	dlist_push_head(&private_lru, &own->lru);
	private_bytes += index.len;
	return data;
}

/* The read comes first, so that an error leaves nothing behind. */
static const char *
load_index(Relation rel, const HbRun *run, const HbIndex *root, int group)
{
	uint64 id = run->head.id + group;
	HbChunk chunk = root ? *hb_group_chunk(root, group) : run->head.root;
	HbCacheKey key = hb_cache_key(run->head.id, &chunk);
	const char *data = hb_cache_find(key);

	if (data == NULL)
	{
		char *read = (char *) (root ? hb_index_read_group(rel, run, root, group) :
									  hb_index_read_root(rel, run));
		char *room = hb_cache_reserve(key, chunk.raw_size, HB_CACHE_SINGLE, HB_DOUBT_NEVER);

		if (room)
			hb_cache_publish(memcpy(room, read, chunk.raw_size));
		data = room ? room : keep_private(id, hb_slice(read, chunk.raw_size));
		pfree(read);
		if (room == NULL)
			return data;
	}
	keep_pinned(id, data);
	return data;
}

/* Run ids are random, so those of a run's groups do not meet another's. */
const HbIndex *
hb_run_root(Relation rel, const HbRun *run)
{
	uint64 id = run->head.id + ROOT;
	const char *data = find_local(id);

	return (const HbIndex *) (data ? data : load_index(rel, run, NULL, ROOT));
}

const HbIndex *
hb_run_group(Relation rel, const HbRun *run, int group)
{
	uint64 id = run->head.id + group;
	const char *data = find_local(id);

	return (const HbIndex *) (data ? data :
									 load_index(rel, run, hb_run_root(rel, run), group));
}

void
hb_index_init(void)
{
	RegisterXactCallback(at_transaction_end, NULL);
}
