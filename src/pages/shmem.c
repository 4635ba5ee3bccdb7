/*
 * shmem.c
 *		Areas of the server's main shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pages/shmem.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

static const HbSharedArea *areas[16];
static int nareas;

static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void
request_areas(void)
{
	if (next_request_hook)
		next_request_hook();
	for (int i = 0; i < nareas; i++)
	{
		RequestAddinShmemSpace(areas[i]->size());
		if (areas[i]->extra_size)
			RequestAddinShmemSpace(areas[i]->extra_size());
		if (areas[i]->nlocks > 0)
			RequestNamedLWLockTranche(areas[i]->name, areas[i]->nlocks);
	}
}

static void
attach_areas(void)
{
	if (next_startup_hook)
		next_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	for (int i = 0; i < nareas; i++)
	{
		const HbSharedArea *area = areas[i];
		bool found;
		void *memory = ShmemInitStruct(area->name, area->size(), &found);

		area->attach(memory,
					 area->nlocks > 0 ? GetNamedLWLockTranche(area->name) : NULL,
					 !found);
	}
	LWLockRelease(AddinShmemInitLock);
}

void
hb_shmem_register(const HbSharedArea *area)
{
	if (nareas == 0)
	{
		next_request_hook = shmem_request_hook;
		shmem_request_hook = request_areas;
		next_startup_hook = shmem_startup_hook;
		shmem_startup_hook = attach_areas;
	}
	Assert(nareas < lengthof(areas));
	areas[nareas++] = area;
}
