/*
 * filter.h
 *		Conditions enforced on vectors, before any tuple is formed.
 */
#ifndef HB_FILTER_H
#define HB_FILTER_H

#include "fdw/keyrange.h"
#include "fdw/selection.h"

typedef enum HbFilterKind
{
	HB_FILTER_ABSENT,
	HB_FILTER_PRESENT,
	HB_FILTER_RANKS, /* the number, or the rank of the bytes, is in a span */
	HB_FILTER_BYTES	 /* the bytes are in a range */
} HbFilterKind;

/* Both ends are included. */
typedef struct HbSpan
{
	int64 low;
	int64 high;
} HbSpan;

typedef struct HbFilter
{
	HbFilterKind kind;
	const HbLayout *layout;
	int field;
	HbSpan *spans; /* ascending and disjoint; for bytes, the ranges' ranks */
	int nspans;
	HbRangeSet bytes;
} HbFilter;

/* Can a filter serve the condition, and how closely does it follow its intervals? */
extern bool hb_filter_supports(const HbSchema *schema, const HbCond *cond,
							   HbPrecision *precision);

extern HbFilter hb_filter_prepare(const HbSchema *schema, const HbCond *cond,
								  const HbIntervals *set);

/* Does the block index show that no row of the batch passes?  Reads nothing. */
extern bool hb_filter_excludes(const HbFilter *filter, const HbBatch *batch);

extern void hb_filter_apply(const HbFilter *filter, HbSelection *selection);

/*
 * The field's numbers or ranks, by row, as HbSummary measures them.  They are
 * defined for the selected rows that have a value.  scratch has HB_BLOCK_ROWS
 * elements, and may be the result.
 */
extern const int64 *hb_field_ranks(const HbLayout *layout, int field,
								   const HbSelection *selection, int64 *scratch);

#endif /* HB_FILTER_H */
