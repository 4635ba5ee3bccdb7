/*
 * reader.h
 *		The inside of an HbHFile, for this folder alone.
 *
 * A file is, with all numbers big-endian:
 *
 *	blocks of cells, among blocks of the index and of bloom filters
 *	the "load-on-open" blocks, of which the file info says how cells are written
 *	the trailer, which says where those start and how blocks are compressed
 */
#ifndef HB_HFILE_READER_H
#define HB_HFILE_READER_H

#include "hfile/hfile.h"
#include "hfile/input.h"

/* HBase's codes */
typedef enum HbHFileCodec
{
	HB_HFILE_LZO,
	HB_HFILE_GZ,
	HB_HFILE_UNCOMPRESSED,
	HB_HFILE_SNAPPY,
	HB_HFILE_LZ4,
	HB_HFILE_BZIP2,
	HB_HFILE_ZSTD,
	HB_HFILE_LZMA
} HbHFileCodec;

/* Likewise */
typedef enum HbHFileEncoding
{
	HB_HFILE_FLAT = 0,
	HB_HFILE_PREFIX = 2,
	HB_HFILE_DIFF = 3,
	HB_HFILE_FAST_DIFF = 4,
	HB_HFILE_PREFIX_TREE = 6,
	HB_HFILE_ROW_INDEX_V1 = 7
} HbHFileEncoding;

#define HB_HFILE_BLOCK_HEADER 33
#define HB_HFILE_DICTIONARY 127

typedef struct HbHFileBuffer
{
	char *data;
	uint32 size;
} HbHFileBuffer;

typedef struct HbHFileTag
{
	HbSlice bytes;
	uint64 used; /* when it last was */
} HbHFileTag;

struct HbHFile
{
	HbHFileFetch fetch;
	void *arg;
	HbHFileProblem problem;

	/* From the trailer and the file info: see meta.c */
	uint64 trailer_offset;
	uint64 data_end;
	uint64 ncells;
	HbHFileCodec codec;
	bool has_checksums;
	bool has_tags;
	bool compressed_tags;
	bool has_sequence;
	HbHFileInfo info;

	/* The blocks: see block.c */
	uint64 position;					/* of the next, */
	char header[HB_HFILE_BLOCK_HEADER]; /* which starts thus */
	HbHFileBuffer stored;
	HbHFileBuffer unpacked;

	/* The cells: see cell.c */
	HbInput in; /* the rest of the block */
	HbHFileEncoding encoding;
	uint64 nread;
	HbHFileCell cell;
	HbHFileBuffer key; /* the last cell's, if the next can refer to it */
	uint32 key_len;	   /* 0 at the start of a block */
	HbSlice family;	   /* with its length byte, if the block has it only once */
	HbHFileTag dictionary[HB_HFILE_DICTIONARY];
	int ndictionary;
	uint64 clock;
};

typedef struct HbHFileBlock
{
	HbSlice magic;
	HbSlice stored;
	uint32 unpacked_len;
} HbHFileBlock;

/* Note a problem, unless there is one already.  Returns false. */
extern bool hb_hfile_fail(HbHFile *file, HbHFileFault fault, const char *hint,
						  const char *format, ...) pg_attribute_printf(4, 5);

/* Make room, keeping the contents. */
extern char *hb_hfile_reserve(HbHFileBuffer *buffer, uint32 size);

/* Go to a block that is not past the trailer's start. */
extern void hb_hfile_seek(HbHFile *file, uint64 offset);

/* Read and verify the next block, which must end by the limit. */
extern bool hb_hfile_read_block(HbHFile *file, uint64 limit, HbHFileBlock *block);

/* The contents of the block that was just read. */
extern bool hb_hfile_unpack(HbHFile *file, const HbHFileBlock *block, HbSlice *contents);

extern bool hb_hfile_set_codec(HbHFile *file, uint64 code);

#endif /* HB_HFILE_READER_H */
