/*
 * pin.h
 *		Which generations of which stores are being read.
 *
 * The pages of a pinned generation are not reused, and relfrozenxid does not
 * pass the transaction IDs in them.
 */
#ifndef HB_PIN_H
#define HB_PIN_H

#include "pages/meta.h"
#include "pages/resource.h"

/*
 * Copy the metapage and pin its generation until the resource is released.
 * NULL for a store that was never written to.
 */
extern HbResource *hb_pin(HbTree tree, HbMeta *meta);

/*
 * Does anyone pin a generation from born up to, but not including, died?  If
 * so, *xmin is that of one such backend.
 */
extern bool hb_pin_holder(uint64 store, uint64 born, uint64 died, TransactionId *xmin);

extern void hb_pin_init(void);

#endif /* HB_PIN_H */
