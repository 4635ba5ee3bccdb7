/*
 * worker.c
 *		The process that does maintenance jobs in one database.
 *
 * It passes for an autovacuum worker where locks are concerned.  PostgreSQL
 * then cancels it when it has kept DDL waiting for deadlock_timeout, and ends
 * it when its database is to be dropped, renamed, moved or copied.  It waits
 * for no lock on a store itself.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "pages/progress.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "region/upkeep.h"
#include "region/worker_queue.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

/* How long an idle worker stays for another job. */
#define LINGER_MS 1000

/* One transaction's work on a store.  False if it has to be tried again. */
typedef bool (*Step)(Oid storeid, HbJobKind kind);

static const struct
{
	const char *activity;
	void (*work)(const HbTable *table);
} jobs[] = {
	[HB_JOB_FLUSH] = {"flush", hb_upkeep_flush},
	[HB_JOB_COMPACT] = {"compact", hb_upkeep_compact},
	[HB_JOB_ROUND] = {"inspect", hb_upkeep_round},
};

static void
reload_settings(void)
{
	if (!ConfigReloadPending)
		return;
	ConfigReloadPending = false;
	ProcessConfigFile(PGC_SIGHUP);
}

static void
name_store(void *name)
{
	errcontext("automatic maintenance of \"%s\"", (const char *) name);
}

static bool
maintain(Oid storeid, HbJobKind kind)
{
	ErrorContextCallback context = {error_context_stack, name_store};
	Relation store;

	/* As in VACUUM: our snapshot reads catalogs only, so it holds nothing back. */
	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	MyProc->statusFlags |= PROC_IN_VACUUM;
	ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
	LWLockRelease(ProcArrayLock);
	PushActiveSnapshot(GetTransactionSnapshot());

	if (!ConditionalLockRelationOid(storeid, RowExclusiveLock))
		return false;
	store = try_relation_open(storeid, NoLock);
	if (store == NULL)
		return true;
	context.arg = pstrdup(RelationGetRelationName(store));
	error_context_stack = &context;
	pgstat_report_activity(
		STATE_RUNNING,
		psprintf("hbase_fdw: %s %s", jobs[kind].activity, (char *) context.arg));
	hb_worker_host->with_table(store, jobs[kind].work);
	error_context_stack = context.previous;
	relation_close(store, NoLock);
	return true;
}

static bool
analyze(Oid storeid, HbJobKind kind)
{
	PushActiveSnapshot(GetTransactionSnapshot());
	hb_worker_host->analyze(storeid);
	return true;
}

static void
recover(Oid storeid)
{
	ErrorData *error;

	HOLD_INTERRUPTS();
	MemoryContextSwitchTo(PortalContext);
	error = CopyErrorData();
	EmitErrorReport();
	AbortOutOfAnyTransaction();
	FlushErrorState();

	/* Giving way to DDL is no fault of the table's. */
	if (error->sqlerrcode != ERRCODE_QUERY_CANCELED)
		hb_queue_note_error(storeid, error->message);
	RESUME_INTERRUPTS();
}

/* Steps push a snapshot, at the moment that suits them. */
static bool
run_step(Step step, Oid storeid, HbJobKind kind)
{
	volatile bool done = false;

	reload_settings();
	PG_TRY();
	{
		SetCurrentStatementStartTimestamp();
		StartTransactionCommand();
		done = step(storeid, kind);
		PopActiveSnapshot();
		CommitTransactionCommand();
	}
	PG_CATCH();
	{
		recover(storeid);
		done = false;
	}
	PG_END_TRY();
	MemoryContextSwitchTo(TopMemoryContext);
	MemoryContextReset(PortalContext);
	return done;
}

