/*
 * ddl.c
 *		The hooks that send DDL to the code that handles it.
 *
 * A statement of a kind that cannot concern us costs one switch, and in a
 * database without the extension any other costs one catalog cache lookup.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "region/insert.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "schema/publication.h"
#include "utils/lsyscache.h"

typedef void (*UtilityHandler)(HbUtility *utility);

/* The foreign tables that have lost columns to a running DROP. */
typedef struct DropContext
{
	MemoryContext memory;
	List *relids;
} DropContext;

static DropContext *current_drop;
static ProcessUtility_hook_type next_utility_hook;
static object_access_hook_type next_access_hook;

Node *
hb_ddl_edit(HbUtility *utility)
{
	if (utility->read_only)
	{
		utility->pstmt = copyObject(utility->pstmt);
		utility->read_only = false;
	}
	return utility->pstmt->utilityStmt;
}

void
hb_ddl_run(HbUtility *utility)
{
	next_utility_hook(utility->pstmt, utility->query, utility->read_only,
					  utility->context, utility->params, utility->env,
					  utility->dest, utility->completion);
	CommandCounterIncrement();
}

void
hb_ddl_alter(Oid relid, AlterTableCmd *cmd)
{
	AlterTableStmt *stmt = makeNode(AlterTableStmt);

	stmt->relation = hb_ddl_name_of(relid);
	stmt->cmds = list_make1(cmd);
	stmt->objtype = OBJECT_TABLE;

	/* An enclosing command may be collecting its parts for event triggers. */
	EventTriggerAlterTableStart((Node *) stmt);
	AlterTableInternal(relid, stmt->cmds, true);
	EventTriggerAlterTableEnd();
	CommandCounterIncrement();
}

const char *
hb_ddl_option(List *options, const char *name)
{
	ListCell *cell;

	foreach(cell, options)
	{
		DefElem *option = lfirst(cell);

		if (strcmp(option->defname, name) == 0)
			return option->arg ? defGetString(option) : "";
	}
	return NULL;
}

void
hb_ddl_set_option(Oid relid, const char *name, const char *value)
{
	AlterTableCmd *cmd = makeNode(AlterTableCmd);
	DefElem *option = makeDefElem(pstrdup(name), NULL, -1);

	if (value == NULL)
		option->defaction = DEFELEM_DROP;
	else
	{
		option->arg = (Node *) makeString(pstrdup(value));
		if (hb_ddl_option(GetForeignTable(relid)->options, name))
			option->defaction = DEFELEM_SET;
	}
	cmd->subtype = AT_GenericOptions;
	cmd->def = (Node *) list_make1(option);
	hb_ddl_alter(relid, cmd);
}

Oid
hb_ddl_lookup(const RangeVar *name)
{
	return name ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
}

RangeVar *
hb_ddl_name_of(Oid relid)
{
	return makeRangeVar(get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid),
						-1);
}

static void
drop_database(HbUtility *utility)
{
	Oid dbid =
		get_database_oid(castNode(DropdbStmt, utility->pstmt->utilityStmt)->dbname, true);

	hb_ddl_run(utility);
	if (OidIsValid(dbid))
		hb_engine_forget_database(dbid);
}

/* None of these would act on the table's rows. */
static void
create_attachment(HbUtility *utility)
{
	Node *stmt = utility->pstmt->utilityStmt;

	if (IsA(stmt, CreateTrigStmt))
		hb_ddl_refuse_on_store(hb_ddl_lookup(((CreateTrigStmt *) stmt)->relation),
							   "create a trigger on");
	else if (IsA(stmt, RuleStmt))
		hb_ddl_refuse_on_store(hb_ddl_lookup(((RuleStmt *) stmt)->relation),
							   "create a rule on");
	else
		hb_ddl_refuse_on_store(hb_ddl_lookup(castNode(CreatePolicyStmt, stmt)->table),
							   "create a policy on");
	hb_ddl_run(utility);
}

static void
rename_object(HbUtility *utility)
{
	RenameStmt *stmt = castNode(RenameStmt, utility->pstmt->utilityStmt);

	if (stmt->renameType == OBJECT_INDEX && hb_ddl_rename_index(utility))
		return;
	if (stmt->renameType == OBJECT_COLUMN || stmt->renameType == OBJECT_ATTRIBUTE)
		hb_ddl_rename_column(utility);
	else if (stmt->renameType == OBJECT_TABLE || stmt->renameType == OBJECT_FOREIGN_TABLE ||
			 stmt->renameType == OBJECT_INDEX) /* ALTER INDEX renames any relation */
		hb_ddl_move(utility, stmt->relation);
	else
		hb_ddl_run(utility);
}

