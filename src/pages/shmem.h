/*
 * shmem.h
 *		Areas of the server's main shared memory.
 */
#ifndef HB_SHMEM_H
#define HB_SHMEM_H

#include "storage/lwlock.h"

typedef struct HbSharedArea
{
	const char *name; /* also that of its LWLock tranche */
	int nlocks;
	Size (*size)(void);

	/* Called at each start of the server; fresh memory is not zeroed. */
	void (*attach)(void *memory, LWLockPadded *locks, bool fresh);

	/* What attach allocates by itself, for a hash table.  May be NULL. */
	Size (*extra_size)(void);
} HbSharedArea;

/* For _PG_init.  The description must be static. */
extern void hb_shmem_register(const HbSharedArea *area);

#endif /* HB_SHMEM_H */
