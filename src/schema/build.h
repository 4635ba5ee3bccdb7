/*
 * build.h
 *		Making an HbSchema from the catalogs.  Private to the schema cache.
 */
#ifndef HB_BUILD_H
#define HB_BUILD_H

#include "schema/schema.h"

/* In the current memory context, which is also left with some garbage. */
extern HbSchema *hb_schema_build(Relation rel);

#endif /* HB_BUILD_H */
