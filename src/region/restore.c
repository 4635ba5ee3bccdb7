/*
 * restore.c
 *		Making entries of the versions that a row is to be loaded with.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "region/derive.h"
#include "region/restore.h"
#include "region/wide.h"
#include "utils/timestamp.h"

struct HbRestorer
{
	const HbLayout *layout;
	HbMemberSink sink;
	void *arg;
	HbPruneRule rule;
	HbArena arena;
	HbHistory **histories; /* per tree; NULL for an index */
	HbFold *folds;		   /* likewise */
	StringInfoData key;
	HbEntry plain;
	const HbVersion **latest; /* per wide column, the member to be anchored */
};

HbRestorer *
hb_restorer_create(const HbLayout *layout, HbMemberSink sink, void *arg)
{
	HbRestorer *restorer = palloc0(sizeof(HbRestorer));

	restorer->layout = layout;
	restorer->sink = sink;
	restorer->arg = arg;
	restorer->rule =
		(HbPruneRule){.now = GetCurrentTimestamp(), .bottom = true, .exact = true};
	hb_arena_init(&restorer->arena);
	initStringInfo(&restorer->key);
	restorer->plain = (HbEntry){.xid = FrozenTransactionId};
	restorer->plain.cells = palloc(layout->ncolumns * sizeof(HbCell));
	restorer->latest = palloc0(layout->ncolumns * sizeof(HbVersion *));
	restorer->histories = palloc0((layout->nsubtrees + 1) * sizeof(HbHistory *));
	restorer->histories[0] = hb_history_create(layout, &restorer->arena);
	restorer->folds = palloc((layout->nsubtrees + 1) * sizeof(HbFold));
	for (int i = 0; i < layout->nsubtrees; i++)
	{
		if (layout->subtrees[i]->source_column < 0)
			continue;
		restorer->histories[i + 1] =
			hb_history_create(layout->subtrees[i], &restorer->arena);
		hb_fold_init(&restorer->folds[i + 1], layout->subtrees[i], false);
	}
	return restorer;
}

static bool
is_member(const HbLayout *layout, const HbVersion *version)
{
	return version->column >= 0 && layout->columns[version->column].wide;
}

/* By cell, and then newest first: the versions are in one array. */
static int
compare_members(const ListCell *a, const ListCell *b)
{
	const HbVersion *x = lfirst(a);
	const HbVersion *y = lfirst(b);
	int order = x->column != y->column ? x->column - y->column :
										 hb_slice_compare(x->qualifier, y->qualifier);

	return order != 0 ? order : (x < y) - (x > y);
}

static void
add_to_member(HbHistory *history, const HbVersion *version)
{
	HbVersion own = hb_member_version(version);

	hb_history_add_version(history, &own, HB_UNSTAMPED);
}

/* No member is indexed, but a row may exist by one alone. */
static void
refuse_transient(HbRestorer *restorer, int tree, const HbEntry *entries, int nentries)
{
	HbFold *fold = &restorer->folds[tree];
	int64 now = restorer->rule.now;

	hb_arena_reset(&fold->arena);
	hb_fold_start(fold, entries->key);
	for (int i = 0; i < nentries && !hb_fold_add(fold, &entries[i]); i++)
		;
	if (hb_fold_row(fold, &now).transient)
		hb_derive_refuse_transient();
}

/*
 * Write the cell that starts at this position, with the markers of its row and
 * family in their places.  Returns the position of the next.
 */
