/*
 * compat.h
 *		Every difference between PostgreSQL 15, 16, 17 and 18.
 *
 * The rest of the code uses the newest spelling where an older server can be
 * taught it, and an hb_ wrapper where it cannot.
 */
#ifndef HB_COMPAT_H
#define HB_COMPAT_H

#include "storage/bufmgr.h"
#include "storage/proc.h"
#include "storage/standby.h"
#include "utils/rel.h"

#if PG_VERSION_NUM < 150000
#error "hbase_fdw needs PostgreSQL 15 or later"
#endif

/* Storage */

#if PG_VERSION_NUM >= 160000
#include "varatt.h"

#define hb_locator(rel) ((rel)->rd_locator)
#define hb_resolve_snapshot_conflict(xid, locator) \
	ResolveRecoveryConflictWithSnapshot(xid, false, locator)
#define hb_extend_relation(rel) \
	ExtendBufferedRel(BMR_REL(rel), MAIN_FORKNUM, NULL, EB_SKIP_EXTENSION_LOCK)
#else
typedef RelFileNode RelFileLocator;

#define hb_locator(rel) ((rel)->rd_node)
#define hb_resolve_snapshot_conflict(xid, locator) \
	ResolveRecoveryConflictWithSnapshot(xid, locator)
#define hb_extend_relation(rel) ReadBuffer(rel, P_NEW)
#endif

#if PG_VERSION_NUM < 170000
#define MyProcNumber (MyProc->pgprocno)
#endif

/* Catalogs and DDL */

#if PG_VERSION_NUM < 160000
#define RelationSetNewRelfilenumber RelationSetNewRelfilenode
#endif

/* The table access method */

/* Planner and scans */

/* Writes */

#endif /* HB_COMPAT_H */
