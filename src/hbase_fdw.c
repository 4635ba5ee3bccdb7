/*
 * hbase_fdw.c
 *		The library's entry point.
 */
#include "postgres.h"

#include "api/jobs.h"
#include "api/store.h"
#include "fdw/copy.h"
#include "fdw/modify.h"
#include "fdw/handler.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "region/table.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	/* Shared memory and a WAL resource manager can be had only at start. */
	if (!process_shared_preload_libraries_in_progress)
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("hbase_fdw must be loaded through \"shared_preload_libraries\""),
				errhint("Add hbase_fdw to \"shared_preload_libraries\" in postgresql.conf and restart the server."));

	hb_engine_init();
	hb_binding_init();
	hb_copy_init();
	hb_ddl_init();
	hb_modify_init();
	hb_fdw_init();
	hb_jobs_init();
	hb_pg_dump_init();

	MarkGUCPrefixReserved("hbase");
}
