/*
 * record.h
 *		An entry as a string of bytes, for the log, the memstore and sorting.
 *
 *	varint	length of the rest
 *	varint	length of the key, and the key
 *	varint	flags << 1 | dated
 *	int64	timestamp, if dated; otherwise the entry has its batch's
 *	...		the detail and then, for a put, cells to the end
 *
 * A cell is a varint id << 2 | dated << 1 | is bytes; an int64 timestamp if
 * dated; and a zigzag varint, or a varint length and the bytes.
 *
 * Whoever reads records from pages checks them once.  The rest trusts them.
 */
#ifndef HB_RECORD_H
#define HB_RECORD_H

#include "store/entry.h"

#define HB_MAX_VARINT 10

#define HB_CELL_BYTES 0x01
#define HB_CELL_DATED 0x02

/* What a record leaves to its batch. */
typedef struct HbStamp
{
	TransactionId xid;
	CommandId cid;
	int64 ts;
} HbStamp;

static inline uint64
hb_varint_read(const char **pos)
{
	const uint8 *next = (const uint8 *) *pos;
	uint64 value = *next++;

	if (unlikely(value & 0x80))
	{
		int shift = 0;

		value &= 0x7F;
		do
			value |= (uint64) (*next & 0x7F) << (shift += 7);
		while (*next++ & 0x80);
	}
	*pos = (const char *) next;
	return value;
}

/* The same, for where one byte is no more likely than two. */
static inline uint64
hb_varint_read_any(const char **pos)
{
	const uint8 *bytes = (const uint8 *) *pos;
	uint32 more = bytes[0] >> 7;

	if (bytes[more] & 0x80)
		return hb_varint_read(pos);
	*pos += 1 + more;
	return (bytes[0] & 0x7F) | (bytes[more] << 7 & -more);
}

static inline uint32
hb_record_size(const char *record)
{
	const char *body = record;
	uint32 len = hb_varint_read(&body);

	return (uint32) (body - record) + len;
}

static inline HbSlice
hb_record_key(const char *record)
{
	uint32 len;

	hb_varint_read(&record);
	len = hb_varint_read(&record);
	return hb_slice(record, len);
}

/* Are these whole records, end to end, that can be unpacked? */
extern bool hb_records_are_sound(HbSlice records);

static inline uint32
hb_record_flags(const char *record)
{
	HbSlice key = hb_record_key(record);
	const char *flags = key.data + key.len;

	return hb_varint_read(&flags) >> 1;
}

static inline int64
hb_int64_read(const char **pos)
{
	int64 value;

	memcpy(&value, *pos, sizeof(value));
	*pos += sizeof(value);
	return value;
}

/* Read all but the cells, and return those. */
static pg_attribute_always_inline HbSlice
hb_record_head(const char *pos, int64 ts, HbEntry *entry)
{
	uint32 len = hb_varint_read(&pos);
	const char *end = pos + len;
	uint32 flags;

	entry->key.len = hb_varint_read(&pos);
	entry->key.data = pos;
	pos += entry->key.len;
	flags = hb_varint_read(&pos);
	entry->flags = flags >> 1;
	entry->ts = (flags & 1) ? hb_int64_read(&pos) : ts;
	entry->detail = hb_slice(pos, end - pos);
	if (hb_entry_kind(entry) == HB_PUT)
		entry->detail.len = (entry->flags & HB_ENTRY_IRREGULAR) ? sizeof(HbIrregular) : 0;
	pos += entry->detail.len;
	return hb_slice(pos, end - pos);
}

/* Returns the cell's id. */
static pg_attribute_always_inline int16
hb_record_cell(const char **pos, int64 ts, HbCell *cell, HbType *type)
{
	uint32 tag = hb_varint_read(pos);
	uint64 value;

	cell->present = true;
	cell->reference = false;
	cell->ts = (tag & HB_CELL_DATED) ? hb_int64_read(pos) : ts;
	*type = (tag & HB_CELL_BYTES) ? HB_BYTES : HB_NUMBER;
	if (*type == HB_BYTES)
	{
		value = hb_varint_read(pos);
		cell->bytes = hb_slice(*pos, value);
		*pos += value;
	}
	else
	{
		value = hb_varint_read_any(pos);
		cell->num = (int64) ((value >> 1) ^ -(value & 1));
	}
	return (int16) (tag >> 2);
}

/* Append the entry.  Unless dated, its cells' timestamps are ignored. */
extern void hb_record_pack(const HbLayout *layout, const HbEntry *entry, bool dated,
						   StringInfo out);

/*
 * Fill in the entry, whose cells the caller provides; it points into the
 * record.  Cells that are not the layout's are left out.
 */
extern void hb_record_unpack(const HbLayout *layout, const char *record,
							 const HbStamp *stamp, HbEntry *entry);

/* False unless it is a lock that has one. */
extern bool hb_record_sweep(const char *record, HbSweep *sweep);

/* Report each of the record's cells, with its column's id and type. */
typedef void (*HbColumnVisitor)(int16 id, HbType type, const HbCell *cell, void *arg);
extern void hb_record_columns(const char *record, HbColumnVisitor visit, void *arg);

#endif /* HB_RECORD_H */
