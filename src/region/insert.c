/*
 * insert.c
 *		Adding many rows: buffered, then published in key order.
 *
 * All inserters of a backend share hbase.write_buffer.  When it is full, the
 * largest spills to a temporary file.
 */
#include "postgres.h"

#include "access/xact.h"
#include "lib/ilist.h"
#include "pgstat.h"
#include "region/append.h"
#include "region/bulk.h"
#include "region/feed.h"
#include "region/restore.h"
#include "utils/memutils.h"

/* Rows that take more than this, together, skip the log. */
#define BULK_BYTES (1024 * 1024)

/* Through the log, they are locked and appended so many bytes at a time. */
#define BATCH_BYTES 32768

/*
 * A statement may have an inserter for each of many partitions, so one keeps
 * little that it is not using.  Small blocks make its context give back what
 * is freed, and batch buffers beyond this size are dropped after use.
 */
#define MAX_BLOCK (16 * 1024)

struct HbInserter
{
	dlist_node node;
	MemoryContext context;
	HbResource *resource;
	HbSorter *sorter;
	size_t memory; /* the sorter's share of buffered */
	StringInfoData row;
	int64 skipped;
	bool publishing;
	ErrorData *failure;	  /* see publish_for_another */
	HbRestorer *restorer; /* for hb_insert_versions */
	HbDerived *members;	  /* likewise */
	HbFeed *feed;		  /* likewise, or NULL */
	int64 ts;			  /* see hb_insert_set_time */
	HbAdmitter admitter;
	HbAppend append;
};

int hb_write_buffer;

static dlist_head inserters = DLIST_STATIC_INIT(inserters);
static size_t buffered;

static void
free_inserter(void *arg)
{
	HbInserter *inserter = arg;

	dlist_delete(&inserter->node);
	buffered -= inserter->memory;
	MemoryContextDelete(inserter->context);
}

static void
account(HbInserter *inserter)
{
	size_t memory = hb_sorter_memory(inserter->sorter);

	buffered += memory - inserter->memory;
	inserter->memory = memory;
}

/* Only an inserter that has the buffer to itself keeps its memory. */
static void
spill(HbInserter *inserter)
{
	bool alone = dlist_head_node(&inserters) == dlist_tail_node(&inserters);

	/* Should this fail under a savepoint, the rows are not all there. */
	inserter->publishing = true;
	hb_sorter_spill(inserter->sorter, alone);
	inserter->publishing = false;
	account(inserter);
}

static void
share_buffer(void)
{
	HbInserter *first = dlist_head_element(HbInserter, node, &inserters);

	if (hb_sorter_keeps_memory(first->sorter) && !first->publishing)
		spill(first);
}

HbInserter *
hb_insert_begin(const HbTable *table, const HbInsertOptions *options)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hbase_fdw inserter", ALLOCSET_DEFAULT_MINSIZE,
		ALLOCSET_DEFAULT_INITSIZE, MAX_BLOCK);
	MemoryContext old = MemoryContextSwitchTo(context);
	HbInserter *inserter = palloc0(sizeof(HbInserter));

	inserter->context = context;
	inserter->ts = HB_UNSTAMPED;
	inserter->sorter = hb_sorter_create();
	initStringInfo(&inserter->row);
	hb_admit_init(&inserter->admitter, table, options);
	hb_append_init(&inserter->append, options->cid);
	inserter->resource = hb_resource_create();

	/* From here on the resource frees it, which an abort does last. */
	MemoryContextSetParent(context, TopMemoryContext);
	dlist_push_tail(&inserters, &inserter->node);
	hb_resource_arm(inserter->resource, free_inserter, inserter);
	MemoryContextSwitchTo(old);
	share_buffer();
	return inserter;
}

static void
spill_largest(void)
{
	HbInserter *largest = NULL;
	dlist_iter iter;

	dlist_foreach(iter, &inserters)
	{
		HbInserter *inserter = dlist_container(HbInserter, node, iter.cur);

		if (!inserter->publishing &&
			(largest == NULL || inserter->memory > largest->memory))
			largest = inserter;
	}
	if (largest)
		spill(largest);
}