static int
restore_member(HbRestorer *restorer, HbSlice key, List *members, int position,
			   List *markers)
{
	const HbVersion *first = list_nth(members, position);
	int tree = hb_wide_tree(restorer->layout, first->column);
	HbHistory *history = restorer->histories[tree];
	HbEntry *entries;
	int nentries;
	int marker = 0;

	CHECK_FOR_INTERRUPTS();
	hb_history_start(history);
	for (;; position++)
	{
		const HbVersion *version =
			position < list_length(members) ? list_nth(members, position) : NULL;

		if (version && (version->column != first->column ||
						!hb_slice_equal(version->qualifier, first->qualifier)))
			version = NULL;
		for (; marker < list_length(markers); marker++)
		{
			const HbVersion *next = list_nth(markers, marker);

			if (version && next < version)
				break;
			if (hb_marker_bears_on(next, first->family, first->column))
				add_to_member(history, next);
		}
		if (version == NULL)
			break;
		add_to_member(history, version);
	}

	key = hb_wide_key(restorer->layout, key, first->qualifier, &restorer->key);
	nentries = hb_history_entries(history, &restorer->rule, key, &entries);
	if (nentries > 0 && hb_layout_has_indexes(restorer->layout))
		refuse_transient(restorer, tree, entries, nentries);
	if (nentries > 0)
		restorer->sink(restorer->arg, tree, entries, nentries);
	return position;
}

/* Most rows are one version of some cells.  False if this is not. */
static bool
restore_plain(HbRestorer *restorer, HbSlice key, const HbVersion *versions, int nversions)
{
	const HbLayout *layout = restorer->layout;
	HbEntry *entry = &restorer->plain;
	bool marked = nversions > 0 && versions[nversions - 1].kind == HB_VERSION_ROW;

	entry->key = key;
	entry->flags = HB_ENTRY_FRESH | (marked ? 0 : HB_ENTRY_CELLS_ONLY);
	entry->ts = marked ? versions[nversions - 1].cell.ts : HB_UNSTAMPED;
	for (int i = 0; i < layout->ncolumns; i++)
		entry->cells[i].present = false;
	for (const HbVersion *put = versions; put < versions + nversions - marked; put++)
	{
		if (put->kind != HB_VERSION_PUT || put->ttl > 0 ||
			(marked && put->cell.ts > entry->ts) ||
			is_member(layout, put) || entry->cells[put->column].present)
			return false;
		entry->cells[put->column] = put->cell;
		entry->cells[put->column].present = true;
		entry->ts = Max(entry->ts, put->cell.ts);
	}
	return nversions > 0;
}

/* Between two markers only a column's latest anchor counts, so add no other. */
static void
add_anchors(HbRestorer *restorer)
{
	for (int i = 0; i < restorer->layout->ncolumns; i++)
	{
		HbVersion anchor;

		if (restorer->latest[i] == NULL)
			continue;
		anchor = hb_anchor_version(restorer->layout, restorer->latest[i]);
		hb_history_add_version(restorer->histories[0], &anchor, HB_UNSTAMPED);
		restorer->latest[i] = NULL;
	}
}

int
hb_restore_row(HbRestorer *restorer, HbSlice key, const HbVersion *versions, int nversions,
			   HbEntry **entries)
{
	const HbLayout *layout = restorer->layout;
	HbHistory *history = restorer->histories[0];
	List *members = NIL;
	List *markers = NIL; /* of the row or a family, newest first */

	*entries = &restorer->plain;
	if (restore_plain(restorer, key, versions, nversions))
		return 1;

	hb_arena_reset(&restorer->arena);
	hb_history_start(history);
	for (int i = nversions - 1; i >= 0; i--)
	{
		HbVersion version = versions[i];

		CHECK_FOR_INTERRUPTS();
		if (is_member(layout, &version))
		{
			const HbVersion **latest = &restorer->latest[version.column];

			members = lappend(members, (void *) &versions[i]);
			if (*latest == NULL || (*latest)->cell.ts < version.cell.ts)
				*latest = &versions[i];
			continue;
		}
		if (hb_is_broad_marker(&version) && layout->has_wide)
		{
			markers = lappend(markers, (void *) &versions[i]);
			add_anchors(restorer);
		}
		version.cell.present = version.kind == HB_VERSION_PUT;
		hb_history_add_version(history, &version, HB_UNSTAMPED);
	}
	add_anchors(restorer);

	list_sort(members, compare_members);
	for (int position = 0; position < list_length(members);)
		position = restore_member(restorer, key, members, position, markers);
	list_free(members);
	list_free(markers);
	return hb_history_entries(history, &restorer->rule, key, entries);
}
