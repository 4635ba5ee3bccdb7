/*
 * cells.c
 *		Reading rows as HBase does: cell by cell, with their versions.
 *
 * The versions in the table's own tree are read at once and sorted.  Those of a
 * wide column are streamed from its subtree, and merged in by qualifier.
 */
#include "postgres.h"

#include "access/xact.h"
#include "lib/qunique.h"
#include "region/cells.h"
#include "region/walk.h"
#include "region/wide.h"
#include "store/expiry.h"
#include "utils/timestamp.h"

/* One tree, and the versions of the key that it is on. */
typedef struct Reader
{
	const HbLayout *layout;
	HbScan *scan;
	HbWalk walk; /* of a subtree: what moves its scan */
	HbFold fold;
	HbVersion *versions;
	int nversions;
	int max_versions;
	int next;
} Reader;

/* A retained version on its way to its place. */
typedef struct Retained
{
	HbVersion version;
	int period;	 /* how many markers of the row or a family go before it */
	int arrival; /* rises among the versions of one cell */
} Retained;

struct HbCellScan
{
	HbTable table;
	Snapshot snapshot;
	const HbCellQuery *query;
	MemoryContext context;
	int64 now;
	int *families;	   /* by name */
	bool members_only; /* the entries in the table's own tree need not be read */

	HbSlice key;
	Reader *readers; /* per tree, set up when first needed */
	bool loaded;	 /* the first of them has read the row */
	int family;		 /* position in families */
	int wide_column; /* that of the family, while it has members left; or -1 */
	HbArena arena;	 /* for the row */

	/* For hb_cell_scan_retained */
	Retained *retained;
	int nretained;
	int max_retained;
};

static Reader *
get_reader(HbCellScan *scan, int tree)
{
	Reader *reader = &scan->readers[tree];

	if (reader->scan == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(scan->context);
		HbTable table = hb_table_tree(&scan->table, tree);

		reader->layout = table.layout;
		if (tree > 0)
			hb_walk_begin(&reader->walk, &table, scan->snapshot, false);
		reader->scan = tree > 0 ?
						   reader->walk.scan :
						   hb_scan_begin(&table, scan->snapshot, scan->query->wanted);
		reader->versions = palloc(0);
		hb_fold_init(&reader->fold, table.layout, false);
		MemoryContextSwitchTo(old);
	}
	return reader;
}

static int
compare_families(const void *a, const void *b, void *arg)
{
	const HbFamily *families = arg;

	return strcmp(families[*(const int *) a].name, families[*(const int *) b].name);
}

/* Only a raw scan shows markers.  SERIALIZABLE hears of members' writers from their rows. */
static bool
wants_members_only(const HbLayout *layout, const HbCellQuery *query)
{
	for (int i = 0; i < layout->ncolumns; i++)
		if (!layout->columns[i].wide && layout->columns[i].qualifier.data &&
			(query->wanted == NULL || query->wanted[i]))
			return false;
	return !query->filter.raw && !IsolationIsSerializable();
}

HbCellScan *
hb_cell_scan_begin(const HbTable *table, Snapshot snapshot, const HbCellQuery *query)
{
	const HbLayout *layout = table->layout;
	HbCellScan *scan = palloc0(sizeof(HbCellScan));

	scan->table = *table;
	scan->snapshot = snapshot;
	scan->query = query;
	scan->members_only = wants_members_only(layout, query);
	scan->context = CurrentMemoryContext;
	scan->readers = palloc0((layout->nsubtrees + 1) * sizeof(Reader));
	scan->retained = palloc(0);
	scan->families = palloc(layout->nfamilies * sizeof(int));
	for (int i = 0; i < layout->nfamilies; i++)
		scan->families[i] = i;
	qsort_arg(scan->families, layout->nfamilies, sizeof(int), compare_families,
			  layout->families);
	hb_arena_init(&scan->arena);
	return scan;
}

void
hb_cell_scan_seek(HbCellScan *scan, const HbRange *ranges, int nranges, bool backward)
{
	scan->now = GetCurrentTimestamp();
	hb_scan_seek(get_reader(scan, 0)->scan, ranges, nranges, backward);
}

