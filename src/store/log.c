/*
 * log.c
 *		The log: batches of records, in order of arrival.
 */
#include "postgres.h"

#include "pages/tail.h"
#include "store/log.h"
#include "utils/timestamp.h"

#define READ_AHEAD 65536

void
hb_log_open(HbLogReader *reader, Relation rel, const HbSegment *segment, uint64 offset)
{
	reader->rel = rel;
	reader->file = hb_segment_file(segment);
	reader->end = reader->batch_end = reader->buffered = offset;
	initStringInfo(&reader->buffer);
}

void
hb_log_close(HbLogReader *reader)
{
	pfree(reader->buffer.data);
}

/* The next len bytes. */
static const char *
peek(HbLogReader *reader, uint64 len)
{
	StringInfo buffer = &reader->buffer;
	uint64 left = reader->file.size - reader->end;

	if (len > left)
		hb_file_corrupted(reader->rel, &reader->file, reader->end, "log batch");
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
batch_checksum(const char *batch, uint32 size)
{
	return hb_checksum(batch + sizeof(pg_crc32c), size - sizeof(pg_crc32c));
}

bool
hb_log_next(HbLogReader *reader)
{
	if (reader->end == reader->batch_end)
	{
		HbLogHeader header;

		if (reader->end >= reader->file.size)
			return false;
		memcpy(&header, peek(reader, sizeof(header)), sizeof(header));
		if (header.size <= sizeof(header) ||
			header.crc != batch_checksum(peek(reader, header.size), header.size))
			hb_file_corrupted(reader->rel, &reader->file, reader->end, "log batch");
		reader->stamp = header.stamp;
		reader->batch_end = reader->end + header.size;
		reader->end += sizeof(header);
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
	HbLogHeader *header = (HbLogHeader *) batch->data;

	header->size = batch->len;
	header->stamp = stamp;
	header->stamp.ts = Max(stamp.ts, meta->clock + 1);
	header->crc = batch_checksum(batch->data, batch->len);
	hb_tail_append(rel, meta, batch->data, batch->len, stamp.xid, header->stamp.ts);
}