/* Did an error, which some exception handler caught, cost us our rows? */
static inline void
check_intact(const HbInserter *inserter)
{
	if (inserter->failure)
		ReThrowError(inserter->failure);
	if (inserter->publishing)
		ereport(ERROR,
				errcode(ERRCODE_IO_ERROR),
				errmsg("could not buffer the rows to be inserted"),
				errdetail("An error in a nested statement interrupted their writing."));
}

StringInfo
hb_insert_buffer(HbInserter *inserter)
{
	return &inserter->row;
}

void
hb_insert_record(HbInserter *inserter, HbSlice record)
{
	check_intact(inserter);
	if (!TransactionIdIsValid(inserter->admitter.xid))
		inserter->admitter.xid = GetCurrentTransactionId();
	hb_sorter_add(inserter->sorter, record);
	account(inserter);
	if (buffered > (size_t) hb_write_buffer * 1024)
		spill_largest();
}

void
hb_insert_packed(HbInserter *inserter)
{
	HbSlice record = hb_buffer_slice(&inserter->row);

	inserter->row.len = 0;
	hb_insert_record(inserter, record);
}

void
hb_insert_set_time(HbInserter *inserter, int64 ts)
{
	Assert(inserter->admitter.options.dated);
	inserter->ts = ts;
}

void
hb_insert_row(HbInserter *inserter, HbSlice key, const HbCell *cells)
{
	HbEntry entry = {.key = key,
					 .flags = HB_ENTRY_FRESH,
					 .ts = inserter->ts,
					 .cells = (HbCell *) cells};

	hb_record_pack(inserter->admitter.table.layout, &entry, false, &inserter->row);
	hb_insert_packed(inserter);
}

void
hb_insert_change(HbInserter *inserter, HbSlice key, const HbCell *cells)
{
	HbAdmitter *admitter = &inserter->admitter;
	HbEntry entry = {.key = key,
					 .flags = cells ? HB_PUT : HB_DELETE_ROW,
					 .ts = inserter->ts,
					 .cells = admitter->row};

	for (int i = 0; cells && i < admitter->table.layout->ncolumns; i++)
		entry.cells[i] = admitter->options.overwritten[i] ? cells[i] : (HbCell){0};
	hb_insert_entries(inserter, &entry, 1);

	/* They are in order, so nothing would be gained by spilling. */
	if (inserter->memory > (size_t) hb_write_buffer * 1024 / 2)
		hb_insert_publish(inserter);
}

bool
hb_insert_next_stale(HbInserter *inserter, HbSlice *key)
{
	StringInfo stale = &inserter->admitter.stale;

	if (stale->cursor == stale->len)
	{
		stale->cursor = stale->len = inserter->admitter.stale_published = 0;
		return false;
	}
	*key = hb_record_key(stale->data + stale->cursor);
	stale->cursor += (int) hb_record_size(stale->data + stale->cursor);
	return true;
}

void
hb_insert_entries(HbInserter *inserter, const HbEntry *entries, int nentries)
{
	for (int i = 0; i < nentries; i++)
		hb_record_pack(inserter->admitter.table.layout, &entries[i], true, &inserter->row);
	hb_insert_packed(inserter);
}

static void
add_member(void *members, int tree, const HbEntry *entries, int nentries)
{
	hb_derive_entries(members, tree, entries, nentries);
}

/* A duplicate key is an error, so the members need not wait for the check. */
void
hb_insert_versions(HbInserter *inserter, HbSlice key, const HbVersion *versions,
				   int nversions)
{
	HbAdmitter *admitter = &inserter->admitter;
	HbEntry *entries;
	int nentries;

	if (inserter->restorer == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(inserter->context);

		if (!TransactionIdIsValid(admitter->xid))
			admitter->xid = GetCurrentTransactionId();
		inserter->members = hb_derived_create(&admitter->table);
		if (inserter->members)
			hb_derived_begin(inserter->members,
							 &(HbStamp){admitter->xid, admitter->options.cid});
		inserter->feed = hb_feed_create(&admitter->table);
		inserter->restorer =
			hb_restorer_create(admitter->table.layout, add_member, inserter->members);
		MemoryContextSwitchTo(old);
	}
	nentries = hb_restore_row(inserter->restorer, key, versions, nversions, &entries);
	if (nentries == 0)
		return;
	hb_insert_entries(inserter, entries, nentries);
	if (inserter->feed)
		admitter->table.layout->feed->add_loaded(inserter->feed, admitter->xid, key,
												 versions, nversions);
}

