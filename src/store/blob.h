/*
 * blob.h
 *		Large values, which are kept out of the blocks: HBase's MOB.
 *
 * A blob file is chunks end to end, one per value, of one family and one date
 * partition.  A run lists the blob files that it refers to after its own
 * files, and several runs may list the same one, so it lives exactly as long
 * as one of them does.  One that was a segment of the log has other bytes between
 * its chunks: see adopt.c.
 *
 * In a vector that has such values, each value starts with an HbValueForm
 * byte.  The value itself follows, or an HbBlobValue.
 */
#ifndef HB_BLOB_H
#define HB_BLOB_H

#include "nodes/bitmapset.h"
#include "pages/space.h"
#include "store/run.h"

/* These values are stored. */
typedef enum HbValueForm
{
	HB_VALUE_INLINE,
	HB_VALUE_BLOB
} HbValueForm;

typedef struct HbBlobValue
{
	HbChunk chunk;
	int64 rank; /* so that an index is built without reading the value */
} HbBlobValue;

/* The bytes of a cell that is a reference.  The run must stay pinned. */
typedef struct HbBlobReference
{
	Relation rel;
	const HbRun *run;
	HbBlobValue value;
} HbBlobReference;

/* The blob files of a run that is being written. */
typedef struct HbBlobWriter HbBlobWriter;

/* The values of the files in moving, by their numbers, are to be rewritten. */
extern HbBlobWriter *hb_blob_writer_begin(Relation rel, const HbLayout *layout,
										  HbClaim *claim, const Bitmapset *moving);

/* Store the cell's value, or if it is a reference, share it where possible. */
extern HbBlobValue hb_blob_writer_add(HbBlobWriter *writer, int column, const HbCell *cell);

/* Append the blob files to the run's. */
extern void hb_blob_writer_finish(HbBlobWriter *writer, HbRun *run);

/* Days count from 2000-01-01 UTC. */
extern int32 hb_blob_day(int64 ts);

/* The first day of the partition that a day now belongs to. */
extern int32 hb_blob_partition(HbMobPolicy policy, int32 day);

static inline uint32
hb_max_small_value(const HbLayout *layout, int column)
{
	const HbFamily *family = &layout->families[layout->columns[column].family];

	return family->is_mob ? (uint32) family->mob_threshold : PG_UINT32_MAX;
}

static inline bool
hb_value_is_large(const HbLayout *layout, int column, HbSlice bytes)
{
	return bytes.len > hb_max_small_value(layout, column);
}

/* No two live blob files start in the same page. */
static inline BlockNumber
hb_blob_identity(const HbFile *file)
{
	return file->extents[0].start;
}

#endif /* HB_BLOB_H */
