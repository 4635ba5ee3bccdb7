/*
 * bulk.h
 *		The bulk path: sorted rows straight into store files.
 */
#ifndef HB_BULK_H
#define HB_BULK_H

#include "region/admit.h"
#include "store/sorter.h"

/*
 * Publish all of the sorter's rows.  False, with none published, if others
 * keep writing to the same keys.
 */
extern bool hb_bulk_load(HbAdmitter *admitter, HbSorter *sorter);

#endif /* HB_BULK_H */
