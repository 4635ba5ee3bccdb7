/*
 * mutate.c
 *		Cell writes: HBase's puts and deletes, with timestamps of their own.
 *
 * Each writes an entry in the table's own tree, which takes the row's lock.
 * What bears on the members of a wide column is then written to each of them,
 * so that a member never has to be read together with its row.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pgstat.h"
#include "region/feed.h"
#include "region/preview.h"
#include "region/rowwriter.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

/* What it takes to write to one subtree. */
typedef struct Subtree
{
	HbTable table;
	HbLookup lookup;
} Subtree;

typedef struct HbMutator
{
	Subtree **subtrees; /* by number - 1; set up when first needed */
	StringInfoData member_key;
	HbArena arena; /* for one call */
	HbCell *before;
	bool *wanted;
	MemoryContext preview;
	HbFeed *feed; /* or NULL */
} HbMutator;

static HbSlice
start_call(HbRowWriter *writer, HbSlice key)
{
	const HbLayout *layout = writer->table.layout;

	if (writer->mutator == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(writer->context);
		HbMutator *mutator = palloc(sizeof(HbMutator));

		mutator->subtrees = palloc0(layout->nsubtrees * sizeof(Subtree *));
		initStringInfo(&mutator->member_key);
		hb_arena_init(&mutator->arena);
		mutator->before = palloc(layout->ncolumns * sizeof(HbCell));
		mutator->wanted = palloc(layout->ncolumns);
		mutator->preview = NULL;
		mutator->feed = hb_feed_create(&writer->table);
		writer->mutator = mutator;
		MemoryContextSwitchTo(old);
	}
	return hb_row_writer_start(writer, key);
}

static TM_Result
end_call(HbRowWriter *writer, TM_Result result)
{
	if (writer->mutator->feed)
		writer->table.layout->feed->publish(writer->mutator->feed,
											writer->append.stamp.xid);
	return result;
}

static bool
is_member(const HbRowWriter *writer, const HbVersion *version)
{
	return version->column >= 0 && writer->table.layout->columns[version->column].wide;
}

/* Is it written the same way, whatever the cells of a row that needs replay? */
static bool
is_blind(const HbVersion *version)
{
	return version->cell.ts != HB_UNSTAMPED && version->cell.ts != HB_TS_NEWEST &&
		   (version->kind == HB_VERSION_PUT || version->kind == HB_VERSION_DELETE_VERSION ||
			version->kind == HB_VERSION_DELETE_FAMILY_VERSION);
}

/* Open a view of the column's subtree, and look a member up in it. */
static HbLookup *
look_up_member(HbRowWriter *writer, int column, HbSlice member_key, bool blind,
			   HbView *view)
{
	int number = hb_wide_tree(writer->table.layout, column);
	Subtree **subtree = &writer->mutator->subtrees[number - 1];

	if (*subtree == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(writer->context);
		Subtree *new = palloc(sizeof(Subtree));

		new->table = hb_table_tree(&writer->table, number);
		hb_lookup_init(&new->lookup, &new->table, InvalidCommandId);
		new->lookup.mode = LockTupleNoKeyExclusive;
		*subtree = new;
		MemoryContextSwitchTo(old);
	}
	(*subtree)->lookup.blind = blind;
	hb_view_open_for_write(view, &(*subtree)->table);
	hb_lookup(&(*subtree)->lookup, view, member_key);
	return &(*subtree)->lookup;
}

static HbSlice
member_key(HbRowWriter *writer, HbSlice key, HbSlice qualifier)
{
	return hb_wide_key(writer->table.layout, key, qualifier, &writer->mutator->member_key);
}

