/*
 * build.c
 *		Fitting a foreign table's options to its columns.
 *
 * Invariant: the result depends on the catalogs alone, and points into none of
 * their caches.  Families are numbered as the columns first name them.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "foreign/foreign.h"
#include "parser/parse_relation.h"
#include "schema/binding.h"
#include "schema/build.h"
#include "schema/escape.h"
#include "schema/feed.h"
#include "schema/keycodec.h"
#include "schema/options.h"
#include "schema/salt.h"
#include "schema/secondary.h"
#include "schema/splits.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

static Form_pg_attribute
attribute(Relation rel, AttrNumber attnum)
{
	return TupleDescAttr(RelationGetDescr(rel), attnum - 1);
}

static char *
column_name(Relation rel, AttrNumber attnum)
{
	return NameStr(attribute(rel, attnum)->attname);
}

/* The key of a table without the option rowkey. */
static List *
implicit_key(Relation rel)
{
	if (attnameAttNum(rel, "rowkey", false) == InvalidAttrNumber)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("table \"%s\" has no row key", RelationGetRelationName(rel)),
				errhint("Add a PRIMARY KEY clause, the option rowkey 'column, ...', or a column named \"rowkey\"."));
	return hb_keyspec_parse("rowkey");
}

static HbKeyAttr
resolve_key_part(Relation rel, const HbKeySpec *spec)
{
	HbKeyAttr attr = {
		.descending = spec->descending, .reversed = spec->reversed, .exact_column = -1};

	attr.attnum = (AttrNumber) attnameAttNum(rel, spec->column, false);
	if (attr.attnum == InvalidAttrNumber)
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" named in the row key of table \"%s\" does not exist",
					   spec->column, RelationGetRelationName(rel)),
				errhint("Names in the option rowkey are folded to lower case unless they are in double quotes."));

	attr.typmod = attribute(rel, attr.attnum)->atttypmod;
	attr.type = getBaseTypeAndTypmod(attribute(rel, attr.attnum)->atttypid, &attr.typmod);
	attr.collation = attribute(rel, attr.attnum)->attcollation;
	attr.codec = hb_key_codec(attr.type);

	if (attr.codec == NULL)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" of type %s cannot be part of a row key",
					   spec->column, format_type_be(attribute(rel, attr.attnum)->atttypid)),
				errhint("A key can have text, varchar, char, bytea, boolean, integer, floating-point, numeric, "
						"date, time, timestamp, timestamptz, uuid, inet and cidr columns."));
	if (!hb_collation_is_deterministic(attr.collation))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" cannot be part of a row key, because its collation is nondeterministic",
					   spec->column),
				errhint("Declare the column with COLLATE \"C\"."));
	return attr;
}

static void
build_key(HbSchema *schema, Relation rel, const List *specs)
{
	HbLayout *layout = &schema->layout;

	layout->nparts = list_length(specs);
	layout->parts = palloc(layout->nparts * sizeof(HbKeyPart));
	schema->key = palloc(layout->nparts * sizeof(HbKeyAttr));
	for (int i = 0; i < layout->nparts; i++)
	{
		const HbKeySpec *spec = list_nth(specs, i);

		if (spec->buckets > 0)
		{
			layout->salt_bytes = 1;
			schema->buckets = spec->buckets;
			schema->salted_parts |= (uint32) 1 << i;
		}
		schema->key[i] = resolve_key_part(rel, spec);
		layout->parts[i] = hb_key_shape(&schema->key[i], i == layout->nparts - 1);
		schema->field_of[schema->key[i].attnum - 1] = i;
	}
}

static void
build_row_ttl(HbSchema *schema, Relation rel, const char *name)
{
	AttrNumber attnum = (AttrNumber) attnameAttNum(rel, name, false);
	int part = attnum != InvalidAttrNumber ? schema->field_of[attnum - 1] : -1;
	Oid type = part >= 0 ? schema->key[part].type : InvalidOid;
	HbRowTtl *row_ttl = &schema->layout.row_ttl;

	if (type != TIMESTAMPTZOID && type != TIMESTAMPOID && type != DATEOID)
		ereport(ERROR,
				errcode(attnum != InvalidAttrNumber ? ERRCODE_INVALID_TABLE_DEFINITION :
													  ERRCODE_UNDEFINED_COLUMN),
				errmsg("ttl_column \"%s\" is not a time column in the row key of table \"%s\"",
					   name, RelationGetRelationName(rel)),
				errhint("Name a key column of type timestamptz, timestamp or date."));
	if (schema->key[part].reversed)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("ttl_column \"%s\" cannot be reversed in the row key", name),
				errhint("Use DESC to have the newest rows first, or a salt to spread them."));

	row_ttl->part = part;
	row_ttl->unit = type == DATEOID ? USECS_PER_DAY : 1;
	row_ttl->descending = schema->key[part].descending;
}

