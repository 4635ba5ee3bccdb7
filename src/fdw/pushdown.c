/*
 * pushdown.c
 *		Divide a scan's clauses among key ranges, filters and the executor.
 *
 * A clause leaves the executor's list only if ranges or filters remove every
 * row that fails it, or know at run time that they may not have.  Pushing a
 * clause moves it ahead of the others, so one that a security barrier holds
 * back is never pushed.
 */
#include "postgres.h"

#include "fdw/ctid.h"
#include "fdw/filter.h"
#include "fdw/indexscan.h"
#include "fdw/members.h"
#include "fdw/pushdown.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/restrictinfo.h"
#include "schema/rowkey.h"

bool hb_enable_pushdown = true;

/* One clause: a single condition, a choice, or neither. */
typedef struct Clause
{
	RestrictInfo *rinfo;
	HbMatch *match;
	List *arms;			   /* each a list of HbMatches on key parts */
	HbPrecision precision; /* of what was pushed; HB_LOOSE if nothing was */
	bool ranging;
} Clause;

typedef struct Splitter
{
	PlannerInfo *root;
	RelOptInfo *rel;
	const HbSchema *schema;
	uint64 equal; /* a bit for each part that a whole clause makes equal */
	int nchoices;
	HbPushdown *result;
} Splitter;

static int
match_field(const Splitter *splitter, const HbMatch *match)
{
	return splitter->schema->field_of[match->cond.attnum - 1];
}

/* Could it narrow the key ranges, given equalities on the parts before? */
static bool
is_key_match(const Splitter *splitter, const HbMatch *match)
{
	if (match == NULL || match_field(splitter, match) >= splitter->schema->layout.nparts)
		return false;
	if (hb_cond_is_inequality(&match->cond))
		return hb_rowkey_is_ordered(splitter->schema, match_field(splitter, match),
									match->cond.collation);
	if (match->cond.kind >= HB_COND_NULL)
		return splitter->schema->key[match_field(splitter, match)].nullable;
	return match->cond.kind != HB_COND_NE;
}

static uint64
equal_bit(const Splitter *splitter, const HbMatch *match)
{
	bool one_value = match->cond.kind == HB_COND_EQ || match->cond.kind == HB_COND_NULL;

	return one_value ? UINT64CONST(1) << match_field(splitter, match) : 0;
}

/* The last part whose conditions have effect: the first without an equality. */
static int
reach(uint64 equal)
{
	int part = 0;

	while ((equal >> part) & 1)
		part++;
	return part;
}

/*
 * Add to a choice the arm that is the AND of these matches, some of which may
 * be NULL.  False if they do not narrow the ranges: then the choice cannot.
 */
static bool
add_arm(const Splitter *splitter, Clause *clause, List *matches)
{
	uint64 equal = splitter->equal;
	List *arm = NIL;
	ListCell *cell;

	foreach(cell, matches)
		if (is_key_match(splitter, lfirst(cell)))
			equal |= equal_bit(splitter, lfirst(cell));

	foreach(cell, matches)
	{
		HbMatch *match = lfirst(cell);

		if (is_key_match(splitter, match) && match_field(splitter, match) <= reach(equal))
		{
			arm = lappend(arm, match);
			clause->precision = Max(clause->precision, match->precision);
		}
		else
			clause->precision = HB_LOOSE;
	}
	if (arm != NIL)
		clause->arms = lappend(clause->arms, arm);
	return arm != NIL;
}

static bool
match_or(const Splitter *splitter, Clause *clause, const BoolExpr *either)
{
	ListCell *arm;

	foreach(arm, either->args)
	{
		List *matches = NIL;
		ListCell *term;

		foreach(term, make_ands_implicit(lfirst(arm)))
			matches = lappend(matches, hb_cond_match(splitter->root, splitter->rel,
													 splitter->schema, lfirst(term)));
		if (!add_arm(splitter, clause, matches))
			return false;
	}
	return true;
}

