/*
 * mempool.c
 *		The memstores in shared memory.
 *
 * Locks: a memstore's lock, then the pool's.  Neither is held while the
 * log is read.  The pool's lock, shared, is enough to pin a memstore.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pages/shmem.h"
#include "storage/shmem.h"
#include "store/log.h"
#include "store/mempool.h"
#include "utils/freepage.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#define MAX_MEMSTORES 4096
#define MEMSTORE_LOCKS 32

/* A memstore grows by a quarter, within these bounds. */
#define MIN_CHUNK 8192
#define MAX_CHUNK (256 * 1024)

/* Victims are chosen at most this often. */
#define CHOICE_INTERVAL_MS 20

/* A memstore below this share of the pool is not worth a store file. */
#define MIN_VICTIM_SHARE 2048

typedef struct Chunk
{
	struct Chunk *next;
	Size npages;
} Chunk;

typedef struct MemstoreKey
{
	uint64 store;
	uint64 rank;
} MemstoreKey;

typedef struct Slot
{
	MemstoreKey key;
	Oid dbid;
	Oid storeid;
	pg_atomic_uint32 pins;
	bool flushable;
	bool victim;
	bool discarded;
	TimestampTz last_used;
	Chunk *chunks;
	MemoryContext context; /* instead of chunks, if it is private */

	uint64 added;			  /* offset in the segment after the last record */
	pg_atomic_uint64 batched; /* and after the last whole batch */
	HbMemstore memstore;
} Slot;

typedef struct Pool
{
	FreePageManager pages; /* they are numbered from the pool's start */
	Size used;			   /* bytes in chunks */
	TimestampTz victims_chosen;
} Pool;

int hb_memstore_size;
double hb_memstore_lower_limit;

static Pool *pool;
static HTAB *slots;
static LWLock *pool_lock;
static LWLockPadded *memstore_locks;

static void
init_slot(Slot *slot, MemstoreKey key)
{
	memset(slot, 0, sizeof(*slot));
	slot->key = key;
	slot->dbid = MyDatabaseId;
	slot->memstore.lock = &memstore_locks[(key.store + key.rank) % MEMSTORE_LOCKS].lock;
	pg_atomic_init_u32(&slot->pins, 0);
	pg_atomic_init_u64(&slot->batched, 0);
}

/* Needs the pool's lock, exclusively. */
static void
discard_slot(Slot *slot)
{
	/* Pairs with unpin: one of us sees what the other did. */
	slot->discarded = true;
	pg_memory_barrier();
	if (pg_atomic_read_u32(&slot->pins) > 0)
		return;

	while (slot->chunks)
	{
		Chunk *chunk = slot->chunks;

		slot->chunks = chunk->next;
		pool->used -= chunk->npages * FPM_PAGE_SIZE;
		FreePageManagerPut(&pool->pages,
						   ((char *) chunk - (char *) pool) / FPM_PAGE_SIZE,
						   chunk->npages);
	}
	hash_search(slots, &slot->key, HASH_REMOVE, NULL);
}

/* Evict the least recently used memstore; false if all are pinned. */
static bool
evict(void)
{
	HASH_SEQ_STATUS status;
	Slot *slot;
	Slot *victim = NULL;

	hash_seq_init(&status, slots);
	while ((slot = hash_seq_search(&status)) != NULL)
		if (pg_atomic_read_u32(&slot->pins) == 0 &&
			(victim == NULL || slot->last_used < victim->last_used))
			victim = slot;
	if (victim)
		discard_slot(victim);
	return victim != NULL;
}

void
hb_mempool_discard(uint64 store, uint64 rank)
{
	MemstoreKey key = {store, rank};
	Slot *slot;

	LWLockAcquire(pool_lock, LW_EXCLUSIVE);
	slot = hash_search(slots, &key, HASH_FIND, NULL);
	if (slot)
		discard_slot(slot);
	LWLockRelease(pool_lock);
}

void
hb_mempool_forget_database(Oid dbid)
{
	HASH_SEQ_STATUS status;
	Slot *slot;

	LWLockAcquire(pool_lock, LW_EXCLUSIVE);
	hash_seq_init(&status, slots);
	while ((slot = hash_seq_search(&status)) != NULL)
		if (slot->dbid == dbid)
			discard_slot(slot);
	LWLockRelease(pool_lock);
}

