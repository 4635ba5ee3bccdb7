/*
 * draft.h
 *		The block that a run's writer is filling: entries, turned into vectors.
 */
#ifndef HB_DRAFT_H
#define HB_DRAFT_H

#include "common/int.h"
#include "store/arena.h"
#include "store/blob.h"
#include "store/index.h"
#include "store/record.h"

/* A column's bytes have their HbValueForm in the byte before them. */
typedef struct HbDraftSlot
{
	HbVector vector; /* allocated when the first value comes */
	int count;		 /* set by hb_draft_seal */
	bool has_blobs;

	/* Private, for a column */
	int16 id;
	uint32 max_small; /* a longer value is a blob */
	int64 *room;	  /* its family's */
} HbDraftSlot;

typedef struct HbDraft
{
	const HbLayout *layout;
	HbDraftSlot *slots;
	int nslots;
	int nrows;
	int64 room[HB_MAX_FAMILIES]; /* the bytes that each may still add */
	HbSlice keys[HB_BLOCK_ROWS];

	/* Private */
	HbArena arena;
	HbBlobWriter *blobs;
	uint32 max_small; /* the lowest of the slots' */
	FullTransactionId next_xid;
	HbStamp stamp; /* that of the rows from stamp_start on */
	int stamp_start;
} HbDraft;

/* It uses the current memory context throughout.  The caller sets room. */
extern void hb_draft_init(HbDraft *draft, const HbLayout *layout, HbBlobWriter *blobs);

/* These copy it, with more_flags added.  The draft must not be full. */
extern void hb_draft_add(HbDraft *draft, const HbEntry *entry, uint32 more_flags);
extern void hb_draft_add_record(HbDraft *draft, HbSlice record, const HbStamp *stamp,
								uint32 more_flags);

/* Add flags to the last row's. */
extern void hb_draft_flag_last(HbDraft *draft, uint32 flags);

/* Give every row a value in the slot, which the caller then puts there. */
extern HbVector *hb_draft_fill(HbDraft *draft, int slotno);

/* Complete the slots, after the last row. */
extern void hb_draft_seal(HbDraft *draft);

/* After that, the index's figures for a slot that has values; all but its chunk. */
extern HbVectorInfo hb_draft_summarize(const HbDraft *draft, int slotno);

/* Start the next block.  The caller sets room. */
extern void hb_draft_reset(HbDraft *draft);

static inline int64
hb_add_sums(int64 a, int64 b)
{
	int64 sum;

	return a == HB_NO_SUM || b == HB_NO_SUM || pg_add_s64_overflow(a, b, &sum) ?
			   HB_NO_SUM :
			   sum;
}

static inline bool
hb_draft_is_full(const HbDraft *draft)
{
	bool full = draft->nrows == HB_BLOCK_ROWS || draft->room[0] <= 0;

	for (int i = 1; i < draft->layout->nfamilies; i++)
		full |= draft->room[i] <= 0;
	return full;
}

static inline const HbDraftSlot *
hb_draft_system(const HbDraft *draft, HbSystemSlot which)
{
	return &draft->slots[hb_system_slot(draft->layout, which)];
}

static inline uint32
hb_draft_flags(const HbDraft *draft, int row)
{
	const HbVector *flags = &hb_draft_system(draft, HB_SLOT_FLAGS)->vector;

	return flags->present && flags->present[row] ? flags->nums[row] : HB_ENTRY_FRESH;
}

#endif /* HB_DRAFT_H */
