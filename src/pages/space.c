/*
 * space.c
 *		Handing out pages, lowest first, and writing new files on them.
 *
 * Locks: HB_LOCK_EDIT, then the lock on the table of claims.  The former keeps
 * an extent from moving between a claim and the manifest while we look.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pages/lease.h"
#include "pages/progress.h"
#include "pages/shmem.h"
#include "pages/space.h"
#include "pages/wal.h"

#define MAX_CLAIMED_EXTENTS 65536

/* Claims and files start small and double, up to this many pages a time. */
#define MAX_STEP 1024

/* A claim that spares shared buffers uses as many as COPY does for a heap table. */
#define MAX_BUFFERED (16 * 1024 * 1024 / BLCKSZ)

typedef struct ClaimedExtent
{
	uint64 store;
	uint64 owner;
	HbExtent extent;
} ClaimedExtent;

typedef struct ClaimTable
{
	int count;
	ClaimedExtent extents[MAX_CLAIMED_EXTENTS];
} ClaimTable;

struct HbClaim
{
	Relation rel;
	uint64 id;
	HbResource *resource;
	BlockNumber npages; /* claimed so far */
	HbExtent spare;		/* claimed, and in no file yet */
	bool spares_buffers;
};

static ClaimTable *claims;
static LWLock *claims_lock;

int
hb_compare_extents(const void *a, const void *b)
{
	BlockNumber x = ((const HbExtent *) a)->start;
	BlockNumber y = ((const HbExtent *) b)->start;

	return (x > y) - (x < y);
}

static void
add_extents(StringInfo used, const HbExtent *extents, int count)
{
	appendBinaryStringInfo(used, (const char *) extents, (int) (count * sizeof(HbExtent)));
}

static void
add_tree(StringInfo used, Relation rel, const HbMeta *meta)
{
	HbManifestImage image;

	add_extents(used, &(HbExtent){meta->block, 1}, 1);
	add_extents(used, &meta->manifest_extent, 1);
	for (int i = 0; i < meta->nsegments; i++)
		add_extents(used, meta->segments[i].extents, meta->segments[i].nextents);
	hb_manifest_image_read(rel, meta, &image);
	for (int i = 0; i < image.nleases; i++)
		add_extents(used, &image.leases[i].extent, 1);
	hb_manifest_image_free(&image);
}

/* Read the main metapage, and return the key that the store's claims have. */
static uint64
read_main_meta(Relation rel, HbMeta *meta)
{
	hb_meta_read((HbTree){rel, HB_MAIN_TREE}, meta);
	return hb_store_key(&hb_locator(rel), meta);
}

/* Every extent that is in use, in order. */
static HbExtent *
used_extents(Relation rel, int *count)
{
	HbMeta meta;
	uint64 store = read_main_meta(rel, &meta);
	StringInfoData used;

	initStringInfo(&used);
	do
		add_tree(&used, rel, &meta);
	while (hb_meta_next(rel, &meta));

	/* To write on would fill a file that was cut short with empty pages. */
	hb_extents_check(rel, (HbExtent *) used.data, (int) (used.len / sizeof(HbExtent)));

	LWLockAcquire(claims_lock, LW_SHARED);
	for (int i = 0; i < claims->count; i++)
		if (claims->extents[i].store == store)
			add_extents(&used, &claims->extents[i].extent, 1);
	LWLockRelease(claims_lock);

	*count = (int) (used.len / sizeof(HbExtent));
	qsort(used.data, *count, sizeof(HbExtent), hb_compare_extents);
	return (HbExtent *) used.data;
}

/* The lowest gap of at least min pages; the last one runs to MaxBlockNumber. */
static HbExtent
find_gap(Relation rel, BlockNumber min)
{
	int count;
	HbExtent *used = used_extents(rel, &count);
	BlockNumber start = 0;
	BlockNumber end = MaxBlockNumber;

	for (int i = 0; i < count; i++)
	{
		if (used[i].start > start && used[i].start - start >= min)
		{
			end = used[i].start;
			break;
		}
		start = Max(start, used[i].start + used[i].npages);
	}
	pfree(used);
	return (HbExtent){start, end - start};
}

