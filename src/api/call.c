/*
 * call.c
 *		What the cell functions share: a statement's snapshot, the names of
 *		cells, privileges, and values as bytes.
 *
 * A call may be all that its statement does, so it can count on no cache of its
 * own: everything here is a few hash lookups.
 */
#include "postgres.h"

#include "access/xact.h"
#include "api/call.h"
#include "miscadmin.h"
#include "region/insert.h"
#include "schema/ddl.h"
#include "schema/escape.h"
#include "schema/valuecodec.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

HbRelation *
hb_call_begin(Oid relid, HbAccess access)
{
	HbRelation *hrel;

	if (access == HB_ACCESS_WRITE)
	{
		PreventCommandIfReadOnly("a write to an hbase_fdw table");
		hb_insert_publish_outer();
	}
	CommandCounterIncrement();

	/* The snapshot comes after the lock, which may have been waited for. */
	hrel = hb_api_open(relid, access);
	hb_relation_check_enabled(hrel);
	PushActiveSnapshot(GetTransactionSnapshot());
	if (IsolationUsesXactSnapshot())
		hb_ddl_check_snapshot(relid);
	return hrel;
}

void
hb_call_end(HbRelation *hrel)
{
	PopActiveSnapshot();
	hb_api_close(hrel);
}

int
hb_call_find_family(const HbRelation *hrel, const char *name)
{
	int family = hb_layout_find_family(&hrel->schema->layout, name);

	if (family >= 0)
		return family;
	ereport(ERROR,
			errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("table \"%s\" has no family \"%s\"",
				   RelationGetRelationName(hrel->rel), name),
			errhint("A cell is named \"family:qualifier\". hbase.describe lists the families."));
}

const char *
hb_call_printable(HbSlice bytes)
{
	return hb_escaped(bytes, hb_escape_text);
}

void
hb_call_refuse_unmapped(const HbRelation *hrel, int family, HbSlice qualifier)
{
	const char *name = hrel->schema->layout.families[family].name;

	ereport(ERROR,
			errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("table \"%s\" has no column for cell \"%s:%s\"",
				   RelationGetRelationName(hrel->rel), name, hb_call_printable(qualifier)),
			errhint("Add one, or a jsonb column with OPTIONS (family %s, qualifier '*') for any qualifier.",
					quote_literal_cstr(name)));
}

void
hb_call_refuse_generated(const HbRelation *hrel, const HbVersion *version)
{
	Form_pg_attribute attr;

	if (version->column < 0)
		return;
	attr = TupleDescAttr(RelationGetDescr(hrel->rel),
						 hrel->schema->columns[version->column].attnum - 1);
	if (attr->attgenerated || attr->attidentity == ATTRIBUTE_IDENTITY_ALWAYS)
		ereport(ERROR,
				errcode(ERRCODE_GENERATED_ALWAYS),
				errmsg("cannot write to column \"%s\"", NameStr(attr->attname)),
				errdetail("Column \"%s\" is a generated column.", NameStr(attr->attname)));
}

HbVersion
hb_call_resolve(const HbRelation *hrel, HbSlice name, bool need_cell)
{
	const HbLayout *layout = &hrel->schema->layout;
	const char *colon = memchr(name.data, ':', name.len);
	HbVersion version = {.column = -1, .qualifier = {"", 0}, .cell.ts = HB_UNSTAMPED};

	version.family = hb_call_find_family(
		hrel, pnstrdup(name.data, colon ? colon - name.data : name.len));
	if (colon == NULL && need_cell)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is a family, not a cell", hb_slice_copy(name).data),
				errhint("A cell is named \"family:qualifier\". The qualifier may be empty."));
	if (colon == NULL)
		return version;

	version.qualifier =
		hb_unescape(hb_to_utf8(hb_slice(colon + 1, name.data + name.len - colon - 1)));
	hb_wide_check_qualifier(version.qualifier);
	version.column = hb_layout_find_column(layout, version.family, version.qualifier);
	if (version.column < 0)
		version.column = hb_layout_find_wide(layout, version.family);
	if (version.column < 0)
		hb_call_refuse_unmapped(hrel, version.family, version.qualifier);
	return version;
}

void
hb_call_name(const HbFamily *family, HbSlice qualifier, StringInfo out)
{
	appendStringInfoString(out, family->name);
	appendStringInfoChar(out, ':');
	hb_escape_text(qualifier, out);
}

static bool
may_use_column(const HbSchema *schema, AttrNumber attnum, AclMode mode)
{
	return pg_attribute_aclcheck(schema->relid, attnum, GetUserId(), mode) == ACLCHECK_OK;
}

bool
hb_call_may(const HbRelation *hrel, AclMode mode, const HbVersion *version)
{
	const HbSchema *schema = hrel->schema;

	if (pg_class_aclcheck(schema->relid, GetUserId(), mode) == ACLCHECK_OK)
		return true;
	if (pg_attribute_aclcheck_all(schema->relid, GetUserId(), mode, ACLMASK_ANY) !=
		ACLCHECK_OK)
		return false;

	for (int i = 0; mode != ACL_UPDATE && i < schema->layout.nparts; i++)
		if (!may_use_column(schema, schema->key[i].attnum, mode))
			return false;
	for (int i = 0; i < schema->layout.ncolumns; i++)
		if (hb_version_covers(&schema->layout, version, i) &&
			!may_use_column(schema, schema->columns[i].attnum, mode))
			return false;
	return true;
}

void
hb_call_require(const HbRelation *hrel, AclMode mode, const HbVersion *version)
{
	if (!hb_call_may(hrel, mode, version))
		hb_api_deny(hrel->rel);
}

HbBytesCodec
hb_call_codec(const HbRelation *hrel, int column)
{
	const HbColumnAttr *attr = &hrel->schema->columns[column];
	Form_pg_attribute declared =
		TupleDescAttr(RelationGetDescr(hrel->rel), attr->attnum - 1);

	if (declared->atttypid == attr->type)
		return (HbBytesCodec){attr->type, declared->atttypmod, InvalidOid, attr->as_string};
	return hb_bytes_codec(declared->atttypid, declared->atttypmod, attr->as_string);
}

HbSlice
hb_call_get_value(const HbRelation *hrel, const HbBytesCodec *codec,
				  const HbVersion *version)
{
	const HbSchema *schema = hrel->schema;

	if (schema->layout.columns[version->column].wide)
		return version->cell.bytes;
	return hb_bytes_from_datum(
		codec, hb_value_decode(schema->columns[version->column].codec, &version->cell));
}

void
hb_call_set_value(const HbRelation *hrel, HbVersion *version, HbSlice bytes)
{
	const HbSchema *schema = hrel->schema;
	HbBytesCodec codec = hb_call_codec(hrel, version->column);

	version->kind = HB_VERSION_PUT;
	version->cell.present = true;
	if (schema->layout.columns[version->column].wide)
		version->cell.bytes = bytes;
	else
		hb_value_encode(schema->columns[version->column].codec,
						hb_bytes_to_datum(&codec, bytes), &version->cell);
}
