/*
 * slot.h
 *		One slot of an open block.  Private to block.c, follow.c, patch.c, search.c
 *		and slot.c.
 */
#ifndef HB_SLOT_H
#define HB_SLOT_H

#include "store/block.h"
#include "store/index.h"

/* The memory of a slot that has been read; reused from block to block. */
typedef struct HbSlotData
{
	HbVectorReader reader;
	HbVector vector;
	StringInfoData encoded; /* unless it is in the block cache */
	StringInfoData text;	/* for the decoded vector */
	StringInfoData value;	/* for a single row */
	struct HbDecoded *decoded;
	struct HbSlotData *next_spare;
} HbSlotData;

typedef struct HbDecoded
{
	union
	{
		int64 nums[HB_BLOCK_ROWS];
		HbSlice slices[HB_BLOCK_ROWS];
	};
	bool present[HB_BLOCK_ROWS];
} HbDecoded;

typedef struct HbBlockSlot
{
	const HbVectorInfo *info; /* NULL if no row has a value */
	HbSlotData *data;
	const char *encoded; /* its vector, once that is fetched */
	const char *pinned;	 /* the same, if that is in the block cache */
	int16 place;		 /* among the columns of the strip; -1 if it has a vector */
	bool opened;
	bool decoded;
} HbBlockSlot;

/* Each of these is made when it is first asked for, and lasts until hb_slot_free. */
extern HbSlotData *hb_slot_data(HbBlockSlot *slot);
extern HbDecoded *hb_slot_decoded(HbBlockSlot *slot);
extern StringInfo hb_slot_buffer(StringInfo buffer);

extern void hb_slot_fetch(HbBlock *block, HbBlockSlot *slot);
extern void hb_slot_read(HbBlock *block, HbBlockSlot *slot);
extern void hb_slot_free(HbBlockSlot *slot);

/* Let go of the block.  Unless NULL, the same vectors of this item will be needed soon. */
extern void hb_slots_close(HbBlock *block, const HbIndex *index, const HbIndexItem *soon);

static inline bool
hb_slot_is_constant(const HbBlockSlot *slot)
{
	return slot->info->chunk.size == 0;
}

static inline void
hb_slot_count(HbBlock *block)
{
	block->reads += !block->counted;
	block->counted = true;
}

static inline const HbVectorReader *
hb_slot_open(HbBlock *block, HbBlockSlot *slot)
{
	if (unlikely(!slot->opened))
		hb_slot_read(block, slot);
	hb_slot_count(block);
	return &slot->data->reader;
}

/* In a sparse column, most lookups end here. */
static inline bool
hb_slot_has(HbBlock *block, HbBlockSlot *slot, int row)
{
	if (slot->encoded == NULL)
		hb_slot_fetch(block, slot);
	hb_slot_count(block);
	if (!slot->opened &&
		hb_vector_lacks(hb_slice(slot->encoded, slot->info->chunk.raw_size), row))
		return false;
	return hb_vector_has(hb_slot_open(block, slot), row);
}

static inline bool
hb_slot_is_decoded(const HbBlock *block, const HbBlockSlot *slot, int row)
{
	return slot->decoded && !block->overwritten && row >= block->low && row < block->high;
}

/* The row must have one. */
static inline int64
hb_slot_number(HbBlock *block, HbBlockSlot *slot, int row)
{
	if (hb_slot_is_constant(slot))
		return slot->info->min;
	if (hb_slot_is_decoded(block, slot, row))
		return slot->data->vector.nums[row];
	return hb_vector_number(hb_slot_open(block, slot), row);
}

#endif /* HB_SLOT_H */
