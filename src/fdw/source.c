/*
 * source.c
 *		The rows that satisfy a plan's conditions, a batch at a time.
 *
 * Arguments are evaluated when the first row is asked for, never earlier: an
 * outer row or an InitPlan may have to supply them.  The engine's scan is kept
 * across rescans, and only seeks again.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fdw/ctid.h"
#include "fdw/indexscan.h"
#include "fdw/limit.h"
#include "fdw/members.h"
#include "fdw/source.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

/* 0, 1, 2, ...: any stretch of it selects consecutive rows at no cost. */
static uint16 every_row[HB_BLOCK_ROWS];

void
hb_source_init_module(void)
{
	for (int i = 0; i < HB_BLOCK_ROWS; i++)
		every_row[i] = i;
}

static void
select_all(HbSelection *selection, const HbBatch *batch)
{
	Assert(batch->first + batch->count <= HB_BLOCK_ROWS);
	selection->batch = batch;
	selection->rows = every_row + batch->first;
	selection->count = batch->count;
}

void
hb_source_want(HbSource *source, AttrNumber attnum)
{
	const HbSchema *schema = source->hrel->schema;
	int column = schema->field_of[attnum - 1] - schema->layout.nparts;

	if (column >= 0)
		source->wanted[column] = true;
}

static void
init_conditions(HbSource *source)
{
	const HbPlan *plan = &source->plan;
	ListCell *cell;

	source->args = palloc0(sizeof(ExprState *) * list_length(plan->args));
	foreach(cell, plan->args)
	{
		int i = foreach_current_index(cell);
		Expr *arg = lfirst(cell);

		if (arg != NULL && !IsA(arg, Const))
			source->args[i] = ExecInitExpr(arg, &source->node->ps);
		hb_source_want(source, plan->conds[i].attnum);
	}
}

void
hb_source_init(HbSource *source, ForeignScanState *node)
{
	HbPlan *plan = &source->plan;
	PlanState *ps = &node->ss.ps;
	Relation rel = node->ss.ss_currentRelation;
	TupleDesc desc = node->ss.ss_ScanTupleSlot->tts_tupleDescriptor;

	hb_plan_unpack((ForeignScan *) ps->plan, plan);
	source->node = &node->ss;
	source->hrel =
		hb_relation_open(rel, node->resultRelInfo ? RowExclusiveLock : AccessShareLock);
	hb_relation_check_enabled(source->hrel);
	if (plan->head.index > 0)
		source->index =
			hb_index_open(source->hrel, plan->head.index, ps->state->es_snapshot);
	source->wanted = palloc0(sizeof(bool) * source->hrel->schema->layout.ncolumns);
	source->run_context = AllocSetContextCreate(
		CurrentMemoryContext, "hbase_fdw scan ranges", ALLOCSET_DEFAULT_SIZES);

	/* The node's own slot would form a heap tuple whenever a row is copied. */
	source->slot = ExecInitExtraTupleSlot(ps->state, desc, &TTSOpsVirtual);
	source->slot->tts_tableOid = RelationGetRelid(rel);
	memset(source->slot->tts_isnull, true, sizeof(bool) * desc->natts);

	init_conditions(source);
	source->limits = ExecInitExprList(plan->limit, ps);
	source->ctids = ExecInitExpr(plan->ctids, ps);
	source->gate = ExecInitQual(plan->gate, ps);
	source->doubtful = ExecInitQual(plan->doubtful, ps);
	source->residual = ExecInitQual(plan->residual, ps);
	if (plan->qual_attnums != NIL)
		source->qual_filler = hb_filler_create(source->hrel->schema, plan->qual_attnums,
											   source->slot, hb_source_chunk(source),
											   source->wanted);

	/* A plain lookup never narrows its selection, and can do without the buffer. */
	if (plan->head.nfilters > 0 || plan->qual_attnums != NIL ||
		hb_mode_is_best_first(plan->head.mode) || plan->head.distinct_parts > 0)
		source->selection = hb_selection_create();
}

