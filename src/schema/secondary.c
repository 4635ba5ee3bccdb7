/*
 * secondary.c
 *		Fitting an index's definition to its table.
 *
 * Invariant: all that decides an entry's bytes, or which rows have one, is
 * compared by hb_secondary_same_entries.  So a column that is no part of the
 * row key is indexed as if it could be null and had no typmod, both of which
 * can change without its rows being touched.
 */
#include "postgres.h"

#include "parser/parse_relation.h"
#include "region/derive.h"
#include "schema/keycodec.h"
#include "schema/secondary.h"
#include "store/expiry.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

/* Each is found along the chain of metapages, by every write. */
#define MAX_INDEXES 100

static AttrNumber
resolve_column(const HbSecondary *index, Relation rel, const char *name)
{
	AttrNumber attnum = (AttrNumber) attnameAttNum(rel, name, false);
	int column;

	if (attnum == InvalidAttrNumber)
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" named in index \"%s\" does not exist", name, index->spec->name));

	column = index->table->field_of[attnum - 1] - index->table->layout.nparts;
	if ((column >= 0 && index->table->layout.columns[column].wide) ||
		TupleDescAttr(RelationGetDescr(rel), attnum - 1)->attgenerated == 'v')
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" cannot be in index \"%s\"", name, index->spec->name),
				errdetail("It is virtual, or has the qualifier \"*\"."),
				errhint("Keep the value in a stored column of its own, and index that."));
	return attnum;
}

static HbKeyAttr
value_attr(const HbSecondary *index, Relation rel, const HbColumnAttr *column)
{
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(rel), column->attnum - 1);
	HbKeyAttr attr = {.attnum = column->attnum,
					  .type = column->type,
					  .typmod = -1,
					  .collation = attribute->attcollation,
					  .nullable = true,
					  .codec = hb_key_codec(column->type)};

	if (attr.codec == NULL)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" of type %s cannot be a key of index \"%s\"",
					   NameStr(attribute->attname), format_type_be(attribute->atttypid),
					   index->spec->name),
				errhint("An index's keys can have the types of a row key. INCLUDE takes any type."));
	if (!hb_collation_is_deterministic(attr.collation))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" cannot be a key of index \"%s\", because its collation is nondeterministic",
					   NameStr(attribute->attname), index->spec->name),
				errhint("Declare the column with COLLATE \"C\"."));
	return attr;
}

static void
add_part(HbSecondary *index, HbKeyAttr attr)
{
	HbSchema *schema = &index->schema;
	int part = schema->layout.nparts++;

	if (part == HB_MAX_KEY_PARTS)
		ereport(ERROR,
				errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("cannot use more than %d columns in an index", HB_MAX_KEY_PARTS),
				errdetail("The columns of the row key count too."));
	attr.exact_column = -1;
	schema->key[part] = attr;
	schema->field_of[attr.attnum - 1] = part;
	index->sources[part] = index->table->field_of[attr.attnum - 1];
}

static void
add_indexed_part(HbSecondary *index, Relation rel, const HbIndexColumn *column)
{
	const HbSchema *table = index->table;
	AttrNumber attnum = resolve_column(index, rel, column->name);
	int field = table->field_of[attnum - 1];
	int nparts = table->layout.nparts;
	HbKeyAttr attr = field < nparts ?
						 table->key[field] :
						 value_attr(index, rel, &table->columns[field - nparts]);

	attr.descending = column->descending;
	attr.nulls_first = column->nulls_first;
	attr.reversed = false;
	if (index->schema.field_of[attnum - 1] < 0)
		add_part(index, attr);
}

