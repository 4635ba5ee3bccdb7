/*
 * fuzz_keybytes.c
 *		Any bytes, read as a part of a row key, are refused or read back.
 */
#include "postgres_fe.h"

#include "schema/keybytes.h"

extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

static void
read_string(HbSlice input, uint8 mask)
{
	char *escaped = palloc(2 * input.len);
	char *back = palloc(input.len);
	uint32 len = hb_keybytes_escape(input, mask, escaped);

	hb_keybytes_unescape(input, mask, back);
	len = hb_keybytes_unescape(hb_slice(escaped, len), mask, back);
	if (hb_slice_compare(hb_slice(back, len), input) != 0)
		abort();
	pfree(escaped);
	pfree(back);
}

/* A number that is accepted must be one that has a sortable form again. */
static void
read_numeric(HbSlice input)
{
	char *packed = palloc(input.len + HB_NUMERIC_GROWTH);
	char *again = palloc(input.len + 2 * HB_NUMERIC_GROWTH);
	int len = hb_numeric_from_sortable(input, 2, packed);

	if (len >= 0)
	{
		hb_numeric_is_padded(hb_slice(packed, len));
		hb_numeric_rank(hb_slice(packed, len));
		if (hb_numeric_to_sortable(hb_slice(packed, len), again) > input.len)
			abort();
	}
	pfree(packed);
	pfree(again);
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	HbSlice input = hb_slice((const char *) data, size);
	char sortable[HB_ADDRESS_MAX_SORTABLE];
	HbAddress address;

	read_string(input, hb_keybytes_mask(false));
	read_string(input, hb_keybytes_mask(true));
	read_numeric(input);
	if (hb_address_from_sortable(input, &address) &&
		hb_address_to_sortable(&address, sortable) != size)
		abort();
	return 0;
}
