/*
 * dumpform.h
 *		The rows of a store as SQL sees them, which is what a dump holds.
 *
 *		rowkey	text[]		the key's parts
 *		ts		timestamptz	the row's last write
 *		cells	text[]		name, value, name, value, ...
 *		history	text[]		items end to end, or NULL if there are none
 *
 * The form is described in docs/backup.md.  Old dumps must stay readable, so
 * it can gain kinds of history but not change.  Nothing in it depends on
 * pages, OIDs, attribute numbers or the session's settings.
 */
#ifndef HB_DUMPFORM_H
#define HB_DUMPFORM_H

#include "executor/tuptable.h"
#include "schema/binding.h"
#include "schema/schema.h"
#include "schema/settings.h"
#include "store/entry.h"

/* The elements of one item of history. */
typedef enum HbHistoryField
{
	HB_HISTORY_KIND,
	HB_HISTORY_NAME,
	HB_HISTORY_TS,
	HB_HISTORY_VALUE,
	HB_HISTORY_NFIELDS
} HbHistoryField;

/* The timestamp of a current cell, where it is not the row's.  No value. */
#define HB_HISTORY_CURRENT "current"
/* An older version.  Those of one cell come newest first. */
#define HB_HISTORY_VERSION "version"

/* "family:qualifier", or NULL for a column that only serves the key. */
extern char *hb_dumpform_name(const HbSchema *schema, int column);

/* Turns a store's rows into what hb_insert_history takes (parse.c). */
typedef struct HbDumpParser HbDumpParser;

typedef struct HbParsedRow
{
	Datum *values; /* the current row, by attnum - 1; domains are unchecked */
	bool *isnull;
	HbEntry *entries;
	int nentries;
} HbParsedRow;

extern HbDumpParser *hb_dump_parser_create(const HbRelation *hrel);

/* Needs the settings pinned.  The result is in the current memory context. */
extern void hb_dump_parse(HbDumpParser *parser, TupleTableSlot *slot,
						  HbParsedRow *row);

#endif /* HB_DUMPFORM_H */
