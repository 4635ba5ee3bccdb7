/*
 * admit.c
 *		Checking inserted rows for duplicates, and making entries of them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "region/admit.h"
#include "region/visibility.h"

void
hb_admit_init(HbAdmitter *admitter, const HbTable *table, const HbInsertOptions *options)
{
	memset(admitter, 0, sizeof(*admitter));
	admitter->table = *table;
	admitter->options = *options;
	admitter->xid = options->xid;
	admitter->derived = hb_derived_create(table);
	hb_lookup_init(&admitter->lookup, table, options->cid);
	admitter->lookup.mode = LockTupleNoKeyExclusive;
	admitter->lookup.snapshot = options->snapshot;
	if (options->changes)
		initStringInfo(&admitter->stale);
	admitter->row = palloc(table->layout->ncolumns * sizeof(HbCell));
	admitter->entries = palloc(0);
	hb_arena_init(&admitter->arenas[0]);
	hb_arena_init(&admitter->arenas[1]);
}

void
hb_admit_reset(HbAdmitter *admitter)
{
	if (admitter->derived)
	{
		hb_derived_discard(admitter->derived);
		hb_derived_begin(admitter->derived,
						 &(HbStamp){admitter->xid, admitter->options.cid});
	}
	admitter->started = false;
	admitter->region = NULL;
	admitter->inserted = admitter->overwritten = admitter->skipped = admitter->deleted = 0;
	admitter->stale.len = admitter->stale_published;
}

int
hb_admit_unpack(HbAdmitter *admitter, HbSlice row, HbEntry **entries)
{
	static const HbStamp unstamped = {.ts = HB_UNSTAMPED};
	const HbLayout *layout = admitter->table.layout;
	int count = 0;

	for (const char *record = row.data; record < row.data + row.len;
		 record += hb_record_size(record))
	{
		if (count == admitter->max_entries)
		{
			admitter->entries = repalloc(admitter->entries, (count + 1) * sizeof(HbEntry));
			admitter->entries[count].cells = MemoryContextAlloc(
				admitter->arenas[0].context, layout->ncolumns * sizeof(HbCell));
			admitter->max_entries++;
		}
		hb_record_unpack(layout, record, &unstamped, &admitter->entries[count++]);
	}
	*entries = admitter->entries;
	return count;
}

/* The new cells may point into the old ones, hence two arenas. */
static void
keep_row(HbAdmitter *admitter, const HbCell *cells)
{
	HbArena *arena = &admitter->arenas[admitter->arena ^= 1];

	hb_arena_reset(arena);
	hb_cells_copy(admitter->table.layout, cells, admitter->row, arena);
	admitter->replaced = true;
}

/* Let the handler decide on a row whose key is taken. */
static void
meet_conflict(HbAdmitter *admitter, HbEntry *proposed)
{
	const HbLookup *lookup = &admitter->lookup;
	HbConflict conflict = {
		.key = proposed->key,
		.existing = admitter->replaced ? admitter->row : lookup->cells,
		.proposed = proposed->cells,
		.unseen = lookup->cells && lookup->unseen,
	};

	/* As in a btree, a serialization failure comes before a duplicate. */
	if (conflict.unseen)
		hb_ssi_write(admitter->table.store, proposed->key);
	if (admitter->options.on_conflict(&conflict, admitter->options.arg))
		keep_row(admitter, proposed->cells);
	else
		admitter->skipped++;
}

/* A row that comes with its timestamps has no objects, and is stored as it is. */
static void
derive_restored(HbAdmitter *admitter, const HbEntry *entries, int nentries)
{
	HbFold *fold = &admitter->lookup.fold;
	int64 now = 0;
	HbFolded row;

	hb_fold_start(fold, entries->key);
	for (int i = 0; i < nentries && !hb_fold_add(fold, &entries[i]); i++)
		;
	row = hb_fold_row(fold, &now);

	if (row.transient && hb_layout_has_indexes(admitter->table.layout))
		hb_derive_refuse_transient();

	/* Without a marker or a cell, it may still have members. */
	if (row.exists || admitter->table.layout->has_wide)
		hb_derive_indexes(admitter->derived, entries->key, NULL, row.cells, entries->ts);
}

/* Write what the key's rows came to. */
static int
compose_row(HbAdmitter *admitter, HbSlice key, int64 floor, HbEntry **entries)
{
	HbLookup *lookup = &admitter->lookup;
	const bool *changed = lookup->cells ? admitter->options.overwritten : NULL;
	int nentries;

	/* The key that was looked up belonged to the first of the rows. */
	lookup->fold.key = key;
	if (lookup->cells == NULL)
	{
		admitter->inserted++;
		nentries = hb_lookup_insert(lookup, admitter->row, floor, entries);
	}
	else if (TransactionIdIsValid(lookup->blocker))
		return HB_ADMIT_BLOCKED;
	else
	{
		admitter->overwritten++;
		nentries = hb_lookup_update(lookup, admitter->row, changed, floor, entries);
	}
	if (admitter->derived)
		hb_derive_row(admitter->derived, key, lookup->cells, admitter->row, changed,
					  (*entries)->ts);
	return nentries;
}

