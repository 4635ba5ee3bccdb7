/*
 * bulk.c
 *		The bulk path: sorted rows straight into store files.
 *
 * The rows are checked against one view while the files are written, holding
 * no lock.  Then everything that others have published since is checked
 * against the files, until so little is left that it can be done under the
 * tail lock, together with installing them.  If a key turns out to be shared,
 * the files are abandoned and we start over.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pages/progress.h"
#include "pages/tail.h"
#include "region/bulk.h"
#include "region/flush.h"
#include "region/revision.h"
#include "region/traffic.h"
#include "store/log.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#define MAX_ATTEMPTS 3

typedef struct Load
{
	HbAdmitter *admitter;
	const HbTable *table;
	HbRevision *revision;
	int64 ts;
	int64 nentries;

	/* What it hides may have been published after our first view. */
	Snapshot snapshot;

	/* What has been checked: all that this view had */
	HbView checked;

	HbMerge *ours;
	HbMerge *theirs;
	StringInfoData key;
} Load;

static void
add_entries(Load *load, HbEntry *entries, int nentries)
{
	int ncolumns = load->table->layout->ncolumns;

	for (HbEntry *entry = entries; entry < entries + nentries; entry++)
	{
		entry->xid = load->admitter->xid;
		entry->cid = load->admitter->options.cid;
		if (entry->ts == HB_UNSTAMPED)
		{
			entry->ts = load->ts;
			for (int i = 0; i < ncolumns && hb_entry_kind(entry) == HB_PUT; i++)
				if (entry->cells[i].ts == HB_UNSTAMPED)
					entry->cells[i].ts = load->ts;
		}
		hb_revision_add(load->revision, entry);
	}
	load->nentries += nentries;
}

static void
add_records(Load *load, HbSlice row)
{
	HbStamp stamp = {load->admitter->xid, load->admitter->options.cid, load->ts};

	for (const char *next = row.data; next < row.data + row.len; load->nentries++)
	{
		HbSlice record = hb_slice(next, hb_record_size(next));

		hb_revision_add_record(load->revision, record, &stamp);
		next += record.len;
	}
}

/* False if a row is locked by another transaction. */
static bool
write_files(Load *load, HbSorter *sorter)
{
	const HbView *view = &load->checked;
	const HbRegion *region = NULL;
	HbSlice row;
	bool more;

	hb_sorter_rewind(sorter);
	while ((row = hb_sorter_next(sorter, &more)).data)
	{
		HbSlice key = hb_record_key(row.data);
		HbEntry *entries;
		int nentries = hb_admit(load->admitter, view, row, more, load->ts, &entries);

		CHECK_FOR_INTERRUPTS();
		if (nentries == HB_ADMIT_BLOCKED)
			return false;
		if (nentries == 0)
			continue;
		if (region == NULL || !hb_before_stop(key, region->range.stop))
		{
			region =
				hb_manifest_region(view->manifest, hb_manifest_find(view->manifest, key));
			hb_revision_begin_range(load->revision, &region->range, NIL, HB_RANK_NEWEST);
		}
		if (nentries == HB_ADMIT_AS_IS)
			add_records(load, row);
		else
			add_entries(load, entries, nentries);
	}
	hb_revision_finish_range(load->revision);
	return true;
}

static bool
is_concurrent(const Load *load, TransactionId xid)
{
	HbXidStatus status;

	if (!TransactionIdIsNormal(xid) || !XidInMVCCSnapshot(xid, load->snapshot))
		return false;
	status = hb_xid_status(xid);
	return status == HB_XID_RUNNING || status == HB_XID_COMMITTED;
}

static bool
is_our_key(Load *load, HbSlice key)
{
	const HbRun *run = hb_revision_find_run(load->revision, key);
	HbRange range;

	if (run == NULL)
		return false;
	resetStringInfo(&load->key);
	appendBinaryStringInfo(&load->key, key.data, (int) key.len);
	range = hb_range_of_key(hb_slice(load->key.data, key.len));
	hb_merge_start(load->ours, &range, false);
	hb_merge_add_run(load->ours, run);
	return hb_merge_next(load->ours) == HB_MERGE_KEY;
}

/* Look at the part of the segment that the last view did not have. */
static bool
segment_collides(Load *load, const HbSegment *segment)
{
	const HbSegment *checked = hb_meta_tail(&load->checked.meta);
	HbLogReader log;
	bool found = false;

	if (segment->rank < checked->rank)
		return false;
	hb_log_open(&log, load->table->store, segment,
				segment->rank == checked->rank ? checked->size : 0);
	while (!found && hb_log_next(&log))
		found = is_our_key(load, hb_record_key(log.record));
	hb_log_close(&log);
	return found;
}