static void
set_schema(HbUtility *utility)
{
	hb_ddl_move(utility,
				castNode(AlterObjectSchemaStmt, utility->pstmt->utilityStmt)->relation);
}

/*
 * A cascade may drop a table's key column and then the table, so what the loss
 * of a column means can be judged only at the end.
 */
static void
drop_objects(HbUtility *utility)
{
	DropContext *outer = current_drop;
	DropContext drop = {CurrentMemoryContext, NIL};
	ListCell *cell;

	hb_ddl_guard_drop(utility);
	hb_ddl_drop_indexes(utility);
	current_drop = &drop;
	PG_TRY();
	{
		hb_ddl_run(utility);
	}
	PG_FINALLY();
	{
		current_drop = outer;
	}
	PG_END_TRY();

	foreach(cell, drop.relids)
		hb_ddl_columns_dropped(lfirst_oid(cell));
}

static void
note_dropped_column(Oid relid)
{
	if (current_drop && get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE)
	{
		MemoryContext caller = MemoryContextSwitchTo(current_drop->memory);

		current_drop->relids = list_append_unique_oid(current_drop->relids, relid);
		MemoryContextSwitchTo(caller);
	}
}

static UtilityHandler
handler_for(Node *stmt)
{
	switch (nodeTag(stmt))
	{
		case T_AlterDomainStmt:
			return hb_ddl_alter_domain;
		case T_AlterExtensionContentsStmt:
			return hb_ddl_alter_extension;
		case T_AlterObjectSchemaStmt:
			return set_schema;
		case T_AlterPublicationStmt:
		case T_CreatePublicationStmt:
			return hb_ddl_publication;
		case T_AlterTableStmt:
			return hb_ddl_alter_table;
		case T_CreateForeignTableStmt:
			return hb_ddl_create_foreign_table;
		case T_CreatePolicyStmt:
		case T_CreateTrigStmt:
		case T_RuleStmt:
			return create_attachment;
		case T_CreateStmt:
			return hb_ddl_create_table;
		case T_DropdbStmt:
			return drop_database;
		case T_DropOwnedStmt:
		case T_DropStmt:
			return drop_objects;
		case T_GrantStmt:
			return hb_ddl_grant;
		case T_IndexStmt:
			return hb_ddl_create_index;
		case T_LockStmt:
			return hb_ddl_lock;
		case T_ReindexStmt:
			return hb_ddl_reindex;
		case T_RenameStmt:
			return rename_object;
		case T_TruncateStmt:
			return hb_ddl_truncate;
		case T_VacuumStmt:
			return hb_ddl_vacuum;
		default:
			return NULL;
	}
}

static void
process_utility(PlannedStmt *pstmt, const char *query, bool read_only,
				ProcessUtilityContext context, ParamListInfo params,
				QueryEnvironment *env, DestReceiver *dest,
				QueryCompletion *completion)
{
	UtilityHandler handler = handler_for(pstmt->utilityStmt);

	hb_insert_publish_outer();

	/* A database is dropped from another one, which may lack the extension. */
	if (handler && (handler == drop_database || OidIsValid(hb_store_am())))
	{
		HbUtility utility = {pstmt, query, read_only, context,
							 params, env, dest, completion};

		handler(&utility);
	}
	else
		next_utility_hook(pstmt, query, read_only, context, params, env, dest, completion);
}

static void
object_access(ObjectAccessType access, Oid classid, Oid objid, int subid, void *arg)
{
	if (next_access_hook)
		next_access_hook(access, classid, objid, subid, arg);
	if (classid != RelationRelationId)
		return;

	/* VACUUM FULL makes an internal relation, which needs no table. */
	if (access == OAT_POST_CREATE && subid == 0 &&
		!((ObjectAccessPostCreate *) arg)->is_internal)
		hb_ddl_relation_created(objid);
	else if (access == OAT_DROP && subid > 0)
		note_dropped_column(objid);
	else if (access == OAT_TRUNCATE)
		hb_ddl_guard_truncate(objid);
}

void
hb_ddl_init(void)
{
	next_utility_hook = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
	next_access_hook = object_access_hook;
	object_access_hook = object_access;
	hb_ddl_guard_init();
}
