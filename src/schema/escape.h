/*
 * escape.h
 *		Bytes as text, with HBase's \xNN for what is not text, and back.
 *
 * As in HBase, only upper-case digits make an escape, and any other backslash
 * stands for itself.  hb_unescape undoes the first two ways of escaping.
 */
#ifndef HB_ESCAPE_H
#define HB_ESCAPE_H

#include "lib/stringinfo.h"
#include "store/value.h"

/* As Bytes.toStringBinary: all but printable ASCII is escaped, and backslash. */
extern void hb_escape_binary(HbSlice bytes, StringInfo out);

/*
 * Text in the database's encoding stays as it is, but for a backslash that
 * would be taken for an escape.  Other bytes go as for hb_escape_binary.
 */
extern void hb_escape_text(HbSlice bytes, StringInfo out);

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
