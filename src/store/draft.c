/*
 * draft.c
 *		The block that a run's writer is filling: entries, turned into vectors.
 *
 * Adding a row does only what tells whether the block is full.  The rest waits
 * for hb_draft_seal, whose loops each do one thing to all the rows.
 */
#include "postgres.h"

#include "pages/meta.h"
#include "port/pg_bitutils.h"
#include "store/draft.h"

/* What a number counts for against the block size. */
#define NUMBER_BYTES 4

/* No sum of a block's numbers can overflow if they are all nearer to zero. */
#define SAFE_ADDEND (PG_INT64_MAX / HB_BLOCK_ROWS)

void
hb_draft_init(HbDraft *draft, const HbLayout *layout, HbBlobWriter *blobs)
{
	draft->layout = layout;
	draft->nslots = hb_system_slot(layout, HB_SYSTEM_SLOTS);
	draft->slots = palloc0(draft->nslots * sizeof(HbDraftSlot));
	draft->nrows = draft->stamp_start = 0;
	draft->blobs = blobs;
	draft->max_small = PG_UINT32_MAX;
	for (int i = 0; i < layout->ncolumns; i++)
	{
		HbDraftSlot *slot = &draft->slots[layout->nparts + i];

		slot->id = layout->columns[i].id;
		slot->max_small = hb_max_small_value(layout, i);
		slot->room = &draft->room[layout->columns[i].family];
		draft->max_small = Min(draft->max_small, slot->max_small);
	}
	draft->next_xid = ReadNextFullTransactionId();
	draft->stamp = (HbStamp){0};
	hb_arena_init(&draft->arena);
}

static pg_noinline void
allocate_slot(HbDraft *draft, int slotno)
{
	MemoryContext context = draft->arena.context;
	HbVector *vector = &draft->slots[slotno].vector;

	vector->present = MemoryContextAllocZero(context, HB_BLOCK_ROWS);
	if (hb_slot_type(draft->layout, slotno) == HB_NUMBER)
		vector->nums = MemoryContextAlloc(context, HB_BLOCK_ROWS * sizeof(int64));
	else
		vector->slices = MemoryContextAlloc(context, HB_BLOCK_ROWS * sizeof(HbSlice));
}

static inline HbVector
use_slot(HbDraft *draft, HbDraftSlot *slot)
{
	if (unlikely(slot->vector.present == NULL))
		allocate_slot(draft, (int) (slot - draft->slots));
	return slot->vector;
}

static inline void
set_number(HbDraft *draft, HbDraftSlot *slot, int row, int64 num)
{
	HbVector vector = use_slot(draft, slot);

	vector.present[row] = true;
	vector.nums[row] = num;
}

static inline void
set_bytes(HbDraft *draft, HbDraftSlot *slot, int row, HbSlice bytes)
{
	HbVector vector = use_slot(draft, slot);

	vector.present[row] = true;
	vector.slices[row] = bytes;
}

static inline HbDraftSlot *
system_slot(HbDraft *draft, HbSystemSlot which)
{
	return &draft->slots[hb_system_slot(draft->layout, which)];
}

HbVector *
hb_draft_fill(HbDraft *draft, int slotno)
{
	HbDraftSlot *slot = &draft->slots[slotno];

	memset(use_slot(draft, slot).present, true, draft->nrows);
	slot->count = draft->nrows;
	return &slot->vector;
}

static pg_attribute_always_inline void
repeat_number(HbDraft *draft, HbSystemSlot which, int64 num)
{
	HbVector vector = use_slot(draft, system_slot(draft, which));
	int start = draft->stamp_start;
	int end = draft->nrows;

	for (int row = start; row < end; row++)
		vector.present[row] = true;
	for (int row = start; row < end; row++)
		vector.nums[row] = num;
}

/* Neighbors mostly have the same stamp, so it is stored only once another comes. */
static HB_VECTORIZED void
store_stamp(HbDraft *draft)
{
	const HbStamp *stamp = &draft->stamp;

	if (TransactionIdIsNormal(stamp->xid))
	{
		repeat_number(draft, HB_SLOT_XID,
					  (int64) hb_widen_xid(stamp->xid, draft->next_xid).value);
		repeat_number(draft, HB_SLOT_CID, stamp->cid);
	}
	repeat_number(draft, HB_SLOT_TS, stamp->ts);
	draft->stamp_start = draft->nrows;
}

/* Add all but the cells, and return the row.  The key is in the arena. */
static pg_attribute_always_inline int
add_head(HbDraft *draft, const HbEntry *entry, HbSlice key, uint32 more_flags)
{
	uint32 flags = entry->flags | more_flags;
	int row = draft->nrows;

	if (entry->xid != draft->stamp.xid || entry->cid != draft->stamp.cid ||
		entry->ts != draft->stamp.ts)
	{
		store_stamp(draft);
		draft->stamp = (HbStamp){entry->xid, entry->cid, entry->ts};
	}
	if (unlikely(entry->detail.len > 0))
		set_bytes(draft, system_slot(draft, HB_SLOT_DETAIL), row,
				  hb_arena_copy(&draft->arena, entry->detail));
	if (flags != HB_ENTRY_FRESH)
		set_number(draft, system_slot(draft, HB_SLOT_FLAGS), row, flags);
	draft->keys[row] = key;
	draft->room[0] -= key.len;
	draft->nrows = row + 1;
	return row;
}

