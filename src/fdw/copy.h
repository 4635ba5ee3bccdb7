/*
 * copy.h
 *		Sharing a large COPY FROM with parallel workers.
 */
#ifndef HB_COPY_H
#define HB_COPY_H

#include "commands/copy.h"
#include "commands/copyfrom_internal.h"
#include "fdw/target.h"

/* A COPY FROM statement in progress. */
typedef struct HbCopy
{
	const CopyStmt *stmt;
	CopyFromState reader; /* core's own */
	List *options;		  /* those that say how to read one line */
	uint64 core_rows;	  /* that core has counted */
	uint64 our_rows;	  /* that it has not */
} HbCopy;

/* Whole lines of the input, one row each. */
typedef struct HbCopyLines
{
	const char *text;
	int len;
	int count;
} HbCopyLines;

/* copy.c */

/* Before any other ProcessUtility_hook of ours is set. */
extern void hb_copy_init(void);

/* The COPY that has given the target its first row, or NULL. */
extern HbCopy *hb_copy_find(const HbTarget *target);

/*
 * Call this after buffering each of its rows.  Returns true if it has loaded all
 * the others too, using the slot.  Core must then not count this one.
 */
extern bool hb_copy_take_over(HbTarget *target, TupleTableSlot *slot);

/* copy_lines.c */

/* The lines that another reader may have next.  False if they are too few. */
extern bool hb_copy_peek_lines(CopyFromState reader, HbCopyLines *lines);
extern void hb_copy_skip_lines(CopyFromState reader, const HbCopyLines *lines);

/* Make a reader that has reported the end of its input do so again. */
extern void hb_copy_stay_at_end(CopyFromState reader);

/* copy_parallel.c */

/* Buffer the rest of the input.  False, with nothing read, if no worker is free. */
extern bool hb_copy_in_parallel(HbCopy *copy, HbTarget *target, TupleTableSlot *slot);

#endif /* HB_COPY_H */
