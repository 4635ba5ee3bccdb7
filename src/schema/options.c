/*
 * options.c
 *		The names, values and defaults of table and column options.
 *
 * One parser serves the validator and the schema cache, so what is accepted is
 * what takes effect.  It sees one list at a time: a restore sets a table's
 * options first and its columns' later, so they cannot be compared here.
 */
#include "postgres.h"

#include <limits.h>

#include "access/reloptions.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_table.h"
#include "commands/defrem.h"
#include "common/string.h"
#include "compat.h"
#include "datatype/timestamp.h"
#include "schema/options.h"
#include "schema/secondary.h"
#include "schema/splits.h"
#include "schema/wide.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#define KB INT64CONST(1024)
#define MB (1024 * KB)
#define TB (MB * MB)

#define MAX_FAMILY_NAME 127

typedef struct Option Option;

/* Raises an error, or sets the field. */
typedef void (*OptionParser)(const Option *option, const char *value, void *field);

typedef struct Choice
{
	const char *name;
	int value;
} Choice;

struct Option
{
	const char *name;
	OptionParser parse;
	size_t offset;
	bool per_family; /* the field is in an HbFamily */
	int64 min;
	int64 max;
	const Choice *choices;
};

static const Choice compression_choices[] = {
	{"none", HB_COMPRESSION_NONE},
	{"lz4", HB_COMPRESSION_LZ4},
	{"zstd", HB_COMPRESSION_ZSTD},
	{"snappy", HB_COMPRESSION_LZ4},
	{"lzo", HB_COMPRESSION_LZ4},
	{"gz", HB_COMPRESSION_ZSTD},
	{"bzip2", HB_COMPRESSION_ZSTD},
	{NULL}};

static const Choice block_encoding_choices[] = {
	{"none", false},
	{"auto", true},
	{"prefix", true},
	{"diff", true},
	{"fast_diff", true},
	{"prefix_tree", true},
	{"row_index_v1", true},
	{NULL}};

static const Choice bloom_choices[] = {
	{"none", HB_BLOOM_NONE}, {"row", HB_BLOOM_ROW}, {"rowcol", HB_BLOOM_ROWCOL}, {NULL}};

static const Choice mob_policy_choices[] = {{"daily", HB_MOB_DAILY},
											{"weekly", HB_MOB_WEEKLY},
											{"monthly", HB_MOB_MONTHLY},
											{NULL}};

static const Choice splitalgo_choices[] = {
	{"HexStringSplit", HB_SPLIT_HEX},
	{"DecimalStringSplit", HB_SPLIT_DECIMAL},
	{"UniformSplit", HB_SPLIT_UNIFORM},
	{NULL}};

static const Choice duplicate_choices[] = {
	{"error", false}, {"overwrite", true}, {NULL}};

static const Choice encoding_choices[] = {
	{"binary", false}, {"string", true}, {NULL}};

static const Choice keep_deleted_choices[] = {
	{"false", HB_KEEP_NONE}, {"true", HB_KEEP_ALL}, {"ttl", HB_KEEP_UNTIL_TTL}, {NULL}};

static const Choice forever[] = {{"forever"}, {NULL}};
static const Choice never[] = {{"0"}, {NULL}};

static const HbTableOptions table_defaults = {
	.layout = {.max_filesize = 256 * MB,
			   .memstore_flushsize = 32 * MB,
			   .auto_maintenance = true},
	.family = {.versions = 1,
			   .compression = HB_COMPRESSION_LZ4,
			   .encode = true,
			   .blocksize = 64 * KB,
			   .bloom = HB_BLOOM_ROW,
			   .blockcache = true,
			   .mob_threshold = 100 * KB,
			   .replication_scope = 1,
			   .compaction = {.blocking_files = 16,
							  .min = 3,
							  .max = 10,
							  .ratio = 1.2,
							  .major_period = 7 * USECS_PER_DAY}}};

static void report_invalid(const Option *option, const char *value,
						   const char *hint) pg_attribute_noreturn();

static void
report_invalid(const Option *option, const char *value, const char *hint)
{
	ereport(ERROR,
			errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for option \"%s\": \"%s\"", option->name, value),
			errhint("%s", hint));
}

static void
append_name(StringInfo list, const char *name)
{
	appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", name);
}