static void
unpin(void *arg)
{
	Slot *slot = arg;
	MemstoreKey key = slot->key;

	/* If the slot is reused in between, we merely evict a memstore early. */
	if (pg_atomic_sub_fetch_u32(&slot->pins, 1) == 0 && slot->discarded)
		hb_mempool_discard(key.store, key.rank);
}

/* Find or create the slot; NULL if all slots are pinned. */
static Slot *
pin(MemstoreKey key)
{
	Slot *slot;

	LWLockAcquire(pool_lock, LW_SHARED);
	slot = hash_search(slots, &key, HASH_FIND, NULL);
	if (slot == NULL)
	{
		bool found;

		LWLockRelease(pool_lock);
		LWLockAcquire(pool_lock, LW_EXCLUSIVE);
		if (hash_get_num_entries(slots) < MAX_MEMSTORES || evict())
		{
			slot = hash_search(slots, &key, HASH_ENTER, &found);
			if (!found)
				init_slot(slot, key);
		}
	}
	if (slot)
	{
		pg_atomic_add_fetch_u32(&slot->pins, 1);
		slot->last_used = GetCurrentStatementStartTimestamp();
	}
	LWLockRelease(pool_lock);
	return slot;
}

static Chunk *
take_chunk(Slot *slot, Size size, bool *squeezed)
{
	Size npages = fpm_size_to_pages(size);
	Size first;
	Chunk *chunk = NULL;

	LWLockAcquire(pool_lock, LW_EXCLUSIVE);
	do
	{
		if (FreePageManagerGet(&pool->pages, npages, &first))
		{
			chunk = (Chunk *) ((char *) pool + first * FPM_PAGE_SIZE);
			*chunk = (Chunk){slot->chunks, npages};
			slot->chunks = chunk;
			pool->used += npages * FPM_PAGE_SIZE;
			break;
		}
		*squeezed = true;
	} while (size / 1024 < (Size) hb_memstore_size / 2 && evict());
	LWLockRelease(pool_lock);
	return chunk;
}

static bool
make_room(Slot *slot, size_t need, bool *squeezed)
{
	HbMemstore *memstore = &slot->memstore;
	Size size;
	Chunk *chunk;

	if (need <= memstore->nfree)
		return true;
	size = Max(Min(memstore->bytes / 4, MAX_CHUNK), MIN_CHUNK);
	size = TYPEALIGN(FPM_PAGE_SIZE, Max(size, need + sizeof(Chunk)));
	chunk = slot->context ? MemoryContextAlloc(slot->context, size) :
							take_chunk(slot, size, squeezed);
	if (chunk == NULL)
		return false;
	memstore->free = (char *) (chunk + 1);
	memstore->nfree = size - sizeof(Chunk);
	memstore->bytes += size;
	return true;
}

/*
 * Several backends may do this at once.  Each reads the records in order and
 * adds those that no other has.  False if the pool ran out of room.
 */
static bool
catch_up(Slot *slot, Relation rel, const HbSegment *segment, bool *squeezed)
{
	LWLock *lock = slot->memstore.lock;
	uint64 start = pg_atomic_read_u64(&slot->batched);
	HbLogReader log;
	bool room = true;

	pg_read_barrier();
	if (start >= segment->size)
		return true;

	hb_log_open(&log, rel, segment, start);
	log.stop_at_damage = hb_salvage;
	while (room && hb_log_next(&log))
	{
		LWLockAcquire(lock, LW_EXCLUSIVE);
		if (log.end > slot->added &&
			(room = make_room(slot, hb_memstore_need(&slot->memstore, log.record),
							  squeezed)))
		{
			hb_memstore_add(&slot->memstore, log.record, &log.stamp);
			slot->added = log.end;
			pg_write_barrier();
			if (log.end == log.batch_end)
				pg_atomic_write_u64(&slot->batched, log.end);
		}
		LWLockRelease(lock);
	}
	hb_log_close(&log);
	return room;
}

static void
free_private(void *arg)
{
	MemoryContextDelete(arg);
}

