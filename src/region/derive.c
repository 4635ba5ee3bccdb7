/*
 * derive.c
 *		Keeping a table's subtrees, and its feed, in step with its rows.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "region/derive.h"
#include "region/feed.h"
#include "region/scan.h"
#include "region/wide.h"
#include "store/fold.h"
#include "store/object.h"
#include "store/ranges.h"

struct HbDerived
{
	HbTable table;
	HbInsertOptions options;
	HbInserter **inserters; /* per subtree; NULL until it has a row */
	StringInfoData keys[2];
	HbCell *cells[2];
	HbCell *row;
	HbFeed *feed; /* or NULL */
};

HbDerived *
hb_derived_create(const HbTable *table)
{
	const HbLayout *layout = table->layout;
	HbDerived *derived;
	int ncolumns = 0;

	if (!hb_layout_derives(layout))
		return NULL;
	derived = palloc0(sizeof(HbDerived));
	derived->table = *table;
	derived->feed = hb_feed_create(table);
	derived->row = palloc(layout->ncolumns * sizeof(HbCell));
	derived->inserters = palloc0(layout->nsubtrees * sizeof(HbInserter *));
	for (int i = 0; i < layout->nsubtrees; i++)
		ncolumns = Max(ncolumns, layout->subtrees[i]->ncolumns);
	for (int i = 0; i < 2; i++)
	{
		initStringInfo(&derived->keys[i]);
		derived->cells[i] = palloc(ncolumns * sizeof(HbCell));
	}
	return derived;
}

void
hb_derived_begin(HbDerived *derived, const HbStamp *stamp)
{
	derived->options.xid = stamp->xid;
	derived->options.cid = stamp->cid;
}

void
hb_derive_entries(HbDerived *derived, int tree, const HbEntry *entries, int nentries)
{
	HbInserter **inserter = &derived->inserters[tree - 1];

	if (*inserter == NULL)
	{
		HbTable subtree = hb_table_tree(&derived->table, tree);

		*inserter = hb_insert_begin(&subtree, &derived->options);
	}
	hb_insert_entries(*inserter, entries, nentries);
}

/* A NULL value deletes the member. */
static void
write_member(HbDerived *derived, int tree, HbSlice key, HbSlice qualifier,
			 const HbSlice *value, int64 ts)
{
	const HbLayout *layout = derived->table.layout->subtrees[tree - 1];
	HbCell cell = {.ts = ts, .present = value != NULL};
	HbEntry entry = {.ts = ts, .cells = &cell};

	entry.key = hb_wide_key(derived->table.layout, key, qualifier, &derived->keys[0]);
	if (value)
	{
		cell.bytes = *value;
		entry.flags = HB_PUT | HB_ENTRY_CELLS_ONLY | hb_whole_row_flags(layout);
	}
	else
		entry.flags = hb_delete_row_flags(layout);
	hb_derive_entries(derived, tree, &entry, 1);
}

/* Write the members in which two objects differ, and if replacing, those that do not. */
static void
write_difference(HbDerived *derived, int tree, HbSlice key, HbSlice before, HbSlice after,
				 bool replacing, int64 ts)
{
	HbSlice all = replacing ? after : hb_slice(NULL, 0);
	HbSlice qualifier;
	HbSlice value;

	while (hb_object_next_change(&before, &after, &qualifier, &value))
	{
		CHECK_FOR_INTERRUPTS();
		if (!replacing || value.data == NULL)
			write_member(derived, tree, key, qualifier, value.data ? &value : NULL, ts);
	}
	while (hb_object_next(&all, &qualifier, &value))
	{
		CHECK_FOR_INTERRUPTS();
		write_member(derived, tree, key, qualifier, &value, ts);
	}
}

void
hb_derive_row(HbDerived *derived, HbSlice key, const HbCell *before, const HbCell *after,
			  const bool *changed, int64 ts)
{
	const HbLayout *layout = derived->table.layout;

	if (derived->feed)
		layout->feed->add_row(derived->feed, key, before, after, changed, ts);
	for (int i = 0; i < layout->nsubtrees; i++)
	{
		int column = layout->subtrees[i]->source_column;

		if (column >= 0 && (changed == NULL || changed[column]))
			write_difference(derived, i + 1, key, hb_object_of(before, column),
							 hb_object_of(after, column), before && !changed, ts);
	}
	if (before && after && changed)
	{
		for (int i = 0; i < layout->ncolumns; i++)
			derived->row[i] = changed[i] ? after[i] : before[i];
		after = derived->row;
	}
	hb_derive_indexes(derived, key, before, after, ts);
}

