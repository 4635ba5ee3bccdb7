/*
 * codec.c
 *		Decompressing the blocks of an HFile.
 *
 * GZ is a gzip stream.  Snappy and LZ4 come in Hadoop's framing: groups, each
 * with its decompressed size and then chunks, each with its compressed size.
 * ZSTD has that framing from HBase's own codecs, and none from Hadoop's.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "hfile/reader.h"

#define RECOMPRESS_HINT "In HBase, change the family's COMPRESSION and run major_compact."

/* These return the decompressed size, or a negative number. */
typedef int64 (*Decompressor)(HbSlice chunk, char *out, uint32 room);

static int64
from_gzip(HbSlice chunk, char *out, uint32 room)
{
	z_stream stream = {.next_in = (Bytef *) chunk.data,
					   .avail_in = chunk.len,
					   .next_out = (Bytef *) out,
					   .avail_out = room};
	int status;

	/* Adding 16 asks for the gzip wrapper. */
	if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
		return -1;
	status = inflate(&stream, Z_FINISH);
	inflateEnd(&stream);
	return status == Z_STREAM_END ? (int64) stream.total_out : -1;
}

static int64
from_snappy(HbSlice chunk, char *out, uint32 room)
{
	size_t len = room;

	if (snappy_uncompress(chunk.data, chunk.len, out, &len) != SNAPPY_OK)
		return -1;
	return (int64) len;
}

static int64
from_lz4(HbSlice chunk, char *out, uint32 room)
{
	return LZ4_decompress_safe(chunk.data, out, (int) chunk.len, (int) room);
}

static int64
from_zstd(HbSlice chunk, char *out, uint32 room)
{
	size_t len = ZSTD_decompress(out, room, chunk.data, chunk.len);

	return ZSTD_isError(len) ? -1 : (int64) len;
}

/* An empty group may follow the last. */
static int64
from_frames(Decompressor decompress, HbSlice stored, char *out, uint32 room)
{
	HbInput in = hb_input(stored);
	uint64 done = 0;

	while (done < room)
	{
		uint64 group_end = done + hb_input_number(&in, 4);

		if (in.bad || group_end > room)
			return -1;
		while (done < group_end)
		{
			HbSlice chunk = hb_input_bytes(&in, hb_input_number(&in, 4));
			int64 len = decompress(chunk, out + done, (uint32) (group_end - done));

			if (in.bad || len < 0)
				return -1;
			done += len;
		}
	}
	return room;
}

static int64
unpack_zstd(HbHFile *file, HbSlice stored, char *out, uint32 room)
{
	HbInput in = hb_input(stored);
	HbSlice frame = stored;

	/* As the size of a group, the magic number would be too large. */
	bool framed = pg_bswap32((uint32) hb_input_number(&in, 4)) != ZSTD_MAGICNUMBER;

	if (framed)
		frame = hb_input_bytes(&in, hb_input_number(&in, 4));
	if (ZSTD_getDictID_fromFrame(frame.data, frame.len) != 0)
	{
		hb_hfile_fail(file, HB_HFILE_UNSUPPORTED, RECOMPRESS_HINT,
					  "It is compressed with a ZSTD dictionary.");
		return -1;
	}
	return framed ? from_frames(from_zstd, stored, out, room) :
					from_zstd(stored, out, room);
}

static int64
decompress(HbHFile *file, HbSlice stored, char *out, uint32 room)
{
	switch (file->codec)
	{
		case HB_HFILE_GZ:
			return from_gzip(stored, out, room);
		case HB_HFILE_SNAPPY:
			return from_frames(from_snappy, stored, out, room);
		case HB_HFILE_LZ4:
			return from_frames(from_lz4, stored, out, room);
		default:
			return unpack_zstd(file, stored, out, room);
	}
}

bool
hb_hfile_unpack(HbHFile *file, const HbHFileBlock *block, HbSlice *contents)
{
	int64 len = block->stored.len;

	if (block->unpacked_len > HB_HFILE_MAX_BLOCK)
		return hb_hfile_fail(file, HB_HFILE_TOO_LARGE, NULL,
							 "The block before offset %llu decompresses to more than %d bytes.",
							 (unsigned long long) file->position, HB_HFILE_MAX_BLOCK);
	*contents = block->stored;
	if (file->codec != HB_HFILE_UNCOMPRESSED)
	{
		char *out = hb_hfile_reserve(&file->unpacked, block->unpacked_len);

		len = decompress(file, block->stored, out, block->unpacked_len);
		*contents = hb_slice(out, block->unpacked_len);
	}
	return len == block->unpacked_len ||
		   hb_hfile_fail(file, HB_HFILE_DAMAGED, NULL,
						 "The block before offset %llu does not decompress to its size.",
						 (unsigned long long) file->position);
}

bool
hb_hfile_set_codec(HbHFile *file, uint64 code)
{
	static const char *const unsupported[] = {
		[HB_HFILE_LZO] = "LZO",
		[HB_HFILE_BZIP2] = "BZIP2",
		[HB_HFILE_LZMA] = "LZMA",
	};

	if (code >= lengthof(unsupported) || unsupported[code] != NULL)
		return hb_hfile_fail(file, HB_HFILE_UNSUPPORTED, RECOMPRESS_HINT,
							 "It is compressed with %s.",
							 code < lengthof(unsupported) ? unsupported[code] :
															"an unknown codec");
	file->codec = (HbHFileCodec) code;
	return true;
}
