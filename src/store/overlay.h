/*
 * overlay.h
 *		Turning the updates in newer sources into patches for a span.
 *
 * An update neither adds nor removes a row, so the span need not end there.
 * One that sets no wanted cell is passed over without even finding its row.
 * This holds only where nothing expires, and the block is plain.
 */
#ifndef HB_OVERLAY_H
#define HB_OVERLAY_H

#include "store/cursor.h"
#include "store/fold.h"
#include "store/patch.h"

/* So many updates in a block are worth decoding it. */
#define HB_OVERLAY_MANY_ROWS 32

/* Does the reader see the entry?  Only xid and cid are filled in for certain. */
typedef bool (*HbEntryTest)(const HbEntry *entry, void *arg);

typedef struct HbOverlayVector
{
	const HbVector *vector;
	int column;
} HbOverlayVector;

typedef struct HbOverlay
{
	HbPatches *patches;

	/* Private */
	const HbLayout *layout;
	const bool *wanted;
	bool wants_cells;
	HbEntryTest sees;
	void *sees_arg;
	HbFold fold;
	HbEntry entry;
	HbOverlayVector *vectors; /* of the wanted columns, in a block of updates */
	int nvectors;

	HbCursor *base;
	int next; /* the rows that may yet be patched */
	int end;
	HbSlice last_key; /* no key of theirs is later */
} HbOverlay;

extern HbOverlay *hb_overlay_create(const HbLayout *layout, const bool *wanted,
									HbEntryTest sees, void *sees_arg);

/* For the rows of a forward cursor's block from its own on; unless 0, so many at most. */
extern void hb_overlay_start(HbOverlay *overlay, HbCursor *base, int max_rows);

/* May those keys of the cursor's block that no third source has be passed over? */
static inline bool
hb_overlay_ignores(const HbOverlay *overlay, const HbCursor *cursor)
{
	return cursor->run && overlay->wanted && cursor->rank > overlay->base->rank &&
		   hb_block_is_idle(cursor->block, overlay->wanted);
}

/* Is the cursor in a block of a run that hb_overlay_add_rows can read, with profit? */
static inline bool
hb_overlay_takes_rows(const HbOverlay *overlay, const HbCursor *cursor)
{
	return cursor->run && cursor->block->plain && cursor->rank > overlay->base->rank &&
		   overlay->end == overlay->base->high &&
		   cursor->high - cursor->low >= HB_OVERLAY_MANY_ROWS &&
		   !hb_block_has_blobs(cursor->block, overlay->wanted) &&
		   !hb_block_has_strip(cursor->block, overlay->wanted);
}

/*
 * If so, make patches of up to count keys from the cursor's on, which no third
 * source has.  Returns how many it took; hb_overlay_add may yet take the next.
 */
extern int hb_overlay_add_rows(HbOverlay *overlay, HbCursor *cursor, int count);

/*
 * Given all other cursors that stand on the next key, newest first, make patches
 * of their entries.  False, with nothing read, if the span has to end before it.
 */
extern bool hb_overlay_add(HbOverlay *overlay, HbCursor **cursors, int ncursors);

#endif /* HB_OVERLAY_H */
