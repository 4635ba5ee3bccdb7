/*
 * plan.h
 *		What the planner tells the executor, and how a ForeignScan carries it.
 */
#ifndef HB_PLAN_H
#define HB_PLAN_H

#include "fdw/cond.h"
#include "nodes/plannodes.h"

typedef enum HbScanMode
{
	HB_MODE_FORWARD,
	HB_MODE_BACKWARD,
	HB_MODE_TOP,	/* in no order, rows among which are the first n by a column */
	HB_MODE_SORTED, /* by columns, of which the first is as for HB_MODE_TOP */
	HB_MODE_AGGREGATE
} HbScanMode;

static inline bool
hb_mode_is_best_first(HbScanMode mode)
{
	return mode == HB_MODE_TOP || mode == HB_MODE_SORTED;
}

/* The leading key of an ORDER BY whose first rows are wanted. */
typedef struct HbTopSpec
{
	AttrNumber attnum;
	Oid collation;
	bool descending;
	bool nulls_first;
	bool nullable; /* can a row that passes the quals be null in it? */
	bool ties;	   /* does it matter which of the equal rows are returned? */
} HbTopSpec;

/* A column that the scan sorts by itself. */
typedef struct HbSortKey
{
	AttrNumber attnum;
	Oid op;
	Oid collation;
	bool nulls_first;
} HbSortKey;

/* So many of those rows come cheaply: more than postgres_fdw fetches at once. */
#define HB_FIRST_SORTED_ROWS 128

typedef enum HbAggKind
{
	HB_AGG_COUNT_ROWS,
	HB_AGG_COUNT,
	HB_AGG_SUM,
	HB_AGG_AVG,
	HB_AGG_MIN,
	HB_AGG_MAX,
	HB_AGG_OTHER /* by the aggregate's own functions */
} HbAggKind;

/* How an aggregate comes by its rows. */
typedef enum HbAggWalk
{
	HB_WALK_ALL,	 /* it looks at every batch */
	HB_WALK_BEST,	 /* by branch and bound */
	HB_WALK_FORWARD, /* the first row in key order has the answer */
	HB_WALK_BACKWARD
} HbAggWalk;

typedef struct HbAggSpec
{
	HbAggKind kind;
	HbAggWalk walk;
	AttrNumber attnum; /* zero for count(*) and HB_AGG_OTHER */
	Oid collation;
} HbAggSpec;

static inline bool
hb_agg_is_extreme(const HbAggSpec *spec)
{
	return spec->kind == HB_AGG_MIN || spec->kind == HB_AGG_MAX;
}

typedef struct HbGroupSpec
{
	int nkeys;	   /* of GROUP BY; they are the first of the group columns */
	int run_parts; /* groups are runs of so many leading key parts; zero to hash */
} HbGroupSpec;

/* Holds no pointers. */
typedef struct HbPlanHead
{
	HbScanMode mode;
	bool single_row;
	bool fan_in;	   /* the buckets of a salted table are merged into key order */
	int nkey;		   /* the first conditions are the key's ... */
	int nfilters;	   /* ... the next are filters ... */
	int nmembers;	   /* ... and the rest name the members of wide columns to read */
	int naggs;		   /* their results are the first columns of the scan tuple */
	int nsort;		   /* for HB_MODE_SORTED */
	int regions;	   /* that the planner expects to be scanned */
	int expected_rows; /* by a constant LIMIT of less than a block; otherwise zero */
	HbTopSpec top;
	HbGroupSpec grouping;

	/* In key order, only the first of the rows that share so many parts is needed. */
	int distinct_parts;

	int index;	/* 0 for the table itself; otherwise which of its indexes, from 1 */
	bool fetch; /* the index only leads to the rows */

	bool ctid;			/* rows come with one ... */
	bool ctid_in_quals; /* ... which the node's quals look at */
} HbPlanHead;

typedef struct HbPlan
{
	HbPlanHead head;
	const HbCond *conds;
	const HbAggSpec *aggs;
	const HbSortKey *sort;

	/* For each column of the scan tuple, the attnum to put there, or zero. */
	List *output_attnums;
	List *qual_attnums; /* the same for the quals below */

	/* Expressions. */
	List *args;		   /* one for each condition, or NULL */
	List *doubtful;	   /* quals to check if the conditions prove inexact */
	List *residual;	   /* quals that cannot wait until the node has returned a row */
	List *gate;		   /* quals that are the same for all rows */
	List *agg_filters; /* for each aggregate, a list of quals */
	List *limit;	   /* LIMIT and any OFFSET, if the scan has to evaluate them */
	List *agg_args;	   /* for each aggregate, its arguments if it is HB_AGG_OTHER */
	Expr *ctids;	   /* see hb_ctid_argument */

	/* Taken from a group's first row.  In the scan tuple they follow the aggregates. */
	List *group_columns;
} HbPlan;

/* Bytes as a node that can be copied and serialized, and back. */
extern Node *hb_plan_wrap(const void *data, Size size);
extern const void *hb_plan_unwrap(const Node *node);

extern void hb_plan_pack(const HbPlan *plan, ForeignScan *node);

/* The result points into the node. */
extern void hb_plan_unpack(const ForeignScan *node, HbPlan *plan);

#endif /* HB_PLAN_H */
