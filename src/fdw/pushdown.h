/*
 * pushdown.h
 *		Which of a scan's clauses the key ranges and vector filters enforce.
 */
#ifndef HB_PUSHDOWN_H
#define HB_PUSHDOWN_H

#include "fdw/cond.h"

/* hbase.enable_pushdown */
extern bool hb_enable_pushdown;

typedef struct HbPushdown
{
	List *clauses; /* the RestrictInfos that were split */
	List *key;	   /* HbMatches for hb_key_ranges, in its order */
	List *filters; /* HbMatches for hb_filter_prepare */
	List *members; /* HbMatches for hb_members_limit */

	/* RestrictInfos.  Each clause is in exactly one of these two. */
	List *enforced; /* by ranges or filters, if need be with a recheck */
	List *local;	/* left to the executor, in their original order */

	List *doubtful; /* the enforced clauses that may need that recheck */
	List *ranging;	/* the clauses that narrow the ranges, enforced or not */

	Expr *ctids; /* see hb_ctid_argument */

	int equal_parts;	/* leading key parts that equalities or lists cover */
	uint32 fixed_parts; /* a bit for each part that has one value in the scan */
} HbPushdown;

extern HbPushdown *hb_pushdown_split(PlannerInfo *root, RelOptInfo *rel,
									 const HbSchema *schema, List *clauses);

/* The matches' conditions, as a palloc'd array. */
extern HbCond *hb_matches_conds(List *matches);

static inline bool
hb_pushdown_fixes(const HbPushdown *pushdown, int part)
{
	return (pushdown->fixed_parts >> part) & 1;
}

/* Does the scan take in several buckets, so that stored order is not key order? */
static inline bool
hb_pushdown_fans_out(const HbPushdown *pushdown, const HbSchema *schema)
{
	return (schema->salted_parts & ~pushdown->fixed_parts) != 0;
}

/* Can the scan return no more than one row? */
extern bool hb_pushdown_single_row(const HbPushdown *pushdown, const HbSchema *schema);

#endif /* HB_PUSHDOWN_H */
