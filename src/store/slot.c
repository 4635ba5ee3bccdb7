/*
 * slot.c
 *		Reading the vectors of a block, and the memory that it takes.
 *
 * That memory outlives the query.  A short range scan needs some hundred
 * kilobytes, and getting them from the kernel each time would double its cost.
 */
#include "postgres.h"

#include "executor/instrument.h"
#include "store/cache.h"
#include "store/chunk.h"
#include "store/prefetch.h"
#include "store/slot.h"
#include "utils/memutils.h"

/* After so many blocks in sequence, a scan prefetches so many ahead. */
#define MIN_STREAK 2
#define PREFETCH_BLOCKS 16

#define WARMED_VECTORS 64

/* In such a scan the processor is asked for so much of a cached vector at once. */
#define WARMED_BYTES 4096
#define LINE_BYTES 64

/* A backend keeps the memory of so many slots, less any larger buffers. */
#define MAX_SPARES 48
#define MAX_SPARE_BUFFER (64 * 1024)

static MemoryContext slot_context;
static HbSlotData *spares;
static int nspares;

HbSlotData *
hb_slot_data(HbBlockSlot *slot)
{
	if (slot->data)
		return slot->data;
	if (spares)
	{
		slot->data = spares;
		spares = spares->next_spare;
		nspares--;
		return slot->data;
	}

	/* With small blocks, every vector has one of its own and gives it back. */
	if (slot_context == NULL)
		slot_context = AllocSetContextCreate(TopMemoryContext, "hbase_fdw block vectors",
											 ALLOCSET_SMALL_SIZES);
	return slot->data = MemoryContextAllocZero(slot_context, sizeof(HbSlotData));
}

HbDecoded *
hb_slot_decoded(HbBlockSlot *slot)
{
	HbSlotData *data = hb_slot_data(slot);

	if (data->decoded == NULL)
		data->decoded = MemoryContextAlloc(slot_context, sizeof(HbDecoded));
	return data->decoded;
}

StringInfo
hb_slot_buffer(StringInfo buffer)
{
	if (buffer->data == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(slot_context);

		initStringInfo(buffer);
		MemoryContextSwitchTo(old);
	}
	return buffer;
}

static inline void
unpin_slot(HbBlockSlot *slot)
{
	if (slot->pinned)
		hb_cache_release(slot->pinned);
	slot->pinned = NULL;
}

void
hb_slots_close(HbBlock *block, const HbIndex *index, const HbIndexItem *soon)
{
	for (HbBlockSlot *slot = block->slots; slot < block->slots + block->nslots; slot++)
	{
		if (slot->data == NULL && slot->pinned == NULL && slot->encoded == NULL)
			continue;
		if (slot->pinned && soon && soon->nvectors == block->nvectors)
		{
			ptrdiff_t position = slot->info - (const HbVectorInfo *) block->item.data;

			hb_cache_expect(hb_cache_key(block->run->head.id,
										 &hb_item_vectors(index, soon)[position].chunk));
		}
		unpin_slot(slot);
		slot->encoded = NULL;
		slot->opened = slot->decoded = false;
	}
}

static inline void
limit_buffer(StringInfo buffer, int limit)
{
	if (buffer->maxlen <= limit)
		return;
	pfree(buffer->data);
	*buffer = (StringInfoData){0};
}

void
hb_slot_free(HbBlockSlot *slot)
{
	HbSlotData *data = slot->data;
	int limit = nspares < MAX_SPARES ? MAX_SPARE_BUFFER : 0;

	unpin_slot(slot);
	if (data == NULL)
		return;
	limit_buffer(&data->encoded, limit);
	limit_buffer(&data->text, limit);
	limit_buffer(&data->value, limit);
	if (limit > 0)
	{
		data->next_spare = spares;
		spares = data;
		nspares++;
		return;
	}
	if (data->decoded)
		pfree(data->decoded);
	pfree(data);
}

static char *
private_room(StringInfo buffer, size_t size)
{
	enlargeStringInfo(hb_slot_buffer(buffer), (int) (size + HB_VECTOR_SLACK));
	return buffer->data;
}

static inline bool
outgrows_cache(const HbBlock *block)
{
	return block->hints->table_bytes / 1024 > (uint64) hb_block_cache_size;
}

/*
 * Making room, or touching it for the first time, costs more than reading an
 * uncompressed chunk again.  So a table that is larger than the cache would be
 * slowed by chunks that are never reused.
 */
static HbCacheDoubt
choose_doubt(const HbBlock *block, const HbChunk *chunk)
{
	if (chunk->compression != HB_COMPRESSION_NONE)
		return HB_DOUBT_NEVER;
	return block->streak == 0 && outgrows_cache(block) ?
			   HB_DOUBT_ALWAYS :
			   HB_DOUBT_IF_FULL;
}

/* Is it a vector that is not fetched yet, and will probably be? */
static inline bool
is_expected(const HbBlock *block, int slotno)
{
	const HbBlockSlot *slot = &block->slots[slotno];
	const bool *wanted = block->hints->wanted;
	int column = slotno - block->layout->nparts;

	return slot->info && !hb_slot_is_constant(slot) && slot->place < 0 && !slot->encoded &&
		   (column < 0 || wanted == NULL ||
			(column < block->layout->ncolumns ? wanted[column] : !block->hints->undated) ||
			slot->info->tag == HB_TAG_SYSTEM + HB_SLOT_STRIP_END);
}

