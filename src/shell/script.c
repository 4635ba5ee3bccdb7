/*
 * script.c
 *		The parser of shell scripts, a command at a time.
 *
 *		command = word [items | "(" items ")"]
 *		items   = item {"," item}
 *		item    = value ["=>" value]
 *		value   = string | number | word | "[" items "]" | "{" items "}"
 *
 * A command ends with a semicolon, or with a line that leaves nothing open.
 * Memory is needed for one command only, however long the script.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include "shell/script.h"

/* Instead of a closing bracket. */
#define END_OF_COMMAND 0

#define ONLY_COMMANDS "Ruby's variables, methods and loops are not supported."

static HbArg *parse_value(HbScript *script);

static bool
take_char(HbScript *script, int c)
{
	if (hb_script_peek(script, 0) != c)
		return false;
	script->pos++;
	return true;
}

static bool
at_arrow(const HbScript *script)
{
	return hb_script_peek(script, 0) == '=' && hb_script_peek(script, 1) == '>';
}

static bool
at_end_of_command(const HbScript *script)
{
	int c = hb_script_peek(script, 0);

	return c < 0 || c == '\n' || c == '\r' || c == ';';
}

static HbArg *
make_arg(HbArgKind kind)
{
	HbArg *arg = palloc(sizeof(HbArg));

	*arg = (HbArg){kind, {"", 0}};
	return arg;
}

/* A value or a pair, and the space after it. */
static HbArg *
parse_item(HbScript *script, int closer)
{
	uint32 start = script->pos;
	HbArg *key = parse_value(script);
	HbArg *value;

	hb_token_space(script, closer != END_OF_COMMAND);
	if (key == NULL || (!at_arrow(script) && closer != '}'))
		return key;
	if (!at_arrow(script) || key->kind != HB_ARG_STRING)
	{
		hb_syntax_fail(&script->error, key->kind == HB_ARG_STRING ? script->pos : start,
					   "expected a name, \"=>\" and a value.");
		return NULL;
	}

	script->pos += 2;
	hb_token_space(script, true);
	value = parse_value(script);
	if (value != NULL)
		value->key = key->text;
	hb_token_space(script, closer != END_OF_COMMAND);
	return value;
}

static bool
take_closer(HbScript *script, int closer)
{
	if (closer == END_OF_COMMAND)
		return at_end_of_command(script) ||
			   hb_script_fail(script, "expected a comma or the end of the command.");
	return take_char(script, closer) ||
		   hb_script_fail(script, psprintf("expected a comma or \"%c\".", closer));
}

/* Outside braces, pairs that follow each other are gathered in a hash. */
static bool
parse_items(HbScript *script, int closer, HbArg **link)
{
	HbArg **in_hash = NULL;

	do
	{
		HbArg *item;

		hb_token_space(script, true);
		if (closer != END_OF_COMMAND && take_char(script, closer))
			return true;
		if ((item = parse_item(script, closer)) == NULL)
			return false;

		if (item->key.data == NULL || closer == '}')
		{
			*link = item;
			link = &item->next;
			in_hash = NULL;
			continue;
		}
		if (in_hash == NULL)
		{
			*link = make_arg(HB_ARG_HASH);
			in_hash = &(*link)->members;
			link = &(*link)->next;
		}
		*in_hash = item;
		in_hash = &item->next;
	} while (take_char(script, ','));
	return take_closer(script, closer);
}

static bool
parse_brackets(HbScript *script, HbArg *arg)
{
	bool parsed;

	if (++script->depth > HB_MAX_SCRIPT_DEPTH)
		return hb_syntax_exceed(&script->error, script->pos,
								"Arrays and hashes can be nested " CppAsString2(HB_MAX_SCRIPT_DEPTH) " deep.");
	arg->kind = script->text.data[script->pos++] == '[' ? HB_ARG_ARRAY : HB_ARG_HASH;
	parsed = parse_items(script, arg->kind == HB_ARG_ARRAY ? ']' : '}', &arg->members);
	script->depth--;
	return parsed;
}

/* A constant has no lower-case letter; a key may. */
static bool
parse_word(HbScript *script, HbArg *arg)
{
	uint32 start = script->pos;
	HbSlice word = arg->text = hb_token_word(script);

	if (word.len == 0)
		return hb_script_fail(script, hb_script_peek(script, 0) < 0x80 ?
										  "expected a value." :
										  "expected a value; a string needs straight quotes.");
	if (hb_is_word(word, "nil"))
		*arg = (HbArg){HB_ARG_NIL, {"", 0}};
	else if (hb_is_word(word, "true") || hb_is_word(word, "false"))
		arg->kind = HB_ARG_BOOLEAN;

	hb_token_space(script, false);
	for (uint32 i = 0; i < word.len && arg->kind == HB_ARG_STRING && !at_arrow(script); i++)
		if (word.data[i] >= 'a')
			return hb_syntax_fail(&script->error, start,
								  "a string needs quotes. " ONLY_COMMANDS);
	return true;
}

static HbArg *
parse_value(HbScript *script)
{
	int c = hb_script_peek(script, 0);
	HbArg *arg = make_arg(c == '-' || hb_is_digit(c) ? HB_ARG_NUMBER : HB_ARG_STRING);
	bool parsed;

	if (++script->nvalues > HB_MAX_COMMAND_VALUES)
		parsed = hb_syntax_exceed(&script->error, script->pos,
								  "A command can have " CppAsString2(HB_MAX_COMMAND_VALUES) " values.");
	else if (c == '\'' || c == '"')
	{
		parsed = hb_token_string(script, &arg->text);
		arg->binary = script->binary;
	}
	else if (c == '[' || c == '{')
		parsed = parse_brackets(script, arg);
	else if (arg->kind == HB_ARG_NUMBER)
		parsed = hb_token_number(script, &arg->text);
	else
		parsed = parse_word(script, arg);
	return parsed ? arg : NULL;
}

HbScript
hb_script_begin(HbSlice text)
{
	HbScript script = {text};

	if (text.len > HB_MAX_SCRIPT_MB * 1024 * 1024)
		hb_syntax_exceed(&script.error, 0,
						 "A script can have " CppAsString2(HB_MAX_SCRIPT_MB) " MB.");
	else
		hb_token_prompt(&script);
	return script;
}

bool
hb_script_next(HbScript *script, HbCommand *command)
{
	if (script->error.detail != NULL)
		return false;
	do
		hb_token_space(script, true);
	while (take_char(script, ';'));
	if (hb_script_peek(script, 0) < 0)
		return false;

	script->nvalues = 0;
	*command = (HbCommand){.offset = script->pos};
	command->name = hb_token_word(script);
	hb_token_space(script, false);
	if (command->name.len == 0 || hb_script_peek(script, 0) == '.' ||
		hb_script_peek(script, 0) == '=')
		return hb_syntax_fail(&script->error, command->offset,
							  "expected a command. " ONLY_COMMANDS);

	if (!take_char(script, '('))
		return at_end_of_command(script) ||
			   parse_items(script, END_OF_COMMAND, &command->args);
	if (!parse_items(script, ')', &command->args))
		return false;
	hb_token_space(script, false);
	return at_end_of_command(script) ||
		   hb_script_fail(script, "expected the end of the command.");
}
