/*
 * block.c
 *		Reading one block of a run.
 */
#include "postgres.h"

#include "executor/instrument.h"
#include "store/blob.h"
#include "store/block.h"
#include "store/cache.h"
#include "store/chunk.h"
#include "store/index.h"
#include "store/prefetch.h"

/* After so many blocks in sequence, a scan prefetches so many ahead. */
#define MIN_STREAK 2
#define PREFETCH_BLOCKS 16

#define WARMED_VECTORS 16

/* The memory of a slot that has been read; reused from block to block. */
typedef struct SlotData
{
	HbVectorReader reader;
	char *encoded;
	size_t encoded_room;
	HbVector vector;
	bool *present;
	StringInfoData text;  /* for the decoded vector */
	StringInfoData value; /* for a single row */
} SlotData;

typedef struct HbBlockSlot
{
	const HbVectorInfo *info; /* NULL if no row has a value */
	SlotData *data;
	const char *pinned; /* its vector in the block cache, or NULL */
	bool opened;
	bool decoded;
} HbBlockSlot;

static inline void
unpin_slot(HbBlockSlot *slot)
{
	if (slot->pinned)
		hb_cache_release(slot->pinned);
	slot->pinned = NULL;
}

static void
unpin_block(void *arg)
{
	HbBlock *block = arg;

	for (int i = 0; i < block->nslots; i++)
		unpin_slot(&block->slots[i]);
}

HbBlock *
hb_block_create(Relation rel, const HbLayout *layout)
{
	HbBlock *block = palloc0(sizeof(HbBlock));

	block->rel = rel;
	block->layout = layout;
	block->context = CurrentMemoryContext;
	block->nslots = hb_system_slot(layout, HB_SYSTEM_SLOTS);
	block->slots = palloc0(block->nslots * sizeof(HbBlockSlot));
	for (int i = 0; i < layout->nfamilies; i++)
		block->prefetch |= layout->families[i].prefetch_blocks_on_open;
	block->cleanup = (MemoryContextCallback){unpin_block, block};
	MemoryContextRegisterResetCallback(block->context, &block->cleanup);
	initStringInfo(&block->item);
	initStringInfo(&block->key);
	return block;
}

/* Both the stored vectors and the slots are in order of tag. */
static void
match_slots(HbBlock *block, const HbVectorInfo *info, int nvectors)
{
	const HbLayout *layout = block->layout;
	const HbVectorInfo *end = info + nvectors;

	block->has_blobs = false;
	for (int i = 0; i < block->nslots; i++)
	{
		HbBlockSlot *slot = &block->slots[i];
		uint16 tag = hb_slot_tag(layout, i);

		while (info < end && info->tag < tag)
			info++;
		slot->info =
			info < end && info->tag == tag && info->type == hb_slot_type(layout, i) ?
				info :
				NULL;
		slot->opened = slot->decoded = false;
		unpin_slot(slot);
		block->has_blobs |= slot->info && slot->info->has_blobs;
	}
}

void
hb_block_open(HbBlock *block, const HbRun *run, int number)
{
	const HbIndex *index;
	const HbIndexItem *item;
	int vectors_size;

	block->run = run;
	block->counted = false;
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
	vectors_size = (int) (item->nvectors * sizeof(HbVectorInfo));
	block->item.len = 0;
	appendBinaryStringInfoNT(&block->item, (const char *) hb_item_vectors(index, item),
							 vectors_size);
	appendBinaryStringInfoNT(&block->item, hb_item_first_key(index, item).data,
							 (int) (item->first_key_len + item->last_key_len));

	block->nrows = (int) item->nrows;
	block->plain = item->plain;
	block->first_key = hb_slice(block->item.data + vectors_size, item->first_key_len);
	block->last_key =
		hb_slice(block->first_key.data + item->first_key_len, item->last_key_len);
	match_slots(block, (const HbVectorInfo *) block->item.data, item->nvectors);
	block->low = block->high = 0;
	block->number = number;
	block->run_id = run->head.id;
}

void
hb_block_set_window(HbBlock *block, int low, int high)
{
	if (low >= block->low && high <= block->high)
		return;
	if (block->high > 0)
		for (int i = hb_system_slot(block->layout, HB_SYSTEM_SLOTS) - 1; i >= 0; i--)
			block->slots[i].decoded = false;
	block->low = low;
	block->high = high;
}

