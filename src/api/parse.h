/*
 * parse.h
 *		Reading a row of a store (schema/lines.h) into the writes that it holds.
 */
#ifndef HB_PARSE_H
#define HB_PARSE_H

#include "executor/tuptable.h"
#include "schema/lines.h"

typedef struct HbParser HbParser;

/* What one line, or several in a row, do to one key. */
typedef struct HbKeyWrite
{
	int kind;	 /* of the last line */
	int64 ts;	 /* likewise */
	HbSlice key; /* with a zero byte after it */
	bool plain;	 /* it is one line, and lists no members */

	/*
	 * In order.  An insert has puts; an update also HB_VERSION_DELETE_COLUMN, for
	 * the cells that it clears.  Domains are unchecked.
	 */
	HbVersion *versions;
	int nversions;
} HbKeyWrite;

typedef struct HbParsedRow
{
	bool change; /* rather than a load */
	bool fill;	 /* a load that passes over the rows that exist */
	HbKeyWrite *writes;
	int nwrites;
	bool *listed; /* per column: "cells" names it */
} HbParsedRow;

extern HbParser *hb_parser_create(const HbRelation *hrel);

/* The result is in the current memory context, and points into the slot. */
extern HbParsedRow hb_parse(HbParser *parser, TupleTableSlot *slot);

#endif /* HB_PARSE_H */
