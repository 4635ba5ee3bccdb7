/*
 * members.h
 *		Reading only those members of a wide column that a query names.
 */
#ifndef HB_MEMBERS_H
#define HB_MEMBERS_H

#include "fdw/keyrange.h"
#include "region/scan.h"

/*
 * An HbMatch for each member that the query takes from a wide column of rel, if
 * it has no other use for that column.
 */
extern List *hb_members_used(PlannerInfo *root, const RelOptInfo *rel,
							 const HbSchema *schema);

/* Add the member that such a condition names to a list, which starts as NIL. */
extern List *hb_members_add(List *members, const HbSchema *schema, const HbCond *cond,
							HbIntervals name);

/* The list must last as long as the scan reads. */
extern void hb_members_limit(const List *members, HbScan *scan);

#endif /* HB_MEMBERS_H */