static int
find_or_add_family(HbLayout *layout, const HbTableOptions *options, const char *name)
{
	int index = hb_layout_find_family(layout, name);
	const HbFamily *own;

	if (index >= 0)
		return index;
	if (layout->nfamilies == HB_MAX_FAMILIES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a table can have at most %d column families", HB_MAX_FAMILIES),
				errhint("A family can hold any number of columns."));

	own = hb_options_find_family(options, name);
	index = layout->nfamilies++;
	layout->families[index] = own ? *own : options->family;
	layout->families[index].name = name;
	return index;
}

/* Returns the new column's index. */
static int
add_column(HbSchema *schema, Relation rel, AttrNumber attnum, int family,
		   const char *qualifier)
{
	int index = schema->layout.ncolumns++;
	Oid type = getBaseType(attribute(rel, attnum)->atttypid);
	const HbValueCodec *codec = hb_value_codec(type);

	schema->columns[index] = (HbColumnAttr){attnum, type, qualifier, codec};
	schema->layout.columns[index] = (HbColumn){
		.id = attnum,
		.type = hb_value_type(codec),
		.family = family,
		.qualifier = hb_to_utf8(hb_slice(qualifier, qualifier ? strlen(qualifier) : 0)),
		.rank = codec->rank};
	return index;
}

static void
make_wide(HbSchema *schema, Relation rel, int index)
{
	HbColumn *column = &schema->layout.columns[index];
	Oid type = attribute(rel, column->id)->atttypid;

	if (type != JSONBOID)
		ereport(ERROR,
				errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of type %s cannot have the qualifier \"*\"",
					   column_name(rel, column->id), format_type_be(type)),
				errhint("Declare the column as jsonb."));
	column->wide = true;
	schema->columns[index].codec = hb_wide_codec(&schema->layout, column->family);
}

static void
add_value_column(HbSchema *schema, Relation rel, AttrNumber attnum,
				 const HbTableOptions *options, HbColumnOptions column)
{
	HbLayout *layout = &schema->layout;
	const char *qualifier =
		column.qualifier ? column.qualifier : pstrdup(column_name(rel, attnum));
	int family = find_or_add_family(layout, options,
									column.family ? column.family : HB_DEFAULT_FAMILY);
	int index;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		const HbColumnAttr *other = &schema->columns[i];

		if (layout->columns[i].family == family && other->qualifier != NULL &&
			strcmp(other->qualifier, qualifier) == 0)
			ereport(ERROR,
					errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("columns \"%s\" and \"%s\" are both stored as \"%s:%s\"",
						   column_name(rel, other->attnum), column_name(rel, attnum),
						   layout->families[family].name, qualifier),
					errhint("Give one of them another family or qualifier."));
	}

	index = add_column(schema, rel, attnum, family, qualifier);
	schema->field_of[attnum - 1] = layout->nparts + index;
	schema->columns[index].as_string = column.as_string;
	if (strcmp(qualifier, HB_WIDE_QUALIFIER) == 0)
		make_wide(schema, rel, index);
}

static void
build_columns(HbSchema *schema, Relation rel, const HbTableOptions *options,
			  List **column_options)
{
	HbLayout *layout = &schema->layout;

	schema->columns = palloc(schema->natts * sizeof(HbColumnAttr));
	layout->columns = palloc(schema->natts * sizeof(HbColumn));
	layout->families = palloc(Min(schema->natts, HB_MAX_FAMILIES) * sizeof(HbFamily));

	for (int attnum = 1; attnum <= schema->natts; attnum++)
	{
		int part = schema->field_of[attnum - 1];
		List *given = column_options[attnum - 1];

		if (attribute(rel, attnum)->attisdropped)
			continue;
		if (part < 0)
			add_value_column(schema, rel, attnum, options, hb_options_parse_column(given));
		else if (given != NIL)
			ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
					errmsg("key column \"%s\" cannot have the option \"%s\"",
						   column_name(rel, attnum),
						   linitial_node(DefElem, given)->defname),
					errdetail("The row key belongs to no column family."));
		else if (hb_key_can_be_inexact(&schema->key[part]))
			schema->key[part].exact_column = add_column(schema, rel, attnum, 0, NULL);
	}

	/* Rows that are all key need a family too. */
	if (layout->nfamilies == 0)
		(void) find_or_add_family(layout, options, HB_DEFAULT_FAMILY);
}

