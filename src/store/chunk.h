/*
 * chunk.h
 *		Compressing and checksumming the pieces of a store file.
 */
#ifndef HB_CHUNK_H
#define HB_CHUNK_H

#include "pages/space.h"
#include "store/run.h"

/* The size of the result in out, or 0 if compressing does not pay. */
extern size_t hb_chunk_compress(HbSlice raw, HbCompression compression, StringInfo out);

/* Append raw to a run's file, compressed if that pays.  scratch is clobbered. */
extern HbChunk hb_chunk_write(HbFileWriter *files, int file, HbSlice raw,
							  HbCompression compression, StringInfo scratch);

/* Does it lie within one of the run's files, with sizes that can be? */
extern bool hb_chunk_is_sound(const HbRun *run, const HbChunk *chunk);

/* dest has room for the chunk's raw_size. */
extern void hb_chunk_read(Relation rel, const HbRun *run, const HbChunk *chunk,
						  char *dest);

/* The same from its stored bytes, which are dest itself unless it is compressed. */
extern void hb_chunk_unpack(Relation rel, const HbRun *run, const HbChunk *chunk,
							const char *stored, char *dest);

#endif /* HB_CHUNK_H */
