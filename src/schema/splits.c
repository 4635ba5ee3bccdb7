/*
 * splits.c
 *		The option splits: values of the first key part at which regions start.
 *
 * Invariant: the option means the same in every session and on every day,
 * since each backend parses it for itself, and so does a restore.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "schema/options.h"
#include "schema/rowkey.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

static void
name_option(void *arg)
{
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
	ErrorContextCallback context = {error_context_stack, name_option};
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

		if (value == NULL || value[0] == '\0')
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("value %d of option \"splits\" is %s", i + 1, value ? "empty" : "null"),
					errhint("The first region needs no value: it starts at the lowest key."));
		result = lappend(result, value);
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
	return hb_slice_copy(hb_slice(key->data, key->len));
}

static void
sort_splits(HbSchema *schema)
{
	HbLayout *layout = &schema->layout;

	qsort(layout->splits, layout->nsplits, sizeof(HbSlice), hb_compare_slices);
	for (int i = 1; i < layout->nsplits; i++)
	{
		if (hb_slice_equal(layout->splits[i - 1], layout->splits[i]))
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("split %s is given twice", hb_rowkey_describe(schema, layout->splits[i])));
	}
}

void
hb_splits_encode(HbSchema *schema, const List *splits)
{
	HbLayout *layout = &schema->layout;
	ErrorContextCallback context = {error_context_stack, name_option};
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
	layout->splits = palloc(list_length(splits) * sizeof(HbSlice));
	foreach(lc, splits)
	{
		CHECK_FOR_INTERRUPTS();
		if (category == TYPCATEGORY_DATETIME)
			refuse_moving_time(lfirst(lc));
		layout->splits[layout->nsplits++] = encode_split(schema, lfirst(lc), &key);
	}
	sort_splits(schema);

	error_context_stack = context.previous;
	AtEOXact_GUC(true, level);
}
