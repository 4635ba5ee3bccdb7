/*
 * packer.c
 *		Writing a record, a cell at a time.
 */
#include "postgres.h"

#include "store/packer.h"

char *
hb_packer_grow(StringInfo out, const char *next, size_t payload, size_t overhead)
{
	size_t offset = next - out->data;

	if (payload > HB_MAX_ROW_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row is too big"),
				errdetail("Its key and values take more than %d bytes.", HB_MAX_ROW_BYTES),
				errhint("Spread the values over several rows."));
	enlargeStringInfo(out, (int) (payload + overhead));
	return out->data + offset;
}

void
hb_record_pack(const HbLayout *layout, const HbEntry *entry, bool dated, StringInfo out)
{
	int ncolumns = hb_entry_kind(entry) == HB_PUT ? layout->ncolumns : 0;
	const HbColumn *columns = layout->columns;
	const HbCell *cells = entry->cells;
	HbPacker packer = hb_packer_begin(layout, entry, out);

	for (int i = 0; i < ncolumns; i++)
		if (cells[i].present)
			hb_packer_add(&packer, columns[i].id, columns[i].type, &cells[i],
						  dated && cells[i].ts != entry->ts);
	hb_packer_end(&packer);
}
