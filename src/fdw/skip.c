/*
 * skip.c
 *		Skip scan: seeking from one value of the leading key parts to the next.
 *
 * Keys that share a prefix of parts are sorted by the next part, so a filter on
 * that one passes stretches of them, and the scan can seek over the gaps.  It
 * seeks once it has spent about the cost of a seek on one prefix in vain.  That
 * needs no statistics, and costs little when prefixes turn out to be short.
 */
#include "postgres.h"

#include "fdw/skip.h"

/* In units of one merged row: ruling out a block by its index entry, and a seek. */
#define BLOCK_WORK 8
#define SEEK_WORK 64

void
hb_skip_offer(HbSkip *skip, const HbSchema *schema, const HbCond *cond,
			  const HbIntervals *set)
{
	int part = schema->field_of[cond->attnum - 1];

	if (hb_skip_serves(schema, cond) && (skip->part == 0 || part <= skip->part))
	{
		HbRangeSet values = hb_field_ranges(schema, part, set);

		skip->values =
			part == skip->part ? hb_ranges_intersect(skip->values, values) : values;
		skip->part = part;
	}
}

void
hb_skip_prefix(HbScan *scan, HbSlice prefix, bool backward)
{
	HbSlice bound = backward ? prefix : hb_after_prefix(prefix);

	hb_scan_skip(scan, bound);
	if (!backward && bound.data != NULL)
		pfree(unconstify(char *, bound.data));
}

/* How many of the ranges end at or before the string. */
static int
ranges_before(const HbRangeSet *set, HbSlice string)
{
	int low = 0;
	int high = set->count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (hb_before_stop(string, set->ranges[middle].stop))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Leave the gap that the key, which is prefix and rest, is in, if it is in one. */
static void
leave_gap(HbSkip *skip, HbScan *scan, HbSlice prefix, HbSlice rest)
{
	const HbRangeSet *values = &skip->values;
	int next = ranges_before(values, rest);
	HbSlice bound;

	skip->eager = false;
	if (next < values->count && hb_slice_compare(values->ranges[next].start, rest) <= 0)
		return;
	if (next == (skip->backward ? 0 : values->count))
	{
		hb_skip_prefix(scan, prefix, skip->backward);
		skip->eager = true;
		return;
	}
	bound = hb_concatenate(prefix, skip->backward ? values->ranges[next - 1].stop :
													values->ranges[next].start);
	hb_scan_skip(scan, bound);
	pfree(unconstify(char *, bound.data));
}

void
hb_skip_batch(HbSkip *skip, const HbLayout *layout, HbScan *scan, const HbBatch *batch)
{
	bool first = skip->idle == 0;
	HbSlice key;
	HbSlice prefix;

	skip->idle += batch->block ? BLOCK_WORK : batch->count;
	if (!first && skip->idle < SEEK_WORK)
		return;

	key = hb_batch_key(batch, batch->first + (skip->backward ? 0 : batch->count - 1));
	prefix = hb_slice(key.data, hb_key_prefix_length(layout, key, skip->part));
	if (first && !skip->eager)
	{
		if (skip->prefix.data == NULL)
			initStringInfo(&skip->prefix);
		resetStringInfo(&skip->prefix);
		appendBinaryStringInfo(&skip->prefix, prefix.data, (int) prefix.len);
		return;
	}

	skip->idle = 0;
	if (!skip->eager &&
		!hb_slice_equal(prefix, hb_buffer_slice(&skip->prefix)))
		return;

	/* A prefix that was long says that the next will be, but not the one after. */
	leave_gap(skip, scan, prefix, hb_slice(key.data + prefix.len, key.len - prefix.len));
	skip->eager &= !first;
}
