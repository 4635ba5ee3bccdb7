/*
 * copy_parallel.c
 *		The leader and the workers of a parallel COPY FROM.
 *
 * The leader sends batches of lines to workers.  Each has a COPY reader of its
 * own, and answers with the rows checked and packed.  The leader reads the lines
 * between batches itself, and all lines while the workers have enough to do.
 * Only the leader buffers rows, and it publishes none in parallel mode.
 *
 * Invariant: rows reach the inserter in the order of the input, and of several
 * bad lines the first is reported.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "fdw/copy.h"
#include "libpq/pqmq.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "store/record.h"
#include "tcop/tcopprot.h"

/* The leader could not buffer the rows of more. */
#define MAX_WORKERS 8

/* Of all queues in one direction.  It keeps workers busy while the leader spills. */
#define QUEUE_BYTES (4 * 1024 * 1024)

/* Defaults can make rows far larger than their lines, so answers come in parts. */
#define PART_BYTES (128 * 1024)

/* Rows that the leader reads, when it could send none, before it tries again. */
#define ROWS_BETWEEN_TRIES 16

/* The first byte of a worker's message */
#define ANSWER_PART 'p'
#define ANSWER_END 'e'
#define ANSWER_ERROR 'E' /* the protocol's ErrorResponse */

/* In the table of contents */
#define KEY_SETUP 0
#define KEY_QUERY 1
#define KEY_LINES(worker) (2 + 2 * (worker))
#define KEY_ANSWERS(worker) (3 + 2 * (worker))

typedef struct Setup
{
	Oid relid;
	EolType eol_type;
	char arguments[FLEXIBLE_ARRAY_MEMBER]; /* a list of the columns and the options */
} Setup;

/* What precedes the lines in the leader's message. */
typedef struct BatchHeader
{
	uint64 lines_before;
	int count;
} BatchHeader;

typedef struct Worker
{
	shm_mq_handle *lines;
	shm_mq_handle *answers;
	size_t load; /* bytes of lines that it has yet to answer */
} Worker;

typedef struct Batch
{
	Worker *worker;
	int len;
	bool answered;
	StringInfoData held; /* the leader's own rows that follow it */
} Batch;

typedef struct Leader
{
	HbCopy *copy;
	HbTarget *target;
	ParallelContext *context;
	Worker workers[MAX_WORKERS];
	List *batches; /* that await their answers, oldest first */
	size_t held;   /* bytes, in all of them */
} Leader;

PGDLLEXPORT void hb_copy_worker_main(dsm_segment *segment, shm_toc *toc);

/* In a worker, what its reader has not fetched of the current batch. */
static HbSlice unread;

/* Append the record of the reader's next row to out.  False if there is none. */
static bool
convert_row(CopyFromState reader, HbTarget *target, TupleTableSlot *slot, StringInfo out)
{
	ExprContext *econtext = GetPerTupleExprContext(target->estate);
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	bool found;

	CHECK_FOR_INTERRUPTS();
	ResetExprContext(econtext);
	ExecClearTuple(slot);
	found = NextCopyFrom(reader, econtext, slot->tts_values, slot->tts_isnull);
	if (found)
	{
		hb_target_generate(target, ExecStoreVirtualTuple(slot));
		hb_pack_new_row(target, slot, out);
	}
	MemoryContextSwitchTo(caller);
	return found;
}

/*
 * Is the error being handled one that a bad line causes?  Those are raised with
 * no lightweight lock held, so they can wait for the lines before theirs.  Some
 * types, such as tsvector, call bad input a syntax error.
 */
static bool
line_is_at_fault(void)
{
	int category = ERRCODE_TO_CATEGORY(geterrcode());

	return category == ERRCODE_DATA_EXCEPTION ||
		   category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		   category == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
		   category == ERRCODE_PLPGSQL_ERROR || geterrcode() == ERRCODE_SYNTAX_ERROR;
}

/* The worker */

static int
fetch_lines(void *buffer, int min_bytes, int max_bytes)
{
	int len = Min((int) unread.len, max_bytes);

	memcpy(buffer, unread.data, len);
	unread = hb_slice(unread.data + len, unread.len - len);
	return len;
}

static CopyFromState
open_reader(const Setup *setup)
{
	List *arguments = stringToNode(setup->arguments);
	CopyFromState reader =
		BeginCopyFrom(NULL, table_open(setup->relid, AccessShareLock), NULL, NULL, false,
					  fetch_lines, linitial(arguments), lsecond(arguments));

	/* The leader reports for all. */
	pgstat_progress_end_command();
	reader->eol_type = setup->eol_type;
	return reader;
}