/*
 * A run that ranks with the last view's tail, or higher, may hold new entries
 * among ones that were checked before.
 */
static bool
run_collides(Load *load, const HbRun *run, const HbRange *region)
{
	HbMerge *merge = load->theirs;
	HbRange range = hb_range_intersect(hb_revision_bounds(load->revision), *region);

	if (run->head.rank < hb_meta_tail(&load->checked.meta)->rank ||
		hb_range_is_empty(&range))
		return false;
	hb_merge_start(merge, &range, false);
	hb_merge_add_run(merge, run);
	while (hb_merge_next(merge) == HB_MERGE_KEY)
		if (is_our_key(load, merge->entry.key))
			while (hb_merge_entry(merge))
				if (is_concurrent(load, merge->entry.xid))
					return true;
	return false;
}

/* Check what was published since the last view, which a new one replaces. */
static bool
catch_up(Load *load)
{
	HbView view;
	ListCell *cell;
	bool collides = false;

	hb_view_open(&view, load->table);
	for (int i = 0; i < view.meta.nsegments && !collides; i++)
		collides = segment_collides(load, &view.meta.segments[i]);
	foreach(cell, view.manifest->regions)
	{
		const HbRegion *region = lfirst(cell);

		for (int i = 0; i < list_length(region->runs) && !collides; i++)
			collides = run_collides(load, list_nth(region->runs, i), &region->range);
	}
	hb_view_close(&load->checked);
	load->checked = view;
	return !collides;
}

/* False if someone else has written one of our keys. */
static bool
install_files(Load *load)
{
	bool collides = false;
	bool installed = false;

	/* See try_append. */
	GetCurrentTransactionId();
	while (!installed && !collides && catch_up(load))
	{
		HbEdit edit;
		HbMeta meta;
		LWLock *lock;

		if (load->checked.meta.nsegments == HB_MAX_SEGMENTS)
		{
			hb_flush_sealed(load->table);
			continue;
		}
		hb_edit_begin(&edit, hb_tree(load->table));
		if (hb_meta_tail(&edit.meta)->rank == hb_meta_tail(&load->checked.meta)->rank)
		{
			edit.new_segment = true;
			edit.clock = load->ts;
			hb_revision_stage(load->revision, &edit);

			lock = hb_tail_lock(hb_tree(load->table), &meta);
			collides = segment_collides(load, hb_meta_tail(&meta));
			installed = !collides;
			if (installed)
				hb_edit_commit(&edit);
			LWLockRelease(lock);
		}
		hb_edit_end(&edit);
	}
	return installed;
}

/* Tell those who count, and serializable readers, of the rows. */
static void
announce(Load *load, HbSorter *sorter)
{
	HbSlice row;
	bool more;

	hb_revision_count_writes(load->revision, load->checked.store);
	if (!IsolationIsSerializable() || load->table->layout->tree != HB_MAIN_TREE)
		return;
	hb_sorter_rewind(sorter);
	while ((row = hb_sorter_next(sorter, &more)).data)
	{
		CHECK_FOR_INTERRUPTS();
		hb_ssi_write(load->table->store, hb_record_key(row.data));
	}
}

static bool
attempt_load(HbAdmitter *admitter, HbSorter *sorter)
{
	const HbTable *table = &admitter->table;
	Load load = {.admitter = admitter, .table = table};
	bool written;
	bool done;

	load.snapshot = RegisterSnapshot(GetLatestSnapshot());
	load.revision = hb_revision_begin(table, table->layout);
	hb_revision_loads(load.revision);
	load.ours = hb_merge_create(table->store, table->layout, false);
	load.theirs = hb_merge_create(table->store, table->layout, false);
	initStringInfo(&load.key);
	hb_view_open_for_write(&load.checked, table);
	load.ts = hb_log_next_timestamp(&load.checked.meta);

	hb_admit_reset(admitter);
	written = write_files(&load, sorter);
	done = written &&
		   (load.nentries == 0 || install_files(&load));
	if (done)
		announce(&load, sorter);

	hb_view_close(&load.checked);
	hb_revision_end(load.revision);
	UnregisterSnapshot(load.snapshot);
	if (!written)
		hb_lookup_wait(&admitter->lookup);
	return done;
}

bool
hb_bulk_load(HbAdmitter *admitter, HbSorter *sorter)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw bulk",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	HbResource *progress = hb_progress_begin(admitter->table.store, HB_TASK_LOAD);
	bool done = false;

	for (int attempt = 0; attempt < MAX_ATTEMPTS && !done; attempt++)
	{
		MemoryContextReset(context);
		done = attempt_load(admitter, sorter);
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
	hb_resource_release(progress);
	if (done)
		hb_flush_after_load(&admitter->table);
	return done;
}
