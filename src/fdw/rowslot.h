/*
 * rowslot.h
 *		The slot in which a scan returns its rows.
 */
#ifndef HB_ROWSLOT_H
#define HB_ROWSLOT_H

#include "nodes/execnodes.h"

/* A virtual slot, or one that behaves like it. */
extern TupleTableSlot *hb_row_slot_create(ForeignScanState *node);

#endif /* HB_ROWSLOT_H */
