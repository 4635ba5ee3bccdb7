/*
 * worker_queue.c
 *		The queue of maintenance jobs.
 *
 * A job is only a hint to look at a store.  One that is lost, to a restart or
 * a full queue, is made up for by the next round.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pages/shmem.h"
#include "region/worker_queue.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

/* A failed job is tried again after 1, 2, 4 and 8 seconds. */
#define MAX_RETRIES 4

HbQueue *hb_queue;
LWLock *hb_queue_lock;
const HbWorkerHost *hb_worker_host;
int hb_max_workers;
int hb_naptime;

bool
hb_queue_add(HbJob job)
{
	for (int i = 0; i < hb_queue->njobs; i++)
		if (hb_same_job(&hb_queue->jobs[i], &job))
			return true;
	if (hb_queue->njobs == HB_MAX_JOBS)
		return false;
	hb_queue->jobs[hb_queue->njobs++] = job;
	if (hb_queue->launcher)
		SetLatch(hb_queue->launcher);
	return true;
}

void
hb_queue_retry(HbJob job)
{
	if (job.failures == MAX_RETRIES || job.kind == HB_JOB_ROUND)
		return;
	job.not_before = GetCurrentTimestamp() + (USECS_PER_SEC << job.failures++);
	(void) hb_queue_add(job);
}

void
hb_queue_free_slot(HbWorkerSlot *slot)
{
	if (slot->state == HB_WORKER_BUSY)
		hb_queue_retry(slot->job);
	slot->state = HB_WORKER_FREE;
	slot->latch = NULL;
	if (hb_queue->launcher)
		SetLatch(hb_queue->launcher);
}

bool
hb_worker_request(Oid dbid, Oid storeid, HbJobKind kind)
{
	bool queued;

	LWLockAcquire(hb_queue_lock, LW_EXCLUSIVE);
	queued = hb_max_workers > 0 && hb_queue->launcher && !hb_queue->starved &&
			 hb_queue_add((HbJob){dbid, storeid, kind});
	LWLockRelease(hb_queue_lock);
	return queued;
}

/* The store's record, or else the oldest. */
static HbWorkerError *
find_error(Oid storeid)
{
	HbWorkerError *oldest = hb_queue->errors;

	for (HbWorkerError *error = oldest; error < hb_queue->errors + HB_MAX_ERRORS; error++)
	{
		if (error->dbid == MyDatabaseId && error->storeid == storeid)
			return error;
		if (error->time < oldest->time)
			oldest = error;
	}
	return oldest;
}

void
hb_queue_note_error(Oid storeid, const char *message)
{
	HbWorkerError error = {MyDatabaseId, storeid, GetCurrentTimestamp()};

	memcpy(error.message, message,
		   pg_mbcliplen(message, (int) strlen(message), sizeof(error.message) - 1));
	LWLockAcquire(hb_queue_lock, LW_EXCLUSIVE);
	*find_error(storeid) = error;
	LWLockRelease(hb_queue_lock);
}

bool
hb_worker_last_error(Oid storeid, HbWorkerError *error)
{
	LWLockAcquire(hb_queue_lock, LW_SHARED);
	*error = *find_error(storeid);
	LWLockRelease(hb_queue_lock);
	return error->dbid == MyDatabaseId && error->storeid == storeid;
}

static Size
queue_size(void)
{
	return sizeof(HbQueue);
}

static void
queue_attach(void *memory, LWLockPadded *locks, bool fresh)
{
	hb_queue = memory;
	hb_queue_lock = &locks[0].lock;
	if (fresh)
		memset(hb_queue, 0, sizeof(HbQueue));
}

void
hb_worker_init(const HbWorkerHost *host)
{
	static const HbSharedArea area = {"hbase_jobs", 1, queue_size, queue_attach};

	DefineCustomIntVariable("hbase.max_workers",
							"Sets the most background workers that flush and compact at a time.",
							"With 0, writers do that themselves.",
							&hb_max_workers, 3, 0, HB_MAX_WORKERS,
							PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("hbase.naptime",
							"Sets the time between two rounds of maintenance over all tables.",
							NULL, &hb_naptime, 60, 1, SECS_PER_DAY,
							PGC_SIGHUP, GUC_UNIT_S, NULL, NULL, NULL);
	hb_worker_host = host;
	hb_shmem_register(&area);
	if (!IsBinaryUpgrade)
		hb_launcher_register();
}
