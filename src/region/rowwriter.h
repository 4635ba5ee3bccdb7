/*
 * rowwriter.h
 *		The inside of an HbRowWriter, for row.c and mutate.c alone.
 */
#ifndef HB_ROWWRITER_H
#define HB_ROWWRITER_H

#include "region/append.h"
#include "region/derive.h"
#include "region/lookup.h"
#include "region/row.h"

struct HbRowWriter
{
	HbTable table;
	MemoryContext context;
	HbLookup lookup;
	HbAppend append;
	HbDerived *derived;
	StringInfoData key; /* the caller's may be a result of the last call */
	bool exact;			/* see hb_row_writer_set_time */
	bool repeats;		/* see hb_row_writer_allow_repeats */

	struct HbMutator *mutator; /* set up by the first cell write */
};

/* A place in the queue for a row.  It starts zeroed, and an ERROR gives it up. */
typedef struct HbTurn
{
	LOCKMODE mode; /* NoLock while it has none */
	ItemPointerData tag;
} HbTurn;

/* Wait for the lookup's blocker, behind those who came first.  Hold no view. */
extern void hb_row_writer_wait(HbRowWriter *writer, HbSlice key, HbTurn *turn);

/* Let the next one try, once the row is written or given up. */
extern void hb_row_writer_end_turn(HbRowWriter *writer, HbTurn *turn);

/* Publish what is pending, and return the writer's own copy of the key. */
extern HbSlice hb_row_writer_start(HbRowWriter *writer, HbSlice key);

#endif /* HB_ROWWRITER_H */
