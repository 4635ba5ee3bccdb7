/*
 * test_vector.c
 *		Vectors of many shapes come back as they went in, are as small as their
 *		shapes allow, and are safe to read when damaged.
 *
 * Encoded bytes are copied to allocations of their exact size plus the slack,
 * so that a sanitizer sees any read beyond it.
 */
#include "postgres_fe.h"

#include "common/pg_prng.h"
#include "store/vector.h"
#include "tap.h"

#define ROUNDS 150
#define MUTATIONS 20
#define MAX_TEXT 400
#define EPOCH INT64CONST(820540800000000)

/* A shape gives a number for each row; text is formatted from that number. */
typedef struct Shape
{
	const char *name;
	uint64 (*number)(int row);
	const char *format; /* takes a width and the number; NULL for numbers */
	int width;
	int max_size; /* of a full block with no absent rows */
} Shape;

typedef struct Rows
{
	int64 nums[HB_BLOCK_ROWS];
	HbSlice slices[HB_BLOCK_ROWS];
	bool present[HB_BLOCK_ROWS];
} Rows;

static pg_prng_state prng;
static HbVectorEncoder *encoder;
static StringInfoData encoded;
static StringInfoData built;
static Rows source;
static char source_text[HB_BLOCK_ROWS][MAX_TEXT];

/* Drawn anew for each vector. */
static uint64 salt;

static uint64
below(uint64 limit)
{
	return pg_prng_uint64_range(&prng, 0, limit - 1);
}

static uint64
scramble(uint64 number)
{
	pg_prng_state state;

	pg_prng_seed(&state, number + salt);
	return pg_prng_uint64(&state);
}

static uint64
constant(int row)
{
	return salt;
}

static uint64
counter(int row)
{
	return 1000000 + row;
}

static uint64
wrapping(int row)
{
	return PG_INT64_MAX - 100 + row * (salt >> salt % 64);
}

static uint64
extremes(int row)
{
	static const int64 values[] = {PG_INT64_MIN, PG_INT64_MIN + 1, -1, 0,
								   PG_INT64_MAX};

	return values[below(lengthof(values))];
}

static uint64
noise(int row)
{
	return pg_prng_uint64(&prng);
}

static uint64
any_width(int row)
{
	return salt + (noise(row) >> salt % 64);
}

static uint64
any_step(int row)
{
	return PG_INT64_MIN + below(1000) * (salt >> (10 + salt % 54));
}

static uint64
ten_bits(int row)
{
	return below(1024) - 512;
}

static uint64
milliseconds(int row)
{
	return EPOCH + below(1 << 20) * 1000;
}

static uint64
falling(int row)
{
	return EPOCH - row * INT64CONST(60000000) + below(16) * 1000;
}

static uint64
sawtooth(int row)
{
	return EPOCH + row % 300 * INT64CONST(10000000) + row / 300 * 1000;
}

static uint64
outliers(int row)
{
	return row % 500 == 499 ? noise(row) : below(256);
}

static uint64
runs(int row)
{
	return scramble(row / 100);
}

static uint64
sixteen(int row)
{
	return scramble(below(16));
}

static uint64
many(int row)
{
	return scramble(below(300));
}

static uint64
any_length(int row)
{
	return below(3) << 4 * below(16);
}

static uint64
zero(int row)
{
	return 0;
}

static const Shape shapes[] = {
	{"a constant", constant, NULL, 0, 12},
	{"a counter", counter, NULL, 0, 12},
	{"a progression that wraps", wrapping, NULL, 0, 8200},
	{"extreme numbers", extremes, NULL, 0, 450},
	{"random numbers", noise, NULL, 0, 8210},
	{"numbers of any width", any_width, NULL, 0, 8210},
	{"multiples of any step", any_step, NULL, 0, 1310},
	{"ten-bit numbers", ten_bits, NULL, 0, 1290},
	{"whole milliseconds", milliseconds, NULL, 0, 2580},
	{"falling times with jitter", falling, NULL, 0, 660},
	{"runs of regular times", sawtooth, NULL, 0, 500},
	{"small numbers with outliers", outliers, NULL, 0, 2000},
	{"runs of numbers", runs, NULL, 0, 120},
	{"16 distinct numbers", sixteen, NULL, 0, 670},
	{"300 distinct numbers", many, NULL, 0, 3600},
	{"empty strings", zero, "%.*llx", 0, 12},
	{"a constant string", constant, "%.*llx", 16, 32},
	{"strings of one length", noise, "%.*llx", 16, 16400},
	{"strings of many lengths", any_length, "%.*llx", 0, 1200},
	{"strings with a prefix", counter, "row-key-%.*llx", 0, 3100},
	{"a very long prefix", noise, "%.*llx", 300, 46400},
	{"runs of strings", runs, "%.*llx", 16, 210},
	{"16 distinct strings", sixteen, "%.*llx", 16, 790},
	{"300 distinct strings with a prefix", many, "https://%.*llx", 16, 6000},
};

