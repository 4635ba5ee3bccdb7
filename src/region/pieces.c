/*
 * pieces.c
 *		Cutting a table into pieces that processes can scan independently.
 *
 * Only the roots of the block indexes are read.  A cut is the first key of a
 * block, so where one run has a region to itself no block is shared.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "region/pieces.h"
#include "region/view.h"
#include "store/index.h"

/* Takes every so many of the keys that it is offered. */
typedef struct Cutter
{
	HbPieces pieces;
	int limit;
	int64 stride;
	int64 offered;
} Cutter;

static void
offer_cut(Cutter *cutter, HbSlice key)
{
	if (++cutter->offered % cutter->stride == 0 && cutter->pieces.ncuts < cutter->limit)
		cutter->pieces.cuts[cutter->pieces.ncuts++] = hb_slice_copy(key);
}

static void
cut_run(Cutter *cutter, Relation store, const HbRun *run, const HbRange *region)
{
	const HbIndex *root = hb_run_root(store, run);

	CHECK_FOR_INTERRUPTS();
	for (uint32 group = 1; group < root->nitems; group++)
	{
		HbSlice key = hb_item_first_key(root, &root->items[group]);

		if (hb_slice_compare(key, region->start) > 0 && hb_before_stop(key, region->stop))
			offer_cut(cutter, key);
	}
}

HbPieces
hb_table_pieces(const HbTable *table, int limit)
{
	Cutter cutter = {{.cuts = palloc(sizeof(HbSlice) * limit)}, limit};
	HbView view;
	int64 expected;
	ListCell *cell;

	hb_view_open(&view, table);
	cutter.pieces.nblocks = view.manifest->nblocks;
	expected =
		view.manifest->nblocks / HB_GROUP_BLOCKS + list_length(view.manifest->regions);
	cutter.stride = expected / limit + 1;
	foreach(cell, view.manifest->regions)
	{
		const HbRegion *region = lfirst(cell);

		if (region->range.start.len > 0)
			offer_cut(&cutter, region->range.start);
		for (int i = 0; i < list_length(region->runs); i++)
			cut_run(&cutter, table->store, list_nth(region->runs, i), &region->range);
	}
	hb_view_close(&view);

	qsort(cutter.pieces.cuts, cutter.pieces.ncuts, sizeof(HbSlice), hb_compare_slices);
	return cutter.pieces;
}
