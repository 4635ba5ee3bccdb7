/*
 * textcodec.h
 *		A value as text under the pinned settings (settings.h), and back.
 */
#ifndef HB_TEXTCODEC_H
#define HB_TEXTCODEC_H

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
extern bool hb_text_is_verbatim(const HbTextCodec *codec);

/* The result is in the buffer, in the datum, or palloc'd. */
#define HB_TEXT_BUFFER 160
extern HbSlice hb_text_format(HbTextCodec *codec, Datum value, char *buffer,
							  HbTextPin *pin);

/* What is by reference is palloc'd. */
extern Datum hb_text_parse(HbTextCodec *codec, HbSlice text, HbTextPin *pin);

#endif /* HB_TEXTCODEC_H */
