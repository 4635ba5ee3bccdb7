/*
 * follow.c
 *		A shortcut from the rows of one block to those of another with the same keys.
 */
#include "postgres.h"

#include "store/follow.h"
#include "store/slot.h"

bool
hb_follow_start(HbFollower *follower, HbBlock *from, HbBlock *to)
{
	const HbLayout *layout = to->layout;

	if (layout->nparts != 2 || layout->parts[1].shape != HB_PART_NUMBER ||
		(layout->salt_bytes > 0 && from->first_key.data[0] != to->first_key.data[0]) ||
		hb_slot_is_constant(&to->slots[0]) || hb_slot_is_constant(&to->slots[1]) ||
		!hb_vector_runs(hb_slot_open(to, &to->slots[0]), &follower->runs))
		return false;
	follower->things = hb_block_vector(from, 0);
	follower->times = hb_block_vector(from, 1);
	follower->reader = hb_slot_open(to, &to->slots[1]);
	follower->type = hb_part_type(&layout->parts[0]);
	follower->run = 0;
	return true;
}

/* Both are in vectors, whose slack lets whole words be read. */
static inline bool
starts_with(const char *bytes, HbSlice piece)
{
	for (; piece.len > sizeof(uint64); bytes += sizeof(uint64))
		if (hb_load_word(bytes) != hb_load_word(hb_take_bytes(&piece, sizeof(uint64))))
			return false;
	return ((hb_load_word(bytes) ^ hb_load_word(piece.data)) &
			hb_low_bits((int) piece.len * 8)) == 0;
}

static inline bool
is_in_run(const HbFollower *follower, int row, int run)
{
	const HbRuns *runs = &follower->runs;
	HbSlice thing;

	if (follower->type == HB_NUMBER)
		return follower->things->nums[row] == runs->nums[run];
	thing = follower->things->slices[row];
	return thing.len == runs->prefix.len + runs->suffixes[run].len &&
		   starts_with(thing.data + runs->prefix.len, runs->suffixes[run]) &&
		   starts_with(thing.data, runs->prefix);
}

int
hb_follow(HbFollower *follower, int row, int low, int high)
{
	const HbRuns *runs = &follower->runs;
	int run = follower->run;
	int end;

	while (run < runs->count && !is_in_run(follower, row, run))
		run++;
	if (run == runs->count)
		return high;
	follower->run = run;
	low = (int) Max(Min(runs->starts[run], high), low);
	end = (int) Max(Min(runs->starts[run + 1], high), low);
	low = hb_vector_search(follower->reader, low, end, follower->times->nums[row]);
	return low < end ? low : high;
}
