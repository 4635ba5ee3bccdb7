/*
 * mutate.c
 *		Put, delete, and the writes that first read a cell.
 *
 * On a table without constraints or triggers each is one visit to the engine.
 * Otherwise the row is locked first, and the write goes through observe.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "api/key.h"
#include "api/mutate.h"
#include "api/observe.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "miscadmin.h"
#include "schema/ttlcheck.h"
#include "schema/valuecodec.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

typedef struct Modification Modification;

/* Completes the version from the cell's bytes, or returns false to write nothing. */
typedef bool (*Decider)(Modification *modification, const HbVersion *current,
						HbSlice bytes);

struct Modification
{
	HbWrite write;
	HbVersion cell;	   /* what is read */
	HbVersion version; /* what is written */
	Decider decide;
	HbSlice operand;
	int64 amount;
	bool observed; /* the engine is only to read */
	bool decided;
};

/* A put is an INSERT or an UPDATE, depending on whether the row exists. */
static void
check_privileges(HbWrite *write, const HbVersion *version)
{
	const HbRelation *hrel = write->hrel;
	bool permitted;

	write->may_insert = write->may_update = true;
	if (version->kind == HB_VERSION_PUT)
	{
		write->may_insert = hb_call_may(hrel, ACL_INSERT, version);
		write->may_update = hb_call_may(hrel, ACL_UPDATE, version);
		permitted = write->may_insert || write->may_update;
	}
	else if (version->family >= 0)
		permitted = hb_call_may(hrel, ACL_UPDATE, version);
	else
		permitted = pg_class_aclcheck(hrel->schema->relid, GetUserId(), ACL_DELETE) ==
					ACLCHECK_OK;

	if (!permitted)
		hb_api_deny(hrel->rel);
}

static HbWrite
begin_write(const HbRelation *hrel, HbSlice key, const HbVersion *version)
{
	HbWrite write = {hrel, .key = key};

	check_privileges(&write, version);
	hb_call_refuse_generated(hrel, version);
	hb_key_check(hrel, key, version->kind == HB_VERSION_PUT);
	write.snapshot = IsolationUsesXactSnapshot() ? GetActiveSnapshot() : InvalidSnapshot;
	write.writer = hb_row_writer_create(&hrel->table, GetCurrentCommandId(true));
	return write;
}

static void
write_versions(const HbWrite *write, HbVersion *versions, int nversions)
{
	if (hb_write_is_observed(write))
		(void) hb_write_observed(write, versions, nversions);
	else
		hb_write_unobserved(write, versions, nversions);
}

/* It has no value yet. */
static HbVersion
make_put(const HbRelation *hrel, HbSlice name)
{
	HbVersion version = hb_call_resolve(hrel, name, true);

	version.kind = HB_VERSION_PUT;
	return version;
}

static HbVersion
make_delete(const HbRelation *hrel, HbSlice name, bool exact)
{
	HbVersion version = {HB_VERSION_DELETE_ROW, -1, -1, {"", 0}, {.ts = HB_UNSTAMPED}};

	if (name.data == NULL)
		return version;
	version = hb_call_resolve(hrel, name, false);
	if (version.column >= 0)
		version.kind = exact ? HB_VERSION_DELETE_VERSION : HB_VERSION_DELETE_COLUMN;
	else
		version.kind = exact ? HB_VERSION_DELETE_FAMILY_VERSION : HB_VERSION_DELETE_FAMILY;
	return version;
}

void
hb_cell_put(const HbRelation *hrel, HbSlice key, HbSlice name, HbSlice value, int64 ts,
			int64 ttl)
{
	HbVersion version = make_put(hrel, name);
	HbWrite write = begin_write(hrel, key, &version);

	if (ttl > 0)
		hb_ttl_check_cell(hrel->rel, hrel->schema, version.column);
	hb_call_set_value(hrel, &version, value);
	version.cell.ts = ts;
	version.ttl = ttl;
	write_versions(&write, &version, 1);
}

