/*
 * revision.h
 *		New runs, and the runs that they replace.
 *
 * Flush, compaction, vacuum and bulk loads all write their entries into a
 * revision, range by range, and then apply it to whatever the manifest has
 * become.  Until then it is invisible, and ending it abandons the files.
 */
#ifndef HB_REVISION_H
#define HB_REVISION_H

#include "nodes/bitmapset.h"
#include "region/manifest.h"
#include "store/record.h"

/* Stands for hb_edit_free_rank. */
#define HB_RANK_NEWEST PG_UINT64_MAX

typedef struct HbRevision HbRevision;

/* Entries will have the columns of this layout. */
extern HbRevision *hb_revision_begin(const HbTable *table, const HbLayout *layout);

/*
 * What is added next lies in this range, which is or was a region's, and
 * replaces these runs there.  Ranges must not descend.  If it outgrows
 * max_filesize, it becomes several runs and the region is split between them.
 */
extern void hb_revision_begin_range(HbRevision *revision, const HbRange *range,
									List *inputs, uint64 rank);
extern void hb_revision_add(HbRevision *revision, const HbEntry *entry);
extern void hb_revision_add_record(HbRevision *revision, HbSlice record,
								   const HbStamp *stamp);
extern void hb_revision_finish_range(HbRevision *revision);

/*
 * Large values are normally shared with the inputs.  From the next range on,
 * which must have one input, rewrite those in its files of these numbers.
 */
extern void hb_revision_move_blobs(HbRevision *revision, const Bitmapset *numbers);

/* All that is added comes from this segment, which the edit is going to drop. */
extern void hb_revision_flushes(HbRevision *revision, const HbSegment *segment);

/* The new runs are a bulk load's, which should not flood shared buffers. */
extern void hb_revision_loads(HbRevision *revision);

/* Count a run's transaction IDs before oldest_xid as frozen, in this range. */
extern void hb_revision_freeze(HbRevision *revision, const HbRange *range,
							   const HbRun *run, FullTransactionId oldest_xid);

/* Snapshots that do not see this transaction cannot read the new runs. */
extern void hb_revision_note_frozen(HbRevision *revision, TransactionId xid);

extern bool hb_revision_is_empty(const HbRevision *revision);
extern uint64 hb_revision_bytes(const HbRevision *revision);

/* The new run between whose first and last keys this one lies, or NULL. */
extern const HbRun *hb_revision_find_run(const HbRevision *revision, HbSlice key);

/* A range that holds all new keys.  There must be some. */
extern HbRange hb_revision_bounds(const HbRevision *revision);

/* Add the new entries to their regions' traffic.  Call it after staging. */
extern void hb_revision_count_writes(const HbRevision *revision, uint64 store);

extern void hb_revision_stage(HbRevision *revision, HbEdit *edit);
extern void hb_revision_end(HbRevision *revision);

/* Free the space that earlier edits left behind, as far as readers allow. */
extern void hb_reclaim(const HbTable *table);

#endif /* HB_REVISION_H */