static int
find_choice(const Option *option, const char *value)
{
	StringInfoData valid;

	initStringInfo(&valid);
	for (const Choice *choice = option->choices; choice->name != NULL; choice++)
	{
		if (pg_strcasecmp(choice->name, value) == 0)
			return choice->value;
		append_name(&valid, choice->name);
	}
	report_invalid(option, value, psprintf("Valid values are: %s.", valid.data));
}

/* Like PostgreSQL's own enum settings, this counts on enums being ints. */
static void
parse_enum(const Option *option, const char *value, void *field)
{
	*(int *) field = find_choice(option, value);
}

static void
parse_switch(const Option *option, const char *value, void *field)
{
	*(bool *) field = find_choice(option, value) != 0;
}

static void
parse_boolean(const Option *option, const char *value, void *field)
{
	if (!parse_bool(value, field))
		report_invalid(option, value, "Valid values are: true, false.");
}

static void
parse_negated(const Option *option, const char *value, void *field)
{
	parse_boolean(option, value, field);
	*(bool *) field = !*(bool *) field;
}

static void
parse_count(const Option *option, const char *value, void *field)
{
	int max = option->max > 0 ? (int) option->max : INT_MAX;
	char *end;
	int count;

	errno = 0;
	count = strtoint(value, &end, 10);
	if (errno != 0 || *end != '\0' || count < option->min || count > max)
		report_invalid(option, value,
					   psprintf("Use a whole number from %d to %d.", (int) option->min, max));
	*(int *) field = count;
}

static void
parse_ratio(const Option *option, const char *value, void *field)
{
	double ratio;

	if (!parse_real(value, &ratio, 0, NULL) || ratio <= 0 || ratio > (double) option->max)
		report_invalid(option, value,
					   psprintf("Use a number above 0 and up to %d.", (int) option->max));
	*(double *) field = ratio;
}

static char *
size_to_text(int64 size)
{
	static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
	size_t unit = 0;

	for (; size % KB == 0 && unit < lengthof(units) - 1; unit++)
		size /= KB;
	return psprintf(INT64_FORMAT "%s", size, units[unit]);
}

static void
parse_size(const Option *option, const char *value, void *field)
{
	double size;

	if (!parse_real(value, &size, GUC_UNIT_BYTE, NULL) ||
		size < (double) option->min || size > (double) option->max)
		report_invalid(option, value,
					   psprintf("Use a size from %s to %s, in bytes or with the unit kB, MB, GB or TB.",
								size_to_text(option->min), size_to_text(option->max)));
	*(int64 *) field = (int64) size;
}

static void
parse_small_size(const Option *option, const char *value, void *field)
{
	int64 size;

	parse_size(option, value, &size);
	*(int *) field = (int) size;
}

int64
hb_duration(int64 months, int days, int64 usecs)
{
	int64 years = months / MONTHS_PER_YEAR;
	double all_days = (double) (days + months % MONTHS_PER_YEAR * DAYS_PER_MONTH) +
					  (double) years * DAYS_PER_YEAR;
	double duration = all_days * USECS_PER_DAY + (double) usecs;

	if (duration <= 0 || duration > HB_MAX_DURATION_YEARS * DAYS_PER_YEAR * USECS_PER_DAY)
		return 0;
	return (int64) duration;
}

/* The text of an interval as hb_duration has it; 0 also unless it has a unit. */
static int64
duration_of(const char *value)
{
	char buffer[MAXDATELEN + MAXDATEFIELDS];
	char *fields[MAXDATEFIELDS];
	int types[MAXDATEFIELDS];
	int nfields;
	int kind;
	struct pg_itm_in parts = {0};

	if (ParseDateTime(value, buffer, sizeof(buffer), fields, types, MAXDATEFIELDS,
					  &nfields) != 0 ||
		nfields == 0 || types[nfields - 1] == DTK_NUMBER ||
		strpbrk(value, "+-") != NULL ||
		DecodeInterval(fields, types, nfields, INTERVAL_FULL_RANGE, &kind, &parts) != 0 ||
		kind != DTK_DELTA)
		return 0;
	return hb_duration((int64) parts.tm_year * MONTHS_PER_YEAR + parts.tm_mon,
					   parts.tm_mday, parts.tm_usec);
}

/* The option's first choice is the word for no limit, which is kept as 0. */
static void
parse_duration(const Option *option, const char *value, void *field)
{
	int64 duration = duration_of(value);

	if (duration == 0 && pg_strcasecmp(value, option->choices->name) != 0)
		report_invalid(option, value,
					   psprintf("Use a duration with a unit, such as '30 days', of at most %d years; or '%s'.",
								HB_MAX_DURATION_YEARS, option->choices->name));
	*(int64 *) field = duration;
}

