/*
 * settings.c
 *		The settings under which values are text in dumps and in cells.
 *
 * They are part of those formats, so they cannot change.
 */
#include "postgres.h"

#include "schema/settings.h"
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

int
hb_settings_pin(void)
{
	int level = NewGUCNestLevel();

	for (size_t i = 0; i < lengthof(pinned_settings); i++)
		(void) set_config_option(pinned_settings[i].name, pinned_settings[i].value,
								 PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
								 true, 0, false);
	return level;
}

void
hb_settings_unpin(int level)
{
	AtEOXact_GUC(true, level);
}