void
hb_cell_delete(const HbRelation *hrel, HbSlice key, HbSlice name, int64 ts, bool exact)
{
	HbVersion version = make_delete(hrel, name, exact);
	HbWrite write = begin_write(hrel, key, &version);
	int nfamilies = hrel->schema->layout.nfamilies;
	HbVersion *markers;

	version.cell.ts = ts;
	if (version.family >= 0 || !exact)
	{
		write_versions(&write, &version, 1);
		return;
	}

	/* One version of a row is that version of each family. */
	markers = palloc(nfamilies * sizeof(HbVersion));
	version.kind = HB_VERSION_DELETE_FAMILY_VERSION;
	for (version.family = 0; version.family < nfamilies; version.family++)
		markers[version.family] = version;
	write_versions(&write, markers, nfamilies);
}

static HbSlice
cell_bytes(const HbRelation *hrel, const HbVersion *version)
{
	HbBytesCodec codec = hb_call_codec(hrel, version->column);

	return hb_call_get_value(hrel, &codec, version);
}

/* The engine's HbCellModifier. */
static bool
modify_cell(const HbVersion *current, HbVersion *write, void *arg)
{
	Modification *modification = arg;
	HbSlice bytes =
		current ? cell_bytes(modification->write.hrel, current) : hb_slice("", 0);

	modification->version.cell.ts = HB_UNSTAMPED;
	modification->decided = modification->decide(modification, current, bytes);
	*write = modification->version;
	return modification->decided && !modification->observed;
}

/* Returns whether it wrote. */
static bool
modify(Modification *modification)
{
	const HbWrite *write = &modification->write;
	const HbCell *before;
	const HbCell *after;

	hb_call_require(write->hrel, ACL_SELECT, &modification->cell);
	modification->observed = hb_write_is_observed(write);

	/* Previewing nothing takes the lock, so that what is read stays true. */
	if (modification->observed)
		hb_write_check_result(hb_row_preview(write->writer, write->key, write->snapshot,
											 NULL, 0, &before, &after));
	hb_write_check_result(hb_row_modify(write->writer, write->key, write->snapshot,
										&modification->cell, modify_cell, modification));
	if (modification->observed && modification->decided)
		return hb_write_observed(write, &modification->version, 1);
	return modification->decided;
}

/* Date the version so long after a cell that lies in the future; else it is now. */
static void
date_after(HbVersion *version, const HbVersion *current, int64 gap)
{
	if (current != NULL && current->cell.ts >= GetCurrentTimestamp())
		version->cell.ts = current->cell.ts + gap;
}

static Modification
begin_rewrite(const HbRelation *hrel, HbSlice key, HbSlice name, Decider decide)
{
	HbVersion put = make_put(hrel, name);

	return (Modification){begin_write(hrel, key, &put), put, put, decide};
}

static bool
supersede(Modification *modification, const HbVersion *current, HbSlice bytes)
{
	hb_call_set_value(modification->write.hrel, &modification->version, bytes);
	date_after(&modification->version, current, 1);
	modification->version.ttl = current ? current->ttl : 0;
	return true;
}

/* How a counter in this column is written: as its integer type, or as a bigint. */
static HbBytesCodec
counter_codec(const HbRelation *hrel, int column)
{
	HbBytesCodec codec = hb_call_codec(hrel, column);

	if (hrel->schema->layout.columns[column].wide ||
		(codec.type == BYTEAOID && !codec.as_string))
		codec.type = INT8OID;
	if (codec.type != INT2OID && codec.type != INT4OID && codec.type != INT8OID)
		ereport(ERROR,
				errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot increment a cell of type %s", format_type_be(codec.type)),
				errhint("A counter is in an integer or bytea column, or in one with qualifier '*'."));
	codec.domain = InvalidOid;
	return codec;
}

