/*
 * ddl_create.c
 *		CREATE FOREIGN TABLE, and the creation of stores.
 *
 * A store comes into being in one way only: a relation with our access method
 * is created under the name that a table without a store has in its option
 * "store".  CREATE FOREIGN TABLE takes both steps itself, unless it is given
 * the option; then it is part of a restore, which takes the second.  So no
 * store is ever without its table.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_foreign_table.h"
#include "commands/tablecmds.h"
#include "commands/tablespace.h"
#include "compat.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "schema/options.h"
#include "schema/rowkey.h"
#include "schema/ttlcheck.h"
#include "schema/splits.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

/* The option "rowkey" that stands for a PRIMARY KEY clause. */
static DefElem *
primary_key_to_option(const Constraint *constraint, const ColumnDef *column)
{
	List *names = column ? list_make1(makeString(column->colname)) : constraint->keys;
	List *parts = NIL;
	ListCell *cell;

	if (constraint->deferrable || constraint->including || constraint->options ||
		constraint->indexname || constraint->indexspace ||
		hb_constraint_is_temporal(constraint))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the primary key of an hbase_fdw table can only list columns"),
				errdetail("It becomes the row key, which is no index and cannot be deferred."));

	foreach(cell, names)
	{
		HbKeySpec *part = palloc0(sizeof(HbKeySpec));

		part->column = strVal(lfirst(cell));
		parts = lappend(parts, part);
	}
	return makeDefElem("rowkey", (Node *) makeString(hb_keyspec_deparse(parts)), -1);
}

/* Turn the PRIMARY KEY among a table's elements or a column's into an option. */
static List *
extract_primary_key(CreateForeignTableStmt *stmt, List *elements, const ColumnDef *column)
{
	ListCell *cell;

	foreach(cell, elements)
	{
		Constraint *constraint = lfirst(cell);

		if (IsA(constraint, ColumnDef))
		{
			ColumnDef *def = lfirst(cell);

			def->constraints = extract_primary_key(stmt, def->constraints, def);
		}
		if (!IsA(constraint, Constraint))
			continue;
		hb_ddl_refuse_unique(constraint);
		if (constraint->contype != CONSTR_PRIMARY)
			continue;
		if (hb_ddl_option(stmt->options, "rowkey"))
			ereport(ERROR,
					errcode(ERRCODE_INVALID_TABLE_DEFINITION),
					errmsg("multiple row keys for table \"%s\" are not allowed",
						   stmt->base.relation->relname),
					errhint("Give either one PRIMARY KEY clause or the option \"rowkey\"."));
		stmt->options = lappend(stmt->options, primary_key_to_option(constraint, column));
		elements = foreach_delete_current(elements, cell);
	}
	return elements;
}

void
hb_ddl_refuse_unique(const Constraint *constraint)
{
	if (constraint->contype == CONSTR_UNIQUE || constraint->contype == CONSTR_EXCLUSION)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("hbase_fdw tables cannot have unique or exclusion constraints"),
				errhint("Only the row key is unique. Name its columns in a PRIMARY KEY clause or the option \"rowkey\"."));
}

const HbSchema *
hb_ddl_schema(Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	const HbSchema *schema = hb_schema_get(rel);

	table_close(rel, NoLock);
	return schema;
}

void
hb_ddl_set_key_not_null(Oid relid)
{
	const HbSchema *schema = hb_ddl_schema(relid);

	for (int i = 0; i < schema->layout.nparts; i++)
	{
		AlterTableCmd *cmd = makeNode(AlterTableCmd);

		cmd->subtype = AT_SetNotNull;
		cmd->name = get_attname(relid, schema->key[i].attnum, false);
		hb_ddl_alter(relid, cmd);
	}
}

/* A partition's store goes where its parent sends new partitions. */
static char *
inherited_tablespace(Oid relid)
{
	Oid tablespace = InvalidOid;

	if (get_rel_relispartition(relid))
		tablespace = get_rel_tablespace(get_partition_parent(relid, true));
	return OidIsValid(tablespace) ? get_tablespace_name(tablespace) : NULL;
}

static void
adopt_store(Oid relid, Oid storeid)
{
	hb_ddl_set_key_not_null(relid);
	hb_ttl_check_table(relid, false);
	hb_ddl_follow_owner(relid, storeid);
}

