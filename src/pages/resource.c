/*
 * resource.c
 *		Things that must be given back even after an ERROR.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "pages/resource.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

struct HbResource
{
	dlist_node node;
	ResourceOwner owner;
	HbReleaser releaser;
	void *arg;
};

static dlist_head resources = DLIST_STATIC_INIT(resources);

HbResource *
hb_resource_create(void)
{
	HbResource *resource = MemoryContextAlloc(TopMemoryContext, sizeof(HbResource));

	resource->owner = CurrentResourceOwner;
	resource->releaser = NULL;
	dlist_push_head(&resources, &resource->node);
	return resource;
}

void
hb_resource_arm(HbResource *resource, HbReleaser releaser, void *arg)
{
	resource->releaser = releaser;
	resource->arg = arg;
}

void
hb_resource_release(HbResource *resource)
{
	dlist_delete(&resource->node);
	if (resource->releaser)
		resource->releaser(resource->arg);
	pfree(resource);
}

static void
release_owned(ResourceReleasePhase phase, bool is_commit, bool is_top, void *arg)
{
	dlist_mutable_iter iter;

	if (phase != RESOURCE_RELEASE_AFTER_LOCKS)
		return;
	dlist_foreach_modify(iter, &resources)
	{
		HbResource *resource = dlist_container(HbResource, node, iter.cur);

		if (resource->owner != CurrentResourceOwner)
			continue;
		if (is_commit)
			elog(WARNING, "hbase_fdw resource was not released");
		hb_resource_release(resource);
	}
}

void
hb_resource_init(void)
{
	RegisterResourceReleaseCallback(release_owned, NULL);
}
