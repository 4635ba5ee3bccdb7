/*
 * ranges.c
 *		Union, intersection and membership for sets of ranges.
 *
 * No bytes are copied: a result points into the sets that it was made from.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "store/ranges.h"

const HbRange hb_all_keys = {{"", 0}, {NULL, 0}};

HbRangeSet
hb_ranges_allocate(int64 capacity)
{
	return (HbRangeSet){palloc_extended(sizeof(HbRange) * capacity, MCXT_ALLOC_HUGE), 0};
}

void
hb_ranges_add(HbRangeSet *set, HbSlice start, HbSlice stop)
{
	CHECK_FOR_INTERRUPTS();
	if (hb_before_stop(start, stop))
		set->ranges[set->count++] = (HbRange){start, stop};
}

static bool
stops_first(HbSlice a, HbSlice b)
{
	return a.data != NULL && hb_before_stop(a, b);
}

static int
compare_starts(const void *a, const void *b)
{
	CHECK_FOR_INTERRUPTS();
	return hb_slice_compare(((const HbRange *) a)->start, ((const HbRange *) b)->start);
}

/* Sort, and join what overlaps.  Neighbors stay apart: they may be values. */
HbRangeSet
hb_ranges_normalize(HbRangeSet set)
{
	HbRange *last = set.ranges;

	if (set.count < 2)
		return set;
	qsort(set.ranges, set.count, sizeof(HbRange), compare_starts);
	for (int i = 1; i < set.count; i++)
	{
		if (!hb_before_stop(set.ranges[i].start, last->stop))
			*++last = set.ranges[i];
		else if (stops_first(last->stop, set.ranges[i].stop))
			last->stop = set.ranges[i].stop;
	}
	set.count = last - set.ranges + 1;
	return set;
}

HbRangeSet
hb_ranges_intersect(HbRangeSet a, HbRangeSet b)
{
	HbRangeSet both;

	if (a.count == 1 && a.ranges->start.len == 0 && a.ranges->stop.data == NULL)
		return b;
	both = hb_ranges_allocate((int64) a.count + b.count);
	for (int i = 0, j = 0; i < a.count && j < b.count;)
	{
		const HbRange *x = &a.ranges[i];
		const HbRange *y = &b.ranges[j];
		HbSlice start = compare_starts(x, y) > 0 ? x->start : y->start;

		hb_ranges_add(&both, start,
					  stops_first(x->stop, y->stop) ? a.ranges[i++].stop : b.ranges[j++].stop);
	}
	return both;
}

static int
compare_with_range(const void *bytes, const void *range)
{
	if (hb_slice_compare(*(const HbSlice *) bytes, ((const HbRange *) range)->start) < 0)
		return -1;
	return !hb_before_stop(*(const HbSlice *) bytes, ((const HbRange *) range)->stop);
}

bool
hb_ranges_contain(HbRangeSet set, HbSlice bytes)
{
	return bsearch(&bytes, set.ranges, set.count, sizeof(HbRange), compare_with_range) !=
		   NULL;
}