HbExtent
hb_space_find(Relation rel, BlockNumber min, BlockNumber max)
{
	HbExtent gap = find_gap(rel, min);

	if (gap.npages < min)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot extend relation \"%s\" beyond %u pages",
					   RelationGetRelationName(rel), MaxBlockNumber),
				errhint("Spread the rows over partitions."));
	gap.npages = Min(gap.npages, max);
	return gap;
}

BlockNumber
hb_space_end(Relation rel)
{
	return find_gap(rel, MaxBlockNumber).start;
}

BlockNumber
hb_space_used(Relation rel)
{
	BlockNumber npages = 0;
	HbExtent *used;
	int count;

	hb_lock(rel, HB_LOCK_EDIT, true);
	used = used_extents(rel, &count);
	hb_unlock(rel, HB_LOCK_EDIT);
	for (int i = 0; i < count; i++)
		npages += used[i].npages;
	pfree(used);
	return npages;
}

static void
drop_claims(void *arg)
{
	uint64 owner = (uint64) (uintptr_t) arg;

	LWLockAcquire(claims_lock, LW_EXCLUSIVE);
	for (int i = claims->count - 1; i >= 0; i--)
		if (claims->extents[i].owner == owner)
			claims->extents[i] = claims->extents[--claims->count];
	LWLockRelease(claims_lock);
}

HbClaim *
hb_claim_begin(Relation rel)
{
	HbClaim *claim = palloc0(sizeof(HbClaim));

	claim->rel = rel;
	claim->id = (uintptr_t) hb_random_id();
	claim->resource = hb_resource_create();
	hb_resource_arm(claim->resource, drop_claims, (void *) (uintptr_t) claim->id);
	return claim;
}

void
hb_claim_end(HbClaim *claim)
{
	hb_resource_release(claim->resource);
	pfree(claim);
}

void
hb_claim_spare_buffers(HbClaim *claim)
{
	claim->spares_buffers = true;
}

void
hb_claim_trim(HbClaim *claim)
{
	BlockNumber end = claim->spare.start + claim->spare.npages;

	LWLockAcquire(claims_lock, LW_EXCLUSIVE);
	for (int i = 0; i < claims->count; i++)
	{
		HbExtent *extent = &claims->extents[i].extent;

		if (claims->extents[i].owner == claim->id && extent->start + extent->npages == end)
			extent->npages -= Min(claim->spare.npages, extent->npages);
	}
	LWLockRelease(claims_lock);
	claim->spare = (HbExtent){0};
}

/* Extend an extent by another, if that one follows it directly. */
static bool
join_extents(HbExtent *first, HbExtent second)
{
	if (first->start + first->npages != second.start)
		return false;
	first->npages += second.npages;
	return true;
}

static void
record_claim(ClaimedExtent claimed)
{
	int i = 0;

	LWLockAcquire(claims_lock, LW_EXCLUSIVE);
	while (i < claims->count &&
		   !(claims->extents[i].owner == claimed.owner &&
			 join_extents(&claims->extents[i].extent, claimed.extent)))
		i++;
	if (i == MAX_CLAIMED_EXTENTS)
		ereport(ERROR,
				errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("too many store files are being written at once"),
				errhint("Load the data in smaller statements."));
	if (i == claims->count)
		claims->extents[claims->count++] = claimed;
	LWLockRelease(claims_lock);
}

