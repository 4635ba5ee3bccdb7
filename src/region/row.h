/*
 * row.h
 *		Locking and changing one row, at once.
 *
 * These follow table_tuple_update and its kin.  Each waits for transactions
 * that hold a conflicting lock on the key, and then looks at the row's newest
 * state.  Given a snapshot, it goes ahead only if that state is what the
 * snapshot sees, which to update or delete must be a row; given InvalidSnapshot, whenever the row exists.  Results:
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
#include "store/version.h"

typedef struct HbRowWriter HbRowWriter;

/* What was found.  Valid until the writer's next call. */
typedef struct HbRowState
{
	const HbCell *cells; /* for a lock or an insert, the newest row; NULL if none */
	CommandId cmax;		 /* for TM_SelfModified */
	HbSlice moved_to;	 /* for TM_Deleted: the row's new key, or data NULL */
} HbRowState;

/* Lives in the current memory context, and holds nothing between calls. */
extern HbRowWriter *hb_row_writer_create(const HbTable *table, CommandId cid);

/* Go on as a later command. */
extern void hb_row_writer_set_command(HbRowWriter *writer, CommandId cid);

/*
 * Stamp whole-row writes with this time, if their rows have no later one.
 * If one has, a write goes just after that, but an exact update is TM_Updated.
 * HB_UNSTAMPED goes back to the clock.
 */
extern void hb_row_writer_set_time(HbRowWriter *writer, int64 ts, bool exact);

/* From now on, a row that command cid itself changed is not TM_SelfModified. */
extern void hb_row_writer_allow_repeats(HbRowWriter *writer);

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

/*
 * Cell writes.  They need no row to exist, and lock the key if none does.
 *
 * A version's ts may be HB_UNSTAMPED: now, or for HB_VERSION_DELETE_VERSION
 * that of the newest version.  HB_TS_NEWEST is now or, if that is later, just
 * after all that the row holds.
 *
 * With a snapshot, the result is TM_Updated if the key has changes that it does
 * not see.  Otherwise it is TM_Ok, and this transaction's own writes never
 * stand in the way.
 */
#define HB_TS_NEWEST (PG_INT64_MIN + 1)

/* Apply the versions, in this order, under the row's lock. */
extern TM_Result hb_row_mutate(HbRowWriter *writer, HbSlice key, Snapshot snapshot,
							   const HbVersion *versions, int nversions);

/*
 * Decides what to write, from the newest version of one cell (NULL if there is
 * none): fills in *write, or returns false to write nothing.  It is called with
 * no lock held, again if another writer gets in between, and must not use the
 * table.
 */
typedef bool (*HbCellModifier)(const HbVersion *current, HbVersion *write, void *arg);

/*
 * Read, modify and write atomically.  Of cell, the column and qualifier say what
 * is read, and the kind what may be written, which decides the lock.
 */
extern TM_Result hb_row_modify(HbRowWriter *writer, HbSlice key, Snapshot snapshot,
							   const HbVersion *cell, HbCellModifier modify, void *arg);

/*
 * For constraints and triggers: lock the key, and give the row as it is and as
 * hb_row_mutate would leave it (NULL where there is none), wide columns in
 * full.  Both are valid until the writer's next call.  Timestamps that were
 * left open are filled in.
 */
extern TM_Result hb_row_preview(HbRowWriter *writer, HbSlice key, Snapshot snapshot,
								HbVersion *versions, int nversions,
								const HbCell **before, const HbCell **after);

#endif /* HB_ROW_H */
