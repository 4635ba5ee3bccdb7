/*
 * hash.h
 *		Hashes that are cheap rather than strong, for where collisions cost little.
 *
 * Their high bits are the good ones.  Bloom filters store what comes of them.
 *
 * Plain C: usable without a server.
 */
#ifndef HB_HASH_H
#define HB_HASH_H

#include "store/line.h"

/* One-to-one, so numbers with equal hashes are equal. */
static inline uint64
hb_hash_word(uint64 word)
{
	return (word ^ word >> 32) * UINT64CONST(0x9E3779B97F4A7C15);
}

static inline uint64
hb_load_half_word(const char *from)
{
	uint32 half;

	memcpy(&half, from, sizeof(half));
	return half;
}

/* One-to-one among slices of one length, if that is at most a word. */
static pg_attribute_always_inline uint64
hb_hash_slice(HbSlice slice)
{
	const char *data = slice.data;
	uint32 len = slice.len;
	uint64 hash = len;

	if (len >= sizeof(uint64))
	{
		for (uint32 i = 0; i + sizeof(uint64) < len; i += sizeof(uint64))
			hash = hb_hash_word(hash ^ hb_load_word(data + i));
		hash ^= hb_load_word(data + len - sizeof(uint64));
	}
	else if (len >= sizeof(uint32))
		hash ^= hb_load_half_word(data) << 32 |
				hb_load_half_word(data + len - sizeof(uint32));
	else
		for (uint32 i = 0; i < len; i++)
			hash = hash << 8 | (uint8) data[i];
	return hb_hash_word(hash);
}

#endif /* HB_HASH_H */
