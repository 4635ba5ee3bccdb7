/*
 * packed.c
 *		Choose among the forms of a number sequence; write and read them.
 *
 * Invariant: opening checks sizes only, so positions that come out of the
 * encoded bytes are checked where they are used.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include "store/packed.h"

/* Bytes that a frame takes for each bit of its width. */
#define FRAME_UNIT (HB_FRAME_ROWS / 8)

static inline int
count_frames(int count)
{
	return (count + HB_FRAME_ROWS - 1) / HB_FRAME_ROWS;
}

/* Returns the size of the line. */
static int
fit_part(HbFitted *part, const int64 *nums, int count)
{
	part->nums = nums;
	part->count = count;
	part->line = hb_line_fit(nums, count, hb_spread_measure(nums, count));
	return hb_line_size(&part->line, count);
}

/* The other forms are slower to read than a line, so must be clearly smaller. */
static void
consider(HbPackedPlan *plan, HbPackedForm form, int size)
{
	int margin = plan->form == HB_PACKED_LINE ? plan->size / 16 : 0;

	if (1 + size < plan->size - margin)
	{
		plan->form = form;
		plan->size = 1 + size;
	}
}

static HB_VECTORIZED int
count_runs(const int64 *nums, int count)
{
	int64 nruns = 1;

	for (int i = 1; i < count; i++)
		nruns += nums[i] != nums[i - 1];
	return (int) nruns;
}

static void
consider_runs(HbPackedPlan *plan)
{
	const int64 *nums = plan->whole.nums;
	int count = plan->whole.count;
	int64 *values = plan->run_nums[0];
	int64 *ends = plan->run_nums[1];
	int last = 0;

	if (count_runs(nums, count) > count / 3 + 1)
		return;
	for (int i = 1; i < count; i++)
	{
		if (nums[i] == nums[i - 1])
			continue;
		values[last] = nums[i - 1];
		ends[last++] = i;
	}
	values[last] = nums[count - 1];
	ends[last] = count;

	consider(plan, HB_PACKED_RUNS,
			 sizeof(uint16) + fit_part(&plan->run_parts[0], values, last + 1) +
				 fit_part(&plan->run_parts[1], ends, last + 1));
}

static void
consider_frames(HbPackedPlan *plan)
{
	HbLine header = {.step = plan->whole.line.step};
	int nframes = count_frames(plan->whole.count);
	int64 *bases = plan->frame_nums[0];
	int64 *slopes = plan->frame_nums[1];
	int64 *totals = plan->frame_nums[2];

	totals[0] = 0;
	for (int f = 0; f < nframes; f++)
	{
		const int64 *nums = plan->whole.nums + f * HB_FRAME_ROWS;
		int count = Min(HB_FRAME_ROWS, plan->whole.count - f * HB_FRAME_ROWS);
		HbLine *frame = &plan->frames[f];

		*frame = hb_line_fit(nums, count,
							 hb_spread_with_step(nums, count, header.step));
		bases[f] = (int64) frame->base;
		slopes[f] = (int64) frame->slope;
		totals[f + 1] = totals[f] + frame->width;
	}

	consider(plan, HB_PACKED_FRAMES,
			 hb_line_size(&header, 0) +
				 fit_part(&plan->frame_parts[0], bases, nframes) +
				 fit_part(&plan->frame_parts[1], slopes, nframes) +
				 fit_part(&plan->frame_parts[2], totals, nframes + 1) +
				 totals[nframes] * FRAME_UNIT);
}

void
hb_packed_plan(HbPackedPlan *plan, const int64 *nums, int count)
{
	Assert(count > 0 && count <= HB_PACKED_MAX);

	plan->form = HB_PACKED_LINE;
	plan->size = 1 + fit_part(&plan->whole, nums, count);
	if (plan->whole.line.width == 0)
		return;

	consider_runs(plan);

	/* Frames spend about a bit a row on describing themselves. */
	if (count > HB_FRAME_ROWS && plan->size > count / 8)
		consider_frames(plan);
}

