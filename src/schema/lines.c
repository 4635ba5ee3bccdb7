/*
 * lines.c
 *		Writing the rows of a store.
 *
 * Invariant: the rows, and where one ends, depend only on the versions given,
 * so two tables with the same content have the same dump.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "schema/bytecodec.h"
#include "schema/csv.h"
#include "schema/escape.h"
#include "schema/keycodec.h"
#include "schema/lines.h"
#include "schema/rowkey.h"
#include "schema/textcodec.h"
#include "store/object.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

/* Enough for the names to cost nothing, and still within the processor's cache. */
#define FULL_BYTES 32768

/* Leaves room for the other columns and for the headers of a tuple in WAL. */
#define MAX_BYTES ((size_t) 1000 * 1024 * 1024)

const char *const hb_line_kinds[] = {
	[HB_VERSION_DELETE_ROW] = "delete_row",
	[HB_VERSION_DELETE_FAMILY] = "delete_family",
	[HB_VERSION_DELETE_COLUMN] = "delete_column",
	[HB_VERSION_DELETE_FAMILY_VERSION] = "delete_family_version",
	[HB_VERSION_DELETE_VERSION] = "delete_version",
	[HB_VERSION_PUT] = "put",
	[HB_VERSION_ROW] = "row",
	[HB_LINE_INSERT] = "insert",
	[HB_LINE_UPDATE] = "update",
	[HB_LINE_DELETE] = "delete",
};

struct HbLineWriter
{
	const HbSchema *schema;
	int flags;
	MemoryContext scratch; /* reset with each row of the store */
	HbTextCodec *codecs;   /* by field */
	HbTextCodec ts_codec;
	HbTextPin pin;
	HbSlice *names;
	Datum key_names;
	Datum cell_names;
	StringInfoData name;
	HbCell *cells; /* of the whole row that is being put together */

	StringInfoData lines; /* a varlena */
	HbSlice key;		  /* of the current line */

	/* What the line above had */
	int kind;
	int64 ts;
	StringInfoData above;			/* its key */
	HbCell parts[HB_MAX_KEY_PARTS]; /* of that; present if they can be repeated */
};

HbSlice *
hb_lines_names(const HbSchema *schema)
{
	const HbLayout *layout = &schema->layout;
	HbSlice *names = palloc(layout->ncolumns * sizeof(HbSlice));
	StringInfoData name;

	initStringInfo(&name);
	for (int c = 0; c < layout->ncolumns; c++)
	{
		const HbColumn *column = &layout->columns[c];

		resetStringInfo(&name);
		if (column->qualifier.data == NULL)
			appendStringInfo(&name, "%d",
							 schema->field_of[schema->columns[c].attnum - 1] + 1);
		else
			appendStringInfo(&name, "%s:", layout->families[column->family].name);
		if (column->qualifier.data != NULL && !column->wide)
			hb_escape_text(column->qualifier, &name);
		names[c] = hb_slice(pstrdup(name.data), name.len);
	}
	pfree(name.data);
	return names;
}

/* The spelling of the key belongs to no family that users know of. */
static inline bool
is_included(const HbLineWriter *writer, int family, int column)
{
	const HbLayout *layout = &writer->schema->layout;

	return !(writer->flags & HB_LINES_REPLICATED) || family < 0 ||
		   layout->families[family].replication_scope > 0 ||
		   (column >= 0 && layout->columns[column].qualifier.data == NULL);
}

/* Has the column a place of its own in the line of a whole row? */
static inline bool
is_listed(const HbLineWriter *writer, int column)
{
	const HbColumn *listed = &writer->schema->layout.columns[column];

	return listed->qualifier.data != NULL && !listed->wide &&
		   is_included(writer, listed->family, column);
}

static void
list_name(StringInfo list, HbSlice name)
{
	if (list->len > 0)
		appendStringInfoChar(list, ',');
	hb_csv_append(list, name);
}

static Datum
finish_list(StringInfo list)
{
	Datum result = hb_slice_datum(hb_buffer_slice(list));

	resetStringInfo(list);
	return result;
}

static void
describe_fields(HbLineWriter *writer)
{
	const HbSchema *schema = writer->schema;
	int nparts = schema->layout.nparts;

	for (int p = 0; p < nparts; p++)
	{
		const char *name = get_attname(schema->relid, schema->key[p].attnum, false);

		hb_text_codec_init(&writer->codecs[p], schema->key[p].type, -1);
		list_name(&writer->name, hb_string_slice(name));
	}
	writer->key_names = finish_list(&writer->name);

	for (int c = 0; c < schema->layout.ncolumns; c++)
	{
		hb_text_codec_init(&writer->codecs[nparts + c], schema->columns[c].type, -1);
		if (is_listed(writer, c))
			list_name(&writer->name, writer->names[c]);
	}
	writer->cell_names = finish_list(&writer->name);
}

