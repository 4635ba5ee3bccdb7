/*
 * patch.h
 *		Newer values for some cells of a block, laid over its vectors.
 *
 * They let a span pass through although some of its rows were updated since.
 * Its vectors and its figures are those of the block, put right when asked for.
 */
#ifndef HB_PATCH_H
#define HB_PATCH_H

#include "store/arena.h"
#include "store/block.h"

typedef struct HbPatch
{
	HbCell cell; /* not present if the cell was cleared */
	int row;
	int next; /* for the same column, counted from 1; 0 if none */
} HbPatch;

typedef struct HbPatchedColumn
{
	int first; /* as HbPatch.next */
	bool applied;
} HbPatchedColumn;

typedef struct HbPatches
{
	const HbLayout *layout;
	int count;
	int capacity;
	HbPatch *items;
	HbPatchedColumn *columns;
} HbPatches;

extern HbPatches *hb_patches_create(const HbLayout *layout);
extern void hb_patches_reset(HbPatches *patches);

/* At most once for a cell.  Fill in the result, with bytes that outlive the span. */
extern HbCell *hb_patches_add(HbPatches *patches, int row, int column);

/* Patches may be NULL.  Key parts have none. */
static inline bool
hb_patches_touch(const HbPatches *patches, int field)
{
	return patches != NULL && field >= patches->layout->nparts &&
		   patches->columns[field - patches->layout->nparts].first > 0;
}

/* For a field that they touch: hb_block_vector and hb_block_summary. */
extern const HbVector *hb_patched_vector(HbPatches *patches, HbBlock *block, int field);
extern HbSummary hb_patched_summary(const HbPatches *patches, HbBlock *block, int field);

#endif /* HB_PATCH_H */
