/*
 * lookup.c
 *		What a writer needs to know of a row, and what it then writes.
 *
 * An entry is its transaction's lock on the row.  It was written when no
 * conflicting lock was held, and unless it is marked crowded, when no other
 * was held at all: so the search for locks usually ends at the first entry.
 */
#include "postgres.h"

#include "access/transam.h"
#include "region/lookup.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

/*
 * A write to a row that took this many entries to read restates all of it, so
 * that reading a row never costs more however often it is written.
 */
#define MAX_DEPTH 4

void
hb_lookup_init(HbLookup *lookup, const HbTable *table, CommandId cid)
{
	const HbLayout *layout = table->layout;

	memset(lookup, 0, sizeof(*lookup));
	lookup->cid = cid;
	lookup->layout = layout;
	lookup->merge = hb_merge_create(table->store, layout, false);
	lookup->written[0].cells = palloc(layout->ncolumns * sizeof(HbCell));
	lookup->cleared = palloc(layout->ncolumns * sizeof(int16));
	hb_fold_init(&lookup->fold, layout, NULL, false);
}

/* Take note of a running transaction's entry.  True if we can go no further. */
static bool
meet_running(HbLookup *lookup, const HbEntry *entry)
{
	lookup->crowded = true;
	if (hb_lock_modes_conflict(hb_entry_lock_mode(entry), lookup->mode))
	{
		lookup->blocker = entry->xid;
		lookup->blocker_changed = hb_entry_is_change(entry);
	}
	return lookup->blocker_changed;
}

/* True once we have come down to what the snapshot sees. */
static bool
meet_change(HbLookup *lookup, const HbEntry *entry, HbXidStatus status)
{
	bool change = hb_entry_is_change(entry);

	if (status == HB_XID_MINE && entry->cid >= lookup->cid)
	{
		lookup->self_modified |= change;
		if (change)
			lookup->cmax = entry->cid;
		return false;
	}
	if (lookup->snapshot != InvalidSnapshot)
	{
		if (hb_entry_visible(entry, lookup->snapshot))
			return true;
		lookup->unseen |= change && hb_lock_modes_conflict(hb_entry_lock_mode(entry), lookup->mode);
	}
	if (hb_entry_kind(entry) == HB_DELETE_ROW)
	{
		lookup->unseen_delete = true;
		lookup->moved_to = entry->detail.len > 0 ? hb_arena_copy(&lookup->fold.arena, hb_slice(entry->detail.data + 1, entry->detail.len - 1)) : hb_slice(NULL, 0);
	}
	return lookup->snapshot == InvalidSnapshot;
}

static void
read_entries(HbLookup *lookup)
{
	const HbEntry *entry = &lookup->merge->entry;
	bool locks_known = false;
	bool changes_known = false;
	bool row_known = false;

	while (!(locks_known && changes_known && row_known) && hb_merge_entry(lookup->merge))
	{
		HbXidStatus status = hb_xid_status(entry->xid);

		lookup->depth += !row_known;
		if (status == HB_XID_RUNNING && meet_running(lookup, entry))
			return;
		if (status == HB_XID_RUNNING || status == HB_XID_ABORTED)
			continue;

		lookup->held |= status == HB_XID_MINE && hb_entry_lock_mode(entry) >= lookup->mode;
		locks_known |= !(entry->flags & HB_ENTRY_CROWDED);
		if (hb_entry_kind(entry) == HB_LOCK)
			continue;
		lookup->ts = Max(lookup->ts, entry->ts);
		changes_known = changes_known || meet_change(lookup, entry, status);
		row_known = row_known || hb_fold_add(&lookup->fold, entry);
	}
	if (lookup->fold.nputs > 0)
		lookup->cells = lookup->fold.puts[0].cells;
}

void
hb_lookup(HbLookup *lookup, const HbView *view, HbSlice key)
{
	const HbRegion *region = hb_manifest_region(view->manifest, hb_manifest_find(view->manifest, key));
	char *copy;
	HbRange range;

	memset(&lookup->blocker, 0, offsetof(HbLookup, layout) - offsetof(HbLookup, blocker));
	lookup->ts = HB_UNSTAMPED;
	lookup->fold.key = key;
	if (region->runs == NIL && !hb_view_has_memstores(view))
		return;

	hb_arena_reset(&lookup->fold.arena);
	copy = hb_arena_alloc(&lookup->fold.arena, key.len + 1);
	memcpy(copy, key.data, key.len);
	copy[key.len] = '\0';
	range = hb_range_of_key(hb_slice(copy, key.len));

	hb_view_merge(view, region, lookup->merge, &range, false);
	if (hb_merge_next(lookup->merge) == HB_MERGE_KEY)
	{
		hb_fold_start(&lookup->fold, key);
		read_entries(lookup);
	}
}

