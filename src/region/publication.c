/*
 * publication.c
 *		Keeping publications from being silently incomplete.
 *
 * A store is an ordinary relation, so FOR ALL TABLES includes it, but our WAL
 * records are not decoded: a subscriber would get the first copy and no change.
 * As for a heap table without a replica identity, it is the write that fails.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "region/publication.h"
#include "utils/rel.h"

void
hb_refuse_if_published(Relation store)
{
	PublicationDesc desc;
	const PublicationActions *actions = &desc.pubactions;

	if (!XLogLogicalInfoActive())
		return;
	RelationBuildPublicationDesc(store, &desc);
	if (actions->pubinsert || actions->pubupdate || actions->pubdelete ||
		actions->pubtruncate)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot change rows in \"%s\" because it is in a publication",
					   RelationGetRelationName(store)),
				errdetail("Changes to hbase_fdw tables are not sent to subscribers."),
				errhint("Publish the other tables by name or by schema, or use a physical standby."));
}
