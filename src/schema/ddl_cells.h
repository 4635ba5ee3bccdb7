/*
 * ddl_cells.h
 *		Passes over the versions of a table that DDL has locked.
 *
 * Each takes a schema, which may be one that the table had before the command.
 */
#ifndef HB_DDL_CELLS_H
#define HB_DDL_CELLS_H

#include "schema/schema.h"
#include "store/version.h"

/* Is there more to its cells than their values and timestamps? */
static inline bool
hb_family_has_history(const HbFamily *family)
{
	return family->versions > 1 || family->keep_deleted != HB_KEEP_NONE || family->ttl > 0;
}

/* Is given each key in order, with what hb_cell_scan_retained has for it. */
typedef void (*HbRetainedVisitor)(void *arg, HbSlice key, const HbVersion *versions,
								  int count);

extern void hb_cells_visit(const HbSchema *schema, HbRetainedVisitor visit, void *arg);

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

/* The index in to of a column of from, or -1 if it was dropped. */
extern int hb_cells_follow_column(const HbSchema *from, int column, const HbSchema *to);

/* The same for the family that holds the column's cells, dropped or not. */
extern int hb_cells_follow_family(const HbSchema *from, int column, const HbSchema *to);

#endif /* HB_DDL_CELLS_H */
