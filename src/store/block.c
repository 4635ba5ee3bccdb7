/*
 * block.c
 *		Reading one block of a run.
 */
#include "postgres.h"

#include "store/blob.h"
#include "store/chunk.h"
#include "store/prefetch.h"
#include "store/slot.h"

static void
free_slots(void *arg)
{
	HbBlock *block = arg;

	for (int i = 0; i < block->nslots; i++)
		if (block->slots[i].data || block->slots[i].pinned)
			hb_slot_free(&block->slots[i]);
}

HbBlock *
hb_block_create(Relation rel, const HbLayout *layout)
{
	static const HbBlockHints no_hints;
	HbBlock *block = palloc0(sizeof(HbBlock));

	block->hints = &no_hints;
	block->rel = rel;
	block->layout = layout;
	block->nslots = hb_system_slot(layout, HB_SYSTEM_SLOTS);
	block->slots = palloc0(block->nslots * sizeof(HbBlockSlot));
	for (int i = 0; i < layout->nfamilies; i++)
		block->prefetch |= layout->families[i].prefetch_blocks_on_open;
	block->cleanup = (MemoryContextCallback){free_slots, block};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &block->cleanup);
	initStringInfo(&block->item);
	initStringInfo(&block->key);
	return block;
}

static inline HbBlockSlot *
system_slot(const HbBlock *block, HbSystemSlot which)
{
	return &block->slots[hb_system_slot(block->layout, which)];
}

/* Every row has a key, a command if it has a transaction, and an end in any strip. */
static bool
has_needed_slots(const HbBlock *block)
{
	const HbVectorInfo *ends = system_slot(block, HB_SLOT_STRIP_END)->info;

	for (int i = 0; i < block->layout->nparts; i++)
		if (block->slots[i].info == NULL)
			return false;
	if (block->strip && (ends == NULL || ends->count != (uint32) block->nrows))
		return false;
	return system_slot(block, HB_SLOT_XID)->info == NULL ||
		   system_slot(block, HB_SLOT_CID)->info != NULL;
}

/* Both the stored vectors and the slots are in order of tag. */
static void
match_slots(HbBlock *block, const HbVectorInfo *info, int nvectors)
{
	const HbLayout *layout = block->layout;
	const HbVectorInfo *end = info + nvectors;
	int16 place = 0;

	block->has_blobs = false;
	block->strip = NULL;
	for (int i = 0; i < block->nslots; i++)
	{
		HbBlockSlot *slot = &block->slots[i];
		uint16 tag = hb_slot_tag(layout, i);

		for (; info < end && info->tag < tag; info++)
			place += info->chunk.is_strip != 0;
		slot->info =
			info < end && info->tag == tag && info->type == hb_slot_type(layout, i) ?
				info :
				NULL;
		slot->place = -1;
		if (slot->info == NULL)
			continue;
		block->has_blobs |= info->has_blobs;
		if (info->chunk.is_strip)
		{
			block->strip = &info->chunk;
			slot->place = place;
		}
	}
	block->strip_window.ncolumns = block->strip_row.ncolumns = place;
	if (!has_needed_slots(block))
	{
		block->nvectors = -1;
		hb_file_corrupted(block->rel, &block->run->files[0], 0, "store file");
	}
}

/* If so, the slots will point to the right ones once these replace those. */
static bool
has_same_vectors(const HbBlock *block, const HbVectorInfo *vectors, int nvectors)
{
	const HbVectorInfo *old = (const HbVectorInfo *) block->item.data;

	if (nvectors != block->nvectors || block->has_blobs)
		return false;
	for (int i = 0; i < nvectors; i++)
		if (vectors[i].tag != old[i].tag || vectors[i].type != old[i].type ||
			vectors[i].has_blobs || vectors[i].chunk.is_strip != old[i].chunk.is_strip)
			return false;
	return true;
}

