/*
 * version.h
 *		HBase's view of a row: versions of cells, and delete markers.
 */
#ifndef HB_VERSION_H
#define HB_VERSION_H

#include "store/layout.h"

/* In the order in which HBase sorts those of one cell and timestamp. */
typedef enum HbVersionKind
{
	HB_VERSION_DELETE_ROW,			  /* all, up to ts */
	HB_VERSION_DELETE_FAMILY,		  /* a family, up to ts */
	HB_VERSION_DELETE_COLUMN,		  /* a cell, up to ts */
	HB_VERSION_DELETE_FAMILY_VERSION, /* a family, at ts */
	HB_VERSION_DELETE_VERSION,		  /* a cell, at ts */
	HB_VERSION_PUT,

	/*
	 * SQL wrote the row at ts, so it exists even without cells.  Only a row's
	 * deletion, or the expiry of every family, ends that.
	 */
	HB_VERSION_ROW
} HbVersionKind;

typedef struct HbVersion
{
	HbVersionKind kind;
	int family;		   /* -1 for a row */
	int column;		   /* -1 for a row or a family */
	HbSlice qualifier; /* the column's, or which of a wide column's; else empty */
	HbCell cell;	   /* ts; for a put also the value, bytes if the column is wide */
	int64 ttl;		   /* of a put, in microseconds from ts; 0 if it has none */
} HbVersion;

/* Which versions to read. */
typedef struct HbVersionFilter
{
	int versions; /* at most so many of each cell */
	int64 min_ts; /* inclusive */
	int64 max_ts; /* exclusive */
	bool raw;	  /* what is stored, markers too, rather than what it means */
} HbVersionFilter;

#define HB_CURRENT_VERSIONS ((const HbVersionFilter){1, PG_INT64_MIN, PG_INT64_MAX})

static inline HbVersion
hb_row_version(HbVersionKind kind, int64 ts)
{
	return (HbVersion){kind, -1, -1, {"", 0}, .cell.ts = ts};
}

static inline HbVersion
hb_column_version(const HbLayout *layout, HbVersionKind kind, int column, int64 ts)
{
	return (HbVersion){kind, layout->columns[column].family, column,
					   layout->columns[column].qualifier, .cell.ts = ts};
}

/* Timestamps aside. */
static inline bool
hb_marker_bears_on(const HbVersion *marker, int family, int column)
{
	return (marker->family < 0 || marker->family == family) &&
		   (marker->column < 0 || marker->column == column);
}

/* Is it the marker of a row or a family? */
static inline bool
hb_is_broad_marker(const HbVersion *version)
{
	return version->column < 0 && version->kind != HB_VERSION_ROW;
}

#endif /* HB_VERSION_H */
