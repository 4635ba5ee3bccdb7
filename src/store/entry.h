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
	HB_DELETE_COLUMNS, /* detail: the int16 ids of the columns, ascending */
	HB_LOCK,		   /* changes nothing; detail: none, or an HbSweep */

	/* These are always irregular. */
	HB_DELETE_VERSION,		 /* detail: as for columns */
	HB_DELETE_FAMILY,		 /* detail: the family's name */
	HB_DELETE_FAMILY_VERSION /* likewise */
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

/* The put does not make the row exist by itself: see HB_VERSION_ROW. */
#define HB_ENTRY_CELLS_ONLY 0x400
/* Nor do its cells, for it has none but those of wide columns. */
#define HB_ENTRY_HOLLOW 0x800

/* Older entries mark the row, so this put changes no more than its cells. */
#define HB_ENTRY_OVER 0x1000

/*
 * A regular entry is later than all before it in its row, and what it puts
 * lasts as long as its family says.  SQL writes no other kind.  The detail of
 * an irregular one starts with an HbIrregular.
 */
#define HB_ENTRY_IRREGULAR 0x2000

/*
 * In an irregular entry, the bits from here on say how many more may be written
 * on top of it before the row has to be read again.  Unless that is zero, it is
 * HB_ENTRY_OVER exactly if the row is marked.  The two bits below are run.h's.
 */
#define HB_ENTRY_CREDIT_SHIFT 16
#define HB_ENTRY_MAX_CREDIT 0x7FFF

/* An entry with none of these is a row, if it is its key's only one. */
#define HB_ENTRY_NOT_PLAIN (HB_ENTRY_KIND_MASK | HB_ENTRY_HOLLOW | HB_ENTRY_IRREGULAR)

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

typedef struct HbIrregular
{
	int64 arrived; /* when it was written; HB_UNSTAMPED if that does not matter */
	int64 ttl;	   /* of its cells, or 0 */
	int64 high;	   /* no timestamp in the row was later, this entry's included */
} HbIrregular;

/*
 * The entries right under this lock have aborted, so a memstore may pass over
 * them.  Otherwise each reader would meet them until the next flush.
 */
typedef struct HbSweep
{
	TransactionId xid; /* of the newest */
	uint32 count;
} HbSweep;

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

/* For any entry.  Returns the rest of the detail. */
static inline HbSlice
hb_entry_irregular(const HbEntry *entry, HbIrregular *irregular)
{
	*irregular = (HbIrregular){.arrived = entry->ts, .high = entry->ts};
	if (!(entry->flags & HB_ENTRY_IRREGULAR))
		return entry->detail;
	memcpy(irregular, entry->detail.data, sizeof(*irregular));
	return hb_slice(entry->detail.data + sizeof(*irregular),
					entry->detail.len - sizeof(*irregular));
}

/* Those of a regular put that has all of the row's cells, and of its deletion. */
static inline uint32
hb_whole_row_flags(const HbLayout *layout)
{
	return HB_ENTRY_WHOLE | (layout->single_version ? HB_ENTRY_BASE : 0);
}

static inline uint32
hb_delete_row_flags(const HbLayout *layout)
{
	return HB_DELETE_ROW | (layout->retentive ? HB_ENTRY_WHOLE : HB_ENTRY_BASE);
}

/* The flags for a put of these cells that does not mark the row. */
static inline uint32
hb_cells_only_flags(const HbLayout *layout, const HbCell *cells)
{
	for (int i = 0; i < layout->ncolumns; i++)
		if (cells[i].present && !layout->columns[i].wide)
			return HB_ENTRY_CELLS_ONLY;
	return HB_ENTRY_CELLS_ONLY | HB_ENTRY_HOLLOW;
}

/* Dropping the only columns that a row has cells in does not drop the row. */
static inline bool
hb_entry_marks_row(const HbLayout *layout, const HbEntry *put)
{
	return !(put->flags & HB_ENTRY_CELLS_ONLY) ||
		   (!(put->flags & HB_ENTRY_HOLLOW) &&
			(hb_cells_only_flags(layout, put->cells) & HB_ENTRY_HOLLOW));
}

/* Take ids off a marker's until one is a column after this; -1 if none is. */
static inline int
hb_next_marked_column(const HbLayout *layout, HbSlice *ids, int column)
{
	while (ids->len > 0)
	{
		int16 id;

		memcpy(&id, ids->data, sizeof(id));
		*ids = hb_slice(ids->data + sizeof(id), ids->len - sizeof(id));
		while (column + 1 < layout->ncolumns && layout->columns[column + 1].id < id)
			column++;
		if (column + 1 < layout->ncolumns && layout->columns[column + 1].id == id)
			return column + 1;
	}
	return -1;
}

#endif /* HB_ENTRY_H */