HbMemstoreRef
hb_mempool_get(Relation rel, uint64 store, const HbSegment *segment, bool flushable)
{
	MemstoreKey key = {store, segment->rank};
	HbMemstoreRef ref = {.resource = hb_resource_create()};
	Slot *slot = pin(key);

	if (slot)
	{
		hb_resource_arm(ref.resource, unpin, slot);
		slot->storeid = RelationGetRelid(rel);
		slot->flushable = flushable;
	}
	if (slot == NULL || !catch_up(slot, rel, segment, &ref.squeezed))
	{
		MemoryContext context;

		hb_resource_release(ref.resource);
		ref.resource = hb_resource_create();
		context = AllocSetContextCreate(TopMemoryContext, "hbase_fdw private memstore",
										ALLOCSET_DEFAULT_SIZES);
		hb_resource_arm(ref.resource, free_private, context);

		slot = MemoryContextAlloc(context, sizeof(Slot));
		init_slot(slot, key);
		slot->context = context;
		ref.squeezed = true;
		catch_up(slot, rel, segment, &ref.squeezed);
	}

	/* Salvage may find nothing of use, and readers expect a key. */
	if (unlikely(slot->memstore.nkeys == 0))
		hb_resource_release(ref.resource);
	else
		ref.memstore = &slot->memstore;
	return ref;
}

static Size
pool_size(void)
{
	return mul_size(hb_memstore_size, 1024);
}

static int
compare_sizes(const ListCell *a, const ListCell *b)
{
	uint64 x = ((Slot *) lfirst(a))->memstore.bytes;
	uint64 y = ((Slot *) lfirst(b))->memstore.bytes;

	return (x < y) - (x > y);
}

/* Needs the pool's lock, exclusively. */
static List *
mark_victims(int64 excess)
{
	HASH_SEQ_STATUS status;
	List *candidates = NIL;
	List *victims = NIL;
	Slot *slot;

	hash_seq_init(&status, slots);
	while ((slot = hash_seq_search(&status)) != NULL)
		if (slot->flushable && !slot->discarded &&
			slot->memstore.bytes >= pool_size() / MIN_VICTIM_SHARE)
			candidates = lappend(candidates, slot);
	list_sort(candidates, compare_sizes);
	for (int i = 0; i < list_length(candidates) && excess > 0; i++)
	{
		HbVictim *victim = palloc(sizeof(HbVictim));

		slot = list_nth(candidates, i);
		slot->victim = true;
		excess -= (int64) slot->memstore.bytes;
		*victim = (HbVictim){slot->dbid, slot->storeid};
		victims = lappend(victims, victim);
	}
	list_free(candidates);
	return victims;
}

/* Starting halfway from the lower limit to full leaves room to go on writing. */
List *
hb_mempool_choose_victims(void)
{
	double lower = hb_memstore_lower_limit * (double) pool_size();
	List *victims;
	TimestampTz now;

	if (likely((double) pool->used <= (lower + (double) pool_size()) / 2))
		return NIL;
	now = GetCurrentTimestamp();
	if (llabs(now - pool->victims_chosen) < CHOICE_INTERVAL_MS * 1000)
		return NIL;
	LWLockAcquire(pool_lock, LW_EXCLUSIVE);
	pool->victims_chosen = now;
	victims = mark_victims((int64) ((double) pool->used - lower));
	LWLockRelease(pool_lock);
	return victims;
}

bool
hb_mempool_is_victim(uint64 store, uint64 rank)
{
	MemstoreKey key = {store, rank};
	const Slot *slot;
	bool victim;

	LWLockAcquire(pool_lock, LW_SHARED);
	slot = hash_search(slots, &key, HASH_FIND, NULL);
	victim = slot && slot->victim;
	LWLockRelease(pool_lock);
	return victim;
}

static void
pool_attach(void *memory, LWLockPadded *locks, bool fresh)
{
	HASHCTL info = {.keysize = sizeof(MemstoreKey), .entrysize = sizeof(Slot)};
	Size first = fpm_size_to_pages(sizeof(Pool));

	pool = memory;
	pool_lock = &locks[MEMSTORE_LOCKS].lock;
	memstore_locks = locks;
	slots = ShmemInitHash("hbase_memstore slots", MAX_MEMSTORES, MAX_MEMSTORES,
						  &info, HASH_ELEM | HASH_BLOBS);
	if (fresh)
	{
		pool->used = 0;
		pool->victims_chosen = 0;
		FreePageManagerInitialize(&pool->pages, memory);
		FreePageManagerPut(&pool->pages, first, pool_size() / FPM_PAGE_SIZE - first);
	}
}

static Size
slots_size(void)
{
	return hash_estimate_size(MAX_MEMSTORES, sizeof(Slot));
}

void
hb_mempool_init(void)
{
	static const HbSharedArea area = {"hbase_memstore", MEMSTORE_LOCKS + 1,
									  pool_size, pool_attach, slots_size};

	hb_shmem_register(&area);
}
