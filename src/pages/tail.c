/*
 * tail.c
 *		Appending bytes to the log's last segment.
 *
 * Locks: tail, log page, metapage.
 * Crash: bytes beyond the size that the metapage records are overwritten by
 * the next append, so one that was torn between WAL records leaves no trace.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "pages/shmem.h"
#include "pages/space.h"
#include "pages/tail.h"

/* Stores share these by hash. */
#define TAIL_LOCKS 128

static LWLockPadded *tail_locks;

LWLock *
hb_tail_lock(HbTree tree, HbMeta *meta)
{
	LWLock *lock =
		&tail_locks[murmurhash32(RelationGetRelid(tree.rel) + (uint32) tree.id) %
					TAIL_LOCKS]
			 .lock;

	hb_refuse_if_salvaging(tree.rel);
	LWLockAcquire(lock, LW_EXCLUSIVE);
	if (!hb_meta_read(tree, meta))
		elog(ERROR, "relation \"%s\" has no metapage", RelationGetRelationName(tree.rel));
	return lock;
}

static BlockNumber
segment_pages(const HbSegment *segment)
{
	BlockNumber npages = 0;

	for (int i = 0; i < segment->nextents; i++)
		npages += segment->extents[i].npages;
	return npages;
}

bool
hb_tail_has_room(const HbMeta *meta, size_t len)
{
	const HbSegment *tail = hb_meta_tail(meta);

	return hb_pages_for(tail->size + len) <= segment_pages(tail);
}

void
hb_tail_grow(HbTree tree, size_t len)
{
	Relation rel = tree.rel;
	HbMeta meta;

	hb_lock(rel, HB_LOCK_EDIT, true);
	if (hb_meta_read(tree, &meta) && !hb_tail_has_room(&meta, len))
	{
		HbSegment *tail = hb_meta_tail(&meta);
		BlockNumber have = segment_pages(tail);

		/* Growing by a third, the extents last for many gigabytes. */
		BlockNumber want = Max(hb_pages_for(tail->size + len) - have, have / 3 + 1);
		HbExtent extent = hb_space_find(rel, want, want);
		Buffer buffer;

		if (tail->nextents == HB_SEGMENT_EXTENTS)
			ereport(ERROR,
					errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("log of relation \"%s\" is full", RelationGetRelationName(rel)),
					errhint("Call hbase.flush() on the table."));

		/*
		 * Appenders cannot extend the file, which takes a heavyweight lock.
		 * Logging the last page makes replay extend it too.
		 */
		buffer = hb_page_fresh(rel, extent.start + extent.npages - 1);
		hb_wal_write_page(rel, buffer, "", 0);
		UnlockReleaseBuffer(buffer);

		buffer = hb_meta_lock(tree, BUFFER_LOCK_EXCLUSIVE, &meta);
		if (tail->nextents == 0)
			tail->id = hb_random_id();
		tail->extents[tail->nextents++] = extent;
		hb_wal_write_meta(rel, buffer, &meta, NULL);
		UnlockReleaseBuffer(buffer);
	}
	hb_unlock(rel, HB_LOCK_EDIT);
}

static Buffer
lock_log_page(Relation rel, BlockNumber blkno, bool fresh)
{
	Buffer buffer;

	if (fresh)
	{
		/* It is not read, and a page that the file lacks would fail checkpoints. */
		hb_extents_check(rel, &(HbExtent){blkno, 1}, 1);
		return ReadBufferExtended(rel, MAIN_FORKNUM, blkno, RBM_ZERO_AND_LOCK, NULL);
	}
	buffer = ReadBuffer(rel, blkno);
	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	return buffer;
}

void
hb_tail_append(Relation rel, const HbMeta *meta, const char *data, size_t len,
			   TransactionId xid, int64 clock)
{
	HbFile file = hb_segment_file(hb_meta_tail(meta));
	HbLogAdvance advance = {file.size + len, clock, xid};

	Assert(hb_tail_has_room(meta, len));
	while (len > 0)
	{
		uint16 offset = file.size % HB_PAGE_PAYLOAD;
		size_t piece = Min(len, (size_t) HB_PAGE_PAYLOAD - offset);
		Buffer buffer = lock_log_page(rel, hb_file_block(&file, file.size), offset == 0);
		Buffer meta_buffer = InvalidBuffer;

		if (piece == len)
		{
			meta_buffer = ReadBuffer(rel, meta->block);
			LockBuffer(meta_buffer, BUFFER_LOCK_EXCLUSIVE);
		}
		hb_wal_append(rel, buffer, offset, data, piece, meta_buffer, &advance);
		if (piece == len)
			UnlockReleaseBuffer(meta_buffer);
		UnlockReleaseBuffer(buffer);

		file.size += piece;
		data += piece;
		len -= piece;
	}
}

static Size
tail_size(void)
{
	return 1;
}

static void
tail_attach(void *memory, LWLockPadded *locks, bool fresh)
{
	tail_locks = locks;
}

void
hb_tail_init(void)
{
	static const HbSharedArea area = {"hbase_log", TAIL_LOCKS, tail_size, tail_attach};

	hb_shmem_register(&area);
}
