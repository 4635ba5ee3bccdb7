/*
 * keycodec.h
 *		A value of a key type as a part of a row key, and back.
 */
#ifndef HB_KEYCODEC_H
#define HB_KEYCODEC_H

#include "lib/stringinfo.h"
#include "schema/valuecodec.h"

typedef enum HbKeyKind
{
	HB_KEY_NUMBER, /* the number that the type has as a value */
	HB_KEY_STRING, /* text, varchar and bytea */
	HB_KEY_BPCHAR,
	HB_KEY_NUMERIC,
	HB_KEY_INET,
	HB_KEY_UUID
} HbKeyKind;

struct HbKeyCodec
{
	Oid type;
	HbKeyKind kind;
	uint8 width;		/* 0 if it varies */
	HbValueKind number; /* for HB_KEY_NUMBER */
};

/* The first byte of a nullable part, which is always a field of bytes. */
#define HB_MARK_NULL_FIRST 1
#define HB_MARK_VALUE 2
#define HB_MARK_NULL_LAST 3

/* NULL if the type, which must not be a domain, cannot be in a key. */
extern const HbKeyCodec *hb_key_codec(Oid type);

/* The shape of the part; last says whether it ends the key. */
extern HbKeyPart hb_key_shape(const HbKeyAttr *attr, bool last);

/* Might a value of this part read back differently from the key alone? */
extern bool hb_key_can_be_inexact(const HbKeyAttr *attr);

/* Would this one?  Only for such a part. */
extern bool hb_key_is_inexact(const HbKeyAttr *attr, Datum value);

extern void hb_key_encode(const HbKeyAttr *attr, const HbKeyPart *part,
						  Datum value, StringInfo key);

extern void hb_key_encode_null(const HbKeyAttr *attr, const HbKeyPart *part,
							   StringInfo key);

/* Append bytes as a part of that shape has them, but do not end the part. */
extern void hb_key_encode_bytes(const HbKeyAttr *attr, const HbKeyPart *part,
								HbSlice raw, StringInfo key);

/* From the part's field; what is by reference is palloc'd. */
extern Datum hb_key_decode(const HbKeyAttr *attr, const HbKeyPart *part,
						   const HbCell *field);

/* A field's top bit is flipped in the key, which a reversed number undoes. */
static inline Datum
hb_key_decode_number(const HbKeyAttr *attr, int64 num)
{
	int unused = 64 - 8 * attr->codec->width;

	Assert(attr->codec->width > 0);
	if (attr->descending)
		num = ~num;
	if (unlikely(attr->reversed))
		num = (int64) pg_bswap64((uint64) num ^ (uint64) PG_INT64_MIN >> unused) >> unused;
	return hb_number_to_datum(attr->codec->number, num);
}

#endif /* HB_KEYCODEC_H */
