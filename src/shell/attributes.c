/*
 * attributes.c
 *		HBase's attributes of families and tables, as options.
 *
 * Most are the option of the same name, whose parser then judges the value.
 * Invariant: nothing is dropped in silence unless it has HBase's default value.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "schema/escape.h"
#include "shell/shell.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

/* More than any table can have, and few enough to search. */
#define MAX_OPTIONS 5000

typedef char *(*Converter)(const HbArg *value);

typedef struct Attribute
{
	const char *name;
	const char *option;
	Converter convert;
	bool of_table; /* wherever it is written */
} Attribute;

/* One that has no counterpart. */
typedef struct Foreign
{
	const char *name;
	const char *harmless; /* the value that asks for nothing */
	const char *instead;  /* if set, other values are refused, not just warned of */
} Foreign;

static char *
as_text(const HbArg *value)
{
	return hb_shell_text(hb_arg_bytes(value, hb_shell_text(value->key)));
}

/* As describe adds them: "86400 SECONDS (1 DAY)". */
static char *
without_remark(const HbArg *value)
{
	char *text = as_text(value);
	char *remark = strstr(text, " (");

	if (remark != NULL)
		*remark = '\0';
	return text;
}

static char *
as_ttl(const HbArg *value)
{
	char *text = without_remark(value);
	int64 seconds;

	if (!hb_parse_integer(hb_string_slice(text), &seconds))
		return asc_tolower(text, strlen(text));
	return seconds == INT_MAX ? "forever" : psprintf("%s seconds", text);
}

static char *
as_period(const HbArg *value)
{
	int64 millis = hb_arg_integer(value, hb_shell_text(value->key), 0, PG_INT64_MAX);

	return millis == 0 ? "0" : psprintf(INT64_FORMAT " ms", millis);
}

/* PostgreSQL's units are HBase's, but for the k. */
static char *
as_size(const HbArg *value)
{
	char *text = without_remark(value);

	for (char *c = text; *c != '\0'; c++)
		*c = (char) (*c == 'k' || *c == 'K' ? 'k' : pg_ascii_toupper(*c));
	return text;
}

static char *
as_compression(const HbArg *value)
{
	return hb_is_word(value->text, "LZMA") || hb_is_word(value->text, "BROTLI") ?
			   "zstd" :
			   as_text(value);
}

static char *
as_bloom(const HbArg *value)
{
	return hb_is_word(value->text, "ROWPREFIX_FIXED_LENGTH") ? "row" : as_text(value);
}

/* It may be the whole name of a class. */
static char *
as_algorithm(const HbArg *value)
{
	char *text = as_text(value);
	char *dollar = strrchr(text, '$');

	return dollar ? dollar + 1 : text;
}

/* An array of bytea.  HBase decodes \xNN in these keys, whatever their quotes. */
static char *
as_splits(const HbArg *value)
{
	StringInfoData array;

	hb_arg_require(value, HB_ARG_ARRAY, "SPLITS");
	if (value->members == NULL)
		return NULL;
	initStringInfo(&array);
	foreach_member(member, value)
	{
		appendStringInfoString(&array, member == value->members ? "{\"" : ",\"");
		appendStringInfoString(&array, "\\\\x");
		hb_escape_hex(hb_unescape(hb_arg_bytes(member, "a split")), &array);
		appendStringInfoChar(&array, '"');
	}
	appendStringInfoChar(&array, '}');
	return array.data;
}

static const Attribute attributes[] = {
	{"TTL", "ttl", as_ttl},
	{"BLOCKSIZE", "blocksize", as_size},
	{"MOB_THRESHOLD", "mob_threshold", as_size},
	{"COMPRESSION", "compression", as_compression},
	{"BLOOMFILTER", "bloomfilter", as_bloom},
	{"MAX_FILESIZE", "max_filesize", as_size, true},
	{"MEMSTORE_FLUSHSIZE", "memstore_flushsize", as_size, true},
	{"SPLITS", "splits", as_splits, true},
	{"SPLITS_FILE", "splits_file", as_text, true},
	{"NUMREGIONS", "numregions", as_text, true},
	{"SPLITALGO", "splitalgo", as_algorithm, true},

	{"hbase.hstore.blockingStoreFiles", "blocking_store_files", as_text},
	{"hbase.hstore.compaction.min", "compaction_min", as_text},
	{"hbase.hstore.compactionThreshold", "compaction_min", as_text},
	{"hbase.hstore.compaction.max", "compaction_max", as_text},
	{"hbase.hstore.compaction.ratio", "compaction_ratio", as_text},
	{"hbase.hregion.majorcompaction", "major_compaction_period", as_period},
	{"hbase.hregion.max.filesize", "max_filesize", as_size, true},
	{"hbase.hregion.memstore.flush.size", "memstore_flushsize", as_size, true}};

#define USE_ENCRYPTED_VOLUME "Keep the data directory on an encrypted volume."

