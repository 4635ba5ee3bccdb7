/*
 * flush.h
 *		Turning segments of one tree's log into runs.
 *
 * hb_flush is in maintain.h.  The writers' part is done in pace.c.
 */
#ifndef HB_FLUSH_H
#define HB_FLUSH_H

#include "region/view.h"

/* Seal the tail if it still has this rank.  False if segments are too many. */
extern bool hb_flush_seal(const HbTable *table, uint64 rank);

/* Return once the segments up to this rank are flushed, by us or by another. */
extern void hb_flush_through(const HbTable *table, uint64 rank);

/* Flush the segments that are sealed, but not the tail. */
extern void hb_flush_sealed(const HbTable *table);

/*
 * Close the view that an append of so many bytes went by, and see to what is
 * due.  This may sleep, flush or compact.
 */
extern void hb_flush_after_write(HbView *view, size_t appended);

/* Did the pool have too little room for the view's memstores, and would a flush help? */
extern bool hb_flush_would_relieve(const HbView *view);

/* Keep segments and runs from piling up under repeated bulk loads. */
extern void hb_flush_after_load(const HbTable *table);

#endif /* HB_FLUSH_H */
