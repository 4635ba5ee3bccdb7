/*
 * history.h
 *		HBase's rules for versions and deletes, applied to one row.
 *
 * This is the general, slow way to read a row; fold.h is the usual one.  Add
 * the entries, newest first, and then ask one question.
 *
 * Under new_version_behavior each write acts on arrival: first whatever has
 * expired by then goes, then a put evicts the lowest surplus version or a
 * marker deletes what is there.  Under the legacy rule nothing happens on
 * arrival, and reads and rewrites judge by timestamps alone.
 */
#ifndef HB_HISTORY_H
#define HB_HISTORY_H

#include "store/arena.h"
#include "store/entry.h"
#include "store/version.h"

typedef struct HbHistory HbHistory;

/* What a rewrite knows of the entries that it was not given. */
typedef struct HbPruneRule
{
	int64 now;
	bool bottom; /* there are no older ones */
	bool major;	 /* and this is a major compaction, which ends legacy markers */
	bool exact;	 /* change no answer, not even one that HBase's flush would */

	/* Are there no newer ones either?  Asked only if it matters.  NULL: none. */
	bool (*alone)(void *arg);
	void *arg;
} HbPruneRule;

/* Bytes are copied into the arena, which the caller resets between rows. */
extern HbHistory *hb_history_create(const HbLayout *layout, HbArena *arena);
extern void hb_history_start(HbHistory *history);

extern void hb_history_add(HbHistory *history, const HbEntry *entry);

/* The same for one version, with bytes that stay valid, that arrives then. */
extern void hb_history_add_version(HbHistory *history, const HbVersion *version,
								   int64 arrived);

/*
 * The versions that pass the filter, in no order between cells but newest
 * first in each.  Unless raw, a live HB_VERSION_ROW is among them.
 */
extern int hb_history_read(HbHistory *history, const HbVersionFilter *filter, int64 now,
						   HbVersion **versions);

/* What a rewrite has to keep, in order of arrival. */
extern int hb_history_retained(HbHistory *history, const HbPruneRule *rule,
							   HbVersion **versions);

/* The same as frozen entries, newest first. */
extern int hb_history_entries(HbHistory *history, const HbPruneRule *rule, HbSlice key,
							  HbEntry **entries);

/*
 * Make the entry, whose cells the caller provides, an irregular one that says
 * this version.  The detail is put in the arena.
 */
extern void hb_version_to_entry(const HbLayout *layout, const HbVersion *version,
								HbIrregular irregular, HbArena *arena, HbEntry *entry);

#endif /* HB_HISTORY_H */
