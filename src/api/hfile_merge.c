/*
 * hfile_merge.c
 *		Merging the HFiles of a table's regions and families.
 *
 * A file takes memory only while the merge is within its rows, and a descriptor
 * only while a block is read.  So it does not matter how many regions there are.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "api/call.h"
#include "api/hfile_find.h"
#include "api/hfile_merge.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "pages/progress.h"
#include "storage/fd.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

/* For the blocks of all files that overlap */
#define MAX_MEMORY_MB 1024

/* HBase adds this and a sequence ID to the name of a file that it bulk loads. */
#define BULK_INFIX "_SeqId_"

typedef struct Source
{
	HbMergedCell head;
	HbFileMerge *merge;
	const HbFoundFile *found;
	HbHFile *file; /* NULL unless it is being read */
	HbSlice first_row;
	int64 sequence;
	int64 bulk_time;
	bool stamped; /* its cells have the file's sequence ID */
	int rank;	  /* of two files, the higher-ranked is newer */
	uint64 counted;
} Source;

struct HbFileMerge
{
	const HbRelation *hrel;
	MemoryContext context; /* for the open files */
	List *waiting;		   /* of Source, by falling first row */
	binaryheap *heap;	   /* of Source */
	uint64 bytes_read;
	uint64 bytes_total;
};

static void
read_fully(const char *path, uint64 offset, char *buffer, uint32 len)
{
	int fd = OpenTransientFile(path, O_RDONLY | PG_BINARY);
	ssize_t got;

	if (fd < 0)
		ereport(ERROR,
				errcode_for_file_access(),
				errmsg("could not open file \"%s\" for reading: %m", path));
	pgstat_report_wait_start(WAIT_EVENT_COPY_FILE_READ);
	got = pg_pread(fd, buffer, len, (off_t) offset);
	pgstat_report_wait_end();
	if (got < 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read file \"%s\": %m", path));
	if (got != len)
		ereport(ERROR,
				errcode(ERRCODE_IO_ERROR),
				errmsg("could not read file \"%s\": read %zd of %u", path, got, len));
	CloseTransientFile(fd);
}

static void
count_progress(Source *source, uint64 position)
{
	source->merge->bytes_read += position - source->counted;
	source->counted = position;
	hb_progress_input((int64) source->merge->bytes_read,
					  (int64) source->merge->bytes_total);
}

static void
fetch(void *arg, uint64 offset, char *buffer, uint32 len)
{
	Source *source = arg;

	CHECK_FOR_INTERRUPTS();
	if (MemoryContextMemAllocated(source->merge->context, false) >> 20 > MAX_MEMORY_MB)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot load so many HFiles that overlap"),
				errdetail("A block of each takes more than %d MB in all.", MAX_MEMORY_MB),
				errhint("Compact the table in HBase first."));
	read_fully(source->found->path, offset, buffer, len);
	if (source->head.cell != NULL)
		count_progress(source, offset);
}

/* After a split a file is named "file.region", and after a clone "table=region-file". */
static void
explain_foreign(const char *name, HbHFileProblem *problem)
{
	const char *dot = strrchr(name, '.');
	const char *kind;

	if (strchr(name, '=') != NULL)
		kind = "link to a snapshot's file";
	else if (dot != NULL && dot[1] != '\0' && dot[1 + strspn(dot + 1, "0123456789abcdef")] == '\0')
		kind = "reference to a part of another region's file";
	else
		return;
	problem->fault = HB_HFILE_UNSUPPORTED;
	snprintf(problem->detail, sizeof(problem->detail), "It is a %s.", kind);
	problem->hint = "In HBase, run major_compact on the table, and copy its files again.";
}

static void
check_sound(const Source *source)
{
	static const int codes[] = {
		[HB_HFILE_FOREIGN] = ERRCODE_BAD_COPY_FILE_FORMAT,
		[HB_HFILE_DAMAGED] = ERRCODE_DATA_CORRUPTED,
		[HB_HFILE_UNSUPPORTED] = ERRCODE_FEATURE_NOT_SUPPORTED,
		[HB_HFILE_TOO_LARGE] = ERRCODE_PROGRAM_LIMIT_EXCEEDED,
	};
	const char *path = source->found->path;
	HbHFileProblem problem;

	if (hb_hfile_problem(source->file) == NULL)
		return;
	problem = *hb_hfile_problem(source->file);
	if (problem.fault == HB_HFILE_FOREIGN)
		explain_foreign(source->found->name, &problem);
	if (problem.fault == HB_HFILE_FOREIGN || problem.fault == HB_HFILE_DAMAGED)
		problem.hint = "Check that the file was copied whole and unchanged.";
	ereport(ERROR,
			errcode(codes[problem.fault]),
			problem.fault == HB_HFILE_FOREIGN ? errmsg("file \"%s\" is not an HFile", path) :
			problem.fault == HB_HFILE_DAMAGED ? errmsg("HFile \"%s\" is damaged", path) :
												errmsg("cannot load HFile \"%s\"", path),
			errdetail("%s", problem.detail),
			problem.hint ? errhint("%s", problem.hint) : 0);
}

