/*
 * ddl_index.c
 *		CREATE, DROP, ALTER INDEX and REINDEX, and indexes under ALTER TABLE.
 *
 * An index is an option of its table and a tree in its store.  A tree is only
 * ever filled once: rebuilding an index gives it a new, random number, so that
 * a rollback finds the old tree intact.  VACUUM frees those that none names.
 *
 * Locks: the table, then its store, both exclusively.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "region/derive.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "schema/ddl_alter.h"
#include "schema/secondary.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

/* There are as many numbers again to choose from, all exact in a double. */
#define FIRST_TREE (UINT64CONST(1) << 52)

static List *
specs_of(Oid relid)
{
	return hb_index_specs(GetForeignTable(relid)->options);
}

static void
save_spec(Oid relid, const HbIndexSpec *spec)
{
	hb_ddl_set_option(relid, hb_index_option_name(spec), hb_index_option_value(spec));
}

static void
remove_spec(Oid relid, const HbIndexSpec *spec)
{
	hb_ddl_set_option(relid, hb_index_option_name(spec), NULL);
}

static const HbSecondary *
find_secondary(const HbSchema *schema, uint64 tree)
{
	ListCell *cell;

	foreach(cell, schema->indexes)
	{
		if (((HbSecondary *) lfirst(cell))->spec->tree == tree)
			return lfirst(cell);
	}
	return NULL;
}

static void
fill_tree(Oid relid, uint64 tree)
{
	Relation rel = table_open(relid, NoLock);
	HbRelation *hrel = hb_relation_open(rel, AccessExclusiveLock);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());

	hb_derive_index(&hrel->table, &find_secondary(hrel->schema, tree)->schema.layout,
					snapshot);
	UnregisterSnapshot(snapshot);
	hb_relation_close(hrel);
	table_close(rel, NoLock);
	CommandCounterIncrement();
	hb_ddl_outdate_indexes(relid);
}

/* Record the index with a new tree, in place of any that it has. */
static uint64
assign_tree(Oid relid, HbIndexSpec spec)
{
	if (spec.tree != 0)
		remove_spec(relid, &spec);
	spec.tree = FIRST_TREE + hb_random_id() % FIRST_TREE;
	save_spec(relid, &spec);
	return spec.tree;
}

static void
build_index(Oid relid, const HbIndexSpec *spec)
{
	fill_tree(relid, assign_tree(relid, *spec));
}

/* PostgreSQL makes these checks only for the commands that reach it. */
static void
lock_for_command(Oid relid, const HbUtility *utility)
{
	const char *command = CreateCommandName(utility->pstmt->utilityStmt);
	Relation rel;
	HbRelation *hrel;

	PreventCommandIfReadOnly(command);
	PreventCommandIfParallelMode(command);
	if (!hb_owns_relation(relid))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_TABLE, get_rel_name(relid));

	rel = try_table_open(relid, AccessExclusiveLock);
	if (rel == NULL)
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the table was dropped while %s waited for it", command));
	hrel = hb_relation_open(rel, AccessExclusiveLock);
	CheckTableNotInUse(rel, command);
	CheckTableNotInUse(hrel->table.store, command);
	hb_relation_close(hrel);
	table_close(rel, NoLock);
}

/* The OIDs of the schema's tables that have an index of this name. */
static List *
tables_with_index(Oid namespace, const char *name)
{
	List *found = NIL;
	ListCell *cell;

	foreach(cell, hb_ddl_foreign_tables())
	{
		Oid relid = lfirst_oid(cell);

		if (get_rel_namespace(relid) == namespace && hb_is_hbase_table(relid) &&
			hb_index_spec_find(specs_of(relid), name) != NULL)
			found = lappend_oid(found, relid);
	}
	return found;
}

static bool
name_is_taken(Oid namespace, const char *name)
{
	return OidIsValid(get_relname_relid(name, namespace)) ||
		   tables_with_index(namespace, name) != NIL;
}

static void
report_taken(const char *name)
{
	ereport(ERROR,
			errcode(ERRCODE_DUPLICATE_TABLE),
			errmsg("relation \"%s\" already exists", name));
}

static bool
is_real_index(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_INDEX ||
		   get_rel_relkind(relid) == RELKIND_PARTITIONED_INDEX;
}

/*
 * The table whose index a name means, or InvalidOid if it is for PostgreSQL to
 * resolve.  No catalog keeps a later index from being given the same name.
 */