HbLineWriter *
hb_lines_create(const HbSchema *schema, int flags)
{
	HbLineWriter *writer = palloc0(sizeof(HbLineWriter));

	writer->schema = schema;
	writer->flags = flags;
	writer->scratch = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw lines",
											ALLOCSET_DEFAULT_SIZES);
	writer->codecs = palloc(hb_layout_nfields(&schema->layout) * sizeof(HbTextCodec));
	writer->names = hb_lines_names(schema);
	writer->cells = palloc(schema->layout.ncolumns * sizeof(HbCell));
	hb_text_codec_init(&writer->ts_codec, TIMESTAMPTZOID, -1);
	initStringInfo(&writer->name);
	initStringInfo(&writer->above);
	initStringInfo(&writer->lines);
	describe_fields(writer);
	return writer;
}

static void
check_room(const HbLineWriter *writer, size_t len)
{
	if (unlikely(writer->lines.len + len > MAX_BYTES))
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row of table \"%s\" is too big to dump or replicate",
					   get_rel_name(writer->schema->relid)),
				errdetail("The cells and versions of key %s take over 1000 MB as text.",
						  hb_rowkey_describe(writer->schema, writer->key)),
				errhint("Use a physical backup or standby, or spread the values over several rows."));
}

static inline void
add_null(HbLineWriter *writer)
{
	*hb_csv_reserve(&writer->lines, 1) = ',';
	writer->lines.len++;
}

static inline void
add_text(HbLineWriter *writer, HbSlice text)
{
	check_room(writer, text.len);
	add_null(writer);
	hb_csv_append(&writer->lines, text);
}

static inline void
add_datum(HbLineWriter *writer, HbTextCodec *codec, Datum value)
{
	char *field = hb_csv_reserve(&writer->lines, 1 + HB_TEXT_BUFFER);
	int len = hb_text_format_word(codec, value, field + 1);

	field[0] = ',';
	if (len > 0)
		writer->lines.len += 1 + len;
	else
		add_text(writer, hb_text_format(codec, value, &writer->pin));
}

/* Beyond ASCII, even bytes that are text might not pass into another encoding. */
static void
add_member_value(HbLineWriter *writer, HbSlice bytes)
{
	StringInfo lines = &writer->lines;

	if (!hb_has_hex_prefix(bytes) && hb_is_ascii(bytes))
	{
		add_text(writer, bytes);
		return;
	}
	check_room(writer, 2 * (size_t) bytes.len);
	appendStringInfoString(lines, "," HB_HEX_PREFIX);
	hb_escape_hex(bytes, lines);
}

static inline void
add_value(HbLineWriter *writer, int column, const HbCell *cell)
{
	const HbSchema *schema = writer->schema;
	HbTextCodec *codec = &writer->codecs[schema->layout.nparts + column];

	if (schema->layout.columns[column].type == HB_NUMBER)
		add_datum(writer, codec,
				  hb_number_to_datum(schema->columns[column].codec->kind, cell->num));
	else if (schema->layout.columns[column].wide)
		add_member_value(writer, cell->bytes);
	else if (hb_text_is_verbatim(codec))
		add_text(writer, cell->bytes);
	else
		add_datum(writer, codec, hb_value_decode(schema->columns[column].codec, cell));
}

static inline void
add_cell(HbLineWriter *writer, int column, const HbCell *cell)
{
	if (cell->present)
		add_value(writer, column, cell);
	else
		add_null(writer);
}

/* The qualifier counts only in a wide column. */
static void
add_name(HbLineWriter *writer, int column, HbSlice qualifier)
{
	if (!writer->schema->layout.columns[column].wide)
	{
		add_text(writer, writer->names[column]);
		return;
	}
	resetStringInfo(&writer->name);
	appendStringInfoString(&writer->name, writer->names[column].data);
	if (hb_is_ascii(qualifier))
		hb_escape_text(qualifier, &writer->name);
	else
		hb_escape_binary(qualifier, &writer->name);
	add_text(writer, hb_buffer_slice(&writer->name));
}

static inline bool
repeats(const HbKeyPart *part, const HbCell *field, const HbCell *above)
{
	return above->present &&
		   (hb_part_type(part) == HB_NUMBER ? field->num == above->num :
											  hb_slice_equal(field->bytes, above->bytes));
}

static void
remember_key(HbLineWriter *writer, const HbCell *parts)
{
	const HbLayout *layout = &writer->schema->layout;
	char *copy = hb_csv_reserve(&writer->above, (int) writer->key.len);

	memcpy(copy, writer->key.data, writer->key.len);
	for (int p = 0; p < layout->nparts; p++)
	{
		writer->parts[p] = parts[p];
		if (hb_part_type(&layout->parts[p]) == HB_BYTES)
			writer->parts[p].bytes.data = copy + (parts[p].bytes.data - writer->key.data);
	}
}