static void
copy_item(HbBlock *block, const HbIndex *index, const HbIndexItem *item)
{
	const HbVectorInfo *vectors = hb_item_vectors(index, item);
	int vectors_size = (int) (item->nvectors * sizeof(HbVectorInfo));
	int keys_size = (int) (item->first_key_len + item->last_key_len);
	bool roomy = vectors_size + keys_size < block->item.maxlen;
	bool matched = roomy && has_same_vectors(block, vectors, item->nvectors);

	if (!roomy)
		enlargeStringInfo(&block->item, vectors_size + keys_size);
	memcpy(block->item.data, vectors, vectors_size);
	memcpy(block->item.data + vectors_size, hb_item_first_key(index, item).data, keys_size);

	block->nvectors = item->nvectors;
	block->nrows = (int) item->nrows;
	block->plain = item->plain;
	block->first_key = hb_slice(block->item.data + vectors_size, item->first_key_len);
	block->last_key =
		hb_slice(block->first_key.data + item->first_key_len, item->last_key_len);
	if (!matched)
		match_slots(block, (const HbVectorInfo *) block->item.data, item->nvectors);
}

static void
forget_decoded(HbBlock *block)
{
	for (int i = 0; i < block->nslots; i++)
		block->slots[i].decoded = false;
	block->overwritten = false;
}

void
hb_block_open(HbBlock *block, const HbRun *run, int number)
{
	const HbIndex *index;
	const HbIndexItem *item;

	block->run = run;
	block->counted = false;
	if (block->overwritten)
		forget_decoded(block);
	if (block->run_id == run->head.id && block->number == number)
		return;

	if (block->run_id == run->head.id && abs(number - block->number) == 1)
		block->streak += number - block->number;
	else
		block->streak = 0;
	if (block->prefetch && block->run_id != run->head.id && !block->rewriting)
		hb_prefetch_run(block->rel, block->layout, run);

	block->run_id = 0;
	index = hb_run_group(block->rel, run, number / HB_GROUP_BLOCKS);
	item = &index->items[number % HB_GROUP_BLOCKS];
	hb_slots_close(
		block, index,
		block->streak > 0 && item + 1 < index->items + index->nitems ? item + 1 : NULL);
	copy_item(block, index, item);
	block->low = block->high = 0;
	block->strip_window.values = block->strip_row.values = NULL;
	block->number = number;
	block->run_id = run->head.id;
}

void
hb_block_set_window(HbBlock *block, int low, int high)
{
	if (low >= block->low && high <= block->high)
		return;
	if (block->high > 0)
		forget_decoded(block);
	block->strip_window.values = NULL;
	block->low = low;
	block->high = high;
}

/*
 * The index, the presence map and its totals each say which rows have a value.
 * If they disagreed, a row could be read that was never decoded.
 */
static const HbVectorReader *
open_for_decoding(HbBlock *block, HbBlockSlot *slot)
{
	const HbVectorReader *reader = hb_slot_open(block, slot);
	const HbChunk *chunk = &slot->info->chunk;

	if (hb_vector_count(reader) != (int) slot->info->count)
		hb_file_corrupted(block->rel, &block->run->files[chunk->file], chunk->offset,
						  "vector");
	return reader;
}

/* The slot of the ends lends its buffers, which numbers do not need. */
static void
read_strip(HbBlock *block, HbStripRows *rows, int first, int count)
{
	HbBlockSlot *slot = system_slot(block, HB_SLOT_STRIP_END);
	HbSlotData *data = hb_slot_data(slot);
	int64 ends[HB_BLOCK_ROWS];

	for (int i = 0; i < count; i++)
		ends[i] = hb_slot_number(block, slot, first + i);
	*rows = (HbStripRows){first, count, rows->ncolumns};
	hb_strip_read(block->rel, block->run, block->strip,
				  first > 0 ? hb_slot_number(block, slot, first - 1) : 0, ends, rows,
				  hb_slot_buffer(rows == &block->strip_row ? &data->value : &data->text));
}

static void
decode_strip(HbBlock *block, int place, HbVector *vector)
{
	if (block->strip_window.values == NULL && block->low < block->high)
		read_strip(block, &block->strip_window, block->low, block->high - block->low);
	for (int row = block->low; row < block->high; row++)
	{
		vector->slices[row] = hb_strip_value(&block->strip_window, row, place);
		vector->present[row] = vector->slices[row].data != NULL;
	}
}

