/*
 * apply.c
 *		Writing the changes that another table's store has sent.
 *
 * As in HBase, a change never conflicts: an insert overwrites, an update of a
 * row that is missing inserts it, and a delete of one leaves only a marker.  A
 * row may well be missing: it can have only cells that stay home.
 *
 * Each write keeps its timestamp, unless it is one of SQL's and the row has a
 * later one; then it goes just after that, and so still wins.  For an update
 * only its own cells count, or it would hide the cell writes that follow it.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "api/loader.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "region/insert.h"
#include "region/row.h"
#include "store/expiry.h"
#include "store/object.h"
#include "utils/acl.h"
#include "utils/rel.h"

typedef struct HbApplier
{
	HbLoader *loader;
	const HbLayout *layout;
	HbInserter *inserter; /* made for the first insert */
	HbRowWriter *writer;
	bool *listed;	/* the columns that the inserted rows speak for */
	bool checkable; /* no constraint combines them with the others */

	/* The row being written */
	HbCell *cells;
	bool *changed;
} HbApplier;

static void
check_privileges(Relation rel)
{
	AclMode required = ACL_UPDATE | ACL_DELETE;

	if (pg_class_aclmask(RelationGetRelid(rel), GetUserId(), required, ACLMASK_ALL) !=
		required)
		ereport(ERROR,
				errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for foreign table %s", RelationGetRelationName(rel)),
				errdetail("Applying changes through the store takes UPDATE and DELETE besides INSERT."));
}

static HbApplier *
create_applier(HbLoader *loader)
{
	MemoryContext caller = MemoryContextSwitchTo(loader->estate->es_query_cxt);
	HbApplier *applier = palloc0(sizeof(HbApplier));
	int ncolumns = loader->hrel->table.layout->ncolumns;

	check_privileges(loader->hrel->rel);
	applier->loader = loader;
	applier->layout = loader->hrel->table.layout;
	applier->writer = hb_row_writer_create(&loader->hrel->table, loader->cid);
	hb_row_writer_allow_repeats(applier->writer);
	applier->listed = palloc0(ncolumns * sizeof(bool));
	applier->cells = palloc(ncolumns * sizeof(HbCell));
	applier->changed = palloc(ncolumns * sizeof(bool));
	MemoryContextSwitchTo(caller);
	return applier;
}

/* By qualifier, and then in the order given: the versions are in one array. */
static int
compare_members(const ListCell *a, const ListCell *b)
{
	const HbVersion *x = lfirst(a);
	const HbVersion *y = lfirst(b);
	int order = hb_slice_compare(x->qualifier, y->qualifier);

	return order != 0 ? order : (x > y) - (x < y);
}

/* What the write makes of a wide column's object. */
static HbSlice
merge_members(const HbKeyWrite *write, int column, HbSlice object)
{
	List *members = NIL;
	StringInfoData merged;
	HbSlice qualifier;
	HbSlice value;
	bool more = hb_object_next(&object, &qualifier, &value);
	ListCell *cell;

	for (int i = 0; i < write->nversions; i++)
		if (write->versions[i].column == column)
			members = lappend(members, &write->versions[i]);
	list_sort(members, compare_members);

	initStringInfo(&merged);
	foreach(cell, members)
	{
		const HbVersion *member = lfirst(cell);
		const HbVersion *next = lnext(members, cell) ? lfirst(lnext(members, cell)) : NULL;

		CHECK_FOR_INTERRUPTS();
		for (; more && hb_slice_compare(qualifier, member->qualifier) <= 0;
			 more = hb_object_next(&object, &qualifier, &value))
			if (!hb_slice_equal(qualifier, member->qualifier))
				hb_object_append(&merged, qualifier, value);
		if (member->kind == HB_VERSION_PUT &&
			(next == NULL || !hb_slice_equal(next->qualifier, member->qualifier)))
			hb_object_append(&merged, member->qualifier, member->cell.bytes);
	}
	for (; more; more = hb_object_next(&object, &qualifier, &value))
		hb_object_append(&merged, qualifier, value);
	return hb_buffer_slice(&merged);
}

/* Does an inserted row replace the column's cell, even by having none? */
static inline bool
is_replaced(const HbApplier *applier, int column)
{
	return applier->listed[column] ||
		   applier->layout->columns[column].qualifier.data == NULL;
}

