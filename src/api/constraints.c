/*
 * constraints.c
 *		Checking rows that are loaded without the executor.
 *
 * Invariant: a row that passes satisfies all that the planner believes about
 * the foreign table.
 */
#include "postgres.h"

#include "api/constraints.h"
#include "compat.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "schema/tuple.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"

typedef struct Domain
{
	Oid type;	 /* invalid if the attribute's type is not a domain */
	void *cache; /* domain_check's */
} Domain;

struct HbConstraints
{
	const HbRelation *hrel;
	EState *estate;
	ResultRelInfo *target;
	TupleTableSlot *slot;
	Domain *domains; /* by attnum - 1 */
	Bitmapset *columns;
};

bool
hb_needs_executor(Relation rel)
{
	const TupleConstr *constr = RelationGetDescr(rel)->constr;

	return rel->trigdesc != NULL || (constr != NULL && constr->has_generated_stored);
}

static bool
is_domain(Form_pg_attribute attr)
{
	return !attr->attisdropped && get_typtype(attr->atttypid) == TYPTYPE_DOMAIN;
}

static bool
is_constrained(const HbRelation *hrel)
{
	TupleDesc desc = RelationGetDescr(hrel->rel);

	for (int i = 0; i < desc->natts; i++)
		if (is_domain(TupleDescAttr(desc, i)) ||
			(TupleDescAttr(desc, i)->attnotnull &&
			 hrel->schema->field_of[i] >= hrel->schema->layout.nparts))
			return true;
	return hrel->rel->rd_rel->relispartition ||
		   (desc->constr != NULL && desc->constr->num_check > 0);
}

/* ExecConstraints would prepare them all, if it found none prepared. */
static void
prepare_checks(HbConstraints *constraints, Relation rel, bool all)
{
	const TupleConstr *constr = RelationGetDescr(rel)->constr;
	ExprState **checks;

	if (constr == NULL)
		return;
	checks = palloc0(constr->num_check * sizeof(ExprState *));
	for (int i = 0; i < constr->num_check; i++)
	{
		const ConstrCheck *check = &constr->check[i];
		Expr *expr = all || check->ccvalid ? hb_check_expr(rel, check) : NULL;

		checks[i] = ExecPrepareExpr(expr, constraints->estate);
		pull_varattnos((Node *) expr, 1, &constraints->columns);
	}
	constraints->target->ri_CheckConstraintExprs = checks;
}

HbConstraints *
hb_constraints_begin(const HbRelation *hrel, bool new_rows)
{
	TupleDesc desc = RelationGetDescr(hrel->rel);
	HbConstraints *constraints;

	if (!is_constrained(hrel))
		return NULL;
	constraints = palloc0(sizeof(HbConstraints));
	constraints->hrel = hrel;
	constraints->estate = CreateExecutorState();
	constraints->target = makeNode(ResultRelInfo);
	InitResultRelInfo(constraints->target, hrel->rel, 0, NULL, 0);
	constraints->slot = ExecInitExtraTupleSlot(constraints->estate, desc, &TTSOpsVirtual);
	prepare_checks(constraints, hrel->rel, new_rows);
	pull_varattnos((Node *) RelationGetPartitionQual(hrel->rel), 1, &constraints->columns);

	constraints->domains = palloc0(desc->natts * sizeof(Domain));
	for (int i = 0; i < desc->natts; i++)
		if (is_domain(TupleDescAttr(desc, i)))
			constraints->domains[i].type = TupleDescAttr(desc, i)->atttypid;
	return constraints;
}

void
hb_constraints_check(HbConstraints *constraints, HbSlice key, const HbCell *cells)
{
	EState *estate = constraints->estate;
	Relation rel = constraints->hrel->rel;
	TupleTableSlot *slot = ExecClearTuple(constraints->slot);

	hb_tuple_from_cells(constraints->hrel, key, cells, slot->tts_values, slot->tts_isnull);
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		Domain *domain = &constraints->domains[i];

		if (OidIsValid(domain->type))
			domain_check(slot->tts_values[i], slot->tts_isnull[i], domain->type,
						 &domain->cache, estate->es_query_cxt);
	}
	ExecStoreVirtualTuple(slot);

	if (RelationGetDescr(rel)->constr != NULL)
		ExecConstraints(constraints->target, slot, estate);
	if (rel->rd_rel->relispartition)
		ExecPartitionCheck(constraints->target, slot, estate, true);
	ResetPerTupleExprContext(estate);
}

const Bitmapset *
hb_constraints_columns(const HbConstraints *constraints)
{
	return constraints ? constraints->columns : NULL;
}

void
hb_constraints_end(HbConstraints *constraints)
{
	ExecResetTupleTable(constraints->estate->es_tupleTable, false);
	FreeExecutorState(constraints->estate);
}
