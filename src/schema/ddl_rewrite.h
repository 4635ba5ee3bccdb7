/*
 * ddl_rewrite.h
 *		Carrying a table's versions, with their timestamps, over to a new definition.
 */
#ifndef HB_DDL_REWRITE_H
#define HB_DDL_REWRITE_H

#include "schema/schema.h"
#include "store/entry.h"

typedef struct HbCarrier HbCarrier;

/*
 * Copy out what the table retains.  The caller then empties its store.  The
 * attributes in computed are to get new values.
 */
extern HbCarrier *hb_carrier_begin(const HbSchema *old, const Bitmapset *computed);

/* Give those of a row, as cells of the present schema.  Keys must ascend. */
extern void hb_carrier_amend(HbCarrier *carrier, HbSlice key, const HbCell *cells);

/*
 * Finish storing it all under the table's present schema.  Members of a wide
 * column that now have a column go to that.  Subscribers are sent nothing.
 */
extern void hb_carrier_end(HbCarrier *carrier);

#endif /* HB_DDL_REWRITE_H */
