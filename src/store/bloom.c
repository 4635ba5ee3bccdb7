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

HbChunk
hb_bloom_write(HbFileWriter *file, const uint64 *hashes, int nhashes, StringInfo out)
{
	static const Line padding;
	uint32 nlines = nhashes / KEYS_PER_LINE + 1;
	HbChunk chunk = {.size = nlines * sizeof(Line)};
	Line *lines;

	resetStringInfo(out);
	enlargeStringInfo(out, (int) chunk.size);
	out->len = (int) chunk.size;
	lines = memset(out->data, 0, chunk.size);
	for (int i = 0; i < nhashes; i++)
	{
		Line *line = &lines[pick_line(hashes[i], nlines)];
		uint32 state = (uint32) hashes[i];

		for (int probe = 0; probe < PROBES; probe++)
		{
			uint32 bit = next_bit(&state);

			line->bits[bit / 8] |= 1 << (bit % 8);
		}
	}

	for (uint32 i = 0; i < nlines; i++)
		lines[i].crc = hb_checksum(lines[i].bits, sizeof(lines[i].bits));

	hb_file_write(file, &padding, -file->file.size % sizeof(Line));
	chunk.offset = file->file.size;
	hb_file_write(file, lines, chunk.size);
	return chunk;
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
	const char *cached = hb_bloom_is_cached(layout) ? hb_cache_find(hb_cache_key(run->head.id, filter)) : NULL;

	if (cached)
	{
		memcpy(line, cached + offset, sizeof(Line));
		hb_cache_release(cached);
		return;
	}
	hb_file_read(rel, &run->files[0], filter->offset + offset, line, sizeof(Line));
	if (line->crc != hb_checksum(line->bits, sizeof(line->bits)))
		hb_file_corrupted(rel, &run->files[0], filter->offset + offset, "bloom filter");
}

bool
hb_bloom_test(Relation rel, const HbLayout *layout, const HbRun *run, HbSlice start, uint64 hash)
{
	const HbIndex *root = hb_run_root(rel, run);
	const HbVectorInfo *filter =
		hb_item_vector(root, &root->items[hb_index_search(root, start)], HB_TAG_BLOOM);
	uint32 state = (uint32) hash;
	Line line;

	if (filter == NULL)
		return true;
	read_line(rel, layout, run, &filter->chunk, hash, &line);
	for (int probe = 0; probe < PROBES; probe++)
	{
		uint32 bit = next_bit(&state);

		if (!(line.bits[bit / 8] & 1 << (bit % 8)))
			return false;
	}
	return true;
}
