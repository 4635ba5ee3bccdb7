/*
 * keyrange.c
 *		From conditions on key columns to ranges of row keys.
 *
 * Each value of a key part owns the range of all byte strings that start with
 * its encoding, and those ranges are disjoint (see rowkey.h).  So conditions on
 * one part are combined as ranges of bytes, with no SQL comparison, and a range
 * that an equality made is afterwards either whole or gone.  Its start is then
 * the prefix to which the next part's ranges are appended.
 *
 * Salts come last: each range is repeated in every bucket that it can have keys in.
 */
#include "postgres.h"

#include "fdw/keyrange.h"
#include "miscadmin.h"
#include "schema/keycodec.h"
#include "schema/rowkey.h"
#include "schema/salt.h"
#include "schema/valuecodec.h"

/* Lists on several parts multiply; past this, later parts are checked by row. */
#define MAX_COMBINATIONS 65536

/* Buckets multiply them again; past this, one range in each has to do. */
#define MAX_SALTED_RANGES (16 * MAX_COMBINATIONS)

typedef struct Builder
{
	const HbSchema *schema;
	const HbCond *conds;
	const HbIntervals *sets;
	int ncommon; /* the conditions outside any choice, which come first */
	bool exact;
	StringInfoData scratch;
} Builder;

static HbRange all_keys = {{"", 0}, {NULL, 0}};

static const char marks[] = {HB_MARK_VALUE, HB_MARK_NULL_LAST};
static const HbRange marked_values = {{&marks[0], 1}, {&marks[1], 1}};

static HbSlice
take_scratch(StringInfo scratch)
{
	HbSlice copy = hb_slice_copy(hb_buffer_slice(scratch));

	resetStringInfo(scratch);
	return copy;
}

/* The strings that stand for one value of the field. */
static HbRange
value_range(const HbSchema *schema, int field, Datum value, StringInfo scratch)
{
	HbSlice bytes;

	if (field < schema->layout.nparts)
	{
		hb_rowkey_append(schema, field, value, scratch);
		bytes = take_scratch(scratch);
	}
	else
		bytes = hb_slice_copy(hb_varlena_payload(value));

	if (field < schema->layout.nparts - 1)
		return (HbRange){bytes, hb_after_prefix(bytes)};

	/* Nothing follows, so this is one string.  The copy has the zero byte. */
	return hb_range_of_key(bytes);
}

static void
add_prefixed(HbRangeSet *set, const HbSchema *schema, int field, HbSlice prefix,
			 StringInfo scratch)
{
	if (field < schema->layout.nparts)
	{
		hb_rowkey_append_prefix(schema, field, prefix, scratch);
		prefix = take_scratch(scratch);
	}
	hb_ranges_add(set, prefix, hb_after_prefix(prefix));
}

static void
add_bounded(HbRangeSet *set, const HbSchema *schema, int field,
			const HbInterval *interval, StringInfo scratch)
{
	bool descending = field < schema->layout.nparts && schema->key[field].descending;
	const HbBound *first = descending ? &interval->high : &interval->low;
	const HbBound *last = descending ? &interval->low : &interval->high;
	HbRange range = all_keys;
	HbRange value = all_keys;

	if (field < schema->layout.nparts && schema->key[field].nullable)
		range = marked_values;
	if (first->finite)
	{
		value = value_range(schema, field, first->value, scratch);
		range.start = first->inclusive ? value.start : value.stop;
		if (range.start.data == NULL)
			return;
	}
	if (last->finite)
	{
		if (!first->finite || first->value != last->value)
			value = value_range(schema, field, last->value, scratch);
		range.stop = last->inclusive ? value.stop : value.start;
	}
	hb_ranges_add(set, range.start, range.stop);
}

static HbRangeSet
field_ranges(const HbSchema *schema, int field, const HbIntervals *intervals,
			 StringInfo scratch)
{
	HbRangeSet set = hb_ranges_allocate((int64) intervals->count + 1);

	if (intervals->null)
	{
		HbSlice null;

		hb_key_encode_null(&schema->key[field], &schema->layout.parts[field], scratch);
		null = take_scratch(scratch);
		hb_ranges_add(&set, null, hb_after_prefix(null));
	}
	for (int i = 0; i < intervals->count; i++)
	{
		const HbInterval *interval = &intervals->items[i];

		if (interval->prefix.data != NULL)
			add_prefixed(&set, schema, field, interval->prefix, scratch);
		else
			add_bounded(&set, schema, field, interval, scratch);
	}
	return hb_ranges_normalize(set);
}

