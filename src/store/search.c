/*
 * search.c
 *		Finding a key among the rows of a block, without decoding them.
 *
 * A key is compared part by part, and leading parts are compared seldom: once
 * for each run of equal values if they are stored that way, and not at all
 * between two rows that are known to share them.
 */
#include "postgres.h"

#include "store/slot.h"

/* Of a row that is expected near the first, so many runs are tried in turn. */
#define NEAR_RUNS 4

/* How many leading parts a row shares with a key, and the rest of that key. */
typedef struct Match
{
	int nparts;
	HbSlice rest;
} Match;

/* Compare a piece of a row's key with the start of *key, and consume that. */
static inline int
compare_piece(HbSlice piece, HbSlice *key)
{
	HbSlice start = hb_slice(key->data, Min(piece.len, key->len));

	*key = hb_slice(key->data + start.len, key->len - start.len);
	return hb_slice_compare(piece, start);
}

static inline int
compare_number(int64 num, int width, HbSlice *key)
{
	char number[sizeof(int64)];
	int64 sought;

	if (key->len < (uint32) width)
	{
		hb_part_write_number(number, width, num);
		return compare_piece(hb_slice(number, width), key);
	}
	sought = hb_part_read_number(key->data, width);
	*key = hb_slice(key->data + width, key->len - width);
	return (num > sought) - (num < sought);
}

static inline int
compare_bytes(const HbVectorReader *reader, HbSlice suffix, HbSlice *key)
{
	int order = reader->prefix.len > 0 ? compare_piece(reader->prefix, key) : 0;

	return order != 0 ? order : compare_piece(suffix, key);
}

static inline int
compare_part(HbBlock *block, int partno, int row, HbSlice *key)
{
	const HbKeyPart *part = &block->layout->parts[partno];
	HbBlockSlot *slot = &block->slots[partno];
	const HbVectorReader *reader;

	if (part->shape == HB_PART_NUMBER)
		return compare_number(hb_slot_number(block, slot, row), part->width, key);
	reader = hb_slot_open(block, slot);
	return compare_bytes(reader, hb_vector_suffix(reader, row), key);
}

/*
 * Go on from a match that is known, and extend it.  The last part never counts,
 * since it need not say where it ends.
 */
static bool
row_precedes(HbBlock *block, int row, Match *match)
{
	HbSlice key = match->rest;
	int order = 0;

	while (key.len > 0)
	{
		order = compare_part(block, match->nparts, row, &key);
		if (order != 0 || match->nparts == block->layout->nparts - 1)
			break;
		*match = (Match){match->nparts + 1, key};
	}
	return order != 0 ? order < 0 : key.len > 0;
}

/* The reader of the part that comes after a match, if it is stored in runs. */
static inline const HbVectorReader *
next_runs(HbBlock *block, const Match *match)
{
	HbBlockSlot *slot = &block->slots[match->nparts];
	const HbVectorReader *reader;

	if (match->nparts == block->layout->nparts - 1 || match->rest.len == 0 ||
		hb_slot_is_constant(slot))
		return NULL;
	reader = hb_slot_open(block, slot);
	return hb_vector_has_runs(reader) ? reader : NULL;
}

/* Narrow the rows to the run that matches the next part, or to where it would be. */
static inline void
narrow_to_run(const HbKeyPart *part, const HbVectorReader *reader, int *low, int *high,
			  Match *match, int near)
{
	int first = hb_vector_run_of(reader, *low);
	int end = hb_vector_run_of(reader, *high - 1) + 1;

	while (first < end)
	{
		int run = near-- > 0 ? first : (first + end) / 2;
		HbCell cell = hb_vector_run(reader, run);
		HbSlice rest = match->rest;
		int order = reader->type == HB_NUMBER ?
						compare_number(cell.num, part->width, &rest) :
						compare_bytes(reader, cell.bytes, &rest);

		if (order == 0)
		{
			*low = hb_vector_run_start(reader, run, *low, *high);
			*high = hb_vector_run_start(reader, run + 1, *low, *high);
			*match = (Match){match->nparts + 1, rest};
			return;
		}
		if (order < 0)
			first = run + 1;
		else
			end = run;
	}
	*low = *high = hb_vector_run_start(reader, first, *low, *high);
}

/*
 * Narrow the rows to be searched by the salt and by whole runs, and return
 * what all that are left share with the key.
 */
static Match
narrow(HbBlock *block, int *low, int *high, HbSlice key, int near)
{
	const HbLayout *layout = block->layout;
	Match match = {0, key};
	int order = compare_piece(hb_slice(block->first_key.data, layout->salt_bytes),
							  &match.rest);
	const HbVectorReader *reader;

	if (order != 0)
		*low = *high = order < 0 ? *high : *low;
	while (*low < *high && (reader = next_runs(block, &match)) != NULL)
		narrow_to_run(&layout->parts[match.nparts], reader, low, high, &match, near);
	return match;
}

/* Is nothing left to compare but a number that varies? */
static inline bool
only_number_left(const HbBlock *block, const Match *match)
{
	const HbKeyPart *part = &block->layout->parts[match->nparts];

	return match->nparts == block->layout->nparts - 1 && part->shape == HB_PART_NUMBER &&
		   match->rest.len == part->width &&
		   !hb_slot_is_constant(&block->slots[match->nparts]);
}

/* The last part is bytes, and all that is left to compare. */
static int
search_bytes(HbBlock *block, int low, int high, Match match)
{
	const HbVectorReader *reader = hb_slot_open(block, &block->slots[match.nparts]);
	int order = compare_piece(reader->prefix, &match.rest);

	if (order != 0)
		return order < 0 ? high : low;
	return hb_vector_search_suffix(reader, low, high, match.rest);
}

/* What the rows on both sides share with the key, those between do too. */
static int
bisect(HbBlock *block, int low, int high, Match all)
{
	Match below = all;
	Match above = all;

	while (low < high)
	{
		int middle = (low + high) / 2;
		Match match = below.nparts < above.nparts ? below : above;

		if (match.rest.len == 0)
			break;
		if (only_number_left(block, &match))
			return hb_vector_search(
				hb_slot_open(block, &block->slots[match.nparts]), low, high,
				hb_part_read_number(match.rest.data, (int) match.rest.len));
		if (match.nparts == block->layout->nparts - 1 &&
			block->layout->parts[match.nparts].shape != HB_PART_NUMBER)
			return search_bytes(block, low, high, match);
		if (row_precedes(block, middle, &match))
		{
			low = middle + 1;
			below = match;
		}
		else
		{
			high = middle;
			above = match;
		}
	}
	return low;
}

int
hb_block_search(HbBlock *block, int low, int high, HbSlice key)
{
	Match all = narrow(block, &low, &high, key, 0);

	return bisect(block, low, high, all);
}

int
hb_block_gallop(HbBlock *block, int low, int high, HbSlice key, bool from_high)
{
	Match all = narrow(block, &low, &high, key, from_high ? 0 : NEAR_RUNS);

	for (int step = 1; step < high - low && !only_number_left(block, &all); step *= 4)
	{
		int probe = from_high ? high - step : low + step - 1;
		Match match = all;
		bool precedes = row_precedes(block, probe, &match);

		if (precedes)
			low = probe + 1;
		else
			high = probe;
		if (precedes == from_high)
			break;
	}
	return bisect(block, low, high, all);
}
