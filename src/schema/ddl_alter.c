/*
 * ddl_alter.c
 *		ALTER TABLE, on one of our tables or on an ancestor of some.
 *
 * We note each table's definition, let PostgreSQL run the command, and then act
 * on the difference.  That leaves recursion, IF EXISTS and the order of actions
 * to PostgreSQL.  Only conversions start earlier, while the old types can still
 * be read.
 *
 * Locks: each table as PostgreSQL would lock it, then its store likewise.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "schema/ddl_alter.h"
#include "schema/ttlcheck.h"
#include "schema/splits.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

/* Does the action reach a table's children, in a way that concerns rows? */
static bool
recurses(const AlterTableCmd *cmd)
{
	switch (cmd->subtype)
	{
		case AT_AddColumn:
		case AT_AlterColumnType:
		case AT_DropColumn:
		case AT_DropConstraint:
		case AT_DropNotNull:
		case AT_SetNotNull:
		case AT_ValidateConstraint:
			return true;
		case AT_AddConstraint:
		{
			ConstrType type = castNode(Constraint, cmd->def)->contype;

			return type != CONSTR_FOREIGN && type != CONSTR_UNIQUE &&
				   type != CONSTR_EXCLUSION;
		}
		default:
			return hb_version_action_recurses(cmd);
	}
}

static AlterTableCmd *
find_action(const List *cmds, AlterTableType type)
{
	ListCell *cell;

	foreach(cell, cmds)
	{
		if (lfirst_node(AlterTableCmd, cell)->subtype == type)
			return lfirst(cell);
	}
	return NULL;
}

/* Lock the relations that a change to relid's columns reaches, and list them. */
static List *
lock_descendants(Oid relid, DropBehavior behavior, LOCKMODE lockmode)
{
	List *relids = find_all_inheritors(relid, lockmode, NULL);
	List *typed_tables = NIL;
	ListCell *cell;

	if (behavior == DROP_CASCADE && get_rel_relkind(relid) == RELKIND_COMPOSITE_TYPE)
		typed_tables = hb_ddl_typed_tables(get_rel_type_id(relid));
	foreach(cell, typed_tables)
	{
		LockRelationOid(lfirst_oid(cell), lockmode);
		relids = list_concat_unique_oid(
			relids, find_all_inheritors(lfirst_oid(cell), lockmode, NULL));
	}
	return relids;
}

static List *
reached_relations(const AlterTableStmt *stmt, Oid relid, LOCKMODE lockmode)
{
	DropBehavior behavior = DROP_RESTRICT;
	bool recurse = false;
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		AlterTableCmd *cmd = lfirst(cell);

		recurse |= recurses(cmd);
		if (cmd->behavior == DROP_CASCADE)
			behavior = DROP_CASCADE;
	}
	if (recurse && (stmt->relation->inh || stmt->objtype == OBJECT_TYPE))
		return lock_descendants(relid, behavior, lockmode);
	return list_make1_oid(relid);
}

static HbAlteredTable *
note_table(Oid relid, LOCKMODE lockmode)
{
	HbAlteredTable *table = palloc0(sizeof(HbAlteredTable));
	Relation rel = table_open(relid, NoLock);
	Relation store = table_open(hb_store_of(relid), lockmode);

	/* PostgreSQL would say so too, but only after a conversion had begun. */
	if (!hb_owns_relation(relid))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_TABLE,
					   RelationGetRelationName(rel));
	CheckTableNotInUse(rel, "ALTER TABLE");
	CheckTableNotInUse(store, "ALTER TABLE");

	table->relid = relid;
	table->storeid = RelationGetRelid(store);
	table->desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));
	table->schema = hb_schema_get(rel);
	table->options = GetForeignTable(relid)->options;
	table_close(store, NoLock);
	table_close(rel, NoLock);
	return table;
}

static List *
note_tables(const List *relids, LOCKMODE lockmode)
{
	List *bound = hb_ddl_bound_tables(relids);
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, bound)
		tables = lappend(tables, note_table(lfirst_oid(cell), lockmode));
	return tables;
}

static void
refuse_index_constraint(const Constraint *constraint)
{
	hb_ddl_refuse_unique(constraint);
	if (constraint->contype == CONSTR_PRIMARY)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot add a primary key to an hbase_fdw table"),
				errdetail("Its row key is its primary key."),
				errhint("While the table is empty, change the key with ALTER FOREIGN TABLE ... OPTIONS (SET rowkey '...')."));
}

static void
refuse_index_constraints(const List *cmds)
{
	ListCell *cell;
	ListCell *inner;

	foreach(cell, cmds)
	{
		AlterTableCmd *cmd = lfirst(cell);

		if (cmd->subtype == AT_AddConstraint)
			refuse_index_constraint(castNode(Constraint, cmd->def));
		else if (cmd->subtype == AT_AddColumn)
			foreach(inner, castNode(ColumnDef, cmd->def)->constraints)
				refuse_index_constraint(lfirst(inner));
	}
}

static bool
adds_column(const List *cmds, const char *name)
{
	ListCell *cell;

	foreach(cell, cmds)
	{
		AlterTableCmd *cmd = lfirst(cell);

		if (cmd->subtype == AT_AddColumn &&
			strcmp(castNode(ColumnDef, cmd->def)->colname, name) == 0)
			return true;
	}
	return false;
}

/*
 * Rows get the default that a column was added with, not one that the same
 * command goes on to set.  Such actions must wait until the rows are filled.
 */