/* Up to npages pages.  A large job passes over small gaps. */
static HbExtent
take_pages(HbClaim *claim, BlockNumber npages)
{
	HbExtent taken;

	if (claim->spare.npages == 0)
	{
		BlockNumber step = Min(Max(claim->npages, 4), MAX_STEP);
		HbMeta meta;

		hb_lock(claim->rel, HB_LOCK_EDIT, true);
		claim->spare = hb_space_find(claim->rel, Max(step / 32, 1), step);
		record_claim((ClaimedExtent){read_main_meta(claim->rel, &meta), claim->id,
									 claim->spare});
		hb_unlock(claim->rel, HB_LOCK_EDIT);
		claim->npages += claim->spare.npages;
	}
	taken = (HbExtent){claim->spare.start, Min(npages, claim->spare.npages)};
	claim->spare.start += taken.npages;
	claim->spare.npages -= taken.npages;
	return taken;
}

void
hb_file_begin(HbFileWriter *writer, HbClaim *claim)
{
	memset(writer, 0, sizeof(*writer));
	writer->claim = claim;
	writer->file.extents = palloc(sizeof(HbExtent));
	writer->page = palloc(HB_PAGE_PAYLOAD);
}

/* Write the page that holds the file's last len bytes. */
static void
write_page(HbFileWriter *writer, uint32 len)
{
	const HbClaim *claim = writer->claim;
	HbFile *file = &writer->file;
	BlockNumber blkno;

	CHECK_FOR_INTERRUPTS();
	if (hb_pages_for(file->size) > writer->npages)
	{
		HbExtent extent = take_pages(writer->claim, Min(writer->npages / 4 + 1, MAX_STEP));

		if (file->nextents == 0 ||
			!join_extents(&file->extents[file->nextents - 1], extent))
		{
			file->extents =
				repalloc(file->extents, sizeof(HbExtent) * (file->nextents + 1));
			file->extents[file->nextents++] = extent;
		}
		writer->npages += extent.npages;
	}
	blkno = hb_file_block(file, file->size - len);
	if (!(claim->spares_buffers && claim->npages > MAX_BUFFERED &&
		  hb_wal_add_page(claim->rel, blkno, writer->page, len)))
	{
		Buffer buffer = hb_page_fresh(claim->rel, blkno);

		hb_wal_write_page(claim->rel, buffer, writer->page, len);
		UnlockReleaseBuffer(buffer);
	}
	hb_progress_wrote((int) len);
}

void
hb_file_write(HbFileWriter *writer, const void *data, size_t len)
{
	const char *next = data;

	while (len > 0)
	{
		uint32 used = writer->file.size % HB_PAGE_PAYLOAD;
		size_t piece = Min(len, HB_PAGE_PAYLOAD - used);

		memcpy(writer->page + used, next, piece);
		writer->file.size += piece;
		next += piece;
		len -= piece;
		if (used + piece == HB_PAGE_PAYLOAD)
			write_page(writer, HB_PAGE_PAYLOAD);
	}
}

HbFile
hb_file_finish(HbFileWriter *writer)
{
	HbFile *file = &writer->file;

	if (file->size % HB_PAGE_PAYLOAD != 0)
		write_page(writer, file->size % HB_PAGE_PAYLOAD);
	pfree(writer->page);

	/* Let the job's next file have the pages that this one did not need. */
	if (file->nextents > 0)
	{
		HbExtent *last = &file->extents[file->nextents - 1];
		HbExtent unused = {.npages = writer->npages - hb_pages_for(file->size)};

		last->npages -= unused.npages;
		unused.start = last->start + last->npages;
		if (join_extents(&unused, writer->claim->spare))
			writer->claim->spare = unused;
	}
	return *file;
}

static Size
claims_size(void)
{
	return sizeof(ClaimTable);
}

static void
claims_attach(void *memory, LWLockPadded *locks, bool fresh)
{
	claims = memory;
	claims_lock = &locks[0].lock;
	if (fresh)
		claims->count = 0;
}

void
hb_space_init(void)
{
	static const HbSharedArea area = {"hbase_claims", 1, claims_size, claims_attach};

	hb_shmem_register(&area);
}
