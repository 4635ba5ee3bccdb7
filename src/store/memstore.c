/*
 * memstore.c
 *		One segment of the log, sorted by key.
 *
 * Time here goes into cache misses, so a page holds eight bytes of each key,
 * taken from after the prefix that all keys which belong in the page share.
 * That settles most comparisons without a look at the key itself.
 */
#include "postgres.h"

#include "port/atomics.h"
#include "store/memstore.h"

#define FANOUT HB_MEMSTORE_FANOUT
#define MAX_HEIGHT 12
#define NBOUNDS 32

typedef struct HbMemPage MemPage;

typedef struct Child
{
	MemPage *page;
	uint64 nkeys;
} Child;

/*
 * An inner page's nth key is the lowest that belongs under its nth child.  Its
 * first is never compared with, and is NULL at the tree's left edge.
 */
struct HbMemPage
{
	int count;
	uint32 skip;		   /* the length of the shared prefix */
	const HbMemNode *high; /* the lowest key that belongs after it; NULL if none */
	MemPage *next;
	int64 ranks[FANOUT];
	HbMemNode *keys[FANOUT];
	Child children[FLEXIBLE_ARRAY_MEMBER];
};

#define LEAF_SIZE offsetof(MemPage, children)
#define INNER_SIZE (LEAF_SIZE + FANOUT * sizeof(Child))

/* The way from a leaf, level 0, up to the root. */
typedef struct Path
{
	MemPage *pages[MAX_HEIGHT];
	int slots[MAX_HEIGHT];
	bool found; /* the leaf's slot has the key, rather than the next one */
} Path;

static inline int64
rank_in(const MemPage *page, HbSlice key)
{
	return hb_slice_rank(hb_slice(key.data + page->skip, key.len - page->skip));
}

static inline void
prefetch_page(const MemPage *page)
{
	for (size_t offset = 0; offset < LEAF_SIZE; offset += PG_CACHE_LINE_SIZE / 2)
		__builtin_prefetch((const char *) page + offset);
}

