/*
 * traffic.c
 *		What was done to each region and each store since the server started.
 *
 * A hash table without locks.  A region that finds its bucket full takes the
 * place of the least busy one there, which is how dropped tables leave.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "pages/shmem.h"
#include "port/atomics.h"
#include "region/traffic.h"
#include "utils/rel.h"

#define BUCKETS 4096
#define WAYS 8

typedef struct Counters
{
	pg_atomic_uint64 key;
	pg_atomic_uint64 counts[HB_TRAFFIC_KINDS];
} Counters;

static Counters *table;

static uint64
busyness(Counters *counters)
{
	return pg_atomic_read_u64(&counters->counts[HB_READS]) +
		   pg_atomic_read_u64(&counters->counts[HB_WRITES]);
}

static Counters *
find_counters(uint64 store, int64 region, bool create)
{
	uint64 key = store + region;
	Counters *bucket = &table[key % BUCKETS * WAYS];
	Counters *idlest = bucket;

	for (int i = 0; i < WAYS; i++)
	{
		if (pg_atomic_read_u64(&bucket[i].key) == key)
			return &bucket[i];
		if (busyness(&bucket[i]) < busyness(idlest))
			idlest = &bucket[i];
	}
	if (!create)
		return NULL;
	for (int kind = 0; kind < HB_TRAFFIC_KINDS; kind++)
		pg_atomic_write_u64(&idlest->counts[kind], 0);
	pg_atomic_write_u64(&idlest->key, key);
	return idlest;
}

void
hb_traffic_count(uint64 store, int64 region, HbTraffic kind, int64 amount)
{
	pg_atomic_fetch_add_u64(&find_counters(store, region, true)->counts[kind], amount);
}

int64
hb_traffic_get(uint64 store, int64 region, HbTraffic kind)
{
	Counters *counters = find_counters(store, region, false);

	return counters ? (int64) pg_atomic_read_u64(&counters->counts[kind]) : 0;
}

/* A tally takes the place of a region, with its count and sum as the traffic. */
static uint64
tally_key(Relation store)
{
	return hash_bytes_uint32_extended(RelationGetRelid(store), MyDatabaseId);
}

void
hb_tally_add(Relation store, HbTallyKind kind, int64 amount)
{
	hb_traffic_count(tally_key(store), kind, HB_READS, 1);
	hb_traffic_count(tally_key(store), kind, HB_WRITES, amount);
}

HbTally
hb_tally_get(Relation store, HbTallyKind kind)
{
	return (HbTally){hb_traffic_get(tally_key(store), kind, HB_READS),
					 hb_traffic_get(tally_key(store), kind, HB_WRITES)};
}

static Size
traffic_size(void)
{
	return sizeof(Counters) * BUCKETS * WAYS;
}

static void
traffic_attach(void *memory, LWLockPadded *locks, bool fresh)
{
	table = memory;
	for (int i = 0; fresh && i < BUCKETS * WAYS; i++)
	{
		pg_atomic_init_u64(&table[i].key, 0);
		for (int kind = 0; kind < HB_TRAFFIC_KINDS; kind++)
			pg_atomic_init_u64(&table[i].counts[kind], 0);
	}
}

void
hb_traffic_init(void)
{
	static const HbSharedArea area = {"hbase_traffic", 0, traffic_size, traffic_attach};

	hb_shmem_register(&area);
}