static inline HbSlice
strip_value(HbBlock *block, int place, int row)
{
	HbStripRows *rows = &block->strip_window;

	if (rows->values == NULL || row < block->low || row >= block->high)
	{
		rows = &block->strip_row;
		if (rows->values == NULL || rows->first != row)
			read_strip(block, rows, row, 1);
	}
	return hb_strip_value(rows, row, place);
}

const HbVector *
hb_block_vector(HbBlock *block, int slotno)
{
	HbBlockSlot *slot = &block->slots[slotno];
	int count = block->high - block->low;
	HbDecoded *decoded;
	HbVector *vector;
	bool numbers;

	if (slot->decoded)
		return &slot->data->vector;

	numbers = hb_slot_type(block->layout, slotno) == HB_NUMBER;
	decoded = hb_slot_decoded(slot);
	vector = &slot->data->vector;
	*vector = (HbVector){decoded->nums, decoded->slices, decoded->present};
	if (slot->info == NULL)
		memset(vector->present + block->low, false, count);
	else if (slot->place >= 0)
		decode_strip(block, slot->place, vector);
	else if (hb_slot_is_constant(slot))
		for (int row = block->low; row < block->high; row++)
			vector->nums[row] = slot->info->min;
	else
		hb_vector_decode(open_for_decoding(block, slot), block->low, count, vector,
						 numbers ? NULL : hb_slot_buffer(&slot->data->text));
	if (slot->info && slot->info->count == (uint32) block->nrows)
		vector->present = NULL;
	slot->decoded = true;
	return vector;
}

void
hb_block_overwrite(HbBlock *block, int slotno, int row, const HbCell *cell)
{
	HbVector *vector = unconstify(HbVector *, hb_block_vector(block, slotno));

	Assert(row >= block->low && row < block->high);
	block->overwritten = true;
	if (!cell->present && vector->present == NULL)
	{
		vector->present = block->slots[slotno].data->decoded->present;
		memset(vector->present + block->low, true, block->high - block->low);
	}
	if (vector->present)
		vector->present[row] = cell->present;
	if (hb_slot_type(block->layout, slotno) == HB_NUMBER)
		vector->nums[row] = cell->num;
	else
		vector->slices[row] = cell->bytes;
}

HbSummary
hb_block_summary(const HbBlock *block, int slot)
{
	const HbVectorInfo *info = block->slots[slot].info;

	return info ? (HbSummary){info->min, info->max, info->sum, info->count} :
				  (HbSummary){0};
}

static inline bool
slot_has(HbBlock *block, HbBlockSlot *slot, int row)
{
	if (slot->info == NULL)
		return false;
	if (slot->info->count == (uint32) block->nrows)
		return true;
	return slot->place >= 0 ? strip_value(block, slot->place, row).data != NULL :
							  hb_slot_has(block, slot, row);
}

static inline int64
number_or(HbBlock *block, int slotno, int row, int64 absent)
{
	HbBlockSlot *slot = &block->slots[slotno];

	return slot_has(block, slot, row) ? hb_slot_number(block, slot, row) : absent;
}

static HbSlice
slot_bytes(HbBlock *block, HbBlockSlot *slot, int row)
{
	const HbVectorReader *reader;
	HbSlice suffix;
	StringInfo value;

	if (slot->place >= 0)
		return strip_value(block, slot->place, row);
	if (hb_slot_is_decoded(block, slot, row))
		return slot->data->vector.slices[row];
	reader = hb_slot_open(block, slot);
	suffix = hb_vector_suffix(reader, row);
	if (reader->prefix.len == 0)
		return suffix;

	value = hb_slot_buffer(&slot->data->value);
	value->len = 0;
	appendBinaryStringInfoNT(value, reader->prefix.data, (int) reader->prefix.len);
	appendBinaryStringInfoNT(value, suffix.data, (int) suffix.len);
	return hb_slice(value->data, value->len);
}

int
hb_block_codes(HbBlock *block, int slotno, int first, int count, int64 *codes)
{
	HbBlockSlot *slot = &block->slots[slotno];

	if (slot->info == NULL || slot->place >= 0 || hb_slot_is_constant(slot))
		return 0;
	return hb_vector_codes(hb_slot_open(block, slot), first, count, codes);
}