/* The row's entry in the index, in one of two places; false if it has none. */
static bool
index_row(HbDerived *derived, const HbLayout *index, int place, HbSlice key,
		  const HbCell *cells, HbEntry *entry)
{
	StringInfo index_key = &derived->keys[place];

	resetStringInfo(index_key);
	entry->cells = derived->cells[place];
	if (cells == NULL || !index->indexer(index, key, cells, index_key, entry->cells))
		return false;
	entry->key = hb_buffer_slice(index_key);
	for (int i = 0; i < index->ncolumns; i++)
		entry->cells[i].ts = entry->ts;
	return true;
}

bool
hb_same_cells(const HbLayout *layout, const HbCell *a, const HbCell *b)
{
	for (int i = 0; i < layout->ncolumns; i++)
	{
		if (a[i].present != b[i].present)
			return false;
		if (a[i].present && !(layout->columns[i].type == HB_NUMBER ?
								  a[i].num == b[i].num :
								  hb_slice_equal(a[i].bytes, b[i].bytes)))
			return false;
	}
	return true;
}

void
hb_derive_indexes(HbDerived *derived, HbSlice key, const HbCell *before,
				  const HbCell *after, int64 ts)
{
	const HbLayout *layout = derived->table.layout;

	for (int i = 0; i < layout->nsubtrees && layout->subtrees[i]->indexer; i++)
	{
		const HbLayout *index = layout->subtrees[i];
		HbEntry old = {.flags = hb_delete_row_flags(index), .ts = ts};
		HbEntry new = {.flags = HB_ENTRY_FRESH, .ts = ts};
		bool has_old = index_row(derived, index, 0, key, before, &old);
		bool has_new = index_row(derived, index, 1, key, after, &new);
		bool same_key = has_old && has_new && hb_slice_equal(old.key, new.key);

		if (has_old && !same_key)
			hb_derive_entries(derived, i + 1, &old, 1);

		/* An entry that can expire has to last as long as the row's new cells. */
		if (has_new &&
			!(same_key && !index->expiring && hb_same_cells(index, old.cells, new.cells)))
			hb_derive_entries(derived, i + 1, &new, 1);
	}
}

void
hb_derive_refuse_transient(void)
{
	ereport(ERROR,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a table cannot have both an index and cells with a ttl of their own"),
			errdetail("When such a cell expires, an older value can show again."),
			errhint("Use the table options \"ttl\" and \"ttl_column\" instead."));
}

/* No member is indexed, but a row may exist by one alone. */
static void
refuse_transient_members(const HbTable *tree, Snapshot snapshot)
{
	HbScan *scan = hb_scan_begin(tree, snapshot, NULL);
	HbFolded member;
	HbSlice key;

	hb_scan_seek(scan, &hb_all_keys, 1, false);
	while (hb_scan_next_row(scan, &key, &member))
		if (member.transient)
			hb_derive_refuse_transient();
	hb_scan_end(scan);
}

void
hb_derive_index(const HbTable *table, const HbLayout *index, Snapshot snapshot)
{
	HbDerived *derived = hb_derived_create(table);
	HbScan *scan = hb_scan_begin(table, snapshot, NULL);
	HbInsertOptions options = {.cid = GetCurrentCommandId(true)};
	HbInserter *inserter = hb_insert_begin(&(HbTable){table->store, index}, &options);
	HbFolded row;
	HbSlice key;

	for (int i = 0; i < table->layout->nsubtrees; i++)
		if (table->layout->subtrees[i]->source_column >= 0)
			refuse_transient_members(&(HbTable){table->store, table->layout->subtrees[i]},
									 snapshot);

	hb_scan_seek(scan, &hb_all_keys, 1, false);
	while (hb_scan_next_row(scan, &key, &row))
	{
		HbEntry entry = {.flags = HB_ENTRY_FRESH, .ts = row.ts};

		if (row.transient)
			hb_derive_refuse_transient();
		if (index_row(derived, index, 0, key, row.cells, &entry))
			hb_insert_entries(inserter, &entry, 1);
	}
	hb_scan_end(scan);
	hb_insert_end(inserter);
}

static void
end_inserters(HbDerived *derived, void (*end)(HbInserter *))
{
	for (int i = 0; derived && i < derived->table.layout->nsubtrees; i++)
	{
		HbInserter *inserter = derived->inserters[i];

		derived->inserters[i] = NULL;
		if (inserter)
			end(inserter);
	}
}

void
hb_derived_publish(HbDerived *derived)
{
	end_inserters(derived, hb_insert_end);
	if (derived && derived->feed)
		derived->table.layout->feed->publish(derived->feed, derived->options.xid);
}

void
hb_derived_discard(HbDerived *derived)
{
	end_inserters(derived, hb_insert_abandon);
	if (derived && derived->feed)
		derived->table.layout->feed->discard(derived->feed);
}
