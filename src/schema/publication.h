/*
 * publication.h
 *		Keeping publications from being silently incomplete.
 */
#ifndef HB_PUBLICATION_H
#define HB_PUBLICATION_H

#include "schema/ddl.h"

typedef enum HbPublishAction
{
	HB_PUBLISH_INSERT,
	HB_PUBLISH_UPDATE,
	HB_PUBLISH_DELETE,
	HB_NPUBLISH_ACTIONS
} HbPublishAction;

/* For HbSchema.publications.  The result is palloc'd. */
extern const struct HbPublications *hb_publications_of(const HbSchema *schema,
													   Relation rel);

/* Raise an error if some publication would misreport such a write. */
extern void hb_publications_check(const HbSchema *schema, HbPublishAction action);

/* A replication connection is about to read, or to lock, this foreign table. */
extern void hb_publications_check_copy(Oid relid);
extern void hb_publications_check_lock(Oid relid);

/* Does this backend serve a replication connection, itself or as its parallel worker? */
extern bool hb_serves_replication(void);

/* Does some subscription write to this store? */
extern bool hb_is_subscribed(Oid storeid);

/* CREATE and ALTER PUBLICATION */
extern void hb_ddl_publication(HbUtility *utility);

#endif /* HB_PUBLICATION_H */