static void
parse_rowkey(const Option *option, const char *value, void *field)
{
	*(List **) field = hb_keyspec_parse(value);
}

static void
parse_splits(const Option *option, const char *value, void *field)
{
	*(List **) field = hb_splits_parse(value);
}

static void
parse_store(const Option *option, const char *value, void *field)
{
	if (value[0] == '\0' || strlen(value) >= NAMEDATALEN)
		report_invalid(option, value,
					   "Leave the option out, and a store is created with the table.");
	*(char **) field = pstrdup(value);
}

/* HBase's rule, so that a family can come from HBase or go to it. */
static void
parse_family(const Option *option, const char *value, void *field)
{
	bool valid = value[0] != '\0' && value[0] != '.' && strlen(value) <= MAX_FAMILY_NAME &&
				 strcmp(value, "recovered.edits") != 0;

	for (const char *c = value; valid && *c != '\0'; c++)
		valid = (uint8) *c >= ' ' && strchr(":/\\\x7F", *c) == NULL;
	if (!valid)
		report_invalid(option, value,
					   "A family's name has 1 to 127 bytes, does not start with a period, holds no colon, "
					   "slash, backslash or control character, and is not \"recovered.edits\".");
	*(char **) field = pstrdup(value);
}

static void
parse_string(const Option *option, const char *value, void *field)
{
	*(char **) field = pstrdup(value);
}

static void
parse_qualifier(const Option *option, const char *value, void *field)
{
	hb_wide_check_qualifier(hb_string_slice(value));
	parse_string(option, value, field);
}

static void
parse_column_name(const Option *option, const char *value, void *field)
{
	List *names;

	if (!SplitIdentifierString(pstrdup(value), ',', &names) || list_length(names) != 1)
		report_invalid(option, value, "Name one column of the row key.");
	*(char **) field = linitial(names);
}

#define TABLE_FIELD(field) offsetof(HbTableOptions, field), false
#define FAMILY_FIELD(field) offsetof(HbFamily, field), true
#define COLUMN_FIELD(field) offsetof(HbColumnOptions, field), false

static const Option table_options[] = {
	{"rowkey", parse_rowkey, TABLE_FIELD(rowkey)},
	{"store", parse_store, TABLE_FIELD(store)},
	{"on_duplicate", parse_switch, TABLE_FIELD(overwrite), .choices = duplicate_choices},
	{"enabled", parse_negated, TABLE_FIELD(disabled)},
	{"splits", parse_splits, TABLE_FIELD(splits)},
	{"splits_file", parse_string, TABLE_FIELD(splits_file)},
	{"numregions", parse_count, TABLE_FIELD(numregions), 2, HB_MAX_REGIONS},
	{"splitalgo", parse_enum, TABLE_FIELD(splitalgo), .choices = splitalgo_choices},

	{"versions", parse_count, FAMILY_FIELD(versions), 1},
	{"min_versions", parse_count, FAMILY_FIELD(min_versions), 0},
	{"ttl", parse_duration, FAMILY_FIELD(ttl), .choices = forever},
	{"ttl_column", parse_column_name, TABLE_FIELD(ttl_column)},
	{"keep_deleted_cells", parse_enum, FAMILY_FIELD(keep_deleted),
	 .choices = keep_deleted_choices},
	{"new_version_behavior", parse_negated, FAMILY_FIELD(legacy)},

	{"compression", parse_enum, FAMILY_FIELD(compression),
	 .choices = compression_choices},
	{"data_block_encoding", parse_switch, FAMILY_FIELD(encode),
	 .choices = block_encoding_choices},
	{"blocksize", parse_small_size, FAMILY_FIELD(blocksize), KB, 16 * MB},
	{"bloomfilter", parse_enum, FAMILY_FIELD(bloom), .choices = bloom_choices},

	{"blockcache", parse_boolean, FAMILY_FIELD(blockcache)},
	{"in_memory", parse_boolean, FAMILY_FIELD(in_memory)},
	{"cache_data_on_write", parse_boolean, FAMILY_FIELD(cache_data_on_write)},
	{"cache_index_on_write", parse_boolean, FAMILY_FIELD(cache_index_on_write)},
	{"cache_blooms_on_write", parse_boolean, FAMILY_FIELD(cache_blooms_on_write)},
	{"evict_blocks_on_close", parse_boolean, FAMILY_FIELD(evict_blocks_on_close)},
	{"prefetch_blocks_on_open", parse_boolean, FAMILY_FIELD(prefetch_blocks_on_open)},

	{"is_mob", parse_boolean, FAMILY_FIELD(is_mob)},
	{"mob_threshold", parse_small_size, FAMILY_FIELD(mob_threshold), 0, 512 * MB},
	{"mob_compact_partition_policy", parse_enum, FAMILY_FIELD(mob_policy),
	 .choices = mob_policy_choices},

	{"max_filesize", parse_size, TABLE_FIELD(layout.max_filesize), 64 * KB, TB},
	{"memstore_flushsize", parse_size, TABLE_FIELD(layout.memstore_flushsize), 64 * KB,
	 1024 * MB},
	{"blocking_store_files", parse_count, FAMILY_FIELD(compaction.blocking_files), 2},
	{"compaction_min", parse_count, FAMILY_FIELD(compaction.min), 2},
	{"compaction_max", parse_count, FAMILY_FIELD(compaction.max), 2},
	{"compaction_ratio", parse_ratio, FAMILY_FIELD(compaction.ratio), .max = 1000},
	{"major_compaction_period", parse_duration,
	 FAMILY_FIELD(compaction.major_period), .choices = never},
	{"auto_maintenance", parse_boolean, TABLE_FIELD(layout.auto_maintenance)},

	{"replication_scope", parse_count, FAMILY_FIELD(replication_scope), 0, 1},
	{NULL}};