bool
hb_cell_scan_row(HbCellScan *scan, HbSlice *key)
{
	do
	{
		if (!hb_scan_next_key(scan->readers[0].scan, key))
			return false;
	} while (hb_key_expired(scan->table.layout, *key, scan->now));
	hb_arena_reset(&scan->arena);
	scan->key = *key;
	scan->loaded = false;
	return true;
}

static inline HbVersion *
next_version(Reader *reader)
{
	if (reader->nversions == reader->max_versions)
	{
		reader->versions =
			repalloc_huge(reader->versions,
						  (reader->max_versions * (size_t) 2 + 8) * sizeof(HbVersion));
		reader->max_versions = reader->max_versions * 2 + 8;
	}
	return &reader->versions[reader->nversions++];
}

static HbVersion *
add_version(Reader *reader, HbVersion version)
{
	HbVersion *added = next_version(reader);

	*added = version;
	return added;
}

/* Field by field: in the inner loop of a dump, copying a whole one stalls. */
static inline void
add_put(Reader *reader, int column, const HbCell *cell)
{
	HbVersion *put = next_version(reader);

	put->kind = HB_VERSION_PUT;
	put->family = reader->layout->columns[column].family;
	put->column = column;
	put->qualifier = reader->layout->columns[column].qualifier;
	put->cell = *cell;
	put->ttl = 0;
}

static void
start_key(Reader *reader, HbSlice key)
{
	reader->nversions = reader->next = 0;
	hb_arena_reset(&reader->fold.arena);
	hb_fold_start(&reader->fold, key);
}

static HbHistory *
read_history(Reader *reader, bool raw)
{
	HbHistory *history = hb_fold_history(&reader->fold);
	const HbEntry *entry;

	while ((entry = hb_scan_next_entry(reader->scan)) != NULL)
	{
		hb_history_add(history, entry);
		if ((entry->flags & HB_ENTRY_BASE) && !raw)
			break;
	}
	return history;
}

/* The newest version of each cell is what the fold gives, and sooner. */
static bool
read_current(HbCellScan *scan, Reader *reader)
{
	const HbEntry *entry;
	HbFolded row;

	while ((entry = hb_scan_next_entry(reader->scan)) != NULL &&
		   !hb_fold_add(&reader->fold, entry))
		;
	if (reader->fold.replaying)
		return false;
	row = hb_fold_row(&reader->fold, &scan->now);
	for (int i = 0; i < reader->layout->ncolumns; i++)
		if (row.cells[i].present)
			add_put(reader, i, &row.cells[i]);
	return true;
}

static void
read_key(HbCellScan *scan, Reader *reader, HbSlice key)
{
	const HbVersionFilter *filter = &scan->query->filter;
	bool current = filter->versions == 1 && filter->min_ts == PG_INT64_MIN &&
				   filter->max_ts == PG_INT64_MAX && !filter->raw;
	HbVersion *versions;
	int count;

	start_key(reader, key);
	if (current && read_current(scan, reader))
		return;
	count = hb_history_read(current ? hb_fold_history(&reader->fold) :
									  read_history(reader, filter->raw),
							filter, scan->now, &versions);
	for (int i = 0; i < count; i++)
		add_version(reader, versions[i]);
}

static bool
is_wanted(const HbCellScan *scan, int column)
{
	return scan->query->wanted == NULL || scan->query->wanted[column];
}

static bool
is_family_wanted(const HbCellScan *scan, int family)
{
	const HbLayout *layout = scan->table.layout;

	for (int i = 0; i < layout->ncolumns; i++)
		if (layout->columns[i].family == family && layout->columns[i].qualifier.data &&
			is_wanted(scan, i))
			return true;
	return false;
}

static int
compare_in_family(const HbVersion *a, const HbVersion *b)
{
	int order = hb_slice_compare(a->qualifier, b->qualifier);

	if (order != 0)
		return order;
	if (a->cell.ts != b->cell.ts)
		return a->cell.ts > b->cell.ts ? -1 : 1;
	return (int) a->kind - (int) b->kind;
}

