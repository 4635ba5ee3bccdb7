/*
 * log.h
 *		The log: batches of records, in order of arrival.
 *
 * A batch is an HbLogHeader and records of one command.
 */
#ifndef HB_LOG_H
#define HB_LOG_H

#include "pages/meta.h"
#include "store/record.h"

typedef struct HbLogHeader
{
	pg_crc32c crc; /* of the rest of the batch, and its place */
	uint32 size;   /* with this header */
	HbStamp stamp;
} HbLogHeader;

typedef struct HbLogReader
{
	/* The record that was read last; valid until the next call. */
	const char *record;
	HbStamp stamp;
	uint64 end;		  /* the offset after it */
	uint64 batch_end; /* the offset after its batch */

	bool stop_at_damage; /* set by the caller: with a warning, not an error */

	Relation rel;
	uint64 segment_id;
	HbFile file;
	StringInfoData buffer; /* holds the bytes from offset buffered on */
	uint64 buffered;
} HbLogReader;

/* Read from an offset between two batches.  The segment must stay valid. */
extern void hb_log_open(HbLogReader *reader, Relation rel, const HbSegment *segment,
						uint64 offset);
extern bool hb_log_next(HbLogReader *reader);
extern void hb_log_close(HbLogReader *reader);

/* Empty the buffer, leaving room for a header.  Then pack records into it. */
extern void hb_log_start_batch(StringInfo batch);

/* The next timestamp: the time, but later than any that was given out. */
extern int64 hb_log_next_timestamp(const HbMeta *meta);

/* Needs the tail lock, and room.  The stamp is moved past the clock if need be. */
extern void hb_log_append(Relation rel, const HbMeta *meta, StringInfo batch,
						  HbStamp stamp);

#endif /* HB_LOG_H */
