/*
 * lines.h
 *		The rows of a store as SQL sees them: what a dump holds, and what
 *		logical decoding sends.
 *
 *		action	"load" for the whole content of new keys, "fill" if rows that
 *				exist are to be passed over, "change" for writes
 *		rowkey	the names of the key's columns
 *		cells	the names of the cells that a whole row lists
 *		lines	CSV, each line a kind, a timestamp, a key, and what the kind needs
 *
 * The form is described in docs/dump-form.md.  Old dumps must stay readable,
 * so it can gain kinds of line but not change.  Nothing in it depends on pages,
 * OIDs, attribute numbers or the session's settings.
 */
#ifndef HB_LINES_H
#define HB_LINES_H

#include "schema/binding.h"
#include "schema/schema.h"
#include "store/entry.h"
#include "store/version.h"

#define HB_ACTION_LOAD "load"
#define HB_ACTION_FILL "fill"
#define HB_ACTION_CHANGE "change"

/* The kinds of line are those of HbVersionKind, and SQL's changes. */
typedef enum HbLineKind
{
	HB_LINE_INSERT = HB_VERSION_ROW + 1,
	HB_LINE_UPDATE,
	HB_LINE_DELETE,
	HB_NLINE_KINDS
} HbLineKind;

extern const char *const hb_line_kinds[HB_NLINE_KINDS];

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
extern HbSlice *hb_lines_names(const HbSchema *schema);

/* Composes one row of a store after another. */
typedef struct HbLineWriter HbLineWriter;

/* Leave out the kind, timestamp and parts of the key that the line above has. */
#define HB_LINES_TERSE 0x01
/* Leave out the families that have replication_scope '0'. */
#define HB_LINES_REPLICATED 0x02
/* A key's content comes in any order of arrival, not in that of a scan. */
#define HB_LINES_UNSORTED 0x04

/* In the current memory context. */
extern HbLineWriter *hb_lines_create(const HbSchema *schema, int flags);

/* A key's whole content, as hb_cell_scan_retained gives it. */
extern void hb_lines_add_retained(HbLineWriter *writer, HbSlice key,
								  const HbVersion *versions, int nversions);

/* A cell write. */
extern void hb_lines_add_version(HbLineWriter *writer, HbSlice key,
								 const HbVersion *version);

/* SQL's changes.  The cells are as for hb_derive_row. */
extern void hb_lines_add_insert(HbLineWriter *writer, HbSlice key, const HbCell *cells,
								int64 ts);
extern void hb_lines_add_update(HbLineWriter *writer, HbSlice key, const HbCell *before,
								const HbCell *after, const bool *changed, int64 ts);
extern void hb_lines_add_delete(HbLineWriter *writer, HbSlice key, int64 ts);

/* Adding may pin the settings.  Call this before any other code runs. */
extern void hb_lines_pause(HbLineWriter *writer);

/* Lines of one key are never parted, so ask between keys. */
extern bool hb_lines_full(const HbLineWriter *writer);

/*
 * Give the row's values, which are valid until the next line is added, and
 * start another.  False if it has no lines.
 */
extern bool hb_lines_finish(HbLineWriter *writer, const char *action,
							Datum values[HB_STORE_NATTS]);

/* Start another without that. */
extern void hb_lines_discard(HbLineWriter *writer);

#endif /* HB_LINES_H */
