/*
 * planner.h
 *		Planning a foreign scan.
 */
#ifndef HB_PLANNER_H
#define HB_PLANNER_H

#include "fdw/plan.h"
#include "fdw/pushdown.h"

/* What a scan with certain clauses is expected to meet, and to cost. */
typedef struct HbScanEstimate
{
	double scanned; /* rows in its key ranges */
	double passed;	/* of those, what the filters leave */
	double rows;	/* of those, what the other clauses leave */
	int regions;
	Cost startup;
	Cost run;	  /* finding those rows, but not returning them */
	Cost reading; /* the part of run that is due to pages, those of all columns */
	Cost changes; /* the part of run that is due to updates since the last compaction */
} HbScanEstimate;

/* The rows that share a leading key column, for want of statistics. */
#define HB_DEFAULT_ROWS_PER_PREFIX 100

/* A base relation's fdw_private; while paths through an index are made, the index's. */
typedef struct HbRelInfo
{
	const HbSchema *schema;
	HbEstimate table;
	bool analyzed;
	bool ctid;			  /* the user refers to that column */
	HbPushdown *pushdown; /* of its baserestrictinfo */
	HbScanEstimate scan;
	int index;	/* as in HbPlanHead */
	bool fetch; /* likewise */
} HbRelInfo;

/* Wrapped, this is the first element of a ForeignPath's fdw_private. */
typedef struct HbPathInfo
{
	HbScanMode mode;
	Index relid;
	int regions;
	HbTopSpec top;
	HbGroupSpec grouping;
	int distinct_parts;
	int index;
	bool fetch;
} HbPathInfo;

/* The further elements for HB_MODE_AGGREGATE. */
typedef enum HbAggPathItem
{
	HB_AGG_PATH_SPECS = 1, /* a wrapped array of HbAggSpecs */
	HB_AGG_PATH_AGGREFS,
	HB_AGG_PATH_HAVING,
	HB_AGG_PATH_COLUMNS /* see HbPlan.group_columns */
} HbAggPathItem;

/* estimate.c */

extern void hb_estimate_init(void);
extern void hb_estimate_rel(PlannerInfo *root, RelOptInfo *rel, Oid relid);

extern HbScanEstimate hb_estimate_scan(PlannerInfo *root, RelOptInfo *rel,
									   const HbTable *table);

/* For a scan some of whose arguments come from the other side of a join. */
extern HbScanEstimate hb_estimate_join_scan(PlannerInfo *root, RelOptInfo *rel,
											const HbPushdown *pushdown);

/* Add what it costs to have the rows in key order, if they are in several buckets. */
extern void hb_estimate_fan_in(const RelOptInfo *rel, const HbScanEstimate *scan,
							   Cost *startup, Cost *total);

/* The share of a scan's work that finding its n best rows by a column takes. */
extern double hb_estimate_best_share(const HbScanEstimate *scan, double n);

/* path.c */

extern void hb_add_scan_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid);

/* How many workers the scan is worth; zero if it cannot or should not have any. */
extern int hb_scan_workers(RelOptInfo *rel);

/* The share of a parallel scan that each process does. */
extern double hb_worker_share(int workers);

/* Those through the index that rel's HbRelInfo is for. */
extern void hb_add_index_paths(PlannerInfo *root, RelOptInfo *rel);

/* indexpath.c */

extern void hb_consider_indexes(PlannerInfo *root, RelOptInfo *rel);

/* Is every row that passes the conditions to be found under them in the schema's tree? */
extern bool hb_index_is_complete(const HbSchema *schema, const HbPushdown *pushdown);

/* order.c */

/* The leading pathkeys of the query that key order provides, and in which direction. */
extern List *hb_order_for_query(PlannerInfo *root, RelOptInfo *rel, bool *backward);

/* The pathkeys of key order that a merge join could use. */
extern List *hb_order_for_merging(PlannerInfo *root, RelOptInfo *rel, bool backward);

/* Does the query want only the first rows of rel by a column that has ranks? */
extern bool hb_order_for_top(PlannerInfo *root, RelOptInfo *rel, HbTopSpec *top);

/* Does it have no LIMIT, but may be read no further than those? */
extern bool hb_order_for_cursor(PlannerInfo *root, RelOptInfo *rel, HbTopSpec *top);

/* A palloc'd array, or NULL unless all the pathkeys are columns of rel. */
extern HbSortKey *hb_sort_keys(RelOptInfo *rel, List *pathkeys);

/*
 * If, in the order of pathkeys, the query wants only the first of the rows that
 * share some leading key parts, how many parts; otherwise zero.
 */
extern int hb_order_for_distinct(PlannerInfo *root, RelOptInfo *rel, List *pathkeys);

/* A key part's column. */
extern Var *hb_key_var(const RelOptInfo *rel, int part);

/* The query's LIMIT, and its OFFSET if it has one. */
extern List *hb_query_limit(const PlannerInfo *root);

/* Is there one, that counts the rows of one table, and that its scan may evaluate? */
extern bool hb_limit_is_plain(const PlannerInfo *root);

/* aggmatch.c */

/* Can the scan evaluate this for a row, from its ordinary columns? */
extern bool hb_is_row_expression(const RelOptInfo *rel, Node *expr);

/* How the scan would compute each aggregate, or NULL if there is one that it cannot. */
extern HbAggSpec *hb_match_aggregates(const RelOptInfo *rel, List *aggrefs, bool grouped);

/* Decide the walks of aggregates without grouping; return how many whole scans they make. */
extern double hb_choose_walks(const HbRelInfo *info, HbAggSpec *specs, int count);

/* If the keys' groups are runs in key order, how many leading parts a run shares; else zero. */
extern int hb_match_runs(const RelOptInfo *rel, List *keys);

/* aggpath.c */

extern void hb_add_aggregate_path(PlannerInfo *root, UpperRelationKind stage,
								  RelOptInfo *input, RelOptInfo *output, void *extra);

/* oldrow.c */

/* exprs, with the columns that a write needs in place of its whole-row Var. */
extern List *hb_narrow_old_row(PlannerInfo *root, const RelOptInfo *rel, List *exprs);

/* createplan.c */

extern ForeignScan *hb_create_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid,
								   ForeignPath *path, List *tlist, List *clauses,
								   Plan *outer_plan);

#endif /* HB_PLANNER_H */
