/*
 * keybytes.h
 *		Order-preserving encodings of strings, floats, numerics and addresses.
 *
 * All of these are stored formats.  Plain C: usable without a server.
 */
#ifndef HB_KEYBYTES_H
#define HB_KEYBYTES_H

#include <math.h>

#include "store/value.h"

/* What every byte of a part is XORed with, and so also its terminator. */
static inline uint8
hb_keybytes_mask(bool descending)
{
	return descending ? 0xFF : 0x00;
}

/*
 * Write raw, without a terminator, to out, which has room for twice its
 * length.  Returns the length written.
 */
extern uint32 hb_keybytes_escape(HbSlice raw, uint8 mask, char *out);

/* The reverse, also without the terminator.  Writes at most escaped.len bytes. */
extern uint32 hb_keybytes_unescape(HbSlice escaped, uint8 mask, char *out);

/*
 * Floats as integers of the same width and order.  Every NaN is one number,
 * the highest.  Nothing else is lost: 0 is 0, and -0 is -1.
 */
static inline int64
hb_float8_to_number(double value)
{
	int64 bits;

	if (isnan(value))
		return INT64CONST(0x7FF8000000000000);
	memcpy(&bits, &value, sizeof(bits));
	return bits < 0 ? bits ^ PG_INT64_MAX : bits;
}

static inline double
hb_float8_from_number(int64 num)
{
	int64 bits = num < 0 ? num ^ PG_INT64_MAX : num;
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static inline int32
hb_float4_to_number(float value)
{
	int32 bits;

	if (isnan(value))
		return 0x7FC00000;
	memcpy(&bits, &value, sizeof(bits));
	return bits < 0 ? bits ^ PG_INT32_MAX : bits;
}

static inline float
hb_float4_from_number(int32 num)
{
	int32 bits = num < 0 ? num ^ PG_INT32_MAX : num;
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

#define HB_NEGATIVE_ZERO (-1)

/*
 * A "packed" numeric is PostgreSQL's on-disk form less the varlena header.
 * Neither it nor its sortable form is longer than the other by more than this.
 */
#define HB_NUMERIC_GROWTH 3

/* Equal numerics give equal bytes.  Returns their length. */
extern uint32 hb_numeric_to_sortable(HbSlice packed, char *out);

/*
 * The result shows at least scale decimals, and more only if they are not
 * zeros.  Returns its length, or -1 if the bytes are malformed.
 */
extern int hb_numeric_from_sortable(HbSlice sortable, int scale, char *out);

/* Does it show more decimals than its value needs, as 1.50 does? */
extern bool hb_numeric_is_padded(HbSlice packed);

/* hb_slice_rank of the sortable form. */
extern int64 hb_numeric_rank(HbSlice packed);

/* An IPv4 or IPv6 address with the length of its netmask. */
typedef struct HbAddress
{
	uint8 size; /* 4 or 16 */
	uint8 bits;
	uint8 bytes[16];
} HbAddress;

#define HB_ADDRESS_MAX_SORTABLE 34

extern uint32 hb_address_to_sortable(const HbAddress *address, char *out);

/* False if the bytes are malformed. */
extern bool hb_address_from_sortable(HbSlice sortable, HbAddress *address);

#endif /* HB_KEYBYTES_H */
