/*
 * publication.h
 *		Keeping publications from being silently incomplete.
 */
#ifndef HB_PUBLICATION_H
#define HB_PUBLICATION_H

#include "utils/relcache.h"

/* Call it before changing a table's rows. */
extern void hb_refuse_if_published(Relation store);

#endif /* HB_PUBLICATION_H */
