/*
 * bytecodec.c
 *		Values as the bytes of cells.
 *
 * Invariant: every value reads back from its bytes unchanged.  That is why
 * timestamps go as text: HBase's milliseconds would round them.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "schema/bytecodec.h"
#include "schema/decimal.h"
#include "schema/escape.h"
#include "schema/textcodec.h"
#include "schema/valuecodec.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

HbBytesCodec
hb_bytes_codec(Oid type, int32 typmod, bool as_string)
{
	Oid base = getBaseTypeAndTypmod(type, &typmod);

	return (HbBytesCodec){base, typmod, base != type ? type : InvalidOid, as_string};
}

Datum
hb_slice_datum(HbSlice bytes)
{
	return PointerGetDatum(cstring_to_text_with_len(bytes.data, (int) bytes.len));
}

/* Of a type that HBase stores as a big-endian word; 0 for the others. */
static int
word_width(const HbBytesCodec *codec)
{
	switch (codec->as_string ? InvalidOid : codec->type)
	{
		case BOOLOID:
			return 1;
		case INT2OID:
			return 2;
		case INT4OID:
		case FLOAT4OID:
			return 4;
		case INT8OID:
		case FLOAT8OID:
			return 8;
		default:
			return 0;
	}
}

static bool
is_string(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

static bool
is_timestamp(Oid type)
{
	return type == TIMESTAMPTZOID || type == TIMESTAMPOID;
}

int
hb_bytes_width(const HbBytesCodec *codec)
{
	return is_timestamp(codec->type) && !codec->as_string ? sizeof(int64) : word_width(codec);
}

/* With a zero byte after it, unless the type is a string's. */
static HbSlice
value_text(Oid type, Datum value)
{
	char word[HB_TEXT_BUFFER];
	HbTextPin pin = {0};
	HbTextCodec codec;
	HbSlice text;

	hb_text_codec_init(&codec, type, -1);
	text = hb_slice(word, hb_text_format_word(&codec, value, word));
	if (text.len > 0)
		return hb_slice_copy(text);

	text = hb_text_format(&codec, value, &pin);
	hb_text_release(&pin);
	return text;
}

static HbSlice
from_utf8(HbSlice bytes)
{
	int encoding = GetDatabaseEncoding() == PG_SQL_ASCII ? PG_SQL_ASCII : PG_UTF8;
	const char *converted = pg_any_to_server(bytes.data, (int) bytes.len, encoding);

	return converted == bytes.data ? bytes : hb_string_slice(converted);
}

HbSlice
hb_bytes_from_datum(const HbBytesCodec *codec, Datum value)
{
	int width = word_width(codec);
	HbSlice text;

	if (width > 0)
	{
		uint64 *word = palloc(sizeof(uint64));

		if (codec->type == BOOLOID)
			value = DatumGetBool(value) ? 0xFF : 0x00;
		*word = pg_hton64((uint64) value << (64 - 8 * width));
		return hb_slice((char *) word, width);
	}
	if (codec->type == BYTEAOID && !codec->as_string)
		return hb_varlena_payload(value);
	if (is_string(codec->type))
		return hb_to_utf8(hb_varlena_payload(value));

	text = value_text(codec->type, value);
	if (codec->type == NUMERICOID && !codec->as_string)
		return hb_decimal_to_bytes(text.data);
	return hb_to_utf8(text);
}

static int64
read_word(HbSlice bytes)
{
	int64 word = (int8) bytes.data[0]; /* NOLINT(bugprone-signed-char-misuse) */

	for (uint32 i = 1; i < bytes.len; i++)
		word = word * 256 + (uint8) bytes.data[i];
	return word;
}

static Datum
word_value(Oid type, int width, HbSlice bytes)
{
	if (bytes.len != (uint32) width)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("cannot read %u bytes as a value of type %s, which has %d",
					   bytes.len, format_type_be(type), width),
				errhint("Use hbase.to_bytes on a value of that type, or give the column the option encoding 'string'."));
	return type == BOOLOID ? BoolGetDatum(bytes.data[0] != 0) :
							 Int64GetDatum(read_word(bytes));
}

/* Is it HBase's count of milliseconds?  No text starts as that does. */
static bool
is_milliseconds(const HbBytesCodec *codec, HbSlice bytes)
{
	return is_timestamp(codec->type) && !codec->as_string && bytes.len == sizeof(int64) &&
		   (bytes.data[0] == '\0' || (uint8) bytes.data[0] == 0xFF);
}

static Timestamp
read_milliseconds(HbSlice bytes)
{
	Timestamp value;

	if (pg_mul_s64_overflow(read_word(bytes) + HB_UNIX_EPOCH_MS, HB_TS_PER_MILLI, &value) ||
		!IS_VALID_TIMESTAMP(value))
		ereport(ERROR,
				errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"));
	return value;
}

/* A typmod may pad a value, but not round it or cut it. */
static void
check_unchanged(const HbBytesCodec *codec, Datum given, Datum fitted)
{
	TypeCacheEntry *type = lookup_type_cache(codec->type, TYPECACHE_EQ_OPR_FINFO);

	if (OidIsValid(type->eq_opr) &&
		!DatumGetBool(
			FunctionCall2Coll(&type->eq_opr_finfo, C_COLLATION_OID, given, fitted)))
		ereport(ERROR,
				errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("value does not fit type %s exactly",
					   format_type_with_typemod(codec->type, codec->typmod)),
				errhint("Cast it to that type before making bytes of it."));
}

static Datum
parse_text(const HbBytesCodec *codec, HbSlice text)
{
	HbTextPin pin = {0};
	HbTextCodec input;
	Datum value;

	hb_text_codec_init(&input, codec->type, codec->typmod);
	value = hb_text_parse(&input, text, &pin);
	if (codec->typmod >= 0)
	{
		input.typmod = -1;
		check_unchanged(codec, hb_text_parse(&input, text, &pin), value);
	}
	hb_text_release(&pin);
	return value;
}

Datum
hb_bytes_to_datum(const HbBytesCodec *codec, HbSlice bytes)
{
	int width = word_width(codec);
	Datum value;

	if (width > 0)
		value = word_value(codec->type, width, bytes);
	else if (codec->type == BYTEAOID && !codec->as_string)
		value = hb_slice_datum(bytes);
	else if (codec->type == NUMERICOID && !codec->as_string)
		value = parse_text(codec, hb_string_slice(hb_decimal_from_bytes(bytes)));
	else if (is_milliseconds(codec, bytes) && codec->typmod < 0)
		value = TimestampGetDatum(read_milliseconds(bytes));
	else if (is_milliseconds(codec, bytes))
		value = parse_text(codec, value_text(codec->type, read_milliseconds(bytes)));
	else if (is_string(codec->type) && codec->typmod < 0)
		value = hb_slice_datum(from_utf8(bytes));
	else
		value = parse_text(codec, from_utf8(bytes));

	if (OidIsValid(codec->domain))
		domain_check(value, false, codec->domain, NULL, NULL);
	return value;
}
