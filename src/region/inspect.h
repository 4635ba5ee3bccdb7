/*
 * inspect.h
 *		A table's files and backlog, for operators.  Both cover all trees.
 */
#ifndef HB_INSPECT_H
#define HB_INSPECT_H

#include "region/table.h"
#include "store/run.h"

/* A file as one region has it; after a split, two may share one. */
typedef struct HbFileInfo
{
	uint64 tree;
	int64 region;
	const HbRun *run;
	const char *family; /* NULL if that has been dropped */
	bool is_blob;
	int64 bytes; /* the region's share */
} HbFileInfo;

typedef struct HbTableStats
{
	double rows;
	int regions; /* of the main tree */
	int files;
	int64 file_bytes;
	int64 memstore_bytes;
	int sealed_segments;
	int depth;
	TransactionId oldest_xid;
} HbTableStats;

/* What visit is given is valid during the call. */
extern void hb_inspect_files(const HbTable *table,
							 void (*visit)(const HbFileInfo *file, void *arg), void *arg);

/* Reads no store file. */
extern HbTableStats hb_inspect_stats(const HbTable *table);

#endif /* HB_INSPECT_H */
