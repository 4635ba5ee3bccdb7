/*
 * stretch.c
 *		Whole rows that follow each other in a memstore, taken without merging.
 *
 * This is to a memstore what a span is to a run.  Invariant: it takes only keys
 * that the cursor has fetched already, and leaves it on the last of them.
 */
#include "postgres.h"

#include "store/stretch.h"

/* Is the key in the range, and ahead of all other sources? */
static inline bool
comes_next(HbMerge *merge, HbSlice key)
{
	const HbCourse *course = &merge->course;
	int order;

	if (course->backward ? hb_slice_compare(key, course->range.start) < 0 :
						   !hb_before_stop(key, course->range.stop))
		return false;
	if (merge->nactive == 1)
		return true;
	order = hb_slice_compare(key, hb_cursor_key(merge->cursors[1]));
	return course->backward ? order > 0 : order < 0;
}

/* Neighbors often have the same writer. */
static inline bool
is_seen(const HbMerge *merge, const HbStamp *stamp, const HbStamp *seen)
{
	return (stamp->xid == seen->xid && stamp->cid == seen->cid) ||
		   merge->sees(&(HbEntry){.flags = HB_PUT, .xid = stamp->xid, .cid = stamp->cid},
					   merge->sees_arg);
}

void
hb_stretch_collect(HbMerge *merge, HbRows *rows, int count)
{
	HbCursor *cursor = merge->cursors[0];
	int end = Min(cursor->nnodes, cursor->position + count);
	int next = cursor->position;
	bool all_come_next;

	if (next == end || merge->sees == NULL ||
		!comes_next(merge, hb_memnode_key(cursor->nodes[next])))
		return;
	all_come_next = comes_next(merge, hb_memnode_key(cursor->nodes[end - 1]));
	for (int i = next; i < end; i++)
		__builtin_prefetch(cursor->nodes[i]);
	for (; next < end; next++)
	{
		const HbMemEntry *entry = cursor->nodes[next]->newest;
		HbSlice key = hb_record_key(entry->record);

		if (!hb_record_is_row(entry->record) ||
			!(all_come_next || comes_next(merge, key)) ||
			!is_seen(merge, &entry->stamp, &cursor->newest->stamp))
			break;
		hb_rows_add_record(rows, key, entry->record);
		cursor->key = key;
		cursor->unread = cursor->newest = entry;
	}
	merge->yielded += next - cursor->position;
	merge->memstore_keys += next - cursor->position;
	cursor->position = next;
}
