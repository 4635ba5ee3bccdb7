/*
 * wal.c
 *		Our WAL resource manager: writing records and replaying them.
 *
 * Replay touches pages only.  Shared memory is a cache of them that its users
 * bring up to date, so recovery has nothing to rebuild.
 */
#include "postgres.h"

#include "access/bufmask.h"
#include "access/xlog_internal.h"
#include "access/xloginsert.h"
#include "access/xlogutils.h"
#include "miscadmin.h"
#include "pages/decode.h"
#include "pages/pin.h"
#include "pages/wal.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "storage/smgr.h"

/* Block 0 is the metapage, with an HbMeta.  Main data: HbRecoveryConflict. */
#define HB_WAL_META 0x00

/*
 * Block 0 is a log page, with a uint16 offset and the bytes.  If there is a
 * block 1, it is the metapage and the main data is an HbLogAdvance.
 */
#define HB_WAL_APPEND 0x10

/* A load wakes the WAL writer after so many pages. */
#define WAKE_PAGES 128

#define SIZE_OF_ADVANCE (offsetof(HbLogAdvance, xid) + sizeof(TransactionId))

static void
advance_log(Page meta_page, const HbLogAdvance *advance)
{
	HbMeta *meta = (HbMeta *) hb_page_payload(meta_page);
	HbSegment *tail = hb_meta_tail(meta);

	tail->size = advance->size;
	tail->oldest_xid = hb_older_xid(tail->oldest_xid, advance->xid);
	meta->clock = advance->clock;
	hb_meta_seal(meta);

	/* No checksum of ours covers this, and a page image omits what is past it. */
	((PageHeader) meta_page)->pd_lower = HB_PAGE_HEADER + hb_meta_size(meta);
}

/*
 * The write comes first: a checkpoint that starts after the record then syncs
 * it.  Without WAL, the commit syncs the whole file.
 */
void
hb_wal_start_file(SMgrRelation file, RelFileLocator locator)
{
	PGIOAlignedBlock page;
	HbMeta meta;

	hb_meta_init(&meta, HB_MAIN_TREE, HB_META_BLOCK, 0);
	hb_meta_seal(&meta);
	hb_page_put(page.data, 0, &meta, hb_meta_size(&meta));
	PageSetChecksumInplace(page.data, HB_META_BLOCK);
	smgrextend(file, MAIN_FORKNUM, HB_META_BLOCK, page.data, false);
	if (XLogIsNeeded())
		log_newpage(&locator, MAIN_FORKNUM, HB_META_BLOCK, page.data, true);
}

void
hb_wal_write_page(Relation rel, Buffer buffer, const char *data, uint32 len)
{
	START_CRIT_SECTION();
	hb_page_put(BufferGetPage(buffer), 0, data, len);
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(rel))
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
}

/*
 * The record need not be flushed first: should it be lost, the page is free
 * space.  But a checkpoint that starts after the record has to sync the write.
 */
static void
log_and_extend(Relation rel, BlockNumber blkno, Page page)
{
	MyProc->delayChkptFlags |= DELAY_CHKPT_START;
	PG_TRY();
	{
		if (RelationNeedsWAL(rel))
			log_newpage(&hb_locator(rel), MAIN_FORKNUM, blkno, page, true);
		PageSetChecksumInplace(page, blkno);
		smgrextend(RelationGetSmgr(rel), MAIN_FORKNUM, blkno, page, false);
	}
	PG_FINALLY();
	{
		MyProc->delayChkptFlags &= ~DELAY_CHKPT_START;
	}
	PG_END_TRY();
}

