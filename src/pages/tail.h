/*
 * tail.h
 *		Appending bytes to the log's last segment.
 *
 * The tail lock admits one appender at a time, and is also needed to seal the
 * segment.  It is an LWLock that readers never take; no heavyweight lock may
 * be asked for under it.
 */
#ifndef HB_TAIL_H
#define HB_TAIL_H

#include "pages/wal.h"
#include "storage/lwlock.h"

/* Lock the tail and copy the metapage.  Release the result when done. */
extern LWLock *hb_tail_lock(HbTree tree, HbMeta *meta);

extern bool hb_tail_has_room(const HbMeta *meta, size_t len);

/* Make room for len more bytes, without the tail lock.  Others may take it. */
extern void hb_tail_grow(HbTree tree, size_t len);

/* All of the bytes join the log, or none.  Needs the lock, and room. */
extern void hb_tail_append(Relation rel, const HbMeta *meta, const char *data,
						   size_t len, TransactionId xid, int64 clock);

extern void hb_tail_init(void);

#endif /* HB_TAIL_H */
