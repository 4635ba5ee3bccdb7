/*
 * source.h
 *		The rows that satisfy a plan's conditions, a batch at a time.
 *
 * Plain scans, top-n scans and aggregates all read through a source.
 */
#ifndef HB_SOURCE_H
#define HB_SOURCE_H

#include "fdw/filler.h"
#include "fdw/filter.h"
#include "fdw/parallel.h"
#include "fdw/plan.h"
#include "fdw/skip.h"
#include "nodes/execnodes.h"
#include "region/scan.h"

typedef struct HbSource
{
	HbPlan plan;
	ScanState *node;
	HbRelation *hrel;				 /* with the schema and tree of the index, if ... */
	const struct HbSecondary *index; /* ... this is set */
	TupleTableSlot *slot;			 /* virtual, and shaped as the scan tuple */
	bool *wanted;					 /* to be completed before hb_source_start */

	ExprState **args; /* NULL for a constant */
	List *limits;
	ExprState *ctids;
	ExprState *gate;
	ExprState *doubtful;
	ExprState *residual;
	HbFiller *qual_filler;

	/* From one hb_source_start to the next. */
	MemoryContext run_context;
	int64 limit; /* the rows that the query wants; zero if that is unknown */
	HbRangeSet ranges;
	HbFilter *filters;
	bool exact; /* the doubtful quals need no check */
	HbSkip skip;
	List *members; /* see hb_members_add */

	HbScan *scan;		  /* NULL until there is a range to read */
	HbParallel *parallel; /* if other processes read some of the ranges */
	int64 seeks;
	HbBatch batch;
	HbSelection selection;
	List *forks; /* sources that read some of its ranges for it */
} HbSource;

/* For _PG_init. */
extern void hb_source_init_module(void);

/*
 * What follows must be called in the query's memory context, which the engine's
 * scan comes to live in.
 */
extern void hb_source_init(HbSource *source, ForeignScanState *node);

/* Evaluate the arguments.  To be called again when parameters have changed. */
extern void hb_source_start(HbSource *source);

/* Instead, for a caller who evaluates them, and finds that they come to ranges alone. */
extern Datum hb_source_argument(const HbSource *source, int i, bool *isnull);
extern void hb_source_start_on(HbSource *source, HbRangeSet ranges);

/* Go to the start of the rows; see hb_scan_seek and hb_scan_seek_best. */
extern void hb_source_seek(HbSource *source, bool backward);
extern void hb_source_seek_best(HbSource *source, int field, bool highest);

/*
 * Select, from the next batch that has any, the rows that pass the filters.
 * They have yet to pass hb_source_check, which is dearer.  skip, if not NULL,
 * is one more filter, which is only used to pass over whole batches.
 */
extern bool hb_source_next(HbSource *source, const HbFilter *skip);

/* The capacity for its fillers.  Memory that a short scan never fills still costs it. */
static inline int
hb_source_chunk(const HbSource *source)
{
	int expected = source->plan.head.expected_rows;

	if (source->plan.head.single_row)
		return 1;
	return expected > 0 && expected <= HB_SMALL_CHUNK ? HB_SMALL_CHUNK : HB_LARGE_CHUNK;
}

/* Would hb_source_check have anything to do? */
static inline bool
hb_source_has_checks(const HbSource *source)
{
	return source->residual != NULL || (source->doubtful != NULL && !source->exact);
}

/* Narrow a selection by the doubtful and residual quals, or by another one. */
extern void hb_source_check(HbSource *source, HbSelection *selection);
extern void hb_source_check_qual(HbSource *source, HbSelection *selection, ExprState *qual);

/* hb_source_next and hb_source_check, until some row passes both. */
extern bool hb_source_next_checked(HbSource *source);

/*
 * After hb_source_start, have fork read these of the source's ranges with a scan
 * of its own.  fork is zeroed memory the first time.  It ends with the source.
 */
extern void hb_source_fork(HbSource *source, HbSource *fork, HbRangeSet ranges);

/* Regions and skipped blocks are left out: two scans may count the same ones. */
extern void hb_stats_add(HbScanStats *sum, const HbScanStats *more);

extern HbScanStats hb_source_stats(const HbSource *source);

extern void hb_source_end(HbSource *source);

/* Have the scan read a column that no attribute reader asks for. */
extern void hb_source_want(HbSource *source, AttrNumber attnum);

#endif /* HB_SOURCE_H */
