/*
 * patch.c
 *		Newer values for some cells of a block, laid over its vectors.
 */
#include "postgres.h"

#include "common/int.h"
#include "store/patch.h"
#include "store/slot.h"

#define FIRST_CAPACITY 16

HbPatches *
hb_patches_create(const HbLayout *layout)
{
	HbPatches *patches = palloc(sizeof(HbPatches));

	*patches = (HbPatches){
		.layout = layout,
		.capacity = FIRST_CAPACITY,
		.items = palloc(FIRST_CAPACITY * sizeof(HbPatch)),
		.columns = palloc0(layout->ncolumns * sizeof(HbPatchedColumn)),
	};
	return patches;
}

void
hb_patches_reset(HbPatches *patches)
{
	if (patches->count > 0)
		memset(patches->columns, 0, patches->layout->ncolumns * sizeof(HbPatchedColumn));
	patches->count = 0;
}

HbCell *
hb_patches_add(HbPatches *patches, int row, int column)
{
	HbPatch *patch;

	if (patches->count == patches->capacity)
	{
		patches->items = repalloc(patches->items, 2 * patches->capacity * sizeof(HbPatch));
		patches->capacity *= 2;
	}
	patch = &patches->items[patches->count++];
	*patch = (HbPatch){.row = row, .next = patches->columns[column].first};
	patches->columns[column].first = patches->count;
	return &patch->cell;
}

static inline const HbPatch *
patch_numbered(const HbPatches *patches, int number)
{
	return number > 0 ? &patches->items[number - 1] : NULL;
}

const HbVector *
hb_patched_vector(HbPatches *patches, HbBlock *block, int field)
{
	HbPatchedColumn *column = &patches->columns[field - patches->layout->nparts];

	for (const HbPatch *patch = patch_numbered(patches, column->first);
		 patch && !column->applied; patch = patch_numbered(patches, patch->next))
		hb_block_overwrite(block, field, patch->row, &patch->cell);
	column->applied = true;
	return hb_block_vector(block, field);
}

static void
take_out(HbSummary *summary, int64 rank)
{
	summary->count--;
	summary->loose |= rank == summary->min || rank == summary->max;
	if (summary->sum != HB_NO_SUM && pg_sub_s64_overflow(summary->sum, rank, &summary->sum))
		summary->sum = HB_NO_SUM;
}

static void
put_in(HbSummary *summary, int64 rank)
{
	summary->min = summary->count > 0 ? Min(summary->min, rank) : rank;
	summary->max = summary->count > 0 ? Max(summary->max, rank) : rank;
	summary->count++;
	if (summary->sum != HB_NO_SUM && pg_add_s64_overflow(summary->sum, rank, &summary->sum))
		summary->sum = HB_NO_SUM;
}

HbSummary
hb_patched_summary(const HbPatches *patches, HbBlock *block, int field)
{
	const HbLayout *layout = patches->layout;
	HbSummary summary = hb_block_summary(block, field);
	HbBlockSlot *slot = &block->slots[field];
	bool numbers = hb_slot_type(layout, field) == HB_NUMBER;
	bool full = numbers && summary.count == (uint32) block->nrows;

	for (const HbPatch *patch =
			 patch_numbered(patches, patches->columns[field - layout->nparts].first);
		 patch; patch = patch_numbered(patches, patch->next))
	{
		HbCell old = full ? (HbCell){.num = hb_slot_number(block, slot, patch->row),
									 .present = true} :
							hb_block_value(block, field, patch->row);

		if (old.present)
			take_out(&summary, numbers ? old.num : hb_field_rank(layout, field, old.bytes));
		if (patch->cell.present)
			put_in(&summary, numbers ? patch->cell.num :
									   hb_field_rank(layout, field, patch->cell.bytes));
	}
	return summary;
}
