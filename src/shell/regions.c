/*
 * regions.c
 *		The commands that flush, compact, split, merge and list regions.
 *
 * A region's name is "table,start key,ID.encoded name.", as in HBase.  There
 * the encoded name is a hash; here its 32 digits are the table's OID and the
 * region's ID, so that it can be looked up.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "region/split.h"
#include "schema/escape.h"
#include "shell/shell.h"
#include "store/ranges.h"
#include "utils/builtins.h"

#define ENCODED_LENGTH 32

/* A table, or one of its regions. */
typedef struct Target
{
	Oid relid;
	const HbRegionInfo *regions; /* all of the table's; NULL if none was named */
	int count;
	int number;
} Target;

static const struct
{
	const char *heading;
	int width;
} list_columns[] = {
	{"SERVER_NAME", 12},
	{"REGION_NAME", 12},
	{"START_KEY", 10},
	{"END_KEY", 10},
	{"SIZE", 5},
	{"REQ", 5},
	{"LOCALITY", 10},
};

#define NCOLUMNS ((int) lengthof(list_columns))

typedef const char *ListRow[NCOLUMNS];

HbRegionInfo *
hb_shell_regions(Oid relid, HbAccess access, int *count)
{
	HbRelation *hrel = hb_api_open(relid, access);
	HbRegionInfo *regions = hb_table_regions(&hrel->table, count);

	hb_api_close(hrel);
	return regions;
}

/* False unless the name is, or ends with, an encoded name. */
static bool
decode_name(HbSlice name, Oid *relid, int64 *id)
{
	uint32 dot = name.len > ENCODED_LENGTH + 1 && name.data[name.len - 1] == '.';
	char digits[ENCODED_LENGTH + 1] = {0};

	if (dot ? name.data[name.len - ENCODED_LENGTH - 2] != '.' : name.len != ENCODED_LENGTH)
		return false;
	memcpy(digits, name.data + name.len - dot - ENCODED_LENGTH, ENCODED_LENGTH);
	if (strspn(digits, "0123456789abcdef") != ENCODED_LENGTH)
		return false;
	*id = (int64) strtou64(digits + ENCODED_LENGTH / 2, NULL, 16);
	digits[ENCODED_LENGTH / 2] = '\0';
	*relid = (Oid) strtou64(digits, NULL, 16);
	return true;
}

/* The target may be that of an earlier call, which spares listing the regions again. */
static Target
find_region(const HbArg *name, Target target)
{
	Oid relid;
	int64 id;

	if (decode_name(hb_arg_bytes(name, "a region's name"), &relid, &id) &&
		hb_is_hbase_table(relid))
	{
		if (relid != target.relid)
			target.regions = hb_shell_regions(relid, HB_ACCESS_MAINTAIN, &target.count);
		target.relid = relid;
		for (target.number = 0; target.number < target.count; target.number++)
			if (target.regions[target.number].id == id)
				return target;
	}
	ereport(ERROR,
			errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("region \"%s\" does not exist", hb_escaped(name->text, hb_escape_text)),
			errhint("The command list_regions shows a table's regions."));
}

static Target
find_target(const HbArg *name)
{
	Oid relid;
	int64 id;

	if (decode_name(name->text, &relid, &id) &&
		(name->text.len > ENCODED_LENGTH || !OidIsValid(hb_shell_find_table(name))))
		return find_region(name, (Target){0});
	return (Target){hb_shell_table(name, RowExclusiveLock)};
}

/* The second argument is SQL, or NULL if there is none. */
static void
call_function(const char *function, Oid relid, const char *second)
{
	hb_shell_execute(psprintf("SELECT hbase.%s(%s::pg_catalog.regclass%s%s)", function,
							  quote_literal_cstr(hb_shell_sql_name(relid)),
							  second ? ", " : "", second ? second : ""));
}

static char *
key_literal(HbSlice key)
{
	return quote_literal_cstr(hb_bytea_text(key).data);
}

void
hb_shell_flush(HbShell *shell, const HbArg *const *args)
{
	call_function("flush", find_target(args[0]).relid, NULL);
}

/* Blob files are compacted with the others, so both types mean the same. */
static void
compact(const char *function, const HbArg *const *args)
{
	if (args[2] && !hb_is_word(args[2]->text, "NORMAL") &&
		!hb_is_word(args[2]->text, "MOB"))
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the type of a compaction must be NORMAL or MOB"));
	call_function(function, find_target(args[0]).relid,
				  args[1] ? quote_literal_cstr(hb_shell_text(args[1]->text)) : NULL);
}

void
hb_shell_compact(HbShell *shell, const HbArg *const *args)
{
	compact("compact", args);
}

