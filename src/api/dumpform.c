/*
 * dumpform.c
 *		What writing and reading the dump form must agree on.
 */
#include "postgres.h"

#include "api/dumpform.h"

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
