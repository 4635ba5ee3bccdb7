/*
 * cutoff.h
 *		The bound in branch and bound: which ranks can still matter.
 */
#ifndef HB_CUTOFF_H
#define HB_CUTOFF_H

#include "fdw/source.h"
#include "schema/tuple.h"

/* Points into itself, so it must not be moved. */
typedef struct HbCutoff
{
	HbAttrOrder order;
	bool highest; /* are higher ranks the better ones? */
	bool text;	  /* a rank is the first eight bytes of a text */

	/* Passes the rows that have a value and may be good enough. */
	HbFilter filter;
	HbSpan span;

	bool set;
	int64 rank;
	bool ties;
} HbCutoff;

/* For the greatest, or least, values of a column.  It need not be ranked. */
extern void hb_cutoff_init(HbCutoff *cutoff, const HbSchema *schema,
						   AttrNumber attnum, Oid collation, bool greatest);
extern void hb_cutoff_reset(HbCutoff *cutoff);

/*
 * From now on only values better than one with this rank are of interest; with
 * ties, also those that equal it.
 */
extern void hb_cutoff_set(HbCutoff *cutoff, int64 rank, bool ties);

/* Start a walk in which the most promising batches come first. */
extern void hb_cutoff_seek(const HbCutoff *cutoff, HbSource *source);

/* hb_source_next for that walk, passing over batches that cannot matter. */
extern bool hb_cutoff_next(const HbCutoff *cutoff, HbSource *source);

static inline bool
hb_cutoff_better(const HbCutoff *cutoff, int64 a, int64 b)
{
	return cutoff->highest ? a > b : a < b;
}

#endif /* HB_CUTOFF_H */