/* The first slot from low on whose key is at or after this one. */
static inline int
search_page(const MemPage *page, int low, HbSlice key, bool *equal)
{
	int64 rank;
	int high = page->count;

	*equal = false;
	if (key.data == NULL)
		return high;
	prefetch_page(page);
	rank = rank_in(page, key);

	while (low < high)
	{
		int middle = (low + high) / 2;
		int order = page->ranks[middle] != rank ?
						(page->ranks[middle] < rank ? -1 : 1) :
						hb_slice_compare(hb_memnode_key(page->keys[middle]), key);

		if (order == 0)
		{
			*equal = true;
			return middle;
		}
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Fill in the path, but for the leaf's slot. */
static inline void
find_leaf(const HbMemstore *memstore, HbSlice key, Path *path)
{
	MemPage *page = memstore->root;

	Assert(memstore->height >= 1);
	for (int level = memstore->height - 1; level > 0; level--)
	{
		bool equal;
		int slot = search_page(page, 1, key, &equal);

		path->pages[level] = page;
		path->slots[level] = equal ? slot : slot - 1;
		page = page->children[path->slots[level]].page;
	}
	path->pages[0] = page;
}

static void
descend(const HbMemstore *memstore, HbSlice key, Path *path)
{
	find_leaf(memstore, key, path);
	path->slots[0] = search_page(path->pages[0], 0, key, &path->found);
}

/* An empty key may come with no data, which here would mean the end. */
static HbSlice
as_start(HbSlice key)
{
	return key.len > 0 ? key : hb_slice("", 0);
}

const HbMemNode *
hb_memstore_find(const HbMemstore *memstore, HbSlice key)
{
	const HbMemNode *node;
	Path path;

	LWLockAcquire(memstore->lock, LW_SHARED);
	descend(memstore, as_start(key), &path);
	node = path.found ? path.pages[0]->keys[path.slots[0]] : NULL;
	LWLockRelease(memstore->lock);
	return node;
}

void
hb_memstore_prefetch(const HbMemstore *memstore, HbSlice key)
{
	Path path;

	LWLockAcquire(memstore->lock, LW_SHARED);
	find_leaf(memstore, as_start(key), &path);
	LWLockRelease(memstore->lock);
	prefetch_page(path.pages[0]);
}

/* The leaf before the path's, or NULL. */
static const MemPage *
previous_leaf(const HbMemstore *memstore, const Path *path)
{
	int level = 1;
	const MemPage *page;

	while (level < memstore->height && path->slots[level] == 0)
		level++;
	if (level == memstore->height)
		return NULL;
	for (page = path->pages[level]->children[path->slots[level] - 1].page; level > 1;
		 level--)
		page = page->children[page->count - 1].page;
	return page;
}

int
hb_memstore_seek(const HbMemstore *memstore, HbSlice key, HbMemstoreSeek how,
				 const HbMemNode **nodes)
{
	Path path;
	const MemPage *leaf;
	int slot;
	int count = 0;

	LWLockAcquire(memstore->lock, LW_SHARED);
	descend(memstore, how == HB_BEFORE ? key : as_start(key), &path);
	leaf = path.pages[0];
	slot = path.slots[0] + (how == HB_AFTER && path.found);
	if (how == HB_BEFORE)
	{
		if (slot == 0 && (leaf = previous_leaf(memstore, &path)) != NULL)
			slot = leaf->count;
		while (slot > 0)
			nodes[count++] = leaf->keys[--slot];
	}
	else
	{
		if (slot == leaf->count)
		{
			leaf = leaf->next;
			slot = 0;
		}
		while (leaf && slot < leaf->count)
			nodes[count++] = leaf->keys[slot++];
	}
	LWLockRelease(memstore->lock);
	return count;
}

static uint64
count_before(const HbMemstore *memstore, HbSlice key)
{
	Path path;
	uint64 count;

	descend(memstore, key, &path);
	count = path.slots[0];
	for (int level = 1; level < memstore->height; level++)
		for (int slot = 0; slot < path.slots[level]; slot++)
			count += path.pages[level]->children[slot].nkeys;
	return count;
}

uint64
hb_memstore_count(const HbMemstore *memstore, const HbRange *range)
{
	uint64 count;

	if (hb_range_is_empty(range))
		return 0;
	LWLockAcquire(memstore->lock, LW_SHARED);
	count = count_before(memstore, range->stop) -
			count_before(memstore, as_start(range->start));
	LWLockRelease(memstore->lock);
	return count;
}

size_t
hb_memstore_need(const HbMemstore *memstore, const char *record)
{
	return sizeof(HbMemNode) +
		   MAXALIGN(offsetof(HbMemEntry, record) + hb_record_size(record)) + LEAF_SIZE +
		   (memstore->root ? memstore->height * INNER_SIZE : NBOUNDS * sizeof(HbMemBounds));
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

static MemPage *
new_page(HbMemstore *memstore, int level)
{
	return memset(take(memstore, level == 0 ? LEAF_SIZE : INNER_SIZE), 0,
				  offsetof(MemPage, ranks));
}

static uint64
count_keys(const MemPage *page, int level)
{
	uint64 count = level == 0 ? page->count : 0;

	for (int i = 0; i < page->count && level > 0; i++)
		count += page->children[i].nkeys;
	return count;
}

/* A page that now has narrower bounds may have a longer shared prefix. */
static void
lengthen_prefix(MemPage *page, const HbMemNode *low)
{
	uint32 skip = page->skip;
	HbSlice first;
	HbSlice last;

	if (low == NULL || page->high == NULL)
		return;
	first = hb_memnode_key(low);
	last = hb_memnode_key(page->high);
	while (skip < first.len && skip < last.len && first.data[skip] == last.data[skip])
		skip++;
	if (skip == page->skip)
		return;

	page->skip = skip;
	for (int i = 0; i < page->count; i++)
		__builtin_prefetch(page->keys[i]);
	for (int i = 0; i < page->count; i++)
		page->ranks[i] = rank_in(page, hb_memnode_key(page->keys[i]));
}

/* Move a full page's upper keys to a new one.  Ascending keys leave it full. */
static MemPage *
split_page(HbMemstore *memstore, MemPage *page, int level, bool ascending, bool leftmost)
{
	MemPage *right = new_page(memstore, level);
	int kept = ascending ? FANOUT - 1 : FANOUT / 2;

	right->count = FANOUT - kept;
	memcpy(right->ranks, page->ranks + kept, right->count * sizeof(int64));
	memcpy(right->keys, page->keys + kept, right->count * sizeof(HbMemNode *));
	if (level > 0)
		memcpy(right->children, page->children + kept, right->count * sizeof(Child));
	right->skip = page->skip;
	right->high = page->high;
	right->next = page->next;
	page->count = kept;
	page->high = right->keys[0];
	page->next = right;

	lengthen_prefix(right, right->keys[0]);
	lengthen_prefix(page, leftmost ? NULL : page->keys[0]);
	return right;
}

static void
insert_at(MemPage *page, int level, int slot, HbMemNode *node, Child child)
{
	int moved = page->count++ - slot;

	memmove(page->ranks + slot + 1, page->ranks + slot, moved * sizeof(int64));
	memmove(page->keys + slot + 1, page->keys + slot, moved * sizeof(HbMemNode *));
	page->ranks[slot] = node ? rank_in(page, hb_memnode_key(node)) : 0;
	page->keys[slot] = node;
	if (level > 0)
	{
		memmove(page->children + slot + 1, page->children + slot, moved * sizeof(Child));
		page->children[slot] = child;
	}
}

static bool
is_leftmost(const HbMemstore *memstore, const Path *path, int level)
{
	while (++level < memstore->height)
		if (path->slots[level] > 0)
			return false;
	return true;
}

/* Put a new key in the path's leaf, and split the pages that this fills. */
static void
insert_key(HbMemstore *memstore, Path *path, HbMemNode *node)
{
	bool ascending = path->pages[0]->high == NULL && path->slots[0] == FANOUT - 1;

	memstore->nkeys++;
	for (int level = 1; level < memstore->height; level++)
		path->pages[level]->children[path->slots[level]].nkeys++;
	insert_at(path->pages[0], 0, path->slots[0], node, (Child){0});

	for (int level = 0; path->pages[level]->count == FANOUT; level++)
	{
		MemPage *page = path->pages[level];
		MemPage *right = split_page(memstore, page, level, ascending,
									is_leftmost(memstore, path, level));
		MemPage *parent;

		if (level + 1 == memstore->height)
		{
			memstore->root = path->pages[memstore->height] = new_page(memstore, level + 1);
			path->slots[memstore->height++] = 0;
			insert_at(memstore->root, level + 1, 0, NULL, (Child){page});
		}
		parent = path->pages[level + 1];
		parent->children[path->slots[level + 1]].nkeys = count_keys(page, level);
		insert_at(parent, level + 1, path->slots[level + 1] + 1, right->keys[0],
				  (Child){right, count_keys(right, level)});
	}
}

static void
start_tree(HbMemstore *memstore)
{
	memstore->root = new_page(memstore, 0);
	memstore->height = 1;
	memstore->bounds = take(memstore, NBOUNDS * sizeof(HbMemBounds));
	for (int i = 0; i < NBOUNDS; i++)
		memstore->bounds[i] = (HbMemBounds){PG_INT64_MAX, PG_INT64_MIN};
}

static void
widen_bounds(int16 id, HbType type, const HbCell *cell, void *memstore)
{
	HbMemBounds *bounds = &((HbMemstore *) memstore)->bounds[(uint16) id % NBOUNDS];

	bounds->min = type == HB_NUMBER ? Min(bounds->min, cell->num) : PG_INT64_MIN;
	bounds->max = type == HB_NUMBER ? Max(bounds->max, cell->num) : PG_INT64_MAX;
}

HbMemBounds
hb_memstore_bounds(const HbMemstore *memstore, int16 column_id)
{
	HbMemBounds bounds;

	LWLockAcquire(memstore->lock, LW_SHARED);
	bounds = memstore->bounds[column_id % NBOUNDS];
	LWLockRelease(memstore->lock);
	return bounds;
}

/* The newest of its key's entries that a new record does not sweep away. */
static const HbMemEntry *
entry_under(const char *record, const HbMemEntry *entry)
{
	HbSweep sweep;

	if (hb_record_sweep(record, &sweep) && entry->stamp.xid == sweep.xid)
		while (entry && sweep.count-- > 0)
			entry = entry->older;
	return entry;
}

void
hb_memstore_add(HbMemstore *memstore, const char *record, const HbStamp *stamp)
{
	uint32 size = hb_record_size(record);
	HbMemNode *node;
	HbMemEntry *entry;
	Path path;

	if (memstore->root == NULL)
		start_tree(memstore);
	hb_record_columns(record, widen_bounds, memstore);
	descend(memstore, hb_record_key(record), &path);
	node = path.found ? path.pages[0]->keys[path.slots[0]] :
						take(memstore, sizeof(HbMemNode));

	entry = take(memstore, offsetof(HbMemEntry, record) + size);
	entry->older = path.found ? entry_under(record, node->newest) : NULL;
	entry->stamp = *stamp;
	memcpy(entry->record, record, size);
	pg_write_barrier();
	node->newest = entry;
	if (!path.found)
		insert_key(memstore, &path, node);
}
