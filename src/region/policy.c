/*
 * policy.c
 *		Which of a region's runs to compact.
 *
 * What slows reads down is depth: the number of runs that may hold one key.
 * Rows that arrive in key order make runs that lie side by side.  Those count
 * for no limit, and are merged only to make a few files of many small ones.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "region/policy.h"
#include "utils/timestamp.h"

/* Overlapping runs that are this small together are merged whatever their ratio. */
#define SMALL_BYTES (1024 * 1024)

/* And so are any that are this small together. */
#define TINY_BYTES (4 * BLCKSZ)

/* A run of this share of max_filesize is not merged with mere neighbors. */
#define SETTLED_SHARE 32

/* A region is compacted if this share of its entries would go. */
#define DEAD_SHARE 0.2

typedef struct Candidate
{
	HbWindow window;
	uint64 bytes;
	uint64 largest;
	int depth;
} Candidate;

/* The region's oldest runs, up to the first that is newer than some segment. */
static int
compactable_runs(const HbPruner *pruner, const HbRegion *region)
{
	int count = list_length(region->runs);

	while (count > 0 && hb_region_run(region, count - 1)->head.rank >
							pruner->view.meta.segments[0].rank)
		count--;
	return count;
}

/* What the region has of one of its runs. */
static double
run_bytes(const HbPruner *pruner, const HbRegion *region, int number)
{
	return (double) hb_window_bytes(pruner->view.table->store, region,
									(HbWindow){number, 1});
}

static bool
holds_start_of(const HbRun *run, const HbRun *other)
{
	return hb_slice_compare(run->first_key, other->first_key) <= 0 &&
		   hb_slice_compare(other->first_key, run->last_key) <= 0;
}

/* Add the next run.  depths has, by run, the window's depth at its first key. */
static void
extend_candidate(Candidate *candidate, const HbRegion *region, const uint64 *sizes,
				 int *depths)
{
	int added = candidate->window.first + candidate->window.count++;
	const HbRun *run = hb_region_run(region, added);

	candidate->bytes += sizes[added];
	candidate->largest = Max(candidate->largest, sizes[added]);
	depths[added] = 1;
	for (int i = candidate->window.first; i < added; i++)
	{
		depths[i] += holds_start_of(run, hb_region_run(region, i));
		depths[added] += holds_start_of(hb_region_run(region, i), run);
		candidate->depth = Max(candidate->depth, depths[i]);
	}
	candidate->depth = Max(candidate->depth, depths[added]);
}

/* Merging a large run with much smaller ones rewrites a lot for little gain. */
static bool
pays(const HbLayout *layout, const Candidate *candidate, int min)
{
	uint64 bytes = candidate->bytes;
	uint64 largest = candidate->largest;

	if (candidate->depth >= min)
		return bytes < SMALL_BYTES ||
			   (double) largest <=
				   layout->compaction.ratio * (double) (bytes - largest);
	return bytes < TINY_BYTES ||
		   (largest < (uint64) layout->max_filesize / SETTLED_SHARE &&
			2 * bytes >= largest * Max(layout->compaction.max, 3));
}

static bool
is_better(const Candidate *a, const Candidate *b)
{
	return a->window.count > b->window.count ||
		   (a->window.count == b->window.count && a->bytes < b->bytes);
}

/*
 * HBase's exploring policy: of the windows that pay, that with the most runs,
 * then the fewest bytes.  Failing that, the smallest that has forced_depth.
 */
static HbWindow
explore(const HbPruner *pruner, const HbRegion *region, int min, int forced_depth,
		uint64 max_bytes)
{
	const HbTable *table = pruner->view.table;
	int nruns = compactable_runs(pruner, region);
	uint64 *sizes = palloc(nruns * sizeof(uint64));
	int *depths = palloc(nruns * sizeof(int));
	Candidate best = {0};
	Candidate smallest = {.bytes = PG_UINT64_MAX};

	for (int i = 0; i < nruns && nruns >= min; i++)
		sizes[i] = hb_window_bytes(table->store, region, (HbWindow){i, 1});
	for (int first = 0; first + min <= nruns; first++)
	{
		Candidate candidate = {.window.first = first};

		CHECK_FOR_INTERRUPTS();
		while (first + candidate.window.count < nruns)
		{
			extend_candidate(&candidate, region, sizes, depths);
			if (candidate.bytes > max_bytes)
				break;
			if (candidate.window.count < min)
				continue;
			if (candidate.depth >= forced_depth && candidate.bytes < smallest.bytes)
				smallest = candidate;
			if (candidate.window.count <= table->layout->compaction.max &&
				pays(table->layout, &candidate, min) && is_better(&candidate, &best))
				best = candidate;

			/* Runs that overlap may have any number of others between them. */
			if (candidate.window.count >= table->layout->compaction.max &&
				(forced_depth == INT_MAX || candidate.depth >= forced_depth))
				break;
		}
	}
	pfree(sizes);
	pfree(depths);
	return best.window.count > 0 ? best.window : smallest.window;
}

static bool
is_blocking(const HbPruner *pruner, const HbRegion *region)
{
	int limit = pruner->view.table->layout->compaction.blocking_files;

	return list_length(region->runs) > limit && hb_region_depth(region) > limit;
}

