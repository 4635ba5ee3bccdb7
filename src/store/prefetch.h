/*
 * prefetch.h
 *		Reading store files before they are needed.
 */
#ifndef HB_PREFETCH_H
#define HB_PREFETCH_H

#include "store/run.h"

/* Start the I/O for all of a chunk's pages. */
extern void hb_prefetch_chunk(Relation rel, const HbRun *run, const HbChunk *chunk);

/*
 * Has this backend lately waited for a device?  If the kernel has the pages,
 * prefetching a few is only more system calls.
 */
extern bool hb_reads_are_slow(void);

/* hb_chunk_read, which finds that out, and if so asks for the pages all at once. */
extern void hb_prefetch_and_read(Relation rel, const HbRun *run, const HbChunk *chunk,
								 char *dest);

/* Start the I/O for one vector of a block, if the run has that block. */
extern void hb_prefetch_vector(Relation rel, const HbRun *run, int blockno, uint16 tag);

/*
 * Load the files of the families with prefetch_blocks_on_open into the block
 * cache, unless someone has done so already.
 */
extern void hb_prefetch_run(Relation rel, const HbLayout *layout, const HbRun *run);

#endif /* HB_PREFETCH_H */
