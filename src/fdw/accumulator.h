/*
 * accumulator.h
 *		One aggregate's states, for any number of groups.
 */
#ifndef HB_ACCUMULATOR_H
#define HB_ACCUMULATOR_H

#include "fdw/source.h"

/* All zeros is the state of a group without rows. */
typedef struct HbAggState
{
	int64 count;
	union
	{
		int128 sum;
		uint64 best; /* the number, mapped so that higher is better */

		/* For HB_AGG_OTHER; count is nonzero once these are set. */
		struct
		{
			Datum value;
			bool isnull;
			bool awaits_input; /* the first one is to become the value */
		};
	};
} HbAggState;

typedef struct HbAccumulator HbAccumulator;
typedef struct HbTransition HbTransition;

/* accumulator.c */

/* For the plan's nth aggregate.  If that is MIN or MAX, its numbers must be its values. */
extern HbAccumulator *hb_accumulator_create(HbSource *source, int n);

/* Forget all groups. */
extern void hb_accumulator_reset(HbAccumulator *accumulator);

/* Add empty groups until there are so many. */
extern void hb_accumulator_extend(HbAccumulator *accumulator, uint32 ngroups);

/* Add those of the rows that pass the FILTER to one group. */
extern void hb_accumulator_add(HbAccumulator *accumulator, const HbSelection *rows,
							   uint32 group);

/* The same for groups 0 to nruns - 1.  starts has where each begins, then the end. */
extern void hb_accumulator_add_runs(HbAccumulator *accumulator, const HbSelection *rows,
									const uint16 *starts, int nruns);

/* For count(*): add rows that were not read. */
extern void hb_accumulator_count(HbAccumulator *accumulator, int64 nrows, uint32 group);

/* hb_accumulator_add for all aggregates of a scan, and each row to its own group. */
extern void hb_accumulators_scatter(HbAccumulator **accumulators, int count,
									const HbSelection *rows, const uint32 *group_of_row);

/* Once for each group.  Valid until the reset, and no longer than the current context. */
extern Datum hb_accumulator_result(HbAccumulator *accumulator, uint32 group, bool *isnull);

extern Size hb_accumulator_bytes(const HbAccumulator *accumulator);

/* transition.c: the same through the aggregate's own functions. */
extern HbTransition *hb_transition_create(HbSource *source, Aggref *aggref, List *args);
extern void hb_transition_reset(HbTransition *transition);

/* Without group_of_row, all go to the first state. */
extern void hb_transition_add(HbTransition *transition, const HbSelection *rows,
							  HbAggState *states, const uint32 *group_of_row);
extern Datum hb_transition_result(HbTransition *transition, HbAggState *state,
								  bool *isnull);
extern Size hb_transition_bytes(const HbTransition *transition);

/* Raise an error unless the role may execute the function or aggregate. */
extern void hb_check_execute(Oid function, Oid role, ObjectType type);

static inline Aggref *
hb_source_aggref(const HbSource *source, int n)
{
	List *tlist = ((ForeignScan *) source->node->ps.plan)->fdw_scan_tlist;

	return castNode(Aggref, list_nth_node(TargetEntry, tlist, n)->expr);
}

#endif /* HB_ACCUMULATOR_H */
