/*
 * transition.c
 *		Run any aggregate's own functions over the rows of batches.
 *
 * The rules for strict functions, initial values and memory are those of
 * CREATE AGGREGATE.  The functions find their memory through an AggState, so
 * they are given one, with what the AggCheckCallContext family looks at.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "executor/nodeAgg.h"
#include "fdw/accumulator.h"
#include "fdw/operand.h"
#include "miscadmin.h"
#include "parser/parse_agg.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

struct HbTransition
{
	AggState *node;
	MemoryContext states;
	Oid owner;
	FunctionCallInfo advance;
	FunctionCallInfo finish; /* the final or the serialization function, if any */
	NullableDatum initial;
	int16 typlen; /* of the state */
	bool typbyval;
	int16 result_typlen;
	int nargs;
	HbOperand *args[FLEXIBLE_ARRAY_MEMBER];
};

void
hb_check_execute(Oid function, Oid role, ObjectType type)
{
	AclResult result = hb_function_aclcheck(function, role, ACL_EXECUTE);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, type, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}

static FunctionCallInfo
prepare_call(const HbTransition *transition, Expr *expr)
{
	const FuncExpr *function = castNode(FuncExpr, expr);
	int nargs = list_length(function->args);
	FunctionCallInfo call = palloc0(SizeForFunctionCallInfo(nargs));
	FmgrInfo *info = palloc(sizeof(FmgrInfo));

	hb_check_execute(function->funcid, transition->owner, OBJECT_FUNCTION);
	fmgr_info(function->funcid, info);
	fmgr_info_set_expr((Node *) expr, info);
	InitFunctionCallInfoData(*call, info, nargs, function->inputcollid,
							 (Node *) transition->node, NULL);
	for (int i = 0; i < nargs; i++)
		call->args[i].isnull = true;
	return call;
}

static void
prepare_functions(HbTransition *transition, Aggref *aggref, Form_pg_aggregate form)
{
	Oid types[FUNC_MAX_ARGS];
	int ntypes = get_aggregate_argtypes(aggref, types);
	Expr *expr;

	build_aggregate_transfn_expr(types, ntypes, 0, aggref->aggvariadic,
								 aggref->aggtranstype, aggref->inputcollid,
								 form->aggtransfn, InvalidOid, &expr, NULL);
	transition->advance = prepare_call(transition, expr);

	if (aggref->aggsplit == AGGSPLIT_SIMPLE && OidIsValid(form->aggfinalfn))
		build_aggregate_finalfn_expr(types, form->aggfinalextra ? ntypes + 1 : 1,
									 aggref->aggtranstype, aggref->aggtype,
									 aggref->inputcollid, form->aggfinalfn, &expr);
	else if (aggref->aggsplit != AGGSPLIT_SIMPLE && aggref->aggtranstype == INTERNALOID)
		build_aggregate_serialfn_expr(form->aggserialfn, &expr);
	else
		return;
	transition->finish = prepare_call(transition, expr);
}

static NullableDatum
initial_value(HeapTuple aggregate, Oid type)
{
	NullableDatum initial = {0};
	Datum spelled = SysCacheGetAttr(AGGFNOID, aggregate, Anum_pg_aggregate_agginitval,
									&initial.isnull);
	Oid input;
	Oid param;

	getTypeInputInfo(type, &input, &param);
	if (!initial.isnull)
		initial.value =
			OidInputFunctionCall(input, TextDatumGetCString(spelled), param, -1);
	return initial;
}

static AggState *
make_call_context(EState *estate, Aggref *aggref)
{
	AggState *node = makeNode(AggState);

	node->ss.ps.state = estate;
	node->curaggcontext = CreateWorkExprContext(estate);
	node->tmpcontext = CreateExprContext(estate);
	node->curpertrans = palloc0(sizeof(AggStatePerTransData));
	node->curpertrans->aggref = aggref;
	return node;
}

HbTransition *
hb_transition_create(HbSource *source, Aggref *aggref, List *args)
{
	HbTransition *transition = palloc0(offsetof(HbTransition, args) +
									   sizeof(HbOperand *) * list_length(args));
	Datum oid = ObjectIdGetDatum(aggref->aggfnoid);
	HeapTuple aggregate = SearchSysCache1(AGGFNOID, oid);
	ListCell *cell;

	if (!HeapTupleIsValid(aggregate))
		elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);
	transition->node = make_call_context(source->node->ps.state, aggref);
	transition->states = transition->node->curaggcontext->ecxt_per_tuple_memory;
	transition->owner = GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner, oid);
	transition->initial = initial_value(aggregate, aggref->aggtranstype);
	get_typlenbyval(aggref->aggtranstype, &transition->typlen, &transition->typbyval);
	transition->result_typlen = get_typlen(aggref->aggtype);
	prepare_functions(transition, aggref, (Form_pg_aggregate) GETSTRUCT(aggregate));
	ReleaseSysCache(aggregate);

	foreach(cell, args)
		transition->args[transition->nargs++] = hb_operand_create(source, lfirst(cell));
	return transition;
}

