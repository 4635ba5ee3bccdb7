/*
 * fold.c
 *		What the entries of one key amount to.
 *
 * A row's timestamps rise with its entries, so a cell that is not older than
 * the last version kept can only be that version, restated.
 */
#include "postgres.h"

#include "access/transam.h"
#include "store/fold.h"

bool
hb_single_version(const HbLayout *layout)
{
	for (int i = 0; i < layout->nfamilies; i++)
		if (layout->families[i].versions > 1)
			return false;
	return true;
}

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
hb_fold_init(HbFold *fold, const HbLayout *layout, const bool *wanted, bool versions)
{
	memset(fold, 0, sizeof(*fold));
	fold->layout = layout;
	fold->wanted = wanted;
	fold->versions = versions && !hb_single_version(layout);
	fold->puts = palloc(0);
	fold->kept = palloc(layout->ncolumns * sizeof(int));
	fold->cleared = palloc(layout->ncolumns);
	hb_arena_init(&fold->arena);
}

void
hb_fold_start(HbFold *fold, HbSlice key)
{
	fold->key = key;
	fold->nputs = 0;
	fold->whole = fold->complete = false;
	fold->marker_ts = HB_UNSTAMPED;
	memset(fold->kept, 0, fold->layout->ncolumns * sizeof(int));
	memset(fold->cleared, false, fold->layout->ncolumns);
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
	*entry = (HbEntry){.key = fold->key, .flags = kind, .xid = FrozenTransactionId, .ts = ts, .cells = entry->cells};
	for (int i = 0; i < ncolumns; i++)
		entry->cells[i].present = false;
	return entry;
}

static void
add_put(HbFold *fold, const HbEntry *entry)
{
	const HbLayout *layout = fold->layout;

	if (fold->nputs == 0)
		new_entry(fold, HB_PUT, entry->ts);
	for (int i = 0; i < layout->ncolumns; i++)
	{
		const HbCell *cell = &entry->cells[i];
		int kept = fold->kept[i];
		HbEntry *put;

		if (!cell->present || fold->cleared[i] || (fold->wanted && !fold->wanted[i]))
			continue;
		if (kept > 0 &&
			(!fold->versions || kept >= layout->families[layout->columns[i].family].versions ||
			 cell->ts >= fold->puts[kept - 1].cells[i].ts))
			continue;

		put = kept < fold->nputs ? &fold->puts[kept] : new_entry(fold, HB_PUT, cell->ts);
		put->ts = Max(put->ts, cell->ts);
		put->cells[i] = *cell;
		if (layout->columns[i].type == HB_BYTES)
			put->cells[i].bytes = hb_arena_copy(&fold->arena, cell->bytes);
		fold->kept[i]++;
	}
}

static void
clear_columns(HbFold *fold, HbSlice ids)
{
	const HbLayout *layout = fold->layout;
	int column = 0;

	for (uint32 offset = 0; offset < ids.len; offset += sizeof(int16))
	{
		int16 id;

		memcpy(&id, ids.data + offset, sizeof(id));
		while (column < layout->ncolumns && layout->columns[column].id < id)
			column++;
		if (column < layout->ncolumns && layout->columns[column].id == id)
			fold->cleared[column] = true;
	}
}

bool
hb_fold_add(HbFold *fold, const HbEntry *entry)
{
	switch (hb_entry_kind(entry))
	{
		case HB_PUT:
			add_put(fold, entry);
			break;
		case HB_DELETE_COLUMNS:
			clear_columns(fold, entry->detail);
			fold->marker_ts = Max(fold->marker_ts, entry->ts);
			break;
		case HB_DELETE_ROW:
			fold->marker_ts = Max(fold->marker_ts, entry->ts);
			break;
		case HB_LOCK:
			break;
	}
	fold->whole |= (entry->flags & (HB_ENTRY_WHOLE | HB_ENTRY_BASE)) != 0;
	fold->complete = fold->versions ? (entry->flags & HB_ENTRY_BASE) != 0 : fold->whole;
	return fold->complete;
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

int
hb_fold_finish(HbFold *fold, bool bottom)
{
	if (fold->nputs > 0 && (fold->whole || bottom))
		fold->puts[0].flags |= HB_ENTRY_WHOLE;
	if (!bottom && fold->marker_ts != HB_UNSTAMPED)
	{
		if (!fold->complete)
			add_column_marker(fold);
		else if (fold->nputs == 0)
			new_entry(fold, HB_DELETE_ROW, fold->marker_ts);
	}
	if (fold->nputs > 0 && (fold->complete || bottom))
		fold->puts[fold->nputs - 1].flags |= HB_ENTRY_BASE;
	return fold->nputs;
}