static inline bool
is_constant(const HbBlockSlot *slot)
{
	return slot->info->chunk.size == 0;
}

static SlotData *
slot_data(HbBlock *block, HbBlockSlot *slot)
{
	if (slot->data == NULL)
		slot->data = MemoryContextAllocZero(block->context, sizeof(SlotData));
	return slot->data;
}

static StringInfo
lazy_buffer(HbBlock *block, StringInfo buffer)
{
	if (buffer->data == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(block->context);

		initStringInfo(buffer);
		MemoryContextSwitchTo(old);
	}
	return buffer;
}

static char *
private_room(HbBlock *block, SlotData *data, size_t size)
{
	size_t need = size + HB_VECTOR_SLACK;

	if (need > data->encoded_room)
	{
		char *old = data->encoded;

		data->encoded = MemoryContextAlloc(block->context, need + need / 8);
		data->encoded_room = need + need / 8;
		if (old)
			pfree(old);
	}
	return data->encoded;
}

/* Read a vector that is not in the cache, and if it belongs there, into it. */
static const char *
load_slot(HbBlock *block, HbBlockSlot *slot)
{
	const HbLayout *layout = block->layout;
	const HbFamily *family =
		&layout->families[hb_slot_family(layout, (int) (slot - block->slots))];
	const HbChunk *chunk = &slot->info->chunk;
	int64 pages_read = pgBufferUsage.shared_blks_read;
	char *room = NULL;

	if (family->blockcache && !block->rewriting)
		slot->pinned = room = hb_cache_reserve(hb_cache_key(block->run_id, chunk),
											   chunk->raw_size, hb_cache_priority(family),
											   chunk->compression == HB_COMPRESSION_NONE);
	if (room == NULL)
		room = private_room(block, slot->data, chunk->raw_size);
	hb_chunk_read(block->rel, block->run, chunk, room);
	if (slot->pinned)
		hb_cache_publish(room);
	block->cache_misses++;

	/* A scan that has to wait for pages asks for those that it will need. */
	if (abs(block->streak) >= MIN_STREAK && pgBufferUsage.shared_blks_read > pages_read &&
		effective_io_concurrency > 0)
		hb_prefetch_vector(block->rel, block->run,
						   block->number +
							   (block->streak > 0 ? PREFETCH_BLOCKS : -PREFETCH_BLOCKS),
						   slot->info->tag);
	return room;
}

/* A lookup reads a few bytes of each vector, and mostly waits for memory. */
static void
warm_slots(const HbBlock *block)
{
	HbCacheKey keys[WARMED_VECTORS];
	int nkeys = 0;

	for (int i = 0; i < block->nslots && nkeys < WARMED_VECTORS; i++)
		if (block->slots[i].info && !is_constant(&block->slots[i]) &&
			!block->slots[i].opened)
			keys[nkeys++] = hb_cache_key(block->run_id, &block->slots[i].info->chunk);
	hb_cache_warm(keys, nkeys);
}

static pg_noinline void
read_slot(HbBlock *block, HbBlockSlot *slot)
{
	SlotData *data = slot_data(block, slot);
	const HbChunk *chunk = &slot->info->chunk;
	const char *encoded = NULL;

	unpin_slot(slot); /* an earlier try may have failed */
	if (!block->counted && block->streak == 0)
		warm_slots(block);
	if (!block->rewriting)
		encoded = slot->pinned = hb_cache_find(hb_cache_key(block->run_id, chunk));
	if (encoded)
		block->cache_hits++;
	else
		encoded = load_slot(block, slot);
	if (!hb_vector_open(&data->reader, slot->info->type,
						hb_slice(encoded, chunk->raw_size), block->nrows))
		hb_file_corrupted(block->rel, &block->run->files[chunk->file], chunk->offset,
						  "vector");
	slot->opened = true;
}

static inline const HbVectorReader *
open_slot(HbBlock *block, HbBlockSlot *slot)
{
	if (unlikely(!slot->opened))
		read_slot(block, slot);
	block->reads += !block->counted;
	block->counted = true;
	return &slot->data->reader;
}

