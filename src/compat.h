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

#if PG_VERSION_NUM >= 180000
#define pg_attribute_noreturn() __attribute__((noreturn))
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
typedef PGAlignedBlock PGIOAlignedBlock;

#define hb_locator(rel) ((rel)->rd_node)
#define hb_resolve_snapshot_conflict(xid, locator) \
	ResolveRecoveryConflictWithSnapshot(xid, locator)
#define hb_extend_relation(rel) ReadBuffer(rel, P_NEW)
#endif

#if PG_VERSION_NUM < 170000
#define MyProcNumber (MyProc->pgprocno)
#endif

/* Types and collations */

#if PG_VERSION_NUM >= 180000
#define hb_collate_is_c(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define hb_collate_is_c(collation) lc_collate_is_c(collation)
#endif

#if PG_VERSION_NUM >= 180000
#define hb_try_lock_tuple(rel, tid, mode) ConditionalLockTuple(rel, tid, mode, false)
#else
#define hb_try_lock_tuple(rel, tid, mode) ConditionalLockTuple(rel, tid, mode)
#endif

/* Catalogs and DDL */

#if PG_VERSION_NUM < 160000
#define RelationSetNewRelfilenumber RelationSetNewRelfilenode
#endif

/* The hb_rte_ macros are for a function that has HB_CHECK_PERMS_PARAMS. */
#if PG_VERSION_NUM >= 160000
#define HB_CHECK_PERMS_PARAMS List *range_table, List *permissions, bool report
#define HB_CHECK_PERMS_ARGS range_table, permissions, report
#define hb_rte_required(rte) \
	((rte)->perminfoindex ? getRTEPermissionInfo(permissions, rte)->requiredPerms : 0)
#define hb_rte_user(rte) (getRTEPermissionInfo(permissions, rte)->checkAsUser)
#define hb_owns_relation(relid) object_ownercheck(RelationRelationId, relid, GetUserId())
#define hb_owns_database() object_ownercheck(DatabaseRelationId, MyDatabaseId, GetUserId())
#else
#define HB_CHECK_PERMS_PARAMS List *range_table, bool report
#define HB_CHECK_PERMS_ARGS range_table, report
#define hb_rte_required(rte) ((rte)->requiredPerms)
#define hb_rte_user(rte) ((rte)->checkAsUser)
#define hb_owns_relation(relid) pg_class_ownercheck(relid, GetUserId())
#define hb_owns_database() pg_database_ownercheck(MyDatabaseId, GetUserId())
#endif

#if PG_VERSION_NUM >= 180000
#define hb_constraint_is_temporal(constraint) ((constraint)->without_overlaps)
#define hb_not_null_is_valid(desc, i) \
	(TupleDescCompactAttr(desc, i)->attnullability == ATTNULLABLE_VALID)
#define hb_is_virtual(attgenerated) ((attgenerated) == ATTRIBUTE_GENERATED_VIRTUAL)
#define hb_expand_virtual_columns(expr, rel) expand_generated_columns_in_expr(expr, rel, 1)
#define hb_vacuum_recurses(name, relkind) ((name)->inh)
#else
#define hb_constraint_is_temporal(constraint) false
#define hb_not_null_is_valid(desc, i) (TupleDescAttr(desc, i)->attnotnull)
#define hb_is_virtual(attgenerated) false
#define hb_expand_virtual_columns(expr, rel) (expr)
#define hb_vacuum_recurses(name, relkind) ((relkind) == RELKIND_PARTITIONED_TABLE)
#endif

/* The newer actions of ALTER TABLE that change what children's rows must hold. */
#if PG_VERSION_NUM >= 180000
#define hb_version_action_recurses(cmd) \
	((cmd)->subtype == AT_SetExpression || (cmd)->subtype == AT_AlterConstraint)
#elif PG_VERSION_NUM >= 170000
#define hb_version_action_recurses(cmd) ((cmd)->subtype == AT_SetExpression)
#else
#define hb_version_action_recurses(cmd) false
#endif

/* The table access method */

#include "access/multixact.h"
#include "access/tableam.h"
#include "commands/vacuum.h"
#include "pgstat.h"

#if PG_VERSION_NUM < 160000
typedef bool TU_UpdateIndexes;

#define relation_set_new_filelocator relation_set_new_filenode
#endif

