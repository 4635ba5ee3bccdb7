/*
 * reader.c
 *		A Get or a Scan as a query for the engine, and its versions as cells.
 *
 * Invariant: the engine is asked for no column, qualifier or row that is not
 * to be returned.
 */
#include "postgres.h"

#include "api/key.h"
#include "api/reader.h"
#include "miscadmin.h"
#include "region/cells.h"
#include "utils/snapmgr.h"

struct HbCellReader
{
	const HbRelation *hrel;
	HbCellQuery query;
	HbRange range;
	HbCellScan *scan;
	bool *families;		  /* which are read */
	HbBytesCodec *codecs; /* of the columns that are read */
	MemoryContext context;

	int64 rows_left;
	HbSlice row;
	bool in_row;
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
	if (request->filter != NULL)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("filter strings are not supported yet"),
				errhint("Use a WHERE clause on the result, or query the table."));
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
	reader->query = (HbCellQuery){request->versions, wanted, qualifiers, nqualifiers};
}

HbCellReader *
hb_reader_begin(const HbRelation *hrel, const HbReadRequest *request)
{
	const HbLayout *layout = &hrel->schema->layout;
	HbCellReader *reader = palloc0(sizeof(HbCellReader));

	check_request(request);
	reader->hrel = hrel;
	reader->context = CurrentMemoryContext;
	reader->families = palloc0(layout->nfamilies * sizeof(bool));
	reader->codecs = palloc(layout->ncolumns * sizeof(HbBytesCodec));
	select_columns(reader, request);
	reader->range = requested_range(hrel, request);
	reader->rows_left = hb_range_is_empty(&reader->range) ? 0 : request->max_rows;

	reader->scan = hb_cell_scan_begin(&hrel->table, GetActiveSnapshot(), &reader->query);
	if (reader->rows_left > 0)
		hb_cell_scan_seek(reader->scan, &reader->range, 1, request->reversed);
	return reader;
}

static const HbVersion *
next_version(HbCellReader *reader)
{
	for (;;)
	{
		const HbVersion *version;

		CHECK_FOR_INTERRUPTS();
		if (!reader->in_row)
		{
			if (reader->rows_left == 0 || !hb_cell_scan_row(reader->scan, &reader->row))
				return NULL;
			reader->row_counted = false;
		}

		version = hb_cell_scan_next(reader->scan);
		reader->in_row = version != NULL;
		if (version != NULL && reader->families[version->family])
		{
			reader->rows_left -= !reader->row_counted;
			reader->row_counted = true;
			return version;
		}
	}
}

bool
hb_reader_next(HbCellReader *reader, HbResultCell *cell)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->context);
	const HbVersion *version = next_version(reader);

	MemoryContextSwitchTo(caller);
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

void
hb_reader_end(HbCellReader *reader)
{
	hb_cell_scan_end(reader->scan);
}
