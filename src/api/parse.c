/*
 * parse.c
 *		Reading the dump form: one row of a store into versions.
 *
 * The input is anyone's text.  Whatever passes is a series of writes that the
 * engine could have been given: a whole key, cells that the table has, values
 * of their types, and finite timestamps.
 */
#include "postgres.h"

#include "access/xact.h"
#include "api/dumpform.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "miscadmin.h"
#include "schema/escape.h"
#include "schema/keycodec.h"
#include "schema/tuple.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

/*
 * Each write to a row is stamped later than the last, so a row loaded at the
 * end of time could be updated beyond it, and then never be restored.  This
 * reaches past the year 9999, where hbase.put stops.
 */
#define MAX_LEAD (USECS_PER_SEC * SECS_PER_YEAR * 8000)

/* How to read one attribute's base type. */
typedef struct Input
{
	FmgrInfo function;
	Oid ioparam;
	int32 typmod;
} Input;

struct HbDumpParser
{
	const HbRelation *hrel;
	Input *inputs;	 /* by attnum - 1 */
	HbSlice *names;	 /* per column */
	int last_column; /* the one named last */
	StringInfoData key;
	StringInfoData string;
	const HbVersion **members; /* per wide column, the last in "cells" */
};

/* What is left of an array of text. */
typedef struct Elements
{
	const char *next;
	int count;
} Elements;

static void malformed(const HbDumpParser *parser, const char *detail)
	pg_attribute_noreturn();

static void
malformed(const HbDumpParser *parser, const char *detail)
{
	ereport(ERROR,
			errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("malformed row for store \"%s\"",
				   RelationGetRelationName(parser->hrel->table.store)),
			errdetail_internal("%s", detail),
			errhint("A store takes rows as pg_dump writes them. Insert other rows into foreign table \"%s\".",
					RelationGetRelationName(parser->hrel->rel)));
}

HbDumpParser *
hb_dump_parser_create(const HbRelation *hrel)
{
	const HbSchema *schema = hrel->schema;
	HbDumpParser *parser = palloc0(sizeof(HbDumpParser));

	parser->hrel = hrel;
	parser->inputs = palloc(schema->natts * sizeof(Input));
	for (int i = 0; i < schema->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(hrel->rel), i);
		Input *input = &parser->inputs[i];
		Oid function;

		if (schema->field_of[i] < 0)
			continue;
		input->typmod = attr->atttypmod;
		getTypeInputInfo(getBaseTypeAndTypmod(attr->atttypid, &input->typmod),
						 &function, &input->ioparam);
		fmgr_info(function, &input->function);
	}

	parser->names = hb_dumpform_names(schema);
	parser->members = palloc(schema->layout.ncolumns * sizeof(HbVersion *));
	initStringInfo(&parser->key);
	initStringInfo(&parser->string);
	return parser;
}

/* A NULL array has no elements.  With a width, it must have two dimensions. */
static Elements
get_elements(const HbDumpParser *parser, TupleTableSlot *slot, HbStoreColumn attr,
			 int width)
{
	ArrayType *array =
		slot->tts_isnull[attr] ? NULL : DatumGetArrayTypeP(slot->tts_values[attr]);

	if (array == NULL || ARR_NDIM(array) == 0)
		return (Elements){0};
	if (width == 0 && ARR_NDIM(array) != 1)
		malformed(parser, "\"rowkey\" and \"cells\" must have one dimension.");
	if (width > 0 && (ARR_NDIM(array) != 2 || ARR_DIMS(array)[1] != width))
		malformed(
			parser,
			"\"history\" must hold arrays of a kind, a name, a timestamp, a time to live and a value.");
	if (array_contains_nulls(array))
		malformed(parser, "Arrays must not contain nulls.");
	return (Elements){ARR_DATA_PTR(array), ARR_DIMS(array)[0] * Max(width, 1)};
}

static HbSlice
take_element(Elements *elements)
{
	const char *element = elements->next;

	elements->next += INTALIGN(VARSIZE_ANY(element));
	elements->count--;
	return hb_slice(VARDATA_ANY(element), VARSIZE_ANY_EXHDR(element));
}

