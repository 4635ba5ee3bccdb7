/*
 * publication.c
 *		Keeping publications from being silently incomplete.
 *
 * A publication sends a table if it has the table's store, and then all writes
 * go as inserts into that.  What cannot be honoured so is refused: by the
 * publication's own DDL where that names the table.  Otherwise, as for a heap
 * table without a replica identity, it is the write that fails.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_subscription_rel.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "schema/binding.h"
#include "schema/publication.h"
#include "storage/proc.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

/* The names of publications that are in the way, or NULL. */
typedef struct HbPublications
{
	const char *of_action[HB_NPUBLISH_ACTIONS];
	const char *of_ancestor;
} HbPublications;

static const char *const action_names[] = {"insert", "update", "delete"};

/* Those that have the relation by its name or by its schema. */
static List *
publications_naming(Oid relid)
{
	return list_concat(GetRelationPublications(relid),
					   GetSchemaPublications(get_rel_namespace(relid)));
}

/* One that has an ancestor promises our rows, which only the store can send. */
static const char *
find_ancestor_gap(Relation rel, List *of_all, const List *of_store)
{
	List *publications = of_all;
	ListCell *cell;

	foreach(cell, get_partition_ancestors(RelationGetRelid(rel)))
		publications = list_concat(publications_naming(lfirst_oid(cell)), publications);
	foreach(cell, publications)
	{
		Publication *publication = GetPublication(lfirst_oid(cell));

		if (publication->pubviaroot || !list_member_oid(of_store, publication->oid))
			return publication->name;
	}
	return NULL;
}

const HbPublications *
hb_publications_of(const HbSchema *schema, Relation rel)
{
	HbPublications *result = palloc0(sizeof(HbPublications));
	List *of_all = GetAllTablesPublications();
	List *of_store = list_concat(publications_naming(schema->storeid), of_all);
	ListCell *cell;

	foreach(cell, of_store)
	{
		Publication *publication = GetPublication(lfirst_oid(cell));
		const PublicationActions *actions = &publication->pubactions;

		if (actions->pubupdate != actions->pubinsert)
			result->of_action[HB_PUBLISH_UPDATE] = publication->name;
		if (actions->pubdelete != actions->pubinsert)
			result->of_action[HB_PUBLISH_DELETE] = publication->name;
	}
	if (rel->rd_rel->relispartition)
		result->of_ancestor = find_ancestor_gap(rel, of_all, of_store);
	return result;
}

static void
refuse_partition(Oid relid, const char *publication)
{
	ereport(ERROR,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("publication \"%s\" cannot send partition \"%s\" as part of its partitioned table",
				   publication, get_rel_name(relid)),
			errdetail("The rows of an hbase_fdw table are sent through its store."),
			errhint("Publish the partitions by name, or use FOR ALL TABLES without publish_via_partition_root."));
}

void
hb_publications_check(const HbSchema *schema, HbPublishAction action)
{
	const HbPublications *publications = schema->publications;

	if (publications->of_ancestor != NULL)
		refuse_partition(schema->relid, publications->of_ancestor);
	if (publications->of_action[action] != NULL)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot %s rows or cells of table \"%s\" because of publication \"%s\"",
					   action_names[action], get_rel_name(schema->relid),
					   publications->of_action[action]),
				errdetail("It publishes only one of insert and %s, but all changes to an hbase_fdw table are sent as inserts into its store.",
						  action_names[action]),
				errhint("Publish insert, update and delete together, or give the table replication_scope '0'."));
}

/* The first copy of a partitioned table would have rows that no change follows. */
void
hb_publications_check_copy(Oid relid)
{
	const char *publication;
	Relation rel;

	if (!hb_is_hbase_table(relid))
		return;
	rel = table_open(relid, NoLock);
	publication = hb_publications_of(hb_schema_get(rel), rel)->of_ancestor;
	table_close(rel, NoLock);
	if (publication != NULL)
		refuse_partition(relid, publication);
}

