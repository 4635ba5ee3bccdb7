/*
 * log.c
 *		The log: batches of records, in order of arrival.
 */
#include "postgres.h"

#include "pages/tail.h"
#include "store/log.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#define READ_AHEAD 65536

void
hb_log_open(HbLogReader *reader, Relation rel, const HbSegment *segment, uint64 offset)
{
	reader->stop_at_damage = false;
	reader->rel = rel;
	reader->segment_id = segment->id;
	reader->file = hb_segment_file(segment);
	reader->end = reader->batch_end = reader->buffered = offset;
	initStringInfo(&reader->buffer);
}

void
hb_log_close(HbLogReader *reader)
{
	pfree(reader->buffer.data);
}

/* The next len bytes; NULL if there are not so many. */
static const char *
peek(HbLogReader *reader, uint64 len)
{
	StringInfo buffer = &reader->buffer;
	uint64 left = reader->file.size - reader->end;

	if (len > left || len >= MaxAllocSize)
		return NULL;
	if (reader->end + len > reader->buffered + buffer->len)
	{
		len = Max(len, Min(left, READ_AHEAD));
		resetStringInfo(buffer);
		enlargeStringInfo(buffer, (int) len);
		hb_file_read(reader->rel, &reader->file, reader->end, buffer->data, len);
		buffer->len = (int) len;
		reader->buffered = reader->end;
	}
	return buffer->data + (reader->end - reader->buffered);
}

static pg_crc32c
batch_checksum(const char *batch, uint32 size, uint64 segment_id, uint64 offset)
{
	return hb_placed_checksum(batch + sizeof(pg_crc32c), size - sizeof(pg_crc32c),
							  segment_id, offset);
}

/* False if the next batch is damaged. */
static bool
enter_batch(HbLogReader *reader)
{
	const char *batch = peek(reader, sizeof(HbLogHeader));
	HbLogHeader header;

	if (batch == NULL)
		return false;
	memcpy(&header, batch, sizeof(header));
	if (header.size <= sizeof(header) || (batch = peek(reader, header.size)) == NULL ||
		header.crc !=
			batch_checksum(batch, header.size, reader->segment_id, reader->end) ||
		!hb_records_are_sound(
			hb_slice(batch + sizeof(header), header.size - sizeof(header))))
		return false;
	reader->stamp = header.stamp;
	reader->batch_end = reader->end + header.size;
	reader->end += sizeof(header);
	return true;
}

static void
report_damage(const HbLogReader *reader)
{
	if (!reader->stop_at_damage)
		hb_file_corrupted(reader->rel, &reader->file, reader->end, "log batch");
	ereport(WARNING,
			errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("skipping " UINT64_FORMAT " bytes of the log of relation \"%s\"",
				   reader->file.size - reader->end, RelationGetRelationName(reader->rel)),
			errdetail("The damage starts in page %u. The writes from there on are lost.",
					  hb_file_block(&reader->file, reader->end)));
}

bool
hb_log_next(HbLogReader *reader)
{
	if (reader->end >= reader->file.size)
		return false;
	if (reader->end == reader->batch_end && !enter_batch(reader))
	{
		report_damage(reader);
		return false;
	}
	reader->record = reader->buffer.data + (reader->end - reader->buffered);
	reader->end += hb_record_size(reader->record);
	return true;
}

void
hb_log_start_batch(StringInfo batch)
{
	resetStringInfo(batch);
	appendStringInfoSpaces(batch, sizeof(HbLogHeader));
}

int64
hb_log_next_timestamp(const HbMeta *meta)
{
	TimestampTz now = GetCurrentTimestamp();

	return Max(now, meta->clock + 1);
}

void
hb_log_append(Relation rel, const HbMeta *meta, StringInfo batch,
			  HbStamp stamp)
{
	const HbSegment *tail = hb_meta_tail(meta);
	HbLogHeader *header = (HbLogHeader *) batch->data;

	header->size = batch->len;
	header->stamp = stamp;
	header->stamp.ts = Max(stamp.ts, meta->clock + 1);
	header->crc = batch_checksum(batch->data, batch->len, tail->id, tail->size);
	hb_tail_append(rel, meta, batch->data, batch->len, stamp.xid, header->stamp.ts);
}
