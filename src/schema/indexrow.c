/*
 * indexrow.c
 *		From a table's row to its entry in an index, and back to the row's key.
 *
 * This runs for every row that is written, so bytes are copied as they are
 * wherever both sides encode them alike.
 */
#include "postgres.h"

#include "schema/keycodec.h"
#include "schema/salt.h"
#include "schema/secondary.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

static void
split_key(const HbLayout *layout, HbSlice key, HbSlice *parts)
{
	uint32 at = layout->salt_bytes;

	for (int i = 0; i < layout->nparts; i++)
	{
		parts[i] = hb_slice(key.data + at, key.len - at);
		parts[i].len = hb_part_length(&layout->parts[i], parts[i]);
		at += parts[i].len;
	}
}

/* Append, as a part of one schema's key, what is a part of another's. */
static void
move_part(const HbSchema *from, int source, HbSlice bytes, const HbSchema *to, int part,
		  StringInfo key)
{
	const HbKeyAttr *attr = &from->key[source];
	const HbKeyPart *shape = &from->layout.parts[source];
	HbCell field = {.bytes = bytes};

	if (attr->descending == to->key[part].descending &&
		attr->reversed == to->key[part].reversed &&
		shape->shape == to->layout.parts[part].shape)
	{
		appendBinaryStringInfo(key, bytes.data, (int) bytes.len);
		return;
	}
	if (shape->shape == HB_PART_NUMBER)
		field.num = hb_part_read_number(bytes.data, shape->width);
	hb_key_encode(&to->key[part], &to->layout.parts[part],
				  hb_key_decode(attr, shape, &field), key);
}

/* Append a cell as a part.  Returns whether the part alone would not give it back. */
static bool
append_cell(const HbSecondary *index, int part, int column, const HbCell *cell,
			StringInfo key)
{
	const HbKeyAttr *attr = &index->schema.key[part];
	const HbKeyPart *shape = &index->schema.layout.parts[part];
	Datum value;

	if (!cell->present)
	{
		hb_key_encode_null(attr, shape, key);
		return false;
	}
	if (attr->codec->kind == HB_KEY_STRING)
	{
		appendStringInfoCharMacro(key, HB_MARK_VALUE);
		hb_key_encode_bytes(attr, shape, cell->bytes, key);
		appendStringInfoCharMacro(key, (char) shape->terminator);
		return false;
	}
	value = hb_value_decode(index->table->columns[column].codec, cell);
	hb_key_encode(attr, shape, value, key);
	return attr->exact_column >= 0 && hb_key_is_inexact(attr, value);
}

bool
hb_secondary_entry(const HbLayout *layout, HbSlice key, const HbCell *cells,
				   StringInfo index_key, HbCell *index_cells)
{
	const HbSecondary *index = layout->indexer_arg;
	int nparts = index->table->layout.nparts;
	MemoryContext caller = MemoryContextSwitchTo(index->scratch);
	HbSlice parts[HB_MAX_KEY_PARTS];

	for (int i = 0; i < layout->ncolumns; i++)
		index_cells[i] = cells[index->sources[layout->nparts + i] - nparts];

	split_key(&index->table->layout, key, parts);
	for (int i = 0; i < layout->nparts; i++)
	{
		int source = index->sources[i];
		int exact = index->schema.key[i].exact_column;

		if (source < nparts)
			move_part(index->table, source, parts[source], &index->schema, i, index_key);
		else if (!append_cell(index, i, source - nparts, &cells[source - nparts],
							  index_key) &&
				 exact >= 0)
			index_cells[exact].present = false;
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(index->scratch);

	if (unlikely(index_key->len > HB_MAX_KEY_BYTES))
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("index row size %d exceeds maximum %d for index \"%s\"",
					   index_key->len, HB_MAX_KEY_BYTES, index->spec->name),
				errhint("Index a generated column that holds a hash of the value."));
	return true;
}

void
hb_secondary_row_key(const HbSecondary *index, HbSlice index_key, StringInfo key)
{
	const HbSchema *table = index->table;
	MemoryContext caller = MemoryContextSwitchTo(index->scratch);
	HbSlice parts[HB_MAX_KEY_PARTS];

	split_key(&index->schema.layout, index_key, parts);
	hb_salt_reserve(table, key);
	for (int i = 0; i < table->layout.nparts; i++)
	{
		int source = index->schema.field_of[table->key[i].attnum - 1];

		move_part(&index->schema, source, parts[source], table, i, key);
	}
	hb_salt_fill(table, key);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(index->scratch);
}