HbRangeSet
hb_field_ranges(const HbSchema *schema, int field, const HbIntervals *set)
{
	StringInfoData scratch;

	initStringInfo(&scratch);
	return field_ranges(schema, field, set, &scratch);
}

HbSlice
hb_concatenate(HbSlice head, HbSlice tail)
{
	char *both = palloc(head.len + tail.len);

	memcpy(both, head.data, head.len);
	memcpy(both + head.len, tail.data, tail.len);
	return hb_slice(both, head.len + tail.len);
}

/* Within each of the heads, which are single values, the next part's ranges. */
static HbRangeSet
extend(HbRangeSet heads, HbRangeSet tails)
{
	HbRangeSet set;

	if (heads.ranges == &all_keys)
		return tails;
	set = hb_ranges_allocate((int64) heads.count * tails.count);
	for (const HbRange *head = heads.ranges; head < heads.ranges + heads.count; head++)
		for (const HbRange *tail = tails.ranges; tail < tails.ranges + tails.count; tail++)
			hb_ranges_add(&set, hb_concatenate(head->start, tail->start),
						  tail->stop.data ? hb_concatenate(head->start, tail->stop) :
											head->stop);
	return set;
}

/*
 * Narrow *set by the conditions on one part among conds[from] to conds[to - 1].
 * Returns whether that leaves only single values.
 */
static bool
narrow_part(Builder *builder, int part, int from, int to, HbRangeSet *set)
{
	bool values = false;

	for (int i = from; i < to; i++)
	{
		const HbIntervals *intervals = &builder->sets[i];

		if (builder->conds[i].attnum != builder->schema->key[part].attnum)
			continue;
		*set = hb_ranges_intersect(
			*set, field_ranges(builder->schema, part, intervals, &builder->scratch));
		builder->exact &= intervals->exact;
		values |=
			(builder->conds[i].kind == HB_COND_EQ && intervals->exact) || intervals->null;
	}
	return values;
}

/* The keys that satisfy the common conditions, and conds[from] to conds[to - 1]. */
static HbRangeSet
conjunction_ranges(Builder *builder, int from, int to)
{
	HbRangeSet keys = {&all_keys, 1};
	bool values = true;

	for (int part = 0; values && part < builder->schema->layout.nparts; part++)
	{
		HbRangeSet set = {&all_keys, 1};

		values = narrow_part(builder, part, 0, builder->ncommon, &set);
		values |= narrow_part(builder, part, from, to, &set);
		if (set.ranges == &all_keys)
			break;
		if (keys.count > 1 && set.count > 1 &&
			(int64) keys.count * set.count > MAX_COMBINATIONS)
		{
			builder->exact = false;
			break;
		}
		keys = extend(keys, set);
	}
	return keys;
}

/* The union of the arms of the choice that starts at *next, which is advanced. */
static HbRangeSet
choice_ranges(Builder *builder, int *next, int nconds)
{
	const HbCond *conds = builder->conds;
	int choice = conds[*next].choice;
	int64 capacity = 8;
	HbRangeSet all = hb_ranges_allocate(capacity);

	while (*next < nconds && conds[*next].choice == choice)
	{
		int from = *next;
		HbRangeSet arm;

		while (*next < nconds && conds[*next].choice == choice &&
			   conds[*next].arm == conds[from].arm)
			(*next)++;
		arm = conjunction_ranges(builder, from, *next);

		if ((int64) all.count + arm.count > capacity)
		{
			capacity = 2 * capacity + arm.count;
			all.ranges = repalloc(all.ranges, sizeof(HbRange) * capacity);
		}
		memcpy(all.ranges + all.count, arm.ranges, sizeof(HbRange) * arm.count);
		all.count += arm.count;
	}
	return hb_ranges_normalize(all);
}

/* Mark the bucket of each combination of values for the salted parts from this on. */
static void
mark_buckets(const HbSchema *schema, const HbRangeSet *values, int part, HbSlice *chosen,
			 bool *possible)
{
	if (part == schema->layout.nparts)
		possible[hb_salt_of_parts(schema, chosen)] = true;
	else if (!hb_salt_covers(schema, part))
		mark_buckets(schema, values, part + 1, chosen, possible);
	else
		for (int i = 0; i < values[part].count; i++)
		{
			chosen[part] = values[part].ranges[i].start;
			mark_buckets(schema, values, part + 1, chosen, possible);
		}
}

