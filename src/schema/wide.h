/*
 * wide.h
 *		The jsonb of a column with qualifier '*' as the engine's object
 *		(store/object.h), and back.
 */
#ifndef HB_WIDE_H
#define HB_WIDE_H

#include "schema/schema.h"

#define HB_WIDE_QUALIFIER "*"

/* Raise the user's error if the qualifier is too long. */
extern void hb_wide_check_qualifier(HbSlice qualifier);

/*
 * The result is palloc'd, and empty if the object has no cells.  What the
 * family cannot hold is the user's error.
 */
extern HbSlice hb_wide_encode(const HbLayout *layout, int family, Datum jsonb);

extern Datum hb_wide_decode(HbSlice object);

#endif /* HB_WIDE_H */
