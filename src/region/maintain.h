/*
 * maintain.h
 *		Flush, compaction and vacuum.  None of them changes an answer, waits
 *		for a transaction, or is undone by a rollback.
 *
 * RowExclusiveLock on the store is enough for all of them.
 */
#ifndef HB_MAINTAIN_H
#define HB_MAINTAIN_H

#include "region/table.h"

typedef struct HbVacuumResult
{
	TransactionId frozen_xid; /* no older one is left: the new relfrozenxid */
	double rows;
} HbVacuumResult;

/* Turn all that the log holds into store files. */
extern void hb_flush(const HbTable *table);

/* Merge each region's files: some of them, or if major, all. */
extern void hb_compact(const HbTable *table, bool major);

/* Flush, freeze, drop dead data, and perhaps give the free tail back. */
extern HbVacuumResult hb_vacuum(const HbTable *table, bool truncate);

/*
 * Write a compacted copy into an empty relation, for VACUUM FULL.  The caller
 * has both locked exclusively.
 */
extern HbVacuumResult hb_rewrite(const HbTable *table, Relation target);

#endif /* HB_MAINTAIN_H */