static int
compare_versions(const void *a, const void *b, void *arg)
{
	int order = compare_families(&((const HbVersion *) a)->family,
								 &((const HbVersion *) b)->family, arg);

	return order != 0 ? order : compare_in_family(a, b);
}

static void
sort_versions(const HbCellScan *scan, Reader *reader)
{
	void *families = scan->table.layout->families;

	if (reader->nversions < 2)
		return;
	qsort_arg(reader->versions, reader->nversions, sizeof(HbVersion), compare_versions,
			  families);
	reader->nversions = (int) qunique_arg(reader->versions, reader->nversions,
										  sizeof(HbVersion), compare_versions, families);
}

/* Read the row's versions in the table's own tree, and keep the users' ones. */
static void
load_row(HbCellScan *scan, Reader *reader)
{
	const HbLayout *layout = reader->layout;
	int kept = 0;

	reader->nversions = reader->next = 0;
	if (scan->members_only)
		return;
	read_key(scan, reader, scan->key);
	for (int i = 0, count = reader->nversions; i < count; i++)
		for (int family = 0; reader->versions[i].kind == HB_VERSION_DELETE_ROW &&
							 family < layout->nfamilies;
			 family++)
			add_version(reader, hb_row_version(HB_VERSION_DELETE_FAMILY,
											   reader->versions[i].cell.ts))
				->family = family;

	for (int i = 0; i < reader->nversions; i++)
	{
		const HbVersion *version = &reader->versions[i];

		if (version->column >= 0 ?
				version->qualifier.data && !layout->columns[version->column].wide &&
					is_wanted(scan, version->column) :
				version->family >= 0 && is_family_wanted(scan, version->family))
			reader->versions[kept++] = *version;
	}
	reader->nversions = kept;
	sort_versions(scan, reader);
}

static Reader *
seek_members(HbCellScan *scan, int column, const HbRange *qualifiers, int nranges)
{
	Reader *reader = get_reader(scan, hb_wide_tree(scan->table.layout, column));
	HbRange *ranges =
		hb_wide_ranges(scan->table.layout, scan->key, qualifiers, &nranges, &scan->arena);

	hb_walk_seek(&reader->walk, ranges, nranges);
	reader->nversions = reader->next = 0;
	return reader;
}

/* Say of a subtree's version which of the table's cells it is. */
static void
name_member(const HbCellScan *scan, const Reader *reader, HbSlice key, HbVersion *version)
{
	HbCell parts[HB_MAX_TREE_PARTS];

	hb_key_split(reader->layout, key, parts);
	version->column = reader->layout->source_column;
	version->family = scan->table.layout->columns[version->column].family;
	version->qualifier = parts[reader->layout->nparts - 1].bytes;
}

/* The next version in the current wide column, not yet taken; NULL if none. */
static const HbVersion *
peek_member(HbCellScan *scan, Reader *reader)
{
	while (reader->next == reader->nversions)
	{
		HbSlice key;
		int kept = 0;

		if (!hb_walk_next(&reader->walk))
			return NULL;
		key = reader->walk.key;
		read_key(scan, reader, key);

		/* The markers of rows and families are shown from the table's own tree. */
		for (int i = 0; i < reader->nversions; i++)
		{
			if (reader->versions[i].column < 0)
				continue;
			if (kept < i)
				reader->versions[kept] = reader->versions[i];
			name_member(scan, reader, key, &reader->versions[kept++]);
		}
		reader->nversions = kept;
		sort_versions(scan, reader);
	}
	return &reader->versions[reader->next];
}

static void
enter_family(HbCellScan *scan, int position)
{
	const HbLayout *layout = scan->table.layout;
	const HbCellQuery *query = scan->query;

	scan->family = position;
	scan->wide_column = -1;
	for (int i = 0; i < layout->nsubtrees && position < layout->nfamilies; i++)
	{
		int column = layout->subtrees[i]->source_column;

		if (column < 0 || layout->columns[column].family != scan->families[position] ||
			!is_wanted(scan, column))
			continue;
		scan->wide_column = column;
		seek_members(scan, column, query->qualifiers ? query->qualifiers[column] : NULL,
					 query->qualifiers ? query->nqualifiers[column] : 0);
	}
}

