/*
 * decimal.h
 *		A numeric as HBase stores a BigDecimal, and back.
 */
#ifndef HB_DECIMAL_H
#define HB_DECIMAL_H

#include "store/value.h"

/* Both take or give the text of a numeric, and palloc their result. */
extern HbSlice hb_decimal_to_bytes(const char *text);
extern char *hb_decimal_from_bytes(HbSlice bytes);

#endif /* HB_DECIMAL_H */
