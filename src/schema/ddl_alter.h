/*
 * ddl_alter.h
 *		The steps of ALTER TABLE for one table.
 */
#ifndef HB_DDL_ALTER_H
#define HB_DDL_ALTER_H

#include "schema/ddl_rows.h"
#include "schema/schema.h"

/* A table with a store, as it was before the command. */
typedef struct HbAlteredTable
{
	Oid relid;
	Oid storeid;
	TupleDesc desc; /* with its constraints */
	const HbSchema *schema;
	List *options;
	bool empty;		   /* false also if the command cannot care */
	HbRowSpool *spool; /* the rows, while they are being converted */
} HbAlteredTable;

/* ddl_convert.c */

/* Take the rows out if the actions change their bytes. */
extern void hb_ddl_begin_conversion(HbAlteredTable *table, const List *cmds,
									const char *query);

/*
 * Remove the USING clauses, which PostgreSQL rejects for a foreign table.  That
 * is an error unless the command reaches only our tables.
 */
extern void hb_ddl_settle_using(const List *cmds, bool only_ours);

/* ddl_index.c */

/*
 * Drop the indexes that have lost a column, and give an empty tree to those whose
 * entries no longer serve.  Then, once the table can be read, fill those trees.
 */
extern void hb_ddl_reconcile_indexes(const HbAlteredTable *table);
extern void hb_ddl_refill_indexes(const HbAlteredTable *table);

/* ddl_retention.c */

/* Fit the stored versions to the new options, once those are reconciled. */
extern void hb_ddl_reconcile_cells(const HbAlteredTable *table);

/* ddl_options.c */

/* Bring the options in line with the columns; refuse what rows cannot follow. */
extern void hb_ddl_reconcile_options(const HbAlteredTable *table);

extern void hb_ddl_follow_rename(const HbAlteredTable *table, const char *old_name,
								 const char *new_name);

/* Raise an error about changing what, unless the table is empty. */
extern void hb_ddl_require_empty(const HbAlteredTable *table, const char *what);

#endif /* HB_DDL_ALTER_H */
