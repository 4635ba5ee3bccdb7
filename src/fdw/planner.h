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
	Cost run; /* finding those rows, but not returning them */
} HbScanEstimate;

/* A base relation's fdw_private. */
typedef struct HbRelInfo
{
	const HbSchema *schema;
	HbEstimate table;
	bool analyzed;
	HbPushdown *pushdown; /* of its baserestrictinfo */
	HbScanEstimate scan;
} HbRelInfo;

/* Wrapped, this is the first element of a ForeignPath's fdw_private. */
typedef struct HbPathInfo
{
	HbScanMode mode;
	Index relid;
	int regions;
	HbTopSpec top;
	int distinct_parts;
} HbPathInfo;

/* The further elements for HB_MODE_AGGREGATE. */
typedef enum HbAggPathItem
{
	HB_AGG_PATH_SPECS = 1, /* a wrapped array of HbAggSpecs */
	HB_AGG_PATH_AGGREFS,
	HB_AGG_PATH_HAVING
} HbAggPathItem;

/* estimate.c */

extern void hb_estimate_init(void);
extern void hb_refuse_system_columns(Relation rel, const Bitmapset *columns);
extern void hb_estimate_rel(PlannerInfo *root, RelOptInfo *rel, Oid relid);

/* For a scan some of whose arguments come from the other side of a join. */
extern HbScanEstimate hb_estimate_join_scan(PlannerInfo *root, RelOptInfo *rel,
											const HbPushdown *pushdown);

/* The share of a scan's work that finding its n best rows by a column takes. */
extern double hb_estimate_best_share(const HbScanEstimate *scan, double n);

/* path.c */

extern void hb_add_scan_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid);

/* order.c */

/* The leading pathkeys of the query that key order provides, and in which direction. */
extern List *hb_order_for_query(PlannerInfo *root, RelOptInfo *rel, bool *backward);

/* The pathkeys of key order that a merge join could use. */
extern List *hb_order_for_merging(PlannerInfo *root, RelOptInfo *rel, bool backward);

/* Does the query want only the first rows of rel by a column that has ranks? */
extern bool hb_order_for_top(PlannerInfo *root, RelOptInfo *rel, HbTopSpec *top);

/*
 * If, in the order of pathkeys, the query wants only the first of the rows that
 * share some leading key parts, how many parts; otherwise zero.
 */
extern int hb_order_for_distinct(PlannerInfo *root, RelOptInfo *rel, List *pathkeys);

/* A key part's column. */
extern Var *hb_key_var(const RelOptInfo *rel, int part);

/* The query's LIMIT, and its OFFSET if it has one. */
extern List *hb_query_limit(const PlannerInfo *root);

/* aggpath.c */

extern void hb_add_aggregate_path(PlannerInfo *root, UpperRelationKind stage,
								  RelOptInfo *input, RelOptInfo *output, void *extra);

/* createplan.c */

extern ForeignScan *hb_create_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid,
								   ForeignPath *path, List *tlist, List *clauses,
								   Plan *outer_plan);

#endif /* HB_PLANNER_H */
