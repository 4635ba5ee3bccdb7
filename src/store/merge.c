/*
 * merge.c
 *		The one merge, which serves scans, lookups, flush and compaction.
 *
 * A region has few sources, so its cursors are kept sorted by insertion.  They
 * move only when the next step is asked for, which keeps the last one valid.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "store/bloom.h"
#include "store/index.h"
#include "store/merge.h"

/*
 * A bloom filter only costs time while the keys that are sought exist.  So a
 * backend leaves out that of a run in which it has found so many in a row.
 */
#define TRUSTED_STREAK 32

#define MIN_SPAN_LIMIT 16

typedef struct Streak
{
	uint64 run_id;
	uint8 count;
} Streak;

static Streak streaks[256]; /* by the low byte of a run's id */

static inline uint8 *
streak_of(const HbRun *run)
{
	Streak *streak = &streaks[(uint8) run->head.id];

	if (streak->run_id != run->head.id)
		*streak = (Streak){run->head.id};
	return &streak->count;
}

HbMerge *
hb_merge_create(Relation rel, const HbLayout *layout, bool eager)
{
	HbMerge *merge = palloc0(sizeof(HbMerge));

	merge->rel = rel;
	merge->context = CurrentMemoryContext;
	merge->course.layout = layout;
	merge->course.eager = eager;
	merge->entry.cells = palloc(layout->ncolumns * sizeof(HbCell));
	merge->cursors = palloc(0);
	initStringInfo(&merge->key);
	return merge;
}

/* The whole key or leading part that the range is confined to, if any. */
static HbSlice
find_bloom_key(const HbMerge *merge)
{
	const HbLayout *layout = merge->course.layout;
	const HbRange *range = &merge->course.range;
	int len;

	if (merge->course.point)
		return range->start;
	if (layout->nparts > 1 && range->start.len > 0 &&
		(len = hb_key_prefix_length(layout, range->start, 1)) > 0 &&
		hb_stays_in_prefix(hb_slice(range->start.data, len), range->stop))
		return hb_slice(range->start.data, len);
	return hb_slice(NULL, 0);
}

/* Find the number or rank of the last part of the one key that is wanted. */
static bool
find_last_part(HbMerge *merge)
{
	const HbLayout *layout = merge->course.layout;
	const HbKeyPart *part = &layout->parts[layout->nparts - 1];
	HbSlice key = merge->course.range.start;
	int offset;

	if (!merge->course.point || layout->nparts == 1 ||
		(offset = hb_key_prefix_length(layout, key, layout->nparts - 1)) <= 0)
		return false;
	key = hb_slice(key.data + offset, key.len - offset);
	if (part->shape != HB_PART_NUMBER)
		merge->last_part = hb_slice_rank(key);
	else if (key.len == part->width)
		merge->last_part = hb_part_read_number(key.data, part->width);
	else
		return false;
	return true;
}

static inline void
forget_deferred(HbMerge *merge)
{
	if (merge->deferred != NIL)
		list_free(merge->deferred);
	merge->deferred = NIL;
}

void
hb_merge_start(HbMerge *merge, const HbRange *range, bool backward)
{
	merge->course.range = *range;
	merge->course.point = hb_range_is_point(range);
	merge->course.backward = backward && !merge->course.point;
	merge->bloom_key = find_bloom_key(merge);
	merge->hashed = false;
	merge->has_last_part = find_last_part(merge);
	merge->nactive = merge->ntaken = merge->left_out = 0;
	forget_deferred(merge);
}

static inline bool
yields_before(const HbMerge *merge, HbCursor *a, HbCursor *b)
{
	int order =
		merge->course.point ? 0 : hb_slice_compare(hb_cursor_key(a), hb_cursor_key(b));

	if (order == 0)
		return a->rank > b->rank;
	return (order < 0) != merge->course.backward;
}

static inline void
swap_cursors(HbMerge *merge, int i, int j)
{
	HbCursor *cursor = merge->cursors[i];

	merge->cursors[i] = merge->cursors[j];
	merge->cursors[j] = cursor;
}

/* An idle cursor; if there is one, that which was last in this run. */
static HbCursor *
take_cursor(HbMerge *merge, const HbRun *run)
{
	int chosen = merge->ncursors;

	for (int i = merge->nactive; i < merge->ncursors; i++)
	{
		const HbBlock *block = merge->cursors[i]->block;

		if ((block != NULL) != (run != NULL))
			continue;
		chosen = i;
		if (run == NULL || block->run_id == run->head.id)
			break;
	}
	if (chosen == merge->ncursors)
	{
		MemoryContext old = MemoryContextSwitchTo(merge->context);
		HbCursor *cursor = palloc0(sizeof(HbCursor));

		cursor->course = &merge->course;
		if (run)
			cursor->block = hb_block_create(merge->rel, merge->course.layout);
		else
			cursor->nodes = palloc(HB_MEMSTORE_FANOUT * sizeof(HbMemNode *));
		merge->cursors = repalloc(merge->cursors, (chosen + 1) * sizeof(HbCursor *));
		merge->cursors[merge->ncursors++] = cursor;
		MemoryContextSwitchTo(old);
	}
	swap_cursors(merge, chosen, merge->nactive);
	return merge->cursors[merge->nactive];
}

