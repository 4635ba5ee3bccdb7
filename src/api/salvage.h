/*
 * salvage.h
 *		Finding what a dump can still read of a damaged table.
 */
#ifndef HB_SALVAGE_H
#define HB_SALVAGE_H

#include "region/cells.h"
#include "schema/schema.h"

/*
 * The palloc'd ranges of those regions whose rows can all be read by this
 * query.  There is a warning for each of the others.
 */
extern HbRange *hb_salvage_ranges(const HbRelation *hrel, Snapshot snapshot,
								  const HbCellQuery *query, int *nranges);

#endif /* HB_SALVAGE_H */