/* A scan_analyze_next_block that takes every block and looks at none. */
#if PG_VERSION_NUM >= 170000
static inline bool
hb_analyze_accept_block(TableScanDesc scan, ReadStream *stream)
{
	Buffer buffer = read_stream_next_buffer(stream, NULL);

	if (!BufferIsValid(buffer))
		return false;
	ReleaseBuffer(buffer);
	return true;
}
#else
static inline bool
hb_analyze_accept_block(TableScanDesc scan, BlockNumber block,
						BufferAccessStrategy strategy)
{
	return true;
}
#endif

/* Tell pg_class and the statistics system what a vacuum found. */
static inline void
hb_report_vacuum(Relation rel, BlockNumber pages, double rows,
				 TransactionId frozen_xid, TimestampTz started)
{
#if PG_VERSION_NUM >= 180000
	vac_update_relstats(rel, pages, rows, 0, 0, false, frozen_xid,
						InvalidMultiXactId, NULL, NULL, false);
	pgstat_report_vacuum(RelationGetRelid(rel), false, (int64) rows, 0, started);
#else
	vac_update_relstats(rel, pages, rows, 0, false, frozen_xid,
						InvalidMultiXactId, NULL, NULL, false);
	pgstat_report_vacuum(RelationGetRelid(rel), false, (int64) rows, 0);
#endif
}

/* The expression of a ConstrCheck, ready for ExecPrepareExpr. */
#if PG_VERSION_NUM >= 180000
#include "rewrite/rewriteHandler.h"

#define hb_check_expr(rel, check) \
	((Expr *) expand_generated_columns_in_expr(stringToNode((check)->ccbin), rel, 1))
#else
#define hb_check_expr(rel, check) ((Expr *) stringToNode((check)->ccbin))
#define ri_CheckConstraintExprs ri_ConstraintExprs
#endif

/* Planner and scans */

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"

#define hb_pathkey_descends(pathkey) ((pathkey)->pk_cmptype == COMPARE_GT)
#define HB_PATH_ROWS(rows) rows, 0 /* and no disabled nodes */
#else
#define hb_pathkey_descends(pathkey) ((pathkey)->pk_strategy == BTGreaterStrategyNumber)
#define HB_PATH_ROWS(rows) rows
#endif

#if PG_VERSION_NUM >= 170000
#define hb_estimate_array_length(root, array) estimate_array_length(root, array)
#define HB_PATH_PRIVATE(private) NIL, private /* after no join clauses */
#else
#define hb_estimate_array_length(root, array) estimate_array_length(array)
#define HB_PATH_PRIVATE(private) private
#endif

#define hb_foreign_scan_path(root, rel, rows, startup, total, pathkeys, outer, private) \
	create_foreignscan_path(root, rel, NULL, HB_PATH_ROWS(rows), startup, total,        \
							pathkeys, outer, NULL, HB_PATH_PRIVATE(private))
#define hb_foreign_upper_path(root, rel, target, rows, startup, total, pathkeys, private) \
	create_foreign_upper_path(root, rel, target, HB_PATH_ROWS(rows),                      \
							  startup, total, pathkeys, NULL, HB_PATH_PRIVATE(private))

#if PG_VERSION_NUM >= 160000
#define hb_function_aclcheck(function, role, mode) \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#define hb_group_clause(root) ((root)->processed_groupClause)
#else
#define hb_function_aclcheck pg_proc_aclcheck
#define hb_group_clause(root) ((root)->parse->groupClause)
#endif

#if PG_VERSION_NUM >= 160000
#define hb_expression_pathkey(root, expr, opno, relids) \
	build_expression_pathkey(root, expr, opno, relids, false)
#define hb_selected_columns(query, rte)                                   \
	((rte)->perminfoindex ?                                               \
		 getRTEPermissionInfo((query)->rteperminfos, rte)->selectedCols : \
		 NULL)
#else
#define hb_expression_pathkey(root, expr, opno, relids) \
	build_expression_pathkey(root, expr, NULL, opno, relids, false)
#define hb_selected_columns(query, rte) ((rte)->selectedCols)
#endif

/* Writes */

#if PG_VERSION_NUM >= 180000
#define hb_before_update_triggers(estate, info, old, slot) \
	ExecBRUpdateTriggers(estate, NULL, info, NULL, old, slot, NULL, NULL, false)
