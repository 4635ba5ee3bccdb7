/*
 * append.c
 *		Publishing entries through the log.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pages/tail.h"
#include "region/append.h"
#include "region/flush.h"
#include "region/traffic.h"
#include "region/visibility.h"

void
hb_append_init(HbAppend *append, CommandId cid)
{
	append->stamp.cid = cid;
	append->max_keys = 2;
	append->offsets = palloc(append->max_keys * sizeof(int));
	initStringInfo(&append->batch);
}

void
hb_append_free(HbAppend *append)
{
	pfree(append->offsets);
	pfree(append->batch.data);
}

void
hb_append_reset(HbAppend *append, TransactionId xid, int64 floor)
{
	append->stamp.xid = xid;
	append->stamp.ts = floor;
	append->nkeys = 0;
	append->changes = false;
	hb_log_start_batch(&append->batch);
}

void
hb_append_add(HbAppend *append, const HbLayout *layout, const HbEntry *entries,
			  int nentries)
{
	if (nentries == 0)
		return;
	if (append->nkeys == append->max_keys)
	{
		append->offsets = repalloc(append->offsets, 2 * append->max_keys * sizeof(int));
		append->max_keys *= 2;
	}
	append->changes |= hb_entry_is_change(entries);
	append->offsets[append->nkeys++] = append->batch.len;
	for (int i = nentries - 1; i >= 0; i--)
		hb_record_pack(layout, &entries[i], true, &append->batch);
}

static HbSlice
nth_key(const HbAppend *append, int number)
{
	return hb_record_key(append->batch.data + append->offsets[number]);
}

static bool
has_key(const HbAppend *append, HbSlice key)
{
	int low = 0;
	int high = append->nkeys;

	while (low < high)
	{
		int middle = (low + high) / 2;
		int order = hb_slice_compare(nth_key(append, middle), key);

		if (order == 0)
			return true;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

/* Might anyone have written one of our keys since the view was opened? */
static bool
is_overtaken(const HbAppend *append, const HbView *view, const HbMeta *now)
{
	const HbSegment *before = hb_meta_tail(&view->meta);
	const HbSegment *tail = hb_meta_tail(now);
	HbLogReader log;
	bool found = false;

	/* A bulk load, too, starts a new segment. */
	if (tail->rank != before->rank)
		return true;
	if (tail->size == before->size)
		return false;

	hb_log_open(&log, view->table->store, tail, before->size);
	while (!found && hb_log_next(&log))
		found = has_key(append, hb_record_key(log.record));
	hb_log_close(&log);
	return found;
}

static bool
try_append(HbAppend *append, const HbView *view)
{
	Relation rel = view->table->store;

	/*
	 * Recovery learns which transaction IDs were used from the headers of WAL
	 * records.  We may be in a child of ours, whose own will do.
	 */
	GetCurrentTransactionId();
	for (;;)
	{
		HbMeta meta;
		LWLock *lock = hb_tail_lock(hb_tree(view->table), &meta);
		bool overtaken = is_overtaken(append, view, &meta);
		bool room = hb_tail_has_room(&meta, append->batch.len);

		if (room && !overtaken)
			hb_log_append(rel, &meta, &append->batch, append->stamp);
		LWLockRelease(lock);
		if (room || overtaken)
			return !overtaken;
		hb_tail_grow(hb_tree(view->table), append->batch.len);
	}
}

bool
hb_append_commit(HbAppend *append, HbView *view)
{
	bool done = append->nkeys == 0 || try_append(append, view);

	if (!done || append->nkeys == 0)
	{
		hb_view_close(view);
		return done;
	}
	for (int i = 0; i < append->nkeys; i++)
	{
		HbSlice key = nth_key(append, i);
		int region = hb_manifest_find(view->manifest, key);

		hb_traffic_count(view->store, hb_manifest_region(view->manifest, region)->id,
						 HB_WRITES, 1);
		if (view->meta.tree == HB_MAIN_TREE && append->changes)
			hb_ssi_write(view->table->store, key);
	}
	hb_flush_after_write(view, append->batch.len);
	return true;
}
