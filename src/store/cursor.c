/*
 * cursor.c
 *		A position among the keys of one source: a memstore or a run.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "store/cursor.h"
#include "store/index.h"

/* Entries are scattered over memory, so ask for them some keys early. */
#define PREFETCH_NODES 8

/* Once so many of a block's entries were read singly, more are likely to be. */
#define DECODE_AFTER 64

/* hb_cursor_updates gives up on a key with more entries. */
#define MAX_UPDATES 8

/* Go to the next of the keys that were fetched. */
static bool
land_on_node(HbCursor *cursor)
{
	const HbCourse *course = cursor->course;
	const HbMemNode *node;

	if (cursor->position == cursor->nnodes)
		return false;
	node = cursor->nodes[cursor->position++];
	if (cursor->position + PREFETCH_NODES < cursor->nnodes)
	{
		__builtin_prefetch(cursor->nodes[cursor->position + PREFETCH_NODES]);
		__builtin_prefetch(
			(const char *) cursor->nodes[cursor->position + PREFETCH_NODES] + 64);
	}
	cursor->unread = cursor->newest = node->newest;
	cursor->key = hb_record_key(cursor->newest->record);
	return course->backward ? hb_slice_compare(cursor->key, course->range.start) >= 0 :
							  hb_before_stop(cursor->key, course->range.stop);
}

static bool
fetch_nodes(HbCursor *cursor, HbSlice key, HbMemstoreSeek how)
{
	cursor->position = 0;
	if (cursor->course->point)
		cursor->nnodes =
			(cursor->nodes[0] = hb_memstore_find(cursor->memstore, key)) != NULL;
	else
		cursor->nnodes = hb_memstore_seek(cursor->memstore, key, how, cursor->nodes);
	return land_on_node(cursor);
}

/*
 * Does the open block hold nothing but expired rows?  Older entries for its
 * keys have then expired too, so it has nothing to hide either.
 */
static bool
is_expired(HbCursor *cursor, int blockno)
{
	const HbCourse *course = cursor->course;
	FullTransactionId newest = cursor->run->head.newest_xid;

	cursor->expiry = HB_NONE_EXPIRED;
	if (course->now == 0)
		return false;
	cursor->expiry = hb_block_expiry(cursor->block->rel, course->layout, cursor->run,
									 blockno, course->now);
	return cursor->expiry == HB_ALL_EXPIRED && cursor->block->plain &&
		   (!FullTransactionIdIsValid(course->horizon) ||
			FullTransactionIdPrecedes(newest, course->horizon));
}

/*
 * The row of a plain block that has this key, or -1.  A writer mostly looks up
 * the row that its scan has just found, or the one after the last it wrote.
 */
static int
find_row(HbBlock *block, HbSlice key)
{
	static uint64 last_run;
	static int last_block;
	static int last_row;

	if (last_run == block->run_id && last_block == block->number)
		for (int row = last_row; row < Min(last_row + 2, block->nrows); row++)
			if (hb_slice_equal(hb_block_key(block, row), key))
				return last_row = row;

	last_row = hb_block_search(block, 0, block->nrows - 1, key);
	last_run = block->run_id;
	last_block = block->number;
	return hb_slice_equal(hb_block_key(block, last_row), key) ? last_row : -1;
}

/* Find the open block's rows that are in the range.  Its bounds often tell. */
static void
find_window(HbCursor *cursor)
{
	const HbRange *range = &cursor->course->range;
	HbBlock *block = cursor->block;

	if (cursor->course->point && block->plain)
	{
		int row = find_row(block, range->start);

		cursor->low = Max(row, 0);
		cursor->high = row + 1;
		return;
	}
	cursor->low = 0;
	cursor->high = block->nrows;
	if (hb_slice_compare(block->first_key, range->start) < 0)
		cursor->low = hb_block_search(block, 1, block->nrows - 1, range->start);
	if (!hb_before_stop(block->last_key, range->stop))
		cursor->high =
			hb_block_gallop(block, cursor->low, block->nrows - 1, range->stop, false);
}