/* Valid until the next call. */
static char *
as_string(HbDumpParser *parser, HbSlice text)
{
	resetStringInfo(&parser->string);
	appendBinaryStringInfo(&parser->string, text.data, (int) text.len);
	return parser->string.data;
}

static Datum
parse_datum(HbDumpParser *parser, AttrNumber attnum, HbSlice text)
{
	Input *input = &parser->inputs[attnum - 1];

	if (input->function.fn_oid == F_TEXTIN)
		return PointerGetDatum(cstring_to_text_with_len(text.data, (int) text.len));
	return InputFunctionCall(&input->function, as_string(parser, text), input->ioparam,
							 input->typmod);
}

static HbSlice
parse_member_value(HbSlice text)
{
	char *bytes;

	if (!hb_has_hex_prefix(text))
		return text;
	bytes = palloc(text.len / 2);
	return hb_slice(bytes, hex_decode(text.data + HB_HEX_PREFIX_LENGTH,
									  text.len - HB_HEX_PREFIX_LENGTH, bytes));
}

/* -1 if there is none. */
static int
find_family(const HbLayout *layout, HbSlice name)
{
	int family = layout->nfamilies;

	while (--family >= 0)
		if (hb_slice_equal(name, hb_slice(layout->families[family].name,
										  strlen(layout->families[family].name))))
			break;
	return family;
}

/* For a name that is not a column's, at least as we would spell it. */
static HbVersion
find_qualifier(HbDumpParser *parser, HbSlice name, HbVersionKind kind, int64 ts)
{
	const HbLayout *layout = &parser->hrel->schema->layout;
	const char *colon = memchr(name.data, ':', name.len);
	int family = colon ? find_family(layout, hb_slice(name.data, colon - name.data)) : -1;

	if (family >= 0)
	{
		HbSlice qualifier =
			hb_unescape(hb_slice(colon + 1, name.data + name.len - colon - 1));
		int column = hb_layout_find_column(layout, family, qualifier);

		hb_wide_check_qualifier(qualifier);
		if (column < 0)
			column = hb_layout_find_wide(layout, family);
		if (column >= 0)
			return (HbVersion){kind, family, column, qualifier, .cell.ts = ts};
	}
	ereport(ERROR,
			errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("no column of foreign table \"%s\" holds cell \"%s\"",
				   RelationGetRelationName(parser->hrel->rel), as_string(parser, name)),
			errhint("A cell's name is \"family:qualifier\". Add a column with that family and qualifier."));
}

/* Names come in the columns' order, so the search starts where it last ended. */
static HbVersion
find_cell(HbDumpParser *parser, HbSlice name, HbVersionKind kind, int64 ts)
{
	const HbLayout *layout = &parser->hrel->schema->layout;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		int c = parser->last_column =
			parser->last_column + 1 < layout->ncolumns ? parser->last_column + 1 : 0;

		if (!layout->columns[c].wide && hb_slice_equal(parser->names[c], name))
			return hb_column_version(layout, kind, c, ts);
	}
	return find_qualifier(parser, name, kind, ts);
}

/* Give a put that is not a member's its value, and return that. */
static Datum
parse_value(HbDumpParser *parser, HbVersion *put, HbSlice text)
{
	const HbColumnAttr *column = &parser->hrel->schema->columns[put->column];
	Datum value = parse_datum(parser, column->attnum, text);

	hb_value_encode(column->codec, value, &put->cell);
	return value;
}

static bool
is_member(const HbDumpParser *parser, const HbVersion *version)
{
	return parser->hrel->schema->layout.columns[version->column].wide;
}

static void
parse_key(HbDumpParser *parser, Elements parts, HbParsedRow *row)
{
	const HbSchema *schema = parser->hrel->schema;

	if (parts.count != schema->layout.nparts)
		malformed(parser,
				  psprintf("The number of parts in \"rowkey\" is %d, but must be %d.",
						   parts.count, schema->layout.nparts));
	for (int p = 0; p < schema->layout.nparts; p++)
	{
		AttrNumber attnum = schema->key[p].attnum;

		row->values[attnum - 1] = parse_datum(parser, attnum, take_element(&parts));
		row->isnull[attnum - 1] = false;
	}
	hb_tuple_to_key(parser->hrel, row->values, row->isnull, &parser->key);
	row->key = hb_slice_copy(hb_slice(parser->key.data, parser->key.len));
}

