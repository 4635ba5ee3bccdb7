/*
 * onerow.c
 *		A scan whose only conditions give the whole row key.
 *
 * Such statements are many and short, and spend most of their time getting
 * ready.  So the key is built without intervals or ranges, and the row's cells
 * become datums without a batch.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/exec.h"
#include "schema/rowkey.h"
#include "schema/salt.h"
#include "store/fold.h"
#include "utils/memutils.h"

struct HbOneRow
{
	HbSource *source;
	StringInfoData key;
	HbRange range;
	int conds[HB_MAX_KEY_PARTS]; /* which one each part has */
};

static bool
only_returns_a_row(const HbSource *source)
{
	const HbPlan *plan = &source->plan;
	const HbPlanHead *head = &plan->head;

	return head->single_row &&
		   (head->mode == HB_MODE_FORWARD || head->mode == HB_MODE_BACKWARD) &&
		   head->index == 0 && !head->ctid && plan->ctids == NULL &&
		   plan->qual_attnums == NIL && plan->doubtful == NIL && plan->residual == NIL &&
		   plan->gate == NIL && !source->node->ps.plan->parallel_aware;
}

/* False unless there is an equality for each part, and no other condition. */
static bool
match_parts(const HbSource *source, int *conds)
{
	const HbSchema *schema = source->hrel->schema;
	int nparts = schema->layout.nparts;
	uint32 seen = 0;

	if (source->plan.head.nkey != nparts || list_length(source->plan.args) != nparts)
		return false;
	for (int i = 0; i < nparts; i++)
	{
		const HbCond *cond = &source->plan.conds[i];
		int part = schema->field_of[cond->attnum - 1];

		if (cond->kind != HB_COND_EQ || cond->any || cond->choice > 0 || (seen >> part & 1))
			return false;
		seen |= (uint32) 1 << part;
		conds[part] = i;
	}
	return true;
}

HbOneRow *
hb_one_row_create(HbSource *source)
{
	int conds[HB_MAX_KEY_PARTS];
	HbOneRow *one;
	ListCell *cell;

	if (!only_returns_a_row(source) || !match_parts(source, conds))
		return NULL;
	one = palloc(sizeof(HbOneRow));
	one->source = source;
	memcpy(one->conds, conds, sizeof(conds));
	initStringInfo(&one->key);
	foreach(cell, source->plan.output_attnums)
		if (lfirst_int(cell) != 0)
			hb_attr_want(source->hrel->schema, lfirst_int(cell), source->wanted);
	return one;
}

/* False if no key can equal the arguments. */
static bool
build_key(HbOneRow *one)
{
	const HbSource *source = one->source;
	const HbSchema *schema = source->hrel->schema;
	StringInfo key = &one->key;

	hb_salt_reserve(schema, key);
	for (int part = 0; part < schema->layout.nparts; part++)
	{
		const HbCond *cond = &source->plan.conds[one->conds[part]];
		bool isnull;
		Datum arg = hb_source_argument(source, one->conds[part], &isnull);
		HbNearest near;

		if (isnull)
			return false;
		near = hb_coerce(cond->type, cond->argtype, arg);
		Assert(near.exact);
		if (near.order != 0)
			return false;
		hb_rowkey_append(schema, part, near.least, key);
	}
	hb_salt_fill(schema, key);
	key->data[key->len] = '\0';
	one->range = hb_range_of_key(hb_buffer_slice(key));
	return true;
}

static void
store_row(const HbOneRow *one, const HbCell *cells)
{
	const HbSource *source = one->source;
	const HbSchema *schema = source->hrel->schema;
	TupleTableSlot *slot = source->slot;
	HbCell parts[HB_MAX_KEY_PARTS];
	ListCell *cell;

	hb_key_split(&schema->layout, one->range.start, parts);
	foreach(cell, source->plan.output_attnums)
	{
		int i = foreach_current_index(cell);

		if (lfirst_int(cell) != 0)
			slot->tts_values[i] = hb_attr_from_cells(schema, lfirst_int(cell), parts, cells,
													 &slot->tts_isnull[i]);
	}
	ExecStoreVirtualTuple(slot);
}

void
hb_one_row_run(HbOneRow *one)
{
	HbSource *source = one->source;
	MemoryContext caller;
	HbFolded row;
	bool possible;

	ExecClearTuple(source->slot);
	MemoryContextReset(source->run_context);
	caller = MemoryContextSwitchTo(source->run_context);
	possible = build_key(one);
	MemoryContextSwitchTo(caller);

	hb_source_start_on(source, (HbRangeSet){&one->range, possible});
	hb_source_seek(source, false);
	if (!possible || !hb_scan_only_row(source->scan, &row))
		return;

	MemoryContextSwitchTo(source->run_context);
	store_row(one, row.cells);
	MemoryContextSwitchTo(caller);
}
