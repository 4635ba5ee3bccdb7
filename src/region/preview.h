/*
 * preview.h
 *		What cell writes would make of a row, for constraints and triggers.
 */
#ifndef HB_PREVIEW_H
#define HB_PREVIEW_H

#include "region/table.h"
#include "store/version.h"

/*
 * The caller has locked the row, whose key has a zero byte after it.  The
 * result, NULL for no row, is in the current memory context, among much else.
 */
extern const HbCell *hb_preview_row(const HbTable *table, HbSlice key,
									const HbVersion *versions, int nversions);

/* The same for a key that has nothing yet.  It reads nothing and needs no lock. */
extern const HbCell *hb_preview_versions(const HbTable *table, HbSlice key,
										 const HbVersion *versions, int nversions);

#endif /* HB_PREVIEW_H */
