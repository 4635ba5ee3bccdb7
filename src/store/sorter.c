/*
 * sorter.c
 *		Sorting rows by key, in memory and on temporary files.
 *
 * Each spill writes a sorted tape.  Whenever there are FAN_IN tapes of one
 * level they are merged into one of the next, so that the last merge needs a
 * bounded number of buffers however large the input.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "store/arena.h"
#include "store/sorter.h"
#include "store/tape.h"
#include "utils/resowner.h"

#define FAN_IN 64

/* Fewer items than this are sorted by comparing them. */
#define MIN_RADIX_SORT 48

/* A row, with 16 bytes of its key from where the keys begin to differ. */
typedef struct Item
{
	uint64 words[2];
	const char *row;
	uint32 len;
	uint32 sequence;
} Item;

typedef struct Input
{
	Item item; /* its sequence is the tape's */
	HbTapeBuffer buffer;
} Input;

struct HbSorter
{
	ResourceOwner owner;
	uint64 bytes;
	HbSlice common; /* what all keys start with; data is NULL before the first */

	HbArena arena;
	char *kept; /* lent to the arena */
	size_t kept_size;
	Item *items;
	int nitems;
	int max_items;
	int next;
	bool sorted;

	HbTape *tapes; /* oldest first */
	int ntapes;
	uint64 nspills;

	/* The merge in progress */
	Input *inputs;
	int ninputs;
	binaryheap *heap;
	StringInfoData current;
};

static inline void
abbreviate(Item *item, uint32 skip)
{
	HbSlice key = hb_record_key(item->row);

	for (int i = 0; i < 2; i++, skip += sizeof(uint64))
		item->words[i] =
			key.len <= skip ?
				0 :
				(uint64) hb_slice_rank(hb_slice(key.data + skip, key.len - skip)) ^
					((uint64) 1 << 63);
}

static inline int
compare_keys(const Item *a, const Item *b)
{
	if (a->words[0] != b->words[0])
		return a->words[0] < b->words[0] ? -1 : 1;
	if (a->words[1] != b->words[1])
		return a->words[1] < b->words[1] ? -1 : 1;
	return hb_slice_compare(hb_record_key(a->row), hb_record_key(b->row));
}

