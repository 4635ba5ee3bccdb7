/*
 * maintenance.c
 *		hbase.flush, hbase.compact and hbase.major_compact.
 *
 * No rollback undoes their work, so every table is checked before any is
 * touched.
 */
#include "postgres.h"

#include "api/relation.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "region/maintain.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

PG_FUNCTION_INFO_V1(hb_sql_flush);
PG_FUNCTION_INFO_V1(hb_sql_compact);
PG_FUNCTION_INFO_V1(hb_sql_major_compact);

static bool
has_family(const HbLayout *layout, const char *family)
{
	for (int f = 0; f < layout->nfamilies; f++)
		if (strcmp(layout->families[f].name, family) == 0)
			return true;
	return false;
}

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

		if (family == NULL || has_family(hrel->table.layout, family))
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
