/*
 * binding.c
 *		Find a table's store and a store's table.
 *
 * The row in pg_depend is the binding: it survives renames, orders a dump, and
 * takes the store along however the table is dropped.  The option "store" only
 * carries it through a dump.
 *
 * Opening pg_depend is a sixth of a connection's first query, so shared memory
 * remembers some bindings.  A store is bound as it is created, and goes when its
 * table does.  So a binding holds for whoever sees the same row in pg_class.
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
#include "common/hashfn.h"
#include "compat.h"
#include "miscadmin.h"
#include "pages/shmem.h"
#include "pgstat.h"
#include "region/insert.h"
#include "schema/binding.h"
#include "schema/schema.h"
#include "storage/predicate.h"
#include "storage/spin.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#define KNOWN_BINDINGS 1024

typedef struct Binding
{
	Oid dbid;
	Oid relid;
	Oid storeid;
	TransactionId xmin; /* of the store's row in pg_class */
} Binding;

typedef struct Known
{
	slock_t lock;
	Binding bindings[KNOWN_BINDINGS]; /* by a hash of dbid and relid */
} Known;

static Known *known;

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

/* Invalid if there is no such relation. */
static TransactionId
class_xmin(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	TransactionId xmin;

	if (!HeapTupleIsValid(tuple))
		return InvalidTransactionId;
	xmin = HeapTupleHeaderGetRawXmin(tuple->t_data);
	ReleaseSysCache(tuple);
	return xmin;
}

Oid
hb_store_recall(Oid relid)
{
	Binding *slot = &known->bindings[(murmurhash32(MyDatabaseId) + relid) % KNOWN_BINDINGS];
	Binding binding;

	SpinLockAcquire(&known->lock);
	binding = *slot;
	SpinLockRelease(&known->lock);
	if (binding.dbid == MyDatabaseId && binding.relid == relid &&
		binding.xmin == class_xmin(binding.storeid))
		return binding.storeid;

	binding = (Binding){MyDatabaseId, relid, hb_store_of(relid)};
	binding.xmin = class_xmin(binding.storeid);
	if (TransactionIdIsNormal(binding.xmin))
	{
		SpinLockAcquire(&known->lock);
		*slot = binding;
		SpinLockRelease(&known->lock);
	}
	return binding.storeid;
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

static Size
known_size(void)
{
	return sizeof(Known);
}

static void
known_attach(void *memory, LWLockPadded *locks, bool fresh)
{
	known = memory;
	if (!fresh)
		return;
	memset(known, 0, sizeof(Known));
	SpinLockInit(&known->lock);
}

void
hb_binding_init(void)
{
	static const HbSharedArea area = {"hbase_bindings", 0, known_size, known_attach};

	hb_shmem_register(&area);
}
