/*
 * reader.h
 *		HBase's Get and Scan, for the SQL functions and whoever else speaks in
 *		cells.
 */
#ifndef HB_READER_H
#define HB_READER_H

#include "api/call.h"

typedef struct HbCellReader HbCellReader;

typedef struct HbReadRequest
{
	HbSlice row;	/* for a Get; else data is NULL, and the next three count */
	HbSlice prefix; /* each is empty if not given */
	HbSlice start;	/* inclusive; the high end if reversed */
	HbSlice stop;	/* exclusive */
	bool reversed;
	const HbSlice *columns; /* families and cells, as for hb_call_resolve */
	int ncolumns;			/* 0 means all */
	HbVersionFilter versions;
	HbSlice filter;		 /* in HBase's filter language; data is NULL if there is none */
	bool filter_binary;	 /* its strings are bytes, rather than text */
	bool filter_escaped; /* its strings have \xNN for bytes */
	int64 max_rows;
	bool uncached; /* leave the block cache as it is */
} HbReadRequest;

/* The newest version of everything. */
#define HB_READ_DEFAULTS \
	((HbReadRequest){.versions = {1, PG_INT64_MIN, PG_INT64_MAX}, .max_rows = PG_INT64_MAX})

typedef struct HbResultCell
{
	HbSlice row;
	bool starts_row;
	const HbFamily *family;
	HbSlice qualifier;
	int64 column; /* for a filter: the same for the versions of one cell only */
	int64 ts;
	HbSlice value;	  /* data is NULL for a marker */
	const char *kind; /* HBase's name for it */
} HbResultCell;

/*
 * Takes a table from hb_call_begin, and checks the request and the user's
 * privileges.  What the request points to must stay valid.
 */
extern HbCellReader *hb_reader_begin(const HbRelation *hrel, const HbReadRequest *request);

/*
 * The cell is valid until the next call, or until the current memory context,
 * which may be reset between calls, is.
 */
extern bool hb_reader_next(HbCellReader *reader, HbResultCell *cell);

extern void hb_reader_end(HbCellReader *reader);

#endif /* HB_READER_H */
