/*
 * compose.c
 *		The entries that a write to a row consists of.
 *
 * Invariant: reading a row does not get slower however often it is written,
 * because a write that finds it deep restates it.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "region/lookup.h"
#include "store/log.h"

/* A large row is deep only at an entry for each so many of its bytes. */
#define BYTES_PER_DEPTH 256

/* Under the legacy rule, restating shows as a flush would; so do it seldom. */
#define MIN_RETENTIVE_DEPTH 1024

/* A write sweeps aborted entries away once it has to pass so many. */
#define MIN_SWEPT 8

/* A row that needs replay is not read for each blind write once it is this deep. */
#define MIN_CREDIT_DEPTH 16

static bool
is_deep(const HbLookup *lookup)
{
	const HbLayout *layout = lookup->layout;
	uint64 bytes = 0;

	if (lookup->depth < HB_MIN_DEPTH)
		return false;
	for (int i = 0; i < layout->ncolumns; i++)
		if (lookup->row.cells[i].present && layout->columns[i].type == HB_BYTES)
			bytes += lookup->row.cells[i].bytes.len;
	return (uint64) lookup->depth >= bytes / BYTES_PER_DEPTH;
}

/* Should one regular put say again what the row is? */
static bool
wants_whole_row(const HbLookup *lookup)
{
	return is_deep(lookup) && !lookup->row.transient;
}

static uint32
lock_flags(const HbLookup *lookup)
{
	return lookup->crowded ? HB_ENTRY_CROWDED : 0;
}

/* What is derived has the row's timestamp, so that has to be known. */
static int64
next_timestamp(const HbLookup *lookup, int64 floor)
{
	if (lookup->given_ts != HB_UNSTAMPED)
		return Max(lookup->given_ts, lookup->ts + 1);
	if (lookup->ts < floor && !hb_layout_derives(lookup->layout))
		return HB_UNSTAMPED;
	return Max(floor, lookup->ts + 1);
}

static HbEntry *
start_entry(HbLookup *lookup, int number, uint32 flags, int64 ts)
{
	HbEntry *entry = &lookup->written[number];

	entry->key = lookup->fold.key;
	entry->flags = flags | lock_flags(lookup);
	entry->detail = hb_slice(NULL, 0);
	entry->ts = ts;
	return entry;
}

/* Put a sweep under the write's entries if it pays, and return their number. */
static int
finish_write(HbLookup *lookup, int count)
{
	if (lookup->aborted.count < MIN_SWEPT)
		return count;
	start_entry(lookup, count, HB_LOCK | hb_lock_mode_flags(lookup->mode), HB_UNSTAMPED)
		->detail = hb_slice((char *) &lookup->aborted, sizeof(HbSweep));
	return count + 1;
}

static void
set_cell(const HbLayout *layout, HbEntry *put, int column, const HbCell *cell)
{
	put->cells[column] = *cell;
	put->cells[column].ts = put->ts;
	if (layout->columns[column].wide)
		put->cells[column].bytes = hb_slice("", 0);
}

int
hb_lookup_insert(HbLookup *lookup, const HbCell *cells, int64 floor, HbEntry **entries)
{
	const HbLayout *layout = lookup->layout;
	uint32 flags =
		layout->retentive && lookup->depth > 0 ? HB_PUT | HB_ENTRY_WHOLE : HB_ENTRY_FRESH;
	int64 ts = next_timestamp(lookup, floor);

	/* A fresh row need not follow anything. */
	if (flags == HB_ENTRY_FRESH && lookup->given_ts != HB_UNSTAMPED)
		ts = lookup->given_ts;
	*entries = start_entry(lookup, 0, flags, ts);
	for (int i = 0; i < layout->ncolumns; i++)
		set_cell(layout, *entries, i, &cells[i]);
	return finish_write(lookup, 1);
}