/* The cells, if any, may have the key's parts as they were spelled. */
static void
add_key(HbLineWriter *writer, const HbCell *cells, bool terse)
{
	const HbSchema *schema = writer->schema;
	HbCell parts[HB_MAX_KEY_PARTS];

	hb_key_split(&schema->layout, writer->key, parts);
	for (int p = 0; p < schema->layout.nparts; p++)
	{
		const HbKeyAttr *attr = &schema->key[p];
		const HbKeyPart *part = &schema->layout.parts[p];

		if (cells && attr->exact_column >= 0 && cells[attr->exact_column].present)
		{
			add_value(writer, attr->exact_column, &cells[attr->exact_column]);
			parts[p].present = false;
		}
		else if (terse && repeats(part, &parts[p], &writer->parts[p]))
			add_null(writer);
		else
			add_datum(writer, &writer->codecs[p], hb_key_decode(attr, part, &parts[p]));
	}
	if (writer->flags & HB_LINES_TERSE)
		remember_key(writer, parts);
}

static void
start_line(HbLineWriter *writer, int kind, int64 ts, const HbCell *cells)
{
	bool terse = writer->lines.len > 0 && (writer->flags & HB_LINES_TERSE);

	CHECK_FOR_INTERRUPTS();
	if (writer->lines.len > 0)
		appendStringInfoCharMacro(&writer->lines, '\n');
	else
		appendStringInfoSpaces(&writer->lines, VARHDRSZ);

	if (!terse || kind != writer->kind)
		appendStringInfoString(&writer->lines, hb_line_kinds[kind]);
	if (terse && ts == writer->ts)
		add_null(writer);
	else
		add_datum(writer, &writer->ts_codec, Int64GetDatum(ts));
	writer->kind = kind;
	writer->ts = ts;
	add_key(writer, cells, terse);
}

/* Members may follow, each as a name and a value. */
static void
add_whole_row(HbLineWriter *writer, int kind, int64 ts, const HbCell *cells)
{
	start_line(writer, kind, ts, cells);
	for (int c = 0; c < writer->schema->layout.ncolumns; c++)
		if (is_listed(writer, c))
			add_cell(writer, c, &cells[c]);
}

static void
add_version(HbLineWriter *writer, const HbVersion *version)
{
	const HbLayout *layout = &writer->schema->layout;

	if (!is_included(writer, version->family, version->column))
		return;
	start_line(writer, version->kind, version->cell.ts, NULL);
	if (version->column >= 0)
		add_name(writer, version->column, version->qualifier);
	else if (version->family >= 0)
		add_text(writer, hb_string_slice(layout->families[version->family].name));
	if (version->kind == HB_VERSION_PUT)
		add_value(writer, version->column, &version->cell);
	if (version->ttl > 0)
		appendStringInfo(&writer->lines, "," INT64_FORMAT, version->ttl);
}

/* A key's versions, without its HB_VERSION_ROW. */
typedef struct Versions
{
	const HbVersion *items;
	int count;
	int64 ts;	/* of the row; HB_UNSTAMPED if it has none */
	int recent; /* from here on, puts can be moved to the end */
} Versions;

static inline bool
is_latest(const Versions *versions, int i)
{
	const HbVersion *put = &versions->items[i];

	return put->kind == HB_VERSION_PUT && put->cell.ts == versions->ts && put->ttl == 0;
}

/* Does it go in the row's line, which comes last, rather than in its own? */
static inline bool
goes_with_row(const Versions *versions, int i)
{
	const HbVersion *put = &versions->items[i];

	if (i < versions->recent || !is_latest(versions, i))
		return false;
	return i + 1 == versions->count || put[1].column != put->column ||
		   (put->qualifier.data && !hb_slice_equal(put[1].qualifier, put->qualifier));
}

static void
add_latest_members(HbLineWriter *writer, const Versions *versions)
{
	for (int i = versions->recent; i < versions->count; i++)
	{
		const HbVersion *put = &versions->items[i];

		CHECK_FOR_INTERRUPTS();
		if (!goes_with_row(versions, i) ||
			!writer->schema->layout.columns[put->column].wide ||
			!is_included(writer, put->family, put->column))
			continue;
		add_name(writer, put->column, put->qualifier);
		add_member_value(writer, put->cell.bytes);
	}
}

