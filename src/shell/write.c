/*
 * write.c
 *		The commands put, delete, deleteall and append, and those for counters.
 *
 * A version that the server dated has microseconds that the shell does not
 * show.  Invariant: the timestamp that is shown names that version all the same.
 */
#include "postgres.h"

#include "api/mutate.h"
#include "miscadmin.h"
#include "region/scan.h"
#include "schema/escape.h"
#include "schema/options.h"
#include "shell/shell.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

/* So many rows of a prefix are found, and then deleted. */
#define DELETE_BATCH 1000

#define MAX_TTL_MILLIS \
	((int64) (HB_MAX_DURATION_YEARS * DAYS_PER_YEAR) * SECS_PER_DAY * 1000)

/* The start of the millisecond.  The highest number is HBase's way to say now. */
static int64
read_timestamp(const HbArg *arg)
{
	int64 millis;

	if (arg == NULL || (hb_parse_integer(arg->text, &millis) && millis == PG_INT64_MAX))
		return HB_UNSTAMPED;
	return hb_ts_from_millis(
		hb_arg_integer(arg, "a timestamp, in milliseconds,", 0, HB_LATEST_MILLIS));
}

/* Which microseconds of ts's millisecond have versions of the cell or family. */
static Bitmapset *
find_versions(const HbRelation *hrel, HbSlice key, HbSlice name, int64 ts)
{
	HbVersion column = hb_call_resolve(hrel, name, false);
	HbReadRequest request = HB_READ_DEFAULTS;
	Bitmapset *found = NULL;
	HbCellReader *reader;
	HbResultCell cell;

	/* Whoever may not read the versions has not been shown their timestamps. */
	if (!hb_call_may(hrel, ACL_SELECT, &column))
		return NULL;
	request.row = key;
	request.columns = &name;
	request.ncolumns = 1;
	request.versions = (HbVersionFilter){INT_MAX, ts, ts + HB_TS_PER_MILLI};

	reader = hb_reader_begin(hrel, &request);
	while (hb_reader_next(reader, &cell))
		found = bms_add_member(found, (int) (cell.ts - ts));
	hb_reader_end(reader);
	return found;
}

void
hb_shell_put(HbShell *shell, const HbArg *const *args)
{
	HbRelation *hrel = hb_shell_begin_call(args[0], HB_ACCESS_WRITE);
	HbSlice name = hb_shell_column(hb_arg_column(args[2]));
	int64 ts = read_timestamp(args[4]);
	const HbArg *ttl = hb_arg_find(args[5], "TTL");

	hb_arg_check_keys(args[5], "TTL");

	/* A family alone means its empty qualifier. */
	if (memchr(name.data, ':', name.len) == NULL)
		name = hb_slice(psprintf("%s:", hb_shell_text(name)), name.len + 1);
	if (ts != HB_UNSTAMPED)
	{
		int newest = bms_prev_member(find_versions(hrel, args[1]->text, name, ts), -1);

		ts += Max(newest, 0);
	}
	hb_cell_put(hrel, args[1]->text, name, hb_arg_value(args[3]), ts,
				ttl ? hb_arg_integer(ttl, "TTL", 1, MAX_TTL_MILLIS) * HB_TS_PER_MILLI : 0);
	hb_call_end(hrel);
}

static void
delete_cells(const HbArg *table, HbSlice key, HbSlice name, int64 ts, bool exact)
{
	HbRelation *hrel = hb_shell_begin_call(table, HB_ACCESS_WRITE);

	hb_cell_delete(hrel, key, name, ts, exact);
	hb_call_end(hrel);
}

void
hb_shell_delete(HbShell *shell, const HbArg *const *args)
{
	HbSlice name = hb_shell_column(hb_arg_column(args[2]));
	int64 ts = read_timestamp(args[3]);
	Bitmapset *found = NULL;

	if (ts != HB_UNSTAMPED)
	{
		HbRelation *hrel = hb_shell_begin_call(args[0], HB_ACCESS_WRITE);

		found = find_versions(hrel, args[1]->text, name, ts);
		hb_call_end(hrel);
	}
	if (found == NULL)
		delete_cells(args[0], args[1]->text, name, ts, true);
	for (int i = -1; (i = bms_next_member(found, i)) >= 0;)
		delete_cells(args[0], args[1]->text, name, ts + i, true);
}

/* The first keys of the range, as HbSlices.  No write may wait while a scan is open. */
static List *
find_rows(const HbArg *table, const HbRange *range)
{
	HbRelation *hrel = hb_shell_begin_call(table, HB_ACCESS_READ_KEYS);
	HbScan *scan = hb_shell_scan_keys(hrel, range);
	List *keys = NIL;
	HbBatch batch;

	while (list_length(keys) < DELETE_BATCH && hb_scan_next(scan, &batch))
	{
		for (int i = 0; i < batch.count; i++)
		{
			keys = lappend(keys, palloc(sizeof(HbSlice)));
			*(HbSlice *) llast(keys) = hb_slice_copy(hb_batch_key(&batch, batch.first + i));
		}
	}
	hb_scan_end(scan);
	hb_call_end(hrel);
	return keys;
}