static const Option column_options[] = {
	{"family", parse_family, COLUMN_FIELD(family)},
	{"qualifier", parse_qualifier, COLUMN_FIELD(qualifier)},
	{"encoding", parse_switch, COLUMN_FIELD(as_string), .choices = encoding_choices},
	{NULL}};

/* Suggest the nearest name if one is near, or else list them all. */
static int
errhint_valid_names(const Option *options, const char *name)
{
	char *lower = asc_tolower(name, strlen(name));
	const char *nearest = NULL;
	int least = Min(3, (int) strlen(name) / 3) + 1;
	StringInfoData valid;

	initStringInfo(&valid);
	for (const Option *option = options; option->name != NULL; option++)
	{
		int distance = varstr_levenshtein(lower, (int) strlen(lower), option->name,
										  (int) strlen(option->name), 1, 1, 1, true);

		append_name(&valid, option->name);
		if (distance < least)
		{
			least = distance;
			nearest = option->name;
		}
	}
	if (nearest != NULL)
		return errhint("Perhaps you meant the option \"%s\".", nearest);
	return errhint("Valid options here are: %s.", valid.data);
}

static const Option *
find_option(const Option *options, const char *name)
{
	const Option *option = options;

	while (option->name != NULL && strcmp(option->name, name) != 0)
		option++;

	if (option->name == NULL)
		ereport(ERROR,
				errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
				errmsg("invalid option \"%s\"", name),
				errhint_valid_names(options, name));
	return option;
}

static void
apply_option(const Option *option, DefElem *def, void *target)
{
	option->parse(option, defGetString(def), (char *) target + option->offset);
}

static char *
choice_name(const Option *option, int value)
{
	const Choice *choice = option->choices;

	while (choice->value != value)
		choice++;
	return pstrdup(choice->name);
}

static char *
duration_text(int64 duration)
{
	Interval interval = {.time = duration % USECS_PER_DAY,
						 .day = (int32) (duration / USECS_PER_DAY)};

	return DatumGetCString(DirectFunctionCall1(interval_out, IntervalPGetDatum(&interval)));
}

char *
hb_options_show_attribute(const HbFamily *family, const char *name)
{
	const Option *option = find_option(table_options, name);
	const void *field = (const char *) family + option->offset;

	Assert(option->per_family);
	if (option->parse == parse_enum)
		return choice_name(option, *(const int *) field);
	if (option->parse == parse_switch)
		return choice_name(option, *(const bool *) field);
	if (option->parse == parse_boolean || option->parse == parse_negated)
		return pstrdup(
			*(const bool *) field == (option->parse == parse_boolean) ? "true" : "false");
	if (option->parse == parse_duration)
		return *(const int64 *) field > 0 ? duration_text(*(const int64 *) field) : NULL;
	return psprintf("%d", *(const int *) field);
}

