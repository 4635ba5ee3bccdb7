/*
 * reader.c
 *		A Get or a Scan as a query for the engine, and its versions as cells.
 *
 * Invariant: the engine is asked for no column, qualifier or row that the
 * request does not name, so a filter sees only what the user may read.
 */
#include "postgres.h"

#include "api/key.h"
#include "api/reader.h"
#include "api/sieve.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "region/cells.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

/* The cells that the filter was last shown: one, or a whole row. */
typedef struct Filtered
{
	HbSieve *sieve;
	MemoryContext context; /* for the cells */
	HbResultCell *cells;
	uint8 *marks;
	int count;
	int capacity;
	int next;

	/* The last column that was read */
	int64 number;
	const HbFamily *family;
	StringInfoData qualifier;

	int versions; /* at most so many of a cell are returned */
	int64 column; /* the last that passed, */
	int passed;	  /* and how many versions of it did */
} Filtered;

struct HbCellReader
{
	const HbRelation *hrel;
	HbCellQuery query;
	HbRange range;
	HbCellScan *scan;
	bool *families;		  /* which are read */
	HbBytesCodec *codecs; /* of the columns that are read */
	MemoryContext context;
	Filtered *filtered; /* NULL without a filter */

	int64 rows_left;
	HbSlice row;
	bool in_row;	  /* more of its cells are to be read */
	bool row_counted; /* it has given a cell */
};

static const char *const kind_names[] = {
	[HB_VERSION_DELETE_FAMILY] = "DeleteFamily",
	[HB_VERSION_DELETE_COLUMN] = "DeleteColumn",
	[HB_VERSION_DELETE_FAMILY_VERSION] = "DeleteFamilyVersion",
	[HB_VERSION_DELETE_VERSION] = "Delete",
	[HB_VERSION_PUT] = "Put"};

static void
check_request(const HbReadRequest *request)
{
	if (request->versions.versions < 1)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("versions must be at least 1"));
	if (request->versions.max_ts < request->versions.min_ts)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_ts must not be earlier than min_ts"));
	if (request->max_rows < 0)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_rows must not be negative"));
}

/* The first string after this one; no bound if it is empty. */
static HbSlice
just_after(HbSlice key)
{
	return key.len > 0 ? hb_range_of_key(hb_slice_copy(key)).stop : key;
}

static HbRange
requested_range(const HbRelation *hrel, const HbReadRequest *request)
{
	HbRange range = {request->start, request->stop};

	if (request->row.data != NULL)
	{
		hb_key_check_shape(hrel, request->row);
		return hb_range_of_key(hb_slice_copy(request->row));
	}

	if (request->reversed)
		range = (HbRange){just_after(request->stop), just_after(request->start)};
	if (range.start.len == 0)
		range.start.data = "";
	if (range.stop.len == 0)
		range.stop.data = NULL;
	return hb_range_intersect(
		range, (HbRange){request->prefix, hb_after_prefix(request->prefix)});
}

static int
compare_names(const void *a, const void *b)
{
	const HbVersion *x = a;
	const HbVersion *y = b;

	return x->column != y->column ? x->column - y->column :
									hb_slice_compare(x->qualifier, y->qualifier);
}

/* Sorted by column and qualifier, so that whole families come first. */
static HbVersion *
resolve_names(const HbRelation *hrel, const HbReadRequest *request, int *count)
{
	HbVersion *names =
		palloc_extended(Max(request->ncolumns, 1) * sizeof(HbVersion), MCXT_ALLOC_HUGE);

	names[0] = (HbVersion){.family = -1, .column = -1};
	for (int i = 0; i < request->ncolumns; i++)
	{
		CHECK_FOR_INTERRUPTS();
		names[i] = hb_call_resolve(hrel, request->columns[i], false);
		if (request->versions.raw && names[i].column >= 0)
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("a raw scan cannot name a cell"),
					errhint("Name its family."));
	}
	qsort(names, request->ncolumns, sizeof(HbVersion), compare_names);
	*count = Max(request->ncolumns, 1);
	return names;
}

static void
want(HbCellReader *reader, const HbVersion *name, bool *wanted)
{
	const HbLayout *layout = &reader->hrel->schema->layout;

	hb_call_require(reader->hrel, ACL_SELECT, name);
	for (int i = 0; i < layout->nfamilies; i++)
		reader->families[i] |= name->family < 0 || name->family == i;
	for (int i = 0; i < layout->ncolumns; i++)
	{
		if (!hb_version_covers(layout, name, i))
			continue;
		wanted[i] = true;
		reader->codecs[i] = hb_call_codec(reader->hrel, i);
	}
}

/* Where whole families are wanted, the filter may do with less. */
static void
narrow_qualifiers(const HbCellReader *reader, const HbRange **qualifiers, int *nqualifiers)
{
	HbRangeSet needed = hb_sieve_qualifiers(reader->filtered->sieve);

	for (int i = 0; i < reader->hrel->schema->layout.ncolumns; i++)
	{
		if (qualifiers[i] != NULL)
			continue;
		qualifiers[i] = needed.ranges;
		nqualifiers[i] = needed.count;
	}
}