static void
build_key(HbSecondary *index, Relation rel)
{
	const HbSchema *table = index->table;
	HbSchema *schema = &index->schema;
	HbLayout *layout = &schema->layout;
	ListCell *cell;

	schema->key = palloc(HB_MAX_KEY_PARTS * sizeof(HbKeyAttr));
	foreach(cell, index->spec->key)
		add_indexed_part(index, rel, lfirst(cell));
	for (int i = 0; i < table->layout.nparts; i++)
	{
		if (schema->field_of[table->key[i].attnum - 1] < 0)
			add_part(index, table->key[i]);
	}

	layout->parts = palloc(layout->nparts * sizeof(HbKeyPart));
	for (int i = 0; i < layout->nparts; i++)
		layout->parts[i] = hb_key_shape(&schema->key[i], i == layout->nparts - 1);
}

/* Of the table's columns, keep those included, and those that make a part exact. */
static void
build_columns(HbSecondary *index, Relation rel)
{
	const HbSchema *table = index->table;
	HbSchema *schema = &index->schema;
	HbLayout *layout = &schema->layout;
	Bitmapset *included = NULL;
	ListCell *cell;

	foreach(cell, index->spec->included)
		included = bms_add_member(
			included, resolve_column(index, rel, ((HbIndexColumn *) lfirst(cell))->name));

	schema->columns = palloc(table->layout.ncolumns * sizeof(HbColumnAttr));
	layout->columns = palloc(table->layout.ncolumns * sizeof(HbColumn));
	for (int i = 0; i < table->layout.ncolumns; i++)
	{
		AttrNumber attnum = table->columns[i].attnum;
		int part = schema->field_of[attnum - 1];
		int column = layout->ncolumns;

		if (part >= 0 && hb_key_can_be_inexact(&schema->key[part]))
			schema->key[part].exact_column = column;
		else if (part < 0 && bms_is_member(attnum, included) && !index->lossy)
			schema->field_of[attnum - 1] = layout->nparts + column;
		else
			continue;

		schema->columns[column] = table->columns[i];
		layout->columns[column] = table->layout.columns[i];
		layout->columns[column].family = 0;
		index->sources[layout->nparts + column] = table->layout.nparts + i;
		layout->ncolumns++;
	}
}

/* An entry is of no use once its row, or any of its indexed cells, has expired. */
static int64
entry_ttl(const HbSecondary *index)
{
	const HbLayout *rows = &index->table->layout;
	int64 ttl = hb_row_marker_ttl(rows);

	for (int i = 0; i < index->schema.layout.nparts; i++)
	{
		int column = index->sources[i] - rows->nparts;
		int64 own = column >= 0 ?
						hb_newest_ttl(&rows->families[rows->columns[column].family]) :
						0;

		if (own > 0 && (ttl == 0 || own < ttl))
			ttl = own;
	}
	return ttl;
}

static void
build_retention(HbSecondary *index)
{
	const HbSchema *table = index->table;
	HbLayout *layout = &index->schema.layout;
	HbFamily *family = palloc(sizeof(HbFamily));

	*family = table->layout.families[0];
	family->versions = 1;
	family->min_versions = 0;
	family->ttl = entry_ttl(index);
	family->keep_deleted = HB_KEEP_NONE;
	family->legacy = family->is_mob = false;
	family->bloom = HB_BLOOM_NONE;
	layout->families = family;
	layout->nfamilies = 1;

	if (layout->row_ttl.ttl > 0)
	{
		int part =
			index->schema.field_of[table->key[table->layout.row_ttl.part].attnum - 1];

		layout->row_ttl.part = part;
		layout->row_ttl.descending = index->schema.key[part].descending;
	}
}

static HbSecondary *
build_index(const HbSchema *table, Relation rel, const HbIndexSpec *spec, bool lossy)
{
	HbSecondary *index = palloc0(sizeof(HbSecondary));
	HbSchema *schema = &index->schema;
	HbLayout *layout = &schema->layout;

	index->spec = spec;
	index->table = table;
	index->lossy = lossy;
	index->sources = palloc((HB_MAX_KEY_PARTS + table->layout.ncolumns) * sizeof(int));
	index->scratch = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw index entry",
										   ALLOCSET_SMALL_SIZES);

	schema->relid = table->relid;
	schema->storeid = table->storeid;
	schema->natts = table->natts;
	schema->field_of = palloc(table->natts * sizeof(int));
	for (int i = 0; i < table->natts; i++)
		schema->field_of[i] = -1;

	*layout = table->layout;
	layout->tree = spec->tree;
	layout->salt_bytes = layout->nparts = layout->ncolumns = 0;
	layout->nsplits = layout->nsubtrees = 0;
	layout->indexer = hb_secondary_entry;
	layout->indexer_arg = index;

	build_key(index, rel);
	build_columns(index, rel);
	build_retention(index);
	return index;
}

