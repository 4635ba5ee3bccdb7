/*
 * ddl_cells.h
 *		Passes over the versions of a table that DDL has locked.
 *
 * Each takes a schema, which may be one that the table had before the command.
 */
#ifndef HB_DDL_CELLS_H
#define HB_DDL_CELLS_H

#include "schema/schema.h"

extern int64 hb_cells_count_rows(const HbSchema *schema);

/* Is anything stored under this qualifier of a wide column? */
extern bool hb_cells_have_member(const HbSchema *schema, int column, HbSlice qualifier);

/* The indexes of the columns in which some cell has a ttl of its own. */
extern Bitmapset *hb_cells_with_ttl(const HbSchema *schema);

/*
 * Flush and compact.  True if that dropped all that the schema does not retain,
 * which it cannot while some snapshot or rollback might need it.
 */
extern bool hb_cells_purge(const HbSchema *schema);

/*
 * Store afresh, under the table's present schema, what the old one retains.
 * Members of a wide column that now have a column go to that.
 */
extern void hb_cells_rewrite(const HbSchema *old);

/* The index in to of a column of from, or -1 if it was dropped. */
extern int hb_cells_follow_column(const HbSchema *from, int column, const HbSchema *to);

/* The same for the family that holds the column's cells, dropped or not. */
extern int hb_cells_follow_family(const HbSchema *from, int column, const HbSchema *to);

#endif /* HB_DDL_CELLS_H */
