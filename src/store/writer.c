/*
 * writer.c
 *		Writing a run: entries are turned into vectors, a block at a time.
 */
#include "postgres.h"

#include "common/int.h"
#include "pages/meta.h"
#include "store/arena.h"
#include "store/bloom.h"
#include "store/cache.h"
#include "store/chunk.h"
#include "store/index.h"
#include "store/strip.h"
#include "store/writer.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

/* What a number counts for against the block size. */
#define NUMBER_BYTES 4

/*
 * Columns go into a strip if their values are so long on average, and together
 * so long for each row.  The block then takes more rows for the sake of a small
 * index, unless the user has asked for large ones anyway.
 */
#define LONG_VALUE_BYTES 32
#define WIDE_ROW_BYTES 256
#define STRIP_BLOCK_FACTOR 4
#define USUAL_BLOCK_BYTES (64 * 1024)

/* One slot of the block that is being filled. */
typedef struct Slot
{
	HbVector vector; /* allocated when the first value comes */
	int count;
	bool has_blobs;
	uint32 long_bytes; /* in the group's first block, if fit for a strip */
	bool in_strip;
	HbVectorInfo group; /* figures of the group's finished blocks */
} Slot;

struct HbRunWriter
{
	const HbLayout *layout;
	MemoryContext context;
	HbRunHeader head;
	HbSlice first_key;
	StringInfoData last_key;
	FullTransactionId next_xid;
	HbFileWriter *files;
	HbBlobWriter *blobs;
	bool cache_index; /* all families share the index and the filters */
	bool cache_blooms;
	uint64 bytes;

	/* The block */
	Slot *slots;
	int nslots;
	int nrows;
	int64 *room; /* per family, the bytes that it may still add */
	bool full;
	bool plain;
	HbSlice block_first_key;
	HbArena arena;
	HbChunk strip;

	/* The group */
	int strip_family; /* or -1 */
	HbIndexBuilder group;
	HbBloom bloom;
	uint64 *hashes;
	int nhashes;
	int max_hashes;

	HbIndexBuilder root;
	HbVectorEncoder *encoder;
	StringInfoData encoded;
	StringInfoData scratch;
};

static void
start_block(HbRunWriter *writer)
{
	writer->nrows = 0;
	writer->plain = true;
	writer->full = false;
	for (int i = 0; i < writer->layout->nfamilies; i++)
	{
		int size = writer->layout->families[i].blocksize;

		if (i == writer->strip_family && size <= USUAL_BLOCK_BYTES)
			size *= STRIP_BLOCK_FACTOR;
		writer->room[i] = size;
	}
	hb_arena_reset(&writer->arena);
}

HbRunWriter *
hb_run_writer_begin(Relation rel, const HbLayout *layout, HbClaim *claim,
					const Bitmapset *moving)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw writer",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	HbRunWriter *writer = palloc0(sizeof(HbRunWriter));

	writer->layout = layout;
	writer->context = context;
	writer->head.id = hb_random_id();
	writer->head.latest_ts = PG_INT64_MIN;
	writer->next_xid = ReadNextFullTransactionId();
	writer->nslots = hb_system_slot(layout, HB_SYSTEM_SLOTS);
	writer->slots = palloc0(writer->nslots * sizeof(Slot));
	writer->room = palloc(layout->nfamilies * sizeof(int64));
	writer->files = palloc(layout->nfamilies * sizeof(HbFileWriter));
	for (int i = 0; i < layout->nfamilies; i++)
	{
		hb_file_begin(&writer->files[i], claim);
		writer->cache_index |= layout->families[i].cache_index_on_write;
	}
	writer->blobs = hb_blob_writer_begin(rel, layout, claim, moving);
	writer->bloom = hb_bloom_kind(layout);
	writer->cache_blooms = hb_bloom_is_cached(layout);
	writer->max_hashes = HB_BLOCK_ROWS;
	writer->hashes = palloc(writer->max_hashes * sizeof(uint64));
	writer->encoder = hb_vector_encoder_create();
	initStringInfo(&writer->last_key);
	initStringInfo(&writer->encoded);
	initStringInfo(&writer->scratch);
	hb_index_builder_init(&writer->group);
	hb_index_builder_init(&writer->root);
	hb_arena_init(&writer->arena);
	writer->strip_family = -1;
	start_block(writer);
	MemoryContextSwitchTo(old);
	return writer;
}

