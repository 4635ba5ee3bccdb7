/*
 * cond.c
 *		Recognize conditions in the planner's clauses.
 *
 * A condition compares a column with an argument that stays the same for a
 * whole scan.  Only operators whose meaning is known qualify: those of the
 * type's default btree family, and the built-in pattern matches.  Every
 * collation involved is deterministic, so equal strings have equal bytes.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "fdw/cond.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

StaticAssertDecl(HB_COND_LT == BTLessStrategyNumber &&
					 HB_COND_GT == BTGreaterStrategyNumber,
				 "condition kinds must follow btree's strategies");

Var *
hb_cond_column(const RelOptInfo *rel, Expr *expr)
{
	Var *var = (Var *) hb_strip_relabels(expr);

	return IsA(var, Var) && var->varno == rel->relid && var->varattno > 0 ? var : NULL;
}

Oid
hb_cond_column_type(const HbSchema *schema, AttrNumber attnum)
{
	int field = schema->field_of[attnum - 1];
	int nparts = schema->layout.nparts;

	return field < nparts ? schema->key[field].type : schema->columns[field - nparts].type;
}

/* A match whose kind is still to be set, if the operands are fit for one. */
static HbMatch *
match_operands(PlannerInfo *root, const RelOptInfo *rel, Expr *left,
			   Expr *right, Oid collation)
{
	Var *var = hb_cond_column(rel, left);
	HbMatch *match;

	if (var == NULL ||
		bms_is_member(rel->relid, pull_varnos(root, (Node *) right)) ||
		contain_volatile_functions((Node *) right) ||
		!hb_collation_is_deterministic(collation))
		return NULL;

	match = palloc0(sizeof(HbMatch));
	match->cond.attnum = var->varattno;
	match->cond.collation = collation;
	match->arg = right;
	return match;
}

static bool
is_reversed(const HbSchema *schema, AttrNumber attnum)
{
	int field = schema->field_of[attnum - 1];

	return field < schema->layout.nparts && schema->key[field].reversed;
}

/*
 * Finding a type's default btree family costs a new connection more than the
 * rest of its first query, and the usual condition can do without: the types of
 * keys are built in, and have only one such equality.
 */
static bool
is_key_equality(const HbCond *cond, const HbSchema *schema, Oid opno)
{
	return schema->field_of[cond->attnum - 1] < schema->layout.nparts &&
		   opno < FirstGenbkiObjectId &&
		   cond->type == hb_cond_column_type(schema, cond->attnum) &&
		   op_mergejoinable(opno, cond->type);
}

/* False unless the operator is of the default btree family, or negates its equality. */
static bool
set_kind(HbCond *cond, const HbSchema *schema, Oid opno)
{
	TypeCacheEntry *type = lookup_type_cache(hb_cond_column_type(schema, cond->attnum),
											 TYPECACHE_BTREE_OPFAMILY);
	int strategy = get_op_opfamily_strategy(opno, type->btree_opf);

	if (strategy != InvalidStrategy)
		cond->kind = (HbCondKind) strategy;
	else if (get_op_opfamily_strategy(get_negator(opno), type->btree_opf) ==
			 BTEqualStrategyNumber)
		cond->kind = HB_COND_NE;
	else
		return false;
	return cond->type == type->btree_opintype;
}

static bool
set_comparison(HbMatch *match, const HbSchema *schema, Oid opno)
{
	HbCond *cond = &match->cond;

	op_input_types(opno, &cond->type, &cond->argtype);
	if (is_key_equality(cond, schema, opno))
		cond->kind = HB_COND_EQ;
	else if (!set_kind(cond, schema, opno))
		return false;
	if (cond->argtype != cond->type)
		match->precision = hb_coerce_precision(cond->type, cond->argtype);

	/* Reversal scatters the values between two bounds. */
	if (is_reversed(schema, cond->attnum) &&
		(hb_cond_is_inequality(cond) || match->precision != HB_EXACT))
		return false;
	return match->precision != HB_LOOSE;
}

static bool
set_pattern(HbMatch *match, const HbSchema *schema, Oid function)
{
	HbCond *cond = &match->cond;
	Oid column_type = hb_cond_column_type(schema, cond->attnum);

	switch (function)
	{
		case F_STARTS_WITH:
			cond->kind = HB_COND_PREFIX;
			match->precision = HB_EXACT;
			break;
		case F_TEXTLIKE:
		case F_BYTEALIKE:
			cond->kind = HB_COND_LIKE;
			match->precision = HB_DOUBTFUL;
			break;
		case F_TEXTREGEXEQ:
			cond->kind = HB_COND_REGEX;
			match->precision = HB_LOOSE;
			break;
		default:
			return false;
	}
	cond->reversed = is_reversed(schema, cond->attnum);
	if (cond->reversed && cond->kind != HB_COND_LIKE)
		return false;
	cond->type = cond->argtype = function == F_BYTEALIKE ? BYTEAOID : TEXTOID;
	return column_type == cond->type ||
		   (column_type == VARCHAROID && cond->type == TEXTOID);
}