void
hb_ddl_create_store(Oid relid)
{
	CreateStmt *stmt = makeNode(CreateStmt);
	char *name = hb_ddl_choose_store_name(relid, InvalidOid);
	ObjectAddress store;

	hb_ddl_set_option(relid, "store", name);

	stmt->relation = makeRangeVar(get_namespace_name(get_rel_namespace(relid)), name, -1);
	stmt->accessMethod = HB_STORE_AM_NAME;
	stmt->tablespacename = inherited_tablespace(relid);
	for (int i = 0; i < HB_STORE_NATTS; i++)
		stmt->tableElts = lappend(stmt->tableElts,
								  makeColumnDef(hb_store_columns[i].name,
												hb_store_columns[i].type, -1, InvalidOid));

	/* Not through SPI: event triggers are to see one command. */
	store = DefineRelation(stmt, RELKIND_RELATION, InvalidOid, NULL, NULL);
	CommandCounterIncrement();
	adopt_store(relid, store.objectId);
}

static void
advise(Oid relid)
{
	const HbSchema *schema = hb_ddl_schema(relid);

	for (int i = 0; i < schema->layout.nparts; i++)
	{
		const HbKeyAttr *key = &schema->key[i];

		if (OidIsValid(key->collation) &&
			!hb_rowkey_is_ordered(schema, i, key->collation) &&
			hb_rowkey_is_ordered(schema, i, C_COLLATION_OID))
			ereport(NOTICE,
					errmsg("ranges and ORDER BY on \"%s\" can use the row key only if the column has COLLATE \"C\"",
						   get_attname(relid, key->attnum, false)));
	}
}

void
hb_ddl_check_awaited_store(Oid relid)
{
	const char *name = hb_ddl_option(GetForeignTable(relid)->options, "store");

	if (OidIsValid(get_relname_relid(name, get_rel_namespace(relid))))
		ereport(ERROR,
				errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" cannot become the store of \"%s\"", name, get_rel_name(relid)),
				errdetail("The option \"store\" names a store that a restore has yet to create, but the relation exists."),
				errhint("Leave the option out, and the table gets a store of its own."));
}

/*
 * Run a CREATE and return the new table.  With IF NOT EXISTS there may be none:
 * the name can belong to an old table, or to another session's new one.
 */
static Oid
run_create(HbUtility *utility, const CreateStmt *stmt)
{
	const char *name = stmt->relation->relname;
	bool is_partition = stmt->partbound != NULL;
	Oid namespace = RangeVarGetCreationNamespace(stmt->relation);
	Oid existing = get_relname_relid(name, namespace);
	Relation rel;
	Oid relid;

	hb_ddl_run(utility);
	relid = get_relname_relid(name, namespace);
	rel = relid != existing ? try_relation_open(relid, AccessShareLock) : NULL;
	if (rel == NULL)
		return InvalidOid;
	if (rel->rd_createSubid == InvalidSubTransactionId)
		relid = InvalidOid;
	relation_close(rel, AccessShareLock);

	if (OidIsValid(relid) && is_partition)
		hb_ddl_check_partition(relid, false);
	return relid;
}

/* A table that is none of ours can still narrow a default partition that is. */
static void
create_other_table(HbUtility *utility, const CreateStmt *stmt)
{
	if (stmt->partbound)
		run_create(utility, stmt);
	else
		hb_ddl_run(utility);
}

static void
create_our_table(HbUtility *utility)
{
	CreateForeignTableStmt *stmt = (CreateForeignTableStmt *) hb_ddl_edit(utility);
	Oid relid;

	if (isAnyTempNamespace(RangeVarGetCreationNamespace(stmt->base.relation)))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("hbase_fdw tables cannot be temporary"),
				errhint("Create the table in an ordinary schema."));

	stmt->base.tableElts = extract_primary_key(stmt, stmt->base.tableElts, NULL);
	relid = run_create(utility, &stmt->base);
	if (!OidIsValid(relid))
		return;

	hb_splits_read_file(relid);
	if (hb_ddl_option(stmt->options, "store"))
		hb_ddl_check_awaited_store(relid);
	else
	{
		hb_ddl_create_store(relid);
		hb_ddl_check_index_names(relid);
		advise(relid);
	}
}

static void
refuse_store_as_parent(const CreateStmt *stmt)
{
	ListCell *cell;

	foreach(cell, stmt->inhRelations)
		hb_ddl_refuse_on_store(hb_ddl_lookup(lfirst(cell)), "inherit from");
}

void
hb_ddl_create_foreign_table(HbUtility *utility)
{
	CreateForeignTableStmt *stmt =
		castNode(CreateForeignTableStmt, utility->pstmt->utilityStmt);

	refuse_store_as_parent(&stmt->base);
	if (hb_is_hbase_server(GetForeignServerByName(stmt->servername, true)))
		create_our_table(utility);
	else
		create_other_table(utility, &stmt->base);
}