static int64
add_sums(int64 a, int64 b)
{
	int64 sum;

	return a == HB_NO_SUM || b == HB_NO_SUM || pg_add_s64_overflow(a, b, &sum) ?
			   HB_NO_SUM :
			   sum;
}

/* In the arena, a column's value has its HbValueForm in the byte before it. */
static int64
value_rank(const HbRunWriter *writer, int slotno, HbSlice bytes)
{
	HbBlobValue value;

	if (!writer->slots[slotno].has_blobs || bytes.data[-1] == HB_VALUE_INLINE)
		return hb_field_rank(writer->layout, slotno, bytes);
	memcpy(&value, bytes.data, sizeof(value));
	return value.rank;
}

static HbVectorInfo
summarize(const HbRunWriter *writer, int slotno)
{
	const HbLayout *layout = writer->layout;
	const Slot *slot = &writer->slots[slotno];
	int column = slotno - layout->nparts;
	HbVectorInfo info = {
		.min = PG_INT64_MAX,
		.max = PG_INT64_MIN,
		.count = slot->count,
		.tag = hb_slot_tag(layout, slotno),
		.type = hb_slot_type(layout, slotno),
		.has_blobs = slot->has_blobs,
	};
	bool overflow = info.type != HB_NUMBER;

	for (int row = 0; row < writer->nrows; row++)
	{
		int64 num;

		if (!slot->vector.present[row])
			continue;
		num = info.type == HB_NUMBER ?
				  slot->vector.nums[row] :
				  value_rank(writer, slotno, slot->vector.slices[row]);
		info.min = Min(info.min, num);
		info.max = Max(info.max, num);
		overflow |= pg_add_s64_overflow(info.sum, num, &info.sum);
	}
	if (overflow)
		info.sum = HB_NO_SUM;
	if (column >= 0 && column < layout->ncolumns && layout->columns[column].unranked)
	{
		info.min = PG_INT64_MIN;
		info.max = PG_INT64_MAX;
	}
	return info;
}

static void
add_to_group(HbVectorInfo *group, const HbVectorInfo *block)
{
	if (group->count == 0)
	{
		*group = *block;
		group->chunk = (HbChunk){0};
		return;
	}
	group->min = Min(group->min, block->min);
	group->max = Max(group->max, block->max);
	group->sum = add_sums(group->sum, block->sum);
	group->count += block->count;
	group->has_blobs |= block->has_blobs;
}

/* A file is open as soon as it is written, so prefetching needs no reading. */
static void
cache_on_write(const HbRunWriter *writer, const HbChunk *chunk, HbSlice data, bool asked)
{
	const HbFamily *family = &writer->layout->families[chunk->file];

	if (asked || (family->prefetch_blocks_on_open && family->blockcache))
		hb_cache_put(hb_cache_key(writer->head.id, chunk), data, hb_cache_priority(family));
}

/* A strip is not kept in the block cache, so it is for no family that asks to be. */
static bool
suits_strip(const HbFamily *family, const HbVectorInfo *info)
{
	return info->type == HB_BYTES && info->tag > HB_TAG_COLUMN && info->tag < HB_TAG_AGE &&
		   info->chunk.compression == HB_COMPRESSION_NONE &&
		   info->chunk.size / info->count >= LONG_VALUE_BYTES && !family->in_memory &&
		   !family->cache_data_on_write && !family->prefetch_blocks_on_open;
}

