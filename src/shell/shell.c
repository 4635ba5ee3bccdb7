/*
 * shell.c
 *		hbase.shell: the table of commands, and running a script.
 *
 * Invariant: no command runs unless the whole script parses and each command's
 * arguments have the right kinds, since no rollback undoes a split or a flush.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "schema/valuecodec.h"
#include "shell/shell.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

/* The most letters in a signature. */
#define MAX_ARGS 6

/*
 * A signature has a letter for each argument: s is a string or a number, n a
 * number, h a hash and x anything.  Those after | are optional, and
 * may be skipped.  A * stands for the rest, as a list.
 */
typedef struct Command
{
	const char *name;
	HbShellCommand *run; /* NULL ends the script */
	const char *signature;
	const char *usage;
} Command;

static HbShellCommand help;

#define TABLE "'table'"
#define CELL "'table', 'row', 'family:qualifier'"
#define COMPACTS "'table or region' [, 'family' [, 'MOB']]"
#define SCHEMA "'table', 'family' or {NAME => 'family', attributes} or {attributes} [, ...]"

/* The first are those that scripts have many of. */
static const Command commands[] = {
	{"put", hb_shell_put, "ssss|nh", CELL ", 'value' [, timestamp] [, {TTL => ms}]"},
	{"get", hb_shell_get, "ss|*", "'table', 'row' [, 'column', ... or {options}]"},
	{"scan", hb_shell_scan, "s|h", TABLE " [, {options}]"},
	{"count", hb_shell_count, "s|nh", TABLE " [, {options}]"},
	{"delete", hb_shell_delete, "sss|n", "'table', 'row', 'column' [, timestamp]"},
	{"deleteall", hb_shell_deleteall, "sx|sn",
	 "'table', 'row' or {ROWPREFIXFILTER => 'prefix'} [, 'column' [, timestamp]]"},
	{"incr", hb_shell_incr, "sss|n", CELL " [, amount]"},
	{"get_counter", hb_shell_get_counter, "sss", CELL},
	{"append", hb_shell_append, "ssss", CELL ", 'value'"},

	{"create", hb_shell_create, "s*", SCHEMA},
	{"alter", hb_shell_alter, "s*", SCHEMA},
	{"describe", hb_shell_describe, "s", TABLE},
	{"desc", hb_shell_describe, "s", TABLE},
	{"list", hb_shell_list, "|s", "['regex']"},
	{"exists", hb_shell_exists, "s", TABLE},
	{"disable", hb_shell_disable, "s", TABLE},
	{"enable", hb_shell_enable, "s", TABLE},
	{"is_disabled", hb_shell_is_disabled, "s", TABLE},
	{"is_enabled", hb_shell_is_enabled, "s", TABLE},
	{"drop", hb_shell_drop, "s", TABLE},
	{"truncate", hb_shell_truncate, "s", TABLE},
	{"truncate_preserve", hb_shell_truncate_preserve, "s", TABLE},

	{"flush", hb_shell_flush, "s", "'table or region'"},
	{"compact", hb_shell_compact, "s|ss", COMPACTS},
	{"major_compact", hb_shell_major_compact, "s|ss", COMPACTS},
	{"split", hb_shell_split, "s|s", "'table or region' [, 'key']"},
	{"merge_region", hb_shell_merge_region, "*", "'region', 'region', ... [, true]"},
	{"list_regions", hb_shell_list_regions, "s", TABLE},

	{"create_namespace", hb_shell_create_namespace, "s|h",
	 "'namespace' [, {'property' => 'value'}]"},
	{"alter_namespace", hb_shell_alter_namespace, "sh",
	 "'namespace', {METHOD => 'set', 'property' => 'value'} or {METHOD => 'unset', NAME => 'property'}"},
	{"describe_namespace", hb_shell_describe_namespace, "s", "'namespace'"},
	{"drop_namespace", hb_shell_drop_namespace, "s", "'namespace'"},
	{"list_namespace", hb_shell_list_namespace, "|s", "['regex']"},
	{"list_namespace_tables", hb_shell_list_namespace_tables, "s", "'namespace'"},

	{"help", help, "", ""},
	{"exit", NULL, "", ""},
	{"quit", NULL, "", ""}};

/* HBase's other commands, by a word in their names. */
static const struct
{
	const char *words[4];
	const char *hint;
} others[] = {{{"grant", "revoke", "permission"}, "Use GRANT and REVOKE."},
			  {{"snapshot"}, "Use pg_dump, a base backup or CREATE TABLE AS."},
			  {{"peer", "replica"}, "Use PostgreSQL's streaming or logical replication."},
			  {{"status", "version", "whoami"},
			   "Use the view hbase.stat_tables, version() and current_user."},
			  {{"able_all", "drop_all"}, "Name each table."},
			  {{"balance", "assign", "move"}, "All regions are on this server."}};

/* Where a script has got to, for errors. */
typedef struct Place
{
	HbSlice text;
	uint32 offset;
	const Command *command;
} Place;

PG_FUNCTION_INFO_V1(hb_sql_shell);

/* The line starts with room for the header that makes it a text. */
void
hb_shell_end_line(HbShell *shell)
{
	Datum line = PointerGetDatum(shell->line.data);
	bool isnull = false;

	SET_VARSIZE(shell->line.data, shell->line.len);
	tuplestore_putvalues(shell->result->setResult, shell->result->setDesc, &line, &isnull);
	shell->line.len = VARHDRSZ;
}