/* What was admitted is in the table: see to its subtrees and the counts. */
static void
finish_published(HbInserter *inserter)
{
	HbAdmitter *admitter = &inserter->admitter;

	admitter->stale_published = admitter->stale.len;
	hb_derived_publish(admitter->derived);
	if (admitter->table.layout->tree != HB_MAIN_TREE)
		return;
	inserter->skipped += admitter->skipped;
	pgstat_count_heap_insert(admitter->table.store,
							 admitter->inserted + admitter->overwritten);
	for (int64 i = 0; i < admitter->overwritten + admitter->deleted; i++)
		pgstat_count_heap_delete(admitter->table.store);
}

/* What precedes each row in a batch that waits to go to the log. */
typedef struct RowHeader
{
	uint32 len;
	bool more;
} RowHeader;

/* Have the next row's memstore pages on their way while this one is looked up. */
static void
prefetch_row(const HbView *view, const char *row)
{
	HbSlice key = hb_record_key(row + sizeof(RowHeader));

	for (int i = 0; i < view->meta.nsegments; i++)
		if (view->memstores[i].memstore)
			hb_memstore_prefetch(view->memstores[i].memstore, key);
}

/*
 * Publish the rows that start in the first *len bytes, and set it to their end.
 * If others are in the way, return false with fewer to try: many rows that are
 * in demand may never be free all at once.
 */
static bool
try_batch(HbInserter *inserter, const char *rows, int *len)
{
	HbAdmitter *admitter = &inserter->admitter;
	HbView view;
	int64 floor;
	int offset = 0;

	hb_admit_reset(admitter);
	hb_view_open_for_write(&view, &admitter->table);
	floor = hb_append_floor(&view);
	hb_append_reset(&inserter->append, admitter->xid, floor);
	while (offset < *len)
	{
		int start = offset;
		RowHeader header;
		HbSlice row;
		HbEntry *entries;
		int nentries;

		memcpy(&header, rows + offset, sizeof(header));
		row = hb_slice(rows + offset + sizeof(header), header.len);
		offset += (int) (sizeof(header) + header.len);
		if (offset < *len)
			prefetch_row(&view, rows + offset);
		nentries = hb_admit(admitter, &view, row, header.more && offset < *len,
							floor, &entries);
		if (nentries == HB_ADMIT_BLOCKED)
		{
			hb_view_close(&view);
			if (start > 0)
				*len = start;
			else
				hb_lookup_wait(&admitter->lookup);
			return false;
		}
		if (nentries == HB_ADMIT_AS_IS)
			nentries = hb_admit_unpack(admitter, row, &entries);
		hb_append_add(&inserter->append, admitter->table.layout, entries, nentries);
	}
	if (!hb_append_commit(&inserter->append, &view))
	{
		*len = (*len + 1) / 2;
		return false;
	}
	*len = offset;
	return true;
}

static void
publish_batch(HbInserter *inserter, const StringInfoData *rows)
{
	for (int done = 0, len; done < rows->len; done += len)
	{
		len = rows->len - done;
		while (!try_batch(inserter, rows->data + done, &len))
			;
		finish_published(inserter);
	}
}

static void
publish_to_log(HbInserter *inserter)
{
	StringInfo rows = &inserter->row;

	hb_sorter_rewind(inserter->sorter);
	for (;;)
	{
		RowHeader header;
		HbSlice row;

		while (rows->len < BATCH_BYTES &&
			   (row = hb_sorter_next(inserter->sorter, &header.more)).data)
		{
			header.len = row.len;
			appendBinaryStringInfoNT(rows, (char *) &header, sizeof(header));
			appendBinaryStringInfoNT(rows, row.data, (int) row.len);
		}
		if (rows->len == 0)
			return;
		publish_batch(inserter, rows);
		rows->len = 0;
	}
}

