/*
 * line.c
 *		Fit a line under a sequence, pack the residuals, and read them back.
 *
 * Invariant: a fitted line lies at or below every number, by a whole number of
 * steps that fits its width.  Arithmetic that may wrap is unsigned.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "port/pg_bitutils.h"
#include "store/line.h"

/* The most bits that one word holds wherever in its first byte they start. */
#define MAX_UNALIGNED_WIDTH 57

/* Below this range, no distance from a sloped line can overflow. */
#define MAX_SLOPED_RANGE (UINT64CONST(1) << 60)

#define WIDTH_BITS 7
#define SIZE_BITS 3
#define HEADER_FIELDS 3

/*
 * Division of exact multiples by a multiplication (Granlund and Montgomery):
 * the divisor is an odd number shifted left, and odd numbers have inverses
 * modulo 2^64.
 */
typedef struct Divisor
{
	int shift;
	uint64 inverse;
} Divisor;

static inline Divisor
divisor_of(uint64 step)
{
	int shift = pg_rightmost_one_pos64(step);
	uint64 odd = step >> shift;
	uint64 inverse = odd;

	/* Each round of Newton's iteration doubles the correct bits. */
	while (odd * inverse != 1)
		inverse *= 2 - odd * inverse;
	return (Divisor){shift, inverse};
}

/* For anything but a multiple, the result exceeds every possible quotient. */
static inline uint64
divide_exactly(uint64 multiple, Divisor divisor)
{
	uint64 product = multiple * divisor.inverse;

	return product >> divisor.shift | product << (-divisor.shift & 63);
}