/* The buckets that the common conditions leave, wherever the salted parts are. */
static void
find_buckets(Builder *builder, bool *possible)
{
	const HbSchema *schema = builder->schema;
	HbRangeSet values[HB_MAX_KEY_PARTS] = {0};
	HbSlice chosen[HB_MAX_KEY_PARTS];
	int64 combinations = 1;

	memset(possible, true, schema->buckets);
	for (int part = 0; part < schema->layout.nparts; part++)
	{
		values[part] = (HbRangeSet){&all_keys, 1};
		if (hb_salt_covers(schema, part) &&
			!narrow_part(builder, part, 0, builder->ncommon, &values[part]))
			return;
		combinations *= values[part].count;
		if (combinations > MAX_COMBINATIONS)
			return;
	}
	memset(possible, false, schema->buckets);
	mark_buckets(schema, values, 0, chosen, possible);
}

static HbRange
range_in_bucket(int bucket, const HbRange *range)
{
	HbRange salted = {hb_salt_prepend(bucket, range->start)};

	CHECK_FOR_INTERRUPTS();
	if (range->stop.data != NULL)
		salted.stop = hb_salt_prepend(bucket, range->stop);
	else
		salted.stop = hb_after_prefix(hb_slice(salted.start.data, 1));
	return salted;
}

/* homes has, for each range, its one bucket or -1.  A counting sort by bucket. */
static HbRangeSet
spread(const HbSchema *schema, HbRangeSet keys, const int *homes, int homeless,
	   const bool *possible)
{
	int next[HB_MAX_BUCKETS] = {0};
	HbRangeSet set = {0};

	for (int i = 0; i < keys.count; i++)
		if (homes[i] >= 0)
			next[homes[i]]++;
	for (int bucket = 0; bucket < schema->buckets; bucket++)
	{
		int count = next[bucket] + (possible[bucket] ? homeless : 0);

		next[bucket] = set.count;
		set.count += count;
	}

	set.ranges = hb_ranges_allocate(set.count).ranges;
	for (int i = 0; i < keys.count; i++)
	{
		if (homes[i] >= 0)
			set.ranges[next[homes[i]]++] = range_in_bucket(homes[i], &keys.ranges[i]);
		else
			for (int bucket = 0; bucket < schema->buckets; bucket++)
				if (possible[bucket])
					set.ranges[next[bucket]++] = range_in_bucket(bucket, &keys.ranges[i]);
	}
	return set;
}

static HbRangeSet
add_salts(Builder *builder, HbRangeSet keys)
{
	const HbSchema *schema = builder->schema;
	int *homes = palloc(sizeof(int) * keys.count);
	bool possible[HB_MAX_BUCKETS] = {false};
	int homeless = 0;
	HbRange hull;

	for (int i = 0; i < keys.count; i++)
	{
		homes[i] = hb_salt_of_range(schema, &keys.ranges[i]);
		homeless += homes[i] < 0;
	}
	if (homeless > 0)
		find_buckets(builder, possible);
	if ((int64) homeless * schema->buckets <= MAX_SALTED_RANGES)
		return spread(schema, keys, homes, homeless, possible);

	builder->exact = false;
	hull = (HbRange){keys.ranges[0].start, keys.ranges[keys.count - 1].stop};
	return add_salts(builder, (HbRangeSet){&hull, 1});
}

HbRangeSet
hb_key_ranges(const HbSchema *schema, const HbCond *conds,
			  const HbIntervals *sets, int nconds, bool *exact)
{
	Builder builder = {schema, conds, sets, .exact = true};
	HbRangeSet keys = {&all_keys, 1};

	if (nconds == 0 && schema->buckets == 0)
		return keys;
	initStringInfo(&builder.scratch);
	while (builder.ncommon < nconds && conds[builder.ncommon].choice == 0)
		builder.ncommon++;

	if (builder.ncommon == nconds)
		keys = conjunction_ranges(&builder, 0, 0);
	for (int next = builder.ncommon; next < nconds;)
		keys = hb_ranges_intersect(keys, choice_ranges(&builder, &next, nconds));
	if (schema->buckets > 0)
		keys = add_salts(&builder, keys);

	*exact &= builder.exact;
	return keys;
}