/* Keep the parts of the key as they were given, where the key alone would not. */
static void
add_exact_parts(const HbSchema *schema, int64 ts, HbParsedRow *row)
{
	for (const HbKeyAttr *attr = schema->key; attr < schema->key + schema->layout.nparts;
		 attr++)
	{
		Datum value = row->values[attr->attnum - 1];
		HbVersion *put = &row->versions[row->nversions];

		if (attr->exact_column < 0 || !hb_key_is_inexact(attr, value))
			continue;
		*put = hb_column_version(&schema->layout, HB_VERSION_PUT, attr->exact_column, ts);
		hb_value_encode(schema->columns[attr->exact_column].codec, value, &put->cell);
		row->nversions++;
	}
}

/* Such a part is read instead of the key, so it has to be equal to it. */
static void
check_exact_part(HbDumpParser *parser, int column, Datum value, HbParsedRow *row)
{
	Datum *part = &row->values[parser->hrel->schema->columns[column].attnum - 1];
	Datum given = *part;

	*part = value;
	hb_tuple_to_key(parser->hrel, row->values, row->isnull, &parser->key);
	*part = given;
	if (!hb_slice_equal(row->key, hb_slice(parser->key.data, parser->key.len)))
		malformed(
			parser,
			psprintf("Part %s of the key differs between \"history\" and \"rowkey\".",
					 parser->names[column].data));
}

static void
parse_cell(HbDumpParser *parser, HbSlice name, HbSlice value, int64 ts, HbParsedRow *row)
{
	HbVersion *put = &row->versions[row->nversions++];
	int index;

	*put = find_cell(parser, name, HB_VERSION_PUT, ts);
	if (is_member(parser, put))
	{
		const HbVersion *previous = parser->members[put->column];

		if (previous && hb_slice_compare(previous->qualifier, put->qualifier) >= 0)
			malformed(
				parser,
				psprintf("Cell \"%s\" is given twice, or not in the order of qualifiers.",
						 as_string(parser, name)));
		parser->members[put->column] = put;
		put->cell.bytes = parse_member_value(value);
		row->plain = false;
		return;
	}

	index = parser->hrel->schema->columns[put->column].attnum - 1;
	if (!row->isnull[index])
		malformed(parser, psprintf("Cell \"%s\" is given twice.", as_string(parser, name)));
	row->values[index] = parse_value(parser, put, value);
	row->isnull[index] = false;
}

static int64
check_timestamp(const HbDumpParser *parser, Datum timestamp)
{
	TimestampTz ts = DatumGetTimestampTz(timestamp);

	if (TIMESTAMP_NOT_FINITE(ts) || ts > GetCurrentStatementStartTimestamp() + MAX_LEAD)
		malformed(parser, "Timestamps must be finite, and at most 8000 years from now.");
	return ts;
}

static HbVersionKind
parse_kind(HbDumpParser *parser, HbSlice text)
{
	const char *name = as_string(parser, text);

	for (int kind = HB_VERSION_PUT; kind >= 0; kind--)
		if (strcmp(name, hb_history_kinds[kind]) == 0)
			return kind;
	malformed(
		parser,
		psprintf("\"%s\" is not a kind of history that this version of hbase_fdw knows.",
				 name));
}

