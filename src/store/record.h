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
	uint64 value = *next & 0x7F;

	for (int shift = 7; *next++ & 0x80; shift += 7)
		value |= (uint64) (*next & 0x7F) << shift;
	*pos = (const char *) next;
	return value;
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
