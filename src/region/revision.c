/*
 * revision.c
 *		New runs, and the runs that they replace.
 */
#include "postgres.h"

#include "pages/progress.h"
#include "region/revision.h"
#include "region/traffic.h"
#include "store/adopt.h"
#include "store/cache.h"
#include "store/index.h"
#include "store/writer.h"

typedef struct Replacement
{
	HbRange range;
	List *inputs;  /* of HbRun */
	List *outputs; /* of HbRun, in key order */
	uint64 rank;
} Replacement;

struct HbRevision
{
	const HbTable *table;
	const HbLayout *layout;
	HbClaim *claim;
	List *replacements;
	List *written; /* all new runs, in key order */
	uint64 bytes;
	TransactionId frozen_xid;
	HbManifest *staged;

	HbRunWriter *writer;
	uint64 run_limit;
	const Bitmapset *moving;
	HbAdoption *adoption;
};

void
hb_reclaim(const HbTable *table)
{
	HbMeta meta;
	HbEdit edit;

	if (!hb_meta_read(hb_tree(table), &meta))
		return;
	hb_edit_begin(&edit, hb_tree(table));
	if (hb_edit_can_reclaim(&edit))
	{
		hb_manifest_stage(hb_manifest_parse(&edit.image, table->layout), &edit);
		hb_edit_commit(&edit);
	}
	hb_edit_end(&edit);
}

HbRevision *
hb_revision_begin(const HbTable *table, const HbLayout *layout)
{
	HbRevision *revision = palloc0(sizeof(HbRevision));

	revision->table = table;
	revision->layout = layout;
	revision->claim = hb_claim_begin(table->store);
	return revision;
}

typedef struct Closed
{
	const HbLayout *layout;
	List *runs;
} Closed;

static bool
is_closed(HbCacheKey key, void *arg)
{
	const Closed *closed = arg;
	HbRun run = {.head.id = key.run};

	return hb_file_family(closed->layout, key.file)->evict_blocks_on_close &&
		   hb_lists_run(closed->runs, &run);
}

static bool
is_listed(const HbManifest *manifest, const HbRun *run)
{
	for (int i = hb_manifest_find(manifest, run->first_key);
		 i <= hb_manifest_find(manifest, run->last_key); i++)
		if (hb_lists_run(hb_manifest_region(manifest, i)->runs, run))
			return true;
	return false;
}

/* A run is closed when no region lists it any more. */
static void
evict_closed(const HbRevision *revision)
{
	Closed closed = {revision->layout};
	bool asked = false;
	ListCell *replacement;
	ListCell *cell;

	for (int i = 0; i < closed.layout->nfamilies; i++)
		asked |= closed.layout->families[i].evict_blocks_on_close;
	if (!asked)
		return;
	foreach(replacement, revision->replacements)
		foreach(cell, ((Replacement *) lfirst(replacement))->inputs)
			if (!is_listed(revision->staged, lfirst(cell)))
				closed.runs = lappend(closed.runs, lfirst(cell));
	if (closed.runs != NIL)
		hb_cache_evict(is_closed, &closed);
}

void
hb_revision_end(HbRevision *revision)
{
	if (revision->staged)
		evict_closed(revision);
	hb_claim_end(revision->claim);
}

static Replacement *
add_replacement(HbRevision *revision, const HbRange *range, List *inputs, uint64 rank)
{
	Replacement *replacement = palloc0(sizeof(Replacement));

	replacement->range.start = hb_slice_copy(range->start);
	if (range->stop.data)
		replacement->range.stop = hb_slice_copy(range->stop);
	replacement->inputs = inputs;
	replacement->rank = rank;
	revision->replacements = lappend(revision->replacements, replacement);
	return replacement;
}

void
hb_revision_begin_range(HbRevision *revision, const HbRange *range, List *inputs,
						uint64 rank)
{
	uint64 limit = revision->layout->max_filesize;
	uint64 expected = 0;
	ListCell *cell;

	hb_revision_finish_range(revision);
	add_replacement(revision, range, inputs, rank);

	/* If it is going to be split, let the parts be even and have room to grow. */
	foreach(cell, inputs)
		expected += hb_run_bytes_in(revision->table->store, lfirst(cell), range);
	revision->run_limit = expected > limit ? expected / (expected / limit + 1) : limit;
}

void
hb_revision_finish_range(HbRevision *revision)
{
	Replacement *replacement;
	HbRun *run;

	if (revision->writer == NULL)
		return;
	replacement = llast(revision->replacements);
	run = hb_run_writer_finish(revision->writer);
	revision->writer = NULL;
	replacement->outputs = lappend(replacement->outputs, run);
	revision->written = lappend(revision->written, run);
	revision->bytes += hb_run_bytes(run) + (revision->moving ? hb_run_blob_bytes(run) : 0);
}

/* Have a run open for the key. */
static inline void
prepare_writer(HbRevision *revision, HbSlice key)
{
	if (revision->writer && hb_run_writer_bytes(revision->writer) >= revision->run_limit &&
		!hb_slice_equal(key, hb_run_writer_last_key(revision->writer)))
		hb_revision_finish_range(revision);
	if (revision->writer == NULL)
	{
		/* Only now is it worth an edit to find more free space. */
		if (revision->written == NIL)
			hb_reclaim(revision->table);
		revision->writer = hb_run_writer_begin(revision->table->store, revision->layout,
											   revision->claim, revision->moving);
	}
}

void
hb_revision_add(HbRevision *revision, const HbEntry *entry)
{
	prepare_writer(revision, entry->key);
	if (revision->adoption)
		entry = hb_adopt_values(revision->adoption, entry);
	hb_run_writer_add(revision->writer, entry);
}

