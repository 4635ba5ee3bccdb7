/*
 * handles.c
 *		What a ctid stands for, until the transaction ends.
 *
 * A key does not fit in six bytes, so a ctid is a serial number, and the backend
 * remembers which key it gave that to.
 *
 * Invariant: a number that was not given out in this transaction finds nothing.
 * The server has one counter for all, which starts at random, so that goes for
 * those of other sessions and of other servers too.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "common/hashfn.h"
#include "fdw/handles.h"
#include "pages/meta.h"
#include "pages/shmem.h"
#include "port/atomics.h"
#include "store/arena.h"
#include "utils/guc.h"
#include "utils/memutils.h"

/* Offsets start at 1, and stay clear of the values that core reserves. */
#define OFFSET_BITS 15
#define NUMBER_MASK ((UINT64CONST(1) << (32 + OFFSET_BITS)) - 1)

typedef struct Handle
{
	uint64 number;
	Oid relid;
	CommandId version;
	HbSlice key;
} Handle;

/* An element of the hash table. */
typedef struct Place
{
	uint32 position; /* in Handles.all */
	uint32 hash;
	char status;
} Place;

typedef struct Handles
{
	MemoryContext context;
	MemoryContextCallback on_free;
	Handle *all; /* by ascending number; the one after the last is scratch */
	uint32 count;
	uint32 capacity;
	struct places_hash *places;
	HbArena keys;
} Handles;

static int ctid_memory;
static pg_atomic_uint64 *counter;
static Handles *handles; /* NULL until the transaction has one */

static uint32
hash_handle(const Handle *handle)
{
	return hash_combine(murmurhash32(handle->relid ^ handle->version),
						hash_bytes((const unsigned char *) handle->key.data,
								   (int) handle->key.len));
}

static bool
same_row(const Handle *a, const Handle *b)
{
	return a->relid == b->relid && a->version == b->version &&
		   hb_slice_equal(a->key, b->key);
}

#define SH_PREFIX places
#define SH_ELEMENT_TYPE Place
#define SH_KEY_TYPE uint32
#define SH_KEY position
#define SH_HASH_KEY(table, i) hash_handle(&handles->all[i])
#define SH_EQUAL(table, i, j) same_row(&handles->all[i], &handles->all[j])
#define SH_STORE_HASH
#define SH_GET_HASH(table, place) (place)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static void
forget_handles(void *arg)
{
	handles = NULL;
}

static void
create_handles(void)
{
	MemoryContext context = AllocSetContextCreate(TopTransactionContext, "hbase_fdw ctids",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Handles *new = palloc0(sizeof(Handles));

	new->context = context;
	new->capacity = 16;
	new->all = palloc(new->capacity * sizeof(Handle));
	new->places = places_create(context, new->capacity, NULL);
	hb_arena_init(&new->keys);
	new->on_free.func = forget_handles;
	MemoryContextRegisterResetCallback(context, &new->on_free);
	MemoryContextSwitchTo(caller);
	handles = new;
}

static void
check_room(void)
{
	/* The leader would not know of it. */
	if (IsParallelWorker())
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot read the ctid of an hbase_fdw table in a parallel worker"),
				errhint("Mark the function that reads it PARALLEL RESTRICTED."));
	if (MemoryContextMemAllocated(handles->context, false) > (Size) ctid_memory * 1024)
		ereport(ERROR,
				errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("transaction has read the ctid of too many rows"),
				errdetail("The keys of %u rows fill \"hbase.ctid_memory\".", handles->count),
				errhint("Change fewer rows in one transaction, or raise the setting."));
	if (handles->count + 1 == handles->capacity)
	{
		handles->all = repalloc_huge(handles->all, sizeof(Handle) * 2 * handles->capacity);
		handles->capacity *= 2;
	}
}

/* Keep the scratch element.  An error leaves it out of the hash table. */
static void
add_handle(uint32 hash)
{
	Handle *handle;
	bool found;

	check_room();
	handle = &handles->all[handles->count];
	handle->key = hb_arena_copy(&handles->keys, handle->key);
	handle->number = pg_atomic_fetch_add_u64(counter, 1);
	places_insert_hash(handles->places, handles->count, hash, &found);
	handles->count++;
}

ItemPointerData
hb_handle_get(Oid relid, HbSlice key, CommandId version)
{
	ItemPointerData tid;
	const Place *place;
	uint32 position;
	uint32 hash;
	uint64 number;

	if (handles == NULL)
		create_handles();
	position = handles->count;
	handles->all[position] = (Handle){.relid = relid, .version = version, .key = key};
	hash = hash_handle(&handles->all[position]);
	place = places_lookup_hash(handles->places, position, hash);
	if (place != NULL)
		position = place->position;
	else
		add_handle(hash);

	number = handles->all[position].number;
	ItemPointerSet(&tid, (BlockNumber) (number >> OFFSET_BITS),
				   number % (1 << OFFSET_BITS) + 1);
	return tid;
}

static int
compare_numbers(const void *number, const void *handle)
{
	uint64 a = *(const uint64 *) number;
	uint64 b = ((const Handle *) handle)->number;

	return (a > b) - (a < b);
}

bool
hb_handle_key(Oid relid, ItemPointer tid, HbSlice *key)
{
	uint64 block = ItemPointerGetBlockNumberNoCheck(tid);
	uint32 offset = ItemPointerGetOffsetNumberNoCheck(tid) - 1;
	uint64 number = block << OFFSET_BITS | offset;
	const Handle *handle;

	if (handles == NULL || handles->count == 0 || offset >> OFFSET_BITS != 0)
		return false;

	/* Restore the bits that did not fit. */
	number = handles->all[0].number + ((number - handles->all[0].number) & NUMBER_MASK);
	handle =
		bsearch(&number, handles->all, handles->count, sizeof(Handle), compare_numbers);
	if (handle == NULL || handle->relid != relid)
		return false;
	*key = handle->key;
	return true;
}

static Size
counter_size(void)
{
	return sizeof(pg_atomic_uint64);
}

static void
attach_counter(void *memory, LWLockPadded *locks, bool fresh)
{
	counter = memory;
	if (fresh)
		pg_atomic_init_u64(counter, hb_random_id() & NUMBER_MASK);
}

void
hb_handles_init(void)
{
	static const HbSharedArea area = {"hbase_ctid", 0, counter_size, attach_counter};

	DefineCustomIntVariable("hbase.ctid_memory",
							"Sets the memory in which a transaction remembers the rows whose ctid it has read.",
							NULL, &ctid_memory, 256 * 1024, 64, 16 * 1024 * 1024,
							PGC_USERSET, GUC_UNIT_KB, NULL, NULL, NULL);
	hb_shmem_register(&area);
}
