/*
 * layout.c
 *		What follows from a table's layout.
 */
#include "postgres.h"

#include "store/layout.h"

/*
 * The subtree of a wide column has a row per cell.  Its key is the table's,
 * with a last part that was open-ended escaped and ended, then the qualifier.
 */
static HbLayout *
wide_layout(const HbLayout *table, int column)
{
	HbLayout *layout = palloc(sizeof(HbLayout));

	*layout = *table;
	layout->tree = table->columns[column].id;
	layout->nsplits = layout->nsubtrees = 0;
	layout->subtrees = NULL;

	layout->parts = palloc((table->nparts + 1) * sizeof(HbKeyPart));
	memcpy(layout->parts, table->parts, table->nparts * sizeof(HbKeyPart));
	if (table->parts[table->nparts - 1].shape == HB_PART_REST)
		layout->parts[table->nparts - 1] = (HbKeyPart){.shape = HB_PART_TERMINATED};
	layout->parts[layout->nparts++] = (HbKeyPart){.shape = HB_PART_REST};

	layout->nfamilies = layout->ncolumns = 1;
	layout->families = &table->families[table->columns[column].family];
	layout->columns = palloc(sizeof(HbColumn));
	layout->columns[0] = (HbColumn){.id = 1, .type = HB_BYTES, .qualifier = {"", 0}};

	hb_layout_complete(layout);
	layout->source_column = column;
	return layout;
}

void
hb_layout_complete(HbLayout *layout)
{
	HbLayout **indexes = layout->subtrees;

	layout->source_column = -1;
	layout->has_wide = layout->expiring = layout->retentive = false;
	layout->single_version = true;
	for (int i = 0; i < layout->nfamilies; i++)
	{
		const HbFamily *family = &layout->families[i];

		layout->expiring |= family->ttl > 0;
		layout->retentive |= family->legacy || family->keep_deleted != HB_KEEP_NONE;
		layout->single_version &= family->versions == 1;
	}
	layout->single_version &= !layout->retentive;

	layout->subtrees = palloc((layout->nsubtrees + layout->ncolumns) * sizeof(HbLayout *));
	for (int i = 0; i < layout->nsubtrees; i++)
	{
		layout->subtrees[i] = indexes[i];
		hb_layout_complete(indexes[i]);
	}
	for (int i = 0; i < layout->ncolumns; i++)
	{
		if (!layout->columns[i].wide)
			continue;
		layout->has_wide = true;
		layout->subtrees[layout->nsubtrees++] = wide_layout(layout, i);
	}
}

int
hb_layout_find_family(const HbLayout *layout, const char *name)
{
	for (int i = 0; i < layout->nfamilies; i++)
	{
		if (strcmp(layout->families[i].name, name) == 0)
			return i;
	}
	return -1;
}

int
hb_layout_find_column(const HbLayout *layout, int family, HbSlice qualifier)
{
	for (int i = 0; i < layout->ncolumns; i++)
	{
		const HbColumn *column = &layout->columns[i];

		if (column->family == family && !column->wide && column->qualifier.data != NULL &&
			hb_slice_equal(column->qualifier, qualifier))
			return i;
	}
	return -1;
}

int
hb_layout_find_wide(const HbLayout *layout, int family)
{
	for (int i = 0; i < layout->ncolumns; i++)
	{
		if (layout->columns[i].family == family && layout->columns[i].wide)
			return i;
	}
	return -1;
}

void
hb_key_malformed(void)
{
	ereport(ERROR,
			errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("stored row key does not have the parts of its table's key"),
			errhint("Call hbase.verify() on the table."));
}
