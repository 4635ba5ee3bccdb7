/*
 * cache.c
 *		The block cache: verified, decompressed chunks in shared memory.
 *
 * The memory is a ring of segments, each holding entries end to end.  New ones
 * go into the segment under a clock hand.  When that is full, the hand moves
 * on and sweeps the next: it evicts the entries that were not read since its
 * last visit and whose priority has its share or more, and closes the gaps.  So
 * nothing fragments, and a priority borrows what the others do not use.
 *
 * A pin is on a segment, and keeps the hand from sweeping it.  Each process
 * counts its own pins, and only its first on a segment touches shared memory.
 *
 * Locks: one LWLock covers every change, and is never held across I/O.  Finding
 * an entry takes none: read a slot of the hash table, pin the segment that it
 * points into, and see that the slot has not changed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pages/huge.h"
#include "pages/shmem.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "store/cache.h"
#include "utils/memutils.h"

#define SEGMENT_BYTES ((size_t) 512 * 1024)
#define ENTRY_ALIGN 32

/* The table has a slot for every so many bytes, and no entry is smaller. */
#define MIN_ENTRY_BYTES 256
#define BUCKET_SLOTS 8
#define SLOTS_PER_GHOST 8
#define GHOST_WAYS 4

/* How many segments one caller sweeps before it goes without. */
#define MAX_SWEEPS 16

/* So many wait for one turn at the lock, or for the end of the transaction. */
#define MAX_PROMOTIONS 64

/* In a segment's count of pins. */
#define SWEEPING ((uint32) 1 << 31)

typedef struct Entry
{
	HbCacheKey key;
	uint32 size; /* with this header */
	uint32 slot;
	uint8 priority;
	bool listed;	 /* the slot points here; otherwise this is a gap */
	bool ready;		 /* it was published */
	bool referenced; /* read since it was last up for eviction */
} Entry;

StaticAssertDecl(sizeof(Entry) == ENTRY_ALIGN, "cached chunks are misaligned");

typedef struct Segment
{
	pg_atomic_uint32 pins; /* processes that have any */
	uint32 used;
	char padding[PG_CACHE_LINE_SIZE - 2 * sizeof(uint32)];
} Segment;

typedef struct Control
{
	int hand;
	bool full; /* the hand has been all the way round */
	HbCacheStats stats[HB_CACHE_PRIORITIES];
	pg_atomic_uint64 hits[HB_CACHE_PRIORITIES];
} Control;

/* An entry that was read for the second time. */
typedef struct Promotion
{
	const Entry *entry;
	uint32 slot;
} Promotion;

static const int quarters[HB_CACHE_PRIORITIES] = {1, 2, 1};

int hb_block_cache_size;

static LWLock *lock;
static Control *control;
static Segment *segments;
static char *memory;
static int nsegments;

/* A slot has the low half of a key's hash, and then its entry's place; or 0. */
static pg_atomic_uint64 *slots;
static uint32 nslots;

/* Hashes of chunks that were turned away.  A lost update does no harm. */
static uint32 *ghosts;

static uint32 *my_pins; /* per segment */
static int64 my_hits[HB_CACHE_PRIORITIES];
static Promotion promotions[MAX_PROMOTIONS];
static int npromotions;

static inline uint64
hash_key(HbCacheKey key)
{
	uint64 hash = (key.run + key.offset + ((uint64) key.file << 48)) *
				  UINT64CONST(0x9E3779B97F4A7C15);

	return (hash ^ hash >> 32) * UINT64CONST(0xD6E8FEB86659FD93) | 1;
}

/* The high half of the hash, scaled to a number below count. */
static inline uint32
pick(uint64 hash, uint32 count)
{
	return ((hash >> 32) * count) >> 32;
}

static inline pg_atomic_uint64 *
bucket_of(uint64 hash)
{
	return &slots[pick(hash, nslots / BUCKET_SLOTS) * BUCKET_SLOTS];
}

static inline bool
has_hash(uint64 slot, uint64 hash)
{
	return slot >> 32 == (uint32) hash;
}

static inline Entry *
entry_at(uint64 slot)
{
	return (Entry *) (memory + (size_t) (uint32) slot * ENTRY_ALIGN);
}

static inline bool
has_key(const Entry *entry, HbCacheKey key)
{
	return memcmp(&entry->key, &key, sizeof(key)) == 0;
}

static inline int
segment_of(const void *address)
{
	return (int) (((const char *) address - memory) / SEGMENT_BYTES);
}

