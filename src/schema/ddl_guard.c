/*
 * ddl_guard.c
 *		Keep commands that name a store from harming or exposing its table.
 *
 * To PostgreSQL a store is an ordinary table.  What pg_dump and pg_restore do
 * to one must work; anything else that would change its definition is refused.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_relation.h"
#include "region/insert.h"
#include "replication/walsender.h"
#include "schema/binding.h"
#include "schema/publication.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

static ExecutorCheckPerms_hook_type next_permissions_hook;

/* The relation's table if it is a store, which is seldom so. */
static Oid
table_behind(Oid relid)
{
	return hb_is_store(relid) ? hb_table_of(relid) : InvalidOid;
}

void
hb_ddl_refuse_on_store(Oid relid, const char *action)
{
	Oid table = table_behind(relid);

	if (OidIsValid(table))
		ereport(ERROR,
				errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot %s \"%s\" because it is the store of an hbase_fdw table",
					   action, get_rel_name(relid)),
				errhint("Name the table \"%s\" instead.", get_rel_name(table)));
}

void
hb_ddl_refuse_access_method(void)
{
	ereport(ERROR,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("access method \"%s\" is only for the stores of hbase_fdw tables", HB_STORE_AM_NAME),
			errhint("Use CREATE FOREIGN TABLE ... SERVER hbase, which creates its own store."));
}

static bool
suits_store(const AlterTableCmd *cmd, Oid storeid)
{
	switch (cmd->subtype)
	{
		case AT_ChangeOwner:
			return get_rolespec_oid(cmd->newowner, false) == hb_ddl_owner(storeid);
		case AT_DisableTrigAll: /* pg_restore --disable-triggers */
		case AT_EnableTrigAll:
		case AT_ResetRelOptions:
		case AT_SetRelOptions:
		case AT_SetTableSpace:
			return true;
		default:
			return false;
	}
}

void
hb_ddl_guard_alter(const AlterTableStmt *stmt)
{
	Oid relid = hb_ddl_lookup(stmt->relation);
	bool is_store = hb_is_store(relid);
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		AlterTableCmd *cmd = lfirst(cell);

		if (is_store && !suits_store(cmd, relid))
			hb_ddl_refuse_on_store(relid, "alter");
		else if (cmd->subtype == AT_AddInherit)
			hb_ddl_refuse_on_store(hb_ddl_lookup((RangeVar *) cmd->def), "inherit from");
		else if (cmd->subtype == AT_AttachPartition)
			hb_ddl_refuse_on_store(hb_ddl_lookup(((PartitionCmd *) cmd->def)->name),
								   "attach");
		else if (cmd->subtype == AT_SetAccessMethod &&
				 strcmp(cmd->name ? cmd->name : default_table_access_method,
						HB_STORE_AM_NAME) == 0)
			hb_ddl_refuse_access_method();
	}
}

Oid
hb_ddl_lock_owned(const RangeVar *name)
{
	Oid relid = hb_ddl_lookup(name);

	if (!OidIsValid(relid))
		return InvalidOid;
	hb_ddl_refuse_on_store(relid, "alter");
	if (!hb_owns_relation(relid))
		return InvalidOid;

	/* Some relations are renamed under a weaker lock, and are none of ours. */
	if (get_rel_relkind(relid) == RELKIND_INDEX ||
		get_rel_relkind(relid) == RELKIND_PARTITIONED_INDEX)
		return InvalidOid;
	return RangeVarGetRelidExtended(name, AccessExclusiveLock, RVR_MISSING_OK,
									RangeVarCallbackOwnsRelation, NULL);
}

/* An error would stop pg_restore --clean, which drops the store first. */
void
hb_ddl_guard_drop(HbUtility *utility)
{
	DropStmt *stmt = (DropStmt *) utility->pstmt->utilityStmt;
	ListCell *cell;

	if (!IsA(stmt, DropStmt) || stmt->removeType != OBJECT_TABLE)
		return;
	stmt = (DropStmt *) hb_ddl_edit(utility);
	foreach(cell, stmt->objects)
	{
		Oid relid = hb_ddl_lookup(makeRangeVarFromNameList(lfirst(cell)));
		Oid table = table_behind(relid);

		if (!OidIsValid(table))
			continue;
		ereport(WARNING,
				errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("not dropping \"%s\", which holds the rows of table \"%s\"",
					   get_rel_name(relid), get_rel_name(table)),
				errhint("DROP FOREIGN TABLE drops both."));
		stmt->objects = foreach_delete_current(stmt->objects, cell);
	}
}