/* The leading pairs of a row comparison that are conditions on the key. */
static List *
match_row_pairs(const Splitter *splitter, const RowCompareExpr *row)
{
	List *pairs = NIL;

	for (int i = 0; i < list_length(row->opnos); i++)
	{
		HbMatch *match = hb_cond_match_operator(
			splitter->root, splitter->rel, splitter->schema, list_nth_oid(row->opnos, i),
			list_nth_oid(row->inputcollids, i), list_nth(row->largs, i),
			list_nth(row->rargs, i));

		if (!is_key_match(splitter, match) || !hb_cond_is_inequality(&match->cond))
			break;
		pairs = lappend(pairs, match);
	}
	return pairs;
}

static HbMatch *
with_kind(const HbMatch *match, HbCondKind kind)
{
	HbMatch *copy = palloc(sizeof(HbMatch));

	*copy = *match;
	copy->cond.kind = kind;
	return copy;
}

/*
 * (a, b) >= (x, y) is a > x OR (a = x AND b >= y).  If only the first pairs are
 * of use, the rows that tie on those are let through.
 */
static bool
match_row(const Splitter *splitter, Clause *clause, const RowCompareExpr *row)
{
	List *pairs = match_row_pairs(splitter, row);
	bool complete = list_length(pairs) == list_length(row->opnos);

	if (!complete)
		clause->precision = HB_LOOSE;
	for (int i = 0; i < list_length(pairs); i++)
	{
		HbMatch *pair = list_nth(pairs, i);
		bool less = pair->cond.kind < HB_COND_EQ;
		HbCondKind kind = pair->cond.kind;
		List *arm = NIL;

		if (pair != llast(pairs))
			kind = less ? HB_COND_LT : HB_COND_GT;
		else if (!complete)
			kind = less ? HB_COND_LE : HB_COND_GE;
		for (int j = 0; j < i; j++)
			arm = lappend(arm, with_kind(list_nth(pairs, j), HB_COND_EQ));
		if (!add_arm(splitter, clause, lappend(arm, with_kind(pair, kind))))
			return false;
	}
	return pairs != NIL;
}

static bool
is_pushable(const Splitter *splitter, RestrictInfo *rinfo)
{
	return hb_enable_pushdown && !rinfo->pseudoconstant &&
		   restriction_is_securely_promotable(rinfo, splitter->rel) &&
		   (splitter->schema->layout.indexer == NULL ||
			hb_index_covers(splitter->schema, splitter->rel, (Node *) rinfo->clause));
}

static void
find_condition(Splitter *splitter, Clause *clause)
{
	HbMatch *match = hb_cond_match(splitter->root, splitter->rel,
								   splitter->schema, clause->rinfo->clause);

	clause->match = match;
	if (!is_key_match(splitter, match))
		return;
	splitter->equal |= equal_bit(splitter, match);
	if (!match->cond.any && match->precision == HB_EXACT)
		splitter->result->fixed_parts |= (uint32) equal_bit(splitter, match);
}

static void
find_choice(Splitter *splitter, Clause *clause)
{
	Expr *expr = clause->rinfo->clause;

	clause->precision = HB_EXACT;
	clause->ranging = is_orclause(expr) ?
						  match_or(splitter, clause, (BoolExpr *) expr) :
						  IsA(expr, RowCompareExpr) &&
							  match_row(splitter, clause, (RowCompareExpr *) expr);
	if (clause->ranging)
		splitter->nchoices++;
	else
		clause->precision = HB_LOOSE;
}

static bool
picks_buckets(const Splitter *splitter, const HbMatch *match)
{
	uint32 salted = splitter->schema->salted_parts;

	return (equal_bit(splitter, match) & salted) != 0 && (salted & ~splitter->equal) == 0;
}

static void
push_condition(const Splitter *splitter, Clause *clause)
{
	HbPushdown *result = splitter->result;
	HbMatch *match = clause->match;
	HbPrecision filtering;

	if (is_key_match(splitter, match))
	{
		clause->ranging = match_field(splitter, match) <= result->equal_parts;

		/* Out of reach here, it may serve in the arms of a choice, or pick buckets. */
		if (clause->ranging || splitter->nchoices > 0 || picks_buckets(splitter, match))
			result->key = lappend(result->key, match);
	}
	if (clause->ranging)
		clause->precision = match->precision;
	else if (hb_filter_supports(splitter->schema, &match->cond, &filtering))
	{
		result->filters = lappend(result->filters, match);
		clause->precision = Max(match->precision, filtering);
	}
}

