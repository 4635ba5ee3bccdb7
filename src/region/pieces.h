/*
 * pieces.h
 *		Cutting a table into pieces that processes can scan independently.
 */
#ifndef HB_PIECES_H
#define HB_PIECES_H

#include "region/table.h"

/* Pieces are ranges of keys, so they hold whatever happens to the table's files. */
typedef struct HbPieces
{
	int ncuts;	   /* one fewer than there are pieces */
	HbSlice *cuts; /* ascending keys, each of which starts a piece */
	int64 nblocks; /* in the whole table */
} HbPieces;

/* At the starts of regions and of groups of blocks, but at no more than limit. */
extern HbPieces hb_table_pieces(const HbTable *table, int limit);

#endif /* HB_PIECES_H */
