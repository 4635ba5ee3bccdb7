/*
 * history.c
 *		HBase's rules for versions and deletes, applied to one row.
 *
 * Cells are independent, so each column is replayed by itself, and the row's
 * own marker as one more.  Replaying leaves the versions that are still stored
 * on a stack, by ascending timestamp.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "store/events.h"
#include "store/expiry.h"

#define ROW_MARKER (-1)

typedef struct Replay
{
	HbHistory *history;
	int column;
	HbFamily family;
	HbEvent **stack;
	int count;
	int with_ttl; /* how many on the stack have a ttl of their own */
} Replay;

static bool
is_put(const HbEvent *event, int column)
{
	return event->version.kind >= HB_VERSION_PUT && event->version.column == column;
}

/* Is this a marker that, timestamps aside, bears on the column? */
static bool
is_marker(const HbHistory *history, const HbEvent *event, int column)
{
	const HbVersion *marker = &event->version;
	const HbColumn *target;

	if (marker->kind >= HB_VERSION_PUT)
		return false;
	if (marker->kind == HB_VERSION_DELETE_ROW || column == ROW_MARKER)
		return marker->kind == HB_VERSION_DELETE_ROW;
	if (marker->column >= 0)
		return marker->column == column;

	/* A wide column's cell here must last as long as its latest member. */
	target = &history->layout->columns[column];
	return marker->family == target->family &&
		   !(target->wide && marker->kind == HB_VERSION_DELETE_FAMILY_VERSION);
}

static bool
covers(const Replay *replay, const HbEvent *marker, const HbEvent *put)
{
	HbVersionKind kind = marker->version.kind;

	/* Events are in an array, newest first. */
	if (!replay->family.legacy && marker > put)
		return false;
	if (kind == HB_VERSION_DELETE_VERSION || kind == HB_VERSION_DELETE_FAMILY_VERSION)
		return put->version.cell.ts == marker->version.cell.ts;
	return put->version.cell.ts <= marker->version.cell.ts;
}

/* A marker with a timestamp from min_ts to max_ts - 1 that covers the put. */
static HbEvent *
find_marker(const Replay *replay, const HbEvent *put, int64 min_ts, int64 max_ts)
{
	for (int i = 0; i < replay->history->nmarkers; i++)
	{
		HbEvent *marker = replay->history->markers[i];

		if (marker->version.cell.ts >= min_ts && marker->version.cell.ts < max_ts &&
			covers(replay, marker, put))
			return marker;
	}
	return NULL;
}

static bool
outlived_own_ttl(const HbEvent *put, int64 now)
{
	return hb_is_expired(put->version.cell.ts, put->version.ttl, now);
}

/* With keep_deleted_cells 'ttl', a deleted version goes when its marker expires. */
static bool
outlived_marker(const Replay *replay, const HbEvent *put, int64 now)
{
	return replay->family.keep_deleted == HB_KEEP_UNTIL_TTL && replay->family.ttl > 0 &&
		   find_marker(replay, put, PG_INT64_MIN, now - replay->family.ttl);
}

static void
forget(Replay *replay, HbEvent *put)
{
	put->gone = true;
	replay->with_ttl -= put->version.ttl > 0;
}

static void
forget_lowest(Replay *replay)
{
	forget(replay, *replay->stack++);
	replay->count--;
}

/* Take the versions that were forgotten off the stack. */
static void
close_gaps(Replay *replay)
{
	int kept = 0;

	for (int i = 0; i < replay->count; i++)
		if (!replay->stack[i]->gone)
			replay->stack[kept++] = replay->stack[i];
	replay->count = kept;
}

static void
expire(Replay *replay, int64 now)
{
	if (now == HB_UNSTAMPED)
		return;
	if (replay->with_ttl > 0 || (replay->family.keep_deleted == HB_KEEP_UNTIL_TTL &&
								 replay->history->nmarkers > 0))
	{
		for (int i = 0; i < replay->count; i++)
			if (outlived_own_ttl(replay->stack[i], now) ||
				outlived_marker(replay, replay->stack[i], now))
				forget(replay, replay->stack[i]);
		close_gaps(replay);
	}
	while (replay->count > replay->family.min_versions &&
		   hb_is_expired(replay->stack[0]->version.cell.ts, replay->family.ttl, now))
		forget_lowest(replay);
}

