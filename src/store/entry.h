/*
 * entry.h
 *		The unit that is stored: one write to one row.
 *
 * A row is its entries in order of arrival.  Log, memstore and store files
 * hold the same entries, and a reader folds those that its snapshot sees.
 */
#ifndef HB_ENTRY_H
#define HB_ENTRY_H

#include "lib/stringinfo.h"
#include "store/layout.h"

/* These values are stored, in four bits. */
typedef enum HbEntryKind
{
	HB_PUT,			   /* new versions of the cells that are present */
	HB_DELETE_ROW,	   /* detail: '>' and the new key, if the row moved */
	HB_DELETE_COLUMNS, /* detail: the int16 ids of the columns */
	HB_LOCK			   /* changes nothing */
} HbEntryKind;

#define HB_ENTRY_KIND_MASK 0x0F

/* Older entries mean nothing to whoever sees this one. */
#define HB_ENTRY_BASE 0x10
/* This put alone is the current row; older entries add only past versions. */
#define HB_ENTRY_WHOLE 0x20
/* It only restates older entries: to other writers it is a lock, no change. */
#define HB_ENTRY_RESTATED 0x40
/* The lock that it stands for admits other shared ones. */
#define HB_ENTRY_SHARED 0x80
/* That lock is FOR KEY SHARE, if shared; otherwise it admits FOR KEY SHARE. */
#define HB_ENTRY_WEAK 0x100
/* Others held locks on the row when it was written, and perhaps still do. */
#define HB_ENTRY_CROWDED 0x200

/* A row that was inserted and never touched again. */
#define HB_ENTRY_FRESH (HB_PUT | HB_ENTRY_BASE | HB_ENTRY_WHOLE)

/* The timestamp of an entry, and its new cells, until it is published. */
#define HB_UNSTAMPED PG_INT64_MIN

typedef struct HbEntry
{
	HbSlice key;
	uint32 flags;	   /* an HbEntryKind and HB_ENTRY_ bits */
	TransactionId xid; /* FrozenTransactionId once everyone sees it */
	CommandId cid;
	int64 ts; /* no cell's is later */
	HbSlice detail;
	HbCell *cells; /* one per column of the layout; only a put has any present */
} HbEntry;

static inline HbEntryKind
hb_entry_kind(const HbEntry *entry)
{
	return (HbEntryKind) (entry->flags & HB_ENTRY_KIND_MASK);
}

/* Is it a change to the row, rather than only a lock on it? */
static inline bool
hb_entry_is_change(const HbEntry *entry)
{
	return hb_entry_kind(entry) != HB_LOCK && !(entry->flags & HB_ENTRY_RESTATED);
}

#endif /* HB_ENTRY_H */
