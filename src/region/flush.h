/*
 * flush.h
 *		When writers flush the log.  hb_flush is in maintain.h.
 */
#ifndef HB_FLUSH_H
#define HB_FLUSH_H

#include "region/view.h"

/* Flush the segments that are sealed, but not the tail. */
extern void hb_flush_sealed(const HbTable *table);

/* Close the view that an append of so many bytes went by, and flush if due. */
extern void hb_flush_after_write(HbView *view, size_t appended);

/* Keep segments and runs from piling up under repeated bulk loads. */
extern void hb_flush_after_load(const HbTable *table);

#endif /* HB_FLUSH_H */
