/*
 * cell.c
 *		The cells in the blocks of an HFile, in each of HBase's encodings.
 *
 * A cell's key is:
 *
 *	2	the length of the row, then the row
 *	1	the length of the family, then the family
 *		the qualifier
 *	8	the timestamp
 *	1	the type
 *
 * After the key come the value and, if the file has them, tags and a sequence
 * ID.  PREFIX, DIFF and FAST_DIFF leave out what a cell has in common with the
 * one before it in the block.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include "hfile/reader.h"

#define KEY_TAIL 9 /* timestamp and type */

/* The flags of DIFF */
#define DIFF_SAME_KEY_LENGTH 0x01
#define DIFF_SAME_VALUE_LENGTH 0x02
#define DIFF_SAME_TYPE 0x04
#define DIFF_TS_IS_DIFFERENCE 0x08
#define DIFF_TS_WIDTH(flags) ((int) ((flags) >> 4 & 7) + 1)
#define DIFF_TS_NEGATIVE 0x80

/* Those of FAST_DIFF */
#define FAST_TS_COMMON(flags) ((int) ((flags) &7))
#define FAST_SAME_KEY_LENGTH 0x08
#define FAST_SAME_VALUE_LENGTH 0x10
#define FAST_SAME_TYPE 0x20
#define FAST_SAME_VALUE 0x40

/* HBase's codes.  Other tags do not bear on what a read returns. */
typedef enum TagType
{
	TAG_ACL = 1,
	TAG_VISIBILITY = 2,
	TAG_MOB_REFERENCE = 5,
	TAG_STRING_VISIBILITY = 7,
	TAG_TTL = 8
} TagType;

#define NOT_IN_DICTIONARY 0xFF

/* All of a key but its tail. */
static pg_attribute_always_inline void
split_names(HbHFile *file, HbSlice names)
{
	HbInput in = hb_input(names);

	file->cell.row = hb_input_bytes(&in, hb_input_number(&in, 2));
	file->cell.family = hb_input_bytes(&in, hb_input_number(&in, 1));
	file->cell.qualifier = hb_input_bytes(&in, hb_input_left(&in));
	file->in.bad |= in.bad;
}

static pg_attribute_always_inline void
split_key(HbHFile *file, HbSlice key)
{
	HbInput in = hb_input(key);

	split_names(file, hb_input_bytes(&in, (uint64) key.len - KEY_TAIL));
	file->cell.ts = (int64) hb_input_number(&in, 8);
	file->cell.type = (HbHFileType) hb_input_number(&in, 1);
}

static void
refuse_long_key(HbHFile *file)
{
	hb_hfile_fail(file, HB_HFILE_TOO_LARGE, NULL,
				  "A cell's row and qualifier have more than %d bytes.", HB_HFILE_MAX_KEY);
	hb_input_reject(&file->in);
}

static void
decode_flat(HbHFile *file)
{
	uint64 key_len = hb_input_number(&file->in, 4);
	uint64 value_len = hb_input_number(&file->in, 4);
	HbSlice key = hb_input_bytes(&file->in, key_len);

	if (key.len > HB_HFILE_MAX_KEY)
		refuse_long_key(file);
	split_key(file, key);
	file->cell.value = hb_input_bytes(&file->in, value_len);
}

/* Make room for a key that starts as the last one did. */
static bool
begin_key(HbHFile *file, uint64 len, uint64 common)
{
	if (len > HB_HFILE_MAX_KEY)
		refuse_long_key(file);
	if (len < 3 + KEY_TAIL || common > Min(len, file->key_len))
		file->in.bad = true;
	if (file->in.bad)
		return false;
	if (len > file->key.size)
		hb_hfile_reserve(&file->key, (uint32) len);
	file->key_len = (uint32) len;
	return true;
}

/* Add to the key, of which so much is there.  Returns how much is then. */
static uint32
extend_key(HbHFile *file, uint32 filled, HbSlice bytes)
{
	if (bytes.len > file->key_len - filled)
	{
		hb_input_reject(&file->in);
		return filled;
	}
	memcpy(file->key.data + filled, bytes.data, bytes.len);
	return filled + bytes.len;
}

static uint32
fill_key(HbHFile *file, uint32 filled, uint32 wanted)
{
	return extend_key(file, filled, hb_input_bytes(&file->in, (uint64) wanted - filled));
}

static void
decode_prefix(HbHFile *file)
{
	uint64 rest = hb_input_varint(&file->in);
	uint64 value_len = hb_input_varint(&file->in);
	uint64 common = hb_input_varint(&file->in);

	if (!begin_key(file, common + rest, common))
		return;
	split_key(file,
			  hb_slice(file->key.data, fill_key(file, (uint32) common, file->key_len)));
	file->cell.value = hb_input_bytes(&file->in, value_len);
}

