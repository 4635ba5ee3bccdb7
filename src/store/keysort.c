/*
 * keysort.c
 *		Sorting records by key, in memory.
 *
 * Each key is abbreviated to a word, made of only those of its bits in which
 * some keys differ, so that digits, padding and the high bytes of numbers cost
 * nothing.  The words are sorted by radix, and where they tie, the keys are
 * abbreviated again from further on.
 *
 * Invariant: no step changes the order of equal keys.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "store/keysort.h"

/* So many words of a key are looked at for an abbreviation. */
#define WINDOW_WORDS 2
#define WINDOW_BYTES (WINDOW_WORDS * 8)

#define MAX_DIGIT_BITS 11

/* Fewer items than this are sorted by comparing them. */
#define MIN_RADIX_SORT 24

#define PREFETCH_DISTANCE 8

/* Moving a bit by each power of two, or not, takes it anywhere in its word. */
#define MOVES 6

/* How to close up some bits of a word at its low end (Hacker's Delight, 7-4). */
typedef struct Squeeze
{
	uint64 mask;
	uint64 moving[MOVES]; /* the bits that go down by 1, then by 2, by 4... */
} Squeeze;

static inline HbSlice
key_of(const HbSortItem *items, int i, int count)
{
	__builtin_prefetch(items[Min(i + PREFETCH_DISTANCE, count - 1)].record);
	return hb_record_key(items[i].record);
}

/* Find the bits of the window that vary.  Returns the length of the longest key. */
static uint32
survey(const HbSortItem *items, int count, uint32 skip, uint64 *varying)
{
	uint64 in_any[WINDOW_WORDS] = {0};
	uint64 not_in_all[WINDOW_WORDS] = {0};
	uint32 longest = 0;

	for (int i = 0; i < count; i++)
	{
		HbSlice key = key_of(items, i, count);

		longest = Max(longest, key.len);
#pragma GCC unroll 2
		for (int w = 0; w < WINDOW_WORDS; w++)
		{
			uint64 word = hb_key_word(key, skip + 8 * w);

			in_any[w] |= word;
			not_in_all[w] |= ~word;
		}
	}
	for (int w = 0; w < WINDOW_WORDS; w++)
		varying[w] = in_any[w] & not_in_all[w];
	return longest;
}

static Squeeze
plan_squeeze(uint64 mask)
{
	Squeeze plan = {.mask = mask};
	int place = 0;

	for (; mask != 0; mask &= mask - 1, place++)
	{
		int from = pg_rightmost_one_pos64(mask);
		int distance = from - place;

		for (int move = 0; move < MOVES; move++)
			plan.moving[move] |= (uint64) (distance >> move & 1)
								 << (from - distance % (1 << move));
	}
	return plan;
}

static inline uint64
squeeze(uint64 word, const Squeeze *plan)
{
	word &= plan->mask;
#pragma GCC unroll 6
	for (int move = 0; move < MOVES; move++)
	{
		uint64 moving = word & plan->moving[move];

		word = (word ^ moving) | moving >> (1 << move);
	}
	return word;
}

/* Abbreviate to the varying bits of as many bytes as fit, and return their number. */
static int
squeeze_keys(HbSortItem *items, int count, uint32 skip, const uint64 *varying)
{
	int room = 64 - pg_popcount64(varying[0]);
	int nbytes = WINDOW_BYTES;
	uint64 second = varying[1];
	Squeeze plans[WINDOW_WORDS];
	int shift;

	for (uint64 byte = 0xFF; pg_popcount64(second) > room; byte <<= 8, nbytes--)
		second &= ~byte;
	plans[0] = plan_squeeze(varying[0]);
	plans[1] = plan_squeeze(second);
	shift = pg_popcount64(second) % 64;

	for (int i = 0; i < count; i++)
	{
		HbSlice key = key_of(items, i, count);

		items[i].word = squeeze(hb_key_word(key, skip), &plans[0]) << shift |
						squeeze(hb_key_word(key, skip + sizeof(uint64)), &plans[1]);
	}
	return nbytes;
}

/*
 * Give words to items whose keys agree up to *skip, and advance that to where
 * keys with equal words do, padded with zeros.  False if all the keys are equal.
 */
