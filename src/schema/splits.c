/*
 * splits.c
 *		Where the regions of a new table start: the options splits and numregions.
 *
 * Invariant: the options mean the same in every session and on every day,
 * since each backend parses them for itself, and so does a restore.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "schema/keycodec.h"
#include "schema/rowkey.h"
#include "schema/splits.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

/* arg is the HbSplit at hand, or NULL. */
static void
name_source(void *arg)
{
	const HbSplit *split = arg;

	if (split && split->line > 0)
		errcontext("line %d of the splits file", split->line);
	else
		errcontext("option \"splits\"");
}

/* Until the current GUC nesting level ends. */
static void
pin_setting(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

static ArrayType *
read_array(const char *literal)
{
	ErrorContextCallback context = {error_context_stack, name_source};
	int level = NewGUCNestLevel();
	Datum array;

	pin_setting("array_nulls", "on");
	error_context_stack = &context;
	array = OidInputFunctionCall(F_ARRAY_IN, unconstify(char *, literal), TEXTOID, -1);
	error_context_stack = context.previous;
	AtEOXact_GUC(true, level);
	return DatumGetArrayTypeP(array);
}

List *
hb_splits_parse(const char *splits)
{
	ArrayType *array = read_array(splits);
	List *result = NIL;
	Datum *values;
	bool *isnull;
	int count;

	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &values, &isnull, &count);
	if (ARR_NDIM(array) > 1)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"splits\" must be a one-dimensional array"),
				errhint("List values of the key's first column, as in splits '{10,20,30}'."));
	if (count >= HB_MAX_REGIONS)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("option \"splits\" has %d values, but a table can have at most %d regions",
					   count, HB_MAX_REGIONS));

	for (int i = 0; i < count; i++)
	{
		char *value = isnull[i] ? NULL : TextDatumGetCString(values[i]);
		HbSplit *split = palloc0(sizeof(HbSplit));

		if (value == NULL || value[0] == '\0')
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("value %d of option \"splits\" is %s", i + 1, value ? "empty" : "null"),
					errhint("The first region needs no value: it starts at the lowest key."));
		split->value = value;
		result = lappend(result, split);
	}
	return result;
}

static void
refuse_moving_time(const char *value)
{
	static const char *const words[] = {"now", "today", "tomorrow", "yesterday"};
	char *lower = asc_tolower(value, strlen(value));

	for (size_t i = 0; i < lengthof(words); i++)
	{
		if (strstr(lower, words[i]) != NULL)
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("split \"%s\" depends on the current time", value),
					errhint("Write the date or time out."));
	}
}

/* The typmod is not applied: a split need not be a value that a row can have. */
static HbSlice
encode_split(const HbSchema *schema, char *value, StringInfo key)
{
	Oid input;
	Oid ioparam;

	getTypeInputInfo(schema->key[0].type, &input, &ioparam);
	resetStringInfo(key);
	hb_rowkey_append(schema, 0, OidInputFunctionCall(input, value, ioparam, -1), key);
	if (key->len == 0 || key->len > HB_MAX_KEY_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a split must make a key of 1 to %d bytes, not %d",
					   HB_MAX_KEY_BYTES, key->len));
	return hb_slice_copy(hb_buffer_slice(key));
}

static int
compare_splits(const ListCell *a, const ListCell *b)
{
	const HbSplit *x = lfirst(a);
	const HbSplit *y = lfirst(b);
	int order = hb_slice_compare(x->key, y->key);

	return order != 0 ? order : x->line - y->line;
}

void
hb_splits_encode(const HbSchema *schema, List *splits)
{
	ErrorContextCallback context = {error_context_stack, name_source};
	int level = NewGUCNestLevel();
	StringInfoData key;
	ListCell *lc;
	char category;
	bool preferred;

	get_type_category_preferred(schema->key[0].type, &category, &preferred);
	if (category == TYPCATEGORY_DATETIME)
	{
		pin_setting("DateStyle", "ISO, YMD");
		pin_setting("TimeZone", "GMT");
		pin_setting("timezone_abbreviations", "Default");
	}
	error_context_stack = &context;

	initStringInfo(&key);
	foreach(lc, splits)
	{
		HbSplit *split = context.arg = lfirst(lc);

		CHECK_FOR_INTERRUPTS();
		if (category == TYPCATEGORY_DATETIME)
			refuse_moving_time(split->value);
		split->key = encode_split(schema, split->value, &key);
	}
	list_sort(splits, compare_splits);
	for (int i = 1; i < list_length(splits); i++)
	{
		const HbSplit *split = context.arg = list_nth(splits, i);

		if (hb_slice_equal(split->key, ((HbSplit *) list_nth(splits, i - 1))->key))
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("split %s is given twice", hb_rowkey_describe(schema, split->key)));
	}

	error_context_stack = context.previous;
	AtEOXact_GUC(true, level);
}

