/*
 * overlay.c
 *		Turning the updates in newer sources into patches for a span.
 */
#include "postgres.h"

#include "store/follow.h"
#include "store/overlay.h"

/* A span ends once its patches take so much. */
#define MAX_PATCHES 8192
#define MAX_PATCH_BYTES (1024 * 1024)

/* So many updates in a row are worth starting a follower. */
#define FOLLOWED_ROWS 4

static inline bool
is_wanted(const HbOverlay *overlay, int column)
{
	return overlay->wanted == NULL || overlay->wanted[column];
}

HbOverlay *
hb_overlay_create(const HbLayout *layout, const bool *wanted, HbEntryTest sees,
				  void *sees_arg)
{
	HbOverlay *overlay = palloc0(sizeof(HbOverlay));

	overlay->patches = hb_patches_create(layout);
	overlay->layout = layout;
	overlay->wanted = wanted;
	for (int i = 0; i < layout->ncolumns; i++)
		overlay->wants_cells |= is_wanted(overlay, i);
	overlay->sees = sees;
	overlay->sees_arg = sees_arg;
	overlay->entry.cells = palloc(layout->ncolumns * sizeof(HbCell));
	overlay->vectors = palloc(layout->ncolumns * sizeof(HbOverlayVector));
	hb_fold_init(&overlay->fold, layout, false);
	return overlay;
}

void
hb_overlay_start(HbOverlay *overlay, HbCursor *base, int max_rows)
{
	hb_patches_reset(overlay->patches);
	hb_arena_reset(&overlay->fold.arena);
	overlay->base = base;
	overlay->next = base->row;
	overlay->end = base->high;
	overlay->last_key = base->block->last_key;
	if (max_rows > 0 && base->row + max_rows < base->high)
	{
		overlay->end = base->row + max_rows;
		overlay->last_key = hb_arena_copy(&overlay->fold.arena,
										  hb_cursor_key_of(base, overlay->end - 1));
	}
}

/* Leave the entry only its wanted cells.  False if it then changes nothing. */
static inline bool
narrow_entry(const HbOverlay *overlay, HbEntry *entry)
{
	bool changes = (entry->flags & (HB_ENTRY_WHOLE | HB_ENTRY_BASE)) != 0;

	for (int i = 0; i < overlay->layout->ncolumns; i++)
	{
		entry->cells[i].present &= is_wanted(overlay, i);
		changes |= entry->cells[i].present;
	}
	return changes && hb_entry_kind(entry) == HB_PUT;
}

/*
 * Fold the entries that the reader sees and cares about.  Returns NULL if there
 * are none; otherwise their cells, and whether those are the whole row.
 */
static const HbCell *
fold_updates(HbOverlay *overlay, HbCursor **cursors, int ncursors, bool *whole)
{
	HbEntry *entry = &overlay->entry;
	bool started = false;
	int64 now = 0;

	*whole = false;
	for (int i = 0; i < ncursors; i++)
	{
		while (!*whole && hb_cursor_has_entry(cursors[i]))
		{
			hb_cursor_entry(cursors[i], overlay->wanted, entry);
			if (!narrow_entry(overlay, entry) || !overlay->sees(entry, overlay->sees_arg))
				continue;
			if (!started)
				hb_fold_start(&overlay->fold, hb_cursor_key(cursors[0]));
			started = true;
			*whole = hb_fold_add(&overlay->fold, entry);
		}
	}
	return started ? hb_fold_row(&overlay->fold, &now).cells : NULL;
}

/*
 * The row that has the key, or -1.  Doubtful entries may stand for an insert
 * as well, and then the block has none, or one that is not visible.
 */
static int
find_row(HbOverlay *overlay, HbSlice key, bool doubtful)
{
	HbBlock *block = overlay->base->block;
	int row = hb_block_gallop(block, overlay->next, overlay->end, key, false);
	HbEntry writer = {.flags = HB_PUT};

	if (!doubtful)
		return row < overlay->end ? row : -1;
	if (row == overlay->end || !hb_slice_equal(hb_cursor_key_of(overlay->base, row), key))
		return -1;
	hb_block_writer(block, row, &writer);
	return overlay->sees(&writer, overlay->sees_arg) ? row : -1;
}

static inline bool
has_room(const HbOverlay *overlay)
{
	return overlay->patches->count < MAX_PATCHES &&
		   overlay->fold.arena.used < MAX_PATCH_BYTES;
}

static inline HbUpdates
classify_key(const HbOverlay *overlay, HbCursor **cursors, int ncursors)
{
	HbUpdates updates = HB_UPDATES_CELLS;

	if (hb_slice_compare(hb_cursor_key(cursors[0]), overlay->last_key) > 0 ||
		cursors[ncursors - 1]->rank <= overlay->base->rank || !has_room(overlay))
		return HB_UPDATES_NOT;
	for (int i = 0; i < ncursors && updates != HB_UPDATES_NOT; i++)
	{
		HbUpdates own = hb_cursor_updates(cursors[i]);

		updates = Max(updates, own);
	}
	return updates;
}