void
hb_packed_plan_verbatim(HbPackedPlan *plan, const int64 *nums, int count)
{
	plan->form = HB_PACKED_LINE;
	plan->whole = (HbFitted){nums, count, HB_LINE_VERBATIM};
	plan->size = 1 + hb_line_size(&plan->whole.line, count);
}

static void
write_parts(const HbFitted *parts, int nparts, StringInfo out)
{
	for (int i = 0; i < nparts; i++)
		hb_line_write(&parts[i].line, parts[i].nums, parts[i].count, out);
}

static void
write_frames(const HbPackedPlan *plan, StringInfo out)
{
	HbLine header = {.step = plan->whole.line.step};

	hb_line_write(&header, NULL, 0, out);
	write_parts(plan->frame_parts, lengthof(plan->frame_parts), out);

	for (int first = 0; first < plan->whole.count; first += HB_FRAME_ROWS)
	{
		const HbLine *frame = &plan->frames[first / HB_FRAME_ROWS];
		int end = out->len + frame->width * FRAME_UNIT;

		hb_line_write_residuals(frame, plan->whole.nums + first,
								Min(HB_FRAME_ROWS, plan->whole.count - first),
								out);
		while (out->len < end)
			appendStringInfoChar(out, '\0');
	}
}

void
hb_packed_write(const HbPackedPlan *plan, StringInfo out)
{
	appendStringInfoChar(out, (char) plan->form);
	switch (plan->form)
	{
		case HB_PACKED_LINE:
			write_parts(&plan->whole, 1, out);
			break;
		case HB_PACKED_FRAMES:
			write_frames(plan, out);
			break;
		case HB_PACKED_RUNS:
			hb_append_word(out, plan->run_parts[0].count, sizeof(uint16));
			write_parts(plan->run_parts, lengthof(plan->run_parts), out);
			break;
	}
}

static bool
open_frames(HbPacked *packed, HbSlice *input, int count)
{
	int nframes = count_frames(count);
	HbLine header;

	if (!hb_line_open(&header, input, 0) ||
		!hb_line_open(&packed->values, input, nframes) ||
		!hb_line_open(&packed->slopes, input, nframes) ||
		!hb_line_open(&packed->bounds, input, nframes + 1))
		return false;

	packed->step = header.step;
	packed->total_width = (uint32) hb_line_get(&packed->bounds, nframes);
	packed->residuals = hb_take_bytes(input, (uint64) packed->total_width * FRAME_UNIT);
	return packed->residuals != NULL;
}

static bool
open_runs(HbPacked *packed, HbSlice *input)
{
	const char *nruns = hb_take_bytes(input, sizeof(uint16));

	if (nruns == NULL)
		return false;
	packed->nruns = hb_load_uint16(nruns);
	return packed->nruns > 0 &&
		   hb_line_open(&packed->values, input, packed->nruns) &&
		   hb_line_open(&packed->bounds, input, packed->nruns);
}

bool
hb_packed_open(HbPacked *packed, HbSlice *input, int count)
{
	const char *form = hb_take_bytes(input, 1);

	if (form == NULL)
		return false;
	packed->form = (uint8) *form;
	switch (packed->form)
	{
		case HB_PACKED_LINE:
			return hb_line_open(&packed->values, input, count);
		case HB_PACKED_FRAMES:
			return open_frames(packed, input, count);
		case HB_PACKED_RUNS:
			return open_runs(packed, input);
	}
	return false;
}

static pg_attribute_always_inline HbLine
get_frame(const HbPacked *packed, int f)
{
	uint64 start = hb_line_get(&packed->bounds, f);
	uint64 end = hb_line_get(&packed->bounds, f + 1);

	if (unlikely(start > end || end > packed->total_width || end - start > 64))
		start = end = 0;
	return (HbLine){.base = hb_line_get(&packed->values, f),
					.slope = hb_line_get(&packed->slopes, f),
					.step = packed->step,
					.width = (int) (end - start),
					.residuals = packed->residuals + start * FRAME_UNIT};
}