/* Enough of a target to check and pack rows. */
static HbTarget *
open_target(CopyFromState reader)
{
	HbTarget *target = palloc0(sizeof(HbTarget));
	ParseState *pstate = make_parsestate(NULL);
	ParseNamespaceItem *item = addRangeTableEntryForRelation(
		pstate, reader->rel, AccessShareLock, NULL, false, false);
	Bitmapset **inserted = &hb_item_permissions(item)->insertedCols;
	ListCell *cell;

	/* A constraint's error shows these even to a user who may not read them. */
	foreach(cell, reader->attnumlist)
		*inserted = bms_add_member(*inserted,
								   lfirst_int(cell) - FirstLowInvalidHeapAttributeNumber);

	target->estate = CreateExecutorState();
	hb_init_range_table(target->estate, pstate);
	target->info = makeNode(ResultRelInfo);
	InitResultRelInfo(target->info, reader->rel, 1, NULL, 0);
	target->mtstate = makeNode(ModifyTableState);
	target->mtstate->operation = CMD_INSERT;
	target->hrel = hb_relation_open(reader->rel, AccessShareLock);
	initStringInfo(&target->key);
	return target;
}

/* If the leader has gone, it is about to terminate us. */
static void
send_answer(const Worker *self, StringInfo answer, char kind)
{
	answer->data[0] = kind;
	(void) shm_mq_send(self->answers, answer->len, answer->data, false, true);
	answer->len = 1;
}

static void
answer_batches(const Worker *self, CopyFromState reader, HbTarget *target)
{
	TupleTableSlot *slot = hb_target_slot(target);
	ErrorContextCallback context = {error_context_stack, CopyFromErrorCallback, reader};
	StringInfoData answer;
	Size size;
	void *message;

	initStringInfo(&answer);
	answer.len = 1;
	while (shm_mq_receive(self->lines, &size, &message, false) == SHM_MQ_SUCCESS)
	{
		const BatchHeader *header = message;

		unread = hb_slice((const char *) (header + 1), size - sizeof(BatchHeader));
		reader->cur_lineno = header->lines_before;
		error_context_stack = &context;
		for (int i = 0; i < header->count; i++)
		{
			if (!convert_row(reader, target, slot, &answer))
				elog(ERROR, "batch of COPY lines ended early");
			if (answer.len >= PART_BYTES)
				send_answer(self, &answer, ANSWER_PART);
		}
		error_context_stack = context.previous;
		send_answer(self, &answer, ANSWER_END);
	}
}

/* Make the error our answer, and stay until the leader has come to it. */
static void
answer_with_error(const Worker *self, dsm_segment *segment)
{
	Size size;
	void *message;

	pq_redirect_to_shm_mq(segment, self->answers);
	EmitErrorReport();
	while (shm_mq_receive(self->lines, &size, &message, false) == SHM_MQ_SUCCESS)
		;
}

void
hb_copy_worker_main(dsm_segment *segment, shm_toc *toc)
{
	shm_mq *lines = shm_toc_lookup(toc, KEY_LINES(ParallelWorkerNumber), false);
	shm_mq *answers = shm_toc_lookup(toc, KEY_ANSWERS(ParallelWorkerNumber), false);
	CopyFromState reader = open_reader(shm_toc_lookup(toc, KEY_SETUP, false));
	HbTarget *target = open_target(reader);
	Worker self = {0};

	debug_query_string = shm_toc_lookup(toc, KEY_QUERY, false);
	pgstat_report_activity(STATE_RUNNING, debug_query_string);
	shm_mq_set_receiver(lines, MyProc);
	shm_mq_set_sender(answers, MyProc);
	self.lines = shm_mq_attach(lines, segment, NULL);
	self.answers = shm_mq_attach(answers, segment, NULL);

	PG_TRY();
	{
		answer_batches(&self, reader, target);
	}
	PG_CATCH();
	{
		if (line_is_at_fault())
			answer_with_error(&self, segment);
		PG_RE_THROW();
	}
	PG_END_TRY();

	ExecResetTupleTable(target->estate->es_tupleTable, false);
	FreeExecutorState(target->estate);
	hb_relation_close(target->hrel);
	table_close(reader->rel, NoLock);
	EndCopyFrom(reader);
}

/* The leader */

static void *
share(ParallelContext *context, uint64 key, Size size)
{
	void *space = shm_toc_allocate(context->toc, size);

	shm_toc_insert(context->toc, key, space);
	return space;
}

