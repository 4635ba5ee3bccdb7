/*
 * pin.c
 *		Which generations of which stores are being read.
 *
 * Each backend announces its pins in slots of its own, so readers share no
 * cache line.  A pin is announced under the metapage's lock; whoever later
 * locks that page to end the generation is therefore sure to see it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pages/pin.h"
#include "pages/shmem.h"
#include "storage/shmem.h"
#include "storage/spin.h"

#define PINS_PER_BACKEND 64

/* A backend's last slot takes all pins that the others have no room for. */
#define OVERFLOW_SLOT (PINS_PER_BACKEND - 1)

typedef struct Pin
{
	uint64 store;
	uint64 generation;
	uint32 count;
} Pin;

typedef struct BackendPins
{
	slock_t mutex; /* the owner reads without it */
	int nslots;	   /* none is in use beyond these */
	Pin slots[PINS_PER_BACKEND];
} BackendPins;

static BackendPins *backends;

static Pin *
find_slot(BackendPins *mine, uint64 store, uint64 generation)
{
	Pin *unused = &mine->slots[Min(mine->nslots, OVERFLOW_SLOT)];

	for (int i = Min(mine->nslots, OVERFLOW_SLOT) - 1; i >= 0; i--)
	{
		Pin *pin = &mine->slots[i];

		if (pin->count == 0)
			unused = pin;
		else if (pin->store == store && pin->generation == generation)
			return pin;
	}
	return unused;
}

static void
unpin(void *arg)
{
	BackendPins *mine = &backends[MyProcNumber];

	SpinLockAcquire(&mine->mutex);
	((Pin *) arg)->count--;
	while (mine->nslots > 0 && mine->slots[mine->nslots - 1].count == 0)
		mine->nslots--;
	SpinLockRelease(&mine->mutex);
}

HbResource *
hb_pin(HbTree tree, HbMeta *meta)
{
	BackendPins *mine = &backends[MyProcNumber];
	HbResource *resource = hb_resource_create();
	Buffer buffer = hb_meta_lock(tree, BUFFER_LOCK_SHARE, meta);
	uint64 store;
	Pin *pin;

	if (!BufferIsValid(buffer))
	{
		hb_resource_release(resource);
		return NULL;
	}
	store = hb_store_key(&hb_locator(tree.rel), meta);
	pin = find_slot(mine, store, meta->generation);

	SpinLockAcquire(&mine->mutex);
	*pin = (Pin){store, meta->generation, pin->count + 1};
	mine->nslots = Max(mine->nslots, (int) (pin - mine->slots) + 1);
	SpinLockRelease(&mine->mutex);

	hb_resource_arm(resource, unpin, pin);
	UnlockReleaseBuffer(buffer);
	return resource;
}

static bool
has_pin(BackendPins *backend, uint64 store, uint64 born, uint64 died)
{
	bool found = false;

	SpinLockAcquire(&backend->mutex);
	for (int i = 0; i < backend->nslots && !found; i++)
	{
		const Pin *pin = &backend->slots[i];

		found = pin->count > 0 &&
				(i == OVERFLOW_SLOT ||
				 (pin->store == store && pin->generation >= born && pin->generation < died));
	}
	SpinLockRelease(&backend->mutex);
	return found;
}

bool
hb_pin_holder(uint64 store, uint64 born, uint64 died, TransactionId *xmin)
{
	for (int i = 0; i < MaxBackends && born < died; i++)
	{
		if (has_pin(&backends[i], store, born, died))
		{
			*xmin = GetPGProcByNumber(i)->xmin;
			return true;
		}
	}
	return false;
}

static Size
pins_size(void)
{
	return mul_size(MaxBackends, sizeof(BackendPins));
}

static void
pins_attach(void *memory, LWLockPadded *locks, bool fresh)
{
	backends = memory;
	if (!fresh)
		return;
	memset(memory, 0, pins_size());
	for (int i = 0; i < MaxBackends; i++)
		SpinLockInit(&backends[i].mutex);
}

void
hb_pin_init(void)
{
	static const HbSharedArea area = {"hbase_pins", 0, pins_size, pins_attach};

	hb_shmem_register(&area);
}