/* The newest version of a cell of the row that was looked up; false if none. */
static bool
find_current(HbRowWriter *writer, HbSlice key, const HbVersion *cell, HbVersion *current)
{
	const HbLookup *lookup = &writer->lookup;
	int column = cell->column;

	if (is_member(writer, cell))
	{
		HbView view;

		lookup = look_up_member(writer, column, member_key(writer, key, cell->qualifier),
								false, &view);
		hb_view_close(&view);
		column = 0;
	}
	*current = *cell;
	current->kind = HB_VERSION_PUT;
	current->cell = lookup->row.cells[column];
	current->ttl = hb_fold_ttl(&lookup->fold, &lookup->row, column);
	if (current->cell.present &&
		writer->table.layout->columns[cell->column].type == HB_BYTES)
		current->cell.bytes = hb_arena_copy(&writer->mutator->arena, current->cell.bytes);
	return current->cell.present;
}

/* Fill in an open timestamp.  True if it is the time of the write. */
static bool
settle_timestamp(HbRowWriter *writer, HbSlice key, HbVersion *version, int64 floor)
{
	HbVersion current;

	if (version->cell.ts == HB_TS_NEWEST)
		version->cell.ts = Max(floor, writer->lookup.ts + 1);
	else if (version->cell.ts != HB_UNSTAMPED)
		return false;
	else if (version->kind == HB_VERSION_DELETE_VERSION &&
			 find_current(writer, key, version, &current))
		version->cell.ts = current.cell.ts;
	else
		version->cell.ts = floor;
	return true;
}

/* Append a version to the key that was looked up, and close the view. */
static bool
append_version(HbRowWriter *writer, HbLookup *lookup, HbView *view,
			   const HbVersion *version, bool timely, int64 floor)
{
	HbEntry *entries;
	int nentries = hb_lookup_restate(lookup, view, &entries);

	hb_append_reset(&writer->append, GetCurrentTransactionId(), floor);
	hb_append_add(&writer->append, view->table->layout, entries, nentries);
	nentries = hb_lookup_version(lookup, version, timely, floor, &entries);
	hb_append_add(&writer->append, view->table->layout, entries, nentries);
	return hb_append_commit(&writer->append, view);
}

static void
write_member(HbRowWriter *writer, int column, HbSlice key, const HbVersion *version,
			 bool timely)
{
	HbVersion own = hb_member_version(version);
	HbView view;
	HbLookup *lookup;

	do
		lookup = look_up_member(writer, column, key, !timely && is_blind(&own), &view);
	while (!append_version(writer, lookup, &view, &own, timely, hb_append_floor(&view)));

	/* A row may exist by the older version that this has uncovered. */
	if (own.kind != HB_VERSION_PUT && hb_layout_has_indexes(writer->table.layout))
	{
		lookup = look_up_member(writer, column, key, false, &view);
		hb_view_close(&view);
		if (lookup->row.transient)
			hb_derive_refuse_transient();
	}
}

static bool
bears_on(const HbRowWriter *writer, const HbVersion *marker, int column)
{
	const HbColumn *target = &writer->table.layout->columns[column];

	return target->wide && marker->column < 0 && marker->kind != HB_VERSION_ROW &&
		   (marker->family < 0 || marker->family == target->family);
}

/* Write a marker of the row or a family to each member that it bears on. */
static void
spread_marker(HbRowWriter *writer, HbSlice key, const HbVersion *marker, bool timely)
{
	const HbLayout *layout = writer->table.layout;

	for (int column = 0; column < layout->ncolumns; column++)
	{
		HbTable tree;
		HbScan *scan;
		HbRange *ranges;
		HbSlice member;
		int nranges;

		if (!bears_on(writer, marker, column))
			continue;
		tree = hb_table_tree(&writer->table, hb_wide_tree(layout, column));
		scan = hb_scan_begin(&tree, SnapshotSelf, NULL);
		ranges = hb_wide_ranges(layout, key, NULL, &nranges, &writer->mutator->arena);
		hb_scan_seek(scan, ranges, nranges, false);
		while (hb_scan_next_key(scan, &member))
			write_member(writer, column, member, marker, timely);
		hb_scan_end(scan);
	}
}

