/*
 * attrorder.c
 *		How an attribute's SQL order relates to the figures of the block index.
 *
 * Invariant: a value gets the number or rank that the engine measures for its
 * stored form, so that a bound made here can rule out a block.
 */
#include "postgres.h"

#include "schema/keycodec.h"
#include "schema/rowkey.h"
#include "schema/tuple.h"

HbAttrOrder
hb_attr_order(const HbSchema *schema, AttrNumber attnum, Oid collation)
{
	int field = schema->field_of[attnum - 1];
	const HbValueCodec *codec;

	if (field < schema->layout.nparts)
	{
		const HbKeyAttr *attr = &schema->key[field];

		return (HbAttrOrder){
			.ranked = hb_rowkey_is_ordered(schema, field, collation),
			.inverted = attr->descending,
			.exact = attr->codec->kind == HB_KEY_NUMBER && attr->exact_column < 0 &&
					 !attr->reversed && !attr->nullable};
	}

	codec = schema->columns[field - schema->layout.nparts].codec;
	return (HbAttrOrder){.ranked = codec->order == HB_ORDER_ALWAYS ||
								   (codec->order == HB_ORDER_BYTEWISE &&
									hb_collation_is_bytewise(collation)),
						 .exact = hb_value_type(codec) == HB_NUMBER};
}

static int64
key_part_rank(const HbSchema *schema, int part, Datum value)
{
	StringInfoData bytes;
	int64 rank;

	initStringInfo(&bytes);
	hb_rowkey_append(schema, part, value, &bytes);
	if (schema->layout.parts[part].shape == HB_PART_NUMBER)
		rank = hb_part_read_number(bytes.data, bytes.len);
	else
		rank = hb_slice_rank(hb_buffer_slice(&bytes));
	pfree(bytes.data);
	return rank;
}

int64
hb_attr_rank(const HbSchema *schema, AttrNumber attnum, Datum value)
{
	int field = schema->field_of[attnum - 1];
	const HbValueCodec *codec;
	HbCell cell = {0};

	if (field < schema->layout.nparts)
		return key_part_rank(schema, field, value);

	codec = schema->columns[field - schema->layout.nparts].codec;
	hb_value_encode(codec, value, &cell);
	if (hb_value_type(codec) == HB_NUMBER)
		return cell.num;
	return codec->rank ? codec->rank(cell.bytes) : hb_slice_rank(cell.bytes);
}

Datum
hb_attr_from_number(const HbSchema *schema, AttrNumber attnum, int64 num)
{
	int field = schema->field_of[attnum - 1];

	if (field < schema->layout.nparts)
		return hb_key_decode_number(&schema->key[field], num);
	return hb_number_to_datum(schema->columns[field - schema->layout.nparts].codec->kind,
							  num);
}
