/*
 * target.h
 *		What the files of the write side share.
 *
 * For a foreign table, core checks no constraint, takes no row lock, and runs
 * no EvalPlanQual.  These files do all that as nodeModifyTable.c does for a
 * heap table.
 */
#ifndef HB_TARGET_H
#define HB_TARGET_H

#include "foreign/fdwapi.h"
#include "region/insert.h"
#include "region/row.h"
#include "schema/tuple.h"

/* What an INSERT does with a key that is taken. */
typedef enum HbOnDuplicate
{
	HB_DUPLICATE_FAIL,
	HB_DUPLICATE_SKIP,	   /* ON CONFLICT DO NOTHING */
	HB_DUPLICATE_UPDATE,   /* ON CONFLICT DO UPDATE */
	HB_DUPLICATE_OVERWRITE /* the table's on_duplicate 'overwrite' */
} HbOnDuplicate;

typedef struct HbDirect HbDirect;

/* One table that a statement writes to; its ri_FdwState. */
typedef struct HbTarget
{
	ModifyTableState *mtstate;
	ResultRelInfo *info;
	EState *estate;
	HbRelation *hrel; /* NULL once closed */
	CommandId cid;
	Snapshot snapshot;
	HbRowWriter *writer; /* made on first use: see hb_target_writer */
	StringInfoData key;	 /* of the row in hand */
	HbCell *cells;

	/* Inserting */
	bool insert_ready; /* the next fields are set */
	HbOnDuplicate on_duplicate;
	bool check_partition; /* routing does not vouch for the row */
	HbInserter *inserter; /* NULL if rows are written one by one */
	struct HbCopy *copy;  /* until it is known whether workers will share it */
	struct HbOverwrite *overwrite;
	bool after_insert_triggers; /* there are row-level ones */

	/* Updating and deleting */
	bool *assigned;	 /* by attnum - 1: the statement sets it */
	bool *changed;	 /* by column: scratch for hb_row_update */
	bool sets_key;	 /* some key column is assigned */
	bool adjusted;	 /* triggers or generation can change the others */
	bool lock_first; /* rows are locked before core sees them */
	StringInfoData new_key;
	TupleTableSlot *old_row; /* the row that is being replaced */
	HbDirect *direct;		 /* if the scan runs the statement */

	/* Doing that many rows at a time */
	bool may_defer;
	bool deferring; /* the statement knows that it has to settle this target */
	int streak;		/* of ascending keys */
	StringInfoData last_key;
	HbInserter *deferred;
} HbTarget;

/* A request for a row's lock, and what came of it. */
typedef struct HbRowLock
{
	LockTupleMode mode;
	LockWaitPolicy policy;
	HbRowState state;
	bool newer; /* the locked row is not the one that the snapshot sees */
} HbRowLock;

/* target.c */
extern HbTarget *hb_target_open(ModifyTableState *mtstate, ResultRelInfo *info);
extern void hb_target_close(HbTarget *target);
extern HbRowWriter *hb_target_writer(HbTarget *target);
extern TupleTableSlot *hb_target_slot(HbTarget *target);
extern void hb_target_assign(HbTarget *target, const Bitmapset *columns);
extern void hb_target_generate(HbTarget *target, TupleTableSlot *slot);
extern void hb_target_check(HbTarget *target, TupleTableSlot *slot, WCOKind policy);

/* statement.c */
extern void hb_statement_add_inserter(HbTarget *target);
extern void hb_statement_lock_first(HbTarget *target);
extern void hb_statement_defer(HbTarget *target);
extern void hb_statement_publish(ModifyTableState *mtstate);

/* insert.c */
extern void hb_pack_new_row(HbTarget *target, TupleTableSlot *slot, StringInfo out);
extern TupleTableSlot *hb_exec_insert(EState *estate, ResultRelInfo *info,
									  TupleTableSlot *slot, TupleTableSlot *plan_slot);

/* upsert.c */
extern void hb_upsert_begin(HbTarget *target);
extern bool hb_upsert_existing(HbTarget *target, TupleTableSlot *proposed,
							   TupleTableSlot **stored);

/* overwrite.c */
extern void hb_overwrite_begin(HbTarget *target);
extern bool hb_overwrite_is_doubtful(const HbTarget *target, TupleTableSlot *proposed);
extern bool hb_overwrite_may_doubt(const HbTarget *target);
extern const bool *hb_overwrite_columns(const HbTarget *target);
extern void hb_overwrite_permit(HbTarget *target);
extern TupleTableSlot *hb_overwrite_merge(HbTarget *target, TupleTableSlot *existing,
										  TupleTableSlot *proposed);
extern void hb_overwrite_resolve(HbTarget *target, HbConflict *conflict);

/* update.c */
extern void hb_update_begin(HbTarget *target, bool may_defer);
extern bool hb_update_row(HbTarget *target, TupleTableSlot *old_row,
						  TupleTableSlot *new_row, TupleTableSlot *plan_slot);
extern bool hb_update_stale(HbTarget *target, HbSlice key);
extern TupleTableSlot *hb_update_lock_first(HbTarget *target, TupleTableSlot *plan_slot);
extern bool hb_update_locked(HbTarget *target, TupleTableSlot *old_row,
							 TupleTableSlot *new_row);
extern TupleTableSlot *hb_exec_update(EState *estate, ResultRelInfo *info,
									  TupleTableSlot *slot, TupleTableSlot *plan_slot);
extern TupleTableSlot *hb_exec_delete(EState *estate, ResultRelInfo *info,
									  TupleTableSlot *slot, TupleTableSlot *plan_slot);

/* direct.c */
extern void hb_direct_routines(FdwRoutine *routine);
extern bool hb_direct_recheck(HbDirect *direct, TupleTableSlot *row);
extern TupleTableSlot *hb_direct_new_row(HbDirect *direct);

/* defer.c */
extern bool hb_may_defer(PlannerInfo *root);
extern bool hb_defer_change(HbTarget *target, const HbCell *cells);
extern void hb_defer_settle(HbTarget *target, bool all);

/* rowlock.c */
extern void hb_rowlock_init(void);
extern TM_Result hb_lock_newest(HbRowWriter *writer, StringInfo key,
								Snapshot snapshot, HbRowLock *lock);
extern void hb_refetch_row(EState *estate, ExecRowMark *mark, Datum rowid,
						   TupleTableSlot *slot, bool *updated);

/* arbiter.c */
extern void hb_arbiter_init(void);

#endif /* HB_TARGET_H */