static void
create_queues(Leader *leader, int number, Size size)
{
	ParallelContext *context = leader->context;
	shm_mq *lines = shm_mq_create(share(context, KEY_LINES(number), size), size);
	shm_mq *answers = shm_mq_create(share(context, KEY_ANSWERS(number), size), size);

	shm_mq_set_sender(lines, MyProc);
	shm_mq_set_receiver(answers, MyProc);
	leader->workers[number].lines = shm_mq_attach(lines, context->seg, NULL);
	leader->workers[number].answers = shm_mq_attach(answers, context->seg, NULL);
}

static void
launch_workers(Leader *leader)
{
	const HbCopy *copy = leader->copy;
	int nworkers = Min(max_parallel_maintenance_workers, MAX_WORKERS);
	ParallelContext *context =
		CreateParallelContext("hbase_fdw", "hb_copy_worker_main", nworkers);
	const char *query = debug_query_string ? debug_query_string : "";
	char *arguments = nodeToString(list_make2(copy->stmt->attlist, copy->options));
	Size setup_size = sizeof(Setup) + strlen(arguments) + 1;
	Size queue_size = BUFFERALIGN(QUEUE_BYTES / nworkers);
	Setup *setup;

	/* A worker's message is not about the line that we have reached. */
	context->error_context_stack = error_context_stack->previous;
	leader->context = context;

	shm_toc_estimate_chunk(&context->estimator, setup_size);
	shm_toc_estimate_chunk(&context->estimator, strlen(query) + 1);
	shm_toc_estimate_chunk(&context->estimator, queue_size * 2 * nworkers);
	shm_toc_estimate_keys(&context->estimator, KEY_LINES(nworkers));
	InitializeParallelDSM(context);

	setup = share(context, KEY_SETUP, setup_size);
	setup->relid = RelationGetRelid(copy->reader->rel);
	setup->eol_type = copy->reader->eol_type;
	memcpy(setup->arguments, arguments, strlen(arguments) + 1);
	memcpy(share(context, KEY_QUERY, strlen(query) + 1), query, strlen(query) + 1);
	for (int i = 0; i < context->nworkers; i++)
		create_queues(leader, i, queue_size);

	LaunchParallelWorkers(context);
	for (int i = 0; i < context->nworkers_launched; i++)
	{
		shm_mq_set_handle(leader->workers[i].lines, context->worker[i].bgwhandle);
		shm_mq_set_handle(leader->workers[i].answers, context->worker[i].bgwhandle);
	}
}

/* False if the queue was not ready. */
static bool
succeeded(shm_mq_result result)
{
	if (result == SHM_MQ_DETACHED)
	{
		/* This raises the worker's own error, if it had one. */
		CHECK_FOR_INTERRUPTS();
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("lost connection to parallel worker"));
	}
	return result == SHM_MQ_SUCCESS;
}

static void
raise_answer(Leader *leader, char *message, Size size)
{
	StringInfoData fields = {.data = message, .len = (int) size, .cursor = 1};
	ErrorData error;

	pq_parse_errornotice(&fields, &error);
	error_context_stack = leader->context->error_context_stack;

	/* No earlier line is left to wait for. */
	leader->batches = NIL;
	ThrowErrorData(&error);
}

/* Receive the next message about the batch, and set records to its rows. */
static shm_mq_result
receive_answer(Leader *leader, Batch *batch, bool wait, HbSlice *records)
{
	Size size;
	void *data;
	shm_mq_result result = shm_mq_receive(batch->worker->answers, &size, &data, !wait);

	if (result == SHM_MQ_SUCCESS)
	{
		char *message = data;

		if (message[0] == ANSWER_ERROR)
			raise_answer(leader, message, size);
		batch->answered = message[0] == ANSWER_END;
		*records = hb_slice(message + 1, size - 1);
	}
	return result;
}

static void
buffer_records(Leader *leader, HbSlice records)
{
	HbCopy *copy = leader->copy;

	for (const char *next = records.data; next < records.data + records.len;
		 copy->our_rows++)
	{
		HbSlice record = hb_slice(next, hb_record_size(next));

		hb_insert_record(leader->target->inserter, record);
		next += record.len;
	}
	pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED,
								 (int64) (copy->core_rows + copy->our_rows));
}

/* Buffer the rows of the oldest batch.  False if some have yet to come. */
static bool
collect_batch(Leader *leader, bool wait)
{
	Batch *batch = linitial(leader->batches);
	HbSlice records;

	while (!batch->answered)
	{
		if (!succeeded(receive_answer(leader, batch, wait, &records)))
			return false;
		buffer_records(leader, records);
	}
	buffer_records(leader, hb_buffer_slice(&batch->held));

	leader->batches = list_delete_first(leader->batches);
	leader->held -= batch->held.len;
	batch->worker->load -= batch->len;
	pfree(batch->held.data);
	pfree(batch);
	return true;
}

