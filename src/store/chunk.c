/*
 * chunk.c
 *		Compressing and checksumming the pieces of a store file.
 *
 * The checksum covers the stored bytes, so a decompressor never sees damage.
 */
#include "postgres.h"

#include <lz4.h>
#include <zstd.h>

#include "store/chunk.h"
#include "utils/memutils.h"

/* Smaller chunks are not worth a try. */
#define MIN_COMPRESSED 64

/*
 * Reading one row of a compressed vector means decompressing all of it.  LZ4
 * is chosen for speed and has to save a quarter; zstd is chosen for size.
 */
size_t
hb_chunk_compress(HbSlice raw, HbCompression compression, StringInfo out)
{
	static ZSTD_CCtx *zstd;
	size_t limit = raw.len - raw.len / (compression == HB_COMPRESSION_LZ4 ? 4 : 32);
	size_t size;

	if (compression == HB_COMPRESSION_NONE || raw.len < MIN_COMPRESSED)
		return 0;
	resetStringInfo(out);
	enlargeStringInfo(out, (int) limit);
	if (compression == HB_COMPRESSION_LZ4)
		return LZ4_compress_default(raw.data, out->data, (int) raw.len, (int) limit);

	if (zstd == NULL && (zstd = ZSTD_createCCtx()) == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	size =
		ZSTD_compressCCtx(zstd, out->data, limit, raw.data, raw.len, ZSTD_CLEVEL_DEFAULT);
	return ZSTD_isError(size) ? 0 : size;
}

static bool
decompress(const HbChunk *chunk, const char *stored, char *dest)
{
	static ZSTD_DCtx *zstd;

	if (chunk->compression == HB_COMPRESSION_LZ4)
		return LZ4_decompress_safe(stored, dest, (int) chunk->size,
								   (int) chunk->raw_size) == (int) chunk->raw_size;

	if (zstd == NULL && (zstd = ZSTD_createDCtx()) == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	return ZSTD_decompressDCtx(zstd, dest, chunk->raw_size, stored, chunk->size) ==
		   chunk->raw_size;
}

HbChunk
hb_chunk_write(HbFileWriter *files, int file, HbSlice raw, HbCompression compression,
			   StringInfo scratch)
{
	size_t compressed = hb_chunk_compress(raw, compression, scratch);
	HbSlice stored = compressed > 0 ? hb_slice(scratch->data, compressed) : raw;
	HbChunk chunk = {
		.offset = files[file].file.size,
		.size = stored.len,
		.raw_size = raw.len,
		.crc = hb_checksum(stored.data, stored.len),
		.file = file,
		.compression = compressed > 0 ? compression : HB_COMPRESSION_NONE,
	};

	hb_file_write(&files[file], stored.data, stored.len);
	return chunk;
}

bool
hb_chunk_is_sound(const HbRun *run, const HbChunk *chunk)
{
	return chunk->file < hb_run_all_files(run) &&
		   chunk->offset <= run->files[chunk->file].size &&
		   chunk->size <= run->files[chunk->file].size - chunk->offset &&
		   Max(chunk->size, chunk->raw_size) <= MaxAllocSize &&
		   (chunk->compression == HB_COMPRESSION_NONE ?
				chunk->raw_size == chunk->size :
				chunk->compression <= HB_COMPRESSION_ZSTD);
}

void
hb_chunk_unpack(Relation rel, const HbRun *run, const HbChunk *chunk, const char *stored,
				char *dest)
{
	if (hb_checksum(stored, chunk->size) != chunk->crc ||
		(stored != dest && !decompress(chunk, stored, dest)))
		hb_file_corrupted(rel, &run->files[chunk->file], chunk->offset, "store file block");
}

void
hb_chunk_read(Relation rel, const HbRun *run, const HbChunk *chunk, char *dest)
{
	const HbFile *file = &run->files[chunk->file];
	char *stored = chunk->compression == HB_COMPRESSION_NONE ? dest : palloc(chunk->size);

	hb_file_read(rel, file, chunk->offset, stored, chunk->size);
	hb_chunk_unpack(rel, run, chunk, stored, dest);
	if (stored != dest)
		pfree(stored);
}
