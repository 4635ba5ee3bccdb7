/*
 * wide.c
 *		Reading wide columns, whose members are rows of a subtree.
 */
#include "postgres.h"

#include "region/walk.h"
#include "region/wide.h"
#include "store/object.h"

typedef struct Members
{
	HbWalk walk; /* begun when first needed */
	const HbRange *qualifiers;
	int nqualifiers;
} Members;

struct HbWide
{
	HbTable table;
	Snapshot snapshot;
	Members *members; /* per column */
	HbArena ranges;
	StringInfoData object;
};

int
hb_wide_tree(const HbLayout *layout, int column)
{
	int number = layout->nsubtrees;

	while (layout->subtrees[number - 1]->source_column != column)
		number--;
	return number;
}

/* Write the start of a row's members' keys; out has room for twice the key. */
static char *
put_prefix(const HbLayout *layout, HbSlice key, char *out)
{
	HbCell parts[HB_MAX_TREE_PARTS];
	uint32 closed;

	if (layout->parts[layout->nparts - 1].shape != HB_PART_REST)
		return (char *) memcpy(out, key.data, key.len) + key.len;

	/* End the last part with a zero, keeping its order: 0 and 1 are escaped. */
	hb_key_split(layout, key, parts);
	closed = key.len - parts[layout->nparts - 1].bytes.len;
	for (uint32 i = 0; i < key.len; i++)
	{
		bool escape = i >= closed && (uint8) key.data[i] <= 1;

		if (escape)
			*out++ = 1;
		*out++ = (char) (key.data[i] + escape);
	}
	*out++ = 0;
	return out;
}

static HbSlice
put_key(const HbLayout *layout, HbSlice key, HbSlice qualifier, char *out)
{
	char *end = put_prefix(layout, key, out);

	if (qualifier.len > 0)
		memcpy(end, qualifier.data, qualifier.len);
	end[qualifier.len] = '\0';
	return hb_slice(out, end + qualifier.len - out);
}

static size_t
key_room(HbSlice key, HbSlice qualifier)
{
	return (size_t) 2 * key.len + qualifier.len + 2;
}

HbSlice
hb_wide_key(const HbLayout *layout, HbSlice key, HbSlice qualifier, StringInfo out)
{
	out->len = 0;
	enlargeStringInfo(out, (int) key_room(key, qualifier));
	return put_key(layout, key, qualifier, out->data);
}

/* The first key after all that have the prefix, or data NULL. */
static HbSlice
put_end(HbSlice prefix, char *out)
{
	char *end = (char *) memcpy(out, prefix.data, prefix.len) + prefix.len;

	while (end > out && (uint8) end[-1] == 0xFF)
		end--;
	if (end == out)
		return hb_slice(NULL, 0);
	end[-1]++;
	return hb_slice(out, end - out);
}

HbRange *
hb_wide_ranges(const HbLayout *layout, HbSlice key, const HbRange *qualifiers, int *nranges,
			   HbArena *arena)
{
	static const HbRange all;
	char *memory;
	HbRange *ranges;

	if (qualifiers == NULL)
	{
		qualifiers = &all;
		*nranges = 1;
	}
	memory = hb_arena_alloc(arena, *nranges * sizeof(HbRange) + MAXIMUM_ALIGNOF);
	ranges = (HbRange *) MAXALIGN(memory);
	for (int i = 0; i < *nranges; i++)
	{
		HbSlice start = qualifiers[i].start;
		HbSlice stop = qualifiers[i].stop;
		HbSlice prefix;

		ranges[i].start =
			put_key(layout, key, start, hb_arena_alloc(arena, key_room(key, start)));
		memory = hb_arena_alloc(arena, key_room(key, stop));
		prefix = hb_slice(ranges[i].start.data, ranges[i].start.len - start.len);
		ranges[i].stop =
			stop.data ? put_key(layout, key, stop, memory) : put_end(prefix, memory);
	}
	return ranges;
}

