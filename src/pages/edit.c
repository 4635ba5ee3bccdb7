/*
 * edit.c
 *		Replacing a store's manifest, atomically.
 *
 * Crash: until the metapage is written, the new manifest and the files that it
 * names are free space.  From then on, what it no longer names is leased to
 * older generations; a later edit frees that once nobody reads them.
 */
#include "postgres.h"

#include "lib/qunique.h"
#include "pages/edit.h"
#include "pages/space.h"

static void
set_next_tree(HbTree tree, BlockNumber next)
{
	HbMeta meta;
	Buffer buffer = hb_meta_lock(tree, BUFFER_LOCK_EXCLUSIVE, &meta);

	meta.next = next;
	hb_wal_write_meta(tree.rel, buffer, &meta, NULL);
	UnlockReleaseBuffer(buffer);
}

static void
create_subtree(HbTree tree, HbMeta *meta)
{
	HbTree main_tree = {tree.rel, HB_MAIN_TREE};
	Buffer buffer;

	hb_meta_read(main_tree, meta);
	hb_meta_init(meta, tree.id, hb_space_find(tree.rel, 1, 1).start, meta->next);
	buffer = hb_page_fresh(tree.rel, meta->block);
	hb_wal_write_meta(tree.rel, buffer, meta, NULL);
	UnlockReleaseBuffer(buffer);
	set_next_tree(main_tree, meta->block);
}

void
hb_drop_trees(Relation rel, const uint64 *keep, int nkeep)
{
	HbTree previous = {rel, HB_MAIN_TREE};
	HbMeta meta;

	hb_meta_read(previous, &meta);
	if (meta.next == 0)
		return;
	hb_lock(rel, HB_LOCK_EDIT, true);
	hb_meta_read(previous, &meta);
	while (hb_meta_next(rel, &meta))
	{
		int i = 0;

		while (i < nkeep && keep[i] != meta.tree)
			i++;
		if (i < nkeep)
			previous.id = meta.tree;
		else
			set_next_tree(previous, meta.next);
	}
	hb_unlock(rel, HB_LOCK_EDIT);
}

void
hb_edit_begin(HbEdit *edit, HbTree tree)
{
	hb_refuse_if_salvaging(tree.rel);
	memset(edit, 0, sizeof(*edit));
	edit->rel = tree.rel;
	hb_lock(tree.rel, HB_LOCK_EDIT, true);
	if (!hb_meta_read(tree, &edit->meta))
		create_subtree(tree, &edit->meta);
	hb_manifest_image_read(tree.rel, &edit->meta, &edit->image);
}

bool
hb_edit_can_reclaim(const HbEdit *edit)
{
	uint64 store = hb_store_key(&hb_locator(edit->rel), &edit->meta);

	for (int i = 0; i < edit->image.nleases; i++)
		if (hb_lease_lacks_xid(&edit->image.leases[i]) ||
			hb_lease_expired(&edit->image.leases[i], store))
			return true;
	return false;
}

static void
add_lease(StringInfo out, HbLease lease)
{
	appendBinaryStringInfo(out, (char *) &lease, sizeof(lease));
}

static void
end_lease(const HbEdit *edit, HbLease *lease)
{
	lease->died = edit->meta.generation + 1;
	lease->oldest_xid = hb_meta_oldest_xid(&edit->meta);
}

/* Lease out an extent that the metapage is about to stop naming. */
static void
add_ended_lease(HbEdit *edit, StringInfo out, HbExtent extent, uint64 born)
{
	HbLease lease = {.extent = extent, .born = born};

	end_lease(edit, &lease);
	add_lease(out, lease);
}

/*
 * The segment that is dropped may live on as a file, which then has the first
 * pages of its extents.  Those are marked in known.
 */
static void
lease_segment(HbEdit *edit, StringInfo out, const HbExtent *live, int nlive, bool *known)
{
	const HbSegment *oldest = &edit->meta.segments[0];

	for (int i = 0; i < oldest->nextents; i++)
	{
		HbExtent rest = oldest->extents[i];
		const HbExtent *kept =
			bsearch(&rest, live, nlive, sizeof(HbExtent), hb_compare_extents);

		if (kept)
		{
			known[kept - live] = true;
			add_lease(out, (HbLease){.extent = *kept, .born = oldest->born});
			rest = (HbExtent){rest.start + kept->npages, rest.npages - kept->npages};
		}
		if (rest.npages > 0)
			add_ended_lease(edit, out, rest, oldest->born);
	}
}

