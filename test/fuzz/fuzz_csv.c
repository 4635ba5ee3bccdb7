/*
 * fuzz_csv.c
 *		Any text is refused or read as fields, which can be written and read back.
 */
#include "postgres_fe.h"

#include "schema/csv.h"

extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

static void
free_if_copied(HbSlice field, HbSlice text)
{
	if (field.data < text.data || field.data >= text.data + text.len)
		free((void *) field.data);
}

static void
round_trip(HbSlice field)
{
	StringInfoData out;
	HbCsvReader reader;
	HbSlice back;

	initStringInfo(&out);
	hb_csv_append(&out, field);
	reader = hb_csv_reader(hb_slice(out.data, out.len));
	if (!hb_csv_next_line(&reader) || !hb_csv_next_field(&reader, &back) ||
		back.data == NULL || !hb_slice_equal(back, field) || reader.next != reader.end)
		abort();
	free_if_copied(back, hb_slice(out.data, out.len));
	pfree(out.data);
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	HbSlice text = hb_slice((const char *) data, size);
	HbCsvReader reader = hb_csv_reader(text);
	bool valid = true;

	round_trip(text);
	while (valid && (reader.more || hb_csv_next_line(&reader)))
	{
		HbSlice field = {0};

		valid = hb_csv_next_field(&reader, &field);
		if (valid && field.data != NULL)
			round_trip(field);
		free_if_copied(field, text);
	}
	return 0;
}
