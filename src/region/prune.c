/*
 * prune.c
 *		Copying entries into new runs, less what nobody can see any more.
 *
 * Of each key, the entries that some snapshot may not see are copied as they
 * are.  From the newest change that all see on down, they are folded and
 * frozen: whoever wrote that change had waited for the writers before it.
 */
#include "postgres.h"

#include "region/prune.h"
#include "region/visibility.h"
#include "region/wide.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

/* Does the merge's key have no entries but those that are being folded? */
static bool
is_alone(void *arg)
{
	HbPruner *pruner = arg;
	const HbManifest *manifest = pruner->view.manifest;
	HbSlice key = hb_slice_copy(pruner->fold.key);
	HbRange range = hb_range_of_key(key);
	bool alone;

	/* A compaction has let go of them. */
	hb_view_hold_memstores(&pruner->view);
	hb_view_merge(&pruner->view,
				  hb_manifest_region(manifest, hb_manifest_find(manifest, key)),
				  pruner->newer, &range, false);
	alone = !pruner->copied && hb_merge_next(pruner->newer) == HB_MERGE_KEY &&
			hb_merge_rank(pruner->newer) == hb_merge_rank(pruner->merge);
	pfree(unconstify(char *, key.data));
	return alone;
}

void
hb_prune_begin(HbPruner *pruner, const HbTable *table, const HbTable *target)
{
	const HbLayout *layout;

	pruner->context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw rewrite",
											ALLOCSET_DEFAULT_SIZES);
	pruner->caller_context = MemoryContextSwitchTo(pruner->context);
	pruner->target = target;
	pruner->horizon = GetOldestNonRemovableTransactionId(table->store);
	pruner->rule =
		(HbPruneRule){.now = GetCurrentTimestamp(), .alone = is_alone, .arg = pruner};
	hb_view_open(&pruner->view, table);
	layout = hb_view_full_layout(&pruner->view);
	pruner->merge = hb_merge_create(table->store, layout, true);
	pruner->block = hb_block_create(table->store, layout);
	pruner->merge->rewriting = pruner->block->rewriting = true;
	pruner->revision = hb_revision_begin(target, layout);
	pruner->newer = hb_merge_create(table->store, layout, false);
	pruner->members = palloc0(table->layout->nsubtrees * sizeof(HbMerge *));
	hb_arena_init(&pruner->ranges);
	hb_fold_init(&pruner->fold, layout, true);
	if (hb_layout_expires(layout) && layout->settled)
	{
		pruner->merge->course.now = pruner->rule.now;
		pruner->merge->course.horizon =
			hb_widen_xid(pruner->horizon, ReadNextFullTransactionId());
	}
}

void
hb_prune_commit(HbPruner *pruner, bool drop_segment)
{
	HbEdit edit;

	hb_revision_finish_range(pruner->revision);
	if (drop_segment || !hb_revision_is_empty(pruner->revision))
	{
		hb_edit_begin(&edit, hb_tree(pruner->target));
		edit.drop_segment = drop_segment;
		edit.clock = pruner->view.meta.clock;
		hb_revision_stage(pruner->revision, &edit);
		hb_edit_commit(&edit);
		hb_edit_end(&edit);
	}
	hb_revision_end(pruner->revision);
	hb_view_close(&pruner->view);
	MemoryContextSwitchTo(pruner->caller_context);
	MemoryContextDelete(pruner->context);
}

static bool
is_seen_by_all(const HbPruner *pruner, const HbEntry *entry, HbXidStatus status)
{
	return status == HB_XID_COMMITTED && TransactionIdPrecedes(entry->xid, pruner->horizon);
}

static void
freeze_entry(HbPruner *pruner, HbEntry *entry)
{
	hb_revision_note_frozen(pruner->revision, entry->xid);
	entry->xid = FrozenTransactionId;
}

/*
 * Copy entries up to the first that all see, and stop on that.  False if there
 * is none, or if the rules for folding may yet be rolled back.
 */
static bool
copy_recent(HbPruner *pruner)
{
	HbEntry *entry = &pruner->merge->entry;

	pruner->copied = false;
	while (hb_merge_entry(pruner->merge))
	{
		HbXidStatus status = hb_xid_status(entry->xid);

		if (status == HB_XID_ABORTED ||
			(status == HB_XID_COMMITTED && hb_entry_kind(entry) == HB_LOCK))
			continue;
		if (is_seen_by_all(pruner, entry, status) && pruner->fold.layout->settled)
			return true;
		hb_revision_add(pruner->revision, entry);
		pruner->copied = true;
	}
	return false;
}

/*
 * Fold the merge's entry and those under it.  Returns whether locks may still
 * be held in sources older than ours.
 */
