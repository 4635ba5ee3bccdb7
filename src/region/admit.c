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
	hb_lookup_init(&admitter->lookup, table, options->cid);
	admitter->lookup.mode = LockTupleNoKeyExclusive;
	admitter->lookup.snapshot = options->snapshot;
	admitter->row = palloc(table->layout->ncolumns * sizeof(HbCell));
	admitter->entries = palloc(0);
	hb_arena_init(&admitter->arenas[0]);
	hb_arena_init(&admitter->arenas[1]);
}

void
hb_admit_reset(HbAdmitter *admitter)
{
	admitter->started = false;
	admitter->inserted = admitter->overwritten = admitter->skipped = 0;
}

/* Unpack the row's records into entries, and return their number. */
static int
unpack_row(HbAdmitter *admitter, HbSlice row)
{
	static const HbStamp unstamped = {.ts = HB_UNSTAMPED};
	const HbLayout *layout = admitter->table.layout;
	int count = 0;

	for (const char *record = row.data; record < row.data + row.len; record += hb_record_size(record))
	{
		if (count == admitter->max_entries)
		{
			admitter->entries = repalloc(admitter->entries, (count + 1) * sizeof(HbEntry));
			admitter->entries[count].cells =
				MemoryContextAlloc(admitter->arenas[0].context, layout->ncolumns * sizeof(HbCell));
			admitter->max_entries++;
		}
		hb_record_unpack(layout, record, &unstamped, &admitter->entries[count++]);
	}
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

int
hb_admit(HbAdmitter *admitter, const HbView *view, HbSlice row, bool more, int64 floor,
		 HbEntry **entries)
{
	HbLookup *lookup = &admitter->lookup;
	int nentries = unpack_row(admitter, row);
	HbEntry *proposed = admitter->entries;
	bool first = !admitter->started;

	admitter->started = more;
	if (first)
	{
		hb_lookup(lookup, view, proposed->key);
		if (lookup->blocker_changed)
			return HB_ADMIT_BLOCKED;
		admitter->replaced = false;
	}

	if (!first || lookup->cells)
		meet_conflict(admitter, proposed);
	else if (more)
		keep_row(admitter, proposed->cells);
	else if (proposed->ts != HB_UNSTAMPED || lookup->ts < floor)
	{
		/* The common case: a new key, whose entries are ready as they are. */
		admitter->inserted++;
		*entries = proposed;
		return nentries;
	}
	else
		keep_row(admitter, proposed->cells);
	if (more || !admitter->replaced)
		return 0;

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
		nentries = hb_lookup_update(lookup, admitter->row, admitter->options.overwritten, floor, entries);
	}

	/* The key that was looked up belonged to the first of the rows. */
	for (int i = 0; i < nentries; i++)
		(*entries)[i].key = proposed->key;
	return nentries;
}
