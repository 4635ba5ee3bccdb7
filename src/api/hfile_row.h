/*
 * hfile_row.h
 *		The cells of HFiles as rows of a table.
 */
#ifndef HB_HFILE_ROW_H
#define HB_HFILE_ROW_H

#include "api/hfile_merge.h"
#include "store/version.h"

typedef struct HbFileRows HbFileRows;

typedef struct HbFileRow
{
	HbSlice key;
	HbVersion *versions; /* at least one, in the order in which to write them */
	int nversions;
	bool has_markers;
	bool plain;		/* all are puts without a ttl, and none is of a wide column */
	bool continued; /* an earlier part of the row has come */
} HbFileRow;

typedef struct HbFileRowOptions
{
	bool by_sequence; /* HBase wrote the files under NEW_VERSION_BEHAVIOR */
	bool whole;		  /* never give a large row in parts */
} HbFileRowOptions;

extern HbFileRows *hb_file_rows_begin(const HbRelation *hrel, HbFileMerge *merge,
									  HbFileRowOptions options);

/*
 * NULL at the end.  The row is in the current memory context, which the caller
 * resets between calls.  What the table cannot hold is the user's error.
 */
extern HbFileRow *hb_file_rows_next(HbFileRows *rows);

/* How many cells and markers were read. */
extern int64 hb_file_rows_count(const HbFileRows *rows);

/* An error context callback that names the file, the row and the cell. */
extern void hb_file_rows_describe(void *rows);

#endif /* HB_HFILE_ROW_H */
