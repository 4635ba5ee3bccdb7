/*
 * test_keybytes.c
 *		The key encodings sort as their values do, and read back.
 */
#include "postgres_fe.h"

#include <float.h>

#include "common/pg_prng.h"
#include "schema/keybytes.h"
#include "tap.h"

#define TRIALS 100000

/* Bytes with room for any encoding made here. */
typedef struct Bytes
{
	char data[64];
	uint32 len;
} Bytes;

static pg_prng_state prng;

static int
random_in(int low, int high)
{
	return low + (int) pg_prng_uint64_range(&prng, 0, high - low);
}

static HbSlice
slice_of(const Bytes *bytes)
{
	return hb_slice(bytes->data, bytes->len);
}

static int
order_of(const Bytes *a, const Bytes *b)
{
	int order = hb_slice_compare(slice_of(a), slice_of(b));

	return (order > 0) - (order < 0);
}

/* Short, and made of the bytes that escaping treats specially. */
static Bytes
random_string(void)
{
	static const uint8 alphabet[] = {0x00, 0x01, 0x02, 'a', 0xFD, 0xFE, 0xFF};
	Bytes string = {.len = random_in(0, 4)};

	for (uint32 i = 0; i < string.len; i++)
		string.data[i] = (char) alphabet[random_in(0, lengthof(alphabet) - 1)];
	return string;
}

static Bytes
terminated(const Bytes *raw, uint8 mask)
{
	Bytes part;

	part.len = hb_keybytes_escape(slice_of(raw), mask, part.data);
	part.data[part.len++] = (char) mask;
	return part;
}

static void
test_strings(bool descending)
{
	uint8 mask = hb_keybytes_mask(descending);
	bool sorts = true;
	bool ends = true;
	bool returns = true;

	for (int i = 0; i < TRIALS; i++)
	{
		Bytes a = random_string();
		Bytes b = random_string();
		Bytes part_a = terminated(&a, mask);
		Bytes part_b = terminated(&b, mask);
		Bytes back;

		back.len = hb_keybytes_unescape(hb_slice(part_a.data, part_a.len - 1), mask, back.data);
		sorts &= order_of(&part_a, &part_b) == (descending ? order_of(&b, &a) : order_of(&a, &b));
		ends &= memchr(part_a.data, mask, part_a.len - 1) == NULL;
		returns &= order_of(&back, &a) == 0;
	}
	tap_ok(sorts, "strings keep their order under mask %02X", mask);
	tap_ok(ends, "only the last byte is the terminator %02X", mask);
	tap_ok(returns, "strings read back under mask %02X", mask);
}

static void
test_floats(void)
{
	static const float ladder[] = {-INFINITY, -FLT_MAX, -1.5F, -FLT_MIN, -FLT_MIN / 4, -0.0F,
								   0.0F, FLT_MIN / 4, FLT_MIN, 1.5F, FLT_MAX, INFINITY, NAN};
	bool sorts = true;
	bool returns = true;

	for (size_t i = 0; i + 1 < lengthof(ladder); i++)
	{
		float narrow = hb_float4_from_number(hb_float4_to_number(ladder[i]));
		double wide = hb_float8_from_number(hb_float8_to_number(ladder[i]));

		sorts &= hb_float4_to_number(ladder[i]) < hb_float4_to_number(ladder[i + 1]) &&
				 hb_float8_to_number(ladder[i]) < hb_float8_to_number(ladder[i + 1]);
		returns &= narrow == ladder[i] && !signbit(narrow) == !signbit(ladder[i]) &&
				   wide == ladder[i] && !signbit(wide) == !signbit(ladder[i]);
	}
	tap_ok(sorts, "floats keep their order, with NaN highest");
	tap_ok(returns, "floats read back with their sign");
	tap_ok(hb_float4_to_number(-NAN) == hb_float4_to_number(NAN) &&
			   hb_float8_to_number(-NAN) == hb_float8_to_number(NAN) &&
			   isnan(hb_float8_from_number(hb_float8_to_number(NAN))),
		   "all NaNs are one");
	tap_ok(hb_float4_to_number(-0.0F) == HB_NEGATIVE_ZERO &&
			   hb_float8_to_number(-0.0) == HB_NEGATIVE_ZERO,
		   "negative zero has its named number");
}

/* units / 10^8 in the server's short form, shown with scale decimals. */
static Bytes
pack(int64 units, int scale)
{
	uint16 words[6];
	int first = lengthof(words);
	int weight = -3;
	int end = lengthof(words);
	Bytes packed;

	for (int64 rest = llabs(units); rest > 0; rest /= 10000, weight++)
		words[--first] = (uint16) (rest % 10000);
	while (end > first && words[end - 1] == 0)
		end--;
	words[--first] = 0x8000 | (units < 0 ? 0x2000 : 0) | scale << 7 | (units ? weight & 0x7F : 0);

	packed.len = (end - first) * sizeof(uint16);
	memcpy(packed.data, &words[first], packed.len);
	return packed;
}

