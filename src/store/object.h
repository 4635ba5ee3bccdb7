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

/*
 * Take members off two objects, through the next in which they differ; false if
 * there is none.  Its value is that in after, with data NULL if it is gone.
 */
static inline bool
hb_object_next_change(HbSlice *before, HbSlice *after, HbSlice *qualifier, HbSlice *value)
{
	while (before->len > 0 || after->len > 0)
	{
		HbSlice rest[2] = {*before, *after};
		HbSlice old[2] = {0};
		HbSlice new[2] = {0};
		bool has_old = hb_object_next(&rest[0], &old[0], &old[1]);
		bool has_new = hb_object_next(&rest[1], &new[0], &new[1]);
		int order =
			has_old && has_new ? hb_slice_compare(old[0], new[0]) : has_new - has_old;

		if (order <= 0)
			*before = rest[0];
		if (order >= 0)
			*after = rest[1];
		*qualifier = order < 0 ? old[0] : new[0];
		*value = order < 0 ? hb_slice(NULL, 0) : new[1];
		if (order != 0 || !hb_slice_equal(old[1], new[1]))
			return true;
	}
	return false;
}

/* A wide column's object in a row, which may be NULL. */
static inline HbSlice
hb_object_of(const HbCell *cells, int column)
{
	return cells && cells[column].present ? cells[column].bytes : hb_slice(NULL, 0);
}

#endif /* HB_OBJECT_H */
