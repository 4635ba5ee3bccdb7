/*
 * fold.c
 *		What the entries of one key amount to.
 *
 * Timestamps rise with regular entries, so a cell that is not older than the
 * last version kept can only be that version, restated.
 */
#include "postgres.h"

#include "access/transam.h"
#include "store/expiry.h"
#include "store/fold.h"
#include "utils/timestamp.h"

void
hb_cells_copy(const HbLayout *layout, const HbCell *from, HbCell *to, HbArena *arena)
{
	for (int i = 0; i < layout->ncolumns; i++)
	{
		to[i] = from[i];
		if (to[i].present && layout->columns[i].type == HB_BYTES)
			to[i].bytes = hb_arena_copy(arena, to[i].bytes);
	}
}

void
hb_fold_init(HbFold *fold, const HbLayout *layout, bool versions)
{
	memset(fold, 0, sizeof(*fold));
	fold->layout = layout;
	fold->versions = versions && !layout->single_version;
	fold->puts = palloc(sizeof(HbEntry));
	fold->kept = palloc(layout->ncolumns * (sizeof(int) + sizeof(bool)));
	fold->cleared = (bool *) (fold->kept + layout->ncolumns);
	hb_arena_init(&fold->arena);
}

void
hb_fold_start(HbFold *fold, HbSlice key)
{
	fold->key = key;
	fold->nputs = 0;
	fold->replaying = fold->marked = fold->whole = fold->complete = false;
	fold->over = true;
	fold->marker_ts = HB_UNSTAMPED;
	memset(fold->kept, 0, fold->layout->ncolumns * (sizeof(int) + sizeof(bool)));
}

static HbEntry *
new_entry(HbFold *fold, HbEntryKind kind, int64 ts)
{
	int ncolumns = fold->layout->ncolumns;
	HbEntry *entry;

	if (fold->nputs == fold->max_puts)
	{
		fold->puts = repalloc(fold->puts, ++fold->max_puts * sizeof(HbEntry));
		fold->puts[fold->nputs].cells =
			MemoryContextAlloc(fold->arena.context, ncolumns * sizeof(HbCell));
	}
	entry = &fold->puts[fold->nputs++];
	*entry = (HbEntry){.key = fold->key,
					   .flags = kind,
					   .xid = FrozenTransactionId,
					   .ts = ts,
					   .cells = entry->cells};
	for (int i = 0; i < ncolumns; i++)
		entry->cells[i].present = false;
	return entry;
}

static void
add_put(HbFold *fold, const HbEntry *entry)
{
	const HbLayout *layout = fold->layout;
	bool copy = !fold->borrows || !(entry->flags & HB_ENTRY_WHOLE);

	/* A regular put to a marked row marks it again, so the newest one tells. */
	if (fold->nputs == 0)
	{
		new_entry(fold, HB_PUT, entry->ts);
		fold->marked = hb_entry_marks_row(layout, entry);
	}
	fold->over &= (entry->flags & HB_ENTRY_OVER) != 0;
	for (int i = 0; i < layout->ncolumns; i++)
	{
		const HbColumn *column = &layout->columns[i];
		const HbCell *cell = &entry->cells[i];
		int kept = fold->kept[i];
		HbEntry *put;

		if (!cell->present || fold->cleared[i])
			continue;
		if (kept > 0 && (!fold->versions || column->wide ||
						 kept >= layout->families[column->family].versions ||
						 cell->ts >= fold->puts[kept - 1].cells[i].ts))
			continue;

		put = kept < fold->nputs ? &fold->puts[kept] : new_entry(fold, HB_PUT, cell->ts);
		put->ts = Max(put->ts, cell->ts);
		put->cells[i] = *cell;
		if (copy && column->type == HB_BYTES)
			put->cells[i].bytes = hb_arena_copy(&fold->arena, cell->bytes);
		fold->kept[i]++;
	}
}

/* Restate the deletion of columns, for the entries that lie under ours. */
static void
add_column_marker(HbFold *fold)
{
	const HbLayout *layout = fold->layout;
	char *ids = hb_arena_alloc(&fold->arena, layout->ncolumns * sizeof(int16));
	size_t len = 0;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		if (!fold->cleared[i])
			continue;
		memcpy(ids + len, &layout->columns[i].id, sizeof(int16));
		len += sizeof(int16);
	}
	new_entry(fold, HB_DELETE_COLUMNS, fold->marker_ts)->detail = hb_slice(ids, len);
}

/* Make the puts, and a marker if need be, stand for all that was fed. */
static void
finish_entries(HbFold *fold, bool bottom)
{
	for (int i = 0; i < fold->nputs && !fold->marked; i++)
		fold->puts[i].flags |= hb_cells_only_flags(fold->layout, fold->puts[i].cells);
	if (fold->nputs > 0 && (fold->whole || bottom))
		fold->puts[0].flags |= HB_ENTRY_WHOLE;
	else if (fold->nputs > 0 && fold->over)
		fold->puts[0].flags |= HB_ENTRY_OVER;
	if (!bottom && fold->marker_ts != HB_UNSTAMPED)
	{
		if (!fold->complete)
			add_column_marker(fold);
		else if (fold->nputs == 0)
			new_entry(fold, HB_DELETE_ROW, fold->marker_ts);
	}
	if (fold->nputs > 0 && (fold->complete || bottom))
		fold->puts[fold->nputs - 1].flags |= HB_ENTRY_BASE;
}

