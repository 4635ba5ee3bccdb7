/*
 * record.c
 *		Reading and checking records.  packer.c writes them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "store/line.h"
#include "store/record.h"

void
hb_record_unpack(const HbLayout *layout, const char *record, const HbStamp *stamp,
				 HbEntry *entry)
{
	HbSlice cells = hb_record_head(record, stamp->ts, entry);
	const char *pos = cells.data;
	int column = 0;

	entry->xid = stamp->xid;
	entry->cid = stamp->cid;
	while (pos < cells.data + cells.len)
	{
		HbCell cell;
		HbType type;
		int16 id = hb_record_cell(&pos, entry->ts, &cell, &type);

		while (column < layout->ncolumns && layout->columns[column].id < id)
			entry->cells[column++].present = false;

		/* An id has had another type if an ADD COLUMN was rolled back. */
		if (column < layout->ncolumns && layout->columns[column].id == id &&
			layout->columns[column].type == type)
			entry->cells[column++] = cell;
	}
	while (column < layout->ncolumns)
		entry->cells[column++].present = false;
}

bool
hb_record_sweep(const char *record, HbSweep *sweep)
{
	HbEntry entry;

	hb_record_head(record, 0, &entry);
	if (hb_entry_kind(&entry) != HB_LOCK || entry.detail.len != sizeof(HbSweep))
		return false;
	memcpy(sweep, entry.detail.data, sizeof(HbSweep));
	return true;
}

void
hb_record_columns(const char *record, HbColumnVisitor visit, void *arg)
{
	HbEntry entry;
	HbSlice cells = hb_record_head(record, 0, &entry);

	for (const char *pos = cells.data; pos < cells.data + cells.len;)
	{
		HbCell cell;
		HbType type;
		int16 id = hb_record_cell(&pos, 0, &cell, &type);

		visit(id, type, &cell, arg);
	}
}

/* These take something off the front of input; false if it is malformed. */

static inline bool
take_varint(HbSlice *input, uint64 *value)
{
	const char *start = input->data;

	for (uint32 len = 1; len <= Min(input->len, HB_MAX_VARINT); len++)
	{
		if (start[len - 1] & 0x80)
			continue;
		*value = hb_varint_read(&input->data);
		input->len -= len;
		return true;
	}
	return false;
}

static inline bool
take_counted(HbSlice *input, HbSlice *bytes)
{
	uint64 len;

	if (!take_varint(input, &len))
		return false;
	*bytes = hb_slice(hb_take_bytes(input, len), len);
	return bytes->data != NULL;
}

static inline bool
take_cell(HbSlice *input)
{
	uint64 tag;
	uint64 value;

	return take_varint(input, &tag) && tag >> 2 <= MaxHeapAttributeNumber &&
		   (!(tag & HB_CELL_DATED) || hb_take_bytes(input, sizeof(int64))) &&
		   take_varint(input, &value) &&
		   (!(tag & HB_CELL_BYTES) || hb_take_bytes(input, value));
}

static inline bool
take_record(HbSlice *input)
{
	HbSlice body;
	HbSlice key;
	uint64 flags;

	if (!take_counted(input, &body) || !take_counted(&body, &key) ||
		!take_varint(&body, &flags) ||
		((flags & 1) && !hb_take_bytes(&body, sizeof(int64))))
		return false;
	flags >>= 1;
	if (flags >> HB_ENTRY_CREDIT_SHIFT > HB_ENTRY_MAX_CREDIT ||
		(uint16) flags >= HB_ENTRY_IRREGULAR << 1 ||
		((flags & HB_ENTRY_IRREGULAR) && !hb_take_bytes(&body, sizeof(HbIrregular))))
		return false;
	if ((flags & HB_ENTRY_KIND_MASK) != HB_PUT)
		return (flags & HB_ENTRY_KIND_MASK) <= HB_DELETE_FAMILY_VERSION;
	while (body.len > 0)
		if (!take_cell(&body))
			return false;
	return true;
}

bool
hb_records_are_sound(HbSlice records)
{
	while (records.len > 0)
		if (!take_record(&records))
			return false;
	return true;
}
