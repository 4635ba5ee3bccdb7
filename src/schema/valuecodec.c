/*
 * valuecodec.c
 *		Choosing how a type's values are stored, and reading single ones.
 *
 * Invariant: decoding gives back the datum that a heap table would, bit for
 * bit, except that all NaNs of a float type are one.  Wide columns have rules
 * of their own, in wide.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "schema/valuecodec.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

StaticAssertDecl(sizeof(Datum) == sizeof(int64), "hbase_fdw needs a 64-bit platform");

static int64 blank_padded_rank(HbSlice value);

/* The types of which we know more than their length. */
static const struct
{
	Oid type;
	HbValueCodec codec;
} known_types[] = {
	{BOOLOID, {HB_VALUE_WORD, 1, HB_ORDER_ALWAYS}},
	{INT2OID, {HB_VALUE_WORD, 2, HB_ORDER_ALWAYS}},
	{INT4OID, {HB_VALUE_WORD, 4, HB_ORDER_ALWAYS}},
	{INT8OID, {HB_VALUE_WORD, 8, HB_ORDER_ALWAYS}},
	{MONEYOID, {HB_VALUE_WORD, 8, HB_ORDER_ALWAYS}},
	{DATEOID, {HB_VALUE_WORD, 4, HB_ORDER_ALWAYS}},
	{TIMEOID, {HB_VALUE_WORD, 8, HB_ORDER_ALWAYS}},
	{TIMESTAMPOID, {HB_VALUE_WORD, 8, HB_ORDER_ALWAYS}},
	{TIMESTAMPTZOID, {HB_VALUE_WORD, 8, HB_ORDER_ALWAYS}},
	{FLOAT4OID, {HB_VALUE_FLOAT4, 4, HB_ORDER_ALWAYS}},
	{FLOAT8OID, {HB_VALUE_FLOAT8, 8, HB_ORDER_ALWAYS}},
	{TEXTOID, {HB_VALUE_STRING, -1, HB_ORDER_BYTEWISE}},
	{VARCHAROID, {HB_VALUE_STRING, -1, HB_ORDER_BYTEWISE}},
	{BPCHAROID, {HB_VALUE_STRING, -1, HB_ORDER_BYTEWISE, blank_padded_rank}},
	{BYTEAOID, {HB_VALUE_STRING, -1, HB_ORDER_ALWAYS}},
	{NUMERICOID, {HB_VALUE_VARLENA, -1, HB_ORDER_ALWAYS, hb_numeric_rank}},
	{UUIDOID, {HB_VALUE_PLAIN, 16, HB_ORDER_ALWAYS}},
};

const HbValueCodec *
hb_value_codec(Oid type)
{
	HbValueCodec *codec = palloc0(sizeof(HbValueCodec));
	bool by_value;

	for (size_t i = 0; i < lengthof(known_types); i++)
	{
		if (known_types[i].type == type)
		{
			*codec = known_types[i].codec;
			return codec;
		}
	}

	get_typlenbyval(type, &codec->typlen, &by_value);
	if (by_value)
		codec->kind = HB_VALUE_WORD;
	else
		codec->kind = codec->typlen == -1 ? HB_VALUE_VARLENA : HB_VALUE_PLAIN;
	codec->order = HB_ORDER_NEVER;
	return codec;
}

const HbValueCodec *
hb_wide_codec(const HbLayout *layout, int family)
{
	HbValueCodec *codec = palloc(sizeof(HbValueCodec));

	*codec = (HbValueCodec){HB_VALUE_OBJECT, -1, HB_ORDER_NEVER, .layout = layout,
							.family = family};
	return codec;
}

bool
hb_collation_is_bytewise(Oid collation)
{
	return OidIsValid(collation) && hb_collate_is_c(collation);
}

HbSlice
hb_trim_blanks(HbSlice text)
{
	while (text.len > 0 && text.data[text.len - 1] == ' ')
		text.len--;
	return text;
}

static int64
blank_padded_rank(HbSlice value)
{
	return hb_slice_rank(hb_trim_blanks(value));
}

Datum
hb_value_decode(const HbValueCodec *codec, const HbCell *cell)
{
	struct varlena *varlena;

	if (hb_value_type(codec) == HB_NUMBER)
		return hb_number_to_datum(codec->kind, cell->num);
	if (codec->kind == HB_VALUE_PLAIN)
		return PointerGetDatum(hb_slice_copy(cell->bytes).data);
	if (codec->kind == HB_VALUE_OBJECT)
		return hb_wide_decode(cell->bytes);

	varlena = palloc(VARHDRSZ + cell->bytes.len);
	SET_VARSIZE(varlena, VARHDRSZ + cell->bytes.len);
	memcpy(VARDATA(varlena), cell->bytes.data, cell->bytes.len);
	return PointerGetDatum(varlena);
}
