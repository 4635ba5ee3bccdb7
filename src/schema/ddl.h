/*
 * ddl.h
 *		What the files that handle DDL offer one another.
 *
 * PostgreSQL treats a foreign table as a mere description: it stores, checks
 * and rewrites nothing for one.  These files add that work around each
 * statement, in the statement's own transaction.
 */
#ifndef HB_DDL_H
#define HB_DDL_H

#include "schema/schema.h"
#include "tcop/utility.h"
#include "utils/snapshot.h"

/* ddl.c */

/* A utility statement on its way to PostgreSQL. */
typedef struct HbUtility
{
	PlannedStmt *pstmt;
	const char *query;
	bool read_only;
	ProcessUtilityContext context;
	ParamListInfo params;
	QueryEnvironment *env;
	DestReceiver *dest;
	QueryCompletion *completion;
} HbUtility;

/* Install the hooks; for _PG_init. */
extern void hb_ddl_init(void);

/* The statement, in a copy that may be changed before it is run. */
extern Node *hb_ddl_edit(HbUtility *utility);

/* Hand the statement on, and make what it did visible. */
extern void hb_ddl_run(HbUtility *utility);

/* Run one ALTER TABLE action as a part of the current statement. */
extern void hb_ddl_alter(Oid relid, AlterTableCmd *cmd);

/* An option's value, or NULL. */
extern const char *hb_ddl_option(List *options, const char *name);

/* Set a table's option, or with a NULL value remove it. */
extern void hb_ddl_set_option(Oid relid, const char *name, const char *value);

/* What a name means now, without a lock; InvalidOid if nothing. */
extern Oid hb_ddl_lookup(const RangeVar *name);

extern RangeVar *hb_ddl_name_of(Oid relid);

/* ddl_create.c */

extern void hb_ddl_create_foreign_table(HbUtility *utility);
extern void hb_ddl_create_table(HbUtility *utility);

/* A relation has just been entered in the catalogs, by whatever command. */
extern void hb_ddl_relation_created(Oid relid);

/* Give a table that has none an empty store. */
extern void hb_ddl_create_store(Oid relid);

/* Raise an error if the name in the option "store" is taken. */
extern void hb_ddl_check_awaited_store(Oid relid);

extern void hb_ddl_set_key_not_null(Oid relid);
extern void hb_ddl_refuse_unique(const Constraint *constraint);

/* hb_schema_get for a table that is locked but not open. */
extern const HbSchema *hb_ddl_schema(Oid relid);

/* The OIDs of the database's foreign tables, of whatever wrapper. */
extern List *hb_ddl_foreign_tables(void);

/* Those of the relations that are our tables and have a store. */
extern List *hb_ddl_bound_tables(const List *relids);

/* ddl_alter.c */

extern void hb_ddl_alter_table(HbUtility *utility);
extern void hb_ddl_rename_column(HbUtility *utility);

/* ddl_index.c */

extern void hb_ddl_create_index(HbUtility *utility);
extern void hb_ddl_reindex(HbUtility *utility);

/* Drop those that are ours, and take them out of the statement. */
extern void hb_ddl_drop_indexes(HbUtility *utility);

/* False if the index is none of ours. */
extern bool hb_ddl_rename_index(const HbUtility *utility);

/* Raise an error if a new table's options name an index as something else is named. */
extern void hb_ddl_check_index_names(Oid relid);

extern void hb_ddl_rename_in_indexes(Oid relid, const char *old_name, const char *new_name);
extern void hb_ddl_indexes_lose_columns(Oid relid);

/* ddl_options.c */

/* The table has lost columns along with something that they depended on. */
extern void hb_ddl_columns_dropped(Oid relid);

/* ddl_validate.c; old is the table's descriptor before the command. */

/* Returns whether there was anything to fill. */
extern bool hb_ddl_fill_columns(Oid relid, TupleDesc old);

/* Check the new constraints, or all of them if the rows were rewritten. */
extern void hb_ddl_check_constraints(Oid relid, TupleDesc old, bool rewritten);

/* Check the bounds that a created or attached partition has changed. */
extern void hb_ddl_check_partition(Oid partition, bool attached);

extern Node *hb_ddl_column_var(Oid relid, AttrNumber attnum);
extern Node *hb_ddl_is_not_null(Node *value);

/* ddl_types.c */

extern void hb_ddl_alter_domain(HbUtility *utility);

/* Raise an error if one of our tables holds values of the relation's row type. */
extern void hb_ddl_refuse_used_row_type(Oid relid);

/* The tables that were created OF this type. */
extern List *hb_ddl_typed_tables(Oid type);

/* ddl_vacuum.c */

extern void hb_ddl_vacuum(HbUtility *utility);

/* ddl_follow.c */

/* A name for the table's store that is free in the schemas of both. */
extern char *hb_ddl_choose_store_name(Oid relid, Oid storeid);

extern Oid hb_ddl_owner(Oid relid);
extern void hb_ddl_follow_owner(Oid relid, Oid storeid);
extern void hb_ddl_move(HbUtility *utility, const RangeVar *name);
extern void hb_ddl_alter_extension(HbUtility *utility);
extern void hb_ddl_grant(HbUtility *utility);

/* ddl_guard.c */

extern void hb_ddl_guard_init(void);

/* Raise an error if the relation is a store; action is "create an index on". */
extern void hb_ddl_refuse_on_store(Oid relid, const char *action);

extern void hb_ddl_refuse_access_method(void);

/*
 * Lock the relation that a command is about to rename or move, or a column of
 * which it renames.  InvalidOid means that the command will fail, or cannot
 * concern us.
 */
extern Oid hb_ddl_lock_owned(const RangeVar *name);

extern void hb_ddl_guard_alter(const AlterTableStmt *stmt);
extern void hb_ddl_guard_drop(HbUtility *utility);
extern void hb_ddl_guard_truncate(Oid relid);
extern void hb_ddl_truncate(HbUtility *utility);
extern void hb_ddl_lock(HbUtility *utility);

/* ddl_snapshot.c */

/* Fail the queries whose snapshots will not see what this transaction wrote. */
extern void hb_ddl_outdate_snapshots(Oid relid);

/*
 * Note that an index has been built, and ask whether the snapshot is from before
 * that: before the builder committed or, if exact, before its command.
 */
extern void hb_ddl_outdate_indexes(Oid relid);
extern bool hb_ddl_predates_indexes(Oid relid, Snapshot snapshot, bool exact);

/* Raise the error if the active snapshot is one of those. */
extern void hb_ddl_check_snapshot(Oid relid);

#endif /* HB_DDL_H */