Datum
hb_source_argument(const HbSource *source, int i, bool *isnull)
{
	const Const *constant = list_nth(source->plan.args, i);

	if (source->args[i] != NULL)
		return ExecEvalExpr(source->args[i], source->node->ps.ps_ExprContext, isnull);
	*isnull = constant == NULL || constant->constisnull;
	return *isnull ? 0 : constant->constvalue;
}

static HbIntervals
evaluate_condition(const HbSource *source, int i)
{
	bool isnull;
	Datum value = hb_source_argument(source, i, &isnull);

	return hb_cond_intervals(&source->plan.conds[i], value, isnull);
}

static void
evaluate_conditions(HbSource *source)
{
	const HbPlan *plan = &source->plan;
	const HbSchema *schema = source->hrel->schema;
	int nkey = plan->head.nkey;
	HbIntervals *sets = palloc(sizeof(HbIntervals) * nkey);

	source->exact = true;
	for (int i = 0; i < nkey; i++)
		sets[i] = evaluate_condition(source, i);
	source->ranges = hb_key_ranges(schema, plan->conds, sets, nkey, &source->exact);
	if (source->ctids != NULL)
		source->ranges = hb_ranges_intersect(
			source->ranges,
			hb_ctid_ranges(schema->relid, source->ctids, source->node->ps.ps_ExprContext));

	source->skip.part = 0;
	source->filters = palloc(sizeof(HbFilter) * plan->head.nfilters);
	for (int i = 0; i < plan->head.nfilters; i++)
	{
		HbIntervals set = evaluate_condition(source, nkey + i);

		source->filters[i] = hb_filter_prepare(schema, &plan->conds[nkey + i], &set);
		source->exact &= set.exact;
		hb_skip_offer(&source->skip, schema, &plan->conds[nkey + i], &set);
	}

	source->members = NIL;
	for (int i = nkey + plan->head.nfilters, n = 0; n < plan->head.nmembers; i++, n++)
		source->members = hb_members_add(source->members, schema, &plan->conds[i],
										 evaluate_condition(source, i));
}

static void
prepare_scan(HbSource *source)
{
	if (source->ranges.count == 0)
		return;
	if (source->scan == NULL)
		source->scan = hb_scan_begin(&source->hrel->table,
									 source->node->ps.state->es_snapshot, source->wanted);
	if (source->limit < HB_BLOCK_ROWS && source->plan.head.mode != HB_MODE_TOP)
		hb_scan_expect(source->scan, (int) source->limit);
	else
		hb_scan_expect(source->scan, 0);
	if (source->members != NIL)
		hb_members_limit(source->members, source->scan);
}

void
hb_source_start(HbSource *source)
{
	MemoryContext caller = MemoryContextSwitchTo(source->run_context);

	MemoryContextReset(source->run_context);
	source->limit = source->plan.head.expected_rows;
	if (source->limits != NIL)
		source->limit = hb_limit_evaluate(source->limits, source->node->ps.ps_ExprContext);
	source->ranges.count = 0;
	if (ExecQual(source->gate, source->node->ps.ps_ExprContext))
		evaluate_conditions(source);
	MemoryContextSwitchTo(caller);
	prepare_scan(source);
}

void
hb_source_start_on(HbSource *source, HbRangeSet ranges)
{
	source->ranges = ranges;
	prepare_scan(source);
}

void
hb_source_fork(HbSource *source, HbSource *fork, HbRangeSet ranges)
{
	if (fork->node == NULL)
	{
		*fork = *source;
		fork->scan = NULL;
		fork->forks = NIL;
		fork->skip = (HbSkip){0};
		fork->selection = hb_selection_create();
		source->forks = lappend(source->forks, fork);
	}
	fork->limit = source->limit;
	fork->ranges = ranges;
	fork->filters = source->filters;
	fork->exact = source->exact;
	fork->members = source->members;
	fork->skip.part = source->skip.part;
	fork->skip.values = source->skip.values;
	prepare_scan(fork);
}

void
hb_source_seek(HbSource *source, bool backward)
{
	source->seeks++;
	hb_skip_start(&source->skip, backward);

	/* A parallel scan has no ranges until it claims a piece. */
	if (source->ranges.count > 0)
		hb_scan_seek(source->scan, source->ranges.ranges,
					 source->parallel ? 0 : source->ranges.count, backward);
}

