/*
 * vector.h
 *		One field of one block: its light encodings, and reading them.
 *
 * Any one row can be read from the encoded form without decoding the others.
 *
 *	uint8		flags: HB_VECTOR_ABSENT, HB_VECTOR_DICTIONARY
 *	with HB_VECTOR_ABSENT, for every 64 rows:
 *	  uint64	a bit for each row that has a value
 *	  uint16	how many rows have one, up to the last of these
 *	with HB_VECTOR_DICTIONARY:
 *	  uint16	how many entries
 *	  packed	for each row that has a value, the number of its entry
 *	the entries, which without a dictionary are the present rows' values.
 *	Numbers:
 *	  packed	the entries
 *	Bytes:
 *	  uint8		length of the prefix that all entries share
 *	  ...		the prefix
 *	  packed	where each suffix starts, then where the last one ends
 *	  ...		the suffixes
 *
 * "packed" is a sequence of packed.h.  All is little-endian and unaligned.
 *
 * Plain C: usable without a server.
 */
#ifndef HB_VECTOR_H
#define HB_VECTOR_H

#include "store/packed.h"

#define HB_BLOCK_ROWS 1024

/* Readers may load, but not use, this many bytes past an encoded vector. */
#define HB_VECTOR_SLACK 32

#define HB_VECTOR_ABSENT 0x01
#define HB_VECTOR_DICTIONARY 0x02

/* The rows and the bytes of one group of the presence map. */
#define HB_PRESENCE_ROWS 64
#define HB_PRESENCE_SIZE (sizeof(uint64) + sizeof(uint16))

/* Decoded values, indexed by row.  Those of absent rows are undefined. */
typedef struct HbVector
{
	int64 *nums;	 /* for HB_NUMBER */
	HbSlice *slices; /* for HB_BYTES */
	bool *present;	 /* NULL if every row has a value */
} HbVector;

/* Working memory of the encoder, reusable between vectors. */
typedef struct HbVectorEncoder HbVectorEncoder;

/* An encoded vector, opened.  It points into the encoded bytes. */
typedef struct HbVectorReader
{
	HbType type;
	int nrows;
	bool has_absent;
	HbSlice prefix; /* bytes that every value starts with */

	/* The rest is private. */
	bool has_dictionary;
	int nvalues; /* rows that have one */
	int nentries;
	const char *presence;
	HbSlice suffixes;
	HbPacked entries; /* for bytes, the boundaries of their suffixes */
	HbPacked codes;
} HbVectorReader;

#define HB_FEW_RUNS 64

/* A vector that is stored in no more runs than that, decoded by the run. */
typedef struct HbRuns
{
	int count;
	int64 starts[HB_FEW_RUNS + 1]; /* then the end; damage can make them anything */
	int64 nums[HB_FEW_RUNS];
	HbSlice prefix;
	HbSlice suffixes[HB_FEW_RUNS];
} HbRuns;

extern HbVectorEncoder *hb_vector_encoder_create(void);

/*
 * Append the smallest encoding of 1 to HB_BLOCK_ROWS rows, at least one of
 * them present, to out.  With choose false, the values are stored as they are.
 */
extern void hb_vector_encode(HbVectorEncoder *encoder, HbType type,
							 const HbVector *vector, int nrows, bool choose,
							 StringInfo out);

/*
 * Takes constant time.  False if the bytes are malformed.  After true, no
 * reading function strays outside them, whatever they hold.
 */
extern bool hb_vector_open(HbVectorReader *reader, HbType type,
						   HbSlice encoded, int nrows);

/*
 * How many rows have a value; -1 if the presence map contradicts itself.  Only
 * then can a row that hb_vector_has be left undecoded.
 */
extern int hb_vector_count(const HbVectorReader *reader);

/*
 * Decode rows first to first + count - 1 into the same places of out's arrays,
 * which the caller provides.  out->present is written only if has_absent.
 * Values that have to be put together are built in text, which is reset.
 */
extern void hb_vector_decode(const HbVectorReader *reader, int first, int count,
							 HbVector *out, StringInfo text);

/*
 * If every row has a value and there is a dictionary, return the number of its
 * entries, and decode the rows' codes into the same places of codes.  Otherwise
 * zero.  Damage can make a code too high.
 */
extern int hb_vector_codes(const HbVectorReader *reader, int first, int count,
						   int64 *codes);

/* Does the row surely have no value?  This needs no opening. */
extern bool hb_vector_lacks(HbSlice encoded, int row);

/* One row.  The last two need it to be present. */
extern bool hb_vector_has(const HbVectorReader *reader, int row);
extern int64 hb_vector_number(const HbVectorReader *reader, int row);
extern HbSlice hb_vector_suffix(const HbVectorReader *reader, int row); /* after prefix */

/* Does each row have a value, and are equal neighbors stored once? */
static inline bool
hb_vector_has_runs(const HbVectorReader *reader)
{
	return !reader->has_absent &&
		   (reader->has_dictionary ? reader->codes.form == HB_PACKED_RUNS :
									 reader->type == HB_NUMBER &&
										 reader->entries.form == HB_PACKED_RUNS);
}

/* If so: the run that a row is in, counted from 0, and a run's number or suffix. */
extern int hb_vector_run_of(const HbVectorReader *reader, int row);
extern HbCell hb_vector_run(const HbVectorReader *reader, int run);

/* Its first row, but no less than low and no more than high.  It may be one past the last. */
extern int hb_vector_run_start(const HbVectorReader *reader, int run, int low, int high);

/* False if it is not stored in few runs. */
extern bool hb_vector_runs(const HbVectorReader *reader, HbRuns *runs);

/* The first of rows low to high - 1 with at least this, else high.  They ascend. */
extern int hb_vector_search(const HbVectorReader *reader, int low, int high, int64 sought);
extern int hb_vector_search_suffix(const HbVectorReader *reader, int low, int high,
								   HbSlice sought);

#endif /* HB_VECTOR_H */
