/*
 * hfile_row.c
 *		The cells of HFiles as rows of a table.
 *
 * Keys and values are as HBase's clients write them (schema/bytecodec.h).  The
 * table's own keys are encoded for order and may be salted, so rows need not
 * come out in its order.
 */
#include "postgres.h"

#include "api/call.h"
#include "api/hfile_judge.h"
#include "api/hfile_row.h"
#include "miscadmin.h"
#include "region/derive.h"
#include "schema/keycodec.h"
#include "schema/ttlcheck.h"
#include "schema/tuple.h"
#include "schema/valuecodec.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

typedef struct Column
{
	HbBytesCodec codec;
	int successor; /* the column whose cell last came after this one's */
	bool may_put;
	bool may_expire;
} Column;

/* A version, as it waits for the rest of its row. */
typedef struct Pending
{
	HbVersion version;
	int64 sequence;
	int position;
} Pending;

struct HbFileRows
{
	const HbRelation *hrel;
	const HbLayout *layout;
	HbFileRowOptions options;
	HbFileMerge *merge;
	TimestampTz now;
	int64 count;
	HbBytesCodec key_codecs[HB_MAX_KEY_PARTS];
	Column *columns;
	int *wide; /* by family: its wide column, or -1 */

	/* Where the merge is */
	const HbMergedCell *next; /* NULL at the end */
	const HbMergedCell *blamed;
	StringInfoData name; /* the row's key in the files */
	int family;
	StringInfoData qualifier;
	int column; /* or -1 if the table has none for it */
	int last_column;
	int64 ts;
	HbJudge judge;

	/* The row */
	bool in_row;
	Pending *pending;
	int max_pending;
	uint64 bytes;
	Datum *values;
	bool *isnull;
	StringInfoData key;
	HbFileRow row;
};

HbFileRows *
hb_file_rows_begin(const HbRelation *hrel, HbFileMerge *merge, HbFileRowOptions options)
{
	const HbSchema *schema = hrel->schema;
	const HbLayout *layout = &schema->layout;
	HbFileRows *rows = palloc(sizeof(HbFileRows));

	*rows = (HbFileRows){hrel, layout, options, merge, GetCurrentTimestamp()};
	for (int i = 0; i < layout->nparts; i++)
	{
		Form_pg_attribute attr =
			TupleDescAttr(RelationGetDescr(hrel->rel), schema->key[i].attnum - 1);

		rows->key_codecs[i] = hb_bytes_codec(attr->atttypid, attr->atttypmod, false);
	}
	rows->columns = palloc(layout->ncolumns * sizeof(Column));
	for (int i = 0; i < layout->ncolumns; i++)
		rows->columns[i] = (Column){hb_call_codec(hrel, i), -1};
	rows->wide = palloc(layout->nfamilies * sizeof(int));
	for (int i = 0; i < layout->nfamilies; i++)
		rows->wide[i] = hb_layout_find_wide(layout, i);

	rows->last_column = -1;
	initStringInfo(&rows->name);
	initStringInfo(&rows->qualifier);
	initStringInfo(&rows->key);
	hb_judge_init(&rows->judge, hb_ts_to_millis(rows->now));
	rows->pending = palloc(0);
	rows->values = palloc0(schema->natts * sizeof(Datum));
	rows->isnull = palloc0(schema->natts * sizeof(bool));
	rows->next = hb_file_merge_next(merge);
	return rows;
}

static void
set_contents(StringInfo buffer, HbSlice bytes)
{
	buffer->len = 0;
	if (unlikely(bytes.len >= (uint32) buffer->maxlen))
		enlargeStringInfo(buffer, (int) bytes.len);
	memcpy(buffer->data, bytes.data, bytes.len);
	buffer->len = (int) bytes.len;
}

static void
refuse_disorder(void)
{
	ereport(ERROR,
			errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("the cells of an HFile are out of order"),
			errdetail("Rows and qualifiers must ascend as bytes, and timestamps descend."));
}