static void
write_vector(HbRunWriter *writer, int slotno)
{
	Slot *slot = &writer->slots[slotno];
	int file = hb_slot_family(writer->layout, slotno);
	const HbFamily *family = &writer->layout->families[file];
	HbVectorInfo info = summarize(writer, slotno);
	HbVector vector = slot->vector;
	HbSlice encoded;

	for (int row = 0; slot->has_blobs && row < writer->nrows; row++)
		if (vector.present[row])
			vector.slices[row] =
				hb_slice(vector.slices[row].data - 1, vector.slices[row].len + 1);
	if (slot->count == writer->nrows)
		vector.present = NULL;
	if (slot->in_strip)
		info.chunk = writer->strip;
	else if (info.type != HB_NUMBER || info.min != info.max || vector.present)
	{
		resetStringInfo(&writer->encoded);
		hb_vector_encode(writer->encoder, info.type, &vector, writer->nrows,
						 family->encode, &writer->encoded);
		encoded = hb_buffer_slice(&writer->encoded);
		info.chunk = hb_chunk_write(writer->files, file, encoded, family->compression,
									&writer->scratch);
		cache_on_write(writer, &info.chunk, encoded, family->cache_data_on_write);
		writer->bytes += info.chunk.size;
	}
	if (writer->group.nitems == 0)
		slot->long_bytes = suits_strip(family, &info) ? info.chunk.size : 0;
	hb_index_add_vector(&writer->group, &info);
	add_to_group(&slot->group, &info);
	if (slotno == writer->layout->nparts - 1)
	{
		HbRunHeader *head = &writer->head;

		head->last_part_min =
			head->nblocks > 0 ? Min(head->last_part_min, info.min) : info.min;
		head->last_part_max =
			head->nblocks > 0 ? Max(head->last_part_max, info.max) : info.max;
	}

	memset(slot->vector.present, false, writer->nrows);
	slot->count = 0;
	slot->has_blobs = slot->in_strip = false;
}

static HbChunk
write_index(HbRunWriter *writer, HbIndexBuilder *builder)
{
	HbSlice index;
	HbChunk chunk;

	hb_index_build(builder, &writer->encoded);
	index = hb_buffer_slice(&writer->encoded);
	chunk = hb_chunk_write(writer->files, 0, index, HB_COMPRESSION_LZ4, &writer->scratch);
	cache_on_write(writer, &chunk, index, writer->cache_index);
	return chunk;
}

static void
finish_group(HbRunWriter *writer)
{
	HbVectorInfo child = {.tag = HB_TAG_GROUP,
						  .chunk = write_index(writer, &writer->group)};
	const HbIndex *index = (const HbIndex *) writer->encoded.data;
	uint32 nrows = 0;
	bool plain = true;

	for (int i = 0; i < writer->nslots; i++)
	{
		if (writer->slots[i].group.count > 0)
			hb_index_add_vector(&writer->root, &writer->slots[i].group);
		writer->slots[i].group.count = 0;
	}
	hb_index_add_vector(&writer->root, &child);
	if (writer->bloom != HB_BLOOM_NONE)
	{
		child.tag = writer->bloom == HB_BLOOM_ROWCOL ? HB_TAG_ROWCOL : HB_TAG_BLOOM;
		child.chunk = hb_bloom_write(&writer->files[0], writer->hashes, writer->nhashes,
									 &writer->scratch);
		if (writer->cache_blooms)
			cache_on_write(writer, &child.chunk,
						   hb_buffer_slice(&writer->scratch), true);
		hb_index_add_vector(&writer->root, &child);
		writer->nhashes = 0;
	}
	for (uint32 i = 0; i < index->nitems; i++)
	{
		nrows += index->items[i].nrows;
		plain &= index->items[i].plain;
	}
	hb_index_add_item(&writer->root, hb_item_first_key(index, &index->items[0]),
					  hb_run_writer_last_key(writer), nrows, plain);
}

static pg_noinline void
allocate_slot(HbRunWriter *writer, int slotno)
{
	HbVector *vector = &writer->slots[slotno].vector;

	vector->present = MemoryContextAllocZero(writer->context, HB_BLOCK_ROWS);
	if (hb_slot_type(writer->layout, slotno) == HB_NUMBER)
		vector->nums = MemoryContextAlloc(writer->context, HB_BLOCK_ROWS * sizeof(int64));
	else
		vector->slices =
			MemoryContextAlloc(writer->context, HB_BLOCK_ROWS * sizeof(HbSlice));
}

/* Mark the row present, and return the vector for its value. */
static inline HbVector *
use_slot(HbRunWriter *writer, int slotno, int row)
{
	Slot *slot = &writer->slots[slotno];

	if (unlikely(slot->vector.present == NULL))
		allocate_slot(writer, slotno);
	slot->count += !slot->vector.present[row];
	slot->vector.present[row] = true;
	return &slot->vector;
}

