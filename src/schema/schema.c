/*
 * schema.c
 *		Each backend's cache of schemas, and opening a table with its store.
 *
 * Invariant: a schema that was handed out is never changed, and not freed
 * before the transaction ends.  An invalidation only takes it out of the cache
 * and makes its memory the transaction's.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_proc.h"
#include "compat.h"
#include "foreign/foreign.h"
#include "schema/build.h"
#include "schema/options.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

typedef struct CacheEntry
{
	Oid relid;
	const HbSchema *schema;
	MemoryContext context;
	uint32 options_hash; /* of its pg_foreign_table row, in the syscache */
	TransactionId xid;	 /* the only transaction for which an unsettled schema holds */
} CacheEntry;

static HTAB *cache;

/* Lets a build notice that the catalogs may have changed under it. */
static uint64 invalidations;

static void
retire(CacheEntry *entry)
{
	if (TopTransactionContext != NULL)
		MemoryContextSetParent(entry->context, TopTransactionContext);
	else
		MemoryContextDelete(entry->context);
	(void) hash_search(cache, &entry->relid, HASH_REMOVE, NULL);
}

/* A hash of zero means every table. */
static void
invalidate_options(Datum arg, int cacheid, uint32 hash)
{
	HASH_SEQ_STATUS scan;
	CacheEntry *entry;

	invalidations++;
	hash_seq_init(&scan, cache);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		if (hash == 0 || entry->options_hash == hash)
			retire(entry);
	}
}

static void
invalidate_relation(Datum arg, Oid relid)
{
	CacheEntry *entry = hash_search(cache, &relid, HASH_FIND, NULL);

	invalidations++;
	if (entry != NULL)
		retire(entry);
	else if (!OidIsValid(relid))
		invalidate_options(arg, FOREIGNTABLEREL, 0);
}

static void
invalidate_publications(Datum arg, int cacheid, uint32 hash)
{
	invalidate_options(arg, cacheid, 0);
}

static void
create_cache(void)
{
	HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(CacheEntry)};

	cache = hash_create("hbase_fdw schemas", 64, &control, HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(invalidate_relation, 0);
	CacheRegisterSyscacheCallback(FOREIGNTABLEREL, invalidate_options, 0);
	CacheRegisterSyscacheCallback(PUBLICATIONOID, invalidate_publications, 0);
	CacheRegisterSyscacheCallback(PUBLICATIONRELMAP, invalidate_publications, 0);
	CacheRegisterSyscacheCallback(PUBLICATIONNAMESPACEMAP, invalidate_publications, 0);
}

/*
 * The schema starts as the transaction's, so that an error frees it.  If an
 * invalidation arrives meanwhile, it stays so: it is right for this caller, who
 * holds a lock on the table, and the next one builds it again.
 */
static const HbSchema *
load(Relation rel)
{
	uint64 before = invalidations;
	CacheEntry loaded = {.relid = RelationGetRelid(rel), .xid = GetTopTransactionIdIfAny()};
	MemoryContext caller;

	loaded.context = AllocSetContextCreate(TopTransactionContext, "hbase_fdw schema",
										   ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(loaded.context);
	loaded.schema = hb_schema_build(rel);
	loaded.options_hash =
		GetSysCacheHashValue1(FOREIGNTABLEREL, ObjectIdGetDatum(loaded.relid));
	MemoryContextSwitchTo(caller);

	if (invalidations == before)
	{
		*(CacheEntry *) hash_search(cache, &loaded.relid, HASH_ENTER, NULL) = loaded;
		MemoryContextSetParent(loaded.context, CacheMemoryContext);
	}
	return loaded.schema;
}

const HbSchema *
hb_schema_get(Relation rel)
{
	CacheEntry *entry;

	if (unlikely(cache == NULL))
		create_cache();

	entry = hash_search(cache, &RelationGetRelid(rel), HASH_FIND, NULL);
	if (likely(entry != NULL))
	{
		if (entry->schema->layout.settled || entry->xid == GetTopTransactionIdIfAny())
			return entry->schema;
		retire(entry);
	}
	return load(rel);
}

/* By its C name: the wrapper can be renamed, and another can share its handler. */
static bool
is_our_handler(Oid handler)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(handler));
	bool isnull;
	char *symbol;
	bool ours;

	if (!HeapTupleIsValid(tuple))
		return false;
	symbol = TextDatumGetCString(
		SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull));
	ours = strcmp(symbol, "hb_fdw_handler") == 0;
	pfree(symbol);
	ReleaseSysCache(tuple);
	return ours;
}

bool
hb_is_hbase_server(const ForeignServer *server)
{
	return server != NULL &&
		   is_our_handler(GetForeignDataWrapper(server->fdwid)->fdwhandler);
}

bool
hb_is_hbase_table(Oid relid)
{
	HeapTuple tuple;
	ForeignServer *server;

	if (cache != NULL && hash_search(cache, &relid, HASH_FIND, NULL) != NULL)
		return true;

	tuple = SearchSysCache1(FOREIGNTABLEREL, ObjectIdGetDatum(relid));
	if (!HeapTupleIsValid(tuple))
		return false;
	server = GetForeignServerExtended(((Form_pg_foreign_table) GETSTRUCT(tuple))->ftserver,
									  FSV_MISSING_OK);
	ReleaseSysCache(tuple);
	return hb_is_hbase_server(server);
}

static void report_missing_store(Relation rel) pg_attribute_noreturn();

static void
report_missing_store(Relation rel)
{
	const char *store =
		hb_options_parse_table(GetForeignTable(RelationGetRelid(rel))->options).store;

	ereport(ERROR,
			errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the store of table \"%s\" is missing", RelationGetRelationName(rel)),
			store ? errdetail("The table's rows belong in relation \"%s\".", store) : 0,
			errhint("Restore the store too: pg_restore --table needs both names. "
					"For a new, empty table, leave the option \"store\" out of CREATE FOREIGN TABLE."));
}

HbRelation *
hb_relation_open(Relation rel, LOCKMODE lockmode)
{
	HbRelation *hrel = palloc(sizeof(HbRelation));

	hrel->rel = rel;
	hrel->schema = hb_schema_get(rel);
	if (!OidIsValid(hrel->schema->storeid))
		report_missing_store(rel);
	hrel->table.store = relation_open(hrel->schema->storeid, lockmode);
	hrel->table.layout = &hrel->schema->layout;
	return hrel;
}

void
hb_relation_close(HbRelation *hrel)
{
	relation_close(hrel->table.store, NoLock);
	pfree(hrel);
}

void
hb_relation_check_enabled(const HbRelation *hrel)
{
	if (unlikely(hrel->schema->disabled))
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" is disabled", RelationGetRelationName(hrel->rel)),
				errhint("Use the shell's command enable, or ALTER FOREIGN TABLE ... OPTIONS (DROP enabled)."));
}

bool
hb_collation_is_deterministic(Oid collation)
{
	return !OidIsValid(collation) || collation == DEFAULT_COLLATION_OID ||
		   collation == C_COLLATION_OID || get_collation_isdeterministic(collation);
}
