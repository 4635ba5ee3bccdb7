/*
 * meta.c
 *		Opening an HFile: its trailer and its file info.
 *
 * Both are Protocol Buffers from minor version 2, and Hadoop's Writables
 * before.  The trailer has no checksum, so what it says is checked against the
 * blocks.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include "hfile/reader.h"

#define TRAILER_MAGIC "TRABLK\"$"
#define TRAILER_V2 212
#define TRAILER_V3 4096
#define PROTOBUF_MAGIC "PBUF"

/* The fields of FileTrailerProto that matter here */
#define TRAILER_LOAD_ON_OPEN 2
#define TRAILER_CELLS 7
#define TRAILER_CODEC 12
#define TRAILER_ENCRYPTION_KEY 13

typedef struct Field
{
	uint64 number;
	uint64 value;  /* of a number */
	HbSlice bytes; /* of anything else */
} Field;

static HbSlice
take_delimited(HbInput *in)
{
	return hb_input_bytes(in, hb_input_varint(in));
}

/* False at the end of the message, which is then marked if it was malformed. */
static bool
next_field(HbInput *message, Field *field)
{
	uint64 tag;

	if (hb_input_left(message) == 0)
		return false;
	tag = hb_input_varint(message);
	*field = (Field){tag >> 3, 0, {"", 0}};
	switch (tag & 7)
	{
		case 0:
			field->value = hb_input_varint(message);
			break;
		case 1:
			field->bytes = hb_input_bytes(message, 8);
			break;
		case 2:
			field->bytes = take_delimited(message);
			break;
		case 5:
			field->bytes = hb_input_bytes(message, 4);
			break;
		default:
			hb_input_reject(message);
	}
	return !message->bad;
}

/* Returns the codec. */
static uint64
parse_trailer_message(HbHFile *file, HbInput *in)
{
	HbInput message = hb_input(take_delimited(in));
	uint64 codec = HB_HFILE_UNCOMPRESSED;
	Field field;

	while (next_field(&message, &field))
	{
		if (field.number == TRAILER_LOAD_ON_OPEN)
			file->data_end = field.value;
		else if (field.number == TRAILER_CELLS)
			file->ncells = field.value;
		else if (field.number == TRAILER_CODEC)
			codec = field.value;
		else if (field.number == TRAILER_ENCRYPTION_KEY)
			hb_hfile_fail(file, HB_HFILE_UNSUPPORTED,
						  "In HBase, remove the family's ENCRYPTION and run major_compact.",
						  "It is encrypted.");
	}
	in->bad |= message.bad;
	return codec;
}

/* Likewise.  What is skipped are other offsets, and the sizes of the index. */
static uint64
parse_trailer_writable(HbHFile *file, HbInput *in)
{
	(void) hb_input_bytes(in, 8);
	file->data_end = hb_input_number(in, 8);
	(void) hb_input_bytes(in, 24);
	file->ncells = hb_input_number(in, 8);
	return hb_input_number(in, 4);
}

static bool
refuse_foreign(HbHFile *file)
{
	return hb_hfile_fail(file, HB_HFILE_FOREIGN, NULL,
						 "It does not end with the trailer of version 2 or 3.");
}

/* The last four bytes are the minor version and, in three, the major. */
static bool
read_trailer(HbHFile *file, uint64 size)
{
	char trailer[TRAILER_V3] = {0};
	HbInput in = hb_input(hb_slice(trailer, 4));
	uint64 minor;
	uint64 major;
	uint64 codec;
	uint32 len;

	if (size < TRAILER_V2)
		return refuse_foreign(file);
	file->fetch(file->arg, size - 4, trailer, 4);
	minor = hb_input_number(&in, 1);
	major = hb_input_number(&in, 3);
	len = major == 2 ? TRAILER_V2 : TRAILER_V3;
	if (size < len)
		return refuse_foreign(file);

	file->trailer_offset = size - len;
	file->fetch(file->arg, file->trailer_offset, trailer, len);
	in = hb_input(hb_slice(trailer, len));
	if (!hb_slice_is(hb_input_bytes(&in, 8), TRAILER_MAGIC))
		return refuse_foreign(file);
	if (major < 2 || major > 3 || minor > 3)
		return hb_hfile_fail(file, HB_HFILE_UNSUPPORTED, NULL, "It has version %d.%d.",
							 (int) major, (int) minor);

	file->has_checksums = major > 2 || minor >= 1;
	codec = major > 2 || minor >= 2 ? parse_trailer_message(file, &in) :
									  parse_trailer_writable(file, &in);
	if (in.bad || file->data_end >= file->trailer_offset)
		return hb_hfile_fail(file, HB_HFILE_DAMAGED, NULL, "Its trailer is malformed.");
	return hb_hfile_set_codec(file, codec) && file->problem.fault == HB_HFILE_SOUND;
}

/* Take it off if it is there. */
static bool
take_protobuf_magic(HbInput *in)
{
	HbInput rest = *in;
	bool found = hb_slice_is(hb_input_bytes(&rest, strlen(PROTOBUF_MAGIC)), PROTOBUF_MAGIC);

	if (found)
		*in = rest;
	return found;
}

