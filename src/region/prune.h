/*
 * prune.h
 *		Copying entries into new runs, less what nobody can see any more.
 */
#ifndef HB_PRUNE_H
#define HB_PRUNE_H

#include "region/revision.h"
#include "region/view.h"
#include "store/fold.h"

/* A rewrite of some of a table's sources.  It has a memory context of its own. */
typedef struct HbPruner
{
	HbView view;
	HbMerge *merge;
	HbBlock *block; /* for looking into runs without merging */
	HbRevision *revision;
	TransactionId horizon; /* all that committed before it is seen by all */

	/* Private */
	const HbTable *target;
	HbFold fold;
	HbPruneRule rule;
	bool copied;	   /* some entry of the key was too recent to fold */
	HbMerge *newer;	   /* for looking into sources that are not being rewritten */
	HbMerge **members; /* the same for each subtree; NULL until needed */
	HbArena ranges;
	MemoryContext context;
	MemoryContext caller_context;
} HbPruner;

/* The new runs go to target, which is table except for VACUUM FULL. */
extern void hb_prune_begin(HbPruner *pruner, const HbTable *table, const HbTable *target);

/*
 * Add all that the merge yields to the revision.  bottom says that its sources
 * include the oldest ones, so that delete markers have done their work.
 */
extern void hb_prune_merge(HbPruner *pruner, bool bottom);

/* The share of a run's entries that are in blocks that have wholly expired. */
extern double hb_run_expired_share(const HbPruner *pruner, const HbRun *run);

/* Apply the revision, with drop_segment as for HbEdit, and end. */
extern void hb_prune_commit(HbPruner *pruner, bool drop_segment);

#endif /* HB_PRUNE_H */
