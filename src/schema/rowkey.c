/*
 * rowkey.c
 *		Row keys, a part at a time: for key ranges, and for people.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "schema/escape.h"
#include "schema/keycodec.h"
#include "schema/rowkey.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

void
hb_rowkey_append(const HbSchema *schema, int part, Datum value, StringInfo key)
{
	hb_key_encode(&schema->key[part], &schema->layout.parts[part], value, key);
}

void
hb_rowkey_append_prefix(const HbSchema *schema, int part, HbSlice prefix,
						StringInfo key)
{
	Assert(schema->key[part].codec->kind == HB_KEY_STRING);
	if (schema->key[part].nullable)
		appendStringInfoChar(key, HB_MARK_VALUE);
	hb_key_encode_bytes(&schema->key[part], &schema->layout.parts[part], prefix, key);
}

bool
hb_rowkey_is_ordered(const HbSchema *schema, int part, Oid collation)
{
	return !schema->key[part].reversed && (!OidIsValid(schema->key[part].collation) ||
										   hb_collation_is_bytewise(collation));
}

/* NULL if the bytes are text that is cut inside a character. */
static char *
describe_part(const HbKeyAttr *attr, const HbKeyPart *part, HbSlice bytes)
{
	HbCell field = {.bytes = bytes};
	Datum value;
	Oid output;
	bool is_varlena;

	if (part->shape == HB_PART_NUMBER)
		field.num = hb_part_read_number(bytes.data, part->width);
	value = hb_key_decode(attr, part, &field);

	if (OidIsValid(attr->collation))
	{
		HbSlice text = hb_varlena_payload(value);

		if (!pg_verifymbstr(text.data, (int) text.len, true))
			return NULL;
	}
	getTypeOutputInfo(attr->type, &output, &is_varlena);
	return OidOutputFunctionCall(output, value);
}

static char *
describe_parts(const HbSchema *schema, HbSlice key)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfoChar(&text, '(');
	for (int i = 0; i < schema->layout.nparts; i++)
	{
		const HbKeyPart *part = &schema->layout.parts[i];
		char *value = NULL;
		int len;

		if (key.len == 0 && part->shape != HB_PART_REST)
			break;
		len = hb_part_length(part, key);
		if (len >= 0)
			value = describe_part(&schema->key[i], part, hb_slice(key.data, len));

		if (i > 0)
			appendStringInfoString(&text, ", ");
		appendStringInfoString(&text, value ? value : hb_bytea_text(key).data);
		if (value == NULL)
			break;
		key = hb_slice(key.data + len, key.len - len);
	}
	appendStringInfoChar(&text, ')');
	return text.data;
}

char *
hb_rowkey_describe(const HbSchema *schema, HbSlice key)
{
	uint32 salt = Min(schema->layout.salt_bytes, key.len);

	return describe_parts(schema, hb_slice(key.data + salt, key.len - salt));
}

char *
hb_rowkey_describe_bound(const HbSchema *schema, HbSlice key)
{
	if (schema->buckets == 0 || key.len == 0)
		return hb_rowkey_describe(schema, key);
	if (key.len == 1)
		return psprintf("bucket %d", (uint8) key.data[0]);
	return psprintf("bucket %d %s", (uint8) key.data[0], hb_rowkey_describe(schema, key));
}
