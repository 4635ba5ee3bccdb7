/*
 * salvage.c
 *		Finding what a dump can still read of a damaged table.
 *
 * Each region is read through once beforehand.  To skip only a damaged file
 * would bring back the rows that it deletes, and leave others incomplete.
 */
#include "postgres.h"

#include "api/salvage.h"
#include "miscadmin.h"
#include "region/verify.h"
#include "region/view.h"
#include "schema/rowkey.h"
#include "utils/memutils.h"

typedef struct Trial
{
	const HbRelation *hrel;
	Snapshot snapshot;
	const HbCellQuery *query;
	const HbRange *range;
} Trial;

static void
read_region(HbVerifier *verifier, void *arg)
{
	const Trial *trial = arg;
	HbCellScan *scan =
		hb_cell_scan_begin(&trial->hrel->table, trial->snapshot, trial->query);
	const HbVersion *versions;
	HbSlice key;

	hb_cell_scan_seek(scan, trial->range, 1, false);
	while (hb_cell_scan_row(scan, &key))
	{
		CHECK_FOR_INTERRUPTS();
		(void) hb_cell_scan_retained(scan, &versions);
	}
	hb_cell_scan_end(scan);
}

static void
warn_of_region(const HbVerifier *verifier, const char *problem)
{
	const Trial *trial = verifier->arg;
	const HbSchema *schema = trial->hrel->schema;
	HbRange range = *trial->range;

	ereport(WARNING, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("skipping the rows of table \"%s\" from %s up to %s",
				   RelationGetRelationName(trial->hrel->rel),
				   range.start.len > 0 ? hb_rowkey_describe(schema, range.start) :
										 "its start",
				   range.stop.data ? hb_rowkey_describe(schema, range.stop) : "its end"),
			errdetail_internal("%s", problem));
}

static HbRange *
region_ranges(const HbTable *table, int *nranges)
{
	HbRange *ranges;
	HbView view;

	hb_view_open(&view, table);
	*nranges = list_length(view.manifest->regions);
	ranges = palloc0(*nranges * sizeof(HbRange));
	for (int i = 0; i < *nranges; i++)
	{
		ranges[i].start = hb_slice_copy(hb_manifest_region(view.manifest, i)->range.start);
		if (i > 0)
			ranges[i - 1].stop = ranges[i].start;
	}
	hb_view_close(&view);
	return ranges;
}

HbRange *
hb_salvage_ranges(const HbRelation *hrel, Snapshot snapshot, const HbCellQuery *query,
				  int *nranges)
{
	Trial trial = {hrel, snapshot, query};
	HbVerifier verifier = {warn_of_region, &trial};
	int nregions;
	HbRange *ranges = region_ranges(&hrel->table, &nregions);
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw salvage",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	*nranges = 0;
	for (int i = 0; i < nregions; i++)
	{
		trial.range = &ranges[i];
		if (hb_verify_try(&verifier, read_region, &trial))
			ranges[(*nranges)++] = ranges[i];
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return ranges;
}
