/*
 * bloom.c
 *		Bloom filters: one per group of blocks.
 */
#include "postgres.h"

#include "store/bloom.h"
#include "store/cache.h"
#include "store/index.h"

/* Ten bits a key, for about one false positive in a hundred. */
#define LINE_BITS 480
#define KEYS_PER_LINE 48
#define PROBES 6

typedef struct Line
{
	uint8 bits[LINE_BITS / 8];
	pg_crc32c crc;
} Line;

StaticAssertDecl(HB_PAGE_PAYLOAD % sizeof(Line) == 0, "bloom lines straddle pages");

/* The high half of the hash picks the line, and the low half the bits. */
static inline uint32
pick_line(uint64 hash, uint32 nlines)
{
	return ((hash >> 32) * nlines) >> 32;
}

static inline uint32
next_bit(uint32 *state)
{
	*state *= 0x9E3779B9;
	return ((uint64) *state * LINE_BITS) >> 32;
}

/* A filter is read by the line, so its chunk's crc is only a random seed. */
static inline pg_crc32c
line_checksum(const Line *line, const HbChunk *filter, uint64 offset)
{
	return hb_placed_checksum(line->bits, sizeof(line->bits), filter->crc, offset);
}

HbChunk
hb_bloom_write(HbFileWriter *file, const uint64 *hashes, int nhashes, StringInfo out)
{
	static const Line padding;
	uint32 nlines = nhashes / KEYS_PER_LINE + 1;
	HbChunk chunk = {.size = nlines * sizeof(Line), .crc = (uint32) hb_random_id()};
	Line *lines;

	resetStringInfo(out);
	enlargeStringInfo(out, (int) chunk.size);
	out->len = (int) chunk.size;
	lines = memset(out->data, 0, chunk.size);
	for (int i = 0; i < nhashes; i++)
	{
		Line *line = &lines[pick_line(hashes[i], nlines)];
		uint32 state = (uint32) hashes[i];

#pragma GCC unroll 6
		for (int probe = 0; probe < PROBES; probe++)
		{
			uint32 bit = next_bit(&state);

			line->bits[bit / 8] |= 1 << (bit % 8);
		}
	}

	for (uint32 i = 0; i < nlines; i++)
		lines[i].crc = line_checksum(&lines[i], &chunk, i * sizeof(Line));

	hb_file_write(file, &padding, -file->file.size % sizeof(Line));
	chunk.offset = file->file.size;
	hb_file_write(file, lines, chunk.size);
	return chunk;
}

HbBloom
hb_bloom_kind(const HbLayout *layout)
{
	HbBloom kind = HB_BLOOM_NONE;

	for (int i = 0; i < layout->nfamilies; i++)
		kind = Max(kind, layout->families[i].bloom);

	/* In a wide column's subtree, the key has the qualifier already. */
	return layout->ncolumns > 1 ? kind : Min(kind, HB_BLOOM_ROW);
}

bool
hb_bloom_is_cached(const HbLayout *layout)
{
	for (int i = 0; i < layout->nfamilies; i++)
		if (layout->families[i].cache_blooms_on_write)
			return true;
	return false;
}

static void
read_line(Relation rel, const HbLayout *layout, const HbRun *run, const HbChunk *filter,
		  uint64 hash, Line *line)
{
	uint64 offset = pick_line(hash, filter->size / sizeof(Line)) * sizeof(Line);
	const char *cached = hb_bloom_is_cached(layout) ?
							 hb_cache_find(hb_cache_key(run->head.id, filter)) :
							 NULL;

	if (cached)
	{
		memcpy(line, cached + offset, sizeof(Line));
		hb_cache_release(cached);
		return;
	}
	hb_file_read(rel, &run->files[0], filter->offset + offset, line, sizeof(Line));
	if (line->crc != line_checksum(line, filter, offset))
		hb_file_corrupted(rel, &run->files[0], filter->offset + offset, "bloom filter");
}

static bool
may_hold(Relation rel, const HbLayout *layout, const HbRun *run, const HbChunk *filter,
		 uint64 hash)
{
	uint32 state = (uint32) hash;
	Line line;

	read_line(rel, layout, run, filter, hash, &line);
	for (int probe = 0; probe < PROBES; probe++)
	{
		uint32 bit = next_bit(&state);

		if (!(line.bits[bit / 8] & 1 << (bit % 8)))
			return false;
	}
	return true;
}

/* Of the group that the key falls in.  Its tag is the highest there, if any. */
static const HbVectorInfo *
last_vector(Relation rel, const HbRun *run, HbSlice key, bool *spills)
{
	const HbIndex *root = hb_run_root(rel, run);
	const HbIndexItem *item = &root->items[hb_index_search(root, key)];

	if (spills)
		*spills = item + 1 < root->items + root->nitems &&
				  hb_slice_equal(hb_item_first_key(root, item + 1), key);
	return &hb_item_vectors(root, item)[item->nvectors - 1];
}

bool
hb_bloom_test(Relation rel, const HbLayout *layout, const HbRun *run, HbSlice start,
			  uint64 hash)
{
	const HbVectorInfo *filter = last_vector(rel, run, start, NULL);

	return filter->tag < HB_TAG_BLOOM || may_hold(rel, layout, run, &filter->chunk, hash);
}

bool
hb_bloom_test_columns(Relation rel, const HbLayout *layout, const HbRun *run, HbSlice key,
					  uint64 hash, const bool *wanted)
{
	bool spills; /* the key's older entries are in the next group's filter */
	const HbVectorInfo *filter = last_vector(rel, run, key, &spills);

	if (filter->tag != HB_TAG_ROWCOL || spills ||
		may_hold(rel, layout, run, &filter->chunk,
				 hb_bloom_column_hash(hash, HB_BLOOM_ALL_COLUMNS)))
		return true;
	for (int i = 0; i < layout->ncolumns; i++)
		if (wanted[i] && may_hold(rel, layout, run, &filter->chunk,
								  hb_bloom_column_hash(hash, layout->columns[i].id)))
			return true;
	return false;
}
