/*
 * splits.h
 *		The options that say where the regions of a new table start.
 */
#ifndef HB_SPLITS_H
#define HB_SPLITS_H

#include "schema/options.h"

/* A value of the key's first column, at which a region starts. */
typedef struct HbSplit
{
	char *value;
	int line; /* in the splits file; 0 if it is from the option */
	HbSlice key;
} HbSplit;

/* The option splits to a list of HbSplit, without their keys. */
extern List *hb_splits_parse(const char *splits);

/* Give each its key, and sort the list by that. */
extern void hb_splits_encode(const HbSchema *schema, List *splits);

/* Raise an error if the options contradict each other. */
extern void hb_splits_check(const HbTableOptions *options);

/* Set the layout's splits. */
extern void hb_splits_build(HbSchema *schema, const HbTableOptions *options);

/* splits_file.c: if the table has the option splits_file, turn it into splits. */
extern void hb_splits_read_file(Oid relid);

#endif /* HB_SPLITS_H */
