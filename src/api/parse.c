/*
 * parse.c
 *		Reading a row of a store into the writes that it holds.
 *
 * The input is anyone's text.  Whatever passes is a series of writes that the
 * engine could have been given: whole keys, cells that the table has, values
 * of their types, and finite timestamps.
 */
#include "postgres.h"

#include "access/xact.h"
#include "api/call.h"
#include "api/parse.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "miscadmin.h"
#include "schema/csv.h"
#include "schema/escape.h"
#include "schema/keycodec.h"
#include "schema/textcodec.h"
#include "schema/tuple.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

/*
 * Each write to a row is stamped later than the last, so a row loaded at the
 * end of time could be updated beyond it, and then never be restored.  This
 * reaches past the year 9999, where hbase.put stops.
 */
#define MAX_LEAD (USECS_PER_SEC * SECS_PER_YEAR * 8000)

struct HbParser
{
	const HbRelation *hrel;
	const HbLayout *layout;
	HbTextCodec *codecs; /* by attnum - 1 */
	HbTextCodec ts_codec;
	HbSlice *names;	 /* per column */
	int last_column; /* the one named last */
	StringInfoData key;

	/* For one row of the store */
	HbTextPin pin;
	HbCsvReader csv;
	List *listed; /* an HbVersion for each name in "cells" */
	HbParsedRow row;
	int max_writes;
	HbVersion *versions; /* of all writes, end to end */
	int nversions;
	int max_versions;

	/* The current line, whose empty fields keep what the one above had */
	int line;
	int kind;
	int64 ts;
	Datum *values; /* the key's, by attnum - 1 */
	bool *isnull;
	int *given; /* per column, the last line that had a value for it */
	bool has_members;
};

static void malformed(const HbParser *parser, const char *detail) pg_attribute_noreturn();

static void
malformed(const HbParser *parser, const char *detail)
{
	ereport(ERROR,
			errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("malformed row for store \"%s\"",
				   RelationGetRelationName(parser->hrel->table.store)),
			errdetail_internal("%s", detail),
			errhint("A store takes rows as pg_dump writes them. Insert other rows into foreign table \"%s\".",
					RelationGetRelationName(parser->hrel->rel)));
}

static void
report_line(void *arg)
{
	const HbParser *parser = arg;

	if (parser->line > 0)
		errcontext("line %d of a row for store \"%s\"", parser->line,
				   RelationGetRelationName(parser->hrel->table.store));
}

HbParser *
hb_parser_create(const HbRelation *hrel)
{
	const HbSchema *schema = hrel->schema;
	HbParser *parser = palloc0(sizeof(HbParser));

	parser->hrel = hrel;
	parser->layout = &schema->layout;
	parser->codecs = palloc(schema->natts * sizeof(HbTextCodec));
	for (int i = 0; i < schema->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(hrel->rel), i);
		int32 typmod = attr->atttypmod;
		Oid type;

		if (schema->field_of[i] < 0)
			continue;
		type = getBaseTypeAndTypmod(attr->atttypid, &typmod);
		hb_text_codec_init(&parser->codecs[i], type, typmod);
	}
	hb_text_codec_init(&parser->ts_codec, TIMESTAMPTZOID, -1);
	parser->names = hb_lines_names(schema);
	parser->values = palloc(schema->natts * sizeof(Datum));
	parser->isnull = palloc(schema->natts * sizeof(bool));
	parser->given = palloc(schema->layout.ncolumns * sizeof(int));
	initStringInfo(&parser->key);
	return parser;
}

static const char *
as_string(HbSlice text)
{
	return hb_slice_copy(text).data;
}

static inline HbSlice
next_field(HbParser *parser)
{
	HbSlice field;

	if (!parser->csv.more)
		malformed(parser, "The line has too few fields.");
	if (!hb_csv_next_field(&parser->csv, &field))
		malformed(parser, "A quote is out of place, or not closed.");
	return field;
}

static HbSlice
required_field(HbParser *parser)
{
	HbSlice field = next_field(parser);

	if (field.data == NULL)
		malformed(parser, "A name or a value is missing.");
	return field;
}

