/*
 * decode.h
 *		What logical decoding is told of a store.
 */
#ifndef HB_DECODE_H
#define HB_DECODE_H

#include "access/htup.h"
#include "utils/relcache.h"

#define HB_RMGR_ID 172

/* Beside the kinds of record in wal.c.  It has no blocks. */
#define HB_WAL_CHANGE 0x70

struct LogicalDecodingContext;
struct XLogRecordBuffer;

/*
 * Have the tuple decoded as inserted into the store by xid, which is the current
 * transaction or one of its parents.
 */
extern void hb_decode_log_insert(Relation store, TransactionId xid, HeapTuple tuple);

extern void hb_decode_log_truncate(Oid storeid);

/* Our resource manager's rm_decode. */
extern void hb_decode(struct LogicalDecodingContext *context,
					  struct XLogRecordBuffer *buffer);

#endif /* HB_DECODE_H */
