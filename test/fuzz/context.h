/*
 * context.h
 *		A memory context for the parsers, which count on one to free their trees.
 */
#ifndef HB_FUZZ_CONTEXT_H
#define HB_FUZZ_CONTEXT_H

#include <sanitizer/allocator_interface.h>

#define MAX_CHUNKS 1000000

static const volatile void *chunks[MAX_CHUNKS];
static int nchunks;

/* The fuzzer has a thread of its own. */
static __thread bool in_context;

static void
note_allocation(const volatile void *chunk, size_t size)
{
	if (in_context && nchunks < MAX_CHUNKS)
		chunks[nchunks++] = chunk;
}

static void
note_release(const volatile void *chunk)
{
	for (int i = nchunks - 1; in_context && i >= 0; i--)
	{
		if (chunks[i] == chunk)
		{
			chunks[i] = chunks[--nchunks];
			return;
		}
	}
}

static void
context_begin(void)
{
	static bool installed;

	if (!installed)
		installed =
			__sanitizer_install_malloc_and_free_hooks(note_allocation, note_release);
	in_context = true;
}

static void
context_reset(void)
{
	in_context = false;
	while (nchunks > 0)
		free((void *) chunks[--nchunks]);
}

#endif /* HB_FUZZ_CONTEXT_H */
