/*
 * restore.c
 *		Making entries of the versions that a row is to be loaded with.
 */
#include "postgres.h"

#include "miscadmin.h"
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
	StringInfoData key;
};

HbRestorer *
hb_restorer_create(const HbLayout *layout, HbMemberSink sink, void *arg)
{
	HbRestorer *restorer = palloc0(sizeof(HbRestorer));

	restorer->layout = layout;
	restorer->sink = sink;
	restorer->arg = arg;
	restorer->rule = (HbPruneRule){.now = GetCurrentTimestamp(), .bottom = true, .exact = true};
	hb_arena_init(&restorer->arena);
	initStringInfo(&restorer->key);
	restorer->histories = palloc0((layout->nsubtrees + 1) * sizeof(HbHistory *));
	restorer->histories[0] = hb_history_create(layout, &restorer->arena);
	for (int i = 0; i < layout->nsubtrees; i++)
		if (layout->subtrees[i]->source_column >= 0)
			restorer->histories[i + 1] = hb_history_create(layout->subtrees[i], &restorer->arena);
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
	int order = x->column != y->column ? x->column - y->column : hb_slice_compare(x->qualifier, y->qualifier);

	return order != 0 ? order : (x < y) - (x > y);
}

static void
add_to_member(HbHistory *history, const HbVersion *version)
{
	HbVersion own = hb_member_version(version);

	hb_history_add_version(history, &own, HB_UNSTAMPED);
}

/*
 * Write the cell that starts at this position, with the markers of its row and
 * family in their places.  Returns the position of the next.
 */
static int
restore_member(HbRestorer *restorer, HbSlice key, List *members, int position, List *markers)
{
	const HbVersion *first = list_nth(members, position);
	int tree = hb_wide_tree(restorer->layout, first->column);
	HbHistory *history = restorer->histories[tree];
	HbEntry *entries;
	int nentries;
	int marker = 0;

	hb_history_start(history);
	for (;; position++)
	{
		const HbVersion *version = position < list_length(members) ? list_nth(members, position) : NULL;

		if (version && (version->column != first->column || !hb_slice_equal(version->qualifier, first->qualifier)))
			version = NULL;
		for (; marker < list_length(markers); marker++)
		{
			const HbVersion *next = list_nth(markers, marker);

			if (version && next < version)
				break;
			if (next->family < 0 || next->family == first->family)
				add_to_member(history, next);
		}
		if (version == NULL)
			break;
		add_to_member(history, version);
	}

	key = hb_wide_key(restorer->layout, key, first->qualifier, &restorer->key);
	nentries = hb_history_entries(history, &restorer->rule, key, &entries);
	if (nentries > 0)
		restorer->sink(restorer->arg, tree, entries, nentries);
	return position;
}

int
hb_restore_row(HbRestorer *restorer, HbSlice key, const HbVersion *versions, int nversions,
			   HbEntry **entries)
{
	const HbLayout *layout = restorer->layout;
	HbHistory *history = restorer->histories[0];
	List *members = NIL;
	List *markers = NIL; /* of the row or a family, newest first */

	hb_arena_reset(&restorer->arena);
	hb_history_start(history);
	for (int i = nversions - 1; i >= 0; i--)
	{
		HbVersion version = versions[i];

		CHECK_FOR_INTERRUPTS();
		version.cell.present = version.kind == HB_VERSION_PUT;
		if (is_member(layout, &version))
		{
			members = lappend(members, (void *) &versions[i]);
			if (version.kind != HB_VERSION_PUT)
				continue;
			version = hb_anchor_version(layout, &version);
		}
		else if (version.column < 0 && version.kind != HB_VERSION_ROW && layout->has_wide)
			markers = lappend(markers, (void *) &versions[i]);
		hb_history_add_version(history, &version, HB_UNSTAMPED);
	}

	list_sort(members, compare_members);
	for (int position = 0; position < list_length(members);)
		position = restore_member(restorer, key, members, position, markers);
	list_free(members);
	list_free(markers);
	return hb_history_entries(history, &restorer->rule, key, entries);
}