const HbVector *
hb_block_vector(HbBlock *block, int slotno)
{
	HbBlockSlot *slot = &block->slots[slotno];
	SlotData *data = slot_data(block, slot);
	HbVector *vector = &data->vector;
	int count = block->high - block->low;

	if (slot->decoded)
		return vector;
	if (data->present == NULL)
	{
		if (hb_slot_type(block->layout, slotno) == HB_NUMBER)
			vector->nums =
				MemoryContextAlloc(block->context, HB_BLOCK_ROWS * sizeof(int64));
		else
			vector->slices =
				MemoryContextAlloc(block->context, HB_BLOCK_ROWS * sizeof(HbSlice));
		data->present = MemoryContextAlloc(block->context, HB_BLOCK_ROWS);
	}

	vector->present = data->present;
	if (slot->info == NULL)
		memset(vector->present + block->low, false, count);
	else if (is_constant(slot))
		for (int row = block->low; row < block->high; row++)
			vector->nums[row] = slot->info->min;
	else
		hb_vector_decode(open_slot(block, slot), block->low, count, vector,
						 vector->slices ? lazy_buffer(block, &data->text) : NULL);
	if (slot->info && slot->info->count == (uint32) block->nrows)
		vector->present = NULL;
	slot->decoded = true;
	return vector;
}

HbSummary
hb_block_summary(const HbBlock *block, int slot)
{
	const HbVectorInfo *info = block->slots[slot].info;

	return info ? (HbSummary){info->min, info->max, info->sum, info->count} :
				  (HbSummary){0};
}

static inline bool
is_decoded(const HbBlock *block, const HbBlockSlot *slot, int row)
{
	return slot->decoded && row >= block->low && row < block->high;
}

static inline bool
slot_has(HbBlock *block, HbBlockSlot *slot, int row)
{
	if (slot->info == NULL)
		return false;
	return slot->info->count == (uint32) block->nrows ||
		   hb_vector_has(open_slot(block, slot), row);
}

static inline int64
slot_number(HbBlock *block, HbBlockSlot *slot, int row)
{
	if (is_constant(slot))
		return slot->info->min;
	if (is_decoded(block, slot, row))
		return slot->data->vector.nums[row];
	return hb_vector_number(open_slot(block, slot), row);
}

static inline int64
number_or(HbBlock *block, int slotno, int row, int64 absent)
{
	HbBlockSlot *slot = &block->slots[slotno];

	return slot_has(block, slot, row) ? slot_number(block, slot, row) : absent;
}

static HbSlice
slot_bytes(HbBlock *block, HbBlockSlot *slot, int row)
{
	const HbVectorReader *reader;
	HbSlice suffix;
	StringInfo value;

	if (is_decoded(block, slot, row))
		return slot->data->vector.slices[row];
	reader = open_slot(block, slot);
	suffix = hb_vector_suffix(reader, row);
	if (reader->prefix.len == 0)
		return suffix;

	value = lazy_buffer(block, &slot->data->value);
	value->len = 0;
	appendBinaryStringInfoNT(value, reader->prefix.data, (int) reader->prefix.len);
	appendBinaryStringInfoNT(value, suffix.data, (int) suffix.len);
	return hb_slice(value->data, value->len);
}

int
hb_block_codes(HbBlock *block, int slotno, int first, int count, int64 *codes)
{
	HbBlockSlot *slot = &block->slots[slotno];

	if (slot->info == NULL || is_constant(slot))
		return 0;
	return hb_vector_codes(open_slot(block, slot), first, count, codes);
}

HbCell
hb_block_value(HbBlock *block, int slotno, int row)
{
	if (hb_slot_type(block->layout, slotno) == HB_NUMBER)
		return (HbCell){.num = slot_number(block, &block->slots[slotno], row)};
	return (HbCell){.bytes = slot_bytes(block, &block->slots[slotno], row)};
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
								 slot_number(block, &block->slots[i], row));
		else
			bytes = slot_bytes(block, &block->slots[i], row);
		appendBinaryStringInfoNT(key, bytes.data, (int) bytes.len);
	}
	return hb_slice(key->data, key->len);
}

/* Compare a piece of a row's key with the start of *key, and consume that. */
static inline int
compare_piece(HbSlice piece, HbSlice *key)
{
	HbSlice start = hb_slice(key->data, Min(piece.len, key->len));

	*key = hb_slice(key->data + start.len, key->len - start.len);
	return hb_slice_compare(piece, start);
}

