/*
 * arena.c
 *		Unaligned bytes that are allocated often and freed together.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "store/arena.h"

#define FIRST_CHUNK 512
#define MAX_CHUNK (256 * 1024)

#define HUGE_PAGE (2 * 1024 * 1024)

void
hb_arena_grow(HbArena *arena, size_t len)
{
	MemoryContext old = MemoryContextSwitchTo(arena->context);

	/* The first chunk is always a small one, so a reset can keep it. */
	if (arena->chunks == NIL)
	{
		arena->chunks = list_make1(arena->next = palloc(FIRST_CHUNK));
		arena->left = FIRST_CHUNK;
	}
	if (len >= arena->left)
	{
		size_t size = Max(Min(arena->used / 4 + 8 * FIRST_CHUNK, MAX_CHUNK), len + 1);

		arena->chunks = lappend(arena->chunks, arena->next = palloc(size));
		arena->left = size;
	}
	MemoryContextSwitchTo(old);
}

static void
free_chunks(HbArena *arena)
{
	for (int i = 1; i < list_length(arena->chunks); i++)
		pfree(list_nth(arena->chunks, i));
	arena->chunks = list_truncate(arena->chunks, 1);
	arena->next = linitial(arena->chunks);
	arena->left = FIRST_CHUNK;
	arena->used = 0;
}

void
hb_arena_reset(HbArena *arena)
{
	if (arena->chunks == NIL)
		return;
	free_chunks(arena);
	if (arena->kept)
		pfree(arena->kept);
	arena->kept = NULL;
	arena->kept_size = 0;
}

/* Much memory that is used at random takes long to map page by page. */
static void
prefer_huge_pages(char *memory, size_t size)
{
#ifdef MADV_HUGEPAGE
	size_t skip = -(uintptr_t) memory % HUGE_PAGE;

	if (size >= skip + HUGE_PAGE)
		madvise(memory + skip, TYPEALIGN_DOWN(HUGE_PAGE, size - skip), MADV_HUGEPAGE);
#endif
}

void
hb_arena_recycle(HbArena *arena)
{
	size_t used = arena->used;

	if (used == 0)
		return;
	if (used > arena->kept_size + arena->kept_size / 8)
	{
		hb_arena_reset(arena);
		arena->kept = MemoryContextAllocHuge(arena->context, used);
		arena->kept_size = used;
		prefer_huge_pages(arena->kept, used);
	}
	free_chunks(arena);
	arena->next = arena->kept;
	arena->left = arena->kept_size;
}
