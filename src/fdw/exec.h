/*
 * exec.h
 *		Executing a foreign scan.
 */
#ifndef HB_EXEC_H
#define HB_EXEC_H

#include "fdw/ctid.h"
#include "fdw/source.h"
#include "foreign/fdwapi.h"

typedef struct HbOneRow HbOneRow;
typedef struct HbTop HbTop;
typedef struct HbSorted HbSorted;
typedef struct HbFetch HbFetch;
typedef struct HbDistinct HbDistinct;
typedef struct HbFanIn HbFanIn;
typedef struct HbAggregates HbAggregates;
typedef struct HbGroups HbGroups;

/* A ForeignScanState's fdw_state. */
typedef struct HbExecState
{
	HbSource source;
	HbOneRow *one_row; /* if the plan is fit for it; then the rest is unused */
	HbFiller *output;
	bool started; /* since the last rescan */
	bool finished;
	HbTop *top;				  /* for HB_MODE_TOP */
	HbSorted *sorted;		  /* for HB_MODE_SORTED */
	HbDistinct *distinct;	  /* if the plan has distinct_parts */
	HbAggregates *aggregates; /* for HB_MODE_AGGREGATE, without grouping ... */
	HbGroups *groups;		  /* ... or with */
	HbFanIn *fan_in;		  /* if it has fan_in; that then sees to distinct_parts */
	HbFetch *fetch;			  /* if the plan says so */
	HbCtidScan *ctids;		  /* likewise */
} HbExecState;

/* exec.c, parallel.c, explain.c and analyze.c each fill in their callbacks. */
extern void hb_exec_routines(FdwRoutine *routine);
extern void hb_parallel_routines(FdwRoutine *routine);
extern void hb_explain_routines(FdwRoutine *routine);
extern void hb_analyze_routines(FdwRoutine *routine);

/* onerow.c: NULL if the plan needs more.  Running it fills the source's slot, or clears it. */
extern HbOneRow *hb_one_row_create(HbSource *source);
extern void hb_one_row_run(HbOneRow *one);

/* top.c: hb_top_next leaves the next rows in the source's selection. */
extern HbTop *hb_top_create(HbSource *source);
extern void hb_top_start(HbTop *top, int64 limit);
extern bool hb_top_next(HbTop *top);

/* distinct.c: likewise. */
extern HbDistinct *hb_distinct_create(HbSource *source);
extern void hb_distinct_start(HbDistinct *distinct);
extern bool hb_distinct_next(HbDistinct *distinct);

/* fanin.c: hb_fan_in_next leaves the next row in the source's slot. */
extern HbFanIn *hb_fan_in_create(HbSource *source);
extern void hb_fan_in_start(HbFanIn *fan_in);
extern bool hb_fan_in_next(HbFanIn *fan_in);

/* sorted.c: likewise. */
extern HbSorted *hb_sorted_create(HbSource *source, HbFiller *output);
extern void hb_sorted_start(HbSorted *sorted);
extern bool hb_sorted_next(HbSorted *sorted);
extern void hb_sorted_end(HbSorted *sorted);

/* fetch.c: as top.c, but they are the table's, as is the filler that it makes. */
extern HbFetch *hb_fetch_create(HbSource *source, HbFiller **output);
extern void hb_fetch_start(HbFetch *fetch);
extern bool hb_fetch_next(HbFetch *fetch);
extern void hb_fetch_end(HbFetch *fetch);

/* Add the table's part to the index's figures; returns the rows looked up. */
extern int64 hb_fetch_add_stats(const HbFetch *fetch, HbScanStats *stats);

/* aggregate.c: hb_aggregates_compute leaves the one row in the source's slot. */
extern HbAggregates *hb_aggregates_create(HbSource *source);
extern void hb_aggregates_compute(HbAggregates *aggregates);

/* group.c: hb_groups_next leaves the next group in the source's slot, or clears it. */
extern HbGroups *hb_groups_create(HbSource *source);
extern void hb_groups_start(HbGroups *groups);
extern bool hb_groups_next(HbGroups *groups);

#endif /* HB_EXEC_H */
