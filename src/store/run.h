/*
 * run.h
 *		A run: sorted entries in immutable store files, one file per family.
 *
 * The files of a run are cut into the same blocks of up to HB_BLOCK_ROWS
 * entries, so the keys are stored once and families need no joining.  Each
 * slot of a block (a key part, a column, or one of the engine's own) is a
 * vector, kept as one chunk in its family's file.  A slot with no values takes
 * no room, and one that holds a single number only its index figures.
 *
 * The first file also has the keys, the engine's slots, the index and the
 * bloom filters.  The index has two levels of HbIndex: a root with an item per
 * group, and for each group of HB_GROUP_BLOCKS blocks one with an item per
 * block.
 *
 * Long values that do not compress are stored by row instead: see strip.h.
 * Large values are in blob files, which follow the families' files: see blob.h.
 */
#ifndef HB_RUN_H
#define HB_RUN_H

#include "access/transam.h"
#include "pages/page.h"
#include "store/batch.h"
#include "store/entry.h"

#define HB_GROUP_BLOCKS 64

/* Entry flags that only store files have.  A key's entries are newest first. */
#define HB_ENTRY_FOLLOWS 0x4000	 /* the entry before has the same key */
#define HB_ENTRY_FOLLOWED 0x8000 /* the entry after has */

/* Checksummed, perhaps compressed bytes in one of the files. */
typedef struct HbChunk
{
	uint64 offset;
	uint32 size;
	uint32 raw_size;
	pg_crc32c crc; /* only a seed, if parts of it have checksums of their own */
	uint16 file;
	uint8 compression;
	uint8 is_strip; /* see strip.h */
} HbChunk;

/* The part of HbRun that the manifest stores as it is. */
typedef struct HbRunHeader
{
	uint64 id;	 /* random, so it identifies the contents */
	uint64 rank; /* see HbSegment */
	uint64 nentries;
	uint64 nupdates; /* puts that overlay an older entry */
	uint64 nmarkers; /* entries other than puts */
	int64 created;

	/* Of its entries; PG_INT64_MAX if any is irregular, or a put that marks no row. */
	int64 latest_ts;

	/*
	 * Transaction IDs before oldest_xid count as frozen, so raising it
	 * freezes them without a rewrite.  It is invalid once all are.
	 */
	FullTransactionId oldest_xid;
	FullTransactionId newest_xid;

	/*
	 * Bounds on the last part of its keys, as in HbSummary.  That is often a
	 * time or a serial number, in which a new row is beyond all older runs.
	 */
	int64 last_part_min;
	int64 last_part_max;

	HbChunk root;
	uint32 nblocks;
	int32 nfiles; /* one per family */
	int32 nblobs; /* the blob files that follow them */
	int32 padding;
} HbRunHeader;

/* What a run knows of a blob file.  The manifest stores it as it is. */
typedef struct HbBlobInfo
{
	uint64 used; /* bytes that this run refers to */
	int32 day;	 /* the first of its partition, from 2000-01-01 UTC */
	int32 family;
} HbBlobInfo;

typedef struct HbRun
{
	HbRunHeader head;
	HbFile *files;
	HbBlobInfo *blobs;
	HbSlice first_key;
	HbSlice last_key;
} HbRun;

/*
 * Slots are numbered: the fields, an age per column (how much older its cell
 * is than the entry), and then these.
 */
typedef enum HbSystemSlot
{
	HB_SLOT_FLAGS, /* absent for HB_ENTRY_FRESH */
	HB_SLOT_XID,   /* with its epoch; absent if frozen */
	HB_SLOT_CID,
	HB_SLOT_TS,
	HB_SLOT_DETAIL,
	HB_SLOT_STRIP_END, /* see strip.h */
	HB_SYSTEM_SLOTS
} HbSystemSlot;

/* What stored vectors are known by.  Tags ascend as slots do. */
#define HB_TAG_PART 0x0000	 /* + position in the key */
#define HB_TAG_COLUMN 0x1000 /* + column id */
#define HB_TAG_AGE 0x2000	 /* + column id */
#define HB_TAG_SYSTEM 0x3000 /* + HbSystemSlot */
#define HB_TAG_GROUP 0x4000	 /* in the root: the chunk is the group's index */
#define HB_TAG_BLOOM 0x4001	 /* in the root: the chunk is its bloom filter */
#define HB_TAG_ROWCOL 0x4002 /* the same, for a filter that knows columns */

static inline int
hb_age_slot(const HbLayout *layout, int column)
{
	return hb_layout_nfields(layout) + column;
}

static inline int
hb_system_slot(const HbLayout *layout, HbSystemSlot which)
{
	return hb_age_slot(layout, layout->ncolumns) + (int) which;
}

static inline uint16
hb_slot_tag(const HbLayout *layout, int slot)
{
	int column = slot - layout->nparts;

	if (column < 0)
		return HB_TAG_PART + slot;
	if (column < layout->ncolumns)
		return HB_TAG_COLUMN + layout->columns[column].id;
	if (column < 2 * layout->ncolumns)
		return HB_TAG_AGE + layout->columns[column - layout->ncolumns].id;
	return HB_TAG_SYSTEM + column - 2 * layout->ncolumns;
}

static inline HbType
hb_slot_type(const HbLayout *layout, int slot)
{
	if (slot < layout->nparts)
		return hb_part_type(&layout->parts[slot]);
	if (slot < hb_layout_nfields(layout))
		return layout->columns[slot - layout->nparts].type;
	return slot == hb_system_slot(layout, HB_SLOT_DETAIL) ? HB_BYTES : HB_NUMBER;
}

/* The keys and the engine's slots go with the first family. */
static inline int
hb_slot_family(const HbLayout *layout, int slot)
{
	int column = slot - layout->nparts;

	if (column < 0 || column >= 2 * layout->ncolumns)
		return 0;
	return layout->columns[column % layout->ncolumns].family;
}

/* Whose cache attributes a file follows.  Families may have gone since. */
static inline const HbFamily *
hb_file_family(const HbLayout *layout, int file)
{
	return &layout->families[Min(file, layout->nfamilies - 1)];
}

/* The number that stands for a field's bytes in an HbSummary. */
static inline int64
hb_field_rank(const HbLayout *layout, int field, HbSlice value)
{
	if (field >= layout->nparts && field < hb_layout_nfields(layout) &&
		layout->columns[field - layout->nparts].rank)
		return layout->columns[field - layout->nparts].rank(value);
	return hb_slice_rank(value);
}

static inline bool
hb_run_overlaps(const HbRun *run, const HbRange *range)
{
	return hb_slice_compare(run->last_key, range->start) >= 0 &&
		   hb_before_stop(run->first_key, range->stop);
}

static inline int
hb_run_all_files(const HbRun *run)
{
	return run->head.nfiles + run->head.nblobs;
}

static inline const HbFile *
hb_run_blob_file(const HbRun *run, int blob)
{
	return &run->files[run->head.nfiles + blob];
}

static inline uint64
hb_run_blob_bytes(const HbRun *run)
{
	uint64 bytes = 0;

	for (int i = 0; i < run->head.nblobs; i++)
		bytes += run->blobs[i].used;
	return bytes;
}

/* Without the blob files, which a compaction does not rewrite. */
static inline uint64
hb_run_bytes(const HbRun *run)
{
	uint64 bytes = 0;

	for (int i = 0; i < run->head.nfiles; i++)
		bytes += run->files[i].size;
	return bytes;
}

#endif /* HB_RUN_H */
