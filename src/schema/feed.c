/*
 * feed.c
 *		A table's writes as rows of its store, for logical decoding.
 *
 * The text is made by the writer, since decoding has no place to do it in which
 * the catalogs are as they were.  Lines are spelled out in full, so that a
 * consumer can take each on its own.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xlog.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "pages/decode.h"
#include "region/feed.h"
#include "schema/feed.h"
#include "schema/lines.h"
#include "schema/publication.h"
#include "utils/rel.h"
#include "utils/tuplestore.h"

struct HbFeed
{
	const HbSchema *schema;
	Relation store;
	MemoryContext context;
	HbLineWriter *writer; /* made for the first line */
	const char *action;
	Tuplestorestate *held; /* the rows before the writer's; NULL if none */
};

static HbFeed *
create_feed(const HbTable *table)
{
	HbFeed *feed = palloc(sizeof(HbFeed));

	*feed = (HbFeed){table->layout->feed_arg, table->store, CurrentMemoryContext};
	return feed;
}

static HbLineWriter *
get_writer(HbFeed *feed, const char *action)
{
	if (feed->writer == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(feed->context);

		feed->writer =
			hb_lines_create(feed->schema, HB_LINES_REPLICATED | HB_LINES_UNSORTED);
		MemoryContextSwitchTo(caller);
	}
	feed->action = action;
	return feed->writer;
}

/* The writer's row, palloc'd; NULL if it has no lines. */
static HeapTuple
take_tuple(HbFeed *feed)
{
	Datum values[HB_STORE_NATTS];
	bool isnull[HB_STORE_NATTS] = {false};

	if (feed->writer == NULL || !hb_lines_finish(feed->writer, feed->action, values))
		return NULL;
	return heap_form_tuple(RelationGetDescr(feed->store), values, isnull);
}

static void
hold_row(HbFeed *feed)
{
	MemoryContext caller = MemoryContextSwitchTo(feed->context);
	HeapTuple tuple = take_tuple(feed);

	if (feed->held == NULL)
		feed->held = tuplestore_begin_heap(false, false, work_mem);
	tuplestore_puttuple(feed->held, tuple);
	heap_freetuple(tuple);
	MemoryContextSwitchTo(caller);
}

static void
discard_feed(HbFeed *feed)
{
	if (feed->writer != NULL)
		hb_lines_discard(feed->writer);
	if (feed->held != NULL)
		tuplestore_end(feed->held);
	feed->held = NULL;
}

static void
log_tuple(HbFeed *feed, TransactionId xid, HeapTuple tuple)
{
	CHECK_FOR_INTERRUPTS();
	hb_decode_log_insert(feed->store, xid, tuple);
	heap_freetuple(tuple);
}

static void
publish_feed(HbFeed *feed, TransactionId xid)
{
	HeapTuple last = take_tuple(feed);

	if (feed->held != NULL)
	{
		TupleTableSlot *slot =
			MakeSingleTupleTableSlot(RelationGetDescr(feed->store), &TTSOpsMinimalTuple);

		while (tuplestore_gettupleslot(feed->held, true, false, slot))
			log_tuple(feed, xid, ExecCopySlotHeapTuple(slot));
		ExecDropSingleTupleTableSlot(slot);
		discard_feed(feed);
	}
	if (last != NULL)
		log_tuple(feed, xid, last);
}

static void
add_row(HbFeed *feed, HbSlice key, const HbCell *before, const HbCell *after,
		const bool *changed, int64 ts)
{
	HbLineWriter *writer = get_writer(feed, HB_ACTION_CHANGE);

	if (after == NULL)
	{
		hb_publications_check(feed->schema, HB_PUBLISH_DELETE);
		hb_lines_add_delete(writer, key, ts);
	}
	else if (before == NULL || changed == NULL)
	{
		hb_publications_check(feed->schema, HB_PUBLISH_INSERT);
		hb_lines_add_insert(writer, key, after, ts);
	}
	else
	{
		hb_publications_check(feed->schema, HB_PUBLISH_UPDATE);
		hb_lines_add_update(writer, key, before, after, changed, ts);
	}
	hb_lines_pause(writer);
	if (hb_lines_full(writer))
		hold_row(feed);
}

/* These stay in one row, for only together need they satisfy constraints. */
static void
add_version(HbFeed *feed, HbSlice key, const HbVersion *version)
{
	HbLineWriter *writer = get_writer(feed, HB_ACTION_CHANGE);
	bool marker = version->kind < HB_VERSION_PUT;

	hb_publications_check(feed->schema, marker ? HB_PUBLISH_DELETE : HB_PUBLISH_UPDATE);
	hb_lines_add_version(writer, key, version);
	hb_lines_pause(writer);
}

static void
add_loaded(HbFeed *feed, TransactionId xid, HbSlice key, const HbVersion *versions,
		   int nversions)
{
	HbLineWriter *writer = get_writer(feed, HB_ACTION_LOAD);

	hb_publications_check(feed->schema, HB_PUBLISH_INSERT);
	hb_lines_add_retained(writer, key, versions, nversions);
	hb_lines_pause(writer);
	if (hb_lines_full(writer))
		publish_feed(feed, xid);
}

static const HbFeedMethods feed_methods = {
	.create = create_feed,
	.add_row = add_row,
	.add_version = add_version,
	.add_loaded = add_loaded,
	.publish = publish_feed,
	.discard = discard_feed,
};

void
hb_feed_attach(HbSchema *schema, Relation rel)
{
	HbLayout *layout = &schema->layout;

	if (!XLogLogicalInfoActive() || hb_replicated_families(layout) == 0)
		return;
	layout->feed = &feed_methods;
	layout->feed_arg = schema;
	schema->publications = hb_publications_of(schema, rel);
}