/* Under the legacy rule, the row's markers also hide members yet to come. */
static List *
inherited_markers(HbRowWriter *writer, HbSlice key, const HbVersion *put)
{
	const HbLayout *layout = writer->table.layout;
	HbVersionFilter filter = {1, put->cell.ts, PG_INT64_MAX, .raw = true};
	HbHistory *history;
	HbVersion *versions;
	List *markers = NIL;
	HbView view;
	int count;

	if (!layout->families[put->family].legacy || put->kind != HB_VERSION_PUT)
		return NIL;
	hb_view_open(&view, &writer->table);
	history = hb_lookup_history(&writer->lookup, &view, key);
	hb_view_close(&view);
	count = hb_history_read(history, &filter, hb_append_floor(&view), &versions);
	for (int i = 0; i < count; i++)
		if (bears_on(writer, &versions[i], put->column))
			markers = lappend(markers, &versions[i]);
	return markers;
}

static void
write_members(HbRowWriter *writer, HbSlice key, const HbVersion *version, bool timely,
			  bool latest)
{
	List *markers;
	ListCell *cell;

	if (!is_member(writer, version))
	{
		spread_marker(writer, key, version, timely);
		return;
	}
	markers = latest ? NIL : inherited_markers(writer, key, version);
	key = member_key(writer, key, version->qualifier);
	foreach(cell, markers)
		write_member(writer, version->column, key, lfirst(cell), false);
	list_free(markers);
	write_member(writer, version->column, key, version, timely);
}

/* Open the view and look the row up, once nobody is in the way.  Else end the turn. */
static TM_Result
await_row(HbRowWriter *writer, HbSlice key, Snapshot snapshot, LockTupleMode mode,
		  bool blind, HbView *view, HbTurn *turn)
{
	HbLookup *lookup = &writer->lookup;

	lookup->mode = mode;
	lookup->snapshot = snapshot;
	lookup->cid = InvalidCommandId; /* so that no write of ours counts as unseen */
	for (;;)
	{
		hb_view_open_for_write(view, &writer->table);
		lookup->blind = blind;
		hb_lookup(lookup, view, key);
		lookup->blind = false;
		if (!TransactionIdIsValid(lookup->blocker) && !lookup->unseen)
			return TM_Ok;
		hb_view_close(view);
		if (!TransactionIdIsValid(lookup->blocker))
			break;
		hb_row_writer_wait(writer, key, turn);
	}
	hb_row_writer_end_turn(writer, turn);
	return TM_Updated;
}

/* A copy of the row that was looked up, as SQL sees it; NULL if there is none. */
static const HbCell *
copy_row(HbRowWriter *writer, const bool *wanted)
{
	HbCell *copy = writer->mutator->before;
	const HbCell *cells = hb_lookup_cells(&writer->lookup, wanted);

	if (cells == NULL)
		return NULL;
	hb_cells_copy(writer->table.layout, cells, copy, &writer->mutator->arena);
	return copy;
}

static void
update_indexes(HbRowWriter *writer, HbSlice key, const HbCell *before,
			   const HbVersion *written)
{
	HbView view;

	hb_view_open(&view, &writer->table);
	hb_lookup(&writer->lookup, &view, key);
	hb_view_close(&view);
	if (written->ttl > 0 || writer->lookup.row.transient)
		hb_derive_refuse_transient();
	hb_derived_begin(writer->derived, &writer->append.stamp);
	hb_derive_indexes(writer->derived, key, before,
					  hb_lookup_cells(&writer->lookup, writer->lookup.none),
					  Max(writer->lookup.ts, hb_append_floor(&view)));
	hb_derived_publish(writer->derived);
}

