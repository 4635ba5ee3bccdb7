/*
 * escape.h
 *		Bytes as text, with HBase's \xNN for what is not text, and back.
 *
 * As in HBase, only upper-case digits make an escape, and any other backslash
 * stands for itself.  The text in qualifiers and values is UTF-8 whatever the
 * database's encoding, so that a cell means the same wherever it goes.
 */
#ifndef HB_ESCAPE_H
#define HB_ESCAPE_H

#include "lib/stringinfo.h"
#include "store/value.h"

/* From the database's encoding.  The result is the text itself, or palloc'd. */
extern HbSlice hb_to_utf8(HbSlice text);

/* The reverse.  False, with the bytes as they are, if they are no text here. */
extern bool hb_try_from_utf8(HbSlice bytes, HbSlice *text);

/* A zero byte is not. */
extern bool hb_is_ascii(HbSlice bytes);

/* As Bytes.toStringBinary: all but printable ASCII is escaped, and backslash. */
extern void hb_escape_binary(HbSlice bytes, StringInfo out);

/*
 * Text stays text, but for a backslash that would be taken for an escape.  Other
 * bytes go as for hb_escape_binary.  hb_to_utf8 and hb_unescape undo it.
 */
extern void hb_escape_text(HbSlice bytes, StringInfo out);

/*
 * For the strings of a wide column's object.  One has escapes only if it cannot
 * do without them, so text such as "\x41" means itself.
 */
extern void hb_escape_member(HbSlice bytes, StringInfo out);
extern HbSlice hb_unescape_member(HbSlice text);

/* Two lower-case digits for each byte, and nothing else. */
extern void hb_escape_hex(HbSlice bytes, StringInfo out);

/* What one of the above appends, as a palloc'd string. */
typedef void (*HbEscaper)(HbSlice bytes, StringInfo out);
extern char *hb_escaped(HbSlice bytes, HbEscaper escape);

/* As bytea_output 'hex' has it; palloc'd, with a zero byte after it. */
extern HbSlice hb_bytea_text(HbSlice bytes);

/* The result is the text itself if that has no backslash, else palloc'd. */
extern HbSlice hb_unescape(HbSlice text);

#endif /* HB_ESCAPE_H */
