/*
 * analyze.c
 *		A sample of the table's rows, for ANALYZE.
 *
 * One walk counts the visible rows, which the block index mostly answers.  A
 * second reads only the blocks in which a sampled row lies.  Every row is
 * equally likely to be taken, independently of its neighbors: the rows are
 * sorted, so sampling by block would distort the number of distinct values.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "fdw/exec.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/sampling.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

typedef struct Sampler
{
	HbScan *scan;
	HbFiller *filler;
	HbBatch batch;
	int64 passed; /* rows in the batches before this one */
} Sampler;

static const HbRange whole_table = {{"", 0}, {NULL, 0}};

static Sampler
begin_sampler(const HbRelation *hrel)
{
	const HbSchema *schema = hrel->schema;
	TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(hrel->rel), &TTSOpsVirtual);
	bool *wanted = palloc0(sizeof(bool) * schema->layout.ncolumns);
	Sampler sampler = {0};
	List *attnums = NIL;

	for (int i = 0; i < schema->natts; i++)
	{
		attnums = lappend_int(attnums, schema->field_of[i] >= 0 ? i + 1 : 0);
		slot->tts_isnull[i] = true;
	}
	sampler.filler = hb_filler_create(schema, attnums, slot, true, wanted);
	sampler.scan = hb_scan_begin(&hrel->table, GetActiveSnapshot(), wanted);
	return sampler;
}

static int64
count_rows(HbScan *scan)
{
	HbBatch batch;
	int64 count = 0;

	hb_scan_seek(scan, &whole_table, 1, false);
	while (hb_scan_next(scan, &batch))
	{
		CHECK_FOR_INTERRUPTS();
		count += batch.count;
	}
	return count;
}

/* The row at this position, which must be past the last; NULL if there is none. */
static HeapTuple
fetch_row(Sampler *sampler, int64 position)
{
	uint16 row;
	HbSelection selection = {&sampler->batch, &row, 1};

	CHECK_FOR_INTERRUPTS();
	while (position >= sampler->passed + sampler->batch.count)
	{
		sampler->passed += sampler->batch.count;
		if (!hb_scan_next(sampler->scan, &sampler->batch))
			return NULL;
	}
	row = sampler->batch.first + (position - sampler->passed);
	hb_filler_start(sampler->filler, &selection, false);
	hb_filler_next(sampler->filler);
	return ExecCopySlotHeapTuple(sampler->filler->slot);
}

/* Workers analyze a table by the changes that were counted on its store. */
static void
restart_change_count(Relation store, int64 rows)
{
	PgStat_StatTabEntry *counts = pgstat_fetch_stat_tabentry(RelationGetRelid(store));

	hb_report_analyze(store, rows, counts ? hb_dead_tuples(counts) : 0);
}

static int
acquire_sample(Relation rel, int elevel, HeapTuple *rows, int targrows,
			   double *totalrows, double *totaldeadrows)
{
	HbRelation *hrel = hb_relation_open(rel, AccessShareLock);
	Sampler sampler = begin_sampler(hrel);
	int64 total = count_rows(sampler.scan);
	int64 stride = total / MaxBlockNumber + 1; /* the chooser counts in 32 bits */
	BlockSamplerData chooser;
	int taken = 0;

	BlockSampler_Init(&chooser, total / stride, targrows, pg_prng_uint32(&pg_global_prng_state));
	hb_scan_seek(sampler.scan, &whole_table, 1, false);
	while (BlockSampler_HasMore(&chooser) &&
		   (rows[taken] = fetch_row(&sampler, BlockSampler_Next(&chooser) * stride)) != NULL)
		taken++;

	hb_scan_end(sampler.scan);
	ExecDropSingleTupleTableSlot(sampler.filler->slot);
	restart_change_count(hrel->table.store, total);
	hb_relation_close(hrel);

	ereport(elevel, errmsg("\"%s\": table contains %lld rows, %d rows in sample",
						   RelationGetRelationName(rel), (long long) total, taken));
	*totalrows = total;
	*totaldeadrows = 0;
	return taken;
}

static bool
analyze_table(Relation rel, AcquireSampleRowsFunc *acquire, BlockNumber *totalpages)
{
	HbRelation *hrel = hb_relation_open(rel, AccessShareLock);
	double pages = ceil(hb_table_estimate(&hrel->table, NULL, 0).bytes / BLCKSZ);

	/* A parent's sample leaves out a partition that has no pages. */
	*totalpages = Max(1, Min(pages, MaxBlockNumber));
	*acquire = acquire_sample;
	hb_relation_close(hrel);
	return true;
}

void
hb_analyze_routines(FdwRoutine *routine)
{
	routine->AnalyzeForeignTable = analyze_table;
}