/* -1 if there is none. */
static int
find_family(const HbLayout *layout, HbSlice name)
{
	int family = layout->nfamilies;

	while (--family >= 0)
		if (hb_slice_is(name, layout->families[family].name))
			break;
	return family;
}

static void refuse_cell(const HbParser *parser, HbSlice name) pg_attribute_noreturn();

static void
refuse_cell(const HbParser *parser, HbSlice name)
{
	ereport(ERROR,
			errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("no column of foreign table \"%s\" holds cell \"%s\"",
				   RelationGetRelationName(parser->hrel->rel), as_string(name)),
			errhint("A cell's name is \"family:qualifier\". Add a column with that family and qualifier."));
}

/* For a name that is not a column's, at least as we would spell it. */
static HbVersion
find_qualifier(HbParser *parser, HbSlice name, HbVersionKind kind)
{
	const HbLayout *layout = parser->layout;
	const char *colon = memchr(name.data, ':', name.len);
	int family = colon ? find_family(layout, hb_slice(name.data, colon - name.data)) : -1;

	if (family >= 0)
	{
		HbSlice qualifier =
			hb_unescape(hb_to_utf8(hb_slice(colon + 1, name.data + name.len - colon - 1)));
		int column = hb_layout_find_column(layout, family, qualifier);

		hb_wide_check_qualifier(qualifier);
		if (column < 0)
			column = hb_layout_find_wide(layout, family);
		if (column >= 0)
			return (HbVersion){kind, family, column, qualifier, .cell.ts = parser->ts};
	}
	refuse_cell(parser, name);
}

/* Names come in the columns' order, so the search starts where it last ended. */
static HbVersion
find_name(HbParser *parser, HbSlice name, HbVersionKind kind)
{
	const HbLayout *layout = parser->layout;

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < layout->ncolumns; i++)
	{
		int c = parser->last_column =
			parser->last_column + 1 < layout->ncolumns ? parser->last_column + 1 : 0;

		if (!layout->columns[c].wide && hb_slice_equal(parser->names[c], name))
			return hb_column_version(layout, kind, c, parser->ts);
	}
	return find_qualifier(parser, name, kind);
}

static inline HbVersion *
add_version(HbParser *parser, const HbVersion *version)
{
	HbVersion *added;

	if (parser->nversions == parser->max_versions)
	{
		parser->max_versions *= 2;
		parser->versions =
			repalloc_huge(parser->versions, parser->max_versions * sizeof(HbVersion));
	}
	added = &parser->versions[parser->nversions++];
	*added = *version;
	added->cell.ts = parser->ts;
	return added;
}

static HbSlice
parse_member_value(HbSlice text)
{
	char *bytes;

	if (!hb_has_hex_prefix(text))
		return hb_to_utf8(text);
	bytes = palloc(text.len / 2);
	return hb_slice(bytes, hex_decode(text.data + HB_HEX_PREFIX_LENGTH,
									  text.len - HB_HEX_PREFIX_LENGTH, bytes));
}

/* A part of the key as it was spelled is read instead of the key, so has to equal it. */
static void
check_exact_part(HbParser *parser, int column, Datum value)
{
	Datum *part = &parser->values[parser->hrel->schema->columns[column].attnum - 1];
	Datum given = *part;
	StringInfoData key;

	initStringInfo(&key);
	*part = value;
	hb_tuple_to_key(parser->hrel, parser->values, parser->isnull, &key);
	*part = given;
	if (!hb_slice_equal(hb_buffer_slice(&key),
						hb_buffer_slice(&parser->key)))
		malformed(parser, psprintf("The value for part %s of the key differs from the key.",
								   parser->names[column].data));
	pfree(key.data);
}

/* Has the column taken over a cell that the sender still has in a wide one? */
static inline bool
is_taken_over(const HbParser *parser, const HbVersion *put)
{
	return parser->layout->has_wide && !parser->row.listed[put->column] &&
		   put->qualifier.data != NULL &&
		   hb_layout_find_wide(parser->layout, put->family) >= 0;
}