/* A store that fails is left to the next round. */
static void
run_round(void)
{
	List *stores;
	ListCell *cell;

	StartTransactionCommand();
	stores = hb_worker_host->list_stores();
	MemoryContextSwitchTo(TopMemoryContext);
	stores = list_copy(stores);
	CommitTransactionCommand();

	foreach(cell, stores)
	{
		if (hb_max_workers > 0 && run_step(maintain, lfirst_oid(cell), HB_JOB_ROUND))
			(void) run_step(analyze, lfirst_oid(cell), HB_JOB_ROUND);
	}
	list_free(stores);
}

static void
run_job(HbWorkerSlot *slot)
{
	HbJob job = slot->job;
	bool done = true;

	if (job.kind == HB_JOB_ROUND)
		run_round();
	else
		done = run_step(maintain, job.storeid, job.kind);
	pgstat_report_stat(true);
	pgstat_report_activity(STATE_IDLE, NULL);

	LWLockAcquire(hb_queue_lock, LW_EXCLUSIVE);
	if (!done)
		hb_queue_retry(job);
	slot->state = HB_WORKER_IDLE;
	if (hb_queue->launcher)
		SetLatch(hb_queue->launcher);
	LWLockRelease(hb_queue_lock);
}

/* False if it is time to leave. */
static bool
await_job(HbWorkerSlot *slot)
{
	TimestampTz until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LINGER_MS);

	for (;;)
	{
		long left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), until);
		HbWorkerState state;

		LWLockAcquire(hb_queue_lock, LW_EXCLUSIVE);
		if (slot->state == HB_WORKER_IDLE && left == 0)
			slot->state = HB_WORKER_LEAVING;
		state = slot->state;
		LWLockRelease(hb_queue_lock);
		if (state != HB_WORKER_IDLE)
			return state == HB_WORKER_BUSY;
		hb_wait(HB_WAIT_WORKER, left);
	}
}

static void
leave_slot(int code, Datum slot)
{
	LWLockReleaseAll();
	LWLockAcquire(hb_queue_lock, LW_EXCLUSIVE);
	hb_queue_free_slot((HbWorkerSlot *) DatumGetPointer(slot));
	LWLockRelease(hb_queue_lock);
}

/* False if a new launcher has given the slot up, not knowing of us. */
static bool
take_slot(HbWorkerSlot *slot)
{
	bool taken;

	LWLockAcquire(hb_queue_lock, LW_EXCLUSIVE);
	taken = slot->state == HB_WORKER_BUSY && slot->latch == NULL;
	if (taken)
		slot->latch = MyLatch;
	LWLockRelease(hb_queue_lock);
	if (taken)
		before_shmem_exit(leave_slot, PointerGetDatum(slot));
	return taken;
}

/* A database's owner may have set these; autovacuum overrides them too. */
static void
override_settings(void)
{
	static const char *const settings[][2] = {
		{"search_path", ""},
		{"zero_damaged_pages", "off"},
		{"statement_timeout", "0"},
		{"lock_timeout", "0"},
		{"transaction_timeout", "0"},
		{"default_transaction_isolation", "read committed"},
		{"default_transaction_read_only", "off"},
		{"synchronous_commit", "local"},
		{"stats_fetch_consistency", "none"},
	};

	for (size_t i = 0; i < lengthof(settings); i++)
		if (GetConfigOption(settings[i][0], true, false) != NULL)
			SetConfigOption(settings[i][0], settings[i][1], PGC_SUSET, PGC_S_OVERRIDE);
}

void
hb_worker_main(Datum arg)
{
	HbWorkerSlot *slot = &hb_queue->workers[DatumGetInt32(arg)];

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	if (!take_slot(slot))
		return;

	/* Connecting copies this to where others see it. */
	MyProc->statusFlags |= PROC_IS_AUTOVACUUM;
	BackgroundWorkerInitializeConnectionByOid(slot->job.dbid, InvalidOid, 0);
	override_settings();

	/* ANALYZE expects one. */
	PortalContext =
		AllocSetContextCreate(TopMemoryContext, "hbase_fdw worker", ALLOCSET_DEFAULT_SIZES);
	while (await_job(slot))
		run_job(slot);
}
