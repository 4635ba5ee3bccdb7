/*
 * record.c
 *		An entry as a string of bytes.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "store/line.h"
#include "store/record.h"

#define MAX_VARINT 10

static inline char *
put_varint(char *out, uint64 value)
{
	for (; unlikely(value >= 0x80); value >>= 7)
		*out++ = (char) (value | 0x80);
	*out++ = (char) value;
	return out;
}

static inline char *
put_int64(char *out, int64 value)
{
	memcpy(out, &value, sizeof(value));
	return out + sizeof(value);
}

/* Lengths vary at random in many columns, so the two shortest share a path. */
static inline char *
put_number(char *out, int64 num)
{
	uint64 value = ((uint64) num << 1) ^ (uint64) (num >> 63);
	bool more = value >= 0x80;

	if (value >= 0x4000)
		return put_varint(out, value);
	out[0] = (char) (value | more << 7);
	out[1] = (char) (value >> 7);
	return out + 1 + more;
}

static inline char *
put_cells(char *out, const HbLayout *layout, const HbEntry *entry, bool dated)
{
	const HbColumn *column = layout->columns;
	const HbCell *end = entry->cells + layout->ncolumns;

	for (const HbCell *cell = entry->cells; cell < end; cell++, column++)
	{
		bool is_bytes = column->type == HB_BYTES;
		uint32 tag = column->id << 2 | (is_bytes ? HB_CELL_BYTES : 0);

		if (!cell->present)
			continue;
		if (unlikely(dated && cell->ts != entry->ts))
			out = put_int64(put_varint(out, tag | HB_CELL_DATED), cell->ts);
		else
			out = put_varint(out, tag);
		out = is_bytes ? hb_slice_put(put_varint(out, cell->bytes.len), cell->bytes) :
						 put_number(out, cell->num);
	}
	return out;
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
	int bound = (int) size_bound(layout, entry);
	char header[MAX_VARINT];
	char *body;
	char *end;
	size_t header_len;

	if (unlikely(bound >= out->maxlen - out->len))
		enlargeStringInfo(out, bound);

	/* Bet that the length takes one byte. */
	body = out->data + out->len + 1;
	end = hb_slice_put(put_varint(body, entry->key.len), entry->key);
	end = put_varint(end, entry->flags << 1 | (entry->ts != HB_UNSTAMPED));
	if (entry->ts != HB_UNSTAMPED)
		end = put_int64(end, entry->ts);
	if (unlikely(entry->detail.len > 0))
		end = hb_slice_put(end, entry->detail);
	if (hb_entry_kind(entry) == HB_PUT)
		end = put_cells(end, layout, entry, dated);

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