/* Carry the old leases over, and start those of extents that are new. */
static void
renew_leases(HbEdit *edit, StringInfo out, HbExtent *live, int nlive)
{
	uint64 store = hb_store_key(&hb_locator(edit->rel), &edit->meta);
	uint64 generation = edit->meta.generation + 1;
	bool *known = palloc0(nlive + 1);

	qsort(live, nlive, sizeof(HbExtent), hb_compare_extents);
	nlive = (int) qunique(live, nlive, sizeof(HbExtent), hb_compare_extents);
	for (int i = 0; i < edit->image.nleases; i++)
	{
		HbLease lease = edit->image.leases[i];

		if (hb_lease_expired(&lease, store))
		{
			edit->conflict.released = Max(edit->conflict.released, lease.died);
			continue;
		}
		if (hb_lease_lacks_xid(&lease))
			lease.died_xid = ReadNextFullTransactionId();
		if (lease.died == 0)
		{
			HbExtent *kept = bsearch(&lease.extent, live, nlive, sizeof(HbExtent),
									 hb_compare_extents);

			if (kept)
				known[kept - live] = true;
			else
				end_lease(edit, &lease);
		}
		add_lease(out, lease);
	}
	if (edit->drop_segment)
		lease_segment(edit, out, live, nlive, known);
	for (int i = 0; i < nlive; i++)
		if (!known[i])
			add_lease(out, (HbLease){.extent = live[i], .born = generation});
	pfree(known);
}

void
hb_edit_stage(HbEdit *edit, const StringInfoData *body, HbExtent *live, int nlive)
{
	StringInfoData out;
	uint64 nleases = 0;

	initStringInfo(&out);
	appendBinaryStringInfo(&out, (char *) &nleases, sizeof(nleases));
	renew_leases(edit, &out, live, nlive);
	if (edit->meta.manifest_size > 0)
		add_ended_lease(edit, &out, edit->meta.manifest_extent, edit->meta.generation);
	nleases = (out.len - sizeof(nleases)) / sizeof(HbLease);
	memcpy(out.data, &nleases, sizeof(nleases));
	appendBinaryStringInfo(&out, body->data, body->len);

	edit->size = out.len;
	edit->id = hb_random_id();
	edit->crc = hb_checksum(out.data, out.len);
	edit->extent = hb_space_find(edit->rel, hb_pages_for(out.len), hb_pages_for(out.len));
	for (BlockNumber i = 0; i < edit->extent.npages; i++)
	{
		int offset = (int) i * HB_PAGE_PAYLOAD;
		Buffer buffer = hb_page_fresh(edit->rel, edit->extent.start + i);

		hb_wal_write_page(edit->rel, buffer, out.data + offset,
						  Min(out.len - offset, HB_PAGE_PAYLOAD));
		UnlockReleaseBuffer(buffer);
	}
	pfree(out.data);
}

/* An empty tail has nothing to seal, and only needs to rank higher. */
static void
start_segment(HbMeta *meta)
{
	uint64 rank = hb_meta_tail(meta)->rank + 2;

	if (hb_meta_tail(meta)->size > 0)
	{
		Assert(meta->nsegments < HB_MAX_SEGMENTS);
		meta->nsegments++;
		*hb_meta_tail(meta) = (HbSegment){.born = meta->generation};
	}
	hb_meta_tail(meta)->rank = rank;
}

void
hb_edit_commit(HbEdit *edit)
{
	HbMeta meta;
	Buffer buffer = hb_meta_lock((HbTree){edit->rel, edit->meta.tree},
								 BUFFER_LOCK_EXCLUSIVE, &meta);

	if (edit->size > 0)
	{
		meta.generation++;
		meta.manifest_id = edit->id;
		meta.manifest_extent = edit->extent;
		meta.manifest_size = edit->size;
		meta.manifest_crc = edit->crc;
		meta.oldest_file_xid = edit->oldest_file_xid;
		meta.depth = edit->depth;
	}
	meta.clock = Max(meta.clock, edit->clock);
	if (edit->drop_segment)
		memmove(&meta.segments[0], &meta.segments[1], --meta.nsegments * sizeof(HbSegment));
	if (edit->new_segment)
		start_segment(&meta);

	hb_wal_write_meta(edit->rel, buffer, &meta, &edit->conflict);
	UnlockReleaseBuffer(buffer);
}

void
hb_edit_end(HbEdit *edit)
{
	hb_unlock(edit->rel, HB_LOCK_EDIT);
	hb_manifest_image_free(&edit->image);
}