/* Start the cursor that was just taken, and sort it in. */
static bool
activate_cursor(HbMerge *merge)
{
	if (!hb_cursor_start(merge->cursors[merge->nactive]))
		return false;
	for (int i = merge->nactive++;
		 i > 0 && yields_before(merge, merge->cursors[i], merge->cursors[i - 1]); i--)
		swap_cursors(merge, i, i - 1);
	return true;
}

static bool
passes_bloom(HbMerge *merge, const HbRun *run)
{
	if (!merge->hashed)
		merge->bloom_hash = hb_bloom_hash(merge->bloom_key);
	merge->hashed = true;
	if (!hb_bloom_test(merge->rel, merge->course.layout, run, merge->course.range.start,
					   merge->bloom_hash))
		return false;
	if (!merge->by_column || !merge->course.point ||
		hb_bloom_test_columns(merge->rel, merge->course.layout, run, merge->bloom_key,
							  merge->bloom_hash, merge->wanted))
		return true;
	merge->left_out++;
	return false;
}

static bool
start_in_run(HbMerge *merge, const HbRun *run)
{
	HbCursor *cursor = take_cursor(merge, run);

	cursor->run = run;
	merge->hints.wanted = merge->wanted;
	cursor->block->hints = &merge->hints;
	cursor->block->presence = merge->presence;
	cursor->block->rewriting = merge->rewriting;
	cursor->rank = run->head.rank;
	return activate_cursor(merge);
}

static void
add_run(HbMerge *merge, const HbRun *run)
{
	uint8 *streak = streak_of(run);

	if (!hb_run_overlaps(run, &merge->course.range))
		return;
	if (merge->has_last_part && (merge->last_part < run->head.last_part_min ||
								 merge->last_part > run->head.last_part_max))
		return;

	if (merge->bloom_key.data == NULL)
		start_in_run(merge, run);
	else if ((*streak < TRUSTED_STREAK || merge->by_column) && !passes_bloom(merge, run))
	{
		merge->bloom_skips++;
		*streak = 0;
	}
	else
		*streak = start_in_run(merge, run) ? Min(*streak + 1, TRUSTED_STREAK) : 0;
}

/* Once a memstore has the one key that is wanted, older runs may not be needed. */
void
hb_merge_add_run(HbMerge *merge, const HbRun *run)
{
	const HbCursor *oldest = merge->nactive > 0 ? merge->cursors[merge->nactive - 1] : NULL;

	if (merge->course.point && oldest && oldest->memstore && run->head.rank < oldest->rank)
	{
		MemoryContext old = MemoryContextSwitchTo(merge->context);

		merge->deferred = lappend(merge->deferred, unconstify(HbRun *, run));
		MemoryContextSwitchTo(old);
	}
	else
		add_run(merge, run);
}

void
hb_merge_add_memstore(HbMerge *merge, const HbMemstore *memstore, uint64 rank)
{
	HbCursor *cursor = take_cursor(merge, NULL);

	cursor->memstore = memstore;
	cursor->rank = rank;
	activate_cursor(merge);
}

void
hb_merge_add_entry(HbMerge *merge, const HbMemEntry *entry)
{
	HbCursor *cursor = take_cursor(merge, NULL);

	Assert(merge->course.point);
	cursor->memstore = NULL;
	cursor->rank = 0;
	cursor->unread = cursor->newest = entry;
	merge->nactive++;
}

/* Move some cursors past so many keys each, and sort them in or out. */
static inline void
advance_cursors(HbMerge *merge, int first, int ncursors, int nkeys)
{
	while (ncursors > 0)
	{
		int i = first + --ncursors;
		bool more = !merge->course.point && hb_cursor_advance(merge->cursors[i], nkeys);

		for (; i + 1 < merge->nactive; i++)
		{
			if (more && yields_before(merge, merge->cursors[i], merge->cursors[i + 1]))
				break;
			swap_cursors(merge, i, i + 1);
		}
		if (!more)
			merge->nactive--;
	}
}

/* How many cursors, from this one on, stand on its key. */
static inline int
count_ties(HbMerge *merge, int first)
{
	HbCursor **cursors = merge->cursors;
	int end = first + 1;

	while (end < merge->nactive &&
		   hb_slice_equal(hb_cursor_key(cursors[first]), hb_cursor_key(cursors[end])))
		end++;
	return end - first;
}

