/*
 * lookup.c
 *		What a writer needs to know of a row.
 *
 * An entry is its transaction's lock on the row.  It was written when no
 * conflicting lock was held, and unless it is marked crowded, when no other
 * was held at all: so the search for locks usually ends at the first entry.
 */
#include "postgres.h"

#include "access/transam.h"
#include "region/lookup.h"
#include "storage/lmgr.h"
#include "store/expiry.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

void
hb_lookup_init(HbLookup *lookup, const HbTable *table, CommandId cid)
{
	const HbLayout *layout = table->layout;

	memset(lookup, 0, sizeof(*lookup));
	lookup->cid = cid;
	lookup->given_ts = HB_UNSTAMPED;
	lookup->layout = layout;
	lookup->merge = hb_merge_create(table->store, layout, false);
	lookup->merge->presence = true;
	lookup->blank =
		palloc0(layout->ncolumns * (4 * sizeof(HbCell) + sizeof(int16) + sizeof(bool)));
	lookup->presumed = lookup->blank + layout->ncolumns;
	for (int i = 0; i < layout->ncolumns; i++)
		lookup->presumed[i].present = true;
	lookup->expanded = lookup->presumed + layout->ncolumns;
	lookup->written[0].cells = lookup->expanded + layout->ncolumns;
	lookup->written[1].cells = lookup->written[2].cells = lookup->blank;
	lookup->cleared = (int16 *) (lookup->written[0].cells + layout->ncolumns);
	lookup->none = (bool *) (lookup->cleared + layout->ncolumns);
	hb_fold_init(&lookup->fold, layout, false);
	if (layout->has_wide)
		lookup->wide = hb_wide_create(table, SnapshotSelf);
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
		lookup->sharing |= lookup->blocker_changed && (entry->flags & HB_ENTRY_CROWDED);
	}
	return lookup->blocker_changed;
}

/* True once we have come down to what the snapshot sees. */
static bool
meet_change(HbLookup *lookup, const HbEntry *entry, HbXidStatus status)
{
	bool change = hb_entry_is_change(entry);

	/* What lies under a write of ours was judged when that was made. */
	if (status == HB_XID_MINE && lookup->cid == InvalidCommandId)
		return true;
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
		lookup->unseen |=
			change && hb_lock_modes_conflict(hb_entry_lock_mode(entry), lookup->mode);
		if (lookup->unseen && !TransactionIdIsValid(lookup->unseen_xid))
			lookup->unseen_xid = entry->xid;
	}
	if (hb_entry_kind(entry) == HB_DELETE_ROW && !(entry->flags & HB_ENTRY_IRREGULAR))
	{
		lookup->unseen_delete = true;
		lookup->moved_to =
			entry->detail.len > 0 ?
				hb_arena_copy(&lookup->fold.arena,
							  hb_slice(entry->detail.data + 1, entry->detail.len - 1)) :
				hb_slice(NULL, 0);
	}
	return lookup->snapshot == InvalidSnapshot;
}

/* True if the row's newest change tells a blind write all that it has to know. */
static bool
take_credit(HbLookup *lookup, const HbEntry *entry)
{
	int credit = (int) (entry->flags >> HB_ENTRY_CREDIT_SHIFT) - (lookup->depth - 1);
	bool marked = (entry->flags & HB_ENTRY_OVER) != 0;
	int64 ttl = marked ? hb_row_marker_ttl(lookup->layout) : 0;

	/* A put has renewed the row's marker, which may have expired otherwise. */
	if (credit <= 0 || (ttl > 0 && (hb_entry_kind(entry) != HB_PUT ||
									hb_is_expired(entry->ts, ttl, GetCurrentTimestamp()))))
		return false;
	lookup->credit = credit;
	lookup->row.marked = marked;
	return true;
}

