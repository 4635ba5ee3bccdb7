/*
 * adopt.c
 *		Making a blob file of a segment of the log, where it lies.
 *
 * A flush would write each large value a second time.  But one that does not
 * compress is a valid chunk as it stands in the log, and to a blob file the
 * bytes around it are just dead space.  Memstores do not record where in the
 * log a value is, so it is found again by its contents.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "store/adopt.h"
#include "store/blob.h"
#include "store/chunk.h"
#include "store/log.h"
#include "utils/hsearch.h"

/* Well below the share at which a vacuum would rewrite the file. */
#define MAX_WASTE 0.1

typedef struct LoggedValue
{
	pg_crc32c crc; /* the hash key, with the size */
	uint32 size;
	uint64 offset;
} LoggedValue;

struct HbAdoption
{
	Relation rel;
	const HbLayout *layout;
	HTAB *values;
	uint64 bytes; /* of those */

	/* A run of nothing but the segment, as its one blob file */
	HbRun run;
	HbFile file;
	HbBlobInfo info;

	HbEntry entry;
	HbBlobReference *references; /* per column */
	StringInfoData scratch;
};

static bool
is_large(const HbLayout *layout, int column, const HbCell *cell)
{
	return cell->present && layout->columns[column].type == HB_BYTES &&
		   hb_value_is_large(layout, column, cell->bytes);
}

static LoggedValue *
find_value(const HbAdoption *adoption, HbSlice bytes, HASHACTION action)
{
	LoggedValue key = {hb_checksum(bytes.data, bytes.len), bytes.len};

	return hash_search(adoption->values, &key, action, NULL);
}

/* A blob file is of one family and one partition: those of the first value. */
static void
note_value(HbAdoption *adoption, int column, const HbCell *cell, uint64 offset)
{
	int number = adoption->layout->columns[column].family;
	const HbFamily *family = &adoption->layout->families[number];
	int32 day = hb_blob_partition(family->mob_policy, hb_blob_day(cell->ts));

	if (adoption->bytes == 0)
		adoption->info = (HbBlobInfo){.family = number, .day = day};
	if (number != adoption->info.family || day != adoption->info.day ||
		hb_chunk_compress(cell->bytes, family->compression, &adoption->scratch) > 0)
		return;
	find_value(adoption, cell->bytes, HASH_ENTER)->offset = offset;
	adoption->bytes += cell->bytes.len;
}

/* False as soon as too much of the segment has turned out to be anything else. */
static bool
note_values(HbAdoption *adoption, const HbSegment *segment)
{
	const HbLayout *layout = adoption->layout;
	const HbCell *cells = adoption->entry.cells;
	bool dense = true;
	HbLogReader log;

	hb_log_open(&log, adoption->rel, segment, 0);
	while (dense && hb_log_next(&log))
	{
		uint64 start = log.end - hb_record_size(log.record);

		CHECK_FOR_INTERRUPTS();
		hb_record_unpack(layout, log.record, &log.stamp, &adoption->entry);
		for (int i = 0; i < layout->ncolumns; i++)
			if (is_large(layout, i, &cells[i]))
				note_value(adoption, i, &cells[i],
						   start + (cells[i].bytes.data - log.record));
		dense = (double) (log.end - adoption->bytes) <= MAX_WASTE * (double) segment->size;
	}
	hb_log_close(&log);
	return dense;
}

/* The segment as a file, without the pages that it never came to use. */
static HbFile
used_part(const HbSegment *segment)
{
	HbFile file = {segment->size, 0, palloc(segment->nextents * sizeof(HbExtent))};

	for (BlockNumber left = hb_pages_for(file.size); left > 0; file.nextents++)
	{
		HbExtent extent = segment->extents[file.nextents];

		extent.npages = Min(extent.npages, left);
		left -= extent.npages;
		file.extents[file.nextents] = extent;
	}
	return file;
}

HbAdoption *
hb_adoption_plan(Relation rel, const HbLayout *layout, const HbSegment *segment)
{
	HASHCTL info = {.keysize = offsetof(LoggedValue, offset),
					.entrysize = sizeof(LoggedValue),
					.hcxt = CurrentMemoryContext};
	HbAdoption *adoption;
	bool has_mob = false;

	for (int i = 0; i < layout->nfamilies; i++)
		has_mob |= layout->families[i].is_mob;
	if (!has_mob)
		return NULL;

	adoption = palloc0(sizeof(HbAdoption));
	adoption->rel = rel;
	adoption->layout = layout;
	adoption->values = hash_create("hbase_fdw logged values", 64, &info,
								   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	adoption->file = used_part(segment);
	adoption->run =
		(HbRun){.head.nblobs = 1, .files = &adoption->file, .blobs = &adoption->info};
	adoption->entry.cells = palloc(layout->ncolumns * sizeof(HbCell));
	adoption->references = palloc(layout->ncolumns * sizeof(HbBlobReference));
	initStringInfo(&adoption->scratch);
	return note_values(adoption, segment) ? adoption : NULL;
}

/* Two values can have one checksum, so compare the bytes too. */
static const LoggedValue *
find_in_log(HbAdoption *adoption, HbSlice bytes)
{
	const LoggedValue *value = find_value(adoption, bytes, HASH_FIND);
	StringInfo logged = &adoption->scratch;

	if (value == NULL)
		return NULL;
	resetStringInfo(logged);
	enlargeStringInfo(logged, (int) bytes.len);
	hb_file_read(adoption->rel, &adoption->file, value->offset, logged->data, bytes.len);
	return memcmp(logged->data, bytes.data, bytes.len) == 0 ? value : NULL;
}

const HbEntry *
hb_adopt_values(HbAdoption *adoption, const HbEntry *entry)
{
	const HbLayout *layout = adoption->layout;
	HbCell *cells = adoption->entry.cells;

	adoption->entry = *entry;
	adoption->entry.cells = memcpy(cells, entry->cells, layout->ncolumns * sizeof(HbCell));
	for (int i = 0; i < layout->ncolumns; i++)
	{
		HbBlobReference *reference = &adoption->references[i];
		const LoggedValue *value;

		if (layout->columns[i].family != adoption->info.family ||
			!is_large(layout, i, &cells[i]) ||
			(value = find_in_log(adoption, cells[i].bytes)) == NULL)
			continue;
		*reference = (HbBlobReference){adoption->rel, &adoption->run};
		reference->value.chunk =
			(HbChunk){value->offset, value->size, value->size, value->crc,
					  .compression = HB_COMPRESSION_NONE};
		reference->value.rank = hb_field_rank(layout, layout->nparts + i, cells[i].bytes);
		cells[i].bytes = hb_slice((char *) reference, sizeof(*reference));
		cells[i].reference = true;
	}
	return &adoption->entry;
}
