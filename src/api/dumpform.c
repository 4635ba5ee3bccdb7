/*
 * dumpform.c
 *		What writing and reading the dump form must agree on.
 */
#include "postgres.h"

#include "api/dumpform.h"
#include "schema/escape.h"

const char *const hb_history_kinds[] = {
	[HB_VERSION_DELETE_ROW] = "delete_row",
	[HB_VERSION_DELETE_FAMILY] = "delete_family",
	[HB_VERSION_DELETE_COLUMN] = "delete_column",
	[HB_VERSION_DELETE_FAMILY_VERSION] = "delete_family_version",
	[HB_VERSION_DELETE_VERSION] = "delete_version",
	[HB_VERSION_PUT] = "put",
};

HbSlice *
hb_dumpform_names(const HbSchema *schema)
{
	const HbLayout *layout = &schema->layout;
	HbSlice *names = palloc(layout->ncolumns * sizeof(HbSlice));
	StringInfoData name;

	initStringInfo(&name);
	for (int c = 0; c < layout->ncolumns; c++)
	{
		const HbColumn *column = &layout->columns[c];

		resetStringInfo(&name);
		if (column->qualifier.data == NULL)
			appendStringInfo(&name, "%d",
							 schema->field_of[schema->columns[c].attnum - 1] + 1);
		else
			appendStringInfo(&name, "%s:", layout->families[column->family].name);
		if (column->qualifier.data != NULL && !column->wide)
			hb_escape_text(column->qualifier, &name);
		names[c] = hb_slice(pstrdup(name.data), name.len);
	}
	return names;
}
