/*
 * packer.h
 *		Writing a record, a cell at a time.  record.h has the layout.
 *
 * Invariant: the buffer has room for all but the bytes of further values, so
 * only those are checked.
 */
#ifndef HB_PACKER_H
#define HB_PACKER_H

#include "store/record.h"

typedef struct HbPacker
{
	StringInfo out; /* its length stays as it is until the end */
	char *next;
	size_t payload; /* the key, the detail and the values' bytes so far */
	size_t max_payload;
	size_t overhead; /* the most that all else can take */
} HbPacker;

/* Start a record after what out holds, with all of the entry but its cells. */
extern void hb_packer_begin(HbPacker *packer, const HbLayout *layout, const HbEntry *entry,
							StringInfo out);
extern void hb_packer_end(HbPacker *packer);

/* Make room for the payload, or refuse the row.  Returns where next then is. */
extern char *hb_packer_grow(HbPacker *packer, const char *next);

static inline char *
hb_varint_write(char *out, uint64 value)
{
	for (; unlikely(value >= 0x80); value >>= 7)
		*out++ = (char) (value | 0x80);
	*out++ = (char) value;
	return out;
}

/* The same, for where one byte is no more likely than two. */
static inline char *
hb_varint_write_any(char *out, uint64 value)
{
	bool more = value >= 0x80;

	if (value >= 0x4000)
		return hb_varint_write(out, value);
	out[0] = (char) (value | more << 7);
	out[1] = (char) (value >> 7);
	return out + 1 + more;
}

static inline char *
hb_int64_write(char *out, int64 value)
{
	memcpy(out, &value, sizeof(value));
	return out + sizeof(value);
}

/* Ids ascend.  Unless dated, the cell has its entry's timestamp. */
static pg_attribute_always_inline void
hb_packer_add(HbPacker *packer, int16 id, HbType type, const HbCell *cell, bool dated)
{
	char *next = hb_varint_write(packer->next, (uint16) id << 2 |
												   (dated ? HB_CELL_DATED : 0) |
												   (type == HB_BYTES ? HB_CELL_BYTES : 0));

	if (unlikely(dated))
		next = hb_int64_write(next, cell->ts);
	if (type == HB_NUMBER)
		next = hb_varint_write_any(next,
								   ((uint64) cell->num << 1) ^ (uint64) (cell->num >> 63));
	else
	{
		HbSlice bytes = cell->bytes;

		packer->payload += bytes.len;
		if (unlikely(packer->payload > packer->max_payload))
			next = hb_packer_grow(packer, next);
		next = hb_slice_put(hb_varint_write(next, bytes.len), bytes);
	}
	packer->next = next;
}

#endif /* HB_PACKER_H */
