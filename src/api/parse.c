/*
 * parse.c
 *		Reading the dump form: one row of a store into the engine's entries.
 *
 * The input is anyone's text.  Whatever passes is something that the engine
 * could have produced itself: a whole key, each cell once, and timestamps that
 * are finite and never rise from a row to its cells to their older versions.
 */
#include "postgres.h"

#include "access/xact.h"
#include "api/dumpform.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "miscadmin.h"
#include "schema/tuple.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

/*
 * Each write to a row is stamped later than the last, so a row loaded at the
 * end of time could be updated beyond it, and then never be restored.
 */
#define MAX_LEAD (USECS_PER_SEC * SECS_PER_YEAR * 1000)

/* How to read one attribute's base type. */
typedef struct Input
{
	FmgrInfo function;
	Oid ioparam;
	int32 typmod;
} Input;

/* How far the history of one cell has got. */
typedef struct CellHistory
{
	bool seen;			/* some item has named it */
	int versions;		/* older ones so far */
	TimestampTz oldest; /* the next may be no later */
} CellHistory;

struct HbDumpParser
{
	const HbRelation *hrel;
	Input *inputs;	 /* by attnum - 1 */
	char **names;	 /* per column; NULL for those that are not dumped */
	int last_column; /* the one named last */
	CellHistory *histories;
	StringInfoData key;

	/* Every attribute is NULL here between uses. */
	Datum *values;
	bool *isnull;
	HbCell *cells;
};

typedef struct Strings
{
	char **items; /* NULL for a NULL */
	int count;
} Strings;

static void malformed(const HbDumpParser *parser, const char *detail) pg_attribute_noreturn();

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
	int ncolumns = schema->layout.ncolumns;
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

	parser->names = palloc(ncolumns * sizeof(char *));
	for (int c = 0; c < ncolumns; c++)
		parser->names[c] = hb_dumpform_name(schema, c);
	parser->histories = palloc(ncolumns * sizeof(CellHistory));
	initStringInfo(&parser->key);

	parser->values = palloc0(schema->natts * sizeof(Datum));
	parser->isnull = palloc(schema->natts * sizeof(bool));
	memset(parser->isnull, true, schema->natts * sizeof(bool));
	parser->cells = palloc(ncolumns * sizeof(HbCell));
	return parser;
}

/* A NULL array has no elements. */
static Strings
get_strings(const HbDumpParser *parser, TupleTableSlot *slot, HbStoreColumn attr)
{
	Strings strings = {0};
	ArrayType *array;
	Datum *elements;
	bool *isnull;

	if (slot->tts_isnull[attr])
		return strings;
	array = DatumGetArrayTypeP(slot->tts_values[attr]);
	if (ARR_NDIM(array) > 1)
		malformed(parser, "Arrays must have one dimension.");

	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT,
					  &elements, &isnull, &strings.count);
	strings.items = palloc(strings.count * sizeof(char *));
	for (int i = 0; i < strings.count; i++)
		strings.items[i] = isnull[i] ? NULL : TextDatumGetCString(elements[i]);
	return strings;
}

/* Names come in the columns' order, so the search starts where it last ended. */
static int
find_column(HbDumpParser *parser, const char *name)
{
	int ncolumns = parser->hrel->schema->layout.ncolumns;

	if (name == NULL)
		malformed(parser, "The name of a cell is null.");
	for (int i = 0; i < ncolumns; i++)
	{
		int c = (parser->last_column + i) % ncolumns;

		if (parser->names[c] != NULL && strcmp(parser->names[c], name) == 0)
			return parser->last_column = c;
	}
	ereport(ERROR,
			errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("no column of foreign table \"%s\" holds cell \"%s\"",
				   RelationGetRelationName(parser->hrel->rel), name),
			errhint("A cell's name is \"family:qualifier\". Add a column with that family and qualifier."));
}

static Datum
parse_value(HbDumpParser *parser, AttrNumber attnum, char *string)
{
	Input *input = &parser->inputs[attnum - 1];

	return InputFunctionCall(&input->function, string, input->ioparam, input->typmod);
}

static void
set_attribute(HbDumpParser *parser, HbParsedRow *row, AttrNumber attnum, char *string)
{
	row->values[attnum - 1] = parse_value(parser, attnum, string);
	row->isnull[attnum - 1] = false;
}

static HbSlice
parse_key(HbDumpParser *parser, Strings parts, HbParsedRow *row)
{
	const HbSchema *schema = parser->hrel->schema;

	if (parts.count != schema->layout.nparts)
		malformed(parser, psprintf("The number of parts in \"rowkey\" is %d, but must be %d.",
								   parts.count, schema->layout.nparts));
	for (int p = 0; p < parts.count; p++)
		if (parts.items[p] != NULL)
			set_attribute(parser, row, schema->key[p].attnum, parts.items[p]);

	hb_tuple_to_key(parser->hrel, row->values, row->isnull, &parser->key);
	return hb_slice_copy(hb_slice(parser->key.data, parser->key.len));
}

static void
parse_cells(HbDumpParser *parser, Strings cells, HbParsedRow *row)
{
	if (cells.count % 2 != 0)
		malformed(parser, "\"cells\" must hold pairs of a name and a value.");
	for (int i = 0; i < cells.count; i += 2)
	{
		const char *name = cells.items[i];
		AttrNumber attnum = parser->hrel->schema->columns[find_column(parser, name)].attnum;

		if (cells.items[i + 1] == NULL)
			malformed(parser, psprintf("The value of cell \"%s\" is null.", name));
		if (!row->isnull[attnum - 1])
			malformed(parser, psprintf("Cell \"%s\" is given twice.", name));
		set_attribute(parser, row, attnum, cells.items[i + 1]);
	}
}

