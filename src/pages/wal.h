/*
 * wal.h
 *		Every change to a page, with its WAL record.
 *
 * The buffers come pinned and exclusively locked, and are left so.
 */
#ifndef HB_WAL_H
#define HB_WAL_H

#include "pages/meta.h"

/* What a new metapage takes away from queries on a standby. */
typedef struct HbRecoveryConflict
{
	uint64 released;		  /* earlier generations lose their pages */
	TransactionId frozen_xid; /* newest one frozen or pruned, or invalid */
	uint32 padding;
} HbRecoveryConflict;

/* How an append changes the metapage. */
typedef struct HbLogAdvance
{
	uint64 size; /* of the last segment */
	int64 clock;
	TransactionId xid;
} HbLogAdvance;

/* Give a file that this transaction has created its first page. */
extern void hb_wal_start_file(SMgrRelation file, RelFileLocator locator);

/* Fill a page of a file that nothing refers to yet. */
extern void hb_wal_write_page(Relation rel, Buffer buffer, const char *data, uint32 len);

/*
 * The same past shared buffers, by adding the page to the relation.  False, with
 * nothing done, unless the relation ends right before it.
 */
extern bool hb_wal_add_page(Relation rel, BlockNumber blkno, const char *data, uint32 len);

/* Replace the metapage.  conflict may be NULL. */
extern void hb_wal_write_meta(Relation rel, Buffer buffer, HbMeta *meta,
							  const HbRecoveryConflict *conflict);

/*
 * Put bytes on a log page.  They are not part of the log until a call that
 * also passes the metapage; the other calls pass InvalidBuffer.
 */
extern void hb_wal_append(Relation rel, Buffer buffer, uint16 offset,
						  const char *data, uint32 len,
						  Buffer meta_buffer, const HbLogAdvance *advance);

extern void hb_wal_init(void);

#endif /* HB_WAL_H */
