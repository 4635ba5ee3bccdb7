/*
 * salt.c
 *		The byte before a salted key's parts, which names its bucket.
 *
 * The hash is a stored format: the CRC-32C of the salted parts as they are
 * encoded, in key order, put through MurmurHash3's 32-bit finalizer and scaled
 * to the number of buckets.  The CRC alone is linear, so regular keys could
 * leave buckets empty.  Values that are equal in SQL have one encoding, and
 * hence one bucket.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "port/pg_bitutils.h"
#include "port/pg_crc32c.h"
#include "schema/salt.h"

uint8
hb_salt_of_parts(const HbSchema *schema, const HbSlice *parts)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	for (int i = 0; i < schema->layout.nparts; i++)
		if (hb_salt_covers(schema, i))
			COMP_CRC32C(crc, parts[i].data, parts[i].len);
	FIN_CRC32C(crc);
	return (uint64) murmurhash32(crc) * schema->buckets >> 32;
}

/* The parts through the last that is salted. */
static int
deciding_parts(const HbSchema *schema)
{
	return pg_leftmost_one_pos32(schema->salted_parts) + 1;
}

/* Take those off the key; return their length, or -1 if they are cut short. */
static int
take_parts(const HbSchema *schema, HbSlice key, HbSlice *parts)
{
	int total = 0;

	for (int i = 0; i < deciding_parts(schema); i++)
	{
		int len = hb_part_length(&schema->layout.parts[i],
								 hb_slice(key.data + total, key.len - total));

		if (len < 0)
			return -1;
		parts[i] = hb_slice(key.data + total, len);
		total += len;
	}
	return total;
}

int
hb_salt_of_key(const HbSchema *schema, HbSlice unsalted)
{
	HbSlice parts[HB_MAX_KEY_PARTS];

	return take_parts(schema, unsalted, parts) < 0 ? -1 : hb_salt_of_parts(schema, parts);
}

int
hb_salt_of_range(const HbSchema *schema, const HbRange *unsalted)
{
	HbSlice parts[HB_MAX_KEY_PARTS];
	int len = take_parts(schema, unsalted->start, parts);
	bool confined;

	if (len < 0)
		return -1;
	if (deciding_parts(schema) == schema->layout.nparts)
		confined = hb_range_is_point(unsalted);
	else
		confined = hb_stays_in_prefix(hb_slice(unsalted->start.data, len), unsalted->stop);
	return confined ? hb_salt_of_parts(schema, parts) : -1;
}

HbSlice
hb_salt_prepend(int bucket, HbSlice unsalted)
{
	char *key = palloc(unsalted.len + 1);

	key[0] = (char) bucket;
	memcpy(key + 1, unsalted.data, unsalted.len);
	return hb_slice(key, unsalted.len + 1);
}

void
hb_salt_splits(HbSchema *schema)
{
	HbLayout *layout = &schema->layout;
	int regions = schema->buckets * (layout->nsplits + 1);
	HbSlice *splits;
	int count = 0;

	if (regions > HB_MAX_REGIONS)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%d buckets of %d regions each exceed the %d regions that a table can have",
					   schema->buckets, layout->nsplits + 1, HB_MAX_REGIONS),
				errhint("Splits apply within each bucket of a salted table."));

	splits = palloc(regions * sizeof(HbSlice));
	for (int bucket = 0; bucket < schema->buckets; bucket++)
	{
		if (bucket > 0)
			splits[count++] = hb_salt_prepend(bucket, hb_slice("", 0));
		for (int i = 0; i < layout->nsplits; i++)
			splits[count++] = hb_salt_prepend(bucket, layout->splits[i]);
	}
	layout->splits = splits;
	layout->nsplits = count;
}
