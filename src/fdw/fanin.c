/*
 * fanin.c
 *		The buckets of a salted table, merged into key order.
 *
 * Each bucket is read by a fork of the source, which filters its own batches
 * and converts its own rows.  A heap says whose turn it is to fill the slot.
 * A bucket moves on only when the next row is asked for, since the slot points
 * into its batch.
 */
#include "postgres.h"

#include "fdw/exec.h"
#include "lib/binaryheap.h"

typedef struct Bucket
{
	HbSource source;
	HbDistinct *distinct;
	HbFiller *output;
	HbVector parts[FLEXIBLE_ARRAY_MEMBER]; /* of the present batch */
} Bucket;

struct HbFanIn
{
	HbSource *source;
	const HbLayout *layout;
	bool backward;
	Bucket **buckets; /* made when first needed */
	binaryheap *heap; /* of those that have rows left, the next on top */
	bool top_taken;	  /* the row that put it there has been returned */
};

/* Parts are encoded to sort one by one as they do end to end. */
static int
compare_buckets(Datum x, Datum y, void *arg)
{
	const HbFanIn *fan_in = arg;
	const Bucket *a = (Bucket *) DatumGetPointer(fan_in->backward ? x : y);
	const Bucket *b = (Bucket *) DatumGetPointer(fan_in->backward ? y : x);
	int i = *a->output->next;
	int j = *b->output->next;
	int order = 0;

	for (int part = 0; order == 0 && part < fan_in->layout->nparts; part++)
	{
		const HbVector *u = &a->parts[part];
		const HbVector *v = &b->parts[part];

		if (hb_part_type(&fan_in->layout->parts[part]) == HB_NUMBER)
			order = (u->nums[i] > v->nums[j]) - (u->nums[i] < v->nums[j]);
		else
			order = hb_slice_compare(u->slices[i], v->slices[j]);
	}
	return order;
}

HbFanIn *
hb_fan_in_create(HbSource *source)
{
	HbFanIn *fan_in = palloc0(sizeof(HbFanIn));
	const HbSchema *schema = source->hrel->schema;

	fan_in->source = source;
	fan_in->layout = &schema->layout;
	fan_in->backward = source->plan.head.mode == HB_MODE_BACKWARD;
	fan_in->buckets = palloc0(sizeof(Bucket *) * schema->buckets);
	fan_in->heap = binaryheap_allocate(schema->buckets, compare_buckets, fan_in);
	return fan_in;
}

static bool
next_batch(const HbFanIn *fan_in, Bucket *bucket)
{
	HbSource *source = &bucket->source;

	if (!(bucket->distinct ? hb_distinct_next(bucket->distinct) :
							 hb_source_next_checked(source)))
		return false;
	for (int part = 0; part < fan_in->layout->nparts; part++)
		bucket->parts[part] = *hb_batch_vector(&source->batch, part);
	hb_filler_start(bucket->output, &source->selection, fan_in->backward);
	return true;
}

static void
start_bucket(HbFanIn *fan_in, int number, HbRangeSet ranges)
{
	HbSource *source = fan_in->source;
	Bucket *bucket = fan_in->buckets[number];

	if (bucket == NULL)
		bucket = fan_in->buckets[number] =
			palloc0(offsetof(Bucket, parts) + sizeof(HbVector) * fan_in->layout->nparts);
	hb_source_fork(source, &bucket->source, ranges);
	if (bucket->output == NULL)
	{
		bucket->output = hb_filler_create(source->hrel->schema, source->plan.output_attnums,
										  source->slot, HB_LARGE_CHUNK, source->wanted);
		if (source->plan.head.distinct_parts > 0)
			bucket->distinct = hb_distinct_create(&bucket->source);
	}

	if (bucket->distinct != NULL)
		hb_distinct_start(bucket->distinct);
	else
		hb_source_seek(&bucket->source, fan_in->backward);
	if (next_batch(fan_in, bucket))
		binaryheap_add_unordered(fan_in->heap, PointerGetDatum(bucket));
}

void
hb_fan_in_start(HbFanIn *fan_in)
{
	const HbRangeSet *all = &fan_in->source->ranges;

	fan_in->source->seeks++;
	fan_in->top_taken = false;
	binaryheap_reset(fan_in->heap);
	for (int from = 0, to = 0; from < all->count; from = to)
	{
		char salt = all->ranges[from].start.data[0];

		while (to < all->count && all->ranges[to].start.data[0] == salt)
			to++;
		start_bucket(fan_in, (uint8) salt, (HbRangeSet){all->ranges + from, to - from});
	}
	binaryheap_build(fan_in->heap);
}

static inline Bucket *
top_bucket(const HbFanIn *fan_in)
{
	return (Bucket *) DatumGetPointer(binaryheap_first(fan_in->heap));
}

bool
hb_fan_in_next(HbFanIn *fan_in)
{
	if (fan_in->top_taken)
	{
		Bucket *bucket = top_bucket(fan_in);

		if (bucket->output->remaining > 0 || next_batch(fan_in, bucket))
			binaryheap_replace_first(fan_in->heap, PointerGetDatum(bucket));
		else
			(void) binaryheap_remove_first(fan_in->heap);
	}

	fan_in->top_taken = !binaryheap_empty(fan_in->heap);
	if (fan_in->top_taken)
		hb_filler_next(top_bucket(fan_in)->output);
	else
		ExecClearTuple(fan_in->source->slot);
	return fan_in->top_taken;
}
