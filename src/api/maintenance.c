/*
 * maintenance.c
 *		hbase.flush, compact, major_compact, split and merge_regions.
 *
 * No rollback undoes their work, so every table is checked before any is
 * touched.
 */
#include "postgres.h"

#include "api/relation.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "region/maintain.h"
#include "region/split.h"
#include "region/upkeep.h"
#include "schema/rowkey.h"
#include "schema/valuecodec.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

PG_FUNCTION_INFO_V1(hb_sql_flush);
PG_FUNCTION_INFO_V1(hb_sql_compact);
PG_FUNCTION_INFO_V1(hb_sql_major_compact);
PG_FUNCTION_INFO_V1(hb_sql_split);
PG_FUNCTION_INFO_V1(hb_sql_merge_regions);

/* The open tables that relid stands for; with a family, those that have it. */
static List *
open_targets(const char *function, Oid relid, const char *family)
{
	List *tables = NIL;
	ListCell *cell;

	PreventCommandDuringRecovery(function);
	PreventCommandIfReadOnly(function);

	foreach(cell, hb_api_maintenance_targets(relid))
	{
		HbRelation *hrel = hb_api_open(lfirst_oid(cell), HB_ACCESS_MAINTAIN);

		if (family == NULL || hb_layout_find_family(hrel->table.layout, family) >= 0)
			tables = lappend(tables, hrel);
		else
			hb_api_close(hrel);
	}
	if (family != NULL && tables == NIL)
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("table \"%s\" has no column family \"%s\"", get_rel_name(relid), family),
				errhint("Leave the family out to compact all of them."));
	return tables;
}

Datum
hb_sql_flush(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	foreach(cell, open_targets("hbase.flush()", PG_GETARG_OID(0), NULL))
	{
		HbRelation *hrel = lfirst(cell);

		hb_flush(&hrel->table);
		(void) hb_upkeep_delegate(&hrel->table, HB_JOB_COMPACT);
		hb_api_close(hrel);
	}
	PG_RETURN_VOID();
}

/* A region's families are compacted together, whichever one is named. */
static Datum
compact(FunctionCallInfo fcinfo, const char *function, bool major)
{
	const char *family = PG_ARGISNULL(1) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(1));
	ListCell *cell;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	foreach(cell, open_targets(function, PG_GETARG_OID(0), family))
	{
		HbRelation *hrel = lfirst(cell);

		hb_compact(&hrel->table, major);
		hb_api_close(hrel);
	}
	PG_RETURN_VOID();
}

Datum
hb_sql_compact(PG_FUNCTION_ARGS)
{
	return compact(fcinfo, "hbase.compact()", false);
}

Datum
hb_sql_major_compact(PG_FUNCTION_ARGS)
{
	return compact(fcinfo, "hbase.major_compact()", true);
}

/* A row key means something to one table only, so this takes no parent. */
static HbRelation *
open_for_key(const char *function, Oid relid)
{
	PreventCommandDuringRecovery(function);
	PreventCommandIfReadOnly(function);
	return hb_api_open(relid, HB_ACCESS_MAINTAIN);
}

static void
split_at(Oid relid, HbSlice key)
{
	HbRelation *hrel = open_for_key("hbase.split()", relid);

	if (key.len == 0 || key.len > HB_MAX_KEY_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a region must start at a key of 1 to %d bytes, not %u", HB_MAX_KEY_BYTES, key.len),
				errhint("Leave the key out to split each region in the middle."));

	/* This raises an error for a key that hbase.regions could not show. */
	(void) hb_rowkey_describe(hrel->schema, key);
	hb_split_at(&hrel->table, key);
	hb_api_close(hrel);
}

/* The middle is found among the store files, so all rows have to be in them. */
static void
split_in_middle(Oid relid)
{
	ListCell *cell;

	foreach(cell, open_targets("hbase.split()", relid, NULL))
	{
		HbRelation *hrel = lfirst(cell);

		hb_flush(&hrel->table);
		hb_split_all(&hrel->table);
		hb_api_close(hrel);
	}
}

Datum
hb_sql_split(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	if (PG_ARGISNULL(1))
		split_in_middle(PG_GETARG_OID(0));
	else
		split_at(PG_GETARG_OID(0), hb_varlena_payload(PG_GETARG_DATUM(1)));
	PG_RETURN_VOID();
}

Datum
hb_sql_merge_regions(PG_FUNCTION_ARGS)
{
	HbRelation *hrel = open_for_key("hbase.merge_regions()", PG_GETARG_OID(0));

	if (!hb_merge_regions(&hrel->table, hb_varlena_payload(PG_GETARG_DATUM(1))))
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" has only one region", RelationGetRelationName(hrel->rel)));
	hb_api_close(hrel);
	PG_RETURN_VOID();
}
