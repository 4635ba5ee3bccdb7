/*
 * feed.h
 *		A table's writes as rows of its store, for logical decoding.
 */
#ifndef HB_SCHEMA_FEED_H
#define HB_SCHEMA_FEED_H

#include "schema/schema.h"

/* Give a complete layout the methods of region/feed.h, if it is to have them. */
extern void hb_feed_attach(HbSchema *schema, Relation rel);

#endif /* HB_SCHEMA_FEED_H */