HbHistory *
hb_fold_history(HbFold *fold)
{
	if (fold->replaying)
		return fold->history;
	if (fold->history == NULL)
		fold->history = hb_history_create(fold->layout, &fold->arena);
	hb_history_start(fold->history);
	finish_entries(fold, false);
	for (int i = 0; i < fold->nputs; i++)
		hb_history_add(fold->history, &fold->puts[i]);
	fold->replaying = true;
	return fold->history;
}

/* Where markers are retained, only one that ends the current row is simple. */
static inline bool
needs_replay(const HbFold *fold, const HbEntry *entry)
{
	if (entry->flags & HB_ENTRY_IRREGULAR)
		return true;
	return fold->layout->retentive && hb_entry_kind(entry) != HB_PUT &&
		   (fold->versions || hb_entry_kind(entry) != HB_DELETE_ROW);
}

bool
hb_fold_add(HbFold *fold, const HbEntry *entry)
{
	HbSlice ids = entry->detail;

	if (hb_entry_kind(entry) == HB_LOCK)
		return false;
	if (unlikely(fold->replaying || needs_replay(fold, entry)))
	{
		hb_history_add(hb_fold_history(fold), entry);
		return (entry->flags & HB_ENTRY_BASE) != 0;
	}

	if (hb_entry_kind(entry) == HB_PUT)
		add_put(fold, entry);
	else
		fold->marker_ts = Max(fold->marker_ts, entry->ts);
	if (hb_entry_kind(entry) == HB_DELETE_COLUMNS)
		for (int column = -1;
			 (column = hb_next_marked_column(fold->layout, &ids, column)) >= 0;)
			fold->cleared[column] = true;

	fold->whole |= (entry->flags & (HB_ENTRY_WHOLE | HB_ENTRY_BASE)) != 0;
	fold->complete = fold->versions ? (entry->flags & HB_ENTRY_BASE) != 0 : fold->whole;
	return fold->complete;
}

static void
replay_row(HbFold *fold, HbFolded *row, int64 now)
{
	int count = hb_history_read(fold->history, &HB_CURRENT_VERSIONS, now, &fold->current);
	const HbVersion *versions = fold->current;

	fold->nputs = 0;
	row->cells = new_entry(fold, HB_PUT, 0)->cells;
	for (const HbVersion *version = versions; version < versions + count; version++)
	{
		if (version->kind == HB_VERSION_ROW)
			row->marked = true;
		else
			row->cells[version->column] = version->cell;
		row->transient |= version->ttl > 0;
		row->ts = Max(row->ts, version->cell.ts);
	}
}

static void
expire_row(const HbLayout *layout, HbFolded *row, int64 now)
{
	row->marked &= !hb_is_expired(row->ts, hb_row_marker_ttl(layout), now);
	for (int i = 0; i < layout->ncolumns; i++)
		if (row->cells[i].present &&
			hb_is_expired(row->cells[i].ts,
						  hb_newest_ttl(&layout->families[layout->columns[i].family]),
						  now))
			row->cells[i].present = false;
}

HbFolded
hb_fold_row(HbFold *fold, int64 *now)
{
	const HbLayout *layout = fold->layout;
	HbFolded row = {.ts = HB_UNSTAMPED};

	if (*now == 0 && (fold->replaying || hb_layout_expires(layout)))
		*now = GetCurrentTimestamp();
	if (hb_layout_expires(layout) && hb_key_expired(layout, fold->key, *now))
		hb_fold_start(fold, fold->key);

	if (fold->replaying)
		replay_row(fold, &row, *now);
	else if (fold->nputs == 0)
		row.cells = new_entry(fold, HB_PUT, 0)->cells;
	else
	{
		row = (HbFolded){
			.cells = fold->puts[0].cells, .marked = fold->marked, .ts = fold->puts[0].ts};
		if (layout->expiring)
			expire_row(layout, &row, *now);
	}
	row.exists = row.marked || !(hb_cells_only_flags(layout, row.cells) & HB_ENTRY_HOLLOW);
	return row;
}

int64
hb_fold_ttl(const HbFold *fold, const HbFolded *row, int column)
{
	const HbVersion *version = fold->current;

	if (!row->transient || !row->cells[column].present)
		return 0;
	while (version->column != column)
		version++;
	return version->ttl;
}

/* Has anything that the fold holds outlived its family's ttl? */
static bool
has_expired(const HbFold *fold, int64 now)
{
	const HbLayout *layout = fold->layout;

	if (fold->nputs > 0 && hb_is_expired(fold->puts[0].ts, hb_row_marker_ttl(layout), now))
		return true;
	for (int i = 0; i < layout->ncolumns; i++)
	{
		const HbFamily *family = &layout->families[layout->columns[i].family];

		if (fold->kept[i] > family->min_versions &&
			hb_is_expired(fold->puts[fold->kept[i] - 1].cells[i].ts, family->ttl, now))
			return true;
	}
	return false;
}

int
hb_fold_entries(HbFold *fold, const HbPruneRule *rule, HbEntry **entries)
{
	if (fold->replaying || (fold->layout->expiring && (fold->complete || rule->bottom) &&
							has_expired(fold, rule->now)))
		return hb_history_entries(hb_fold_history(fold), rule, fold->key, entries);
	finish_entries(fold, rule->bottom);
	*entries = fold->puts;
	return fold->nputs;
}
