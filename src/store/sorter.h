/*
 * sorter.h
 *		Sorting rows by key, in memory and on temporary files.
 *
 * tuplesort cannot do this job: many sorters share one budget, so their owner
 * says when each spills.
 */
#ifndef HB_SORTER_H
#define HB_SORTER_H

#include "store/record.h"

typedef struct HbSorter HbSorter;

/* It uses the current memory context and resource owner throughout. */
extern HbSorter *hb_sorter_create(void);

/* A row is one or more records of one key.  It is copied. */
extern void hb_sorter_add(HbSorter *sorter, HbSlice row);

/* The memory that spilling would free. */
extern size_t hb_sorter_memory(const HbSorter *sorter);

/* The size of all rows added. */
extern uint64 hb_sorter_bytes(const HbSorter *sorter);

/*
 * With keep, that memory stays for the rows to come, which spares the kernel
 * from clearing it again.  It then counts only as it is used.
 */
extern void hb_sorter_spill(HbSorter *sorter, bool keep);
extern bool hb_sorter_keeps_memory(const HbSorter *sorter);

/* Start reading, or start again.  No rows may be added until a reset. */
extern void hb_sorter_rewind(HbSorter *sorter);

/*
 * Rows come by key, and those of one key in the order they were added.  Each is
 * valid until the next call, and has NULL data at the end.  *more tells whether
 * the next has the same key.
 */
extern HbSlice hb_sorter_next(HbSorter *sorter, bool *more);

/* Forget all rows, and close the temporary file. */
extern void hb_sorter_reset(HbSorter *sorter);

#endif /* HB_SORTER_H */
