/*
 * expiry.h
 *		What has outlived its time to live.
 */
#ifndef HB_EXPIRY_H
#define HB_EXPIRY_H

#include "store/index.h"

typedef enum HbExpiry
{
	HB_NONE_EXPIRED,
	HB_ROWS_EXPIRED,  /* some may have, by their keys */
	HB_CELLS_EXPIRED, /* some cells may have */
	HB_ALL_EXPIRED
} HbExpiry;

static inline bool
hb_layout_expires(const HbLayout *layout)
{
	return layout->expiring || layout->row_ttl.ttl > 0;
}

static inline bool
hb_is_expired(int64 ts, int64 ttl, int64 now)
{
	return ttl > 0 && ts < now - ttl;
}

/* That of a cell's newest version, which min_versions spares; 0 is forever. */
static inline int64
hb_newest_ttl(const HbFamily *family)
{
	return family->min_versions > 0 ? 0 : family->ttl;
}

/* That of HB_VERSION_ROW: as long as any cell could last. */
extern int64 hb_row_marker_ttl(const HbLayout *layout);

/* By the number in the key part that layout->row_ttl names, or by a whole key. */
extern bool hb_key_part_expired(const HbLayout *layout, int64 number, int64 now);
extern bool hb_key_expired(const HbLayout *layout, HbSlice key, int64 now);

/* From its index figures alone. */
extern HbExpiry hb_block_expiry(Relation rel, const HbLayout *layout, const HbRun *run,
								int blockno, int64 now);

#endif /* HB_EXPIRY_H */
