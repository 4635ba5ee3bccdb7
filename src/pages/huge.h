/*
 * huge.h
 *		One area of shared memory that gets transparent huge pages as it fills.
 */
#ifndef HB_HUGE_H
#define HB_HUGE_H

/*
 * At each start of the server, given an untouched area of the main shared memory.
 * Returns the memory to use in its place, which may be the same and is not zeroed.
 */
extern void *hb_huge_replace(void *area, Size size);

/* The area is in use up to here.  Callers take turns. */
extern void hb_huge_note_use(const void *end);

/* For one background process, whenever its latch is set. */
extern void hb_huge_advance(void);

#endif /* HB_HUGE_H */
