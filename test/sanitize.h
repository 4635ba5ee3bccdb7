/*
 * sanitize.h
 *		Lets AddressSanitizer see the bounds and the lifetime of what we palloc.
 *
 * "make sanitize" puts this before every source.  The sanitizer knows only
 * malloc, and an AllocSet gives a chunk a malloc'd block of its own only if it
 * is large.  So every request is made that large, and the excess is poisoned.
 * The server frees the block with the chunk or its context, as it is.
 */
#if !defined(HB_SANITIZE_H) && !defined(FRONTEND)
#define HB_SANITIZE_H

#include "postgres.h"

#include <sanitizer/asan_interface.h>

#include "port/pg_crc32c.h"
#include "utils/memutils.h"

static inline Size
guarded_size(Size size)
{
	return Max(size, ALLOCSET_SEPARATE_THRESHOLD + 1);
}

static inline void *
guard(void *chunk, Size size)
{
	if (chunk != NULL)
		ASAN_POISON_MEMORY_REGION((char *) chunk + size,
								  MAXALIGN(guarded_size(size)) - size);
	return chunk;
}

static inline void *
guarded_alloc(MemoryContext context, Size size, int flags)
{
	char *chunk;

	if (!IsA(context, AllocSetContext))
		return MemoryContextAllocExtended(context, size, flags);
	chunk =
		MemoryContextAllocExtended(context, guarded_size(size), flags & ~MCXT_ALLOC_ZERO);
	if (chunk != NULL && (flags & MCXT_ALLOC_ZERO))
		memset(chunk, 0, size);
	return guard(chunk, size);
}

/* The server leaves a block in place if the size does not change. */
static inline void *
guarded_realloc(void *chunk, Size size, void *(*resize)(void *, Size))
{
	if (!IsA(GetMemoryChunkContext(chunk), AllocSetContext))
		return resize(chunk, size);
	chunk = resize(chunk, guarded_size(size));
	ASAN_UNPOISON_MEMORY_REGION(chunk, size);
	return guard(chunk, size);
}

#define MemoryContextAlloc(context, size) guarded_alloc(context, size, 0)
#define MemoryContextAllocZero(context, size) guarded_alloc(context, size, MCXT_ALLOC_ZERO)
#define MemoryContextAllocHuge(context, size) guarded_alloc(context, size, MCXT_ALLOC_HUGE)
#define palloc_extended(size, flags) guarded_alloc(CurrentMemoryContext, size, flags)
#define palloc(size) palloc_extended(size, 0)
#define palloc0(size) palloc_extended(size, MCXT_ALLOC_ZERO)
#define repalloc(chunk, size) guarded_realloc(chunk, size, repalloc)
#define repalloc_huge(chunk, size) guarded_realloc(chunk, size, repalloc_huge)

/* With CHECKSUMS=off all bytes have the same one, so damage gets past it. */
static inline pg_crc32c
optional_crc(pg_crc32c crc, const void *data, size_t len)
{
	static const char *setting;

	if (setting == NULL && (setting = getenv("CHECKSUMS")) == NULL)
		setting = "on";
	if (strcmp(setting, "off") != 0)
		COMP_CRC32C(crc, data, len);
	return crc;
}

#undef COMP_CRC32C
#define COMP_CRC32C(crc, data, len) ((crc) = optional_crc(crc, data, len))

#endif /* HB_SANITIZE_H */
