/*
 * cutoff.c
 *		The bound in branch and bound: which ranks can still matter.
 *
 * A block's figures bound its visible values whatever was deleted, overwritten
 * or filtered out, so a block whose best rank fails the cutoff is never needed.
 * Different values can share a rank; the cutoff then lets that rank through.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fdw/cutoff.h"

void
hb_cutoff_init(HbCutoff *cutoff, const HbSchema *schema, AttrNumber attnum,
			   Oid collation, bool greatest)
{
	int field = schema->field_of[attnum - 1];
	Oid type = hb_cond_column_type(schema, attnum);

	cutoff->order = hb_attr_order(schema, attnum, collation);
	cutoff->highest = greatest != cutoff->order.inverted;
	cutoff->text =
		field >= schema->layout.nparts && (type == TEXTOID || type == VARCHAROID);
	cutoff->filter =
		(HbFilter){.layout = &schema->layout, .field = field, .spans = &cutoff->span};
	hb_cutoff_reset(cutoff);
}

void
hb_cutoff_reset(HbCutoff *cutoff)
{
	cutoff->set = false;
	cutoff->filter.kind = HB_FILTER_PRESENT;
}

void
hb_cutoff_set(HbCutoff *cutoff, int64 rank, bool ties)
{
	/* Text has no zero bytes, so one that ends within its rank is all there. */
	bool unique = cutoff->order.exact || (cutoff->text && (rank & 0xFF) == 0);
	bool unbeatable = rank == (cutoff->highest ? PG_INT64_MAX : PG_INT64_MIN);

	cutoff->set = true;
	cutoff->rank = rank;
	cutoff->ties = ties || !unique;
	cutoff->filter.kind = HB_FILTER_RANKS;
	cutoff->filter.nspans = cutoff->ties || !unbeatable;

	if (!cutoff->ties && !unbeatable)
		rank += cutoff->highest ? 1 : -1;
	cutoff->span =
		cutoff->highest ? (HbSpan){rank, PG_INT64_MAX} : (HbSpan){PG_INT64_MIN, rank};
}

void
hb_cutoff_seek(const HbCutoff *cutoff, HbSource *source)
{
	hb_source_seek_best(source, cutoff->filter.field, cutoff->highest);
}

bool
hb_cutoff_next(const HbCutoff *cutoff, HbSource *source)
{
	if (cutoff->set)
		hb_scan_cutoff(source->scan, cutoff->rank, cutoff->ties);
	return hb_source_next(source, &cutoff->filter);
}
