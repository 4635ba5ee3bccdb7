/*
 * keycodec.c
 *		SQL values as parts of a row key, and back.
 *
 * Invariant: values that are equal in SQL give equal bytes.  So a key forgets
 * the sign of a float's zero, a numeric's trailing zeros and a char's trailing
 * blanks.  The typmod restores the last two if there is one; otherwise the row
 * keeps the value as given in the part's exact_column.
 *
 * A descending part is the ascending one with every bit inverted.  A reversed
 * one is that of the value with its characters, or else its bytes, back to front.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "schema/keycodec.h"
#include "utils/builtins.h"
#include "utils/inet.h"
#include "utils/uuid.h"

static const HbKeyCodec codecs[] = {
	{BOOLOID, HB_KEY_NUMBER, 1, HB_VALUE_WORD},
	{INT2OID, HB_KEY_NUMBER, 2, HB_VALUE_WORD},
	{INT4OID, HB_KEY_NUMBER, 4, HB_VALUE_WORD},
	{INT8OID, HB_KEY_NUMBER, 8, HB_VALUE_WORD},
	{DATEOID, HB_KEY_NUMBER, 4, HB_VALUE_WORD},
	{TIMEOID, HB_KEY_NUMBER, 8, HB_VALUE_WORD},
	{TIMESTAMPOID, HB_KEY_NUMBER, 8, HB_VALUE_WORD},
	{TIMESTAMPTZOID, HB_KEY_NUMBER, 8, HB_VALUE_WORD},
	{FLOAT4OID, HB_KEY_NUMBER, 4, HB_VALUE_FLOAT4},
	{FLOAT8OID, HB_KEY_NUMBER, 8, HB_VALUE_FLOAT8},
	{TEXTOID, HB_KEY_STRING},
	{VARCHAROID, HB_KEY_STRING},
	{BYTEAOID, HB_KEY_STRING},
	{BPCHAROID, HB_KEY_BPCHAR},
	{NUMERICOID, HB_KEY_NUMERIC},
	{INETOID, HB_KEY_INET},
	{CIDROID, HB_KEY_INET},
	{UUIDOID, HB_KEY_UUID, UUID_LEN},
};

const HbKeyCodec *
hb_key_codec(Oid type)
{
	for (size_t i = 0; i < lengthof(codecs); i++)
	{
		if (codecs[i].type == type)
			return &codecs[i];
	}
	return NULL;
}

HbKeyPart
hb_key_shape(const HbKeyAttr *attr, bool last)
{
	const HbKeyCodec *codec = attr->codec;

	if (attr->nullable && codec->width > 0)
		return (HbKeyPart){.shape = HB_PART_FIXED, .width = codec->width + 1};
	if (codec->kind == HB_KEY_NUMBER)
		return (HbKeyPart){.shape = HB_PART_NUMBER, .width = codec->width};
	if (codec->width > 0)
		return (HbKeyPart){.shape = HB_PART_FIXED, .width = codec->width};
	if (codec->kind == HB_KEY_STRING && last && !attr->descending && !attr->nullable)
		return (HbKeyPart){.shape = HB_PART_REST};
	return (HbKeyPart){.shape = HB_PART_TERMINATED,
					   .terminator = hb_keybytes_mask(attr->descending)};
}

static bool
has_typmod(const HbKeyAttr *attr)
{
	return attr->typmod >= (int32) VARHDRSZ;
}

bool
hb_key_can_be_inexact(const HbKeyAttr *attr)
{
	const HbKeyCodec *codec = attr->codec;

	if (codec->kind == HB_KEY_BPCHAR || codec->kind == HB_KEY_NUMERIC)
		return !has_typmod(attr);
	return codec->kind == HB_KEY_NUMBER && codec->number != HB_VALUE_WORD;
}

static inline int64
value_number(const HbKeyCodec *codec, Datum value)
{
	HbValueCodec as_value = {.kind = codec->number, .typlen = codec->width};
	HbCell cell = {0};

	hb_value_encode(&as_value, value, &cell);
	return cell.num;
}

bool
hb_key_is_inexact(const HbKeyAttr *attr, Datum value)
{
	HbSlice payload;

	if (attr->codec->kind == HB_KEY_NUMBER)
		return value_number(attr->codec, value) == HB_NEGATIVE_ZERO;

	payload = hb_varlena_payload(value);
	if (attr->codec->kind == HB_KEY_NUMERIC)
		return hb_numeric_is_padded(payload);
	return hb_trim_blanks(payload).len < payload.len;
}

/* Where to write up to len more bytes. */
static inline char *
reserve(StringInfo key, uint32 len)
{
	if (unlikely(len >= (uint32) (key->maxlen - key->len)))
		enlargeStringInfo(key, (int) len);
	return key->data + key->len;
}

static inline void
advance(StringInfo key, uint32 len)
{
	char *end = key->data + key->len + len;

	key->len += (int) len;
	*end = '\0';
}

