/*
 * fuzz_vector.c
 *		No encoded vector leads its reader astray.
 *
 * The input is a type (one byte), the number of rows less one and a first row
 * (two bytes each), and the vector.
 */
#include "postgres_fe.h"

#include "store/vector.h"

#define HEADER_SIZE 5

extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

static void
touch(HbSlice slice)
{
	static volatile char sink;

	if (slice.len > 0)
		sink ^= slice.data[0] ^ slice.data[slice.len - 1];
}

static void
read_singly(const HbVectorReader *reader)
{
	for (int row = 0; row < reader->nrows; row++)
	{
		if (!hb_vector_has(reader, row))
			continue;
		if (reader->type == HB_NUMBER)
			hb_vector_number(reader, row);
		else
			touch(hb_vector_suffix(reader, row));
	}
}

static void
read_range(const HbVectorReader *reader, int first, int count)
{
	int64 nums[HB_BLOCK_ROWS];
	HbSlice slices[HB_BLOCK_ROWS];
	bool present[HB_BLOCK_ROWS];
	HbVector vector = {.nums = nums, .slices = slices, .present = present};
	bool sound = hb_vector_count(reader) >= 0;
	StringInfoData text;

	initStringInfo(&text);
	hb_vector_decode(reader, first, count, &vector, &text);
	for (int row = first; row < first + count; row++)
	{
		bool decoded = !reader->has_absent || present[row];

		if (decoded && reader->type == HB_BYTES)
			touch(slices[row]);
		Assert(!sound || decoded == hb_vector_has(reader, row));
		Assert(decoded || hb_vector_count(reader) < reader->nrows);
	}
	hb_vector_codes(reader, first, count, nums);
	pfree(text.data);
}

static void
read_runs(const HbVectorReader *reader)
{
	HbRuns runs;

	if (hb_vector_runs(reader, &runs) && reader->type == HB_BYTES)
		for (int run = 0; run < runs.count; run++)
			touch(runs.suffixes[run]);
	for (int row = 0; hb_vector_has_runs(reader) && row < reader->nrows; row++)
	{
		int run = hb_vector_run_of(reader, row);
		int end = hb_vector_run_start(reader, run + 1, row, reader->nrows);
		HbCell cell = hb_vector_run(reader, run);

		Assert(row <= end && end <= reader->nrows);
		if (reader->type == HB_BYTES)
			touch(cell.bytes);
	}
}

/* Without absent rows or a dictionary, this is hb_packed_search. */
static void
search_from(const HbVectorReader *reader, int low)
{
	int64 sought[] = {PG_INT64_MIN, PG_INT64_MAX, hb_vector_number(reader, low),
					  hb_vector_number(reader, (low + reader->nrows) / 2)};

	for (int i = 0; i < lengthof(sought); i++)
	{
		int row = hb_vector_search(reader, low, reader->nrows, sought[i]);

		Assert(row >= low && row <= reader->nrows);
	}
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	HbVectorReader reader;
	HbSlice encoded;
	char *input;
	int nrows;
	int first;

	if (size < HEADER_SIZE)
		return 0;
	input = palloc0(size + HB_VECTOR_SLACK);
	memcpy(input, data, size);
	encoded = hb_slice(input + HEADER_SIZE, size - HEADER_SIZE);
	nrows = hb_load_uint16(input + 1) % HB_BLOCK_ROWS + 1;
	first = hb_load_uint16(input + 3) % nrows;

	if (hb_vector_open(&reader, data[0] & 1 ? HB_BYTES : HB_NUMBER, encoded, nrows))
	{
		read_singly(&reader);
		read_range(&reader, 0, nrows);
		read_range(&reader, first, (nrows - first + 1) / 2);
		read_runs(&reader);
		if (reader.type == HB_NUMBER)
			search_from(&reader, first);
		else
			hb_vector_search_suffix(&reader, first, nrows, hb_slice(input, HEADER_SIZE));
		Assert(hb_vector_lacks(encoded, first) != hb_vector_has(&reader, first));
	}
	hb_vector_lacks(encoded, first);
	pfree(input);
	return 0;
}
