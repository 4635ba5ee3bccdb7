/*
 * worker_launcher.c
 *		The process that hands jobs to workers, and starts the rounds.
 *
 * It is connected to no database.  Slow jobs never get all of the workers, so
 * a flush need not wait for a compaction, nor that for a round.  In between, it
 * gets the block cache its huge pages.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pages/huge.h"
#include "pages/progress.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "region/worker_queue.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

/* How soon to look again at jobs that could not be handed out. */
#define RETRY_MS 500

#define RESTART_SECONDS 5

/* By slot, of the workers that this process started. */
static BackgroundWorkerHandle *handles[HB_MAX_WORKERS];

/* The databases that the current round has yet to visit. */
static List *unvisited;
static TimestampTz round_started;

static BackgroundWorker
describe_process(const char *type, const char *function)
{
	BackgroundWorker process = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "hbase_fdw",
	};

	strlcpy(process.bgw_name, type, BGW_MAXLEN);
	strlcpy(process.bgw_type, type, BGW_MAXLEN);
	strlcpy(process.bgw_function_name, function, BGW_MAXLEN);
	return process;
}

void
hb_launcher_register(void)
{
	BackgroundWorker launcher = describe_process("hbase_fdw launcher", "hb_launcher_main");

	launcher.bgw_restart_time = RESTART_SECONDS;
	RegisterBackgroundWorker(&launcher);
}

static void
start_round(void)
{
	Relation rel;
	TableScanDesc scan;
	HeapTuple tuple;

	round_started = GetCurrentTimestamp();
	StartTransactionCommand();
	rel = table_open(DatabaseRelationId, AccessShareLock);
	scan = table_beginscan_catalog(rel, 0, NULL);
	while (HeapTupleIsValid(tuple = heap_getnext(scan, ForwardScanDirection)))
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);
		MemoryContext old = MemoryContextSwitchTo(TopMemoryContext);

		if (database->datallowconn && !database_is_invalid_form(database))
			unvisited = lappend_oid(unvisited, database->oid);
		MemoryContextSwitchTo(old);
	}
	table_endscan(scan);
	table_close(rel, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
}

/* One database at a time, so that many of them cannot fill the queue. */
static void
continue_round(void)
{
	for (int i = 0; i < hb_queue->njobs; i++)
		if (hb_queue->jobs[i].kind == HB_JOB_ROUND)
			return;
	if (unvisited != NIL &&
		hb_queue_add((HbJob){linitial_oid(unvisited), InvalidOid, HB_JOB_ROUND}))
		unvisited = list_delete_first(unvisited);
}

/* A worker frees its own slot, unless it never came to life. */
static void
reap_workers(void)
{
	for (int i = 0; i < HB_MAX_WORKERS; i++)
	{
		HbWorkerSlot *slot = &hb_queue->workers[i];
		pid_t pid;

		if (slot->state != HB_WORKER_FREE && slot->latch == NULL &&
			(handles[i] == NULL ||
			 GetBackgroundWorkerPid(handles[i], &pid) == BGWH_STOPPED))
			hb_queue_free_slot(slot);
	}
}

/* Each kind of job leaves a worker for each more urgent kind, if it can. */
static bool
may_start(const HbJob *job, TimestampTz now)
{
	int busy[HB_JOB_ROUND + 1] = {0}; /* with that kind, or a slower one */

	if (job->not_before > now)
		return false;
	for (const HbWorkerSlot *slot = hb_queue->workers;
		 slot < hb_queue->workers + HB_MAX_WORKERS; slot++)
	{
		if (slot->state != HB_WORKER_BUSY)
			continue;

		/* Only compactions can share a store: they take different regions. */
		if (job->kind != HB_JOB_COMPACT && hb_same_job(&slot->job, job))
			return false;
		for (int kind = 0; kind <= (int) slot->job.kind; kind++)
			busy[kind]++;
	}
	for (int kind = 0; kind <= (int) job->kind; kind++)
		if (busy[kind] >= Max(hb_max_workers - kind, 1))
			return false;
	return true;
}

