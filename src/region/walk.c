/*
 * walk.c
 *		Read the members of one row after another without a seek for each.
 *
 * A seek costs as much as reading many members, and those of the next row
 * usually come next.  So once seeks keep going forward, the scan is given an
 * open end and left to stream, until too many keys turn out to be unwanted.
 *
 * Invariant: a stream has passed over no key at or after the last seek's stop.
 */
#include "postgres.h"

#include "region/walk.h"
#include "utils/snapmgr.h"

/* Seeks that have to go forward before a stream starts, and more after a failure. */
#define MIN_ASCENTS 3
#define PENALTY 16

/* Passing over so many keys takes about as long as a seek. */
#define MAX_UNWANTED 8

void
hb_walk_begin(HbWalk *walk, const HbTable *tree, Snapshot snapshot, bool batched)
{
	/* Under any other snapshot, what was read ahead could go out of date. */
	*walk = (HbWalk){hb_scan_begin(tree, snapshot, NULL), .batched = batched,
					 .field = tree->layout->nparts - 1,
					 .may_stream = IsMVCCSnapshot(snapshot)};
	initStringInfo(&walk->stop);
	initStringInfo(&walk->start);
}

static HbSlice
keep(StringInfo buffer, HbSlice bytes)
{
	resetStringInfo(buffer);
	if (bytes.len > 0)
		appendBinaryStringInfo(buffer, bytes.data, (int) bytes.len);
	return hb_slice(buffer->data, bytes.len);
}

static void
restart(HbWalk *walk, const HbRange *ranges, int nranges)
{
	walk->streaming = ranges == &walk->stream;
	walk->ahead = walk->ended = false;
	walk->batch.first = walk->batch.count = 0;
	hb_scan_seek(walk->scan, ranges, nranges, false);
}

void
hb_walk_seek(HbWalk *walk, const HbRange *ranges, int nranges)
{
	bool forward =
		nranges > 0 && walk->stop.len > 0 &&
		hb_slice_compare(ranges[0].start, hb_buffer_slice(&walk->stop)) >= 0;

	(void) keep(&walk->stop, nranges > 0 ? ranges[nranges - 1].stop : hb_slice(NULL, 0));
	walk->ascents = forward ? Min(walk->ascents + 1, MIN_ASCENTS) : Min(walk->ascents, 0);
	walk->ranges = ranges;
	walk->nranges = nranges;

	if (walk->ascents < MIN_ASCENTS || !walk->may_stream)
		restart(walk, ranges, nranges);
	else if (!walk->streaming)
	{
		walk->stream = (HbRange){keep(&walk->start, ranges[0].start)};
		restart(walk, &walk->stream, 1);
	}
}

static bool
step(HbWalk *walk)
{
	if (!walk->batched)
		return hb_scan_next_key(walk->scan, &walk->key);
	if (++walk->row >= walk->batch.first + walk->batch.count)
	{
		if (!hb_scan_next(walk->scan, &walk->batch))
			return false;
		walk->row = walk->batch.first;
		walk->qualifiers = NULL;
	}
	if (walk->streaming)
		walk->key = hb_batch_key(&walk->batch, walk->row);
	return true;
}

static bool
next_in_stream(HbWalk *walk)
{
	int unwanted = 0;

	while (walk->nranges > 0 && !walk->ended)
	{
		if (!walk->ahead)
		{
			walk->ahead = step(walk);
			walk->ended = !walk->ahead;
		}
		else if (!hb_before_stop(walk->key, walk->ranges->stop))
		{
			walk->ranges++;
			walk->nranges--;
		}
		else
		{
			walk->ahead = false;
			if (hb_slice_compare(walk->key, walk->ranges->start) >= 0)
				return true;
			if (++unwanted < MAX_UNWANTED)
				continue;
			walk->ascents = -PENALTY;
			restart(walk, walk->ranges, walk->nranges);
			return step(walk);
		}
	}
	return false;
}

bool
hb_walk_next(HbWalk *walk)
{
	return walk->streaming ? next_in_stream(walk) : step(walk);
}

void
hb_walk_member(HbWalk *walk, HbSlice *qualifier, HbSlice *value)
{
	if (walk->qualifiers == NULL)
	{
		walk->qualifiers = hb_batch_vector(&walk->batch, walk->field)->slices;
		walk->values = hb_batch_vector(&walk->batch, walk->field + 1)->slices;
	}
	*qualifier = walk->qualifiers[walk->row];
	*value = walk->values[walk->row];
}

void
hb_walk_end(HbWalk *walk)
{
	hb_scan_end(walk->scan);
	resetStringInfo(&walk->stop);
	walk->streaming = false;
}
