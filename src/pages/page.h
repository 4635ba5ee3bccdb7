/*
 * page.h
 *		Pages of a backing relation, and strings of bytes laid over them.
 *
 * Every page has the standard header, padding, and then payload up to
 * pd_lower.  What the payload means depends on who owns the page.
 */
#ifndef HB_PAGE_H
#define HB_PAGE_H

#include "compat.h"
#include "port/pg_crc32c.h"

/* So that aligned pieces of 64 bytes never straddle two pages. */
#define HB_PAGE_HEADER 64
#define HB_PAGE_PAYLOAD (BLCKSZ - HB_PAGE_HEADER)

typedef struct HbExtent
{
	BlockNumber start;
	BlockNumber npages;
} HbExtent;

/* The payloads of some extents' pages, end to end. */
typedef struct HbFile
{
	uint64 size;
	int nextents;
	HbExtent *extents;
} HbFile;

/*
 * Heavyweight locks on a store.  Only HB_LOCK_EDIT is ever waited for, and its
 * holder asks for none of the others.
 */
typedef enum HbLockKind
{
	HB_LOCK_FLUSH = 1, /* held for the flush of a segment */
	HB_LOCK_LARGE,	   /* held for compactions that may be large */
	HB_LOCK_EDIT,	   /* held briefly, to hand out space or swap the manifest */
	HB_LOCK_REGION,	   /* see hb_lock_region */
	HB_LOCK_FIRST_ROW  /* from here on, tags are the queues of rows: see row.c */
} HbLockKind;

static inline char *
hb_page_payload(Page page)
{
	return (char *) page + HB_PAGE_HEADER;
}

static inline BlockNumber
hb_pages_for(uint64 bytes)
{
	return (BlockNumber) ((bytes + HB_PAGE_PAYLOAD - 1) / HB_PAGE_PAYLOAD);
}

/* The first page after all of the file's. */
static inline BlockNumber
hb_file_end(const HbFile *file)
{
	BlockNumber end = 0;

	for (int i = 0; i < file->nextents; i++)
		end = Max(end, file->extents[i].start + file->extents[i].npages);
	return end;
}

static inline pg_crc32c
hb_checksum(const void *data, size_t len)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, data, len);
	FIN_CRC32C(crc);
	return crc;
}

/*
 * For a structure that holds its own checksum.  Bytes that are sound, but were
 * written for another owner or another offset, do not pass.
 */
static inline pg_crc32c
hb_placed_checksum(const void *data, size_t len, uint64 owner, uint64 offset)
{
	return hb_checksum(data, len) ^ (uint32) (owner + offset);
}

/* Make the payload end with these bytes.  Offset 0 starts the page afresh. */
extern void hb_page_put(Page page, uint32 offset, const void *data, uint32 len);

/* Pin and exclusively lock a page whose old contents do not matter. */
extern Buffer hb_page_fresh(Relation rel, BlockNumber blkno);

/* The page that holds this byte, or InvalidBlockNumber past the extents. */
extern BlockNumber hb_file_block(const HbFile *file, uint64 offset);

extern void hb_file_read(Relation rel, const HbFile *file, uint64 offset,
						 void *dest, size_t len);

/* Raise data_corrupted unless the relation has all of the extents' pages. */
extern void hb_extents_check(Relation rel, const HbExtent *extents, int count);

/* Raise data_corrupted for the named structure at this place. */
extern void hb_file_corrupted(Relation rel, const HbFile *file, uint64 offset,
							  const char *what) pg_attribute_noreturn();
extern void hb_corrupted(Relation rel, BlockNumber blkno,
						 const char *what) pg_attribute_noreturn();

/*
 * The setting hbase.salvage: readers pass over damage.  So that nothing is built
 * on what they return, every change to a tree is then refused.
 */
extern bool hb_salvage;
extern void hb_refuse_if_salvaging(Relation rel);

/* Without wait, returns whether the lock was free. */
extern bool hb_lock(Relation rel, HbLockKind kind, bool wait);
extern void hb_unlock(Relation rel, HbLockKind kind);

/* Held for the compaction of a region.  Returns whether the lock was free. */
extern bool hb_lock_region(Relation rel, uint64 tree, int64 region);
extern void hb_unlock_region(Relation rel, uint64 tree, int64 region);

/* A number that nothing else, anywhere, is likely to be given.  Never zero. */
extern uint64 hb_random_id(void);

#endif /* HB_PAGE_H */