void
hb_source_seek_best(HbSource *source, int field, bool highest)
{
	source->seeks++;
	hb_skip_start(&source->skip, false);
	if (source->ranges.count > 0)
		hb_scan_seek_best(source->scan, source->ranges.ranges, source->ranges.count,
						  field, highest);
}

static bool
filter_batch(HbSource *source)
{
	int nfilters = source->plan.head.nfilters;

	for (int i = 0; i < nfilters; i++)
		if (hb_filter_excludes(&source->filters[i], &source->batch))
			return false;

	select_all(&source->selection, &source->batch);
	for (int i = 0; i < nfilters; i++)
		hb_filter_apply(&source->filters[i], &source->selection);
	return source->selection.count > 0;
}

static bool
next_batch(HbSource *source)
{
	while (!hb_scan_next(source->scan, &source->batch))
	{
		HbRangeSet piece = {0};

		if (source->parallel != NULL)
			piece = hb_parallel_claim(source->parallel, source->ranges);
		if (piece.count == 0)
			return false;
		hb_scan_seek(source->scan, piece.ranges, piece.count, false);
	}
	return true;
}

bool
hb_source_next(HbSource *source, const HbFilter *skip)
{
	while (source->ranges.count > 0 && next_batch(source))
	{
		CHECK_FOR_INTERRUPTS();
		if ((skip == NULL || !hb_filter_excludes(skip, &source->batch)) &&
			filter_batch(source))
		{
			source->skip.idle = 0;
			return true;
		}
		if (source->skip.part > 0)
			hb_skip_batch(&source->skip, source->hrel->table.layout, source->scan,
						  &source->batch);
	}
	return false;
}

void
hb_source_check_qual(HbSource *source, HbSelection *selection, ExprState *qual)
{
	ExprContext *econtext = source->node->ps.ps_ExprContext;
	HbFiller *filler = source->qual_filler;
	int kept = 0;

	if (qual == NULL || selection->count == 0)
		return;
	econtext->ecxt_scantuple = source->slot;
	hb_filler_start(filler, selection, false);
	while (filler->remaining > 0)
	{
		CHECK_FOR_INTERRUPTS();
		selection->buffer[kept] = hb_filler_next(filler);
		kept += ExecQualAndReset(qual, econtext);
	}
	hb_selection_narrowed(selection, kept);
}

void
hb_source_check(HbSource *source, HbSelection *selection)
{
	if (!source->exact)
		hb_source_check_qual(source, selection, source->doubtful);
	hb_source_check_qual(source, selection, source->residual);
}

bool
hb_source_next_checked(HbSource *source)
{
	while (hb_source_next(source, NULL))
	{
		hb_source_check(source, &source->selection);
		if (source->selection.count > 0)
			return true;
	}
	return false;
}

void
hb_stats_add(HbScanStats *sum, const HbScanStats *more)
{
	sum->blocks_read += more->blocks_read;
	sum->files_skipped_by_bloom += more->files_skipped_by_bloom;
	sum->memstore_rows += more->memstore_rows;
	sum->skips += more->skips;
	sum->cache_hits += more->cache_hits;
	sum->cache_misses += more->cache_misses;
}

HbScanStats
hb_source_stats(const HbSource *source)
{
	HbScanStats stats = source->scan ? hb_scan_stats(source->scan) : (HbScanStats){0};
	ListCell *cell;

	foreach(cell, source->forks)
	{
		HbScanStats own = hb_source_stats(lfirst(cell));

		/* Each counts the blocks of the others as skipped. */
		if (foreach_current_index(cell) == 0)
			stats.blocks_skipped = own.blocks_skipped;
		else
			stats.blocks_skipped = Max(stats.blocks_skipped - own.blocks_read, 0);
		stats.regions_scanned += own.regions_scanned;
		hb_stats_add(&stats, &own);
	}
	return stats;
}

void
hb_source_end(HbSource *source)
{
	ListCell *cell;

	foreach(cell, source->forks)
		hb_scan_end(((HbSource *) lfirst(cell))->scan);
	if (source->scan != NULL)
		hb_scan_end(source->scan);
	hb_relation_close(source->hrel);
}