/* Give the put, whose new cells are set, the others if it is to be whole. */
static void
keep_unchanged(const HbLookup *lookup, HbEntry *put, const bool *changed, int only)
{
	bool restate = wants_whole_row(lookup);
	bool whole = true;

	for (int i = 0; i < lookup->layout->ncolumns; i++)
	{
		if (changed == NULL || changed[i] || i == only)
			continue;
		put->cells[i] = lookup->row.cells[i];
		whole &= restate || !put->cells[i].present;
		put->cells[i].present &= restate;
	}
	if (whole)
		put->flags |= hb_whole_row_flags(lookup->layout);
	else if (lookup->row.marked)
		put->flags |= HB_ENTRY_OVER;
}

int
hb_lookup_update(HbLookup *lookup, const HbCell *cells, const bool *changed, int64 floor,
				 HbEntry **entries)
{
	const HbLayout *layout = lookup->layout;
	HbEntry *put = *entries =
		start_entry(lookup, 0, HB_PUT | HB_ENTRY_WEAK, next_timestamp(lookup, floor));
	int ncleared = 0;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		if (changed != NULL && !changed[i])
			continue;
		set_cell(layout, put, i, &cells[i]);
		if (!cells[i].present && lookup->row.cells[i].present)
			lookup->cleared[ncleared++] = layout->columns[i].id;
	}
	keep_unchanged(lookup, put, changed, -1);
	if (ncleared == 0 || (put->flags & HB_ENTRY_BASE))
		return finish_write(lookup, 1);

	start_entry(lookup, 1, HB_DELETE_COLUMNS | HB_ENTRY_WEAK, put->ts)->detail =
		hb_slice((char *) lookup->cleared, ncleared * sizeof(int16));
	return finish_write(lookup, 2);
}

int
hb_lookup_delete(HbLookup *lookup, HbSlice moved_to, int64 floor, HbEntry **entries)
{
	*entries = start_entry(lookup, 0, hb_delete_row_flags(lookup->layout),
						   next_timestamp(lookup, floor));

	/* A byte goes before the new key, which may be empty. */
	if (moved_to.data)
	{
		char *detail = hb_arena_alloc(&lookup->fold.arena, moved_to.len + 1);

		detail[0] = '>';
		memcpy(detail + 1, moved_to.data, moved_to.len);
		(*entries)->detail = hb_slice(detail, moved_to.len + 1);
	}
	return finish_write(lookup, 1);
}

int
hb_lookup_lock(HbLookup *lookup, HbEntry **entries)
{
	*entries =
		start_entry(lookup, 0, HB_LOCK | hb_lock_mode_flags(lookup->mode), HB_UNSTAMPED);
	return lookup->held ? 0 : finish_write(lookup, 1);
}

/*
 * A regular entry is taken to have arrived at its timestamp, which a user's is
 * not.  That matters only where expiry frees places for versions.
 */
static bool
can_be_regular(const HbLookup *lookup, const HbVersion *version, bool timely)
{
	if (version->cell.ts <= lookup->ts || version->ttl > 0 || lookup->credit > 0)
		return false;
	if (version->kind == HB_VERSION_DELETE_ROW || version->kind == HB_VERSION_DELETE_COLUMN)
		return true;
	return version->kind == HB_VERSION_PUT &&
		   (timely || (!lookup->fold.replaying &&
					   lookup->layout->families[version->family].min_versions == 0));
}

/*
 * The flags that let blind writes go on top of an irregular entry, until the
 * depth is the next at which hb_lookup_restate has a try.
 */
static uint32
credit_flags(const HbLookup *lookup, const HbVersion *version)
{
	uint32 credit = lookup->credit - 1;

	if (lookup->credit == 0)
	{
		if (!lookup->fold.replaying || lookup->depth < MIN_CREDIT_DEPTH ||
			lookup->restated || version->kind == HB_VERSION_ROW ||
			version->kind == HB_VERSION_DELETE_ROW)
			return 0;
		credit = pg_nextpower2_32(lookup->depth + 1) - (lookup->depth + 1);
	}
	return Min(credit, HB_ENTRY_MAX_CREDIT) << HB_ENTRY_CREDIT_SHIFT |
		   (lookup->row.marked ? HB_ENTRY_OVER : 0);
}

