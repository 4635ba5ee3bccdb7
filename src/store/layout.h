/*
 * layout.h
 *		What the engine is told about a table.  src/schema fills it in.
 *
 * A row has "fields": first the parts of its key, then its columns.  Column c
 * is field nparts + c.
 */
#ifndef HB_LAYOUT_H
#define HB_LAYOUT_H

#include "lib/stringinfo.h"
#include "store/value.h"

#define HB_MAX_KEY_BYTES 65536
#define HB_MAX_KEY_PARTS 32
#define HB_MAX_BUCKETS 256

/* A subtree has the table's parts, and as many again of its own. */
#define HB_MAX_TREE_PARTS (2 * HB_MAX_KEY_PARTS + 1)
#define HB_MAX_FAMILIES 100
#define HB_MAX_REGIONS 10000
#define HB_MAX_ROW_BYTES (512 * 1024 * 1024)

/*
 * A row key is its parts end to end, and sorts as unsigned bytes.  The shape
 * says where a part ends, so that store files can keep each in a vector.
 */
typedef enum HbPartShape
{
	/*
	 * width (1 to 8) bytes, big-endian with the top bit flipped.  As a field
	 * it is that signed number.
	 */
	HB_PART_NUMBER,

	/* The other shapes are fields of bytes, exactly as they are in the key. */
	HB_PART_FIXED,		/* width bytes */
	HB_PART_TERMINATED, /* through the first terminator byte */
	HB_PART_REST		/* to the end of the key */
} HbPartShape;

typedef struct HbKeyPart
{
	HbPartShape shape;
	uint8 width;
	uint8 terminator;
} HbKeyPart;

typedef struct HbColumn
{
	int16 id; /* positive, permanent and never reused: the attnum */
	HbType type;
	int family;		   /* index into HbLayout.families */
	HbSlice qualifier; /* data is NULL for a column that is no cell to users */

	/*
	 * It stands for all of its family's qualifiers that have no column.  Its
	 * value is an object (see store/object.h) whose members are kept in a
	 * subtree, each as a row.
	 */
	bool wide;

	/*
	 * For bytes: a number that never falls as the value rises, for the block
	 * index.  NULL means hb_slice_rank.  It is part of the stored format, so
	 * it must depend on the column's type alone.
	 */
	int64 (*rank)(HbSlice value);
	bool unranked; /* its type is unknown: see hb_view_full_layout */
} HbColumn;

/* These values are stored. */
typedef enum HbCompression
{
	HB_COMPRESSION_NONE,
	HB_COMPRESSION_LZ4,
	HB_COMPRESSION_ZSTD
} HbCompression;

typedef enum HbBloom
{
	HB_BLOOM_NONE,
	HB_BLOOM_ROW,
	HB_BLOOM_ROWCOL
} HbBloom;

typedef enum HbMobPolicy
{
	HB_MOB_DAILY,
	HB_MOB_WEEKLY,
	HB_MOB_MONTHLY
} HbMobPolicy;

typedef enum HbKeepDeleted
{
	HB_KEEP_NONE,
	HB_KEEP_ALL,
	HB_KEEP_UNTIL_TTL
} HbKeepDeleted;

typedef struct HbCompactionRule
{
	int blocking_files;
	int min;
	int max;
	double ratio;
	int64 major_period; /* microseconds; 0 is never */
} HbCompactionRule;

typedef struct HbFamily
{
	const char *name;
	int versions;
	int min_versions;
	int64 ttl; /* microseconds from a cell's timestamp; 0 is forever */
	HbKeepDeleted keep_deleted;
	bool legacy; /* new_version_behavior 'false' */
	HbCompression compression;
	bool encode;   /* false: data_block_encoding 'none' */
	int blocksize; /* a block ends once this family has so many bytes in it */
	HbBloom bloom;

	bool blockcache;
	bool in_memory;
	bool cache_data_on_write;
	bool cache_index_on_write;
	bool cache_blooms_on_write;
	bool evict_blocks_on_close;
	bool prefetch_blocks_on_open;

	bool is_mob;
	int mob_threshold;
	HbMobPolicy mob_policy;

	HbCompactionRule compaction;
	int replication_scope; /* 0 keeps it out of logical replication */
} HbFamily;

/* Whole rows expire by the time in one part of their key. */
typedef struct HbRowTtl
{
	int64 ttl;		 /* microseconds; 0 if rows do not */
	int part;		 /* an HB_PART_NUMBER that counts from 2000-01-01 UTC */
	int64 unit;		 /* in so many microseconds */
	bool descending; /* the number is complemented */
} HbRowTtl;

struct HbLayout;

/*
 * Compute, from a row of the table, the row of an index: append its key, which
 * no other row may share, and fill in its cells.  False if it has none.
 */
typedef bool (*HbIndexer)(const struct HbLayout *index, HbSlice key, const HbCell *cells,
						  StringInfo index_key, HbCell *index_cells);

