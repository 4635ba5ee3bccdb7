/*
 * verify.c
 *		Checking a store's logs, regions and extents.
 *
 * Every tree stays pinned throughout.  So no page that one of them is found to
 * use can be given to another meanwhile, whatever writers do.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pages/pin.h"
#include "pages/space.h"
#include "region/verify.h"
#include "store/log.h"
#include "utils/resowner.h"

typedef struct Tree
{
	HbTable table;
	HbResource *pin;
	HbMeta meta;
	HbManifestImage image;
	HbManifest *manifest; /* NULL if it could not be read */
} Tree;

void
hb_verify_report(const HbVerifier *verifier, const char *format, ...)
{
	char problem[512];
	va_list args;

	va_start(args, format);
	vsnprintf(problem, sizeof(problem), format, args);
	va_end(args);
	verifier->report(verifier, problem);
}

bool
hb_verify_try(HbVerifier *verifier, HbCheck check, void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		check(verifier, arg);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error && error->sqlerrcode != ERRCODE_DATA_CORRUPTED)
		ReThrowError(error);
	if (error)
		hb_verify_report(verifier, "%s%s%s", error->message,
						 error->detail ? ". " : "", error->detail ? error->detail : "");
	return error == NULL;
}

static void
check_metapage(HbVerifier *verifier, void *arg)
{
	Tree *tree = arg;

	(void) hb_meta_read(hb_tree(&tree->table), &tree->meta);
}

/* From the pages, not from this backend's copy. */
static void
read_manifest(HbVerifier *verifier, void *arg)
{
	Tree *tree = arg;

	hb_manifest_image_read(tree->table.store, &tree->meta, &tree->image);
	tree->manifest = hb_manifest_parse(&tree->image, tree->table.layout);
}

static void
check_segment(HbVerifier *verifier, void *segment)
{
	HbLogReader log;

	hb_log_open(&log, verifier->tree->store, segment, 0);
	while (hb_log_next(&log))
		CHECK_FOR_INTERRUPTS();
	hb_log_close(&log);
}

/* A run that the region before lists too has been checked. */
static void
check_region(HbVerifier *verifier, const HbRegion *region, const List *checked)
{
	uint64 rank = 0;
	ListCell *cell;

	verifier->region = region;
	foreach(cell, region->runs)
	{
		const HbRun *run = verifier->run = lfirst(cell);

		if (run->head.rank < rank)
			hb_verify_report(verifier, "store file is listed after a newer one");
		if (!hb_run_overlaps(run, &region->range))
			hb_verify_report(verifier, "store file lies outside its region");
		if (!hb_lists_run(checked, run))
			(void) hb_verify_try(verifier, hb_verify_run, NULL);
		rank = run->head.rank;
	}
	verifier->region = NULL;
	verifier->run = NULL;
}

static void
add_extents(StringInfo list, const HbExtent *extents, int count)
{
	appendBinaryStringInfo(list, (const char *) extents, (int) (count * sizeof(HbExtent)));
}

static int
sort_extents(StringInfo list)
{
	int count = (int) (list->len / sizeof(HbExtent));

	qsort(list->data, count, sizeof(HbExtent), hb_compare_extents);
	return count;
}

/* Report each extent of the one list that the other lacks. */
static void
check_contained(HbVerifier *verifier, StringInfo list, StringInfo other,
				const char *problem)
{
	int count = sort_extents(list);
	int nother = sort_extents(other);

	for (const HbExtent *extent = (HbExtent *) list->data; count-- > 0; extent++)
	{
		const HbExtent *found =
			bsearch(extent, other->data, nother, sizeof(HbExtent), hb_compare_extents);

		if (found == NULL || found->npages != extent->npages)
			hb_verify_report(verifier, "pages %u to %u %s", extent->start,
							 extent->start + extent->npages - 1, problem);
	}
}

static void
check_disjoint(HbVerifier *verifier, StringInfo list)
{
	BlockNumber size = RelationGetNumberOfBlocks(verifier->tree->store);
	int count = sort_extents(list);
	BlockNumber end = 0;

	for (const HbExtent *extent = (HbExtent *) list->data; count-- > 0; extent++)
	{
		if (extent->npages == 0)
			continue;
		if (extent->start < end)
			hb_verify_report(verifier, "page %u is in two extents", extent->start);
		end = Max(end, extent->start + extent->npages);
	}
	if (end > size)
		hb_verify_report(verifier,
						 "pages up to %u are in use, but the file has only %u", end - 1,
						 size);
}

static void
add_file_extents(StringInfo list, const HbManifest *manifest)
{
	ListCell *region;
	ListCell *cell;

	foreach(region, manifest->regions)
		foreach(cell, ((HbRegion *) lfirst(region))->runs)
		{
			const HbRun *run = lfirst(cell);

			for (int i = 0; i < hb_run_all_files(run); i++)
				add_extents(list, run->files[i].extents, run->files[i].nextents);
		}
}

/* The files must have exactly the leases that last.  Adds all extents to used. */
static void
check_leases(HbVerifier *verifier, const Tree *tree, StringInfo used)
{
	StringInfoData files;
	StringInfoData leased;

	initStringInfo(&files);
	initStringInfo(&leased);
	add_file_extents(&files, tree->manifest);
	for (int i = 0; i < tree->image.nleases; i++)
		if (tree->image.leases[i].died == 0)
			add_extents(&leased, &tree->image.leases[i].extent, 1);
	check_contained(verifier, &leased, &files, "are leaked: no store file has them");
	check_contained(verifier, &files, &leased, "of a store file count as free");

	appendBinaryStringInfo(used, leased.data, leased.len);
	add_extents(used, &(HbExtent){tree->meta.block, 1}, 1);
	add_extents(used, &tree->meta.manifest_extent, 1);
	for (int i = 0; i < tree->meta.nsegments; i++)
		add_extents(used, tree->meta.segments[i].extents, tree->meta.segments[i].nextents);
}

static void
check_tree(HbVerifier *verifier, Tree *tree, StringInfo used)
{
	const List *checked = NIL;
	ListCell *cell;

	/* A pin cannot outlive the subtransaction in which it was taken. */
	verifier->tree = &tree->table;
	if (!hb_verify_try(verifier, check_metapage, tree) ||
		(tree->pin = hb_pin(hb_tree(&tree->table), &tree->meta)) == NULL)
		return;
	for (int i = 0; i < tree->meta.nsegments; i++)
		(void) hb_verify_try(verifier, check_segment, &tree->meta.segments[i]);
	if (!hb_verify_try(verifier, read_manifest, tree))
		return;
	foreach(cell, tree->manifest->regions)
	{
		check_region(verifier, lfirst(cell), checked);
		checked = ((HbRegion *) lfirst(cell))->runs;
	}
	check_leases(verifier, tree, used);
}

void
hb_verify(HbVerifier *verifier, const HbTable *table)
{
	int ntrees = table->layout->nsubtrees + 1;
	Tree *trees = palloc0(ntrees * sizeof(Tree));
	StringInfoData used;

	initStringInfo(&used);
	for (int i = 0; i < ntrees; i++)
	{
		trees[i].table = hb_table_tree(table, i);
		check_tree(verifier, &trees[i], &used);
		if (trees[i].table.layout->indexer != NULL)
			(void) hb_verify_try(verifier, hb_verify_index, &trees[0].table);
	}
	verifier->tree = table;
	check_disjoint(verifier, &used);
	for (int i = 0; i < ntrees; i++)
		if (trees[i].pin)
			hb_resource_release(trees[i].pin);
}
