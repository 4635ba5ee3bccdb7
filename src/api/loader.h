/*
 * loader.h
 *		The state of inserting into a store, for load.c and apply.c alone.
 */
#ifndef HB_LOADER_H
#define HB_LOADER_H

#include "api/constraints.h"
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
	HbConstraints *constraints; /* NULL if the table has none */
} HbLoader;

/* apply.c */

/* Write a row's changes.  Some may stay buffered until hb_apply_end. */
extern void hb_apply(HbLoader *loader, const HbParsedRow *row);
extern void hb_apply_end(HbLoader *loader);

#endif /* HB_LOADER_H */
