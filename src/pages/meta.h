/*
 * meta.h
 *		Metapages, from which everything else is found.
 *
 * A store holds one or more trees, each with a log and a manifest of its own.
 * The table's rows are the main tree, whose metapage is page 0; the others are
 * chained to it.  A metapage names the manifest and lists the log's segments.
 * Every change to a tree takes effect by one WAL record that changes that page.
 *
 * Page 0 is written with the file, so that one which has lost all of its pages
 * is not taken for an empty table.
 */
#ifndef HB_META_H
#define HB_META_H

#include "access/transam.h"
#include "pages/page.h"

#define HB_META_BLOCK 0
#define HB_MAGIC 0x48424657 /* "HBFW" */
#define HB_FORMAT_VERSION 1

#define HB_MAIN_TREE 0

#define HB_MAX_SEGMENTS 8
#define HB_SEGMENT_EXTENTS 48

typedef struct HbTree
{
	Relation rel;
	uint64 id;
} HbTree;

/*
 * A stretch of the log.  Only the last segment is appended to; the others are
 * sealed and await their flush.
 */
typedef struct HbSegment
{
	uint64 rank; /* of two sources of a row, the higher-ranked is newer */
	uint64 born; /* the first generation that listed it */
	uint64 id;	 /* random, for its checksums; set with its first extent */
	uint64 size;
	TransactionId oldest_xid; /* invalid while it is empty */
	int32 nextents;
	HbExtent extents[HB_SEGMENT_EXTENTS];
} HbSegment;

typedef struct HbMeta
{
	uint32 magic;
	uint32 version;
	pg_crc32c crc; /* of the rest, through the last segment in use */
	int32 nsegments;
	uint64 tree;
	BlockNumber block;	/* of this page */
	BlockNumber next;	/* the next tree's metapage; 0 if none */
	uint64 incarnation; /* random: tells this tree from all earlier ones */
	uint64 generation;	/* counts manifests */
	int64 clock;		/* no timestamp that we gave out is later */

	uint64 manifest_id; /* random, so it identifies the contents */
	HbExtent manifest_extent;
	uint64 manifest_size;
	pg_crc32c manifest_crc;
	TransactionId oldest_file_xid; /* not frozen in a store file; or invalid */
	int32 depth;				   /* the most store files that may hold one key */

	HbSegment segments[HB_MAX_SEGMENTS]; /* oldest first */
} HbMeta;

static inline size_t
hb_meta_size(const HbMeta *meta)
{
	return offsetof(HbMeta, segments) + meta->nsegments * sizeof(HbSegment);
}

static inline HbSegment *
hb_meta_tail(const HbMeta *meta)
{
	return unconstify(HbSegment *, &meta->segments[meta->nsegments - 1]);
}

static inline HbFile
hb_segment_file(const HbSegment *segment)
{
	return (HbFile){segment->size, segment->nextents, (HbExtent *) segment->extents};
}

/* The older of two transaction IDs, either of which may be invalid. */
static inline TransactionId
hb_older_xid(TransactionId a, TransactionId b)
{
	if (!TransactionIdIsValid(a))
		return b;
	return TransactionIdIsValid(b) && TransactionIdPrecedes(b, a) ? b : a;
}

/* Add the epoch to a transaction ID within two billion of near. */
static inline FullTransactionId
hb_widen_xid(TransactionId xid, FullTransactionId near)
{
	return FullTransactionIdFromU64(U64FromFullTransactionId(near) +
									(int32) (xid - XidFromFullTransactionId(near)));
}

/* That of a tree with nothing in it. */
extern void hb_meta_init(HbMeta *meta, uint64 tree, BlockNumber block, BlockNumber next);

/*
 * Copy the metapage, and return its buffer locked in the given mode.  A subtree
 * that was never written to gives InvalidBuffer.
 */
extern Buffer hb_meta_lock(HbTree tree, int mode, HbMeta *meta);

/* The same, keeping no lock; false for a subtree that was never written to. */
extern bool hb_meta_read(HbTree tree, HbMeta *meta);

/* Replace a copy by that of the next tree.  The caller holds HB_LOCK_EDIT. */
extern bool hb_meta_next(Relation rel, HbMeta *meta);

/* Bring the checksum up to date. */
extern void hb_meta_seal(HbMeta *meta);

/* The oldest transaction ID that a reader may have to look up, or invalid. */
extern TransactionId hb_meta_oldest_xid(const HbMeta *meta);

/*
 * What shared memory knows a tree by.  The file's name is not enough, as
 * TRUNCATE may keep it; nor is the incarnation, as CREATE DATABASE copies it.
 */
extern uint64 hb_store_key(const RelFileLocator *locator, const HbMeta *meta);

#endif /* HB_META_H */