/* Set cells and changed to what the write makes of the old row, which may be NULL. */
static void
compose_row(HbApplier *applier, const HbKeyWrite *write, const HbCell *old)
{
	const HbLayout *layout = applier->layout;
	bool insert = write->kind == HB_LINE_INSERT;

	for (int c = 0; c < layout->ncolumns; c++)
	{
		applier->changed[c] = insert && is_replaced(applier, c);
		applier->cells[c] = old && !applier->changed[c] ? old[c] : (HbCell){0};

		/* The writer's next call takes the old row away. */
		if (applier->cells[c].present && layout->columns[c].type == HB_BYTES)
			applier->cells[c].bytes = hb_slice_copy(applier->cells[c].bytes);
	}
	for (int i = 0; i < write->nversions; i++)
	{
		int c = write->versions[i].column;

		applier->changed[c] = true;
		if (!layout->columns[c].wide)
			applier->cells[c] = write->versions[i].cell;
	}
	for (int c = 0; c < layout->ncolumns && !write->plain; c++)
	{
		HbCell *cell = &applier->cells[c];

		if (!layout->columns[c].wide || !applier->changed[c])
			continue;
		cell->bytes = merge_members(
			write, c, cell->present && !insert ? cell->bytes : hb_slice(NULL, 0));
		cell->present = cell->bytes.len > 0;
	}

	/* A row that has expired on the way is never read, and has lost its other cells. */
	if (applier->loader->constraints != NULL &&
		!hb_key_expired(layout, write->key, GetCurrentStatementStartTimestamp()))
		hb_constraints_check(applier->loader->constraints, write->key, applier->cells);
}

/* Columns that the sender does not know keep their values. */
static bool
overwrite_row(HbConflict *conflict, void *arg)
{
	const HbApplier *applier = arg;

	for (int c = 0; c < applier->layout->ncolumns; c++)
		if (!conflict->proposed[c].present && !is_replaced(applier, c))
			conflict->proposed[c] = conflict->existing[c];
	return true;
}

static void
buffer_insert(HbApplier *applier, const HbKeyWrite *write)
{
	HbLoader *loader = applier->loader;

	if (applier->inserter == NULL)
	{
		HbInsertOptions options = {
			.cid = loader->cid,
			.on_conflict = overwrite_row,
			.arg = applier,
			.dated = true};
		MemoryContext caller = MemoryContextSwitchTo(loader->estate->es_query_cxt);

		applier->inserter = hb_insert_begin(&loader->hrel->table, &options);
		MemoryContextSwitchTo(caller);
	}
	compose_row(applier, write, NULL);
	hb_insert_set_time(applier->inserter, write->ts);
	hb_insert_row(applier->inserter, write->key, applier->cells);
}

/* Would the update show as it is stamped?  A legacy marker might hide it. */
static bool
is_newest(const HbLayout *layout, const HbKeyWrite *write, const HbCell *old)
{
	for (int i = 0; i < write->nversions; i++)
	{
		const HbVersion *version = &write->versions[i];
		const HbCell *cell = &old[version->column];

		if (cell->present ? cell->ts >= write->ts :
							layout->families[version->family].legacy)
			return false;
	}
	return true;
}

/* Update a row that has a later timestamp, if that is only in its other cells. */
static bool
update_older_cells(HbApplier *applier, const HbKeyWrite *write)
{
	HbRowWriter *writer = applier->writer;
	int count = write->nversions;
	HbVersion *versions;
	HbRowState state;

	hb_row_writer_set_time(writer, HB_UNSTAMPED, false);
	if (hb_row_lock(writer, write->key, InvalidSnapshot, LockTupleNoKeyExclusive,
					LockWaitBlock, &state) != TM_Ok ||
		!is_newest(applier->layout, write, state.cells))
	{
		hb_row_writer_set_time(writer, write->ts, false);
		return false;
	}
	versions = palloc((count + 1) * sizeof(HbVersion));
	memcpy(versions, write->versions, count * sizeof(HbVersion));
	versions[count] = hb_row_version(HB_VERSION_ROW, write->ts);
	(void) hb_row_mutate(writer, write->key, InvalidSnapshot, versions, count + 1);
	return true;
}

/* Update the row, or else insert it.  Others here may write it in between. */
static void
upsert_row(HbApplier *applier, const HbKeyWrite *write)
{
	HbRowWriter *writer = applier->writer;
	bool needs_old = applier->loader->constraints != NULL || !write->plain;
	HbRowState state;
	TM_Result result;

	do
	{
		bool found = !needs_old ||
					 hb_row_lock(writer, write->key, InvalidSnapshot,
								 LockTupleNoKeyExclusive, LockWaitBlock, &state) == TM_Ok;

		CHECK_FOR_INTERRUPTS();
		compose_row(applier, write, needs_old && found ? state.cells : NULL);
		result = found ? hb_row_update(writer, write->key, InvalidSnapshot, applier->cells,
									   applier->changed, &state) :
						 TM_Deleted;
		if (result == TM_Updated && update_older_cells(applier, write))
			return;
		if (result == TM_Deleted && !(needs_old && found))
			result =
				hb_row_insert(writer, write->key, InvalidSnapshot, applier->cells, &state);
		if (result == TM_SelfModified)
			ereport(ERROR,
					errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
					errmsg("tuple to be updated was already modified by an operation triggered by the current command"));
	} while (result != TM_Ok);
}

/* Even without a row, the marker may hide puts that are yet to come. */
static void
delete_row(HbApplier *applier, const HbKeyWrite *write)
{
	HbVersion marker = hb_row_version(HB_VERSION_DELETE_ROW, write->ts);
	HbRowState state;

	if (hb_row_delete(applier->writer, write->key, InvalidSnapshot, hb_slice(NULL, 0),
					  &state) != TM_Ok)
		(void) hb_row_mutate(applier->writer, write->key, InvalidSnapshot, &marker, 1);
}

