/*
 * progress.h
 *		What each backend is writing to a store, and what it waits for.
 */
#ifndef HB_PROGRESS_H
#define HB_PROGRESS_H

#include "datatype/timestamp.h"
#include "pages/resource.h"
#include "utils/relcache.h"

typedef enum HbTask
{
	HB_TASK_NONE,
	HB_TASK_LOAD,
	HB_TASK_FLUSH,
	HB_TASK_COMPACTION,
	HB_TASK_SPLIT,
	HB_TASK_MERGE
} HbTask;

/* A task may go through these several times. */
typedef enum HbPhase
{
	HB_PHASE_STARTING = 1,
	HB_PHASE_READING,	 /* files that are to be loaded */
	HB_PHASE_WRITING,	 /* store files, which nothing refers to yet */
	HB_PHASE_INSTALLING, /* the manifest is written, and not yet in force */
	HB_PHASE_FINISHING
} HbPhase;

typedef struct HbProgress
{
	HbTask task;
	HbPhase phase;
	int pid;
	Oid dbid;
	Oid storeid;
	TimestampTz started;
	int regions_done;
	int regions_total; /* 0 if the task does not go by regions */
	int64 bytes_read;
	int64 bytes_total; /* 0 if the task reads no files */
	int64 bytes_written;
} HbProgress;

/* How often to look again at what another backend is doing. */
#define HB_POLL_MS 5

typedef enum HbWait
{
	HB_WAIT_LAUNCHER,
	HB_WAIT_WORKER,
	HB_WAIT_FLUSH,
	HB_WAIT_COMPACTION,
	HB_WAIT_PACE,
	HB_WAIT_DEBUG
} HbWait;

/*
 * Show the task until the resource is released.  One that is begun within
 * another counts as a part of that.
 */
extern HbResource *hb_progress_begin(Relation store, HbTask task);

/* Outside a task these do nothing.  The caller holds no LWLock. */
extern void hb_progress_phase(HbPhase phase);
extern void hb_progress_regions(int done, int total);
extern void hb_progress_input(int64 bytes_read, int64 bytes_total);
extern void hb_progress_wrote(int bytes);

/* Copy that of one of the MaxBackends backends; false if it has no task. */
extern bool hb_progress_read(int backend, HbProgress *progress);

extern const char *hb_task_name(HbTask task);
extern const char *hb_phase_name(HbPhase phase);

/* Sleep under a wait event, at most until the latch is set.  Interruptible. */
extern void hb_wait(HbWait event, long milliseconds);

extern void hb_progress_init(void);

#endif /* HB_PROGRESS_H */
