/*
 * analyze.c
 *		A sample of the table's rows, for ANALYZE.
 *
 * One walk counts the visible rows, which the block index mostly answers.  A
 * second picks rows at random, and reads only the blocks that supply them.  One
 * block of every few stands in for its neighbors, and supplies their share too.
 * Rows are sorted, so a column that follows the key seems to have up to that
 * many times fewer distinct values.  That is why they are only a few.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "fdw/exec.h"
#include "miscadmin.h"
#include "store/ranges.h"
#include "utils/rel.h"
#include "utils/sampling.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

/* How many blocks one may stand for, and about how many rows it should supply. */
#define MAX_SPREAD 4
#define ROWS_PER_BLOCK 30

typedef struct Sampler
{
	HbScan *scan;
	HbFiller *filler;
	HbBatch batch;
	int64 total;  /* visible rows */
	int64 blocks; /* that are wholly visible */

	HeapTuple *rows;
	int taken;

	int spread;	  /* of so many whole blocks, one is read */
	int position; /* among those */
	int chosen;
	int owed; /* rows that were picked in the others */
} Sampler;

static Sampler
begin_sampler(const HbRelation *hrel)
{
	const HbSchema *schema = hrel->schema;
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(RelationGetDescr(hrel->rel), &TTSOpsVirtual);
	bool *wanted = palloc0(sizeof(bool) * schema->layout.ncolumns);
	Sampler sampler = {0};
	List *attnums = NIL;

	for (int i = 0; i < schema->natts; i++)
	{
		attnums = lappend_int(attnums, schema->field_of[i] >= 0 ? i + 1 : 0);
		slot->tts_isnull[i] = true;
	}
	sampler.filler = hb_filler_create(schema, attnums, slot, 1, wanted);
	sampler.scan = hb_scan_begin(&hrel->table, GetActiveSnapshot(), wanted);
	return sampler;
}

static void
count_rows(Sampler *sampler)
{
	hb_scan_seek(sampler->scan, &hb_all_keys, 1, false);
	while (hb_scan_next(sampler->scan, &sampler->batch))
	{
		CHECK_FOR_INTERRUPTS();
		sampler->total += sampler->batch.count;
		sampler->blocks += sampler->batch.whole;
	}
}

/* Among very many blocks, those with a picked row are few enough as it is. */
static int
choose_spread(int64 blocks, int targrows)
{
	if (blocks >= (int64) targrows * MAX_SPREAD)
		return 1;
	return Max(1, Min(blocks * ROWS_PER_BLOCK / targrows, MAX_SPREAD));
}

/* How many rows the batch is to supply, if so many were picked in it. */
static int
batch_share(Sampler *sampler, int picked)
{
	int share = 0;

	if (!sampler->batch.whole)
		return picked;
	if (sampler->position == 0)
		sampler->chosen = pg_prng_uint32(&pg_global_prng_state) % sampler->spread;
	sampler->owed += picked;
	if (sampler->position == sampler->chosen)
		share = Min(sampler->owed, sampler->batch.count);
	sampler->owed -= share;
	sampler->position = (sampler->position + 1) % sampler->spread;
	return share;
}

static void
take_rows(Sampler *sampler, int count)
{
	uint16 row;
	HbSelection selection = {&sampler->batch, &row, 1};
	BlockSamplerData chooser;

	BlockSampler_Init(&chooser, sampler->batch.count, count,
					  pg_prng_uint32(&pg_global_prng_state));
	while (BlockSampler_HasMore(&chooser))
	{
		row = sampler->batch.first + BlockSampler_Next(&chooser);
		hb_filler_start(sampler->filler, &selection, false);
		hb_filler_next(sampler->filler);
		sampler->rows[sampler->taken++] = ExecCopySlotHeapTuple(sampler->filler->slot);
	}
}

static int64
next_pick(BlockSampler chooser, int64 stride)
{
	return BlockSampler_HasMore(chooser) ? BlockSampler_Next(chooser) * stride :
										   PG_INT64_MAX;
}

static void
sample_rows(Sampler *sampler, int targrows)
{
	int64 stride = sampler->total / MaxBlockNumber + 1; /* the chooser counts in 32 bits */
	BlockSamplerData chooser;
	int64 passed = 0;
	int64 pick;

	sampler->spread = choose_spread(sampler->blocks, targrows);
	BlockSampler_Init(&chooser, sampler->total / stride, targrows,
					  pg_prng_uint32(&pg_global_prng_state));
	pick = next_pick(&chooser, stride);

	hb_scan_seek(sampler->scan, &hb_all_keys, 1, false);
	while (hb_scan_next(sampler->scan, &sampler->batch))
	{
		int picked = 0;

		CHECK_FOR_INTERRUPTS();
		for (passed += sampler->batch.count; pick < passed;
			 pick = next_pick(&chooser, stride))
			picked++;
		take_rows(sampler, batch_share(sampler, picked));
	}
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

	sampler.rows = rows;
	count_rows(&sampler);
	sample_rows(&sampler, targrows);

	hb_scan_end(sampler.scan);
	ExecDropSingleTupleTableSlot(sampler.filler->slot);
	restart_change_count(hrel->table.store, sampler.total);
	hb_relation_close(hrel);

	ereport(elevel, errmsg("\"%s\": table contains %lld rows, %d rows in sample",
						   RelationGetRelationName(rel), (long long) sampler.total,
						   sampler.taken));
	*totalrows = sampler.total;
	*totaldeadrows = 0;
	return sampler.taken;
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
