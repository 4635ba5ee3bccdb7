/*
 * split.c
 *		Splitting and merging regions.
 *
 * A split only adds a boundary, and both halves list the runs that straddle
 * it until each rewrites its part.  A merge only removes one, but first has to
 * rewrite the runs that reach across it and that one side no longer lists.
 *
 * Crash: either takes effect by one edit.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pages/progress.h"
#include "region/policy.h"
#include "region/split.h"
#include "store/index.h"
#include "store/ranges.h"
#include "utils/memutils.h"

/* In a run of fewer blocks, the middle is found among the rows. */
#define MIN_SAMPLED_BLOCKS 16

/* A key, and how many bytes lie from it to the next that was sampled. */
typedef struct Sample
{
	HbSlice key;
	double bytes;
} Sample;

static void
install(HbEdit *edit, const HbManifest *manifest)
{
	hb_manifest_stage(manifest, edit);
	hb_progress_phase(HB_PHASE_INSTALLING);
	hb_edit_commit(edit);
	hb_progress_phase(HB_PHASE_FINISHING);
}

/* Returns how many regions there are now.  keys is a list of HbSlice. */
static int
add_boundaries(const HbTable *table, const List *keys, bool *added)
{
	HbResource *progress = hb_progress_begin(table->store, HB_TASK_SPLIT);
	HbManifest *manifest;
	HbEdit edit;
	int before;
	ListCell *cell;

	hb_edit_begin(&edit, hb_tree(table));
	manifest = hb_manifest_parse(&edit.image, table->layout);
	before = list_length(manifest->regions);
	foreach(cell, keys)
		hb_manifest_split(manifest, *(HbSlice *) lfirst(cell));
	*added = list_length(manifest->regions) > before;
	if (*added)
		install(&edit, manifest);
	hb_edit_end(&edit);
	hb_resource_release(progress);
	return list_length(manifest->regions);
}

void
hb_split_at_each(const HbTable *table, const List *keys)
{
	bool added;

	if (keys != NIL && add_boundaries(table, keys, &added) == HB_MAX_REGIONS && !added)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a table can have at most %d regions", HB_MAX_REGIONS),
				errhint("Merge some with hbase.merge_regions(), or spread the rows over partitions."));
}

void
hb_split_at(const HbTable *table, HbSlice key)
{
	hb_split_at_each(table, list_make1(&key));
}

static List *
add_sample(List *samples, const HbRegion *region, HbSlice key, double bytes)
{
	Sample *sample;

	if (hb_slice_compare(key, region->range.start) < 0 ||
		!hb_before_stop(key, region->range.stop))
		return samples;
	sample = palloc(sizeof(Sample));
	*sample = (Sample){hb_slice_copy(key), bytes};
	return lappend(samples, sample);
}

static List *
sample_run(List *samples, HbBlock *block, const HbTable *table, const HbRegion *region,
		   const HbRun *run)
{
	double bytes = (double) hb_run_bytes(run) / run->head.nblocks;
	int first;
	int last;

	hb_run_blocks(table->store, run, &region->range, &first, &last);
	for (int blockno = first; blockno <= last; blockno++)
	{
		CHECK_FOR_INTERRUPTS();
		hb_block_open(block, run, blockno);
		if (last - first >= MIN_SAMPLED_BLOCKS)
			samples = add_sample(samples, region, block->first_key, bytes);
		else
			for (int row = 0; row < block->nrows; row++)
				samples =
					add_sample(samples, region, hb_block_key(block, row),
							   bytes * run->head.nblocks / (double) run->head.nentries);
	}
	return samples;
}

static int
compare_samples(const ListCell *a, const ListCell *b)
{
	return hb_slice_compare(((Sample *) lfirst(a))->key, ((Sample *) lfirst(b))->key);
}

/*
 * The key that halves the region's bytes best.  NULL if it has one key only,
 * or on this closer look no more than min_bytes.
 */
static HbSlice *
find_middle(HbBlock *block, const HbTable *table, const HbRegion *region, uint64 min_bytes)
{
	List *samples = NIL;
	HbSlice *middle = NULL;
	double balance = 0; /* bytes after the sample, less those before it */
	ListCell *cell;

	foreach(cell, region->runs)
		samples = sample_run(samples, block, table, region, lfirst(cell));
	foreach(cell, samples)
		balance += ((Sample *) lfirst(cell))->bytes;
	if (balance <= (double) min_bytes)
		return NULL;
	list_sort(samples, compare_samples);
	foreach(cell, samples)
	{
		Sample *sample = lfirst(cell);

		if (compare_samples(cell, list_head(samples)) > 0)
			middle = &sample->key;
		if (middle && balance <= sample->bytes)
			break;
		balance -= 2 * sample->bytes;
	}
	return middle;
}

