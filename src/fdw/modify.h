/*
 * modify.h
 *		The wrapper's write side: INSERT, COPY, UPDATE, DELETE, TRUNCATE and
 *		row locks.
 */
#ifndef HB_MODIFY_H
#define HB_MODIFY_H

#include "foreign/fdwapi.h"

/* Fill in the callbacks that write and lock. */
extern void hb_modify_routines(FdwRoutine *routine);

/* Install the planner hooks that writes need; for _PG_init. */
extern void hb_modify_init(void);

#endif /* HB_MODIFY_H */