static bool
fold_settled(HbPruner *pruner)
{
	HbEntry *entry = &pruner->merge->entry;
	bool complete = false;
	bool crowded = true;

	/* Who sees this entry sees those under it, though their IDs may be higher. */
	hb_revision_note_frozen(pruner->revision, entry->xid);
	hb_arena_reset(&pruner->fold.arena);
	hb_fold_start(&pruner->fold, entry->key);
	do
	{
		HbXidStatus status = hb_xid_status(entry->xid);

		if (status == HB_XID_COMMITTED)
		{
			complete = complete || hb_fold_add(&pruner->fold, entry);
			crowded &= (entry->flags & HB_ENTRY_CROWDED) != 0;
		}
		else if (status != HB_XID_ABORTED)
		{
			/* FOR KEY SHARE outlasts updates.  It moves on top of them. */
			entry->flags |= HB_ENTRY_CROWDED;
			hb_revision_add(pruner->revision, entry);
		}
	} while ((!complete || crowded) && hb_merge_entry(pruner->merge));
	return crowded;
}

/* Does the wide column's subtree hold anything of the row, visible or not? */
static bool
has_members(HbPruner *pruner, HbSlice key, int column)
{
	const HbTable *table = pruner->view.table;
	int number = hb_wide_tree(table->layout, column);
	HbTable tree = hb_table_tree(table, number);
	HbMerge **merge = &pruner->members[number - 1];
	HbRange *range;
	HbView view;
	int nranges;
	bool found = false;

	if (*merge == NULL)
		*merge = hb_merge_create(tree.store, tree.layout, false);
	hb_arena_reset(&pruner->ranges);
	range = hb_wide_ranges(table->layout, key, NULL, &nranges, &pruner->ranges);
	hb_view_open(&view, &tree);
	for (int i = hb_manifest_find(view.manifest, range->start);
		 !found && i < list_length(view.manifest->regions); i++)
	{
		const HbRegion *region = hb_manifest_region(view.manifest, i);
		HbRange piece = hb_range_intersect(*range, region->range);

		if (hb_range_is_empty(&piece))
			break;
		hb_view_merge(&view, region, *merge, &piece, false);
		found = hb_merge_next(*merge) == HB_MERGE_KEY;
	}
	hb_view_close(&view);
	return found;
}

/*
 * Are these settled entries what is left of a row whose cells were deleted one
 * by one?  Members that are yet to be published come with an anchor of their own.
 */
static bool
amount_to_nothing(HbPruner *pruner, const HbEntry *entries, int nentries)
{
	const HbLayout *layout = pruner->fold.layout;

	for (int i = 0; i < nentries; i++)
		if (!(entries[i].flags & HB_ENTRY_HOLLOW))
			return false;
	for (int i = 0; i < nentries; i++)
		for (int column = 0; column < layout->ncolumns; column++)
			if (entries[i].cells[column].present &&
				(!pruner->rule.major || has_members(pruner, entries[i].key, column)))
				return false;
	return true;
}

static void
prune_key(HbPruner *pruner)
{
	const HbLayout *layout = pruner->fold.layout;
	HbEntry *entry = &pruner->merge->entry;
	HbPruneRule *rule = &pruner->rule;
	HbEntry *entries;
	uint32 flags;
	int nentries;

	if (!copy_recent(pruner))
		return;

	/* Most keys have one put, which needs no folding. */
	if (!(entry->flags & HB_ENTRY_NOT_PLAIN) && !hb_layout_expires(layout) &&
		!hb_merge_has_entry(pruner->merge))
	{
		freeze_entry(pruner, entry);
		if (rule->bottom)
			entry->flags = HB_ENTRY_FRESH | (entry->flags & HB_ENTRY_CELLS_ONLY);
		hb_revision_add(pruner->revision, entry);
		return;
	}

	flags = entry->flags & HB_ENTRY_WEAK;
	if (fold_settled(pruner))
		flags |= HB_ENTRY_CROWDED;
	if (hb_key_expired(layout, entry->key, rule->now))
		return;
	nentries = hb_fold_entries(&pruner->fold, rule, &entries);
	if (rule->bottom && amount_to_nothing(pruner, entries, nentries))
		return;
	for (int i = 0; i < nentries; i++)
	{
		entries[i].flags |= rule->bottom ? 0 : flags;
		hb_revision_add(pruner->revision, &entries[i]);
	}
}

void
hb_prune_merge(HbPruner *pruner, bool bottom)
{
	pruner->rule.bottom = bottom;
	while (hb_merge_next(pruner->merge) == HB_MERGE_KEY)
	{
		/* As in HBase, a flush is never a major compaction. */
		pruner->rule.major = bottom && pruner->merge->cursors[0]->run;
		prune_key(pruner);
	}
}

double
hb_run_expired_share(const HbPruner *pruner, const HbRun *run)
{
	const HbTable *table = pruner->view.table;
	uint32 expired = 0;

	for (uint32 blockno = 0;
		 blockno < run->head.nblocks && pruner->merge->course.now != 0; blockno++)
		expired += hb_block_expiry(table->store, table->layout, run, (int) blockno,
								   pruner->rule.now) == HB_ALL_EXPIRED;
	return (double) expired / run->head.nblocks;
}
