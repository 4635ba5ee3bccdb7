/*
 * limit.c
 *		A LIMIT whose value is not known until the statement runs.
 *
 * The planner takes it for a tenth of the rows.  The generic plan of a paging
 * query then looks so much dearer than its custom plans that every page is
 * planned anew, which can take longer than reading it.
 */
#include "postgres.h"

#include "common/int.h"
#include "executor/executor.h"
#include "fdw/limit.h"
#include "fdw/planner.h"
#include "optimizer/pathnode.h"

/* Does the path return every row that it reads, so that no other could read fewer? */
static bool
wastes_no_rows(const Path *path)
{
	const HbPushdown *pushdown;
	const HbPathInfo *info;

	if (IsA(path, ProjectionPath))
		path = ((const ProjectionPath *) path)->subpath;
	if (!IsA(path, ForeignPath))
		return false;
	info = hb_plan_unwrap(linitial(((const ForeignPath *) path)->fdw_private));
	if ((info->mode != HB_MODE_FORWARD && info->mode != HB_MODE_BACKWARD) ||
		info->index > 0)
		return false;
	pushdown = ((HbRelInfo *) path->parent->fdw_private)->pushdown;
	return pushdown->filters == NIL && pushdown->local == NIL;
}

/*
 * Such a path is the best for any LIMIT, so charge it as for the smallest.  At
 * the top of a query, nothing else goes by its cost.
 */
void
hb_add_limit_path(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
				  const FinalPathExtraData *extra)
{
	const Query *query = root->parse;
	ListCell *cell;

	if (root->parent_root != NULL || query->commandType != CMD_SELECT ||
		(extra->count_est >= 0 && extra->offset_est >= 0) || !hb_limit_is_plain(root))
		return;
	foreach(cell, input->pathlist)
		if (wastes_no_rows(lfirst(cell)))
			add_path(output, (Path *) create_limit_path(
								 root, output, lfirst(cell), query->limitOffset,
								 query->limitCount, query->limitOption,
								 Max(extra->offset_est, 0), Max(extra->count_est, 1)));
}

/* LIMIT NULL is no limit, and OFFSET NULL no offset. */
int64
hb_limit_evaluate(List *limit, ExprContext *econtext)
{
	int64 sum = 0;
	ListCell *cell;

	foreach(cell, limit)
	{
		bool isnull;
		Datum value = ExecEvalExprSwitchContext(lfirst(cell), econtext, &isnull);

		if (isnull ? foreach_current_index(cell) == 0 :
					 pg_add_s64_overflow(sum, DatumGetInt64(value), &sum))
			return PG_INT64_MAX;
	}
	return Max(sum, 1);
}
