/*
 * input.h
 *		Taking numbers and strings off the front of untrusted bytes.
 *
 * Reading past the end yields zeros and empty strings, and sets a flag.  So a
 * parser can take all the fields of a record and check once.
 */
#ifndef HB_HFILE_INPUT_H
#define HB_HFILE_INPUT_H

#include "store/value.h"

typedef struct HbInput
{
	const char *next;
	const char *end;
	bool bad;
} HbInput;

static inline HbInput
hb_input(HbSlice bytes)
{
	return (HbInput){bytes.data, bytes.data + bytes.len};
}

static inline uint32
hb_input_left(const HbInput *in)
{
	return (uint32) (in->end - in->next);
}

static inline void
hb_input_reject(HbInput *in)
{
	in->next = in->end;
	in->bad = true;
}

static inline HbSlice
hb_input_bytes(HbInput *in, uint64 len)
{
	if (unlikely(len > hb_input_left(in)))
	{
		hb_input_reject(in);
		len = 0;
	}
	in->next += len;
	return hb_slice(in->next - len, len);
}

/* Big-endian, of up to eight bytes. */
static pg_attribute_always_inline uint64
hb_input_number(HbInput *in, int width)
{
	uint64 word = 0;

	if (unlikely((uint32) width > hb_input_left(in)))
		hb_input_reject(in);
	else
	{
		memcpy((char *) &word + sizeof(word) - width, in->next, width);
		in->next += width;
	}
	return pg_ntoh64(word);
}

/* Seven bits to a byte, the lowest first, as in Protocol Buffers. */
static inline uint64
hb_input_varint(HbInput *in)
{
	uint64 value = 0;

	for (int shift = 0; shift < 64 && in->next < in->end; shift += 7)
	{
		uint8 byte = (uint8) *in->next++;

		value |= (uint64) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return value;
	}
	hb_input_reject(in);
	return 0;
}

/* Hadoop's VLong: the first byte is a small value, or gives sign and width. */
static inline int64
hb_input_vlong(HbInput *in)
{
	int64 first = ((int64) hb_input_number(in, 1) ^ 0x80) - 0x80;

	if (first >= -112)
		return first;
	if (first >= -120)
		return (int64) hb_input_number(in, (int) (-112 - first));
	return (int64) ~hb_input_number(in, (int) (-120 - first));
}

#endif /* HB_HFILE_INPUT_H */
