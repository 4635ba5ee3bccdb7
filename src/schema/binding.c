/*
 * binding.c
 *		Find a table's store and a store's table.
 *
 * The row in pg_depend is the binding: it survives renames, orders a dump, and
 * takes the store along however the table is dropped.  The option "store" only
 * carries it through a dump.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "pgstat.h"
#include "region/insert.h"
#include "schema/binding.h"
#include "schema/schema.h"
#include "storage/predicate.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

const HbStoreColumnDef hb_store_columns[HB_STORE_NATTS] = {
	[HB_STORE_ACTION] = {"action", TEXTOID},
	[HB_STORE_ROWKEY] = {"rowkey", TEXTOID},
	[HB_STORE_CELLS] = {"cells", TEXTOID},
	[HB_STORE_LINES] = {"lines", TEXTOID},
};

Oid
hb_store_am(void)
{
	return get_am_oid(HB_STORE_AM_NAME, true);
}

bool
hb_is_store(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid am;

	if (!HeapTupleIsValid(tuple))
		return false;
	am = ((Form_pg_class) GETSTRUCT(tuple))->relam;
	ReleaseSysCache(tuple);
	return OidIsValid(am) && am != HEAP_TABLE_AM_OID && am == hb_store_am();
}

static bool
is_binding(Form_pg_depend dep)
{
	return dep->deptype == DEPENDENCY_AUTO &&
		   dep->classid == RelationRelationId &&
		   dep->refclassid == RelationRelationId &&
		   hb_is_store(dep->objid) &&
		   get_rel_relkind(dep->refobjid) == RELKIND_FOREIGN_TABLE;
}

/* The other end of the binding that relid is one end of. */
static Oid
find_partner(Oid relid, bool from_store)
{
	Relation depend = table_open(DependRelationId, AccessShareLock);
	Oid partner = InvalidOid;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0],
				from_store ? Anum_pg_depend_classid : Anum_pg_depend_refclassid,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1],
				from_store ? Anum_pg_depend_objid : Anum_pg_depend_refobjid,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(depend,
							  from_store ? DependDependerIndexId : DependReferenceIndexId,
							  true, NULL, lengthof(keys), keys);
	while (!OidIsValid(partner) && HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend dep = (Form_pg_depend) GETSTRUCT(tuple);

		if (is_binding(dep))
			partner = from_store ? dep->refobjid : dep->objid;
	}
	systable_endscan(scan);
	table_close(depend, AccessShareLock);
	return partner;
}

Oid
hb_store_of(Oid relid)
{
	return find_partner(relid, false);
}

Oid
hb_table_of(Oid storeid)
{
	return find_partner(storeid, true);
}

void
hb_store_bind(Oid storeid, Oid relid)
{
	ObjectAddress store;
	ObjectAddress table;

	ObjectAddressSet(store, RelationRelationId, storeid);
	ObjectAddressSet(table, RelationRelationId, relid);
	recordDependencyOn(&store, &table, DEPENDENCY_AUTO);

	/* A cached schema says that the store is missing. */
	CacheInvalidateRelcacheByRelid(relid);
}

void
hb_store_truncate(List *rels)
{
	ListCell *cell;

	foreach(cell, rels)
	{
		HbRelation *hrel = hb_relation_open(lfirst(cell), AccessExclusiveLock);
		Relation store = hrel->table.store;

		/* A rollback to a savepoint brings the old file back, rows and all. */
		hb_insert_publish_pending(store, InvalidCommandId);
		CheckTableNotInUse(store, "TRUNCATE");
		CheckTableForSerializableConflictIn(store);
		RelationSetNewRelfilenumber(store, store->rd_rel->relpersistence);
		pgstat_count_truncate(store);
		hb_relation_close(hrel);
	}
}