static Oid
resolve_index(const RangeVar *name)
{
	List *path = name->schemaname ?
					 list_make1_oid(LookupExplicitNamespace(name->schemaname, true)) :
					 fetch_search_path(true);
	ListCell *cell;

	foreach(cell, path)
	{
		List *tables = tables_with_index(lfirst_oid(cell), name->relname);
		Oid relation = get_relname_relid(name->relname, lfirst_oid(cell));

		if (list_length(tables) + is_real_index(relation) > 1)
			ereport(ERROR,
					errcode(ERRCODE_AMBIGUOUS_ALIAS),
					errmsg("index name \"%s\" is ambiguous", name->relname),
					errdetail("Table \"%s\" has an index of that name, and so has another.",
							  get_rel_name(linitial_oid(tables))),
					errhint("Drop the index's option with ALTER FOREIGN TABLE ... OPTIONS."));
		if (tables != NIL)
			return linitial_oid(tables);
		if (OidIsValid(relation))
			break;
	}
	return InvalidOid;
}

/* The index of that name, with its table locked; NULL if it is none of ours. */
static HbIndexSpec *
lock_index(const RangeVar *name, const HbUtility *utility, Oid *relid)
{
	*relid = resolve_index(name);
	if (!OidIsValid(*relid))
		return NULL;
	lock_for_command(*relid, utility);
	return hb_index_spec_find(specs_of(*relid), name->relname);
}

/* As PostgreSQL would name it. */
static char *
choose_name(Oid relid, const HbIndexSpec *spec)
{
	StringInfoData columns;
	ListCell *cell;

	initStringInfo(&columns);
	foreach(cell, list_concat_copy(spec->key, spec->included))
		appendStringInfo(&columns, "%s%s", columns.len > 0 ? "_" : "",
						 ((HbIndexColumn *) lfirst(cell))->name);
	for (int pass = 0;; pass++)
	{
		char *name = makeObjectName(get_rel_name(relid), columns.data,
									pass > 0 ? psprintf("idx%d", pass) : "idx");

		if (!name_is_taken(get_rel_namespace(relid), name))
			return name;
	}
}

static void
create_our_index(const HbUtility *utility, const IndexStmt *stmt, Oid relid)
{
	HbIndexSpec *spec = hb_index_spec_from_statement(stmt);
	Oid namespace;

	lock_for_command(relid, utility);
	namespace = get_rel_namespace(relid);
	if (spec->name == NULL)
		spec->name = choose_name(relid, spec);

	if (!name_is_taken(namespace, spec->name))
		build_index(relid, spec);
	else if (stmt->if_not_exists)
		ereport(NOTICE,
				errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" already exists, skipping", spec->name));
	else
		report_taken(spec->name);
}

void
hb_ddl_create_index(HbUtility *utility)
{
	const IndexStmt *stmt = castNode(IndexStmt, utility->pstmt->utilityStmt);
	Oid relid = hb_ddl_lookup(stmt->relation);
	bool recurses =
		stmt->relation->inh && get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;

	hb_ddl_refuse_on_store(relid, "create an index on");
	if (OidIsValid(relid) && hb_is_hbase_table(relid))
	{
		create_our_index(utility, stmt, relid);
		return;
	}

	hb_ddl_run(utility);
	if (recurses && hb_ddl_bound_tables(find_all_inheritors(relid, NoLock, NULL)) != NIL)
		ereport(NOTICE,
				errmsg("the index does not cover the hbase_fdw partitions of \"%s\"", get_rel_name(relid)),
				errhint("Run CREATE INDEX on each of them."));
}

void
hb_ddl_drop_indexes(HbUtility *utility)
{
	DropStmt *stmt = (DropStmt *) utility->pstmt->utilityStmt;
	ListCell *cell;

	if (!IsA(stmt, DropStmt) || stmt->removeType != OBJECT_INDEX)
		return;
	stmt = (DropStmt *) hb_ddl_edit(utility);
	foreach(cell, stmt->objects)
	{
		const RangeVar *name = makeRangeVarFromNameList(lfirst(cell));
		const HbIndexSpec *spec;
		Oid relid;

		if (stmt->concurrent && OidIsValid(resolve_index(name)))
			ereport(ERROR,
					errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("an index on an hbase_fdw table cannot be dropped concurrently"),
					errhint("Leave CONCURRENTLY out."));
		spec = lock_index(name, utility, &relid);
		if (spec == NULL)
			continue;
		remove_spec(relid, spec);
		stmt->objects = foreach_delete_current(stmt->objects, cell);
	}
}

bool
hb_ddl_rename_index(const HbUtility *utility)
{
	const RenameStmt *stmt = castNode(RenameStmt, utility->pstmt->utilityStmt);
	Oid relid;
	HbIndexSpec *spec = lock_index(stmt->relation, utility, &relid);

	if (spec == NULL)
		return false;
	if (name_is_taken(get_rel_namespace(relid), stmt->newname))
		report_taken(stmt->newname);
	spec->name = stmt->newname;
	save_spec(relid, spec);
	return true;
}

