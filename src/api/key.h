/*
 * key.h
 *		Row keys that come from users: as bytes, or as values.
 */
#ifndef HB_API_KEY_H
#define HB_API_KEY_H

#include "fmgr.h"
#include "schema/schema.h"

/* Raise the user's error unless the bytes divide into the key's parts. */
extern void hb_key_check_shape(const HbRelation *hrel, HbSlice key);

/*
 * The same unless they are the key of some values of the key columns' types.
 * The constraints of domains count only if asked for.
 */
extern void hb_key_check(const HbRelation *hrel, HbSlice key, bool domains);

/*
 * The key for a function's VARIADIC "any" argument, converted as by INSERT;
 * unless whole, for its leading parts.  Data is NULL if one of them is.  Uses
 * the call's fn_extra.
 */
extern HbSlice hb_key_from_arguments(const HbRelation *hrel, FunctionCallInfo fcinfo,
									 int first, bool whole);

#endif /* HB_API_KEY_H */
