/*
 * hfile_judge.h
 *		Which of a row's cells still count, under HBase's default rule.
 *
 * There a marker hides what it covers by timestamp, whenever that was written,
 * and what is hidden takes no place among a cell's versions.  A table with
 * new_version_behavior would decide otherwise, so it is given only the cells
 * that such a scan could return, and the markers.
 *
 * The cells come in HBase's order, in which a marker precedes all that it covers.
 */
#ifndef HB_HFILE_JUDGE_H
#define HB_HFILE_JUDGE_H

#include "hfile/hfile.h"
#include "store/layout.h"

/* Timestamps are as in the files, and none is PG_INT64_MIN. */
typedef struct HbJudge
{
	int64 now;

	const HbFamily *family;
	int64 family_deleted;	 /* up to */
	int64 *deleted_versions; /* of the family, falling */
	int ndeleted_versions;
	int max_deleted_versions;

	int64 cell_deleted; /* up to */
	int64 last_deleted; /* exactly */
	int64 last_put;
	int nputs;
} HbJudge;

extern void hb_judge_init(HbJudge *judge, int64 now);

/* Call these at each family of each row, and then at each of its qualifiers. */
static inline void
hb_judge_start_family(HbJudge *judge, const HbFamily *family)
{
	judge->family = family;
	judge->family_deleted = PG_INT64_MIN;
	judge->ndeleted_versions = 0;
}

static inline void
hb_judge_start_cell(HbJudge *judge)
{
	judge->cell_deleted = judge->family_deleted;
	judge->last_deleted = judge->last_put = PG_INT64_MIN;
	judge->nputs = 0;
}

extern bool hb_judge_keeps(HbJudge *judge, const HbHFileCell *cell);

#endif /* HB_HFILE_JUDGE_H */
