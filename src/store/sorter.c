/*
 * sorter.c
 *		Sorting rows by key, in memory and on temporary files.
 *
 * Each spill writes a sorted tape.  Whenever there are FAN_IN tapes of one
 * level they are merged into one of the next, so that the last merge needs a
 * bounded number of buffers however large the input.  It takes the last rows
 * straight from memory.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "store/arena.h"
#include "store/keysort.h"
#include "store/sorter.h"
#include "store/tape.h"
#include "utils/resowner.h"

#define FAN_IN 64

/* An item, and the scratch space to sort it. */
#define ITEM_BYTES (2 * sizeof(HbSortItem))

#define PREFETCH_DISTANCE 16

/* A tape, or else the rows in memory, and its next row. */
typedef struct Input
{
	HbSlice row; /* data is NULL at the end */
	bool on_tape;
	HbTapeBuffer buffer;
} Input;

/* An input, with 16 bytes of its next key from where the keys begin to differ. */
typedef struct Player
{
	uint64 high;
	uint64 low;
	size_t input;
} Player;

struct HbSorter
{
	ResourceOwner owner;
	uint64 bytes;
	HbSlice common; /* what all sorted keys start with; data is NULL before the first */

	HbArena arena; /* the rows, laid out as on a tape */
	HbSortItem *items;
	int nitems;
	int max_items;
	int next;
	bool sorted;

	HbTape *tapes; /* oldest first */
	int ntapes;
	uint64 nspills;

	/*
	 * The merge in progress is a tournament.  Input i is node ninputs + i, and
	 * node n has the loser of the match between the winners of 2n and 2n + 1.
	 */
	Input *inputs; /* oldest first; NULL if there is no merge */
	int ninputs;
	Player *losers;
	Player winner;
	StringInfoData current;
};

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

static void
sort_items(HbSorter *sorter)
{
	if (sorter->nitems == 0)
		return;
	hb_keysort(sorter->items, sorter->items + sorter->nitems, sorter->nitems);
	shorten_common(sorter, hb_record_key(sorter->items[0].record));
	shorten_common(sorter, hb_record_key(sorter->items[sorter->nitems - 1].record));
}

/* The rows are all over the arena, and a short one often has two cache lines. */
static inline HbSlice
sorted_row(const HbSorter *sorter, int i)
{
	const char *ahead =
		sorter->items[Min(i + PREFETCH_DISTANCE, sorter->nitems - 1)].record;

	__builtin_prefetch(ahead - sizeof(uint32));
	__builtin_prefetch(ahead + 56);
	return hb_tape_row(sorter->items[i].record);
}

void
hb_sorter_add(HbSorter *sorter, HbSlice row)
{
	char *copy;

	Assert(!sorter->sorted);
	if (sorter->nitems == sorter->max_items)
	{
		int max_items = sorter->max_items + sorter->max_items / 2 + 4;

		sorter->items =
			sorter->items ?
				repalloc_huge(sorter->items, max_items * ITEM_BYTES) :
				MemoryContextAlloc(sorter->arena.context, max_items * ITEM_BYTES);
		sorter->max_items = max_items;
	}
	copy = hb_arena_alloc(&sorter->arena, hb_tape_row_size(row));
	sorter->items[sorter->nitems++].record = hb_tape_put_row(copy, row);
	sorter->bytes += row.len;
}

size_t
hb_sorter_memory(const HbSorter *sorter)
{
	return sorter->arena.used + sorter->max_items * ITEM_BYTES;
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
	sorter->items = NULL;
	sorter->nitems = sorter->max_items = 0;
	hb_arena_reset(&sorter->arena);
}

bool
hb_sorter_keeps_memory(const HbSorter *sorter)
{
	return sorter->arena.kept != NULL;
}

static pg_attribute_always_inline Player
read_input(HbSorter *sorter, size_t number)
{
	Input *input = &sorter->inputs[number];
	uint32 skip = sorter->common.len;
	HbSlice row;
	HbSlice key;

	if (!input->on_tape && sorter->next < sorter->nitems)
		row = sorted_row(sorter, sorter->next++);
	else if (!input->on_tape || !hb_tape_read(&input->buffer, &row))
	{
		input->row = hb_slice(NULL, 0);
		return (Player){PG_UINT64_MAX, PG_UINT64_MAX, number};
	}
	key = hb_record_key(row.data);
	input->row = row;
	return (Player){hb_key_word(key, skip), hb_key_word(key, skip + sizeof(uint64)),
					number};
}

static inline bool
is_tie(Player a, Player b)
{
	return ((a.high ^ b.high) | (a.low ^ b.low)) == 0;
}

static pg_noinline bool
break_tie(const Input *a, const Input *b)
{
	int order;

	if (a->row.data == NULL || b->row.data == NULL)
		return b->row.data == NULL;
	order = hb_slice_compare(hb_record_key(a->row.data), hb_record_key(b->row.data));
	return order != 0 ? order < 0 : a < b;
}

