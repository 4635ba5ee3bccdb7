/*
 * ddl_rewrite.c
 *		Carrying a table's versions, with their timestamps, over to a new definition.
 *
 * A subscribed table is filled and converted in this way too.  Were its rows
 * stamped anew, they would outlast the deletes and hide the puts that the
 * publisher has made meanwhile.  So a converted cell keeps its timestamp, and a
 * new one takes that of the row's marker, with which any delete then covers it.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "region/insert.h"
#include "schema/bytecodec.h"
#include "schema/ddl.h"
#include "schema/ddl_cells.h"
#include "schema/ddl_rewrite.h"
#include "schema/valuecodec.h"
#include "store/object.h"
#include "store/tape.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

struct HbCarrier
{
	const HbSchema *old;
	const Bitmapset *computed;
	MemoryContext scratch; /* for one row */
	HbTape tape;
	HbTapeBuffer buffer;

	/* Set once rows go back */
	const HbSchema *new;
	HbLayout unfed;
	Relation store;
	HbInserter *inserter;

	/* The row that is next; the key's data is NULL at the end */
	HbSlice key;
	HbVersion *versions;
	int count;
};

static bool
has_bytes(const HbLayout *layout, const HbVersion *version)
{
	return version->kind == HB_VERSION_PUT &&
		   layout->columns[version->column].type == HB_BYTES;
}

/* A spooled row is an object: the key, then each version and what it points to. */
static void
spool_row(void *arg, HbSlice key, const HbVersion *versions, int count)
{
	static const HbSlice nothing = {"", 0};
	HbCarrier *carrier = arg;
	MemoryContext caller = MemoryContextSwitchTo(carrier->scratch);
	StringInfoData row;

	initStringInfo(&row);
	hb_object_append(&row, key, nothing);
	for (const HbVersion *version = versions; version < versions + count; version++)
	{
		CHECK_FOR_INTERRUPTS();
		hb_object_append(&row, hb_slice((const char *) version, sizeof(*version)), nothing);
		hb_object_append(
			&row, version->qualifier.data ? version->qualifier : nothing,
			has_bytes(&carrier->old->layout, version) ? version->cell.bytes : nothing);
	}
	MemoryContextSwitchTo(caller);
	hb_tape_write(&carrier->buffer, hb_buffer_slice(&row));
	MemoryContextReset(carrier->scratch);
}

HbCarrier *
hb_carrier_begin(const HbSchema *old, const Bitmapset *computed)
{
	HbCarrier *carrier = palloc(sizeof(HbCarrier));

	*carrier = (HbCarrier){old, computed};
	carrier->scratch = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw rewrite",
											 ALLOCSET_DEFAULT_SIZES);
	hb_tape_open(&carrier->buffer, (HbTape){OpenTemporaryFile(false)});
	hb_cells_visit(old, spool_row, carrier);
	carrier->tape = hb_tape_finish(&carrier->buffer);
	return carrier;
}

static void
name_column(void *name)
{
	errcontext("converting the cells that column \"%s\" takes over", (char *) name);
}

static void
convert_member(const HbSchema *schema, HbVersion *version)
{
	const HbColumnAttr *column = &schema->columns[version->column];
	ErrorContextCallback context = {error_context_stack, name_column,
									get_attname(schema->relid, column->attnum, false)};
	HbBytesCodec codec;
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(schema->relid, column->attnum, &type, &typmod, &collation);
	codec = hb_bytes_codec(type, typmod, column->as_string);
	error_context_stack = &context;
	hb_value_encode(column->codec, hb_bytes_to_datum(&codec, version->cell.bytes),
					&version->cell);
	error_context_stack = context.previous;
}

/* Restate a version for the new schema; false if that has no place for it. */
static bool
translate(const HbSchema *old, const HbSchema *new, HbVersion *version)
{
	int column = version->column;
	int taker = -1;

	if (version->family < 0)
		return true;
	if (column < 0)
	{
		version->family =
			hb_layout_find_family(&new->layout, old->layout.families[version->family].name);
		return version->family >= 0;
	}

	version->family = hb_cells_follow_family(old, column, new);
	if (old->layout.columns[column].wide)
		taker = hb_layout_find_column(&new->layout, version->family, version->qualifier);
	version->column = taker >= 0 ? taker : hb_cells_follow_column(old, column, new);
	if (taker >= 0 && version->kind == HB_VERSION_PUT)
		convert_member(new, version);
	return version->column >= 0;
}

static void
read_row(HbCarrier *carrier)
{
	const HbLayout *layout = &carrier->new->layout;
	MemoryContext caller;
	HbSlice row;
	HbSlice header;
	HbSlice value;

	MemoryContextReset(carrier->scratch);
	carrier->key.data = NULL;
	if (!hb_tape_read(&carrier->buffer, &row))
		return;

	caller = MemoryContextSwitchTo(carrier->scratch);
	carrier->versions = palloc(row.len + layout->ncolumns * sizeof(HbVersion));
	carrier->count = 0;
	(void) hb_object_next(&row, &carrier->key, &value);
	while (hb_object_next(&row, &header, &value))
	{
		HbVersion version;

		CHECK_FOR_INTERRUPTS();
		memcpy(&version, header.data, sizeof(version));
		(void) hb_object_next(&row, &version.qualifier, &value);
		if (has_bytes(&carrier->old->layout, &version))
			version.cell.bytes = value;
		if (!translate(carrier->old, carrier->new, &version))
			continue;
		if (version.column >= 0 && !layout->columns[version.column].wide)
			version.qualifier = layout->columns[version.column].qualifier;
		carrier->versions[carrier->count++] = version;
	}
	MemoryContextSwitchTo(caller);
}

