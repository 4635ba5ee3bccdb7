/*
 * cursor.h
 *		A position among the keys of one source: a memstore or a run.
 *
 * A cursor stands on a key, and can hand out that key's entries, newest first.
 */
#ifndef HB_CURSOR_H
#define HB_CURSOR_H

#include "store/block.h"
#include "store/expiry.h"
#include "store/memstore.h"

/* What the cursors of one merge have in common. */
typedef struct HbCourse
{
	const HbLayout *layout;
	HbRange range;
	bool backward;
	bool point; /* the range is one key */
	bool eager; /* every entry will be read in full */

	/*
	 * Unless 0, blocks that have wholly expired by then are passed over; but
	 * with a valid horizon, not while their entries may still be locks.
	 */
	int64 now;
	FullTransactionId horizon;
} HbCourse;

typedef struct HbCursor
{
	const HbCourse *course;
	uint64 rank;
	HbSlice key; /* use hb_cursor_key; data is NULL until that is called */

	/* For a memstore */
	const HbMemstore *memstore;
	const HbMemNode **nodes; /* the keys that come next; HB_MEMSTORE_FANOUT of room */
	int nnodes;
	int position;
	const HbMemEntry *newest; /* of the key, when the cursor came to it */
	const HbMemEntry *unread;

	/* For a run */
	const HbRun *run;
	HbBlock *block;
	int blockno;
	int nread; /* entries that the block has handed out */
	int row;
	int low; /* the block's rows that are in the range */
	int high;
	HbExpiry expiry; /* of the block */
	bool reading;	 /* row is at an entry that was handed out */
} HbCursor;

/* Go to the first key of the course; false if there is none. */
extern bool hb_cursor_start(HbCursor *cursor);

/* Go past this key, or past the span of count keys; false at the end. */
extern bool hb_cursor_advance(HbCursor *cursor, int count);

/* Go forward to the last row of a later block of the run, which is all in the range. */
extern void hb_cursor_leap(HbCursor *cursor, int blockno);

/* Valid until the cursor moves or hands out an entry. */
extern HbSlice hb_cursor_key(HbCursor *cursor);

/* That of any row in a run's open block.  It invalidates the result of either. */
extern HbSlice hb_cursor_key_of(HbCursor *cursor, int row);

/* Does the key have an entry that was not handed out yet? */
extern bool hb_cursor_has_entry(HbCursor *cursor);

/* Hand it out, all but its key.  Valid until the next call. */
extern void hb_cursor_entry(HbCursor *cursor, const bool *wanted, HbEntry *entry);

/* What a key's entries in one source do to the row that older sources have. */
typedef enum HbUpdates
{
	HB_UPDATES_CELLS, /* set some of its cells, at most: so there is such a row */
	HB_UPDATES_ROW,	  /* set some or all of them, if there is */
	HB_UPDATES_NOT	  /* anything else */
} HbUpdates;

/* Before any is handed out.  Unless it is HB_UPDATES_NOT, they can be read twice. */
extern HbUpdates hb_cursor_updates(HbCursor *cursor);
extern void hb_cursor_reread(HbCursor *cursor);

/*
 * How many keys, from this one on, come before limit (NULL for none), are in
 * this block, and each have a put as their only entry here.
 */
extern int hb_cursor_span(HbCursor *cursor, const HbSlice *limit);

#endif /* HB_CURSOR_H */
