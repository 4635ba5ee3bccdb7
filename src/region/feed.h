/*
 * feed.h
 *		Telling logical decoding what writers did.
 *
 * Invariant: every write to a table's rows is fed once, in the order of the
 * writes to its key, and in the writer's transaction.  Maintenance feeds nothing.
 *
 * What is fed is text, for which it takes the table's SQL types, so the layer
 * above provides the methods.  A layout has none unless wal_level is logical.
 */
#ifndef HB_FEED_H
#define HB_FEED_H

#include "region/table.h"
#include "store/version.h"

typedef struct HbFeed HbFeed;

typedef struct HbFeedMethods
{
	/* In the current memory context.  A feed is given one of three things: */
	HbFeed *(*create)(const HbTable *table);

	/* changes as for hb_derive_row, which are held back until publish; */
	void (*add_row)(HbFeed *feed, HbSlice key, const HbCell *before, const HbCell *after,
					const bool *changed, int64 ts);

	/* cell writes to one key, likewise; */
	void (*add_version)(HbFeed *feed, HbSlice key, const HbVersion *version);

	/* or all that new keys hold, which cannot be discarded. */
	void (*add_loaded)(HbFeed *feed, TransactionId xid, HbSlice key,
					   const HbVersion *versions, int nversions);

	/* After either the feed can be used again. */
	void (*publish)(HbFeed *feed, TransactionId xid);
	void (*discard)(HbFeed *feed);
} HbFeedMethods;

/* NULL if the table feeds nothing. */
static inline HbFeed *
hb_feed_create(const HbTable *table)
{
	return table->layout->feed ? table->layout->feed->create(table) : NULL;
}

#endif /* HB_FEED_H */
