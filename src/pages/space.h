/*
 * space.h
 *		Handing out pages, and writing new files on them.
 *
 * Free space is not recorded anywhere: it is whatever the metapage, the
 * manifest and the claims in shared memory do not cover.  So neither an error
 * nor a crash can leak any.
 */
#ifndef HB_SPACE_H
#define HB_SPACE_H

#include "pages/meta.h"

/* The pages that one job has claimed for files that are not yet published. */
typedef struct HbClaim HbClaim;

typedef struct HbFileWriter
{
	HbClaim *claim;
	HbFile file;
	BlockNumber npages; /* in the file's extents, written or not */
	char *page;			/* payload of the page that is being filled */
} HbFileWriter;

/* By first page, for qsort. */
extern int hb_compare_extents(const void *a, const void *b);

/*
 * The lowest free extent of at least min pages, cut to at most max.  It stays
 * free only while the caller holds HB_LOCK_EDIT.
 */
extern HbExtent hb_space_find(Relation rel, BlockNumber min, BlockNumber max);

/* The first page after all that are in use. */
extern BlockNumber hb_space_end(Relation rel);

/* How many pages are in use.  Takes HB_LOCK_EDIT. */
extern BlockNumber hb_space_used(Relation rel);

/* End a claim after publishing its files, or to abandon them. */
extern HbClaim *hb_claim_begin(Relation rel);
extern void hb_claim_end(HbClaim *claim);

/* Its files are no likelier to be read than what they would evict from shared buffers. */
extern void hb_claim_spare_buffers(HbClaim *claim);

/* Give up the pages that no file has taken, so that the manifest can have them. */
extern void hb_claim_trim(HbClaim *claim);

extern void hb_file_begin(HbFileWriter *writer, HbClaim *claim);
extern void hb_file_write(HbFileWriter *writer, const void *data, size_t len);
extern HbFile hb_file_finish(HbFileWriter *writer);

extern void hb_space_init(void);

#endif /* HB_SPACE_H */