/* A slot in this state; with a database, one whose worker is in it. */
static HbWorkerSlot *
find_slot(HbWorkerState state, Oid dbid)
{
	for (HbWorkerSlot *slot = hb_queue->workers;
		 slot < hb_queue->workers + HB_MAX_WORKERS; slot++)
		if (slot->state == state && (!OidIsValid(dbid) || slot->job.dbid == dbid))
			return slot;
	return NULL;
}

static int
count_workers(void)
{
	int count = 0;

	for (int i = 0; i < HB_MAX_WORKERS; i++)
		count += hb_queue->workers[i].state != HB_WORKER_FREE;
	return count;
}

/* NULL if we have all that we may, or the server has no process to spare. */
static HbWorkerSlot *
start_worker(void)
{
	BackgroundWorker worker = describe_process("hbase_fdw worker", "hb_worker_main");
	int count = count_workers();
	int number;

	if (count >= hb_max_workers)
		return NULL;
	number = (int) (find_slot(HB_WORKER_FREE, InvalidOid) - hb_queue->workers);
	if (handles[number])
		pfree(handles[number]);
	handles[number] = NULL;
	worker.bgw_main_arg = Int32GetDatum(number);
	worker.bgw_notify_pid = MyProcPid;
	if (RegisterDynamicBackgroundWorker(&worker, &handles[number]))
		return &hb_queue->workers[number];
	hb_queue->starved = count == 0;
	return NULL;
}

/* If that fails, make room by sending an idle worker out of its database. */
static bool
hand_out(const HbJob *job)
{
	HbWorkerSlot *slot = find_slot(HB_WORKER_IDLE, job->dbid);
	bool found = slot != NULL || (slot = start_worker()) != NULL;

	if (found)
	{
		slot->state = HB_WORKER_BUSY;
		slot->job = *job;
	}
	else if ((slot = find_slot(HB_WORKER_IDLE, InvalidOid)) != NULL)
		slot->state = HB_WORKER_LEAVING;
	if (slot && slot->latch)
		SetLatch(slot->latch);
	return found;
}

static void
hand_out_jobs(void)
{
	TimestampTz now = GetCurrentTimestamp();

	for (HbJobKind kind = HB_JOB_FLUSH; kind <= HB_JOB_ROUND; kind++)
	{
		HbJob *job = hb_queue->jobs;

		while (job < hb_queue->jobs + hb_queue->njobs)
		{
			if (job->kind != kind || !may_start(job, now))
				job++;
			else if (hand_out(job))
				memmove(job, job + 1,
						(hb_queue->jobs + --hb_queue->njobs - job) * sizeof(HbJob));
			else
				return;
		}
	}
}

/* Returns for how many milliseconds there is nothing more to do. */
static long
dispatch(void)
{
	long nap = hb_naptime * 1000L;
	bool waiting;

	if (hb_max_workers > 0 && unvisited == NIL &&
		TimestampDifferenceExceeds(round_started, GetCurrentTimestamp(), (int) nap))
		start_round();

	LWLockAcquire(hb_queue_lock, LW_EXCLUSIVE);
	reap_workers();
	hb_queue->starved = false;
	if (hb_max_workers > 0)
	{
		continue_round();
		hand_out_jobs();
	}
	waiting = hb_queue->njobs > 0 || unvisited != NIL;
	LWLockRelease(hb_queue_lock);

	if (hb_max_workers == 0)
		return nap;
	return waiting ? RETRY_MS :
					 nap - TimestampDifferenceMilliseconds(round_started,
														   GetCurrentTimestamp());
}

static void
set_launcher(int code, Datum latch)
{
	LWLockReleaseAll();
	LWLockAcquire(hb_queue_lock, LW_EXCLUSIVE);
	hb_queue->launcher = (Latch *) DatumGetPointer(latch);
	LWLockRelease(hb_queue_lock);
}

/* After an error the postmaster starts it again. */
void
hb_launcher_main(Datum arg)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);

	before_shmem_exit(set_launcher, PointerGetDatum(NULL));
	set_launcher(0, PointerGetDatum(MyLatch));
	round_started = GetCurrentTimestamp();
	for (;;)
	{
		long nap = dispatch();

		hb_huge_advance();
		hb_wait(HB_WAIT_LAUNCHER, Max(nap, 1));
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
}
