/*
 * table.h
 *		One table, as the layers above see it.
 *
 * A backing relation with only its metapage is an empty table: the first write
 * gives it a manifest.  So creating and truncating one needs no layout.
 */
#ifndef HB_TABLE_H
#define HB_TABLE_H

#include "pages/meta.h"
#include "store/layout.h"

/* The caller keeps both valid, and the relation locked, while it is in use. */
typedef struct HbTable
{
	Relation store;
	const HbLayout *layout;
} HbTable;

static inline HbTree
hb_tree(const HbTable *table)
{
	return (HbTree){table->store, table->layout->tree};
}

/* Number 0 is the table itself, and 1 to layout->nsubtrees are its subtrees. */
static inline HbTable
hb_table_tree(const HbTable *table, int number)
{
	return (HbTable){table->store,
					 number == 0 ? table->layout : table->layout->subtrees[number - 1]};
}

typedef struct HbRegionInfo
{
	int64 id;
	HbRange range;
	int store_files;
	int64 store_bytes;
	int64 memstore_bytes;
	int64 reads; /* since the server started */
	int64 writes;
} HbRegionInfo;

typedef struct HbEstimate
{
	double rows;	/* entries, really: versions and dead rows count */
	double changes; /* entries that a scan may have to lay over older ones */
	double bytes;
	int regions; /* that the ranges touch */
	int total_regions;
} HbEstimate;

/* Define the engine's settings, shared memory and WAL; for _PG_init. */
extern void hb_engine_init(void);

/* Drop what shared memory holds for a database that is being dropped. */
extern void hb_engine_forget_database(Oid dbid);

/* A palloc'd array, in key order. */
extern HbRegionInfo *hb_table_regions(const HbTable *table, int *nregions);

/* Cheap enough for every plan.  NULL ranges mean the whole table. */
extern HbEstimate hb_table_estimate(const HbTable *table,
									const HbRange *ranges, int nranges);

#endif /* HB_TABLE_H */
