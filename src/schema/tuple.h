/*
 * tuple.h
 *		SQL rows to row keys and cells, and back.
 */
#ifndef HB_TUPLE_H
#define HB_TUPLE_H

#include "compat.h"
#include "executor/tuptable.h"
#include "lib/stringinfo.h"
#include "schema/schema.h"
#include "store/batch.h"

/*
 * Build the row's key in key, which is reset.  values and isnull are by
 * attnum - 1.  A NULL part, or too long a key, is the user's error.
 */
extern void hb_tuple_to_key(const HbRelation *hrel, const Datum *values,
							const bool *isnull, StringInfo key);

/* Fill a cell per column.  They may point into the datums or palloc'd memory. */
extern void hb_tuple_to_cells(const HbRelation *hrel, const Datum *values,
							  const bool *isnull, HbCell *cells);

/* Append the record of a new row with those cells, which has no timestamp yet. */
extern void hb_tuple_pack(const HbRelation *hrel, HbSlice key, const Datum *values,
						  const bool *isnull, StringInfo out);

/* From key and cells back to values, for every attribute; pallocs what is by reference. */
extern void hb_tuple_from_cells(const HbRelation *hrel, HbSlice key,
								const HbCell *cells, Datum *values, bool *isnull);

/* The same for one attribute, once the key is split into its parts. */
extern Datum hb_attr_from_cells(const HbSchema *schema, AttrNumber attnum,
								const HbCell *parts, const HbCell *cells, bool *isnull);

/* Both directions for slots.  One gets its own copy, as cells seldom last. */
extern void hb_slot_to_key(const HbRelation *hrel, TupleTableSlot *slot, StringInfo key);
extern void hb_slot_from_cells(const HbRelation *hrel, HbSlice key,
							   const HbCell *cells, TupleTableSlot *slot);

/* Make the objects of wide columns what they will be when they are read back. */
extern void hb_slot_normalize(const HbRelation *hrel, TupleTableSlot *slot);

/* REPEATABLE READ met a row that changed after its snapshot was taken. */
extern void hb_report_concurrent(TM_Result result) pg_attribute_noreturn();

/* Raise unique_violation as a heap table would, with our hint. */
extern void hb_report_duplicate(const HbRelation *hrel, HbSlice key)
	pg_attribute_noreturn();

/* Reads one attribute out of batches.  This is the inner loop of every scan. */
typedef struct HbAttrReader HbAttrReader;

/* Mark, in wanted (per column), what a scan must read for it.  A new reader does too. */
extern void hb_attr_want(const HbSchema *schema, AttrNumber attnum, bool *wanted);
extern HbAttrReader *hb_attr_reader_create(const HbSchema *schema,
										   AttrNumber attnum, bool *wanted);

/*
 * Convert the batch's rows first to first + count - 1 into values[0] and
 * isnull[0] onward.  They are valid until the reader's next call, and no longer
 * than the batch.
 */
extern void hb_attr_read(HbAttrReader *reader, const HbBatch *batch,
						 int first, int count, Datum *values, bool *isnull);

/* What it holds for datums that are passed by reference. */
extern Size hb_attr_reader_memory(const HbAttrReader *reader);

/* How an attribute's SQL order relates to the figures of its field. */
typedef struct HbAttrOrder
{
	bool ranked;   /* a higher value never has a lower number or rank */
	bool inverted; /* ... or never a higher one: a descending key part */
	bool exact;	   /* the number is the value: see hb_attr_from_number */
} HbAttrOrder;

/* For the default btree order of the type, under the given collation. */
extern HbAttrOrder hb_attr_order(const HbSchema *schema, AttrNumber attnum,
								 Oid collation);

/*
 * The number or rank that this value has in HbSummary; needs ranked.  Equal
 * values have the same one, except that in a float column -0 is one below 0.
 */
extern int64 hb_attr_rank(const HbSchema *schema, AttrNumber attnum, Datum value);

/* The value that has this number; needs exact. */
extern Datum hb_attr_from_number(const HbSchema *schema, AttrNumber attnum, int64 num);

#endif /* HB_TUPLE_H */
