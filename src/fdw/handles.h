/*
 * handles.h
 *		What a ctid stands for, until the transaction ends.
 */
#ifndef HB_HANDLES_H
#define HB_HANDLES_H

#include "storage/itemptr.h"
#include "store/value.h"

/* For _PG_init. */
extern void hb_handles_init(void);

/*
 * The handle of a table's row, which is made if there is none.  version is the
 * command in which this transaction last changed the row, or InvalidCommandId.
 */
extern ItemPointerData hb_handle_get(Oid relid, HbSlice key, CommandId version);

/* False unless this transaction was given it for this table. */
extern bool hb_handle_key(Oid relid, ItemPointer tid, HbSlice *key);

#endif /* HB_HANDLES_H */
