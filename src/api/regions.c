/*
 * regions.c
 *		hbase.regions: a row per region of a table.
 *
 * A region's bounds are row keys, so seeing them takes the right to read keys.
 */
#include "postgres.h"

#include "api/relation.h"
#include "funcapi.h"
#include "schema/bytecodec.h"
#include "schema/rowkey.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

/* The function's result columns. */
enum
{
	REGION_ID,
	START_KEY,
	END_KEY,
	STORE_FILES,
	STORE_BYTES,
	MEMSTORE_BYTES,
	READS,
	WRITES,
	START_TEXT,
	END_TEXT,
	NCOLUMNS
};

typedef struct Row
{
	Datum values[NCOLUMNS];
	bool isnull[NCOLUMNS];
} Row;

PG_FUNCTION_INFO_V1(hb_sql_regions);

/* An open end has no bytes, and is shown as NULL. */
static void
set_bound(Row *row, int bytes_column, int text_column, const HbSchema *schema,
		  HbSlice key)
{
	row->isnull[bytes_column] = row->isnull[text_column] = key.len == 0;
	if (key.len == 0)
		return;

	row->values[bytes_column] = hb_slice_datum(key);
	row->values[text_column] = CStringGetTextDatum(hb_rowkey_describe_bound(schema, key));
}

Datum
hb_sql_regions(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	HbRelation *hrel = hb_api_open(PG_GETARG_OID(0), HB_ACCESS_READ_KEYS);
	int nregions;
	HbRegionInfo *regions = hb_table_regions(&hrel->table, &nregions);

	InitMaterializedSRF(fcinfo, 0);
	for (const HbRegionInfo *region = regions; region < regions + nregions; region++)
	{
		Row row = {0};

		row.values[REGION_ID] = Int64GetDatum(region->id);
		row.values[STORE_FILES] = Int32GetDatum(region->store_files);
		row.values[STORE_BYTES] = Int64GetDatum(region->store_bytes);
		row.values[MEMSTORE_BYTES] = Int64GetDatum(region->memstore_bytes);
		row.values[READS] = Int64GetDatum(region->reads);
		row.values[WRITES] = Int64GetDatum(region->writes);
		set_bound(&row, START_KEY, START_TEXT, hrel->schema, region->range.start);
		set_bound(&row, END_KEY, END_TEXT, hrel->schema, region->range.stop);
		tuplestore_putvalues(result->setResult, result->setDesc, row.values, row.isnull);
	}
	hb_api_close(hrel);
	return (Datum) 0;
}
