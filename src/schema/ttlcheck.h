/*
 * ttlcheck.h
 *		Keeping cells from expiring where a constraint counts on them.
 */
#ifndef HB_TTLCHECK_H
#define HB_TTLCHECK_H

#include "schema/schema.h"

/*
 * Raise the user's error if the ttl of some family could break a constraint of
 * a table that is locked; if asked, also if that of a stored cell could.
 */
extern void hb_ttl_check_table(Oid relid, bool stored);

/* The same for a ttl on a new cell of this column. */
extern void hb_ttl_check_cell(Relation rel, const HbSchema *schema, int column);

#endif /* HB_TTLCHECK_H */
