/*
 * cells.h
 *		Reading rows as HBase does: cell by cell, with their versions.
 *
 * Lifetimes are as for an HbScan.  row.h has the writing side.
 */
#ifndef HB_CELLS_H
#define HB_CELLS_H

#include "region/table.h"
#include "store/version.h"
#include "utils/snapshot.h"

typedef struct HbCellScan HbCellScan;

typedef struct HbCellQuery
{
	HbVersionFilter filter;
	const bool *wanted; /* per column; NULL means all */

	/*
	 * Per column, for wide ones: ascending, disjoint ranges of qualifiers.
	 * NULL, for the array or an element, means all.  Others are not read.
	 */
	const HbRange *const *qualifiers;
	const int *nqualifiers;
} HbCellQuery;

/* The query must stay valid.  Reads nothing yet. */
extern HbCellScan *hb_cell_scan_begin(const HbTable *table, Snapshot snapshot,
									  const HbCellQuery *query);

/* As hb_scan_seek. */
extern void hb_cell_scan_seek(HbCellScan *scan, const HbRange *ranges, int nranges,
							  bool backward);

/*
 * Go to the next row, which may turn out to have no cells.  The key is valid
 * until the next call.  Nothing beyond this row is read.
 */
extern bool hb_cell_scan_row(HbCellScan *scan, HbSlice *key);

/*
 * The row's next version, in HBase's order: by family name, qualifier, falling
 * timestamp, kind.  A raw scan shows a row's deletion as one of each family.
 * HB_VERSION_ROW never comes.  Valid until the next call; NULL at the end.
 */
extern const HbVersion *hb_cell_scan_next(HbCellScan *scan);

/*
 * Instead of hb_cell_scan_next: all that the row retains, whatever the query's
 * filter, in an order that writes it again.  This includes HB_VERSION_ROW, the
 * columns that have no qualifier, and the markers that still matter, but
 * nothing that has expired.  Returns their number, which may be 0.
 *
 * Between two markers of the row or a family they come by column and qualifier,
 * and between two markers of a cell by rising timestamp.  HB_VERSION_ROW is last.
 */
extern int hb_cell_scan_retained(HbCellScan *scan, const HbVersion **versions);

extern void hb_cell_scan_end(HbCellScan *scan);

#endif /* HB_CELLS_H */