void
hb_shell_major_compact(HbShell *shell, const HbArg *const *args)
{
	compact("major_compact", args);
}

static void
split_in_middle(Target target)
{
	HbRelation *hrel;

	/* This makes the checks that any maintenance needs. */
	call_function("flush", target.relid, NULL);
	hrel = hb_api_open(target.relid, HB_ACCESS_MAINTAIN);
	hb_split_within(&hrel->table, target.regions[target.number].range);
	hb_api_close(hrel);
}

void
hb_shell_split(HbShell *shell, const HbArg *const *args)
{
	Target target = find_target(args[0]);
	HbRange range = target.regions ? target.regions[target.number].range : (HbRange){0};

	if (args[1] != NULL && !hb_ranges_contain((HbRangeSet){&range, 1}, args[1]->text))
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the key to split at is not in the region"));
	if (args[1] == NULL && target.regions != NULL)
		split_in_middle(target);
	else
		call_function("split", target.relid, args[1] ? key_literal(args[1]->text) : NULL);
}

/* The numbers, in key order, of the named regions of one table. */
static Bitmapset *
named_regions(const List *names, Target *last)
{
	Bitmapset *numbers = NULL;
	ListCell *cell;

	foreach(cell, names)
	{
		Target target = find_region(lfirst(cell), *last);

		CHECK_FOR_INTERRUPTS();
		if (numbers != NULL && target.relid != last->relid)
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot merge regions of different tables"));
		if (bms_is_member(target.number, numbers))
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot merge a region with itself"));
		numbers = bms_add_member(numbers, target.number);
		*last = target;
	}
	if (list_length(names) < 2)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("merge_region needs at least two regions"));
	return numbers;
}

void
hb_shell_merge_region(HbShell *shell, const HbArg *const *args)
{
	List *names = hb_arg_flatten_all(args[0]);
	bool force = false;
	Target target = {0};
	const Bitmapset *numbers;
	int first;
	int last;

	if (names != NIL && ((const HbArg *) llast(names))->kind == HB_ARG_BOOLEAN)
	{
		force = hb_arg_boolean(llast(names), "force");
		names = list_delete_last(names);
	}
	numbers = named_regions(names, &target);
	first = bms_next_member(numbers, -1);
	last = bms_prev_member(numbers, -1);
	if (last - first >= list_length(names) && !force)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the regions are not neighbors"),
				errhint("Add true to merge them, and all that lie between."));

	for (int i = first + 1; i <= last; i++)
		call_function("merge_regions", target.relid,
					  key_literal(target.regions[i].range.start));
}

static char *
show_key(HbSlice key)
{
	return hb_escaped(key, hb_escape_binary);
}

static void
describe_region(Oid relid, const HbRegionInfo *region, ListRow row)
{
	row[0] = "localhost";
	row[1] = psprintf("%s,%s," INT64_FORMAT ".%016x%016llx.", hb_shell_name_of(relid),
					  show_key(region->range.start), region->id, relid,
					  (unsigned long long) region->id);
	row[2] = show_key(region->range.start);
	row[3] = show_key(region->range.stop);
	row[4] = psprintf(INT64_FORMAT, region->store_bytes / (1024 * 1024));
	row[5] = psprintf(INT64_FORMAT, region->reads + region->writes);
	row[6] = "1.0";
}

static void
print_row(HbShell *shell, const ListRow row, const int *widths)
{
	for (int i = 0; i < NCOLUMNS; i++)
		appendStringInfo(&shell->line, " %*s |", widths[i], row[i]);
	hb_shell_end_line(shell);
}

void
hb_shell_list_regions(HbShell *shell, const HbArg *const *args)
{
	Oid relid = hb_shell_table(args[0], AccessShareLock);
	int count;
	const HbRegionInfo *regions = hb_shell_regions(relid, HB_ACCESS_READ_KEYS, &count);
	ListRow *rows = palloc(count * sizeof(ListRow));
	ListRow headings;
	ListRow rules;
	int widths[NCOLUMNS];

	for (int i = 0; i < count; i++)
		describe_region(relid, &regions[i], rows[i]);
	for (int column = 0; column < NCOLUMNS; column++)
	{
		int width = list_columns[column].width;

		for (int i = 0; i < count; i++)
			width = Max(width, (int) strlen(rows[i][column]));
		widths[column] = width;
		headings[column] = list_columns[column].heading;
		rules[column] = memset(palloc0(width + 1), '-', width);
	}

	print_row(shell, headings, widths);
	print_row(shell, rules, widths);
	for (int i = 0; i < count; i++)
		print_row(shell, rows[i], widths);
	hb_shell_print(shell, " %d rows", count);
}
