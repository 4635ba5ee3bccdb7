/*
 * row.c
 *		Locking and changing one row, at once.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "pgstat.h"
#include "region/rowwriter.h"
#include "storage/lmgr.h"

typedef enum Action
{
	ACTION_LOCK,
	ACTION_INSERT,
	ACTION_UPDATE,
	ACTION_DELETE
} Action;

typedef struct Request
{
	Action action;
	LockTupleMode mode;
	LockWaitPolicy policy;
	const HbCell *cells;
	const bool *changed;
	HbSlice moved_to;
} Request;

HbRowWriter *
hb_row_writer_create(const HbTable *table, CommandId cid)
{
	HbRowWriter *writer = palloc0(sizeof(HbRowWriter));

	writer->table = *table;
	writer->context = CurrentMemoryContext;
	hb_lookup_init(&writer->lookup, table, cid);
	hb_append_init(&writer->append, cid);
	writer->derived = hb_derived_create(table);
	initStringInfo(&writer->key);
	return writer;
}

HbSlice
hb_row_writer_start(HbRowWriter *writer, HbSlice key)
{
	hb_insert_publish_pending(writer->table.store, InvalidCommandId);
	writer->key.len = 0;
	appendBinaryStringInfo(&writer->key, key.data, (int) key.len);
	return hb_slice(writer->key.data, key.len);
}

void
hb_row_writer_set_command(HbRowWriter *writer, CommandId cid)
{
	writer->append.stamp.cid = cid;
}

void
hb_row_writer_set_time(HbRowWriter *writer, int64 ts, bool exact)
{
	writer->exact = exact;
	writer->lookup.given_ts = ts;
}

void
hb_row_writer_allow_repeats(HbRowWriter *writer)
{
	writer->repeats = true;
}

/*
 * As in the heap, waiters line up on a heavyweight lock, so that the end of a
 * transaction wakes only the first and later ones cannot overtake it.  One who
 * has a lock on the row already stays out: those in the queue may wait for it.
 */
void
hb_row_writer_wait(HbRowWriter *writer, HbSlice key, HbTurn *turn)
{
	static const LOCKMODE modes[] = {[LockTupleKeyShare] = AccessShareLock,
									 [LockTupleShare] = RowShareLock,
									 [LockTupleNoKeyExclusive] = ExclusiveLock,
									 [LockTupleExclusive] = AccessExclusiveLock};

	if (turn->mode == NoLock && !writer->lookup.sharing)
	{
		uint64 hash = hash_bytes_extended((const uint8 *) key.data, (int) key.len, 0);

		ItemPointerSet(&turn->tag, (BlockNumber) hash, HB_LOCK_FIRST_ROW + (hash >> 49));
		turn->mode = modes[writer->lookup.mode];
		LockTuple(writer->table.store, &turn->tag, turn->mode);
	}
	hb_lookup_wait(&writer->lookup);
}

void
hb_row_writer_end_turn(HbRowWriter *writer, HbTurn *turn)
{
	if (unlikely(turn->mode != NoLock))
		UnlockTuple(writer->table.store, &turn->tag, turn->mode);
	turn->mode = NoLock;
}

/* Whether the key is taken does not depend on those who only lock it. */
static TM_Result
judge_insert(const HbLookup *lookup)
{
	if (lookup->blocker_changed)
		return TM_WouldBlock;
	if (lookup->cells == NULL)
		return TransactionIdIsValid(lookup->blocker) ? TM_WouldBlock : TM_Ok;
	if (lookup->self_modified)
		return TM_SelfModified;
	return lookup->unseen ? TM_Updated : TM_Invisible;
}

static TM_Result
judge(HbRowWriter *writer, const HbView *view, HbSlice key, const Request *request)
{
	HbLookup *lookup = &writer->lookup;
	TM_Result result;

	if (request->action == ACTION_UPDATE || request->action == ACTION_DELETE)
		hb_lookup_for_change(lookup, view, key, request->cells, request->changed,
							 writer->derived != NULL);
	else
	{
		lookup->wanted = NULL;
		hb_lookup(lookup, view, key);
		hb_lookup_cells(lookup, NULL);
	}
	if (writer->repeats && lookup->cmax == lookup->cid)
		lookup->self_modified = false;
	if (request->action == ACTION_INSERT)
		return judge_insert(lookup);
	result = hb_lookup_verdict(lookup);
	if (writer->exact && result == TM_Ok && request->action == ACTION_UPDATE &&
		hb_lookup_is_later(lookup))
		return TM_Updated;
	return result;
}

