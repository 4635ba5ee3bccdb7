/*
 * adopt.h
 *		Making a blob file of a segment of the log, where it lies.
 */
#ifndef HB_ADOPT_H
#define HB_ADOPT_H

#include "pages/meta.h"
#include "store/entry.h"

typedef struct HbAdoption HbAdoption;

/*
 * NULL unless the sealed segment is nearly all large values.  It lives in the
 * current memory context, and the caller pins a generation that has the segment.
 */
extern HbAdoption *hb_adoption_plan(Relation rel, const HbLayout *layout,
									const HbSegment *segment);

/*
 * The entry with references into the segment in place of the values that are
 * there.  Valid until the next call.
 */
extern const HbEntry *hb_adopt_values(HbAdoption *adoption, const HbEntry *entry);

#endif /* HB_ADOPT_H */
