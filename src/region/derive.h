/*
 * derive.h
 *		Keeping a table's subtrees, and its feed, in step with its rows.
 *
 * The writer holds the row's lock by the time these writes are published, so
 * they need no checks of their own.  They are in its transaction, and become
 * visible with the row.
 */
#ifndef HB_DERIVE_H
#define HB_DERIVE_H

#include "region/insert.h"
#include "store/record.h"

typedef struct HbDerived HbDerived;

/* NULL unless hb_layout_derives.  It holds nothing until it is given a row. */
extern HbDerived *hb_derived_create(const HbTable *table);

/* Say which transaction and command write the rows that follow. */
extern void hb_derived_begin(HbDerived *derived, const HbStamp *stamp);

/*
 * The row changes at ts; before or after is NULL where there is no row.  Only
 * the columns in changed count in after, and only those need to be objects if
 * they are wide.  With changed NULL the row is replaced, as by an insert: even
 * the members that stay the same get new versions.
 */
extern void hb_derive_row(HbDerived *derived, HbSlice key, const HbCell *before,
						  const HbCell *after, const bool *changed, int64 ts);

/* The same for the indexes alone, with all columns counting. */
extern void hb_derive_indexes(HbDerived *derived, HbSlice key, const HbCell *before,
							  const HbCell *after, int64 ts);

/*
 * Can the table's indexes have entries that match no row?  Cells may expire, and a
 * restore cannot tell whether a row that has only deleted members exists.
 */
static inline bool
hb_indexes_are_lossy(const HbLayout *table)
{
	return table->expiring || (table->has_wide && table->retentive);
}

/* Are the values of two rows the same, whatever their timestamps? */
extern bool hb_same_cells(const HbLayout *layout, const HbCell *a, const HbCell *b);

/* Raise an error: an index cannot follow a cell that has a ttl of its own. */
extern void hb_derive_refuse_transient(void) pg_attribute_noreturn();

/* Fill one of the table's indexes from its rows, while nobody else can write. */
extern void hb_derive_index(const HbTable *table, const HbLayout *index,
							struct SnapshotData *snapshot);

/* Add entries, newest first, to the subtree that has this number. */
extern void hb_derive_entries(HbDerived *derived, int tree, const HbEntry *entries,
							  int nentries);

/* End with one of these. */
extern void hb_derived_publish(HbDerived *derived);
extern void hb_derived_discard(HbDerived *derived);

#endif /* HB_DERIVE_H */