static void
delete_by_prefix(const HbArg *table, HbSlice prefix, HbSlice name, int64 ts)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext batch =
		AllocSetContextCreate(caller, "hbase_fdw keys", ALLOCSET_DEFAULT_SIZES);
	MemoryContext row =
		AllocSetContextCreate(caller, "hbase_fdw row", ALLOCSET_DEFAULT_SIZES);
	HbRange range = {prefix, hb_after_prefix(prefix)};

	while (!hb_range_is_empty(&range))
	{
		List *keys;
		ListCell *cell;

		MemoryContextSwitchTo(batch);
		keys = find_rows(table, &range);
		MemoryContextSwitchTo(row);
		foreach(cell, keys)
		{
			CHECK_FOR_INTERRUPTS();
			delete_cells(table, *(HbSlice *) lfirst(cell), name, ts, false);
			MemoryContextReset(row);
		}
		MemoryContextSwitchTo(caller);
		if (keys == NIL)
			break;
		range.start = hb_range_of_key(hb_slice_copy(*(HbSlice *) llast(keys))).stop;
		MemoryContextReset(batch);
	}
}

void
hb_shell_deleteall(HbShell *shell, const HbArg *const *args)
{
	bool whole_row = args[2] == NULL || args[2]->text.len == 0;
	HbSlice name = whole_row ? hb_slice(NULL, 0) : hb_shell_column(hb_arg_column(args[2]));
	int64 ts = read_timestamp(args[3]);
	const HbArg *prefix;

	if (ts != HB_UNSTAMPED)
		ts += HB_TS_PER_MILLI - 1;
	if (args[1]->kind != HB_ARG_HASH)
	{
		delete_cells(args[0], hb_arg_bytes(args[1], "the row"), name, ts, false);
		return;
	}

	hb_arg_check_keys(args[1], "ROWPREFIXFILTER, CACHE");
	if ((prefix = hb_arg_find(args[1], "ROWPREFIXFILTER")) == NULL)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("deleteall needs a row or a ROWPREFIXFILTER"));
	delete_by_prefix(args[0], hb_arg_bytes(prefix, "ROWPREFIXFILTER"), name, ts);
}

static void
print_counter(HbShell *shell, bool found, int64 value)
{
	if (found)
		hb_shell_print(shell, "COUNTER VALUE = " INT64_FORMAT, value);
	else
		hb_shell_print(shell, "No counter found at specified coordinates");
}

void
hb_shell_incr(HbShell *shell, const HbArg *const *args)
{
	HbRelation *hrel = hb_shell_begin_call(args[0], HB_ACCESS_WRITE);
	int64 amount =
		args[3] ? hb_arg_integer(args[3], "the amount", -PG_INT64_MAX, PG_INT64_MAX) : 1;
	int64 value = 0;
	bool written = hb_cell_increment(
		hrel, args[1]->text, hb_shell_column(hb_arg_column(args[2])), amount, &value);

	hb_call_end(hrel);
	print_counter(shell, written, value);
}

void
hb_shell_get_counter(HbShell *shell, const HbArg *const *args)
{
	HbRelation *hrel = hb_shell_begin_call(args[0], HB_ACCESS_READ);
	HbSlice name = hb_shell_column(hb_arg_column(args[2]));
	int column = hb_call_resolve(hrel, name, true).column;
	HbReadRequest request = HB_READ_DEFAULTS;
	HbCellReader *reader;
	HbResultCell cell;
	bool found;

	request.row = args[1]->text;
	request.columns = &name;
	request.ncolumns = 1;
	reader = hb_reader_begin(hrel, &request);
	found = hb_reader_next(reader, &cell);
	print_counter(shell, found, found ? hb_cell_counter(hrel, column, cell.value) : 0);
	hb_reader_end(reader);
	hb_call_end(hrel);
}

void
hb_shell_append(HbShell *shell, const HbArg *const *args)
{
	HbRelation *hrel = hb_shell_begin_call(args[0], HB_ACCESS_WRITE);
	HbSlice value;

	if (hb_cell_append(hrel, args[1]->text, hb_shell_column(hb_arg_column(args[2])),
					   hb_arg_value(args[3]), &value))
	{
		appendStringInfoString(&shell->line, "CURRENT VALUE = ");
		hb_escape_binary(value, &shell->line);
		hb_shell_end_line(shell);
	}
	hb_call_end(hrel);
}