static List *
postpone_defaults(AlterTableStmt *stmt)
{
	List *postponed = NIL;
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		AlterTableCmd *cmd = lfirst(cell);

		if (((cmd->subtype == AT_ColumnDefault && cmd->def) ||
			 cmd->subtype == AT_AddIdentity) &&
			adds_column(stmt->cmds, cmd->name))
		{
			postponed = lappend(postponed, cmd);
			stmt->cmds = foreach_delete_current(stmt->cmds, cell);
		}
	}
	return postponed;
}

/* A foreign table has no tablespace of its own. */
static void
move_store(AlterTableStmt *stmt, Oid storeid)
{
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_SetTableSpace)
		{
			hb_ddl_alter(storeid, lfirst(cell));
			stmt->cmds = foreach_delete_current(stmt->cmds, cell);
		}
	}
}

static void
finish_rows(const HbAlteredTable *table)
{
	bool filled;

	hb_ddl_refill_indexes(table);
	if (table->spool)
		hb_rows_put_back(table->relid, table->spool);
	filled = hb_ddl_fill_columns(table->relid, table->desc);
	hb_ddl_check_constraints(table->relid, table->desc, filled || table->spool);
	hb_ttl_check_table(table->relid, filled);
	hb_ddl_follow_owner(table->relid, table->storeid);
}

static void
alter_tables(HbUtility *utility, Oid relid, const List *tables, bool only_ours)
{
	AlterTableStmt *stmt = castNode(AlterTableStmt, hb_ddl_edit(utility));
	HbAlteredTable *first = linitial(tables);
	List *postponed = postpone_defaults(stmt);
	HbUtility sequel = *utility;
	bool may_need_empty = find_action(stmt->cmds, AT_GenericOptions) ||
						  find_action(stmt->cmds, AT_AlterColumnGenericOptions) ||
						  find_action(stmt->cmds, AT_AlterColumnType);
	ListCell *cell;

	sequel.pstmt = copyObject(utility->pstmt);
	castNode(AlterTableStmt, sequel.pstmt->utilityStmt)->cmds = postponed;

	if (first->relid == relid)
	{
		refuse_index_constraints(stmt->cmds);
		move_store(stmt, first->storeid);
	}
	foreach(cell, tables)
	{
		HbAlteredTable *table = lfirst(cell);

		table->empty = may_need_empty && !hb_rows_exist(table->relid);
		hb_ddl_begin_conversion(table, stmt->cmds, utility->query);
	}
	hb_ddl_settle_using(stmt->cmds, only_ours);

	hb_ddl_run(utility);

	/* A new key makes columns NOT NULL in children too, so rows come last. */
	foreach(cell, tables)
		hb_ddl_reconcile_options(lfirst(cell));
	foreach(cell, tables)
		finish_rows(lfirst(cell));
	if (postponed != NIL)
		hb_ddl_run(&sequel);
}

/* Until a restore creates the store, options need not fit together. */
static void
alter_storeless_table(HbUtility *utility, Oid relid)
{
	hb_ddl_run(utility);
	hb_splits_read_file(relid);
	if (hb_ddl_option(GetForeignTable(relid)->options, "store"))
		hb_ddl_check_awaited_store(relid);
	else
		hb_ddl_create_store(relid);
}

static void
alter_locked(HbUtility *utility, Oid relid, LOCKMODE lockmode)
{
	AlterTableStmt *stmt = castNode(AlterTableStmt, utility->pstmt->utilityStmt);
	AlterTableCmd *attach = find_action(stmt->cmds, AT_AttachPartition);
	List *relids = reached_relations(stmt, relid, lockmode);
	List *tables = note_tables(relids, lockmode);
	ListCell *cell;

	if (find_action(stmt->cmds, AT_AlterColumnType))
		foreach(cell, relids)
			hb_ddl_refuse_used_row_type(lfirst_oid(cell));

	if (attach && get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
	{
		hb_ddl_run(utility);
		hb_ddl_check_partition(hb_ddl_lookup(castNode(PartitionCmd, attach->def)->name),
							   true);
	}
	else if (tables != NIL)
		alter_tables(utility, relid, tables, list_length(tables) == list_length(relids));
	else if (get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE && hb_is_hbase_table(relid))
		alter_storeless_table(utility, relid);
	else
		hb_ddl_run(utility);
}

void
hb_ddl_alter_table(HbUtility *utility)
{
	AlterTableStmt *stmt = castNode(AlterTableStmt, utility->pstmt->utilityStmt);
	LOCKMODE lockmode = AlterTableGetLockLevel(stmt->cmds);
	Oid relid = InvalidOid;

	hb_ddl_guard_alter(stmt);

	/*
	 * A part of another command is dealt with when that ends.  Detaching
	 * changes nothing for us, and may commit half-way.
	 */
	if (utility->context != PROCESS_UTILITY_SUBCOMMAND &&
		!find_action(stmt->cmds, AT_DetachPartition))
		relid = AlterTableLookupRelation(stmt, lockmode);

	if (OidIsValid(relid))
		alter_locked(utility, relid, lockmode);
	else
		hb_ddl_run(utility);
}

void
hb_ddl_rename_column(HbUtility *utility)
{
	RenameStmt *stmt = castNode(RenameStmt, utility->pstmt->utilityStmt);
	Oid relid = hb_ddl_lock_owned(stmt->relation);
	List *tables = NIL;
	ListCell *cell;

	if (OidIsValid(relid))
		tables = note_tables(lock_descendants(relid, stmt->behavior, AccessExclusiveLock),
							 AccessExclusiveLock);
	hb_ddl_run(utility);
	foreach(cell, tables)
		hb_ddl_follow_rename(lfirst(cell), stmt->subname, stmt->newname);
}
