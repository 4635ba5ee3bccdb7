/*
 * ddl_follow.c
 *		Keep a store's name, schema, extension, owner and grants those of its table.
 *
 * REASSIGN OWNED, DROP OWNED and GRANT ON ALL TABLES need nothing from us:
 * they find the two relations alike, treat them alike, and so leave them alike.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "schema/binding.h"
#include "schema/ddl.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

/* A relation needs its name for its row type, too. */
static bool
name_is_free(const char *name, Oid namespace, Oid storeid)
{
	Oid holder = get_relname_relid(name, namespace);

	if (OidIsValid(holder))
		return holder == storeid;
	return !SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name),
								  ObjectIdGetDatum(namespace));
}

char *
hb_ddl_choose_store_name(Oid relid, Oid storeid)
{
	for (int n = 0;; n++)
	{
		char *name = makeObjectName(get_rel_name(relid), NULL,
									n == 0 ? "store" : psprintf("store%d", n));

		if (name_is_free(name, get_rel_namespace(relid), storeid) &&
			(!OidIsValid(storeid) ||
			 name_is_free(name, get_rel_namespace(storeid), storeid)))
			return name;
	}
}

static void
follow_name(Oid relid, Oid storeid)
{
	Relation store = table_open(storeid, AccessExclusiveLock);
	char *name = hb_ddl_choose_store_name(relid, storeid);
	Oid namespace = get_rel_namespace(relid);

	if (strcmp(name, RelationGetRelationName(store)) != 0)
	{
		RenameRelationInternal(storeid, name, true, false);
		CommandCounterIncrement();
		hb_ddl_set_option(relid, "store", name);
	}
	if (namespace != RelationGetNamespace(store))
	{
		AlterTableNamespaceInternal(store, RelationGetNamespace(store), namespace,
									new_object_addresses());
		CommandCounterIncrement();
	}
	table_close(store, NoLock);
}

/* RENAME TO or SET SCHEMA. */
void
hb_ddl_move(HbUtility *utility, const RangeVar *name)
{
	Oid relid = hb_ddl_lock_owned(name);
	Oid storeid = OidIsValid(relid) ? hb_store_of(relid) : InvalidOid;

	hb_ddl_run(utility);
	if (OidIsValid(storeid))
		follow_name(relid, storeid);
}

/* A dump must leave both to the extension's script, or neither. */
void
hb_ddl_alter_extension(HbUtility *utility)
{
	AlterExtensionContentsStmt *stmt =
		(AlterExtensionContentsStmt *) copyObject(utility->pstmt->utilityStmt);
	Oid relid;
	Oid storeid;

	hb_ddl_run(utility);
	if (stmt->objtype != OBJECT_FOREIGN_TABLE)
		return;
	relid = hb_ddl_lookup(makeRangeVarFromNameList((List *) stmt->object));
	storeid = hb_store_of(relid);
	if (!OidIsValid(storeid) || getExtensionOfObject(RelationRelationId, storeid) ==
									getExtensionOfObject(RelationRelationId, relid))
		return;
	stmt->objtype = OBJECT_TABLE;
	stmt->object =
		(Node *) list_make2(makeString(get_namespace_name(get_rel_namespace(storeid))),
							makeString(get_rel_name(storeid)));
	ExecAlterExtensionContentsStmt(stmt, NULL);
}

/* A copy of a relation's ACL; NULL stands for the default. */
static Acl *
acl_of(HeapTuple tuple)
{
	bool isnull;
	Datum acl = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &isnull);

	return isnull ? NULL : DatumGetAclPCopy(acl);
}

static HeapTuple
class_tuple(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	return tuple;
}

static void
replace_acl(Relation catalog, HeapTuple tuple, Acl *acl)
{
	Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);
	int column = Anum_pg_class_relacl;
	Datum value = PointerGetDatum(acl);
	bool isnull = acl == NULL;
	Oid *old_roles;
	Oid *new_roles;
	int nold = aclmembers(acl_of(tuple), &old_roles);
	int nnew = aclmembers(acl, &new_roles);

	CatalogTupleUpdate(catalog, &tuple->t_self,
					   heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog),
												 1, &column, &value, &isnull));
	updateAclDependencies(RelationRelationId, form->oid, 0, form->relowner,
						  nold, old_roles, nnew, new_roles);
}

/* Column grants are not copied: a row of the store shows every column. */
static void
follow_grants(Oid relid, Oid storeid)
{
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	Acl *acl = acl_of(class_tuple(relid));
	HeapTuple tuple = SearchSysCacheLockedCopy1(RELOID, ObjectIdGetDatum(storeid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", storeid);
	if (!aclequal(acl, acl_of(tuple)) || (acl == NULL) != (acl_of(tuple) == NULL))
		replace_acl(catalog, tuple, acl);
	UnlockTuple(catalog, &tuple->t_self, InplaceUpdateTupleLock);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

Oid
hb_ddl_owner(Oid relid)
{
	return ((Form_pg_class) GETSTRUCT(class_tuple(relid)))->relowner;
}

void
hb_ddl_follow_owner(Oid relid, Oid storeid)
{
	/* "Recursing" skips the checks that the table has passed already. */
	ATExecChangeOwner(storeid, hb_ddl_owner(relid), true, AccessExclusiveLock);
	CommandCounterIncrement();
	follow_grants(relid, storeid);
}

/*
 * A dump repeats a table's grants for its store, so naming a store can be no
 * error.  It is skipped instead, which also keeps the workers of a parallel
 * restore from updating one catalog row.
 */
void
hb_ddl_grant(HbUtility *utility)
{
	GrantStmt *stmt = castNode(GrantStmt, utility->pstmt->utilityStmt);
	List *tables = NIL;
	ListCell *cell;

	if (stmt->objtype == OBJECT_TABLE && stmt->targtype == ACL_TARGET_OBJECT)
	{
		stmt = castNode(GrantStmt, hb_ddl_edit(utility));
		foreach(cell, stmt->objects)
		{
			Oid relid = hb_ddl_lookup(lfirst(cell));

			if (hb_is_store(relid))
			{
				ereport(NOTICE,
						errmsg("store \"%s\" has the privileges of table \"%s\", skipping",
							   get_rel_name(relid), get_rel_name(hb_table_of(relid))));
				stmt->objects = foreach_delete_current(stmt->objects, cell);
			}
			else if (get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE)
				tables = lappend_oid(tables, relid);
		}
		if (stmt->objects == NIL)
			return;
	}
	hb_ddl_run(utility);

	foreach(cell, tables)
	{
		Oid storeid = hb_store_of(lfirst_oid(cell));

		if (OidIsValid(storeid))
			follow_grants(lfirst_oid(cell), storeid);
	}
}