/* The first block of each group is all vectors, and shows what would be better not. */
static int
choose_strip_family(const HbRunWriter *writer)
{
	const HbLayout *layout = writer->layout;
	uint64 bytes[HB_MAX_FAMILIES] = {0};
	int best = 0;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		int family = layout->columns[i].family;

		bytes[family] += writer->slots[layout->nparts + i].long_bytes;
		if (bytes[family] > bytes[best])
			best = family;
	}
	return bytes[best] >= (uint64) writer->nrows * WIDE_ROW_BYTES ? best : -1;
}

static bool
fits_strip(const Slot *slot, int nrows)
{
	for (int row = 0; row < nrows && slot->count > 0; row++)
		if (slot->vector.present[row] && slot->vector.slices[row].len >= HB_STRIP_ABSENT)
			return false;
	return slot->count > 0 && !slot->has_blobs;
}

static void
write_strip(HbRunWriter *writer)
{
	const HbLayout *layout = writer->layout;
	const HbVector **columns = palloc(layout->ncolumns * sizeof(HbVector *));
	int64 ends[HB_BLOCK_ROWS];
	int ncolumns = 0;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		Slot *slot = &writer->slots[layout->nparts + i];

		slot->in_strip = layout->columns[i].family == writer->strip_family &&
						 slot->long_bytes > 0 && fits_strip(slot, writer->nrows);
		if (slot->in_strip)
			columns[ncolumns++] = &slot->vector;
	}
	if (ncolumns > 0)
	{
		writer->strip =
			hb_strip_write(writer->files, writer->strip_family, (uint32) writer->head.id,
						   columns, ncolumns, writer->nrows, ends, &writer->scratch);
		writer->bytes += writer->strip.size;
		for (int row = 0; row < writer->nrows; row++)
			use_slot(writer, hb_system_slot(layout, HB_SLOT_STRIP_END), row)->nums[row] =
				ends[row];
	}
	pfree(columns);
}

static void
finish_block(HbRunWriter *writer, bool last)
{
	MemoryContext old = MemoryContextSwitchTo(writer->context);

	if (writer->strip_family >= 0)
		write_strip(writer);
	for (int i = 0; i < writer->nslots; i++)
	{
		if (writer->slots[i].count > 0)
			write_vector(writer, i);
		else if (writer->group.nitems == 0)
			writer->slots[i].long_bytes = 0;
	}
	if (writer->group.nitems == 0)
		writer->strip_family = choose_strip_family(writer);
	hb_index_add_item(&writer->group, writer->block_first_key,
					  hb_run_writer_last_key(writer), writer->nrows, writer->plain);
	writer->head.nblocks++;
	if (last || writer->group.nitems == HB_GROUP_BLOCKS)
	{
		finish_group(writer);
		writer->strip_family = -1;
	}
	start_block(writer);
	MemoryContextSwitchTo(old);
}

static inline void
set_number(HbRunWriter *writer, int slotno, int64 num)
{
	use_slot(writer, slotno, writer->nrows)->nums[writer->nrows] = num;
}

static inline void
set_bytes(HbRunWriter *writer, int slotno, HbSlice bytes)
{
	use_slot(writer, slotno, writer->nrows)->slices[writer->nrows] = bytes;
}

static inline void
use_room(HbRunWriter *writer, int family, uint32 bytes)
{
	writer->room[family] -= bytes;
	writer->full |= writer->room[family] <= 0;
}

static void
add_hash(HbRunWriter *writer, uint64 hash)
{
	if (writer->nhashes == writer->max_hashes)
	{
		writer->max_hashes *= 2;
		writer->hashes = repalloc(writer->hashes, writer->max_hashes * sizeof(uint64));
	}
	writer->hashes[writer->nhashes++] = hash;
}

