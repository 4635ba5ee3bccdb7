/*
 * prefetch.c
 *		Reading store files before they are needed.
 */
#include "postgres.h"

#include "executor/instrument.h"
#include "miscadmin.h"
#include "store/cache.h"
#include "store/chunk.h"
#include "store/index.h"
#include "store/prefetch.h"

/* An empty chunk in no file stays in the cache to say that a run was opened. */
#define OPENED_FILE PG_UINT16_MAX

/* A page that takes longer than this did not come from the kernel's cache. */
#define SLOW_PAGE_USEC 25

/* So many quick reads later, we presume that they all do. */
#define QUICK_READS 64

static int slow_reads_left;

void
hb_prefetch_chunk(Relation rel, const HbRun *run, const HbChunk *chunk)
{
	static BlockNumber last = InvalidBlockNumber; /* vectors often share a page */

	for (uint64 offset = chunk->offset - chunk->offset % HB_PAGE_PAYLOAD;
		 chunk->size > 0 && offset < chunk->offset + chunk->size; offset += HB_PAGE_PAYLOAD)
	{
		BlockNumber page = hb_file_block(&run->files[chunk->file], offset);

		CHECK_FOR_INTERRUPTS();
		if (page != last && BlockNumberIsValid(page))
			PrefetchBuffer(rel, MAIN_FORKNUM, page);
		last = page;
	}
}

bool
hb_reads_are_slow(void)
{
	return slow_reads_left > 0 && effective_io_concurrency > 0;
}

void
hb_prefetch_and_read(Relation rel, const HbRun *run, const HbChunk *chunk, char *dest)
{
	int64 before = pgBufferUsage.shared_blks_read;
	int64 npages;
	instr_time start;
	instr_time elapsed;

	if (hb_reads_are_slow() && chunk->size > HB_PAGE_PAYLOAD)
		hb_prefetch_chunk(rel, run, chunk);
	INSTR_TIME_SET_CURRENT(start);
	hb_chunk_read(rel, run, chunk, dest);
	slow_reads_left -= slow_reads_left > 0;
	if ((npages = pgBufferUsage.shared_blks_read - before) == 0)
		return;
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, start);
	if ((int64) INSTR_TIME_GET_MICROSEC(elapsed) > npages * SLOW_PAGE_USEC)
		slow_reads_left = QUICK_READS;
}

void
hb_prefetch_vector(Relation rel, const HbRun *run, int blockno, uint16 tag)
{
	const HbIndex *index;
	const HbVectorInfo *info;

	if (blockno < 0 || blockno >= (int) run->head.nblocks)
		return;
	index = hb_run_group(rel, run, blockno / HB_GROUP_BLOCKS);
	info = hb_item_vector(index, &index->items[blockno % HB_GROUP_BLOCKS], tag);
	if (info != NULL)
		hb_prefetch_chunk(rel, run, &info->chunk);
}

/* Returns the bytes that it took. */
static uint32
load_chunk(Relation rel, const HbLayout *layout, const HbRun *run, const HbChunk *chunk)
{
	const HbFamily *family = hb_file_family(layout, chunk->file);
	char *data;

	if (chunk->size == 0 || chunk->is_strip || !family->prefetch_blocks_on_open ||
		!family->blockcache)
		return 0;
	data = palloc(chunk->raw_size);
	hb_chunk_read(rel, run, chunk, data);
	hb_cache_put(hb_cache_key(run->head.id, chunk), hb_slice(data, chunk->raw_size),
				 hb_cache_priority(family));
	pfree(data);
	return chunk->raw_size;
}

/* One run gets at most the share of what was read once. */
void
hb_prefetch_run(Relation rel, const HbLayout *layout, const HbRun *run)
{
	HbCacheKey key = {run->head.id, 0, OPENED_FILE};
	const char *opened = hb_cache_find(key);
	int64 room;

	if (opened)
		hb_cache_release(opened);
	if (opened || !hb_cache_put(key, hb_slice("", 0), HB_CACHE_MULTI))
		return;

	room = hb_cache_stats(HB_CACHE_SINGLE).share;
	for (int blockno = 0; blockno < (int) run->head.nblocks && room > 0; blockno++)
	{
		const HbIndex *index = hb_run_group(rel, run, blockno / HB_GROUP_BLOCKS);
		const HbIndexItem *item = &index->items[blockno % HB_GROUP_BLOCKS];

		for (int i = 0; i < item->nvectors; i++)
			room -= load_chunk(rel, layout, run, &hb_item_vectors(index, item)[i].chunk);
	}
}