/* True if they went far enough back to tell what the row is. */
static bool
read_entries(HbLookup *lookup)
{
	const HbEntry *entry = &lookup->merge->entry;
	bool locks_known = false;
	bool changes_known = false;
	bool row_known = false;
	bool blind = lookup->blind;
	int64 now = 0;

	while (!(locks_known && changes_known && row_known) && hb_merge_entry(lookup->merge))
	{
		HbXidStatus status = hb_xid_status(entry->xid);
		HbIrregular irregular;

		if (status == HB_XID_ABORTED && !row_known &&
			lookup->aborted.count == (uint32) lookup->depth && lookup->aborted.count++ == 0)
			lookup->aborted.xid = entry->xid;
		lookup->depth += !row_known;
		if (status == HB_XID_RUNNING && meet_running(lookup, entry))
			return false;
		if (status == HB_XID_RUNNING || status == HB_XID_ABORTED)
			continue;

		lookup->sharing |= status == HB_XID_MINE;
		lookup->held |= status == HB_XID_MINE && hb_entry_lock_mode(entry) >= lookup->mode;
		locks_known |= !(entry->flags & HB_ENTRY_CROWDED);
		if (hb_entry_kind(entry) == HB_LOCK)
			continue;
		hb_entry_irregular(entry, &irregular);
		lookup->ts = Max(lookup->ts, irregular.high);
		changes_known = changes_known || meet_change(lookup, entry, status);
		row_known = row_known || (blind && take_credit(lookup, entry)) ||
					hb_fold_add(&lookup->fold, entry);
		blind = false;
	}
	if (lookup->credit == 0)
		lookup->row = hb_fold_row(&lookup->fold, &now);
	return row_known;
}

/* Start the merge on the key that was looked up; false if it has no entries. */
static bool
find_key(HbLookup *lookup, const HbView *view)
{
	int region = hb_manifest_find(view->manifest, lookup->range.start);

	hb_view_merge(view, hb_manifest_region(view->manifest, region), lookup->merge,
				  &lookup->range, false);
	return hb_merge_next(lookup->merge) == HB_MERGE_KEY;
}

static void
forget_row(HbLookup *lookup, HbSlice key)
{
	memset(&lookup->blocker, 0, offsetof(HbLookup, layout) - offsetof(HbLookup, blocker));
	lookup->row.cells = lookup->blank;
	lookup->ts = HB_UNSTAMPED;
	lookup->fold.key = key;
	lookup->fold.replaying = false;
	hb_arena_reset(&lookup->fold.arena);
}

static void
aim_at(HbLookup *lookup, HbSlice key, const bool *wanted)
{
	char *copy = hb_arena_alloc(&lookup->fold.arena, key.len + 1);

	memcpy(copy, key.data, key.len);
	copy[key.len] = '\0';
	lookup->range = hb_range_of_key(hb_slice(copy, key.len));
	lookup->merge->wanted = wanted;
}

static void
look_up(HbLookup *lookup, const HbView *view, HbSlice key, const bool *wanted)
{
	forget_row(lookup, key);
	if (view->manifest->nblocks == 0 && !hb_view_has_memstores(view))
		return;
	aim_at(lookup, key, wanted);
	if (find_key(lookup, view))
	{
		hb_fold_start(&lookup->fold, key);
		read_entries(lookup);
	}
}

/*
 * A transaction that the snapshot hides may have committed after the view was
 * opened, which then has only part of what it did to the row.  An append would
 * notice, but reporting or skipping a duplicate appends nothing.  So look
 * again, until the view is newer than the commit.
 */
static void
settle_unseen(HbLookup *lookup, const HbTable *table, HbSlice key)
{
	TransactionId committed = InvalidTransactionId;

	while (lookup->unseen && lookup->unseen_xid != committed)
	{
		HbView view;

		committed = lookup->unseen_xid;
		hb_view_open(&view, table);
		look_up(lookup, &view, key, NULL);
		hb_view_close(&view);
	}
}

void
hb_lookup(HbLookup *lookup, const HbView *view, HbSlice key)
{
	const bool *wanted = hb_layout_has_indexes(lookup->layout) ? NULL : lookup->wanted;

	look_up(lookup, view, key, wanted);
	if (wanted && lookup->depth >= HB_MIN_DEPTH && hb_merge_read_run(lookup->merge))
		look_up(lookup, view, key, NULL);
	if (unlikely(lookup->unseen))
		settle_unseen(lookup, view->table, key);
}

/* Can a run go unread, if all older runs do? */
static inline bool
can_pass_over(const HbRun *run, const HbView *view, Snapshot snapshot, HbSlice key)
{
	return hb_view_is_settled(view, run, snapshot) ||
		   hb_slice_compare(run->last_key, key) < 0;
}