static bool
publish(HbRowWriter *writer, const Request *request, HbView *view)
{
	HbLookup *lookup = &writer->lookup;
	int64 floor = hb_append_floor(view);
	HbEntry *entries;
	int nentries = hb_lookup_restate(lookup, view, &entries);

	hb_append_reset(&writer->append, GetCurrentTransactionId(), floor);
	hb_append_add(&writer->append, writer->table.layout, entries, nentries);
	switch (request->action)
	{
		case ACTION_LOCK:
			nentries = hb_lookup_lock(lookup, &entries);
			break;
		case ACTION_INSERT:
			nentries = hb_lookup_insert(lookup, request->cells, floor, &entries);
			break;
		case ACTION_UPDATE:
			nentries = hb_lookup_update(lookup, request->cells, request->changed, floor,
										&entries);
			break;
		case ACTION_DELETE:
			nentries = hb_lookup_delete(lookup, request->moved_to, floor, &entries);
			break;
	}
	hb_append_add(&writer->append, writer->table.layout, entries, nentries);
	if (!hb_append_commit(&writer->append, view))
		return false;

	if (writer->derived && request->action != ACTION_LOCK)
	{
		hb_derived_begin(writer->derived, &writer->append.stamp);
		hb_derive_row(writer->derived, entries->key, lookup->cells, request->cells,
					  request->changed, entries->ts);
		hb_derived_publish(writer->derived);
	}
	return true;
}

static TM_Result
write_row(HbRowWriter *writer, HbSlice key, Snapshot snapshot, const Request *request,
		  HbRowState *state)
{
	HbLookup *lookup = &writer->lookup;
	HbTurn turn = {0};
	TM_Result result;
	HbView view;

	key = hb_row_writer_start(writer, key);
	lookup->cid = writer->append.stamp.cid;
	lookup->mode = request->mode;
	lookup->snapshot = snapshot;
	for (;;)
	{
		hb_view_open_for_write(&view, &writer->table);
		result = judge(writer, &view, key, request);
		if (result == TM_Ok)
		{
			if (publish(writer, request, &view))
				break;
			continue;
		}
		hb_view_close(&view);
		if (result != TM_WouldBlock || request->policy != LockWaitBlock)
			break;

		/* An insert must not queue behind those who wait for mere locks. */
		if (request->action == ACTION_INSERT)
			hb_lookup_wait(lookup);
		else
			hb_row_writer_wait(writer, key, &turn);
	}
	hb_row_writer_end_turn(writer, &turn);

	/* As in a btree, a serialization failure comes before a duplicate. */
	if (result == TM_Updated && request->action == ACTION_INSERT)
		hb_ssi_write(writer->table.store, key);

	/* Autovacuum goes by these, as for a heap. */
	if (result == TM_Ok &&
		(request->action == ACTION_INSERT || request->action == ACTION_UPDATE))
		pgstat_count_heap_insert(writer->table.store, 1);
	if (result == TM_Ok &&
		(request->action == ACTION_DELETE || request->action == ACTION_UPDATE))
		pgstat_count_heap_delete(writer->table.store);

	*state = (HbRowState){lookup->cells, lookup->cmax, lookup->moved_to};
	return result;
}

TM_Result
hb_row_lock(HbRowWriter *writer, HbSlice key, Snapshot snapshot, LockTupleMode mode,
			LockWaitPolicy policy, HbRowState *state)
{
	return write_row(writer, key, snapshot, &(Request){ACTION_LOCK, mode, policy}, state);
}

TM_Result
hb_row_update(HbRowWriter *writer, HbSlice key, Snapshot snapshot, const HbCell *cells,
			  const bool *changed, HbRowState *state)
{
	Request request = {ACTION_UPDATE, LockTupleNoKeyExclusive, LockWaitBlock, cells,
					   changed};

	return write_row(writer, key, snapshot, &request, state);
}

TM_Result
hb_row_delete(HbRowWriter *writer, HbSlice key, Snapshot snapshot, HbSlice moved_to,
			  HbRowState *state)
{
	Request request = {ACTION_DELETE, LockTupleExclusive, LockWaitBlock,
					   .moved_to = moved_to};

	return write_row(writer, key, snapshot, &request, state);
}

TM_Result
hb_row_insert(HbRowWriter *writer, HbSlice key, Snapshot snapshot, const HbCell *cells,
			  HbRowState *state)
{
	Request request = {ACTION_INSERT, LockTupleExclusive, LockWaitBlock, cells};

	return write_row(writer, key, snapshot, &request, state);
}
