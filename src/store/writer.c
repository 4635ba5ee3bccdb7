/*
 * writer.c
 *		Writing a run: its blocks, as they fill, and their index and filters.
 */
#include "postgres.h"

#include "pages/meta.h"
#include "store/bloom.h"
#include "store/cache.h"
#include "store/chunk.h"
#include "store/draft.h"
#include "store/index.h"
#include "store/strip.h"
#include "store/writer.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

/*
 * Columns go into a strip if their values are so long on average, and together
 * so long for a row that has them all.  They may be sparse, as updates are, while
 * they outweigh the strip's own bytes so many times.  The block then takes more rows
 * for the sake of a small index, unless the user has asked for large ones anyway.
 */
#define LONG_VALUE_BYTES 32
#define WIDE_ROW_BYTES 256
#define OVERHEAD_FACTOR 4
#define STRIP_BLOCK_FACTOR 4
#define USUAL_BLOCK_BYTES (64 * 1024)

/* See write_encoded. */
#define MAX_FAILURES 4

/* What is known of a slot beyond its values in the draft. */
typedef struct Slot
{
	uint32 long_bytes; /* in the group's first block, if fit for a strip */
	bool in_strip;
	int failures;		/* to compress, in a row and in this group */
	HbVectorInfo group; /* figures of the group's finished blocks */
} Slot;

struct HbRunWriter
{
	const HbLayout *layout;
	MemoryContext context;
	HbRunHeader head;
	HbSlice first_key;
	HbFileWriter *files;
	HbBlobWriter *blobs;
	bool cache_index; /* all families share the index and the filters */
	bool cache_blooms;
	uint64 bytes;

	/* The block */
	HbDraft draft;
	Slot *slots;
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
	for (int i = 0; i < writer->layout->nfamilies; i++)
	{
		int size = writer->layout->families[i].blocksize;

		if (i == writer->strip_family && size <= USUAL_BLOCK_BYTES)
			size *= STRIP_BLOCK_FACTOR;
		writer->draft.room[i] = size;
	}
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
	writer->files = palloc(layout->nfamilies * sizeof(HbFileWriter));
	for (int i = 0; i < layout->nfamilies; i++)
	{
		hb_file_begin(&writer->files[i], claim);
		writer->cache_index |= layout->families[i].cache_index_on_write;
	}
	writer->blobs = hb_blob_writer_begin(rel, layout, claim, moving);
	hb_draft_init(&writer->draft, layout, writer->blobs);
	writer->slots = palloc0(writer->draft.nslots * sizeof(Slot));
	writer->bloom = hb_bloom_kind(layout);
	writer->cache_blooms = hb_bloom_is_cached(layout);
	writer->max_hashes = HB_BLOCK_ROWS;
	writer->hashes = palloc(writer->max_hashes * sizeof(uint64));
	writer->encoder = hb_vector_encoder_create();
	initStringInfo(&writer->encoded);
	initStringInfo(&writer->scratch);
	hb_index_builder_init(&writer->group);
	hb_index_builder_init(&writer->root);
	writer->strip_family = -1;
	start_block(writer);
	MemoryContextSwitchTo(old);
	return writer;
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
	group->sum = hb_add_sums(group->sum, block->sum);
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

/* The run's header has figures of a few slots. */
static void
add_to_header(HbRunWriter *writer, int slotno, const HbVectorInfo *info)
{
	HbRunHeader *head = &writer->head;

	if (slotno == writer->layout->nparts - 1)
	{
		head->last_part_min =
			head->nblocks > 0 ? Min(head->last_part_min, info->min) : info->min;
		head->last_part_max =
			head->nblocks > 0 ? Max(head->last_part_max, info->max) : info->max;
	}
	else if (info->tag == HB_TAG_SYSTEM + HB_SLOT_TS)
		head->latest_ts = Max(head->latest_ts, info->max);
	else if (info->tag == HB_TAG_SYSTEM + HB_SLOT_XID)
	{
		if (!FullTransactionIdIsValid(head->oldest_xid) ||
			(uint64) info->min < head->oldest_xid.value)
			head->oldest_xid.value = info->min;
		head->newest_xid.value = Max(head->newest_xid.value, (uint64) info->max);
	}
}

/*
 * After a few blocks on which LZ4 has gained too little, the rest of the group
 * is spared the attempt.  Who asks for zstd wants every byte.
 */
static HbChunk
write_encoded(HbRunWriter *writer, Slot *slot, int file, HbSlice encoded)
{
	HbCompression compression = writer->layout->families[file].compression;
	HbChunk chunk;

	if (writer->group.nitems == 0)
		slot->failures = 0;
	if (compression == HB_COMPRESSION_LZ4 && slot->failures >= MAX_FAILURES)
		compression = HB_COMPRESSION_NONE;
	chunk = hb_chunk_write(writer->files, file, encoded, compression, &writer->scratch);
	slot->failures = chunk.compression == HB_COMPRESSION_NONE ? slot->failures + 1 : 0;
	return chunk;
}

static void
write_vector(HbRunWriter *writer, int slotno)
{
	Slot *slot = &writer->slots[slotno];
	int nrows = writer->draft.nrows;
	int file = hb_slot_family(writer->layout, slotno);
	const HbFamily *family = &writer->layout->families[file];
	HbVectorInfo info = hb_draft_summarize(&writer->draft, slotno);
	HbVector vector = writer->draft.slots[slotno].vector;
	HbSlice encoded;

	for (int row = 0; info.has_blobs && row < nrows; row++)
		if (vector.present[row])
			vector.slices[row] =
				hb_slice(vector.slices[row].data - 1, vector.slices[row].len + 1);
	if (info.count == (uint32) nrows)
		vector.present = NULL;
	if (slot->in_strip)
		info.chunk = writer->strip;
	else if (info.type != HB_NUMBER || info.min != info.max || vector.present)
	{
		resetStringInfo(&writer->encoded);
		hb_vector_encode(writer->encoder, info.type, &vector, nrows, family->encode,
						 &writer->encoded);
		encoded = hb_buffer_slice(&writer->encoded);
		info.chunk = write_encoded(writer, slot, file, encoded);
		cache_on_write(writer, &info.chunk, encoded, family->cache_data_on_write);
		writer->bytes += info.chunk.size;
	}
	if (writer->group.nitems == 0)
		slot->long_bytes = suits_strip(family, &info) ? info.chunk.size : 0;
	hb_index_add_vector(&writer->group, &info);
	add_to_group(&slot->group, &info);
	add_to_header(writer, slotno, &info);
	slot->in_strip = false;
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

	for (int i = 0; i < writer->draft.nslots; i++)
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

/* The first block of each group is all vectors, and shows what would be better not. */
static int
choose_strip_family(const HbRunWriter *writer)
{
	const HbLayout *layout = writer->layout;
	int64 gains[HB_MAX_FAMILIES] = {0};
	uint64 widths[HB_MAX_FAMILIES] = {0};
	int best = 0;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		const Slot *slot = &writer->slots[layout->nparts + i];
		int family = layout->columns[i].family;

		if (slot->long_bytes == 0)
			continue;
		gains[family] += slot->long_bytes -
						 (int64) (OVERHEAD_FACTOR * sizeof(uint16)) * writer->draft.nrows;
		widths[family] += slot->long_bytes / slot->group.count;
	}
	for (int i = 1; i < layout->nfamilies; i++)
		if (gains[i] > gains[best])
			best = i;
	return gains[best] > 0 && widths[best] >= WIDE_ROW_BYTES ? best : -1;
}

static bool
fits_strip(const HbDraftSlot *slot, int nrows)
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
	int ncolumns = 0;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		Slot *slot = &writer->slots[layout->nparts + i];
		const HbDraftSlot *values = &writer->draft.slots[layout->nparts + i];