HbFamily *
hb_options_find_family(const HbTableOptions *options, const char *name)
{
	ListCell *lc;

	foreach(lc, options->families)
	{
		HbFamily *family = lfirst(lc);

		if (strcmp(family->name, name) == 0)
			return family;
	}
	return NULL;
}

/* The option's name is "family.attribute", and dot is its last period. */
static void
apply_family_option(HbTableOptions *result, DefElem *def, const char *dot)
{
	const Option *option = find_option(table_options, dot + 1);
	char *name = pnstrdup(def->defname, dot - def->defname);
	HbFamily *family = hb_options_find_family(result, name);

	if (!option->per_family)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("option \"%s\" cannot be set for one family", option->name),
				errhint("Write \"%s\" instead of \"%s\" to set it for the table.",
						option->name, def->defname));
	if (result->ttl_column != NULL && strcmp(option->name, "ttl") == 0)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" cannot be used with \"ttl_column\"", def->defname),
				errdetail("With \"ttl_column\", all families of a row expire together."),
				errhint("Set \"ttl\" for the table."));

	if (family == NULL)
	{
		family = palloc(sizeof(HbFamily));
		*family = result->family;
		family->name = name;
		result->families = lappend(result->families, family);
	}
	apply_option(option, def, family);
}

/* With ttl_column, it is rows that expire and not cells. */
static void
move_ttl_to_rows(HbTableOptions *result, bool ttl_given)
{
	if (!ttl_given)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"ttl_column\" needs the option \"ttl\""),
				errhint("Say how long rows live, as in ttl '30 days'."));
	result->layout.row_ttl.ttl = result->family.ttl;
	result->family.ttl = 0;
}

static void
check_family(const HbFamily *family)
{
	if (family->min_versions > family->versions)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"min_versions\" (%d) cannot exceed \"versions\" (%d)",
					   family->min_versions, family->versions),
				errhint("Set both options."));
	if (family->compaction.min > family->compaction.max)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"compaction_min\" (%d) cannot exceed \"compaction_max\" (%d)",
					   family->compaction.min, family->compaction.max),
				errhint("Set both options."));
}

HbTableOptions
hb_options_parse_table(List *options)
{
	HbTableOptions result = table_defaults;
	bool ttl_given = false;
	ListCell *lc;

	foreach(lc, options)
	{
		DefElem *def = lfirst_node(DefElem, lc);
		const Option *option;

		if (strchr(def->defname, '.') != NULL || hb_is_index_option(def->defname))
			continue;
		option = find_option(table_options, def->defname);
		apply_option(option, def, option->per_family ? (void *) &result.family : &result);
		ttl_given |= strcmp(def->defname, "ttl") == 0;
	}
	result.indexes = hb_index_specs(options);
	if (result.ttl_column != NULL)
		move_ttl_to_rows(&result, ttl_given);

	/* A family's own attributes win, wherever they stand in the list. */
	foreach(lc, options)
	{
		DefElem *def = lfirst_node(DefElem, lc);
		const char *dot = strrchr(def->defname, '.');

		if (dot != NULL)
			apply_family_option(&result, def, dot);
	}

	check_family(&result.family);
	foreach(lc, result.families)
		check_family(lfirst(lc));
	hb_splits_check(&result);
	return result;
}

HbColumnOptions
hb_options_parse_column(List *options)
{
	HbColumnOptions result = {0};
	ListCell *lc;

	foreach(lc, options)
	{
		DefElem *def = lfirst_node(DefElem, lc);

		apply_option(find_option(column_options, def->defname), def, &result);
	}
	return result;
}

PG_FUNCTION_INFO_V1(hb_fdw_validator);

Datum
hb_fdw_validator(PG_FUNCTION_ARGS)
{
	List *options = untransformRelOptions(PG_GETARG_DATUM(0));
	Oid catalog = PG_GETARG_OID(1);

	if (catalog == ForeignTableRelationId)
		(void) hb_options_parse_table(options);
	else if (catalog == AttributeRelationId)
		(void) hb_options_parse_column(options);
	else if (options != NIL)
		ereport(ERROR,
				errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
				errmsg("invalid option \"%s\"", linitial_node(DefElem, options)->defname),
				errhint("Only tables and their columns have options in hbase_fdw."));
	PG_RETURN_VOID();
}
