/*
 * grouphash.h
 *		Number the distinct combinations of some operands' values.
 */
#ifndef HB_GROUPHASH_H
#define HB_GROUPHASH_H

#include "fdw/operand.h"

typedef struct HbGroupHash HbGroupHash;

/* The tables are built in the given context. */
extern HbGroupHash *hb_group_hash_create(HbOperand **keys, int nkeys,
										 MemoryContext context);

/* Start empty.  To be called first, and whenever the context has been reset. */
extern void hb_group_hash_start(HbGroupHash *hash);

/*
 * Set each selected row's group, and return how many groups there now are.  They
 * are numbered in the order of their first rows.  Reads those keys that are not
 * plain columns.
 */
extern uint32 hb_group_hash_assign(HbGroupHash *hash, const HbSelection *selection,
								   uint32 *group_of_row);

#endif /* HB_GROUPHASH_H */