/* Write one version: as given, or if there is a modifier, as that decides. */
static TM_Result
mutate(HbRowWriter *writer, HbSlice key, Snapshot snapshot, const HbVersion *given,
	   HbCellModifier modify, void *arg)
{
	const HbLayout *layout = writer->table.layout;
	const HbCell *before = NULL;
	bool blind = !modify && !hb_layout_has_indexes(layout) && is_blind(given);
	HbVersion version;
	HbVersion own;
	HbTurn turn = {0};
	HbView view;
	int64 floor;
	bool timely;
	bool latest;

	writer->lookup.wanted = writer->mutator->wanted;
	for (int i = 0; i < layout->ncolumns; i++)
		writer->mutator->wanted[i] = modify && i == given->column;
	do
	{
		HbVersion current;

		hb_arena_reset(&writer->mutator->arena);
		version = *given;
		if (await_row(writer, key, snapshot,
					  version.kind == HB_VERSION_DELETE_ROW ? LockTupleExclusive :
															  LockTupleNoKeyExclusive,
					  blind, &view, &turn) != TM_Ok)
			return TM_Updated;
		if (modify &&
			!modify(find_current(writer, key, given, &current) ? &current : NULL,
					&version, arg))
		{
			hb_view_close(&view);
			hb_row_writer_end_turn(writer, &turn);
			return TM_Ok;
		}
		floor = hb_append_floor(&view);
		timely = settle_timestamp(writer, key, &version, floor);
		latest = version.cell.ts > writer->lookup.ts;
		own = is_member(writer, &version) ? hb_anchor_version(layout, &version) : version;
		if (hb_layout_has_indexes(layout))
			before = copy_row(writer, writer->lookup.none);
	} while (!append_version(writer, &writer->lookup, &view, &own, timely, floor));
	hb_row_writer_end_turn(writer, &turn);

	if (writer->mutator->feed)
		layout->feed->add_version(writer->mutator->feed, key, &version);
	if (layout->has_wide)
		write_members(writer, key, &version, timely, latest);
	if (hb_layout_has_indexes(layout))
		update_indexes(writer, key, before, &version);
	pgstat_count_heap_insert(writer->table.store, 1);
	return TM_Ok;
}

TM_Result
hb_row_mutate(HbRowWriter *writer, HbSlice key, Snapshot snapshot,
			  const HbVersion *versions, int nversions)
{
	TM_Result result = TM_Ok;

	key = start_call(writer, key);
	for (int i = 0; i < nversions && result == TM_Ok; i++)
		result = mutate(writer, key, snapshot, &versions[i], NULL, NULL);
	return end_call(writer, result);
}

TM_Result
hb_row_modify(HbRowWriter *writer, HbSlice key, Snapshot snapshot, const HbVersion *cell,
			  HbCellModifier modify, void *arg)
{
	HbRange range;

	key = start_call(writer, key);

	/* Even if it writes nothing, it has read the row. */
	range = hb_range_of_key(key);
	if (snapshot && IsolationIsSerializable())
		hb_ssi_read(writer->table.store, &range, snapshot);
	return end_call(writer, mutate(writer, key, snapshot, cell, modify, arg));
}

TM_Result
hb_row_preview(HbRowWriter *writer, HbSlice key, Snapshot snapshot, HbVersion *versions,
			   int nversions, const HbCell **before, const HbCell **after)
{
	HbMutator *mutator;
	MemoryContext old;
	HbTurn turn = {0};
	HbView view;
	int64 floor;

	key = start_call(writer, key);
	mutator = writer->mutator;
	writer->lookup.wanted = NULL;
	do
	{
		HbEntry *lock;
		int nentries;

		if (await_row(writer, key, snapshot, LockTupleNoKeyExclusive, false, &view,
					  &turn) != TM_Ok)
			return TM_Updated;
		floor = hb_append_floor(&view);
		nentries = hb_lookup_lock(&writer->lookup, &lock);
		hb_append_reset(&writer->append, GetCurrentTransactionId(), floor);
		hb_append_add(&writer->append, writer->table.layout, lock, nentries);
	} while (!hb_append_commit(&writer->append, &view));
	hb_row_writer_end_turn(writer, &turn);

	hb_arena_reset(&mutator->arena);
	*before = copy_row(writer, NULL);
	for (int i = 0; i < nversions; i++)
		settle_timestamp(writer, key, &versions[i], floor);

	if (mutator->preview)
		MemoryContextReset(mutator->preview);
	else
		mutator->preview = AllocSetContextCreate(writer->context, "hbase_fdw preview",
												 ALLOCSET_DEFAULT_SIZES);
	old = MemoryContextSwitchTo(mutator->preview);
	*after = hb_preview_row(&writer->table, key, versions, nversions);
	MemoryContextSwitchTo(old);
	return TM_Ok;
}