static bool
abbreviate(HbSortItem *items, int count, uint32 *skip)
{
	uint64 varying[WINDOW_WORDS];
	uint32 longest = survey(items, count, *skip, varying);
	bool differ = false;

	if ((varying[0] | varying[1]) != 0 || longest > *skip + WINDOW_BYTES)
	{
		*skip += squeeze_keys(items, count, *skip, varying);
		return true;
	}

	/* Nothing is left to tell them apart but how many zeros they end in. */
	for (int i = 0; i < count; i++)
	{
		items[i].word = key_of(items, i, count).len;
		differ |= items[i].word != longest;
	}
	return differ;
}

static inline bool
precedes(HbSortItem a, HbSortItem b)
{
	if (likely(a.word != b.word))
		return a.word < b.word;
	return hb_slice_compare(hb_record_key(a.record), hb_record_key(b.record)) < 0;
}

/* The source may be the destination. */
static inline void
insertion_sort(HbSortItem *to, const HbSortItem *from, int count)
{
	for (int i = 0; i < count; i++)
	{
		HbSortItem item = from[i];
		int place = i;

		for (; place > 0 && precedes(item, to[place - 1]); place--)
			to[place] = to[place - 1];
		to[place] = item;
	}
}

/*
 * Deal the items into buckets in scratch, by the highest of the bits in which
 * their words differ.  Returns how many there are, and where each ends.
 */
static int
distribute(const HbSortItem *items, HbSortItem *scratch, int count, uint64 differ,
		   int *ends)
{
	int top = pg_leftmost_one_pos64(differ) + 1;
	int bits = Min(Min(pg_leftmost_one_pos32(count) + 1, MAX_DIGIT_BITS), top);
	int shift = top - bits;
	int nbuckets = 1 << bits;

	memset(ends, 0, nbuckets * sizeof(int));
	for (int i = 0; i < count; i++)
		ends[items[i].word >> shift & (nbuckets - 1)]++;
	for (int digit = 0, offset = 0; digit < nbuckets; digit++)
	{
		int size = ends[digit];

		ends[digit] = offset;
		offset += size;
	}
	for (int i = 0; i < count; i++)
		scratch[ends[items[i].word >> shift & (nbuckets - 1)]++] = items[i];
	return nbuckets;
}

/* A bucket with most of the items is no call but the next round, to bound the stack. */
static void
radix_sort(HbSortItem *items, HbSortItem *scratch, int count, uint32 skip)
{
	int ends[1 << MAX_DIGIT_BITS];

	while (count >= MIN_RADIX_SORT)
	{
		uint64 differ = 0;
		int nbuckets;
		int major_start = 0;
		int major_count = 0;

		CHECK_FOR_INTERRUPTS();
		for (int i = 1; i < count; i++)
			differ |= items[i].word ^ items[0].word;
		if (differ == 0)
		{
			if (!abbreviate(items, count, &skip))
				return;
			continue;
		}

		nbuckets = distribute(items, scratch, count, differ, ends);
		for (int digit = 0, start = 0, done = 0; digit < nbuckets; start = ends[digit++])
		{
			int size = ends[digit] - start;

			if (size < MIN_RADIX_SORT && digit < nbuckets - 1)
				continue;

			/* Small buckets are sorted together: no item leaves its own. */
			insertion_sort(items + done, scratch + done, start - done);
			memcpy(items + start, scratch + start, size * sizeof(HbSortItem));
			done = ends[digit];
			if (size > count / 2)
			{
				major_start = start;
				major_count = size;
			}
			else
				radix_sort(items + start, scratch + start, size, skip);
		}
		items += major_start;
		count = major_count;
	}
	insertion_sort(items, items, count);
}

static bool
is_sorted(const HbSortItem *items, int count)
{
	for (int i = 1; i < count; i++)
		if (hb_slice_compare(hb_record_key(items[i - 1].record),
							 key_of(items, i, count)) > 0)
			return false;
	return true;
}

void
hb_keysort(HbSortItem *items, HbSortItem *scratch, int count)
{
	uint32 skip = 0;

	if (!is_sorted(items, count) && abbreviate(items, count, &skip))
		radix_sort(items, scratch, count, skip);
}
