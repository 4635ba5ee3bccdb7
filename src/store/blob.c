/*
 * blob.c
 *		Writing large values, and sharing those that were written before.
 *
 * Invariant: a file is listed by the new run only if the run refers to it, and
 * with exactly the bytes that it refers to.
 */
#include "postgres.h"

#include "access/xact.h"
#include "store/blob.h"
#include "store/chunk.h"
#include "utils/datetime.h"
#include "utils/hsearch.h"

/* A file ends at this size, which bounds the work of reclaiming a part of it. */
#define MAX_FILE_BYTES ((uint64) 256 * 1024 * 1024)

/* Each takes a page of memory.  Further partitions share the last one. */
#define MAX_OPEN_FILES 1000

/* Beyond so many, values are copied, since a chunk names its file in 16 bits. */
#define MAX_SHARED_FILES 30000

typedef struct Blob
{
	HbBlobInfo info;
	int number;			 /* among the run's files */
	HbFileWriter writer; /* of a shared one, only the file */
} Blob;

typedef struct SharedBlob
{
	BlockNumber identity;
	Blob *blob;
} SharedBlob;

struct HbBlobWriter
{
	Relation rel;
	const HbLayout *layout;
	HbClaim *claim;
	const Bitmapset *moving;
	List *blobs;
	List *open; /* those that take more values */
	HTAB *shared;
	StringInfoData scratch;
};

HbBlobWriter *
hb_blob_writer_begin(Relation rel, const HbLayout *layout, HbClaim *claim,
					 const Bitmapset *moving)
{
	HbBlobWriter *writer = palloc(sizeof(HbBlobWriter));
	HASHCTL info = {.keysize = sizeof(BlockNumber),
					.entrysize = sizeof(SharedBlob),
					.hcxt = CurrentMemoryContext};

	*writer = (HbBlobWriter){rel, layout, claim, moving};
	writer->shared = hash_create("hbase_fdw blob files", 16, &info,
								 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	initStringInfo(&writer->scratch);
	return writer;
}

int32
hb_blob_day(TimestampTz ts)
{
	return (int32) (Max(ts, MIN_TIMESTAMP) / USECS_PER_DAY -
					(ts % USECS_PER_DAY < 0 && ts > MIN_TIMESTAMP));
}

static int32
monday_of(int32 day)
{
	return day - (j2day(day + POSTGRES_EPOCH_JDATE) + 6) % 7;
}

static int32
month_of(int32 day)
{
	int year;
	int month;
	int day_of_month;

	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	return day - day_of_month + 1;
}

/* As in HBase, a week or a month becomes one partition once it is over. */
int32
hb_blob_partition(HbMobPolicy policy, int32 day)
{
	int32 today = hb_blob_day(GetCurrentStatementStartTimestamp());

	if (policy == HB_MOB_DAILY || day >= monday_of(today))
		return day;
	if (policy == HB_MOB_WEEKLY)
		return monday_of(day);
	return day < month_of(today) ? month_of(day) : Max(monday_of(day), month_of(day));
}

static Blob *
add_blob(HbBlobWriter *writer, int family, int32 day)
{
	Blob *blob = palloc0(sizeof(Blob));

	blob->info = (HbBlobInfo){.family = family, .day = day};
	blob->number = writer->layout->nfamilies + list_length(writer->blobs);
	if (blob->number > PG_UINT16_MAX)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many large values in one region of \"%s\"", RelationGetRelationName(writer->rel)),
				errhint("Split the table into more regions."));
	writer->blobs = lappend(writer->blobs, blob);
	return blob;
}

static Blob *
open_blob(HbBlobWriter *writer, int family, TimestampTz ts)
{
	int32 day =
		hb_blob_partition(writer->layout->families[family].mob_policy, hb_blob_day(ts));
	Blob *blob;
	ListCell *cell;

	foreach(cell, writer->open)
	{
		blob = lfirst(cell);
		if ((blob->info.family == family && blob->info.day == day) ||
			foreach_current_index(cell) == MAX_OPEN_FILES - 1)
			return blob;
	}
	blob = add_blob(writer, family, day);
	hb_file_begin(&blob->writer, writer->claim);
	writer->open = lappend(writer->open, blob);
	return blob;
}

static HbBlobValue
write_value(HbBlobWriter *writer, int column, HbSlice bytes, TimestampTz ts)
{
	const HbLayout *layout = writer->layout;
	int family = layout->columns[column].family;
	Blob *blob = open_blob(writer, family, ts);
	HbBlobValue value = {hb_chunk_write(&blob->writer, 0, bytes,
										layout->families[family].compression,
										&writer->scratch),
						 hb_field_rank(layout, layout->nparts + column, bytes)};

	value.chunk.file = blob->number;
	blob->info.used = blob->writer.file.size;
	if (blob->info.used >= MAX_FILE_BYTES)
	{
		hb_file_finish(&blob->writer);
		writer->open = list_delete_ptr(writer->open, blob);
	}
	return value;
}

static HbBlobValue
share_value(HbBlobWriter *writer, int column, const HbBlobReference *reference)
{
	const HbRun *run = reference->run;
	HbBlobValue value = reference->value;
	BlockNumber identity = hb_blob_identity(&run->files[value.chunk.file]);
	bool found;
	SharedBlob *shared = hash_search(writer->shared, &identity, HASH_ENTER, &found);

	if (!found)
	{
		shared->blob = add_blob(writer, writer->layout->columns[column].family,
								run->blobs[value.chunk.file - run->head.nfiles].day);
		shared->blob->writer.file = run->files[value.chunk.file];
	}
	shared->blob->info.used += value.chunk.size;
	value.chunk.file = shared->blob->number;
	return value;
}

HbBlobValue
hb_blob_writer_add(HbBlobWriter *writer, int column, const HbCell *cell)
{
	HbBlobReference reference;
	const HbChunk *chunk = &reference.value.chunk;
	HbBlobValue value;
	char *bytes;

	if (!cell->reference)
		return write_value(writer, column, cell->bytes, cell->ts);

	memcpy(&reference, cell->bytes.data, sizeof(reference));
	if (reference.rel == writer->rel && !bms_is_member(chunk->file, writer->moving) &&
		list_length(writer->blobs) < MAX_SHARED_FILES)
		return share_value(writer, column, &reference);

	bytes = palloc(chunk->raw_size);
	hb_chunk_read(reference.rel, reference.run, chunk, bytes);
	value = write_value(writer, column, hb_slice(bytes, chunk->raw_size), cell->ts);
	value.rank = reference.value.rank; /* the column's type may be unknown here */
	pfree(bytes);
	return value;
}

void
hb_blob_writer_finish(HbBlobWriter *writer, HbRun *run)
{
	ListCell *cell;

	foreach(cell, writer->open)
		hb_file_finish(&((Blob *) lfirst(cell))->writer);

	run->head.nblobs = list_length(writer->blobs);
	run->blobs = palloc(run->head.nblobs * sizeof(HbBlobInfo));
	run->files = repalloc(run->files, hb_run_all_files(run) * sizeof(HbFile));
	foreach(cell, writer->blobs)
	{
		const Blob *blob = lfirst(cell);

		run->files[blob->number] = blob->writer.file;
		run->blobs[foreach_current_index(cell)] = blob->info;
	}
}