/* A part that is not the last has the width of its type, or ends at a zero byte. */
static HbSlice
take_key_part(HbFileRows *rows, int part, HbSlice *rest)
{
	int width = hb_bytes_width(&rows->key_codecs[part]);
	const char *zero = width == 0 ? memchr(rest->data, '\0', rest->len) : NULL;
	HbSlice bytes = hb_slice(rest->data, zero ? zero - rest->data : width);
	uint32 taken = bytes.len + (zero != NULL);

	if (taken == 0 || taken > rest->len)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("row key does not divide into the key columns of table \"%s\"",
					   RelationGetRelationName(rows->hrel->rel)),
				errdetail("Each part but the last must have its type's width, or end with a zero byte."),
				errhint("Load a table whose key is one bytea column, and convert its rows with INSERT ... SELECT."));
	*rest = hb_slice(rest->data + taken, rest->len - taken);
	return bytes;
}

static void
convert_key(HbFileRows *rows)
{
	const HbSchema *schema = rows->hrel->schema;
	HbSlice rest = hb_buffer_slice(&rows->name);

	for (int i = 0; i < schema->layout.nparts; i++)
	{
		const HbKeyAttr *attr = &schema->key[i];
		HbSlice bytes =
			i < schema->layout.nparts - 1 ? take_key_part(rows, i, &rest) : rest;
		Datum value = hb_bytes_to_datum(&rows->key_codecs[i], bytes);

		if (attr->exact_column >= 0 && hb_key_is_inexact(attr, value))
			ereport(ERROR,
					errcode(ERRCODE_DATA_EXCEPTION),
					errmsg("key column \"%s\" would not give its value back exactly",
						   get_attname(schema->relid, attr->attnum, false)),
					errhint("Declare the column's scale or length, or make it text or bytea."));
		rows->values[attr->attnum - 1] = value;
	}
	hb_tuple_to_key(rows->hrel, rows->values, rows->isnull, &rows->key);
	rows->row.key = hb_buffer_slice(&rows->key);
}

/* Rows tend to have the same cells, so first try what came next the last time. */
static int
find_column(HbFileRows *rows, HbSlice qualifier)
{
	int column = rows->last_column < 0 ? -1 : rows->columns[rows->last_column].successor;

	if (column < 0 || rows->layout->columns[column].family != rows->family ||
		!hb_slice_equal(rows->layout->columns[column].qualifier, qualifier))
		column = hb_layout_find_column(rows->layout, rows->family, qualifier);
	if (column < 0)
		return rows->wide[rows->family];
	if (rows->last_column >= 0)
		rows->columns[rows->last_column].successor = column;
	return rows->last_column = column;
}

static void
start_cell(HbFileRows *rows)
{
	HbSlice qualifier = rows->next->cell->qualifier;

	if (rows->next->family != rows->family)
	{
		rows->family = rows->next->family;
		hb_judge_start_family(&rows->judge, &rows->layout->families[rows->family]);
	}
	hb_judge_start_cell(&rows->judge);
	set_contents(&rows->qualifier, qualifier);
	rows->column = find_column(rows, qualifier);
	rows->ts = PG_INT64_MAX;
}

static TimestampTz
convert_ts(const HbFileRows *rows, int64 ts)
{
	if (ts == HB_HFILE_LATEST)
		return rows->now;
	if (ts < 0 || ts > HB_LATEST_MILLIS)
		ereport(ERROR,
				errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("a cell's timestamp must be in the years 1970 to 9999"),
				errdetail("This one is %lld milliseconds from 1970.", (long long) ts));
	return hb_ts_from_millis(ts);
}

/* One that outlasts all timestamps is none. */
static int64
convert_ttl(HbFileRows *rows, int64 ttl)
{
	Column *column = &rows->columns[rows->column];

	if (ttl > HB_LATEST_MILLIS)
		return 0;
	if (!column->may_expire)
	{
		if (hb_layout_has_indexes(rows->layout))
			hb_derive_refuse_transient();
		hb_ttl_check_cell(rows->hrel->rel, rows->hrel->schema, rows->column);
		column->may_expire = true;
	}
	return ttl > 0 ? ttl * HB_TS_PER_MILLI : 1;
}

