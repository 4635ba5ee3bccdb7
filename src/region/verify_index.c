/*
 * verify_index.c
 *		Comparing a secondary index with its table, under one snapshot.
 *
 * Each row's entry is looked up; then the index must have no more entries than
 * were found.  Expiry goes on meanwhile, and only ever takes entries away.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "region/derive.h"
#include "region/scan.h"
#include "region/verify.h"
#include "store/expiry.h"
#include "store/fold.h"
#include "store/ranges.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

typedef struct Tally
{
	int64 found;
	int64 missing;
	int64 different; /* of those found */
} Tally;

/* Could expiry have taken the row's entry, or a value that the entry was made with? */
static bool
may_have_lapsed(const HbLayout *table, const HbLayout *index, HbSlice key,
				const HbFolded *row)
{
	int64 now = GetCurrentTimestamp();

	for (int i = 0; i < table->ncolumns && table->expiring; i++)
	{
		const HbColumn *column = &table->columns[i];
		int64 ttl = hb_newest_ttl(&table->families[column->family]);

		if (ttl > 0 && column->qualifier.data != NULL && !column->wide &&
			(!row->cells[i].present || hb_is_expired(row->cells[i].ts, ttl, now)))
			return true;
	}
	return hb_is_expired(row->ts, index->families[0].ttl, now) ||
		   hb_key_expired(table, key, now);
}

static Tally
look_up_rows(const HbTable *table, const HbLayout *index, HbScan *entries,
			 Snapshot snapshot)
{
	HbScan *rows = hb_scan_begin(table, snapshot, NULL);
	HbCell *cells = palloc(index->ncolumns * sizeof(HbCell));
	Tally tally = {0};
	StringInfoData index_key;
	HbFolded row;
	HbSlice key;

	initStringInfo(&index_key);
	hb_scan_seek(rows, &hb_all_keys, 1, false);
	while (hb_scan_next_row(rows, &key, &row))
	{
		HbFolded entry;
		HbSlice entry_key;
		HbRange range;

		resetStringInfo(&index_key);
		if (!index->indexer(index, key, row.cells, &index_key, cells))
			continue;
		range = hb_range_of_key(hb_buffer_slice(&index_key));
		hb_scan_seek(entries, &range, 1, false);
		if (hb_scan_next_row(entries, &entry_key, &entry))
		{
			tally.found++;
			tally.different += !hb_same_cells(index, cells, entry.cells);
		}
		else
			tally.missing += !may_have_lapsed(table->layout, index, key, &row);
	}
	hb_scan_end(rows);
	return tally;
}

static int64
count_entries(HbScan *entries)
{
	int64 count = 0;
	HbFolded entry;
	HbSlice key;

	hb_scan_seek(entries, &hb_all_keys, 1, false);
	while (hb_scan_next_row(entries, &key, &entry))
		count++;
	return count;
}

void
hb_verify_index(HbVerifier *verifier, void *arg)
{
	const HbTable *table = arg;
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	HbScan *entries = hb_scan_begin(verifier->tree, snapshot, NULL);
	Tally tally = look_up_rows(table, verifier->tree->layout, entries, snapshot);
	int64 surplus =
		hb_indexes_are_lossy(table->layout) ? 0 : count_entries(entries) - tally.found;

	hb_scan_end(entries);
	UnregisterSnapshot(snapshot);
	if (tally.missing > 0)
		hb_verify_report(verifier, "index lacks entries for %lld rows",
						 (long long) tally.missing);
	if (tally.different > 0)
		hb_verify_report(verifier, "index has wrong values for %lld rows",
						 (long long) tally.different);
	if (surplus > 0)
		hb_verify_report(verifier, "index has %lld entries that match no row",
						 (long long) surplus);
}
