/*
 * wide.c
 *		A family's unmapped cells as a jsonb object.
 *
 * Invariant: writing back an object that was read changes no cell.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "schema/escape.h"
#include "schema/wide.h"
#include "store/object.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"

typedef struct Member
{
	HbSlice qualifier;
	HbSlice value;
} Member;

void
hb_wide_check_qualifier(HbSlice qualifier)
{
	if (qualifier.len > HB_MAX_QUALIFIER_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("qualifier size %u exceeds maximum %d", qualifier.len, HB_MAX_QUALIFIER_BYTES));
}

static JsonbValue
escaped_string(HbSlice bytes)
{
	char *text = hb_escaped(bytes, hb_escape_member);

	return (JsonbValue){.type = jbvString,
						.val.string = {.len = (int) strlen(text), .val = text}};
}

static const char *
cell_name(const HbFamily *family, HbSlice qualifier)
{
	return psprintf("%s:%s", family->name, hb_escaped(qualifier, hb_escape_text));
}

static HbSlice
string_bytes(const JsonbValue *string)
{
	return hb_unescape_member(hb_slice(string->val.string.val, string->val.string.len));
}

static HbSlice
member_value(const HbFamily *family, HbSlice qualifier, const JsonbValue *value)
{
	const char *text;

	if (value->type == jbvString)
		return string_bytes(value);
	if (value->type == jbvBool)
		text = value->val.boolean ? "true" : "false";
	else if (value->type == jbvNumeric)
		text = DatumGetCString(
			DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
	else
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot store an array or an object in cell \"%s\"", cell_name(family, qualifier)),
				errhint("Store it as a string, or give the qualifier a jsonb column of its own."));
	return hb_string_slice(text);
}

/* Returns how many there are; a null is no cell. */
static int
collect_members(const HbLayout *layout, int family, Jsonb *jsonb, Member *members)
{
	JsonbIterator *iterator = JsonbIteratorInit(&jsonb->root);
	JsonbValue item;
	int count = 0;

	(void) JsonbIteratorNext(&iterator, &item, true);
	while (JsonbIteratorNext(&iterator, &item, true) == WJB_KEY)
	{
		HbSlice qualifier = string_bytes(&item);

		CHECK_FOR_INTERRUPTS();
		hb_wide_check_qualifier(qualifier);
		if (hb_layout_find_column(layout, family, qualifier) >= 0)
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cell \"%s\" has a column of its own",
						   cell_name(&layout->families[family], qualifier)),
					errhint("Set that column, and leave the key out of the object."));

		(void) JsonbIteratorNext(&iterator, &item, true);
		if (item.type != jbvNull)
			members[count++] = (Member){
				qualifier, member_value(&layout->families[family], qualifier, &item)};
	}
	return count;
}

static int
compare_members(const void *a, const void *b)
{
	return hb_slice_compare(((const Member *) a)->qualifier,
							((const Member *) b)->qualifier);
}

HbSlice
hb_wide_encode(const HbLayout *layout, int family, Datum jsonb)
{
	Jsonb *given = DatumGetJsonbP(jsonb);
	StringInfoData object;
	Member *members;
	int count;

	if (!JB_ROOT_IS_OBJECT(given))
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the cells of family \"%s\" must be given as a JSON object",
					   layout->families[family].name),
				errhint("A column with qualifier '*' has a key for each cell. Use NULL for none."));

	members = palloc_extended(JB_ROOT_COUNT(given) * sizeof(Member), MCXT_ALLOC_HUGE);
	count = collect_members(layout, family, given, members);
	qsort(members, count, sizeof(Member), compare_members);

	initStringInfo(&object);
	for (int i = 0; i < count; i++)
	{
		if (i > 0 && compare_members(&members[i - 1], &members[i]) == 0)
			ereport(ERROR,
					errcode(ERRCODE_DUPLICATE_JSON_OBJECT_KEY_VALUE),
					errmsg("two keys of the object stand for cell \"%s\"",
						   cell_name(&layout->families[family], members[i].qualifier)));
		hb_object_append(&object, members[i].qualifier, members[i].value);
	}
	pfree(members);
	return hb_buffer_slice(&object);
}

Datum
hb_wide_decode(HbSlice object)
{
	JsonbParseState *state = NULL;
	HbSlice qualifier;
	HbSlice value;

	(void) pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	while (hb_object_next(&object, &qualifier, &value))
	{
		JsonbValue key = escaped_string(qualifier);
		JsonbValue string = escaped_string(value);

		CHECK_FOR_INTERRUPTS();
		(void) pushJsonbValue(&state, WJB_KEY, &key);
		(void) pushJsonbValue(&state, WJB_VALUE, &string);
	}
	return JsonbPGetDatum(JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL)));
}