static void
convert_put(HbFileRows *rows, const HbHFileCell *put, HbVersion *version)
{
	Column *column = &rows->columns[rows->column];
	bool wide = rows->layout->columns[rows->column].wide;

	if (unlikely(!column->may_put))
	{
		hb_call_refuse_generated(rows->hrel, version);
		column->may_put = true;
	}
	version->cell.present = true;
	version->ttl = convert_ttl(rows, put->ttl);
	if (wide)
		version->cell.bytes = hb_slice_copy(put->value);
	else
		hb_value_encode(rows->hrel->schema->columns[rows->column].codec,
						hb_bytes_to_datum(&column->codec, put->value), &version->cell);
	rows->row.plain &= !wide && version->ttl == 0;
}

static Pending *
new_pending(HbFileRows *rows, const HbHFileCell *cell)
{
	int position = rows->row.nversions++;

	rows->bytes +=
		sizeof(Pending) + sizeof(HbVersion) + cell->qualifier.len + cell->value.len;
	if (unlikely(rows->bytes > HB_MAX_ROW_BYTES))
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot load a row that takes more than %d bytes", HB_MAX_ROW_BYTES),
				errhint("Load it into a table without constraints, triggers or keep_deleted_cells."));
	if (unlikely(position == rows->max_pending))
	{
		rows->max_pending = position + position / 2 + 16;
		rows->pending = repalloc(rows->pending, rows->max_pending * sizeof(Pending));
	}
	rows->pending[position].sequence = rows->next->sequence;
	rows->pending[position].position = position;
	return &rows->pending[position];
}

static void
add_version(HbFileRows *rows, const HbHFileCell *cell, TimestampTz ts)
{
	static const HbVersionKind kinds[] = {
		[HB_HFILE_PUT] = HB_VERSION_PUT,
		[HB_HFILE_DELETE] = HB_VERSION_DELETE_VERSION,
		[HB_HFILE_DELETE_FAMILY_VERSION] = HB_VERSION_DELETE_FAMILY_VERSION,
		[HB_HFILE_DELETE_COLUMN] = HB_VERSION_DELETE_COLUMN,
		[HB_HFILE_DELETE_FAMILY] = HB_VERSION_DELETE_FAMILY,
	};
	bool broad = cell->type == HB_HFILE_DELETE_FAMILY ||
				 cell->type == HB_HFILE_DELETE_FAMILY_VERSION;
	HbVersion *version;

	if (broad && cell->qualifier.len > 0)
		refuse_disorder();
	if (!broad && rows->column < 0)
	{
		if (cell->type == HB_HFILE_PUT)
			hb_call_refuse_unmapped(rows->hrel, rows->family, cell->qualifier);
		return;
	}

	version = &new_pending(rows, cell)->version;
	*version = (HbVersion){kinds[cell->type], rows->family, -1, {"", 0}, .cell.ts = ts};
	if (!broad)
	{
		version->column = rows->column;
		version->qualifier = rows->layout->columns[rows->column].qualifier;
		if (rows->layout->columns[rows->column].wide)
		{
			hb_wide_check_qualifier(cell->qualifier);
			version->qualifier = hb_slice_copy(cell->qualifier);
		}
	}
	if (cell->type == HB_HFILE_PUT)
		convert_put(rows, cell, version);
	else
		rows->row.has_markers = true;
}

static void
take_cell(HbFileRows *rows)
{
	const HbHFileCell *cell = rows->next->cell;
	TimestampTz ts = convert_ts(rows, cell->ts);

	if (cell->ts > rows->ts)
		refuse_disorder();
	rows->ts = cell->ts;
	if (rows->options.by_sequence || hb_judge_keeps(&rows->judge, cell))
		add_version(rows, cell, ts);
	rows->count++;
}

/* A marker that is written before a put hides nothing that the judge has kept. */
static bool
may_divide(const HbFileRows *rows)
{
	return !rows->options.whole && !rows->options.by_sequence &&
		   rows->layout->families[rows->family].keep_deleted == HB_KEEP_NONE;
}