int
hb_block_runs(HbBlock *block, int slotno, int first, int count, uint16 *starts)
{
	HbBlockSlot *slot = &block->slots[slotno];
	const HbVectorReader *reader;
	int nruns = 0;
	int last;

	if (hb_slot_is_constant(slot) ||
		!hb_vector_has_runs(reader = hb_slot_open(block, slot)))
		return 0;
	last = hb_vector_run_of(reader, first + count - 1);
	starts[nruns++] = 0;
	for (int run = hb_vector_run_of(reader, first) + 1; run <= last; run++)
	{
		int start = hb_vector_run_start(reader, run, first, first + count - 1) - first;

		if (likely(start > starts[nruns - 1]))
			starts[nruns++] = start;
	}
	return nruns;
}

HbCell
hb_block_value(HbBlock *block, int slotno, int row)
{
	HbBlockSlot *slot = &block->slots[slotno];

	if (!slot_has(block, slot, row))
		return (HbCell){.present = false};
	if (slot->info->type == HB_NUMBER)
		return (HbCell){.num = hb_slot_number(block, slot, row), .present = true};
	return (HbCell){.bytes = slot_bytes(block, slot, row), .present = true};
}

HbSlice
hb_block_key(HbBlock *block, int row)
{
	const HbLayout *layout = block->layout;
	StringInfo key = &block->key;

	if (row == 0)
		return block->first_key;
	if (row == block->nrows - 1)
		return block->last_key;

	key->len = 0;
	if (layout->salt_bytes > 0)
		appendStringInfoCharMacro(key, block->first_key.data[0]);
	for (int i = 0; i < layout->nparts; i++)
	{
		const HbKeyPart *part = &layout->parts[i];
		char number[sizeof(int64)];
		HbSlice bytes = hb_slice(number, part->width);

		if (part->shape == HB_PART_NUMBER)
			hb_part_write_number(number, part->width,
								 hb_slot_number(block, &block->slots[i], row));
		else
			bytes = slot_bytes(block, &block->slots[i], row);
		appendBinaryStringInfoNT(key, bytes.data, (int) bytes.len);
	}
	return hb_slice(key->data, key->len);
}

uint32
hb_block_flags(HbBlock *block, int row)
{
	return number_or(block, hb_system_slot(block->layout, HB_SLOT_FLAGS), row,
					 HB_ENTRY_FRESH);
}

bool
hb_block_writer(HbBlock *block, int row, HbEntry *entry)
{
	int xid_slot = hb_system_slot(block->layout, HB_SLOT_XID);
	HbBlockSlot *xids = &block->slots[xid_slot];
	HbBlockSlot *cids = system_slot(block, HB_SLOT_CID);
	int64 unfrozen = (int64) block->run->head.oldest_xid.value;
	int64 xid;

	entry->xid = FrozenTransactionId;
	entry->cid = FirstCommandId;
	if (unfrozen == 0 || xids->info == NULL || xids->info->max < unfrozen)
		return true;

	xid = number_or(block, xid_slot, row, 0);
	if (xid >= unfrozen)
	{
		entry->xid = (TransactionId) xid;
		entry->cid = (CommandId) hb_slot_number(block, cids, row);
	}
	return hb_slot_is_constant(xids) && hb_slot_is_constant(cids);
}

bool
hb_block_has_blobs(const HbBlock *block, const bool *wanted)
{
	for (int i = 0; block->has_blobs && i < block->layout->ncolumns; i++)
	{
		const HbVectorInfo *info = block->slots[block->layout->nparts + i].info;

		if (info && info->has_blobs && (wanted == NULL || wanted[i]))
			return true;
	}
	return false;
}

bool
hb_block_has_strip(const HbBlock *block, const bool *wanted)
{
	for (int i = 0; block->strip && i < block->layout->ncolumns; i++)
		if (block->slots[block->layout->nparts + i].place >= 0 &&
			(wanted == NULL || wanted[i]))
			return true;
	return false;
}

