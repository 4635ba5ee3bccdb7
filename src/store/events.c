/*
 * events.c
 *		Taking entries apart into versions and markers, and putting those that
 *		survive together again.
 */
#include "postgres.h"

#include "access/transam.h"
#include "store/events.h"

HbHistory *
hb_history_create(const HbLayout *layout, HbArena *arena)
{
	HbHistory *history = MemoryContextAllocZero(arena->context, sizeof(HbHistory));

	history->layout = layout;
	history->arena = arena;
	history->events = MemoryContextAlloc(arena->context, 0);
	history->stack = MemoryContextAlloc(arena->context, 0);
	history->markers = MemoryContextAlloc(arena->context, 0);
	history->versions = MemoryContextAlloc(arena->context, 0);
	history->entries = MemoryContextAlloc(arena->context, 0);
	return history;
}

void
hb_history_start(HbHistory *history)
{
	history->nevents = 0;
	history->complete = false;
	history->high = HB_UNSTAMPED;
}

void
hb_history_add_version(HbHistory *history, const HbVersion *version, int64 arrived)
{
	if (history->nevents == history->max_events)
	{
		size_t room = history->max_events * (size_t) 2 + 8;

		history->events = repalloc_huge(history->events, room * sizeof(HbEvent));
		history->stack = repalloc_huge(history->stack, room * sizeof(HbEvent *));
		history->markers = repalloc_huge(history->markers, room * sizeof(HbEvent *));
		history->versions = repalloc_huge(history->versions, room * sizeof(HbVersion));
		history->max_events = (int) room;
	}

	/* An entry that does not say when it arrived came before the next. */
	if (history->nevents > 0)
		arrived = Min(arrived, history->events[history->nevents - 1].arrived);
	history->events[history->nevents++] = (HbEvent){*version, arrived};
	history->high = Max(history->high, version->cell.ts);
}

static void
add_puts(HbHistory *history, const HbEntry *entry, const HbIrregular *irregular)
{
	const HbLayout *layout = history->layout;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		HbVersion version;

		if (!entry->cells[i].present)
			continue;
		version = hb_column_version(layout, HB_VERSION_PUT, i, 0);
		version.cell = entry->cells[i];
		version.ttl = irregular->ttl;
		if (layout->columns[i].type == HB_BYTES)
			version.cell.bytes = hb_arena_copy(history->arena, version.cell.bytes);
		hb_history_add_version(history, &version, irregular->arrived);
	}
	if (hb_entry_marks_row(layout, entry))
	{
		HbVersion version = hb_row_version(HB_VERSION_ROW, entry->ts);

		hb_history_add_version(history, &version, irregular->arrived);
	}
}

/* Markers for columns or families that are gone no longer mean anything. */
static void
add_markers(HbHistory *history, const HbEntry *entry, HbSlice target, int64 arrived)
{
	const HbLayout *layout = history->layout;
	HbEntryKind kind = hb_entry_kind(entry);
	HbVersion version = hb_row_version(HB_VERSION_DELETE_ROW, entry->ts);

	if (kind == HB_DELETE_ROW)
		hb_history_add_version(history, &version, arrived);
	else if (kind == HB_DELETE_COLUMNS || kind == HB_DELETE_VERSION)
	{
		for (int column = -1;
			 (column = hb_next_marked_column(layout, &target, column)) >= 0;)
		{
			version =
				hb_column_version(layout,
								  kind == HB_DELETE_COLUMNS ? HB_VERSION_DELETE_COLUMN :
															  HB_VERSION_DELETE_VERSION,
								  column, entry->ts);
			hb_history_add_version(history, &version, arrived);
		}
	}
	else
	{
		version.kind = kind == HB_DELETE_FAMILY ? HB_VERSION_DELETE_FAMILY :
												  HB_VERSION_DELETE_FAMILY_VERSION;
		for (version.family = 0; version.family < layout->nfamilies; version.family++)
		{
			const char *name = layout->families[version.family].name;

			/* A subtree has the one family, whatever its name has become. */
			if (layout->source_column >= 0 ||
				hb_slice_equal(target, hb_string_slice(name)))
				hb_history_add_version(history, &version, arrived);
		}
	}
}

void
hb_history_add(HbHistory *history, const HbEntry *entry)
{
	HbIrregular irregular;
	HbSlice target = hb_entry_irregular(entry, &irregular);

	if (hb_entry_kind(entry) == HB_PUT)
		add_puts(history, entry, &irregular);
	else if (hb_entry_kind(entry) != HB_LOCK)
		add_markers(history, entry, target, irregular.arrived);
	else
		return;
	history->high = Max(history->high, irregular.high);
	history->complete = (entry->flags & HB_ENTRY_BASE) != 0;
}

static void
clear_cells(const HbLayout *layout, HbEntry *entry)
{
	for (int i = 0; i < layout->ncolumns; i++)
		entry->cells[i].present = false;
}

