/*
 * ctid.h
 *		The system columns: which are refused, and scans that read or seek ctid.
 */
#ifndef HB_CTID_H
#define HB_CTID_H

#include "fdw/keyrange.h"
#include "nodes/execnodes.h"

/* Does the user refer to rel's ctid?  Refuses what we cannot supply. */
extern bool hb_check_system_columns(PlannerInfo *root, const RelOptInfo *rel,
									Relation table);

/* The same for a RETURNING list, in which the table is rti. */
extern void hb_check_returning(Relation table, List *returning, Index rti);

extern bool hb_mentions_ctid(const RelOptInfo *rel, Node *exprs);

/* If one of the RestrictInfos is ctid = x or ctid = ANY (x), x; else NULL. */
extern Expr *hb_ctid_argument(PlannerInfo *root, RelOptInfo *rel, List *clauses);

/* The keys that the value of such an argument stands for. */
extern HbRangeSet hb_ctid_ranges(Oid relid, ExprState *argument, ExprContext *econtext);

/* Have the node's rows, which must hold the key columns, come with a ctid. */
typedef struct HbCtidScan HbCtidScan;

extern HbCtidScan *hb_ctid_begin(ForeignScanState *node, bool in_quals);
extern void hb_ctid_end(HbCtidScan *ctids);

#endif /* HB_CTID_H */
