/*
 * vector_encode.c
 *		Encode a vector: drop absent rows, try a dictionary, pack the rest.
 *
 * Invariant: candidates are only planned; nothing is written until one has
 * won.  vector.h has the layout.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include "port/pg_bitutils.h"
#include "store/hash.h"
#include "store/vector.h"

StaticAssertDecl(HB_PACKED_MAX > HB_BLOCK_ROWS,
				 "a packed sequence must hold a block's boundaries");

#define SLOT_BITS 12
#define NSLOTS (1 << SLOT_BITS)

/* A dictionary is given up if nearly all of this many first rows differ. */
#define TRIAL_ROWS 128
#define TRIAL_ENTRIES 120

#define MAX_PREFIX PG_UINT8_MAX

/* The entries of a vector, and how they will be written. */
typedef struct Entries
{
	int count;
	int64 *nums;	 /* for bytes, the suffixes' boundaries */
	HbSlice *slices; /* NULL for numbers */
	uint32 prefix_len;
	uint64 size;
	HbPackedPlan plan;
} Entries;

struct HbVectorEncoder
{
	Entries plain;
	int64 nums[HB_PACKED_MAX];
	HbSlice slices[HB_BLOCK_ROWS];

	Entries distinct;
	int64 distinct_nums[HB_PACKED_MAX];
	HbSlice distinct_slices[HB_BLOCK_ROWS];

	int64 codes[HB_BLOCK_ROWS];
	HbPackedPlan codes_plan;

	/* Open addressing; an entry's number plus one, or zero. */
	uint16 slots[NSLOTS];
	uint64 hashes[HB_BLOCK_ROWS];
};

HbVectorEncoder *
hb_vector_encoder_create(void)
{
	return palloc(sizeof(HbVectorEncoder));
}

/* Point encoder->plain at the values of the present rows. */
static void
gather_present(HbVectorEncoder *encoder, HbType type, const HbVector *vector,
			   int nrows)
{
	Entries *plain = &encoder->plain;

	if (vector->present == NULL || memchr(vector->present, false, nrows) == NULL)
	{
		plain->count = nrows;
		plain->nums = type == HB_NUMBER ? vector->nums : encoder->nums;
		plain->slices = type == HB_NUMBER ? NULL : vector->slices;
		return;
	}

	plain->count = 0;
	plain->nums = encoder->nums;
	plain->slices = type == HB_NUMBER ? NULL : encoder->slices;
	for (int row = 0; row < nrows; row++)
	{
		if (type == HB_NUMBER)
			plain->nums[plain->count] = vector->nums[row];
		else
			plain->slices[plain->count] = vector->slices[row];
		plain->count += vector->present[row];
	}
}

static void
write_presence(const bool *present, int nrows, StringInfo out)
{
	int total = 0;

	for (int first = 0; first < nrows; first += HB_PRESENCE_ROWS)
	{
		int count = Min(HB_PRESENCE_ROWS, nrows - first);
		uint64 bits = 0;

		for (int i = 0; i < count; i++)
			bits |= (uint64) present[first + i] << i;
		total += pg_popcount64(bits);
		hb_append_word(out, bits, sizeof(uint64));
		hb_append_word(out, total, sizeof(uint16));
	}
}

/* A prefix makes readers copy every value, so it has to save a fair share. */
static uint32
choose_prefix(const HbSlice *slices, int count)
{
	uint32 len = Min(slices[0].len, MAX_PREFIX);
	uint64 total = slices[0].len;

	for (int i = 1; i < count && len > 0; i++)
	{
		len = Min(len, slices[i].len);
		while (len > 0 && !hb_slice_equal(hb_slice(slices[0].data, len),
										  hb_slice(slices[i].data, len)))
			len--;
		total += slices[i].len;
	}
	return (uint64) len * (count - 1) * 8 >= total ? len : 0;
}

static void
plan_entries(Entries *entries, bool choose)
{
	int64 end = 0;

	if (entries->slices == NULL)
	{
		if (choose)
			hb_packed_plan(&entries->plan, entries->nums, entries->count);
		else
			hb_packed_plan_verbatim(&entries->plan, entries->nums, entries->count);
		entries->size = entries->plan.size;
		return;
	}

	entries->prefix_len = choose ? choose_prefix(entries->slices, entries->count) : 0;
	entries->nums[0] = 0;
	for (int i = 0; i < entries->count; i++)
	{
		end += entries->slices[i].len - entries->prefix_len;
		entries->nums[i + 1] = end;
	}
	hb_packed_plan(&entries->plan, entries->nums, entries->count + 1);
	entries->size = 1 + entries->prefix_len + entries->plan.size + end;
}

static void
write_entries(const Entries *entries, StringInfo out)
{
	uint32 skip = entries->prefix_len;
	char *end;

	if (entries->slices == NULL)
	{
		hb_packed_write(&entries->plan, out);
		return;
	}

	/* Too large a size is passed on as one, for the usual error. */
	enlargeStringInfo(out, (int) Min(entries->size, PG_INT32_MAX));
	hb_append_word(out, skip, sizeof(uint8));
	if (skip > 0)
		appendBinaryStringInfo(out, entries->slices[0].data, skip);
	hb_packed_write(&entries->plan, out);

	end = out->data + out->len;
	for (const HbSlice *slice = entries->slices, *stop = slice + entries->count;
		 slice < stop; slice++)
		end = hb_slice_put(end, hb_slice(slice->data + skip, slice->len - skip));
	*end = '\0';
	out->len = (int) (end - out->data);
}

