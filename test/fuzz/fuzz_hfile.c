/*
 * fuzz_hfile.c
 *		Any bytes, read as an HFile, give whole cells and then end or are refused.
 *
 * The seeds have the short trailer of version 2, and most have no checksums.
 */
#include "postgres_fe.h"

#include "hfile/hfile.h"

extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

static void
fetch(void *arg, uint64 offset, char *buffer, uint32 len)
{
	const HbSlice *input = arg;

	if (offset > input->len || len > input->len - offset)
		abort();
	memcpy(buffer, input->data + offset, len);
}

/* Copying is what the sanitizer checks. */
static void
touch(HbSlice bytes)
{
	pfree((char *) hb_slice_copy(bytes).data);
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	HbSlice input = hb_slice((const char *) data, size);
	HbHFile *file = hb_hfile_open(size, fetch, &input);
	const HbHFileCell *cell;

	while ((cell = hb_hfile_next(file)) != NULL)
	{
		touch(cell->row);
		touch(cell->family);
		touch(cell->qualifier);
		touch(cell->value);
	}
	hb_hfile_close(file);
	return 0;
}
