/*
 * hfile_merge.h
 *		The cells of many HFiles, in the order in which HBase would scan them.
 */
#ifndef HB_HFILE_MERGE_H
#define HB_HFILE_MERGE_H

#include "hfile/hfile.h"
#include "schema/schema.h"

typedef struct HbFileMerge HbFileMerge;

typedef struct HbMergedCell
{
	const HbHFileCell *cell;
	int family;		/* the table's */
	int64 sequence; /* the cell's, or that of its bulk load */
	const char *path;
} HbMergedCell;

/*
 * Looks at every file under the path, and raises the user's error for any that
 * is plainly unfit.  Unless family is NULL, all cells go to that one.
 */
extern HbFileMerge *hb_file_merge_begin(const HbRelation *hrel, const char *path,
										const char *family);

/*
 * By row, family, qualifier, falling timestamp and falling type, and then the
 * last written first, provided that each file is in order.  Valid until the
 * next call; NULL at the end.
 */
extern const HbMergedCell *hb_file_merge_next(HbFileMerge *merge);

#endif /* HB_HFILE_MERGE_H */