bool
hb_wal_add_page(Relation rel, BlockNumber blkno, const char *data, uint32 len)
{
	PGIOAlignedBlock page;
	bool is_next;

	LockRelationForExtension(rel, ExclusiveLock);
	is_next = RelationGetNumberOfBlocks(rel) == blkno;
	if (is_next)
	{
		hb_page_put(page.data, 0, data, len);
		log_and_extend(rel, blkno, page.data);
	}
	UnlockRelationForExtension(rel, ExclusiveLock);

	/* The WAL writer dozes while rows are sorted, and would leave its work to us. */
	if (is_next && blkno % WAKE_PAGES == 0 && RelationNeedsWAL(rel))
		XLogSetAsyncXactLSN(XactLastRecEnd);
	return is_next;
}

void
hb_wal_write_meta(Relation rel, Buffer buffer, HbMeta *meta,
				  const HbRecoveryConflict *conflict)
{
	static const HbRecoveryConflict none;

	hb_meta_seal(meta);

	START_CRIT_SECTION();
	hb_page_put(BufferGetPage(buffer), 0, meta, hb_meta_size(meta));
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(rel))
	{
		XLogRecPtr lsn;

		XLogBeginInsert();
		XLogRegisterData((char *) (conflict ? conflict : &none), sizeof(none));
		XLogRegisterBuffer(0, buffer,
						   REGBUF_WILL_INIT | REGBUF_STANDARD | REGBUF_KEEP_DATA);
		XLogRegisterBufData(0, (char *) meta, hb_meta_size(meta));
		lsn = XLogInsert(HB_RMGR_ID, HB_WAL_META);
		PageSetLSN(BufferGetPage(buffer), lsn);
	}
	END_CRIT_SECTION();
}

void
hb_wal_append(Relation rel, Buffer buffer, uint16 offset, const char *data,
			  uint32 len, Buffer meta_buffer, const HbLogAdvance *advance)
{
	bool last = BufferIsValid(meta_buffer);

	START_CRIT_SECTION();
	hb_page_put(BufferGetPage(buffer), offset, data, len);
	MarkBufferDirty(buffer);
	if (last)
	{
		advance_log(BufferGetPage(meta_buffer), advance);
		MarkBufferDirty(meta_buffer);
	}
	if (RelationNeedsWAL(rel))
	{
		XLogRecPtr lsn;

		XLogBeginInsert();
		XLogRegisterBuffer(0, buffer,
						   REGBUF_STANDARD | (offset == 0 ? REGBUF_WILL_INIT : 0));
		XLogRegisterBufData(0, (char *) &offset, sizeof(offset));
		XLogRegisterBufData(0, (char *) data, len);
		if (last)
		{
			XLogRegisterBuffer(1, meta_buffer, REGBUF_STANDARD);
			XLogRegisterData((char *) advance, SIZE_OF_ADVANCE);
		}
		lsn = XLogInsert(HB_RMGR_ID, HB_WAL_APPEND);
		PageSetLSN(BufferGetPage(buffer), lsn);
		if (last)
			PageSetLSN(BufferGetPage(meta_buffer), lsn);
	}
	END_CRIT_SECTION();
}

static void
finish_redo(XLogReaderState *record, Buffer buffer)
{
	PageSetLSN(BufferGetPage(buffer), record->EndRecPtr);
	MarkBufferDirty(buffer);
}

/*
 * Wait for, or cancel, the queries that the record would wrong.  A query that
 * starts meanwhile is safe: it pins the generation that we are replacing,
 * which this record does not release.
 */
static void
resolve_conflicts(XLogReaderState *record, const HbMeta *meta)
{
	HbRecoveryConflict conflict;
	RelFileLocator locator;
	TransactionId xmin;

	memcpy(&conflict, XLogRecGetData(record), sizeof(conflict));
	XLogRecGetBlockTag(record, 0, &locator, NULL, NULL);

	if (TransactionIdIsValid(conflict.frozen_xid))
		hb_resolve_snapshot_conflict(conflict.frozen_xid, locator);

	while (hb_pin_holder(hb_store_key(&locator, meta), 0, conflict.released, &xmin))
	{
		/* A holder with no snapshot is planning or aborting, and soon done. */
		if (TransactionIdIsValid(xmin))
			hb_resolve_snapshot_conflict(xmin, locator);
		else
			pg_usleep(1000);
	}
}

