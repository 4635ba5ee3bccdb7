/*
 * value.h
 *		The two kinds of value that the engine knows: numbers and bytes.
 *
 * Everything below src/schema is ignorant of SQL types.  Integers, dates and
 * times arrive as numbers; so do floats, their bits arranged to sort as
 * integers.  All else arrives as bytes.
 *
 * Plain C: usable without a server.
 */
#ifndef HB_VALUE_H
#define HB_VALUE_H

#include "lib/stringinfo.h"
#include "port/pg_bswap.h"

typedef enum HbType
{
	HB_NUMBER,
	HB_BYTES
} HbType;

/* Bytes that someone else owns.  They have no alignment. */
typedef struct HbSlice
{
	const char *data;
	uint32 len;
} HbSlice;

/* One column's value in one row. */
typedef struct HbCell
{
	union
	{
		int64 num;
		HbSlice bytes;
	};
	int64 ts; /* a TimestampTz; set by the engine unless loading history */
	bool present;
	bool reference; /* in a rewrite: the bytes are an HbBlobReference */
} HbCell;

/* The row keys from start up to, but not including, stop. */
typedef struct HbRange
{
	HbSlice start; /* empty: from the first row */
	HbSlice stop;  /* data is NULL: through the last row */
} HbRange;

static inline HbSlice
hb_slice(const char *data, size_t len)
{
	return (HbSlice){data, (uint32) len};
}

/* Without its zero byte. */
static inline HbSlice
hb_string_slice(const char *string)
{
	return hb_slice(string, strlen(string));
}

/* Valid until the buffer changes. */
static inline HbSlice
hb_buffer_slice(const StringInfoData *buffer)
{
	return hb_slice(buffer->data, buffer->len);
}

/* Copy size to twice size bytes, as two pieces that may overlap. */
static pg_attribute_always_inline void
hb_copy_ends(char *to, HbSlice from, size_t size)
{
	memcpy(to, from.data, size);
	memcpy(to + from.len - size, from.data + from.len - size, size);
}

/* Returns the end of the copy.  For most values, calling memcpy costs more than copying. */
static pg_attribute_always_inline char *
hb_slice_put(char *to, HbSlice from)
{
	if (from.len > 64)
		memcpy(to, from.data, from.len);
	else if (from.len > 32)
		hb_copy_ends(to, from, 32);
	else if (from.len >= 16)
		hb_copy_ends(to, from, 16);
	else if (from.len >= 8)
		hb_copy_ends(to, from, 8);
	else if (from.len >= 4)
		hb_copy_ends(to, from, 4);
	else if (from.len > 0)
	{
		hb_copy_ends(to, from, 1);
		to[from.len / 2] = from.data[from.len / 2];
	}
	return to + from.len;
}

/* Unsigned byte order, in which a prefix sorts first. */
static inline int
hb_slice_compare(HbSlice a, HbSlice b)
{
	uint32 common = Min(a.len, b.len);
	int order;

	/* Most keys differ in their first word, which spares a call. */
	if (common >= sizeof(uint64))
	{
		uint64 x;
		uint64 y;

		memcpy(&x, a.data, sizeof(x));
		memcpy(&y, b.data, sizeof(y));
		if (x != y)
			return pg_ntoh64(x) < pg_ntoh64(y) ? -1 : 1;
	}
	order = common > 0 ? memcmp(a.data, b.data, common) : 0;
	return order != 0 ? order : (a.len > b.len) - (a.len < b.len);
}

/* The same, for qsort. */
static inline int
hb_compare_slices(const void *a, const void *b)
{
	return hb_slice_compare(*(const HbSlice *) a, *(const HbSlice *) b);
}

/*
 * The first eight bytes as a number, such that a <= b in byte order implies
 * hb_slice_rank(a) <= hb_slice_rank(b).
 */