const HbVersion *
hb_cell_scan_next(HbCellScan *scan)
{
	const HbLayout *layout = scan->table.layout;
	Reader *own = &scan->readers[0];

	if (!scan->loaded)
	{
		load_row(scan, own);
		enter_family(scan, 0);
		scan->loaded = true;
	}
	for (; scan->family < layout->nfamilies; enter_family(scan, scan->family + 1))
	{
		Reader *wide = scan->wide_column >= 0 ?
						   &scan->readers[hb_wide_tree(layout, scan->wide_column)] :
						   NULL;
		const HbVersion *member = scan->wide_column >= 0 ? peek_member(scan, wide) : NULL;
		const HbVersion *version = &own->versions[own->next];

		if (own->next < own->nversions && version->family == scan->families[scan->family] &&
			(member == NULL || compare_in_family(version, member) < 0))
			return &own->versions[own->next++];
		if (member)
			return &wide->versions[wide->next++];
	}
	return NULL;
}

static void
retain(HbCellScan *scan, HbVersion version, int period, int arrival)
{
	if (scan->nretained == scan->max_retained)
	{
		scan->retained = repalloc_huge(
			scan->retained, (scan->max_retained * (size_t) 2 + 8) * sizeof(Retained));
		scan->max_retained = scan->max_retained * 2 + 8;
	}
	scan->retained[scan->nretained++] = (Retained){version, period, arrival};
}

/* The last of the row's first count markers that a member's is a copy of, or -1. */
static int
find_original(List *markers, int count, const HbVersion *copy)
{
	while (--count >= 0)
	{
		const HbVersion *marker = list_nth(markers, count);

		if (marker->kind == copy->kind && marker->cell.ts == copy->cell.ts &&
			hb_marker_bears_on(marker, copy->family, copy->column))
			break;
	}
	return count;
}

/*
 * A member has copies of the markers of its row and family, which tell where
 * its versions go among them.  A copy without an original becomes the member's
 * own marker.
 */
static void
retain_member(HbCellScan *scan, Reader *reader, HbSlice key, List *markers,
			  const HbPruneRule *rule)
{
	HbVersion *versions;
	int period = list_length(markers);

	for (int i = hb_history_retained(read_history(reader, false), rule, &versions) - 1;
		 i >= 0; i--)
	{
		HbVersion version = versions[i];
		int original = -1;

		name_member(scan, reader, key, &version);
		if (hb_is_broad_marker(&versions[i]))
			original = find_original(markers, period, &version);
		if (original >= 0 && !reader->layout->families[0].legacy)
			period = original;
		if (original >= 0 || version.kind == HB_VERSION_ROW)
			continue;

		if (version.kind == HB_VERSION_PUT)
			version.cell.bytes = hb_arena_copy(&scan->arena, version.cell.bytes);
		else if (version.kind == HB_VERSION_DELETE_FAMILY_VERSION)
			version.kind = HB_VERSION_DELETE_VERSION;
		else if (version.kind != HB_VERSION_DELETE_VERSION)
			version.kind = HB_VERSION_DELETE_COLUMN;
		retain(scan, version, period, i);
	}
}

static void
retain_history(HbCellScan *scan, HbHistory *history)
{
	const HbLayout *layout = scan->table.layout;
	HbPruneRule rule = {.now = scan->now, .bottom = true, .exact = true};
	List *markers = NIL;
	HbVersion *versions;
	int count = hb_history_retained(history, &rule, &versions);

	scan->nretained = 0;
	for (int i = 0; i < count; i++)
	{
		/* No marker that came after the row's own has deleted it. */
		if (versions[i].column < 0 || !layout->columns[versions[i].column].wide)
			retain(scan, versions[i],
				   versions[i].kind == HB_VERSION_ROW ? INT_MAX : list_length(markers),
				   i);
		if (hb_is_broad_marker(&versions[i]))
			markers = lappend(markers, &versions[i]);
	}
	for (int column = 0; column < layout->ncolumns && layout->has_wide; column++)
	{
		Reader *reader =
			layout->columns[column].wide ? seek_members(scan, column, NULL, 0) : NULL;

		while (reader && hb_walk_next(&reader->walk))
		{
			HbSlice key = reader->walk.key;

			start_key(reader, key);
			retain_member(scan, reader, hb_arena_copy(&scan->arena, key), markers, &rule);
		}
	}
	list_free(markers);
}

