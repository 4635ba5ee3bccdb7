/*
 * tuple.c
 *		Whole SQL rows to row keys and cells, and back.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "schema/keycodec.h"
#include "schema/rowkey.h"
#include "schema/salt.h"
#include "schema/tuple.h"
#include "store/packer.h"
#include "utils/acl.h"
#include "utils/builtins.h"

static const char *
attribute_name(Relation rel, AttrNumber attnum)
{
	return NameStr(TupleDescAttr(RelationGetDescr(rel), attnum - 1)->attname);
}

void
hb_tuple_to_key(const HbRelation *hrel, const Datum *values, const bool *isnull,
				StringInfo key)
{
	const HbSchema *schema = hrel->schema;

	hb_salt_reserve(schema, key);
	for (int i = 0; i < schema->layout.nparts; i++)
	{
		const HbKeyAttr *attr = &schema->key[i];

		if (unlikely(isnull[attr->attnum - 1]))
			ereport(ERROR,
					errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg("null value in column \"%s\" of relation \"%s\" violates not-null constraint",
						   attribute_name(hrel->rel, attr->attnum),
						   RelationGetRelationName(hrel->rel)),
					errdetail("The column is part of the row key."),
					errtablecol(hrel->rel, attr->attnum));
		hb_key_encode(attr, &schema->layout.parts[i], values[attr->attnum - 1], key);
	}
	hb_salt_fill(schema, key);

	if (unlikely(key->len > HB_MAX_KEY_BYTES))
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row key size %d exceeds maximum %d for table \"%s\"",
					   key->len, HB_MAX_KEY_BYTES, RelationGetRelationName(hrel->rel)),
				errhint("Keep long values in other columns, and use a hash of them in the key."),
				errtable(hrel->rel));
}

static pg_attribute_always_inline void
make_cell(const HbSchema *schema, const HbColumnAttr *column, const Datum *values,
		  const bool *isnull, HbCell *cell)
{
	int index = column->attnum - 1;
	bool present = !isnull[index];

	if (unlikely(column->qualifier == NULL) && present)
		present = hb_key_is_inexact(&schema->key[schema->field_of[index]], values[index]);
	cell->present = present;
	if (present)
		hb_value_encode(column->codec, values[index], cell);
}

void
hb_tuple_to_cells(const HbRelation *hrel, const Datum *values, const bool *isnull,
				  HbCell *cells)
{
	const HbSchema *schema = hrel->schema;

	for (int i = 0; i < schema->layout.ncolumns; i++)
		make_cell(schema, &schema->columns[i], values, isnull, &cells[i]);
}

void
hb_tuple_pack(const HbRelation *hrel, HbSlice key, const Datum *values, const bool *isnull,
			  StringInfo out)
{
	const HbSchema *schema = hrel->schema;
	const HbColumnAttr *end = schema->columns + schema->layout.ncolumns;
	HbEntry entry = {.key = key, .flags = HB_ENTRY_FRESH, .ts = HB_UNSTAMPED};
	HbPacker packer = hb_packer_begin(&schema->layout, &entry, out);

	for (const HbColumnAttr *column = schema->columns; column < end; column++)
	{
		HbType type = hb_value_type(column->codec);
		HbCell cell = {0};

		make_cell(schema, column, values, isnull, &cell);
		if (cell.present)
			hb_packer_add(&packer, column->attnum, type, &cell, false);
	}
	hb_packer_end(&packer);
}

Datum
hb_attr_from_cells(const HbSchema *schema, AttrNumber attnum, const HbCell *parts,
				   const HbCell *cells, bool *isnull)
{
	int field = schema->field_of[attnum - 1];
	bool in_key = field >= 0 && field < schema->layout.nparts;
	int column = in_key ? schema->key[field].exact_column : field - schema->layout.nparts;

	/* The cell of an exact_column replaces what the key would give. */
	*isnull = false;
	if (column >= 0 && cells[column].present)
		return hb_value_decode(schema->columns[column].codec, &cells[column]);
	if (in_key)
		return hb_key_decode(&schema->key[field], &schema->layout.parts[field],
							 &parts[field]);
	*isnull = true;
	return 0;
}