/* The store is empty, and each key comes once. */
static bool
refuse_conflict(HbConflict *conflict, void *arg)
{
	elog(ERROR, "duplicate key while rewriting an hbase_fdw table");
}

static void
begin_storing(HbCarrier *carrier)
{
	HbInsertOptions options = {.cid = GetCurrentCommandId(true),
							   .on_conflict = refuse_conflict};

	carrier->new = hb_ddl_schema(carrier->old->relid);
	carrier->unfed = carrier->new->layout;
	carrier->unfed.feed = NULL;
	carrier->store = relation_open(carrier->new->storeid, RowExclusiveLock);
	carrier->inserter =
		hb_insert_begin(&(HbTable){carrier->store, &carrier->unfed}, &options);
	hb_tape_open(&carrier->buffer, carrier->tape);
	read_row(carrier);
}

static void
refuse_computing(const HbSchema *schema, int column, const char *reason)
{
	ereport(ERROR,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot compute column \"%s\" of subscribed table \"%s\"",
				   get_attname(schema->relid, schema->columns[column].attnum, false),
				   get_rel_name(schema->relid)),
			errdetail("%s, so changes that are on their way could leave it different from the publisher's.", reason),
			errhint("Add a column without a default, and let the publisher's values arrive or fill it with UPDATE."));
}

/* Take the column's puts out of the row, and return the newest, if any, in *put. */
static void
remove_puts(HbCarrier *carrier, int column, HbVersion *put)
{
	int kept = 0;

	for (int i = 0; i < carrier->count; i++)
	{
		const HbVersion *version = &carrier->versions[i];

		if (version->kind != HB_VERSION_PUT || version->column != column)
			carrier->versions[kept++] = *version;
		else if (version->cell.ts >= put->cell.ts)
			*put = *version;
	}
	carrier->count = kept;
}

/* The cell is NULL if the key has no row, but may have values of the old type. */
static void
amend_column(HbCarrier *carrier, int column, const HbCell *cell)
{
	const HbLayout *layout = &carrier->new->layout;
	const HbFamily *family = &layout->families[layout->columns[column].family];
	HbVersion put = hb_column_version(layout, HB_VERSION_PUT, column, HB_UNSTAMPED);
	HbVersion *end;
	bool marked;
	int64 ts;

	if (cell == NULL && hb_family_has_history(family))
		return;
	remove_puts(carrier, column, &put);
	ts = put.cell.ts;
	if (cell == NULL || (ts == HB_UNSTAMPED && !cell->present))
		return;

	end = carrier->versions + carrier->count;
	marked = carrier->count > 0 && end[-1].kind == HB_VERSION_ROW;
	if (layout->columns[column].wide)
		refuse_computing(carrier->new, column, "It has the qualifier \"*\"");
	if (hb_family_has_history(family) || (ts == HB_UNSTAMPED && family->legacy))
		refuse_computing(carrier->new, column,
						 "Its family keeps versions or delete markers, or has a ttl");
	if (!marked && (ts == HB_UNSTAMPED || !cell->present))
		refuse_computing(carrier->new, column, "Some rows exist only by their cells");
	if (!cell->present)
		return;

	put.cell = *cell;
	put.cell.ts = ts != HB_UNSTAMPED ? ts : end[-1].cell.ts;
	if (marked)
	{
		*end = end[-1];
		end--;
	}
	*end = put;
	carrier->count++;
}

static void
store_row(HbCarrier *carrier, const HbCell *cells)
{
	const HbSchema *new = carrier->new;

	CHECK_FOR_INTERRUPTS();
	for (int c = 0; c < new->layout.ncolumns; c++)
		if (bms_is_member(new->columns[c].attnum, carrier->computed))
			amend_column(carrier, c, cells ? &cells[c] : NULL);
	if (carrier->count > 0)
		hb_insert_versions(carrier->inserter, carrier->key, carrier->versions,
						   carrier->count);
	read_row(carrier);
}

/* Store the rows before this key, or with a NULL one all, as they are. */
static void
store_until(HbCarrier *carrier, HbSlice key)
{
	if (carrier->inserter == NULL)
		begin_storing(carrier);
	while (carrier->key.data != NULL && hb_before_stop(carrier->key, key))
		store_row(carrier, NULL);
}

void
hb_carrier_amend(HbCarrier *carrier, HbSlice key, const HbCell *cells)
{
	store_until(carrier, key);

	/* It may have expired between the two passes. */
	if (carrier->key.data != NULL && hb_slice_equal(carrier->key, key))
		store_row(carrier, cells);
}

void
hb_carrier_end(HbCarrier *carrier)
{
	store_until(carrier, hb_slice(NULL, 0));
	hb_tape_close(&carrier->buffer);
	FileClose(carrier->tape.file);
	hb_insert_end(carrier->inserter);
	relation_close(carrier->store, NoLock);
	MemoryContextDelete(carrier->scratch);
	CommandCounterIncrement();
}
