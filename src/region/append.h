/*
 * append.h
 *		Publishing entries through the log.
 *
 * Writers are optimistic.  They look their rows up in a view, holding no lock,
 * and the append succeeds only if nobody has touched those keys since.
 */
#ifndef HB_APPEND_H
#define HB_APPEND_H

#include "region/view.h"
#include "store/log.h"

typedef struct HbAppend
{
	HbStamp stamp;
	StringInfoData batch;
	int *offsets; /* in the batch, of each key's first record */
	int nkeys;
	int max_keys;
	bool changes; /* it has more than locks */
} HbAppend;

extern void hb_append_init(HbAppend *append, CommandId cid);
extern void hb_append_free(HbAppend *append);

/* Start over, for this transaction ID and hb_append_floor. */
extern void hb_append_reset(HbAppend *append, TransactionId xid, int64 floor);

/* The entries of one key, newest first.  Keys must ascend. */
extern void hb_append_add(HbAppend *append, const HbLayout *layout,
						  const HbEntry *entries, int nentries);

/*
 * Append and close the view.  If the result is false nothing was written, and
 * the caller starts over.  Otherwise this may go on to flush the log.
 */
extern bool hb_append_commit(HbAppend *append, HbView *view);

/* The time, to be the earliest stamp that an append after this view gets. */
static inline int64
hb_append_floor(const HbView *view)
{
	return hb_log_next_timestamp(&view->meta);
}

#endif /* HB_APPEND_H */
