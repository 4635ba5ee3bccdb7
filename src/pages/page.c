/*
 * page.c
 *		Pages of a backing relation, and strings of bytes laid over them.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "pages/page.h"
#include "storage/lmgr.h"

#define DAMAGE_HINT \
	"Restore the table from a backup, or dump what is left with hbase.salvage on."

bool hb_salvage;

void
hb_page_put(Page page, uint32 offset, const void *data, uint32 len)
{
	Assert(offset + len <= HB_PAGE_PAYLOAD);
	if (offset == 0)
		PageInit(page, BLCKSZ, 0);
	memcpy(hb_page_payload(page) + offset, data, len);
	((PageHeader) page)->pd_lower = HB_PAGE_HEADER + offset + len;
}

Buffer
hb_page_fresh(Relation rel, BlockNumber blkno)
{
	/*
	 * Space is handed out without regard to the end of the file, so pages
	 * that others have yet to write may come before this one.
	 */
	if (RelationGetNumberOfBlocks(rel) <= blkno)
	{
		LockRelationForExtension(rel, ExclusiveLock);
		for (BlockNumber next = RelationGetNumberOfBlocks(rel); next <= blkno; next++)
			ReleaseBuffer(hb_extend_relation(rel));
		UnlockRelationForExtension(rel, ExclusiveLock);
	}
	return ReadBufferExtended(rel, MAIN_FORKNUM, blkno, RBM_ZERO_AND_LOCK, NULL);
}

BlockNumber
hb_file_block(const HbFile *file, uint64 offset)
{
	uint64 page = offset / HB_PAGE_PAYLOAD;

	for (int i = 0; i < file->nextents; i++)
	{
		if (page < file->extents[i].npages)
			return file->extents[i].start + (BlockNumber) page;
		page -= file->extents[i].npages;
	}
	return InvalidBlockNumber;
}

static void
read_payload(Relation rel, BlockNumber blkno, uint32 skip, char *dest, size_t len)
{
	Buffer buffer;

	/* From PostgreSQL 18 on, zero_damaged_pages does not cover a short file. */
	if (unlikely(hb_salvage) && blkno >= RelationGetNumberOfBlocks(rel))
	{
		memset(dest, 0, len);
		return;
	}
	buffer = ReadBuffer(rel, blkno);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	memcpy(dest, hb_page_payload(BufferGetPage(buffer)) + skip, len);
	UnlockReleaseBuffer(buffer);
}

void
hb_file_read(Relation rel, const HbFile *file, uint64 offset, void *dest, size_t len)
{
	char *out = dest;

	if (offset > file->size || len > file->size - offset)
		hb_file_corrupted(rel, file, 0, "reference");

	while (len > 0)
	{
		uint32 skip = offset % HB_PAGE_PAYLOAD;
		size_t piece = Min(len, HB_PAGE_PAYLOAD - skip);
		BlockNumber blkno = hb_file_block(file, offset);

		CHECK_FOR_INTERRUPTS();
		if (blkno == InvalidBlockNumber)
			hb_file_corrupted(rel, file, 0, "extent list");
		read_payload(rel, blkno, skip, out, piece);

		out += piece;
		offset += piece;
		len -= piece;
	}
}

void
hb_extents_check(Relation rel, const HbExtent *extents, int count)
{
	BlockNumber size = RelationGetNumberOfBlocks(rel);

	for (int i = 0; i < count; i++)
		if ((uint64) extents[i].start + extents[i].npages > size)
			ereport(ERROR,
					errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("relation \"%s\" is cut short", RelationGetRelationName(rel)),
					errdetail("It has %u pages, but page %u is in use.", size,
							  extents[i].start + extents[i].npages - 1),
					errhint(DAMAGE_HINT));
}

void
hb_file_corrupted(Relation rel, const HbFile *file, uint64 offset, const char *what)
{
	hb_corrupted(rel, hb_file_block(file, offset), what);
}

void
hb_corrupted(Relation rel, BlockNumber blkno, const char *what)
{
	ereport(ERROR,
			errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("damaged %s in relation \"%s\"", what, RelationGetRelationName(rel)),
			errdetail("It starts in page %u.", blkno),
			errhint(DAMAGE_HINT));
}

void
hb_refuse_if_salvaging(Relation rel)
{
	if (unlikely(hb_salvage))
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot change relation \"%s\" while hbase.salvage is on",
					   RelationGetRelationName(rel)),
				errhint("Dump the rows, and restore them in another session."));
}

/* A store has no tuples of its own, which leaves their lock tags to us. */
bool
hb_lock(Relation rel, HbLockKind kind, bool wait)
{
	ItemPointerData tag;

	ItemPointerSet(&tag, 0, kind);
	if (!wait)
		return hb_try_lock_tuple(rel, &tag, ExclusiveLock);
	LockTuple(rel, &tag, ExclusiveLock);
	return true;
}

void
hb_unlock(Relation rel, HbLockKind kind)
{
	ItemPointerData tag;

	ItemPointerSet(&tag, 0, kind);
	UnlockTuple(rel, &tag, ExclusiveLock);
}

/* Two regions that happen to share a tag merely take turns. */
static ItemPointerData
region_tag(uint64 tree, int64 region)
{
	ItemPointerData tag;

	ItemPointerSet(&tag, (BlockNumber) (murmurhash32((uint32) tree) + region),
				   HB_LOCK_REGION);
	return tag;
}

bool
hb_lock_region(Relation rel, uint64 tree, int64 region)
{
	ItemPointerData tag = region_tag(tree, region);

	return hb_try_lock_tuple(rel, &tag, ExclusiveLock);
}

void
hb_unlock_region(Relation rel, uint64 tree, int64 region)
{
	ItemPointerData tag = region_tag(tree, region);

	UnlockTuple(rel, &tag, ExclusiveLock);
}

uint64
hb_random_id(void)
{
	uint64 id;

	if (!pg_strong_random(&id, sizeof(id)))
		ereport(ERROR,
				errcode(ERRCODE_INTERNAL_ERROR),
				errmsg("could not generate a random number"));
	return id | 1;
}
