/*
 * restore.h
 *		Making entries of the versions that a row is to be loaded with.
 */
#ifndef HB_RESTORE_H
#define HB_RESTORE_H

#include "store/entry.h"
#include "store/version.h"

typedef struct HbRestorer HbRestorer;

/* Takes one member's entries for the subtree with this number, in key order. */
typedef void (*HbMemberSink)(void *arg, int tree, const HbEntry *entries, int nentries);

extern HbRestorer *hb_restorer_create(const HbLayout *layout, HbMemberSink sink, void *arg);

/*
 * The versions are in order of arrival.  Returns the number of entries for the
 * table's own tree, which are newest first and valid until the next call.
 */
extern int hb_restore_row(HbRestorer *restorer, HbSlice key, const HbVersion *versions,
						  int nversions, HbEntry **entries);

#endif /* HB_RESTORE_H */