/* Turn what a vector with blobs has for a cell into the value, or a reference. */
static pg_noinline void
resolve_value(HbBlock *block, HbBlockSlot *slot, HbCell *cell)
{
	HbBlobReference reference = {block->rel, block->run};
	const HbChunk *chunk = &reference.value.chunk;
	StringInfo buffer = hb_slot_buffer(&slot->data->value);
	HbSlice stored = cell->bytes;

	cell->bytes = hb_slice(stored.data + 1, stored.len - 1);
	if (stored.len > 0 && stored.data[0] == HB_VALUE_INLINE)
		return;
	if (cell->bytes.len == sizeof(HbBlobValue))
		memcpy(&reference.value, cell->bytes.data, sizeof(HbBlobValue));
	if (chunk->file < block->run->head.nfiles || !hb_chunk_is_sound(block->run, chunk))
		hb_file_corrupted(block->rel, &block->run->files[slot->info->chunk.file],
						  slot->info->chunk.offset, "reference to a large value");
	cell->reference = block->rewriting;
	buffer->len = 0;
	if (cell->reference)
		appendBinaryStringInfoNT(buffer, (char *) &reference, sizeof(reference));
	else
	{
		enlargeStringInfo(buffer, (int) chunk->raw_size);
		hb_chunk_read(block->rel, block->run, chunk, buffer->data);
		buffer->len = (int) chunk->raw_size;
	}
	cell->bytes = hb_slice(buffer->data, buffer->len);
}

void
hb_block_entry(HbBlock *block, int row, const bool *wanted, HbEntry *entry)
{
	const HbLayout *layout = block->layout;
	HbBlockSlot *detail = system_slot(block, HB_SLOT_DETAIL);
	bool dated;

	hb_block_writer(block, row, entry);
	entry->flags = hb_block_flags(block, row);
	dated = !block->hints->undated ||
			(entry->flags & (HB_ENTRY_NOT_PLAIN | HB_ENTRY_WHOLE)) != HB_ENTRY_WHOLE;
	entry->ts = dated ? number_or(block, hb_system_slot(layout, HB_SLOT_TS), row, 0) : 0;
	entry->detail =
		slot_has(block, detail, row) ? slot_bytes(block, detail, row) : hb_slice(NULL, 0);
	if (unlikely(entry->flags & HB_ENTRY_IRREGULAR) &&
		entry->detail.len < sizeof(HbIrregular))
		hb_file_corrupted(block->rel, &block->run->files[0], 0, "store file");

	for (int i = 0; i < layout->ncolumns; i++)
	{
		HbBlockSlot *slot = &block->slots[layout->nparts + i];
		HbCell *cell = &entry->cells[i];
		bool skip = wanted != NULL && !wanted[i];

		/* Whether a row without a marker exists depends on all of its cells. */
		cell->present =
			(!skip || block->presence || (entry->flags & HB_ENTRY_CELLS_ONLY)) &&
			slot_has(block, slot, row);
		if (!cell->present)
			continue;
		cell->reference = false;
		if (skip)
			cell->bytes = hb_slice(NULL, 0);
		else if (layout->columns[i].type == HB_NUMBER)
			cell->num = hb_slot_number(block, slot, row);
		else
			cell->bytes = slot_bytes(block, slot, row);
		if (slot->info->has_blobs && !skip)
			resolve_value(block, slot, cell);
		cell->ts = dated ? entry->ts - number_or(block, hb_age_slot(layout, i), row, 0) : 0;
	}
}

void
hb_block_decode_all(HbBlock *block, const bool *wanted)
{
	for (int i = 0; i < block->nslots; i++)
	{
		int column = i - block->layout->nparts;

		if (block->slots[i].info && !hb_slot_is_constant(&block->slots[i]) &&
			(wanted == NULL || column < 0 || column >= block->layout->ncolumns ||
			 wanted[column]))
			hb_block_vector(block, i);
	}
}

bool
hb_block_is_idle(const HbBlock *block, const bool *wanted)
{
	const HbLayout *layout = block->layout;
	const HbBlockSlot *flags = system_slot(block, HB_SLOT_FLAGS);

	if (!block->plain || flags->info == NULL || !hb_slot_is_constant(flags) ||
		!(flags->info->min & HB_ENTRY_OVER))
		return false;
	for (int i = 0; i < layout->ncolumns; i++)
		if (wanted[i] && block->slots[layout->nparts + i].info)
			return false;
	return true;
}