static inline HbSlice
copy_value(HbDraft *draft, HbValueForm form, HbSlice bytes)
{
	char *copy = hb_arena_alloc(&draft->arena, bytes.len + 1);

	copy[0] = (char) form;
	hb_slice_put(copy + 1, bytes);
	return hb_slice(copy + 1, bytes.len);
}

/* Returns what stands for the value in its vector. */
static pg_noinline HbSlice
add_blob(HbDraft *draft, HbDraftSlot *slot, HbSlice bytes, int64 ts, bool reference)
{
	MemoryContext old = MemoryContextSwitchTo(draft->arena.context);
	int column = (int) (slot - draft->slots) - draft->layout->nparts;
	HbCell cell = {.bytes = bytes, .ts = ts, .present = true, .reference = reference};
	HbBlobValue value = hb_blob_writer_add(draft->blobs, column, &cell);

	MemoryContextSwitchTo(old);
	slot->has_blobs = true;
	return copy_value(draft, HB_VALUE_BLOB, hb_slice((char *) &value, sizeof(value)));
}

/*
 * With in_arena, the cell's bytes are small and there already, after a byte that
 * is no longer needed.
 */
static pg_attribute_always_inline void
add_cell(HbDraft *draft, HbDraftSlot *slot, int row, HbType type, const HbCell *cell,
		 int64 ts, bool in_arena)
{
	if (unlikely(cell->ts != ts))
		set_number(draft, slot + draft->layout->ncolumns, row, ts - cell->ts);
	if (type == HB_NUMBER)
	{
		*slot->room -= NUMBER_BYTES;
		set_number(draft, slot, row, cell->num);
	}
	else
	{
		HbSlice bytes = cell->bytes;

		if (in_arena)
			unconstify(char *, bytes.data)[-1] = HB_VALUE_INLINE;
		else if (unlikely(cell->reference || bytes.len > slot->max_small))
			bytes = add_blob(draft, slot, bytes, cell->ts, cell->reference);
		else
			bytes = copy_value(draft, HB_VALUE_INLINE, bytes);
		*slot->room -= bytes.len;
		set_bytes(draft, slot, row, bytes);
	}
}

void
hb_draft_add(HbDraft *draft, const HbEntry *entry, uint32 more_flags)
{
	const HbColumn *columns = draft->layout->columns;
	int ncolumns = hb_entry_kind(entry) == HB_PUT ? draft->layout->ncolumns : 0;
	HbDraftSlot *slots = draft->slots + draft->layout->nparts;
	const HbCell *cells = entry->cells;
	int row = add_head(draft, entry, hb_arena_copy(&draft->arena, entry->key), more_flags);

	for (int i = 0; i < ncolumns; i++)
		if (cells[i].present)
			add_cell(draft, &slots[i], row, columns[i].type, &cells[i], entry->ts, false);
}

/* A blob counts for little against the block's size, so must not get into the arena. */
static pg_noinline void
add_long_record(HbDraft *draft, HbSlice record, const HbStamp *stamp, uint32 more_flags)
{
	HbEntry entry = {.cells = palloc(draft->layout->ncolumns * sizeof(HbCell))};

	hb_record_unpack(draft->layout, record.data, stamp, &entry);
	hb_draft_add(draft, &entry, more_flags);
	pfree(entry.cells);
}

/* One copy serves the key and all values. */
static inline void
add_short_record(HbDraft *draft, HbSlice record, const HbStamp *stamp, uint32 more_flags)
{
	HbDraftSlot *slot = draft->slots + draft->layout->nparts;
	HbEntry entry = {.xid = stamp->xid, .cid = stamp->cid};
	const char *copy = hb_arena_copy(&draft->arena, record).data;

	/* To read the copy would be to wait for it. */
	HbSlice cells = hb_record_head(record.data, stamp->ts, &entry);
	int row = add_head(draft, &entry,
					   hb_slice(copy + (entry.key.data - record.data), entry.key.len),
					   more_flags);

	for (const char *pos = cells.data; pos < cells.data + cells.len; slot++)
	{
		HbCell cell;
		HbType type;
		int16 id = hb_record_cell(&pos, entry.ts, &cell, &type);

		while (slot->id != id)
			slot++;
		if (type == HB_BYTES)
			cell.bytes.data = copy + (cell.bytes.data - record.data);
		add_cell(draft, slot, row, type, &cell, entry.ts, true);
	}
}

void
hb_draft_add_record(HbDraft *draft, HbSlice record, const HbStamp *stamp,
					uint32 more_flags)
{
	if (unlikely(record.len > draft->max_small))
		add_long_record(draft, record, stamp, more_flags);
	else
		add_short_record(draft, record, stamp, more_flags);
}

