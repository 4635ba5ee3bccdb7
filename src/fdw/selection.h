/*
 * selection.h
 *		The rows of a batch that are still of interest.
 */
#ifndef HB_SELECTION_H
#define HB_SELECTION_H

#include "store/batch.h"

/*
 * To narrow a selection, copy the rows that stay to buffer, in order, and call
 * hb_selection_narrowed.
 */
typedef struct HbSelection
{
	const HbBatch *batch;
	const uint16 *rows; /* ascending */
	int count;
	uint16 *buffer; /* HB_BLOCK_ROWS of them; rows may point here */
} HbSelection;

static inline HbSelection
hb_selection_create(void)
{
	return (HbSelection){.buffer = palloc(sizeof(uint16) * HB_BLOCK_ROWS)};
}

static inline void
hb_selection_narrowed(HbSelection *selection, int count)
{
	selection->rows = selection->buffer;
	selection->count = count;
}

/* The copy is narrowed apart from the original, which must then stay as it is. */
static inline void
hb_selection_copy(HbSelection *copy, const HbSelection *original)
{
	copy->batch = original->batch;
	copy->rows = original->rows;
	copy->count = original->count;
}

/* Are the rows, of which there must be one, consecutive? */
static inline bool
hb_selection_is_dense(const HbSelection *selection)
{
	return selection->rows[selection->count - 1] - selection->rows[0] ==
		   selection->count - 1;
}

/* The field's figures, if they describe exactly the selected rows. */
static inline bool
hb_selection_summary(const HbSelection *selection, int field, HbSummary *summary)
{
	return selection->batch->whole && selection->count == selection->batch->count &&
		   hb_batch_summary(selection->batch, field, summary);
}

#endif /* HB_SELECTION_H */