static uint64
greatest_common_divisor(uint64 a, uint64 b)
{
	while (b != 0)
	{
		uint64 rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* The largest step, given one that can only be too large. */
static uint64
refine_step(const int64 *nums, int count, uint64 min, uint64 step)
{
	int i = 0;

	while (step > 1)
	{
		Divisor divisor = divisor_of(step);
		uint64 limit = PG_UINT64_MAX / step;

		while (i < count && divide_exactly(nums[i] - min, divisor) <= limit)
			i++;
		if (i == count)
			return step;
		step = greatest_common_divisor(nums[i] - min, step);
	}
	return 1;
}

/* The spread of numbers whose step is already known. */
HB_VECTORIZED HbSpread
hb_spread_with_step(const int64 *nums, int count, uint64 step)
{
	int64 min = nums[0];
	int64 max = nums[0];

	for (int i = 0; i < count; i++)
	{
		min = Min(min, nums[i]);
		max = Max(max, nums[i]);
	}
	return (HbSpread){min, max, step};
}

HbSpread
hb_spread_measure(const int64 *nums, int count)
{
	HbSpread spread = hb_spread_with_step(nums, count, 1);

	spread.step = refine_step(nums, count, spread.min,
							  (uint64) spread.max - spread.min);
	return spread;
}

static inline int
width_of(uint64 largest)
{
	int width = largest == 0 ? 0 : pg_leftmost_one_pos64(largest) + 1;

	return width > MAX_UNALIGNED_WIDTH ? 64 : width;
}

/* The line parallel to that through the first and last numbers. */
static HB_VECTORIZED HbLine
fit_sloped(const int64 *nums, int count, uint64 step, Divisor divisor)
{
	int64 first = nums[0];
	int64 rise = nums[count - 1] - first;
	uint64 steps = divide_exactly(rise < 0 ? -rise : rise, divisor);
	int64 pitch = (int64) ((steps + (count - 1) / 2) / (count - 1) * step);
	int64 slope = rise < 0 ? -pitch : pitch;
	uint64 height = first;
	int64 lowest = 0;
	int64 highest = 0;

	for (int i = 0; i < count; i++, height += slope)
	{
		int64 distance = (int64) (nums[i] - height);

		lowest = Min(lowest, distance);
		highest = Max(highest, distance);
	}
	return (HbLine){.base = (uint64) first + lowest,
					.slope = slope,
					.step = step,
					.width = width_of(divide_exactly(highest - lowest, divisor))};
}

/* The level or the sloped line, whichever leaves narrower residuals. */
HbLine
hb_line_fit(const int64 *nums, int count, HbSpread spread)
{
	Divisor divisor = divisor_of(spread.step);
	uint64 range = (uint64) spread.max - spread.min;
	HbLine level = {.base = spread.min,
					.step = spread.step,
					.width = width_of(divide_exactly(range, divisor))};
	HbLine sloped;
	int64 rise;

	if (range == 0 || range >= MAX_SLOPED_RANGE)
		return level;

	/* A slope is worth a pass only if it explains most of the range. */
	rise = nums[count - 1] - nums[0];
	if ((uint64) (rise < 0 ? -rise : rise) < range - range / 4)
		return level;

	sloped = fit_sloped(nums, count, spread.step, divisor);
	return sloped.width < level.width ? sloped : level;
}

static inline uint64
zigzag(uint64 number)
{
	return number << 1 ^ -(number >> 63);
}

static inline uint64
unzigzag(uint64 coded)
{
	return coded >> 1 ^ -(coded & 1);
}

static inline int
size_code(uint64 field)
{
	int bytes = (width_of(field) + 7) / 8;

	return Min(bytes, 7);
}

static inline int
field_size(int code)
{
	return code + (code == 7);
}

static inline int
residuals_size(const HbLine *line, int count)
{
	return (int) (((uint32) count * line->width + 7) / 8);
}

int
hb_line_size(const HbLine *line, int count)
{
	return sizeof(uint16) +
		   field_size(size_code(zigzag(line->base))) +
		   field_size(size_code(zigzag(line->slope))) +
		   field_size(size_code(line->step - 1)) +
		   residuals_size(line, count);
}

void
hb_line_write(const HbLine *line, const int64 *nums, int count, StringInfo out)
{
	uint64 fields[HEADER_FIELDS] = {zigzag(line->base), zigzag(line->slope),
									line->step - 1};
	uint32 header = line->width;

	for (int i = 0; i < HEADER_FIELDS; i++)
		header |= size_code(fields[i]) << (WIDTH_BITS + i * SIZE_BITS);
	hb_append_word(out, header, sizeof(uint16));
	for (int i = 0; i < HEADER_FIELDS; i++)
		hb_append_word(out, fields[i], field_size(size_code(fields[i])));
	hb_line_write_residuals(line, nums, count, out);
}

static inline void
store_word(char *to, uint64 word)
{
	word = hb_little_endian(word);
	memcpy(to, &word, sizeof(word));
}

/* Whole words are stored, so the last may reach past the residuals. */
static pg_attribute_always_inline void
pack_residuals(const HbLine *line, Divisor divisor, const int64 *nums, int count,
			   char *to)
{
	int width = line->width;
	uint64 slope = line->slope;
	uint64 height = line->base;
	uint64 pending = 0;
	int npending = 0;

	for (int i = 0; i < count; i++, height += slope)
	{
		uint64 residual = divide_exactly(nums[i] - height, divisor);

		pending |= residual << npending;
		npending += width;
		if (npending >= 64)
		{
			store_word(to, pending);
			to += sizeof(uint64);
			npending -= 64;
			pending = npending > 0 ? residual >> (width - npending) : 0;
		}
	}
	store_word(to, pending);
}

void
hb_line_write_residuals(const HbLine *line, const int64 *nums, int count,
						StringInfo out)
{
	int size = residuals_size(line, count);

	if (size == 0)
		return;
	enlargeStringInfo(out, size + sizeof(uint64));

	/* The usual step gets a copy of the loop with no division in it. */
	if (line->step == 1)
		pack_residuals(line, divisor_of(1), nums, count, out->data + out->len);
	else
		pack_residuals(line, divisor_of(line->step), nums, count, out->data + out->len);
	out->len += size;
	out->data[out->len] = '\0';
}

/* Read the field that the header's nth size code describes, and move past it. */
static inline uint64
take_field(const char **from, uint32 header, int field)
{
	static const uint64 masks[] = {
		0, 0xFF, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF, 0xFFFFFFFFFF, 0xFFFFFFFFFFFF, PG_UINT64_MAX};
	int code = (int) (header >> (WIDTH_BITS + field * SIZE_BITS) & hb_low_bits(SIZE_BITS));
	uint64 value = hb_load_word(*from) & masks[code];

	*from += field_size(code);
	return value;
}

/* The header is read before its size is known, so from the slack if need be. */
bool
hb_line_open(HbLine *line, HbSlice *input, int count)
{
	const char *from = input->data + sizeof(uint16);
	uint32 header = hb_load_uint16(input->data);

	line->width = (int) (header & hb_low_bits(WIDTH_BITS));
	line->base = unzigzag(take_field(&from, header, 0));
	line->slope = unzigzag(take_field(&from, header, 1));
	line->step = take_field(&from, header, 2) + 1;
	line->residuals = from;
	return line->width <= 64 &&
		   hb_take_bytes(input, from - input->data + residuals_size(line, count)) != NULL;
}

/*
 * Eight residuals fill a whole number of bytes, so with a constant width every
 * offset and shift in a group of eight is a constant too.
 */
static pg_attribute_always_inline void
decode_groups(const HbLine *line, int first, int ngroups, int64 *out, int width)
{
	const char *from = line->residuals + first / 8 * width;
	uint64 slope = line->slope;
	uint64 step = line->step;
	uint64 height = line->base + slope * first;

	for (; ngroups > 0; ngroups--, from += width, out += 8)
	{
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++, height += slope)
		{
			uint64 word = hb_load_word(from + i * width / 8) >> (i * width % 8);

			out[i] = (int64) (height + step * (word & hb_low_bits(width)));
		}
	}
}

#define WIDTH_CASE(width)                                \
	case (width):                                        \
		decode_groups(line, first, ngroups, out, width); \
		break
#define WIDTH_CASES(from)   \
	WIDTH_CASE(from);       \
	WIDTH_CASE((from) + 1); \
	WIDTH_CASE((from) + 2); \
	WIDTH_CASE((from) + 3)

static void
decode_groups_scalar(const HbLine *line, int first, int ngroups, int64 *out)
{
	switch (line->width)
	{
		WIDTH_CASES(0);
		WIDTH_CASES(4);
		WIDTH_CASES(8);
		WIDTH_CASES(12);
		WIDTH_CASES(16);
		default:
			decode_groups(line, first, ngroups, out, line->width);
	}
}

#ifdef __x86_64__

#define WITH_AVX2 __attribute__((target("avx2")))

typedef uint64 Quad __attribute__((vector_size(4 * sizeof(uint64))));

/* Where four residuals are in a group: two in each of two stretches of 16 bytes. */
typedef struct QuadPlace
{
	int offsets[2];
	Quad bytes; /* of its stretch, those that make up each residual's word */
	Quad shifts;
} QuadPlace;

static pg_attribute_always_inline WITH_AVX2 QuadPlace
place_quad(int first, int width)
{
	const Quad lowest_bytes = {0, 0x0808080808080808, 0, 0x0808080808080808};
	Quad bits = (Quad) _mm256_mul_epu32((__m256i) ((Quad){0, 1, 2, 3} + first),
										_mm256_set1_epi64x(width));
	Quad starts = bits / 8;

	starts -= (Quad) _mm256_unpacklo_epi64((__m256i) starts, (__m256i) starts);
	starts = (Quad) _mm256_shuffle_epi8((__m256i) starts, (__m256i) lowest_bytes);
	return (QuadPlace){{first * width / 8, (first + 2) * width / 8},
					   starts + 0x0706050403020100,
					   bits % 8};
}

static pg_attribute_always_inline WITH_AVX2 Quad
load_quad(const char *group, const QuadPlace *place)
{
	__m256i stretches = _mm256_loadu2_m128i((const __m128i *) (group + place->offsets[1]),
											(const __m128i *) (group + place->offsets[0]));

	return (Quad) _mm256_shuffle_epi8(stretches, (__m256i) place->bytes) >> place->shifts;
}

static pg_attribute_always_inline WITH_AVX2 void
decode_quads(const HbLine *line, int first, int ngroups, int64 *out, uint64 step)
{
	int width = line->width;
	uint64 mask = hb_low_bits(width);
	uint64 slope = line->slope;
	const char *from = line->residuals + first / 8 * width;
	QuadPlace places[] = {place_quad(0, width), place_quad(4, width)};
	Quad heights = line->base + slope * first + slope * (Quad){0, 1, 2, 3};

	for (; ngroups > 0; ngroups--, from += width)
	{
#pragma GCC unroll 2
		for (int i = 0; i < 2; i++, out += 4, heights += 4 * slope)
		{
			Quad nums = heights + step * (load_quad(from, &places[i]) & mask);

			memcpy(out, &nums, sizeof(nums));
		}
	}
}

/* The usual step gets a copy of the loop with no multiplication in it. */
static WITH_AVX2 void
decode_groups_avx2(const HbLine *line, int first, int ngroups, int64 *out)
{
	if (line->step == 1)
		decode_quads(line, first, ngroups, out, 1);
	else
		decode_quads(line, first, ngroups, out, line->step);
}

#endif

void
hb_line_decode(const HbLine *line, int first, int count, int64 *out)
{
	int end = first + count;
	int ngroups;

	while (first < end && first % 8 != 0)
		*out++ = hb_line_get(line, first++);

	ngroups = (end - first) / 8;
#ifdef __x86_64__
	if (ngroups > 1 && __builtin_cpu_supports("avx2"))
		decode_groups_avx2(line, first, ngroups, out);
	else
#endif
		decode_groups_scalar(line, first, ngroups, out);

	for (int i = ngroups * 8; first + i < end; i++)
		out[i] = hb_line_get(line, first + i);
}
