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

static inline size_t
hb_tape_row_size(HbSlice row)
{
	return sizeof(row.len) + row.len;
}

/* Lay a row out as on a tape, and return where its bytes start. */
static inline const char *
hb_tape_put_row(char *to, HbSlice row)
{
	memcpy(to, &row.len, sizeof(row.len));
	hb_slice_put(to + sizeof(row.len), row);
	return to + sizeof(row.len);
}

/* The row whose bytes start here. */
static inline HbSlice
hb_tape_row(const char *data)
{
	HbSlice row = {data};

	memcpy(&row.len, data - sizeof(row.len), sizeof(row.len));
	return row;
}

/* To write, pass an empty tape at the end of the file. */
extern void hb_tape_open(HbTapeBuffer *buffer, HbTape tape);

extern void hb_tape_write(HbTapeBuffer *buffer, HbSlice row);
extern HbTape hb_tape_finish(HbTapeBuffer *buffer);

/* Is the next row in the buffer already? */
static inline bool
hb_tape_is_ready(const HbTapeBuffer *buffer)
{
	const StringInfoData *data = &buffer->data;
	int left = data->len - data->cursor - (int) sizeof(uint32);

	return left >= 0 && hb_tape_row(data->data + data->len - left).len <= (uint32) left;
}

/* Make it so.  False at the end of the tape. */
extern bool hb_tape_fill(HbTapeBuffer *buffer);

/* Rows stay valid until the tape is read when it is not ready. */
static inline bool
hb_tape_read(HbTapeBuffer *buffer, HbSlice *row)
{
	if (unlikely(!hb_tape_is_ready(buffer)) && !hb_tape_fill(buffer))
		return false;
	*row = hb_tape_row(buffer->data.data + buffer->data.cursor + sizeof(uint32));
	buffer->data.cursor += (int) hb_tape_row_size(*row);
	return true;
}

extern void hb_tape_close(HbTapeBuffer *buffer);

#endif /* HB_TAPE_H */
