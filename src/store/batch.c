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

void
hb_rows_reset(HbRows *rows, int capacity, bool backward)
{
	size_t nfields = hb_layout_nfields(rows->layout);
	size_t per_vector = MAXALIGN(capacity * (sizeof(HbSlice) + sizeof(bool)));
	char *memory;

	rows->count = 0;
	rows->backward = backward;
	rows->packed = rows->split = false;
	if (capacity <= rows->capacity)
		return;

	memory =
		MemoryContextAlloc(rows->context, capacity * (sizeof(HbSlice) + sizeof(char *) +
													  nfields * sizeof(HbCell)) +
											  nfields * (sizeof(HbVector) + per_vector));
	if (rows->keys)
		pfree(rows->keys);
	rows->capacity = capacity;
	rows->keys = (HbSlice *) memory;
	rows->records = (const char **) (rows->keys + capacity);
	rows->cells = (HbCell *) (rows->records + capacity);
	rows->vectors = (HbVector *) (rows->cells + capacity * nfields);
	memory = (char *) (rows->vectors + nfields);
	for (size_t i = 0; i < nfields; i++, memory += per_vector)
		rows->vectors[i] = (HbVector){(int64 *) memory, (HbSlice *) memory, NULL};
}

static inline HbCell *
fields_of(const HbRows *rows, int row)
{
	return &rows->cells[row * hb_layout_nfields(rows->layout)];
}

void
hb_rows_add(HbRows *rows, HbSlice key, const HbCell *cells)
{
	const HbLayout *layout = rows->layout;

	Assert(rows->count < rows->capacity);
	memcpy(fields_of(rows, rows->count) + layout->nparts, cells,
		   layout->ncolumns * sizeof(HbCell));
	rows->keys[rows->count] = key;
	rows->records[rows->count++] = NULL;
}

static void
split_keys(HbRows *rows)
{
	for (int row = 0; row < rows->count; row++)
		hb_key_split(rows->layout, rows->keys[row], fields_of(rows, row));
	rows->split = true;
}

/* A batch shows no timestamps, so any stamp will do. */
static void
unpack_records(HbRows *rows)
{
	static const HbStamp stamp;
	HbEntry entry;

	for (int row = 0; row < rows->count; row++)
	{
		entry.cells = fields_of(rows, row) + rows->layout->nparts;
		if (rows->records[row])
			hb_record_unpack(rows->layout, rows->records[row], &stamp, &entry);
	}
	rows->packed = false;
}

static inline int
added_as(const HbRows *rows, int row)
{
	return rows->backward ? rows->count - 1 - row : row;
}

static const HbVector *
rows_vector(HbRows *rows, int field)
{
	HbVector *vector = &rows->vectors[field];
	bool *present = (bool *) (vector->slices + rows->capacity);
	bool numbers = hb_slot_type(rows->layout, field) == HB_NUMBER;
	HbVector out = {vector->nums, vector->slices, NULL};
	const HbCell *cells = fields_of(rows, added_as(rows, 0)) + field;
	int stride = hb_layout_nfields(rows->layout) * (rows->backward ? -1 : 1);
	int count = rows->count;

	if (field < rows->layout->nparts && !rows->split)
		split_keys(rows);
	else if (field >= rows->layout->nparts && rows->packed)
		unpack_records(rows);

	for (int row = 0; row < count; row++)
	{
		const HbCell *cell = &cells[row * stride];

		present[row] = cell->present;
		if (!cell->present)
			out.present = present;
		else if (numbers)
			out.nums[row] = cell->num;
		else
			out.slices[row] = cell->bytes;
	}
	vector->present = out.present;
	return vector;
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
	return hb_block_value(batch->block, field, row);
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
	return batch->block ? hb_block_key(batch->block, row) :
						  batch->rows->keys[added_as(batch->rows, row)];
}
