/*
 * read.c
 *		The commands get, scan and count.
 *
 * The shell's timestamps are milliseconds, and ours microseconds, so a
 * timestamp in a command stands for the whole of its millisecond.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "region/scan.h"
#include "schema/escape.h"
#include "shell/shell.h"
#include "store/ranges.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#define CELL_KEYS "COLUMN, COLUMNS, VERSIONS, TIMESTAMP, TIMERANGE, FILTER"
#define ROW_KEYS \
	"STARTROW, STOPROW, ENDROW, ROWPREFIXFILTER, LIMIT, REVERSED, RAW, CACHE, CACHE_BLOCKS"
#define OUTPUT_KEYS "FORMATTER, MAXLENGTH"

#define DEFAULT_INTERVAL 1000

/* From a column given as "family:qualifier:toInt". */
typedef struct ColumnFormat
{
	HbSlice family;
	HbSlice qualifier;
	const HbFormatter *formatter;
} ColumnFormat;

typedef struct Read
{
	HbReadRequest request;
	List *formats;				  /* of ColumnFormat */
	const HbFormatter *formatter; /* for other values */
	const HbFormatter *names;	  /* for keys and qualifiers */
	int max_length;				  /* of what follows a cell's name; or -1 */
	int64 interval;				  /* of count */
} Read;

/* What a command prints for a cell, which is in the rows-th row. */
typedef void (*CellPrinter)(HbShell *shell, const Read *read, const HbResultCell *cell,
							int64 rows);

/* Returns the column without the name of a formatter. */
static HbSlice
take_formatter(Read *read, HbSlice column)
{
	const char *end = column.data + column.len;
	const char *first = memchr(column.data, ':', column.len);
	const char *last = end - 1;
	ColumnFormat *format;

	while (first != NULL && *last != ':')
		last--;
	if (first == NULL || first == last)
		return column;

	format = palloc(sizeof(ColumnFormat));
	*format = (ColumnFormat){hb_slice(column.data, first - column.data),
							 hb_slice(first + 1, last - first - 1),
							 hb_formatter_find(hb_slice(last + 1, end - last - 1))};
	if (format->formatter == NULL)
		return column;
	read->formats = lappend(read->formats, format);
	return hb_slice(column.data, last - column.data);
}

static void
read_columns(Read *read, const List *columns)
{
	HbSlice *names = palloc(list_length(columns) * sizeof(HbSlice));

	for (int i = 0; i < list_length(columns); i++)
		names[i] = hb_shell_column(
			take_formatter(read, hb_arg_column(list_nth(columns, i))));
	read->request.columns = names;
	read->request.ncolumns = list_length(columns);
}

/* Users write any large number for no limit. */
static int64
time_bound(const HbArg *arg, const char *what)
{
	return hb_ts_from_millis(
		Min(hb_arg_integer(arg, what, 0, PG_INT64_MAX), HB_LATEST_MILLIS + 1));
}

static void
read_times(HbVersionFilter *versions, const HbArg *options)
{
	const HbArg *arg;

	if ((arg = hb_arg_find(options, "TIMESTAMP")) != NULL)
	{
		versions->min_ts = time_bound(arg, "TIMESTAMP");
		versions->max_ts = versions->min_ts + HB_TS_PER_MILLI;
	}
	if ((arg = hb_arg_find(options, "TIMERANGE")) == NULL)
		return;
	if (arg->kind == HB_ARG_ARRAY && list_length(hb_arg_flatten(NIL, arg)) == 2 &&
		arg->members->next != NULL)
	{
		versions->min_ts = time_bound(arg->members, "each end of TIMERANGE");
		versions->max_ts = time_bound(arg->members->next, "each end of TIMERANGE");
		if (versions->min_ts <= versions->max_ts)
			return;
	}
	ereport(ERROR,
			errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("TIMERANGE must be two timestamps, the earlier first"),
			errhint("Write TIMERANGE => [from, to], in milliseconds since 1970."));
}

static void
read_output_options(Read *read, const HbArg *options)
{
	const HbArg *arg;

	if ((arg = hb_arg_find(options, "MAXLENGTH")) != NULL)
		read->max_length = (int) hb_arg_integer(arg, "MAXLENGTH", -1, INT_MAX);
	if ((arg = hb_arg_find(options, "FORMATTER")) == NULL)
		return;
	read->formatter = hb_formatter_find(hb_arg_bytes(arg, "FORMATTER"));
	if (read->formatter == NULL)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("there is no formatter \"%s\"", hb_shell_text(arg->text)),
				errhint("Name a method of the class Bytes, such as toString or toLong."));
	if (hb_is_word(arg->text, "toString"))
		read->names = read->formatter;
}