HbWide *
hb_wide_create(const HbTable *table, Snapshot snapshot)
{
	HbWide *wide = palloc(sizeof(HbWide));

	wide->table = *table;
	wide->snapshot = snapshot;
	wide->members = palloc0(table->layout->ncolumns * sizeof(Members));
	hb_arena_init(&wide->ranges);
	initStringInfo(&wide->object);
	return wide;
}

void
hb_wide_limit(HbWide *wide, int column, const HbRange *qualifiers, int nqualifiers)
{
	wide->members[column].qualifiers = qualifiers;
	wide->members[column].nqualifiers = nqualifiers;
}

static HbWalk *
seek_members(HbWide *wide, HbSlice key, int column, const HbRange *qualifiers, int nranges)
{
	const HbLayout *layout = wide->table.layout;
	Members *members = &wide->members[column];
	HbRange *ranges;

	if (members->walk.scan == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(wide->ranges.context);
		HbTable tree = hb_table_tree(&wide->table, hb_wide_tree(layout, column));

		hb_walk_begin(&members->walk, &tree, wide->snapshot, true);
		MemoryContextSwitchTo(old);
	}
	hb_arena_reset(&wide->ranges);
	ranges = hb_wide_ranges(layout, key, qualifiers, &nranges, &wide->ranges);
	hb_walk_seek(&members->walk, ranges, nranges);
	return &members->walk;
}

static void
read_object(HbWide *wide, HbSlice key, int column)
{
	const Members *members = &wide->members[column];
	HbWalk *walk =
		seek_members(wide, key, column, members->qualifiers, members->nqualifiers);

	resetStringInfo(&wide->object);
	while (hb_walk_next(walk))
	{
		HbSlice qualifier;
		HbSlice value;

		hb_walk_member(walk, &qualifier, &value);
		if ((uint64) wide->object.len + value.len > HB_MAX_ROW_BYTES)
			ereport(ERROR,
					errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("a row's qualifiers take more than %d bytes together", HB_MAX_ROW_BYTES),
					errhint("Read them with hbase.get() or hbase.scan()."));
		hb_object_append(&wide->object, qualifier, value);
	}
}

void
hb_wide_expand(HbWide *wide, HbSlice key, HbFolded *row, const bool *wanted, HbArena *arena)
{
	const HbLayout *layout = wide->table.layout;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		HbCell *cell = &row->cells[i];

		if (!layout->columns[i].wide || !cell->present)
			continue;
		if (wanted == NULL || wanted[i])
		{
			read_object(wide, key, i);
			cell->bytes =
				hb_arena_copy(arena, hb_buffer_slice(&wide->object));
			cell->present = wide->object.len > 0;

			/* An object of which no member was asked for is empty, not null. */
			if (!cell->present && wide->members[i].qualifiers != NULL)
				cell->present = hb_walk_next(seek_members(wide, key, i, NULL, 0));
			row->exists |= cell->present;
		}
		else if (!row->exists)
			row->exists = hb_walk_next(seek_members(wide, key, i, NULL, 0));
	}
}

void
hb_wide_add_stats(const HbWide *wide, HbScanStats *stats)
{
	for (int i = 0; i < wide->table.layout->ncolumns; i++)
	{
		HbScanStats own = wide->members[i].walk.scan ?
							  hb_scan_stats(wide->members[i].walk.scan) :
							  (HbScanStats){0};

		stats->blocks_read += own.blocks_read;
		stats->blocks_skipped += own.blocks_skipped;
		stats->files_skipped_by_bloom += own.files_skipped_by_bloom;
		stats->memstore_rows += own.memstore_rows;
	}
}

void
hb_wide_release(HbWide *wide)
{
	for (int i = 0; i < wide->table.layout->ncolumns; i++)
		if (wide->members[i].walk.scan)
			hb_walk_end(&wide->members[i].walk);
}
