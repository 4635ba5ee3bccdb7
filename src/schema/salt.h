/*
 * salt.h
 *		The byte before a salted key's parts, which names its bucket.
 */
#ifndef HB_SALT_H
#define HB_SALT_H

#include "schema/schema.h"

/* The bucket for these encoded parts, by part.  Only the salted ones are read. */
extern uint8 hb_salt_of_parts(const HbSchema *schema, const HbSlice *parts);

/* The same for parts end to end, without a salt; -1 if they are cut short. */
extern int hb_salt_of_key(const HbSchema *schema, HbSlice unsalted);

/* The one bucket that keys of a range without salts can be in, or -1. */
extern int hb_salt_of_range(const HbSchema *schema, const HbRange *unsalted);

/* A palloc'd copy of the bytes, with a salt before them. */
extern HbSlice hb_salt_prepend(int bucket, HbSlice unsalted);

/* Give each bucket a region, and each the splits that the layout has so far. */
extern void hb_salt_splits(HbSchema *schema);

/* To build any table's key, append its parts between these two calls. */
static inline void
hb_salt_reserve(const HbSchema *schema, StringInfo key)
{
	key->len = schema->layout.salt_bytes;
}

static inline void
hb_salt_fill(const HbSchema *schema, StringInfo key)
{
	if (schema->buckets > 0)
		key->data[0] = (char) hb_salt_of_key(schema, hb_slice(key->data + 1, key->len - 1));
}

static inline bool
hb_salt_covers(const HbSchema *schema, int part)
{
	return (schema->salted_parts >> part) & 1;
}

#endif /* HB_SALT_H */
