/*
 * ddl_rows.h
 *		Passes over the rows of a table that DDL has locked.
 *
 * Expressions refer to the table's columns as range table entry 1.  A list of
 * values has a TargetEntry for each attribute that is to be computed.
 */
#ifndef HB_DDL_ROWS_H
#define HB_DDL_ROWS_H

#include "access/tupdesc.h"
#include "utils/tuplestore.h"

/* A condition that no row may make false, and the error if one does. */
typedef struct HbRowCheck
{
	Node *condition;
	int sqlstate;
	const char *message;
	const char *column; /* for the error's fields; may be NULL */
	const char *constraint;
} HbRowCheck;

/* Rows that wait outside their table while its column types change. */
typedef struct HbRowSpool
{
	TupleDesc desc;
	Tuplestorestate *rows;
	struct HbCarrier *carrier; /* has their timestamps, if the table is subscribed */
} HbRowSpool;

extern HbRowCheck *hb_row_check(Node *condition, int sqlstate, const char *message);

/* Also raises an error if the expiry of cells could make a condition false. */
extern void hb_rows_check(Oid relid, const List *checks);

extern bool hb_rows_exist(Oid relid);

/* Truncate the store, so that it starts afresh from the table's definition. */
extern void hb_rows_discard(Oid relid);

/* Write the values into every row.  Each sees those before it. */
extern void hb_rows_fill(Oid relid, const List *values);

/*
 * Move the current rows, converted, out of the table, and back into it once it
 * has the new types.  Thus the store never holds bytes of the wrong type.
 */
extern HbRowSpool *hb_rows_take_out(Oid relid, const List *values);
extern void hb_rows_put_back(Oid relid, HbRowSpool *spool);

#endif /* HB_DDL_ROWS_H */
