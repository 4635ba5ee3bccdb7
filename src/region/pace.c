/*
 * pace.c
 *		What a writer does about the work that it causes.
 *
 * It seals a full memstore and leaves the rest to workers.  If they fall
 * behind, it slows down in proportion to what it writes.  At a hard limit it
 * does the least that gets it going again: it sees one segment flushed, or
 * merges a region's smallest files.  It never waits for another's compaction.
 * Without workers it does everything itself.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pages/progress.h"
#include "region/flush.h"
#include "region/traffic.h"
#include "region/upkeep.h"
#include "utils/timestamp.h"

/* When the pool is full, a smaller memstore is not worth a store file. */
#define MIN_SQUEEZED_BYTES 65536

/* The hard limit on a tree's memstores, in flush sizes. */
#define MAX_BACKLOG 3

/* The gentlest pace, in bytes a microsecond, and the longest sleep. */
#define PACE 16.0
#define MAX_SLEEP_MS 100

/* A tree's log, as a writer found it and with what that added. */
typedef struct Backlog
{
	uint64 oldest_rank;
	uint64 tail_rank;
	uint64 tail_bytes;
	uint64 sealed_bytes;
	bool squeezed;
	int excess_depth; /* beyond blocking_store_files */
} Backlog;

static Backlog
measure_backlog(const HbView *view, size_t appended)
{
	Backlog backlog = {
		.oldest_rank = view->meta.segments[0].rank,
		.tail_rank = hb_meta_tail(&view->meta)->rank,
		.excess_depth = view->meta.depth - view->table->layout->compaction.blocking_files,
	};

	for (int i = 0; i < view->meta.nsegments; i++)
	{
		const HbMemstore *memstore = view->memstores[i].memstore;

		backlog.sealed_bytes += backlog.tail_bytes;
		backlog.tail_bytes = memstore ? memstore->bytes : 0;
		backlog.squeezed |= view->memstores[i].squeezed;
	}
	backlog.tail_bytes += appended;
	backlog.squeezed &= backlog.sealed_bytes + backlog.tail_bytes >= MIN_SQUEEZED_BYTES;
	return backlog;
}

bool
hb_flush_would_relieve(const HbView *view)
{
	return measure_backlog(view, 0).squeezed;
}

/* The size at which a table's memstores are flushed. */
static uint64
flush_size(const HbLayout *layout)
{
	uint64 pool = (uint64) hb_memstore_size * 1024;

	return layout->auto_maintenance ?
			   Min((uint64) layout->memstore_flushsize, pool / 4) :
			   pool / 2;
}

static void
count_stall(const HbTable *table, TimestampTz started)
{
	hb_tally_add(table->store, HB_TALLY_STALL, GetCurrentTimestamp() - started);
}

static void
stall_for_flush(const HbTable *table, uint64 rank)
{
	TimestampTz started = GetCurrentTimestamp();

	hb_flush_through(table, rank);
	hb_upkeep_after_flush(table);
	count_stall(table, started);
}

static void
stall_for_compaction(const HbTable *table)
{
	TimestampTz started = GetCurrentTimestamp();

	hb_upkeep_after_flush(table);
	count_stall(table, started);
}

static void
retire_tail(const HbTable *table, const Backlog *backlog, uint64 limit)
{
	bool sealed = hb_flush_seal(table, backlog->tail_rank);

	if (!hb_upkeep_delegate(table, HB_JOB_FLUSH))
		stall_for_flush(table, backlog->tail_rank);
	else if (!sealed ||
			 (backlog->sealed_bytes > 0 &&
			  backlog->sealed_bytes + backlog->tail_bytes >= MAX_BACKLOG * limit))
		stall_for_flush(table, backlog->oldest_rank);
	else if (backlog->excess_depth > 0)
		stall_for_compaction(table);
}

/* Each step of excess halves the pace.  Sleeps are saved up to be worth it. */
static void
slow_down(const HbTable *table, size_t appended, int excess, HbJobKind remedy)
{
	static double owed_ms;
	TimestampTz started;

	owed_ms += (double) appended * (1 << Min(excess - 1, 10)) / PACE / 1000;
	if (owed_ms < 1)
		return;
	started = GetCurrentTimestamp();
	if (hb_upkeep_delegate(table, remedy))
		hb_wait(HB_WAIT_PACE, (long) Min(owed_ms, MAX_SLEEP_MS));
	else
	{
		hb_flush_sealed(table);
		hb_upkeep_after_flush(table);
	}
	owed_ms = 0;
	count_stall(table, started);
}

/* Have the largest memstores flushed, in whatever database. */
static void
relieve_pool(void)
{
	List *victims = hb_mempool_choose_victims();
	ListCell *cell;

	foreach(cell, victims)
	{
		const HbVictim *victim = lfirst(cell);

		(void) hb_worker_request(victim->dbid, victim->storeid, HB_JOB_FLUSH);
	}
	list_free_deep(victims);
}

void
hb_flush_after_write(HbView *view, size_t appended)
{
	const HbTable *table = view->table;
	Backlog backlog = measure_backlog(view, appended);
	uint64 limit = flush_size(table->layout);

	hb_view_close(view);
	relieve_pool();
	if (backlog.squeezed)
		stall_for_flush(table, backlog.tail_rank);
	else if (backlog.tail_bytes >= limit)
		retire_tail(table, &backlog, limit);
	else if (!table->layout->auto_maintenance)
		return;
	else if (backlog.excess_depth > 0)
		slow_down(table, appended, backlog.excess_depth, HB_JOB_COMPACT);
	else if (backlog.sealed_bytes >= limit + limit / 2)
		slow_down(table, appended, 1, HB_JOB_FLUSH);
}

/* A load seals the tail, and a segment that is left holds compaction back. */
void
hb_flush_after_load(const HbTable *table)
{
	HbMeta meta;

	if (hb_meta_read(hb_tree(table), &meta) && meta.nsegments > 1 &&
		(meta.nsegments > HB_MAX_SEGMENTS / 2 ||
		 (table->layout->auto_maintenance && !hb_upkeep_delegate(table, HB_JOB_FLUSH))))
		hb_flush_sealed(table);
	hb_upkeep_after_flush(table);
}
