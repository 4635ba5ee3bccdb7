/*
 * best.c
 *		Branch and bound: which keys to read next for a field's best values.
 *
 * Every visible value is stored in some block or memstore, so the index bounds
 * it whatever was deleted or overwritten.  We only choose key ranges; the scan
 * resolves them properly, against all sources.
 *
 * First come blocks, best bound first.  A memstore has only one bound, so its keys
 * come last, one by one, when the cutoff lets few through.  If the blocks do
 * not run out quickly, sweeping all that is left in key order is cheaper.
 */
#include "postgres.h"

#include "lib/pairingheap.h"
#include "region/best.h"
#include "store/index.h"

#define MAX_VISITS 256

/* A key with more entries in the memstores is read without looking at them. */
#define MAX_PEEKS 4

/* Blocks first to last of a run, as far as they lie in range. */
typedef struct Candidate
{
	pairingheap_node node;
	int64 score;
	const HbRun *run;
	HbRange range;
	int first;
	int last;
} Candidate;

struct HbBest
{
	const HbView *view;
	Relation rel;
	MemoryContext context;
	const HbRange *ranges;
	int nranges;
	int field;
	uint16 tag;
	bool highest;

	/* A score is a value, complemented if the lowest are best. */
	int64 min_score;
	bool exhausted; /* not even the highest score will do */

	pairingheap candidates;
	List *visited;	 /* of HbRange, ascending and disjoint */
	HbRange current; /* its part that is not in visited is to be given out */
	bool visiting;	 /* current is a block's, and joins visited afterwards */
	bool sweeping;
	int next_range; /* for the memstores or the sweep */
	HbMerge *memstores;
	StringInfoData key;
};

static inline int64
score_of(const HbBest *best, int64 min, int64 max)
{
	return best->highest ? max : ~min;
}

static inline bool
passes(const HbBest *best, int64 score)
{
	return score >= best->min_score && !best->exhausted;
}

void
hb_best_cutoff(HbBest *best, int64 cutoff, bool ties)
{
	int64 score = score_of(best, cutoff, cutoff);

	best->exhausted = !ties && score == PG_INT64_MAX;
	best->min_score = ties || best->exhausted ? score : score + 1;
}

bool
hb_best_wants(const HbBest *best, const HbBatch *batch)
{
	HbSummary summary;

	return !hb_batch_summary(batch, best->field, &summary) ||
		   (summary.count > 0 && passes(best, score_of(best, summary.min, summary.max)));
}

static int
compare_candidates(const pairingheap_node *a, const pairingheap_node *b, void *arg)
{
	int64 x = pairingheap_const_container(Candidate, node, a)->score;
	int64 y = pairingheap_const_container(Candidate, node, b)->score;

	return (x > y) - (x < y);
}

/* Add a candidate for each group of the blocks or, within one, each block. */
static void
branch(HbBest *best, const Candidate *parent)
{
	int group = parent->first / HB_GROUP_BLOCKS;
	int step = group == parent->last / HB_GROUP_BLOCKS ? 1 : HB_GROUP_BLOCKS;
	const HbIndex *index = step == 1 ? hb_run_group(best->rel, parent->run, group) :
									   hb_run_root(best->rel, parent->run);

	for (int i = parent->first / step; i <= parent->last / step; i++)
	{
		const HbIndexItem *item = &index->items[step == 1 ? i % HB_GROUP_BLOCKS : i];
		const HbVectorInfo *info = hb_item_vector(index, item, best->tag);
		Candidate *child;

		if (info == NULL || !passes(best, score_of(best, info->min, info->max)))
			continue;
		child = palloc(sizeof(Candidate));
		*child = *parent;
		child->score = score_of(best, info->min, info->max);
		child->first = Max(parent->first, i * step);
		child->last = Min(parent->last, i * step + step - 1);
		pairingheap_add(&best->candidates, &child->node);
	}
}

static void
add_run(HbBest *best, const HbRun *run, HbRange range)
{
	Candidate whole = {.run = run, .range = range};

	if (!hb_run_overlaps(run, &range))
		return;
	hb_run_blocks(best->rel, run, &range, &whole.first, &whole.last);
	branch(best, &whole);
}

static void
add_range(HbBest *best, HbRange range)
{
	const HbManifest *manifest = best->view->manifest;
	ListCell *cell;

	for_each_from(cell, manifest->regions, hb_manifest_find(manifest, range.start))
	{
		const HbRegion *region = lfirst(cell);
		HbRange part = hb_range_intersect(range, region->range);

		if (hb_range_is_empty(&part))
			break;
		for (int i = 0; i < list_length(region->runs); i++)
			add_run(best, list_nth(region->runs, i), part);
	}
}

HbBest *
hb_best_begin(const HbView *view, const HbRange *ranges, int nranges, int field,
			  bool highest)
{
	HbBest *best = palloc0(sizeof(HbBest));

	best->view = view;
	best->rel = view->table->store;
	best->context = CurrentMemoryContext;
	best->ranges = ranges;
	best->nranges = nranges;
	best->field = field;
	best->tag = hb_slot_tag(view->table->layout, field);
	best->highest = highest;
	best->min_score = PG_INT64_MIN;
	best->candidates.ph_compare = compare_candidates;
	best->current.stop = hb_slice("", 0);
	for (int i = 0; i < nranges; i++)
		add_range(best, ranges[i]);
	return best;
}

