/*
 * hfile_judge.c
 *		Which of a row's cells still count, under HBase's default rule.
 *
 * Unlike store/history.c this streams, and sees values as bytes: one that was
 * deleted or overwritten need not fit its column.
 */
#include "postgres.h"

#include "api/hfile_judge.h"

void
hb_judge_init(HbJudge *judge, int64 now)
{
	*judge = (HbJudge){.now = now, .deleted_versions = palloc(0)};
}

static void
add_deleted_version(HbJudge *judge, int64 ts)
{
	if (judge->ndeleted_versions == judge->max_deleted_versions)
	{
		judge->max_deleted_versions = 2 * judge->max_deleted_versions + 8;
		judge->deleted_versions =
			repalloc(judge->deleted_versions, judge->max_deleted_versions * sizeof(int64));
	}
	judge->deleted_versions[judge->ndeleted_versions++] = ts;
}

static int
compare_falling(const void *a, const void *b)
{
	int64 x = *(const int64 *) a;
	int64 y = *(const int64 *) b;

	return (x < y) - (x > y);
}

static bool
is_deleted(const HbJudge *judge, int64 ts)
{
	return ts <= judge->cell_deleted || ts == judge->last_deleted ||
		   (judge->ndeleted_versions > 0 &&
			bsearch(&ts, judge->deleted_versions, judge->ndeleted_versions, sizeof(int64),
					compare_falling) != NULL);
}

static bool
keeps_put(HbJudge *judge, const HbHFileCell *put)
{
	bool lasting = put->ttl == HB_HFILE_NO_TTL;

	if (!lasting && put->ttl < judge->now - put->ts)
		return false;
	if (put->ts == judge->last_put || judge->nputs == judge->family->versions)
		return false;
	judge->last_put = put->ts;
	if (is_deleted(judge, put->ts))
		return judge->family->keep_deleted != HB_KEEP_NONE;

	/* When a version expires by its own ttl, an older one shows. */
	judge->nputs += lasting;
	return true;
}

bool
hb_judge_keeps(HbJudge *judge, const HbHFileCell *cell)
{
	bool redundant;

	switch (cell->type)
	{
		case HB_HFILE_PUT:
			return keeps_put(judge, cell);
		case HB_HFILE_DELETE_FAMILY:
			redundant = cell->ts <= judge->family_deleted;
			judge->family_deleted = Max(judge->family_deleted, cell->ts);
			judge->cell_deleted = Max(judge->cell_deleted, cell->ts);
			break;
		case HB_HFILE_DELETE_FAMILY_VERSION:
			redundant = cell->ts <= judge->family_deleted;
			add_deleted_version(judge, cell->ts);
			break;
		case HB_HFILE_DELETE_COLUMN:
			redundant = cell->ts <= judge->cell_deleted;
			judge->cell_deleted = Max(judge->cell_deleted, cell->ts);
			break;
		default:
			redundant = is_deleted(judge, cell->ts);
			judge->last_deleted = cell->ts;
			break;
	}

	/* Kept cells can be read from between two markers. */
	return !redundant || judge->family->keep_deleted != HB_KEEP_NONE;
}