static inline int
compare_part(HbBlock *block, int partno, int row, HbSlice *key)
{
	const HbKeyPart *part = &block->layout->parts[partno];
	HbBlockSlot *slot = &block->slots[partno];
	char number[sizeof(int64)];
	int64 num;
	int64 sought;

	if (part->shape != HB_PART_NUMBER)
	{
		const HbVectorReader *reader = open_slot(block, slot);
		int order = compare_piece(reader->prefix, key);

		return order != 0 ? order : compare_piece(hb_vector_suffix(reader, row), key);
	}
	num = slot_number(block, slot, row);
	if (key->len < part->width)
	{
		hb_part_write_number(number, part->width, num);
		return compare_piece(hb_slice(number, part->width), key);
	}
	sought = hb_part_read_number(key->data, part->width);
	*key = hb_slice(key->data + part->width, key->len - part->width);
	return (num > sought) - (num < sought);
}

/* How many leading parts a row shares with a key, and the rest of that key. */
typedef struct Match
{
	int nparts;
	HbSlice rest;
} Match;

/*
 * Go on from a match that is known, and extend it.  The last part never counts,
 * since it need not say where it ends.
 */
static bool
row_precedes(HbBlock *block, int row, Match *match)
{
	const HbLayout *layout = block->layout;
	HbSlice key = match->rest;
	int order = 0;

	if (match->nparts == 0 && layout->salt_bytes > 0)
		order = compare_piece(hb_slice(block->first_key.data, layout->salt_bytes), &key);
	while (order == 0 && key.len > 0)
	{
		order = compare_part(block, match->nparts, row, &key);
		if (order != 0 || match->nparts == layout->nparts - 1)
			break;
		*match = (Match){match->nparts + 1, key};
	}
	return order != 0 ? order < 0 : key.len > 0;
}

/* What the rows on both sides share with the key, those between do too. */
int
hb_block_search(HbBlock *block, int low, int high, HbSlice key)
{
	Match below = {0, key};
	Match above = below;

	while (low < high)
	{
		int middle = (low + high) / 2;
		Match match = below.nparts < above.nparts ? below : above;

		if (row_precedes(block, middle, &match))
		{
			low = middle + 1;
			below = match;
		}
		else
		{
			high = middle;
			above = match;
		}
	}
	return low;
}

int
hb_block_gallop(HbBlock *block, int low, int high, HbSlice key, bool from_high)
{
	for (int step = 1; step < high - low; step *= 4)
	{
		int probe = from_high ? high - step : low + step - 1;
		bool precedes = row_precedes(block, probe, &(Match){0, key});

		if (precedes)
			low = probe + 1;
		else
			high = probe;
		if (precedes == from_high)
			break;
	}
	return hb_block_search(block, low, high, key);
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
	HbBlockSlot *cids = &block->slots[hb_system_slot(block->layout, HB_SLOT_CID)];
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
		entry->cid = (CommandId) slot_number(block, cids, row);
	}
	return is_constant(xids) && is_constant(cids);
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

/* Turn what a vector with blobs has for a cell into the value, or a reference. */
static pg_noinline void
resolve_value(HbBlock *block, HbBlockSlot *slot, HbCell *cell)
{
	HbBlobReference reference = {block->rel, block->run};
	const HbChunk *chunk = &reference.value.chunk;
	StringInfo buffer = lazy_buffer(block, &slot->data->value);
	bool is_blob = cell->bytes.data[0] == HB_VALUE_BLOB;

	cell->bytes = hb_slice(cell->bytes.data + 1, cell->bytes.len - 1);
	if (!is_blob)
		return;
	memcpy(&reference.value, cell->bytes.data, sizeof(HbBlobValue));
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
	HbBlockSlot *detail = &block->slots[hb_system_slot(layout, HB_SLOT_DETAIL)];

	hb_block_writer(block, row, entry);
	entry->flags = hb_block_flags(block, row);
	entry->ts = number_or(block, hb_system_slot(layout, HB_SLOT_TS), row, 0);
	entry->detail =
		slot_has(block, detail, row) ? slot_bytes(block, detail, row) : hb_slice(NULL, 0);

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
			cell->num = slot_number(block, slot, row);
		else
			cell->bytes = slot_bytes(block, slot, row);
		if (slot->info->has_blobs && !skip)
			resolve_value(block, slot, cell);
		cell->ts = entry->ts - number_or(block, hb_age_slot(layout, i), row, 0);
	}
}

void
hb_block_decode_all(HbBlock *block)
{
	for (int i = hb_system_slot(block->layout, HB_SYSTEM_SLOTS) - 1; i >= 0; i--)
		if (block->slots[i].info && !is_constant(&block->slots[i]))
			hb_block_vector(block, i);
}