static Bytes
sortable_numeric(int64 units, int scale)
{
	Bytes packed = pack(units, scale);
	Bytes sortable;

	sortable.len = hb_numeric_to_sortable(slice_of(&packed), sortable.data);
	return sortable;
}

/* Mostly zeros, so that one number often continues another. */
static int64
random_units(void)
{
	int64 units = 0;

	for (int i = random_in(0, 18); i > 0; i--)
		units = units * 10 + (random_in(0, 3) == 0 ? random_in(1, 9) : 0);
	return random_in(0, 1) ? units : -units;
}

static void
test_numerics(void)
{
	bool sorts = true;
	bool ranks = true;
	bool returns = true;
	bool pads = true;

	for (int i = 0; i < TRIALS; i++)
	{
		int64 a = random_units();
		int64 b = random_in(0, 1) ? random_units() : a + random_in(-1, 1);
		Bytes packed_a = pack(a, 8);
		Bytes packed_b = pack(b, 20);
		Bytes key_a = sortable_numeric(a, 8);
		Bytes key_b = sortable_numeric(b, 20);
		Bytes back;

		back.len = hb_numeric_from_sortable(slice_of(&key_a), 8, back.data);
		sorts &= order_of(&key_a, &key_b) == (a > b) - (a < b);
		ranks &= hb_numeric_rank(slice_of(&packed_b)) == hb_slice_rank(slice_of(&key_b));
		returns &= order_of(&back, &packed_a) == 0;
		pads &= hb_numeric_is_padded(slice_of(&packed_a)) == (a % 10 == 0);
	}
	tap_ok(sorts, "numerics keep their order, whatever their scale");
	tap_ok(ranks, "a numeric's rank is that of its sortable form");
	tap_ok(returns, "numerics read back");
	tap_ok(pads, "trailing zeros are noticed");
}

static void
test_damaged_numerics(void)
{
	bool bounded = true;
	int refused = 0;

	for (int i = 0; i < TRIALS; i++)
	{
		Bytes key = sortable_numeric(random_units(), 8);
		char packed[sizeof(key.data)];
		int len;

		key.data[random_in(0, (int) key.len - 1)] = (char) random_in(0, 255);
		key.len -= random_in(0, 1);
		len = hb_numeric_from_sortable(slice_of(&key), random_in(0, 100), packed);
		bounded &= len <= (int) key.len + HB_NUMERIC_GROWTH;
		refused += len < 0;
	}
	tap_ok(bounded && refused > 0, "damaged numerics are refused or stay within their room");
}

static HbAddress
random_address(void)
{
	HbAddress address = {.size = random_in(0, 1) ? 4 : 16};

	address.bits = random_in(0, 8 * address.size);
	for (int i = random_in(0, 3); i > 0; i--)
		address.bytes[random_in(0, address.size - 1)] |= 1 << random_in(0, 7);
	return address;
}

static int
compare_bits(const HbAddress *a, const HbAddress *b, int nbits)
{
	int order = 0;

	for (int i = 0; i < nbits && order == 0; i++)
		order = (a->bytes[i / 8] >> (7 - i % 8) & 1) - (b->bytes[i / 8] >> (7 - i % 8) & 1);
	return order;
}

/* SQL's order: family, the bits that both networks have, netmask, address. */
static int
compare_addresses(const HbAddress *a, const HbAddress *b)
{
	int order = a->size - b->size;

	if (order == 0)
		order = compare_bits(a, b, Min(a->bits, b->bits));
	if (order == 0)
		order = a->bits - b->bits;
	if (order == 0)
		order = compare_bits(a, b, 8 * a->size);
	return (order > 0) - (order < 0);
}

static void
test_addresses(void)
{
	bool sorts = true;
	bool returns = true;
	bool refuses = true;

	for (int i = 0; i < TRIALS; i++)
	{
		HbAddress a = random_address();
		HbAddress b = random_address();
		HbAddress back = {0};
		Bytes key_a;
		Bytes key_b;

		key_a.len = hb_address_to_sortable(&a, key_a.data);
		key_b.len = hb_address_to_sortable(&b, key_b.data);
		sorts &= order_of(&key_a, &key_b) == compare_addresses(&a, &b);
		returns &= hb_address_from_sortable(slice_of(&key_a), &back) &&
				   compare_addresses(&a, &back) == 0;
		refuses &= !hb_address_from_sortable(hb_slice(key_a.data, key_a.len - 1), &back);
	}
	tap_ok(sorts, "addresses keep their order");
	tap_ok(returns, "addresses read back");
	tap_ok(refuses, "an address that is cut short is refused");
}

int
main(void)
{
	pg_prng_seed(&prng, 1);
	test_strings(false);
	test_strings(true);
	test_floats();
	test_numerics();
	test_damaged_numerics();
	test_addresses();
	return tap_done();
}