static void
account(const Entry *entry, int sign)
{
	control->stats[entry->priority].bytes += (int64) sign * entry->size;
	control->stats[entry->priority].chunks += sign;
}

/* Under the lock.  An entry that has moved or gone since misses its turn. */
static void
apply_promotions(void)
{
	for (int i = 0; i < npromotions; i++)
	{
		uint64 slot = pg_atomic_read_u64(&slots[promotions[i].slot]);
		Entry *entry = entry_at(slot);

		if (slot == 0 || entry != promotions[i].entry || entry->priority != HB_CACHE_SINGLE)
			continue;
		account(entry, -1);
		entry->priority = HB_CACHE_MULTI;
		account(entry, 1);
	}
	npromotions = 0;
}

static pg_noinline void
promote(void)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	apply_promotions();
	LWLockRelease(lock);
}

static void
report_hits(void)
{
	if (npromotions > 0 && nsegments > 0)
		promote();
	for (int i = 0; i < HB_CACHE_PRIORITIES; i++)
	{
		if (my_hits[i] > 0)
			pg_atomic_fetch_add_u64(&control->hits[i], my_hits[i]);
		my_hits[i] = 0;
	}
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	report_hits();
}

/* Shared memory goes away after this, and nothing may be pinned again. */
static void
at_exit(int code, Datum arg)
{
	for (int i = 0; i < nsegments; i++)
	{
		if (my_pins[i] > 0)
			pg_atomic_fetch_sub_u32(&segments[i].pins, 1);
		my_pins[i] = 0;
	}
	nsegments = 0;
}

/* False if there is no cache. */
static inline bool
join_cache(void)
{
	if (unlikely(my_pins == NULL))
	{
		my_pins = MemoryContextAllocZero(TopMemoryContext, nsegments * sizeof(uint32));
		on_shmem_exit(at_exit, 0);
	}
	return nsegments > 0;
}

/* False if the segment is being swept. */
static inline bool
pin_segment(int segment)
{
	if (my_pins[segment] == 0 &&
		(pg_atomic_fetch_add_u32(&segments[segment].pins, 1) & SWEEPING))
	{
		pg_atomic_fetch_sub_u32(&segments[segment].pins, 1);
		return false;
	}
	my_pins[segment]++;
	return true;
}

void
hb_cache_release(const char *data)
{
	int segment = segment_of(data);

	if (nsegments > 0 && --my_pins[segment] == 0)
		pg_atomic_fetch_sub_u32(&segments[segment].pins, 1);
}

static inline const char *
use_entry(Entry *entry)
{
	pg_read_barrier(); /* pairs with hb_cache_publish */
	my_hits[entry->priority]++;
	if (entry->priority == HB_CACHE_SINGLE)
	{
		promotions[npromotions++] = (Promotion){entry, entry->slot};
		if (npromotions == MAX_PROMOTIONS)
			promote();
	}
	if (!entry->referenced)
		entry->referenced = true;
	return (const char *) (entry + 1);
}

const char *
hb_cache_find(HbCacheKey key)
{
	uint64 hash = hash_key(key);
	pg_atomic_uint64 *bucket;

	if (!join_cache())
		return NULL;
	bucket = bucket_of(hash);
	for (int i = 0; i < BUCKET_SLOTS; i++)
	{
		uint64 slot = pg_atomic_read_u64(&bucket[i]);
		Entry *entry = entry_at(slot);

		if (!has_hash(slot, hash) || !pin_segment(segment_of(entry)))
			continue;
		if (pg_atomic_read_u64(&bucket[i]) == slot)
		{
			pg_read_barrier(); /* pairs with list_entry */
			if (has_key(entry, key) && entry->ready)
				return use_entry(entry);
		}
		hb_cache_release((const char *) entry);
	}
	return NULL;
}

void
hb_cache_expect(HbCacheKey key)
{
	if (nsegments > 0)
		__builtin_prefetch(bucket_of(hash_key(key)));
}

void
hb_cache_warm(const HbCacheKey *keys, int nkeys)
{
	if (nsegments == 0)
		return;
	for (int i = 0; i < nkeys; i++)
		hb_cache_expect(keys[i]);
	for (int i = 0; i < nkeys; i++)
	{
		uint64 hash = hash_key(keys[i]);
		pg_atomic_uint64 *bucket = bucket_of(hash);
		int way = 0;

		while (way < BUCKET_SLOTS && !has_hash(pg_atomic_read_u64(&bucket[way]), hash))
			way++;
		for (int offset = 0; way < BUCKET_SLOTS && offset < MIN_ENTRY_BYTES; offset += 64)
			__builtin_prefetch((char *) entry_at(pg_atomic_read_u64(&bucket[way])) +
							   offset);
	}
}

