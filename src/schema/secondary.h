/*
 * secondary.h
 *		Secondary indexes: their definitions, and the rows that they hold.
 *
 * An index is a second schema over the table's attributes.  Its key is the
 * indexed columns, then the columns of the row key that are not among them.
 */
#ifndef HB_SECONDARY_H
#define HB_SECONDARY_H

#include "nodes/parsenodes.h"
#include "schema/schema.h"

typedef struct HbIndexColumn
{
	char *name;
	bool descending;
	bool nulls_first;
} HbIndexColumn;

/* One option "index_ID". */
typedef struct HbIndexSpec
{
	uint64 tree;
	char *name;
	List *key;		/* of HbIndexColumn */
	List *included; /* likewise */
} HbIndexSpec;

typedef struct HbSecondary
{
	const HbIndexSpec *spec;
	const HbSchema *table;
	HbSchema schema; /* field_of is -1 for an attribute that it lacks */
	int *sources;	 /* per field, the table's field that it is made from */

	/*
	 * The table's cells can vanish without a write.  Then an entry only says
	 * where to look, and only a row with no indexed value null is sure of one.
	 */
	bool lossy;
	MemoryContext scratch;
} HbSecondary;

/* indexspec.c; each raises the user's error for what is wrong */

/* The tree is left at zero, and the name is NULL if the statement has none. */
extern HbIndexSpec *hb_index_spec_from_statement(const IndexStmt *stmt);

extern bool hb_is_index_option(const char *name);
extern char *hb_index_option_name(const HbIndexSpec *spec);
extern char *hb_index_option_value(const HbIndexSpec *spec);

/* The HbIndexSpecs among a table's options. */
extern List *hb_index_specs(List *options);

/* NULL if there is none of that name. */
extern HbIndexSpec *hb_index_spec_find(const List *specs, const char *name);
extern HbIndexColumn *hb_index_spec_column(const HbIndexSpec *spec, const char *name);

/* secondary.c */

/* Give the table, whose layout is yet to be completed, these indexes. */
extern void hb_secondaries_build(HbSchema *table, Relation rel, const List *specs);

/* Do the entries made for one still serve the other, after ALTER TABLE? */
extern bool hb_secondary_same_entries(const HbSecondary *old, const HbSecondary *new);

/* indexrow.c */

/* An HbIndexer. */
extern bool hb_secondary_entry(const HbLayout *layout, HbSlice key, const HbCell *cells,
							   StringInfo index_key, HbCell *index_cells);

/* Set key to that of the row that an entry stands for. */
extern void hb_secondary_row_key(const HbSecondary *index, HbSlice index_key,
								 StringInfo key);

static inline HbTable
hb_secondary_table(const HbSecondary *index, Relation store)
{
	return (HbTable){store, &index->schema.layout};
}

#endif /* HB_SECONDARY_H */
