/*
 * keybytes.c
 *		Order-preserving encodings of strings, numerics and addresses.
 *
 * Invariant: two values compare in SQL as their encodings do in byte order.
 *
 * Escaping frees the byte 00 to end a part: 00 becomes 01 01, and 01 becomes
 * 01 02.  The terminator sorts below all that could continue the string.
 *
 * A sortable numeric is a class byte.  If it is finite and not zero, there
 * follow its weight (two bytes) and its decimal digits, two to a byte.  In a
 * negative one these are inverted and followed by FF, so that -1.5 sorts
 * before -1.  The biases keep usual values clear of the bytes to be escaped.
 *
 * A sortable address is its size, its network with the host bits cleared, the
 * length of its netmask, and the whole address.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include "schema/keybytes.h"

#define ESCAPE 0x01

typedef enum NumericClass
{
	CLASS_MINUS_INFINITY = 2,
	CLASS_NEGATIVE,
	CLASS_ZERO,
	CLASS_POSITIVE,
	CLASS_INFINITY,
	CLASS_NAN
} NumericClass;

#define WEIGHT_BIAS 0x4080
#define PAIR_BIAS 2
#define NEGATIVE_END 0xFF
#define SORTABLE_HEADER 3

/* The header word of a packed numeric, which pg_upgrade keeps from changing. */
#define PACKED_FORM 0xC000
#define PACKED_LONG_NEGATIVE 0x4000
#define PACKED_LONG_SCALE 0x3FFF
#define PACKED_SHORT 0x8000
#define PACKED_SHORT_NEGATIVE 0x2000
#define PACKED_SHORT_SCALE_SHIFT 7
#define PACKED_SHORT_SCALE_MAX 63
#define PACKED_SHORT_WEIGHT 0x007F
#define PACKED_SHORT_WEIGHT_SIGN 0x0040
#define PACKED_NAN 0xC000
#define PACKED_INFINITY 0xD000
#define PACKED_MINUS_INFINITY 0xF000

/* The sum of digit[i] * 10000 ^ (weight - i), with no zero digit at either end. */
typedef struct Decimal
{
	NumericClass class;
	int weight;
	int scale;
	int ndigits;
	const char *digits; /* unaligned words */
} Decimal;

/* Copy whole words, the last overlapping.  False if some byte needs escaping. */
static inline bool
copy_unescaped(HbSlice raw, uint8 mask, char *out)
{
	const uint64 ones = PG_UINT64_MAX / 0xFF;
	uint64 borrows = 0;

	for (uint32 next = 0; next < raw.len; next += sizeof(uint64))
	{
		uint32 start = Min(next, raw.len - sizeof(uint64));
		uint64 word;

		memcpy(&word, raw.data + start, sizeof(word));
		borrows |= (word - ones * (ESCAPE + 1)) & ~word;
		word ^= ones * mask;
		memcpy(out + start, &word, sizeof(word));
	}
	return (borrows & ones * 0x80) == 0;
}

uint32
hb_keybytes_escape(HbSlice raw, uint8 mask, char *out)
{
	uint32 len = 0;

	if (raw.len >= sizeof(uint64) && copy_unescaped(raw, mask, out))
		return raw.len;
	for (uint32 i = 0; i < raw.len; i++)
	{
		uint8 byte = (uint8) raw.data[i];

		if (unlikely(byte <= ESCAPE))
		{
			out[len++] = (char) (ESCAPE ^ mask);
			byte++;
		}
		out[len++] = (char) (byte ^ mask);
	}
	return len;
}

uint32
hb_keybytes_unescape(HbSlice escaped, uint8 mask, char *out)
{
	uint32 len = 0;

	for (uint32 i = 0; i < escaped.len; i++)
	{
		uint8 byte = (uint8) escaped.data[i] ^ mask;

		if (unlikely(byte == ESCAPE) && i + 1 < escaped.len)
			byte = ((uint8) escaped.data[++i] ^ mask) - 1;
		out[len++] = (char) byte;
	}
	return len;
}