static HbType
type_of(const Shape *shape)
{
	return shape->format == NULL ? HB_NUMBER : HB_BYTES;
}

/* Fill source and encode it. */
static void
generate(const Shape *shape, int nrows, int percent_absent, bool choose)
{
	HbVector vector = {source.nums, source.slices, source.present};

	salt = noise(0);
	for (int row = 0; row < nrows; row++)
	{
		source.nums[row] = (int64) shape->number(row);
		source.present[row] = below(100) >= percent_absent;
		if (shape->format != NULL)
			source.slices[row] =
				hb_slice(source_text[row],
						 snprintf(source_text[row], MAX_TEXT, shape->format,
								  shape->width, (long long) source.nums[row]));
	}
	source.present[below(nrows)] = true;
	if (percent_absent == 0 && below(2) == 0)
		vector.present = NULL;

	resetStringInfo(&encoded);
	hb_vector_encode(encoder, type_of(shape), &vector, nrows, choose, &encoded);
}

static HbSlice
isolate(int len)
{
	char *copy = palloc(len + HB_VECTOR_SLACK);

	memcpy(copy, encoded.data, len);
	memset(copy + len, (int) below(256), HB_VECTOR_SLACK);
	return hb_slice(copy, len);
}

static bool
row_matches(const HbVectorReader *reader, int row)
{
	HbSlice expected = source.slices[row];
	HbSlice prefix = reader->prefix;

	if (!source.present[row] || !hb_vector_has(reader, row))
		return source.present[row] == hb_vector_has(reader, row);
	if (reader->type == HB_NUMBER)
		return hb_vector_number(reader, row) == source.nums[row];
	return prefix.len <= expected.len &&
		   hb_slice_equal(prefix, hb_slice(expected.data, prefix.len)) &&
		   hb_slice_equal(hb_vector_suffix(reader, row),
						  hb_slice(expected.data + prefix.len,
								   expected.len - prefix.len));
}

/* The rows asked for are right, and no others are touched. */
static bool
range_matches(const HbVectorReader *reader, int first, int count)
{
	static Rows got;
	HbVector out = {got.nums, got.slices, got.present};
	bool matches = true;

	memset(&got, 0, sizeof(got));
	hb_vector_decode(reader, first, count, &out, &built);
	for (int row = 0; row < HB_BLOCK_ROWS; row++)
	{
		if (row < first || row >= first + count)
			matches &= got.nums[row] == 0 && got.slices[row].data == NULL &&
					   !got.present[row];
		else if (got.present[row] != (reader->has_absent && source.present[row]))
			matches = false;
		else if (source.present[row] && reader->type == HB_NUMBER)
			matches &= got.nums[row] == source.nums[row];
		else if (source.present[row])
			matches &= hb_slice_equal(got.slices[row], source.slices[row]);
	}
	return matches;
}

static bool
round_trips(HbType type, int nrows)
{
	HbSlice bytes = isolate(encoded.len);
	HbVectorReader reader;
	bool matches = hb_vector_open(&reader, type, bytes, nrows) &&
				   range_matches(&reader, 0, nrows);

	for (int row = 0; matches && row < nrows; row++)
		matches = row_matches(&reader, row);
	for (int i = 0; matches && i < 8; i++)
	{
		int first = below(nrows);

		matches = range_matches(&reader, first, below(((nrows - first) >> i) + 1));
	}
	pfree((char *) bytes.data);
	return matches;
}

static bool
lies_within(HbSlice inner, HbSlice outer)
{
	return inner.data >= outer.data &&
		   inner.data + inner.len <= outer.data + outer.len;
}

