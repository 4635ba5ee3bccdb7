/*
 * arena.h
 *		Unaligned bytes that are allocated often and freed together.
 *
 * This is a bump allocator, which PostgreSQL has only from version 17.
 */
#ifndef HB_ARENA_H
#define HB_ARENA_H

#include "nodes/pg_list.h"
#include "store/value.h"

typedef struct HbArena
{
	MemoryContext context;
	List *chunks;
	char *next;
	size_t left;
	size_t used;
	char *kept; /* see hb_arena_recycle */
	size_t kept_size;
} HbArena;

extern void hb_arena_grow(HbArena *arena, size_t len);
extern void hb_arena_reset(HbArena *arena);

/*
 * Reset it, but keep about as much memory as was used, which spares the kernel
 * from clearing it again.
 */
extern void hb_arena_recycle(HbArena *arena);

static inline void
hb_arena_init(HbArena *arena)
{
	*arena = (HbArena){.context = CurrentMemoryContext};
}

static inline char *
hb_arena_alloc(HbArena *arena, size_t len)
{
	if (unlikely(len >= arena->left))
		hb_arena_grow(arena, len);
	arena->next += len;
	arena->left -= len;
	arena->used += len;
	return arena->next - len;
}

static pg_attribute_always_inline HbSlice
hb_arena_copy(HbArena *arena, HbSlice slice)
{
	char *copy = hb_arena_alloc(arena, slice.len);

	hb_slice_put(copy, slice);
	return hb_slice(copy, slice.len);
}

#endif /* HB_ARENA_H */