static Read
read_cell_options(const HbArg *options, List *columns)
{
	Read read = {HB_READ_DEFAULTS, .max_length = -1};
	const HbArg *arg;

	columns = hb_arg_flatten(columns, hb_arg_find(options, "COLUMN"));
	read_columns(&read, hb_arg_flatten(columns, hb_arg_find(options, "COLUMNS")));
	if ((arg = hb_arg_find(options, "VERSIONS")) != NULL)
		read.request.versions.versions = (int) hb_arg_integer(arg, "VERSIONS", 1, INT_MAX);
	if ((arg = hb_arg_find(options, "FILTER")) != NULL)
	{
		read.request.filter = hb_arg_bytes(arg, "FILTER");
		read.request.filter_binary = arg->binary;
	}
	read_times(&read.request.versions, options);
	read_output_options(&read, options);
	return read;
}

static void
read_row_options(HbReadRequest *request, const HbArg *options)
{
	const HbArg *arg;

	if ((arg = hb_arg_find(options, "STARTROW")) != NULL)
		request->start = hb_arg_bytes(arg, "STARTROW");
	if ((arg = hb_arg_find(options, "STOPROW")) != NULL ||
		(arg = hb_arg_find(options, "ENDROW")) != NULL)
		request->stop = hb_arg_bytes(arg, "STOPROW");
	if ((arg = hb_arg_find(options, "ROWPREFIXFILTER")) != NULL)
	{
		request->prefix = hb_arg_bytes(arg, "ROWPREFIXFILTER");
		request->start = request->stop = hb_slice(NULL, 0);
	}

	/* As in HBase, a LIMIT below 1 is none. */
	if ((arg = hb_arg_find(options, "LIMIT")) != NULL)
		request->max_rows = hb_arg_integer(arg, "LIMIT", -1, PG_INT64_MAX);
	if (request->max_rows < 1)
		request->max_rows = PG_INT64_MAX;

	if ((arg = hb_arg_find(options, "REVERSED")) != NULL)
		request->reversed = hb_arg_boolean(arg, "REVERSED");
	if ((arg = hb_arg_find(options, "RAW")) != NULL)
		request->versions.raw = hb_arg_boolean(arg, "RAW");
	if ((arg = hb_arg_find(options, "CACHE_BLOCKS")) != NULL)
		request->uncached = !hb_arg_boolean(arg, "CACHE_BLOCKS");
}

static const HbFormatter *
value_formatter(const Read *read, const HbResultCell *cell)
{
	ListCell *lc;

	foreach(lc, read->formats)
	{
		const ColumnFormat *format = lfirst(lc);

		if (hb_slice_equal(format->qualifier, cell->qualifier) &&
			hb_slice_is(format->family, cell->family->name))
			return format->formatter;
	}
	return read->formatter;
}

/* These two are on the path of every cell, where printf would be most of the cost. */
static pg_attribute_always_inline void
append_literal(StringInfo line, const char *literal)
{
	int len = (int) strlen(literal);

	if (len >= line->maxlen - line->len)
		enlargeStringInfo(line, len);
	memcpy(line->data + line->len, literal, len + 1);
	line->len += len;
}

static void
append_number(StringInfo line, int64 number)
{
	enlargeStringInfo(line, MAXINT8LEN + 1);
	line->len += pg_lltoa(number, line->data + line->len);
}

static void
append_column(StringInfo line, const Read *read, const HbResultCell *cell)
{
	hb_formatter_apply(read->names, hb_string_slice(cell->family->name), line);
	appendStringInfoCharMacro(line, ':');
	hb_formatter_apply(read->names, cell->qualifier, line);
}

static void
end_cell(HbShell *shell, const Read *read, const HbResultCell *cell)
{
	StringInfo line = &shell->line;
	int start = line->len;

	append_literal(line, "timestamp=");
	append_number(line, hb_ts_to_millis(cell->ts));
	if (cell->value.data == NULL)
		appendStringInfo(line, ", type=%s", cell->kind);
	else
	{
		append_literal(line, ", value=");
		hb_formatter_apply(value_formatter(read, cell), cell->value, line);
	}
	if (read->max_length >= 0)
		line->len = start + pg_mbcharcliplen(line->data + start, line->len - start,
											 read->max_length);
	hb_shell_end_line(shell);
}

static void
print_for_get(HbShell *shell, const Read *read, const HbResultCell *cell, int64 rows)
{
	appendStringInfoCharMacro(&shell->line, ' ');
	append_column(&shell->line, read, cell);
	appendStringInfoCharMacro(&shell->line, ' ');
	end_cell(shell, read, cell);
}

