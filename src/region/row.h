/*
 * row.h
 *		Locking and changing one row, at once.
 *
 * These follow table_tuple_update and its kin.  Each waits for transactions
 * that hold a conflicting lock on the key, and then looks at the row's newest
 * state.  Given a snapshot, it goes ahead only if that state is what the
 * snapshot sees; given InvalidSnapshot, whenever the row exists.  Results:
 *
 * TM_Ok			done; the row is locked until the transaction ends
 * TM_SelfModified	this transaction changed it in command cid or later
 * TM_Updated		another one changed it, and it is still there
 * TM_Deleted		it is gone, or was gone at some time since the snapshot
 * TM_WouldBlock	it is locked, and the policy is not LockWaitBlock
 *
 * Nothing is written or locked unless the result is TM_Ok.
 */
#ifndef HB_ROW_H
#define HB_ROW_H

#include "access/tableam.h"
#include "region/table.h"

typedef struct HbRowWriter HbRowWriter;

/* What was found.  Valid until the writer's next call. */
typedef struct HbRowState
{
	const HbCell *cells; /* the newest row, before the change; NULL if none */
	CommandId cmax;		 /* for TM_SelfModified */
	HbSlice moved_to;	 /* for TM_Deleted: the row's new key, or data NULL */
} HbRowState;

/* Lives in the current memory context, and holds nothing between calls. */
extern HbRowWriter *hb_row_writer_create(const HbTable *table, CommandId cid);

extern TM_Result hb_row_lock(HbRowWriter *writer, HbSlice key, Snapshot snapshot,
							 LockTupleMode mode, LockWaitPolicy policy,
							 HbRowState *state);

/* Of the columns marked in changed, present cells are set and absent cleared. */
extern TM_Result hb_row_update(HbRowWriter *writer, HbSlice key, Snapshot snapshot,
							   const HbCell *cells, const bool *changed,
							   HbRowState *state);

/* moved_to is the key that the caller will insert the row under, or data NULL. */
extern TM_Result hb_row_delete(HbRowWriter *writer, HbSlice key, Snapshot snapshot,
							   HbSlice moved_to, HbRowState *state);

/*
 * Insert unless the row exists, in which case nothing is locked and the result
 * says who wrote it last: TM_SelfModified as above, TM_Updated if it is too new
 * for the snapshot, and otherwise TM_Invisible.
 */
extern TM_Result hb_row_insert(HbRowWriter *writer, HbSlice key, Snapshot snapshot,
							   const HbCell *cells, HbRowState *state);

#endif /* HB_ROW_H */
