/*
 * operand.c
 *		The values of an aggregate's argument, or of a grouping expression.
 *
 * An expression is evaluated for the selected rows only, since it may raise an
 * error for the others.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/operand.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "schema/keycodec.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

/* The plan's Vars refer to the scan tuple, whose own refer to the table. */
static AttrNumber
plain_column(const HbSource *source, const Expr *expr)
{
	List *tlist = ((ForeignScan *) source->node->ps.plan)->fdw_scan_tlist;

	expr = hb_strip_relabels(expr);
	if (!IsA(expr, Var))
		return InvalidAttrNumber;
	expr = list_nth_node(TargetEntry, tlist, ((Var *) expr)->varattno - 1)->expr;
	return ((const Var *) expr)->varattno;
}

HbOperand *
hb_operand_create(HbSource *source, Expr *expr)
{
	const HbSchema *schema = source->hrel->schema;
	HbOperand *operand = palloc0(sizeof(HbOperand));
	AttrNumber attnum = plain_column(source, expr);
	Expr *time = hb_bucket_time(expr);

	operand->source = source;
	get_typlenbyval(exprType((Node *) expr), &operand->typlen, &operand->typbyval);
	if (attnum != InvalidAttrNumber)
	{
		operand->field = schema->field_of[attnum - 1];
		operand->reader = hb_attr_reader_create(schema, attnum, source->wanted);
		return operand;
	}

	operand->field = -1;
	operand->context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw operand",
											 ALLOCSET_DEFAULT_SIZES);
	if (time != NULL)
	{
		operand->time = hb_operand_create(source, time);
		operand->buckets = hb_buckets_create((FuncExpr *) expr);
	}
	else
		operand->expr = ExecInitExpr(expr, &source->node->ps);
	return operand;
}

static void
evaluate(HbOperand *operand, const HbSelection *selection)
{
	HbSource *source = operand->source;
	ExprContext *econtext = source->node->ps.ps_ExprContext;

	econtext->ecxt_scantuple = source->slot;
	hb_filler_start(source->qual_filler, selection, false);
	while (source->qual_filler->remaining > 0)
	{
		int row = hb_filler_next(source->qual_filler);
		Datum value =
			ExecEvalExprSwitchContext(operand->expr, econtext, &operand->isnull[row]);

		if (!operand->typbyval && !operand->isnull[row])
			value = datumCopy(value, false, operand->typlen);
		operand->values[row] = value;
		ResetExprContext(econtext);
		CHECK_FOR_INTERRUPTS();
	}
}

void
hb_operand_read(HbOperand *operand, const HbSelection *selection)
{
	int first = selection->rows[0];
	MemoryContext caller;

	if (operand->reader != NULL)
	{
		hb_attr_read(operand->reader, selection->batch, first,
					 selection->rows[selection->count - 1] - first + 1,
					 operand->values + first, operand->isnull + first);
		return;
	}
	if (operand->time != NULL)
		hb_operand_read(operand->time, selection);

	MemoryContextReset(operand->context);
	caller = MemoryContextSwitchTo(operand->context);
	if (operand->time != NULL)
		hb_buckets_apply(operand->buckets, selection, operand->time, operand);
	else
		evaluate(operand, selection);
	MemoryContextSwitchTo(caller);
}

NullableDatum
hb_operand_copy(const HbOperand *operand, int row, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	NullableDatum copy = {.isnull = operand->isnull[row]};

	if (!copy.isnull)
		copy.value = datumCopy(operand->values[row], operand->typbyval, operand->typlen);
	MemoryContextSwitchTo(caller);
	return copy;
}

/* A key part that gives its value exactly needs no vector decoded. */
NullableDatum
hb_operand_fetch(HbOperand *operand, const HbBatch *batch, int row, MemoryContext context)
{
	const HbSchema *schema = operand->source->hrel->schema;
	int part = operand->field;
	MemoryContext caller;
	HbCell cell;
	Datum value;

	if (part >= schema->layout.nparts || schema->key[part].nullable ||
		schema->key[part].exact_column >= 0)
	{
		hb_operand_read(operand, &(HbSelection){batch, &(uint16){row}, 1});
		return hb_operand_copy(operand, row, context);
	}
	cell = hb_batch_value(batch, part, row);
	caller = MemoryContextSwitchTo(context);
	value = hb_key_decode(&schema->key[part], &schema->layout.parts[part], &cell);
	MemoryContextSwitchTo(caller);
	return (NullableDatum){value};
}
