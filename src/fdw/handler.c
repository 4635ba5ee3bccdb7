/*
 * handler.c
 *		The foreign-data wrapper's table of callbacks, and its setting.
 */
#include "postgres.h"

#include "fdw/exec.h"
#include "fdw/handler.h"
#include "fdw/handles.h"
#include "fdw/limit.h"
#include "fdw/modify.h"
#include "fdw/parallel.h"
#include "fdw/planner.h"
#include "utils/guc.h"

PG_FUNCTION_INFO_V1(hb_fdw_handler);

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
				RelOptInfo *output, void *extra)
{
	if (stage == UPPERREL_FINAL)
		hb_add_limit_path(root, input, output, extra);
	else
		hb_add_aggregate_path(root, stage, input, output, extra);
}

Datum
hb_fdw_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = hb_estimate_rel;
	routine->GetForeignPaths = hb_add_scan_paths;
	routine->GetForeignUpperPaths = add_upper_paths;
	routine->GetForeignPlan = hb_create_plan;
	hb_exec_routines(routine);
	hb_parallel_routines(routine);
	hb_explain_routines(routine);
	hb_analyze_routines(routine);
	hb_modify_routines(routine);
	PG_RETURN_POINTER(routine);
}

void
hb_fdw_init(void)
{
	DefineCustomBoolVariable("hbase.enable_pushdown",
							 "Lets scans take over conditions, order and aggregates.",
							 "When off, every scan reads the whole table.",
							 &hb_enable_pushdown, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
	hb_estimate_init();
	hb_handles_init();
	hb_parallel_init();
	hb_source_init_module();
}