static inline int64
hb_slice_rank(HbSlice slice)
{
	uint64 word = 0;

	if (slice.len >= sizeof(word))
	{
		memcpy(&word, slice.data, sizeof(word));
		word = pg_ntoh64(word);
	}
	else if (slice.len >= sizeof(uint32))
	{
		uint32 first;
		uint32 last;

		memcpy(&first, slice.data, sizeof(first));
		memcpy(&last, slice.data + slice.len - sizeof(last), sizeof(last));
		word = (uint64) pg_ntoh32(first) << 32 |
			   (uint64) pg_ntoh32(last) << (64 - 8 * slice.len);
	}
	else
		for (uint32 i = 0; i < slice.len; i++)
			word |= (uint64) (uint8) slice.data[i] << (56 - 8 * i);
	return (int64) (word ^ ((uint64) 1 << 63));
}

static inline bool
hb_slice_equal(HbSlice a, HbSlice b)
{
	uint32 last = a.len - sizeof(uint64);

	if (a.len != b.len)
		return false;
	if (a.len < sizeof(uint64))
		return hb_slice_rank(a) == hb_slice_rank(b);

	/* Neighbors in key order mostly differ at the end. */
	return memcmp(a.data + last, b.data + last, sizeof(uint64)) == 0 &&
		   memcmp(a.data, b.data, sizeof(uint64)) == 0 &&
		   (last <= sizeof(uint64) || memcmp(a.data, b.data, last) == 0);
}

static inline bool
hb_slice_is(HbSlice bytes, const char *string)
{
	return hb_slice_equal(bytes, hb_string_slice(string));
}

/* A palloc'd copy, with a zero byte after it. */
static inline HbSlice
hb_slice_copy(HbSlice slice)
{
	char *copy = palloc(slice.len + 1);

	if (slice.len > 0)
		memcpy(copy, slice.data, slice.len);
	copy[slice.len] = '\0';
	return hb_slice(copy, slice.len);
}

/* Is the key short of the range's end? */
static inline bool
hb_before_stop(HbSlice key, HbSlice stop)
{
	return stop.data == NULL || hb_slice_compare(key, stop) < 0;
}

/* Does the range hold just its start? */
static inline bool
hb_range_is_point(const HbRange *range)
{
	return range->stop.data != NULL && range->stop.len == range->start.len + 1 &&
		   range->stop.data[range->start.len] == '\0' &&
		   hb_slice_equal(range->start, hb_slice(range->stop.data, range->start.len));
}

/* The range of one key, which must have a zero byte after it. */
static inline HbRange
hb_range_of_key(HbSlice key)
{
	Assert(key.data[key.len] == '\0');
	return (HbRange){key, hb_slice(key.data, key.len + 1)};
}

/* The first string after all that start with prefix; data is NULL if there is none. */
static inline HbSlice
hb_after_prefix(HbSlice prefix)
{
	char *next;

	while (prefix.len > 0 && (uint8) prefix.data[prefix.len - 1] == 0xFF)
		prefix.len--;
	if (prefix.len == 0)
		return hb_slice(NULL, 0);
	next = memcpy(palloc(prefix.len), prefix.data, prefix.len);
	next[prefix.len - 1] = (char) ((uint8) next[prefix.len - 1] + 1);
	return hb_slice(next, prefix.len);
}

static inline HbRange
hb_range_intersect(HbRange a, HbRange b)
{
	if (hb_slice_compare(b.start, a.start) > 0)
		a.start = b.start;
	if (b.stop.data != NULL && hb_before_stop(b.stop, a.stop))
		a.stop = b.stop;
	return a;
}

static inline bool
hb_range_is_empty(const HbRange *range)
{
	return !hb_before_stop(range->start, range->stop);
}

/* Do all keys from one that starts with prefix up to stop start with it? */
static inline bool
hb_stays_in_prefix(HbSlice prefix, HbSlice stop)
{
	uint32 last = prefix.len - 1;

	if (stop.data == NULL)
		return false;
	if (stop.len >= prefix.len && memcmp(stop.data, prefix.data, prefix.len) == 0)
		return true;

	/* Otherwise stop has to be the first string after all that do. */
	while (last > 0 && (uint8) prefix.data[last] == 0xFF)
		last--;
	return stop.len == last + 1 && memcmp(stop.data, prefix.data, last) == 0 &&
		   (uint8) stop.data[last] == (uint8) prefix.data[last] + 1;
}

#endif /* HB_VALUE_H */