static void
parse_value(HbParser *parser, HbVersion *put, HbSlice text)
{
	const HbColumnAttr *column = &parser->hrel->schema->columns[put->column];
	HbTextCodec *codec = &parser->codecs[column->attnum - 1];
	Datum value;

	put->cell.present = true;
	if (parser->layout->columns[put->column].wide)
		put->cell.bytes = parse_member_value(text);
	else if (is_taken_over(parser, put))
		hb_call_set_value(parser->hrel, put, parse_member_value(text));
	else if (hb_text_is_verbatim(codec) && column->qualifier != NULL)
		put->cell.bytes = text;
	else
	{
		value = hb_text_parse(codec, text, &parser->pin);
		hb_value_encode(column->codec, value, &put->cell);
		if (column->qualifier == NULL)
			check_exact_part(parser, put->column, value);
	}
}

/* The next field is the value of this cell, in a line that may have many. */
static void
parse_cell(HbParser *parser, const HbVersion *cell)
{
	HbSlice text = next_field(parser);

	if (parser->given[cell->column] == parser->line &&
		!parser->layout->columns[cell->column].wide)
		malformed(parser, psprintf("Cell \"%s\" is given twice.",
								   parser->names[cell->column].data));
	parser->given[cell->column] = parser->line;
	if (parser->layout->columns[cell->column].wide)
	{
		parser->has_members = true;
		parser->row.listed[cell->column] |= parser->kind == HB_LINE_INSERT;
	}
	if (text.data != NULL)
		parse_value(parser, add_version(parser, cell), text);
	else if (parser->kind == HB_LINE_UPDATE)
		add_version(parser, cell)->kind = HB_VERSION_DELETE_COLUMN;
}

static void
parse_pairs(HbParser *parser)
{
	while (parser->csv.more)
	{
		HbVersion cell = find_name(parser, required_field(parser), HB_VERSION_PUT);

		parse_cell(parser, &cell);
	}
}

/* Keep the parts of the key as they were given, where the key alone would not. */
static void
add_exact_parts(HbParser *parser)
{
	const HbSchema *schema = parser->hrel->schema;

	for (const HbKeyAttr *attr = schema->key; attr < schema->key + schema->layout.nparts;
		 attr++)
	{
		Datum value = parser->values[attr->attnum - 1];
		HbVersion put;

		if (attr->exact_column < 0)
			continue;
		parser->given[attr->exact_column] = parser->line;
		if (!hb_key_is_inexact(attr, value))
			continue;
		put = hb_column_version(parser->layout, HB_VERSION_PUT, attr->exact_column, 0);
		put.cell.present = true;
		hb_value_encode(schema->columns[attr->exact_column].codec, value, &put.cell);
		add_version(parser, &put);
	}
}

static void
parse_whole_row(HbParser *parser)
{
	HbVersion marker = hb_row_version(HB_VERSION_ROW, parser->ts);
	ListCell *cell;

	add_exact_parts(parser);
	foreach(cell, parser->listed)
		parse_cell(parser, lfirst(cell));
	parse_pairs(parser);
	if (parser->kind == HB_VERSION_ROW)
		add_version(parser, &marker);
}

static int64
parse_ttl(HbParser *parser)
{
	int64 ttl = pg_strtoint64(as_string(required_field(parser)));

	if (ttl <= 0)
		malformed(parser, "A time to live must be a positive number of microseconds.");
	return ttl;
}

/* A put or a marker. */
static void
parse_version(HbParser *parser, HbVersionKind kind)
{
	HbVersion version = hb_row_version(kind, parser->ts);

	if (kind == HB_VERSION_DELETE_FAMILY || kind == HB_VERSION_DELETE_FAMILY_VERSION)
	{
		HbSlice name = required_field(parser);

		version.family = find_family(parser->layout, name);
		if (version.family < 0)
			malformed(parser, psprintf("The table has no family \"%s\".", as_string(name)));
	}
	else if (kind != HB_VERSION_DELETE_ROW)
		version = find_name(parser, required_field(parser), kind);

	if (kind == HB_VERSION_PUT)
		parse_value(parser, &version, required_field(parser));
	if (kind == HB_VERSION_PUT && parser->csv.more)
		version.ttl = parse_ttl(parser);
	add_version(parser, &version);
}