/* Whatever opens can be read, and its values point where they may. */
static bool
reads_within_bounds(HbType type, HbSlice bytes, int nrows)
{
	static Rows got;
	HbVector out = {got.nums, got.slices, got.present};
	HbVectorReader reader;
	int first = below(2) * below(nrows);
	bool within = true;

	if (!hb_vector_open(&reader, type, bytes, nrows))
		return true;
	hb_vector_decode(&reader, first, nrows - first, &out, &built);
	for (int row = first; row < nrows; row++)
	{
		if (!hb_vector_has(&reader, row))
			continue;
		if (type == HB_NUMBER)
			(void) hb_vector_number(&reader, row);
		else
			within &= lies_within(hb_vector_suffix(&reader, row), bytes);
		if (reader.has_absent && !got.present[row])
			within &= hb_vector_count(&reader) < 0;
		if (type == HB_BYTES && (!reader.has_absent || got.present[row]))
			within &= lies_within(got.slices[row], bytes) ||
					  lies_within(got.slices[row], hb_slice(built.data, built.len));
	}
	return within;
}

static bool
survives_damage(HbType type, int nrows)
{
	HbSlice bytes = isolate(below(encoded.len));
	HbVectorReader reader;
	bool survives = !hb_vector_open(&reader, type, bytes, nrows);

	pfree((char *) bytes.data);
	for (int i = 0; i < MUTATIONS; i++)
	{
		bytes = isolate(encoded.len);

		/* Favor the front, where the structure is. */
		for (int n = below(3); n >= 0; n--)
			((char *) bytes.data)[below(bytes.len) >> below(8)] ^= 1 + below(255);
		survives &= reads_within_bounds(type, bytes, nrows);
		pfree((char *) bytes.data);
	}
	return survives;
}

static void
test_shape(const Shape *shape)
{
	static const int absences[] = {0, 0, 0, 1, 50, 99};
	bool returns = true;
	bool survives = true;

	for (int i = 0; i < ROUNDS; i++)
	{
		int nrows = below(2) ? HB_BLOCK_ROWS : 1 + below(HB_BLOCK_ROWS >> below(8));

		generate(shape, nrows, absences[below(lengthof(absences))], below(8) > 0);
		returns &= round_trips(type_of(shape), nrows);
		survives &= survives_damage(type_of(shape), nrows);
	}
	tap_ok(returns, "%s: read back", shape->name);
	tap_ok(survives, "%s: damage is contained", shape->name);

	generate(shape, HB_BLOCK_ROWS, 0, true);
	tap_ok(encoded.len <= shape->max_size, "%s: %d bytes, at most %d",
		   shape->name, encoded.len, shape->max_size);
}

static void
test_verbatim(void)
{
	Shape numbers = {.number = zero};
	Shape strings = {.number = zero, .format = "%.*llx", .width = 10};

	generate(&numbers, HB_BLOCK_ROWS, 0, false);
	tap_ok(encoded.len > HB_BLOCK_ROWS * sizeof(int64), "numbers can be left as they are");
	generate(&strings, HB_BLOCK_ROWS, 0, false);
	tap_ok(encoded.len > HB_BLOCK_ROWS * strings.width, "so can strings");
}

static void
test_large_values(void)
{
	const int size = 20 * 1024 * 1024;
	char *large = palloc0(size);
	HbVector vector = {.slices = source.slices};
	const int lengths[] = {size, 0, size, size - 1, size};

	for (int row = 0; row < lengthof(lengths); row++)
	{
		source.slices[row] = hb_slice(large, lengths[row]);
		source.present[row] = true;
	}
	resetStringInfo(&encoded);
	hb_vector_encode(encoder, HB_BYTES, &vector, lengthof(lengths), true, &encoded);
	tap_ok(round_trips(HB_BYTES, lengthof(lengths)), "large values: read back");
	tap_ok(encoded.len < 2 * size + 100, "large values: repeats are stored once");
	pfree(large);
}

int
main(void)
{
	pg_prng_seed(&prng, 1);
	encoder = hb_vector_encoder_create();
	initStringInfo(&encoded);
	initStringInfo(&built);

	for (int i = 0; i < lengthof(shapes); i++)
		test_shape(&shapes[i]);
	test_verbatim();
	test_large_values();
	return tap_done();
}
