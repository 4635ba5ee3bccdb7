/*
 * ddl_snapshot.c
 *		Telling the snapshots that are older than a rewrite or an index.
 *
 * An older snapshot would see NULL in a column that ALTER TABLE has filled, no
 * rows at all after a conversion, and nothing in a new index.  To tell it so we
 * need a transaction ID that rolls back and is frozen in time: the xmin of a
 * catalog row that nothing else updates.  The table's system columns have such rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "schema/ddl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#define BACKFILL_MARKER MinCommandIdAttributeNumber
#define INDEX_MARKER MaxCommandIdAttributeNumber

static void
set_marker(Oid relid, AttrNumber marker)
{
	Relation catalog = table_open(AttributeRelationId, RowExclusiveLock);
	HeapTuple tuple = SearchSysCacheCopyAttNum(relid, marker);

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for attribute %d of relation %u", marker, relid);
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

/*
 * Our own rewrite is ours to see.  But our own index shows the latest rows, which
 * a snapshot that lasts the whole transaction must not.
 */
static bool
predates_marker(Oid relid, AttrNumber marker, Snapshot snapshot, bool exact)
{
	HeapTuple tuple = SearchSysCacheAttNum(relid, marker);
	TransactionId xid;
	bool predates;

	if (!HeapTupleIsValid(tuple))
		return false;
	xid = HeapTupleHeaderGetXmin(tuple->t_data);
	if ((tuple->t_data->t_infomask & HEAP_UPDATED) == 0)
		predates = false;
	else if (TransactionIdIsCurrentTransactionId(xid))
		predates = marker == INDEX_MARKER &&
				   (IsolationUsesXactSnapshot() ||
					(exact && HeapTupleHeaderGetCmin(tuple->t_data) > snapshot->curcid));
	else
		predates = XidInMVCCSnapshot(xid, snapshot);
	ReleaseSysCache(tuple);
	return predates;
}

void
hb_ddl_outdate_snapshots(Oid relid)
{
	set_marker(relid, BACKFILL_MARKER);
}

void
hb_ddl_outdate_indexes(Oid relid)
{
	set_marker(relid, INDEX_MARKER);
}

bool
hb_ddl_predates_indexes(Oid relid, Snapshot snapshot, bool exact)
{
	return predates_marker(relid, INDEX_MARKER, snapshot, exact);
}

void
hb_ddl_check_snapshot(Oid relid)
{
	if (predates_marker(relid, BACKFILL_MARKER, GetActiveSnapshot(), false) &&
		hb_is_hbase_table(relid))
		ereport(ERROR,
				errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to concurrent ALTER TABLE"),
				errdetail("The rows of \"%s\" were rewritten after this transaction's snapshot was taken.",
						  get_rel_name(relid)),
				errhint("The transaction might succeed if retried."));
}