/* A block's large values would not fit in memory together. */
static inline bool
can_span(const HbMerge *merge, const HbCursor *cursor)
{
	return cursor->run != NULL && !hb_block_has_blobs(cursor->block, merge->wanted);
}

/* hb_cursor_span, up to the key of the cursor that comes after. */
static inline int
span_before(HbMerge *merge, int position)
{
	HbSlice limit;

	if (position + 1 == merge->nactive)
		return hb_cursor_span(merge->cursors[position], NULL);
	limit = hb_cursor_key(merge->cursors[position + 1]);
	return hb_cursor_span(merge->cursors[position], &limit);
}

/* The most rows that the first cursor's span should have.  The reader may stop soon. */
static int
span_limit(const HbMerge *merge)
{
	if (merge->yielded < merge->expected)
		return (int) (merge->expected - merge->yielded);
	if (merge->expected == 0 &&
		!hb_block_has_strip(merge->cursors[0]->block, merge->wanted))
		return HB_BLOCK_ROWS;
	return (int) Min(Max(2 * merge->yielded, MIN_SPAN_LIMIT), HB_BLOCK_ROWS);
}

/* Take in the updates that come next for the first cursor's block; false if none do. */
static bool
overlay_updates(HbMerge *merge)
{
	HbCursor **newer = merge->cursors + 1;
	int nkeys = 0;

	if (merge->overlay == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(merge->context);

		merge->overlay = hb_overlay_create(merge->course.layout, merge->wanted, merge->sees,
										   merge->sees_arg);
		MemoryContextSwitchTo(old);
	}
	hb_overlay_start(merge->overlay, merge->cursors[0], span_limit(merge));
	for (; merge->nactive > 1; nkeys++)
	{
		int nnewer = count_ties(merge, 1);
		int count = 0;

		if (nnewer == 1 && hb_overlay_ignores(merge->overlay, newer[0]))
			count = span_before(merge, 1);
		else if (nnewer == 1 && hb_overlay_takes_rows(merge->overlay, newer[0]))
			count = hb_overlay_add_rows(merge->overlay, newer[0], span_before(merge, 1));
		if (count == 0 && !hb_overlay_add(merge->overlay, newer, nnewer))
			break;
		merge->memstore_keys += newer[0]->memstore != NULL;
		advance_cursors(merge, 1, nnewer, Max(count, 1));
	}
	return nkeys > 0;
}

/*
 * Make the oldest source of the current key the first, if the next key of the
 * others is an update to it.
 */
static bool
start_overlay(HbMerge *merge)
{
	int oldest = merge->ntaken - 1;
	const HbCursor *base = merge->cursors[oldest];

	if (merge->sees == NULL || merge->nactive == 1 || merge->course.backward ||
		!can_span(merge, base) || !base->block->plain)
		return false;
	for (int i = oldest; i > 0; i--)
		swap_cursors(merge, i, i - 1);
	if (overlay_updates(merge))
		return true;
	for (int i = 0; i < oldest; i++)
		swap_cursors(merge, i, i + 1);
	return false;
}

static bool
take_span(HbMerge *merge)
{
	bool overlaid = start_overlay(merge);
	HbCursor *cursor = merge->cursors[0];
	int count;
	int limit;
	int first;

	if (!overlaid && (merge->ntaken > 1 || !can_span(merge, cursor)))
		return false;
	count = span_before(merge, 0);
	if (count == 0)
		return false;

	limit = span_limit(merge);
	count = Min(count, limit);
	first = merge->course.backward ? cursor->row + 1 - count : cursor->row;
	if (limit < HB_BLOCK_ROWS)
		hb_block_set_window(cursor->block, first, first + count);
	else
		hb_block_set_window(cursor->block, cursor->low, cursor->high);
	merge->yielded += count;

	merge->span = (HbBatch){
		.first = first,
		.count = count,
		.whole = count == cursor->block->nrows,
		.block = cursor->block,
		.patches = overlaid ? merge->overlay->patches : NULL,
	};
	merge->span_expiry = cursor->expiry;
	merge->ntaken = 1;
	merge->taken_by = count;
	return true;
}