#define hb_returns_old(projection) (((projection)->pi_state.flags & EEO_FLAG_HAS_OLD) != 0)
#elif PG_VERSION_NUM >= 160000
#define hb_before_update_triggers(estate, info, old, slot) \
	ExecBRUpdateTriggers(estate, NULL, info, NULL, old, slot, NULL, NULL)
#define hb_returns_old(projection) false
#else
#define hb_before_update_triggers(estate, info, old, slot) \
	ExecBRUpdateTriggers(estate, NULL, info, NULL, old, slot, NULL)
#define hb_returns_old(projection) false
#endif

#if PG_VERSION_NUM >= 160000
#define hb_attrmap_by_name(in, out) build_attrmap_by_name(in, out, false)
#define hb_check_as_user(info, estate) ExecGetResultRelCheckAsUser(info, estate)
#else
#define hb_attrmap_by_name(in, out) build_attrmap_by_name(in, out)
#define hb_check_as_user(info, estate)                                            \
	(OidIsValid(exec_rt_fetch((info)->ri_RangeTableIndex, estate)->checkAsUser) ? \
		 exec_rt_fetch((info)->ri_RangeTableIndex, estate)->checkAsUser :         \
		 GetUserId())
#endif

#if PG_VERSION_NUM >= 180000
#define hb_before_delete_triggers(estate, info, old) \
	ExecBRDeleteTriggers(estate, NULL, info, NULL, old, NULL, NULL, NULL, false)
#define hb_init_range_table(estate, pstate)                                  \
	ExecInitRangeTable(estate, (pstate)->p_rtable, (pstate)->p_rteperminfos, \
					   bms_make_singleton(1))
#define hb_item_permissions(item) ((item)->p_perminfo)
#elif PG_VERSION_NUM >= 160000
#define hb_before_delete_triggers(estate, info, old) \
	ExecBRDeleteTriggers(estate, NULL, info, NULL, old, NULL, NULL, NULL)
#define hb_init_range_table(estate, pstate) \
	ExecInitRangeTable(estate, (pstate)->p_rtable, (pstate)->p_rteperminfos)
#define hb_item_permissions(item) ((item)->p_perminfo)
#else
#define hb_before_delete_triggers(estate, info, old) \
	ExecBRDeleteTriggers(estate, NULL, info, NULL, old, NULL)
#define hb_init_range_table(estate, pstate) ExecInitRangeTable(estate, (pstate)->p_rtable)
#define hb_item_permissions(item) ((item)->p_rte)
#endif

/* Recent minor releases end the list with WCO_VIEW_CONFLICT_CHECK. */
#define hb_is_conflict_check(kind) \
	((kind) == WCO_RLS_CONFLICT_CHECK || (kind) > WCO_RLS_MERGE_DELETE_CHECK)

/* Logical decoding */

#if PG_VERSION_NUM < 160000
#define IsLogicalParallelApplyWorker() false
#endif

#if PG_VERSION_NUM < 180000
#define ReorderBufferAllocChange ReorderBufferGetChange
#define ReorderBufferAllocTupleBuf ReorderBufferGetTupleBuf
#endif

#if PG_VERSION_NUM >= 170000
#define hb_change_tuple(change) ((change)->data.tp.newtuple)
#else
#define hb_change_tuple(change) (&(change)->data.tp.newtuple->tuple)
#endif

#if PG_VERSION_NUM >= 160000
#define hb_change_locator(change) ((change)->data.tp.rlocator)
#else
#define hb_change_locator(change) ((change)->data.tp.relnode)
#endif

/* Workers */

#if PG_VERSION_NUM >= 170000
#define hb_wait_event(name) WaitEventExtensionNew(name)
#else
#define hb_wait_event(name) ((void) (name), PG_WAIT_EXTENSION)
#endif

#if PG_VERSION_NUM < 160000
#define mod_since_analyze changes_since_analyze
#define last_analyze_time analyze_timestamp
#define last_autoanalyze_time autovac_analyze_timestamp
#define hb_dead_tuples(entry) ((entry)->n_dead_tuples)
#else
#define hb_dead_tuples(entry) ((entry)->dead_tuples)
#endif

/* Set a relation's counts of rows, and start that of its changes afresh. */
#if PG_VERSION_NUM >= 180000
#define hb_report_analyze(rel, live, dead) \
	pgstat_report_analyze(rel, live, dead, true, GetCurrentTimestamp())
#else
#define hb_report_analyze(rel, live, dead) pgstat_report_analyze(rel, live, dead, true)
#endif

#endif /* HB_COMPAT_H */