void
hb_lookup_wait(const HbLookup *lookup)
{
	XactLockTableWait(lookup->blocker, NULL, NULL, XLTW_None);
}

static HbEntry *
start_entry(HbLookup *lookup, int number, uint32 flags, int64 floor)
{
	HbEntry *entry = &lookup->written[number];

	entry->key = lookup->fold.key;
	entry->flags = flags | (lookup->crowded ? HB_ENTRY_CROWDED : 0);
	entry->detail = hb_slice(NULL, 0);
	entry->ts = HB_UNSTAMPED;
	if (lookup->ts >= floor)
	{
		TimestampTz now = GetCurrentTimestamp();

		entry->ts = Max(now, lookup->ts + 1);
	}
	return entry;
}

int
hb_lookup_insert(HbLookup *lookup, const HbCell *cells, int64 floor, HbEntry **entries)
{
	HbEntry *put = *entries = start_entry(lookup, 0, HB_ENTRY_FRESH, floor);

	for (int i = 0; i < lookup->layout->ncolumns; i++)
	{
		put->cells[i] = cells[i];
		put->cells[i].ts = put->ts;
	}
	return 1;
}

static uint32
whole_row_flags(const HbLayout *layout)
{
	return HB_ENTRY_WHOLE | (hb_single_version(layout) ? HB_ENTRY_BASE : 0);
}

int
hb_lookup_update(HbLookup *lookup, const HbCell *cells, const bool *changed, int64 floor,
				 HbEntry **entries)
{
	const HbLayout *layout = lookup->layout;
	HbEntry *put = *entries = start_entry(lookup, 0, HB_PUT | HB_ENTRY_WEAK, floor);
	bool whole = true;
	int ncleared = 0;
	HbEntry *marker;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		HbCell *cell = &put->cells[i];

		if (changed == NULL || changed[i])
		{
			*cell = cells[i];
			cell->ts = put->ts;
			if (!cell->present && lookup->cells[i].present)
				lookup->cleared[ncleared++] = layout->columns[i].id;
		}
		else if (lookup->depth >= MAX_DEPTH)
			*cell = lookup->cells[i];
		else
		{
			cell->present = false;
			whole &= !lookup->cells[i].present;
		}
	}
	if (whole)
		put->flags |= whole_row_flags(layout);
	if (ncleared == 0 || (put->flags & HB_ENTRY_BASE))
		return 1;

	marker = start_entry(lookup, 1, HB_DELETE_COLUMNS | HB_ENTRY_WEAK, floor);
	marker->ts = put->ts;
	marker->detail = hb_slice((char *) lookup->cleared, ncleared * sizeof(int16));
	return 2;
}

int
hb_lookup_delete(HbLookup *lookup, HbSlice moved_to, int64 floor, HbEntry **entries)
{
	HbEntry *marker = *entries = start_entry(lookup, 0, HB_DELETE_ROW | HB_ENTRY_BASE, floor);

	/* A byte goes before the new key, which may be empty. */
	if (moved_to.data)
	{
		char *detail = hb_arena_alloc(&lookup->fold.arena, moved_to.len + 1);

		detail[0] = '>';
		memcpy(detail + 1, moved_to.data, moved_to.len);
		marker->detail = hb_slice(detail, moved_to.len + 1);
	}
	return 1;
}

int
hb_lookup_lock(HbLookup *lookup, HbEntry **entries)
{
	uint32 flags = hb_lock_mode_flags(lookup->mode);
	HbEntry *lock = *entries = start_entry(lookup, 0, HB_LOCK | flags, PG_INT64_MAX);

	if (lookup->held)
		return 0;

	/* FOR KEY SHARE admits changes, which restating the row might undo. */
	if (lookup->depth >= MAX_DEPTH && lookup->mode != LockTupleKeyShare)
	{
		lock->flags &= ~HB_ENTRY_KIND_MASK;
		lock->flags |= HB_PUT | HB_ENTRY_RESTATED | whole_row_flags(lookup->layout);
		lock->ts = lookup->fold.puts[0].ts;
		memcpy(lock->cells, lookup->cells, lookup->layout->ncolumns * sizeof(HbCell));
	}
	return 1;
}