/* The position in visited of the first range that ends after this key. */
static int
find_visited(const HbBest *best, HbSlice key)
{
	int low = 0;
	int high = list_length(best->visited);

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (hb_before_stop(key, ((HbRange *) list_nth(best->visited, middle))->stop))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Cut the first stretch that was not visited off the current range. */
static bool
next_unvisited(HbBest *best, HbRange *range)
{
	int position = find_visited(best, best->current.start);

	while (!hb_range_is_empty(&best->current))
	{
		const HbRange *visited = position < list_length(best->visited) ?
									 list_nth(best->visited, position) :
									 NULL;

		*range = best->current;
		if (visited && hb_before_stop(visited->start, range->stop))
		{
			range->stop = visited->start;
			best->current.start = visited->stop;
		}
		else
			best->current.stop = hb_slice("", 0);

		if (!hb_range_is_empty(range))
		{
			if (best->visiting)
				best->visited = list_insert_nth(
					best->visited, position,
					memcpy(palloc(sizeof(HbRange)), range, sizeof(HbRange)));
			return true;
		}
		position++;
	}
	return false;
}

/* Make the keys of the most promising block the current range. */
static bool
choose_block(HbBest *best)
{
	while (!pairingheap_is_empty(&best->candidates))
	{
		Candidate *top = (Candidate *) pairingheap_remove_first(&best->candidates);
		const HbIndex *index;
		const HbIndexItem *item;

		if (!passes(best, top->score))
			break;
		if (top->first < top->last)
		{
			branch(best, top);
			continue;
		}
		best->sweeping = list_length(best->visited) >= MAX_VISITS;
		if (best->sweeping)
			break;

		index = hb_run_group(best->rel, top->run, top->first / HB_GROUP_BLOCKS);
		item = &index->items[top->first % HB_GROUP_BLOCKS];
		best->current = hb_range_of_key(hb_slice_copy(hb_item_last_key(index, item)));
		best->current.start = hb_slice_copy(hb_item_first_key(index, item));
		best->current = hb_range_intersect(best->current, top->range);
		return true;
	}
	pairingheap_reset(&best->candidates);
	return false;
}

static bool
cell_passes(const HbBest *best, const HbCell *cell)
{
	const HbLayout *layout = best->view->table->layout;
	int64 value;

	if (!cell->present)
		return false;
	value = hb_slot_type(layout, best->field) == HB_NUMBER ?
				cell->num :
				hb_field_rank(layout, best->field, cell->bytes);
	return passes(best, score_of(best, value, value));
}

/* Might the key that the merge is on have a value that passes? */
static bool
key_passes(const HbBest *best, HbMerge *merge)
{
	const HbLayout *layout = best->view->table->layout;
	HbCell parts[HB_MAX_TREE_PARTS];

	if (best->field < layout->nparts)
	{
		hb_key_split(layout, merge->entry.key, parts);
		return cell_passes(best, &parts[best->field]);
	}
	for (int peeks = 0; hb_merge_entry(merge); peeks++)
		if (peeks == MAX_PEEKS ||
			cell_passes(best, &merge->entry.cells[best->field - layout->nparts]))
			return true;
	return false;
}

static bool
memstores_may_pass(const HbBest *best)
{
	const HbView *view = best->view;
	const HbLayout *layout = view->table->layout;

	if (best->field < layout->nparts)
		return hb_view_has_memstores(view);
	for (int i = 0; i < view->meta.nsegments; i++)
	{
		HbMemBounds bounds;

		if (view->memstores[i].memstore == NULL)
			continue;
		bounds = hb_memstore_bounds(view->memstores[i].memstore,
									layout->columns[best->field - layout->nparts].id);
		if (bounds.min <= bounds.max && passes(best, score_of(best, bounds.min, bounds.max)))
			return true;
	}
	return false;
}

/* Make the next promising key of the memstores the current range. */
static bool
choose_memstore_key(HbBest *best)
{
	HbMerge *merge = best->memstores;

	if (!memstores_may_pass(best))
		return false;
	if (merge == NULL)
	{
		merge = best->memstores =
			hb_merge_create(best->rel, best->view->table->layout, false);
		initStringInfo(&best->key);
	}
	do
	{
		while (hb_merge_next(merge) == HB_MERGE_END)
		{
			if (best->next_range == best->nranges)
				return false;
			hb_view_merge(best->view, NULL, merge, &best->ranges[best->next_range++],
						  false);
		}
	} while (!key_passes(best, merge));

	resetStringInfo(&best->key);
	appendBinaryStringInfo(&best->key, merge->entry.key.data, (int) merge->entry.key.len);
	best->current = hb_range_of_key(hb_buffer_slice(&best->key));
	return true;
}

static bool
choose_range(HbBest *best)
{
	best->visiting = choose_block(best);
	if (best->visiting)
		return true;
	if (!best->sweeping)
		return choose_memstore_key(best);
	if (best->next_range == best->nranges)
		return false;
	best->current = best->ranges[best->next_range++];
	return true;
}

bool
hb_best_next(HbBest *best, HbRange *range)
{
	MemoryContext old = MemoryContextSwitchTo(best->context);
	bool found;

	while (!(found = next_unvisited(best, range)) && choose_range(best))
		;
	MemoryContextSwitchTo(old);
	return found;
}
