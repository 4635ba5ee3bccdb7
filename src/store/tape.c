/*
 * tape.c
 *		Sequences of rows in a temporary file.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "store/tape.h"
#include "utils/wait_event.h"

#define BUFFER_SIZE (60 * 1024)

void
hb_tape_open(HbTapeBuffer *buffer, HbTape tape)
{
	buffer->tape = tape;
	initStringInfo(&buffer->data);
}

void
hb_tape_close(HbTapeBuffer *buffer)
{
	pfree(buffer->data.data);
}

static void
write_out(HbTapeBuffer *buffer)
{
	HbTape *tape = &buffer->tape;
	StringInfo data = &buffer->data;

	CHECK_FOR_INTERRUPTS();
	if (FileWrite(tape->file, data->data, data->len, tape->end,
				  WAIT_EVENT_BUFFILE_WRITE) != data->len)
		ereport(ERROR,
				errcode_for_file_access(),
				errmsg("could not write to file \"%s\": %m", FilePathName(tape->file)));
	tape->end += data->len;
	resetStringInfo(data);
}

void
hb_tape_write(HbTapeBuffer *buffer, HbSlice row)
{
	StringInfo data = &buffer->data;
	int size = (int) hb_tape_row_size(row);

	if (data->len + size >= data->maxlen)
		enlargeStringInfo(data, size);
	hb_tape_put_row(data->data + data->len, row);
	data->len += size;
	if (data->len >= BUFFER_SIZE)
		write_out(buffer);
}

HbTape
hb_tape_finish(HbTapeBuffer *buffer)
{
	if (buffer->data.len > 0)
		write_out(buffer);
	hb_tape_close(buffer);
	return buffer->tape;
}

/* Have at least len unread bytes in the buffer; false at the end of the tape. */
static bool
read_in(HbTapeBuffer *buffer, int len)
{
	HbTape *tape = &buffer->tape;
	StringInfo data = &buffer->data;
	int kept = data->len - data->cursor;
	int amount = (int) Min(Max(len, BUFFER_SIZE) - kept, tape->end - tape->start);

	if (amount == 0)
		return false;
	CHECK_FOR_INTERRUPTS();
	memmove(data->data, data->data + data->cursor, kept);
	data->cursor = 0;
	data->len = kept;
	enlargeStringInfo(data, amount);
	if (FileRead(tape->file, data->data + kept, amount, tape->start,
				 WAIT_EVENT_BUFFILE_READ) != amount)
		ereport(ERROR,
				errcode_for_file_access(),
				errmsg("could not read from file \"%s\": %m", FilePathName(tape->file)));
	tape->start += amount;
	data->len += amount;
	return true;
}

bool
hb_tape_fill(HbTapeBuffer *buffer)
{
	StringInfo data = &buffer->data;
	int header = sizeof(uint32);

	if (data->len - data->cursor < header && !read_in(buffer, header))
		return false;
	if (!hb_tape_is_ready(buffer))
		read_in(buffer,
				(int) hb_tape_row_size(hb_tape_row(data->data + data->cursor + header)));
	return true;
}
