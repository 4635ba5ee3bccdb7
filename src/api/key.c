/*
 * key.c
 *		hbase.rowkey, and the checking of keys that are given as bytes.
 *
 * Invariant: a key that passes is one that an INSERT could have made.  Scans
 * trust the keys that they read, and equal values must be one row.
 */
#include "postgres.h"

#include "api/key.h"
#include "api/relation.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "schema/bytecodec.h"
#include "schema/keycodec.h"
#include "schema/rowkey.h"
#include "schema/salt.h"
#include "schema/tuple.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

/* The conversion of one argument, as it was last needed at a call site. */
typedef struct Cast
{
	Oid source;
	Oid target;
	int32 typmod;
	ExprState *expression;
} Cast;

typedef struct CallSite
{
	ExprContext *econtext;
	Cast casts[HB_MAX_KEY_PARTS];
} CallSite;

PG_FUNCTION_INFO_V1(hb_sql_rowkey);

static void report_malformed(const HbRelation *hrel) pg_attribute_noreturn();

static void
report_malformed(const HbRelation *hrel)
{
	ereport(ERROR,
			errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
			errmsg("invalid row key for table \"%s\"", RelationGetRelationName(hrel->rel)),
			errhint("Use hbase.rowkey to make a key from values of the key columns."));
}

void
hb_key_check_shape(const HbRelation *hrel, HbSlice key)
{
	const HbLayout *layout = &hrel->schema->layout;

	if (hb_key_prefix_length(layout, key, layout->nparts) != (int) key.len)
		report_malformed(hrel);
}

static Datum
parse_part(const HbKeyAttr *attr, char *text)
{
	Oid input;
	Oid parameter;

	getTypeInputInfo(attr->type, &input, &parameter);
	return OidInputFunctionCall(input, text, parameter, attr->typmod);
}

/* A type's receive function is what guards it against arbitrary bytes. */
static Datum
send_and_receive(const HbKeyAttr *attr, Datum value)
{
	StringInfoData message;
	HbSlice sent;
	Oid function;
	Oid parameter;
	bool is_varlena;

	getTypeBinaryOutputInfo(attr->type, &function, &is_varlena);
	sent = hb_varlena_payload(PointerGetDatum(OidSendFunctionCall(function, value)));
	initStringInfo(&message);
	appendBinaryStringInfo(&message, sent.data, (int) sent.len);
	getTypeBinaryInputInfo(attr->type, &function, &parameter);
	return OidReceiveFunctionCall(function, &message, parameter, attr->typmod);
}

/* The valid value that a decoded one comes to, or else the type's own error. */
static Datum
normalize_part(const HbKeyAttr *attr, Datum value)
{
	HbSlice text;

	switch (attr->type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case UUIDOID:
		case BYTEAOID:
			return value;
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			text = hb_varlena_payload(value);
			(void) pg_verifymbstr(text.data, (int) text.len, false);
			return attr->typmod < 0 ? value :
									  parse_part(attr, pnstrdup(text.data, text.len));
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			if (attr->typmod < 0 && IS_VALID_TIMESTAMP(DatumGetTimestamp(value)))
				return value;
			break;
		default:
			break;
	}
	return send_and_receive(attr, value);
}

void
hb_key_check(const HbRelation *hrel, HbSlice key, bool domains)
{
	const HbSchema *schema = hrel->schema;
	Datum *values = palloc(schema->natts * sizeof(Datum));
	bool *isnull = palloc(schema->natts * sizeof(bool));
	StringInfoData again;

	hb_key_check_shape(hrel, key);
	hb_tuple_from_cells(hrel, key, palloc0(schema->layout.ncolumns * sizeof(HbCell)),
						values, isnull);
	for (int i = 0; i < schema->layout.nparts; i++)
	{
		const HbKeyAttr *attr = &schema->key[i];
		int index = attr->attnum - 1;
		Oid declared = TupleDescAttr(RelationGetDescr(hrel->rel), index)->atttypid;

		values[index] = normalize_part(attr, values[index]);
		if (domains && declared != attr->type)
			domain_check(values[index], false, declared, NULL, NULL);
	}

	initStringInfo(&again);
	hb_tuple_to_key(hrel, values, isnull, &again);
	if (!hb_slice_equal(key, hb_buffer_slice(&again)))
		report_malformed(hrel);
}