static void
redo_meta(XLogReaderState *record)
{
	HbMeta meta;
	Size len;
	const char *data = XLogRecGetBlockData(record, 0, &len);
	Buffer buffer;

	memcpy(&meta, data, len);
	if (InHotStandby)
		resolve_conflicts(record, &meta);

	buffer = XLogInitBufferForRedo(record, 0);
	hb_page_put(BufferGetPage(buffer), 0, &meta, len);
	finish_redo(record, buffer);
	UnlockReleaseBuffer(buffer);
}

static void
redo_append(XLogReaderState *record)
{
	bool fresh = XLogRecGetBlock(record, 0)->flags & BKPBLOCK_WILL_INIT;
	Buffer buffer = fresh ? XLogInitBufferForRedo(record, 0) : InvalidBuffer;

	if (fresh || XLogReadBufferForRedo(record, 0, &buffer) == BLK_NEEDS_REDO)
	{
		Size len;
		const char *data = XLogRecGetBlockData(record, 0, &len);
		uint16 offset;

		memcpy(&offset, data, sizeof(offset));
		hb_page_put(BufferGetPage(buffer), offset, data + sizeof(offset),
					len - sizeof(offset));
		finish_redo(record, buffer);
	}
	if (BufferIsValid(buffer))
		UnlockReleaseBuffer(buffer);

	if (!XLogRecHasBlockRef(record, 1))
		return;
	if (XLogReadBufferForRedo(record, 1, &buffer) == BLK_NEEDS_REDO)
	{
		HbLogAdvance advance;

		memcpy(&advance, XLogRecGetData(record), SIZE_OF_ADVANCE);
		advance_log(BufferGetPage(buffer), &advance);
		finish_redo(record, buffer);
	}
	if (BufferIsValid(buffer))
		UnlockReleaseBuffer(buffer);
}

static void
wal_redo(XLogReaderState *record)
{
	uint8 info = XLogRecGetInfo(record) & ~XLR_INFO_MASK;

	if (info == HB_WAL_META)
		redo_meta(record);
	else if (info == HB_WAL_APPEND)
		redo_append(record);
	else if (info != HB_WAL_CHANGE)
		elog(PANIC, "unknown hbase_fdw WAL record type %u", info);
}

static void
wal_describe(StringInfo buf, XLogReaderState *record)
{
	if ((XLogRecGetInfo(record) & ~XLR_INFO_MASK) == HB_WAL_META)
	{
		HbRecoveryConflict conflict;

		memcpy(&conflict, XLogRecGetData(record), sizeof(conflict));
		appendStringInfo(buf, "released " UINT64_FORMAT "; frozen xid %u",
						 conflict.released, conflict.frozen_xid);
	}
	else if (XLogRecHasBlockRef(record, 1))
	{
		HbLogAdvance advance;

		memcpy(&advance, XLogRecGetData(record), SIZE_OF_ADVANCE);
		appendStringInfo(buf, "log size " UINT64_FORMAT, advance.size);
	}
}

static const char *
wal_identify(uint8 info)
{
	switch (info & ~XLR_INFO_MASK)
	{
		case HB_WAL_META:
			return "META";
		case HB_WAL_APPEND:
			return "APPEND";
		case HB_WAL_CHANGE:
			return "CHANGE";
		default:
			return NULL;
	}
}

static void
wal_mask(char *page, BlockNumber blkno)
{
	mask_page_lsn_and_checksum(page);
	mask_unused_space(page);
}

void
hb_wal_init(void)
{
	static RmgrData rmgr = {
		.rm_name = "hbase_fdw",
		.rm_redo = wal_redo,
		.rm_desc = wal_describe,
		.rm_identify = wal_identify,
		.rm_mask = wal_mask,
		.rm_decode = hb_decode,
	};

	RegisterCustomRmgr(HB_RMGR_ID, &rmgr);
}
