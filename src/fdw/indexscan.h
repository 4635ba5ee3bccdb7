/*
 * indexscan.h
 *		What planner and executor both need to scan a secondary index.
 */
#ifndef HB_INDEXSCAN_H
#define HB_INDEXSCAN_H

#include "nodes/pathnodes.h"
#include "schema/secondary.h"
#include "utils/snapshot.h"

/* They count from 1.  A plan does not outlive a change to the list. */
static inline const HbSecondary *
hb_index_number(const HbSchema *table, int number)
{
	return list_nth(table->indexes, number - 1);
}

/* Has the index's schema all the columns of rel that are in exprs? */
extern bool hb_index_covers(const HbSchema *index, const RelOptInfo *rel, Node *exprs);

/* Make hrel stand for one of its indexes. */
extern const HbSecondary *hb_index_open(HbRelation *hrel, int number, Snapshot snapshot);

#endif /* HB_INDEXSCAN_H */