static Cast
prepare_cast(const HbRelation *hrel, const HbKeyAttr *attr, Oid source)
{
	CaseTestExpr *argument = makeNode(CaseTestExpr);
	Node *expression;

	argument->typeId = source;
	argument->typeMod = -1;
	expression =
		coerce_to_target_type(NULL, (Node *) argument, source, attr->type, attr->typmod,
							  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (expression == NULL)
		ereport(ERROR,
				errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("key column \"%s\" is of type %s but its value is of type %s",
					   get_attname(hrel->schema->relid, attr->attnum, false),
					   format_type_be(attr->type), format_type_be(source)),
				errhint("Cast the value."));
	return (Cast){source, attr->type, attr->typmod,
				  ExecInitExpr(expression_planner((Expr *) expression), NULL)};
}

static Datum
cast_part(const HbRelation *hrel, int part, Oid source, Datum value, FmgrInfo *function,
		  bool *isnull)
{
	const HbKeyAttr *attr = &hrel->schema->key[part];
	MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
	CallSite *site = function->fn_extra;
	Cast *cast;

	if (site == NULL)
	{
		site = palloc0(sizeof(CallSite));
		site->econtext = CreateStandaloneExprContext();
		function->fn_extra = site;
	}
	cast = &site->casts[part];
	if (cast->source != source || cast->target != attr->type ||
		cast->typmod != attr->typmod)
		*cast = prepare_cast(hrel, attr, source);
	MemoryContextSwitchTo(caller);

	site->econtext->caseValue_datum = value;
	site->econtext->caseValue_isNull = false;
	return ExecEvalExpr(cast->expression, site->econtext, isnull);
}

HbSlice
hb_key_from_arguments(const HbRelation *hrel, FunctionCallInfo fcinfo, int first,
					  bool whole)
{
	const HbSchema *schema = hrel->schema;
	StringInfoData key;
	Datum *values;
	Oid *types;
	bool *isnull;
	int count = extract_variadic_args(fcinfo, first, false, &values, &types, &isnull);

	if (count < 0)
		return hb_slice(NULL, 0);
	if (count > schema->layout.nparts || (whole && count < schema->layout.nparts))
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("wrong number of values for the row key of table \"%s\"",
					   RelationGetRelationName(hrel->rel)),
				errdetail("Expected %d, but got %d.", schema->layout.nparts, count));
	if ((uint64) schema->salted_parts >> count != 0)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("too few values for the salt of table \"%s\"",
					   RelationGetRelationName(hrel->rel)),
				errdetail("Keys that start with these values can be in any bucket."),
				errhint("Give all the salted columns, or select the rows with SQL."));

	initStringInfo(&key);
	hb_salt_reserve(schema, &key);
	for (int i = 0; i < count; i++)
	{
		const HbKeyAttr *attr = &schema->key[i];

		if (!isnull[i] && types[i] == UNKNOWNOID)
			values[i] = parse_part(attr, DatumGetCString(values[i]));
		else if (!isnull[i] && (types[i] != attr->type || attr->typmod >= 0))
			values[i] = cast_part(hrel, i, types[i], values[i], fcinfo->flinfo, &isnull[i]);
		if (isnull[i])
			return hb_slice(NULL, 0);
		hb_rowkey_append(schema, i, values[i], &key);
	}
	hb_salt_fill(schema, &key);
	return hb_buffer_slice(&key);
}

Datum
hb_sql_rowkey(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = hb_api_open(PG_GETARG_OID(0), HB_ACCESS_READ);
	HbSlice key = hb_key_from_arguments(hrel, fcinfo, 1, false);

	hb_api_close(hrel);
	if (key.data == NULL)
		PG_RETURN_NULL();
	return hb_slice_datum(key);
}