bool
hb_overlay_add(HbOverlay *overlay, HbCursor **cursors, int ncursors)
{
	HbUpdates updates = classify_key(overlay, cursors, ncursors);
	const HbCell *cells = NULL;
	bool whole = false;
	int row;

	if (updates == HB_UPDATES_NOT)
		return false;
	if (overlay->wants_cells)
		cells = fold_updates(overlay, cursors, ncursors, &whole);
	if (cells == NULL && updates == HB_UPDATES_CELLS)
		return true;

	row = find_row(overlay, hb_cursor_key(cursors[0]), updates == HB_UPDATES_ROW);
	if (row < 0)
	{
		for (int i = 0; i < ncursors; i++)
			hb_cursor_reread(cursors[i]);
		return false;
	}
	overlay->next = row + 1;
	for (int i = 0; cells && i < overlay->layout->ncolumns; i++)
		if (cells[i].present || (whole && is_wanted(overlay, i)))
			*hb_patches_add(overlay->patches, row, i) = cells[i];
	return true;
}

static inline bool
has_value(const HbVector *vector, int row)
{
	return vector->present == NULL || vector->present[row];
}

static inline bool
has_wanted_value(const HbOverlay *overlay, int row)
{
	for (int i = 0; i < overlay->nvectors; i++)
		if (has_value(overlay->vectors[i].vector, row))
			return true;
	return false;
}

/* find_row, for a row of the cursor's block.  The follower may be NULL. */
static inline int
follow_row(HbOverlay *overlay, HbFollower *follower, HbCursor *cursor, int from)
{
	int row =
		follower ? hb_follow(follower, from, overlay->next, overlay->end) : overlay->end;
	HbSlice key;

	if (row < overlay->end)
		return row;
	key = hb_cursor_key_of(cursor, from);
	return hb_slice_compare(key, overlay->last_key) > 0 ? -1 :
														  find_row(overlay, key, false);
}

/* Make patches of a row of the cursor's block.  False if the span has to end before it. */
static inline bool
add_row(HbOverlay *overlay, HbFollower *follower, HbCursor *cursor, int from)
{
	int row = has_room(overlay) ? follow_row(overlay, follower, cursor, from) : -1;

	if (row < 0)
		return false;
	overlay->next = row + 1;
	for (int i = 0; i < overlay->nvectors; i++)
	{
		const HbVector *vector = overlay->vectors[i].vector;
		int column = overlay->vectors[i].column;
		HbCell *cell;

		if (!has_value(vector, from))
			continue;
		cell = hb_patches_add(overlay->patches, row, column);
		cell->present = true;
		if (overlay->layout->columns[column].type == HB_NUMBER)
			cell->num = vector->nums[from];
		else
			cell->bytes = hb_arena_copy(&overlay->fold.arena, vector->slices[from]);
	}
	return true;
}

/* Decode the keys and the wanted columns of the cursor's block, and return its flags. */
static const HbVector *
decode_updates(HbOverlay *overlay, HbCursor *cursor)
{
	const HbLayout *layout = overlay->layout;

	hb_block_set_window(cursor->block, cursor->low, cursor->high);
	for (int i = 0; i < layout->nparts; i++)
		hb_block_vector(cursor->block, i);
	overlay->nvectors = 0;
	for (int i = 0; i < layout->ncolumns; i++)
		if (is_wanted(overlay, i))
			overlay->vectors[overlay->nvectors++] =
				(HbOverlayVector){hb_block_vector(cursor->block, layout->nparts + i), i};
	return hb_block_vector(cursor->block, hb_system_slot(layout, HB_SLOT_FLAGS));
}

/* A key has one entry in a plain block, so there is nothing to fold. */
int
hb_overlay_add_rows(HbOverlay *overlay, HbCursor *cursor, int count)
{
	uint32 kind = hb_block_flags(cursor->block, cursor->row);
	HbEntry writer = {.flags = HB_PUT};
	const HbVector *flags;
	HbFollower follower;
	bool follows;
	bool uniform = false;
	bool visible = false;
	int row = cursor->row;

	if (hb_slice_compare(hb_cursor_key(cursor), overlay->last_key) > 0 ||
		hb_cursor_updates(cursor) != HB_UPDATES_CELLS ||
		(kind & (HB_ENTRY_WHOLE | HB_ENTRY_BASE)))
		return 0;
	flags = decode_updates(overlay, cursor);
	follows = count >= FOLLOWED_ROWS &&
			  hb_follow_start(&follower, cursor->block, overlay->base->block);
	for (; row < cursor->row + count && has_value(flags, row) && flags->nums[row] == kind;
		 row++)
	{
		if (!has_wanted_value(overlay, row))
			continue;
		if (!uniform)
		{
			uniform = hb_block_writer(cursor->block, row, &writer);
			visible = overlay->sees(&writer, overlay->sees_arg);
		}
		if (visible && !add_row(overlay, follows ? &follower : NULL, cursor, row))
			break;
	}
	return row - cursor->row;
}
