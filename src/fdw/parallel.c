/*
 * parallel.c
 *		One scan shared among the processes of a parallel query.
 *
 * The leader cuts the table into pieces, and each process claims one after
 * another, in key order.  Each has a view of its own, perhaps of a later
 * generation.  That is right because pieces are ranges of keys, and every view
 * has all that the query's snapshot sees.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "fdw/exec.h"
#include "fdw/parallel.h"
#include "miscadmin.h"
#include "region/insert.h"
#include "region/pieces.h"
#include "storage/spin.h"

#define MAX_CUTS 4096

typedef struct Shared
{
	pg_atomic_uint32 next_piece;
	slock_t lock;
	HbScanStats stats; /* of the workers that have finished; under the lock */
	int ncuts;

	/* Where each cut starts, then where the last ends.  Their bytes follow. */
	uint32 offsets[FLEXIBLE_ARRAY_MEMBER];
} Shared;

struct HbParallel
{
	Shared *shared; /* NULL once the scan was shut down */
	HbRange *claimed;
	int capacity;

	/* In the leader */
	HbPieces pieces;
	int64 nblocks; /* the table's, summed over the scans */
	HbScanStats workers;
};

static ExecutorStart_hook_type next_executor_start;

static HbSlice
cut_key(const Shared *shared, int cut)
{
	return hb_slice((const char *) shared + shared->offsets[cut],
					shared->offsets[cut + 1] - shared->offsets[cut]);
}

HbRangeSet
hb_parallel_claim(HbParallel *parallel, HbRangeSet ranges)
{
	Shared *shared = parallel->shared;
	HbRangeSet claimed = {0};
	uint32 number;

	if (ranges.count > parallel->capacity)
	{
		parallel->claimed =
			repalloc_huge(parallel->claimed, sizeof(HbRange) * ranges.count);
		parallel->capacity = ranges.count;
	}
	claimed.ranges = parallel->claimed;

	while (claimed.count == 0 &&
		   (number = pg_atomic_fetch_add_u32(&shared->next_piece, 1)) <= shared->ncuts)
	{
		HbRange piece = {number > 0 ? cut_key(shared, number - 1) : hb_slice("", 0),
						 number < shared->ncuts ? cut_key(shared, number) :
												  hb_slice(NULL, 0)};

		CHECK_FOR_INTERRUPTS();
		for (int i = 0;
			 i < ranges.count && hb_before_stop(ranges.ranges[i].start, piece.stop); i++)
		{
			HbRange both = hb_range_intersect(ranges.ranges[i], piece);

			if (!hb_range_is_empty(&both))
				claimed.ranges[claimed.count++] = both;
		}
	}
	return claimed;
}

void
hb_parallel_add_stats(const HbParallel *parallel, HbScanStats *stats)
{
	hb_stats_add(stats, &parallel->workers);
	stats->blocks_skipped = Max(parallel->nblocks - stats->blocks_read, 0);
}

static HbSource *
source_of(ForeignScanState *node)
{
	return &((HbExecState *) node->fdw_state)->source;
}

static HbParallel *
parallel_of(ForeignScanState *node)
{
	HbSource *source = source_of(node);
	MemoryContext context = node->ss.ps.state->es_query_cxt;

	if (source->parallel == NULL)
	{
		source->parallel = MemoryContextAllocZero(context, sizeof(HbParallel));
		source->parallel->claimed = MemoryContextAlloc(context, 0);
	}
	return source->parallel;
}

static Size
header_size(int ncuts)
{
	return offsetof(Shared, offsets) + sizeof(uint32) * (ncuts + 1);
}

static Size
estimate_shared(ForeignScanState *node, ParallelContext *context)
{
	HbPieces *pieces = &parallel_of(node)->pieces;
	Size size;

	*pieces = hb_table_pieces(&source_of(node)->hrel->table, MAX_CUTS);
	size = header_size(pieces->ncuts);
	for (int i = 0; i < pieces->ncuts; i++)
		size += pieces->cuts[i].len;
	return size;
}

static void
initialize_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	HbParallel *parallel = parallel_of(node);
	const HbPieces *pieces = &parallel->pieces;
	Shared *shared = memory;

	pg_atomic_init_u32(&shared->next_piece, 0);
	SpinLockInit(&shared->lock);
	shared->stats = (HbScanStats){0};
	shared->ncuts = pieces->ncuts;
	shared->offsets[0] = header_size(pieces->ncuts);
	for (int i = 0; i < pieces->ncuts; i++)
	{
		memcpy((char *) shared + shared->offsets[i], pieces->cuts[i].data,
			   pieces->cuts[i].len);
		shared->offsets[i + 1] = shared->offsets[i] + pieces->cuts[i].len;
	}
	parallel->shared = shared;
	parallel->nblocks += pieces->nblocks;
}

static void
reinitialize_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	HbParallel *parallel = parallel_of(node);

	parallel->shared = memory;
	parallel->nblocks += parallel->pieces.nblocks;
	pg_atomic_write_u32(&parallel->shared->next_piece, 0);
}

static void
attach_worker(ForeignScanState *node, shm_toc *toc, void *memory)
{
	parallel_of(node)->shared = memory;
}

/* Pass the workers' figures to the leader while the shared memory is still there. */
static void
shut_down(ForeignScanState *node)
{
	const HbSource *source = source_of(node);
	HbParallel *parallel = source->parallel;
	HbScanStats own = {0};

	if (parallel == NULL || parallel->shared == NULL)
		return;
	if (source->scan != NULL)
		own = hb_scan_stats(source->scan);

	SpinLockAcquire(&parallel->shared->lock);
	if (IsParallelWorker())
		hb_stats_add(&parallel->shared->stats, &own);
	else
		hb_stats_add(&parallel->workers, &parallel->shared->stats);
	SpinLockRelease(&parallel->shared->lock);
	parallel->shared = NULL;
}

static bool
is_parallel_safe(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	return true;
}

void
hb_parallel_routines(FdwRoutine *routine)
{
	routine->IsForeignScanParallelSafe = is_parallel_safe;
	routine->EstimateDSMForeignScan = estimate_shared;
	routine->InitializeDSMForeignScan = initialize_shared;
	routine->ReInitializeDSMForeignScan = reinitialize_shared;
	routine->InitializeWorkerForeignScan = attach_worker;
	routine->ShutdownForeignScan = shut_down;
}

/*
 * Workers cannot see the rows that the leader has buffered, and nothing can be
 * written once they run.  A function in the query may read any table.
 */
static void
publish_before_workers(QueryDesc *query, int eflags)
{
	if (query->plannedstmt->parallelModeNeeded && !IsInParallelMode() &&
		query->snapshot != NULL)
		hb_insert_publish_pending(NULL, query->snapshot->curcid);
	if (next_executor_start != NULL)
		next_executor_start(query, eflags);
	else
		standard_ExecutorStart(query, eflags);
}

void
hb_parallel_init(void)
{
	next_executor_start = ExecutorStart_hook;
	ExecutorStart_hook = publish_before_workers;
}
