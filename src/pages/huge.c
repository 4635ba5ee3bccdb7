/*
 * huge.c
 *		One area of shared memory that gets transparent huge pages as it fills.
 *
 * Every new process, and so every parallel worker, has to map each page that
 * it reads.  With small pages that is a third of the time of a fast scan.
 * Linux gives shared memory huge pages on request, but only in a mapping that
 * starts at a multiple of their size, which the server's own does not.
 *
 * Making one takes a millisecond or more, so a background process does it, a
 * little ahead of their use.  Invariant: this never changes the contents, so
 * nobody waits for it, and a request that fails only leaves the pages small.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "miscadmin.h"
#include "pages/huge.h"
#include "port/atomics.h"
#include "storage/latch.h"
#include "storage/pg_shmem.h"

/* From Linux 6.1 on; the C library may not know it yet. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#ifndef MAP_NORESERVE
#define MAP_NORESERVE 0
#endif

#define PAGE_BYTES ((Size) 2 * 1024 * 1024)
#define BYTES_AHEAD (2 * PAGE_BYTES)

/* The mapping starts with this, and the area follows. */
typedef struct Header
{
	pg_atomic_uint64 used; /* bytes of the mapping */
	Latch *helper;
} Header;

static Header *header;
static Size mapped;

/* In the server's own huge pages, a request for part of one is refused. */
static bool
wants_replacing(char *area, Size size)
{
#if defined(__linux__) && !defined(EXEC_BACKEND)
	char *inside = (char *) TYPEALIGN(PAGE_BYTES, area) + PAGE_BYTES / 2;

	return huge_pages == HUGE_PAGES_TRY && size >= 2 * PAGE_BYTES &&
		   madvise(inside, PAGE_BYTES / 2, MADV_DONTNEED) == 0;
#else
	return false;
#endif
}

/* NULL on failure.  The area that it stands in for has reserved the memory. */
static void *
map_aligned(Size size)
{
	int flags = MAP_ANONYMOUS | MAP_NORESERVE;
	void *memory = mmap(NULL, size + PAGE_BYTES, PROT_NONE, flags | MAP_PRIVATE, -1, 0);

	if (memory != MAP_FAILED)
		memory = mmap((void *) TYPEALIGN(PAGE_BYTES, memory), size, PROT_READ | PROT_WRITE,
					  flags | MAP_SHARED | MAP_FIXED, -1, 0);
	return memory != MAP_FAILED ? memory : NULL;
}

void *
hb_huge_replace(void *area, Size size)
{
	/* After a crash, use the last one again: the logger would keep it from being freed. */
	mapped = TYPEALIGN(PAGE_BYTES, CACHELINEALIGN(sizeof(Header)) + size);
	if (header == NULL && wants_replacing(area, size))
		header = map_aligned(mapped);
	if (header == NULL)
		return area;
	pg_atomic_init_u64(&header->used, 0);
	header->helper = NULL;
	return (char *) header + CACHELINEALIGN(sizeof(Header));
}

void
hb_huge_note_use(const void *end)
{
	Size used;

	if (header == NULL)
		return;
	used = TYPEALIGN(PAGE_BYTES, (const char *) end - (char *) header);
	if (used <= pg_atomic_read_u64(&header->used))
		return;
	pg_atomic_write_u64(&header->used, used);
	if (header->helper != NULL)
		SetLatch(header->helper);
}

/* A page at a time, so that the caller's other work does not wait. */
void
hb_huge_advance(void)
{
	static Size done;
	Size used;
	char *page;

	if (header == NULL)
		return;
	header->helper = MyLatch;
	used = pg_atomic_read_u64(&header->used);
	if (used == 0 || done >= Min(used + BYTES_AHEAD, mapped))
		return;

	/* The kernel passes over a stretch that was never touched. */
	page = (char *) header + done;
	(void) *(volatile char *) page;
	(void) madvise(page, PAGE_BYTES, MADV_COLLAPSE);
	done += PAGE_BYTES;
	SetLatch(MyLatch);
}
