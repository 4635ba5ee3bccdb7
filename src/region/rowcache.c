/*
 * rowcache.c
 *		Wide rows that are looked up again and again, kept whole in the block cache.
 *
 * Such a row is spread over a vector for each column, in every run that has
 * some of it.  What those add up to never changes once the runs are settled, so
 * it is filed under the runs' ids and needs no invalidating.  Memstores are
 * read as ever, and lie over it.
 */
#include "postgres.h"

#include "region/rowcache.h"
#include "region/visibility.h"
#include "store/cache.h"
#include "store/hash.h"

/* From fewer vectors, a row is put together about as fast as it would be found. */
#define MIN_VECTORS 10

#define MAX_RECORD_BYTES (32 * 1024)

/* No run has a file of this number. */
#define ROW_FILE (PG_UINT16_MAX - 1)

typedef struct CachedRow
{
	uint64 sources;
	char record[FLEXIBLE_ARRAY_MEMBER];
} CachedRow;

static bool
is_worthwhile(const HbLayout *layout, const HbRegion *region)
{
	if (hb_layout_nfields(layout) * list_length(region->runs) < MIN_VECTORS)
		return false;
	for (int i = 0; i < layout->nfamilies; i++)
		if (!layout->families[i].blockcache)
			return false;
	return true;
}

/*
 * Identify the runs, and the columns that they are read for: a copy of the
 * database has the same runs.  False unless all that the runs have is the same
 * for every snapshot like this one, and is older than the memstores.
 */
static bool
hash_sources(const HbView *view, const HbRegion *region, Snapshot snapshot, uint64 *hash)
{
	const HbLayout *layout = view->table->layout;
	ListCell *cell;

	*hash = 0;
	foreach(cell, region->runs)
	{
		const HbRun *run = lfirst(cell);

		if (!hb_view_is_settled(view, run, snapshot) || run->head.nblobs > 0)
			return false;
		*hash = hb_hash_word(*hash ^ run->head.id);
	}
	for (int i = 0; i < layout->ncolumns; i++)
		*hash =
			hb_hash_word(*hash ^ (layout->columns[i].id << 1 | layout->columns[i].type));
	return true;
}

static const HbMemEntry *
as_entry(const char *record, HbArena *arena)
{
	uint32 size = hb_record_size(record);
	HbMemEntry *entry = (HbMemEntry *) MAXALIGN(
		hb_arena_alloc(arena, MAXIMUM_ALIGNOF + offsetof(HbMemEntry, record) + size));

	entry->older = NULL;
	entry->stamp = (HbStamp){FrozenTransactionId};
	memcpy(entry->record, record, size);
	return entry;
}

static const HbMemEntry *
find_row(HbCacheKey place, uint64 sources, HbSlice key, HbArena *arena)
{
	const CachedRow *row = (const CachedRow *) hb_cache_find(place);
	const HbMemEntry *volatile entry = NULL;

	if (row == NULL)
		return NULL;
	PG_TRY();
	{
		if (row->sources == sources && hb_slice_equal(hb_record_key(row->record), key))
			entry = as_entry(row->record, arena);
	}
	PG_FINALLY();
	{
		hb_cache_release((const char *) row);
	}
	PG_END_TRY();
	return entry;
}

/* Append the record of what the runs have.  False unless that is a row that SQL wrote. */
static bool
pack_row(const HbRegion *region, const HbRange *key, Snapshot snapshot, HbMerge *merge,
		 HbFold *fold, StringInfo out)
{
	HbFolded row;
	int64 now = 0;

	hb_merge_start(merge, key, false);
	for (int i = list_length(region->runs) - 1; i >= 0; i--)
		hb_merge_add_run(merge, list_nth(region->runs, i));
	if (hb_merge_next(merge) != HB_MERGE_KEY)
		return false;
	hb_fold_start(fold, key->start);
	while (hb_merge_entry(merge))
		if (hb_entry_visible(&merge->entry, snapshot) && hb_fold_add(fold, &merge->entry))
			break;
	row = hb_fold_row(fold, &now);
	if (row.marked)
		hb_record_pack(fold->layout,
					   &(HbEntry){key->start, HB_PUT | HB_ENTRY_WHOLE, .cells = row.cells},
					   false, out);
	return row.marked;
}

const HbMemEntry *
hb_row_cache_get(const HbView *view, const HbRegion *region, const HbRange *key,
				 Snapshot snapshot, HbMerge *merge, HbFold *fold, bool *hit)
{
	const HbMemEntry *entry;
	HbCacheKey place;
	StringInfoData row;
	uint64 sources;

	*hit = false;
	if (!is_worthwhile(fold->layout, region) ||
		!hash_sources(view, region, snapshot, &sources))
		return NULL;
	place = (HbCacheKey){((HbRun *) llast(region->runs))->head.id,
						 hb_hash_word(sources ^ hb_hash_slice(key->start)) >> 16,
						 ROW_FILE};
	entry = find_row(place, sources, key->start, &fold->arena);
	*hit = entry != NULL;
	if (*hit || !hb_cache_was_offered(place))
		return entry;

	initStringInfo(&row);
	appendBinaryStringInfoNT(&row, (char *) &sources, offsetof(CachedRow, record));
	if (pack_row(region, key, snapshot, merge, fold, &row))
	{
		if (row.len <= MAX_RECORD_BYTES)
			hb_cache_put(place, hb_buffer_slice(&row), HB_CACHE_MULTI);
		entry = as_entry(((CachedRow *) row.data)->record, &fold->arena);
	}
	pfree(row.data);
	return entry;
}
