/*
 * textcodec.h
 *		A value as text under the pinned settings (settings.h), and back.
 */
#ifndef HB_TEXTCODEC_H
#define HB_TEXTCODEC_H

#include "catalog/pg_type_d.h"
#include "fmgr.h"
#include "store/value.h"

/* For one attribute.  The function is looked up when it is first needed. */
typedef struct HbTextCodec
{
	Oid type; /* not a domain */
	int32 typmod;
	MemoryContext context;
	FmgrInfo function; /* a codec is used in one direction only */
	Oid ioparam;
	bool sensitive; /* the function heeds the settings */

	/* The date that was formatted last, unless its text is empty */
	int64 day;
	char day_text[sizeof("2000-01-01")];
} HbTextCodec;

/*
 * Pinning is slow, so it is put off until a value needs it.  Start with zeroes,
 * and release before any other code may run.
 */
typedef struct HbTextPin
{
	int level;
} HbTextPin;

extern void hb_text_codec_init(HbTextCodec *codec, Oid type, int32 typmod);
extern void hb_text_release(HbTextPin *pin);

/* Is the text of such a value its bytes? */
static inline bool
hb_text_is_verbatim(const HbTextCodec *codec)
{
	return codec->type == TEXTOID || (codec->type == VARCHAROID && codec->typmod < 0);
}

/*
 * The shortcut for numbers and times, whose text needs no quotes in CSV.  Returns
 * the length of what it put in the buffer, or 0 if it cannot be taken.
 */
#define HB_TEXT_BUFFER 32
extern int hb_text_format_word(HbTextCodec *codec, Datum value, char *buffer);

/* For any value.  The result is in the datum, or palloc'd. */
extern HbSlice hb_text_format(HbTextCodec *codec, Datum value, HbTextPin *pin);

/* What is by reference is palloc'd. */
extern Datum hb_text_parse(HbTextCodec *codec, HbSlice text, HbTextPin *pin);

#endif /* HB_TEXTCODEC_H */
