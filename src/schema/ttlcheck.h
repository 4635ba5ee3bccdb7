/*
 * ttlcheck.h
 *		Keeping cells from expiring where a constraint counts on them.
 */
#ifndef HB_TTLCHECK_H
#define HB_TTLCHECK_H

#include "schema/schema.h"

/* Raise the user's error if the ttl of some family could break a constraint. */
extern void hb_ttl_check_table(Relation rel, const HbSchema *schema);

/* The same for a ttl on one cell of this column. */
extern void hb_ttl_check_cell(Relation rel, const HbSchema *schema, int column);

#endif /* HB_TTLCHECK_H */
