/*
 * observe.c
 *		A cell write as the INSERT, UPDATE or DELETE of a row that it amounts to.
 *
 * The engine locks the row and says what the write would make of it.  That row
 * goes through the executor's triggers and checks, and whatever they change is
 * written along with it as further versions.
 *
 * Invariant: the row that was checked is the row that the next reader sees.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "api/call.h"
#include "api/observe.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "schema/tuple.h"
#include "store/object.h"
#include "utils/builtins.h"
#include "utils/typcache.h"

typedef struct Change
{
	const HbWrite *write;
	CmdType operation;
	EState *estate;
	ParseNamespaceItem *item; /* the executor's range table entry */
	ResultRelInfo *info;
	HeapTuple old_row;		 /* NULL for an insert */
	TupleTableSlot *new_row; /* NULL for a delete */
	const HbCell *previewed; /* new_row, before anything changed it */

	/* What is to be written: the caller's versions, then the amendments. */
	HbVersion *versions;
	int nversions;
	int ngiven;
	int capacity;
} Change;

bool
hb_write_is_observed(const HbWrite *write)
{
	const HbSchema *schema = write->hrel->schema;
	Relation rel = write->hrel->rel;
	TupleDesc desc = RelationGetDescr(rel);

	if (!write->may_insert || !write->may_update || rel->trigdesc != NULL ||
		rel->rd_rel->relispartition ||
		(desc->constr != NULL &&
		 (desc->constr->num_check > 0 || desc->constr->has_generated_stored)))
		return true;

	/* A key has no NULLs, so only the other columns count. */
	for (int i = 0; i < schema->layout.ncolumns; i++)
	{
		const HbColumnAttr *column = &schema->columns[i];
		Form_pg_attribute attr = TupleDescAttr(desc, column->attnum - 1);

		if (column->qualifier != NULL &&
			(attr->attnotnull ||
			 (attr->atttypid != column->type && DomainHasConstraints(attr->atttypid))))
			return true;
	}
	return false;
}

void
hb_write_check_result(TM_Result result)
{
	if (result != TM_Ok)
		hb_report_concurrent(result);
}

/* Numbered as in an RTE, for UPDATE OF triggers and generated columns. */
static Bitmapset *
written_columns(const Change *change)
{
	const HbSchema *schema = change->write->hrel->schema;
	Bitmapset *columns = NULL;

	for (int v = 0; v < change->ngiven; v++)
		for (int i = 0; i < schema->layout.ncolumns; i++)
			if (hb_version_covers(&schema->layout, &change->versions[v], i))
				columns = bms_add_member(columns, schema->columns[i].attnum -
													  FirstLowInvalidHeapAttributeNumber);
	return columns;
}

static void
start_executor(Change *change)
{
	ParseState *pstate = make_parsestate(NULL);

	change->item = addRangeTableEntryForRelation(pstate, change->write->hrel->rel,
												 RowExclusiveLock, NULL, false, false);
	hb_item_permissions(change->item)->updatedCols = written_columns(change);
	change->estate = CreateExecutorState();
	hb_init_range_table(change->estate, pstate);
	change->info = makeNode(ResultRelInfo);
	ExecInitResultRelation(change->estate, change->info, 1);
	AfterTriggerBeginQuery();
}

static void
finish_executor(Change *change)
{
	AfterTriggerEndQuery(change->estate);
	ExecResetTupleTable(change->estate->es_tupleTable, false);
	ExecCloseResultRelations(change->estate);
	ExecCloseRangeTableRelations(change->estate);
	FreeExecutorState(change->estate);
}

static TupleTableSlot *
make_row(const Change *change, const HbCell *cells)
{
	const HbWrite *write = change->write;
	TupleTableSlot *slot = ExecInitExtraTupleSlot(
		change->estate, RelationGetDescr(write->hrel->rel), &TTSOpsVirtual);

	hb_slot_from_cells(write->hrel, write->key, cells, slot);
	return slot;
}

static bool
has_before_triggers(const Change *change)
{
	const TriggerDesc *triggers = change->info->ri_TrigDesc;

	if (triggers == NULL)
		return false;
	if (change->operation == CMD_INSERT)
		return triggers->trig_insert_before_row;
	return change->operation == CMD_UPDATE ? triggers->trig_update_before_row :
											 triggers->trig_delete_before_row;
}

/* Returns false for a veto. */
static bool
fire_before_triggers(Change *change)
{
	if (change->operation == CMD_INSERT)
		return ExecBRInsertTriggers(change->estate, change->info, change->new_row);
	if (change->operation == CMD_UPDATE)
		return hb_before_update_triggers(change->estate, change->info, change->old_row,
										 change->new_row);
	return hb_before_delete_triggers(change->estate, change->info, change->old_row);
}

