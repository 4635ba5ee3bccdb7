/*
 * shell.h
 *		What the files of hbase.shell offer one another.
 *
 * Each command runs in a memory context of its own, so nothing here is freed.
 * Everything raises the user's error for an argument that is wrong.
 */
#ifndef HB_SHELL_H
#define HB_SHELL_H

#include "api/reader.h"
#include "nodes/execnodes.h"
#include "shell/script.h"

typedef struct HbShell
{
	ReturnSetInfo *result;
	StringInfoData line; /* of output; it is never empty, so only append to it */
} HbShell;

/*
 * A command.  Its arguments have the kinds that the table in shell.c lists, and
 * no others.  One that is missing, or nil, is NULL.
 */
typedef void HbShellCommand(HbShell *shell, const HbArg *const *args);

/* shell.c */

extern void hb_shell_end_line(HbShell *shell);
extern void hb_shell_print(HbShell *shell, const char *format, ...)
	pg_attribute_printf(2, 3);
extern void hb_shell_print_count(HbShell *shell, int64 rows);

/* args.c */

/* The bytes of a string or a number; what is the argument's name, for errors. */
extern HbSlice hb_arg_bytes(const HbArg *arg, const char *what);
extern int64 hb_arg_integer(const HbArg *arg, const char *what, int64 min, int64 max);
extern bool hb_arg_boolean(const HbArg *arg, const char *what);
extern void hb_arg_require(const HbArg *arg, HbArgKind kind, const char *what);

/* An array's members, with those of arrays in it, or else the argument itself. */
extern List *hb_arg_flatten(List *list, const HbArg *arg);

/* The same for an argument and those that follow it. */
extern List *hb_arg_flatten_all(const HbArg *first);

/* The last member of a hash with this key; NULL if it, or the hash, is missing or nil. */
extern const HbArg *hb_arg_find(const HbArg *hash, const char *key);

/* The keys are separated by a comma and a space. */
extern void hb_arg_check_keys(const HbArg *hash, const char *keys);

/* Bytes that have to be text. */
extern char *hb_shell_text(HbSlice bytes);

/* As a literal of the shell's. */
extern char *hb_shell_quote(const char *text);

/* "family" or "family:qualifier" as hb_call_resolve takes it. */
extern HbSlice hb_shell_column(HbSlice column);

/* The bytes of a value, and of "family:qualifier", with the cell's text as UTF-8. */
extern HbSlice hb_arg_value(const HbArg *arg);
extern HbSlice hb_arg_column(const HbArg *arg);

/* catalog.c */

/* Text that PostgreSQL will not cut short when it is used as a name. */
extern char *hb_shell_identifier(HbSlice bytes);

/* A namespace's schema, and back. */
extern char *hb_shell_schema(HbSlice namespace);
extern const char *hb_shell_namespace(const char *schema);

/* "table" or "namespace:table", which need not exist. */
extern RangeVar *hb_shell_table_name(const HbArg *name);

/* InvalidOid unless it is an hbase_fdw table.  Takes no lock. */
extern Oid hb_shell_find_table(const HbArg *name);

/* Only the owner gets an AccessExclusiveLock. */
extern Oid hb_shell_table(const HbArg *name, LOCKMODE lockmode);

/* As hb_call_begin. */
extern HbRelation *hb_shell_begin_call(const HbArg *name, HbAccess access);

/* A table's name for the shell, and for SQL. */
extern char *hb_shell_name_of(Oid relid);
extern char *hb_shell_sql_name(Oid relid);

/* Run a statement as the user.  Whatever is put into it must be quoted. */
extern void hb_shell_execute(const char *sql);

extern HbShellCommand hb_shell_list, hb_shell_list_namespace,
	hb_shell_list_namespace_tables, hb_shell_exists;

/* attributes.c */

/* Options to set, or with a NULL value to drop; each name is there once. */
extern List *hb_shell_set_option(List *options, const char *name, const char *value);

/* Add those that a hash of attributes stands for.  The family may be NULL. */
extern List *hb_shell_options(List *options, const char *family, const HbArg *hash);

/* The option for an attribute, or for a key of a CONFIGURATION. */
extern char *hb_shell_option_name(const char *family, HbSlice name);

/* The key of a CONFIGURATION that stands for an option; NULL if there is none. */
extern const char *hb_shell_configuration_key(const char *option);

/* read.c */

extern HbShellCommand hb_shell_get, hb_shell_scan, hb_shell_count;

/* The rows in a range, as SQL sees them, without their columns. */
extern struct HbScan *hb_shell_scan_keys(const HbRelation *hrel, const HbRange *range);

/* format.c */

/* One of Bytes' methods, such as toInt. */
typedef struct HbFormatter HbFormatter;

/* NULL if there is none of that name. */
extern const HbFormatter *hb_formatter_find(HbSlice name);

/* A NULL formatter is toStringBinary. */
extern void hb_formatter_apply(const HbFormatter *formatter, HbSlice bytes, StringInfo out);

/* write.c */

extern HbShellCommand hb_shell_put, hb_shell_delete, hb_shell_deleteall, hb_shell_incr,
	hb_shell_get_counter, hb_shell_append;

/* tables.c */

extern HbShellCommand hb_shell_create, hb_shell_alter, hb_shell_disable, hb_shell_enable,
	hb_shell_is_disabled, hb_shell_is_enabled, hb_shell_drop, hb_shell_truncate,
	hb_shell_truncate_preserve;

/* describe.c */

extern HbShellCommand hb_shell_describe;

/* Is it one that has a column outside the key? */
extern bool hb_shell_has_family(const HbSchema *schema, int family);

/* regions.c */

extern HbShellCommand hb_shell_flush, hb_shell_compact, hb_shell_major_compact,
	hb_shell_split, hb_shell_merge_region, hb_shell_list_regions;

/* As hb_table_regions. */
extern HbRegionInfo *hb_shell_regions(Oid relid, HbAccess access, int *count);

/* namespaces.c */

extern HbShellCommand hb_shell_create_namespace, hb_shell_alter_namespace,
	hb_shell_describe_namespace, hb_shell_drop_namespace;

#endif /* HB_SHELL_H */