static HbSlice
take_family(HbInput *in)
{
	const char *start = in->next;

	(void) hb_input_bytes(in, hb_input_number(in, 1));
	return hb_slice(start, in->next - start);
}

/*
 * What DIFF and FAST_DIFF share: the lengths, and the key but for its tail.
 * The family is in the block only once.  Returns the value's length.
 */
static uint64
decode_names(HbHFile *file, bool same_key_len, bool same_value_len)
{
	uint64 key_len = same_key_len ? file->key_len : hb_input_varint(&file->in);
	uint64 value_len = same_value_len ? file->cell.value.len : hb_input_varint(&file->in);
	uint64 common = hb_input_varint(&file->in);
	uint32 filled = (uint32) common;
	uint32 row_end;
	HbInput key;

	/* The last key's tail is not in the buffer. */
	if (common > 0 && common + KEY_TAIL > file->key_len)
		hb_input_reject(&file->in);
	if (!begin_key(file, key_len, common))
		return 0;
	if (filled < 2)
		filled = fill_key(file, filled, 2);
	key = hb_input(hb_slice(file->key.data, filled));
	row_end = 2 + (uint32) hb_input_number(&key, 2);
	if (common < row_end)
	{
		filled = fill_key(file, filled, row_end);
		if (file->family.len == 0)
			file->family = take_family(&file->in);
		filled = extend_key(file, filled, file->family);
	}
	split_names(file, hb_slice(file->key.data,
							   fill_key(file, filled, file->key_len - KEY_TAIL)));
	return value_len;
}

static void
decode_diff(HbHFile *file)
{
	HbHFileCell *cell = &file->cell;
	uint64 flags = hb_input_number(&file->in, 1);
	uint64 value_len =
		decode_names(file, flags & DIFF_SAME_KEY_LENGTH, flags & DIFF_SAME_VALUE_LENGTH);
	int width = DIFF_TS_WIDTH(flags);

	/* This one number is little-endian. */
	uint64 ts = pg_bswap64(hb_input_number(&file->in, width)) >> (64 - 8 * width);

	if (flags & DIFF_TS_NEGATIVE)
		ts = 0 - ts;
	cell->ts = (int64) (flags & DIFF_TS_IS_DIFFERENCE ? (uint64) cell->ts - ts : ts);
	if (!(flags & DIFF_SAME_TYPE))
		cell->type = (HbHFileType) hb_input_number(&file->in, 1);
	cell->value = hb_input_bytes(&file->in, value_len);
}

static void
decode_fast_diff(HbHFile *file)
{
	HbHFileCell *cell = &file->cell;
	uint64 flags = hb_input_number(&file->in, 1);
	uint64 value_len =
		decode_names(file, flags & FAST_SAME_KEY_LENGTH, flags & FAST_SAME_VALUE_LENGTH);
	int common = FAST_TS_COMMON(flags);

	cell->ts = (int64) (((uint64) cell->ts & ~(PG_UINT64_MAX >> 8 * common)) |
						hb_input_number(&file->in, 8 - common));
	if (!(flags & FAST_SAME_TYPE))
		cell->type = (HbHFileType) hb_input_number(&file->in, 1);
	if (!(flags & FAST_SAME_VALUE))
		cell->value = hb_input_bytes(&file->in, value_len);
}

/* A tag is its type and its value. */
static void
apply_tag(HbHFile *file, HbSlice tag)
{
	HbInput in = hb_input(tag);

	switch (hb_input_number(&in, 1))
	{
		case TAG_TTL:
			file->cell.ttl = (int64) hb_input_number(&in, 8);
			break;
		case TAG_MOB_REFERENCE:
			hb_hfile_fail(file, HB_HFILE_UNSUPPORTED,
						  "Copy the table with CopyTable --bulkload to one whose families are not IS_MOB.",
						  "A cell is a link to a MOB file.");
			break;
		case TAG_ACL:
		case TAG_VISIBILITY:
		case TAG_STRING_VISIBILITY:
			hb_hfile_fail(file, HB_HFILE_UNSUPPORTED,
						  "Whoever may read its column could read the cell. Export the cells through a client instead.",
						  "A cell has a visibility label or an access control list.");
			break;
		default:
			break;
	}
	file->in.bad |= in.bad || file->problem.fault != HB_HFILE_SOUND;
}

/* A new tag takes a free place in the dictionary, or the least recently used. */
static HbSlice
take_compressed_tag(HbHFile *file)
{
	uint64 first = hb_input_number(&file->in, 1);
	uint64 place = 0;

	if (first != NOT_IN_DICTIONARY)
		place = first << 8 | hb_input_number(&file->in, 1);
	else
	{
		if (file->ndictionary < HB_HFILE_DICTIONARY)
			place = file->ndictionary++;
		else
			for (int i = 1; i < HB_HFILE_DICTIONARY; i++)
				if (file->dictionary[i].used < file->dictionary[place].used)
					place = i;
		file->dictionary[place].bytes =
			hb_input_bytes(&file->in, hb_input_varint(&file->in));
	}
	if (place >= (uint64) file->ndictionary)
		return hb_slice("", 0);
	file->dictionary[place].used = ++file->clock;
	return file->dictionary[place].bytes;
}