/* As find_key, but without the oldest runs, as far as those are settled. */
static bool
find_recent_key(HbLookup *lookup, const HbView *view, HbSlice key)
{
	int region = hb_manifest_find(view->manifest, key);
	List *runs = hb_manifest_region(view->manifest, region)->runs;
	int settled = 0;

	while (settled < list_length(runs) &&
		   can_pass_over(list_nth(runs, settled), view, lookup->snapshot, key))
		settled++;
	if (settled == list_length(runs) && !hb_view_has_memstores(view))
		return false;

	aim_at(lookup, key, lookup->none);
	hb_view_merge(view, NULL, lookup->merge, &lookup->range, false);
	for (int i = list_length(runs) - 1; i >= settled; i--)
		hb_merge_add_run(lookup->merge, list_nth(runs, i));
	return hb_merge_next(lookup->merge) == HB_MERGE_KEY;
}

/*
 * The snapshot sees the row, so it is there unless something recent says
 * otherwise.  False if that is not enough to go by: the row has changed, or is
 * so deep that it may have to be restated.
 */
static bool
trust_snapshot(HbLookup *lookup, const HbView *view, HbSlice key)
{
	forget_row(lookup, key);
	if (find_recent_key(lookup, view, key))
	{
		bool row_known;

		hb_fold_start(&lookup->fold, key);
		row_known = read_entries(lookup);
		if (lookup->unseen || lookup->fold.replaying)
			return false;
		if (row_known)
			return lookup->depth < HB_MIN_DEPTH || !hb_merge_read_run(lookup->merge);
		if (lookup->depth + 1 >= HB_MIN_DEPTH && !lookup->blocker_changed)
			return false;
	}

	/* Where nothing recent makes the row exist, a put in a settled run does. */
	lookup->row.marked |= !lookup->row.exists;
	lookup->row.exists = true;
	lookup->row.cells = lookup->presumed;
	return true;
}

/* A cell gets a marker only if it was there. */
static bool
clears_cells(const HbLayout *layout, const HbCell *cells, const bool *changed)
{
	for (int i = 0; cells != NULL && i < layout->ncolumns; i++)
		if (changed[i] && !cells[i].present)
			return true;
	return false;
}

void
hb_lookup_for_change(HbLookup *lookup, const HbView *view, HbSlice key, const HbCell *cells,
					 const bool *changed, bool needs_cells)
{
	lookup->wanted = lookup->none;
	if (needs_cells || lookup->snapshot == InvalidSnapshot ||
		clears_cells(lookup->layout, cells, changed))
		hb_lookup(lookup, view, key);
	else if (!trust_snapshot(lookup, view, key))
	{
		/* Most likely its values will be needed. */
		lookup->wanted = NULL;
		hb_lookup(lookup, view, key);
	}
	hb_lookup_cells(lookup, changed);
}

TM_Result
hb_lookup_verdict(const HbLookup *lookup)
{
	if (TransactionIdIsValid(lookup->blocker))
		return TM_WouldBlock;
	if (lookup->self_modified)
		return TM_SelfModified;
	if (lookup->cells == NULL || lookup->unseen_delete)
		return TM_Deleted;
	return lookup->unseen ? TM_Updated : TM_Ok;
}

const HbCell *
hb_lookup_cells(HbLookup *lookup, const bool *wanted)
{
	HbFolded row = lookup->row;

	if (lookup->wide)
	{
		row.cells = memcpy(lookup->expanded, row.cells,
						   lookup->layout->ncolumns * sizeof(HbCell));
		hb_wide_expand(lookup->wide, lookup->fold.key, &row, wanted, &lookup->fold.arena);
		hb_wide_release(lookup->wide);
	}
	return lookup->cells = row.exists ? row.cells : NULL;
}

HbHistory *
hb_lookup_history(HbLookup *lookup, const HbView *view, HbSlice key)
{
	const HbEntry *entry = &lookup->merge->entry;
	HbHistory *history;
	bool more;

	if (lookup->past == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(lookup->fold.arena.context);

		lookup->past = palloc(sizeof(HbFold));
		hb_fold_init(lookup->past, lookup->layout, true);
		MemoryContextSwitchTo(old);
	}
	hb_arena_reset(&lookup->past->arena);
	hb_fold_start(lookup->past, key);
	history = hb_fold_history(lookup->past);

	lookup->range = hb_range_of_key(key);
	lookup->merge->wanted = NULL;
	more = find_key(lookup, view);
	while (more && hb_merge_entry(lookup->merge))
		more = !hb_entry_visible(entry, SnapshotSelf) || !hb_fold_add(lookup->past, entry);
	return history;
}

void
hb_lookup_wait(const HbLookup *lookup)
{
	XactLockTableWait(lookup->blocker, NULL, NULL, XLTW_None);
}
