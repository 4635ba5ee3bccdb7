/*
 * call.h
 *		One call of a cell function: its table, its snapshot, and the columns
 *		that it names.
 *
 * A call is a statement of its own, as one in a volatile function is.  It sees
 * what earlier calls wrote, and the statement that makes it does not.  Nothing
 * is freed, so make calls in a short-lived memory context.
 */
#ifndef HB_CALL_H
#define HB_CALL_H

#include "api/relation.h"
#include "schema/bytecodec.h"
#include "store/entry.h"
#include "store/version.h"
#include "utils/acl.h"

/* Pushes the snapshot.  A writer is refused where the transaction is read-only. */
extern HbRelation *hb_call_begin(Oid relid, HbAccess access);
extern void hb_call_end(HbRelation *hrel);

/*
 * "family:qualifier", with escapes, as the family, column and qualifier of a
 * version.  Unless a cell is needed it may be just "family", for column -1.
 * What the table has no place for is the user's error.
 */
extern HbVersion hb_call_resolve(const HbRelation *hrel, HbSlice name, bool need_cell);

/* Its steps, for those who have a cell's name in parts. */
extern int hb_call_find_family(const HbRelation *hrel, const char *name);
extern void hb_call_refuse_unmapped(const HbRelation *hrel, int family, HbSlice qualifier)
	pg_attribute_noreturn();

/* Raise the user's error if the version is of a generated column. */
extern void hb_call_refuse_generated(const HbRelation *hrel, const HbVersion *version);

/* Bytes with escapes, for a message. */
extern const char *hb_call_printable(HbSlice bytes);

/* The reverse of hb_call_resolve, appended to out. */
extern void hb_call_name(const HbFamily *family, HbSlice qualifier, StringInfo out);

/* Is the column in the row, family or cell that the version is about? */
static inline bool
hb_version_covers(const HbLayout *layout, const HbVersion *version, int column)
{
	if (version->column >= 0)
		return column == version->column;
	return layout->columns[column].qualifier.data != NULL &&
		   (version->family < 0 || layout->columns[column].family == version->family);
}

/*
 * Has the user the right to all columns that the version covers?  SELECT and
 * INSERT take the key's columns too.
 */
extern bool hb_call_may(const HbRelation *hrel, AclMode mode, const HbVersion *version);

/* The same, or else the user's error. */
extern void hb_call_require(const HbRelation *hrel, AclMode mode, const HbVersion *version);

/* For the values of a column's cells. */
extern HbBytesCodec hb_call_codec(const HbRelation *hrel, int column);

/* The value of a put as bytes, which may point into it. */
extern HbSlice hb_call_get_value(const HbRelation *hrel, const HbBytesCodec *codec,
								 const HbVersion *version);

/* Make the version, whose column is set, a put of these bytes. */
extern void hb_call_set_value(const HbRelation *hrel, HbVersion *version, HbSlice bytes);

#endif /* HB_CALL_H */