HbMergeStep
hb_merge_next(HbMerge *merge)
{
	HbCursor **cursors = merge->cursors;
	HbSlice key;

	CHECK_FOR_INTERRUPTS();
	advance_cursors(merge, 0, merge->ntaken, merge->taken_by);
	merge->ntaken = 0;
	if (merge->nactive == 0)
		return HB_MERGE_END;
	merge->ntaken = merge->course.point ? merge->nactive : count_ties(merge, 0);

	/* For one row, decoding vectors is not worth it. */
	if (merge->spans && !merge->course.point && take_span(merge))
		return HB_MERGE_SPAN;

	key = merge->course.point ? merge->course.range.start : hb_cursor_key(cursors[0]);
	if (!merge->course.point && cursors[0]->run)
	{
		/* Reading its entries may take the cursor to another block. */
		merge->key.len = 0;
		appendBinaryStringInfoNT(&merge->key, key.data, (int) key.len);
		key.data = merge->key.data;
	}
	merge->entry.key = key;
	merge->memstore_keys += cursors[0]->memstore != NULL;
	merge->yielded++;
	merge->taken_by = 1;
	merge->reading = 0;
	return HB_MERGE_KEY;
}

/* As hb_block_writer, but for a group.  False also if it has several writers. */
static bool
sees_group(const HbMerge *merge, const HbRun *run, const HbIndex *root,
		   const HbIndexItem *group)
{
	const HbLayout *layout = merge->course.layout;
	const HbVectorInfo *xids = hb_item_vector(
		root, group, hb_slot_tag(layout, hb_system_slot(layout, HB_SLOT_XID)));
	const HbVectorInfo *cids = hb_item_vector(
		root, group, hb_slot_tag(layout, hb_system_slot(layout, HB_SLOT_CID)));
	int64 unfrozen = (int64) run->head.oldest_xid.value;

	if (unfrozen == 0 || xids == NULL || xids->max < unfrozen)
		return true;
	return xids->min == xids->max && cids != NULL && cids->min == cids->max &&
		   merge->sees(&(HbEntry){.flags = HB_PUT,
								  .xid = (TransactionId) xids->min,
								  .cid = (CommandId) cids->min},
					   merge->sees_arg);
}

int64
hb_merge_count_ahead(HbMerge *merge)
{
	HbCursor *cursor = merge->ntaken == 1 ? merge->cursors[0] : NULL;
	HbSlice stop = merge->course.range.stop;
	const HbIndex *root;
	int64 rows = 0;
	uint32 next;

	if (cursor == NULL || cursor->run == NULL || merge->sees == NULL ||
		merge->course.backward || merge->course.point ||
		(cursor->blockno + 1) % HB_GROUP_BLOCKS != 0 || !cursor->block->plain ||
		cursor->row + merge->taken_by != cursor->block->nrows)
		return 0;
	if (merge->nactive > 1)
		stop = hb_cursor_key(merge->cursors[1]);

	root = hb_run_root(merge->rel, cursor->run);
	for (next = cursor->blockno / HB_GROUP_BLOCKS + 1; next < root->nitems; next++)
	{
		const HbIndexItem *group = &root->items[next];

		if (!group->plain || !hb_before_stop(hb_item_last_key(root, group), stop) ||
			!sees_group(merge, cursor->run, root, group))
			break;
		rows += group->nrows;
	}
	if (rows > 0)
	{
		hb_cursor_leap(cursor,
					   (int) Min(next * HB_GROUP_BLOCKS, cursor->run->head.nblocks) - 1);
		merge->taken_by = 1;
	}
	return rows;
}

bool
hb_merge_has_entry(HbMerge *merge)
{
	while (merge->reading < merge->ntaken &&
		   !hb_cursor_has_entry(merge->cursors[merge->reading]))
		merge->reading++;
	if (merge->reading == merge->ntaken && merge->deferred != NIL)
	{
		for (int i = 0; i < list_length(merge->deferred); i++)
			add_run(merge, list_nth(merge->deferred, i));
		forget_deferred(merge);
		merge->ntaken = merge->nactive;
	}
	return merge->reading < merge->ntaken;
}

bool
hb_merge_entry(HbMerge *merge)
{
	if (!hb_merge_has_entry(merge))
		return false;
	hb_cursor_entry(merge->cursors[merge->reading], merge->wanted, &merge->entry);
	return true;
}

bool
hb_merge_read_run(const HbMerge *merge)
{
	for (int i = 0; i < merge->ntaken; i++)
		if (merge->cursors[i]->run && merge->cursors[i]->reading)
			return true;
	return false;
}

int64
hb_merge_blocks_read(const HbMerge *merge)
{
	int64 reads = 0;

	for (int i = 0; i < merge->ncursors; i++)
		if (merge->cursors[i]->block)
			reads += merge->cursors[i]->block->reads;
	return reads;
}

int64
hb_merge_cache_use(const HbMerge *merge, bool hits)
{
	int64 count = 0;

	for (int i = 0; i < merge->ncursors; i++)
		if (merge->cursors[i]->block)
			count += hits ? merge->cursors[i]->block->cache_hits :
							merge->cursors[i]->block->cache_misses;
	return count;
}
