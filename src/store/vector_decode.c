/*
 * vector_decode.c
 *		Read an encoded vector, by the row or by the range.
 *
 * A row leads to a position among the present rows, that to an entry, and that
 * to a value.  Invariant: each of these is clamped as it comes out of the
 * encoded bytes, so damage gives wrong values but never a stray access.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include "port/pg_bitutils.h"
#include "store/vector.h"

/* A search has the memory for so many of its probes fetched together. */
#define PROBES_AHEAD 4

static inline uint64
clamp(uint64 value, uint64 limit)
{
	return Min(value, limit);
}

static inline const char *
presence_group(const HbVectorReader *reader, int row)
{
	return reader->presence + (uint32) row / HB_PRESENCE_ROWS * HB_PRESENCE_SIZE;
}

static bool
open_presence(HbVectorReader *reader, HbSlice *input)
{
	int last = reader->nrows - 1;

	reader->presence = hb_take_bytes(input, (last / HB_PRESENCE_ROWS + 1) *
												HB_PRESENCE_SIZE);
	if (reader->presence == NULL)
		return false;
	reader->nvalues = hb_load_uint16(presence_group(reader, last) + sizeof(uint64));
	reader->nentries = reader->nvalues;
	return reader->nvalues > 0 && reader->nvalues <= reader->nrows;
}

static bool
open_dictionary(HbVectorReader *reader, HbSlice *input)
{
	const char *nentries = hb_take_bytes(input, sizeof(uint16));

	if (nentries == NULL)
		return false;
	reader->nentries = hb_load_uint16(nentries);
	return reader->nentries > 0 && reader->nentries <= reader->nvalues &&
		   hb_packed_open(&reader->codes, input, reader->nvalues);
}

static bool
open_bytes(HbVectorReader *reader, HbSlice *input)
{
	const char *prefix_len = hb_take_bytes(input, 1);

	if (prefix_len == NULL)
		return false;
	reader->prefix.len = (uint8) *prefix_len;
	reader->prefix.data = hb_take_bytes(input, reader->prefix.len);
	if (reader->prefix.data == NULL ||
		!hb_packed_open(&reader->entries, input, reader->nentries + 1))
		return false;
	reader->suffixes = *input;
	return hb_packed_get(&reader->entries, reader->nentries) == input->len;
}

bool
hb_vector_open(HbVectorReader *reader, HbType type, HbSlice encoded, int nrows)
{
	const char *flags = hb_take_bytes(&encoded, 1);

	if (flags == NULL || nrows < 1 || nrows > HB_BLOCK_ROWS ||
		(*flags & ~(HB_VECTOR_ABSENT | HB_VECTOR_DICTIONARY)) != 0)
		return false;

	reader->type = type;
	reader->nrows = reader->nvalues = reader->nentries = nrows;
	reader->has_absent = (*flags & HB_VECTOR_ABSENT) != 0;
	reader->has_dictionary = (*flags & HB_VECTOR_DICTIONARY) != 0;
	reader->prefix = hb_slice(flags, 0);

	if (reader->has_absent && !open_presence(reader, &encoded))
		return false;
	if (reader->has_dictionary && !open_dictionary(reader, &encoded))
		return false;
	if (type == HB_BYTES)
		return open_bytes(reader, &encoded);
	return hb_packed_open(&reader->entries, &encoded, reader->nentries) &&
		   encoded.len == 0;
}

static inline bool
presence_bit(const char *presence, int row)
{
	const char *group = presence + (uint32) row / HB_PRESENCE_ROWS * HB_PRESENCE_SIZE;

	return hb_load_word(group) >> (row % HB_PRESENCE_ROWS) & 1;
}

bool
hb_vector_lacks(HbSlice encoded, int row)
{
	return encoded.len > (row / HB_PRESENCE_ROWS + 1) * HB_PRESENCE_SIZE &&
		   (encoded.data[0] & HB_VECTOR_ABSENT) && !presence_bit(encoded.data + 1, row);
}

bool
hb_vector_has(const HbVectorReader *reader, int row)
{
	return !reader->has_absent || presence_bit(reader->presence, row);
}