/* Their length is what it is uncompressed, with two bytes for that of each. */
static void
decode_tags(HbHFile *file)
{
	bool flat = file->encoding == HB_HFILE_FLAT;
	uint64 len = flat ? hb_input_number(&file->in, 2) : hb_input_varint(&file->in);
	uint64 done = 0;

	while (done < len && !file->in.bad)
	{
		HbSlice tag = file->compressed_tags && !flat ?
						  take_compressed_tag(file) :
						  hb_input_bytes(&file->in, hb_input_number(&file->in, 2));

		apply_tag(file, tag);
		done += 2 + tag.len;
	}
	file->in.bad |= done != len;
}

/* Flat cells are followed by the offsets of rows, and last by their own size. */
static void
drop_row_index(HbInput *in)
{
	HbInput end = *in;

	(void) hb_input_bytes(&end, (uint64) hb_input_left(in) - 4);
	*in = hb_input(hb_input_bytes(in, hb_input_number(&end, 4)));
}

static bool
start_encoded_block(HbHFile *file)
{
	uint64 encoding = hb_input_number(&file->in, 2);

	if (encoding == HB_HFILE_ROW_INDEX_V1)
	{
		drop_row_index(&file->in);
		return true;
	}
	if (encoding < HB_HFILE_PREFIX || encoding > HB_HFILE_FAST_DIFF)
		return hb_hfile_fail(file, HB_HFILE_UNSUPPORTED,
							 "In HBase, change the family's DATA_BLOCK_ENCODING and run major_compact.",
							 "Its cells have %s encoding.",
							 encoding == HB_HFILE_PREFIX_TREE ? "the PREFIX_TREE" :
																"an unknown");
	file->encoding = (HbHFileEncoding) encoding;
	(void) hb_input_number(&file->in, 4); /* the size if it were flat */
	if (encoding == HB_HFILE_DIFF)
		file->family = take_family(&file->in);
	return true;
}

/* It may turn out to have no cells.  A block that loses some shows in the count. */
static bool
next_block(HbHFile *file)
{
	HbHFileBlock block;
	HbSlice contents;
	bool encoded;

	if (file->position == file->data_end)
	{
		if (file->nread != file->ncells)
			hb_hfile_fail(file, HB_HFILE_DAMAGED, NULL,
						  "It has %llu cells, but its trailer says %llu.",
						  (unsigned long long) file->nread,
						  (unsigned long long) file->ncells);
		return false;
	}
	if (!hb_hfile_read_block(file, file->data_end, &block))
		return false;
	encoded = hb_slice_is(block.magic, "DATABLKE");
	if (!encoded && !hb_slice_is(block.magic, "DATABLK*"))
		return true;
	if (!hb_hfile_unpack(file, &block, &contents))
		return false;

	file->in = hb_input(contents);
	file->encoding = HB_HFILE_FLAT;
	file->cell = (HbHFileCell){.value = {"", 0}};
	file->key_len = file->ndictionary = 0;
	file->family = hb_slice("", 0);
	return !encoded || start_encoded_block(file);
}

static bool
is_known_type(HbHFileType type)
{
	return type == HB_HFILE_PUT || type == HB_HFILE_DELETE ||
		   type == HB_HFILE_DELETE_FAMILY_VERSION || type == HB_HFILE_DELETE_COLUMN ||
		   type == HB_HFILE_DELETE_FAMILY;
}

const HbHFileCell *
hb_hfile_next(HbHFile *file)
{
	if (file->problem.fault != HB_HFILE_SOUND)
		return NULL;
	while (file->in.next == file->in.end)
		if (!next_block(file))
			return NULL;

	if (file->encoding == HB_HFILE_FLAT)
		decode_flat(file);
	else if (file->encoding == HB_HFILE_FAST_DIFF)
		decode_fast_diff(file);
	else if (file->encoding == HB_HFILE_DIFF)
		decode_diff(file);
	else
		decode_prefix(file);
	file->cell.ttl = HB_HFILE_NO_TTL;
	if (file->has_tags)
		decode_tags(file);
	if (file->has_sequence)
		file->cell.sequence = hb_input_vlong(&file->in);

	if (unlikely(file->in.bad || !is_known_type(file->cell.type)))
	{
		hb_hfile_fail(file, HB_HFILE_DAMAGED, NULL,
					  "The block before offset %llu has a malformed cell.",
					  (unsigned long long) file->position);
		return NULL;
	}
	file->nread++;
	return &file->cell;
}