/* A stale row is locked in its turn, or waiting for it later could deadlock. */
static int
admit_change(HbAdmitter *admitter, const HbView *view, HbSlice row, int64 floor,
			 HbEntry **entries)
{
	HbLookup *lookup = &admitter->lookup;
	HbSlice key = admitter->entries->key;
	const HbCell *cells =
		hb_entry_kind(admitter->entries) == HB_PUT ? admitter->entries->cells : NULL;
	const bool *changed = admitter->options.overwritten;
	TM_Result verdict;
	int nentries;

	lookup->mode = cells ? LockTupleNoKeyExclusive : LockTupleExclusive;
	hb_lookup_for_change(lookup, view, key, cells, changed, admitter->derived != NULL);
	verdict = hb_lookup_verdict(lookup);
	if (verdict == TM_WouldBlock)
		return HB_ADMIT_BLOCKED;
	if (verdict != TM_Ok || hb_lookup_is_later(lookup))
	{
		appendBinaryStringInfoNT(&admitter->stale, row.data, (int) row.len);
		return verdict == TM_Updated ? hb_lookup_lock(lookup, entries) : 0;
	}

	admitter->overwritten += cells != NULL;
	admitter->deleted += cells == NULL;
	nentries = cells ? hb_lookup_update(lookup, cells, changed, floor, entries) :
					   hb_lookup_delete(lookup, hb_slice(NULL, 0), floor, entries);
	if (admitter->derived)
		hb_derive_row(admitter->derived, key, lookup->cells, cells, changed,
					  (*entries)->ts);
	return nentries;
}

/* Look the row's key up, unless an earlier row had it too. */
static pg_noinline int
admit_checked(HbAdmitter *admitter, const HbView *view, HbSlice row, bool more,
			  int64 floor, HbEntry **entries)
{
	HbLookup *lookup = &admitter->lookup;
	int nentries = hb_admit_unpack(admitter, row, entries);
	HbEntry *proposed = *entries;
	bool first = !admitter->started;
	bool restored = proposed->ts != HB_UNSTAMPED && !admitter->options.dated;

	if (admitter->options.dated)
		lookup->given_ts = proposed->ts;
	if (admitter->options.changes)
		return admit_change(admitter, view, row, floor, entries);

	admitter->started = more;
	if (first)
	{
		hb_lookup(lookup, view, proposed->key);

		/* A key without a row can be locked too, by a cell write. */
		if (lookup->blocker_changed || (hb_lookup_cells(lookup, NULL) == NULL &&
										TransactionIdIsValid(lookup->blocker)))
			return HB_ADMIT_BLOCKED;
		admitter->replaced = false;
	}

	if (!first || lookup->cells ||
		(admitter->options.past_conflicts && lookup->ts != HB_UNSTAMPED))
		meet_conflict(admitter, proposed);
	else if (!more && (restored || (lookup->depth == 0 && !admitter->derived)))
	{
		/* The common case: a new key, whose entries are ready as they are. */
		if (admitter->derived)
			derive_restored(admitter, proposed, nentries);
		admitter->inserted++;
		return nentries;
	}
	else
		keep_row(admitter, proposed->cells);

	return more || !admitter->replaced ?
			   0 :
			   compose_row(admitter, proposed->key, floor, entries);
}

static pg_noinline void
enter_region(HbAdmitter *admitter, const HbView *view, HbSlice key)
{
	const HbRegion *region =
		hb_manifest_region(view->manifest, hb_manifest_find(view->manifest, key));
	ListCell *cell;

	admitter->region = region;
	admitter->last_stored = hb_slice(NULL, 0);
	foreach(cell, region->runs)
	{
		const HbRun *run = lfirst(cell);

		if (hb_slice_compare(run->last_key, admitter->last_stored) > 0)
			admitter->last_stored = run->last_key;
	}
}

/* Is the key past all that its region has ever had? */
static inline bool
is_beyond_stored(HbAdmitter *admitter, const HbView *view, HbSlice key)
{
	if (hb_view_has_memstores(view))
		return false;
	if (admitter->region == NULL || !hb_before_stop(key, admitter->region->range.stop))
		enter_region(admitter, view, key);
	return admitter->region->runs == NIL ||
		   hb_slice_compare(key, admitter->last_stored) > 0;
}

int
hb_admit(HbAdmitter *admitter, const HbView *view, HbSlice row, bool more, int64 floor,
		 HbEntry **entries)
{
	bool as_is = admitter->options.on_conflict == NULL ||
				 (!more && !admitter->started && !admitter->derived &&
				  is_beyond_stored(admitter, view, hb_record_key(row.data)));

	if (admitter->options.changes || !as_is)
		return admit_checked(admitter, view, row, more, floor, entries);
	admitter->inserted += !more;
	return more ? 0 : HB_ADMIT_AS_IS;
}