void
hb_revision_add_record(HbRevision *revision, HbSlice record, const HbStamp *stamp)
{
	prepare_writer(revision, hb_record_key(record.data));
	hb_run_writer_add_record(revision->writer, record, stamp);
}

void
hb_revision_loads(HbRevision *revision)
{
	hb_claim_spare_buffers(revision->claim);
}

void
hb_revision_flushes(HbRevision *revision, const HbSegment *segment)
{
	revision->adoption =
		hb_adoption_plan(revision->table->store, revision->layout, segment);
}

void
hb_revision_move_blobs(HbRevision *revision, const Bitmapset *numbers)
{
	revision->moving = numbers;
}

void
hb_revision_freeze(HbRevision *revision, const HbRange *range, const HbRun *run,
				   FullTransactionId oldest_xid)
{
	HbRun *frozen = palloc(sizeof(HbRun));

	hb_revision_finish_range(revision);
	*frozen = *run;
	frozen->head.oldest_xid = oldest_xid;
	add_replacement(revision, range, list_make1(frozen), run->head.rank)->outputs =
		list_make1(frozen);
}

void
hb_revision_note_frozen(HbRevision *revision, TransactionId xid)
{
	if (TransactionIdIsNormal(xid) && TransactionIdFollows(xid, revision->frozen_xid))
		revision->frozen_xid = xid;
}

bool
hb_revision_is_empty(const HbRevision *revision)
{
	return revision->replacements == NIL;
}

uint64
hb_revision_bytes(const HbRevision *revision)
{
	return revision->bytes;
}

const HbRun *
hb_revision_find_run(const HbRevision *revision, HbSlice key)
{
	int low = 0;
	int high = list_length(revision->written);

	while (low < high)
	{
		int middle = (low + high) / 2;
		const HbRun *run = list_nth(revision->written, middle);

		if (hb_slice_compare(run->last_key, key) < 0)
			low = middle + 1;
		else if (hb_slice_compare(run->first_key, key) > 0)
			high = middle;
		else
			return run;
	}
	return NULL;
}

HbRange
hb_revision_bounds(const HbRevision *revision)
{
	HbRange bounds = hb_range_of_key(((HbRun *) llast(revision->written))->last_key);

	bounds.start = ((HbRun *) linitial(revision->written))->first_key;
	return bounds;
}

void
hb_revision_count_writes(const HbRevision *revision, uint64 store)
{
	ListCell *cell;

	foreach(cell, revision->written)
	{
		const HbRun *run = lfirst(cell);
		int region = hb_manifest_find(revision->staged, run->first_key);

		hb_traffic_count(store, hb_manifest_region(revision->staged, region)->id, HB_WRITES,
						 (int64) run->head.nentries);
	}
	hb_tally_add(revision->table->store, HB_TALLY_LOAD, (int64) revision->bytes);
}

static void
replace_in_region(HbRegion *region, const Replacement *replacement)
{
	ListCell *cell;

	foreach(cell, region->runs)
		if (hb_lists_run(replacement->inputs, lfirst(cell)))
			region->runs = foreach_delete_current(region->runs, cell);

	foreach(cell, replacement->outputs)
	{
		HbRun *run = lfirst(cell);
		int position = list_length(region->runs);

		if (!hb_run_overlaps(run, &region->range))
			continue;
		while (position > 0 &&
			   ((HbRun *) list_nth(region->runs, position - 1))->head.rank >
				   run->head.rank)
			position--;
		region->runs = list_insert_nth(region->runs, position, run);
	}
}

/* Has another rewritten one of the inputs, or merged their region, meanwhile? */
static bool
is_stale(const HbManifest *manifest, const Replacement *replacement)
{
	const HbRange *range = &replacement->range;
	ListCell *cell;

	for_each_from(cell, manifest->regions, hb_manifest_find(manifest, range->start))
	{
		const HbRegion *region = lfirst(cell);
		ListCell *input;

		if (!hb_before_stop(region->range.start, range->stop))
			break;
		if (hb_slice_compare(region->range.start, range->start) < 0 ||
			(range->stop.data && hb_before_stop(range->stop, region->range.stop)))
			return true;
		foreach(input, replacement->inputs)
			if (hb_run_overlaps(lfirst(input), &region->range) &&
				!hb_lists_run(region->runs, lfirst(input)))
				return true;
	}
	return false;
}

/* The range may have been split since; if there are no inputs, merged too. */
static void
apply_replacement(HbManifest *manifest, const Replacement *replacement, uint64 rank)
{
	ListCell *cell;

	foreach(cell, replacement->outputs)
	{
		HbRun *run = lfirst(cell);

		run->head.rank = rank;
		if (foreach_current_index(cell) > 0)
			hb_manifest_split(manifest, run->first_key);
	}
	for_each_from(cell, manifest->regions,
				  hb_manifest_find(manifest, replacement->range.start))
	{
		HbRegion *region = lfirst(cell);

		if (!hb_before_stop(region->range.start, replacement->range.stop))
			break;
		replace_in_region(region, replacement);
	}
}

void
hb_revision_stage(HbRevision *revision, HbEdit *edit)
{
	ListCell *cell;

	Assert(revision->writer == NULL);
	hb_claim_trim(revision->claim);
	revision->staged = hb_manifest_parse(&edit->image, revision->table->layout);
	foreach(cell, revision->replacements)
	{
		const Replacement *replacement = lfirst(cell);

		if (replacement->inputs != NIL && is_stale(revision->staged, replacement))
			continue;
		apply_replacement(revision->staged, replacement,
						  replacement->rank == HB_RANK_NEWEST ? hb_edit_free_rank(edit) :
																replacement->rank);
	}
	edit->conflict.frozen_xid = revision->frozen_xid;
	hb_manifest_stage(revision->staged, edit);
	hb_progress_phase(HB_PHASE_INSTALLING);
}
