/*
 * manifest.c
 *		A table's regions and their runs: stored form, and cache.
 *
 * Stored, in the machine's byte order: the next region id and the number of
 * regions; for each its id, start key and number of runs; for each of those an
 * HbRunHeader, the first and last keys, per file its size and extents, and per
 * blob file an HbBlobInfo.
 * Keys and extent lists have a uint32 length in bytes before them.
 */
#include "postgres.h"

#include "region/manifest.h"
#include "store/chunk.h"
#include "store/line.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#define put_value(out, value) \
	appendBinaryStringInfo(out, (const char *) &(value), sizeof(value))
#define get_value(in, value) memcpy(&(value), get_bytes(in, sizeof(value)), sizeof(value))

typedef struct Parser
{
	const HbManifestImage *image;
	HbSlice rest;
} Parser;

typedef struct CachedManifest
{
	MemoryContext context;
	uint64 tree;
	uint64 id;
	int refs; /* the cache has one */
	HbManifest *manifest;
} CachedManifest;

typedef struct CacheEntry
{
	Oid storeid;
	List *manifests; /* of CachedManifest, one per tree */
} CacheEntry;

static HTAB *cache;

int
hb_manifest_find(const HbManifest *manifest, HbSlice key)
{
	int low = 0;
	int high = list_length(manifest->regions) - 1;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (hb_before_stop(key, hb_manifest_region(manifest, middle)->range.stop))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

bool
hb_lists_run(const List *runs, const HbRun *run)
{
	ListCell *cell;

	foreach(cell, runs)
		if (((HbRun *) lfirst(cell))->head.id == run->head.id)
			return true;
	return false;
}

int
hb_region_depth(const HbRegion *region)
{
	int nruns = list_length(region->runs);
	HbSlice *firsts = palloc(2 * nruns * sizeof(HbSlice));
	HbSlice *lasts = firsts + nruns;
	int ended = 0;
	int depth = 0;

	for (int i = 0; i < nruns; i++)
	{
		firsts[i] = ((HbRun *) list_nth(region->runs, i))->first_key;
		lasts[i] = ((HbRun *) list_nth(region->runs, i))->last_key;
	}
	qsort(firsts, nruns, sizeof(HbSlice), hb_compare_slices);
	qsort(lasts, nruns, sizeof(HbSlice), hb_compare_slices);
	for (int i = 0; i < nruns; i++)
	{
		while (ended < i && hb_slice_compare(lasts[ended], firsts[i]) < 0)
			ended++;
		depth = Max(depth, i + 1 - ended);
	}
	pfree(firsts);
	return depth;
}

static List *
runs_in_range(List *runs, const HbRange *range)
{
	List *result = NIL;
	ListCell *cell;

	foreach(cell, runs)
		if (hb_run_overlaps(lfirst(cell), range))
			result = lappend(result, lfirst(cell));
	return result;
}

void
hb_manifest_split(HbManifest *manifest, HbSlice key)
{
	int number = hb_manifest_find(manifest, key);
	HbRegion *lower = hb_manifest_region(manifest, number);
	HbRegion *upper;

	if (hb_slice_equal(lower->range.start, key) ||
		list_length(manifest->regions) >= HB_MAX_REGIONS)
		return;
	upper = palloc(sizeof(HbRegion));
	upper->id = manifest->next_region_id++;
	upper->range = (HbRange){hb_slice_copy(key), lower->range.stop};
	upper->runs = runs_in_range(lower->runs, &upper->range);
	lower->range.stop = upper->range.start;
	lower->runs = runs_in_range(lower->runs, &lower->range);
	manifest->regions = list_insert_nth(manifest->regions, number + 1, upper);
}

static void
put_slice(StringInfo out, HbSlice slice)
{
	put_value(out, slice.len);
	appendBinaryStringInfo(out, slice.data, (int) slice.len);
}

static void
require(const Parser *in, bool condition)
{
	if (!condition)
		hb_corrupted(in->image->rel, in->image->start, "manifest");
}

static const char *
get_bytes(Parser *in, size_t len)
{
	require(in, len <= in->rest.len);
	return hb_take_bytes(&in->rest, len);
}

static HbSlice
get_slice(Parser *in)
{
	uint32 len;

	get_value(in, len);
	return hb_slice_copy(hb_slice(get_bytes(in, len), len));
}

static void
put_run(StringInfo out, const HbRun *run, StringInfo live)
{
	put_value(out, run->head);
	put_slice(out, run->first_key);
	put_slice(out, run->last_key);
	for (int i = 0; i < hb_run_all_files(run); i++)
	{
		const HbFile *file = &run->files[i];
		HbSlice extents =
			hb_slice((char *) file->extents, file->nextents * sizeof(HbExtent));

		put_value(out, file->size);
		put_slice(out, extents);
		appendBinaryStringInfo(live, extents.data, (int) extents.len);
	}
	for (int i = 0; i < run->head.nblobs; i++)
		put_value(out, run->blobs[i]);
}

static HbFile
get_file(Parser *in)
{
	HbFile file;
	HbSlice extents;
	uint64 npages = 0;

	get_value(in, file.size);
	extents = get_slice(in);
	file.extents = (HbExtent *) extents.data;
	file.nextents = (int) (extents.len / sizeof(HbExtent));
	for (int i = 0; i < file.nextents; i++)
		npages += file.extents[i].npages;
	require(in, npages <= MaxBlockNumber && file.size <= npages * HB_PAGE_PAYLOAD);
	return file;
}

static HbRun *
get_run(Parser *in)
{
	HbRun *run = palloc(sizeof(HbRun));
	const HbRunHeader *head = &run->head;

	get_value(in, run->head);
	run->first_key = get_slice(in);
	run->last_key = get_slice(in);
	require(in, head->nfiles >= 1 && head->nfiles <= HB_MAX_FAMILIES &&
					(uint32) head->nblobs <= PG_UINT16_MAX &&
					head->nblocks >= 1 && head->nblocks <= PG_INT32_MAX &&
					hb_slice_compare(run->first_key, run->last_key) <= 0);
	run->files = palloc(hb_run_all_files(run) * sizeof(HbFile));
	for (int i = 0; i < hb_run_all_files(run); i++)
	{
		run->files[i] = get_file(in);
		require(in, i < head->nfiles || run->files[i].size > 0);
	}
	require(in, hb_chunk_is_sound(run, &head->root));
	run->blobs = palloc(run->head.nblobs * sizeof(HbBlobInfo));
	for (int i = 0; i < run->head.nblobs; i++)
		get_value(in, run->blobs[i]);
	return run;
}

void
hb_manifest_stage(const HbManifest *manifest, HbEdit *edit)
{
	int32 nregions = list_length(manifest->regions);
	StringInfoData out;
	StringInfoData live;

	initStringInfo(&out);
	initStringInfo(&live);
	put_value(&out, manifest->next_region_id);
	put_value(&out, nregions);
	for (int i = 0; i < nregions; i++)
	{
		const HbRegion *region = hb_manifest_region(manifest, i);
		int32 nruns = list_length(region->runs);

		put_value(&out, region->id);
		put_slice(&out, region->range.start);
		put_value(&out, nruns);
		if (nruns > edit->depth)
		{
			int depth = hb_region_depth(region);

			edit->depth = Max(edit->depth, depth);
		}
		for (int j = 0; j < nruns; j++)
		{
			const HbRun *run = list_nth(region->runs, j);

			put_run(&out, run, &live);
			edit->oldest_file_xid = hb_older_xid(
				edit->oldest_file_xid, XidFromFullTransactionId(run->head.oldest_xid));
		}
	}
	hb_edit_stage(edit, &out, (HbExtent *) live.data, (int) (live.len / sizeof(HbExtent)));
	pfree(out.data);
	pfree(live.data);
}

static HbRegion *
append_region(HbManifest *manifest, int64 id, HbSlice start)
{
	HbRegion *region = palloc0(sizeof(HbRegion));

	region->id = id;
	region->range.start = start;
	if (manifest->regions != NIL)
		((HbRegion *) llast(manifest->regions))->range.stop = start;
	manifest->regions = lappend(manifest->regions, region);
	return region;
}

HbManifest *
hb_manifest_parse(const HbManifestImage *image, const HbLayout *layout)
{
	HbManifest *manifest = palloc0(sizeof(HbManifest));
	Parser in = {image, hb_slice(image->body.data, image->body.len)};
	int32 nregions;

	if (in.rest.len == 0)
	{
		append_region(manifest, 1, hb_slice("", 0));
		manifest->next_region_id = 2;
		for (int i = 0; i < layout->nsplits; i++)
			hb_manifest_split(manifest, layout->splits[i]);
		return manifest;
	}

	get_value(&in, manifest->next_region_id);
	get_value(&in, nregions);
	for (int i = 0; i < nregions; i++)
	{
		HbRegion *region;
		HbSlice start;
		int64 id;
		int32 nruns;

		get_value(&in, id);
		start = get_slice(&in);
		require(&in, i == 0 ? start.len == 0 :
							  hb_slice_compare(
								  hb_manifest_region(manifest, i - 1)->range.start,
								  start) < 0);
		region = append_region(manifest, id, start);
		get_value(&in, nruns);
		for (int j = 0; j < nruns; j++)
		{
			HbRun *run = get_run(&in);

			region->runs = lappend(region->runs, run);
			manifest->nblocks += run->head.nblocks;
			manifest->bytes += hb_run_bytes(run);
		}
	}
	require(&in, nregions > 0 && nregions <= HB_MAX_REGIONS && in.rest.len == 0);
	return manifest;
}

static void
drop_reference(void *arg)
{
	CachedManifest *cached = arg;

	if (--cached->refs == 0)
		MemoryContextDelete(cached->context);
}

/* Ids keep the cache right; this only keeps dropped tables out of it. */
static void
forget_store(Datum arg, Oid storeid)
{
	CacheEntry *entry = hash_search(cache, &storeid, HASH_REMOVE, NULL);

	if (entry == NULL)
		return;
	for (int i = 0; i < list_length(entry->manifests); i++)
		drop_reference(list_nth(entry->manifests, i));
	list_free(entry->manifests);
}

static CachedManifest *
find_cached(Oid storeid, uint64 id)
{
	CacheEntry *entry = hash_search(cache, &storeid, HASH_FIND, NULL);

	for (int i = 0; entry && i < list_length(entry->manifests); i++)
		if (((CachedManifest *) list_nth(entry->manifests, i))->id == id)
			return list_nth(entry->manifests, i);
	return NULL;
}

static void
remember(Oid storeid, CachedManifest *cached)
{
	bool found;
	CacheEntry *entry = hash_search(cache, &storeid, HASH_ENTER, &found);
	MemoryContext old;
	ListCell *cell;

	if (!found)
		entry->manifests = NIL;
	foreach(cell, entry->manifests)
	{
		if (((CachedManifest *) lfirst(cell))->tree != cached->tree)
			continue;
		drop_reference(lfirst(cell));
		entry->manifests = foreach_delete_current(entry->manifests, cell);
	}
	old = MemoryContextSwitchTo(TopMemoryContext);
	entry->manifests = lappend(entry->manifests, cached);
	MemoryContextSwitchTo(old);
	cached->refs++;
}

/* Its context is under the current one until it is known to be complete. */
static CachedManifest *
load_manifest(const HbTable *table, const HbMeta *meta)
{
	HbManifestImage image = {0};
	MemoryContext context;
	MemoryContext old;
	CachedManifest *cached;

	if (meta)
		hb_manifest_image_read(table->store, meta, &image);
	context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw manifest",
									ALLOCSET_SMALL_SIZES);
	old = MemoryContextSwitchTo(context);
	cached = palloc(sizeof(CachedManifest));
	*cached = (CachedManifest){context, table->layout->tree, meta ? meta->manifest_id : 0,
							   0, hb_manifest_parse(&image, table->layout)};
	MemoryContextSwitchTo(old);
	hb_manifest_image_free(&image);
	return cached;
}

const HbManifest *
hb_manifest_get(const HbTable *table, const HbMeta *meta, HbResource **resource)
{
	Oid storeid = RelationGetRelid(table->store);
	CachedManifest *cached;

	if (cache == NULL)
	{
		HASHCTL info = {.keysize = sizeof(Oid), .entrysize = sizeof(CacheEntry)};

		cache = hash_create("hbase_fdw manifests", 64, &info, HASH_ELEM | HASH_BLOBS);
		CacheRegisterRelcacheCallback(forget_store, (Datum) 0);
	}

	*resource = hb_resource_create();
	cached = meta ? find_cached(storeid, meta->manifest_id) : NULL;
	if (cached == NULL)
	{
		cached = load_manifest(table, meta);

		/* One that is not stored yet follows the options, which may change. */
		if (cached->id != 0)
			remember(storeid, cached);
		MemoryContextSetParent(cached->context, TopMemoryContext);
	}
	cached->refs++;
	hb_resource_arm(*resource, drop_reference, cached);
	return cached->manifest;
}
