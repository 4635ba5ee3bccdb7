/*
 * fold.h
 *		What the entries of one key amount to.
 *
 * Entries are fed newest first, leaving out those that do not count for the
 * caller, until the fold says that it has had enough.  While they are regular,
 * the first value met for a cell is its newest, and that is all there is to it.
 * From the first one that is not, the fold hands over to history.h.
 */
#ifndef HB_FOLD_H
#define HB_FOLD_H

#include "store/history.h"

/* A row as SQL sees it, but for the members of its wide columns. */
typedef struct HbFolded
{
	HbCell *cells;	/* a wide column's is present, and empty, if it may have members */
	bool marked;	/* it has a live HB_VERSION_ROW */
	bool exists;	/* it is marked, or has a cell that is not wide */
	bool transient; /* it has a cell with a ttl of its own */
	int64 ts;
} HbFolded;

typedef struct HbFold
{
	HbArena arena; /* values are copied into it; the caller resets it */
	HbSlice key;
	bool borrows;	/* but not those of a whole row, if the caller sets this */
	bool replaying; /* it has handed over */

	/* Private */
	const HbLayout *layout;
	bool versions;
	HbEntry *puts; /* the nth has each cell's nth newest version */
	int nputs;
	int max_puts;
	bool marked;
	bool over;	   /* each put was HB_ENTRY_OVER */
	bool whole;	   /* older entries cannot change puts[0] */
	bool complete; /* nor the others */
	int64 marker_ts;
	int *kept;	   /* per column, its versions so far */
	bool *cleared; /* per column, whether its older versions were deleted */
	HbHistory *history;
	HbVersion *current; /* what that said the row is */
} HbFold;

/* With versions, all that each family retains are kept; otherwise the newest. */
extern void hb_fold_init(HbFold *fold, const HbLayout *layout, bool versions);

/* The key is not copied. */
extern void hb_fold_start(HbFold *fold, HbSlice key);

/* True once older entries do not matter. */
extern bool hb_fold_add(HbFold *fold, const HbEntry *entry);

/*
 * Then call one of these, once.  The first gives the row at the time *now,
 * which it sets if that is 0 and it matters.
 */
extern HbFolded hb_fold_row(HbFold *fold, int64 *now);

/* After hb_fold_row: the ttl of its own that a cell has, or 0. */
extern int64 hb_fold_ttl(const HbFold *fold, const HbFolded *row, int column);

/* The fewest frozen entries that say the same, newest first.  Needs versions. */
extern int hb_fold_entries(HbFold *fold, const HbPruneRule *rule, HbEntry **entries);

/* The history of what was fed so far, for the caller to go on with. */
extern HbHistory *hb_fold_history(HbFold *fold);

/* Copy cells, and into the arena their bytes. */
extern void hb_cells_copy(const HbLayout *layout, const HbCell *from, HbCell *to,
						  HbArena *arena);

#endif /* HB_FOLD_H */