/* Append an entry with no cells. */
static HbEntry *
add_entry(const HbDumpParser *parser, HbParsedRow *row, HbSlice key, TimestampTz ts)
{
	HbEntry *entry = &row->entries[row->nentries++];

	*entry = (HbEntry){.key = key, .flags = HB_PUT, .ts = ts};
	entry->cells = palloc0(parser->hrel->schema->layout.ncolumns * sizeof(HbCell));
	return entry;
}

/* The nth older version of each cell goes into the nth older entry. */
static void
add_version(HbDumpParser *parser, HbParsedRow *row, int column, TimestampTz ts,
			char *string)
{
	AttrNumber attnum = parser->hrel->schema->columns[column].attnum;
	int depth = ++parser->histories[column].versions;
	HbEntry *entry = &row->entries[depth];

	if (depth == row->nentries)
		add_entry(parser, row, row->entries[0].key, ts);

	parser->values[attnum - 1] = parse_value(parser, attnum, string);
	parser->isnull[attnum - 1] = false;
	hb_tuple_to_cells(parser->hrel, parser->values, parser->isnull, parser->cells);
	parser->isnull[attnum - 1] = true;

	entry->cells[column] = parser->cells[column];
	entry->cells[column].ts = ts;
	entry->ts = Max(entry->ts, ts);
}

static TimestampTz
parse_item_ts(const HbDumpParser *parser, char **item, TimestampTz latest)
{
	TimestampTz ts = DT_NOBEGIN;

	if (item[HB_HISTORY_TS] != NULL)
		ts = DatumGetTimestampTz(DirectFunctionCall3(timestamptz_in,
													 CStringGetDatum(item[HB_HISTORY_TS]),
													 ObjectIdGetDatum(InvalidOid),
													 Int32GetDatum(-1)));
	if (TIMESTAMP_NOT_FINITE(ts) || ts > latest)
		malformed(parser, psprintf("The timestamps of cell \"%s\" must be finite, newest first, and no later than \"ts\".",
								   item[HB_HISTORY_NAME]));
	return ts;
}

static void
parse_item(HbDumpParser *parser, char **item, HbParsedRow *row)
{
	const char *kind = item[HB_HISTORY_KIND] ? item[HB_HISTORY_KIND] : "";
	const char *name = item[HB_HISTORY_NAME];
	char *value = item[HB_HISTORY_VALUE];
	bool current = strcmp(kind, HB_HISTORY_CURRENT) == 0;
	CellHistory *history;
	int column;

	if (!current && strcmp(kind, HB_HISTORY_VERSION) != 0)
		malformed(parser, psprintf("\"%s\" is not a kind of history that this version of hbase_fdw knows.", kind));
	column = find_column(parser, name);
	history = &parser->histories[column];
	history->oldest = parse_item_ts(parser, item, history->oldest);

	if (current)
	{
		if (value != NULL || history->seen || !row->entries[0].cells[column].present)
			malformed(parser, psprintf("The item \"current\" of cell \"%s\" must be its first, have no value, and refer to one of \"cells\".", name));
		row->entries[0].cells[column].ts = history->oldest;
	}
	else if (value == NULL)
		malformed(parser, psprintf("A version of cell \"%s\" is null.", name));
	else
		add_version(parser, row, column, history->oldest, value);
	history->seen = true;
}

void
hb_dump_parse(HbDumpParser *parser, TupleTableSlot *slot, HbParsedRow *row)
{
	const HbSchema *schema = parser->hrel->schema;
	Strings history;
	HbEntry *current;
	TimestampTz ts;
	HbSlice key;

	slot_getallattrs(slot);
	ts = DatumGetTimestampTz(slot->tts_values[HB_STORE_TS]);
	if (slot->tts_isnull[HB_STORE_TS] || TIMESTAMP_NOT_FINITE(ts) ||
		ts > GetCurrentStatementStartTimestamp() + MAX_LEAD)
		malformed(parser, "\"ts\" must be finite, and at most 1000 years from now.");
	history = get_strings(parser, slot, HB_STORE_HISTORY);
	if (history.count % HB_HISTORY_NFIELDS != 0)
		malformed(parser, "\"history\" must hold groups of a kind, a name, a timestamp and a value.");

	row->values = palloc0(schema->natts * sizeof(Datum));
	row->isnull = palloc(schema->natts * sizeof(bool));
	memset(row->isnull, true, schema->natts * sizeof(bool));
	row->entries = palloc((1 + history.count / HB_HISTORY_NFIELDS) * sizeof(HbEntry));
	row->nentries = 0;

	key = parse_key(parser, get_strings(parser, slot, HB_STORE_ROWKEY), row);
	parse_cells(parser, get_strings(parser, slot, HB_STORE_CELLS), row);
	current = add_entry(parser, row, key, ts);
	hb_tuple_to_cells(parser->hrel, row->values, row->isnull, current->cells);
	for (int c = 0; c < schema->layout.ncolumns; c++)
	{
		current->cells[c].ts = ts;
		parser->histories[c] = (CellHistory){.oldest = ts};
	}

	for (int i = 0; i < history.count; i += HB_HISTORY_NFIELDS)
	{
		CHECK_FOR_INTERRUPTS();
		parse_item(parser, &history.items[i], row);
	}
}
