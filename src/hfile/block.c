/*
 * block.c
 *		The blocks of an HFile, and their checksums.
 *
 * A block is a header, its contents as they are stored, and a checksum for each
 * so many bytes of those two.  The header is:
 *
 *	8	magic, which tells the kind
 *	4	the size of all that follows the header
 *	4	the size of the contents when they are decompressed
 *	8	the offset of the previous block of its kind
 *	1	the type of checksum				(these three from minor version 1)
 *	4	the bytes that one checksum covers
 *	4	the size of the header and the stored contents
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include <zlib.h>

#include "hfile/reader.h"
#include "port/pg_crc32c.h"

#define HEADER_WITHOUT_CHECKSUMS 24

typedef enum ChecksumType
{
	CHECKSUM_NULL,
	CHECKSUM_CRC32,
	CHECKSUM_CRC32C
} ChecksumType;

bool
hb_hfile_fail(HbHFile *file, HbHFileFault fault, const char *hint, const char *format, ...)
{
	va_list args;

	if (file->problem.fault != HB_HFILE_SOUND)
		return false;
	file->problem.fault = fault;
	file->problem.hint = hint;
	va_start(args, format);
	vsnprintf(file->problem.detail, sizeof(file->problem.detail), format, args);
	va_end(args);
	return false;
}

char *
hb_hfile_reserve(HbHFileBuffer *buffer, uint32 size)
{
	if (size > buffer->size)
	{
		/* Blocks differ a little in size. */
		buffer->size = size + size / 8;
		buffer->data = repalloc(buffer->data, buffer->size);
	}
	return buffer->data;
}

/* Any trailer is longer than a header, so there is that much to fetch. */
void
hb_hfile_seek(HbHFile *file, uint64 offset)
{
	file->position = offset;
	file->fetch(file->arg, offset, file->header, sizeof(file->header));
}

static uint32
checksum(ChecksumType type, HbSlice bytes)
{
	pg_crc32c crc;

	if (type == CHECKSUM_CRC32)
		return (uint32) crc32(0, (const Bytef *) bytes.data, bytes.len);
	INIT_CRC32C(crc);
	COMP_CRC32C(crc, bytes.data, bytes.len);
	FIN_CRC32C(crc);
	return crc;
}

/* Given the header's last three fields, take the checksums off the block. */
static bool
verify_checksums(HbInput *fields, HbSlice *block)
{
	uint64 type = hb_input_number(fields, 1);
	uint64 stride = hb_input_number(fields, 4);
	HbInput sums = hb_input(*block);
	HbInput covered;

	*block = hb_input_bytes(&sums, hb_input_number(fields, 4));
	if (block->len < HB_HFILE_BLOCK_HEADER)
		return false;
	if (type == CHECKSUM_NULL)
		return true;
	if (type > CHECKSUM_CRC32C || stride == 0)
		return false;

	for (covered = hb_input(*block); hb_input_left(&covered) > 0;)
	{
		HbSlice chunk = hb_input_bytes(&covered, Min(stride, hb_input_left(&covered)));

		if (hb_input_number(&sums, 4) != checksum((ChecksumType) type, chunk) || sums.bad)
			return false;
	}
	return true;
}

bool
hb_hfile_read_block(HbHFile *file, uint64 limit, HbHFileBlock *block)
{
	uint32 header_len =
		file->has_checksums ? HB_HFILE_BLOCK_HEADER : HEADER_WITHOUT_CHECKSUMS;
	HbInput fields = hb_input(hb_slice(file->header + 8, header_len - 8));
	uint64 offset = file->position;
	uint64 len = header_len + hb_input_number(&fields, 4);
	HbSlice whole;
	char *data;

	block->unpacked_len = (uint32) hb_input_number(&fields, 4);
	(void) hb_input_number(&fields, 8);
	if (len > limit - offset)
		return hb_hfile_fail(file, HB_HFILE_DAMAGED, NULL,
							 "The block at offset %llu has a wrong size.",
							 (unsigned long long) offset);
	if (len > HB_HFILE_MAX_BLOCK)
		return hb_hfile_fail(file, HB_HFILE_TOO_LARGE, NULL,
							 "The block at offset %llu has more than %d bytes.",
							 (unsigned long long) offset, HB_HFILE_MAX_BLOCK);

	/* The next header comes along, which saves a read. */
	data = hb_hfile_reserve(&file->stored, (uint32) len + sizeof(file->header));
	file->fetch(file->arg, offset, data, (uint32) len + sizeof(file->header));
	whole = hb_slice(data, len);
	if (file->has_checksums && !verify_checksums(&fields, &whole))
		return hb_hfile_fail(file, HB_HFILE_DAMAGED, NULL,
							 "The block at offset %llu has a wrong checksum.",
							 (unsigned long long) offset);
	memcpy(file->header, data + len, sizeof(file->header));
	file->position += len;

	block->magic = hb_slice(data, 8);
	block->stored = hb_slice(data + header_len, whole.len - header_len);
	return true;
}