/* False at the end of the file. */
static bool
advance(Source *source)
{
	HbMergedCell *head = &source->head;

	head->cell = hb_hfile_next(source->file);
	if (head->cell == NULL)
	{
		check_sound(source);
		return false;
	}
	head->sequence = source->stamped ? source->sequence : head->cell->sequence;
	return true;
}

/* Likewise. */
static bool
open_source(Source *source)
{
	MemoryContext old = MemoryContextSwitchTo(source->merge->context);

	source->file = hb_hfile_open(source->found->size, fetch, source);
	MemoryContextSwitchTo(old);
	return advance(source);
}

static void
close_source(Source *source)
{
	hb_hfile_close(source->file);
	source->file = NULL;
	source->head.cell = NULL;
}

/* A file that was named by itself, or by its folder, may be anywhere. */
static int
choose_family(const Source *source)
{
	const HbRelation *hrel = source->merge->hrel;
	const HbLayout *layout = &hrel->schema->layout;
	const char *folder = source->found->folder;
	HbSlice own = source->head.cell->family;

	if (source->found->nested || hb_layout_find_family(layout, folder) >= 0)
		return hb_call_find_family(hrel, folder);
	if (own.len > 0)
		return hb_call_find_family(hrel, hb_call_printable(own));
	if (layout->nfamilies > 1)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("HFile \"%s\" does not say which family it is of", source->found->path),
				errhint("Name one in the argument \"family\"."));
	return 0;
}

static void
note_age(Source *source, const HbHFileInfo *info)
{
	const char *infix = strstr(source->found->name, BULK_INFIX);

	source->sequence =
		infix ? strtoi64(infix + strlen(BULK_INFIX), NULL, 10) : info->sequence;
	source->bulk_time = info->bulk_time;
	source->stamped = infix != NULL && !info->keeps_sequence;
}

/* Returns the paths of the files that a compaction has replaced by this one. */
static List *
list_replaced(const HbFoundFile *found, const HbHFileInfo *info)
{
	List *paths = NIL;

	for (int i = 0; i < info->nreplaced; i++)
		if (strcmp(info->replaced[i], found->name) != 0)
			paths = lappend(paths, psprintf("%.*s%s", (int) (found->name - found->path),
											found->path, info->replaced[i]));
	return paths;
}

static int
compare_found(const void *path, const void *cell)
{
	return strcmp(path, lfirst((const ListCell *) cell));
}

static int
compare_paths(const ListCell *a, const ListCell *b)
{
	return compare_found(lfirst(a), b);
}

/* HBase keeps the inputs of a compaction for a while, and does not read them. */
static List *
drop_replaced(List *sources, List *replaced)
{
	ListCell *cell;

	if (replaced == NIL)
		return sources;
	list_sort(replaced, compare_paths);
	foreach(cell, sources)
		if (bsearch(((Source *) lfirst(cell))->found->path, replaced->elements,
					list_length(replaced), sizeof(ListCell), compare_found))
			sources = foreach_delete_current(sources, cell);
	return sources;
}

/* Returns a Source for each file that has cells. */
static List *
survey(HbFileMerge *merge, List *files, int family)
{
	List *sources = NIL;
	List *replaced = NIL;
	ListCell *cell;

	foreach(cell, files)
	{
		Source *source = palloc0(sizeof(Source));

		source->merge = merge;
		source->found = lfirst(cell);
		source->head.path = source->found->path;
		source->rank = foreach_current_index(cell);
		if (open_source(source))
		{
			source->first_row = hb_slice_copy(source->head.cell->row);
			source->head.family = family >= 0 ? family : choose_family(source);
			note_age(source, hb_hfile_info(source->file));
			sources = lappend(sources, source);
		}
		replaced = list_concat(replaced,
							   list_replaced(source->found, hb_hfile_info(source->file)));
		close_source(source);
	}
	return drop_replaced(sources, replaced);
}

