/*
 * blobs.c
 *		Reclaiming dead large values, and merging small blob files.
 *
 * A compaction only copies references, and only afterwards is it known how
 * much of a blob file is still in use.  So this is a second pass, which
 * rewrites a run once more, this time moving the values of some of its files.
 */
#include "postgres.h"

#include "region/compact.h"
#include "store/blob.h"
#include "utils/hsearch.h"

/* A file is rewritten if more than this share of it is dead. */
#define DEAD_SHARE 0.2

/*
 * Files of one partition are merged while they are smaller than this.  All that
 * it saves is their room in the manifest, so a full flush's is large enough.
 */
#define SMALL_BYTES ((uint64) 8 * 1024 * 1024)

typedef struct Usage
{
	BlockNumber identity;
	uint64 bytes;
} Usage;

typedef struct Pass
{
	bool merge;
	BlockNumber end; /* files that reach beyond it move too */
	MemoryContext context;
	uint64 generation; /* that the usage is of */
	HTAB *usage;
} Pass;

/*
 * After a split, the runs of several regions share a file.  A run that two
 * regions list counts twice, which at worst puts the rewrite off.
 */
static void
measure_usage(Pass *pass, const HbView *view)
{
	HASHCTL info = {.keysize = sizeof(BlockNumber),
					.entrysize = sizeof(Usage),
					.hcxt = pass->context};
	ListCell *region;
	ListCell *cell;

	hash_destroy(pass->usage);
	pass->usage = hash_create("hbase_fdw blob usage", 64, &info,
							  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	pass->generation = view->meta.generation;
	foreach(region, view->manifest->regions)
		foreach(cell, ((HbRegion *) lfirst(region))->runs)
		{
			const HbRun *run = lfirst(cell);

			for (int i = 0; i < run->head.nblobs; i++)
			{
				BlockNumber identity = hb_blob_identity(hb_run_blob_file(run, i));
				bool found;
				Usage *usage = hash_search(pass->usage, &identity, HASH_ENTER, &found);

				usage->bytes = (found ? usage->bytes : 0) + run->blobs[i].used;
			}
		}
}

static bool
is_wasteful(const Pass *pass, const HbFile *file)
{
	BlockNumber identity = hb_blob_identity(file);
	const Usage *usage = hash_search(pass->usage, &identity, HASH_FIND, NULL);

	return (double) usage->bytes < (1 - DEAD_SHARE) * (double) file->size;
}

/* A small file, by its family and partition. */
typedef struct Small
{
	int64 partition;
	int number;
} Small;

static int
compare_small(const void *a, const void *b)
{
	int64 x = ((const Small *) a)->partition;
	int64 y = ((const Small *) b)->partition;

	return (x > y) - (x < y);
}

/* The numbers of the run's small files that are not alone in their partition. */
static Bitmapset *
find_mergeable(const HbLayout *layout, const HbRun *run)
{
	Small *small = palloc(run->head.nblobs * sizeof(Small));
	Bitmapset *numbers = NULL;
	int count = 0;

	for (int i = 0; i < run->head.nblobs; i++)
	{
		const HbBlobInfo *blob = &run->blobs[i];
		int64 day = hb_blob_partition(hb_file_family(layout, blob->family)->mob_policy,
									  blob->day);

		if (hb_run_blob_file(run, i)->size < SMALL_BYTES)
			small[count++] =
				(Small){day * HB_MAX_FAMILIES + blob->family, run->head.nfiles + i};
	}
	qsort(small, count, sizeof(Small), compare_small);
	for (int i = 1; i < count; i++)
		if (small[i].partition == small[i - 1].partition)
			numbers = bms_add_member(bms_add_member(numbers, small[i - 1].number),
									 small[i].number);
	pfree(small);
	return numbers;
}

/* The numbers of the run's files whose values are to move. */
static Bitmapset *
find_moving(Pass *pass, const HbView *view, const HbRun *run)
{
	Bitmapset *moving;

	if (run->head.nblobs == 0)
		return NULL;
	if (pass->usage == NULL || pass->generation != view->meta.generation)
		measure_usage(pass, view);
	moving = pass->merge ? find_mergeable(view->table->layout, run) : NULL;
	for (int i = 0; i < run->head.nblobs; i++)
		if (is_wasteful(pass, hb_run_blob_file(run, i)) ||
			hb_file_end(hb_run_blob_file(run, i)) > pass->end)
			moving = bms_add_member(moving, run->head.nfiles + i);
	return moving;
}

static HbWindow
choose_untidy(const HbPruner *pruner, const HbRegion *region, void *pass)
{
	for (int i = 0; i < list_length(region->runs); i++)
		if (find_moving(pass, &pruner->view, hb_region_run(region, i)) != NULL)
			return (HbWindow){i, list_length(region->runs) - i};
	return (HbWindow){0};
}

static void
tidy_region(HbPruner *pruner, const HbRegion *region, HbWindow window, void *pass)
{
	for (int i = window.first; i < window.first + window.count; i++)
	{
		Bitmapset *moving = find_moving(pass, &pruner->view, hb_region_run(region, i));

		if (moving == NULL)
			continue;
		hb_revision_move_blobs(pruner->revision, moving);
		hb_compact_runs(pruner, region, (HbWindow){i, 1});
	}
}

static void
run_pass(const HbTable *table, bool merge, BlockNumber end)
{
	Pass pass = {.merge = merge, .end = end, .context = CurrentMemoryContext};

	hb_each_region(table, choose_untidy, &pass, tidy_region, true);
	hash_destroy(pass.usage);
}

void
hb_compact_blobs(const HbTable *table, bool merge)
{
	run_pass(table, merge, MaxBlockNumber);
}

void
hb_move_blobs_down(const HbTable *table, BlockNumber end)
{
	run_pass(table, false, end);
}
