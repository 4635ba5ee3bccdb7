/*
 * mempool.h
 *		The memstores in shared memory.
 *
 * They are a cache of the log.  Whoever finds one missing or behind brings it
 * up to date, and any that nobody is reading may be evicted.
 */
#ifndef HB_MEMPOOL_H
#define HB_MEMPOOL_H

#include "pages/meta.h"
#include "pages/resource.h"
#include "store/memstore.h"

typedef struct HbMemstoreRef
{
	const HbMemstore *memstore;
	HbResource *resource; /* release it when done */
	bool squeezed;		  /* the pool was full; flushing would help */
} HbMemstoreRef;

/* A store that has a memstore to flush. */
typedef struct HbVictim
{
	Oid dbid;
	Oid storeid;
} HbVictim;

/* hbase.memstore_size, in kB, and hbase.memstore_lower_limit */
extern int hb_memstore_size;
extern double hb_memstore_lower_limit;

/*
 * A memstore with all that the segment holds; a private one if the pool has no
 * room.  The caller pins a generation that lists the segment.  Only a flushable
 * one is ever chosen as a victim.  The memstore is NULL if hbase.salvage is on
 * and the log is damaged from its start.
 */
extern HbMemstoreRef hb_mempool_get(Relation rel, uint64 store, const HbSegment *segment,
									bool flushable);

/*
 * If the pool is nearly full, the largest memstores, as many as have to go to
 * bring it down to the lower limit: a list of HbVictim.  Otherwise cheap.
 */
extern List *hb_mempool_choose_victims(void);
extern bool hb_mempool_is_victim(uint64 store, uint64 rank);

/* Free the memstore of a flushed segment, as soon as nobody reads it. */
extern void hb_mempool_discard(uint64 store, uint64 rank);
extern void hb_mempool_forget_database(Oid dbid);

extern void hb_mempool_init(void);

#endif /* HB_MEMPOOL_H */