/* The middles of the regions that hold more than so many bytes. */
static List *
find_middles(const HbTable *table, uint64 bytes)
{
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw split",
												  ALLOCSET_DEFAULT_SIZES);
	List *keys = NIL;
	HbView view;
	ListCell *cell;

	hb_view_open(&view, table);
	foreach(cell, view.manifest->regions)
	{
		const HbRegion *region = lfirst(cell);
		MemoryContext old;
		HbSlice *middle;

		if (hb_window_bytes(table->store, region,
							(HbWindow){0, list_length(region->runs)}) <= bytes)
			continue;
		old = MemoryContextSwitchTo(scratch);
		middle = find_middle(hb_block_create(table->store, table->layout), table,
							 region, bytes);
		MemoryContextSwitchTo(old);
		if (middle)
		{
			keys = lappend(keys, palloc(sizeof(HbSlice)));
			*(HbSlice *) llast(keys) = hb_slice_copy(*middle);
		}
		MemoryContextReset(scratch);
	}
	hb_view_close(&view);
	MemoryContextDelete(scratch);
	return keys;
}

void
hb_split_all(const HbTable *table)
{
	hb_split_at_each(table, find_middles(table, 0));
}

void
hb_split_within(const HbTable *table, HbRange range)
{
	List *keys = find_middles(table, 0);
	ListCell *cell;

	foreach(cell, keys)
		if (!hb_ranges_contain((HbRangeSet){&range, 1}, *(HbSlice *) lfirst(cell)))
			keys = foreach_delete_current(keys, cell);
	hb_split_at_each(table, keys);
}

void
hb_split_large(const HbTable *table)
{
	bool added = true;
	List *keys;

	while (added && (keys = find_middles(table, table->layout->max_filesize)) != NIL)
		(void) add_boundaries(table, keys, &added);
}

/* The number of the upper one of the two regions to merge. */
static int
upper_region(const HbManifest *manifest, HbSlice key)
{
	return Max(hb_manifest_find(manifest, key), 1);
}

/* The first of the region's runs that trespasses on the other. */
static HbWindow
find_trespasser(const HbRegion *region, const HbRegion *other)
{
	for (int i = 0; i < list_length(region->runs); i++)
		if (hb_run_trespasses(hb_region_run(region, i), other))
			return (HbWindow){i, 1};
	return (HbWindow){0};
}

static HbWindow
choose_trespasser(const HbPruner *pruner, const HbRegion *region, void *key)
{
	const HbManifest *manifest = pruner->view.manifest;
	int upper = upper_region(manifest, *(const HbSlice *) key);

	if (upper == list_length(manifest->regions))
		return (HbWindow){0};
	if (region == hb_manifest_region(manifest, upper - 1))
		return find_trespasser(region, hb_manifest_region(manifest, upper));
	if (region == hb_manifest_region(manifest, upper))
		return find_trespasser(region, hb_manifest_region(manifest, upper - 1));
	return (HbWindow){0};
}

static int
compare_ranks(const ListCell *a, const ListCell *b)
{
	uint64 x = ((HbRun *) lfirst(a))->head.rank;
	uint64 y = ((HbRun *) lfirst(b))->head.rank;

	return (x > y) - (x < y);
}

/* Of a run that both list, keep the less frozen copy: that holds for all of it. */
static void
absorb_run(HbRegion *region, HbRun *run)
{
	ListCell *cell;

	foreach(cell, region->runs)
	{
		const HbRunHeader *head = &((HbRun *) lfirst(cell))->head;

		if (head->id != run->head.id)
			continue;
		if (FullTransactionIdIsValid(run->head.oldest_xid) &&
			(!FullTransactionIdIsValid(head->oldest_xid) ||
			 FullTransactionIdPrecedes(run->head.oldest_xid, head->oldest_xid)))
			lfirst(cell) = run;
		return;
	}
	region->runs = lappend(region->runs, run);
}

/* False if a run is in the way. */
static bool
remove_boundary(HbManifest *manifest, int number)
{
	HbRegion *lower = hb_manifest_region(manifest, number - 1);
	HbRegion *upper = hb_manifest_region(manifest, number);
	ListCell *cell;

	if (find_trespasser(lower, upper).count > 0 || find_trespasser(upper, lower).count > 0)
		return false;
	foreach(cell, upper->runs)
		absorb_run(lower, lfirst(cell));
	list_sort(lower->runs, compare_ranks);
	lower->range.stop = upper->range.stop;
	manifest->regions = list_delete_nth_cell(manifest->regions, number);
	return true;
}

bool
hb_merge_regions(const HbTable *table, HbSlice key)
{
	HbResource *progress = hb_progress_begin(table->store, HB_TASK_MERGE);
	bool merged = false;
	bool single = false;

	while (!merged && !single)
	{
		HbManifest *manifest;
		HbEdit edit;

		CHECK_FOR_INTERRUPTS();
		hb_compact_regions(table, choose_trespasser, &key, true);
		hb_edit_begin(&edit, hb_tree(table));
		manifest = hb_manifest_parse(&edit.image, table->layout);
		single = list_length(manifest->regions) == 1;
		merged = !single && remove_boundary(manifest, upper_region(manifest, key));
		if (merged)
			install(&edit, manifest);
		hb_edit_end(&edit);
	}
	hb_resource_release(progress);
	return merged;
}