static void
add_to_bloom(HbRunWriter *writer, const HbEntry *entry)
{
	const HbLayout *layout = writer->layout;
	HbSlice key = entry->key;
	uint64 hash = hb_bloom_hash(key);

	if (layout->nparts > 1)
	{
		int len = hb_key_prefix_length(layout, key, 1);
		HbSlice lead = hb_slice(key.data, len);

		if (unlikely(len < 0))
			hb_key_malformed();
		if (writer->nhashes == 0 || (uint32) writer->last_key.len < lead.len ||
			memcmp(writer->last_key.data, lead.data, lead.len) != 0)
			add_hash(writer, hb_bloom_hash(lead));
	}
	add_hash(writer, hash);

	if (writer->bloom != HB_BLOOM_ROWCOL)
		return;
	if (!hb_bloom_is_partial(entry))
		add_hash(writer, hb_bloom_column_hash(hash, HB_BLOOM_ALL_COLUMNS));
	else
		for (int i = 0; i < layout->ncolumns; i++)
			if (entry->cells[i].present)
				add_hash(writer, hb_bloom_column_hash(hash, layout->columns[i].id));
}

static void
add_key(HbRunWriter *writer, HbSlice key)
{
	const HbLayout *layout = writer->layout;
	HbCell parts[HB_MAX_TREE_PARTS];

	key = hb_arena_copy(&writer->arena, key);
	if (writer->nrows == 0)
		writer->block_first_key = key;
	hb_key_split(layout, key, parts);
	for (int i = 0; i < layout->nparts; i++)
	{
		if (hb_part_type(&layout->parts[i]) == HB_NUMBER)
			set_number(writer, i, parts[i].num);
		else
			set_bytes(writer, i, parts[i].bytes);
	}
	use_room(writer, 0, key.len);

	writer->last_key.len = 0;
	appendBinaryStringInfoNT(&writer->last_key, key.data, (int) key.len);
}

/* Returns the bytes that it takes in the block. */
static inline uint32
add_value(HbRunWriter *writer, int column, const HbCell *cell)
{
	const HbLayout *layout = writer->layout;
	bool is_blob = cell->reference || hb_value_is_large(layout, column, cell->bytes);
	HbSlice bytes = cell->bytes;
	HbBlobValue value;
	char *copy;

	if (is_blob)
	{
		MemoryContext old = MemoryContextSwitchTo(writer->context);

		value = hb_blob_writer_add(writer->blobs, column, cell);
		bytes = hb_slice((char *) &value, sizeof(value));
		writer->slots[layout->nparts + column].has_blobs = true;
		MemoryContextSwitchTo(old);
	}
	copy = hb_arena_alloc(&writer->arena, bytes.len + 1);
	copy[0] = is_blob ? HB_VALUE_BLOB : HB_VALUE_INLINE;
	if (bytes.len > 0)
		memcpy(copy + 1, bytes.data, bytes.len);
	set_bytes(writer, layout->nparts + column, hb_slice(copy + 1, bytes.len));
	return bytes.len;
}

static void
add_cells(HbRunWriter *writer, const HbEntry *entry)
{
	const HbLayout *layout = writer->layout;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		const HbColumn *column = &layout->columns[i];
		const HbCell *cell = &entry->cells[i];

		if (!cell->present)
			continue;
		if (column->type == HB_NUMBER)
			set_number(writer, layout->nparts + i, cell->num);
		use_room(writer, column->family,
				 column->type == HB_NUMBER ? NUMBER_BYTES : add_value(writer, i, cell));
		if (cell->ts != entry->ts)
			set_number(writer, hb_age_slot(layout, i), entry->ts - cell->ts);
	}
}

static void
add_transaction(HbRunWriter *writer, const HbEntry *entry)
{
	HbRunHeader *head = &writer->head;
	FullTransactionId xid = hb_widen_xid(entry->xid, writer->next_xid);

	set_number(writer, hb_system_slot(writer->layout, HB_SLOT_XID), (int64) xid.value);
	set_number(writer, hb_system_slot(writer->layout, HB_SLOT_CID), entry->cid);
	if (!FullTransactionIdIsValid(head->oldest_xid) ||
		FullTransactionIdPrecedes(xid, head->oldest_xid))
		head->oldest_xid = xid;
	if (FullTransactionIdFollows(xid, head->newest_xid))
		head->newest_xid = xid;
}

