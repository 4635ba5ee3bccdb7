/*
 * wide.h
 *		Wide columns, whose members are rows of a subtree.
 *
 * In the table's own tree a wide column has an empty cell, the anchor, that is
 * written with every member and so lasts at least as long as any.  The row's
 * lock there covers its members, and a row without an anchor has none.
 */
#ifndef HB_WIDE_H
#define HB_WIDE_H

#include "region/scan.h"
#include "store/fold.h"

typedef struct HbWide HbWide;

/* The number, for hb_table_tree, of the column's subtree. */
extern int hb_wide_tree(const HbLayout *layout, int column);

/* Replace out's contents by a member's key in the subtree, and return that. */
extern HbSlice hb_wide_key(const HbLayout *layout, HbSlice key, HbSlice qualifier,
						   StringInfo out);

/* The subtree's ranges for a row's members; NULL qualifiers mean all. */
extern HbRange *hb_wide_ranges(const HbLayout *layout, HbSlice key,
							   const HbRange *qualifiers, int *nranges, HbArena *arena);

/* A version of a member, or a marker that bears on it, as its subtree has it. */
static inline HbVersion
hb_member_version(const HbVersion *version)
{
	HbVersion own = *version;

	own.family = Min(own.family, 0);
	own.column = Min(own.column, 0);
	own.cell.present = own.kind == HB_VERSION_PUT;
	return own;
}

/*
 * What the table's own tree gets when a member is written.  That a marker
 * leaves an anchor too keeps the row's latest timestamp in sight.
 */
static inline HbVersion
hb_anchor_version(const HbLayout *layout, const HbVersion *version)
{
	HbVersion anchor =
		hb_column_version(layout, HB_VERSION_PUT, version->column, version->cell.ts);

	anchor.cell.bytes = hb_slice("", 0);
	anchor.cell.present = true;
	return anchor;
}

/* SnapshotSelf reads the newest members of a row that the caller has looked up. */
extern HbWide *hb_wide_create(const HbTable *table, Snapshot snapshot);

/* See hb_scan_limit_members. */
extern void hb_wide_limit(HbWide *wide, int column, const HbRange *qualifiers,
						  int nqualifiers);

/*
 * Replace the row's anchors in wanted columns (NULL means all) by objects in
 * the arena, and let its members count towards whether it exists.
 */
extern void hb_wide_expand(HbWide *wide, HbSlice key, HbFolded *row, const bool *wanted,
						   HbArena *arena);

extern void hb_wide_add_stats(const HbWide *wide, HbScanStats *stats);

/* Let go of what reading has pinned.  It can be used again. */
extern void hb_wide_release(HbWide *wide);

#endif /* HB_WIDE_H */
