/*
 * hfile.h
 *		Reading the cells of one of HBase's files, of version 2 or 3, in order.
 *
 * The file is not trusted.  It is read front to back, a block at a time, so its
 * indexes and bloom filters are of no use.
 *
 * Plain C: usable without a server.
 */
#ifndef HB_HFILE_H
#define HB_HFILE_H

#include "store/value.h"

/* HBase's defaults are 64 kB for a block, and at most 10 MB for a cell. */
#define HB_HFILE_MAX_BLOCK (128 * 1024 * 1024)

#define HB_HFILE_MAX_INFO (16 * 1024 * 1024)

/* A cell's row, family and qualifier together */
#define HB_HFILE_MAX_KEY (128 * 1024)

/* What HBase takes for "now" */
#define HB_HFILE_LATEST PG_INT64_MAX

#define HB_HFILE_NO_TTL PG_INT64_MAX

/* HBase's codes.  Of one cell and timestamp, the highest sorts first. */
typedef enum HbHFileType
{
	HB_HFILE_PUT = 4,
	HB_HFILE_DELETE = 8,
	HB_HFILE_DELETE_FAMILY_VERSION = 10,
	HB_HFILE_DELETE_COLUMN = 12,
	HB_HFILE_DELETE_FAMILY = 14
} HbHFileType;

typedef struct HbHFileCell
{
	HbSlice row;
	HbSlice family;
	HbSlice qualifier;
	HbSlice value;
	HbHFileType type;
	int64 ts;		/* in milliseconds since 1970 */
	int64 ttl;		/* in milliseconds from ts */
	int64 sequence; /* rises with the time of writing; 0 once that is of no account */
} HbHFileCell;

/* What HBase notes to put the files of a family in order. */
typedef struct HbHFileInfo
{
	int64 sequence;		 /* the highest of its cells', or -1 */
	int64 bulk_time;	 /* when it was written for a bulk load, or -1 */
	bool keeps_sequence; /* a bulk load leaves its cells their sequence IDs */
	int nreplaced;
	char **replaced; /* the names of the files that it is the compaction of */
} HbHFileInfo;

typedef enum HbHFileFault
{
	HB_HFILE_SOUND,
	HB_HFILE_FOREIGN, /* it is no HFile at all */
	HB_HFILE_DAMAGED,
	HB_HFILE_UNSUPPORTED,
	HB_HFILE_TOO_LARGE
} HbHFileFault;

typedef struct HbHFileProblem
{
	HbHFileFault fault;
	char detail[120]; /* a sentence */
	const char *hint; /* or NULL */
} HbHFileProblem;

/* Fetch bytes that lie within the file, or do not return. */
typedef void (*HbHFileFetch)(void *arg, uint64 offset, char *buffer, uint32 len);

typedef struct HbHFile HbHFile;

/* Reads the trailer and the file info.  See hb_hfile_problem for the outcome. */
extern HbHFile *hb_hfile_open(uint64 size, HbHFileFetch fetch, void *arg);

/* Valid until the next call.  NULL at the end, or once there is a problem. */
extern const HbHFileCell *hb_hfile_next(HbHFile *file);

/* The first, or NULL if there has been none. */
extern const HbHFileProblem *hb_hfile_problem(const HbHFile *file);

extern const HbHFileInfo *hb_hfile_info(const HbHFile *file);

extern void hb_hfile_close(HbHFile *file);

#endif /* HB_HFILE_H */