/* Three probes at a time, which wait neither for each other nor for a branch. */
static pg_attribute_always_inline int
search_line(const HbLine *line, int low, int high, int64 sought)
{
	int left = high - low;
	int below = 0;

	for (int quarter; (quarter = left / 4) > 0; left -= 3 * quarter)
		low += quarter * ((hb_line_get(line, low + quarter - 1) < sought) +
						  (hb_line_get(line, low + 2 * quarter - 1) < sought) +
						  (hb_line_get(line, low + 3 * quarter - 1) < sought));
	for (int i = 0; i < left; i++)
		below += hb_line_get(line, low + i) < sought;
	return low + below;
}

/* The first run that ends after position i, or else the last run. */
int
hb_packed_run_of(const HbPacked *packed, int i)
{
	return search_line(&packed->bounds, 0, packed->nruns - 1, i + 1);
}

int64
hb_packed_get(const HbPacked *packed, int i)
{
	if (packed->form == HB_PACKED_FRAMES)
	{
		HbLine frame = get_frame(packed, i / HB_FRAME_ROWS);

		return hb_line_get(&frame, i % HB_FRAME_ROWS);
	}
	if (packed->form == HB_PACKED_RUNS)
		i = hb_packed_run_of(packed, i);
	return hb_line_get(&packed->values, i);
}

void
hb_packed_pair(const HbPacked *packed, int i, int64 *pair)
{
	HbLine line = packed->values;

	if (packed->form == HB_PACKED_FRAMES && (i + 1) % HB_FRAME_ROWS != 0)
	{
		line = get_frame(packed, i / HB_FRAME_ROWS);
		i %= HB_FRAME_ROWS;
	}
	else if (packed->form != HB_PACKED_LINE)
	{
		pair[0] = hb_packed_get(packed, i);
		pair[1] = hb_packed_get(packed, i + 1);
		return;
	}
	pair[0] = hb_line_get(&line, i);
	pair[1] = hb_line_get(&line, i + 1);
}

/* Probe where frames start, until one frame is left. */
static int
search_frames(const HbPacked *packed, int low, int high, int64 sought)
{
	int first = low / HB_FRAME_ROWS;
	HbLine frame;

	for (int left = (high - 1) / HB_FRAME_ROWS - first + 1; left > 1; left -= left / 2)
	{
		frame = get_frame(packed, first + left / 2);
		first += (hb_line_get(&frame, 0) < sought) * (left / 2);
	}
	frame = get_frame(packed, first);
	first *= HB_FRAME_ROWS;
	return first + search_line(&frame, Max(low - first, 0),
							   Min(high - first, HB_FRAME_ROWS), sought);
}

int
hb_packed_search(const HbPacked *packed, int low, int high, int64 sought)
{
	if (low >= high)
		return low;
	if (packed->form == HB_PACKED_LINE)
		return search_line(&packed->values, low, high, sought);
	if (packed->form == HB_PACKED_FRAMES)
		return search_frames(packed, low, high, sought);

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (hb_packed_get(packed, middle) < sought)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
decode_frames(const HbPacked *packed, int first, int end, int64 *out)
{
	while (first < end)
	{
		HbLine frame = get_frame(packed, first / HB_FRAME_ROWS);
		int skipped = first % HB_FRAME_ROWS;
		int count = Min(HB_FRAME_ROWS - skipped, end - first);

		hb_line_decode(&frame, skipped, count, out);
		first += count;
		out += count;
	}
}

static void
decode_runs(const HbPacked *packed, int first, int end, int64 *out)
{
	for (int run = hb_packed_run_of(packed, first); first < end; run++)
	{
		int64 value = hb_line_get(&packed->values, run);
		int64 stop = hb_line_get(&packed->bounds, run);

		if (stop > end || run == packed->nruns - 1)
			stop = end;
		for (; first < stop; first++)
			*out++ = value;
	}
}

void
hb_packed_decode(const HbPacked *packed, int first, int count, int64 *out)
{
	switch (packed->form)
	{
		case HB_PACKED_LINE:
			hb_line_decode(&packed->values, first, count, out);
			break;
		case HB_PACKED_FRAMES:
			decode_frames(packed, first, first + count, out);
			break;
		case HB_PACKED_RUNS:
			decode_runs(packed, first, first + count, out);
			break;
	}
}
