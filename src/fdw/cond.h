/*
 * cond.h
 *		Conditions: the comparisons of one column that a scan can enforce.
 *
 * The planner recognizes a condition in a clause (cond.c).  Once its argument
 * has a value, it becomes a set of intervals of the column's own type
 * (interval.c, coerce.c), and those become row-key ranges (keyrange.c) or a
 * filter on vectors (filter.c).  Constants and parameters take the same road.
 */
#ifndef HB_COND_H
#define HB_COND_H

#include "nodes/pathnodes.h"
#include "schema/schema.h"

typedef enum HbCondKind
{
	/* The first five are btree's strategy numbers. */
	HB_COND_LT = 1,
	HB_COND_LE,
	HB_COND_EQ,
	HB_COND_GE,
	HB_COND_GT,
	HB_COND_NE,
	HB_COND_PREFIX,
	HB_COND_LIKE,
	HB_COND_REGEX,
	HB_COND_MEMBER, /* no test: the argument names a member that is read */
	HB_COND_NULL,
	HB_COND_NOT_NULL
} HbCondKind;

/* Do the intervals hold only values that satisfy the clause?  Best first. */
typedef enum HbPrecision
{
	HB_EXACT,
	HB_DOUBTFUL, /* that depends on the argument's value */
	HB_LOOSE
} HbPrecision;

/* Part of a plan, so it holds no pointers. */
typedef struct HbCond
{
	HbCondKind kind;
	AttrNumber attnum;
	bool any;	   /* the argument is an array, of which any element may match */
	bool reversed; /* the column is a reversed key part: a prefix is its suffix */
	Oid type;	   /* the operator's input types; the column's comes first */
	Oid argtype;
	Oid collation;

	/*
	 * A scan's key conditions are ANDed, except that those with the same
	 * positive choice are an OR: each of its arms is again an AND.
	 */
	int choice;
	int arm;
} HbCond;

/* A condition in the planner. */
typedef struct HbMatch
{
	HbCond cond;
	Expr *arg; /* NULL in a test for null */
	HbPrecision precision;
} HbMatch;

typedef struct HbBound
{
	Datum value;
	bool finite; /* false: this end is open */
	bool inclusive;
} HbBound;

/* The values between two bounds, or, if prefix.data is set, with that prefix. */
typedef struct HbInterval
{
	HbBound low;
	HbBound high;
	HbSlice prefix;
} HbInterval;

/* In any order, and they may overlap. */
typedef struct HbIntervals
{
	HbInterval *items;
	int count;
	bool exact; /* false: they may hold values that fail the condition */
	bool null;	/* NULL is in the set too */
} HbIntervals;

/* Where a value of another type falls among the values of a column's type. */
typedef struct HbNearest
{
	/*
	 * Values below least are less than it, and those above greatest are
	 * greater.  If exact, the two are one value, and order says how that
	 * compares with it; if not, nothing is known about the values between.
	 */
	Datum least;
	Datum greatest;
	bool exact;
	int order;
} HbNearest;

/* The expression without those casts around it that do nothing. */
static inline Expr *
hb_strip_relabels(const Expr *expr)
{
	while (IsA(expr, RelabelType))
		expr = ((const RelabelType *) expr)->arg;
	return unconstify(Expr *, expr);
}

/* cond.c */

/* The column of rel that expr is, casts that do nothing aside, or NULL. */
extern Var *hb_cond_column(const RelOptInfo *rel, Expr *expr);

/* The column's type, with domains resolved. */
extern Oid hb_cond_column_type(const HbSchema *schema, AttrNumber attnum);

/* Each returns NULL for what is not a condition on a column of rel. */
extern HbMatch *hb_cond_match(PlannerInfo *root, const RelOptInfo *rel,
							  const HbSchema *schema, Expr *clause);
extern HbMatch *hb_cond_match_operator(PlannerInfo *root, const RelOptInfo *rel,
									   const HbSchema *schema, Oid opno,
									   Oid collation, Expr *left, Expr *right);

static inline bool
hb_cond_is_inequality(const HbCond *cond)
{
	return cond->kind <= HB_COND_GT && cond->kind != HB_COND_EQ;
}

/* interval.c */

/* The result is palloc'd, and may point into arg. */
extern HbIntervals hb_cond_intervals(const HbCond *cond, Datum arg, bool isnull);

/* coerce.c */

/* How well hb_coerce does for two different types; HB_LOOSE if it cannot. */
extern HbPrecision hb_coerce_precision(Oid type, Oid argtype);
extern HbNearest hb_coerce(Oid type, Oid argtype, Datum arg);

#endif /* HB_COND_H */
