/*
 * packer.h
 *		Writing a record, a cell at a time.  record.h has the layout.
 *
 * Invariant: the buffer has room for all but the bytes of further values, so
 * only those are checked.  All is inline so that a packer can live in registers.
 */
#ifndef HB_PACKER_H
#define HB_PACKER_H

#include "port/pg_bitutils.h"
#include "store/record.h"

/* The most that a cell, or half of a record's head, takes beside its bytes. */
#define HB_PACKER_OVERHEAD (3 * HB_MAX_VARINT)

typedef struct HbPacker
{
	StringInfo out; /* its length stays as it is until the end */
	char *next;
	size_t payload;	 /* the key, the detail and the values' bytes so far */
	size_t overhead; /* the most that all else can take */
} HbPacker;

/* Enlarge the buffer, or refuse the row.  Returns where next then is. */
extern char *hb_packer_grow(StringInfo out, const char *next, size_t payload,
							size_t overhead);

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

static pg_attribute_always_inline void
hb_packer_reserve(HbPacker *packer, size_t len)
{
	StringInfo out = packer->out;

	packer->payload += len;
	if (unlikely(packer->payload + packer->overhead >= (size_t) (out->maxlen - out->len) ||
				 packer->payload > HB_MAX_ROW_BYTES))
		packer->next = hb_packer_grow(out, packer->next, packer->payload, packer->overhead);
}

/* Start a record after what out holds, with all of the entry but its cells. */
static pg_attribute_always_inline HbPacker
hb_packer_begin(const HbLayout *layout, const HbEntry *entry, StringInfo out)
{
	bool dated = entry->ts != HB_UNSTAMPED;

	/* Bet that the length takes one byte. */
	HbPacker packer = {.out = out,
					   .next = out->data + out->len + 1,
					   .overhead = (size_t) (layout->ncolumns + 2) * HB_PACKER_OVERHEAD};

	hb_packer_reserve(&packer, (size_t) entry->key.len + entry->detail.len);
	packer.next = hb_slice_put(hb_varint_write(packer.next, entry->key.len), entry->key);
	packer.next = hb_varint_write(packer.next, entry->flags << 1 | dated);
	if (dated)
		packer.next = hb_int64_write(packer.next, entry->ts);
	if (unlikely(entry->detail.len > 0))
		packer.next = hb_slice_put(packer.next, entry->detail);
	return packer;
}

/* Ids ascend.  Unless dated, the cell has its entry's timestamp. */
static pg_attribute_always_inline void
hb_packer_add(HbPacker *packer, int16 id, HbType type, const HbCell *cell, bool dated)
{
	uint32 tag = (uint16) id << 2 | (dated ? HB_CELL_DATED : 0) |
				 (type == HB_BYTES ? HB_CELL_BYTES : 0);
	char *next;

	if (type == HB_BYTES)
		hb_packer_reserve(packer, cell->bytes.len);
	next = hb_varint_write(packer->next, tag);
	if (unlikely(dated))
		next = hb_int64_write(next, cell->ts);
	if (type == HB_BYTES)
		next = hb_slice_put(hb_varint_write(next, cell->bytes.len), cell->bytes);
	else
		next = hb_varint_write_any(next, ((uint64) cell->num << 1) ^
											 (uint64) (cell->num >> 63));
	packer->next = next;
}

static pg_attribute_always_inline void
hb_packer_end(const HbPacker *packer)
{
	StringInfo out = packer->out;
	char *start = out->data + out->len;
	size_t len = packer->next - (start + 1);
	int extra = 0;

	if (len >= 0x80)
	{
		extra = pg_leftmost_one_pos64(len) / 7;
		memmove(start + 1 + extra, start + 1, len);
	}
	out->len += (int) (1 + extra + len);
	hb_varint_write(start, len);
}

#endif /* HB_PACKER_H */