		slot->in_strip = layout->columns[i].family == writer->strip_family &&
						 slot->long_bytes > 0 && fits_strip(values, writer->draft.nrows);
		if (slot->in_strip)
			columns[ncolumns++] = &values->vector;
	}
	if (ncolumns > 0)
	{
		int64 *ends =
			hb_draft_fill(&writer->draft, hb_system_slot(layout, HB_SLOT_STRIP_END))->nums;

		writer->strip =
			hb_strip_write(writer->files, writer->strip_family, (uint32) writer->head.id,
						   columns, ncolumns, writer->draft.nrows, ends, &writer->scratch);
		writer->bytes += writer->strip.size;
	}
	pfree(columns);
}

static inline void
add_hash(HbRunWriter *writer, uint64 hash)
{
	if (unlikely(writer->nhashes == writer->max_hashes))
	{
		writer->max_hashes *= 2;
		writer->hashes = repalloc(writer->hashes, writer->max_hashes * sizeof(uint64));
	}
	writer->hashes[writer->nhashes++] = hash;
}

static void
hash_first_parts(HbRunWriter *writer)
{
	const HbDraft *draft = &writer->draft;
	const HbSlice *parts = draft->slots[0].vector.slices; /* NULL for numbers */
	HbSlice last = {0};

	for (int row = 0; row < draft->nrows; row++)
	{
		uint32 len = parts ? parts[row].len : writer->layout->parts[0].width;
		HbSlice lead = hb_slice(draft->keys[row].data, writer->layout->salt_bytes + len);

		if (!hb_slice_equal(lead, last))
			add_hash(writer, hb_bloom_hash(lead));
		last = lead;
	}
}