int
hb_vector_count(const HbVectorReader *reader)
{
	int count = 0;

	for (int row = 0; reader->has_absent && row < reader->nrows; row += HB_PRESENCE_ROWS)
	{
		const char *group = presence_group(reader, row);
		uint64 bits = hb_load_word(group);
		int left = reader->nrows - row;

		count += pg_popcount64(bits);
		if (count != hb_load_uint16(group + sizeof(uint64)) ||
			(left < HB_PRESENCE_ROWS && bits >> left != 0))
			return -1;
	}
	return reader->nvalues;
}

/* The position of the row's value, or of the next value if it has none. */
static inline int
position_of(const HbVectorReader *reader, int row)
{
	const char *group;
	uint64 from_row;

	if (!reader->has_absent)
		return row;
	group = presence_group(reader, row);
	from_row = hb_load_word(group) >> (row % HB_PRESENCE_ROWS);
	return clamp(hb_load_uint16(group + sizeof(uint64)) - pg_popcount64(from_row),
				 reader->nvalues - 1);
}

static inline int
entry_of(const HbVectorReader *reader, int row)
{
	int position = position_of(reader, row);

	if (!reader->has_dictionary)
		return position;
	return clamp(hb_packed_get(&reader->codes, position), reader->nentries - 1);
}

static HbSlice
entry_suffix(const HbVectorReader *reader, int entry)
{
	int64 bounds[2];
	uint64 start;
	uint64 end;

	hb_packed_pair(&reader->entries, entry, bounds);
	end = clamp(bounds[1], reader->suffixes.len);
	start = clamp(bounds[0], end);
	return hb_slice(reader->suffixes.data + start, end - start);
}

int64
hb_vector_number(const HbVectorReader *reader, int row)
{
	return hb_packed_get(&reader->entries, entry_of(reader, row));
}

HbSlice
hb_vector_suffix(const HbVectorReader *reader, int row)
{
	return entry_suffix(reader, entry_of(reader, row));
}

static inline const HbPacked *
runs_of(const HbVectorReader *reader)
{
	return reader->has_dictionary ? &reader->codes : &reader->entries;
}

int
hb_vector_run_of(const HbVectorReader *reader, int row)
{
	if (row == 0)
		return 0;
	if (row == reader->nrows - 1)
		return runs_of(reader)->nruns - 1;
	return hb_packed_run_of(runs_of(reader), row);
}

HbCell
hb_vector_run(const HbVectorReader *reader, int run)
{
	int64 number = hb_line_get(&runs_of(reader)->values, run);
	int entry = clamp(number, reader->nentries - 1);

	if (!reader->has_dictionary)
		return (HbCell){.num = number};
	if (reader->type == HB_NUMBER)
		return (HbCell){.num = hb_packed_get(&reader->entries, entry)};
	return (HbCell){.bytes = entry_suffix(reader, entry)};
}

int
hb_vector_run_start(const HbVectorReader *reader, int run, int low, int high)
{
	int64 start = run > 0 ? hb_line_get(&runs_of(reader)->bounds, run - 1) : 0;

	return (int) Max(Min(start, high), low);
}