/*
 * A constant pattern shows now how precise it is, and whether it has a prefix
 * at all.
 */
static bool
settle_pattern(HbMatch *match)
{
	const Const *pattern = (Const *) match->arg;
	HbIntervals set;

	if (!IsA(pattern, Const))
		return true;
	set = hb_cond_intervals(&match->cond, pattern->constvalue, pattern->constisnull);
	match->precision = set.exact ? HB_EXACT : HB_LOOSE;
	for (int i = 0; i < set.count; i++)
		if (set.items[i].prefix.data != NULL && set.items[i].prefix.len == 0)
			return false;
	return true;
}

static HbMatch *
finish_operator(HbMatch *match, const HbSchema *schema, Oid opno)
{
	if (match == NULL || !OidIsValid(opno))
		return NULL;
	if (set_comparison(match, schema, opno) ||
		(set_pattern(match, schema, get_opcode(opno)) && settle_pattern(match)))
		return match;
	return NULL;
}

HbMatch *
hb_cond_match_operator(PlannerInfo *root, const RelOptInfo *rel,
					   const HbSchema *schema, Oid opno, Oid collation,
					   Expr *left, Expr *right)
{
	if (hb_cond_column(rel, left) != NULL)
		return finish_operator(match_operands(root, rel, left, right, collation),
							   schema, opno);
	return finish_operator(match_operands(root, rel, right, left, collation),
						   schema, get_commutator(opno));
}

static HbMatch *
match_array(PlannerInfo *root, const RelOptInfo *rel, const HbSchema *schema,
			const ScalarArrayOpExpr *op)
{
	HbMatch *match = match_operands(root, rel, linitial(op->args),
									lsecond(op->args), op->inputcollid);

	if (match == NULL || !op->useOr)
		return NULL;
	match->cond.any = true;
	return finish_operator(match, schema, op->opno);
}

static HbMatch *
match_function(PlannerInfo *root, const RelOptInfo *rel, const HbSchema *schema,
			   const FuncExpr *call)
{
	HbMatch *match;

	if (list_length(call->args) != 2)
		return NULL;
	match = match_operands(root, rel, linitial(call->args),
						   lsecond(call->args), call->inputcollid);
	if (match == NULL || !set_pattern(match, schema, call->funcid))
		return NULL;
	return settle_pattern(match) ? match : NULL;
}

static HbMatch *
match_null_test(PlannerInfo *root, const RelOptInfo *rel, const NullTest *test)
{
	HbMatch *match = match_operands(root, rel, test->arg, NULL, InvalidOid);

	if (match == NULL || test->argisrow)
		return NULL;
	match->cond.kind = test->nulltesttype == IS_NULL ? HB_COND_NULL : HB_COND_NOT_NULL;
	return match;
}

/* The planner reduces "b = true" to "b", and "b = false" to "NOT b". */
static HbMatch *
match_boolean(PlannerInfo *root, const RelOptInfo *rel, Expr *clause)
{
	bool negated = is_notclause(clause);
	HbMatch *match = match_operands(root, rel,
									negated ? get_notclausearg(clause) : clause,
									NULL, InvalidOid);

	if (match == NULL)
		return NULL;
	match->cond.kind = HB_COND_EQ;
	match->cond.type = match->cond.argtype = BOOLOID;
	match->arg = (Expr *) makeBoolConst(!negated, false);
	return match;
}

HbMatch *
hb_cond_match(PlannerInfo *root, const RelOptInfo *rel, const HbSchema *schema,
			  Expr *clause)
{
	const OpExpr *op = (OpExpr *) clause;

	switch (nodeTag(clause))
	{
		case T_OpExpr:
			if (list_length(op->args) != 2)
				return NULL;
			return hb_cond_match_operator(root, rel, schema, op->opno, op->inputcollid,
										  linitial(op->args), lsecond(op->args));
		case T_ScalarArrayOpExpr:
			return match_array(root, rel, schema, (ScalarArrayOpExpr *) clause);
		case T_FuncExpr:
			return match_function(root, rel, schema, (FuncExpr *) clause);
		case T_NullTest:
			return match_null_test(root, rel, (NullTest *) clause);
		default:
			return match_boolean(root, rel, clause);
	}
}