static void
select_columns(HbCellReader *reader, const HbReadRequest *request)
{
	const HbLayout *layout = &reader->hrel->schema->layout;
	bool *wanted = palloc0(layout->ncolumns * sizeof(bool));
	const HbRange **qualifiers = palloc0(layout->ncolumns * sizeof(HbRange *));
	int *nqualifiers = palloc0(layout->ncolumns * sizeof(int));
	int count;
	const HbVersion *names = resolve_names(reader->hrel, request, &count);
	HbRange *ranges = palloc_extended(count * sizeof(HbRange), MCXT_ALLOC_HUGE);

	for (const HbVersion *name = names; name < names + count; name++)
	{
		int column = name->column;

		if (column < 0 || !wanted[column])
		{
			want(reader, name, wanted);
			if (column >= 0 && layout->columns[column].wide)
				qualifiers[column] = ranges;
		}
		else if (compare_names(name - 1, name) == 0)
			continue;

		/* Not if its whole family is wanted. */
		if (column >= 0 && qualifiers[column] != NULL)
		{
			*ranges++ = hb_range_of_key(hb_slice_copy(name->qualifier));
			nqualifiers[column]++;
		}
	}
	if (reader->filtered != NULL && !request->versions.raw)
		narrow_qualifiers(reader, qualifiers, nqualifiers);
	reader->query = (HbCellQuery){request->versions, wanted, qualifiers, nqualifiers};
}

static Filtered *
begin_filter(const HbReadRequest *request)
{
	Filtered *filtered = palloc0(sizeof(Filtered));

	filtered->sieve = hb_sieve_create(request);
	filtered->context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw filter",
											  ALLOCSET_DEFAULT_SIZES);
	filtered->cells = palloc(0);
	filtered->marks = palloc(0);
	filtered->versions = request->versions.raw ? INT_MAX : request->versions.versions;
	initStringInfo(&filtered->qualifier);
	return filtered;
}

/* As in HBase, versions are counted after the filter, unless the scan is raw. */
static void
show_all_versions(HbCellReader *reader)
{
	const HbLayout *layout = &reader->hrel->schema->layout;
	HbVersionFilter *versions = &reader->query.filter;

	for (int i = 0; i < layout->nfamilies && !versions->raw; i++)
		if (reader->families[i])
			versions->versions = Max(versions->versions, layout->families[i].versions);
}

/* The layout as it would be with blockcache 'false'. */
static HbLayout *
without_caching(const HbLayout *layout)
{
	HbLayout *copy = palloc(sizeof(HbLayout));

	*copy = *layout;
	copy->families = palloc(layout->nfamilies * sizeof(HbFamily));
	for (int i = 0; i < layout->nfamilies; i++)
	{
		copy->families[i] = layout->families[i];
		copy->families[i].blockcache = false;
	}
	copy->subtrees = palloc(layout->nsubtrees * sizeof(HbLayout *));
	for (int i = 0; i < layout->nsubtrees; i++)
		copy->subtrees[i] = without_caching(layout->subtrees[i]);
	return copy;
}

HbCellReader *
hb_reader_begin(const HbRelation *hrel, const HbReadRequest *request)
{
	const HbLayout *layout = &hrel->schema->layout;
	HbCellReader *reader = palloc0(sizeof(HbCellReader));
	HbRangeSet rows = {&reader->range};
	HbTable table = {hrel->table.store,
					 request->uncached ? without_caching(layout) : layout};

	check_request(request);
	reader->hrel = hrel;
	reader->context = CurrentMemoryContext;
	reader->families = palloc0(layout->nfamilies * sizeof(bool));
	reader->codecs = palloc(layout->ncolumns * sizeof(HbBytesCodec));
	if (request->filter.data != NULL)
		reader->filtered = begin_filter(request);
	select_columns(reader, request);
	reader->range = requested_range(hrel, request);
	rows.count = !hb_range_is_empty(&reader->range);
	if (reader->filtered != NULL)
	{
		rows = hb_ranges_intersect(rows, hb_sieve_rows(reader->filtered->sieve));
		if (hb_sieve_needs(reader->filtered->sieve) & HB_NEEDS_VERSIONS)
			show_all_versions(reader);
	}
	reader->rows_left = rows.count > 0 ? request->max_rows : 0;

	reader->scan = hb_cell_scan_begin(&table, GetActiveSnapshot(), &reader->query);
	if (reader->rows_left > 0)
		hb_cell_scan_seek(reader->scan, rows.ranges, rows.count, request->reversed);
	return reader;
}

static bool
next_row(HbCellReader *reader)
{
	HbSieve *sieve = reader->filtered ? reader->filtered->sieve : NULL;
	MemoryContext caller = MemoryContextSwitchTo(reader->context);

	do
	{
		CHECK_FOR_INTERRUPTS();
		if (sieve != NULL && !hb_sieve_end_row(sieve, reader->row_counted))
			reader->rows_left = 0;
		reader->row_counted = false;
		reader->in_row =
			reader->rows_left > 0 && hb_cell_scan_row(reader->scan, &reader->row);
	} while (reader->in_row && sieve != NULL && !hb_sieve_start_row(sieve, reader->row));
	MemoryContextSwitchTo(caller);
	return reader->in_row;
}