void
hb_transition_reset(HbTransition *transition)
{
	ReScanExprContext(transition->node->curaggcontext);
}

Size
hb_transition_bytes(const HbTransition *transition)
{
	return MemoryContextMemAllocated(transition->states, true);
}

/* Make the value last.  An expanded object that the function put there can stay. */
static Datum
keep_value(const HbTransition *transition, Datum value)
{
	MemoryContext caller;

	if (transition->typbyval ||
		(DatumIsReadWriteExpandedObject(value, false, transition->typlen) &&
		 MemoryContextGetParent(DatumGetEOHP(value)->eoh_context) == transition->states))
		return value;
	caller = MemoryContextSwitchTo(transition->states);
	value = datumCopy(value, false, transition->typlen);
	MemoryContextSwitchTo(caller);
	return value;
}

static void
start_state(const HbTransition *transition, HbAggState *state)
{
	state->count = 1;
	state->awaits_input = state->isnull = transition->initial.isnull;
	state->value = state->isnull ? 0 : keep_value(transition, transition->initial.value);
}

/* For a state that is passed by reference. */
static Datum
replace_value(const HbTransition *transition, const HbAggState *state, Datum value,
			  bool isnull)
{
	value = isnull ? 0 : keep_value(transition, value);
	if (DatumIsReadWriteExpandedObject(state->value, state->isnull, transition->typlen))
		DeleteExpandedObject(state->value);
	else if (!state->isnull)
		pfree(DatumGetPointer(state->value));
	return value;
}

static inline void
advance_state(const HbTransition *transition, HbAggState *state, int row)
{
	FunctionCallInfo call = transition->advance;
	bool strict = call->flinfo->fn_strict;
	Datum value;

	for (int i = 0; i < transition->nargs; i++)
	{
		call->args[i + 1].value = transition->args[i]->values[row];
		call->args[i + 1].isnull = transition->args[i]->isnull[row];
		if (strict && call->args[i + 1].isnull)
			return;
	}
	if (unlikely(state->count == 0))
		start_state(transition, state);
	if (unlikely(strict && state->isnull))
	{
		if (state->awaits_input)
		{
			state->value = keep_value(transition, call->args[1].value);
			state->awaits_input = state->isnull = false;
		}
		return;
	}

	call->args[0].value = state->value;
	call->args[0].isnull = state->isnull;
	call->isnull = false;
	value = FunctionCallInvoke(call);
	if (!transition->typbyval && value != state->value)
		value = replace_value(transition, state, value, call->isnull);
	state->value = value;
	state->isnull = call->isnull;
}

void
hb_transition_add(HbTransition *transition, const HbSelection *rows, HbAggState *states,
				  const uint32 *group_of_row)
{
	MemoryContext scratch = transition->node->tmpcontext->ecxt_per_tuple_memory;
	MemoryContext caller;

	for (int i = 0; i < transition->nargs; i++)
		hb_operand_read(transition->args[i], rows);

	caller = MemoryContextSwitchTo(scratch);
	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->rows[i];

		advance_state(transition, group_of_row ? &states[group_of_row[row]] : states, row);
		if (!scratch->isReset)
			MemoryContextReset(scratch);
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
}

Datum
hb_transition_result(HbTransition *transition, HbAggState *state, bool *isnull)
{
	FunctionCallInfo call = transition->finish;
	Datum value;

	if (state->count == 0)
		start_state(transition, state);
	value = MakeExpandedObjectReadOnly(state->value, state->isnull, transition->typlen);
	*isnull = state->isnull;
	if (call == NULL)
		return value;

	/* Any further arguments are nulls that only convey types. */
	if (call->flinfo->fn_strict && (state->isnull || call->nargs > 1))
	{
		*isnull = true;
		return 0;
	}
	call->args[0].value = value;
	call->args[0].isnull = state->isnull;
	call->isnull = false;
	value = FunctionCallInvoke(call);
	*isnull = call->isnull;
	return MakeExpandedObjectReadOnly(value, *isnull, transition->result_typlen);
}
