/*
 * fetch.c
 *		From the entries that an index scan selects to the table's rows.
 *
 * Entries with one indexed value are in row-key order, so their rows are read by
 * one seek, and come in the order of the index.
 *
 * Invariant: a row is returned only for the entry that it would have now.  So it
 * meets the conditions that the entry met, and comes once, whatever has expired.
 */
#include "postgres.h"

#include "fdw/exec.h"
#include "miscadmin.h"
#include "schema/secondary.h"
#include "utils/memutils.h"

#define MAX_KEYS 64

struct HbFetch
{
	HbSource *source;
	const HbSecondary *index;
	bool backward;
	bool *wanted;
	HbScan *scan;
	int64 fetched;

	HbSelection entries;
	int taken; /* of those, in the scan's direction */

	/* The current seek: ascending, in the middle of the arrays if going backward. */
	MemoryContext key_context;
	HbRange ranges[MAX_KEYS];
	HbSlice entry_keys[MAX_KEYS];
	int first;
	int count;

	HbBatch batch;
	uint16 rows[MAX_KEYS];

	StringInfoData key;
	HbCell *cells;
	HbCell *index_cells;
};

HbFetch *
hb_fetch_create(HbSource *source, HbFiller **output)
{
	HbFetch *fetch = palloc0(sizeof(HbFetch));
	const HbSecondary *index = source->index;
	const HbLayout *layout = &index->table->layout;

	fetch->source = source;
	fetch->index = index;
	fetch->backward = source->plan.head.mode == HB_MODE_BACKWARD;
	fetch->wanted = palloc0(layout->ncolumns * sizeof(bool));
	for (int i = 0; i < index->schema.layout.nparts; i++)
		if (index->sources[i] >= layout->nparts)
			fetch->wanted[index->sources[i] - layout->nparts] = true;
	*output = hb_filler_create(index->table, source->plan.output_attnums, source->slot,
							   1, fetch->wanted);
	fetch->scan = hb_scan_begin(&(HbTable){source->hrel->table.store, layout},
								source->node->ps.state->es_snapshot, fetch->wanted);

	fetch->key_context = AllocSetContextCreate(
		CurrentMemoryContext, "hbase_fdw fetched keys", ALLOCSET_DEFAULT_SIZES);
	initStringInfo(&fetch->key);
	fetch->cells = palloc0(layout->ncolumns * sizeof(HbCell));
	fetch->index_cells = palloc(index->schema.layout.ncolumns * sizeof(HbCell));
	return fetch;
}

void
hb_fetch_start(HbFetch *fetch)
{
	fetch->entries.count = fetch->taken = fetch->count = 0;
}

/* Add the next entry to the seek, unless its row key is out of order. */
static bool
take_entry(HbFetch *fetch)
{
	const HbSelection *entries = &fetch->entries;
	int step = fetch->backward ? -1 : 1;
	int place = fetch->backward ? MAX_KEYS - 1 - fetch->count : fetch->count;
	int row =
		entries->rows[fetch->backward ? entries->count - 1 - fetch->taken : fetch->taken];
	HbSlice entry = hb_batch_key(entries->batch, row);
	MemoryContext caller;
	HbSlice key;

	hb_secondary_row_key(fetch->index, entry, &fetch->key);
	key = hb_buffer_slice(&fetch->key);
	if (fetch->count > 0 &&
		step * hb_slice_compare(key, fetch->ranges[place - step].start) <= 0)
		return false;

	caller = MemoryContextSwitchTo(fetch->key_context);
	fetch->ranges[place] = hb_range_of_key(hb_slice_copy(key));
	fetch->entry_keys[place] = hb_slice_copy(entry);
	MemoryContextSwitchTo(caller);
	fetch->taken++;
	fetch->count++;
	return true;
}

static bool
seek_rows(HbFetch *fetch)
{
	fetch->count = 0;
	if (fetch->taken == fetch->entries.count)
	{
		if (!hb_source_next_checked(fetch->source))
			return false;
		fetch->entries = fetch->source->selection;
		fetch->taken = 0;
	}

	MemoryContextReset(fetch->key_context);
	while (fetch->taken < fetch->entries.count && fetch->count < MAX_KEYS &&
		   take_entry(fetch))
		;
	fetch->first = fetch->backward ? MAX_KEYS - fetch->count : 0;
	hb_scan_seek(fetch->scan, fetch->ranges + fetch->first, fetch->count, fetch->backward);
	return true;
}

static int
compare_to_range(const void *key, const void *range)
{
	return hb_slice_compare(*(const HbSlice *) key, ((const HbRange *) range)->start);
}

static void
read_indexed_cells(HbFetch *fetch, int row)
{
	const HbSecondary *index = fetch->index;
	const HbLayout *layout = &index->table->layout;

	for (int i = 0; i < index->schema.layout.nparts; i++)
	{
		int column = index->sources[i] - layout->nparts;
		const HbVector *vector;
		HbCell *cell;

		if (column < 0)
			continue;
		vector = hb_batch_vector(&fetch->batch, index->sources[i]);
		cell = &fetch->cells[column];
		cell->present = vector->present == NULL || vector->present[row];
		if (layout->columns[column].type == HB_NUMBER)
			cell->num = vector->nums[row];
		else
			cell->bytes = vector->slices[row];
	}
}

static bool
matches_entry(HbFetch *fetch, int row)
{
	const HbRange *range;
	HbSlice key;

	read_indexed_cells(fetch, row);
	key = hb_batch_key(&fetch->batch, row);
	range = bsearch(&key, fetch->ranges + fetch->first, fetch->count, sizeof(HbRange),
					compare_to_range);

	resetStringInfo(&fetch->key);
	hb_secondary_entry(&fetch->index->schema.layout, key, fetch->cells, &fetch->key,
					   fetch->index_cells);
	return hb_slice_equal(hb_buffer_slice(&fetch->key),
						  fetch->entry_keys[range - fetch->ranges]);
}

bool
hb_fetch_next(HbFetch *fetch)
{
	HbSelection *selection = &fetch->source->selection;
	const HbBatch *batch = &fetch->batch;
	int count = 0;

	while (count == 0)
	{
		CHECK_FOR_INTERRUPTS();
		while (fetch->count == 0 || !hb_scan_next(fetch->scan, &fetch->batch))
			if (!seek_rows(fetch))
				return false;

		fetch->fetched += batch->count;
		for (int row = batch->first; row < batch->first + batch->count; row++)
			if (matches_entry(fetch, row))
				fetch->rows[count++] = row;
	}
	selection->batch = batch;
	selection->rows = fetch->rows;
	selection->count = count;
	return true;
}

int64
hb_fetch_add_stats(const HbFetch *fetch, HbScanStats *stats)
{
	HbScanStats own = hb_scan_stats(fetch->scan);

	hb_stats_add(stats, &own);
	return fetch->fetched;
}

void
hb_fetch_end(HbFetch *fetch)
{
	hb_scan_end(fetch->scan);
}
