/*
 * valuecodec.h
 *		A value of any SQL type as a cell, and back.
 *
 * What is stored depends on the type alone, never on its typmod.
 */
#ifndef HB_VALUECODEC_H
#define HB_VALUECODEC_H

#include "fmgr.h"
#include "compat.h"
#include "schema/keybytes.h"
#include "schema/wide.h"

typedef enum HbValueKind
{
	/* Numbers */
	HB_VALUE_WORD, /* any other by-value datum, sign-extended */
	HB_VALUE_FLOAT4,
	HB_VALUE_FLOAT8,

	/* Bytes */
	HB_VALUE_STRING,  /* a varlena's payload that is read without alignment */
	HB_VALUE_VARLENA, /* any other varlena's payload */
	HB_VALUE_PLAIN,	  /* all the bytes of any other by-reference datum */
	HB_VALUE_OBJECT	  /* the jsonb of a wide column, as in store/object.h */
} HbValueKind;

/* When numbers or ranks follow the type's default btree order. */
typedef enum HbValueOrder
{
	HB_ORDER_NEVER,
	HB_ORDER_ALWAYS,
	HB_ORDER_BYTEWISE /* under a byte-order collation */
} HbValueOrder;

struct HbValueCodec
{
	HbValueKind kind;
	int16 typlen;
	HbValueOrder order;
	int64 (*rank)(HbSlice value); /* for HbColumn */

	/* For HB_VALUE_OBJECT: whose cells it holds */
	const HbLayout *layout;
	int family;
};

/* The type must not be a domain.  The result is palloc'd. */
extern const HbValueCodec *hb_value_codec(Oid type);

extern const HbValueCodec *hb_wide_codec(const HbLayout *layout, int family);

/* Does text sort in byte order under this collation? */
extern bool hb_collation_is_bytewise(Oid collation);

/* A char(n) value without its padding, as comparisons see it. */
extern HbSlice hb_trim_blanks(HbSlice text);

/* What is by reference is palloc'd. */
extern Datum hb_value_decode(const HbValueCodec *codec, const HbCell *cell);

static inline HbType
hb_value_type(const HbValueCodec *codec)
{
	return codec->kind < HB_VALUE_STRING ? HB_NUMBER : HB_BYTES;
}

/*
 * A varlena's payload, fetched, decompressed or flattened if need be.  There is
 * no need to look inside: the server lets no array, range or composite datum
 * hold a TOAST pointer.
 */
static inline HbSlice
hb_varlena_payload(Datum value)
{
	struct varlena *varlena = (struct varlena *) DatumGetPointer(value);

	if (unlikely(VARATT_IS_EXTERNAL(varlena) || VARATT_IS_COMPRESSED(varlena)))
		varlena = pg_detoast_datum_packed(varlena);
	return hb_slice(VARDATA_ANY(varlena), VARSIZE_ANY_EXHDR(varlena));
}

/* Only the low typlen bytes of a by-value datum are defined. */
static inline int64
hb_word_to_number(Datum value, int typlen)
{
	int unused_bits = 64 - 8 * typlen;

	return (int64) ((uint64) value << unused_bits) >> unused_bits;
}

static inline Datum
hb_number_to_datum(HbValueKind kind, int64 num)
{
	if (kind == HB_VALUE_FLOAT4)
		return Float4GetDatum(hb_float4_from_number((int32) num));
	if (kind == HB_VALUE_FLOAT8)
		return Float8GetDatum(hb_float8_from_number(num));
	return (Datum) num;
}

/*
 * Sets the cell's value, which may point into the datum or palloc'd memory.  The
 * rest stays as it is, except that an object without members is not present.
 */
static pg_attribute_always_inline void
hb_value_encode(const HbValueCodec *codec, Datum value, HbCell *cell)
{
	const char *plain;

	switch (codec->kind)
	{
		case HB_VALUE_WORD:
			cell->num = hb_word_to_number(value, codec->typlen);
			break;
		case HB_VALUE_FLOAT4:
			cell->num = hb_float4_to_number(DatumGetFloat4(value));
			break;
		case HB_VALUE_FLOAT8:
			cell->num = hb_float8_to_number(DatumGetFloat8(value));
			break;
		case HB_VALUE_STRING:
		case HB_VALUE_VARLENA:
			cell->bytes = hb_varlena_payload(value);
			break;
		case HB_VALUE_PLAIN:
			plain = DatumGetPointer(value);
			cell->bytes =
				hb_slice(plain, codec->typlen > 0 ? codec->typlen : strlen(plain) + 1);
			break;
		case HB_VALUE_OBJECT:
			cell->bytes = hb_wide_encode(codec->layout, codec->family, value);
			cell->present = cell->bytes.len > 0;
			break;
	}
}

#endif /* HB_VALUECODEC_H */