/*
 * The least busy worker, unless it has enough.  The limit grows with the input,
 * so that a short COPY does not end with a long wait.
 */
static Worker *
choose_worker(Leader *leader)
{
	const ParallelContext *context = leader->context;
	uint64 limit = Min(leader->copy->reader->bytes_processed / 16, QUEUE_BYTES / 4 * 3);
	Worker *best = &leader->workers[0];

	for (int i = 1; i < context->nworkers_launched; i++)
		if (leader->workers[i].load < best->load)
			best = &leader->workers[i];
	return best->load < limit / context->nworkers ? best : NULL;
}

/* Send the lines that come next, if they and a worker are fit for it. */
static bool
send_batch(Leader *leader)
{
	CopyFromState reader = leader->copy->reader;
	Worker *worker = choose_worker(leader);
	BatchHeader header = {.lines_before = reader->cur_lineno};
	shm_mq_iovec message[2] = {{(char *) &header, sizeof(header)}};
	HbCopyLines lines;
	Batch *batch;

	if (worker == NULL || !hb_copy_peek_lines(reader, &lines))
		return false;
	header.count = lines.count;
	message[1] = (shm_mq_iovec){lines.text, lines.len};

	/* A worker whose queue is full may be waiting for us to take its answers. */
	while (!succeeded(shm_mq_sendv(worker->lines, message, 2, worker->load > 0, true)))
		collect_batch(leader, true);
	hb_copy_skip_lines(reader, &lines);

	batch = palloc0(sizeof(Batch));
	batch->worker = worker;
	batch->len = lines.len;
	initStringInfo(&batch->held);
	worker->load += lines.len;
	leader->batches = lappend(leader->batches, batch);
	return true;
}

/* Do the next row ourselves.  False at the end of the input. */
static bool
read_row(Leader *leader, TupleTableSlot *slot)
{
	Batch *newest = leader->batches != NIL ? llast(leader->batches) : NULL;
	StringInfo out = newest ? &newest->held : hb_insert_buffer(leader->target->inserter);
	int before = out->len;

	if (!convert_row(leader->copy->reader, leader->target, slot, out))
		return false;
	if (newest)
		leader->held += out->len - before;
	else
	{
		buffer_records(leader, hb_buffer_slice(out));
		out->len = 0;
	}
	while (leader->held > QUEUE_BYTES)
		collect_batch(leader, true);
	return true;
}

static void
read_input(Leader *leader, TupleTableSlot *slot)
{
	int own_rows = 0;

	do
	{
		if (own_rows-- > 0)
			continue;
		while (leader->batches != NIL && collect_batch(leader, false))
			;
		own_rows = send_batch(leader) ? 0 : ROWS_BETWEEN_TRIES;
	} while (read_row(leader, slot));

	while (leader->batches != NIL)
		collect_batch(leader, true);
}

/* Raise the error of the first batch that has one. */
static void
check_batches(Leader *leader)
{
	HbSlice records;
	ListCell *cell;

	foreach(cell, leader->batches)
	{
		Batch *batch = lfirst(cell);

		while (!batch->answered)
			if (receive_answer(leader, batch, true, &records) == SHM_MQ_DETACHED)
				return;
	}
}

static void
lead(Leader *leader, TupleTableSlot *slot)
{
	MemoryContext memory = CurrentMemoryContext;

	PG_TRY();
	{
		read_input(leader, slot);
	}
	PG_CATCH();
	{
		ErrorData *error;

		if (!line_is_at_fault())
			PG_RE_THROW();
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		check_batches(leader);
		ReThrowError(error);
	}
	PG_END_TRY();

	for (int i = 0; i < leader->context->nworkers_launched; i++)
		shm_mq_detach(leader->workers[i].lines);
	WaitForParallelWorkersToFinish(leader->context);
}

bool
hb_copy_in_parallel(HbCopy *copy, HbTarget *target, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(target->estate->es_query_cxt);
	Leader *leader = palloc0(sizeof(Leader));
	int nworkers;

	leader->copy = copy;
	leader->target = target;

	/* A constraint's function may read what an outer statement has buffered. */
	hb_insert_publish_pending(NULL, target->cid);
	EnterParallelMode();
	launch_workers(leader);
	nworkers = leader->context->nworkers_launched;
	if (nworkers > 0)
	{
		copy->our_rows = 1; /* the one in hand */
		lead(leader, slot);
	}
	DestroyParallelContext(leader->context);
	ExitParallelMode();
	MemoryContextSwitchTo(caller);
	return nworkers > 0;
}
