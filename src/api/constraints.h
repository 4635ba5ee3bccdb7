/*
 * constraints.h
 *		Checking rows that are loaded without the executor.
 *
 * This covers NOT NULL, CHECK, domains and the bound of a partition.
 */
#ifndef HB_CONSTRAINTS_H
#define HB_CONSTRAINTS_H

#include "schema/schema.h"

typedef struct HbConstraints HbConstraints;

/* Has the table triggers or generated columns, which such a load would bypass? */
extern bool hb_needs_executor(Relation rel);

/*
 * NULL if no row with a valid key can be refused.  Rows that the table once
 * held may break the constraints that are NOT VALID; new rows may not.
 */
extern HbConstraints *hb_constraints_begin(const HbRelation *hrel, bool new_rows);

/* Give it only the current row: older versions may predate a constraint. */
extern void hb_constraints_check(HbConstraints *constraints, HbSlice key,
								 const HbCell *cells);

/* What checks and bounds look at, as pull_varattnos has it.  Takes NULL too. */
extern const Bitmapset *hb_constraints_columns(const HbConstraints *constraints);

extern void hb_constraints_end(HbConstraints *constraints);

#endif /* HB_CONSTRAINTS_H */