void
hb_tuple_from_cells(const HbRelation *hrel, HbSlice key, const HbCell *cells,
					Datum *values, bool *isnull)
{
	const HbSchema *schema = hrel->schema;
	HbCell parts[HB_MAX_KEY_PARTS];

	hb_key_split(&schema->layout, key, parts);
	for (int i = 0; i < schema->natts; i++)
		values[i] =
			hb_attr_from_cells(schema, (AttrNumber) (i + 1), parts, cells, &isnull[i]);
}

void
hb_slot_to_key(const HbRelation *hrel, TupleTableSlot *slot, StringInfo key)
{
	slot_getallattrs(slot);
	hb_tuple_to_key(hrel, slot->tts_values, slot->tts_isnull, key);
}

void
hb_slot_from_cells(const HbRelation *hrel, HbSlice key, const HbCell *cells,
				   TupleTableSlot *slot)
{
	ExecClearTuple(slot);
	hb_tuple_from_cells(hrel, key, cells, slot->tts_values, slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
	ExecMaterializeSlot(slot);
	slot->tts_tableOid = RelationGetRelid(hrel->rel);
}

void
hb_slot_normalize(const HbRelation *hrel, TupleTableSlot *slot)
{
	const HbSchema *schema = hrel->schema;
	Oid relid = slot->tts_tableOid;
	Datum *values = palloc(schema->natts * sizeof(Datum));
	bool *isnull = palloc(schema->natts * sizeof(bool));

	slot_getallattrs(slot);
	memcpy(values, slot->tts_values, schema->natts * sizeof(Datum));
	memcpy(isnull, slot->tts_isnull, schema->natts * sizeof(bool));
	for (int i = 0; i < schema->layout.ncolumns; i++)
	{
		int index = schema->columns[i].attnum - 1;
		HbCell cell;

		if (!schema->layout.columns[i].wide || isnull[index])
			continue;
		hb_value_encode(schema->columns[i].codec, values[index], &cell);
		values[index] = hb_wide_decode(cell.bytes);
		isnull[index] = cell.bytes.len == 0;
	}
	ExecForceStoreHeapTuple(heap_form_tuple(slot->tts_tupleDescriptor, values, isnull),
							slot, false);
	ExecMaterializeSlot(slot);
	slot_getallattrs(slot);
	slot->tts_tableOid = relid;
}

void
hb_report_concurrent(TM_Result result)
{
	ereport(ERROR,
			errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			result == TM_Deleted ?
				errmsg("could not serialize access due to concurrent delete") :
				errmsg("could not serialize access due to concurrent update"));
}

/* As with an index, only those who may read the key's columns are shown it. */
static int
errdetail_key_exists(const HbRelation *hrel, HbSlice key)
{
	const HbSchema *schema = hrel->schema;
	bool whole_table =
		pg_class_aclcheck(schema->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
	StringInfoData names;

	initStringInfo(&names);
	for (int i = 0; i < schema->layout.nparts; i++)
	{
		AttrNumber attnum = schema->key[i].attnum;

		if (!whole_table && pg_attribute_aclcheck(schema->relid, attnum, GetUserId(),
												  ACL_SELECT) != ACLCHECK_OK)
			return 0;
		appendStringInfo(&names, "%s%s", i > 0 ? ", " : "",
						 quote_identifier(attribute_name(hrel->rel, attnum)));
	}
	return errdetail("Key (%s)=%s already exists.",
					 names.data, hb_rowkey_describe(schema, key));
}

void
hb_report_duplicate(const HbRelation *hrel, HbSlice key)
{
	char *constraint = makeObjectName(RelationGetRelationName(hrel->rel), NULL, "pkey");

	ereport(ERROR,
			errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("duplicate key value violates unique constraint \"%s\"", constraint),
			errdetail_key_exists(hrel, key),
			errhint("To overwrite the row, use ON CONFLICT DO UPDATE or set the table option on_duplicate 'overwrite'."),
			errtableconstraint(hrel->rel, constraint));
}