HbWindow
hb_choose_unblocking(const HbPruner *pruner, const HbRegion *region, void *arg)
{
	return is_blocking(pruner, region) ?
			   explore(pruner, region, 2, 2, *(const uint64 *) arg) :
			   (HbWindow){0};
}

HbWindow
hb_choose_minor(const HbPruner *pruner, const HbRegion *region, void *arg)
{
	HbWindow window = hb_choose_unblocking(pruner, region, arg);

	if (window.count > 0)
		return window;
	return explore(pruner, region, pruner->view.table->layout->compaction.min, INT_MAX,
				   *(const uint64 *) arg);
}

HbWindow
hb_choose_some(const HbPruner *pruner, const HbRegion *region, void *arg)
{
	return explore(pruner, region, 2, 1, PG_UINT64_MAX);
}

HbWindow
hb_choose_all(const HbPruner *pruner, const HbRegion *region, void *arg)
{
	return (HbWindow){0, compactable_runs(pruner, region)};
}

bool
hb_run_is_freezable(const HbPruner *pruner, const HbRun *run)
{
	return FullTransactionIdIsValid(run->head.oldest_xid) &&
		   TransactionIdPrecedes(XidFromFullTransactionId(run->head.oldest_xid),
								 pruner->horizon);
}

/*
 * Count only what a compaction could remove now, or it would be repeated in
 * vain: not what an old snapshot needs, nor the history that a region's oldest
 * run was left with on purpose.
 */
static double
dead_entries(const HbPruner *pruner, const HbRun *run, bool oldest)
{
	bool frozen = !FullTransactionIdIsValid(run->head.oldest_xid);

	if (frozen ? oldest : !hb_run_is_freezable(pruner, run))
		return 0;
	return (double) (run->head.nupdates + 2 * run->head.nmarkers);
}

/*
 * The longest stretch of oldest runs of which enough has expired.  Rows that
 * arrived in order of time expire run by run, and leave the later runs alone.
 */
static HbWindow
choose_expired(const HbPruner *pruner, const HbRegion *region, int nruns)
{
	HbWindow window = {0};
	double bytes = 0;
	double expired = 0;

	for (int i = 0; i < nruns; i++)
	{
		const HbRun *run = hb_region_run(region, i);
		double size = run_bytes(pruner, region, i);
		double share = 0;

		if (!FullTransactionIdIsValid(run->head.oldest_xid) ||
			hb_run_is_freezable(pruner, run))
			share = hb_run_expired_share(pruner, run);
		bytes += size;
		expired += share * size;
		if (share > 0 && expired > DEAD_SHARE * bytes)
			window.count = i + 1;
	}
	return window;
}

HbWindow
hb_choose_dead(const HbPruner *pruner, const HbRegion *region, void *arg)
{
	HbWindow all = hb_choose_all(pruner, region, NULL);
	double entries = 0;
	double dead = 0;

	for (int i = 0; i < all.count; i++)
	{
		const HbRun *run = hb_region_run(region, i);
		double share = run_bytes(pruner, region, i) / (double) hb_run_bytes(run);

		entries += share * (double) run->head.nentries;
		dead += share * dead_entries(pruner, run, i == 0);
	}
	return dead > DEAD_SHARE * entries ? all : choose_expired(pruner, region, all.count);
}

/* Each region has its own period, within a quarter, so that they take turns. */
static bool
is_major_due(const HbPruner *pruner, const HbRegion *region, int nruns)
{
	const HbLayout *layout = pruner->view.table->layout;
	const HbRun *oldest = hb_region_run(region, 0);
	double spread = 0.75 + murmurhash32((uint32) oldest->head.id) / (2.0 * PG_UINT32_MAX);

	if (layout->compaction.major_period == 0 ||
		(double) (GetCurrentTimestamp() - oldest->head.created) <
			spread * (double) layout->compaction.major_period)
		return false;
	return nruns > 1 || layout->expiring || layout->row_ttl.ttl > 0 ||
		   hb_run_is_freezable(pruner, oldest);
}

bool
hb_run_trespasses(const HbRun *run, const HbRegion *region)
{
	return hb_run_overlaps(run, &region->range) && !hb_lists_run(region->runs, run);
}

/* A run whose part in a neighbor was rewritten there keeps that part's space. */
static HbWindow
choose_leftover(const HbPruner *pruner, const HbRegion *region)
{
	const HbManifest *manifest = pruner->view.manifest;
	int number = hb_manifest_find(manifest, region->range.start);
	int last = list_length(manifest->regions) - 1;
	const HbRegion *before = hb_manifest_region(manifest, Max(number - 1, 0));
	const HbRegion *after = hb_manifest_region(manifest, Min(number + 1, last));

	for (int i = 0; i < list_length(region->runs); i++)
	{
		const HbRun *run = hb_region_run(region, i);

		if ((hb_run_trespasses(run, before) || hb_run_trespasses(run, after)) &&
			run_bytes(pruner, region, i) < (1 - DEAD_SHARE) * (double) hb_run_bytes(run))
			return (HbWindow){i, 1};
	}
	return (HbWindow){0};
}

HbWindow
hb_choose_overdue(const HbPruner *pruner, const HbRegion *region, void *arg)
{
	HbWindow window = hb_choose_all(pruner, region, NULL);

	if (window.count > 0 && is_major_due(pruner, region, window.count))
		return window;
	window = hb_choose_dead(pruner, region, NULL);
	return window.count > 0 ? window : choose_leftover(pruner, region);
}
