/*
 * plan.c
 *		How a ForeignScan carries an HbPlan.
 *
 * Expressions go into fdw_exprs, where the planner adjusts their Vars and
 * Params.  The structs go into fdw_private as bytea constants, so that starting
 * a scan has nothing to decode.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "compat.h"
#include "fdw/plan.h"
#include "nodes/makefuncs.h"

/* Where the bytes start in the bytea: aligned for any struct. */
#define PAYLOAD_OFFSET MAXALIGN(VARHDRSZ)

Node *
hb_plan_wrap(const void *data, Size size)
{
	char *bytes = palloc0(PAYLOAD_OFFSET + size);

	SET_VARSIZE(bytes, PAYLOAD_OFFSET + size);
	if (size > 0)
		memcpy(bytes + PAYLOAD_OFFSET, data, size);
	return (Node *) makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(bytes), false,
							  false);
}

const void *
hb_plan_unwrap(const Node *node)
{
	return DatumGetPointer(((const Const *) node)->constvalue) + PAYLOAD_OFFSET;
}

void
hb_plan_pack(const HbPlan *plan, ForeignScan *node)
{
	const HbPlanHead *head = &plan->head;

	node->fdw_private =
		list_make5(hb_plan_wrap(head, sizeof(HbPlanHead)),
				   hb_plan_wrap(plan->conds, sizeof(HbCond) * list_length(plan->args)),
				   hb_plan_wrap(plan->aggs, sizeof(HbAggSpec) * head->naggs),
				   plan->output_attnums, plan->qual_attnums);
	node->fdw_private = lappend(node->fdw_private,
								hb_plan_wrap(plan->sort, sizeof(HbSortKey) * head->nsort));
	node->fdw_exprs = list_concat(
		list_make5(plan->args, plan->doubtful, plan->residual, plan->gate,
				   plan->agg_filters),
		list_make4(plan->limit, plan->agg_args, plan->group_columns, plan->ctids));
}

void
hb_plan_unpack(const ForeignScan *node, HbPlan *plan)
{
	plan->head = *(const HbPlanHead *) hb_plan_unwrap(list_nth(node->fdw_private, 0));
	plan->conds = hb_plan_unwrap(list_nth(node->fdw_private, 1));
	plan->aggs = hb_plan_unwrap(list_nth(node->fdw_private, 2));
	plan->output_attnums = list_nth(node->fdw_private, 3);
	plan->qual_attnums = list_nth(node->fdw_private, 4);
	plan->sort = hb_plan_unwrap(list_nth(node->fdw_private, 5));

	plan->args = list_nth(node->fdw_exprs, 0);
	plan->doubtful = list_nth(node->fdw_exprs, 1);
	plan->residual = list_nth(node->fdw_exprs, 2);
	plan->gate = list_nth(node->fdw_exprs, 3);
	plan->agg_filters = list_nth(node->fdw_exprs, 4);
	plan->limit = list_nth(node->fdw_exprs, 5);
	plan->agg_args = list_nth(node->fdw_exprs, 6);
	plan->group_columns = list_nth(node->fdw_exprs, 7);
	plan->ctids = list_nth(node->fdw_exprs, 8);
}
