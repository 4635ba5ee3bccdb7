/*
 * args.c
 *		A command's arguments as C values.
 *
 * A string in a script can hold any bytes.  Invariant: none reaches a name, a
 * statement or a message before it has been checked or escaped.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "schema/escape.h"
#include "shell/shell.h"
#include "utils/builtins.h"

static void refuse(const char *what, const char *expected) pg_attribute_noreturn();

static void
refuse(const char *what, const char *expected)
{
	ereport(ERROR,
			errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s must be %s", what, expected));
}

HbSlice
hb_arg_bytes(const HbArg *arg, const char *what)
{
	if (arg->kind == HB_ARG_NIL || arg->kind == HB_ARG_ARRAY || arg->kind == HB_ARG_HASH)
		refuse(what, "a string");
	return arg->text;
}

HbSlice
hb_arg_value(const HbArg *arg)
{
	return arg->binary ? arg->text : hb_to_utf8(arg->text);
}

HbSlice
hb_arg_column(const HbArg *arg)
{
	HbSlice text = hb_arg_bytes(arg, "a column");
	const char *colon = memchr(text.data, ':', text.len);
	HbSlice rest;
	StringInfoData column;

	if (colon == NULL || arg->binary || hb_is_ascii(text))
		return text;
	rest = hb_to_utf8(hb_slice(colon, text.data + text.len - colon));
	initStringInfo(&column);
	appendBinaryStringInfo(&column, text.data, (int) (colon - text.data));
	appendBinaryStringInfo(&column, rest.data, (int) rest.len);
	return hb_buffer_slice(&column);
}

int64
hb_arg_integer(const HbArg *arg, const char *what, int64 min, int64 max)
{
	int64 value;

	if (!hb_parse_integer(arg->text, &value) || value < min || value > max)
		refuse(what, psprintf("a whole number from " INT64_FORMAT " to " INT64_FORMAT,
							  min, max));
	return value;
}

bool
hb_arg_boolean(const HbArg *arg, const char *what)
{
	if (!hb_is_word(arg->text, "true") && !hb_is_word(arg->text, "false"))
		refuse(what, "true or false");
	return hb_is_word(arg->text, "true");
}

void
hb_arg_require(const HbArg *arg, HbArgKind kind, const char *what)
{
	Assert(kind == HB_ARG_ARRAY || kind == HB_ARG_HASH);
	if (arg->kind != kind)
		refuse(what, kind == HB_ARG_ARRAY ? "an array, in [ ]" : "a hash, in { }");
}

List *
hb_arg_flatten(List *list, const HbArg *arg)
{
	if (arg == NULL || arg->kind == HB_ARG_NIL)
		return list;
	if (arg->kind != HB_ARG_ARRAY)
		return lappend(list, unconstify(HbArg *, arg));
	foreach_member(member, arg)
		list = hb_arg_flatten(list, member);
	return list;
}

List *
hb_arg_flatten_all(const HbArg *first)
{
	List *list = NIL;

	for (; first != NULL; first = first->next)
		list = hb_arg_flatten(list, first);
	return list;
}

const HbArg *
hb_arg_find(const HbArg *hash, const char *key)
{
	const HbArg *found = NULL;

	if (hash == NULL)
		return NULL;
	foreach_member(member, hash)
		if (hb_is_word(member->key, key))
			found = member->kind == HB_ARG_NIL ? NULL : member;
	return found;
}

static bool
is_listed(HbSlice key, const char *keys)
{
	for (const char *next = keys; *next != '\0'; next += strspn(next, ", "))
	{
		size_t len = strcspn(next, ",");

		if (len == key.len && pg_strncasecmp(next, key.data, len) == 0)
			return true;
		next += len;
	}
	return false;
}

void
hb_arg_check_keys(const HbArg *hash, const char *keys)
{
	if (hash == NULL)
		return;
	foreach_member(member, hash)
		if (!is_listed(member->key, keys))
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("option \"%s\" is not supported here", hb_shell_text(member->key)),
					errhint("Valid options are: %s.", keys));
}

char *
hb_shell_text(HbSlice bytes)
{
	(void) pg_verifymbstr(bytes.data, (int) bytes.len, false);
	return pnstrdup(bytes.data, bytes.len);
}

char *
hb_shell_quote(const char *text)
{
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoChar(&out, '\'');
	for (; *text != '\0'; text++)
	{
		if (*text == '\'' || *text == '\\')
			appendStringInfoChar(&out, '\\');
		appendStringInfoChar(&out, *text);
	}
	appendStringInfoChar(&out, '\'');
	return out.data;
}

HbSlice
hb_shell_column(HbSlice column)
{
	const char *colon;
	uint32 plain = 0;
	StringInfoData name;

	while (plain < column.len && column.data[plain] >= ' ' && column.data[plain] <= '~' &&
		   column.data[plain] != '\\')
		plain++;
	if (plain == column.len)
		return column;

	colon = memchr(column.data, ':', column.len);
	plain = colon ? colon + 1 - column.data : column.len;
	initStringInfo(&name);
	appendStringInfoString(&name, hb_shell_text(hb_slice(column.data, plain)));
	hb_escape_text(hb_slice(column.data + plain, column.len - plain), &name);
	return hb_buffer_slice(&name);
}