static void
rebuild_all(Oid relid)
{
	ListCell *cell;

	foreach(cell, specs_of(relid))
		build_index(relid, lfirst(cell));
}

void
hb_ddl_reindex(HbUtility *utility)
{
	const ReindexStmt *stmt = castNode(ReindexStmt, utility->pstmt->utilityStmt);
	Oid relid = InvalidOid;
	const HbIndexSpec *spec;

	if (stmt->kind == REINDEX_OBJECT_INDEX)
		relid = resolve_index(stmt->relation);
	else if (stmt->kind == REINDEX_OBJECT_TABLE)
		relid = hb_ddl_lookup(stmt->relation);
	if (!OidIsValid(relid) || !hb_is_hbase_table(relid))
	{
		hb_ddl_run(utility);
		return;
	}

	if (stmt->params != NIL)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("REINDEX takes no options for an hbase_fdw table"),
				errhint("Leave out CONCURRENTLY, TABLESPACE and VERBOSE."));
	if (stmt->kind == REINDEX_OBJECT_TABLE)
	{
		lock_for_command(relid, utility);
		rebuild_all(relid);
	}
	else if ((spec = lock_index(stmt->relation, utility, &relid)) != NULL)
		build_index(relid, spec);
	else
		hb_ddl_run(utility);
}

void
hb_ddl_check_index_names(Oid relid)
{
	Oid namespace = get_rel_namespace(relid);
	ListCell *cell;

	foreach(cell, specs_of(relid))
	{
		const char *name = ((HbIndexSpec *) lfirst(cell))->name;

		if (OidIsValid(get_relname_relid(name, namespace)) ||
			list_length(tables_with_index(namespace, name)) > 1)
			report_taken(name);
	}
}

void
hb_ddl_rename_in_indexes(Oid relid, const char *old_name, const char *new_name)
{
	ListCell *cell;

	foreach(cell, specs_of(relid))
	{
		HbIndexColumn *column;

		while ((column = hb_index_spec_column(lfirst(cell), old_name)) != NULL)
		{
			column->name = pstrdup(new_name);
			save_spec(relid, lfirst(cell));
		}
	}
}

/* A column that was added in the place of one, under its name, is not that one. */
static bool
has_lost_column(Oid relid, const HbIndexSpec *spec, int natts)
{
	ListCell *cell;

	foreach(cell, list_concat_copy(spec->key, spec->included))
	{
		AttrNumber attnum = get_attnum(relid, ((HbIndexColumn *) lfirst(cell))->name);

		if (attnum == InvalidAttrNumber || attnum > natts)
			return true;
	}
	return false;
}

static void
drop_with_columns(Oid relid, int natts)
{
	ListCell *cell;

	foreach(cell, specs_of(relid))
	{
		if (has_lost_column(relid, lfirst(cell), natts))
			remove_spec(relid, lfirst(cell));
	}
}

void
hb_ddl_indexes_lose_columns(Oid relid)
{
	drop_with_columns(relid, MaxAttrNumber);
	rebuild_all(relid);
}

/* A definition that came by hand would not match its tree. */
static void
refuse_edits(const HbAlteredTable *table)
{
	ListCell *cell;

	foreach(cell, specs_of(table->relid))
	{
		const HbIndexSpec *spec = lfirst(cell);
		const HbSecondary *old = find_secondary(table->schema, spec->tree);

		if (old == NULL ||
			strcmp(hb_index_option_value(old->spec), hb_index_option_value(spec)) != 0)
			ereport(ERROR,
					errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot set the option \"%s\" of table \"%s\"",
						   hb_index_option_name(spec), get_rel_name(table->relid)),
					errhint("Use CREATE INDEX, ALTER INDEX and DROP INDEX."));
	}
}

void
hb_ddl_reconcile_indexes(const HbAlteredTable *table)
{
	ListCell *cell;

	refuse_edits(table);
	drop_with_columns(table->relid, table->desc->natts);
	foreach(cell, hb_ddl_schema(table->relid)->indexes)
	{
		const HbSecondary *index = lfirst(cell);

		if (!hb_secondary_same_entries(find_secondary(table->schema, index->spec->tree),
									   index))
			assign_tree(table->relid, *index->spec);
	}
}

void
hb_ddl_refill_indexes(const HbAlteredTable *table)
{
	ListCell *cell;

	foreach(cell, specs_of(table->relid))
	{
		uint64 tree = ((HbIndexSpec *) lfirst(cell))->tree;

		if (find_secondary(table->schema, tree) == NULL)
			fill_tree(table->relid, tree);
	}
}
