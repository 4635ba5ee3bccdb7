/*
 * binding.h
 *		The tie between a foreign table and its backing relation: an automatic
 *		dependency of the store on the table.
 *
 * Whoever locks both takes the table first.  Some lock only the store (see
 * api/store.h), so DDL must lock it as strongly as it does the table.
 */
#ifndef HB_BINDING_H
#define HB_BINDING_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

#define HB_STORE_AM_NAME "hbase_store"

/* Every store has these columns; the values are attnum - 1. */
typedef enum HbStoreColumn
{
	HB_STORE_ACTION,
	HB_STORE_ROWKEY,
	HB_STORE_CELLS,
	HB_STORE_LINES,
	HB_STORE_NATTS
} HbStoreColumn;

typedef struct HbStoreColumnDef
{
	const char *name;
	Oid type;
} HbStoreColumnDef;

extern const HbStoreColumnDef hb_store_columns[HB_STORE_NATTS];

/* The access method; InvalidOid in a database without the extension. */
extern Oid hb_store_am(void);

/* Has the relation that access method? */
extern bool hb_is_store(Oid relid);

/* Each is InvalidOid if there is no such partner. */
extern Oid hb_store_of(Oid relid);
extern Oid hb_table_of(Oid storeid);

/* The same as hb_store_of, but quicker in a new connection. */
extern Oid hb_store_recall(Oid relid);

extern void hb_store_bind(Oid storeid, Oid relid);

/*
 * Empty the stores of these foreign tables, a list of Relations that the caller
 * has locked exclusively.  This rolls back, and checks no privileges.
 */
extern void hb_store_truncate(List *rels);

extern void hb_binding_init(void);

#endif /* HB_BINDING_H */