/* Tell the entry added last, which is still in the block, that it is not alone. */
static void
mark_followed(HbRunWriter *writer)
{
	int slotno = hb_system_slot(writer->layout, HB_SLOT_FLAGS);
	const HbVector *flags = &writer->slots[slotno].vector;
	int row = writer->nrows - 1;
	int64 old = flags->present && flags->present[row] ? flags->nums[row] : HB_ENTRY_FRESH;

	use_slot(writer, slotno, row)->nums[row] = old | HB_ENTRY_FOLLOWED;
	writer->plain = false;
}

static inline bool
changes_salt(const HbRunWriter *writer, HbSlice key)
{
	return writer->layout->salt_bytes > 0 && writer->nrows > 0 &&
		   key.data[0] != writer->last_key.data[0];
}

void
hb_run_writer_add(HbRunWriter *writer, const HbEntry *entry)
{
	const HbLayout *layout = writer->layout;
	bool follows =
		writer->nrows > 0 && hb_slice_equal(entry->key, hb_run_writer_last_key(writer));
	uint32 flags = entry->flags | (follows ? HB_ENTRY_FOLLOWS : 0);

	Assert(writer->nrows == 0 ||
		   hb_slice_compare(entry->key, hb_run_writer_last_key(writer)) >= 0);
	if (follows)
		mark_followed(writer);
	if (writer->full || writer->nrows == HB_BLOCK_ROWS || changes_salt(writer, entry->key))
		finish_block(writer, false);
	if (writer->head.nentries++ == 0)
	{
		MemoryContext old = MemoryContextSwitchTo(writer->context);

		writer->first_key = hb_slice_copy(entry->key);
		MemoryContextSwitchTo(old);
	}

	if (writer->bloom != HB_BLOOM_NONE)
		add_to_bloom(writer, entry);
	add_key(writer, entry->key);
	if (hb_entry_kind(entry) == HB_PUT)
		add_cells(writer, entry);
	if (entry->detail.len > 0)
		set_bytes(writer, hb_system_slot(layout, HB_SLOT_DETAIL),
				  hb_arena_copy(&writer->arena, entry->detail));
	if (flags != HB_ENTRY_FRESH)
		set_number(writer, hb_system_slot(layout, HB_SLOT_FLAGS), flags);
	if (TransactionIdIsNormal(entry->xid))
		add_transaction(writer, entry);
	set_number(writer, hb_system_slot(layout, HB_SLOT_TS), entry->ts);
	writer->head.latest_ts = flags & (HB_ENTRY_IRREGULAR | HB_ENTRY_CELLS_ONLY) ?
								 PG_INT64_MAX :
								 Max(writer->head.latest_ts, entry->ts);

	if (follows || (flags & HB_ENTRY_NOT_PLAIN))
		writer->plain = false;
	if (hb_entry_kind(entry) != HB_PUT)
		writer->head.nmarkers++;
	else if (flags & HB_ENTRY_WEAK)
		writer->head.nupdates++;
	writer->nrows++;
}

uint64
hb_run_writer_bytes(const HbRunWriter *writer)
{
	return writer->bytes;
}

HbSlice
hb_run_writer_last_key(const HbRunWriter *writer)
{
	return hb_buffer_slice(&writer->last_key);
}

HbRun *
hb_run_writer_finish(HbRunWriter *writer)
{
	HbRun *run = palloc(sizeof(HbRun));

	Assert(writer->nrows > 0);
	finish_block(writer, true);
	run->head = writer->head;
	run->head.root = write_index(writer, &writer->root);
	run->head.created = GetCurrentTimestamp();
	run->head.nfiles = writer->layout->nfamilies;
	run->first_key = hb_slice_copy(writer->first_key);
	run->last_key = hb_slice_copy(hb_run_writer_last_key(writer));
	run->files = palloc(run->head.nfiles * sizeof(HbFile));
	for (int i = 0; i < run->head.nfiles; i++)
		run->files[i] = hb_file_finish(&writer->files[i]);
	hb_blob_writer_finish(writer->blobs, run);
	for (HbFile *file = run->files; file < run->files + hb_run_all_files(run); file++)
	{
		size_t size = file->nextents * sizeof(HbExtent);

		file->extents = memcpy(palloc(size), file->extents, size);
	}
	MemoryContextDelete(writer->context);
	return run;
}
