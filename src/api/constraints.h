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

/*
 * NULL if no row with a valid key can be refused.  Rows that the table once
 * held may break the constraints that are NOT VALID; new rows may not.
 */
extern HbConstraints *hb_constraints_begin(const HbRelation *hrel, bool new_rows);

/* values and isnull are by attnum - 1.  A constraint may run any SQL. */
extern void hb_constraints_check(HbConstraints *constraints, const Datum *values,
								 const bool *isnull);

extern void hb_constraints_end(HbConstraints *constraints);

#endif /* HB_CONSTRAINTS_H */