static bool
awaits_store(Oid relid, Oid namespace, const char *name)
{
	const char *option;

	if (!OidIsValid(relid) || get_rel_namespace(relid) != namespace ||
		!hb_is_hbase_table(relid))
		return false;
	option = hb_ddl_option(GetForeignTable(relid)->options, "store");
	return option && strcmp(option, name) == 0 && !OidIsValid(hb_store_of(relid));
}

List *
hb_ddl_foreign_tables(void)
{
	Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *relids = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		relids = lappend_oid(relids, ((Form_pg_foreign_table) GETSTRUCT(tuple))->ftrelid);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return relids;
}

List *
hb_ddl_bound_tables(const List *relids)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, relids)
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE &&
			OidIsValid(hb_store_of(lfirst_oid(cell))))
			tables = lappend_oid(tables, lfirst_oid(cell));
	}
	return tables;
}

/* The table that is waiting for a store of this name, or InvalidOid. */
static Oid
find_awaiting_table(Oid namespace, const char *name)
{
	const char *suffix = strrchr(name, '_');
	Oid relid =
		suffix ? get_relname_relid(pnstrdup(name, suffix - name), namespace) : InvalidOid;
	List *candidates;
	ListCell *cell;

	/* The name gives the table away, unless it had to be shortened. */
	if (awaits_store(relid, namespace, name))
		return relid;

	candidates = hb_ddl_foreign_tables();
	foreach(cell, candidates)
	{
		if (awaits_store(lfirst_oid(cell), namespace, name))
			return lfirst_oid(cell);
	}
	return InvalidOid;
}

/* Could this be a dump's CREATE TABLE for a store?  It lists nothing else. */
static bool
looks_like_store(const CreateStmt *stmt)
{
	if (list_length(stmt->tableElts) != HB_STORE_NATTS || stmt->inhRelations ||
		stmt->partspec || stmt->relation->relpersistence != RELPERSISTENCE_PERMANENT)
		return false;
	for (int i = 0; i < HB_STORE_NATTS; i++)
	{
		ColumnDef *column = list_nth(stmt->tableElts, i);

		if (!IsA(column, ColumnDef) || column->constraints ||
			strcmp(column->colname, hb_store_columns[i].name) != 0)
			return false;
	}
	return true;
}

void
hb_ddl_create_table(HbUtility *utility)
{
	CreateStmt *stmt = castNode(CreateStmt, utility->pstmt->utilityStmt);
	Oid relid = InvalidOid;
	Oid storeid;

	refuse_store_as_parent(stmt);
	if (looks_like_store(stmt))
		relid = find_awaiting_table(RangeVarGetCreationNamespace(stmt->relation),
									stmt->relation->relname);
	if (!OidIsValid(relid))
	{
		create_other_table(utility, stmt);
		return;
	}

	/* A dump may have been made or restored with --no-table-access-method. */
	castNode(CreateStmt, hb_ddl_edit(utility))->accessMethod = HB_STORE_AM_NAME;
	hb_ddl_run(utility);
	storeid = hb_store_of(relid);
	if (OidIsValid(storeid))
		adopt_store(relid, storeid);
}

static bool
has_store_shape(Relation rel)
{
	TupleDesc desc = RelationGetDescr(rel);

	if (rel->rd_rel->relkind != RELKIND_RELATION || !RelationIsPermanent(rel) ||
		desc->natts != HB_STORE_NATTS)
		return false;
	for (int i = 0; i < HB_STORE_NATTS; i++)
	{
		if (TupleDescAttr(desc, i)->atttypid != hb_store_columns[i].type ||
			strcmp(NameStr(TupleDescAttr(desc, i)->attname), hb_store_columns[i].name) != 0)
			return false;
	}
	return true;
}

static void
bind_new_store(Relation store)
{
	Oid namespace = RelationGetNamespace(store);
	const char *name = RelationGetRelationName(store);
	Oid relid = has_store_shape(store) ? find_awaiting_table(namespace, name) : InvalidOid;

	/* No one else can see the store yet, so lock order does not matter. */
	if (OidIsValid(relid))
	{
		if (!hb_owns_relation(relid))
			aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
		LockRelationOid(relid, AccessExclusiveLock);
	}
	if (!awaits_store(relid, namespace, name))
		hb_ddl_refuse_access_method();
	hb_store_bind(RelationGetRelid(store), relid);
}

void
hb_ddl_relation_created(Oid relid)
{
	/* The catalog rows are not visible yet, but the cache entry is there. */
	Relation rel = RelationIdGetRelation(relid);
	Oid am;

	if (!RelationIsValid(rel))
		return;
	am = rel->rd_rel->relam;
	if (OidIsValid(am) && am != HEAP_TABLE_AM_OID && am == hb_store_am())
		bind_new_store(rel);
	RelationClose(rel);
}