/* Have the pages of a block's vectors read all at once, rather than in turn. */
static void
prefetch_slots(const HbBlock *block)
{
	for (int i = 0; i < block->nslots; i++)
		if (is_expected(block, i))
			hb_prefetch_chunk(block->rel, block->run, &block->slots[i].info->chunk);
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

	if (!block->counted && block->streak == 0 && hb_reads_are_slow())
		prefetch_slots(block);
	if (family->blockcache && !block->rewriting)
		slot->pinned = room = hb_cache_reserve(hb_cache_key(block->run_id, chunk),
											   chunk->raw_size, hb_cache_priority(family),
											   choose_doubt(block, chunk));
	if (room == NULL)
		room = private_room(&hb_slot_data(slot)->encoded, chunk->raw_size);
	hb_prefetch_and_read(block->rel, block->run, chunk, room);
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
		if (is_expected(block, i))
			keys[nkeys++] = hb_cache_key(block->run_id, &block->slots[i].info->chunk);
	hb_cache_warm(keys, nkeys);
}

/* The chunk of a vector in this file that will probably be fetched, or NULL. */
static inline const HbChunk *
expected_chunk(const HbBlock *block, int slotno, int file)
{
	const HbVectorInfo *info = block->slots[slotno].info;

	return is_expected(block, slotno) && info->chunk.file == file ? &info->chunk : NULL;
}

/*
 * Fetch those vectors by one read, past the cache, unless too much else lies between
 * them.  The slot of the timestamps lends a buffer, which numbers do not need.
 */
static void
read_together(HbBlock *block, int file)
{
	HbBlockSlot *lender = &block->slots[hb_system_slot(block->layout, HB_SLOT_TS)];
	const HbChunk *chunk;
	uint64 start = PG_UINT64_MAX;
	uint64 end = 0;
	uint64 needed = 0;
	char *all;

	for (int i = 0; i < block->nslots; i++)
	{
		/* An earlier lookup in this block may have left it in that buffer. */
		if (block->slots[i].encoded)
			return;
		if ((chunk = expected_chunk(block, i, file)) == NULL)
			continue;
		start = Min(start, chunk->offset);
		end = Max(end, chunk->offset + chunk->size);
		needed += chunk->size;
	}
	if (needed == 0 || end - start > Min(2 * needed, MAX_SPARE_BUFFER))
		return;
	all = private_room(&hb_slot_data(lender)->text, end - start);
	hb_file_read(block->rel, &block->run->files[file], start, all, end - start);
	for (int i = 0; i < block->nslots; i++)
	{
		char *stored;
		char *raw;

		if ((chunk = expected_chunk(block, i, file)) == NULL)
			continue;
		raw = stored = all + (chunk->offset - start);
		if (chunk->compression != HB_COMPRESSION_NONE)
			raw = private_room(&hb_slot_data(&block->slots[i])->encoded, chunk->raw_size);
		hb_chunk_unpack(block->rel, block->run, chunk, stored, raw);
		block->slots[i].encoded = raw;
		block->cache_misses++;
	}
}

/* Does a lookup come to a block that the cache has no use for?  Its first vector tells. */
static bool
is_one_off(const HbBlock *block, const HbChunk *chunk)
{
	HbCacheKey key = hb_cache_key(block->run_id, chunk);
	const char *cached;

	if (!block->hints->undated || !outgrows_cache(block) || hb_reads_are_slow() ||
		hb_file_family(block->layout, chunk->file)->in_memory)
		return false;
	hb_cache_expect(key);
	if (hb_cache_was_offered(key))
		return false;
	if ((cached = hb_cache_find(key)) != NULL)
		hb_cache_release(cached);
	return cached == NULL;
}

void
hb_slot_fetch(HbBlock *block, HbBlockSlot *slot)
{
	const HbChunk *chunk = &slot->info->chunk;
	const char *encoded = NULL;

	unpin_slot(slot); /* an earlier try may have failed */
	if (!block->counted && block->streak == 0)
	{
		if (is_one_off(block, chunk))
			read_together(block, chunk->file);
		if (slot->encoded)
			return;
		warm_slots(block);
	}
	if (!block->rewriting)
		encoded = slot->pinned = hb_cache_find(hb_cache_key(block->run_id, chunk));
	if (encoded)
		block->cache_hits++;
	else
		encoded = load_slot(block, slot);
	for (uint32 offset = 0;
		 block->streak != 0 && offset < Min(chunk->raw_size, WARMED_BYTES);
		 offset += LINE_BYTES)
		__builtin_prefetch(encoded + offset);
	slot->encoded = encoded;
}

void
hb_slot_read(HbBlock *block, HbBlockSlot *slot)
{
	const HbChunk *chunk = &slot->info->chunk;

	if (slot->encoded == NULL)
		hb_slot_fetch(block, slot);
	if (!hb_vector_open(&hb_slot_data(slot)->reader, slot->info->type,
						hb_slice(slot->encoded, chunk->raw_size), block->nrows))
		hb_file_corrupted(block->rel, &block->run->files[chunk->file], chunk->offset,
						  "vector");
	slot->opened = true;
}
