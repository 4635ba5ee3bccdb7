/*
 * fuzz_script.c
 *		Any bytes, read as a shell script, give well-formed commands or an error.
 */
#include "postgres_fe.h"

#include "context.h"
#include "shell/script.h"

extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

/* Copying a string shows the sanitizer all of it. */
static void
check_args(const HbArg *arg, bool keyed, int depth)
{
	/* Pairs without braces add a level within each pair of brackets. */
	if (depth > 2 * HB_MAX_SCRIPT_DEPTH + 2)
		abort();
	for (; arg != NULL; arg = arg->next)
	{
		if (keyed != (arg->key.data != NULL) || arg->text.data == NULL)
			abort();
		if (keyed)
			hb_slice_copy(arg->key);
		hb_slice_copy(arg->text);
		check_args(arg->members, arg->kind == HB_ARG_HASH, depth + 1);
	}
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	HbScript script = hb_script_begin(hb_slice((const char *) data, size));
	HbCommand command;

	context_begin();
	while (hb_script_next(&script, &command))
	{
		if (command.name.len == 0 || script.pos <= command.offset)
			abort();
		check_args(command.args, false, 0);
	}
	if (script.error.detail != NULL ? script.error.offset > size : script.pos != size)
		abort();
	context_reset();
	return 0;
}
