/*
 * rowslot.c
 *		The slot in which a scan returns its rows.
 *
 * It is virtual, since the node's own slot would form a heap tuple whenever a
 * row is copied.  But SPI wants a heap tuple of every row, and heap_form_tuple
 * costs as much as reading the row did.  So the usual ones, which are short
 * and have no nulls, are formed here in one pass.
 *
 * Invariant: those are the bytes that heap_form_tuple gives.  The header is not
 * ours to know, and is copied from a tuple that it has made.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "compat.h"
#include "executor/executor.h"
#include "fdw/rowslot.h"
#include "store/value.h"

#define MAX_COLUMNS 32
#define HEADER_SIZE MAXALIGN(SizeofHeapTupleHeader)

typedef struct Column
{
	int16 len;	   /* -1, or that of a type that is passed by value */
	int16 padding; /* the most that its alignment can need */
} Column;

typedef struct RowSlot
{
	VirtualTupleTableSlot base;
	bool has_header;
	char header[HEADER_SIZE];
	Column columns[MAX_COLUMNS];
} RowSlot;

static TupleTableSlotOps row_slot_ops;

/* Returns the size of the values, or zero if one is not of the usual kind. */
static inline Size
lay_out_values(const TupleTableSlot *slot, char *data)
{
	const Column *column = ((const RowSlot *) slot)->columns;
	const Datum *values = slot->tts_values;
	const bool *isnull = slot->tts_isnull;
	int natts = slot->tts_tupleDescriptor->natts;
	Size size = 0;

	for (int i = 0; i < natts; i++, column++)
	{
		const char *pointer = DatumGetPointer(values[i]);

		if (isnull[i])
			return 0;
		if (column->len > 0)
		{
			memset(data + size, 0, MAXIMUM_ALIGNOF);
			size = (size + column->padding) & ~(Size) column->padding;
			store_att_byval(data + size, values[i], column->len);
			size += column->len;
		}
		else if (VARATT_IS_SHORT(pointer) && !VARATT_IS_EXTERNAL(pointer))
			size = hb_slice_put(data + size, hb_slice(pointer, VARSIZE_SHORT(pointer))) -
				   data;
		else
			return 0;
	}
	return size;
}

static HeapTuple
copy_heap_tuple(TupleTableSlot *slot)
{
	RowSlot *own = (RowSlot *) slot;
	Datum data[MAX_COLUMNS * (VARATT_SHORT_MAX + 1) / sizeof(Datum)];
	Size size = lay_out_values(slot, (char *) data);
	HeapTuple tuple;

	if (size == 0 || !own->has_header)
	{
		tuple = TTSOpsVirtual.copy_heap_tuple(slot);
		if (size > 0)
			memcpy(own->header, tuple->t_data, HEADER_SIZE);
		own->has_header |= size > 0;
		return tuple;
	}
	tuple = palloc(HEAPTUPLESIZE + HEADER_SIZE + size);
	*tuple = (HeapTupleData){.t_len = HEADER_SIZE + size,
							 .t_data = (HeapTupleHeader) ((char *) tuple + HEAPTUPLESIZE)};
	ItemPointerSetInvalid(&tuple->t_self);
	memcpy(tuple->t_data, own->header, HEADER_SIZE);
	hb_slice_put((char *) tuple->t_data + HEADER_SIZE, hb_slice((char *) data, size));
	HeapTupleHeaderSetDatumLength(tuple->t_data, tuple->t_len);
	return tuple;
}

/* Other nodes tell slots apart by their methods, so none may get to see this one. */
static bool
wants_own_slot(const ForeignScanState *node, TupleDesc desc)
{
	const PlanState *ps = &node->ss.ps;

	if (ps->plan != ps->state->es_plannedstmt->planTree || ps->ps_ProjInfo != NULL ||
		ps->plan->plan_rows < 2 || desc->natts > MAX_COLUMNS)
		return false;
	for (int i = 0; i < desc->natts; i++)
		if (!TupleDescAttr(desc, i)->attbyval && TupleDescAttr(desc, i)->attlen != -1)
			return false;
	return true;
}

TupleTableSlot *
hb_row_slot_create(ForeignScanState *node)
{
	TupleDesc desc = node->ss.ss_ScanTupleSlot->tts_tupleDescriptor;
	RowSlot *slot;

	if (!wants_own_slot(node, desc))
		return ExecInitExtraTupleSlot(node->ss.ps.state, desc, &TTSOpsVirtual);
	if (row_slot_ops.base_slot_size == 0)
	{
		row_slot_ops = TTSOpsVirtual;
		row_slot_ops.base_slot_size = sizeof(RowSlot);
		row_slot_ops.copy_heap_tuple = copy_heap_tuple;
	}
	slot = (RowSlot *) ExecInitExtraTupleSlot(node->ss.ps.state, desc, &row_slot_ops);
	for (int i = 0; i < desc->natts; i++)
		slot->columns[i] =
			(Column){TupleDescAttr(desc, i)->attlen,
					 att_align_nominal(1, TupleDescAttr(desc, i)->attalign) - 1};
	return &slot->base.base;
}
