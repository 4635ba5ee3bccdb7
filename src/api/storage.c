/*
 * storage.c
 *		A store's file: creating, moving, rewriting and vacuuming it.
 *
 * A file with no manifest is an empty table.  It can be maintained without asking
 * the foreign table, which may not exist or make sense yet during a restore.
 * Stores hold no multixacts, so relminmxid stays invalid.
 */
#include "postgres.h"

#include "access/multixact.h"
#include "api/store.h"
#include "catalog/storage.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "pages/wal.h"
#include "pgstat.h"
#include "region/maintain.h"
#include "schema/binding.h"
#include "storage/procarray.h"
#include "storage/smgr.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

HbRelation *
hb_am_open_table(Relation store)
{
	Oid relid = hb_table_of(RelationGetRelid(store));
	Relation rel;

	if (!OidIsValid(relid))
		return NULL;

	/* Not relation_open, which insists on a lock: see store.h. */
	rel = RelationIdGetRelation(relid);
	if (!RelationIsValid(rel))
		elog(ERROR, "could not open relation with OID %u", relid);
	return hb_relation_open(rel, NoLock);
}

void
hb_am_close_table(HbRelation *hrel)
{
	Relation rel = hrel->rel;

	hb_relation_close(hrel);
	RelationClose(rel);
}

HbRelation *
hb_am_open_unless_empty(Relation store)
{
	HbMeta meta;

	hb_meta_read((HbTree){store, HB_MAIN_TREE}, &meta);
	return meta.manifest_size > 0 || meta.next != 0 ? hb_am_open_table(store) : NULL;
}

double
hb_am_estimate_rows(Relation store)
{
	HbRelation *hrel = hb_am_open_unless_empty(store);
	double rows;

	if (hrel == NULL)
		return 0;
	rows = hb_table_estimate(&hrel->table, NULL, 0).rows;
	hb_am_close_table(hrel);
	return rows;
}

void
hb_am_estimate_size(Relation store, int32 *attr_widths, BlockNumber *pages,
					double *rows, double *all_visible)
{
	*pages = RelationGetNumberOfBlocks(store);
	*rows = hb_am_estimate_rows(store);
	*all_visible = 0;
}

void
hb_am_create_file(Relation store, const RelFileLocator *locator,
				  char persistence, TransactionId *frozen_xid,
				  MultiXactId *min_multi)
{
	SMgrRelation file;

	if (persistence != RELPERSISTENCE_PERMANENT)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("hbase_fdw tables cannot be temporary or unlogged"),
				errhint("Use a permanent table."));

	hb_load_before_truncate(store);

	/* No transaction older than this can still write. */
	*frozen_xid = RecentXmin;
	*min_multi = InvalidMultiXactId;
	file = RelationCreateStorage(*locator, persistence, true);
	hb_wal_start_file(file, *locator);
	smgrclose(file);
}

void
hb_am_truncate(Relation store)
{
	hb_load_before_truncate(store);
	RelationTruncate(store, 0);
	hb_wal_start_file(RelationGetSmgr(store), hb_locator(store));
}

/* SET TABLESPACE.  The main fork is the only one. */
void
hb_am_move(Relation store, const RelFileLocator *locator)
{
	char persistence = store->rd_rel->relpersistence;
	SMgrRelation target;

	/* The copy reads the file, not the buffers. */
	FlushRelationBuffers(store);
	target = RelationCreateStorage(*locator, persistence, true);
	RelationCopyStorage(RelationGetSmgr(store), target, MAIN_FORKNUM, persistence);
	RelationDropStorage(store);
	smgrclose(target);
}

/* VACUUM FULL.  The target is unbound; only its file outlives the command. */
void
hb_am_rewrite(Relation store, Relation target, Relation index, bool use_sort,
			  TransactionId oldest_xmin, TransactionId *frozen_xid,
			  MultiXactId *min_multi, double *rows, double *removed,
			  double *recently_dead)
{
	HbRelation *hrel = hb_am_open_unless_empty(store);
	HbVacuumResult result;

	*min_multi = InvalidMultiXactId;
	if (hrel == NULL)
		return;

	result = hb_rewrite(&hrel->table, target);
	hb_am_close_table(hrel);
	*frozen_xid = result.frozen_xid;
	*rows = result.rows;
}

void
hb_am_vacuum(Relation store, VacuumParams *params, BufferAccessStrategy strategy)
{
	TimestampTz started = GetCurrentTimestamp();

	/* Taken first, so that it holds for whoever writes after we find it empty. */
	HbVacuumResult result = {.frozen_xid = GetOldestNonRemovableTransactionId(store)};
	HbRelation *hrel = hb_am_open_unless_empty(store);
	BlockNumber pages;

	if (hrel != NULL && !hrel->table.layout->auto_maintenance &&
		MyBackendType == B_AUTOVAC_WORKER && !params->is_wraparound)
	{
		hb_am_close_table(hrel);
		return;
	}
	if (hrel != NULL)
	{
		result = hb_vacuum(&hrel->table, params->truncate == VACOPTVALUE_ENABLED);
		hb_am_close_table(hrel);
	}

	pages = RelationGetNumberOfBlocks(store);
	hb_report_vacuum(store, pages, result.rows, result.frozen_xid, started);
	ereport((params->options & VACOPT_VERBOSE) ? INFO : DEBUG2,
			errmsg("finished vacuuming \"%s\": about %.0f rows in %u pages",
				   RelationGetRelationName(store), result.rows, pages));
}