void
hb_splits_check(const HbTableOptions *options)
{
	int given = (options->splits != NIL) + (options->splits_file != NULL) +
				(options->numregions > 0);

	if (given > 1)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("only one of the options \"splits\", \"splits_file\" and \"numregions\" can be given"),
				errhint("A splits file that was read earlier is kept as \"splits\"."));
	if (options->splitalgo != HB_SPLIT_BY_TYPE && options->numregions == 0)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"splitalgo\" needs the option \"numregions\""));
}

/* Times and measurements fill too little of their type's range to divide it. */
static HbSplitAlgorithm
choose_algorithm(const HbKeyAttr *attr, HbSplitAlgorithm given)
{
	Oid type = attr->type;
	bool string = attr->codec->kind == HB_KEY_STRING || attr->codec->kind == HB_KEY_BPCHAR;

	if (!string && type != INT2OID && type != INT4OID && type != INT8OID && type != UUIDOID)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("option \"numregions\" cannot divide a key that starts with type %s", format_type_be(type)),
				errhint("List the values at which regions start in the option \"splits\"."));
	if (given == HB_SPLIT_BY_TYPE)
		return string && type != BYTEAOID ? HB_SPLIT_HEX : HB_SPLIT_UNIFORM;
	if (!string && given != HB_SPLIT_UNIFORM)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s cannot divide a key that starts with type %s",
					   given == HB_SPLIT_HEX ? "HexStringSplit" : "DecimalStringSplit",
					   format_type_be(type)),
				errhint("Use UniformSplit, or leave \"splitalgo\" out."));
	return given;
}

/* The number-th of the keys that make count regions, as HBase's RegionSplitter. */
static void
compute_split(const HbSchema *schema, HbSplitAlgorithm algorithm, uint64 number,
			  uint64 count, StringInfo key)
{
	int width = schema->key[0].codec->width;
	char digits[16];

	if (algorithm == HB_SPLIT_UNIFORM)
	{
		/* The step is 2^64 / count, which 64 bits can only approach from below. */
		uint64 word = pg_hton64(number * ((PG_UINT64_MAX - count + 1) / count + 1));
		char bytes[16] = {0};

		memcpy(bytes, &word, sizeof(word));
		appendBinaryStringInfo(key, bytes, width > 0 ? width : (int) sizeof(word));
		return;
	}
	if (algorithm == HB_SPLIT_HEX)
		snprintf(digits, sizeof(digits), "%08x",
				 (uint32) (number * ((UINT64CONST(1) << 32) / count)));
	else
		snprintf(digits, sizeof(digits), "%08u", (uint32) (number * (100000000 / count)));
	hb_rowkey_append(schema, 0, CStringGetTextDatum(digits), key);
}

static void
compute_splits(HbSchema *schema, const HbTableOptions *options)
{
	HbLayout *layout = &schema->layout;
	HbSplitAlgorithm algorithm = choose_algorithm(&schema->key[0], options->splitalgo);
	StringInfoData key;

	initStringInfo(&key);
	for (int i = 1; i < options->numregions; i++)
	{
		resetStringInfo(&key);
		compute_split(schema, algorithm, i, options->numregions, &key);
		layout->splits[layout->nsplits++] = hb_slice_copy(hb_buffer_slice(&key));
	}
	qsort(layout->splits, layout->nsplits, sizeof(HbSlice), hb_compare_slices);
}

void
hb_splits_build(HbSchema *schema, const HbTableOptions *options)
{
	HbLayout *layout = &schema->layout;
	ListCell *lc;

	layout->splits =
		palloc((list_length(options->splits) + options->numregions) * sizeof(HbSlice));
	if (options->numregions > 0)
		compute_splits(schema, options);
	if (options->splits != NIL)
		hb_splits_encode(schema, options->splits);
	foreach(lc, options->splits)
		layout->splits[layout->nsplits++] = ((HbSplit *) lfirst(lc))->key;
}
