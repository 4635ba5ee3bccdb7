/*
 * packed.h
 *		A short sequence of numbers, packed so that any one can be read alone.
 *
 * The first byte is the HbPackedForm.  The rest is made of lines (line.h).
 *
 * HB_PACKED_LINE		line	the numbers
 *
 * HB_PACKED_FRAMES		Every HB_FRAME_ROWS numbers have a line of their own,
 *						which suits trends that change, clusters and outliers.
 *						line	no numbers; its step is that of all frames
 *						line	each frame's base
 *						line	each frame's slope
 *						line	running total of the frames' widths, from 0
 *						...		each frame's residuals, the last padded to size
 *
 * HB_PACKED_RUNS		uint16	how many runs of equal numbers
 *						line	each run's number
 *						line	the position after each run
 *
 * Plain C: usable without a server.
 */
#ifndef HB_PACKED_H
#define HB_PACKED_H

#include "store/line.h"

/* Room for the boundaries of a block's values: one more than it has rows. */
#define HB_PACKED_MAX 1025

#define HB_FRAME_ROWS 32
#define HB_MAX_FRAMES ((HB_PACKED_MAX + HB_FRAME_ROWS - 1) / HB_FRAME_ROWS)

typedef enum HbPackedForm
{
	HB_PACKED_LINE,
	HB_PACKED_FRAMES,
	HB_PACKED_RUNS
} HbPackedForm;

/* An opened sequence.  It points into the encoded bytes. */
typedef struct HbPacked
{
	HbPackedForm form;
	HbLine values; /* the numbers, the frames' bases or the runs' numbers */
	HbLine bounds; /* the totals of widths, or the runs' ends */
	HbLine slopes;
	uint64 step;
	const char *residuals; /* of the frames */
	uint32 total_width;
	int nruns;
} HbPacked;

/* Numbers, and the line that was fitted to them. */
typedef struct HbFitted
{
	const int64 *nums;
	int count;
	HbLine line;
} HbFitted;

/* How a sequence will be written.  Only size and whole are for callers. */
typedef struct HbPackedPlan
{
	HbPackedForm form;
	int size;		/* in bytes */
	HbFitted whole; /* the sequence as a single line */

	HbLine frames[HB_MAX_FRAMES];
	int64 frame_nums[3][HB_MAX_FRAMES + 1];
	HbFitted frame_parts[3];

	int64 run_nums[2][HB_PACKED_MAX / 2 + 1];
	HbFitted run_parts[2];
} HbPackedPlan;

/* Plan for 1 to HB_PACKED_MAX numbers, which must stay put until written. */
extern void hb_packed_plan(HbPackedPlan *plan, const int64 *nums, int count);
extern void hb_packed_plan_verbatim(HbPackedPlan *plan, const int64 *nums,
									int count);
extern void hb_packed_write(const HbPackedPlan *plan, StringInfo out);

/*
 * Take a sequence off the front of input; false if it is malformed.  After
 * true, damage may give wrong numbers but no stray reads.
 */
extern bool hb_packed_open(HbPacked *packed, HbSlice *input, int count);
extern int64 hb_packed_get(const HbPacked *packed, int i);

/* Numbers i and i + 1. */
extern void hb_packed_pair(const HbPacked *packed, int i, int64 *pair);

/* In HB_PACKED_RUNS: the run that has position i. */
extern int hb_packed_run_of(const HbPacked *packed, int i);

/* The first of the ascending numbers low to high - 1 that is at least this, else high. */
extern int hb_packed_search(const HbPacked *packed, int low, int high, int64 sought);

/* Put numbers first to first + count - 1 in out[0] to out[count - 1]. */
extern void hb_packed_decode(const HbPacked *packed, int first, int count,
							 int64 *out);

#endif /* HB_PACKED_H */
