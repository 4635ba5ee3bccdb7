/*
 * record.c
 *		An entry as a string of bytes.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "store/line.h"
#include "store/record.h"

#define MAX_VARINT 10

#define CELL_BYTES 0x01
#define CELL_DATED 0x02

static inline char *
put_varint(char *out, uint64 value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (char) (value | 0x80);
	*out++ = (char) value;
	return out;
}

static inline char *
put_bytes(char *out, const void *data, size_t len)
{
	if (len > 0)
		memcpy(out, data, len);
	return out + len;
}

static inline char *
put_cell(char *out, const HbColumn *column, const HbCell *cell, bool dated)
{
	out = put_varint(out, column->id << 2 | (dated ? CELL_DATED : 0) |
							  (column->type == HB_BYTES ? CELL_BYTES : 0));
	if (dated)
		out = put_bytes(out, &cell->ts, sizeof(cell->ts));
	if (column->type == HB_NUMBER)
		return put_varint(out, ((uint64) cell->num << 1) ^ (uint64) (cell->num >> 63));
	return put_bytes(put_varint(out, cell->bytes.len), cell->bytes.data, cell->bytes.len);
}

/* The most that the record can take. */
static size_t
size_bound(const HbLayout *layout, const HbEntry *entry)
{
	size_t size = entry->key.len + entry->detail.len;

	for (int i = 0; i < layout->ncolumns && hb_entry_kind(entry) == HB_PUT; i++)
		if (layout->columns[i].type == HB_BYTES && entry->cells[i].present)
			size += entry->cells[i].bytes.len;
	if (size > HB_MAX_ROW_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row is too big: size %zu, maximum size %d", size, HB_MAX_ROW_BYTES),
				errhint("Spread the values over several rows."));
	return size + (size_t) (layout->ncolumns + 2) * 3 * MAX_VARINT;
}

void
hb_record_pack(const HbLayout *layout, const HbEntry *entry, bool dated, StringInfo out)
{
	char header[MAX_VARINT];
	char *body;
	char *end;
	size_t header_len;

	enlargeStringInfo(out, (int) size_bound(layout, entry));

	/* Bet that the length takes one byte. */
	body = out->data + out->len + 1;
	end = put_bytes(put_varint(body, entry->key.len), entry->key.data, entry->key.len);
	end = put_varint(end, entry->flags << 1 | (entry->ts != HB_UNSTAMPED));
	if (entry->ts != HB_UNSTAMPED)
		end = put_bytes(end, &entry->ts, sizeof(entry->ts));
	end = put_bytes(end, entry->detail.data, entry->detail.len);
	if (hb_entry_kind(entry) == HB_PUT)
		for (int i = 0; i < layout->ncolumns; i++)
			if (entry->cells[i].present)
				end = put_cell(end, &layout->columns[i], &entry->cells[i],
							   dated && entry->cells[i].ts != entry->ts);

	header_len = put_varint(header, end - body) - header;
	if (header_len == 1)
		body[-1] = header[0];
	else
	{
		memmove(body + header_len - 1, body, end - body);
		memcpy(body - 1, header, header_len);
	}
	out->len += (int) (header_len + (end - body));
}

static inline int64
get_int64(const char **pos)
{
	int64 value;

	memcpy(&value, *pos, sizeof(value));
	*pos += sizeof(value);
	return value;
}

/* Read all but the cells, and return those. */
static inline HbSlice
get_head(const char *pos, int64 ts, HbEntry *entry)
{
	uint32 len = hb_varint_read(&pos);
	const char *end = pos + len;
	uint32 flags;

	entry->key.len = hb_varint_read(&pos);
	entry->key.data = pos;
	pos += entry->key.len;
	flags = hb_varint_read(&pos);
	entry->flags = flags >> 1;
	entry->ts = (flags & 1) ? get_int64(&pos) : ts;
	entry->detail = hb_slice(pos, end - pos);
	if (hb_entry_kind(entry) == HB_PUT)
		entry->detail.len = (entry->flags & HB_ENTRY_IRREGULAR) ? sizeof(HbIrregular) : 0;
	pos += entry->detail.len;
	return hb_slice(pos, end - pos);
}

/* Returns the cell's id. */
static inline int16
get_cell(const char **pos, int64 ts, HbCell *cell, HbType *type)
{
	uint32 tag = hb_varint_read(pos);
	uint64 value;

	cell->present = true;
	cell->reference = false;
	cell->ts = (tag & CELL_DATED) ? get_int64(pos) : ts;
	value = hb_varint_read(pos);
	*type = (tag & CELL_BYTES) ? HB_BYTES : HB_NUMBER;
	if (*type == HB_BYTES)
	{
		cell->bytes = hb_slice(*pos, value);
		*pos += value;
	}
	else
		cell->num = (int64) ((value >> 1) ^ -(value & 1));
	return (int16) (tag >> 2);
}

void
hb_record_unpack(const HbLayout *layout, const char *record, const HbStamp *stamp,
				 HbEntry *entry)
{
	HbSlice cells = get_head(record, stamp->ts, entry);
	const char *pos = cells.data;
	int column = 0;

	entry->xid = stamp->xid;
	entry->cid = stamp->cid;
	while (pos < cells.data + cells.len)
	{
		HbCell cell;
		HbType type;
		int16 id = get_cell(&pos, entry->ts, &cell, &type);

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

	get_head(record, 0, &entry);
	if (hb_entry_kind(&entry) != HB_LOCK || entry.detail.len != sizeof(HbSweep))
		return false;
	memcpy(sweep, entry.detail.data, sizeof(HbSweep));
	return true;
}

void
hb_record_columns(const char *record, HbColumnVisitor visit, void *arg)
{
	HbEntry entry;
	HbSlice cells = get_head(record, 0, &entry);

	for (const char *pos = cells.data; pos < cells.data + cells.len;)
	{
		HbCell cell;
		HbType type;
		int16 id = get_cell(&pos, 0, &cell, &type);

		visit(id, type, &cell, arg);
	}
}

/* These take something off the front of input; false if it is malformed. */

static inline bool
take_varint(HbSlice *input, uint64 *value)
{
	const char *start = input->data;

	for (uint32 len = 1; len <= Min(input->len, MAX_VARINT); len++)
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
		   (!(tag & CELL_DATED) || hb_take_bytes(input, sizeof(int64))) &&
		   take_varint(input, &value) &&
		   (!(tag & CELL_BYTES) || hb_take_bytes(input, value));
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
