/*
 * options.h
 *		The options of a table and of a column, each list parsed by itself.
 *
 * Everything here raises the user's error for what is wrong, and pallocs its
 * results.  Whether the lists fit each other is for hb_schema_get to say.
 */
#ifndef HB_OPTIONS_H
#define HB_OPTIONS_H

#include "nodes/pg_list.h"
#include "schema/schema.h"

#define HB_DEFAULT_FAMILY "cf"

/* Low enough that no timestamp overflows by it. */
#define HB_MAX_DURATION_YEARS 1000

/* One column of the option rowkey. */
typedef struct HbKeySpec
{
	char *column;
	bool descending;
	bool reversed;
	int buckets; /* of the salt, if that is a hash of this column; or 0 */
} HbKeySpec;

typedef enum HbSplitAlgorithm
{
	HB_SPLIT_BY_TYPE,
	HB_SPLIT_HEX,
	HB_SPLIT_DECIMAL,
	HB_SPLIT_UNIFORM
} HbSplitAlgorithm;

typedef struct HbTableOptions
{
	List *rowkey; /* of HbKeySpec; NIL if not given */
	char *store;
	char *ttl_column; /* if given, the ttl is in layout.row_ttl and in no family */
	bool overwrite;
	bool disabled;
	List *indexes; /* of HbIndexSpec */
	List *splits;  /* of HbSplit */
	char *splits_file;
	int numregions; /* 0 if not given */
	HbSplitAlgorithm splitalgo;
	HbLayout layout; /* only what follows the splits is set */
	HbFamily family; /* the attributes of a family that has none of its own */
	List *families;	 /* of HbFamily: those that have */
} HbTableOptions;

/* NULL where not given. */
typedef struct HbColumnOptions
{
	char *family;
	char *qualifier;
	bool as_string; /* encoding 'string' */
} HbColumnOptions;

/* options.c; the lists are of DefElem */
extern HbTableOptions hb_options_parse_table(List *options);
extern HbColumnOptions hb_options_parse_column(List *options);

/* NULL if no attribute is set for this family alone. */
extern HbFamily *hb_options_find_family(const HbTableOptions *options, const char *name);

/* The value of a family's attribute as text; NULL for a ttl of forever. */
extern char *hb_options_show_attribute(const HbFamily *family, const char *name);

/* An interval in microseconds, as extract(epoch) counts; 0 if it is out of range. */
extern int64 hb_duration(int64 months, int days, int64 usecs);

/* keyspec.c: the option rowkey to a list of HbKeySpec, and back */
extern List *hb_keyspec_parse(const char *rowkey);
extern char *hb_keyspec_deparse(const List *parts);
extern HbKeySpec *hb_keyspec_find(const List *parts, const char *column);

#endif /* HB_OPTIONS_H */
