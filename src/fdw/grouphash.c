/*
 * grouphash.c
 *		Number the distinct combinations of some operands' values.
 *
 * Values are compared as they are stored.  Those that only SQL finds equal (1.0
 * and 1.00, or two spellings under a collation) get different numbers, and are
 * brought together by the Finalize Aggregate that is always above.
 *
 * Each key has a table, from the number for the keys before it and its own
 * value to a new number, so every loop runs down one vector.  Rows that share an
 * entry of a block's dictionary are hashed once: the first key goes by their
 * codes, and otherwise a memo in front of the table knows bytes by their address.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "fdw/grouphash.h"
#include "port/pg_bitutils.h"
#include "store/run.h"
#include "utils/datum.h"

/* A level's memo grows with its table, to stay a few times as large. */
#define MIN_MEMO_BITS 8
#define MAX_MEMO_BITS 16
#define MEMOS_PER_ENTRY 4

#define NO_NUMBER PG_UINT32_MAX
#define GOLDEN_RATIO UINT64CONST(0x9E3779B97F4A7C15)

/* In place of a length. */
#define IS_NUMBER PG_UINT32_MAX
#define IS_NULL (PG_UINT32_MAX - 1)

typedef struct Value
{
	union
	{
		uint64 word;
		const char *data;
	};
	uint32 len;
	uint32 parent; /* the number for the keys before */
} Value;

typedef struct Entry
{
	Value value;
	uint32 number;
	uint32 hash;
	char status;
} Entry;

static inline uint32
hash_value(Value value)
{
	uint64 word = value.word;

	if (value.len < IS_NULL)
		word = hash_bytes((const unsigned char *) value.data, (int) value.len);
	word = (word ^ word >> 32) * GOLDEN_RATIO >> 32;
	return murmurhash32(word + value.parent * GOLDEN_RATIO);
}

static inline bool
values_equal(Value a, Value b)
{
	return a.parent == b.parent && a.len == b.len &&
		   (a.word == b.word || (a.len < IS_NULL && memcmp(a.data, b.data, a.len) == 0));
}

#define SH_PREFIX numbering
#define SH_ELEMENT_TYPE Entry
#define SH_KEY_TYPE Value
#define SH_KEY value
#define SH_HASH_KEY(table, key) hash_value(key)
#define SH_EQUAL(table, a, b) values_equal(a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) ((entry)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef struct Memo
{
	uint64 word;
	uint64 rest; /* the length and the parent */
	uint64 era;
	uint32 number;
} Memo;

typedef struct Level
{
	HbOperand *key;
	numbering_hash *table;
	uint64 era; /* memos of any other are void */
	Memo *memos;
	int memo_bits;
} Level;

struct HbGroupHash
{
	MemoryContext context;

	/* An expression's values, in the form of a vector. */
	HbSlice slices[HB_BLOCK_ROWS];
	bool present[HB_BLOCK_ROWS];

	int nlevels;
	Level levels[FLEXIBLE_ARRAY_MEMBER];
};

HbGroupHash *
hb_group_hash_create(HbOperand **keys, int nkeys, MemoryContext context)
{
	HbGroupHash *hash = palloc0(offsetof(HbGroupHash, levels) + sizeof(Level) * nkeys);

	hash->context = context;
	hash->nlevels = nkeys;
	for (int i = 0; i < nkeys; i++)
		hash->levels[i] = (Level){.key = keys[i],
								  .memos = palloc0(sizeof(Memo) << MIN_MEMO_BITS),
								  .memo_bits = MIN_MEMO_BITS};
	return hash;
}

void
hb_group_hash_start(HbGroupHash *hash)
{
	for (int i = 0; i < hash->nlevels; i++)
	{
		hash->levels[i].table = numbering_create(hash->context, 64, NULL);
		hash->levels[i].era++;
	}
}

static pg_noinline uint32
look_up(numbering_hash *table, Value value)
{
	bool found;
	Entry *entry = numbering_insert(table, value, &found);

	if (!found)
	{
		entry->number = table->members - 1;
		if (value.len < IS_NULL)
			entry->value.data = memcpy(MemoryContextAlloc(table->ctx, value.len),
									   value.data, value.len);
	}
	return entry->number;
}

/* Inlined, so that each caller gets a loop without the tests that it does not need. */
static pg_attribute_always_inline void
number_rows(Level *level, const HbSelection *selection, HbVector vector, bool bytes,
			bool nested, uint32 *numbers)
{
	const uint16 *end = selection->rows + selection->count;
	uint64 era = level->era;
	Memo *memos = level->memos;
	int shift = 64 - level->memo_bits;

	for (const uint16 *row = selection->rows; row < end; row++)
	{
		Value value = {.len = IS_NULL, .parent = nested ? numbers[*row] : 0};
		uint64 rest;
		Memo *memo;

		if (likely(vector.present == NULL || vector.present[*row]))
		{
			value.word = bytes ? (uintptr_t) vector.slices[*row].data : vector.nums[*row];
			value.len = bytes ? vector.slices[*row].len : IS_NUMBER;
		}
		rest = (uint64) value.parent << 32 | value.len;
		memo = &memos[(value.word + rest) * GOLDEN_RATIO >> shift];
		if (unlikely(memo->word != value.word || memo->rest != rest || memo->era != era))
			*memo = (Memo){value.word, rest, era, look_up(level->table, value)};
		numbers[*row] = memo->number;
	}
}