static uint16
read_word(const char *words, int index)
{
	uint16 word;

	memcpy(&word, words + index * sizeof(word), sizeof(word));
	return word;
}

static int
write_word(char *out, int len, uint16 word)
{
	memcpy(out + len, &word, sizeof(word));
	return len + (int) sizeof(word);
}

static Decimal
unpack_numeric(HbSlice packed)
{
	uint16 header = read_word(packed.data, 0);
	Decimal decimal = {.class = CLASS_NAN};
	int header_words = 1;
	bool negative;

	if ((header & PACKED_FORM) == PACKED_FORM)
	{
		if (header == PACKED_INFINITY)
			decimal.class = CLASS_INFINITY;
		else if (header == PACKED_MINUS_INFINITY)
			decimal.class = CLASS_MINUS_INFINITY;
		return decimal;
	}
	if (header & PACKED_SHORT)
	{
		negative = (header & PACKED_SHORT_NEGATIVE) != 0;
		decimal.scale = (header >> PACKED_SHORT_SCALE_SHIFT) & PACKED_SHORT_SCALE_MAX;
		decimal.weight = (header & PACKED_SHORT_WEIGHT) -
						 2 * (header & PACKED_SHORT_WEIGHT_SIGN);
	}
	else
	{
		negative = (header & PACKED_LONG_NEGATIVE) != 0;
		decimal.scale = header & PACKED_LONG_SCALE;
		decimal.weight = (int16) read_word(packed.data, header_words++);
	}
	decimal.digits = packed.data + header_words * sizeof(uint16);
	decimal.ndigits = (int) (packed.len / sizeof(uint16)) - header_words;
	if (decimal.ndigits == 0)
		decimal.class = CLASS_ZERO;
	else
		decimal.class = negative ? CLASS_NEGATIVE : CLASS_POSITIVE;
	return decimal;
}

/* Chooses between the short and the long form as the server does. */
static int
pack_header(bool negative, int weight, int scale, char *out)
{
	int len;

	if (scale <= PACKED_SHORT_SCALE_MAX &&
		weight >= -PACKED_SHORT_WEIGHT_SIGN && weight < PACKED_SHORT_WEIGHT_SIGN)
		return write_word(out, 0,
						  PACKED_SHORT | (negative ? PACKED_SHORT_NEGATIVE : 0) |
							  scale << PACKED_SHORT_SCALE_SHIFT |
							  (weight & PACKED_SHORT_WEIGHT));
	len = write_word(out, 0, (negative ? PACKED_LONG_NEGATIVE : 0) | scale);
	return write_word(out, len, (uint16) weight);
}

/* The decimals needed to show a number in full; last is its last digit. */
static int
least_scale(int weight, int ndigits, int last)
{
	int scale = 4 * (ndigits - weight - 1);

	for (; last != 0 && last % 10 == 0; last /= 10)
		scale--;
	return Max(scale, 0);
}

static uint32
write_sortable(const Decimal *decimal, char *out)
{
	uint8 mask = hb_keybytes_mask(decimal->class == CLASS_NEGATIVE);
	int weight = decimal->weight + WEIGHT_BIAS;
	uint32 len = 0;

	out[len++] = (char) decimal->class;
	if (decimal->ndigits == 0)
		return len;

	out[len++] = (char) ((weight >> 8) ^ mask);
	out[len++] = (char) (weight ^ mask);
	for (int i = 0; i < decimal->ndigits; i++)
	{
		int digit = read_word(decimal->digits, i);

		out[len++] = (char) ((digit / 100 + PAIR_BIAS) ^ mask);
		out[len++] = (char) ((digit % 100 + PAIR_BIAS) ^ mask);
	}
	if (decimal->class == CLASS_NEGATIVE)
		out[len++] = (char) NEGATIVE_END;
	return len;
}

uint32
hb_numeric_to_sortable(HbSlice packed, char *out)
{
	Decimal decimal = unpack_numeric(packed);

	return write_sortable(&decimal, out);
}

