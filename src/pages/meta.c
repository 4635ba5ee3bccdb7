/*
 * meta.c
 *		Reading and checking the metapage.  wal.c writes it.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "pages/meta.h"

/* A longer chain of metapages is a loop. */
#define MAX_CHAIN 1000000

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

void
hb_meta_init(HbMeta *meta, uint64 tree, BlockNumber block, BlockNumber next)
{
	memset(meta, 0, sizeof(*meta));
	meta->magic = HB_MAGIC;
	meta->version = HB_FORMAT_VERSION;
	meta->tree = tree;
	meta->block = block;
	meta->next = next;
	meta->incarnation = hb_random_id();
	meta->nsegments = 1;
	meta->segments[0].rank = 1;
}

static bool
meta_is_sound(const HbMeta *meta, BlockNumber block)
{
	if (meta->magic != HB_MAGIC ||
		meta->nsegments < 1 || meta->nsegments > HB_MAX_SEGMENTS ||
		meta->crc != meta_checksum(meta))
		return false;
	for (int i = 0; i < meta->nsegments; i++)
		if ((uint32) meta->segments[i].nextents > HB_SEGMENT_EXTENTS)
			return false;
	return meta->block == block &&
		   (block == HB_META_BLOCK) == (meta->tree == HB_MAIN_TREE) &&
		   (meta->next == 0 || (meta->next != block && BlockNumberIsValid(meta->next)));
}

static const HbMeta *
check_meta(Relation rel, Buffer buffer)
{
	const HbMeta *stored = (const HbMeta *) hb_page_payload(BufferGetPage(buffer));
	BlockNumber block = BufferGetBlockNumber(buffer);

	/* Another version may have the rest elsewhere. */
	if (stored->magic == HB_MAGIC && stored->version != HB_FORMAT_VERSION)
		ereport(ERROR,
				errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("relation \"%s\" has unknown format version %u",
					   RelationGetRelationName(rel), stored->version),
				errdetail("Either page %u is damaged, or a later release of hbase_fdw wrote it.",
						  block),
				errhint("Install the release that wrote it, or restore the table from a backup."));
	if (!meta_is_sound(stored, block))
		hb_corrupted(rel, block, "metapage");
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
	Buffer buffer = lock_page(tree.rel, HB_META_BLOCK, mode);
	const HbMeta *stored;
	int ntrees = 0;

	/* Holding each page until the next is locked keeps that from being freed. */
	while ((stored = check_meta(tree.rel, buffer))->tree != tree.id)
	{
		Buffer next;

		if (++ntrees > MAX_CHAIN)
			hb_corrupted(tree.rel, stored->block, "chain of metapages");
		next = stored->next != 0 ? lock_page(tree.rel, stored->next, mode) : InvalidBuffer;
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
	CHECK_FOR_INTERRUPTS();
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
