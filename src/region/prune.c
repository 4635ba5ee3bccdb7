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
#include "storage/procarray.h"
#include "utils/memutils.h"

void
hb_prune_begin(HbPruner *pruner, const HbTable *table, const HbTable *target)
{
	const HbLayout *layout;

	pruner->context = AllocSetContextCreate(CurrentMemoryContext, "hbase rewrite",
											ALLOCSET_DEFAULT_SIZES);
	pruner->caller_context = MemoryContextSwitchTo(pruner->context);
	pruner->target = target;
	pruner->horizon = GetOldestNonRemovableTransactionId(table->store);
	hb_view_open(&pruner->view, table);
	layout = hb_view_full_layout(&pruner->view);
	pruner->merge = hb_merge_create(table->store, layout, true);
	pruner->block = hb_block_create(table->store, layout);
	pruner->merge->rewriting = pruner->block->rewriting = true;
	pruner->revision = hb_revision_begin(target, layout);
	hb_fold_init(&pruner->fold, layout, NULL, true);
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

/*
 * Copy entries up to the first that all see, and stop on that.  False if there
 * is none.
 */
static bool
copy_recent(HbPruner *pruner)
{
	const HbEntry *entry = &pruner->merge->entry;

	while (hb_merge_entry(pruner->merge))
	{
		HbXidStatus status = hb_xid_status(entry->xid);

		if (status == HB_XID_ABORTED || (status == HB_XID_COMMITTED && hb_entry_kind(entry) == HB_LOCK))
			continue;
		if (is_seen_by_all(pruner, entry, status))
			return true;
		hb_revision_add(pruner->revision, entry);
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

	hb_arena_reset(&pruner->fold.arena);
	hb_fold_start(&pruner->fold, entry->key);
	do
	{
		HbXidStatus status = hb_xid_status(entry->xid);

		if (status == HB_XID_COMMITTED)
		{
			hb_revision_note_frozen(pruner->revision, entry->xid);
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

static void
prune_key(HbPruner *pruner, bool bottom)
{
	HbEntry *entry = &pruner->merge->entry;
	uint32 flags;
	int nentries;

	if (!copy_recent(pruner))
		return;

	/* Most keys have one put, which needs no folding. */
	flags = bottom ? 0 : entry->flags & HB_ENTRY_WEAK;
	if (hb_entry_kind(entry) == HB_PUT && !hb_merge_has_entry(pruner->merge))
	{
		hb_revision_note_frozen(pruner->revision, entry->xid);
		entry->xid = FrozenTransactionId;
		if (bottom)
			entry->flags = HB_ENTRY_FRESH;
		hb_revision_add(pruner->revision, entry);
		return;
	}

	if (fold_settled(pruner) && !bottom)
		flags |= HB_ENTRY_CROWDED;
	nentries = hb_fold_finish(&pruner->fold, bottom);
	for (int i = 0; i < nentries; i++)
	{
		pruner->fold.puts[i].flags |= flags;
		hb_revision_add(pruner->revision, &pruner->fold.puts[i]);
	}
}

void
hb_prune_merge(HbPruner *pruner, bool bottom)
{
	while (hb_merge_next(pruner->merge) == HB_MERGE_KEY)
		prune_key(pruner, bottom);
}