typedef struct HbLayout
{
	uint64 tree; /* 0 for the table's own rows */

	/*
	 * 1 if each key has a salt before its parts, otherwise 0.  The salt is no
	 * field: all keys of a block have the same one.
	 */
	int salt_bytes;
	int nparts;
	HbKeyPart *parts;
	int ncolumns;	   /* may be zero */
	HbColumn *columns; /* by ascending id */
	int nfamilies;	   /* at least one */
	HbFamily *families;

	/*
	 * True if no rollback can bring back a column that is missing above, so
	 * that its cells may be discarded.  False in a transaction that has
	 * altered the table.
	 */
	bool settled;

	/* Where the regions of a new or truncated table start; ascending. */
	int nsplits;
	HbSlice *splits;

	int64 max_filesize;
	int64 memstore_flushsize;
	HbCompactionRule compaction; /* the most eager of its families', field by field */
	bool auto_maintenance;
	HbRowTtl row_ttl;

	/*
	 * The other trees in the table's store, which every write keeps in step:
	 * indexes, and those that hb_layout_complete adds for wide columns.
	 */
	int nsubtrees;
	struct HbLayout **subtrees;
	HbIndexer indexer; /* of an index */
	void *indexer_arg;

	/* Of the main tree, if its writes are logged for decoding: see region/feed.h */
	const struct HbFeedMethods *feed;
	const void *feed_arg;

	/* Set by hb_layout_complete */
	int source_column; /* of a subtree: the wide column that it is for, or -1 */
	bool has_wide;
	bool expiring;		 /* some family has a ttl */
	bool retentive;		 /* some family is legacy, or keeps deleted cells */
	bool single_version; /* a whole row supersedes all that came before */
} HbLayout;

/* Call it last, in the memory context of the layout. */
extern void hb_layout_complete(HbLayout *layout);

static inline int
hb_layout_nfields(const HbLayout *layout)
{
	return layout->nparts + layout->ncolumns;
}

/* Indexes come first among the subtrees. */
static inline bool
hb_layout_has_indexes(const HbLayout *layout)
{
	return layout->nsubtrees > 0 && layout->subtrees[0]->indexer != NULL;
}

/* Does more follow from a write than the row's own entries? */
static inline bool
hb_layout_derives(const HbLayout *layout)
{
	return layout->nsubtrees > 0 || layout->feed != NULL;
}

static inline int
hb_replicated_families(const HbLayout *layout)
{
	int count = 0;

	for (int i = 0; i < layout->nfamilies; i++)
		count += layout->families[i].replication_scope > 0;
	return count;
}

static inline HbType
hb_part_type(const HbKeyPart *part)
{
	return part->shape == HB_PART_NUMBER ? HB_NUMBER : HB_BYTES;
}

/* The length of the part at the start of rest, or -1 if it is cut short. */
static inline int
hb_part_length(const HbKeyPart *part, HbSlice rest)
{
	const char *end;

	switch (part->shape)
	{
		case HB_PART_TERMINATED:
			end = memchr(rest.data, part->terminator, rest.len);
			return end ? (int) (end - rest.data) + 1 : -1;
		case HB_PART_REST:
			return (int) rest.len;
		default:
			return part->width <= rest.len ? part->width : -1;
	}
}

/* The length of a key's salt and first nparts parts, or -1 if it is cut short. */
static inline int
hb_key_prefix_length(const HbLayout *layout, HbSlice key, int nparts)
{
	int len = layout->salt_bytes;

	if (key.len < (uint32) len)
		return -1;
	for (int i = 0; i < nparts; i++)
	{
		int more =
			hb_part_length(&layout->parts[i], hb_slice(key.data + len, key.len - len));

		if (more < 0)
			return -1;
		len += more;
	}
	return len;
}

static inline int64
hb_part_read_number(const char *data, int width)
{
	Assert(width >= 1 && width <= 8);
	return hb_slice_rank(hb_slice(data, width)) >> (64 - 8 * width);
}

static inline void
hb_part_write_number(char *data, int width, int64 num)
{
	uint64 word = pg_hton64(((uint64) num << (64 - 8 * width)) ^ ((uint64) 1 << 63));

	if (width == sizeof(word))
		memcpy(data, &word, sizeof(word));
	else
		memcpy(data, &word, width);
}

/* The family's index, or -1. */
extern int hb_layout_find_family(const HbLayout *layout, const char *name);

/* The column that is mapped to this qualifier, which is never a wide one, or -1. */
extern int hb_layout_find_column(const HbLayout *layout, int family, HbSlice qualifier);

/* The family's wide column, or -1. */
extern int hb_layout_find_wide(const HbLayout *layout, int family);

/* Raise data_corrupted for a stored key that lacks a part. */
extern _Noreturn void hb_key_malformed(void);

/* Take a whole key apart.  The cells point into it. */
static inline void
hb_key_split(const HbLayout *layout, HbSlice key, HbCell *parts)
{
	if (unlikely(key.len < (uint32) layout->salt_bytes))
		hb_key_malformed();
	key = hb_slice(key.data + layout->salt_bytes, key.len - layout->salt_bytes);
	for (int i = 0; i < layout->nparts; i++)
	{
		int len = hb_part_length(&layout->parts[i], key);

		if (unlikely(len < 0))
			hb_key_malformed();
		parts[i].present = true;
		if (layout->parts[i].shape == HB_PART_NUMBER)
			parts[i].num = hb_part_read_number(key.data, len);
		else
			parts[i].bytes = hb_slice(key.data, len);
		key = hb_slice(key.data + len, key.len - len);
	}
}

#endif /* HB_LAYOUT_H */
