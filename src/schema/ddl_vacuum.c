/*
 * ddl_vacuum.c
 *		VACUUM and ANALYZE of our tables.
 *
 * The rows are the store's and the statistics the table's, so a command that
 * asks for both becomes two: VACUUM with stores in the place of our tables,
 * then ANALYZE as it was given.  Both commit as they go, so each statement is
 * built beforehand, in the portal's memory.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_database.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "compat.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

static bool
asks_for_analyze(const VacuumStmt *stmt)
{
	bool analyze = !stmt->is_vacuumcmd;
	ListCell *cell;

	foreach(cell, stmt->options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, "analyze") == 0)
			analyze = defGetBoolean(lfirst(cell));
	}
	return analyze;
}

static bool
suits_analyze(const DefElem *option)
{
	return strcmp(option->defname, "verbose") == 0 ||
		   strcmp(option->defname, "skip_locked") == 0 ||
		   strcmp(option->defname, "buffer_usage_limit") == 0;
}

static HbUtility
analyze_statement(const HbUtility *original, List *rels)
{
	HbUtility utility = *original;
	VacuumStmt *stmt;
	ListCell *cell;

	utility.read_only = true;
	stmt = castNode(VacuumStmt, hb_ddl_edit(&utility));
	stmt->is_vacuumcmd = false;
	stmt->rels = rels;
	foreach(cell, stmt->options)
	{
		if (!suits_analyze(lfirst(cell)))
			stmt->options = foreach_delete_current(stmt->options, cell);
	}
	return utility;
}

/* Run a command, and then the ANALYZE, if there is one. */
static void
run_both(HbUtility *utility, HbUtility *analyze)
{
	MemoryContext portal = CurrentMemoryContext;
	Snapshot snapshot;

	hb_ddl_run(utility);
	if (analyze == NULL)
		return;

	/* That has left us in a transaction's memory, and without a snapshot. */
	MemoryContextSwitchTo(portal);
	PushActiveSnapshot(GetTransactionSnapshot());
	snapshot = GetActiveSnapshot();
	hb_ddl_run(analyze);
	if (ActiveSnapshotSet() && GetActiveSnapshot() == snapshot)
		PopActiveSnapshot();
}

/* PostgreSQL leaves foreign tables out when it is given no names. */
static void
process_database(HbUtility *utility)
{
	List *tables = hb_ddl_bound_tables(hb_ddl_foreign_tables());
	List *rels = NIL;
	HbUtility analyze;
	ListCell *cell;

	foreach(cell, tables)
	{
		if (hb_owns_relation(lfirst_oid(cell)) || hb_owns_database())
			rels = lappend(rels, makeVacuumRelation(NULL, lfirst_oid(cell), NIL));
	}
	analyze = analyze_statement(utility, rels);
	run_both(utility, rels != NIL ? &analyze : NULL);
}

/*
 * What to vacuum instead of one named relation; NIL if it has none of our
 * tables under it.  PostgreSQL checks again that each exists and is the user's.
 */
static List *
stores_in_place_of(const VacuumRelation *target)
{
	Oid relid = hb_ddl_lookup(target->relation);
	List *relids = list_make1_oid(relid);
	List *rels = NIL;
	ListCell *cell;

	if (OidIsValid(relid) && hb_vacuum_recurses(target->relation, get_rel_relkind(relid)))
		relids = find_all_inheritors(relid, NoLock, NULL);
	if (hb_ddl_bound_tables(relids) == NIL)
		return NIL;

	foreach(cell, relids)
	{
		Oid storeid = hb_store_of(lfirst_oid(cell));
		Oid vacuumed = OidIsValid(storeid) ? storeid : lfirst_oid(cell);

		rels = lappend(rels, makeVacuumRelation(NULL, vacuumed, target->va_cols));
	}
	return rels;
}

static void
process_named(HbUtility *utility, bool with_analyze)
{
	VacuumStmt *stmt = castNode(VacuumStmt, hb_ddl_edit(utility));
	HbUtility analyze = analyze_statement(utility, copyObject(stmt->rels));
	bool found = false;
	List *rels = NIL;
	ListCell *cell;

	foreach(cell, stmt->rels)
	{
		List *stores = stores_in_place_of(lfirst(cell));

		found |= stores != NIL;
		rels = stores ? list_concat(rels, stores) : lappend(rels, lfirst(cell));
	}
	stmt->rels = rels;

	if (found && with_analyze)
	{
		stmt->options = lappend(stmt->options,
								makeDefElem("analyze", (Node *) makeBoolean(false), -1));
		foreach(cell, rels)
			lfirst_node(VacuumRelation, cell)->va_cols = NIL;
	}
	run_both(utility, found && with_analyze ? &analyze : NULL);
}

void
hb_ddl_vacuum(HbUtility *utility)
{
	VacuumStmt *stmt = castNode(VacuumStmt, utility->pstmt->utilityStmt);
	bool with_analyze = asks_for_analyze(stmt);

	if (stmt->rels == NIL && with_analyze)
		process_database(utility);
	else if (stmt->rels != NIL && stmt->is_vacuumcmd)
		process_named(utility, with_analyze);
	else
		hb_ddl_run(utility);
}
