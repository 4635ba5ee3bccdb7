/*
 * describe.c
 *		hbase.describe: a row per family, with the attributes in effect.
 *
 * It shows nothing that the catalogs do not, so it takes no privilege.
 */
#include "postgres.h"

#include "api/relation.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "schema/options.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

/* The result's columns that are not named after a family's attribute. */
#define FAMILY_COLUMN "family"
#define COLUMNS_COLUMN "columns"
#define TTL_COLUMN_COLUMN "ttl_column"

PG_FUNCTION_INFO_V1(hb_sql_describe);

/* As the text of an array. */
static char *
family_columns(const HbSchema *schema, int family)
{
	ArrayBuildState *names = initArrayResult(TEXTOID, CurrentMemoryContext, false);

	for (int i = 0; i < schema->layout.ncolumns; i++)
		if (schema->layout.columns[i].family == family &&
			schema->columns[i].qualifier != NULL)
		{
			char *name = get_attname(schema->relid, schema->columns[i].attnum, false);

			accumArrayResult(names, CStringGetTextDatum(name), false, TEXTOID,
							 CurrentMemoryContext);
		}
	return OidOutputFunctionCall(F_ARRAY_OUT, makeArrayResult(names, CurrentMemoryContext));
}

static char *
describe(const HbSchema *schema, int index, const char *column)
{
	const HbRowTtl *row_ttl = &schema->layout.row_ttl;
	HbFamily family = schema->layout.families[index];

	if (strcmp(column, FAMILY_COLUMN) == 0)
		return pstrdup(family.name);
	if (strcmp(column, COLUMNS_COLUMN) == 0)
		return family_columns(schema, index);
	if (strcmp(column, TTL_COLUMN_COLUMN) == 0)
		return row_ttl->ttl > 0 ?
				   get_attname(schema->relid, schema->key[row_ttl->part].attnum, false) :
				   NULL;
	if (row_ttl->ttl > 0)
		family.ttl = row_ttl->ttl;
	return hb_options_show_attribute(&family, column);
}

Datum
hb_sql_describe(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	HbRelation *hrel = hb_api_open(PG_GETARG_OID(0), HB_ACCESS_READ);
	AttInMetadata *input;
	char **values;

	InitMaterializedSRF(fcinfo, 0);
	input = TupleDescGetAttInMetadata(result->setDesc);
	values = palloc(result->setDesc->natts * sizeof(char *));
	for (int family = 0; family < hrel->schema->layout.nfamilies; family++)
	{
		for (int i = 0; i < result->setDesc->natts; i++)
			values[i] = describe(hrel->schema, family,
								 NameStr(TupleDescAttr(result->setDesc, i)->attname));
		tuplestore_puttuple(result->setResult, BuildTupleFromCStrings(input, values));
	}
	hb_api_close(hrel);
	return (Datum) 0;
}
