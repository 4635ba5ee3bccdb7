/*
 * decimal.c
 *		BigDecimal: an int32 scale, then the unscaled value in the shortest
 *		two's complement, both big-endian.
 *
 * NaN and the infinities, which a BigDecimal cannot be, go as their names.
 * None of those begins with a scale that a numeric can have.
 */
#include "postgres.h"

#include "schema/decimal.h"
#include "miscadmin.h"

#define SCALE_BYTES 4

/* Enough for any numeric, and a bound on the quadratic work here. */
#define MAX_DECIMAL_BYTES 65536

static const char *const special_values[] = {"NaN", "Infinity", "-Infinity"};

static bool
is_special(HbSlice text)
{
	for (size_t i = 0; i < lengthof(special_values); i++)
		if (hb_slice_is(text, special_values[i]))
			return true;
	return false;
}

/* number = number * factor + addend, where number has room for the result. */
static void
multiply_add(uint8 *number, int len, int factor, int addend)
{
	for (int i = len - 1; i >= 0; i--)
	{
		addend += number[i] * factor;
		number[i] = (uint8) addend;
		addend >>= 8;
	}
}

/* Returns the remainder. */
static int
divide(uint8 *number, int len, int divisor)
{
	int rest = 0;

	for (int i = 0; i < len; i++)
	{
		rest = rest << 8 | number[i];
		number[i] = (uint8) (rest / divisor);
		rest %= divisor;
	}
	return rest;
}

static void
negate(uint8 *number, int len)
{
	for (int i = 0; i < len; i++)
		number[i] = (uint8) ~number[i];
	multiply_add(number, len, 1, 1);
}

HbSlice
hb_decimal_to_bytes(const char *text)
{
	HbSlice given = hb_string_slice(text);
	const char *point = strchr(text, '.');
	uint32 scale = pg_hton32(point ? strlen(point + 1) : 0);
	int len = (int) given.len / 2 + 2;
	uint8 *number;

	if (is_special(given))
		return hb_slice_copy(given);

	number = (uint8 *) palloc0(SCALE_BYTES + len) + SCALE_BYTES;
	for (const char *c = text; *c != '\0'; c++)
	{
		CHECK_FOR_INTERRUPTS();
		if (*c != '-' && *c != '.')
			multiply_add(number, len, 10, *c - '0');
	}
	if (text[0] == '-')
		negate(number, len);

	/* Drop the leading bytes that only repeat the sign. */
	for (; len > 1 && number[0] == (number[1] & 0x80 ? 0xFF : 0x00); len--)
		number++;
	return hb_slice(memcpy(number - SCALE_BYTES, &scale, SCALE_BYTES), SCALE_BYTES + len);
}

char *
hb_decimal_from_bytes(HbSlice bytes)
{
	int len = (int) bytes.len - SCALE_BYTES;
	uint32 scale;
	uint8 *number;
	bool negative;
	char *digits;

	if (is_special(bytes))
		return pnstrdup(bytes.data, bytes.len);
	if (len < 1 || len > MAX_DECIMAL_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("cannot read %u bytes as a value of type numeric", bytes.len),
				errhint("Use hbase.to_bytes on a numeric, or give the column the option encoding 'string'."));

	memcpy(&scale, bytes.data, SCALE_BYTES);
	number = memcpy(palloc(len), bytes.data + SCALE_BYTES, len);
	negative = (number[0] & 0x80) != 0;
	if (negative)
		negate(number, len);

	/* A byte makes at most three digits.  They come last to first. */
	digits = (char *) palloc0(3 * len + 1) + 3 * len;
	for (int i = 0; i < 3 * len; i++)
	{
		CHECK_FOR_INTERRUPTS();
		*--digits = (char) ('0' + divide(number, len, 10));
	}
	return psprintf("%s%se" INT64_FORMAT, negative ? "-" : "", digits,
					-(int64) (int32) pg_ntoh32(scale));
}
