/*
 * copy_lines.c
 *		Taking lines out of the buffer of core's COPY reader.
 *
 * The buffer is in the server's encoding, and verified.  Nothing here judges
 * the input: a line is taken only if its newline is sure to end one row and
 * count as one line, or else to be an error for any reader.  The first line in
 * doubt stays for core, as does the one that the buffer cuts short.
 */
#include "postgres.h"

#include "fdw/copy.h"

/* Fewer bytes are converted sooner than they are sent. */
#define MIN_BYTES 1024

bool
hb_copy_peek_lines(CopyFromState reader, HbCopyLines *lines)
{
	const char *start = reader->input_buf + reader->input_buf_index;
	const char *end = reader->input_buf + reader->input_buf_len;
	char quote = reader->opts.csv_mode ? reader->opts.quote[0] : '\0';
	char escape = reader->opts.csv_mode ? reader->opts.escape[0] : '\0';
	const char stops[] = {'\n', '.', quote, escape, '\r', '\0'};
	bool quoted = false;

	*lines = (HbCopyLines){.text = start};
	if (end - start < MIN_BYTES)
		return false;

	/* Core keeps a zero byte after the buffer's contents. */
	for (const char *c = start; (c += strcspn(c, stops)) < end; c++)
	{
		/* Perhaps an escaped newline, or the end-of-data marker. */
		if (c > start && c[-1] == '\\' && (*c == '\n' || *c == '.'))
			break;
		if (*c == quote)
			quoted = !quoted;
		else if (quoted && (*c == '\n' || *c == '\r' || *c == escape))
			break;
		else if (*c == '\n')
		{
			lines->len = (int) (c + 1 - start);
			lines->count++;
		}
	}
	return lines->len >= MIN_BYTES;
}

void
hb_copy_skip_lines(CopyFromState reader, const HbCopyLines *lines)
{
	reader->input_buf_index += lines->len;
	reader->cur_lineno += lines->count;
}

/* It would go on with whatever follows an end-of-data marker. */
void
hb_copy_stay_at_end(CopyFromState reader)
{
	reader->input_buf_index = reader->input_buf_len = 0;
	reader->raw_buf_index = reader->raw_buf_len = 0;
	reader->input_reached_eof = true;
}
