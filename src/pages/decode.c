/*
 * decode.c
 *		WAL records for logical decoding, and decoding them.
 *
 * The records that change pages mean nothing without the table's definition,
 * and flushes and compactions write the same rows again.  So writers log what
 * they did once more, as a tuple of the store, and that alone is decoded.  To
 * an output plugin it is an INSERT like any other.  Replay ignores it.
 */
#include "postgres.h"

#include "access/heapam_xlog.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "compat.h"
#include "miscadmin.h"
#include "pages/decode.h"
#include "replication/decode.h"
#include "replication/snapbuild.h"

/* PostgreSQL 15 would write a record that is too long to be read back. */
#define MAX_TUPLE_BYTES (1010 * 1024 * 1024)

/* The main data of HB_WAL_CHANGE is this, and then the tuple. */
typedef struct ChangeHeader
{
	RelFileLocator locator;
	Oid database;

	/* A subtransaction may publish the rows that its parent has buffered. */
	TransactionId xid;
	TransactionId top_xid;
} ChangeHeader;

void
hb_decode_log_insert(Relation store, TransactionId xid, HeapTuple tuple)
{
	ChangeHeader header = {hb_locator(store), MyDatabaseId, xid, GetTopTransactionId()};

	if (tuple->t_len > MAX_TUPLE_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("change to \"%s\" is too big to replicate",
					   RelationGetRelationName(store)),
				errhint("Spread the values over several rows."));
	XLogBeginInsert();
	XLogRegisterData((char *) &header, sizeof(header));
	XLogRegisterData((char *) tuple->t_data, (int) tuple->t_len);
	XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
	(void) XLogInsert(HB_RMGR_ID, HB_WAL_CHANGE);
}

/* The heap's record names only relations, and replay ignores it too. */
void
hb_decode_log_truncate(Oid storeid)
{
	xl_heap_truncate record = {.dbId = MyDatabaseId, .nrelids = 1};

	XLogBeginInsert();
	XLogRegisterData((char *) &record, SizeOfHeapTruncate);
	XLogRegisterData((char *) &storeid, sizeof(Oid));
	XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
	(void) XLogInsert(RM_HEAP_ID, XLOG_HEAP_TRUNCATE);
}

static void
queue_insert(ReorderBuffer *reorder, const XLogRecordBuffer *buffer,
			 const ChangeHeader *header)
{
	uint32 len = XLogRecGetDataLen(buffer->record) - sizeof(ChangeHeader);
	ReorderBufferChange *change = ReorderBufferAllocChange(reorder);
	HeapTuple tuple;

	change->action = REORDER_BUFFER_CHANGE_INSERT;
	change->origin_id = XLogRecGetOrigin(buffer->record);
	hb_change_locator(change) = header->locator;
	change->data.tp.clear_toast_afterwards = true;
	change->data.tp.newtuple =
		ReorderBufferAllocTupleBuf(reorder, len - SizeofHeapTupleHeader);

	tuple = hb_change_tuple(change);
	tuple->t_len = len;
	tuple->t_tableOid = InvalidOid;
	ItemPointerSetInvalid(&tuple->t_self);
	memcpy(tuple->t_data, XLogRecGetData(buffer->record) + sizeof(ChangeHeader), len);
	ReorderBufferQueueChange(reorder, header->xid, buffer->origptr, change, false);

	/*
	 * A transaction that was spilled is read back a fixed number of changes at
	 * a time, on the assumption that none is larger than a page.  Keep that
	 * true on average with changes that do nothing.
	 */
	for (uint32 i = 0; i < len / BLCKSZ; i++)
		ReorderBufferAddNewCommandId(reorder, header->xid, buffer->origptr, FirstCommandId);
}

void
hb_decode(LogicalDecodingContext *context, XLogRecordBuffer *buffer)
{
	XLogReaderState *record = buffer->record;
	ChangeHeader header;

	ReorderBufferProcessXid(context->reorder, XLogRecGetXid(record), buffer->origptr);
	if ((XLogRecGetInfo(record) & ~XLR_INFO_MASK) != HB_WAL_CHANGE)
		return;

	memcpy(&header, XLogRecGetData(record), sizeof(header));
	if (header.xid != header.top_xid)
		ReorderBufferAssignChild(context->reorder, header.top_xid, header.xid,
								 buffer->origptr);

	/* Even what is skipped gives its transaction a snapshot, as in heap_decode. */
	if (!SnapBuildProcessChange(context->snapshot_builder, header.xid, buffer->origptr) ||
		context->fast_forward || header.database != context->slot->data.database)
		return;
	if (context->callbacks.filter_by_origin_cb == NULL ||
		!filter_by_origin_cb_wrapper(context, XLogRecGetOrigin(record)))
		queue_insert(context->reorder, buffer, &header);
}
