/*
 * expiry.c
 *		What has outlived its time to live.
 */
#include "postgres.h"

#include "common/int.h"
#include "store/expiry.h"

int64
hb_row_marker_ttl(const HbLayout *layout)
{
	int64 longest = 0;

	for (int i = 0; i < layout->nfamilies; i++)
	{
		if (hb_newest_ttl(&layout->families[i]) == 0)
			return 0;
		longest = Max(longest, layout->families[i].ttl);
	}
	return longest;
}

bool
hb_key_part_expired(const HbLayout *layout, int64 number, int64 now)
{
	const HbRowTtl *rule = &layout->row_ttl;
	int64 ts;

	if (rule->descending)
		number = ~number;
	if (pg_mul_s64_overflow(number, rule->unit, &ts))
		return number < 0;
	return hb_is_expired(ts, rule->ttl, now);
}

bool
hb_key_expired(const HbLayout *layout, HbSlice key, int64 now)
{
	HbCell parts[HB_MAX_TREE_PARTS];

	if (layout->row_ttl.ttl == 0)
		return false;
	hb_key_split(layout, key, parts);
	return hb_key_part_expired(layout, parts[layout->row_ttl.part].num, now);
}

static HbExpiry
expiry_by_key(const HbLayout *layout, const HbVectorInfo *part, int64 now)
{
	bool lowest = hb_key_part_expired(layout, part->min, now);
	bool highest = hb_key_part_expired(layout, part->max, now);

	if (lowest != highest)
		return HB_ROWS_EXPIRED;
	return lowest ? HB_ALL_EXPIRED : HB_NONE_EXPIRED;
}

static HbExpiry
item_expiry(const HbLayout *layout, const HbIndex *index, const HbIndexItem *item,
			int64 now)
{
	int64 marker_ttl = hb_row_marker_ttl(layout);
	const HbVectorInfo *ts = hb_item_vector(index, item, HB_TAG_SYSTEM + HB_SLOT_TS);

	if (layout->row_ttl.ttl > 0)
		return expiry_by_key(
			layout, hb_item_vector(index, item, HB_TAG_PART + layout->row_ttl.part), now);
	if (hb_is_expired(ts->max, marker_ttl, now))
		return HB_ALL_EXPIRED;
	if (hb_is_expired(ts->min, marker_ttl, now))
		return HB_CELLS_EXPIRED;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		const HbColumn *column = &layout->columns[i];
		const HbVectorInfo *age = hb_item_vector(index, item, HB_TAG_AGE + column->id);

		if (hb_is_expired(ts->min - (age ? age->max : 0),
						  hb_newest_ttl(&layout->families[column->family]), now) &&
			hb_item_vector(index, item, HB_TAG_COLUMN + column->id))
			return HB_CELLS_EXPIRED;
	}
	return HB_NONE_EXPIRED;
}

HbExpiry
hb_block_expiry(Relation rel, const HbLayout *layout, const HbRun *run, int blockno,
				int64 now)
{
	const HbIndex *index = hb_run_group(rel, run, blockno / HB_GROUP_BLOCKS);

	return item_expiry(layout, index, &index->items[blockno % HB_GROUP_BLOCKS], now);
}
