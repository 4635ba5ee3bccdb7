/*
 * dumpform.h
 *		The rows of a store as SQL sees them, which is what a dump holds.
 *
 *		rowkey	text[]		the key's parts
 *		ts		timestamptz	when SQL last wrote the row; NULL if that is not so
 *		cells	text[]		name, value, name, value, ... all put at ts
 *		history	text[][]	what was written before those, or NULL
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
#include "store/version.h"

/* The elements of one item of history. */
typedef enum HbHistoryField
{
	HB_HISTORY_KIND,
	HB_HISTORY_NAME,
	HB_HISTORY_TS,
	HB_HISTORY_TTL,
	HB_HISTORY_VALUE,
	HB_HISTORY_NFIELDS
} HbHistoryField;

/* By HbVersionKind.  HB_VERSION_ROW is no item, but the column ts. */
extern const char *const hb_history_kinds[HB_VERSION_ROW];

/* Starts a member's value that is given in hexadecimal digits. */
#define HB_HEX_PREFIX "\\x"
#define HB_HEX_PREFIX_LENGTH 2

static inline bool
hb_has_hex_prefix(HbSlice value)
{
	return value.len >= HB_HEX_PREFIX_LENGTH &&
		   memcmp(value.data, HB_HEX_PREFIX, HB_HEX_PREFIX_LENGTH) == 0;
}

/*
 * Per column: "family:qualifier"; for a wide one "family:", which its members'
 * names start with; for a key part's exact_column the number of the part.
 */
extern HbSlice *hb_dumpform_names(const HbSchema *schema);

/* Turns a store's rows into what hb_insert_versions takes (parse.c). */
typedef struct HbDumpParser HbDumpParser;

typedef struct HbParsedRow
{
	HbSlice key;
	HbVersion *versions;
	int nversions;

	/* The key and cells by attnum - 1, without members; domains are unchecked. */
	Datum *values;
	bool *isnull;
	bool plain; /* they are all that the row has */
} HbParsedRow;

extern HbDumpParser *hb_dump_parser_create(const HbRelation *hrel);

/* Needs the settings pinned.  The result is in the current memory context. */
extern void hb_dump_parse(HbDumpParser *parser, TupleTableSlot *slot,
						  HbParsedRow *row);

#endif /* HB_DUMPFORM_H */