/* Point the entry's slot at it. */
static void
list_entry(Entry *entry)
{
	pg_write_barrier();
	pg_atomic_write_u64(&slots[entry->slot],
						hash_key(entry->key) << 32 |
							(uint64) ((char *) entry - memory) / ENTRY_ALIGN);
}

/* Those who have it pinned go on reading it. */
static void
evict_entry(Entry *entry)
{
	pg_atomic_write_u64(&slots[entry->slot], 0);
	entry->listed = false;
	account(entry, -1);
	control->stats[entry->priority].evictions++;
}

/* Shares are of what the cache holds, so some priority always has its own. */
static bool
has_its_share(HbCachePriority priority)
{
	int64 total = 0;

	for (int i = 0; i < HB_CACHE_PRIORITIES; i++)
		total += control->stats[i].bytes;
	return control->stats[priority].bytes * 4 >= total * quarters[priority];
}

static bool
survives(Entry *entry)
{
	if (!entry->listed)
		return false;
	if (entry->ready && !has_its_share(entry->priority))
		return true;
	if (!entry->referenced)
		evict_entry(entry);
	entry->referenced = false;
	return entry->listed;
}

static void
sweep(int number)
{
	Segment *segment = &segments[number];
	char *start = memory + number * SEGMENT_BYTES;
	uint32 unpinned = 0;
	uint32 kept = 0;
	uint32 size;

	if (!pg_atomic_compare_exchange_u32(&segment->pins, &unpinned, SWEEPING))
		return;
	for (uint32 offset = 0; offset < segment->used; offset += size)
	{
		Entry *entry = (Entry *) (start + offset);

		size = entry->size;
		if (!survives(entry))
			continue;
		if (kept < offset)
			list_entry(memmove(start + kept, entry, size));
		kept += size;
	}
	segment->used = kept;
	pg_atomic_fetch_and_u32(&segment->pins, ~SWEEPING);
}

static Entry *
allocate(size_t size)
{
	for (int sweeps = 0; segments[control->hand].used + size > SEGMENT_BYTES; sweeps++)
	{
		if (sweeps == MAX_SWEEPS)
			return NULL;
		control->hand = (control->hand + 1) % nsegments;
		control->full |= control->hand == 0;
		sweep(control->hand);
		hb_huge_note_use(memory + (control->hand + 1) * SEGMENT_BYTES);
	}
	segments[control->hand].used += size;
	return (Entry *) (memory + control->hand * SEGMENT_BYTES +
					  segments[control->hand].used - size);
}

/* NULL if the key is cached already, or its bucket is full. */
static pg_atomic_uint64 *
free_slot(HbCacheKey key, uint64 hash)
{
	pg_atomic_uint64 *bucket = bucket_of(hash);
	pg_atomic_uint64 *found = NULL;

	for (int i = BUCKET_SLOTS - 1; i >= 0; i--)
	{
		uint64 slot = pg_atomic_read_u64(&bucket[i]);

		if (has_hash(slot, hash) && has_key(entry_at(slot), key))
		{
			if (entry_at(slot)->ready)
				return NULL;

			/* Whoever was filling it may have failed. */
			evict_entry(entry_at(slot));
			slot = 0;
		}
		if (slot == 0)
			found = &bucket[i];
	}
	return found;
}

static bool
was_offered(uint64 hash)
{
	uint32 *set = &ghosts[pick(hash, nslots / SLOTS_PER_GHOST / GHOST_WAYS) * GHOST_WAYS];

	for (int i = 0; i < GHOST_WAYS; i++)
		if (set[i] == (uint32) hash)
			return true;
	memmove(set + 1, set, (GHOST_WAYS - 1) * sizeof(uint32));
	set[0] = (uint32) hash;
	return false;
}

bool
hb_cache_was_offered(HbCacheKey key)
{
	return nsegments > 0 && was_offered(hash_key(key));
}