void
hb_shell_print(HbShell *shell, const char *format, ...)
{
	for (;;)
	{
		va_list args;
		int needed;

		va_start(args, format);
		needed = appendStringInfoVA(&shell->line, format, args);
		va_end(args);
		if (needed == 0)
			break;
		enlargeStringInfo(&shell->line, needed);
	}
	hb_shell_end_line(shell);
}

void
hb_shell_print_count(HbShell *shell, int64 rows)
{
	hb_shell_print(shell, INT64_FORMAT " row(s)", rows);
}

static char *
usage(const Command *command)
{
	return psprintf("%s%s%s", command->name, command->usage[0] ? " " : "", command->usage);
}

static void
help(HbShell *shell, const HbArg *const *args)
{
	for (size_t i = 0; i < lengthof(commands); i++)
		hb_shell_print(shell, "%s", usage(&commands[i]));
}

static bool
has_kind(const HbArg *arg, char letter)
{
	switch (letter)
	{
		case 's':
			return arg->kind == HB_ARG_STRING || arg->kind == HB_ARG_NUMBER ||
				   arg->kind == HB_ARG_BOOLEAN;
		case 'n':
			return arg->kind == HB_ARG_NUMBER;
		case 'h':
			return arg->kind == HB_ARG_HASH;
		default:
			return arg->kind != HB_ARG_NIL;
	}
}

/* An optional argument is skipped by nil, or by a hash that belongs after it. */
static bool
bind_arguments(const char *signature, const HbArg *arg, const HbArg **args)
{
	bool optional = false;

	for (; *signature != '\0'; signature++)
	{
		if (*signature == '|')
			optional = true;
		else if (arg != NULL && has_kind(arg, *signature))
		{
			*args++ = arg;
			arg = *signature == '*' ? NULL : arg->next;
		}
		else if (optional &&
				 (arg == NULL || arg->kind == HB_ARG_NIL || arg->kind == HB_ARG_HASH))
		{
			*args++ = NULL;
			arg = arg != NULL && arg->kind == HB_ARG_NIL ? arg->next : arg;
		}
		else
			return false;
	}
	return arg == NULL;
}

static void
refuse_other(const HbScript *script, const HbCommand *parsed)
{
	const char *name = pnstrdup(parsed->name.data, Min(parsed->name.len, NAMEDATALEN));

	for (size_t i = 0; i < lengthof(others); i++)
		for (const char *const *word = others[i].words; *word != NULL; word++)
			if (strstr(name, *word) != NULL)
				ereport(ERROR,
						errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("command \"%s\" at line %d is not supported", name,
							   hb_syntax_line(script->text, parsed->offset)),
						errhint("%s", others[i].hint));
}

/* NULL, with the script's error set, unless the command can be run. */
static const Command *
bind_command(HbScript *script, const HbCommand *parsed, const HbArg **args)
{
	for (const Command *command = commands; command < commands + lengthof(commands);
		 command++)
	{
		if (!hb_is_word(parsed->name, command->name))
			continue;
		if (bind_arguments(command->signature, parsed->args, args))
			return command;
		hb_syntax_fail(&script->error, parsed->offset,
					   psprintf("expected %s.", usage(command)));
		return NULL;
	}
	refuse_other(script, parsed);
	hb_syntax_fail(&script->error, parsed->offset,
				   "there is no such command; \"help\" lists those that there are.");
	return NULL;
}

static void
name_place(void *arg)
{
	const Place *place = arg;

	if (place->command != NULL)
		errcontext("shell command \"%s\" at line %d", place->command->name,
				   hb_syntax_line(place->text, place->offset));
}

/* Without a shell it only checks.  Resets the current memory context. */
static void
run_script(HbSlice text, HbShell *shell)
{
	HbScript script = hb_script_begin(text);
	Place place = {text};
	ErrorContextCallback context = {error_context_stack, name_place, &place};
	HbCommand parsed;

	error_context_stack = &context;
	while (hb_script_next(&script, &parsed))
	{
		const HbArg *args[MAX_ARGS];

		place.offset = parsed.offset;
		place.command = bind_command(&script, &parsed, args);
		if (place.command == NULL || place.command->run == NULL)
			break;
		CHECK_FOR_INTERRUPTS();
		if (shell != NULL)
			place.command->run(shell, args);
		place.command = NULL;
		MemoryContextReset(CurrentMemoryContext);
	}
	error_context_stack = context.previous;
	if (script.error.detail != NULL)
		hb_syntax_report(text, &script.error, "script");
}

Datum
hb_sql_shell(PG_FUNCTION_ARGS)
{
	HbSlice text = hb_varlena_payload(PG_GETARG_DATUM(0));
	HbShell shell = {(ReturnSetInfo *) fcinfo->resultinfo};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw shell", 64 * 1024,
							  64 * 1024, ALLOCSET_DEFAULT_MAXSIZE);
	MemoryContext caller;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	initStringInfo(&shell.line);
	appendStringInfoSpaces(&shell.line, VARHDRSZ);

	caller = MemoryContextSwitchTo(scratch);
	run_script(text, NULL);
	run_script(text, &shell);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return (Datum) 0;
}
