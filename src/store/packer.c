/*
 * packer.c
 *		Writing a record, a cell at a time.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "store/packer.h"

/* The most that a cell, or half of a record's head, takes beside its bytes. */
#define MAX_OVERHEAD (3 * HB_MAX_VARINT)

static inline void
measure_room(HbPacker *packer)
{
	size_t room = packer->out->maxlen - packer->out->len - 1;

	packer->max_payload = Min(room - Min(room, packer->overhead), HB_MAX_ROW_BYTES);
}

char *
hb_packer_grow(HbPacker *packer, const char *next)
{
	StringInfo out = packer->out;
	size_t offset = next - out->data;

	if (packer->payload > HB_MAX_ROW_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row is too big"),
				errdetail("Its key and values take more than %d bytes.", HB_MAX_ROW_BYTES),
				errhint("Spread the values over several rows."));
	enlargeStringInfo(out, (int) (packer->payload + packer->overhead));
	measure_room(packer);
	return out->data + offset;
}

void
hb_packer_begin(HbPacker *packer, const HbLayout *layout, const HbEntry *entry,
				StringInfo out)
{
	HbSlice key = entry->key;
	bool dated = entry->ts != HB_UNSTAMPED;

	/* Bet that the length takes one byte. */
	char *next = out->data + out->len + 1;

	packer->out = out;
	packer->payload = (size_t) key.len + entry->detail.len;
	packer->overhead = (size_t) (layout->ncolumns + 2) * MAX_OVERHEAD;
	measure_room(packer);
	if (unlikely(packer->payload >= packer->max_payload))
		next = hb_packer_grow(packer, next);

	next = hb_slice_put(hb_varint_write(next, key.len), key);
	next = hb_varint_write(next, entry->flags << 1 | dated);
	if (dated)
		next = hb_int64_write(next, entry->ts);
	if (unlikely(entry->detail.len > 0))
		next = hb_slice_put(next, entry->detail);
	packer->next = next;
}

void
hb_packer_end(HbPacker *packer)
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

void
hb_record_pack(const HbLayout *layout, const HbEntry *entry, bool dated, StringInfo out)
{
	int ncolumns = hb_entry_kind(entry) == HB_PUT ? layout->ncolumns : 0;
	const HbColumn *columns = layout->columns;
	const HbCell *cells = entry->cells;
	HbPacker packer;

	hb_packer_begin(&packer, layout, entry, out);
	for (int i = 0; i < ncolumns; i++)
		if (cells[i].present)
			hb_packer_add(&packer, columns[i].id, columns[i].type, &cells[i],
						  dated && cells[i].ts != entry->ts);
	hb_packer_end(&packer);
}
