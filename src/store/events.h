/*
 * events.h
 *		The inside of an HbHistory, for events.c and history.c alone.
 */
#ifndef HB_EVENTS_H
#define HB_EVENTS_H

#include "store/history.h"

/* One version or marker, as it was written. */
typedef struct HbEvent
{
	HbVersion version;
	int64 arrived;
	bool gone;
} HbEvent;

struct HbHistory
{
	const HbLayout *layout;
	HbArena *arena;
	HbEvent *events; /* newest first */
	int nevents;
	int max_events;
	bool complete; /* the oldest entry was a base */
	int64 high;	   /* the latest timestamp in any entry */

	/* Working space and results, each with room for max_events */
	HbEvent **stack;
	HbEvent **markers;
	int nmarkers;
	HbVersion *versions;

	HbEntry *entries;
	int max_entries;
};

/* Mark the events that the rule lets go.  True if no older entry matters. */
extern bool hb_history_prune(HbHistory *history, const HbPruneRule *rule);

#endif /* HB_EVENTS_H */