/* Are two slices equal, given that their hashes are? */
static inline bool
confirm_equal(HbSlice a, HbSlice b)
{
	if (a.len != b.len)
		return false;

	/* With all else equal, the hash vouches for the last word. */
	if (a.len <= sizeof(uint64))
		return true;
	if (a.len <= 2 * sizeof(uint64))
		return hb_load_word(a.data) == hb_load_word(b.data);
	return memcmp(a.data, b.data, a.len) == 0;
}

/* The number of the dictionary's entry for plain value i, added if new. */
static pg_attribute_always_inline int
find_entry(HbVectorEncoder *encoder, HbType type, const int64 *nums, const HbSlice *slices,
		   int i)
{
	int code;
	uint64 hash =
		type == HB_NUMBER ? hb_hash_word(nums[i]) : hb_hash_slice(slices[i]);
	uint32 slot = hash >> (64 - SLOT_BITS);

	for (; encoder->slots[slot] != 0; slot = (slot + 1) % NSLOTS)
	{
		code = encoder->slots[slot] - 1;
		if (encoder->hashes[code] == hash &&
			(type == HB_NUMBER ||
			 confirm_equal(encoder->distinct_slices[code], slices[i])))
			return code;
	}

	code = encoder->distinct.count++;
	encoder->slots[slot] = code + 1;
	encoder->hashes[code] = hash;
	if (type == HB_NUMBER)
		encoder->distinct_nums[code] = nums[i];
	else
		encoder->distinct_slices[code] = slices[i];
	return code;
}

/*
 * Entries are numbered as they first appear, so values that keep together get
 * codes that pack well.  False if there are too many.
 */
static pg_attribute_always_inline bool
build_dictionary(HbVectorEncoder *encoder, HbType type, int max_entries)
{
	Entries *distinct = &encoder->distinct;
	const int64 *nums = encoder->plain.nums;
	const HbSlice *slices = encoder->plain.slices;
	int count = encoder->plain.count;

	if (max_entries == 0)
		return false;
	distinct->count = 0;
	distinct->nums = encoder->distinct_nums;
	distinct->slices = type == HB_NUMBER ? NULL : encoder->distinct_slices;
	memset(encoder->slots, 0, sizeof(encoder->slots));

	for (int i = 0; i < count; i++)
	{
		int code = find_entry(encoder, type, nums, slices, i);

		encoder->codes[i] = code;
		if (code >= max_entries || (i == TRIAL_ROWS && distinct->count > TRIAL_ENTRIES))
			return false;
	}
	plan_entries(distinct, true);
	hb_packed_plan(&encoder->codes_plan, encoder->codes, count);
	return true;
}

static uint64
dictionary_size(const HbVectorEncoder *encoder)
{
	return sizeof(uint16) + encoder->codes_plan.size + encoder->distinct.size;
}

/* Reading numbers through a dictionary is slower, so it must save an eighth. */
static bool
choose_for_numbers(HbVectorEncoder *encoder)
{
	Entries *plain = &encoder->plain;
	int max_entries = 0;
	int width;

	plan_entries(plain, true);
	if (plain->size <= plain->count / 4)
		return false;

	/* The most entries that would pay if codes packed no better than values. */
	width = plain->plan.whole.line.width;
	for (int bits = 1;
		 (width << bits) + plain->count * bits < plain->count * width * 7 / 8;
		 bits++)
		max_entries = 1 << bits;

	return build_dictionary(encoder, HB_NUMBER, max_entries) &&
		   dictionary_size(encoder) < plain->size - plain->size / 8;
}

static bool
choose_for_bytes(HbVectorEncoder *encoder)
{
	Entries *plain = &encoder->plain;
	bool built = build_dictionary(encoder, HB_BYTES, plain->count * 3 / 4);

	/* With so many repeats, the plain form is not worth planning. */
	if (built && encoder->distinct.count <= plain->count / 4)
		return true;
	plan_entries(plain, true);
	return built && dictionary_size(encoder) < plain->size;
}

void
hb_vector_encode(HbVectorEncoder *encoder, HbType type, const HbVector *vector,
				 int nrows, bool choose, StringInfo out)
{
	bool has_absent;
	bool has_dictionary = false;

	Assert(nrows > 0 && nrows <= HB_BLOCK_ROWS);
	gather_present(encoder, type, vector, nrows);
	Assert(encoder->plain.count > 0);
	has_absent = encoder->plain.count < nrows;

	if (!choose)
		plan_entries(&encoder->plain, false);
	else if (type == HB_NUMBER)
		has_dictionary = choose_for_numbers(encoder);
	else
		has_dictionary = choose_for_bytes(encoder);

	appendStringInfoChar(out, (has_absent ? HB_VECTOR_ABSENT : 0) |
								  (has_dictionary ? HB_VECTOR_DICTIONARY : 0));
	if (has_absent)
		write_presence(vector->present, nrows, out);
	if (has_dictionary)
	{
		hb_append_word(out, encoder->distinct.count, sizeof(uint16));
		hb_packed_write(&encoder->codes_plan, out);
	}
	write_entries(has_dictionary ? &encoder->distinct : &encoder->plain, out);
}
