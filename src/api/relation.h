/*
 * relation.h
 *		From a function's regclass argument to an open table.
 */
#ifndef HB_API_RELATION_H
#define HB_API_RELATION_H

#include "nodes/pg_list.h"
#include "schema/schema.h"

/* What a function will do, which decides its locks and the rights it needs. */
typedef enum HbAccess
{
	HB_ACCESS_READ,		 /* the caller checks the columns that it reads, */
	HB_ACCESS_WRITE,	 /* or writes */
	HB_ACCESS_READ_KEYS, /* SELECT on the key columns */
	HB_ACCESS_MAINTAIN	 /* ownership */
} HbAccess;

/* Raises the user's error unless this is an hbase table that they may so use. */
extern HbRelation *hb_api_open(Oid relid, HbAccess access);

/* Raise the error for a privilege that is missing. */
extern void hb_api_deny(Relation rel);

/* Keeps the locks. */
extern void hb_api_close(HbRelation *hrel);

/*
 * The OIDs to give to hb_api_open for maintenance: the hbase partitions of a
 * partitioned table, which the user must own, or else the relation itself.
 */
extern List *hb_api_maintenance_targets(Oid relid);

#endif /* HB_API_RELATION_H */
