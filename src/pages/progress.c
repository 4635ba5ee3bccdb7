/*
 * progress.c
 *		What each backend is writing to a store, and what it waits for.
 *
 * PostgreSQL's own progress reporting has one command per backend, which COPY
 * and VACUUM use themselves, and no room for an extension's.
 */
#include "postgres.h"

#include "compat.h"
#include "miscadmin.h"
#include "pages/progress.h"
#include "pages/shmem.h"
#include "postmaster/interrupt.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

typedef struct Slot
{
	slock_t mutex;
	HbProgress progress;
} Slot;

/* By HbPhase */
static const struct config_enum_entry phases[] = {
	{"none", 0},
	{"starting", HB_PHASE_STARTING},
	{"reading", HB_PHASE_READING},
	{"writing", HB_PHASE_WRITING},
	{"installing", HB_PHASE_INSTALLING},
	{"finishing", HB_PHASE_FINISHING},
	{NULL}};

static Slot *slots;
static HbProgress current;
static int pause_at;

static void
publish(void)
{
	Slot *slot = &slots[MyProcNumber];

	SpinLockAcquire(&slot->mutex);
	slot->progress = current;
	SpinLockRelease(&slot->mutex);
}

static void
end_task(void *arg)
{
	current.task = HB_TASK_NONE;
	publish();
}

HbResource *
hb_progress_begin(Relation store, HbTask task)
{
	HbResource *resource = hb_resource_create();

	if (current.task != HB_TASK_NONE)
		return resource;
	current = (HbProgress){.task = task,
						   .pid = MyProcPid,
						   .dbid = MyDatabaseId,
						   .storeid = RelationGetRelid(store),
						   .started = GetCurrentTimestamp()};
	hb_resource_arm(resource, end_task, NULL);
	hb_progress_phase(HB_PHASE_STARTING);
	return resource;
}

void
hb_progress_phase(HbPhase phase)
{
	if (current.task == HB_TASK_NONE)
		return;
	current.phase = phase;
	publish();
	while (pause_at == (int) phase)
	{
		hb_wait(HB_WAIT_DEBUG, 1000);

		/* A worker keeps its settings until its job ends. */
		if (ConfigReloadPending && MyBackendType == B_BACKEND)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
}

void
hb_progress_regions(int done, int total)
{
	current.regions_done = done;
	current.regions_total = total;
	publish();
}

void
hb_progress_input(int64 bytes_read, int64 bytes_total)
{
	current.bytes_read = bytes_read;
	current.bytes_total = bytes_total;
	hb_progress_phase(HB_PHASE_READING);
}

void
hb_progress_wrote(int bytes)
{
	current.bytes_written += bytes;
	hb_progress_phase(HB_PHASE_WRITING);
}

bool
hb_progress_read(int backend, HbProgress *progress)
{
	SpinLockAcquire(&slots[backend].mutex);
	*progress = slots[backend].progress;
	SpinLockRelease(&slots[backend].mutex);
	return progress->task != HB_TASK_NONE;
}

const char *
hb_task_name(HbTask task)
{
	static const char *const names[] = {
		[HB_TASK_LOAD] = "load",
		[HB_TASK_FLUSH] = "flush",
		[HB_TASK_COMPACTION] = "compaction",
		[HB_TASK_SPLIT] = "split",
		[HB_TASK_MERGE] = "merge",
	};

	return names[task];
}

const char *
hb_phase_name(HbPhase phase)
{
	return phases[phase].name;
}

void
hb_wait(HbWait event, long milliseconds)
{
	static const char *const names[] = {
		[HB_WAIT_LAUNCHER] = "HBaseLauncherMain",
		[HB_WAIT_WORKER] = "HBaseWorkerIdle",
		[HB_WAIT_FLUSH] = "HBaseFlush",
		[HB_WAIT_COMPACTION] = "HBaseCompaction",
		[HB_WAIT_PACE] = "HBaseBackPressure",
		[HB_WAIT_DEBUG] = "HBaseDebugPause",
	};

	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
					 milliseconds, hb_wait_event(names[event]));
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

static Size
slots_size(void)
{
	return mul_size(MaxBackends, sizeof(Slot));
}

static void
slots_attach(void *memory, LWLockPadded *locks, bool fresh)
{
	slots = memory;
	for (int i = 0; fresh && i < MaxBackends; i++)
	{
		SpinLockInit(&slots[i].mutex);
		slots[i].progress.task = HB_TASK_NONE;
	}
}

void
hb_progress_init(void)
{
	static const HbSharedArea area = {"hbase_progress", 0, slots_size, slots_attach};

	DefineCustomEnumVariable("hbase.debug_pause_at",
							 "Stops loads and maintenance at a phase while it is set.",
							 "This is for testing recovery from faults.",
							 &pause_at, 0, phases, PGC_SUSET, GUC_NOT_IN_SAMPLE,
							 NULL, NULL, NULL);
	hb_shmem_register(&area);
}
