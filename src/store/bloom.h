/*
 * bloom.h
 *		Bloom filters: one per group of blocks.
 *
 * A filter holds each row key and, if the key has several parts, each value of
 * the first.  It is an array of 64-byte lines with a checksum each.  All of a
 * key's bits are in one line, so a probe reads that alone.
 */
#ifndef HB_BLOOM_H
#define HB_BLOOM_H

#include "common/hashfn.h"
#include "pages/space.h"
#include "store/run.h"

static inline uint64
hb_bloom_hash(HbSlice key)
{
	return hash_bytes_extended((const unsigned char *) key.data, (int) key.len, 0);
}

/* Append a filter to the run's first file, and leave a copy of it in out. */
extern HbChunk hb_bloom_write(HbFileWriter *file, const uint64 *hashes, int nhashes,
							  StringInfo out);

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

#endif /* HB_BLOOM_H */