int
hb_vector_search(const HbVectorReader *reader, int low, int high, int64 sought)
{
	if (!reader->has_dictionary && !reader->has_absent)
		return hb_packed_search(&reader->entries, low, high, sought);
	while (low < high)
	{
		int middle = (low + high) / 2;

		if (hb_vector_number(reader, middle) < sought)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Ask for the places where the next probes would be, were all suffixes as long. */
static inline void
prefetch_probes(const HbVectorReader *reader, int low, int high)
{
	const char *probe =
		reader->suffixes.data + (uint64) reader->suffixes.len * low / reader->nrows;
	uint64 stride =
		(uint64) reader->suffixes.len * (high - low) / reader->nrows >> PROBES_AHEAD;

	for (int i = 1; i < 1 << PROBES_AHEAD; i++)
		__builtin_prefetch(probe += stride);
}

int
hb_vector_search_suffix(const HbVectorReader *reader, int low, int high, HbSlice sought)
{
	for (int probe = 0; low < high; probe++)
	{
		int middle = (low + high) / 2;

		if (probe % PROBES_AHEAD == 0 && high - low >= 1 << PROBES_AHEAD)
			prefetch_probes(reader, low, high);
		if (hb_slice_compare(hb_vector_suffix(reader, middle), sought) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Most pieces are short, and a copy of constant size needs no call. */
static inline char *
copy_piece(char *to, HbSlice piece)
{
	if (piece.len <= HB_VECTOR_SLACK)
		memcpy(to, piece.data, HB_VECTOR_SLACK);
	else
		memcpy(to, piece.data, piece.len);
	return to + piece.len;
}

/* Turn suffixes into whole values. */
static void
restore_prefix(HbSlice prefix, HbSlice *slices, int count, StringInfo text)
{
	uint64 size = (uint64) prefix.len * count;
	char *to;

	if (prefix.len == 0)
		return;
	for (int i = 0; i < count; i++)
		size += slices[i].len;
	enlargeStringInfo(text, clamp(size + HB_VECTOR_SLACK, PG_INT32_MAX));

	to = text->data;
	for (int i = 0; i < count; i++)
	{
		char *value = to;

		to = copy_piece(copy_piece(to, prefix), slices[i]);
		slices[i] = hb_slice(value, to - value);
	}
	*to = '\0';
	text->len = size;
}

static void
decode_suffixes(const HbVectorReader *reader, int first, int count, HbSlice *out)
{
	int64 bounds[HB_PACKED_MAX];
	HbSlice suffixes = reader->suffixes;
	uint64 start;

	hb_packed_decode(&reader->entries, first, count + 1, bounds);
	start = clamp(bounds[0], suffixes.len);
	for (int i = 0; i < count; i++)
	{
		uint64 len = clamp(bounds[i + 1] - start, suffixes.len - start);

		out[i] = hb_slice(suffixes.data + start, len);
		start += len;
	}
}

static void
decode_entry_slices(const HbVectorReader *reader, int first, int count,
					HbSlice *out, StringInfo text)
{
	decode_suffixes(reader, first, count, out);
	restore_prefix(reader->prefix, out, count, text);
}

bool
hb_vector_runs(const HbVectorReader *reader, HbRuns *runs)
{
	const HbPacked *packed = runs_of(reader);
	HbSlice entries[HB_FEW_RUNS];
	int last = reader->nentries - 1;

	if (!hb_vector_has_runs(reader) || packed->nruns > HB_FEW_RUNS ||
		(reader->has_dictionary && reader->nentries > HB_FEW_RUNS))
		return false;
	runs->count = packed->nruns;
	runs->prefix = reader->prefix;
	runs->starts[0] = 0;
	hb_line_decode(&packed->bounds, 0, runs->count, runs->starts + 1);
	hb_line_decode(&packed->values, 0, runs->count, runs->nums);
	if (reader->type == HB_BYTES)
		decode_suffixes(reader, 0, reader->nentries, entries);
	for (int i = 0; i < runs->count && reader->has_dictionary; i++)
	{
		if (reader->type == HB_BYTES)
			runs->suffixes[i] = entries[clamp(runs->nums[i], last)];
		else
			runs->nums[i] = hb_packed_get(&reader->entries, clamp(runs->nums[i], last));
	}
	return true;
}

/* Give each row from first to end - 1 the entry of its run. */
static void
repeat_slices(const HbVectorReader *reader, const HbSlice *entries, int first, int end,
			  HbSlice *out)
{
	for (int run = hb_vector_run_of(reader, first); first < end; run++)
	{
		HbSlice entry =
			entries[clamp(hb_line_get(&reader->codes.values, run), reader->nentries - 1)];
		int stop = run < reader->codes.nruns - 1 ?
					   hb_vector_run_start(reader, run + 1, first, end) :
					   end;

#pragma GCC unroll 4
		for (; first < stop; first++)
			memcpy(out++, &entry, sizeof(entry));
	}
}

/*
 * These two decode the values at count positions.  A dictionary is decoded
 * whole, unless so few values are wanted that looking each up is cheaper.
 */
static void
decode_numbers(const HbVectorReader *reader, int first, int count, int64 *out)
{
	int64 entries[HB_BLOCK_ROWS];
	int last = reader->nentries - 1;

	if (!reader->has_dictionary)
	{
		hb_packed_decode(&reader->entries, first, count, out);
		return;
	}

	hb_packed_decode(&reader->codes, first, count, out);
	if (count < reader->nentries / 4)
	{
		for (int i = 0; i < count; i++)
			out[i] = hb_packed_get(&reader->entries, clamp(out[i], last));
		return;
	}
	hb_packed_decode(&reader->entries, 0, reader->nentries, entries);
	for (int i = 0; i < count; i++)
		out[i] = entries[clamp(out[i], last)];
}

static void
decode_slices(const HbVectorReader *reader, int first, int count, HbSlice *out,
			  StringInfo text)
{
	int64 codes[HB_BLOCK_ROWS];
	HbSlice entries[HB_BLOCK_ROWS];
	int last = reader->nentries - 1;

	if (!reader->has_dictionary)
	{
		decode_entry_slices(reader, first, count, out, text);
		return;
	}

	if (hb_vector_has_runs(reader) && count >= reader->nentries / 4)
	{
		decode_entry_slices(reader, 0, reader->nentries, entries, text);
		repeat_slices(reader, entries, first, first + count, out);
		return;
	}

	hb_packed_decode(&reader->codes, first, count, codes);
	if (count < reader->nentries / 4)
	{
		for (int i = 0; i < count; i++)
			out[i] = entry_suffix(reader, clamp(codes[i], last));
		restore_prefix(reader->prefix, out, count, text);
		return;
	}
	decode_entry_slices(reader, 0, reader->nentries, entries, text);
	for (int i = 0; i < count; i++)
		out[i] = entries[clamp(codes[i], last)];
}

/* A byte of 0 or 1 for each of the low eight bits, the lowest first in memory. */
static inline uint64
bits_as_bytes(uint64 bits)
{
	const uint64 ones = UINT64CONST(0x0101010101010101);
	uint64 picked = (bits & 0xFF) * ones & UINT64CONST(0x8040201008040201);

	return hb_little_endian((picked + 0x7F * ones) >> 7 & ones);
}

/* The presence of the rows from row to stop - 1, which are in one group. */
static inline uint64
presence_bits(const HbVectorReader *reader, int row, int stop)
{
	return hb_load_word(presence_group(reader, row)) >> row % HB_PRESENCE_ROWS &
		   hb_low_bits(stop - row);
}

/* Mark at most limit rows present, list them, and return how many there are. */
static int
decode_presence(const HbVectorReader *reader, int first, int end, int limit,
				bool *present, uint16 *rows)
{
	int count = 0;

	Assert(limit > 0);
	for (int row = first; row < end;)
	{
		int stop = Min(end, (row | (HB_PRESENCE_ROWS - 1)) + 1);
		uint64 bits = presence_bits(reader, row, stop);

		for (uint64 left = bits; left != 0; left &= left - 1)
			rows[count++] = row + pg_rightmost_one_pos64(left);
		for (; row + 8 <= stop; row += 8, bits >>= 8)
			memcpy(present + row, &(uint64){bits_as_bytes(bits)}, sizeof(uint64));
		for (; row < stop; row++, bits >>= 1)
			present[row] = bits & 1;
	}

	/* Only a damaged map has more rows than there are values. */
	while (unlikely(count > limit))
		present[rows[--count]] = false;
	return count;
}

/*
 * Move the nvalues values that start at row first to their own rows.  Going
 * backward overwrites none that is still needed.
 */
static void
spread_values(HbType type, HbVector *out, int first, const uint16 *rows, int nvalues)
{
	int64 *nums = out->nums;
	HbSlice *slices = out->slices;

	if (type == HB_NUMBER)
		for (int i = nvalues - 1; i >= 0; i--)
			nums[rows[i]] = nums[first + i];
	else
		for (int i = nvalues - 1; i >= 0; i--)
			slices[rows[i]] = slices[first + i];
}

void
hb_vector_decode(const HbVectorReader *reader, int first, int count,
				 HbVector *out, StringInfo text)
{
	uint16 rows[HB_BLOCK_ROWS];
	int nvalues = count;
	int position;

	Assert(first >= 0 && count >= 0 && first + count <= reader->nrows);
	if (reader->type == HB_BYTES)
		resetStringInfo(text);
	if (count == 0)
		return;

	position = position_of(reader, first);
	if (reader->has_absent)
		nvalues = decode_presence(reader, first, first + count,
								  reader->nvalues - position, out->present, rows);

	if (reader->type == HB_NUMBER)
		decode_numbers(reader, position, nvalues, out->nums + first);
	else
		decode_slices(reader, position, nvalues, out->slices + first, text);

	if (nvalues < count)
		spread_values(reader->type, out, first, rows, nvalues);
}

int
hb_vector_codes(const HbVectorReader *reader, int first, int count, int64 *codes)
{
	if (!reader->has_dictionary || reader->has_absent)
		return 0;
	hb_packed_decode(&reader->codes, first, count, codes + first);
	return reader->nentries;
}