static int64
read_counter(const HbBytesCodec *codec, HbSlice bytes)
{
	if (!codec->as_string && codec->type == INT8OID && bytes.len != sizeof(int64))
		ereport(ERROR,
				errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("cannot increment a cell of %u bytes", bytes.len),
				errhint("A counter has 8 bytes, as hbase.to_bytes gives for a bigint."));
	return DatumGetInt64(hb_bytes_to_datum(codec, bytes));
}

int64
hb_cell_counter(const HbRelation *hrel, int column, HbSlice bytes)
{
	HbBytesCodec codec = counter_codec(hrel, column);

	return read_counter(&codec, bytes);
}

/* An integer column overflows as it does in SQL, and bare bytes wrap as in HBase. */
static bool
decide_increment(Modification *modification, const HbVersion *current, HbSlice bytes)
{
	const HbRelation *hrel = modification->write.hrel;
	const HbColumnAttr *column = &hrel->schema->columns[modification->cell.column];
	HbBytesCodec codec = counter_codec(hrel, modification->cell.column);
	int64 old = current ? read_counter(&codec, bytes) : 0;
	int64 sum = (int64) ((uint64) old + (uint64) modification->amount);

	if (column->type == codec.type &&
		(pg_add_s64_overflow(old, modification->amount, &sum) ||
		 hb_word_to_number(Int64GetDatum(sum), column->codec->typlen) != sum))
		ereport(ERROR,
				errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s out of range", format_type_be(codec.type)));
	return supersede(modification, current,
					 hb_bytes_from_datum(&codec, Int64GetDatum(sum)));
}

bool
hb_cell_increment(const HbRelation *hrel, HbSlice key, HbSlice name, int64 amount,
				  int64 *result)
{
	Modification modification = begin_rewrite(hrel, key, name, decide_increment);
	HbBytesCodec codec = counter_codec(hrel, modification.cell.column);

	modification.amount = amount;
	if (!modify(&modification))
		return false;
	*result = read_counter(&codec, cell_bytes(hrel, &modification.version));
	return true;
}

static bool
decide_append(Modification *modification, const HbVersion *current, HbSlice bytes)
{
	StringInfoData joined;

	initStringInfo(&joined);
	appendBinaryStringInfo(&joined, bytes.data, (int) bytes.len);
	appendBinaryStringInfo(&joined, modification->operand.data,
						   (int) modification->operand.len);
	return supersede(modification, current, hb_buffer_slice(&joined));
}

bool
hb_cell_append(const HbRelation *hrel, HbSlice key, HbSlice name, HbSlice suffix,
			   HbSlice *result)
{
	Modification modification = begin_rewrite(hrel, key, name, decide_append);

	modification.operand = suffix;
	if (!modify(&modification))
		return false;
	*result = cell_bytes(hrel, &modification.version);
	return true;
}

static bool
decide_check(Modification *modification, const HbVersion *current, HbSlice bytes)
{
	date_after(&modification->version, current, 0);
	return hb_slice_equal(bytes, modification->operand);
}

static Modification
begin_check(const HbRelation *hrel, HbSlice key, HbSlice checked, HbSlice expected,
			HbVersion version)
{
	HbVersion cell = hb_call_resolve(hrel, checked, true);

	/* The engine chooses the row's lock by the kind. */
	cell.kind = version.kind;
	return (Modification){begin_write(hrel, key, &version), cell, version, decide_check,
						  expected};
}

bool
hb_cell_check_and_put(const HbRelation *hrel, HbSlice key, HbSlice checked,
					  HbSlice expected, HbSlice name, HbSlice value)
{
	Modification modification =
		begin_check(hrel, key, checked, expected, make_put(hrel, name));

	hb_call_set_value(hrel, &modification.version, value);
	return modify(&modification);
}

bool
hb_cell_check_and_delete(const HbRelation *hrel, HbSlice key, HbSlice checked,
						 HbSlice expected, HbSlice name)
{
	Modification modification = begin_check(hrel, key, checked, expected,
											make_delete(hrel, name, false));

	return modify(&modification);
}