static void
write_versions(HbApplier *applier, const HbKeyWrite *write)
{
	if (applier->loader->constraints != NULL)
	{
		const HbCell *before;
		const HbCell *after;

		(void) hb_row_preview(applier->writer, write->key, InvalidSnapshot, write->versions,
							  write->nversions, &before, &after);
		if (after != NULL)
			hb_constraints_check(applier->loader->constraints, write->key, after);
	}
	(void) hb_row_mutate(applier->writer, write->key, InvalidSnapshot, write->versions,
						 write->nversions);
}

static bool
is_combined(const HbLoader *loader, int column)
{
	int whole_row = -FirstLowInvalidHeapAttributeNumber;

	return bms_is_member(whole_row, hb_constraints_columns(loader->constraints)) ||
		   bms_is_member(whole_row + loader->hrel->schema->columns[column].attnum,
						 hb_constraints_columns(loader->constraints));
}

/* The rows that are buffered were sent under the former list. */
static void
set_listed(HbApplier *applier, const bool *listed)
{
	const HbLayout *layout = applier->layout;

	if (applier->inserter != NULL &&
		memcmp(applier->listed, listed, layout->ncolumns * sizeof(bool)) != 0)
		(void) hb_insert_publish(applier->inserter);
	memcpy(applier->listed, listed, layout->ncolumns * sizeof(bool));

	applier->checkable = true;
	for (int c = 0; c < layout->ncolumns; c++)
		applier->checkable &= is_replaced(applier, c) || !is_combined(applier->loader, c);
}

static void
apply_write(HbApplier *applier, const HbKeyWrite *write)
{
	hb_row_writer_set_time(applier->writer,
						   write->kind > HB_VERSION_ROW ? write->ts : HB_UNSTAMPED,
						   write->kind == HB_LINE_UPDATE);
	if (write->kind <= HB_VERSION_ROW)
		write_versions(applier, write);
	else if (write->kind == HB_LINE_DELETE)
		delete_row(applier, write);

	/* A buffered row is checked before it meets the values that it will keep. */
	else if (write->kind == HB_LINE_INSERT && applier->checkable)
		buffer_insert(applier, write);
	else
		upsert_row(applier, write);
}

/* Do two updates set the same cells, or are both deletes? */
static bool
are_alike(const HbKeyWrite *a, const HbKeyWrite *b)
{
	if (a->kind != b->kind || a->nversions != b->nversions || !b->plain)
		return false;
	for (int i = 0; i < a->nversions; i++)
		if (a->versions[i].column != b->versions[i].column)
			return false;
	return true;
}

/* How many of the writes, at least one, are as a plain UPDATE or DELETE makes them. */
static int
count_alike(const HbApplier *applier, const HbKeyWrite *writes, int nwrites)
{
	int count = 1;

	if (writes->kind != HB_LINE_DELETE &&
		(writes->kind != HB_LINE_UPDATE || !writes->plain ||
		 applier->loader->constraints != NULL))
		return 1;
	while (count < nwrites && are_alike(writes, &writes[count]) &&
		   hb_slice_compare(writes[count - 1].key, writes[count].key) < 0)
		count++;
	return count;
}

/* Write them together, and then one by one those that could not be. */
static void
apply_alike(HbApplier *applier, const HbKeyWrite *writes, int count)
{
	bool update = writes->kind == HB_LINE_UPDATE;
	HbInsertOptions options = {.cid = applier->loader->cid,
							   .overwritten = update ? applier->changed : NULL,
							   .changes = true,
							   .dated = true};
	HbInserter *inserter = hb_insert_begin(&applier->loader->hrel->table, &options);
	HbSlice stale;

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (update)
			compose_row(applier, &writes[i], NULL);
		hb_insert_set_time(inserter, writes[i].ts);
		hb_insert_change(inserter, writes[i].key, update ? applier->cells : NULL);
	}
	(void) hb_insert_publish(inserter);
	while (hb_insert_next_stale(inserter, &stale))
	{
		while (!hb_slice_equal(writes->key, stale))
			writes++;
		apply_write(applier, writes);
	}
	hb_insert_end(inserter);
}

void
hb_apply(HbLoader *loader, const HbParsedRow *row)
{
	if (loader->applier == NULL)
		loader->applier = create_applier(loader);
	set_listed(loader->applier, row->listed);
	hb_row_writer_set_command(loader->applier->writer, loader->cid);

	for (int i = 0, count; i < row->nwrites; i += count)
	{
		MemoryContext caller =
			MemoryContextSwitchTo(GetPerTupleMemoryContext(loader->estate));

		CHECK_FOR_INTERRUPTS();
		count = count_alike(loader->applier, &row->writes[i], row->nwrites - i);
		if (count > 1)
			apply_alike(loader->applier, &row->writes[i], count);
		else
			apply_write(loader->applier, &row->writes[i]);
		MemoryContextSwitchTo(caller);
		ResetPerTupleExprContext(loader->estate);
	}
}

void
hb_apply_end(HbLoader *loader)
{
	if (loader->applier != NULL && loader->applier->inserter != NULL)
		hb_insert_end(loader->applier->inserter);
}