static void
drop_batch_buffers(HbInserter *inserter)
{
	pfree(inserter->row.data);
	initStringInfo(&inserter->row);
	hb_append_free(&inserter->append);
	hb_append_init(&inserter->append, inserter->admitter.options.cid);
}

/* Changes are published before the buffer is full, so a small one needs less of them. */
static uint64
bulk_bytes(const HbInserter *inserter)
{
	uint64 buffer = (uint64) hb_write_buffer * 1024;

	return Min(BULK_BYTES, inserter->admitter.options.changes ? buffer / 16 : buffer);
}

static void
publish(HbInserter *inserter)
{
	uint64 bytes = hb_sorter_bytes(inserter->sorter);
	MemoryContext old = MemoryContextSwitchTo(inserter->context);

	inserter->publishing = true;

	/* Leave the buffer to the rows that these will give the subtrees. */
	if (inserter->admitter.derived &&
		(inserter->memory > (size_t) hb_write_buffer * 1024 / 4 ||
		 hb_sorter_keeps_memory(inserter->sorter)))
	{
		hb_sorter_spill(inserter->sorter, false);
		account(inserter);
	}
	if (bytes > bulk_bytes(inserter) && hb_bulk_load(&inserter->admitter, inserter->sorter))
		finish_published(inserter);
	else
		publish_to_log(inserter);
	if (inserter->feed)
		inserter->admitter.table.layout->feed->publish(inserter->feed,
													   inserter->admitter.xid);
	if (inserter->row.maxlen > MAX_BLOCK)
		drop_batch_buffers(inserter);
	hb_sorter_reset(inserter->sorter);
	account(inserter);
	inserter->publishing = false;
	MemoryContextSwitchTo(old);
}

/*
 * Publish from inside some function that the inserting statement has called.
 * If that catches the error, the statement must still fail, so keep it.
 */
static void
publish_for_another(HbInserter *inserter)
{
	PG_TRY();
	{
		publish(inserter);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(inserter->context);
		inserter->failure = CopyErrorData();
		PG_RE_THROW();
	}
	PG_END_TRY();
}

/* Stop before the given inserter, if any. */
static void
publish_older(Relation store, CommandId cid, const HbInserter *stop)
{
	dlist_iter iter;

	dlist_foreach(iter, &inserters)
	{
		HbInserter *inserter = dlist_container(HbInserter, node, iter.cur);

		if (inserter == stop)
			break;
		if ((store == NULL || inserter->admitter.table.store == store) &&
			inserter->admitter.options.cid < cid &&
			!inserter->publishing && hb_sorter_bytes(inserter->sorter) > 0)
			publish_for_another(inserter);
	}
}

void
hb_insert_publish_pending(Relation store, CommandId cid)
{
	publish_older(store, cid, NULL);
}

void
hb_insert_publish_outer(void)
{
	dlist_iter iter;

	if (dlist_is_empty(&inserters) || IsInParallelMode())
		return;
	dlist_foreach(iter, &inserters)
	{
		HbInserter *inserter = dlist_container(HbInserter, node, iter.cur);

		if (inserter->admitter.table.layout->feed != NULL &&
			inserter->admitter.xid != GetCurrentTransactionIdIfAny() &&
			!inserter->publishing && hb_sorter_bytes(inserter->sorter) > 0)
			publish_for_another(inserter);
	}
}

int64
hb_insert_publish(HbInserter *inserter)
{
	int64 skipped;

	check_intact(inserter);
	if (hb_sorter_bytes(inserter->sorter) > 0)
	{
		/* A subtree's rows come amid a table's, which no later ones may pass. */
		if (inserter->admitter.table.layout->tree == HB_MAIN_TREE)
			publish_older(inserter->admitter.table.store, InvalidCommandId, inserter);
		publish(inserter);
	}
	hb_derived_publish(inserter->members);
	skipped = inserter->skipped;
	inserter->skipped = 0;
	return skipped;
}

void
hb_insert_end(HbInserter *inserter)
{
	hb_insert_publish(inserter);
	hb_insert_abandon(inserter);
}

void
hb_insert_abandon(HbInserter *inserter)
{
	hb_sorter_reset(inserter->sorter);
	hb_resource_release(inserter->resource);
}
