/*
 * dumpform.c
 *		What writing and reading the dump form must agree on.
 */
#include "postgres.h"

#include "api/dumpform.h"
#include "utils/guc.h"

static const struct
{
	const char *name;
	const char *value;
} pinned_settings[] = {
	{"array_nulls", "on"},
	{"bytea_output", "hex"},
	{"DateStyle", "ISO, YMD"},
	{"extra_float_digits", "3"},
	{"IntervalStyle", "postgres"},
	{"lc_monetary", "C"},
	{"quote_all_identifiers", "off"},
	{"search_path", "pg_catalog, pg_temp"},
	{"TimeZone", "UTC"},
	{"xmloption", "content"},
};

char *
hb_dumpform_name(const HbSchema *schema, int column)
{
	const HbLayout *layout = &schema->layout;
	const char *qualifier = schema->columns[column].qualifier;

	if (qualifier == NULL)
		return NULL;
	return psprintf("%s:%s", layout->families[layout->columns[column].family].name,
					qualifier);
}

int
hb_dumpform_pin(void)
{
	int level = NewGUCNestLevel();

	for (size_t i = 0; i < lengthof(pinned_settings); i++)
		(void) set_config_option(pinned_settings[i].name, pinned_settings[i].value,
								 PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
								 true, 0, false);
	return level;
}

void
hb_dumpform_unpin(int level)
{
	AtEOXact_GUC(true, level);
}