/* Open a block; false if it has no rows in the range. */
static bool
enter_block(HbCursor *cursor, int blockno)
{
	const HbCourse *course = cursor->course;
	const HbRange *range = &course->range;
	HbBlock *block = cursor->block;

	for (;; blockno += course->backward ? -1 : 1)
	{
		if (blockno < 0 || blockno >= (int) cursor->run->head.nblocks)
			return false;
		CHECK_FOR_INTERRUPTS();
		hb_block_open(block, cursor->run, blockno);
		if (!hb_before_stop(block->first_key, range->stop) ||
			hb_slice_compare(block->last_key, range->start) < 0)
			return false;
		if (!is_expired(cursor, blockno))
			break;
	}
	cursor->blockno = blockno;
	cursor->nread = 0;
	find_window(cursor);
	if (cursor->low == cursor->high)
		return false;

	if (course->eager)
	{
		hb_block_set_window(block, cursor->low, cursor->high);
		hb_block_decode_all(block, NULL);
	}
	return true;
}

/* Move by some entries, at most to the nearest one of the next block. */
static inline bool
move(HbCursor *cursor, int delta)
{
	cursor->row += delta;
	if (cursor->row >= cursor->high)
	{
		if (cursor->high < cursor->block->nrows ||
			!enter_block(cursor, cursor->blockno + 1))
			return false;
		cursor->row = cursor->low;
	}
	else if (cursor->row < cursor->low)
	{
		if (cursor->low > 0 || !enter_block(cursor, cursor->blockno - 1))
			return false;
		cursor->row = cursor->high - 1;
	}
	return true;
}

static inline bool
has_flag(HbCursor *cursor, uint32 flag)
{
	return !cursor->block->plain && (hb_block_flags(cursor->block, cursor->row) & flag);
}

/* Move to the newest entry of this key, or with delta 1 to its oldest. */
static inline void
move_within_key(HbCursor *cursor, int delta)
{
	while (has_flag(cursor, delta < 0 ? HB_ENTRY_FOLLOWS : HB_ENTRY_FOLLOWED))
		if (!move(cursor, delta))
			hb_file_corrupted(cursor->block->rel, &cursor->run->files[0], 0, "store file");
}

static bool
start_run(HbCursor *cursor)
{
	const HbRange *range = &cursor->course->range;
	Relation rel = cursor->block->rel;
	int last = (int) cursor->run->head.nblocks - 1;

	if (!cursor->course->backward)
	{
		if (!enter_block(cursor, hb_run_search(rel, cursor->run, range->start)))
			return false;
		cursor->row = cursor->low;
		return true;
	}

	/* The block that the stop falls in may hold only later keys. */
	if (range->stop.data)
		last = Min(last, hb_run_search(rel, cursor->run, range->stop));
	if (!enter_block(cursor, last) && !enter_block(cursor, last - 1))
		return false;
	cursor->row = cursor->high - 1;
	move_within_key(cursor, -1);
	return true;
}

bool
hb_cursor_start(HbCursor *cursor)
{
	const HbCourse *course = cursor->course;

	cursor->key.data = NULL;
	cursor->reading = false;
	if (cursor->run)
		return start_run(cursor);
	if (course->backward)
		return fetch_nodes(cursor, course->range.stop, HB_BEFORE);
	return fetch_nodes(cursor, course->range.start, HB_AT_OR_AFTER);
}

bool
hb_cursor_advance(HbCursor *cursor, int count)
{
	int direction = cursor->course->backward ? -1 : 1;

	if (cursor->run == NULL && cursor->position < cursor->nnodes)
		return land_on_node(cursor);
	if (cursor->run == NULL)
		return fetch_nodes(cursor, cursor->key, direction < 0 ? HB_BEFORE : HB_AFTER);

	cursor->key.data = NULL;
	cursor->reading = false;
	move_within_key(cursor, direction);
	if (!move(cursor, direction * count))
		return false;
	if (direction < 0)
		move_within_key(cursor, -1);
	return true;
}

void
hb_cursor_leap(HbCursor *cursor, int blockno)
{
	if (!enter_block(cursor, blockno))
		hb_file_corrupted(cursor->block->rel, &cursor->run->files[0], 0, "store file");
	cursor->row = cursor->high - 1;
	cursor->key.data = NULL;
	cursor->reading = false;
}

HbSlice
hb_cursor_key(HbCursor *cursor)
{
	if (cursor->key.data == NULL)
		cursor->key = hb_block_key(cursor->block, cursor->row);
	return cursor->key;
}