/* An attribute for a family that is not there is most likely a slip of the pen. */
static void
check_families_exist(const HbLayout *layout, Relation rel, const List *families)
{
	ListCell *lc;

	foreach(lc, families)
	{
		const HbFamily *family = lfirst(lc);
		StringInfoData names;

		if (hb_layout_find_family(layout, family->name) >= 0)
			continue;

		initStringInfo(&names);
		for (int i = 0; i < layout->nfamilies; i++)
			appendStringInfo(&names, "%s\"%s\"", i > 0 ? ", " : "",
							 layout->families[i].name);
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("table \"%s\" has options for family \"%s\", but no column in it",
					   RelationGetRelationName(rel), family->name),
				errdetail("The table's families are: %s.", names.data),
				errhint("Give a column OPTIONS (family %s), or drop that family's options.",
						quote_literal_cstr(family->name)));
	}
}

/* Families are compacted together, so whenever one of them asks for it. */
static HbCompactionRule
joint_compaction(const HbLayout *layout)
{
	HbCompactionRule joint = layout->families[0].compaction;

	for (int i = 1; i < layout->nfamilies; i++)
	{
		const HbCompactionRule *own = &layout->families[i].compaction;

		joint.blocking_files = Min(joint.blocking_files, own->blocking_files);
		joint.min = Min(joint.min, own->min);
		joint.max = Max(joint.max, own->max);
		joint.ratio = Max(joint.ratio, own->ratio);
		if (joint.major_period == 0 ||
			(own->major_period > 0 && own->major_period < joint.major_period))
			joint.major_period = own->major_period;
	}
	return joint;
}

static bool
written_here(HeapTuple tuple)
{
	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data));
}

/* Did this transaction write the table's row in that catalog? */
static bool
changed_here(int cache, Oid relid)
{
	HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(relid));
	bool changed;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	changed = written_here(tuple);
	ReleaseSysCache(tuple);
	return changed;
}

/*
 * Each column's options.  Unsettles the layout if this transaction changed a
 * column.  One scan costs a new connection less than a cache miss for each.
 */
static List **
read_column_options(HbSchema *schema)
{
	List **options = palloc0(schema->natts * sizeof(List *));
	Relation catalog = table_open(AttributeRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_attribute_attrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(schema->relid));
	ScanKeyInit(&keys[1], Anum_pg_attribute_attnum, BTGreaterStrategyNumber, F_INT2GT,
				Int16GetDatum(0));
	scan = systable_beginscan(catalog, AttributeRelidNumIndexId, true, NULL,
							  lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		AttrNumber attnum = ((Form_pg_attribute) GETSTRUCT(tuple))->attnum;
		bool isnull;
		Datum given = heap_getattr(tuple, Anum_pg_attribute_attfdwoptions,
								   RelationGetDescr(catalog), &isnull);

		if (!isnull && attnum <= schema->natts)
			options[attnum - 1] = untransformRelOptions(given);
		schema->layout.settled &= !written_here(tuple);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return options;
}

HbSchema *
hb_schema_build(Relation rel)
{
	HbSchema *schema = palloc0(sizeof(HbSchema));
	HbTableOptions options =
		hb_options_parse_table(GetForeignTable(RelationGetRelid(rel))->options);

	schema->relid = RelationGetRelid(rel);
	schema->storeid = hb_store_recall(schema->relid);
	schema->layout = options.layout;
	schema->overwrite = options.overwrite;
	schema->disabled = options.disabled;
	schema->natts = RelationGetNumberOfAttributes(rel);
	schema->field_of = palloc(schema->natts * sizeof(int));
	for (int i = 0; i < schema->natts; i++)
		schema->field_of[i] = -1;

	build_key(schema, rel, options.rowkey != NIL ? options.rowkey : implicit_key(rel));
	if (options.ttl_column != NULL)
		build_row_ttl(schema, rel, options.ttl_column);

	/* Options count too: a rollback would bring back a higher number of versions. */
	schema->layout.settled = !changed_here(RELOID, schema->relid) &&
							 !changed_here(FOREIGNTABLEREL, schema->relid);
	build_columns(schema, rel, &options, read_column_options(schema));
	check_families_exist(&schema->layout, rel, options.families);
	schema->layout.compaction = joint_compaction(&schema->layout);
	hb_splits_build(schema, &options);
	if (schema->buckets > 0)
		hb_salt_splits(schema);
	hb_secondaries_build(schema, rel, options.indexes);
	hb_layout_complete(&schema->layout);
	hb_feed_attach(schema, rel);
	return schema;
}
