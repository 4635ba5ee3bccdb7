/*
 * meta.c
 *		Reading and checking the metapage.  wal.c writes it.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "pages/meta.h"

StaticAssertDecl(sizeof(HbMeta) <= HB_PAGE_PAYLOAD, "metapage overflows");

static pg_crc32c
meta_checksum(const HbMeta *meta)
{
	return hb_checksum(&meta->nsegments,
					   hb_meta_size(meta) - offsetof(HbMeta, nsegments));
}

void
hb_meta_seal(HbMeta *meta)
{
	meta->crc = meta_checksum(meta);
}

/*
 * Asking the file's size takes a system call.  We have no other use for the
 * relation's target block, which is reset whenever the file may have shrunk.
 */
static bool
has_pages(Relation rel)
{
	if (RelationGetTargetBlock(rel) == InvalidBlockNumber)
	{
		if (RelationGetNumberOfBlocks(rel) == 0)
			return false;
		RelationSetTargetBlock(rel, HB_META_BLOCK);
	}
	return true;
}

static const HbMeta *
check_meta(Relation rel, Buffer buffer)
{
	const HbMeta *stored = (const HbMeta *) hb_page_payload(BufferGetPage(buffer));

	if (stored->magic != HB_MAGIC ||
		stored->nsegments < 1 || stored->nsegments > HB_MAX_SEGMENTS ||
		stored->crc != meta_checksum(stored) ||
		stored->block != BufferGetBlockNumber(buffer))
		hb_corrupted(rel, BufferGetBlockNumber(buffer), "metapage");
	if (stored->version != HB_FORMAT_VERSION)
		ereport(ERROR,
				errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("relation \"%s\" has unknown format version %u",
					   RelationGetRelationName(rel), stored->version),
				errhint("Install the release of hbase_fdw that wrote it."));
	return stored;
}

static Buffer
lock_page(Relation rel, BlockNumber blkno, int mode)
{
	Buffer buffer = ReadBuffer(rel, blkno);

	LockBuffer(buffer, mode);
	return buffer;
}

Buffer
hb_meta_lock(HbTree tree, int mode, HbMeta *meta)
{
	Buffer buffer;
	const HbMeta *stored;

	if (!has_pages(tree.rel))
		return InvalidBuffer;
	buffer = lock_page(tree.rel, HB_META_BLOCK, mode);

	/* The first write sets up this page before it touches any other. */
	if (PageIsNew(BufferGetPage(buffer)) && RelationGetNumberOfBlocks(tree.rel) == 1)
	{
		UnlockReleaseBuffer(buffer);
		return InvalidBuffer;
	}

	/* Holding each page until the next is locked keeps that from being freed. */
	while ((stored = check_meta(tree.rel, buffer))->tree != tree.id)
	{
		Buffer next =
			stored->next != 0 ? lock_page(tree.rel, stored->next, mode) : InvalidBuffer;

		UnlockReleaseBuffer(buffer);
		buffer = next;
		if (!BufferIsValid(buffer))
			return InvalidBuffer;
	}
	memcpy(meta, stored, hb_meta_size(stored));
	return buffer;
}

bool
hb_meta_read(HbTree tree, HbMeta *meta)
{
	Buffer buffer = hb_meta_lock(tree, BUFFER_LOCK_SHARE, meta);

	if (!BufferIsValid(buffer))
		return false;
	UnlockReleaseBuffer(buffer);
	return true;
}

bool
hb_meta_next(Relation rel, HbMeta *meta)
{
	Buffer buffer;
	const HbMeta *stored;

	if (meta->next == 0)
		return false;
	buffer = lock_page(rel, meta->next, BUFFER_LOCK_SHARE);
	stored = check_meta(rel, buffer);
	memcpy(meta, stored, hb_meta_size(stored));
	UnlockReleaseBuffer(buffer);
	return true;
}

TransactionId
hb_meta_oldest_xid(const HbMeta *meta)
{
	TransactionId oldest = meta->oldest_file_xid;

	for (int i = 0; i < meta->nsegments; i++)
		oldest = hb_older_xid(oldest, meta->segments[i].oldest_xid);
	return oldest;
}

uint64
hb_store_key(const RelFileLocator *locator, const HbMeta *meta)
{
	return hash_bytes_extended((const unsigned char *) locator, sizeof(*locator),
							   meta->incarnation);
}
