/*
 * limit.h
 *		A LIMIT whose value is not known until the statement runs.
 */
#ifndef HB_LIMIT_H
#define HB_LIMIT_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

/* For UPPERREL_FINAL. */
extern void hb_add_limit_path(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
							  const FinalPathExtraData *extra);

/* How many rows the ExprStates of an HbPlan's limit ask for; at least one. */
extern int64 hb_limit_evaluate(List *limit, ExprContext *econtext);

#endif /* HB_LIMIT_H */