static void
print_for_scan(HbShell *shell, const Read *read, const HbResultCell *cell, int64 rows)
{
	appendStringInfoCharMacro(&shell->line, ' ');
	hb_formatter_apply(read->names, cell->row, &shell->line);
	append_literal(&shell->line, " column=");
	append_column(&shell->line, read, cell);
	append_literal(&shell->line, ", ");
	end_cell(shell, read, cell);
}

static void
print_progress(HbShell *shell, int64 rows, HbSlice row)
{
	appendStringInfo(&shell->line, "Current count: " INT64_FORMAT ", row: ", rows);
	hb_escape_binary(row, &shell->line);
	hb_shell_end_line(shell);
}

static void
print_for_count(HbShell *shell, const Read *read, const HbResultCell *cell, int64 rows)
{
	if (cell->starts_row && rows % read->interval == 0)
		print_progress(shell, rows, cell->row);
}

static void
print_cells(HbShell *shell, const HbArg *table, const Read *read, CellPrinter print)
{
	HbRelation *hrel = hb_shell_begin_call(table, HB_ACCESS_READ);
	HbCellReader *reader = hb_reader_begin(hrel, &read->request);
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw cell",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	HbResultCell cell;
	int64 rows = 0;

	while (hb_reader_next(reader, &cell))
	{
		rows += cell.starts_row;
		print(shell, read, &cell, rows);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	hb_reader_end(reader);
	hb_call_end(hrel);
	hb_shell_print_count(shell, rows);
}

void
hb_shell_get(HbShell *shell, const HbArg *const *args)
{
	const HbArg *options = NULL;
	List *columns = NIL;
	Read read;

	for (const HbArg *arg = args[2]; arg != NULL; arg = arg->next)
	{
		if (arg->kind == HB_ARG_HASH && options == NULL)
			options = arg;
		else
			columns = hb_arg_flatten(columns, arg);
	}
	hb_arg_check_keys(options, CELL_KEYS ", " OUTPUT_KEYS);
	read = read_cell_options(options, columns);
	read.request.row = args[1]->text;

	hb_shell_print(shell, "COLUMN  CELL");
	print_cells(shell, args[0], &read, print_for_get);
}

void
hb_shell_scan(HbShell *shell, const HbArg *const *args)
{
	Read read;

	hb_arg_check_keys(args[1], CELL_KEYS ", " ROW_KEYS ", " OUTPUT_KEYS);
	read = read_cell_options(args[1], NIL);
	read_row_options(&read.request, args[1]);

	hb_shell_print(shell, "ROW  COLUMN+CELL");
	print_cells(shell, args[0], &read, print_for_scan);
}

HbScan *
hb_shell_scan_keys(const HbRelation *hrel, const HbRange *range)
{
	HbScan *scan = hb_scan_begin(&hrel->table, GetActiveSnapshot(),
								 palloc0(hrel->schema->layout.ncolumns * sizeof(bool)));

	hb_scan_seek(scan, range, 1, false);
	return scan;
}

/* A batch at a time, reading only the keys that are printed. */
static void
count_all(HbShell *shell, const HbArg *table, int64 interval)
{
	HbRelation *hrel = hb_shell_begin_call(table, HB_ACCESS_READ_KEYS);
	HbScan *scan = hb_shell_scan_keys(hrel, &hb_all_keys);
	HbBatch batch;
	int64 rows = 0;

	while (hb_scan_next(scan, &batch))
	{
		CHECK_FOR_INTERRUPTS();
		for (int64 i = interval - rows % interval; i <= batch.count; i += interval)
			print_progress(shell, rows + i,
						   hb_batch_key(&batch, batch.first + (int) i - 1));
		rows += batch.count;
	}
	hb_scan_end(scan);
	hb_call_end(hrel);
	hb_shell_print_count(shell, rows);
}

void
hb_shell_count(HbShell *shell, const HbArg *const *args)
{
	const HbArg *options = args[2];
	const HbArg *interval = args[1] ? args[1] : hb_arg_find(options, "INTERVAL");
	bool selects = false;
	Read read;

	hb_arg_check_keys(options, "INTERVAL, " CELL_KEYS ", " ROW_KEYS);
	read = read_cell_options(options, NIL);
	read_row_options(&read.request, options);
	read.interval =
		interval ? hb_arg_integer(interval, "INTERVAL", 1, PG_INT64_MAX) : DEFAULT_INTERVAL;

	for (const HbArg *arg = options ? options->members : NULL; arg != NULL; arg = arg->next)
		selects |= !hb_is_word(arg->key, "INTERVAL") && !hb_is_word(arg->key, "CACHE");
	if (selects)
		print_cells(shell, args[0], &read, print_for_count);
	else
		count_all(shell, args[0], read.interval);
}