void
hb_draft_flag_last(HbDraft *draft, uint32 flags)
{
	int row = draft->nrows - 1;

	set_number(draft, system_slot(draft, HB_SLOT_FLAGS), row,
			   hb_draft_flags(draft, row) | flags);
}

/* Take a part off each key, from where starts says, and advance those. */
static void
split_keys(HbDraft *draft, int partno, uint32 *starts)
{
	HbKeyPart part = draft->layout->parts[partno];
	HbVector vector = *hb_draft_fill(draft, partno);

	for (int row = 0, nrows = draft->nrows; row < nrows; row++)
	{
		HbSlice key = draft->keys[row];
		uint32 start = starts[row];
		int len = start > key.len ?
					  -1 :
					  hb_part_length(&part, hb_slice(key.data + start, key.len - start));

		if (unlikely(len < 0))
			hb_key_malformed();
		if (part.shape == HB_PART_NUMBER)
			vector.nums[row] = hb_part_read_number(key.data + start, len);
		else
			vector.slices[row] = hb_slice(key.data + start, len);
		starts[row] = start + len;
	}
}

void
hb_draft_seal(HbDraft *draft)
{
	uint32 starts[HB_BLOCK_ROWS];

	store_stamp(draft);
	for (int row = 0; row < draft->nrows; row++)
		starts[row] = draft->layout->salt_bytes;
	for (int i = 0; i < draft->layout->nparts; i++)
		split_keys(draft, i, starts);
	for (int i = draft->layout->nparts; i < draft->nslots; i++)
	{
		HbDraftSlot *slot = &draft->slots[i];

		if (slot->vector.present)
			slot->count = (int) pg_popcount((char *) slot->vector.present, draft->nrows);
	}
}

static HB_VECTORIZED void
summarize_numbers(HbVectorInfo *info, const HbVector *vector, int nrows)
{
	const int64 *nums = vector->nums;
	int count = info->count;
	int64 gathered[HB_BLOCK_ROWS];
	int64 min = PG_INT64_MAX;
	int64 max = PG_INT64_MIN;
	int64 sum = 0;

	if (count < nrows)
	{
		count = 0;
		for (int row = 0; row < nrows; row++)
			if (vector->present[row])
				gathered[count++] = nums[row];
		nums = gathered;
	}
	for (int i = 0; i < count; i++)
	{
		min = Min(min, nums[i]);
		max = Max(max, nums[i]);
		sum = (int64) ((uint64) sum + nums[i]);
	}
	if (min < -SAFE_ADDEND || max > SAFE_ADDEND)
	{
		sum = 0;
		for (int i = 0; i < count && sum != HB_NO_SUM; i++)
			sum = hb_add_sums(sum, nums[i]);
	}
	info->min = min;
	info->max = max;
	info->sum = sum;
}

static void
summarize_bytes(HbVectorInfo *info, const HbDraft *draft, int slotno,
				int64 (*rank_of)(HbSlice value))
{
	HbDraftSlot slot = draft->slots[slotno];
	int64 min = PG_INT64_MAX;
	int64 max = PG_INT64_MIN;

	for (int row = 0, nrows = draft->nrows; row < nrows; row++)
	{
		HbSlice bytes = slot.vector.slices[row];
		int64 rank;

		if (!slot.vector.present[row])
			continue;
		if (slot.has_blobs && bytes.data[-1] != HB_VALUE_INLINE)
			memcpy(&rank, bytes.data + offsetof(HbBlobValue, rank), sizeof(rank));
		else
			rank = rank_of ? rank_of(bytes) : hb_slice_rank(bytes);
		min = Min(min, rank);
		max = Max(max, rank);
	}
	info->min = min;
	info->max = max;
	info->sum = HB_NO_SUM;
}

HbVectorInfo
hb_draft_summarize(const HbDraft *draft, int slotno)
{
	const HbLayout *layout = draft->layout;
	const HbDraftSlot *slot = &draft->slots[slotno];
	int column = slotno - layout->nparts;
	bool is_column = column >= 0 && column < layout->ncolumns;
	HbVectorInfo info = {
		.count = slot->count,
		.tag = hb_slot_tag(layout, slotno),
		.type = hb_slot_type(layout, slotno),
		.has_blobs = slot->has_blobs,
	};

	if (info.type == HB_NUMBER)
		summarize_numbers(&info, &slot->vector, draft->nrows);
	else
		summarize_bytes(&info, draft, slotno,
						is_column ? layout->columns[column].rank : NULL);
	if (is_column && layout->columns[column].unranked)
	{
		info.min = PG_INT64_MIN;
		info.max = PG_INT64_MAX;
	}
	return info;
}

void
hb_draft_reset(HbDraft *draft)
{
	for (HbDraftSlot *slot = draft->slots; slot < draft->slots + draft->nslots; slot++)
	{
		if (slot->count > 0)
			memset(slot->vector.present, false, draft->nrows);
		slot->count = 0;
		slot->has_blobs = false;
	}
	draft->nrows = draft->stamp_start = 0;
	hb_arena_recycle(&draft->arena);
}
