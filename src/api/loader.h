/*
 * loader.h
 *		The state of inserting into a store, for load.c and apply.c alone.
 */
#ifndef HB_LOADER_H
#define HB_LOADER_H

#include "api/parse.h"
#include "lib/ilist.h"
#include "nodes/execnodes.h"
#include "utils/resowner.h"

/* It lives in its EState's memory, which an abort frees. */
typedef struct HbLoader
{
	dlist_node node;
	MemoryContextCallback forget;
	ResourceOwner owner;
	CommandId cid;
	bool busy;	/* a constraint may run any SQL, even another COPY */
	bool stale; /* the store was truncated under it */

	HbRelation *hrel;
	HbParser *parser;
	struct HbInserter *inserter; /* for loads; made for the first */
	struct HbApplier *applier;	 /* likewise for changes */
	MemoryContext batch_context;

	EState *estate;
	ResultRelInfo *target;
	TupleTableSlot *slot;
	struct HbDomain *domains; /* by attnum - 1 */
	bool constrained;		  /* a row with a valid key can be refused */
	Bitmapset *combined;	  /* what checks and bounds look at, as pull_varattnos has it */
} HbLoader;

/* Raise an error unless the table may hold the row.  Needs constrained. */
extern void hb_loader_check(HbLoader *loader, HbSlice key, const HbCell *cells);

/* apply.c */

/* Write a row's changes.  Some may stay buffered until hb_apply_end. */
extern void hb_apply(HbLoader *loader, const HbParsedRow *row);
extern void hb_apply_end(HbLoader *loader);

#endif /* HB_LOADER_H */
