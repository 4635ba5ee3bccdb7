/*
 * bytecodec.h
 *		A SQL value as the bytes that HBase's clients see, and back.
 *
 * These are Bytes.toBytes for the types that HBase has, and UTF-8 text for the
 * others.  They depend on no setting.  Cells are stored as typed values, so
 * this is only what the cell functions give and take.
 */
#ifndef HB_BYTECODEC_H
#define HB_BYTECODEC_H

#include "datatype/timestamp.h"
#include "fmgr.h"
#include "store/value.h"

/* HBase's timestamps count milliseconds from 1970. */
#define HB_TS_PER_MILLI 1000
#define HB_UNIX_EPOCH_MS \
	((int64) (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * SECS_PER_DAY * 1000)
#define HB_LATEST_MILLIS INT64CONST(253402300799999) /* the end of the year 9999 */

static inline int64
hb_ts_to_millis(int64 ts)
{
	return ts / HB_TS_PER_MILLI - (ts % HB_TS_PER_MILLI < 0) - HB_UNIX_EPOCH_MS;
}

/* The caller has checked the range. */
static inline int64
hb_ts_from_millis(int64 millis)
{
	return (millis + HB_UNIX_EPOCH_MS) * HB_TS_PER_MILLI;
}

typedef struct HbBytesCodec
{
	Oid type; /* with domains resolved */
	int32 typmod;
	Oid domain;		/* InvalidOid if there is none */
	bool as_string; /* text even if HBase has the type */
} HbBytesCodec;

/* The type may be a domain. */
extern HbBytesCodec hb_bytes_codec(Oid type, int32 typmod, bool as_string);

/* How many bytes HBase has for any value of the type; 0 if that varies. */
extern int hb_bytes_width(const HbBytesCodec *codec);

/* The result may point into the value. */
extern HbSlice hb_bytes_from_datum(const HbBytesCodec *codec, Datum value);

/* Bytes that are no value of the type, typmod and domain are the user's error. */
extern Datum hb_bytes_to_datum(const HbBytesCodec *codec, HbSlice bytes);

/* A palloc'd bytea or text. */
extern Datum hb_slice_datum(HbSlice bytes);

#endif /* HB_BYTECODEC_H */
