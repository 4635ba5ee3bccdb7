/*
 * object.h
 *		The value of a wide column: qualifiers and their values.
 *
 * Members are in ascending byte order of qualifier, no two the same; each is
 * the qualifier and then the value, both after a uint32 length.  A row without
 * members has no value in the column.
 */
#ifndef HB_OBJECT_H
#define HB_OBJECT_H

#include "lib/stringinfo.h"
#include "store/value.h"

#define HB_MAX_QUALIFIER_BYTES 65536

static inline void
hb_object_append(StringInfo object, HbSlice qualifier, HbSlice value)
{
	appendBinaryStringInfoNT(object, (const char *) &qualifier.len, sizeof(uint32));
	appendBinaryStringInfoNT(object, qualifier.data, (int) qualifier.len);
	appendBinaryStringInfoNT(object, (const char *) &value.len, sizeof(uint32));
	appendBinaryStringInfoNT(object, value.data, (int) value.len);
}

static inline HbSlice
hb_object_take(HbSlice *rest)
{
	HbSlice field = {rest->data + sizeof(uint32)};

	memcpy(&field.len, rest->data, sizeof(uint32));
	*rest = hb_slice(field.data + field.len, rest->len - sizeof(uint32) - field.len);
	return field;
}

/* Take the first member off rest; false if there is none. */
static inline bool
hb_object_next(HbSlice *rest, HbSlice *qualifier, HbSlice *value)
{
	if (rest->len == 0)
		return false;
	*qualifier = hb_object_take(rest);
	*value = hb_object_take(rest);
	return true;
}

#endif /* HB_OBJECT_H */