static inline int
compare_items(const Item *a, const Item *b)
{
	int order = compare_keys(a, b);

	return order != 0 ? order : (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

#define ST_SORT compare_sort
#define ST_ELEMENT_TYPE Item
#define ST_COMPARE(a, b) compare_items(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static inline int
digit_of(const Item *item, int position)
{
	return (uint8) (item->words[position / 8] >> (56 - 8 * (position % 8)));
}

/* In place, from the first byte at which the items' words differ. */
static void
radix_sort(Item *items, int count)
{
	uint64 differ[2] = {0, 0};
	int next[256] = {0};
	int end[256];
	int position;

	for (int i = 1; i < count && count >= MIN_RADIX_SORT; i++)
	{
		differ[0] |= items[i].words[0] ^ items[0].words[0];
		differ[1] |= items[i].words[1] ^ items[0].words[1];
	}
	if ((differ[0] | differ[1]) == 0)
	{
		compare_sort(items, count);
		return;
	}
	position = differ[0] ? 7 - pg_leftmost_one_pos64(differ[0]) / 8 :
						   15 - pg_leftmost_one_pos64(differ[1]) / 8;

	for (int i = 0; i < count; i++)
		next[digit_of(&items[i], position)]++;
	for (int digit = 0, offset = 0; digit < 256; digit++)
	{
		end[digit] = offset + next[digit];
		next[digit] = offset;
		offset = end[digit];
	}

	/*
	 * Each swap puts one item in its place.  Not chasing the item that it
	 * displaces lets the processor overlap the swaps' cache misses.
	 */
	for (bool again = true; again;)
	{
		again = false;
		for (int digit = 0; digit < 256; digit++)
		{
			for (int i = next[digit]; i < end[digit]; i++)
			{
				Item item = items[i];
				Item *place = &items[next[digit_of(&item, position)]++];

				items[i] = *place;
				*place = item;
			}
			again |= next[digit] < end[digit];
		}
	}

	CHECK_FOR_INTERRUPTS();
	for (int digit = 0, start = 0; digit < 256; start = end[digit++])
		if (end[digit] - start > 1)
			radix_sort(items + start, end[digit] - start);
}

static void
sort_items(HbSorter *sorter)
{
	bool in_order = true;

	for (int i = 0; i < sorter->nitems; i++)
	{
		abbreviate(&sorter->items[i], sorter->common.len);
		in_order = in_order && (i == 0 || compare_keys(&sorter->items[i - 1],
													   &sorter->items[i]) <= 0);
	}
	if (!in_order)
		radix_sort(sorter->items, sorter->nitems);
}

HbSorter *
hb_sorter_create(void)
{
	HbSorter *sorter = palloc0(sizeof(HbSorter));

	sorter->owner = CurrentResourceOwner;
	hb_arena_init(&sorter->arena);
	return sorter;
}

static void
shorten_common(HbSorter *sorter, HbSlice key)
{
	HbSlice *common = &sorter->common;
	uint32 len = 0;

	if (common->data == NULL)
	{
		common->data =
			memcpy(MemoryContextAlloc(sorter->arena.context, key.len), key.data, key.len);
		common->len = key.len;
	}
	while (len < common->len && len < key.len && common->data[len] == key.data[len])
		len++;
	common->len = len;
}

void
hb_sorter_add(HbSorter *sorter, HbSlice row)
{
	Item *item;

	Assert(!sorter->sorted);
	if (sorter->nitems == sorter->max_items)
	{
		int max_items = sorter->max_items + sorter->max_items / 2 + 4;

		sorter->items =
			sorter->items ?
				repalloc_huge(sorter->items, max_items * sizeof(Item)) :
				MemoryContextAlloc(sorter->arena.context, max_items * sizeof(Item));
		sorter->max_items = max_items;
	}
	shorten_common(sorter, hb_record_key(row.data));
	item = &sorter->items[sorter->nitems];
	item->row = hb_arena_copy(&sorter->arena, row).data;
	item->len = row.len;
	item->sequence = sorter->nitems++;
	sorter->bytes += row.len;
}

size_t
hb_sorter_memory(const HbSorter *sorter)
{
	return sorter->arena.used + sorter->max_items * sizeof(Item);
}

uint64
hb_sorter_bytes(const HbSorter *sorter)
{
	return sorter->bytes;
}

static void
forget_items(HbSorter *sorter)
{
	if (sorter->items)
		pfree(sorter->items);
	if (sorter->kept)
		pfree(sorter->kept);
	sorter->items = NULL;
	sorter->kept = NULL;
	sorter->nitems = sorter->max_items = 0;
	hb_arena_reset(&sorter->arena);
}

static void
reuse_items(HbSorter *sorter)
{
	size_t used = sorter->arena.used;

	sorter->nitems = 0;
	hb_arena_reset(&sorter->arena);
	if (sorter->kept == NULL)
	{
		sorter->kept = MemoryContextAllocHuge(sorter->arena.context, used);
		sorter->kept_size = used;
	}
	hb_arena_lend(&sorter->arena, sorter->kept, sorter->kept_size);
}

bool
hb_sorter_keeps_memory(const HbSorter *sorter)
{
	return sorter->kept != NULL;
}

/* binaryheap keeps its greatest element first. */
static int
compare_inputs(Datum a, Datum b, void *arg)
{
	return compare_items((Item *) DatumGetPointer(b), (Item *) DatumGetPointer(a));
}

static inline bool
read_input(const HbSorter *sorter, Input *input)
{
	HbSlice row;

	if (!hb_tape_read(&input->buffer, &row))
		return false;
	input->item.row = row.data;
	input->item.len = row.len;
	abbreviate(&input->item, sorter->common.len);
	return true;
}

static void
end_merge(HbSorter *sorter)
{
	if (sorter->heap == NULL)
		return;
	for (int i = 0; i < sorter->ninputs; i++)
		hb_tape_close(&sorter->inputs[i].buffer);
	pfree(sorter->inputs);
	pfree(sorter->current.data);
	binaryheap_free(sorter->heap);
	sorter->heap = NULL;
}

/* Start merging the last ninputs tapes. */
static void
start_merge(HbSorter *sorter, int ninputs)
{
	MemoryContext old = MemoryContextSwitchTo(sorter->arena.context);

	end_merge(sorter);
	initStringInfo(&sorter->current);
	sorter->inputs = palloc(ninputs * sizeof(Input));
	sorter->ninputs = ninputs;
	sorter->heap = binaryheap_allocate(ninputs, compare_inputs, NULL);
	for (int i = 0; i < ninputs; i++)
	{
		Input *input = &sorter->inputs[i];

		input->item.sequence = i;
		hb_tape_open(&input->buffer, sorter->tapes[sorter->ntapes - ninputs + i]);
		if (read_input(sorter, input))
			binaryheap_add(sorter->heap, PointerGetDatum(input));
	}
	MemoryContextSwitchTo(old);
}

static bool
next_merged(HbSorter *sorter, HbSlice *row, bool *more)
{
	Input *input;
	Item item;

	if (binaryheap_empty(sorter->heap))
		return false;
	input = (Input *) DatumGetPointer(binaryheap_first(sorter->heap));
	item = input->item;
	sorter->current.len = 0;
	appendBinaryStringInfoNT(&sorter->current, item.row, (int) item.len);
	item.row = sorter->current.data;

	if (read_input(sorter, input))
		binaryheap_replace_first(sorter->heap, PointerGetDatum(input));
	else
		binaryheap_remove_first(sorter->heap);
	*row = hb_slice(item.row, item.len);
	*more = !binaryheap_empty(sorter->heap) &&
			compare_keys(&item,
						 (Item *) DatumGetPointer(binaryheap_first(sorter->heap))) == 0;
	return true;
}

static void
start_tape(HbSorter *sorter, HbTapeBuffer *out)
{
	HbTape tape = {0};

	if (sorter->ntapes > 0)
	{
		tape = sorter->tapes[sorter->ntapes - 1];
		tape.start = tape.end;
		sorter->tapes = repalloc(sorter->tapes, (sorter->ntapes + 1) * sizeof(HbTape));
	}
	else
	{
		ResourceOwner old = CurrentResourceOwner;

		sorter->tapes = MemoryContextAlloc(sorter->arena.context, sizeof(HbTape));
		PrepareTempTablespaces();
		CurrentResourceOwner = sorter->owner;
		tape.file = OpenTemporaryFile(false);
		CurrentResourceOwner = old;
	}
	hb_tape_open(out, tape);
}

void
hb_sorter_spill(HbSorter *sorter, bool keep)
{
	HbTapeBuffer out;

	if (sorter->nitems == 0)
	{
		forget_items(sorter);
		return;
	}
	sort_items(sorter);
	start_tape(sorter, &out);
	for (int i = 0; i < sorter->nitems; i++)
	{
		__builtin_prefetch(sorter->items[Min(i + 8, sorter->nitems - 1)].row);
		hb_tape_write(&out, hb_slice(sorter->items[i].row, sorter->items[i].len));
	}
	sorter->tapes[sorter->ntapes++] = hb_tape_finish(&out);

	/* The items would go on counting, and must leave room for rows. */
	if (keep && sorter->max_items * sizeof(Item) <= sorter->arena.used)
		reuse_items(sorter);
	else
		forget_items(sorter);

	/* Tapes are like the digits of nspills, and merging is the carry. */
	for (uint64 digits = ++sorter->nspills; digits % FAN_IN == 0; digits /= FAN_IN)
	{
		HbSlice row;
		bool more;

		start_tape(sorter, &out);
		start_merge(sorter, FAN_IN);
		while (next_merged(sorter, &row, &more))
			hb_tape_write(&out, row);
		end_merge(sorter);
		sorter->ntapes -= FAN_IN;
		sorter->tapes[sorter->ntapes++] = hb_tape_finish(&out);
	}
}

void
hb_sorter_rewind(HbSorter *sorter)
{
	if (sorter->ntapes > 0)
	{
		hb_sorter_spill(sorter, false);
		start_merge(sorter, sorter->ntapes);
	}
	else if (!sorter->sorted && sorter->nitems > 1)
		sort_items(sorter);
	sorter->sorted = true;
	sorter->next = 0;
}

bool
hb_sorter_next(HbSorter *sorter, HbSlice *row, bool *more)
{
	const Item *item;

	if (sorter->ntapes > 0)
		return next_merged(sorter, row, more);
	if (sorter->next == sorter->nitems)
		return false;
	__builtin_prefetch(sorter->items[Min(sorter->next + 8, sorter->nitems - 1)].row);
	item = &sorter->items[sorter->next++];
	*row = hb_slice(item->row, item->len);
	*more = sorter->next < sorter->nitems && compare_keys(item, item + 1) == 0;
	return true;
}

void
hb_sorter_reset(HbSorter *sorter)
{
	end_merge(sorter);
	forget_items(sorter);
	if (sorter->ntapes > 0)
	{
		FileClose(sorter->tapes[0].file);
		pfree(sorter->tapes);
	}
	if (sorter->common.data)
		pfree(unconstify(char *, sorter->common.data));
	sorter->common.data = NULL;
	sorter->ntapes = 0;
	sorter->nspills = sorter->bytes = 0;
	sorter->sorted = false;
}