/* The marker that ends a period has column -1, and goes last in it. */
static int
compare_places(const Retained *a, const Retained *b)
{
	if (a->period != b->period)
		return a->period < b->period ? -1 : 1;
	if (a->version.column != b->version.column)
		return (uint32) a->version.column < (uint32) b->version.column ? -1 : 1;
	return a->version.qualifier.data ?
			   hb_slice_compare(a->version.qualifier, b->version.qualifier) :
			   0;
}

static int
compare_arrivals(const void *a, const void *b)
{
	int order = compare_places(a, b);

	return order != 0 ? order :
						((const Retained *) a)->arrival - ((const Retained *) b)->arrival;
}

static int
compare_timestamps(const void *a, const void *b)
{
	int64 x = ((const Retained *) a)->version.cell.ts;
	int64 y = ((const Retained *) b)->version.cell.ts;

	return (x > y) - (x < y);
}

/* Rewrites reorder puts between markers, so their arrival must not show. */
static void
sort_retained(Retained *retained, int count)
{
	qsort(retained, count, sizeof(Retained), compare_arrivals);
	for (int first = 0, end = 1; first < count; first = end++)
	{
		if (retained[first].version.kind != HB_VERSION_PUT)
			continue;
		while (end < count && retained[end].version.kind == HB_VERSION_PUT &&
			   compare_places(&retained[first], &retained[end]) == 0)
			end++;
		qsort(&retained[first], end - first, sizeof(Retained), compare_timestamps);
	}
}

/* Most rows are one entry, all of which is retained.  False if this is not. */
static bool
retain_plain(const HbCellScan *scan, Reader *reader, const HbEntry *entry)
{
	const HbLayout *layout = reader->layout;

	if (!(entry->flags & HB_ENTRY_BASE) ||
		(entry->flags & (HB_ENTRY_NOT_PLAIN | HB_ENTRY_CELLS_ONLY)) || layout->has_wide ||
		(layout->expiring &&
		 hb_is_expired(entry->ts, hb_row_marker_ttl(layout), scan->now)))
		return false;
	for (int i = 0; i < layout->ncolumns; i++)
		if (entry->cells[i].present &&
			!hb_is_expired(entry->cells[i].ts,
						   hb_newest_ttl(&layout->families[layout->columns[i].family]),
						   scan->now))
			add_put(reader, i, &entry->cells[i]);
	add_version(reader, hb_row_version(HB_VERSION_ROW, entry->ts));
	return true;
}

int
hb_cell_scan_retained(HbCellScan *scan, const HbVersion **versions)
{
	Reader *own = &scan->readers[0];
	const HbEntry *entry = hb_scan_next_entry(own->scan);

	start_key(own, scan->key);
	if (entry && !retain_plain(scan, own, entry))
	{
		HbHistory *history = hb_fold_history(&own->fold);

		hb_history_add(history, entry);
		retain_history(scan, (entry->flags & HB_ENTRY_BASE) ? history :
															  read_history(own, false));
		sort_retained(scan->retained, scan->nretained);
		for (int i = 0; i < scan->nretained; i++)
			add_version(own, scan->retained[i].version);
	}
	*versions = own->versions;
	return own->nversions;
}

void
hb_cell_scan_end(HbCellScan *scan)
{
	if (scan->readers[0].scan)
		hb_scan_end(scan->readers[0].scan);
	for (int i = 1; i <= scan->table.layout->nsubtrees; i++)
		if (scan->readers[i].scan)
			hb_walk_end(&scan->readers[i].walk);
}
