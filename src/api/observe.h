/*
 * observe.h
 *		Constraints, generated columns and row triggers for cell writes.
 */
#ifndef HB_OBSERVE_H
#define HB_OBSERVE_H

#include "region/row.h"
#include "schema/schema.h"

/* A write to one row, on its way to the engine. */
typedef struct HbWrite
{
	const HbRelation *hrel;
	HbRowWriter *writer;
	HbSlice key;
	Snapshot snapshot; /* invalid unless it must see all changes to the row */
	bool may_insert;   /* the user may create the row this way, */
	bool may_update;   /* or change one that exists */
} HbWrite;

/* Must the row be seen as a whole before it is written? */
extern bool hb_write_is_observed(const HbWrite *write);

/*
 * hb_row_mutate, as the INSERT, UPDATE or DELETE that it amounts to.  Returns
 * false if a trigger vetoed it.  If a trigger changed the value of a lone put,
 * the version has the new one.
 */
extern bool hb_write_observed(const HbWrite *write, HbVersion *versions, int nversions);

/* The same where hb_write_is_observed is false. */
extern void hb_write_unobserved(const HbWrite *write, const HbVersion *versions,
								int nversions);

/* Raise the error for a result other than TM_Ok. */
extern void hb_write_check_result(TM_Result result);

#endif /* HB_OBSERVE_H */
