/*
 * strip.c
 *		Long values that do not compress, stored row by row.
 */
#include "postgres.h"

#include "store/strip.h"

static inline pg_crc32c
row_checksum(const HbChunk *strip, uint64 start, HbSlice values)
{
	return hb_placed_checksum(values.data, values.len, strip->crc, strip->offset + start);
}

static void
pack_row(const HbVector **columns, int ncolumns, int row, StringInfo out)
{
	for (int i = 0; i < ncolumns; i++)
	{
		bool present = columns[i]->present[row];
		HbSlice value = present ? columns[i]->slices[row] : hb_slice("", 0);
		uint16 len = present ? value.len : HB_STRIP_ABSENT;

		if (out->len + sizeof(len) + value.len >= (size_t) out->maxlen)
			enlargeStringInfo(out, (int) (sizeof(len) + value.len));
		memcpy(out->data + out->len, &len, sizeof(len));
		memcpy(out->data + out->len + sizeof(len), value.data, value.len);
		out->len += (int) (sizeof(len) + value.len);
	}
}

HbChunk
hb_strip_write(HbFileWriter *files, int file, uint32 seed, const HbVector **columns,
			   int ncolumns, int nrows, int64 *ends, StringInfo scratch)
{
	HbChunk strip = {
		.offset = files[file].file.size, .crc = seed, .file = file, .is_strip = true};

	for (int row = 0; row < nrows; row++)
	{
		pg_crc32c crc;

		scratch->len = sizeof(crc);
		pack_row(columns, ncolumns, row, scratch);
		crc = row_checksum(
			&strip, strip.size,
			hb_slice(scratch->data + sizeof(crc), scratch->len - sizeof(crc)));
		memcpy(scratch->data, &crc, sizeof(crc));
		hb_file_write(&files[file], scratch->data, scratch->len);
		strip.size += scratch->len;
		ends[row] = strip.size;
	}
	strip.raw_size = strip.size;
	return strip;
}

/* False if it is damaged. */
static bool
unpack_row(const HbChunk *strip, int64 start, HbSlice row, int ncolumns, HbSlice *values)
{
	const char *head = hb_take_bytes(&row, sizeof(pg_crc32c));
	pg_crc32c crc = row_checksum(strip, start, row);

	if (head == NULL || memcmp(head, &crc, sizeof(crc)) != 0)
		return false;
	for (int i = 0; i < ncolumns; i++)
	{
		uint16 len;

		if ((head = hb_take_bytes(&row, sizeof(len))) == NULL)
			return false;
		memcpy(&len, head, sizeof(len));
		values[i] = hb_slice(NULL, 0);
		if (len == HB_STRIP_ABSENT)
			continue;
		values[i] = hb_slice(hb_take_bytes(&row, len), len);
		if (values[i].data == NULL)
			return false;
	}
	return row.len == 0;
}

void
hb_strip_read(Relation rel, const HbRun *run, const HbChunk *strip, int64 start,
			  const int64 *ends, HbStripRows *rows, StringInfo buffer)
{
	const HbFile *file = &run->files[strip->file];
	int64 stop = ends[rows->count - 1];
	size_t values_size = sizeof(HbSlice) * rows->count * rows->ncolumns;
	HbSlice *values;
	HbSlice rest;

	if (start < 0 || start > stop || stop > strip->size)
		hb_file_corrupted(rel, file, strip->offset, "store file block");
	buffer->len = 0;
	enlargeStringInfo(buffer, (int) (values_size + (stop - start)));
	values = (HbSlice *) buffer->data;
	rest = hb_slice(buffer->data + values_size, stop - start);
	hb_file_read(rel, file, strip->offset + start, buffer->data + values_size, rest.len);

	for (int i = 0; i < rows->count; start = ends[i++])
	{
		uint64 len = (uint64) ends[i] - start;
		const char *row = hb_take_bytes(&rest, len);

		if (row == NULL || !unpack_row(strip, start, hb_slice(row, len), rows->ncolumns,
									   values + i * rows->ncolumns))
			hb_file_corrupted(rel, file, strip->offset + start, "store file block");
	}
	rows->values = values;
}
