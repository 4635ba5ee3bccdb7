/*
 * batch.c
 *		Batches, over a block or over merged rows.
 */
#include "postgres.h"

#include "store/patch.h"
#include "store/rows.h"

void
hb_rows_init(HbRows *rows, const HbLayout *layout)
{
	*rows = (HbRows){.layout = layout, .context = CurrentMemoryContext};
}

static void
make_room(HbRows *rows, int capacity)
{
	size_t nfields = hb_layout_nfields(rows->layout);
	size_t per_row =
		sizeof(HbSlice) + sizeof(char *) + nfields * (sizeof(HbSlice) + sizeof(bool));
	HbSlice *values =
		MemoryContextAlloc(rows->context, nfields * sizeof(HbVector) + capacity * per_row);

	if (rows->keys)
		pfree(rows->keys);
	rows->capacity = capacity;
	rows->keys = values;
	rows->records = (const char **) (values + (nfields + 1) * capacity);
	rows->vectors = (HbVector *) (rows->records + capacity);
	rows->present = (bool *) (rows->vectors + nfields);
	for (size_t i = 0; i < nfields; i++)
	{
		values += capacity;
		rows->vectors[i] = (HbVector){(int64 *) values, values, NULL};
	}
}

void
hb_rows_reset(HbRows *rows, int capacity, bool backward)
{
	if (capacity > rows->capacity)
		make_room(rows, capacity);
	rows->count = 0;
	rows->backward = backward;
	rows->packed = rows->split = false;
}

static inline bool *
presence_of(const HbRows *rows, int field)
{
	return rows->present + field * rows->capacity;
}

static inline void
put_value(const HbVector *vector, int row, HbType type, const HbCell *cell)
{
	if (type == HB_NUMBER)
		vector->nums[row] = cell->num;
	else
		vector->slices[row] = cell->bytes;
}

void
hb_rows_add(HbRows *rows, HbSlice key, const HbCell *cells)
{
	const HbLayout *layout = rows->layout;
	int row = hb_rows_append(rows, key, NULL);

	for (int i = 0; i < layout->ncolumns; i++)
	{
		presence_of(rows, layout->nparts + i)[row] = cells[i].present;
		if (cells[i].present)
			put_value(&rows->vectors[layout->nparts + i], row, layout->columns[i].type,
					  &cells[i]);
	}
}

/* Equal neighbors get the same slice, as in a block, and so will share a datum. */
static void
split_keys(HbRows *rows, int first, int end)
{
	const HbLayout *layout = rows->layout;
	HbCell parts[HB_MAX_KEY_PARTS];

	for (int row = first; row < end; row++)
	{
		hb_key_split(layout, rows->keys[row], parts);
		for (int i = 0; i < layout->nparts; i++)
		{
			const HbVector *vector = &rows->vectors[i];
			HbType type = hb_part_type(&layout->parts[i]);

			if (type == HB_BYTES && row > first &&
				hb_slice_equal(parts[i].bytes, vector->slices[row - 1]))
				parts[i].bytes = vector->slices[row - 1];
			put_value(vector, row, type, &parts[i]);
		}
	}
	rows->split = true;
}

/* As hb_record_unpack, but into the vectors.  A batch shows no timestamps. */
static inline void
unpack_record(const HbRows *rows, int row)
{
	const HbLayout *layout = rows->layout;
	const HbColumn *column = layout->columns;
	const HbColumn *end = column + layout->ncolumns;
	const HbVector *vector = rows->vectors + layout->nparts;
	bool *present = presence_of(rows, layout->nparts) + row;
	size_t stride = rows->capacity;
	HbEntry entry;
	HbSlice cells = hb_record_head(rows->records[row], 0, &entry);

	for (const char *pos = cells.data; pos < cells.data + cells.len;)
	{
		HbCell cell;
		HbType type;
		int16 id = hb_record_cell(&pos, 0, &cell, &type);

		for (; column < end && column->id < id; column++, vector++, present += stride)
			*present = false;
		if (column < end && column->id == id && column->type == type)
		{
			put_value(vector, row, type, &cell);
			*present = true;
			column++, vector++, present += stride;
		}
	}
	for (; column < end; column++, present += stride)
		*present = false;
}

static const HbVector *
rows_vector(HbRows *rows, int field)
{
	int first = hb_rows_first(rows);
	bool *present = presence_of(rows, field);

	if (field < rows->layout->nparts)
	{
		if (!rows->split)
			split_keys(rows, first, first + rows->count);
		return &rows->vectors[field];
	}
	for (int row = first; rows->packed && row < first + rows->count; row++)
		if (rows->records[row])
			unpack_record(rows, row);
	rows->packed = false;
	rows->vectors[field].present =
		memchr(present + first, false, rows->count) ? present : NULL;
	return &rows->vectors[field];
}

const HbVector *
hb_batch_vector(const HbBatch *batch, int field)
{
	if (hb_patches_touch(batch->patches, field))
		return hb_patched_vector(batch->patches, batch->block, field);
	return batch->block ? hb_block_vector(batch->block, field) :
						  rows_vector(batch->rows, field);
}

int
hb_batch_codes(const HbBatch *batch, int field, int64 *codes)
{
	if (batch->block == NULL || hb_patches_touch(batch->patches, field))
		return 0;
	return hb_block_codes(batch->block, field, batch->first, batch->count, codes);
}

int
hb_batch_runs(const HbBatch *batch, int part, int first, int count, uint16 *starts)
{
	return batch->block ? hb_block_runs(batch->block, part, first, count, starts) : 0;
}

HbCell
hb_batch_value(const HbBatch *batch, int field, int row)
{
	const HbVector *vector;

	if (batch->block)
		return hb_block_value(batch->block, field, row);
	vector = rows_vector(batch->rows, field);
	if (hb_slot_type(batch->rows->layout, field) == HB_NUMBER)
		return (HbCell){.num = vector->nums[row], .present = true};
	return (HbCell){.bytes = vector->slices[row], .present = true};
}

bool
hb_batch_summary(const HbBatch *batch, int field, HbSummary *summary)
{
	if (hb_patches_touch(batch->patches, field))
		*summary = hb_patched_summary(batch->patches, batch->block, field);
	else if (batch->block)
		*summary = hb_block_summary(batch->block, field);
	return batch->block != NULL;
}

HbSlice
hb_batch_key(const HbBatch *batch, int row)
{
	return batch->block ? hb_block_key(batch->block, row) : batch->rows->keys[row];
}
