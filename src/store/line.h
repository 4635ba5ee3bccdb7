/*
 * line.h
 *		Numbers stored as bit-packed distances above a straight line.
 *
 * Number i is base + slope * i + step * residual[i], modulo 2^64.  With no
 * slope this is frame-of-reference packing; with no width it is a constant or
 * an arithmetic progression, and takes no room beyond the header.
 *
 *	uint16	bits 0-6: the width of a residual, 0 to 57 or 64;
 *			bits 7-9, 10-12, 13-15: the next three fields' sizes, 7 meaning 8
 *	0-8		base, zigzag-coded
 *	0-8		slope, zigzag-coded
 *	0-8		step - 1
 *	...		the residuals, lowest bit first, padded to a whole byte
 *
 * All is little-endian and unaligned.  How many numbers there are is not
 * stored.  Readers load whole words, and a header at once, so up to 26 bytes past
 * the end.
 *
 * Plain C: usable without a server.
 */
#ifndef HB_LINE_H
#define HB_LINE_H

#include "lib/stringinfo.h"
#include "store/value.h"

typedef struct HbLine
{
	uint64 base;
	uint64 slope;
	uint64 step;
	int width;
	const char *residuals; /* only when reading */
} HbLine;

/* What one pass tells about a sequence, and all that fitting needs. */
typedef struct HbSpread
{
	int64 min;
	int64 max;
	uint64 step; /* divides the difference of any two numbers; never 0 */
} HbSpread;

/* The line that leaves numbers as they are. */
#define HB_LINE_VERBATIM ((HbLine){.step = 1, .width = 64})

/*
 * Compile a function for AVX2 as well, to be chosen when the library is loaded.
 * The Makefile has to ask for its file's loops to be vectorized.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define HB_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define HB_VECTORIZED
#endif

#ifdef WORDS_BIGENDIAN
#define hb_little_endian(word) pg_bswap64(word)
#else
#define hb_little_endian(word) (word)
#endif

static inline uint64
hb_load_word(const char *from)
{
	uint64 word;

	memcpy(&word, from, sizeof(word));
	return hb_little_endian(word);
}

static inline uint16
hb_load_uint16(const char *from)
{
	return (uint8) from[0] | (uint8) from[1] << 8;
}

/* Append the low size bytes of word. */
static inline void
hb_append_word(StringInfo out, uint64 word, int size)
{
	word = hb_little_endian(word);
	appendBinaryStringInfo(out, (const char *) &word, size);
}

/* Cut size bytes off the front of input.  NULL if it is shorter. */
static inline const char *
hb_take_bytes(HbSlice *input, uint64 size)
{
	const char *taken = input->data;

	if (size > input->len)
		return NULL;
	input->data += size;
	input->len -= size;
	return taken;
}

/* A mask of 0 to 64 bits. */
static inline uint64
hb_low_bits(int width)
{
	return ((uint64) (width < 64) << (width & 63)) - 1;
}

static inline int64
hb_line_get(const HbLine *line, int i)
{
	uint32 bit = (uint32) i * line->width;
	uint64 residual = hb_load_word(line->residuals + bit / 8) >> (bit % 8);

	residual &= hb_low_bits(line->width);
	return (int64) (line->base + line->slope * i + line->step * residual);
}

/* Writing.  Sequences to be measured or fitted are never empty. */
extern HbSpread hb_spread_measure(const int64 *nums, int count);
extern HbSpread hb_spread_with_step(const int64 *nums, int count, uint64 step);
extern HbLine hb_line_fit(const int64 *nums, int count, HbSpread spread);
extern int hb_line_size(const HbLine *line, int count);
extern void hb_line_write(const HbLine *line, const int64 *nums, int count,
						  StringInfo out);
extern void hb_line_write_residuals(const HbLine *line, const int64 *nums,
									int count, StringInfo out);

/* Take a line of count numbers off the front of input; false if malformed. */
extern bool hb_line_open(HbLine *line, HbSlice *input, int count);

/* Put numbers first to first + count - 1 in out[0] to out[count - 1]. */
extern void hb_line_decode(const HbLine *line, int first, int count, int64 *out);

#endif /* HB_LINE_H */