static pg_noinline uint32
look_up_row(Level *level, const HbBatch *batch, int row, bool bytes)
{
	HbCell cell = hb_batch_value(batch, level->key->field, row);

	return look_up(level->table,
				   bytes ? (Value){.data = cell.bytes.data, .len = cell.bytes.len} :
						   (Value){.word = cell.num, .len = IS_NUMBER});
}

/* For the first key, if it is a column.  False if the batch has no codes for it. */
static bool
number_codes(Level *level, const HbSelection *selection, bool bytes, uint32 *numbers)
{
	const uint16 *row = selection->rows;
	const uint16 *end = row + selection->count;
	int64 codes[HB_BLOCK_ROWS];
	uint32 known[HB_BLOCK_ROWS];
	uint64 ncodes = hb_batch_codes(selection->batch, level->key->field, codes);
	uint64 unknown = ncodes;
	uint64 mask;

	if (ncodes == 0)
		return false;

	/* Damage can make a code too high.  It then stands for the first group. */
	mask = pg_nextpower2_32(ncodes) - 1;
	for (uint64 code = 0; code <= mask; code++)
		known[code] = code < ncodes ? NO_NUMBER : 0;
	for (; row < end && unknown > 0; row++)
	{
		uint32 *number = &known[Min((uint64) codes[*row], ncodes - 1)];

		if (unlikely(*number == NO_NUMBER))
		{
			*number = look_up_row(level, selection->batch, *row, bytes);
			unknown--;
		}
		numbers[*row] = *number;
	}
#pragma GCC unroll 8
	for (; row < end; row++)
		numbers[*row] = known[codes[*row] & mask];
	return true;
}

static HbVector
expression_vector(HbGroupHash *hash, HbOperand *key, const HbSelection *selection)
{
	int first = selection->rows[0];
	int span = selection->rows[selection->count - 1] - first + 1;

	hb_operand_read(key, selection);
	if (key->typbyval && memchr(key->isnull + first, true, span) == NULL)
		return (HbVector){(int64 *) key->values, hash->slices, NULL};
	for (int i = 0; i < selection->count; i++)
	{
		int row = selection->rows[i];

		hash->present[row] = !key->isnull[row];
		if (!key->typbyval && hash->present[row])
			hash->slices[row] =
				hb_slice(DatumGetPointer(key->values[row]),
						 datumGetSize(key->values[row], false, key->typlen));
	}
	return (HbVector){(int64 *) key->values, hash->slices, hash->present};
}

/* A memo of bytes serves one batch, so has no use for more entries than that has rows. */
static void
fit_memo(Level *level, bool bytes)
{
	uint64 entries = Min(level->table->members, bytes ? HB_BLOCK_ROWS : PG_UINT32_MAX);
	int bits = (int) Min(pg_ceil_log2_64(entries * MEMOS_PER_ENTRY), MAX_MEMO_BITS);

	if (bits <= level->memo_bits)
		return;
	level->memos =
		memset(repalloc(level->memos, sizeof(Memo) << bits), 0, sizeof(Memo) << bits);
	level->memo_bits = bits;
}

static void
number_level(HbGroupHash *hash, Level *level, const HbSelection *selection, uint32 *numbers)
{
	HbOperand *key = level->key;
	bool nested = level != hash->levels;
	bool bytes = !key->typbyval;
	HbVector vector;

	if (key->field < 0)
		vector = expression_vector(hash, key, selection);
	else
	{
		bytes = hb_slot_type(key->source->hrel->table.layout, key->field) == HB_BYTES;
		if (!nested && number_codes(level, selection, bytes, numbers))
			return;
		vector = *hb_batch_vector(selection->batch, key->field);
	}

	/* Addresses mean nothing beyond their batch. */
	level->era += bytes;
	fit_memo(level, bytes);

	if (nested || vector.present != NULL)
		number_rows(level, selection, vector, bytes, nested, numbers);
	else if (bytes)
		number_rows(level, selection, (HbVector){.slices = vector.slices}, true, false,
					numbers);
	else
		number_rows(level, selection, (HbVector){.nums = vector.nums}, false, false,
					numbers);
}

uint32
hb_group_hash_assign(HbGroupHash *hash, const HbSelection *selection, uint32 *group_of_row)
{
	for (int i = 0; i < hash->nlevels; i++)
		number_level(hash, &hash->levels[i], selection, group_of_row);
	return hash->levels[hash->nlevels - 1].table->members;
}
