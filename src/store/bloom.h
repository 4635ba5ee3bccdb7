/*
 * bloom.h
 *		Bloom filters: one per group of blocks.
 *
 * A filter holds each row key and, if the key has several parts, each value of
 * the first.  With rowcol, it also holds each key together with each column that
 * its entries put, or with HB_BLOOM_ALL_COLUMNS for an entry that does more.
 *
 * It is an array of 64-byte lines with a checksum each.  All of a
 * key's bits are in one line, so a probe reads that alone.
 */
#ifndef HB_BLOOM_H
#define HB_BLOOM_H

#include "pages/space.h"
#include "store/hash.h"
#include "store/run.h"

/* A filter uses all the bits of a hash. */
static inline uint64
hb_bloom_mix(uint64 hash)
{
	hash = hb_hash_word(hash);
	return hash ^ hash >> 32;
}

static inline uint64
hb_bloom_hash(HbSlice key)
{
	return hb_bloom_mix(hb_hash_slice(key));
}

/* No column has this id. */
#define HB_BLOOM_ALL_COLUMNS 0

static inline uint64
hb_bloom_column_hash(uint64 key_hash, int16 id)
{
	return hb_bloom_mix(hb_hash_word(key_hash + id));
}

/* Does such an entry bear on no column but those that it has values for? */
static inline bool
hb_bloom_is_partial(uint32 flags)
{
	return !(flags &
			 (HB_ENTRY_KIND_MASK | HB_ENTRY_BASE | HB_ENTRY_WHOLE | HB_ENTRY_IRREGULAR));
}

/* Append a filter to the run's first file, and leave a copy of it in out. */
extern HbChunk hb_bloom_write(HbFileWriter *file, const uint64 *hashes, int nhashes,
							  StringInfo out);

/* The families share one filter, which is the most that any of them asks for. */
extern HbBloom hb_bloom_kind(const HbLayout *layout);

/*
 * A line is cheap to read from its page, so filters enter the block cache only
 * as they are written, and only if a family asks for that.
 */
extern bool hb_bloom_is_cached(const HbLayout *layout);

/*
 * False if the run surely has no key, at or after start, that is or begins
 * with the bytes that were hashed.  start must be or begin with them too, and
 * not be past the run's last key.
 */
extern bool hb_bloom_test(Relation rel, const HbLayout *layout, const HbRun *run,
						  HbSlice start, uint64 hash);

/*
 * For a whole key that passed that test: false if its entries in the run surely
 * only put columns other than the wanted ones.
 */
extern bool hb_bloom_test_columns(Relation rel, const HbLayout *layout, const HbRun *run,
								  HbSlice key, uint64 hash, const bool *wanted);

#endif /* HB_BLOOM_H */
