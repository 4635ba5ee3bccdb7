/*
 * csv.h
 *		Fields of comma-separated lines, quoted as COPY's CSV format does it.
 *
 * An empty field without quotes is a null: a slice whose data is NULL.
 *
 * Plain C: usable without a server.
 */
#ifndef HB_CSV_H
#define HB_CSV_H

#include "lib/stringinfo.h"
#include "store/value.h"

/* Make room for so many more bytes, and return where they go. */
static inline char *
hb_csv_reserve(StringInfo out, int len)
{
	if (unlikely(len >= out->maxlen - out->len))
		enlargeStringInfo(out, len);
	return out->data + out->len;
}

/* Append a field that is not null, without a separator. */
extern void hb_csv_append(StringInfo out, HbSlice field);

typedef struct HbCsvReader
{
	const char *next;
	const char *end;
	bool more; /* the current line has another field */
} HbCsvReader;

static inline HbCsvReader
hb_csv_reader(HbSlice text)
{
	return (HbCsvReader){text.data, text.data + text.len, false};
}

/* Once a line's fields are all read, go to the next that is not blank. */
extern bool hb_csv_next_line(HbCsvReader *reader);

/*
 * Needs reader->more.  The field points into the text, or is palloc'd.  False
 * if its quotes are wrong.
 */
extern bool hb_csv_next_field(HbCsvReader *reader, HbSlice *field);

#endif /* HB_CSV_H */