HbSlice
hb_cursor_key_of(HbCursor *cursor, int row)
{
	cursor->key.data = NULL;
	return hb_block_key(cursor->block, row);
}

bool
hb_cursor_has_entry(HbCursor *cursor)
{
	if (cursor->run == NULL)
		return cursor->unread != NULL;
	return !cursor->reading || has_flag(cursor, HB_ENTRY_FOLLOWED);
}

void
hb_cursor_entry(HbCursor *cursor, const bool *wanted, HbEntry *entry)
{
	if (cursor->run == NULL)
	{
		hb_record_unpack(cursor->course->layout, cursor->unread->record,
						 &cursor->unread->stamp, entry);
		cursor->unread = cursor->unread->older;
		return;
	}
	if (cursor->reading && !move(cursor, 1))
		hb_file_corrupted(cursor->block->rel, &cursor->run->files[0], 0, "store file");
	cursor->reading = true;
	if (++cursor->nread == DECODE_AFTER)
	{
		hb_block_set_window(cursor->block, cursor->low, cursor->high);
		hb_block_decode_all(cursor->block, wanted);
	}
	hb_block_entry(cursor->block, cursor->row, wanted, entry);
	entry->flags &= ~(HB_ENTRY_FOLLOWS | HB_ENTRY_FOLLOWED);
}

void
hb_cursor_reread(HbCursor *cursor)
{
	cursor->unread = cursor->newest;
	cursor->reading = false;
}

static inline HbUpdates
classify_entry(uint32 flags)
{
	if ((flags & HB_ENTRY_KIND_MASK) == HB_LOCK && !(flags & HB_ENTRY_FOLLOWED))
		return HB_UPDATES_CELLS;
	if ((flags & (HB_ENTRY_NOT_PLAIN | HB_ENTRY_CELLS_ONLY | HB_ENTRY_FOLLOWED)) ||
		!(flags & HB_ENTRY_WEAK))
		return HB_UPDATES_NOT;
	return (flags & HB_ENTRY_OVER) ? HB_UPDATES_CELLS : HB_UPDATES_ROW;
}

HbUpdates
hb_cursor_updates(HbCursor *cursor)
{
	HbUpdates updates = HB_UPDATES_CELLS;
	int count = 0;

	if (cursor->run)
		return classify_entry(hb_block_flags(cursor->block, cursor->row));
	for (const HbMemEntry *entry = cursor->newest; entry; entry = entry->older)
	{
		HbUpdates own = classify_entry(hb_record_flags(entry->record));

		if (own == HB_UPDATES_NOT || ++count > MAX_UPDATES)
			return HB_UPDATES_NOT;
		updates = Max(updates, own);
	}
	return updates;
}

/* The rows from the cursor's on that come before limit. */
static int
count_before(HbCursor *cursor, const HbSlice *limit)
{
	HbBlock *block = cursor->block;
	int row = cursor->row;
	int first;

	if (!cursor->course->backward)
	{
		if (limit == NULL || hb_slice_compare(block->last_key, *limit) < 0)
			return cursor->high - row;
		return hb_block_gallop(block, row + 1, cursor->high, *limit, false) - row;
	}
	if (limit == NULL || hb_slice_compare(block->first_key, *limit) > 0)
		return row + 1 - cursor->low;

	first = hb_block_gallop(block, cursor->low, row, *limit, true);
	if (first < row && hb_slice_equal(hb_cursor_key_of(cursor, first), *limit))
		first++;
	return row + 1 - first;
}

int
hb_cursor_span(HbCursor *cursor, const HbSlice *limit)
{
	const uint32 mask = HB_ENTRY_NOT_PLAIN | HB_ENTRY_FOLLOWS | HB_ENTRY_FOLLOWED;
	int direction = cursor->course->backward ? -1 : 1;
	int count;

	if (cursor->run == NULL || cursor->expiry >= HB_CELLS_EXPIRED || has_flag(cursor, mask))
		return 0;
	count = count_before(cursor, limit);
	for (int i = 1; i < count && !cursor->block->plain; i++)
		if ((hb_block_flags(cursor->block, cursor->row + direction * i) & mask) != HB_PUT)
			return i;
	return count;
}