/* The row's next cell.  Its value may be allocated in the current context. */
static bool
read_cell(HbCellReader *reader, HbResultCell *cell)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->context);
	const HbVersion *version;

	do
	{
		CHECK_FOR_INTERRUPTS();
		version = hb_cell_scan_next(reader->scan);
	} while (version != NULL && !reader->families[version->family]);
	MemoryContextSwitchTo(caller);
	reader->in_row = version != NULL;
	if (version == NULL)
		return false;

	*cell =
		(HbResultCell){.row = reader->row,
					   .family = &reader->hrel->schema->layout.families[version->family],
					   .qualifier = version->qualifier,
					   .ts = version->cell.ts,
					   .kind = kind_names[version->kind]};
	if (version->kind != HB_VERSION_PUT)
		return true;
	cell->value =
		hb_call_get_value(reader->hrel, &reader->codecs[version->column], version);
	if (cell->value.data == NULL)
		cell->value.data = "";
	return true;
}

static void
number_column(Filtered *filtered, HbResultCell *cell, bool new_row)
{
	StringInfo qualifier = &filtered->qualifier;

	cell->column = filtered->number;
	if (!new_row && cell->family == filtered->family &&
		hb_slice_equal(cell->qualifier, hb_buffer_slice(qualifier)))
		return;
	cell->column = ++filtered->number;
	filtered->family = cell->family;
	resetStringInfo(qualifier);
	appendBinaryStringInfo(qualifier, cell->qualifier.data, (int) cell->qualifier.len);
}

static void
add_cell(Filtered *filtered, HbResultCell cell, bool copy)
{
	if (filtered->count == filtered->capacity)
	{
		filtered->capacity = 2 * filtered->capacity + 8;
		filtered->cells =
			repalloc_huge(filtered->cells, filtered->capacity * sizeof(HbResultCell));
		filtered->marks = repalloc(filtered->marks, filtered->capacity);
	}
	if (copy)
		cell.qualifier = hb_slice_copy(cell.qualifier);
	if (copy && cell.value.data != NULL)
		cell.value = hb_slice_copy(cell.value);
	filtered->cells[filtered->count++] = cell;
}

/* Show the filter some more cells.  False at the end of the scan. */
static bool
filter_more(HbCellReader *reader, Filtered *filtered)
{
	bool whole = hb_sieve_needs(filtered->sieve) & HB_NEEDS_WHOLE_ROW;
	bool new_row = !reader->in_row;
	MemoryContext caller;
	HbResultCell cell;

	filtered->count = filtered->next = 0;
	MemoryContextReset(filtered->context);
	if (new_row && !next_row(reader))
		return false;

	caller = MemoryContextSwitchTo(filtered->context);
	while ((whole || filtered->count == 0) && read_cell(reader, &cell))
	{
		number_column(filtered, &cell, new_row && filtered->count == 0);
		add_cell(filtered, cell, whole);
	}
	if (filtered->count > 0 &&
		!hb_sieve_pass(filtered->sieve, filtered->cells, filtered->count, filtered->marks))
		reader->in_row = false;
	MemoryContextSwitchTo(caller);
	return true;
}

static bool
next_filtered(HbCellReader *reader, Filtered *filtered, HbResultCell *cell)
{
	uint8 mark = 0;

	while (mark == 0)
	{
		while (filtered->next == filtered->count)
			if (!filter_more(reader, filtered))
				return false;
		*cell = filtered->cells[filtered->next];
		mark = filtered->marks[filtered->next++];
		if (cell->column != filtered->column)
			filtered->passed = 0;
		filtered->column = cell->column;
		if (mark != 0 && filtered->passed++ >= filtered->versions)
			mark = 0;
	}

	if (mark & HB_CELL_NO_VALUE)
		cell->value.len = 0;
	else if ((mark & HB_CELL_LENGTH) && cell->value.data != NULL)
		cell->value = hb_bytes_from_datum(&(HbBytesCodec){INT4OID, -1},
										  Int32GetDatum((int32) cell->value.len));
	return true;
}

bool
hb_reader_next(HbCellReader *reader, HbResultCell *cell)
{
	if (reader->filtered != NULL)
	{
		if (!next_filtered(reader, reader->filtered, cell))
			return false;
	}
	else
		while (!reader->in_row || !read_cell(reader, cell))
			if (!next_row(reader))
				return false;

	cell->starts_row = !reader->row_counted;
	reader->rows_left -= cell->starts_row;
	reader->row_counted = true;
	return true;
}

void
hb_reader_end(HbCellReader *reader)
{
	hb_cell_scan_end(reader->scan);
	if (reader->filtered != NULL)
		MemoryContextDelete(reader->filtered->context);
}