/* Returns the winner.  Who that is cannot be predicted, so nothing branches on it. */
static pg_attribute_always_inline Player
play(const HbSorter *sorter, Player *node, Player challenger)
{
	Player holder = *node;
	uint64 holds = (holder.high < challenger.high) |
				   ((holder.high == challenger.high) & (holder.low < challenger.low));
	Player swap;

	if (unlikely(is_tie(holder, challenger)))
		holds = break_tie(&sorter->inputs[holder.input], &sorter->inputs[challenger.input]);
	swap = (Player){(holder.high ^ challenger.high) & -holds,
					(holder.low ^ challenger.low) & -holds,
					(holder.input ^ challenger.input) & -holds};
	*node = (Player){holder.high ^ swap.high, holder.low ^ swap.low,
					 holder.input ^ swap.input};
	return (Player){challenger.high ^ swap.high, challenger.low ^ swap.low,
					challenger.input ^ swap.input};
}

/* Play all the first matches under a node, and return their winner. */
static Player
play_all(HbSorter *sorter, int node)
{
	if (node >= sorter->ninputs)
		return read_input(sorter, node - sorter->ninputs);
	sorter->losers[node] = play_all(sorter, 2 * node);
	return play(sorter, &sorter->losers[node], play_all(sorter, 2 * node + 1));
}

static void
end_merge(HbSorter *sorter)
{
	if (sorter->inputs == NULL)
		return;
	for (int i = 0; i < sorter->ninputs; i++)
		if (sorter->inputs[i].on_tape)
			hb_tape_close(&sorter->inputs[i].buffer);
	pfree(sorter->inputs);
	pfree(sorter->losers);
	pfree(sorter->current.data);
	sorter->inputs = NULL;
}

/* Start merging the last ntapes tapes and the items, which are sorted. */
static void
start_merge(HbSorter *sorter, int ntapes)
{
	MemoryContext old = MemoryContextSwitchTo(sorter->arena.context);

	end_merge(sorter);
	initStringInfo(&sorter->current);
	sorter->ninputs = ntapes + 1;
	sorter->inputs = palloc(sorter->ninputs * sizeof(Input));
	sorter->losers = palloc(sorter->ninputs * sizeof(Player));
	for (int i = 0; i < sorter->ninputs; i++)
	{
		Input *input = &sorter->inputs[i];

		input->on_tape = i < ntapes;
		if (input->on_tape)
			hb_tape_open(&input->buffer, sorter->tapes[sorter->ntapes - ntapes + i]);
	}
	sorter->winner = play_all(sorter, 1);
	MemoryContextSwitchTo(old);
}

static inline bool
same_key(const char *a, const char *b)
{
	return hb_slice_equal(hb_record_key(a), hb_record_key(b));
}

static HbSlice
next_merged(HbSorter *sorter, bool *more)
{
	Player last = sorter->winner;
	const Input *input = &sorter->inputs[last.input];
	HbSlice row = hb_slice(input->row.data, input->row.len);
	Player *losers = sorter->losers;
	Player next;

	if (row.data == NULL)
		return row;
	if (input->on_tape && unlikely(!hb_tape_is_ready(&input->buffer)))
	{
		sorter->current.len = 0;
		appendBinaryStringInfoNT(&sorter->current, row.data, (int) row.len);
		row.data = sorter->current.data;
	}

	next = read_input(sorter, last.input);
	for (size_t node = (sorter->ninputs + last.input) / 2; node > 0; node /= 2)
		next = play(sorter, &losers[node], next);
	sorter->winner = next;

	*more = is_tie(last, next) && sorter->inputs[next.input].row.data != NULL &&
			same_key(row.data, sorter->inputs[next.input].row.data);
	return row;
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
		hb_tape_write(&out, sorted_row(sorter, i));
	sorter->tapes[sorter->ntapes++] = hb_tape_finish(&out);

	/* The items would go on counting, and must leave room for rows. */
	if (keep && sorter->max_items * ITEM_BYTES <= sorter->arena.used)
	{
		sorter->nitems = 0;
		hb_arena_recycle(&sorter->arena);
	}
	else
		forget_items(sorter);

	/* Tapes are like the digits of nspills, and merging is the carry. */
	for (uint64 digits = ++sorter->nspills; digits % FAN_IN == 0; digits /= FAN_IN)
	{
		HbSlice row;
		bool more;

		start_tape(sorter, &out);
		start_merge(sorter, FAN_IN);
		while ((row = next_merged(sorter, &more)).data)
			hb_tape_write(&out, row);
		end_merge(sorter);
		sorter->ntapes -= FAN_IN;
		sorter->tapes[sorter->ntapes++] = hb_tape_finish(&out);
	}
}

void
hb_sorter_rewind(HbSorter *sorter)
{
	if (!sorter->sorted)
		sort_items(sorter);
	sorter->sorted = true;
	sorter->next = 0;
	if (sorter->ntapes > 0)
		start_merge(sorter, sorter->ntapes);
}

HbSlice
hb_sorter_next(HbSorter *sorter, bool *more)
{
	HbSlice row;

	if (sorter->ntapes > 0)
		return next_merged(sorter, more);
	if (sorter->next == sorter->nitems)
		return hb_slice(NULL, 0);
	row = sorted_row(sorter, sorter->next++);
	*more = sorter->next < sorter->nitems &&
			same_key(row.data, sorter->items[sorter->next].record);
	return row;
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
	sorter->ntapes = sorter->next = 0;
	sorter->nspills = sorter->bytes = 0;
	sorter->sorted = false;
}
