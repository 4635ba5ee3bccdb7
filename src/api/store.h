/*
 * store.h
 *		The table access method of backing relations, "stores".
 *
 * Whoever comes this way (pg_dump, COPY, autovacuum) has locked the store and
 * not its foreign table.  The lock order is table, then store, so to lock the
 * table now could deadlock with DDL.  Nor is there a need: DDL on the table
 * locks the store just as strongly, so a lock on the store holds the table's
 * definition still.
 */
#ifndef HB_API_STORE_H
#define HB_API_STORE_H

#include "access/tableam.h"
#include "compat.h"
#include "schema/schema.h"

/* storage.c */

/* The table that a locked store is bound to, or NULL if there is none. */
extern HbRelation *hb_am_open_table(Relation store);
extern void hb_am_close_table(HbRelation *hrel);

/* NULL also if nothing was ever written to the store. */
extern HbRelation *hb_am_open_unless_empty(Relation store);

extern double hb_am_estimate_rows(Relation store);

extern void hb_am_create_file(Relation store, const RelFileLocator *locator,
							  char persistence, TransactionId *frozen_xid,
							  MultiXactId *min_multi);
extern void hb_am_truncate(Relation store);
extern void hb_am_move(Relation store, const RelFileLocator *locator);
extern void hb_am_rewrite(Relation store, Relation target, Relation index,
						  bool use_sort, TransactionId oldest_xmin,
						  TransactionId *frozen_xid, MultiXactId *min_multi,
						  double *rows, double *removed, double *recently_dead);
extern void hb_am_vacuum(Relation store, struct VacuumParams *params,
						 BufferAccessStrategy strategy);
extern void hb_am_estimate_size(Relation store, int32 *attr_widths,
								BlockNumber *pages, double *rows,
								double *all_visible);

/* dump.c */

extern TableScanDesc hb_dump_begin(Relation store, Snapshot snapshot, int nkeys,
								   struct ScanKeyData *keys,
								   ParallelTableScanDesc parallel, uint32 flags);
extern void hb_dump_rescan(TableScanDesc scan, struct ScanKeyData *keys,
						   bool set_params, bool allow_strategy, bool allow_sync,
						   bool allow_pagemode);
extern bool hb_dump_next(TableScanDesc scan, ScanDirection direction,
						 TupleTableSlot *slot);
extern bool hb_dump_analyze(TableScanDesc scan, TransactionId oldest_xmin,
							double *live, double *dead, TupleTableSlot *slot);
extern void hb_dump_end(TableScanDesc scan);

/* load.c */

extern void hb_load_row(Relation store, TupleTableSlot *slot, CommandId cid,
						int options, struct BulkInsertStateData *bistate);
extern void hb_load_rows(Relation store, TupleTableSlot **slots, int nslots,
						 CommandId cid, int options,
						 struct BulkInsertStateData *bistate);
extern void hb_load_finish(Relation store, int options);

/* A subscription's worker truncates without asking whether the store is in use. */
extern void hb_load_before_truncate(Relation store);

/* pg_dump.c */

extern void hb_pg_dump_init(void);

/* access_method.c */

/* Raise feature_not_supported: "cannot <action> store ...". */
extern void hb_am_refuse(Relation store, const char *action) pg_attribute_noreturn();

#endif /* HB_API_STORE_H */