static void
hash_columns(HbRunWriter *writer, int row, uint64 key_hash)
{
	const HbLayout *layout = writer->layout;
	const HbDraftSlot *slots = writer->draft.slots + layout->nparts;

	if (!hb_bloom_is_partial(hb_draft_flags(&writer->draft, row)))
		add_hash(writer, hb_bloom_column_hash(key_hash, HB_BLOOM_ALL_COLUMNS));
	else
		for (int i = 0; i < layout->ncolumns; i++)
			if (slots[i].count > 0 && slots[i].vector.present[row])
				add_hash(writer, hb_bloom_column_hash(key_hash, layout->columns[i].id));
}

static void
add_to_bloom(HbRunWriter *writer)
{
	if (writer->layout->nparts > 1)
		hash_first_parts(writer);
	for (int row = 0; row < writer->draft.nrows; row++)
	{
		uint64 hash = hb_bloom_hash(writer->draft.keys[row]);

		add_hash(writer, hash);
		if (writer->bloom == HB_BLOOM_ROWCOL)
			hash_columns(writer, row, hash);
	}
}

/* Count the entries by kind in the run's header.  True if the block is plain. */
static bool
count_entries(HbRunWriter *writer)
{
	const HbDraft *draft = &writer->draft;
	HbRunHeader *head = &writer->head;
	uint32 any = 0;

	head->nentries += draft->nrows;
	if (hb_draft_system(draft, HB_SLOT_FLAGS)->count == 0)
		return true;
	for (int row = 0; row < draft->nrows; row++)
	{
		uint32 flags = hb_draft_flags(draft, row);

		if ((flags & HB_ENTRY_KIND_MASK) != HB_PUT)
			head->nmarkers++;
		else if (flags & HB_ENTRY_WEAK)
			head->nupdates++;
		any |= flags;
	}
	if (any & (HB_ENTRY_IRREGULAR | HB_ENTRY_CELLS_ONLY))
		head->latest_ts = PG_INT64_MAX;
	return !(any & (HB_ENTRY_NOT_PLAIN | HB_ENTRY_FOLLOWS | HB_ENTRY_FOLLOWED));
}

/* The draft keeps its rows. */
static void
finish_block(HbRunWriter *writer, bool last)
{
	MemoryContext old = MemoryContextSwitchTo(writer->context);
	HbDraft *draft = &writer->draft;

	hb_draft_seal(draft);
	if (writer->head.nblocks == 0)
		writer->first_key = hb_slice_copy(draft->keys[0]);
	if (writer->bloom != HB_BLOOM_NONE)
		add_to_bloom(writer);
	if (writer->strip_family >= 0)
		write_strip(writer);
	for (int i = 0; i < draft->nslots; i++)
	{
		if (draft->slots[i].count > 0)
			write_vector(writer, i);
		else if (writer->group.nitems == 0)
			writer->slots[i].long_bytes = 0;
	}
	if (writer->group.nitems == 0)
		writer->strip_family = choose_strip_family(writer);
	hb_index_add_item(&writer->group, draft->keys[0], hb_run_writer_last_key(writer),
					  draft->nrows, count_entries(writer));
	writer->head.nblocks++;
	if (last || writer->group.nitems == HB_GROUP_BLOCKS)
	{
		finish_group(writer);
		writer->strip_family = -1;
	}
	MemoryContextSwitchTo(old);
}

/* Have room in the draft for an entry of this key, and return the flags that it gains. */
static inline uint32
make_room(HbRunWriter *writer, HbSlice key)
{
	HbDraft *draft = &writer->draft;
	HbSlice last;
	bool follows;

	if (unlikely(draft->nrows == 0))
		return 0;
	last = hb_run_writer_last_key(writer);
	Assert(hb_slice_compare(key, last) >= 0);
	follows = hb_slice_equal(key, last);
	if (follows)
		hb_draft_flag_last(draft, HB_ENTRY_FOLLOWED);
	if (unlikely(hb_draft_is_full(draft) ||
				 (writer->layout->salt_bytes > 0 && key.data[0] != last.data[0])))
	{
		finish_block(writer, false);
		hb_draft_reset(draft);
		start_block(writer);
	}
	return follows ? HB_ENTRY_FOLLOWS : 0;
}

void
hb_run_writer_add(HbRunWriter *writer, const HbEntry *entry)
{
	hb_draft_add(&writer->draft, entry, make_room(writer, entry->key));
}

void
hb_run_writer_add_record(HbRunWriter *writer, HbSlice record, const HbStamp *stamp)
{
	hb_draft_add_record(&writer->draft, record, stamp,
						make_room(writer, hb_record_key(record.data)));
}

uint64
hb_run_writer_bytes(const HbRunWriter *writer)
{
	return writer->bytes;
}

HbSlice
hb_run_writer_last_key(const HbRunWriter *writer)
{
	return writer->draft.keys[writer->draft.nrows - 1];
}

HbRun *
hb_run_writer_finish(HbRunWriter *writer)
{
	HbRun *run = palloc(sizeof(HbRun));

	Assert(writer->draft.nrows > 0);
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