/* A base-10000 digit of a sortable numeric, or -1 if it is none. */
static int
read_sortable_digit(HbSlice sortable, int index, uint8 mask)
{
	const uint8 *pairs = (const uint8 *) sortable.data + SORTABLE_HEADER + 2 * index;
	int high = (pairs[0] ^ mask) - PAIR_BIAS;
	int low = (pairs[1] ^ mask) - PAIR_BIAS;

	return high >= 0 && high < 100 && low >= 0 && low < 100 ? high * 100 + low : -1;
}

static int
pack_finite(HbSlice sortable, bool negative, int scale, char *out)
{
	const uint8 *bytes = (const uint8 *) sortable.data;
	uint8 mask = hb_keybytes_mask(negative);
	int npairs = (int) sortable.len - SORTABLE_HEADER - negative;
	int ndigits = npairs / 2;
	int weight;
	int last;
	int len;

	if (npairs <= 0 || npairs % 2 != 0)
		return -1;
	weight = ((bytes[1] ^ mask) << 8 | (bytes[2] ^ mask)) - WEIGHT_BIAS;
	last = read_sortable_digit(sortable, ndigits - 1, mask);
	scale = Max(scale, least_scale(weight, ndigits, last));
	if (last == 0 || read_sortable_digit(sortable, 0, mask) == 0 ||
		weight > PG_INT16_MAX || scale > PACKED_LONG_SCALE)
		return -1;

	len = pack_header(negative, weight, scale, out);
	for (int i = 0; i < ndigits; i++)
	{
		int digit = read_sortable_digit(sortable, i, mask);

		if (digit < 0)
			return -1;
		len = write_word(out, len, (uint16) digit);
	}
	return len;
}

int
hb_numeric_from_sortable(HbSlice sortable, int scale, char *out)
{
	if (sortable.len == 0)
		return -1;

	switch (sortable.data[0])
	{
		case CLASS_MINUS_INFINITY:
			return write_word(out, 0, PACKED_MINUS_INFINITY);
		case CLASS_NEGATIVE:
			return pack_finite(sortable, true, scale, out);
		case CLASS_ZERO:
			return pack_header(false, 0, scale, out);
		case CLASS_POSITIVE:
			return pack_finite(sortable, false, scale, out);
		case CLASS_INFINITY:
			return write_word(out, 0, PACKED_INFINITY);
		case CLASS_NAN:
			return write_word(out, 0, PACKED_NAN);
		default:
			return -1;
	}
}

bool
hb_numeric_is_padded(HbSlice packed)
{
	Decimal decimal = unpack_numeric(packed);

	if (decimal.ndigits == 0)
		return decimal.scale > 0;
	return decimal.scale > least_scale(decimal.weight, decimal.ndigits,
									   read_word(decimal.digits, decimal.ndigits - 1));
}

int64
hb_numeric_rank(HbSlice packed)
{
	Decimal decimal = unpack_numeric(packed);
	char sortable[SORTABLE_HEADER + 2 * 3 + 1];

	/* Later digits would fall outside the eight bytes that make a rank. */
	decimal.ndigits = Min(decimal.ndigits, 3);
	return hb_slice_rank(hb_slice(sortable, write_sortable(&decimal, sortable)));
}

uint32
hb_address_to_sortable(const HbAddress *address, char *out)
{
	uint32 len = 0;

	out[len++] = (char) address->size;
	for (int i = 0; i < address->size; i++)
	{
		int network_bits = Min(Max(address->bits - 8 * i, 0), 8);

		out[len++] = (char) (address->bytes[i] & (0xFF00 >> network_bits));
	}
	out[len++] = (char) address->bits;
	memcpy(out + len, address->bytes, address->size);
	return len + address->size;
}

bool
hb_address_from_sortable(HbSlice sortable, HbAddress *address)
{
	uint8 size = sortable.len > 0 ? (uint8) sortable.data[0] : 0;

	if ((size != 4 && size != 16) || sortable.len != 2 + 2 * size)
		return false;
	address->size = size;
	address->bits = (uint8) sortable.data[1 + size];
	memcpy(address->bytes, sortable.data + 2 + size, size);
	return address->bits <= 8 * size;
}