/* pg_dump locks what it dumps, which a subscriber's first copy does not. */
void
hb_publications_check_lock(Oid relid)
{
	const HbLayout *layout = &hb_ddl_schema(relid)->layout;

	if (hb_replicated_families(layout) < layout->nfamilies)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot lock or dump table \"%s\" over a replication connection",
					   get_rel_name(relid)),
				errdetail("Such a connection does not see the families that have replication_scope '0'."),
				errhint("Connect without the parameter \"replication\"."));
}

bool
hb_serves_replication(void)
{
	const PGPROC *leader = MyProc->lockGroupLeader;

	/* A leader has its place for as long as its workers run, so this needs no lock. */
	for (int i = 0; leader != NULL && i < max_wal_senders; i++)
		if (WalSndCtl->walsnds[i].pid == leader->pid)
			return true;
	return am_walsender;
}

bool
hb_is_subscribed(Oid storeid)
{
	Relation catalog = table_open(SubscriptionRelRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	bool found;

	ScanKeyInit(&key, Anum_pg_subscription_rel_srrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(storeid));
	scan = systable_beginscan(catalog, SubscriptionRelSrrelidSrsubidIndexId, true, NULL, 1,
							  &key);
	found = HeapTupleIsValid(systable_getnext(scan));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

static void
check_published_table(const PublicationTable *table, Oid relid, const char *publication)
{
	ListCell *cell;

	if (hb_is_store(relid) && (table->whereClause != NULL || table->columns != NIL))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot publish \"%s\" with a row filter or a column list",
					   get_rel_name(relid)),
				errdetail("A row of a store holds the changes to many rows of its table."),
				errhint("To keep columns back, put them in a family with replication_scope '0'."));
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return;
	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
		if (hb_is_hbase_table(lfirst_oid(cell)))
			refuse_partition(lfirst_oid(cell), publication);
}

/* The table, and the children that PostgreSQL would publish with it. */
static List *
find_named_tables(const RangeVar *name)
{
	Oid relid = RangeVarGetRelid(name, AccessShareLock, false);

	if (!name->inh || get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		return list_make1_oid(relid);
	return find_all_inheritors(relid, AccessShareLock, NULL);
}

/*
 * PostgreSQL cannot publish a foreign table, so it is given the store.  That
 * has no children, so the table's are named too.
 */
static List *
name_stores(PublicationObjSpec *object, const char *publication, bool adding)
{
	List *relids = find_named_tables(object->pubtable->relation);
	List *objects = NIL;
	bool has_store = false;
	ListCell *cell;

	foreach(cell, relids)
	{
		PublicationObjSpec *member = copyObject(object);
		Oid relid = lfirst_oid(cell);

		if (hb_is_hbase_table(relid) && OidIsValid(hb_store_of(relid)))
		{
			relid = hb_store_of(relid);
			has_store = true;
		}
		member->pubtable->relation = hb_ddl_name_of(relid);
		member->pubtable->relation->inh = false;
		if (adding)
			check_published_table(member->pubtable, relid, publication);
		objects = lappend(objects, member);
	}
	return has_store ? objects : NIL;
}

static List *
prepare_objects(const List *objects, const char *publication, bool adding)
{
	List *prepared = NIL;
	ListCell *cell;

	foreach(cell, objects)
	{
		PublicationObjSpec *object = lfirst(cell);
		List *named = object->pubobjtype == PUBLICATIONOBJ_TABLE ?
						  name_stores(object, publication, adding) :
						  NIL;

		prepared = list_concat(prepared, named != NIL ? named : list_make1(object));
	}
	return prepared;
}

void
hb_ddl_publication(HbUtility *utility)
{
	Node *stmt = hb_ddl_edit(utility);

	if (IsA(stmt, CreatePublicationStmt))
	{
		CreatePublicationStmt *create = (CreatePublicationStmt *) stmt;

		create->pubobjects = prepare_objects(create->pubobjects, create->pubname, true);
	}
	else
	{
		AlterPublicationStmt *alter = castNode(AlterPublicationStmt, stmt);

		alter->pubobjects = prepare_objects(alter->pubobjects, alter->pubname,
											alter->action != AP_DropObjects);
	}
	hb_ddl_run(utility);
}
