/*
 * jobs.c
 *		What background workers need to know about SQL tables.
 *
 * Writes are counted on the store, and statistics belong to the foreign table,
 * which autovacuum never analyzes.  Workers do, by autovacuum's thresholds.
 */
#include "postgres.h"

#include "access/relation.h"
#include "api/jobs.h"
#include "api/store.h"
#include "commands/vacuum.h"
#include "nodes/makefuncs.h"
#include "postmaster/autovacuum.h"
#include "region/worker.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "storage/lmgr.h"
#include "utils/backend_status.h"
#include "utils/lsyscache.h"

static List *
list_stores(void)
{
	List *stores = NIL;
	ListCell *cell;

	if (!OidIsValid(hb_store_am()))
		return NIL;
	foreach(cell, hb_ddl_foreign_tables())
	{
		Oid storeid = hb_store_of(lfirst_oid(cell));

		if (OidIsValid(storeid))
			stores = lappend_oid(stores, storeid);
	}
	return stores;
}

static void
with_table(Relation store, void (*work)(const HbTable *table))
{
	HbRelation *hrel = hb_am_open_unless_empty(store);

	if (hrel == NULL)
		return;
	work(&hrel->table);
	hb_am_close_table(hrel);
}

static bool
needs_analyze(const HbRelation *hrel)
{
	double rows = hrel->rel->rd_rel->reltuples;
	PgStat_StatTabEntry *table = pgstat_fetch_stat_tabentry(RelationGetRelid(hrel->rel));
	PgStat_StatTabEntry *store =
		pgstat_fetch_stat_tabentry(RelationGetRelid(hrel->table.store));

	/* Counters are lost in a crash, so do not rely on them for the first time. */
	if (rows < 0)
		return hb_table_estimate(&hrel->table, NULL, 0).rows > autovacuum_anl_thresh;
	if (store == NULL)
		return false;

	/* Autovacuum starts the count afresh when it analyzes the store. */
	return (double) store->mod_since_analyze >
			   autovacuum_anl_thresh + autovacuum_anl_scale * rows ||
		   store->last_autoanalyze_time > (table ? table->last_analyze_time : 0);
}

/* The store's table if that is due, else InvalidOid.  Leaves nothing locked. */
static Oid
table_to_analyze(Oid storeid)
{
	Oid relid = InvalidOid;
	Relation store;
	HbRelation *hrel;

	if (!ConditionalLockRelationOid(storeid, AccessShareLock))
		return InvalidOid;
	store = try_relation_open(storeid, NoLock);
	if (store && (hrel = hb_am_open_unless_empty(store)) != NULL)
	{
		if (hrel->table.layout->auto_maintenance && needs_analyze(hrel))
			relid = RelationGetRelid(hrel->rel);
		hb_am_close_table(hrel);
	}
	if (store)
		relation_close(store, NoLock);
	UnlockRelationOid(storeid, AccessShareLock);
	return relid;
}

static void
analyze(Oid storeid)
{
	Oid relid = table_to_analyze(storeid);
	VacuumStmt *stmt = makeNode(VacuumStmt);
	const char *name;

	if (!OidIsValid(relid) ||
		!ConditionalLockRelationOid(relid, ShareUpdateExclusiveLock) ||
		(name = get_rel_name(relid)) == NULL)
		return;
	pgstat_report_activity(STATE_RUNNING, psprintf("hbase_fdw: analyze %s", name));
	stmt->rels = list_make1(makeVacuumRelation(NULL, relid, NIL));
	ExecVacuum(make_parsestate(NULL), stmt, true);
}

void
hb_jobs_init(void)
{
	static const HbWorkerHost host = {list_stores, with_table, analyze};

	hb_worker_init(&host);
}