/* Any family counts: a row that the cell functions wrote goes with its last cell. */
static void
refuse_legacy_rule(const HbLayout *rows)
{
	for (int i = 0; i < rows->nfamilies; i++)
	{
		if (rows->families[i].legacy)
			ereport(ERROR,
					errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("a table cannot have both an index and new_version_behavior 'false'"),
					errdetail("Under that rule a flush or compaction can change a value."),
					errhint("Set the option \"new_version_behavior\" to true."));
	}
}

void
hb_secondaries_build(HbSchema *table, Relation rel, const List *specs)
{
	HbLayout rows = table->layout;
	ListCell *cell;

	if (specs == NIL)
		return;

	if (list_length(specs) > MAX_INDEXES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a table can have at most %d indexes", MAX_INDEXES));
	refuse_legacy_rule(&rows);
	hb_layout_complete(&rows);
	table->layout.subtrees = palloc(list_length(specs) * sizeof(HbLayout *));
	foreach(cell, specs)
	{
		HbSecondary *index =
			build_index(table, rel, lfirst(cell), hb_indexes_are_lossy(&rows));

		table->indexes = lappend(table->indexes, index);
		table->layout.subtrees[table->layout.nsubtrees++] = &index->schema.layout;
	}
}

static bool
same_retention(const HbFamily *a, const HbFamily *b)
{
	return a->versions == b->versions && a->min_versions == b->min_versions &&
		   a->ttl == b->ttl && a->keep_deleted == b->keep_deleted &&
		   a->legacy == b->legacy;
}

/* A row that hbase.put made lasts only as long as one of its cells does. */
static bool
same_rows(const HbLayout *old, const HbLayout *new)
{
	if (old->ncolumns > new->ncolumns || old->row_ttl.ttl != new->row_ttl.ttl ||
		old->row_ttl.part != new->row_ttl.part ||
		hb_row_marker_ttl(old) != hb_row_marker_ttl(new))
		return false;
	for (int i = 0; i < old->ncolumns; i++)
	{
		const HbColumn *a = &old->columns[i];
		const HbColumn *b = &new->columns[i];

		if (a->id != b->id ||
			!same_retention(&old->families[a->family], &new->families[b->family]))
			return false;
	}
	return true;
}

static bool
same_part(const HbKeyAttr *a, const HbKeyAttr *b)
{
	bool strings = a->codec->kind == HB_KEY_STRING && b->codec->kind == HB_KEY_STRING;

	return a->attnum == b->attnum && a->descending == b->descending &&
		   a->reversed == b->reversed && a->nullable == b->nullable &&
		   (strings || (a->type == b->type && a->typmod == b->typmod));
}

bool
hb_secondary_same_entries(const HbSecondary *old, const HbSecondary *new)
{
	const HbSchema *a = &old->schema;
	const HbSchema *b = &new->schema;

	if (old->lossy != new->lossy || a->layout.nparts != b->layout.nparts ||
		a->layout.ncolumns != b->layout.ncolumns)
		return false;
	for (int i = 0; i < a->layout.nparts; i++)
	{
		if (!same_part(&a->key[i], &b->key[i]))
			return false;
	}
	for (int i = 0; i < a->layout.ncolumns; i++)
	{
		if (a->columns[i].type != b->columns[i].type)
			return false;
	}
	return same_rows(&old->table->layout, &new->table->layout);
}
