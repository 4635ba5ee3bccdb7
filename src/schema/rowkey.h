/*
 * rowkey.h
 *		Row keys, a part at a time.
 *
 * Parts are encoded so that byte order is SQL's order, or its reverse for a
 * descending part; a reversed part is in neither.  No encoded part is a prefix
 * of another, except in an ascending text or bytea part that ends the key: that
 * is its bare bytes.  A salt (salt.h) may come before the parts.
 */
#ifndef HB_ROWKEY_H
#define HB_ROWKEY_H

#include "lib/stringinfo.h"
#include "schema/schema.h"

/* Append a value of the part's own type.  The key's length is not checked. */
extern void hb_rowkey_append(const HbSchema *schema, int part, Datum value,
							 StringInfo key);

/*
 * For a text, varchar or bytea part: append the bytes that the part starts
 * with exactly when its value starts with prefix, or ends with it if the
 * part is reversed.
 */
extern void hb_rowkey_append_prefix(const HbSchema *schema, int part,
									HbSlice prefix, StringInfo key);

/* Does the part sort, and not just match, as SQL does under this collation? */
extern bool hb_rowkey_is_ordered(const HbSchema *schema, int part, Oid collation);

/* For people: "(139, 2026-01-01)".  The key may stop short, as a split does. */
extern char *hb_rowkey_describe(const HbSchema *schema, HbSlice key);

/* The same for where a region starts or ends, which takes the salt to tell. */
extern char *hb_rowkey_describe_bound(const HbSchema *schema, HbSlice key);

#endif /* HB_ROWKEY_H */
