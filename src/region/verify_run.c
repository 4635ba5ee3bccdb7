/*
 * verify_run.c
 *		Checking one run: checksums, order, index figures and bloom filters.
 *
 * Every vector is first read from its pages, since a cache would hide damage.
 * One fault tends to show in many ways, so only a run's first is reported.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "region/verify.h"
#include "store/block.h"
#include "store/bloom.h"
#include "store/chunk.h"
#include "store/indexread.h"
#include "utils/memutils.h"

typedef struct Check
{
	Relation rel;
	const HbLayout *layout;
	const HbRun *run;
	HbBlock *block;
	HbEntry entry;
	StringInfoData key; /* of the entry before */
	uint32 flags;		/* likewise */
	uint64 nentries;
	uint32 blockno;
} Check;

static void
check_chunk(const Check *check, const HbChunk *chunk)
{
	char *data = palloc(chunk->raw_size);

	hb_chunk_read(check->rel, check->run, chunk, data);
	pfree(data);
}

static HbSlice
previous_key(const Check *check)
{
	return hb_buffer_slice(&check->key);
}

/* These return what is wrong, or NULL. */

static const char *
check_entry(Check *check, int row)
{
	uint32 flags = hb_block_flags(check->block, row);
	HbSlice key = hb_block_key(check->block, row);
	int order = check->nentries == 0 ? 1 : hb_slice_compare(key, previous_key(check));

	if (order < 0)
		return "keys are out of order";
	if ((order == 0) != ((flags & HB_ENTRY_FOLLOWS) != 0) ||
		(order == 0) != ((check->flags & HB_ENTRY_FOLLOWED) != 0))
		return "entries of one key are not marked as such";
	if ((row == 0 && !hb_slice_equal(key, check->block->first_key)) ||
		(row == check->block->nrows - 1 && !hb_slice_equal(key, check->block->last_key)))
		return "keys differ from the bounds in the index";
	if (check->nentries == 0 && !hb_slice_equal(key, check->run->first_key))
		return "first key differs from that in the manifest";

	resetStringInfo(&check->key);
	appendBinaryStringInfo(&check->key, key.data, (int) key.len);
	check->flags = flags;
	check->nentries++;
	key = previous_key(check);
	if (!hb_bloom_test(check->rel, check->layout, check->run, key, hb_bloom_hash(key)))
		return "a key is missing from the bloom filter";

	/* This reads large values, and so checks their checksums. */
	if (hb_block_has_blobs(check->block, NULL))
		hb_block_entry(check->block, row, NULL, &check->entry);
	return NULL;
}

/* Bounds may be wider than the values, and a sum may be missing. */
static bool
figures_hold(const Check *check, int slot)
{
	HbSummary summary = hb_block_summary(check->block, slot);
	bool numbers = hb_slot_type(check->layout, slot) == HB_NUMBER;
	const HbVector *vector = hb_block_vector(check->block, slot);
	uint32 count = 0;
	uint64 sum = 0;

	for (int row = 0; row < check->block->nrows; row++)
	{
		int64 num;

		if (vector->present && !vector->present[row])
			continue;
		num = numbers ? vector->nums[row] :
						hb_field_rank(check->layout, slot, vector->slices[row]);
		if (num < summary.min || num > summary.max)
			return false;
		sum += (uint64) num;
		count++;
	}
	return count == summary.count &&
		   (count == 0 || summary.sum == HB_NO_SUM || (uint64) summary.sum == sum);
}

static const char *
check_block(Check *check, const HbIndex *group, const HbIndexItem *item)
{
	const HbVectorInfo *vectors = hb_item_vectors(group, item);
	const char *problem = NULL;

	for (int i = 0; i < item->nvectors; i++)
		if (vectors[i].chunk.size > 0 && !vectors[i].chunk.is_strip)
			check_chunk(check, &vectors[i].chunk);

	hb_block_open(check->block, check->run, (int) check->blockno);
	hb_block_set_window(check->block, 0, check->block->nrows);
	for (int slot = 0; slot < hb_system_slot(check->layout, HB_SYSTEM_SLOTS); slot++)
	{
		const HbVectorInfo *info =
			hb_item_vector(group, item, hb_slot_tag(check->layout, slot));

		if (info && !info->has_blobs && !figures_hold(check, slot))
			return "values differ from their figures in the index";
	}
	for (int row = 0; row < check->block->nrows && problem == NULL; row++)
		problem = check_entry(check, row);
	return problem;
}

/* Is what the root says of one of a group's slots true of its blocks? */
static bool
group_figures_hold(const HbVectorInfo *figures, const HbIndex *group)
{
	uint32 count = 0;
	uint64 sum = 0;

	for (uint32 i = 0; i < group->nitems; i++)
	{
		const HbVectorInfo *info = hb_item_vector(group, &group->items[i], figures->tag);

		if (info == NULL)
			continue;
		if (info->min < figures->min || info->max > figures->max)
			return false;
		count += info->count;
		sum += (uint64) info->sum;
	}
	return count == figures->count &&
		   (figures->sum == HB_NO_SUM || (uint64) figures->sum == sum);
}

static const char *
check_group(Check *check, const HbIndex *root, const HbIndexItem *item)
{
	HbIndex *group =
		hb_index_read_group(check->rel, check->run, root, (int) (item - root->items));
	const HbVectorInfo *figures = hb_item_vectors(root, item);
	uint64 before = check->nentries;
	const char *problem = NULL;

	for (int i = 0; i < item->nvectors; i++)
		if (figures[i].tag < HB_TAG_GROUP && !group_figures_hold(&figures[i], group))
			return "the two levels of the index have different figures";
	for (uint32 i = 0; i < group->nitems; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if ((problem = check_block(check, group, &group->items[i])) != NULL)
			return problem;
		check->blockno++;
	}
	if (check->nentries - before != item->nrows ||
		!hb_slice_equal(hb_item_first_key(root, item),
						hb_item_first_key(group, &group->items[0])) ||
		!hb_slice_equal(hb_item_last_key(root, item), previous_key(check)))
		problem = "the two levels of the index have different bounds";
	pfree(group);
	return problem;
}

void
hb_verify_run(HbVerifier *verifier, void *arg)
{
	MemoryContext context = AllocSetContextCreate(CurTransactionContext, "hbase_fdw verify",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	const HbRun *run = verifier->run;
	Check check = {verifier->tree->store, verifier->tree->layout, run};
	const HbIndex *root = hb_index_read_root(check.rel, run);
	const char *problem = NULL;

	check.block = hb_block_create(check.rel, check.layout);
	check.entry.cells = palloc(check.layout->ncolumns * sizeof(HbCell));
	initStringInfo(&check.key);
	for (uint32 i = 0; i < root->nitems && problem == NULL; i++)
		problem = check_group(&check, root, &root->items[i]);

	if (problem)
		hb_verify_report(verifier, "%s, at block %u", problem, check.blockno);
	else if (check.nentries != run->head.nentries || check.blockno != run->head.nblocks ||
			 !hb_slice_equal(previous_key(&check), run->last_key))
		hb_verify_report(verifier, "store file does not end where the manifest says");
	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
}
