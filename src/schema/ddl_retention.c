/*
 * ddl_retention.c
 *		ALTER TABLE, as it bears on versions, expiry and wide columns.
 *
 * Expired cells and surplus versions are only hidden until a compaction drops
 * them, so looser rules would show them again.
 *
 * Invariant: what was gone before an ALTER stays gone, and no cell is stored
 * both in a column and as a member of a wide one.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "schema/ddl.h"
#include "schema/ddl_alter.h"
#include "schema/ddl_cells.h"
#include "schema/ddl_rewrite.h"
#include "store/expiry.h"
#include "utils/lsyscache.h"

/* A ttl of 0 is forever. */
static bool
outlives(int64 ttl, int64 other)
{
	return other > 0 && (ttl == 0 || ttl > other);
}

static bool
keeps_more(const HbFamily *family, const HbFamily *other)
{
	return outlives(family->ttl, other->ttl) || family->versions > other->versions ||
		   (other->ttl > 0 && family->min_versions > other->min_versions) ||
		   family->legacy != other->legacy ||
		   (family->keep_deleted != other->keep_deleted &&
			family->keep_deleted != HB_KEEP_NONE && other->keep_deleted != HB_KEEP_ALL);
}

static bool
keeps_newest_longer(const HbFamily *family, const HbFamily *other)
{
	return outlives(hb_newest_ttl(family), hb_newest_ttl(other));
}

/* Might the schema show what the other hides, going by this test of families? */
static bool
shows_more(const HbSchema *schema, const HbSchema *other,
		   bool (*exceeds)(const HbFamily *, const HbFamily *))
{
	const HbLayout *a = &schema->layout;
	const HbLayout *b = &other->layout;

	if (outlives(a->row_ttl.ttl, b->row_ttl.ttl) ||
		(b->row_ttl.ttl > 0 && a->row_ttl.part != b->row_ttl.part) ||
		outlives(hb_row_marker_ttl(a), hb_row_marker_ttl(b)))
		return true;

	/* By column, as one may have moved to another family. */
	for (int i = 0; i < a->ncolumns; i++)
	{
		int same = hb_cells_follow_column(schema, i, other);

		if (same >= 0 && exceeds(&a->families[a->columns[i].family],
								 &b->families[b->columns[same].family]))
			return true;
	}
	return false;
}

static void
report_hidden_rows(Oid relid, int64 before, int64 after)
{
	int64 hidden = Max(before - after, 0);

	if (before > 0)
		ereport(NOTICE,
				errmsg("the new ttl hides %lld of the %lld rows of table \"%s\"",
					   (long long) hidden, (long long) before, get_rel_name(relid)),
				errdetail("Once this is committed, what has expired cannot be brought back."));
}

static bool
changes_wideness(const HbSchema *old, const HbSchema *new)
{
	for (int i = 0; i < old->layout.ncolumns; i++)
	{
		int same = hb_cells_follow_column(old, i, new);

		if (same >= 0 && old->layout.columns[i].wide != new->layout.columns[same].wide)
			return true;
	}
	return false;
}

/* Does a column of the new schema claim members of this wide column of the old? */
static bool
claims_members(const HbSchema *old, int wide, const HbSchema *new)
{
	int family = hb_cells_follow_family(old, wide, new);
	bool claims = false;

	for (int i = 0; i < new->layout.ncolumns; i++)
	{
		const HbColumn *column = &new->layout.columns[i];
		int same = hb_cells_follow_column(new, i, old);

		/* A name that was mapped before has no members. */
		if (column->family != family || column->wide || column->qualifier.data == NULL ||
			hb_layout_find_column(&old->layout, old->layout.columns[wide].family,
								  column->qualifier) >= 0 ||
			!hb_cells_have_member(old, wide, column->qualifier))
			continue;
		if (same >= 0)
			ereport(ERROR,
					errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("column \"%s\" cannot be stored as \"%s:%s\", because column \"%s\" has such cells",
						   get_attname(new->relid, column->id, false),
						   new->layout.families[family].name, new->columns[i].qualifier,
						   get_attname(new->relid, old->columns[wide].attnum, false)),
					errhint("Choose another qualifier, or add a new column, which takes those cells over."));
		claims = true;
	}
	return claims;
}

static bool
takes_over(const HbSchema *old, const HbSchema *new)
{
	bool claims = false;

	for (int i = 0; i < old->layout.ncolumns; i++)
		if (old->layout.columns[i].wide && hb_cells_follow_column(old, i, new) >= 0)
			claims |= claims_members(old, i, new);
	return claims;
}

void
hb_ddl_reconcile_cells(const HbAlteredTable *table)
{
	const HbSchema *old = table->schema;
	const HbSchema *new = hb_ddl_schema(table->relid);
	bool tighter = shows_more(old, new, keeps_newest_longer);
	int64 rows_before = 0;

	if (changes_wideness(old, new))
	{
		hb_ddl_require_empty(table, "which columns have the qualifier \"*\"");
		hb_rows_discard(table->relid);
		return;
	}

	/* A conversion has emptied the store, and pg_upgrade has not filled it yet. */
	if (table->spool != NULL || IsBinaryUpgrade)
		return;

	if (tighter)
		rows_before = hb_cells_count_rows(old);
	if (takes_over(old, new) || (shows_more(new, old, keeps_more) && !hb_cells_purge(old)))
	{
		HbCarrier *carrier = hb_carrier_begin(old, NULL);

		hb_rows_discard(table->relid);
		hb_carrier_end(carrier);
	}
	if (tighter)
		report_hidden_rows(table->relid, rows_before, hb_cells_count_rows(new));
}
