/*
 * sorted.c
 *		ORDER BY column for a cursor, which may be read no further than its start.
 *
 * That is how postgres_fdw asks for MAX or the top n: it keeps the LIMIT to
 * itself.  The rows come in rounds.  The first ones find the next few by branch
 * and bound, and only the last scans and sorts all that are left.
 *
 * Invariant: each round sees the same rows, less those that were returned.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "compat.h"
#include "executor/executor.h"
#include "fdw/exec.h"
#include "miscadmin.h"
#include "schema/valuecodec.h"
#include "utils/tuplesort.h"

/* How many rows have come after each round but the last. */
static const int round_ends[] = {HB_FIRST_SORTED_ROWS, 4096};

struct HbSorted
{
	HbSource *source;
	HbTop *top;
	HbFiller *filler;

	/* What is sorted is the filler's columns, and then the row key. */
	TupleTableSlot *in;
	TupleTableSlot *out;
	AttrNumber *columns;
	Oid *operators;
	Oid *collations;
	bool *nulls_first;

	int round;
	Tuplesortstate *sort;
	HbSlice *returned; /* keys; those of earlier rounds are in order */
	int nreturned;
	StringInfoData key;
};

static void
prepare_sort_keys(HbSorted *sorted)
{
	const HbPlan *plan = &sorted->source->plan;
	int count = plan->head.nsort;

	sorted->columns = palloc0(count * sizeof(AttrNumber));
	sorted->operators = palloc(count * sizeof(Oid));
	sorted->collations = palloc(count * sizeof(Oid));
	sorted->nulls_first = palloc(count * sizeof(bool));
	for (int i = 0; i < count; i++)
	{
		const HbFillerColumn *column = sorted->filler->columns;

		while (list_nth_int(plan->output_attnums, column->position) != plan->sort[i].attnum)
			column++;
		sorted->columns[i] = (AttrNumber) (column - sorted->filler->columns + 1);
		sorted->operators[i] = plan->sort[i].op;
		sorted->collations[i] = plan->sort[i].collation;
		sorted->nulls_first[i] = plan->sort[i].nulls_first;
	}
}

HbSorted *
hb_sorted_create(HbSource *source, HbFiller *output)
{
	HbSorted *sorted = palloc0(sizeof(HbSorted));
	EState *estate = source->node->ps.state;
	TupleDesc desc = CreateTemplateTupleDesc(output->ncolumns + 1);

	for (int i = 0; i < output->ncolumns; i++)
		TupleDescCopyEntry(desc, i + 1, source->slot->tts_tupleDescriptor,
						   output->columns[i].position + 1);
	TupleDescInitEntry(desc, desc->natts, NULL, BYTEAOID, -1, 0);

	sorted->source = source;
	sorted->top = hb_top_create(source);
	sorted->filler = output;
	sorted->in = ExecInitExtraTupleSlot(estate, desc, &TTSOpsVirtual);
	sorted->out = ExecInitExtraTupleSlot(estate, desc, &TTSOpsMinimalTuple);
	initStringInfo(&sorted->key);
	prepare_sort_keys(sorted);
	return sorted;
}

static bool
in_last_round(const HbSorted *sorted)
{
	return sorted->round == lengthof(round_ends);
}

/* Sort the row that is in the source's slot, unless it was returned. */
static void
add_row(HbSorted *sorted, HbSlice key)
{
	const HbFiller *filler = sorted->filler;
	TupleTableSlot *slot = sorted->in;

	if (bsearch(&key, sorted->returned, sorted->nreturned, sizeof(HbSlice),
				hb_compare_slices))
		return;
	ExecClearTuple(slot);
	for (int i = 0; i < filler->ncolumns; i++)
	{
		slot->tts_values[i] = filler->slot->tts_values[filler->columns[i].position];
		slot->tts_isnull[i] = filler->slot->tts_isnull[filler->columns[i].position];
	}
	slot->tts_isnull[filler->ncolumns] = in_last_round(sorted);
	if (!in_last_round(sorted))
	{
		sorted->key.len = VARHDRSZ;
		appendBinaryStringInfo(&sorted->key, key.data, (int) key.len);
		SET_VARSIZE(sorted->key.data, sorted->key.len);
		slot->tts_values[filler->ncolumns] = PointerGetDatum(sorted->key.data);
	}
	tuplesort_puttupleslot(sorted->sort, ExecStoreVirtualTuple(slot));
}

static void
run_round(HbSorted *sorted)
{
	HbSource *source = sorted->source;
	HbSelection *selection = &source->selection;
	bool last = in_last_round(sorted);

	hb_sorted_end(sorted);
	sorted->sort = tuplesort_begin_heap(
		sorted->in->tts_tupleDescriptor, source->plan.head.nsort, sorted->columns,
		sorted->operators, sorted->collations, sorted->nulls_first, work_mem, NULL,
		last ? TUPLESORT_NONE : TUPLESORT_ALLOWBOUNDED);
	qsort(sorted->returned, sorted->nreturned, sizeof(HbSlice), hb_compare_slices);
	if (last)
		hb_source_seek(source, false);
	else
	{
		tuplesort_set_bound(sorted->sort, round_ends[sorted->round] - sorted->nreturned);
		hb_top_start(sorted->top, round_ends[sorted->round]);
	}
	if (source->scan != NULL)
		hb_scan_hold(source->scan, true);

	while (last ? hb_source_next_checked(source) : hb_top_next(sorted->top))
	{
		hb_filler_start(sorted->filler, selection, false);
		while (sorted->filler->remaining > 0)
			add_row(sorted, hb_batch_key(selection->batch, hb_filler_next(sorted->filler)));
	}
	tuplesort_performsort(sorted->sort);
}

void
hb_sorted_start(HbSorted *sorted)
{
	if (sorted->source->scan != NULL)
		hb_scan_hold(sorted->source->scan, false);
	sorted->returned =
		MemoryContextAlloc(sorted->source->run_context,
						   round_ends[lengthof(round_ends) - 1] * sizeof(HbSlice));
	sorted->nreturned = 0;
	sorted->round = 0;
	run_round(sorted);
}

static void
note_returned(HbSorted *sorted, Datum key)
{
	MemoryContext caller = MemoryContextSwitchTo(sorted->source->run_context);

	sorted->returned[sorted->nreturned++] = hb_slice_copy(hb_varlena_payload(key));
	MemoryContextSwitchTo(caller);
}

bool
hb_sorted_next(HbSorted *sorted)
{
	const HbFiller *filler = sorted->filler;
	TupleTableSlot *row = sorted->out;

	if (!in_last_round(sorted) && sorted->nreturned == round_ends[sorted->round])
	{
		sorted->round++;
		run_round(sorted);
	}
	ExecClearTuple(filler->slot);
	if (!tuplesort_gettupleslot(sorted->sort, true, false, row, NULL))
		return false;

	slot_getallattrs(row);
	for (int i = 0; i < filler->ncolumns; i++)
	{
		filler->slot->tts_values[filler->columns[i].position] = row->tts_values[i];
		filler->slot->tts_isnull[filler->columns[i].position] = row->tts_isnull[i];
	}
	ExecStoreVirtualTuple(filler->slot);
	if (!in_last_round(sorted))
		note_returned(sorted, row->tts_values[filler->ncolumns]);
	return true;
}

void
hb_sorted_end(HbSorted *sorted)
{
	ExecClearTuple(sorted->out);
	if (sorted->sort != NULL)
		tuplesort_end(sorted->sort);
	sorted->sort = NULL;
}
