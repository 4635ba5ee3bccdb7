/*
 * schema.h
 *		A foreign table's options and columns, parsed and cached.
 */
#ifndef HB_SCHEMA_H
#define HB_SCHEMA_H

#include "region/table.h"
#include "storage/lockdefs.h"

/* How one SQL type becomes a key part (keycodec.c) or a cell (valuecodec.c). */
typedef struct HbKeyCodec HbKeyCodec;
typedef struct HbValueCodec HbValueCodec;

/* Parallel to HbLayout.parts. */
typedef struct HbKeyAttr
{
	AttrNumber attnum;
	Oid type; /* with domains resolved */
	int32 typmod;
	Oid collation;
	bool descending;
	bool reversed; /* stored back to front, and so in no SQL order */
	bool nullable; /* only in an index: a mark comes first, see keycodec.h */
	bool nulls_first;
	const HbKeyCodec *codec;

	/*
	 * Values that are equal in SQL are one key, though they may print
	 * differently (1.0 and 1.00).  For such types this column holds the value
	 * as it was given, whenever the key alone would not; otherwise -1.
	 */
	int exact_column;
} HbKeyAttr;

/* Parallel to HbLayout.columns. */
typedef struct HbColumnAttr
{
	AttrNumber attnum;
	Oid type;			   /* with domains resolved */
	const char *qualifier; /* NULL for a key's exact_column */
	const HbValueCodec *codec;
	bool as_string; /* encoding 'string' */
} HbColumnAttr;

typedef struct HbSchema
{
	Oid relid;
	Oid storeid; /* InvalidOid while the store is missing */
	HbLayout layout;
	HbKeyAttr *key;
	int buckets;		 /* of the salt; 0 if there is none */
	uint32 salted_parts; /* a bit for each part that the salt is a hash of */
	HbColumnAttr *columns;
	int natts;
	int *field_of;	/* by attnum - 1: its field, a key part if it is one; -1 if dropped */
	bool overwrite; /* on_duplicate 'overwrite' */
	bool disabled;	/* enabled 'false' */
	List *indexes;	/* of HbSecondary */

	/* What they cannot send, if the layout has a feed: see publication.h */
	const struct HbPublications *publications;
} HbSchema;

/* A foreign table with its store open. */
typedef struct HbRelation
{
	Relation rel;
	const HbSchema *schema;
	HbTable table;
} HbRelation;

/* Is this a foreign table of our wrapper? */
extern bool hb_is_hbase_table(Oid relid);

/* The same for a server, which may be NULL. */
struct ForeignServer;
extern bool hb_is_hbase_server(const struct ForeignServer *server);

/*
 * Raises the user's error if the options are wrong or do not fit the columns.
 * The result stays valid until the transaction ends.
 */
extern const HbSchema *hb_schema_get(Relation rel);

/*
 * The caller has rel open.  A missing store is an error with a hint.  Closing
 * keeps the store's lock.
 */
extern HbRelation *hb_relation_open(Relation rel, LOCKMODE lockmode);
extern void hb_relation_close(HbRelation *hrel);

/* No collation counts as one.  The usual ones need no look at the catalog. */
extern bool hb_collation_is_deterministic(Oid collation);

/* For whoever reads or writes rows for a user, as DDL and dumps do not. */
extern void hb_relation_check_enabled(const HbRelation *hrel);

#endif /* HB_SCHEMA_H */