static bool
has_privileges(Oid relid, Oid user, AclMode required, bool report)
{
	if (pg_class_aclmask(relid, user, required, ACLMASK_ALL) == required)
		return true;
	if (report)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
	return false;
}

/* PostgreSQL would tell subscribers of any store, even if all of it stays home. */
void
hb_ddl_truncate(HbUtility *utility)
{
	ListCell *cell;

	foreach(cell, castNode(TruncateStmt, hb_ddl_edit(utility))->relations)
	{
		Oid table = table_behind(hb_ddl_lookup(lfirst(cell)));

		if (!OidIsValid(table))
			continue;
		lfirst(cell) = hb_ddl_name_of(table);
		lfirst_node(RangeVar, cell)->inh = false;
	}
	hb_ddl_run(utility);
}

/* For a name that came to mean a store only as it was being locked. */
void
hb_ddl_guard_truncate(Oid relid)
{
	Oid table = table_behind(relid);

	if (OidIsValid(table))
	{
		has_privileges(table, GetUserId(), ACL_TRUNCATE, true);
		LockRelationOid(table, AccessExclusiveLock);
	}
}

/*
 * LOCK TABLE on either relation locks both.  Were pg_dump to hold the store
 * alone, it would deadlock with DDL when it came to read the table's options.
 * PostgreSQL cannot lock a foreign table, so it is given the store.
 */
void
hb_ddl_lock(HbUtility *utility)
{
	LockStmt *stmt = castNode(LockStmt, hb_ddl_edit(utility));
	AclMode sufficient = ACL_UPDATE | ACL_DELETE | ACL_TRUNCATE;
	ListCell *cell;

	if (stmt->mode == AccessShareLock)
		sufficient |= ACL_SELECT;
	if (stmt->mode <= RowExclusiveLock)
		sufficient |= ACL_INSERT;

	foreach(cell, stmt->relations)
	{
		Oid named = hb_ddl_lookup(lfirst(cell));
		Oid relid = hb_is_store(named) ? hb_table_of(named) : named;

		if (get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE ||
			!OidIsValid(hb_store_of(relid)))
			continue;
		if (pg_class_aclcheck(relid, GetUserId(), sufficient) != ACLCHECK_OK)
			aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
		if (!stmt->nowait)
			LockRelationOid(relid, stmt->mode);
		else if (!ConditionalLockRelationOid(relid, stmt->mode))
			ereport(ERROR,
					errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg("could not obtain lock on relation \"%s\"", get_rel_name(relid)));
		if (am_walsender)
			hb_publications_check_lock(relid);

		/* If both were dropped while we waited, PostgreSQL will say so. */
		if (relid == named && OidIsValid(hb_store_of(relid)))
			lfirst(cell) = hb_ddl_name_of(hb_store_of(relid));
	}
	hb_ddl_run(utility);
}

/* Runs for every query and COPY. */
static bool
check_permissions(HB_CHECK_PERMS_PARAMS)
{
	ListCell *cell;

	hb_insert_publish_outer();
	foreach(cell, range_table)
	{
		RangeTblEntry *rte = lfirst(cell);
		Oid relid = rte->relid;

		if (rte->rtekind != RTE_RELATION)
			continue;
		if (rte->relkind == RELKIND_RELATION)
		{
			relid = table_behind(relid);
			if (!OidIsValid(relid))
				continue;
			if (hb_rte_required(rte) != 0 &&
				!has_privileges(
					relid, OidIsValid(hb_rte_user(rte)) ? hb_rte_user(rte) : GetUserId(),
					hb_rte_required(rte), report))
				return false;
		}
		else if (rte->relkind != RELKIND_FOREIGN_TABLE)
			continue;
		else if (am_walsender)
			hb_publications_check_copy(relid);

		/* Even in READ COMMITTED, COPY takes its snapshot before its locks. */
		if (ActiveSnapshotSet())
			hb_ddl_check_snapshot(relid);
	}
	return next_permissions_hook == NULL || next_permissions_hook(HB_CHECK_PERMS_ARGS);
}

void
hb_ddl_guard_init(void)
{
	next_permissions_hook = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = check_permissions;
}