static void
check_one_family(List *files)
{
	const HbFoundFile *first = linitial(files);
	ListCell *cell;

	foreach(cell, files)
	{
		const HbFoundFile *file = lfirst(cell);

		if (strcmp(file->folder, first->folder) != 0)
			ereport(ERROR,
					errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot load the families \"%s\" and \"%s\" into one",
						   first->folder, file->folder),
					errhint("Leave out the argument \"family\", or name one family's directory."));
	}
}

static int
compare_numbers(int64 a, int64 b)
{
	return (a > b) - (a < b);
}

static int
compare_first_rows(const ListCell *a, const ListCell *b)
{
	return hb_slice_compare(((Source *) lfirst(b))->first_row,
							((Source *) lfirst(a))->first_row);
}

/* Of two cells that are alike but for their values, the one that counts. */
static int
compare_ages(const Source *a, const Source *b)
{
	if (a->head.sequence != b->head.sequence)
		return compare_numbers(a->head.sequence, b->head.sequence);
	if (a->sequence != b->sequence)
		return compare_numbers(a->sequence, b->sequence);
	if (a->bulk_time != b->bulk_time)
		return compare_numbers(a->bulk_time, b->bulk_time);
	return a->rank - b->rank;
}

/* The heap has the greatest on top, so that is the cell that comes first. */
static int
compare_heads(Datum first, Datum second, void *arg)
{
	const Source *a = (Source *) DatumGetPointer(first);
	const Source *b = (Source *) DatumGetPointer(second);
	const HbHFileCell *x = a->head.cell;
	const HbHFileCell *y = b->head.cell;
	int order = hb_slice_compare(y->row, x->row);

	if (order == 0)
		order = b->head.family - a->head.family;
	if (order == 0)
		order = hb_slice_compare(y->qualifier, x->qualifier);
	if (order == 0)
		order = compare_numbers(x->ts, y->ts);
	if (order == 0)
		order = compare_numbers(x->type, y->type);
	return order != 0 ? order : compare_ages(a, b);
}

HbFileMerge *
hb_file_merge_begin(const HbRelation *hrel, const char *path, const char *family)
{
	HbFileMerge *merge = palloc0(sizeof(HbFileMerge));
	List *files = hb_find_hfiles(path, &hrel->schema->layout);
	ListCell *cell;

	if (family != NULL)
		check_one_family(files);
	merge->hrel = hrel;
	merge->context = AllocSetContextCreate(CurrentMemoryContext, "hbase_fdw HFiles",
										   ALLOCSET_DEFAULT_SIZES);
	merge->waiting = survey(merge, files, family ? hb_call_find_family(hrel, family) : -1);
	list_sort(merge->waiting, compare_first_rows);
	merge->heap = binaryheap_allocate(list_length(files), compare_heads, NULL);
	foreach(cell, merge->waiting)
		merge->bytes_total += ((Source *) lfirst(cell))->found->size;
	hb_progress_input(0, (int64) merge->bytes_total);
	return merge;
}

static Source *
top_source(const HbFileMerge *merge)
{
	if (binaryheap_empty(merge->heap))
		return NULL;
	return (Source *) DatumGetPointer(merge->heap->bh_nodes[0]);
}

/* Open the files whose first rows the merge has come to.  Returns the top. */
static Source *
admit_sources(HbFileMerge *merge)
{
	while (merge->waiting != NIL)
	{
		Source *top = top_source(merge);
		Source *source = llast(merge->waiting);

		if (top != NULL && hb_slice_compare(top->head.cell->row, source->first_row) < 0)
			break;
		merge->waiting = list_delete_last(merge->waiting);
		if (open_source(source))
			binaryheap_add(merge->heap, PointerGetDatum(source));
	}
	return top_source(merge);
}

const HbMergedCell *
hb_file_merge_next(HbFileMerge *merge)
{
	Source *top = top_source(merge);

	if (top != NULL && !advance(top))
	{
		count_progress(top, top->found->size);
		binaryheap_remove_first(merge->heap);
		close_source(top);
	}
	else if (merge->heap->bh_size > 1)
		binaryheap_replace_first(merge->heap, PointerGetDatum(top));
	top = admit_sources(merge);
	return top ? &top->head : NULL;
}
