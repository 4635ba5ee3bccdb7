/*
 * cache.h
 *		The block cache: verified, decompressed chunks in shared memory.
 *
 * Readers use a chunk where it lies, under a pin.  A run never changes and its
 * id is never reused, so nothing needs invalidating.
 *
 * An ERROR does not release pins: whoever keeps one across anything that can
 * fail arranges for that.  A process's exit does.
 */
#ifndef HB_CACHE_H
#define HB_CACHE_H

#include "store/run.h"

/* When the cache is full, these get a quarter, a half and a quarter of it. */
typedef enum HbCachePriority
{
	HB_CACHE_SINGLE, /* read once */
	HB_CACHE_MULTI,	 /* read again */
	HB_CACHE_MEMORY, /* of an in_memory family */
	HB_CACHE_PRIORITIES
} HbCachePriority;

/* When a chunk is taken only if it was offered a short while ago as well. */
typedef enum HbCacheDoubt
{
	HB_DOUBT_NEVER,
	HB_DOUBT_IF_FULL,
	HB_DOUBT_ALWAYS
} HbCacheDoubt;

typedef struct HbCacheKey
{
	uint64 run;
	uint64 offset : 48;
	uint64 file : 16;
} HbCacheKey;

/* Of one priority.  Other sessions report hits when their transactions end. */
typedef struct HbCacheStats
{
	int64 share; /* in bytes */
	int64 bytes;
	int64 chunks;
	int64 hits;
	int64 loads;
	int64 evictions;
} HbCacheStats;

extern int hb_block_cache_size; /* in kB */

static inline HbCacheKey
hb_cache_key(uint64 run, const HbChunk *chunk)
{
	return (HbCacheKey){run, chunk->offset, chunk->file};
}

static inline HbCachePriority
hb_cache_priority(const HbFamily *family)
{
	return family->in_memory ? HB_CACHE_MEMORY : HB_CACHE_SINGLE;
}

/* Pinned, aligned, and followed by HB_VECTOR_SLACK bytes; or NULL. */
extern const char *hb_cache_find(HbCacheKey key);

/* Have the processor fetch, all at once, what finding these will need. */
extern void hb_cache_warm(const HbCacheKey *keys, int nkeys);

/* The same for one that will be sought a little later; it does not wait. */
extern void hb_cache_expect(HbCacheKey key);

/* Was it asked about, or turned away, a short while ago?  False without a cache. */
extern bool hb_cache_was_offered(HbCacheKey key);

/* Pinned room for a chunk, to be filled and published; or NULL. */
extern char *hb_cache_reserve(HbCacheKey key, size_t size, HbCachePriority priority,
							  HbCacheDoubt doubt);
extern void hb_cache_publish(char *data);
extern void hb_cache_release(const char *data);

/* Reserve, fill, publish and release.  False if it was not taken. */
extern bool hb_cache_put(HbCacheKey key, HbSlice data, HbCachePriority priority);

/* Drop the chunks that the function chooses.  It runs under the cache's lock. */
extern void hb_cache_evict(bool (*doomed)(HbCacheKey key, void *arg), void *arg);

extern HbCacheStats hb_cache_stats(HbCachePriority priority);
extern void hb_cache_init(void);

#endif /* HB_CACHE_H */