/* The next cell's place against the last one's.  Notes if it is of the same row. */
static int
compare_next(HbFileRows *rows)
{
	const HbMergedCell *next = rows->next;
	int order = next ? hb_slice_compare(next->cell->row, hb_buffer_slice(&rows->name)) : 1;

	rows->in_row = order == 0;
	if (!rows->in_row)
		return order;
	if (next->family != rows->family)
		return next->family - rows->family;
	return hb_slice_compare(next->cell->qualifier, hb_buffer_slice(&rows->qualifier));
}

/* Take cells until the row ends, or until enough are there to make a part. */
static void
gather(HbFileRows *rows)
{
	uint64 enough = Min((uint64) hb_write_buffer * 1024, HB_MAX_ROW_BYTES / 2);

	for (bool new_cell = true;;)
	{
		int order;

		CHECK_FOR_INTERRUPTS();
		if (new_cell)
			start_cell(rows);
		take_cell(rows);
		/* An error in reading on is not this cell's fault. */
		rows->blamed = NULL;
		rows->blamed = rows->next = hb_file_merge_next(rows->merge);

		order = compare_next(rows);
		if (order < 0)
			refuse_disorder();
		new_cell = order > 0;
		if (!rows->in_row || (new_cell && rows->bytes > enough && may_divide(rows)))
			return;
	}
}

/* Of one sequence ID, a marker comes after the puts that it covers. */
static int
compare_sequences(const void *a, const void *b)
{
	const Pending *x = a;
	const Pending *y = b;

	if (x->sequence != y->sequence)
		return x->sequence > y->sequence ? -1 : 1;
	return x->position - y->position;
}

/* Such a marker covers only cells that the table has, and frees their places. */
static bool
goes_first(const HbFileRows *rows, const HbVersion *version)
{
	return version->kind != HB_VERSION_PUT && !rows->options.by_sequence &&
		   rows->layout->families[version->family].keep_deleted == HB_KEEP_NONE;
}

/* HBase's order, reversed, is one in which the cells could have been written. */
static void
arrange(HbFileRows *rows)
{
	HbFileRow *row = &rows->row;
	HbVersion *out = row->versions = palloc(row->nversions * sizeof(HbVersion));

	if (rows->options.by_sequence)
		qsort(rows->pending, row->nversions, sizeof(Pending), compare_sequences);
	for (int i = row->nversions - 1; i >= 0 && row->has_markers; i--)
		if (goes_first(rows, &rows->pending[i].version))
			*out++ = rows->pending[i].version;
	for (int i = row->nversions - 1; i >= 0; i--)
		if (!goes_first(rows, &rows->pending[i].version))
			*out++ = rows->pending[i].version;
	row->plain &= !row->has_markers;
}

HbFileRow *
hb_file_rows_next(HbFileRows *rows)
{
	while (rows->next != NULL)
	{
		rows->row =
			(HbFileRow){.key = rows->row.key, .plain = true, .continued = rows->in_row};
		rows->bytes = 0;
		rows->blamed = rows->next;
		if (!rows->in_row)
		{
			set_contents(&rows->name, rows->next->cell->row);
			rows->family = -1;
		}
		gather(rows);
		rows->blamed = NULL;
		if (rows->row.nversions == 0)
			continue;
		if (!rows->row.continued)
			convert_key(rows);
		arrange(rows);
		return &rows->row;
	}
	return NULL;
}

int64
hb_file_rows_count(const HbFileRows *rows)
{
	return rows->count;
}

void
hb_file_rows_describe(void *arg)
{
	const HbFileRows *rows = arg;
	const HbMergedCell *at = rows->blamed;

	if (at != NULL)
		errcontext("cell \"%s:%s\" of row \"%s\" in HFile \"%s\"",
				   rows->layout->families[at->family].name,
				   hb_call_printable(at->cell->qualifier), hb_call_printable(at->cell->row),
				   at->path);
	else
		errcontext("loading HFiles, at row \"%s\"",
				   hb_call_printable(hb_buffer_slice(&rows->name)));
}