/* The place of the first version on the stack with this timestamp or a later. */
static int
find_position(const Replay *replay, int64 ts)
{
	int low = 0;
	int high = replay->count;

	if (high == 0 || replay->stack[high - 1]->version.cell.ts < ts)
		return high;
	while (low < high)
	{
		int middle = (low + high) / 2;

		if (replay->stack[middle]->version.cell.ts < ts)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
push(Replay *replay, HbEvent *put)
{
	int position = find_position(replay, put->version.cell.ts);

	if (position < replay->count &&
		replay->stack[position]->version.cell.ts == put->version.cell.ts)
		forget(replay, replay->stack[position]);
	else
		memmove(&replay->stack[position + 1], &replay->stack[position],
				(replay->count++ - position) * sizeof(HbEvent *));
	replay->stack[position] = put;
	replay->with_ttl += put->version.ttl > 0;
}

static void
apply_marker(Replay *replay, HbEvent *marker)
{
	int start;
	int end;

	if (replay->family.legacy || replay->family.keep_deleted != HB_KEEP_NONE)
	{
		replay->history->markers[replay->history->nmarkers++] = marker;
		return;
	}

	/* What it covers is adjacent, and ends at its timestamp. */
	end = find_position(replay, marker->version.cell.ts);
	end += end < replay->count && covers(replay, marker, replay->stack[end]);
	for (start = end; start > 0 && covers(replay, marker, replay->stack[start - 1]);
		 start--)
		forget(replay, replay->stack[start - 1]);
	if (start < end)
		memmove(&replay->stack[start], &replay->stack[end],
				(replay->count - end) * sizeof(HbEvent *));
	replay->count -= end - start;
}

/* The rules for the column.  Row markers and wide columns keep no past. */
static HbFamily
rules_of(const HbLayout *layout, int column)
{
	HbFamily family;

	if (column == ROW_MARKER)
		return (HbFamily){.versions = 1, .ttl = hb_row_marker_ttl(layout)};
	family = layout->families[layout->columns[column].family];
	if (layout->columns[column].wide)
	{
		family.versions = 1;
		family.min_versions = Min(family.min_versions, 1);
		family.keep_deleted = HB_KEEP_NONE;

		/* A marker must not hide the way to a member that it does not hide. */
		family.legacy = false;
	}
	return family;
}

/* With acting false, nothing happens on arrival, whatever the family's rule. */
static Replay
replay_column(HbHistory *history, int column, int64 now, bool acting)
{
	Replay replay = {history, column, rules_of(history->layout, column), history->stack};

	CHECK_FOR_INTERRUPTS();
	replay.family.legacy |= !acting;
	history->nmarkers = 0;
	for (int i = history->nevents - 1; i >= 0; i--)
	{
		HbEvent *event = &history->events[i];
		bool put = is_put(event, column);

		if (!put && !is_marker(history, event, column))
			continue;
		if (!replay.family.legacy)
			expire(&replay, Min(event->arrived, now));
		if (put)
			push(&replay, event);
		else
			apply_marker(&replay, event);
		if (!replay.family.legacy && replay.count > replay.family.versions)
			forget_lowest(&replay);
	}
	return replay;
}

static bool
in_time_range(const HbEvent *event, const HbVersionFilter *filter)
{
	return event->version.cell.ts >= filter->min_ts &&
		   event->version.cell.ts < filter->max_ts;
}

static bool
is_deleted(const Replay *replay, const HbEvent *put, const HbVersionFilter *filter)
{
	/* Kept cells can be read from before their markers. */
	if (replay->family.keep_deleted != HB_KEEP_NONE)
		return find_marker(replay, put, filter->min_ts, filter->max_ts) != NULL;
	return find_marker(replay, put, PG_INT64_MIN, PG_INT64_MAX) != NULL;
}

static int
read_column(HbHistory *history, int column, const HbVersionFilter *filter, int64 now,
			HbVersion *out)
{
	Replay replay = replay_column(history, column, now, !filter->raw);
	const HbFamily *family = &replay.family;
	int limit = filter->raw ? filter->versions : Min(filter->versions, family->versions);
	int count = 0;

	if (!family->legacy)
		expire(&replay, now);
	for (int i = replay.count - 1; i >= 0 && count < limit; i--)
	{
		const HbEvent *put = replay.stack[i];

		if (outlived_own_ttl(put, now) || !in_time_range(put, filter) ||
			(!filter->raw && is_deleted(&replay, put, filter)))
			continue;
		if (!filter->raw && count >= family->min_versions &&
			hb_is_expired(put->version.cell.ts, family->ttl, now))
			break;
		out[count++] = put->version;
	}
	return count;
}

int
hb_history_read(HbHistory *history, const HbVersionFilter *filter, int64 now,
				HbVersion **versions)
{
	HbVersion *out = *versions = history->versions;

	for (int column = filter->raw ? 0 : ROW_MARKER; column < history->layout->ncolumns;
		 column++)
		out += read_column(history, column, filter, now, out);
	for (int i = 0; i < history->nevents && filter->raw; i++)
		if (history->events[i].version.kind < HB_VERSION_PUT &&
			in_time_range(&history->events[i], filter))
			*out++ = history->events[i].version;
	return (int) (out - history->versions);
}

/* What HBase's flush or compaction drops under the legacy rule. */
static void
prune_legacy(Replay *replay, const HbPruneRule *rule)
{
	const HbFamily *family = &replay->family;
	int64 now = rule->now;
	int kept = 0;

	for (int i = replay->count - 1; i >= 0; i--)
	{
		HbEvent *put = replay->stack[i];

		put->gone = outlived_own_ttl(put, now) ||
					hb_is_expired(put->version.cell.ts, hb_newest_ttl(family), now) ||
					(family->keep_deleted == HB_KEEP_NONE &&
					 find_marker(replay, put, PG_INT64_MIN, PG_INT64_MAX));

		/* These can still be read, by time range or once newer ones are deleted. */
		if (!rule->exact)
			put->gone |= outlived_marker(replay, put, now) || kept >= family->versions ||
						 (kept >= family->min_versions &&
						  hb_is_expired(put->version.cell.ts, family->ttl, now));
		kept += !put->gone;
	}
	close_gaps(replay);
}

/*
 * A version that has expired by now may still have taken up a place when a
 * newer entry, which we were not given, arrived.
 */
static void
prune_expired(Replay *replay, const HbPruneRule *rule)
{
	if ((replay->with_ttl > 0 && replay->count > 1) ||
		(replay->family.min_versions > 0 && replay->count > replay->family.min_versions))
	{
		if (rule->alone && !rule->alone(rule->arg))
			return;
	}
	expire(replay, rule->now);
}

/* Bring back the markers that the column still needs. */
static void
keep_markers(const Replay *replay, const HbPruneRule *rule)
{
	const HbHistory *history = replay->history;
	const HbFamily *family = &replay->family;

	for (int i = 0; i < history->nmarkers; i++)
	{
		HbEvent *marker = history->markers[i];

		if (family->legacy && !rule->major &&
			!hb_is_expired(marker->version.cell.ts, hb_newest_ttl(family), rule->now))
			marker->gone = false;
		for (int j = 0; j < replay->count && marker->gone; j++)
			marker->gone = !covers(replay, marker, replay->stack[j]);
	}
}

/*
 * Members that a wide column keeps after their deletion are found by the row's
 * marker.  Under the legacy rule, those yet to come inherit it.
 */
static bool
matters_to_members(const HbLayout *layout, const HbVersion *marker, const HbPruneRule *rule)
{
	for (int i = 0; i < layout->ncolumns && layout->has_wide; i++)
	{
		const HbColumn *column = &layout->columns[i];
		const HbFamily *family = &layout->families[column->family];

		if (column->wide && hb_marker_bears_on(marker, column->family, i) &&
			(family->keep_deleted != HB_KEEP_NONE || (family->legacy && !rule->major)) &&
			!hb_is_expired(marker->cell.ts, hb_newest_ttl(family), rule->now))
			return true;
	}
	return false;
}

bool
hb_history_prune(HbHistory *history, const HbPruneRule *rule)
{
	const HbLayout *layout = history->layout;
	bool complete = history->complete || rule->bottom;

	for (int i = 0; i < history->nevents && complete; i++)
	{
		HbEvent *event = &history->events[i];

		event->gone = event->version.kind < HB_VERSION_PUT &&
					  !matters_to_members(layout, &event->version, rule);
	}
	for (int column = ROW_MARKER; column < layout->ncolumns; column++)
	{
		bool legacy = rules_of(layout, column).legacy;
		Replay replay;

		/* What a write did on arrival depends on all that came before it. */
		if (!legacy && !complete)
			continue;
		replay = replay_column(history, column, rule->now, true);
		if (legacy)
			prune_legacy(&replay, rule);
		else
			prune_expired(&replay, rule);
		keep_markers(&replay, rule);
	}
	return complete;
}

int
hb_history_retained(HbHistory *history, const HbPruneRule *rule, HbVersion **versions)
{
	int count = 0;

	hb_history_prune(history, rule);
	for (int i = history->nevents - 1; i >= 0; i--)
		if (!history->events[i].gone)
			history->versions[count++] = history->events[i].version;
	*versions = history->versions;
	return count;
}
