/*
 * view.h
 *		A table at one moment: a pinned generation and its memstores.
 *
 * A view has every entry that a snapshot taken before it can see.  It belongs
 * to the resource owner that was current when it was opened.
 */
#ifndef HB_VIEW_H
#define HB_VIEW_H

#include "region/manifest.h"
#include "store/mempool.h"
#include "store/merge.h"
#include "utils/snapshot.h"

typedef struct HbView
{
	const HbTable *table;
	const HbManifest *manifest; /* NULL while the view is closed */
	uint64 store;				/* see hb_store_key */
	HbResource *pin;
	HbResource *manifest_ref;
	HbMemstoreRef memstores[HB_MAX_SEGMENTS]; /* NULL for an empty segment */
	HbMeta meta;							  /* has no segments if the store was never written to */
} HbView;

extern void hb_view_open(HbView *view, const HbTable *table);

/* The same, first giving the store its metapage and manifest if it has none. */
extern void hb_view_open_for_write(HbView *view, const HbTable *table);

/* For one who will read only runs, until it holds the memstores again. */
extern void hb_view_release_memstores(HbView *view);
extern void hb_view_hold_memstores(HbView *view);

/* Does nothing if it is closed. */
extern void hb_view_close(HbView *view);

/*
 * Start the merge on a range within the region, with all its sources; with a
 * NULL region, on any range, with the memstores alone.
 */
extern void hb_view_merge(const HbView *view, const HbRegion *region, HbMerge *merge,
						  const HbRange *range, bool backward);

static inline bool
hb_view_has_memstores(const HbView *view)
{
	return view->meta.nsegments > 1 ||
		   (view->meta.nsegments == 1 && view->memstores[0].memstore);
}

/*
 * Has the run no lock, nothing that the snapshot hides but what was aborted, and only
 * what SQL could have written?  It must also be older than the memstores, which it
 * is not if it was loaded past a segment that awaits its flush.
 */
static inline bool
hb_view_is_settled(const HbView *view, const HbRun *run, Snapshot snapshot)
{
	return run->head.rank < view->meta.segments[0].rank &&
		   run->head.latest_ts <= view->meta.clock &&
		   (!FullTransactionIdIsValid(run->head.oldest_xid) ||
			TransactionIdPrecedes(XidFromFullTransactionId(run->head.newest_xid),
								  snapshot->xmin));
}

/*
 * The layout to rewrite entries by.  If the transaction has altered the table
 * it may yet roll back, so this keeps all the columns that there are.
 */
extern const HbLayout *hb_view_full_layout(const HbView *view);

#endif /* HB_VIEW_H */