int
hb_lookup_version(HbLookup *lookup, const HbVersion *version, bool timely, int64 floor,
				  HbEntry **entries)
{
	const HbLayout *layout = lookup->layout;
	uint32 lock = hb_lock_mode_flags(lookup->mode) | lock_flags(lookup);
	HbEntry *entry = *entries = start_entry(lookup, 0, lock, version->cell.ts);

	if (!can_be_regular(lookup, version, timely))
	{
		hb_version_to_entry(layout, version, (HbIrregular){floor, 0, lookup->ts},
							&lookup->fold.arena, entry);
		entry->flags |= lock | credit_flags(lookup, version);

		/* As a regular put does, since a compaction may decide which this is. */
		if (lookup->row.marked)
			entry->flags &= ~(HB_ENTRY_CELLS_ONLY | HB_ENTRY_HOLLOW);
	}
	else if (version->kind == HB_VERSION_DELETE_ROW)
		entry->flags |= hb_delete_row_flags(layout);
	else if (version->kind == HB_VERSION_DELETE_COLUMN)
	{
		entry->flags |= HB_DELETE_COLUMNS;
		entry->detail =
			hb_slice((const char *) &layout->columns[version->column].id, sizeof(int16));
	}
	else
	{
		set_cell(layout, entry, version->column, &version->cell);
		entry->cells[version->column].present = true;
		keep_unchanged(lookup, entry, lookup->none, version->column);
		if (!lookup->row.marked)
			entry->flags |= hb_cells_only_flags(layout, entry->cells);
	}
	return finish_write(lookup, 1);
}

static int
restate(HbLookup *lookup, const HbView *view, HbEntry **entries)
{
	HbPruneRule rule = {.now = hb_log_next_timestamp(&view->meta), .bottom = true};
	int count = hb_history_entries(hb_lookup_history(lookup, view, lookup->range.start),
								   &rule, lookup->fold.key, entries);

	for (int i = 0; i < count; i++)
		(*entries)[i].flags |=
			HB_ENTRY_RESTATED | hb_lock_mode_flags(lookup->mode) | lock_flags(lookup);
	return count;
}

/*
 * What is later than a given timestamp may be dead, and compacted away where the
 * timestamp comes from.  If so, be rid of it here too.
 */
static int
restate_for_given(HbLookup *lookup, const HbView *view, HbEntry **entries)
{
	int count = restate(lookup, view, entries);
	int64 high = HB_UNSTAMPED;

	for (int i = 0; i < count; i++)
	{
		HbIrregular irregular;

		(void) hb_entry_irregular(&(*entries)[i], &irregular);
		high = Max(high, irregular.high);
	}
	if (count == 0 || high >= lookup->given_ts)
		return 0;
	lookup->ts = high;
	return count;
}

int
hb_lookup_restate(HbLookup *lookup, const HbView *view, HbEntry **entries)
{
	uint32 depth = lookup->depth;
	int count;

	if (hb_lookup_is_later(lookup) &&
		(count = restate_for_given(lookup, view, entries)) > 0)
		return count;

	/*
	 * Puts see to most rows.  For the rest this takes a replay, so try as the
	 * depth, which a write raises by one or two, passes each power of two.
	 * FOR KEY SHARE admits changes, which restating the row might undo.
	 */
	if (depth < 2 * HB_MIN_DEPTH || depth - pg_prevpower2_32(depth) > 1 ||
		!is_deep(lookup) || lookup->mode == LockTupleKeyShare || lookup->credit > 0 ||
		lookup->aborted.count >= MIN_SWEPT)
		return 0;
	if (lookup->layout->retentive && depth < MIN_RETENTIVE_DEPTH)
		return 0;

	count = restate(lookup, view, entries);
	if (count > lookup->depth / 2)
		return 0;
	lookup->restated = true;
	return count;
}
