/*
 * edit.h
 *		Replacing a store's manifest, atomically.
 *
 * Begin, set the options, stage, commit, end.  Leaving out the staging keeps
 * the manifest; leaving out the commit changes nothing.  HB_LOCK_EDIT is held
 * throughout, so only the end of the log moves meanwhile.
 */
#ifndef HB_EDIT_H
#define HB_EDIT_H

#include "pages/lease.h"
#include "pages/wal.h"

typedef struct HbEdit
{
	Relation rel;
	HbMeta meta;		   /* as it was at the start */
	HbManifestImage image; /* likewise; its body is empty in a new store */

	/* Options */
	bool drop_segment; /* the oldest one, which is sealed, has been flushed */
	bool new_segment;  /* seal the tail and start another */
	int64 clock;	   /* move the clock at least this far */
	TransactionId oldest_file_xid;
	int32 depth;
	HbRecoveryConflict conflict; /* the caller sets frozen_xid */

	/* The staged manifest */
	HbExtent extent;
	uint64 size;
	uint64 id;
	pg_crc32c crc;
} HbEdit;

/* Also gives a subtree that was never written to its metapage. */
extern void hb_edit_begin(HbEdit *edit, HbTree tree);

/* With new_segment, this rank is above all older sources and below the tail. */
static inline uint64
hb_edit_free_rank(const HbEdit *edit)
{
	return hb_meta_tail(&edit->meta)->rank + 1;
}

/* Would staging free any extent that earlier edits left, or bring that nearer? */
extern bool hb_edit_can_reclaim(const HbEdit *edit);

/* Write the new manifest.  live is every extent that the body refers to. */
extern void hb_edit_stage(HbEdit *edit, const StringInfoData *body,
						  HbExtent *live, int nlive);

/* With new_segment, the caller holds the tail lock. */
extern void hb_edit_commit(HbEdit *edit);

extern void hb_edit_end(HbEdit *edit);

/*
 * Free all trees but the main one and those listed.  Nobody may be able to
 * read them again, here or on a standby.
 */
extern void hb_drop_trees(Relation rel, const uint64 *keep, int nkeep);

#endif /* HB_EDIT_H */