void
hb_lines_add_retained(HbLineWriter *writer, HbSlice key, const HbVersion *items, int count)
{
	const HbLayout *layout = &writer->schema->layout;
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);
	bool marked = count > 0 && items[count - 1].kind == HB_VERSION_ROW;
	Versions versions = {items, count - marked,
						 marked ? items[count - 1].cell.ts : HB_UNSTAMPED};

	writer->key = key;
	for (int c = 0; c < layout->ncolumns; c++)
		writer->cells[c].present = false;
	for (int i = 0; i < versions.count; i++)
		if (hb_is_broad_marker(&items[i]) ||
			((writer->flags & HB_LINES_UNSORTED) && !is_latest(&versions, i)))
			versions.recent = i + 1;

	for (int i = 0; i < versions.count; i++)
	{
		if (goes_with_row(&versions, i))
		{
			writer->cells[items[i].column] = items[i].cell;
			writer->cells[items[i].column].present = true;
		}
		else
			add_version(writer, &items[i]);
	}
	if (marked)
		add_whole_row(writer, HB_VERSION_ROW, versions.ts, writer->cells);
	if (marked && layout->has_wide)
		add_latest_members(writer, &versions);
	MemoryContextSwitchTo(caller);
}

void
hb_lines_add_version(HbLineWriter *writer, HbSlice key, const HbVersion *version)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);

	writer->key = key;
	if (version->kind == HB_VERSION_ROW)
		hb_lines_add_retained(writer, key, version, 1);
	else
		add_version(writer, version);
	MemoryContextSwitchTo(caller);
}

static void
add_changed_members(HbLineWriter *writer, int column, HbSlice before, HbSlice after)
{
	HbSlice qualifier;
	HbSlice value;

	while (hb_object_next_change(&before, &after, &qualifier, &value))
	{
		CHECK_FOR_INTERRUPTS();
		add_name(writer, column, qualifier);
		if (value.data != NULL)
			add_member_value(writer, value);
		else
			add_null(writer);
	}
}

/* An empty column is named too: it replaces that of a row that is in the way. */
static void
add_inserted_members(HbLineWriter *writer, int column, HbSlice object)
{
	if (object.len > 0)
	{
		add_changed_members(writer, column, hb_slice(NULL, 0), object);
		return;
	}
	add_name(writer, column, hb_slice("*", 1));
	add_null(writer);
}

void
hb_lines_add_insert(HbLineWriter *writer, HbSlice key, const HbCell *cells, int64 ts)
{
	const HbLayout *layout = &writer->schema->layout;
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);

	writer->key = key;
	add_whole_row(writer, HB_LINE_INSERT, ts, cells);
	for (int c = 0; c < layout->ncolumns && layout->has_wide; c++)
		if (layout->columns[c].wide && is_included(writer, layout->columns[c].family, c))
			add_inserted_members(writer, c, hb_object_of(cells, c));
	MemoryContextSwitchTo(caller);
}

void
hb_lines_add_update(HbLineWriter *writer, HbSlice key, const HbCell *before,
					const HbCell *after, const bool *changed, int64 ts)
{
	const HbLayout *layout = &writer->schema->layout;
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);

	writer->key = key;
	start_line(writer, HB_LINE_UPDATE, ts, NULL);
	for (int c = 0; c < layout->ncolumns; c++)
	{
		if ((changed != NULL && !changed[c]) ||
			!is_included(writer, layout->columns[c].family, c))
			continue;
		if (layout->columns[c].wide)
		{
			add_changed_members(writer, c, hb_object_of(before, c), hb_object_of(after, c));
			continue;
		}
		add_text(writer, writer->names[c]);
		add_cell(writer, c, &after[c]);
	}
	MemoryContextSwitchTo(caller);
}

void
hb_lines_add_delete(HbLineWriter *writer, HbSlice key, int64 ts)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);

	writer->key = key;
	start_line(writer, HB_LINE_DELETE, ts, NULL);
	MemoryContextSwitchTo(caller);
}

void
hb_lines_pause(HbLineWriter *writer)
{
	hb_text_release(&writer->pin);
}

bool
hb_lines_full(const HbLineWriter *writer)
{
	return writer->lines.len >= FULL_BYTES;
}

bool
hb_lines_finish(HbLineWriter *writer, const char *action, Datum values[HB_STORE_NATTS])
{
	MemoryContext caller;

	hb_lines_pause(writer);
	if (writer->lines.len == 0)
		return false;
	MemoryContextReset(writer->scratch);
	caller = MemoryContextSwitchTo(writer->scratch);
	SET_VARSIZE(writer->lines.data, writer->lines.len);
	values[HB_STORE_ACTION] = CStringGetTextDatum(action);
	values[HB_STORE_ROWKEY] = writer->key_names;
	values[HB_STORE_CELLS] = writer->cell_names;
	values[HB_STORE_LINES] = PointerGetDatum(writer->lines.data);
	writer->lines.len = 0;
	MemoryContextSwitchTo(caller);
	return true;
}

void
hb_lines_discard(HbLineWriter *writer)
{
	MemoryContextReset(writer->scratch);
	writer->lines.len = 0;
}