/* False for an empty field, which repeats the line above. */
static inline bool
next_leading_field(HbParser *parser, HbSlice *field)
{
	*field = next_field(parser);
	if (field->data == NULL && parser->line == 1)
		malformed(parser, "The first line must have its kind, timestamp and key in full.");
	return field->data != NULL;
}

static int
parse_kind(HbParser *parser, HbSlice name)
{
	int kind = HB_NLINE_KINDS - 1;

	while (kind >= 0 && !hb_slice_is(name, hb_line_kinds[kind]))
		kind--;
	if (kind < 0)
		malformed(
			parser,
			psprintf("\"%s\" is not a kind of line that this version of hbase_fdw knows.",
					 as_string(name)));
	if (kind > HB_VERSION_ROW && !parser->row.change)
		malformed(parser, psprintf("A line of kind \"%s\" is not for a load.",
								   hb_line_kinds[kind]));
	return kind;
}

static int64
parse_timestamp(HbParser *parser, HbSlice text)
{
	TimestampTz ts =
		DatumGetTimestampTz(hb_text_parse(&parser->ts_codec, text, &parser->pin));

	if (TIMESTAMP_NOT_FINITE(ts) || ts > GetCurrentStatementStartTimestamp() + MAX_LEAD)
		malformed(parser, "Timestamps must be finite, and at most 8000 years from now.");
	return ts;
}

static void
parse_leading_fields(HbParser *parser)
{
	const HbSchema *schema = parser->hrel->schema;
	HbSlice field;

	if (next_leading_field(parser, &field))
		parser->kind = parse_kind(parser, field);
	if (next_leading_field(parser, &field))
		parser->ts = parse_timestamp(parser, field);
	for (int p = 0; p < schema->layout.nparts; p++)
	{
		int i = schema->key[p].attnum - 1;

		if (next_leading_field(parser, &field))
			parser->values[i] = hb_text_parse(&parser->codecs[i], field, &parser->pin);
		parser->isnull[i] = false;
	}
	hb_tuple_to_key(parser->hrel, parser->values, parser->isnull, &parser->key);
}

/* Puts and markers of one key go together, and with the "row" that ends them. */
static HbKeyWrite *
write_for_line(HbParser *parser)
{
	HbParsedRow *row = &parser->row;
	HbSlice key = hb_buffer_slice(&parser->key);
	HbKeyWrite *write = row->nwrites > 0 ? &row->writes[row->nwrites - 1] : NULL;

	if (write && write->kind < HB_VERSION_ROW && parser->kind <= HB_VERSION_ROW &&
		hb_slice_equal(write->key, key))
		return write;
	if (row->nwrites == parser->max_writes)
	{
		parser->max_writes *= 2;
		row->writes = repalloc_huge(row->writes, parser->max_writes * sizeof(HbKeyWrite));
	}
	write = &row->writes[row->nwrites++];
	*write = (HbKeyWrite){.key = hb_slice_copy(key)};
	return write;
}

static void
parse_line(HbParser *parser)
{
	int first = parser->nversions;
	HbKeyWrite *write;

	CHECK_FOR_INTERRUPTS();
	parser->line++;
	parser->has_members = false;
	parse_leading_fields(parser);
	if (parser->kind == HB_VERSION_ROW || parser->kind == HB_LINE_INSERT)
		parse_whole_row(parser);
	else if (parser->kind == HB_LINE_UPDATE)
		parse_pairs(parser);
	else if (parser->kind != HB_LINE_DELETE)
		parse_version(parser, parser->kind);
	if (parser->csv.more)
		malformed(parser, "The line has too many fields.");

	write = write_for_line(parser);
	write->kind = parser->kind;
	write->ts = parser->ts;
	write->plain = write->nversions == 0 && !parser->has_members;
	write->nversions += parser->nversions - first;
}

