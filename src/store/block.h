/*
 * block.h
 *		Reading one block of a run.
 *
 * An HbBlock can be kept, and pointed at one block after another.  Vectors are
 * read when first needed.  It pins no pages; what it pins in the block cache is
 * released with the memory context that it was created in, and so by an ERROR.
 */
#ifndef HB_BLOCK_H
#define HB_BLOCK_H

#include "store/strip.h"

/* What a reader expects to need.  It may change these between blocks, or rows. */
typedef struct HbBlockHints
{
	const bool *wanted; /* per column; NULL means all */
	uint64 table_bytes; /* of all its runs; 0 if unknown */
	bool undated;		/* a regular, whole row may come without its timestamps */
} HbBlockHints;

typedef struct HbBlock
{
	int nrows;
	bool plain; /* see HbIndexItem */
	HbSlice first_key;
	HbSlice last_key;
	const HbBlockHints *hints; /* may be set by the caller */
	bool presence;			   /* set by the caller: say of unwanted cells whether they exist */
	bool rewriting;			   /* set by the caller: give references, bypass the cache */
	int64 reads;			   /* blocks of which a vector had to be read */
	int64 cache_hits;		   /* vectors */
	int64 cache_misses;

	/* Private */
	Relation rel;
	const HbLayout *layout;
	const HbRun *run;
	uint64 run_id;
	int number;
	int streak;	   /* blocks opened in sequence; negative going backward */
	bool prefetch; /* some family has prefetch_blocks_on_open */
	bool counted;
	bool has_blobs;
	bool overwritten; /* some decoded vector is no longer as stored */
	int low;		  /* the rows that are worth decoding */
	int high;
	int nvectors; /* that are stored */
	int nslots;
	const HbChunk *strip;	  /* or NULL */
	HbStripRows strip_window; /* values are NULL until they are read */
	HbStripRows strip_row;
	struct HbBlockSlot *slots;
	StringInfoData item; /* a copy of the index's vectors and keys */
	StringInfoData key;
	MemoryContextCallback cleanup;
} HbBlock;

extern HbBlock *hb_block_create(Relation rel, const HbLayout *layout);

/* What was read is kept if this is the block that was open before. */
extern void hb_block_open(HbBlock *block, const HbRun *run, int number);

/* Limit hb_block_vector to rows low to high - 1. */
extern void hb_block_set_window(HbBlock *block, int low, int high);

/* The first row from low to high - 1 with this key or a later one, else high. */
extern int hb_block_search(HbBlock *block, int low, int high, HbSlice key);

/* The same, for a row that is expected near low, or near high. */
extern int hb_block_gallop(HbBlock *block, int low, int high, HbSlice key, bool from_high);

/* Valid until the next call. */
extern HbSlice hb_block_key(HbBlock *block, int row);

extern uint32 hb_block_flags(HbBlock *block, int row);

/* Fill in xid and cid alone.  True if all rows of the block have the same. */
extern bool hb_block_writer(HbBlock *block, int row, HbEntry *entry);

/*
 * Fill in all but the key, and of the cells the wanted ones (NULL means all).
 * Valid until the next call.
 */
extern void hb_block_entry(HbBlock *block, int row, const bool *wanted, HbEntry *entry);

/* If so, those columns (NULL means all) can only be read by hb_block_entry. */
extern bool hb_block_has_blobs(const HbBlock *block, const bool *wanted);

/* If so, each row of the window that is decoded adds to what is read. */
extern bool hb_block_has_strip(const HbBlock *block, const bool *wanted);

/* Decode the window.  Doing so also speeds up reading its rows one by one. */
extern const HbVector *hb_block_vector(HbBlock *block, int slot);
extern void hb_block_decode_all(HbBlock *block, const bool *wanted);

/* Does each row only update columns that are not wanted?  See HB_ENTRY_OVER. */
extern bool hb_block_is_idle(const HbBlock *block, const bool *wanted);

/* Change a row of that vector, until the block is opened or its window set again. */
extern void hb_block_overwrite(HbBlock *block, int slot, int row, const HbCell *cell);

/* See hb_batch_codes, hb_batch_runs and hb_batch_value.  These read what is stored. */
extern int hb_block_codes(HbBlock *block, int slot, int first, int count, int64 *codes);
extern int hb_block_runs(HbBlock *block, int slot, int first, int count, uint16 *starts);
extern HbCell hb_block_value(HbBlock *block, int slot, int row);

extern HbSummary hb_block_summary(const HbBlock *block, int slot);

#endif /* HB_BLOCK_H */
