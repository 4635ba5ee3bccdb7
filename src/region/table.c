/*
 * table.c
 *		Setting the engine up, and figures about a table.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pages/pin.h"
#include "pages/progress.h"
#include "pages/space.h"
#include "pages/tail.h"
#include "region/insert.h"
#include "region/traffic.h"
#include "region/upkeep.h"
#include "region/view.h"
#include "store/cache.h"
#include "store/index.h"
#include "utils/guc.h"

#define MAX_CACHE_KB (64 * 1024 * 1024)

/* Whoever has raised shared_buffers has the memory, and tables to match. */
static int
default_cache_size(void)
{
	return (int) Min(Max((int64) NBuffers * (BLCKSZ / 1024) / 4, 128 * 1024), MAX_CACHE_KB);
}

void
hb_engine_init(void)
{
	DefineCustomIntVariable("hbase.memstore_size",
							"Sets the shared memory for the memstores of all tables.",
							NULL, &hb_memstore_size, 128 * 1024, 1024, MAX_KILOBYTES,
							PGC_POSTMASTER, GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomRealVariable("hbase.memstore_lower_limit",
							 "Sets the share of hbase.memstore_size down to which memstores are flushed.",
							 "Flushing starts, largest first, halfway from this share to all of it.",
							 &hb_memstore_lower_limit, 0.6, 0, 1,
							 PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("hbase.memstore_max_age",
							"Sets the age at which a memstore is flushed, however small.",
							"0 turns this off.", &hb_memstore_max_age, SECS_PER_HOUR, 0, INT_MAX,
							PGC_SIGHUP, GUC_UNIT_S, NULL, NULL, NULL);
	DefineCustomIntVariable("hbase.write_buffer",
							"Sets the memory in which a session sorts the rows that it inserts.",
							"Beyond it, rows are sorted on temporary files.",
							&hb_write_buffer, 64 * 1024, 256, 16 * 1024 * 1024,
							PGC_USERSET, GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomIntVariable("hbase.block_cache_size",
							"Sets the shared memory for the decompressed blocks of all tables.",
							"Zero turns the block cache off.",
							&hb_block_cache_size, default_cache_size(), 0, MAX_CACHE_KB,
							PGC_POSTMASTER, GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomBoolVariable("hbase.salvage",
							 "Makes dumps leave out what is damaged instead of failing.",
							 "No hbase_fdw table can be changed meanwhile.",
							 &hb_salvage, false, PGC_SUSET, 0, NULL, NULL, NULL);
	hb_resource_init();
	hb_wal_init();
	hb_pin_init();
	hb_space_init();
	hb_tail_init();
	hb_mempool_init();
	hb_cache_init();
	hb_index_init();
	hb_traffic_init();
	hb_progress_init();
}

void
hb_engine_forget_database(Oid dbid)
{
	hb_mempool_forget_database(dbid);
}

/* Add what the memstores have in the range. */
static void
estimate_memstores(const HbView *view, const HbRange *range, HbEstimate *estimate)
{
	for (int i = 0; i < view->meta.nsegments; i++)
	{
		const HbMemstore *memstore = view->memstores[i].memstore;
		double keys;

		if (memstore == NULL)
			continue;
		keys = (double) hb_memstore_count(memstore, range);
		estimate->rows += keys;
		estimate->changes += keys;
		estimate->bytes += (double) memstore->bytes * keys / (double) memstore->nkeys;
	}
}

/* The entries of one block that are in the range. */
static int
count_in_block(HbBlock *block, const HbRun *run, int blockno, const HbRange *range)
{
	int low = 0;
	int high;

	hb_block_open(block, run, blockno);
	high = block->nrows;
	if (hb_slice_compare(block->first_key, range->start) < 0)
		low = hb_block_search(block, 0, high, range->start);
	if (!hb_before_stop(block->last_key, range->stop))
		high = hb_block_search(block, low, high, range->stop);
	return high - low;
}

/* Blocks are counted whole, unless the range is so short that it matters. */
static void
estimate_run(const HbTable *table, const HbRun *run, const HbRange *range, HbBlock **block,
			 HbEstimate *estimate)
{
	const HbRunHeader *head = &run->head;
	double share;
	int first;
	int last;

	if (!hb_run_overlaps(run, range))
		return;
	hb_run_blocks(table->store, run, range, &first, &last);
	share = (double) (last - first + 1) / head->nblocks;
	if (last - first < 4)
	{
		if (*block == NULL)
			*block = hb_block_create(table->store, table->layout);
		share = 0;
		for (int blockno = first; blockno <= last; blockno++)
			share += count_in_block(*block, run, blockno, range) / (double) head->nentries;
	}
	estimate->rows += share * ((double) (head->nentries - head->nupdates) -
							   2.0 * (double) head->nmarkers);
	estimate->changes += share * (double) (head->nupdates + head->nmarkers);
	estimate->bytes += share * (double) hb_run_bytes(run);
}

HbEstimate
hb_table_estimate(const HbTable *table, const HbRange *ranges, int nranges)
{
	static const HbRange everything;
	HbEstimate estimate = {0};
	HbBlock *block = NULL;
	const HbRegion *counted = NULL;
	HbView view;

	if (ranges == NULL)
	{
		ranges = &everything;
		nranges = 1;
	}
	hb_view_open(&view, table);
	for (const HbRange *range = ranges; range < ranges + nranges; range++)
	{
		ListCell *cell;

		estimate_memstores(&view, range, &estimate);
		for_each_from(cell, view.manifest->regions,
					  hb_manifest_find(view.manifest, range->start))
		{
			const HbRegion *region = lfirst(cell);
			HbRange piece = hb_range_intersect(*range, region->range);

			if (hb_range_is_empty(&piece))
				break;
			for (int i = 0; i < list_length(region->runs); i++)
				estimate_run(table, list_nth(region->runs, i), &piece, &block, &estimate);
			estimate.regions += region != counted;
			counted = region;
		}
	}
	estimate.rows = Max(estimate.rows, 0);
	estimate.total_regions = list_length(view.manifest->regions);
	hb_view_close(&view);
	return estimate;
}

static HbRegionInfo
describe_region(const HbView *view, const HbRegion *region)
{
	HbRegionInfo info = {.id = region->id,
						 .range.start = hb_slice_copy(region->range.start)};
	HbEstimate memstores = {0};
	ListCell *cell;

	if (region->range.stop.data)
		info.range.stop = hb_slice_copy(region->range.stop);
	foreach(cell, region->runs)
	{
		const HbRun *run = lfirst(cell);
		double share = (double) hb_run_bytes_in(view->table->store, run, &region->range) /
					   (double) hb_run_bytes(run);

		for (int i = 0; i < run->head.nfiles; i++)
			info.store_files += run->files[i].size > 0;
		info.store_bytes +=
			(int64) (share * (double) (hb_run_bytes(run) + hb_run_blob_bytes(run)));
	}
	estimate_memstores(view, &region->range, &memstores);
	info.memstore_bytes = (int64) memstores.bytes;
	if (view->pin)
	{
		info.reads = hb_traffic_get(view->store, region->id, HB_READS);
		info.writes = hb_traffic_get(view->store, region->id, HB_WRITES);
	}
	return info;
}

HbRegionInfo *
hb_table_regions(const HbTable *table, int *nregions)
{
	HbRegionInfo *infos;
	HbView view;

	hb_insert_publish_pending(table->store, InvalidCommandId);
	hb_view_open(&view, table);
	*nregions = list_length(view.manifest->regions);
	infos = palloc(*nregions * sizeof(HbRegionInfo));
	for (int i = 0; i < *nregions; i++)
		infos[i] = describe_region(&view, hb_manifest_region(view.manifest, i));
	hb_view_close(&view);
	return infos;
}
