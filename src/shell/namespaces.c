/*
 * namespaces.c
 *		The commands for namespaces, which are schemas.
 *
 * A schema has no options, so properties are kept at the end of its comment,
 * where they are transactional and get dumped.  They are written as a command:
 *
 *		hbase_properties 'key' => 'value', ...
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_namespace.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "shell/shell.h"
#include "utils/builtins.h"

#define MARKER "hbase_properties "
#define QUOTA_PREFIX "hbase.namespace.quota."

typedef struct Namespace
{
	const char *schema;
	const char *comment; /* without the properties */
	List *properties;	 /* as for hb_shell_set_option */
} Namespace;

static List *
set_property(List *properties, const HbArg *pair)
{
	char *key = hb_shell_text(pair->key);

	return hb_shell_set_option(properties, key, hb_shell_text(hb_arg_bytes(pair, key)));
}

/* The hash that is all of the text after the marker, or NULL. */
static const HbArg *
parse_properties(const char *text)
{
	HbScript script = hb_script_begin(hb_string_slice(text));
	HbCommand command;

	if (!hb_script_next(&script, &command) || script.pos < script.text.len ||
		command.args == NULL || command.args->kind != HB_ARG_HASH)
		return NULL;
	return command.args;
}

static Namespace
read_namespace(const char *schema)
{
	char *comment = GetComment(get_namespace_oid(schema, false), NamespaceRelationId, 0);
	char *marker = comment ? strstr(comment, MARKER) : NULL;
	const HbArg *hash = marker ? parse_properties(marker) : NULL;
	Namespace space = {schema, comment ? comment : ""};

	if (hash == NULL)
		return space;
	foreach_member(pair, hash)
		space.properties = set_property(space.properties, pair);
	*(marker > comment && marker[-1] == '\n' ? marker - 1 : marker) = '\0';
	return space;
}

/* Each after a comma and a space. */
static char *
list_properties(const List *properties, bool quote_keys)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach(cell, properties)
	{
		DefElem *property = lfirst(cell);

		if (property->arg != NULL)
			appendStringInfo(&list, ", %s => %s",
							 quote_keys ? hb_shell_quote(property->defname) :
										  property->defname,
							 hb_shell_quote(defGetString(property)));
	}
	return list.data;
}

static void
write_namespace(const Namespace *space)
{
	const char *comment = space->comment;
	const char *list = list_properties(space->properties, true);

	if (list[0] != '\0')
		comment = psprintf("%s%s" MARKER "%s", comment, comment[0] ? "\n" : "",
						   list + strlen(", "));
	hb_shell_execute(psprintf("COMMENT ON SCHEMA %s IS %s",
							  quote_identifier(space->schema),
							  quote_literal_cstr(comment)));
}

static void
set_properties(Namespace space, const HbArg *hash)
{
	foreach_member(pair, hash)
	{
		CHECK_FOR_INTERRUPTS();
		if (strncmp(hb_shell_text(pair->key), QUOTA_PREFIX, strlen(QUOTA_PREFIX)) == 0)
			ereport(WARNING,
					errcode(ERRCODE_WARNING),
					errmsg("quota \"%s\" is kept, but not enforced", hb_shell_text(pair->key)));
		if (!hb_is_word(pair->key, "METHOD"))
			space.properties = set_property(space.properties, pair);
	}
	write_namespace(&space);
}

void
hb_shell_create_namespace(HbShell *shell, const HbArg *const *args)
{
	const char *schema = hb_shell_schema(args[0]->text);

	hb_shell_execute(psprintf("CREATE SCHEMA %s", quote_identifier(schema)));
	if (args[1] != NULL)
		set_properties(read_namespace(schema), args[1]);
}

/* With the lock that COMMENT takes, so that no change of another's is lost. */
static Namespace
read_for_update(const char *schema)
{
	Node *name = (Node *) makeString(pstrdup(schema));
	Relation none;
	ObjectAddress address =
		get_object_address(OBJECT_SCHEMA, name, &none, ShareUpdateExclusiveLock, false);

	check_object_ownership(GetUserId(), OBJECT_SCHEMA, address, name, NULL);
	return read_namespace(schema);
}

void
hb_shell_alter_namespace(HbShell *shell, const HbArg *const *args)
{
	Namespace space = read_for_update(hb_shell_schema(args[0]->text));
	const HbArg *method = hb_arg_find(args[1], "METHOD");
	const HbArg *name = hb_arg_find(args[1], "NAME");

	if (method != NULL && hb_is_word(method->text, "set"))
	{
		set_properties(space, args[1]);
		return;
	}
	if (method == NULL || !hb_is_word(method->text, "unset") || name == NULL)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("alter_namespace needs METHOD => 'set', or METHOD => 'unset' and a NAME"));
	hb_arg_check_keys(args[1], "METHOD, NAME");
	space.properties = hb_shell_set_option(
		space.properties, hb_shell_text(hb_arg_bytes(name, "NAME")), NULL);
	write_namespace(&space);
}

void
hb_shell_describe_namespace(HbShell *shell, const HbArg *const *args)
{
	Namespace space = read_namespace(hb_shell_schema(args[0]->text));

	hb_shell_print(shell, "DESCRIPTION");
	hb_shell_print(shell, "{NAME => %s%s}",
				   hb_shell_quote(hb_shell_namespace(space.schema)),
				   list_properties(space.properties, false));
	hb_shell_print_count(shell, 1);
}

void
hb_shell_drop_namespace(HbShell *shell, const HbArg *const *args)
{
	const char *schema = hb_shell_schema(args[0]->text);

	/* Only the default one has another name than its schema. */
	if (hb_shell_namespace(schema) != schema)
		ereport(ERROR,
				errcode(ERRCODE_RESERVED_NAME),
				errmsg("cannot drop the namespace \"%s\"", hb_shell_namespace(schema)));
	hb_shell_execute(psprintf("DROP SCHEMA %s", quote_identifier(schema)));
}