void
hb_version_to_entry(const HbLayout *layout, const HbVersion *version, HbIrregular irregular,
					HbArena *arena, HbEntry *entry)
{
	static const HbEntryKind kinds[] = {
		[HB_VERSION_DELETE_ROW] = HB_DELETE_ROW,
		[HB_VERSION_DELETE_FAMILY] = HB_DELETE_FAMILY,
		[HB_VERSION_DELETE_COLUMN] = HB_DELETE_COLUMNS,
		[HB_VERSION_DELETE_FAMILY_VERSION] = HB_DELETE_FAMILY_VERSION,
		[HB_VERSION_DELETE_VERSION] = HB_DELETE_VERSION,
		[HB_VERSION_PUT] = HB_PUT,
		[HB_VERSION_ROW] = HB_PUT,
	};
	HbSlice target = hb_slice("", 0);
	char *detail;

	entry->flags = kinds[version->kind] | HB_ENTRY_IRREGULAR;
	entry->ts = version->cell.ts;
	clear_cells(layout, entry);
	if (version->kind == HB_VERSION_PUT)
	{
		entry->cells[version->column] = version->cell;
		entry->cells[version->column].present = true;
		entry->flags |= hb_cells_only_flags(layout, entry->cells);
	}
	else if (version->column >= 0)
		target =
			hb_slice((const char *) &layout->columns[version->column].id, sizeof(int16));
	else if (version->family >= 0)
		target = hb_string_slice(layout->families[version->family].name);

	irregular.ttl = version->ttl;
	irregular.high = Max(irregular.high, entry->ts);
	detail = hb_arena_alloc(arena, sizeof(irregular) + target.len);
	memcpy(detail, &irregular, sizeof(irregular));
	memcpy(detail + sizeof(irregular), target.data, target.len);
	entry->detail = hb_slice(detail, sizeof(irregular) + target.len);
}

static HbEntry *
new_entry(HbHistory *history, int number, HbSlice key)
{
	HbEntry *entry;

	if (number == history->max_entries)
	{
		int room = number * 2 + 1;

		history->entries = repalloc_huge(history->entries, room * sizeof(HbEntry));
		for (; history->max_entries < room; history->max_entries++)
			history->entries[history->max_entries].cells = MemoryContextAlloc(
				history->arena->context, history->layout->ncolumns * sizeof(HbCell));
	}
	entry = &history->entries[number];
	*entry = (HbEntry){.key = key,
					   .xid = FrozenTransactionId,
					   .ts = HB_UNSTAMPED,
					   .cells = entry->cells};
	clear_cells(history->layout, entry);
	return entry;
}

static int
compare_by_cell(const void *a, const void *b)
{
	const HbVersion *x = &(*(HbEvent *const *) a)->version;
	const HbVersion *y = &(*(HbEvent *const *) b)->version;

	if (x->column != y->column)
		return x->column - y->column;
	return (x->cell.ts < y->cell.ts) - (x->cell.ts > y->cell.ts);
}

/* Add regular entries in which the nth holds each cell's nth newest version. */
static int
add_levels(HbHistory *history, int first, int nputs, const HbEvent *row, HbSlice key)
{
	int count = first;

	qsort(history->stack, nputs, sizeof(HbEvent *), compare_by_cell);
	if (row)
		new_entry(history, count++, key)->ts = row->version.cell.ts;
	for (int i = 0, level = first; i < nputs; i++, level++)
	{
		const HbVersion *put = &history->stack[i]->version;
		HbEntry *entry;

		if (i > 0 && put->column != history->stack[i - 1]->version.column)
			level = first;
		entry = level < count ? &history->entries[level] : new_entry(history, count++, key);
		entry->cells[put->column] = put->cell;
		entry->cells[put->column].present = true;
		entry->ts = Max(entry->ts, put->cell.ts);
	}
	for (int i = first; i < count && row == NULL; i++)
		history->entries[i].flags |=
			hb_cells_only_flags(history->layout, history->entries[i].cells);
	if (count > first)
		history->entries[first].flags |= HB_ENTRY_WHOLE;
	return count;
}

int
hb_history_entries(HbHistory *history, const HbPruneRule *rule, HbSlice key,
				   HbEntry **entries)
{
	bool complete = hb_history_prune(history, rule);
	bool regular = complete; /* the order of arrival no longer matters */
	int64 latest = HB_UNSTAMPED;
	const HbEvent *row = NULL;
	int nputs = 0;
	int count = 0;

	for (const HbEvent *event = history->events;
		 event < history->events + history->nevents; event++)
	{
		if (event->gone)
			continue;
		regular &= event->version.kind >= HB_VERSION_PUT;
		if (event->version.kind == HB_VERSION_PUT && event->version.ttl == 0)
			latest = Max(latest, event->version.cell.ts);
	}

	for (HbEvent *event = history->events; event < history->events + history->nevents;
		 event++)
	{
		const HbVersion *version = &event->version;
		HbIrregular irregular = {complete ? HB_UNSTAMPED : event->arrived, 0,
								 history->high};

		if (event->gone)
			continue;
		if (regular && version->kind == HB_VERSION_PUT && version->ttl == 0)
			history->stack[nputs++] = event;
		else if (regular && version->kind == HB_VERSION_ROW && version->cell.ts >= latest)
			row = event;
		else
			hb_version_to_entry(history->layout, version, irregular, history->arena,
								new_entry(history, count++, key));
	}
	count = add_levels(history, count, nputs, row, key);

	/* Something has to stay on top of older entries, if only to hide them. */
	if (count == 0 && !rule->bottom && complete)
	{
		HbEntry *entry = new_entry(history, count++, key);

		entry->flags = HB_PUT | hb_cells_only_flags(history->layout, entry->cells);
		entry->ts = history->high;
	}
	if (count > 0 && complete)
		history->entries[count - 1].flags |= HB_ENTRY_BASE;
	*entries = history->entries;
	return count;
}