/* NULL is as good as empty. */
static HbSlice
column_text(TupleTableSlot *slot, HbStoreColumn column)
{
	return slot->tts_isnull[column] ? hb_slice("", 0) :
									  hb_varlena_payload(slot->tts_values[column]);
}

static void
start_list(HbParser *parser, HbSlice text)
{
	parser->csv = hb_csv_reader(text);
	(void) hb_csv_next_line(&parser->csv);
}

static void
end_list(HbParser *parser)
{
	if (hb_csv_next_line(&parser->csv))
		malformed(parser, "\"rowkey\" and \"cells\" must each be one line.");
}

/* Keys of the same types may yet have their columns in another order. */
static void
check_key_names(HbParser *parser, HbSlice names)
{
	const HbRelation *hrel = parser->hrel;
	bool same = true;

	start_list(parser, names);
	for (int p = 0; p < parser->layout->nparts && same; p++)
		same = parser->csv.more &&
			   hb_slice_is(required_field(parser),
						   NameStr(TupleDescAttr(RelationGetDescr(hrel->rel),
												 hrel->schema->key[p].attnum - 1)
									   ->attname));
	if (!same || parser->csv.more)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
				errmsg("row key of foreign table \"%s\" is not (%s)",
					   RelationGetRelationName(hrel->rel), as_string(names)),
				errhint("Give the table's key the same columns, by name and in order, as that of the table that the rows are from."));
	end_list(parser);
}

static void
parse_cell_names(HbParser *parser, HbSlice names)
{
	parser->listed = NIL;
	parser->row.listed = palloc0(parser->layout->ncolumns * sizeof(bool));
	start_list(parser, names);
	while (parser->csv.more)
	{
		HbVersion *cell = palloc(sizeof(HbVersion));
		HbSlice name = required_field(parser);

		/* A wide column wants bytes, which only the sender's type could give. */
		*cell = find_name(parser, name, HB_VERSION_PUT);
		if (parser->layout->columns[cell->column].wide)
			refuse_cell(parser, name);
		parser->listed = lappend(parser->listed, cell);
		parser->row.listed[cell->column] = true;
	}
	end_list(parser);
}

static void
start_row(HbParser *parser, TupleTableSlot *slot)
{
	HbSlice action = column_text(slot, HB_STORE_ACTION);

	parser->row = (HbParsedRow){.change = hb_slice_is(action, HB_ACTION_CHANGE),
								.fill = hb_slice_is(action, HB_ACTION_FILL)};
	if (!parser->row.change && !parser->row.fill && !hb_slice_is(action, HB_ACTION_LOAD))
		malformed(parser, "\"action\" must be \"load\", \"fill\" or \"change\".");
	check_key_names(parser, column_text(slot, HB_STORE_ROWKEY));
	parse_cell_names(parser, column_text(slot, HB_STORE_CELLS));

	parser->line = parser->nversions = 0;
	parser->max_writes = parser->max_versions = 16;
	parser->row.writes = palloc(parser->max_writes * sizeof(HbKeyWrite));
	parser->versions = palloc(parser->max_versions * sizeof(HbVersion));
	memset(parser->given, 0, parser->layout->ncolumns * sizeof(int));
	parser->csv = hb_csv_reader(column_text(slot, HB_STORE_LINES));
}

HbParsedRow
hb_parse(HbParser *parser, TupleTableSlot *slot)
{
	ErrorContextCallback context = {error_context_stack, report_line, parser};
	HbVersion *versions;

	slot_getallattrs(slot);
	start_row(parser, slot);
	error_context_stack = &context;
	while (hb_csv_next_line(&parser->csv))
		parse_line(parser);
	error_context_stack = context.previous;
	hb_text_release(&parser->pin);

	/* Only now has the array stopped moving. */
	versions = parser->versions;
	for (int i = 0; i < parser->row.nwrites; i++)
	{
		parser->row.writes[i].versions = versions;
		versions += parser->row.writes[i].nversions;
	}
	return parser->row;
}