static inline void
copy_masked(char *out, HbSlice bytes, uint8 mask)
{
	if (mask == 0)
		hb_slice_put(out, bytes);
	else
		for (uint32 i = 0; i < bytes.len; i++)
			out[i] = (char) (bytes.data[i] ^ mask);
}

static void
reverse_bytes(char *data, uint32 len)
{
	for (uint32 i = 0; i < len / 2; i++)
	{
		char byte = data[i];

		data[i] = data[len - 1 - i];
		data[len - 1 - i] = byte;
	}
}

/* Each character is turned twice, which leaves it readable. */
static void
reverse_value(const HbKeyAttr *attr, char *data, uint32 len)
{
	for (uint32 at = 0, size; OidIsValid(attr->collation) && at < len; at += size)
	{
		size = 1;
		if (IS_HIGHBIT_SET(data[at]))
			size = Min(pg_encoding_mblen(GetDatabaseEncoding(), data + at), len - at);
		reverse_bytes(data + at, size);
	}
	reverse_bytes(data, len);
}

static pg_attribute_always_inline void
append_bytes(const HbKeyAttr *attr, const HbKeyPart *part, HbSlice raw, StringInfo key)
{
	uint8 mask = hb_keybytes_mask(attr->descending);

	if (part->shape == HB_PART_TERMINATED)
		advance(key, hb_keybytes_escape(raw, mask, reserve(key, 2 * raw.len)));
	else
	{
		copy_masked(reserve(key, raw.len), raw, mask);
		advance(key, raw.len);
	}
}

static pg_noinline void
append_reversed(const HbKeyAttr *attr, const HbKeyPart *part, HbSlice raw, StringInfo key)
{
	char *reversed = memcpy(palloc(raw.len), raw.data, raw.len);

	reverse_value(attr, reversed, raw.len);
	append_bytes(attr, part, hb_slice(reversed, raw.len), key);
	pfree(reversed);
}

void
hb_key_encode_bytes(const HbKeyAttr *attr, const HbKeyPart *part, HbSlice raw,
					StringInfo key)
{
	if (unlikely(attr->reversed))
		append_reversed(attr, part, raw, key);
	else
		append_bytes(attr, part, raw, key);
}

static void
encode_number(const HbKeyAttr *attr, Datum value, StringInfo key)
{
	const HbKeyCodec *codec = attr->codec;
	int64 num = value_number(codec, value);

	Assert(codec->width > 0);
	if (codec->number != HB_VALUE_WORD && num == HB_NEGATIVE_ZERO)
		num = 0;
	if (unlikely(attr->reversed))
		num = ((int64) pg_bswap64(num) ^ PG_INT64_MIN) >> (64 - 8 * codec->width);
	hb_part_write_number(reserve(key, codec->width), codec->width,
						 attr->descending ? ~num : num);
	advance(key, codec->width);
}

static pg_noinline void
encode_numeric(const HbKeyAttr *attr, const HbKeyPart *part, Datum value,
			   StringInfo key)
{
	HbSlice packed = hb_varlena_payload(value);
	size_t size = packed.len + HB_NUMERIC_GROWTH;
	char small[64];
	char *sortable = size <= sizeof(small) ? small : palloc(size);
	uint32 len = hb_numeric_to_sortable(packed, sortable);

	hb_key_encode_bytes(attr, part, hb_slice(sortable, len), key);
	if (sortable != small)
		pfree(sortable);
}

static pg_noinline void
encode_inet(const HbKeyAttr *attr, const HbKeyPart *part, Datum value,
			StringInfo key)
{
	inet *ip = DatumGetInetPP(value);
	HbAddress address = {.size = ip_addrsize(ip), .bits = ip_bits(ip)};
	char sortable[HB_ADDRESS_MAX_SORTABLE];
	uint32 len;

	memcpy(address.bytes, ip_addr(ip), address.size);
	len = hb_address_to_sortable(&address, sortable);
	hb_key_encode_bytes(attr, part, hb_slice(sortable, len), key);
}

void
hb_key_encode(const HbKeyAttr *attr, const HbKeyPart *part, Datum value,
			  StringInfo key)
{
	if (attr->nullable)
		appendStringInfoCharMacro(key, HB_MARK_VALUE);
	switch (attr->codec->kind)
	{
		case HB_KEY_NUMBER:
			encode_number(attr, value, key);
			break;
		case HB_KEY_STRING:
			hb_key_encode_bytes(attr, part, hb_varlena_payload(value), key);
			break;
		case HB_KEY_BPCHAR:
			hb_key_encode_bytes(attr, part, hb_trim_blanks(hb_varlena_payload(value)), key);
			break;
		case HB_KEY_NUMERIC:
			encode_numeric(attr, part, value, key);
			break;
		case HB_KEY_INET:
			encode_inet(attr, part, value, key);
			break;
		case HB_KEY_UUID:
			hb_key_encode_bytes(attr, part, hb_slice(DatumGetPointer(value), UUID_LEN),
								key);
			break;
	}
	if (part->shape == HB_PART_TERMINATED)
		appendStringInfoCharMacro(key, (char) part->terminator);
}