char *
hb_cache_reserve(HbCacheKey key, size_t size, HbCachePriority priority, HbCacheDoubt doubt)
{
	uint64 hash = hash_key(key);
	pg_atomic_uint64 *slot;
	Entry *entry;

	size = Max(TYPEALIGN(ENTRY_ALIGN, sizeof(Entry) + size + HB_VECTOR_SLACK),
			   MIN_ENTRY_BYTES);
	if (!join_cache() || size > SEGMENT_BYTES)
		return NULL;
	if (priority == HB_CACHE_SINGLE &&
		(doubt == HB_DOUBT_ALWAYS || (doubt == HB_DOUBT_IF_FULL && control->full)))
	{
		if (!was_offered(hash))
			return NULL;
		priority = HB_CACHE_MULTI;
	}

	LWLockAcquire(lock, LW_EXCLUSIVE);
	apply_promotions();
	slot = free_slot(key, hash);
	entry = slot ? allocate(size) : NULL;
	if (entry)
	{
		*entry = (Entry){key, size, slot - slots, priority, .listed = true};
		pin_segment(segment_of(entry));
		list_entry(entry);
		account(entry, 1);
		control->stats[priority].loads++;
	}
	LWLockRelease(lock);
	return entry ? (char *) (entry + 1) : NULL;
}

void
hb_cache_publish(char *data)
{
	pg_write_barrier();
	((Entry *) data - 1)->ready = true;
}

bool
hb_cache_put(HbCacheKey key, HbSlice data, HbCachePriority priority)
{
	char *room = hb_cache_reserve(key, data.len, priority, HB_DOUBT_NEVER);

	if (room == NULL)
		return false;
	hb_cache_publish(memcpy(room, data.data, data.len));
	hb_cache_release(room);
	return true;
}

void
hb_cache_evict(bool (*doomed)(HbCacheKey key, void *arg), void *arg)
{
	for (int i = 0; i < nsegments; i++)
	{
		Entry *entry;

		LWLockAcquire(lock, LW_EXCLUSIVE);
		for (uint32 offset = 0; offset < segments[i].used; offset += entry->size)
		{
			entry = (Entry *) (memory + i * SEGMENT_BYTES + offset);
			if (entry->listed && doomed(entry->key, arg))
				evict_entry(entry);
		}
		LWLockRelease(lock);
	}
}

HbCacheStats
hb_cache_stats(HbCachePriority priority)
{
	HbCacheStats stats;

	report_hits();
	LWLockAcquire(lock, LW_SHARED);
	stats = control->stats[priority];
	LWLockRelease(lock);
	stats.share = (int64) (nsegments * SEGMENT_BYTES / 4 * quarters[priority]);
	stats.hits = (int64) pg_atomic_read_u64(&control->hits[priority]);
	return stats;
}

/* Lay the parts out from base, if there is one, and return their size. */
static Size
lay_out(char *base)
{
	Size at_segments = CACHELINEALIGN(sizeof(Control));
	Size at_slots;
	Size at_ghosts;
	Size at_memory;

	nsegments = (int) ((size_t) hb_block_cache_size * 1024 / SEGMENT_BYTES);
	nslots = nsegments * (SEGMENT_BYTES / MIN_ENTRY_BYTES);
	at_slots = at_segments + nsegments * sizeof(Segment);
	at_ghosts = at_slots + nslots * sizeof(pg_atomic_uint64);
	at_memory = at_ghosts + nslots / SLOTS_PER_GHOST * sizeof(uint32);
	if (base)
	{
		control = (Control *) base;
		segments = (Segment *) (base + at_segments);
		slots = (pg_atomic_uint64 *) (base + at_slots);
		ghosts = (uint32 *) (base + at_ghosts);
		memory = base + at_memory;
	}
	return at_memory + nsegments * SEGMENT_BYTES;
}

static Size
cache_size(void)
{
	return lay_out(NULL);
}

static void
cache_attach(void *base, LWLockPadded *locks, bool fresh)
{
	lock = &locks[0].lock;
	base = hb_huge_replace(base, cache_size());
	lay_out(base);
	if (!fresh)
		return;
	memset(base, 0, memory - (char *) base);
	for (int i = 0; i < HB_CACHE_PRIORITIES; i++)
		pg_atomic_init_u64(&control->hits[i], 0);
	for (int i = 0; i < nsegments; i++)
		pg_atomic_init_u32(&segments[i].pins, 0);
	for (uint32 i = 0; i < nslots; i++)
		pg_atomic_init_u64(&slots[i], 0);
}

void
hb_cache_init(void)
{
	static const HbSharedArea area = {"hbase_block_cache", 1, cache_size, cache_attach};

	hb_shmem_register(&area);
	RegisterXactCallback(at_transaction_end, NULL);
}