static void
push_choice(HbPushdown *result, const Clause *clause, int choice)
{
	ListCell *arm;
	ListCell *cell;

	foreach(arm, clause->arms)
	{
		foreach(cell, (List *) lfirst(arm))
		{
			HbMatch *match = lfirst(cell);

			match->cond.choice = choice;
			match->cond.arm = foreach_current_index(arm);
			result->key = lappend(result->key, match);
		}
	}
}

/* Might hb_key_ranges stop at an earlier part than the equalities promise? */
static bool
may_stop_short(const HbSchema *schema, List *key)
{
	int lists = 0;
	ListCell *cell;

	foreach(cell, key)
	{
		const HbMatch *match = lfirst(cell);

		if (match->cond.kind == HB_COND_EQ && match->precision != HB_EXACT)
			return true;
		if (schema->buckets > 0 && (match->cond.any || match->cond.choice > 0))
			return true;
		lists += match->cond.any;
	}
	return lists > 1;
}

static void
file_clauses(const HbSchema *schema, HbPushdown *result, const Clause *clauses, int count)
{
	bool shaky = may_stop_short(schema, result->key);

	for (const Clause *clause = clauses; clause < clauses + count; clause++)
	{
		if (clause->ranging)
			result->ranging = lappend(result->ranging, clause->rinfo);
		if (clause->precision == HB_LOOSE)
		{
			result->local = lappend(result->local, clause->rinfo);
			continue;
		}
		result->enforced = lappend(result->enforced, clause->rinfo);
		if (clause->precision == HB_DOUBTFUL || (clause->ranging && shaky))
			result->doubtful = lappend(result->doubtful, clause->rinfo);
	}
}

HbPushdown *
hb_pushdown_split(PlannerInfo *root, RelOptInfo *rel, const HbSchema *schema,
				  List *rinfos)
{
	HbPushdown *result = palloc0(sizeof(HbPushdown));
	Splitter splitter = {root, rel, schema, .result = result};
	int count = list_length(rinfos);
	Clause *clauses = palloc(sizeof(Clause) * count);

	result->clauses = list_copy(rinfos);
	for (int i = 0; i < count; i++)
	{
		clauses[i] = (Clause){.rinfo = list_nth(rinfos, i), .precision = HB_LOOSE};
		if (is_pushable(&splitter, clauses[i].rinfo))
			find_condition(&splitter, &clauses[i]);
	}
	result->equal_parts = reach(splitter.equal);

	for (int i = 0; i < count; i++)
		if (clauses[i].match == NULL && is_pushable(&splitter, clauses[i].rinfo))
			find_choice(&splitter, &clauses[i]);
	for (int i = 0; i < count; i++)
		if (clauses[i].match != NULL)
			push_condition(&splitter, &clauses[i]);
	for (int i = 0; i < count; i++)
		if (clauses[i].match == NULL && clauses[i].ranging)
			push_choice(result, &clauses[i], i + 1);

	file_clauses(schema, result, clauses, count);
	if (hb_enable_pushdown && schema->layout.indexer == NULL)
		result->ctids = hb_ctid_argument(root, rel, result->local);
	if (hb_enable_pushdown && schema->layout.has_wide)
		result->members = hb_members_used(root, rel, schema);
	return result;
}

HbCond *
hb_matches_conds(List *matches)
{
	HbCond *conds = palloc(sizeof(HbCond) * list_length(matches));
	ListCell *cell;

	foreach(cell, matches)
		conds[foreach_current_index(cell)] = ((HbMatch *) lfirst(cell))->cond;
	return conds;
}

bool
hb_pushdown_single_row(const HbPushdown *pushdown, const HbSchema *schema)
{
	return reach(pushdown->fixed_parts) == schema->layout.nparts;
}
