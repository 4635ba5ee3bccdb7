/*
 * tape.h
 *		Sequences of rows in a temporary file.
 *
 * BufFile would do, but for its system call every 8 kB.
 */
#ifndef HB_TAPE_H
#define HB_TAPE_H

#include "lib/stringinfo.h"
#include "storage/fd.h"
#include "store/value.h"

/* A stretch of the file, in which each row has a uint32 length before it. */
typedef struct HbTape
{
	File file;
	off_t start;
	off_t end;
} HbTape;

typedef struct HbTapeBuffer
{
	HbTape tape; /* what is left to read, or was written so far */
	StringInfoData data;
} HbTapeBuffer;

/* To write, pass an empty tape at the end of the file. */
extern void hb_tape_open(HbTapeBuffer *buffer, HbTape tape);

extern void hb_tape_write(HbTapeBuffer *buffer, HbSlice row);
extern HbTape hb_tape_finish(HbTapeBuffer *buffer);

/* The row is valid until the next call. */
extern bool hb_tape_read(HbTapeBuffer *buffer, HbSlice *row);
extern void hb_tape_close(HbTapeBuffer *buffer);

#endif /* HB_TAPE_H */
