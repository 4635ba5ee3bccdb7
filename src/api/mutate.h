/*
 * mutate.h
 *		HBase's writes, for the SQL functions and whoever else speaks in cells.
 *
 * Each takes a table from hb_call_begin with HB_ACCESS_WRITE, and is the one
 * write of that call.  They check keys, values and privileges.  Names are as
 * for hb_call_resolve, and a timestamp may be HB_UNSTAMPED for now.
 */
#ifndef HB_MUTATE_H
#define HB_MUTATE_H

#include "api/call.h"

/* ttl is in microseconds, or 0 for none. */
extern void hb_cell_put(const HbRelation *hrel, HbSlice key, HbSlice name, HbSlice value,
						int64 ts, int64 ttl);

/* Of a cell, a family or, if the name's data is NULL, the row. */
extern void hb_cell_delete(const HbRelation *hrel, HbSlice key, HbSlice name, int64 ts,
						   bool exact);

/* These two give the new value, or return false if a trigger vetoed it. */
extern bool hb_cell_increment(const HbRelation *hrel, HbSlice key, HbSlice name,
							  int64 amount, int64 *result);
extern bool hb_cell_append(const HbRelation *hrel, HbSlice key, HbSlice name,
						   HbSlice suffix, HbSlice *result);

/* The value of a counter in this column, from its cell's bytes. */
extern int64 hb_cell_counter(const HbRelation *hrel, int column, HbSlice bytes);

/*
 * These two write, and return true, if the checked cell has the expected bytes.
 * Expecting none matches a missing cell too.
 */
extern bool hb_cell_check_and_put(const HbRelation *hrel, HbSlice key, HbSlice checked,
								  HbSlice expected, HbSlice name, HbSlice value);
extern bool hb_cell_check_and_delete(const HbRelation *hrel, HbSlice key, HbSlice checked,
									 HbSlice expected, HbSlice name);

#endif /* HB_MUTATE_H */
