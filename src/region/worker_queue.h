/*
 * worker_queue.h
 *		What the launcher and the workers share.  One lock guards all of it.
 */
#ifndef HB_WORKER_QUEUE_H
#define HB_WORKER_QUEUE_H

#include "region/worker.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#define HB_MAX_WORKERS 64
#define HB_MAX_JOBS 1024
#define HB_MAX_ERRORS 64

typedef struct HbJob
{
	Oid dbid;
	Oid storeid; /* invalid for a round */
	HbJobKind kind;
	int failures;
	TimestampTz not_before;
} HbJob;

typedef enum HbWorkerState
{
	HB_WORKER_FREE,
	HB_WORKER_BUSY, /* with its job, or starting for it */
	HB_WORKER_IDLE,
	HB_WORKER_LEAVING
} HbWorkerState;

typedef struct HbWorkerSlot
{
	HbWorkerState state;
	Latch *latch; /* NULL until the process has started */
	HbJob job;	  /* the current or last one */
} HbWorkerSlot;

typedef struct HbQueue
{
	Latch *launcher; /* NULL while there is none */
	bool starved;	 /* the server has no process for even one worker */
	HbWorkerSlot workers[HB_MAX_WORKERS];
	int njobs;
	HbJob jobs[HB_MAX_JOBS]; /* those that wait, oldest first */
	HbWorkerError errors[HB_MAX_ERRORS];
} HbQueue;

extern HbQueue *hb_queue;
extern LWLock *hb_queue_lock;
extern const HbWorkerHost *hb_worker_host;

/* Settings */
extern int hb_max_workers;
extern int hb_naptime; /* seconds */

static inline bool
hb_same_job(const HbJob *a, const HbJob *b)
{
	return a->dbid == b->dbid && a->storeid == b->storeid && a->kind == b->kind;
}

/* The next three need the lock, exclusively. */

/* False if the queue is full. */
extern bool hb_queue_add(HbJob job);

/* Queue a job again, for later, unless it has failed too often. */
extern void hb_queue_retry(HbJob job);

/* Free the slot of a worker that is gone, and retry what it was busy with. */
extern void hb_queue_free_slot(HbWorkerSlot *slot);

extern void hb_queue_note_error(Oid storeid, const char *message);

/* The entry points of the processes */
extern PGDLLEXPORT void hb_launcher_main(Datum arg);
extern PGDLLEXPORT void hb_worker_main(Datum arg);

/* For _PG_init. */
extern void hb_launcher_register(void);

#endif /* HB_WORKER_QUEUE_H */