static void
queue_after_triggers(Change *change)
{
	if (change->operation == CMD_INSERT)
		ExecARInsertTriggers(change->estate, change->info, change->new_row, NIL, NULL);
	else if (change->operation == CMD_UPDATE)
		ExecARUpdateTriggers(change->estate, change->info, NULL, NULL, NULL,
							 change->old_row, change->new_row, NIL, NULL, false);
	else
		ExecARDeleteTriggers(change->estate, change->info, NULL, change->old_row, NULL,
							 false);
}

/* A NULL never went through the input of its column's domain. */
static void
check_null_domains(const Change *change)
{
	const HbSchema *schema = change->write->hrel->schema;
	TupleTableSlot *row = change->new_row;

	for (int i = 0; i < schema->layout.ncolumns; i++)
	{
		AttrNumber attnum = schema->columns[i].attnum;
		Oid declared = TupleDescAttr(row->tts_tupleDescriptor, attnum - 1)->atttypid;

		if (declared != schema->columns[i].type && slot_attisnull(row, attnum))
			domain_check(0, true, declared, NULL, NULL);
	}
}

static void
check_row(Change *change)
{
	Relation rel = change->write->hrel->rel;
	Bitmapset *updated = hb_item_permissions(change->item)->updatedCols;

	/*
	 * An error would show the updated columns to a user who may not read them,
	 * on the grounds that the user gave their values.  That is not so of an
	 * object's other members, or of a version that a delete uncovers.
	 */
	hb_item_permissions(change->item)->updatedCols = NULL;
	check_null_domains(change);
	if (RelationGetDescr(rel)->constr != NULL)
		ExecConstraints(change->info, change->new_row, change->estate);
	if (rel->rd_rel->relispartition)
		ExecPartitionCheck(change->info, change->new_row, change->estate, true);
	hb_item_permissions(change->item)->updatedCols = updated;
}

static void
complete_row(Change *change)
{
	const HbWrite *write = change->write;
	Relation rel = write->hrel->rel;
	const TupleConstr *constr = RelationGetDescr(rel)->constr;
	StringInfoData key;

	if (constr != NULL && constr->has_generated_stored)
		ExecComputeStoredGenerated(change->info, change->estate, change->new_row,
								   change->operation);
	if (write->hrel->schema->layout.has_wide)
		hb_slot_normalize(write->hrel, change->new_row);
	check_row(change);

	initStringInfo(&key);
	hb_slot_to_key(write->hrel, change->new_row, &key);
	if (!hb_slice_equal(write->key, hb_buffer_slice(&key)))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a write to a cell cannot change the row key in table \"%s\"",
					   RelationGetRelationName(rel)),
				errdetail("A trigger or a generated column gave the row another key."),
				errhint("Use INSERT or UPDATE."));
}

static void
add_version(Change *change, HbVersion version)
{
	if (change->nversions == change->capacity)
	{
		change->capacity *= 2;
		change->versions =
			repalloc_huge(change->versions, change->capacity * sizeof(HbVersion));
	}
	version.cell.ts = HB_TS_NEWEST;
	change->versions[change->nversions++] = version;
}

static bool
same_cell(HbType type, const HbCell *a, const HbCell *b)
{
	if (!a->present || !b->present)
		return a->present == b->present;
	return type == HB_NUMBER ? a->num == b->num : hb_slice_equal(a->bytes, b->bytes);
}

/* Make the cell come out as wanted rather than as previewed. */
static void
amend_cell(Change *change, int column, HbSlice qualifier, const HbCell *previewed,
		   HbCell wanted)
{
	const HbColumn *info = &change->write->hrel->schema->layout.columns[column];
	HbVersion *given = &change->versions[0];

	if (same_cell(info->type, previewed, &wanted))
		return;

	/* A value that a trigger has replaced must not stay behind as a version. */
	if (wanted.present && change->ngiven == 1 && given->kind == HB_VERSION_PUT &&
		given->column == column && hb_slice_equal(given->qualifier, qualifier) &&
		same_cell(info->type, previewed, &given->cell))
	{
		wanted.ts = given->cell.ts;
		given->cell = wanted;
		return;
	}
	add_version(change,
				(HbVersion){wanted.present ? HB_VERSION_PUT : HB_VERSION_DELETE_COLUMN,
							info->family, column, qualifier, wanted});
}

/* Walks the members of an object; value is absent at the end. */
typedef struct Members
{
	HbSlice rest;
	HbSlice qualifier;
	HbCell value;
} Members;

static void
next_member(Members *members)
{
	members->value.present = hb_object_next(&members->rest, &members->qualifier,
											&members->value.bytes);
}