void
hb_key_encode_null(const HbKeyAttr *attr, const HbKeyPart *part, StringInfo key)
{
	int len = part->shape == HB_PART_FIXED ? part->width : 2;
	char *out = reserve(key, len);

	memset(out, part->terminator, len);
	out[0] = attr->nulls_first ? HB_MARK_NULL_FIRST : HB_MARK_NULL_LAST;
	advance(key, len);
}

static void report_malformed(const HbKeyAttr *attr) pg_attribute_noreturn();

static void
report_malformed(const HbKeyAttr *attr)
{
	ereport(ERROR,
			errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
			errmsg("row key holds an invalid value of type %s",
				   format_type_be(attr->type)));
}

/* Undo hb_key_encode_bytes, into a new varlena with room for spare more bytes. */
static struct varlena *
decode_bytes(const HbKeyAttr *attr, const HbKeyPart *part, HbSlice field, int spare)
{
	struct varlena *raw = palloc(VARHDRSZ + field.len + spare);
	uint32 len = field.len;

	if (part->shape == HB_PART_TERMINATED)
		len = hb_keybytes_unescape(hb_slice(field.data, field.len - 1),
								   part->terminator, VARDATA(raw));
	else
		memcpy(VARDATA(raw), field.data, len);
	if (attr->reversed)
		reverse_value(attr, VARDATA(raw), len);
	SET_VARSIZE(raw, VARHDRSZ + len);
	return raw;
}

static Datum
decode_bpchar(const HbKeyAttr *attr, const HbKeyPart *part, HbSlice field)
{
	int chars = has_typmod(attr) ? attr->typmod - VARHDRSZ : 0;
	struct varlena *padded = decode_bytes(attr, part, field, chars);
	int len = (int) VARSIZE(padded) - VARHDRSZ;
	int blanks = chars - pg_mbstrlen_with_len(VARDATA(padded), len);

	if (blanks > 0)
	{
		memset(VARDATA(padded) + len, ' ', blanks);
		SET_VARSIZE(padded, VARHDRSZ + len + blanks);
	}
	return PointerGetDatum(padded);
}

/* The decimals that numeric(p, s) shows.  s is a signed field of 11 bits. */
static int
typmod_scale(const HbKeyAttr *attr)
{
	int field = (attr->typmod - VARHDRSZ) & 0x7FF;

	return has_typmod(attr) && field < 0x400 ? field : 0;
}

static Datum
decode_numeric(const HbKeyAttr *attr, HbSlice sortable)
{
	struct varlena *numeric = palloc(VARHDRSZ + sortable.len + HB_NUMERIC_GROWTH);
	int len = hb_numeric_from_sortable(sortable, typmod_scale(attr), VARDATA(numeric));

	if (len < 0)
		report_malformed(attr);
	SET_VARSIZE(numeric, VARHDRSZ + len);
	return PointerGetDatum(numeric);
}

static Datum
decode_inet(const HbKeyAttr *attr, HbSlice sortable)
{
	inet *ip = palloc0(sizeof(inet));
	HbAddress address;

	if (!hb_address_from_sortable(sortable, &address))
		report_malformed(attr);
	ip->inet_data.family = address.size == 4 ? PGSQL_AF_INET : PGSQL_AF_INET6;
	ip->inet_data.bits = address.bits;
	memcpy(ip->inet_data.ipaddr, address.bytes, address.size);
	SET_INET_VARSIZE(ip);
	return InetPGetDatum(ip);
}

Datum
hb_key_decode(const HbKeyAttr *attr, const HbKeyPart *part, const HbCell *field)
{
	HbKeyKind kind = attr->codec->kind;
	HbCell unmarked;
	Datum raw;

	if (attr->nullable)
	{
		unmarked.bytes = hb_slice(field->bytes.data + 1, field->bytes.len - 1);
		if (kind == HB_KEY_NUMBER)
			unmarked.num = hb_part_read_number(unmarked.bytes.data, attr->codec->width);
		field = &unmarked;
	}
	if (kind == HB_KEY_NUMBER)
		return hb_key_decode_number(attr, field->num);
	if (kind == HB_KEY_BPCHAR)
		return decode_bpchar(attr, part, field->bytes);
	if (kind == HB_KEY_UUID)
	{
		char *uuid = palloc(UUID_LEN);

		copy_masked(uuid, hb_slice(field->bytes.data, UUID_LEN),
					hb_keybytes_mask(attr->descending));
		if (attr->reversed)
			reverse_bytes(uuid, UUID_LEN);
		return PointerGetDatum(uuid);
	}

	raw = PointerGetDatum(decode_bytes(attr, part, field->bytes, 0));
	if (kind == HB_KEY_NUMERIC)
		return decode_numeric(attr, hb_varlena_payload(raw));
	if (kind == HB_KEY_INET)
		return decode_inet(attr, hb_varlena_payload(raw));
	return raw;
}