static const Foreign foreign_attributes[] = {
	{"CACHE_DATA_IN_L1", "false"},
	{"COMPRESS_TAGS", "true"},
	{"COMPRESSION_COMPACT"},
	{"COMPRESSION_COMPACT_MAJOR"},
	{"COMPRESSION_COMPACT_MINOR"},
	{"DFS_REPLICATION", "0"},
	{"ENCODE_ON_DISK", "true"},
	{"IN_MEMORY_COMPACTION", "NONE"},
	{"INDEX_BLOCK_ENCODING", "NONE"},
	{"STORAGE_POLICY", "HOT"},
	{"COMPACTION_ENABLED", "true"},
	{"DURABILITY", "USE_DEFAULT"},
	{"FLUSH_POLICY"},
	{"MERGE_ENABLED", "true"},
	{"NORMALIZATION_ENABLED", "false"},
	{"NORMALIZER_TARGET_REGION_COUNT"},
	{"NORMALIZER_TARGET_REGION_SIZE"},
	{"PRIORITY", "0"},
	{"REGION_MEMSTORE_REPLICATION", "true"},
	{"REGION_REPLICATION", "1"},
	{"SPLIT_ENABLED", "true"},
	{"SPLIT_POLICY"},
	{"hbase.store.file-tracker.impl", "DEFAULT"},

	{"COPROCESSOR", NULL, "Use row triggers."},
	{"ENCRYPTION", NULL, USE_ENCRYPTED_VOLUME},
	{"ENCRYPTION_KEY", NULL, USE_ENCRYPTED_VOLUME},
	{"OWNER", NULL, "Use ALTER FOREIGN TABLE ... OWNER TO."},
	{"READONLY", "false", "Revoke the privileges to write to the table."}};

List *
hb_shell_set_option(List *options, const char *name, const char *value)
{
	DefElem *option = makeDefElem(pstrdup(name),
								  value ? (Node *) makeString(pstrdup(value)) : NULL, -1);
	ListCell *cell;

	foreach(cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			options = foreach_delete_current(options, cell);
	if (list_length(options) == MAX_OPTIONS)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a command can set at most %d attributes", MAX_OPTIONS));
	return lappend(options, option);
}

static const Attribute *
find_attribute(HbSlice name)
{
	for (size_t i = 0; i < lengthof(attributes); i++)
		if (hb_is_word(name, attributes[i].name))
			return &attributes[i];
	return NULL;
}

const char *
hb_shell_configuration_key(const char *option)
{
	for (size_t i = 0; i < lengthof(attributes); i++)
		if (strchr(attributes[i].name, '.') && strcmp(attributes[i].option, option) == 0)
			return attributes[i].name;
	return NULL;
}

char *
hb_shell_option_name(const char *family, HbSlice name)
{
	const Attribute *attribute = find_attribute(name);
	const char *option =
		attribute ? attribute->option : asc_tolower(hb_shell_text(name), name.len);

	if (family != NULL && !(attribute && attribute->of_table))
		option = psprintf("%s.%s", family, option);
	return hb_shell_identifier(hb_string_slice(option));
}

/* HBase numbers some: coprocessor$1. */
static const Foreign *
find_foreign(HbSlice name)
{
	const char *dollar = memchr(name.data, '$', name.len);

	if (dollar != NULL)
		name.len = dollar - name.data;
	for (size_t i = 0; i < lengthof(foreign_attributes); i++)
		if (hb_is_word(name, foreign_attributes[i].name))
			return &foreign_attributes[i];
	return NULL;
}

static void
leave_out(const HbArg *value, const Foreign *foreign)
{
	if (foreign && foreign->harmless && hb_is_word(value->text, foreign->harmless))
		return;
	if (foreign && foreign->instead)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("attribute \"%s\" is not supported", hb_shell_text(value->key)),
				errhint("%s", foreign->instead));
	ereport(WARNING,
			errcode(ERRCODE_WARNING),
			errmsg("attribute \"%s\" has no counterpart in hbase_fdw, and is not kept",
				   hb_shell_text(value->key)));
}

/* In a CONFIGURATION or METADATA, HBase takes any key. */
static List *
add_options(List *options, const char *family, const HbArg *hash, bool any_key)
{
	hb_arg_require(hash, HB_ARG_HASH,
				   hash->key.data ? hb_shell_text(hash->key) : "attributes");
	foreach_member(value, hash)
	{
		const Attribute *attribute = find_attribute(value->key);
		const Foreign *foreign = find_foreign(value->key);

		CHECK_FOR_INTERRUPTS();
		if (hb_is_word(value->key, "CONFIGURATION") || hb_is_word(value->key, "METADATA"))
			options = add_options(options, family, value, true);
		else if (hb_is_word(value->key, "TABLE_ATTRIBUTES"))
			options = add_options(options, NULL, value, false);
		else if (foreign != NULL || (any_key && attribute == NULL))
			leave_out(value, foreign);
		else if (!hb_is_word(value->key, "NAME") && !hb_is_word(value->key, "METHOD"))
			options =
				hb_shell_set_option(options, hb_shell_option_name(family, value->key),
									(attribute ? attribute->convert : as_text)(value));
	}
	return options;
}

List *
hb_shell_options(List *options, const char *family, const HbArg *hash)
{
	return add_options(options, family, hash, false);
}