static Members
first_member(const HbCell *object)
{
	Members members = {.rest = object->present ? object->bytes : hb_slice("", 0)};

	next_member(&members);
	return members;
}

static void
amend_object(Change *change, int column, const HbCell *previewed, const HbCell *wanted)
{
	static const HbCell absent = {0};
	Members old = first_member(previewed);
	Members new = first_member(wanted);

	while (old.value.present || new.value.present)
	{
		int order = new.value.present - old.value.present;

		CHECK_FOR_INTERRUPTS();
		if (order == 0)
			order = hb_slice_compare(old.qualifier, new.qualifier);
		amend_cell(change, column, order <= 0 ? old.qualifier : new.qualifier,
				   order <= 0 ? &old.value : &absent, order >= 0 ? new.value : absent);
		if (order <= 0)
			next_member(&old);
		if (order >= 0)
			next_member(&new);
	}
}

/* Add the versions that turn the previewed row into new_row. */
static void
amend_row(Change *change)
{
	const HbRelation *hrel = change->write->hrel;
	const HbLayout *layout = &hrel->schema->layout;
	HbCell *cells = palloc0(layout->ncolumns * sizeof(HbCell));
	bool has_cells = false;

	hb_tuple_to_cells(hrel, change->new_row->tts_values, change->new_row->tts_isnull,
					  cells);
	for (int i = 0; i < layout->ncolumns; i++)
	{
		const HbColumn *column = &layout->columns[i];

		if (column->wide)
			amend_object(change, i, &change->previewed[i], &cells[i]);
		else if (column->qualifier.data != NULL)
			amend_cell(change, i, column->qualifier, &change->previewed[i], cells[i]);
		has_cells |= cells[i].present;
	}
	if (!has_cells && change->nversions > change->ngiven)
		add_version(change, (HbVersion){HB_VERSION_ROW, -1, -1, {"", 0}});
}

/* What was checked is stale if a trigger has written the row itself. */
static void
check_undisturbed(const HbWrite *write)
{
	HbRowState state;

	if (hb_row_lock(write->writer, write->key, InvalidSnapshot, LockTupleNoKeyExclusive,
					LockWaitBlock, &state) == TM_SelfModified)
		ereport(ERROR,
				errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
				errmsg("tuple to be updated was already modified by an operation triggered by the current command"),
				errhint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows."));
}

void
hb_write_unobserved(const HbWrite *write, const HbVersion *versions, int nversions)
{
	hb_write_check_result(hb_row_mutate(write->writer, write->key, write->snapshot,
										versions, nversions));
}

static bool
run_change(Change *change)
{
	bool triggered = has_before_triggers(change);

	if (triggered && !fire_before_triggers(change))
		return false;
	if (change->new_row != NULL)
	{
		complete_row(change);
		amend_row(change);
	}
	if (triggered)
		check_undisturbed(change->write);
	hb_write_unobserved(change->write, change->versions, change->nversions);
	queue_after_triggers(change);
	return true;
}

/* The version must outlive the executor's memory, where a trigger's value is. */
static void
keep_value(const HbLayout *layout, HbVersion *version, const HbVersion *written)
{
	if (version->kind != HB_VERSION_PUT)
		return;
	version->cell = written->cell;
	if (layout->columns[version->column].type == HB_BYTES)
		version->cell.bytes = hb_slice_copy(written->cell.bytes);
}

bool
hb_write_observed(const HbWrite *write, HbVersion *versions, int nversions)
{
	Change change = {write, .nversions = nversions, .ngiven = nversions,
					 .capacity = nversions};
	const HbCell *before;
	bool written;

	hb_write_check_result(hb_row_preview(write->writer, write->key, write->snapshot,
										 versions, nversions, &before,
										 &change.previewed));
	if (!(before != NULL ? write->may_update : write->may_insert))
		hb_api_deny(write->hrel->rel);
	if (before == NULL && change.previewed == NULL)
	{
		hb_write_unobserved(write, versions, nversions);
		return true;
	}

	if (before == NULL)
		change.operation = CMD_INSERT;
	else
		change.operation = change.previewed ? CMD_UPDATE : CMD_DELETE;
	change.versions = memcpy(palloc(nversions * sizeof(HbVersion)), versions,
							 nversions * sizeof(HbVersion));
	start_executor(&change);
	if (before != NULL)
		change.old_row = ExecCopySlotHeapTuple(make_row(&change, before));
	if (change.previewed != NULL)
		change.new_row = make_row(&change, change.previewed);

	written = run_change(&change);
	keep_value(&write->hrel->schema->layout, &versions[0], &change.versions[0]);
	finish_executor(&change);
	return written;
}
