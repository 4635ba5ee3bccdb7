/*
 * fold.h
 *		What the entries of one key amount to.
 *
 * Entries are fed newest first, leaving out those that do not count for the
 * caller, until the fold says that it has had enough.
 */
#ifndef HB_FOLD_H
#define HB_FOLD_H

#include "store/arena.h"
#include "store/entry.h"

typedef struct HbFold
{
	/*
	 * The result so far.  puts[0] is the current row, if there is one; puts[n]
	 * has each cell's nth older version.  Values are copied into the arena,
	 * which the caller resets.
	 */
	HbEntry *puts;
	int nputs;
	bool whole;	   /* older entries cannot change puts[0] */
	bool complete; /* nor the others */
	HbArena arena;

	/* Private */
	const HbLayout *layout;
	const bool *wanted;
	bool versions;
	int max_puts;
	HbSlice key;
	int64 marker_ts;
	int *kept;	   /* per column, its versions so far */
	bool *cleared; /* per column, whether its older versions were deleted */
} HbFold;

/* With versions, all that each family retains are kept; otherwise the newest. */
extern void hb_fold_init(HbFold *fold, const HbLayout *layout, const bool *wanted,
						 bool versions);

/* The key is not copied. */
extern void hb_fold_start(HbFold *fold, HbSlice key);

/* True once older entries do not matter. */
extern bool hb_fold_add(HbFold *fold, const HbEntry *entry);

/*
 * Make puts the fewest frozen entries that say the same as those fed, and
 * return their number.  Unless bottom, older entries may lie under them, so a
 * delete marker may be among them.
 */
extern int hb_fold_finish(HbFold *fold, bool bottom);

/* Does no family keep past versions?  Then a whole row supersedes all before. */
extern bool hb_single_version(const HbLayout *layout);

/* Copy cells, and into the arena their bytes. */
extern void hb_cells_copy(const HbLayout *layout, const HbCell *from, HbCell *to,
						  HbArena *arena);

#endif /* HB_FOLD_H */