/* What an item is and whom it concerns. */
static HbVersion
parse_target(HbDumpParser *parser, const HbSlice *item)
{
	HbVersionKind kind = parse_kind(parser, item[HB_HISTORY_KIND]);
	HbSlice name = item[HB_HISTORY_NAME];
	Datum ts = DirectFunctionCall3(
		timestamptz_in, CStringGetDatum(as_string(parser, item[HB_HISTORY_TS])),
		ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	HbVersion version = hb_row_version(kind, check_timestamp(parser, ts));

	if (kind == HB_VERSION_DELETE_ROW)
	{
		if (name.len > 0)
			malformed(parser, "The deletion of a row has no name.");
	}
	else if (kind == HB_VERSION_DELETE_FAMILY || kind == HB_VERSION_DELETE_FAMILY_VERSION)
	{
		version.family = find_family(&parser->hrel->schema->layout, name);
		if (version.family < 0)
			malformed(parser, psprintf("The table has no family \"%s\".",
									   as_string(parser, name)));
	}
	else
		version = find_cell(parser, name, kind, version.cell.ts);
	return version;
}

static void
parse_item(HbDumpParser *parser, Elements *history, HbParsedRow *row)
{
	HbVersion *version = &row->versions[row->nversions++];
	HbSlice item[HB_HISTORY_NFIELDS];

	for (int i = 0; i < HB_HISTORY_NFIELDS; i++)
		item[i] = take_element(history);
	*version = parse_target(parser, item);
	if (version->kind != HB_VERSION_PUT)
	{
		if (item[HB_HISTORY_TTL].len > 0 || item[HB_HISTORY_VALUE].len > 0)
			malformed(parser, "A deletion has no time to live and no value.");
		return;
	}

	if (item[HB_HISTORY_TTL].len > 0)
	{
		version->ttl = pg_strtoint64(as_string(parser, item[HB_HISTORY_TTL]));
		if (version->ttl <= 0)
			malformed(parser, "A time to live must be a positive number of microseconds.");
	}
	if (is_member(parser, version))
		version->cell.bytes = parse_member_value(item[HB_HISTORY_VALUE]);
	else
	{
		Datum value = parse_value(parser, version, item[HB_HISTORY_VALUE]);

		if (version->qualifier.data == NULL)
			check_exact_part(parser, version->column, value, row);
	}
}

/* What was written at ts. */
static void
parse_latest(HbDumpParser *parser, Elements cells, int64 ts, HbParsedRow *row)
{
	const HbSchema *schema = parser->hrel->schema;

	if (cells.count % 2 != 0)
		malformed(parser, "\"cells\" must hold pairs of a name and a value.");
	memset(parser->members, 0, schema->layout.ncolumns * sizeof(HbVersion *));
	while (cells.count > 0)
	{
		HbSlice name = take_element(&cells);

		CHECK_FOR_INTERRUPTS();
		parse_cell(parser, name, take_element(&cells), ts, row);
	}
	add_exact_parts(schema, ts, row);
	row->versions[row->nversions++] = hb_row_version(HB_VERSION_ROW, ts);
}

void
hb_dump_parse(HbDumpParser *parser, TupleTableSlot *slot, HbParsedRow *row)
{
	const HbSchema *schema = parser->hrel->schema;
	Elements cells;
	Elements history;
	size_t room;

	slot_getallattrs(slot);
	cells = get_elements(parser, slot, HB_STORE_CELLS, 0);
	history = get_elements(parser, slot, HB_STORE_HISTORY, HB_HISTORY_NFIELDS);
	if (slot->tts_isnull[HB_STORE_TS] && (cells.count > 0 || history.count == 0))
		malformed(parser, "A row without \"ts\" must have \"history\" and no \"cells\".");

	room = (size_t) history.count / HB_HISTORY_NFIELDS + cells.count / 2 +
		   schema->layout.nparts + 1;
	*row = (HbParsedRow){.plain = history.count == 0};
	row->versions = MemoryContextAllocHuge(CurrentMemoryContext, room * sizeof(HbVersion));
	row->values = palloc0(schema->natts * sizeof(Datum));
	row->isnull = palloc(schema->natts * sizeof(bool));
	memset(row->isnull, true, schema->natts * sizeof(bool));

	parse_key(parser, get_elements(parser, slot, HB_STORE_ROWKEY, 0), row);
	while (history.count > 0)
	{
		CHECK_FOR_INTERRUPTS();
		parse_item(parser, &history, row);
	}
	if (!slot->tts_isnull[HB_STORE_TS])
		parse_latest(parser, cells,
					 check_timestamp(parser, slot->tts_values[HB_STORE_TS]), row);
}
