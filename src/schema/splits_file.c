/*
 * splits_file.c
 *		The option splits_file: a value of the key's first column per line.
 *
 * The command that sets the option reads the file and replaces the option by
 * splits, so no catalog, dump or standby ever depends on the file.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "schema/ddl.h"
#include "schema/escape.h"
#include "schema/splits.h"
#include "schema/valuecodec.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#define MAX_FILE_BYTES (16 * 1024 * 1024)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static HbSlice
read_file(const char *path)
{
	HbSlice text;

	if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
		ereport(ERROR,
				errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to use the option \"splits_file\""),
				errdetail("Only roles with privileges of the \"pg_read_server_files\" role may read a file on the server."),
				errhint("List the values in the option \"splits\" instead."));
	text = hb_varlena_payload(OidFunctionCall3(
		F_PG_READ_BINARY_FILE_TEXT_INT8_INT8, CStringGetTextDatum(path),
		Int64GetDatum(0), Int64GetDatum(MAX_FILE_BYTES + 1)));
	if (text.len > MAX_FILE_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("splits file \"%s\" is larger than %d bytes", path, MAX_FILE_BYTES));
	if (text.len >= 3 && memcmp(text.data, BYTE_ORDER_MARK, 3) == 0)
		text = hb_slice(text.data + 3, text.len - 3);
	return text;
}

/* Take a line off the text, and trim it.  It ends with LF, CR or both. */
static HbSlice
take_line(HbSlice *text)
{
	const char *start = text->data;
	const char *limit = start + text->len;
	const char *end = start;
	const char *next;

	while (end < limit && *end != '\n' && *end != '\r')
		end++;
	next = end + (end < limit) + (limit - end >= 2 && end[0] == '\r' && end[1] == '\n');
	*text = hb_slice(next, limit - next);

	while (start < end && scanner_isspace(*start))
		start++;
	while (end > start && scanner_isspace(end[-1]))
		end--;
	return hb_slice(start, end - start);
}

static void
name_line(void *line)
{
	errcontext("line %d of the splits file, which must be in UTF-8", *(int *) line);
}

/* As the type's input function wants it.  As in HBase, \xNN is a byte. */
static char *
line_to_value(HbSlice line, Oid type)
{
	char *text = pg_any_to_server(line.data, (int) line.len, PG_UTF8);
	HbSlice bytes = hb_unescape(text == line.data ? line : hb_string_slice(text));

	if (type == BYTEAOID)
		bytes = hb_bytea_text(bytes);
	(void) pg_verifymbstr(bytes.data, (int) bytes.len, false);
	return pnstrdup(bytes.data, bytes.len);
}

static List *
parse_lines(HbSlice text, Oid type)
{
	int number = 0;
	ErrorContextCallback context = {error_context_stack, name_line, &number};
	List *splits = NIL;

	error_context_stack = &context;
	while (text.len > 0 && list_length(splits) < HB_MAX_REGIONS)
	{
		HbSlice line = take_line(&text);
		HbSplit *split;

		number++;
		if (line.len == 0)
			continue;
		split = palloc(sizeof(HbSplit));
		*split = (HbSplit){line_to_value(line, type), number};
		splits = lappend(splits, split);
	}
	error_context_stack = context.previous;
	return splits;
}

static char *
array_literal(const List *splits)
{
	int count = list_length(splits);
	Datum *values = palloc(count * sizeof(Datum));
	ArrayType *array;

	for (int i = 0; i < count; i++)
		values[i] = CStringGetTextDatum(((HbSplit *) list_nth(splits, i))->value);
	array = construct_array(values, count, TEXTOID, -1, false, TYPALIGN_INT);
	return OidOutputFunctionCall(F_ARRAY_OUT, PointerGetDatum(array));
}

void
hb_splits_read_file(Oid relid)
{
	const char *path = hb_ddl_option(GetForeignTable(relid)->options, "splits_file");
	const HbSchema *schema;
	List *splits;

	if (path == NULL)
		return;
	schema = hb_ddl_schema(relid);
	splits = parse_lines(read_file(path), schema->key[0].type);
	if (splits == NIL || list_length(splits) == HB_MAX_REGIONS)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("splits file \"%s\" must have 1 to %d values", path, HB_MAX_REGIONS - 1),
				errhint("Write a value of the key's first column on each line."));
	hb_splits_encode(schema, splits);
	hb_ddl_set_option(relid, "splits_file", NULL);
	hb_ddl_set_option(relid, "splits", array_literal(splits));
}
