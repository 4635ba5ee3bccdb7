/*
 * insert.h
 *		Adding many rows: buffered, then published in key order.
 *
 * Publishing locks the keys, checks them and stamps the rows.  A few rows go
 * to the log; many are written straight to store files.  Rows are published
 * without being asked before this backend writes to the table in another way,
 * or reads it with a snapshot that would see them.
 *
 * One can take the changes of an UPDATE or DELETE instead of new rows.
 *
 * An inserter belongs to the memory context, resource owner and
 * (sub)transaction that were current when it began.  An ERROR needs no
 * hb_insert_end.
 */
#ifndef HB_INSERT_H
#define HB_INSERT_H

#include "region/table.h"
#include "store/entry.h"
#include "store/version.h"

typedef struct HbInserter HbInserter;

typedef struct HbConflict
{
	HbSlice key;
	const HbCell *existing; /* the row that has the key, if there is one */
	HbCell *proposed;		/* the row being inserted */
	bool unseen;			/* the existing row is too new for the snapshot */
} HbConflict;

/*
 * Called, with no lock held, for a key that is taken, whether by an earlier
 * row of the same inserter or by a committed one; possibly more than once.
 * Raises an error, returns false to skip the row, or returns true to
 * overwrite, having made proposed the row as it is to be.  It must not use the
 * table.
 */
typedef bool (*HbConflictHandler)(HbConflict *conflict, void *arg);

typedef struct HbInsertOptions
{
	CommandId cid;
	TransactionId xid;			   /* invalid: the current one at the first row */
	HbConflictHandler on_conflict; /* NULL, in a subtree: write without looking */
	void *arg;
	const bool *overwritten;	   /* per column, those that get new versions; NULL: all */
	struct SnapshotData *snapshot; /* for HbConflict.unseen; may be NULL */
	bool changes;				   /* for hb_insert_change, with no on_conflict */
	bool dated;					   /* it is given hb_insert_set_time */
	bool past_conflicts;		   /* so does a key that has history but no row */
} HbInsertOptions;

/* hbase.write_buffer, in kB */
extern int hb_write_buffer;

extern HbInserter *hb_insert_begin(const HbTable *table,
								   const HbInsertOptions *options);

/* Stamp the rows and changes that follow so, unless their keys have later stamps. */
extern void hb_insert_set_time(HbInserter *inserter, int64 ts);

/* The key and cells are copied.  The cells' timestamps are ignored. */
extern void hb_insert_row(HbInserter *inserter, HbSlice key, const HbCell *cells);

/* The same in two steps: pack the row's record into the buffer, then add it. */
extern StringInfo hb_insert_buffer(HbInserter *inserter);
extern void hb_insert_packed(HbInserter *inserter);

/* The same for a record that was packed elsewhere. */
extern void hb_insert_record(HbInserter *inserter, HbSlice record);

/*
 * Update the overwritten columns of a row that the snapshot sees, or with NULL
 * cells delete it.  Keys must ascend until the next publishing, which this may do.
 */
extern void hb_insert_change(HbInserter *inserter, HbSlice key, const HbCell *cells);

/*
 * The next key whose change was left out, because the row was no longer as the
 * snapshot sees it.  If it is still there, it was locked instead.  A dated change
 * to a row with a later stamp is left out too.  The key is valid until the
 * inserter next publishes.
 */
extern bool hb_insert_next_stale(HbInserter *inserter, HbSlice *key);

/* A row as hb_cell_scan_retained gave it. */
extern void hb_insert_versions(HbInserter *inserter, HbSlice key,
							   const HbVersion *versions, int nversions);

/* Entries of one key, newest first, to be stored as they are. */
extern void hb_insert_entries(HbInserter *inserter, const HbEntry *entries, int nentries);

/* Publish now.  Returns how many rows were skipped since the last call. */
extern int64 hb_insert_publish(HbInserter *inserter);

/* Publish and free. */
extern void hb_insert_end(HbInserter *inserter);

/* Free, dropping the rows that were not published. */
extern void hb_insert_abandon(HbInserter *inserter);

/*
 * Publish what this backend has buffered for the store with a command ID
 * below cid, InvalidCommandId meaning all.  A NULL store means every one.
 */
extern void hb_insert_publish_pending(Relation store, CommandId cid);

/*
 * Call this before a subtransaction changes any table, of whatever kind.  When
 * one aborts, a streaming subscriber drops all that it was sent since its first
 * change, so the rows that its parents have buffered must be fed before that.
 */
extern void hb_insert_publish_outer(void);

#endif /* HB_INSERT_H */