static void
parse_replaced(HbHFileInfo *info, HbInput *tracker)
{
	HbInput counting;
	Field field;
	size_t count = 0;

	(void) take_protobuf_magic(tracker);
	for (counting = *tracker; next_field(&counting, &field);)
		count++;
	info->replaced = repalloc(info->replaced, (count + 1) * sizeof(char *));
	while (next_field(tracker, &field))
		info->replaced[info->nreplaced++] = (char *) hb_slice_copy(field.bytes).data;
}

/* False if the value is malformed. */
static bool
note_item(HbHFile *file, HbSlice name, HbSlice value)
{
	HbInput in = hb_input(value);

	if (hb_slice_is(name, "hfile.MAX_TAGS_LEN"))
		file->has_tags = true;
	else if (hb_slice_is(name, "hfile.TAGS_COMPRESSED"))
		file->compressed_tags = hb_input_number(&in, 1) != 0;
	else if (hb_slice_is(name, "KEY_VALUE_VERSION"))
		file->has_sequence = hb_input_number(&in, 4) == 1;
	else if (hb_slice_is(name, "MAX_SEQ_ID_KEY"))
		file->info.sequence = (int64) hb_input_number(&in, 8);
	else if (hb_slice_is(name, "BULKLOAD_TIMESTAMP"))
		file->info.bulk_time = (int64) hb_input_number(&in, 8);
	else if (hb_slice_is(name, "SKIP_RESET_SEQ_ID"))
		file->info.keeps_sequence = hb_input_number(&in, 1) != 0;
	else if (hb_slice_is(name, "COMPACTION_EVENT_KEY") && file->info.nreplaced == 0)
		parse_replaced(&file->info, &in);
	return !in.bad;
}

static bool
parse_info_message(HbHFile *file, HbInput *in)
{
	HbInput message = hb_input(take_delimited(in));
	Field entry;

	while (next_field(&message, &entry))
	{
		HbInput pair = hb_input(entry.bytes);
		Field name;
		Field value;

		if (!next_field(&pair, &name) || !next_field(&pair, &value) ||
			!note_item(file, name.bytes, value.bytes))
			return false;
	}
	return !in->bad && !message.bad;
}

/* Between a name and its value is a byte for the value's class. */
static bool
parse_info_writable(HbHFile *file, HbInput *in)
{
	for (uint64 count = hb_input_number(in, 4); count > 0 && !in->bad; count--)
	{
		HbSlice name = hb_input_bytes(in, hb_input_vlong(in));

		(void) hb_input_number(in, 1);
		if (!note_item(file, name, hb_input_bytes(in, hb_input_vlong(in))))
			return false;
	}
	return !in->bad;
}

static bool
parse_info(HbHFile *file, HbSlice contents)
{
	HbInput in = hb_input(contents);

	return take_protobuf_magic(&in) ? parse_info_message(file, &in) :
									  parse_info_writable(file, &in);
}

/* It follows the roots of the two indexes. */
static bool
read_info(HbHFile *file)
{
	HbHFileBlock block;
	HbSlice contents;

	hb_hfile_seek(file, file->data_end);
	do
	{
		if (!hb_hfile_read_block(file, file->trailer_offset, &block))
			return false;
	} while (!hb_slice_is(block.magic, "FILEINF2"));

	if (block.unpacked_len > HB_HFILE_MAX_INFO)
		return hb_hfile_fail(file, HB_HFILE_TOO_LARGE, NULL,
							 "Its file info has more than %d bytes.", HB_HFILE_MAX_INFO);
	return hb_hfile_unpack(file, &block, &contents) &&
		   (parse_info(file, contents) ||
			hb_hfile_fail(file, HB_HFILE_DAMAGED, NULL, "Its file info is malformed."));
}

HbHFile *
hb_hfile_open(uint64 size, HbHFileFetch fetch, void *arg)
{
	HbHFile *file = palloc0(sizeof(HbHFile));

	file->fetch = fetch;
	file->arg = arg;
	file->info = (HbHFileInfo){.sequence = -1, .bulk_time = -1, .replaced = palloc(0)};

	/* With repalloc, all grow in the memory context that is current now. */
	file->stored.data = palloc(0);
	file->unpacked.data = palloc(0);
	file->key.data = palloc(0);

	if (read_trailer(file, size) && read_info(file))
		hb_hfile_seek(file, 0);
	return file;
}

const HbHFileProblem *
hb_hfile_problem(const HbHFile *file)
{
	return file->problem.fault != HB_HFILE_SOUND ? &file->problem : NULL;
}

const HbHFileInfo *
hb_hfile_info(const HbHFile *file)
{
	return &file->info;
}

void
hb_hfile_close(HbHFile *file)
{
	for (int i = 0; i < file->info.nreplaced; i++)
		pfree(file->info.replaced[i]);
	pfree(file->info.replaced);
	pfree(file->stored.data);
	pfree(file->unpacked.data);
	pfree(file->key.data);
	pfree(file);
}
