/*
 * relation.c
 *		Open the table that a function was given, if its caller may use it.
 *
 * Anyone can call the functions, with any OID: this is their only gate.  The
 * checks follow the lock, so that what they find stays true.
 */
#include "postgres.h"

#include "access/relation.h"
#include "api/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "schema/binding.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

static Relation
open_relation(Oid relid, LOCKMODE lockmode)
{
	Relation rel = try_relation_open(relid, lockmode);

	if (rel == NULL)
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return rel;
}

static void
check_is_hbase_table(Relation rel)
{
	Oid relid = RelationGetRelid(rel);
	Oid partner;

	if (hb_is_hbase_table(relid))
		return;
	partner = hb_table_of(relid);
	ereport(ERROR,
			errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is not an hbase_fdw table", RelationGetRelationName(rel)),
			OidIsValid(partner) ? errhint("Name its foreign table, \"%s\".", get_rel_name(partner)) : 0,
			rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ? errhint("Name one of its partitions.") : 0);
}

static void
check_owner(Relation rel)
{
	if (!has_privs_of_role(GetUserId(), rel->rd_rel->relowner))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(rel->rd_rel->relkind),
					   RelationGetRelationName(rel));
}

void
hb_api_deny(Relation rel)
{
	aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, RelationGetRelationName(rel));
}

static void
check_keys_readable(Relation rel)
{
	Oid relid = RelationGetRelid(rel);
	const HbSchema *schema;

	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return;
	schema = hb_schema_get(rel);
	for (int p = 0; p < schema->layout.nparts; p++)
		if (pg_attribute_aclcheck(relid, schema->key[p].attnum, GetUserId(),
								  ACL_SELECT) != ACLCHECK_OK)
			hb_api_deny(rel);
}

HbRelation *
hb_api_open(Oid relid, HbAccess access)
{
	bool writes = access == HB_ACCESS_WRITE || access == HB_ACCESS_MAINTAIN;
	LOCKMODE lockmode = writes ? RowExclusiveLock : AccessShareLock;
	Relation rel = open_relation(relid, lockmode);

	check_is_hbase_table(rel);
	switch (access)
	{
		case HB_ACCESS_READ:
		case HB_ACCESS_WRITE:
			break;
		case HB_ACCESS_READ_KEYS:
			check_keys_readable(rel);
			break;
		case HB_ACCESS_MAINTAIN:
			check_owner(rel);
			break;
	}
	return hb_relation_open(rel, lockmode);
}

void
hb_api_close(HbRelation *hrel)
{
	Relation rel = hrel->rel;

	hb_relation_close(hrel);
	relation_close(rel, NoLock);
}

List *
hb_api_maintenance_targets(Oid relid)
{
	List *targets = NIL;
	Relation parent;
	ListCell *cell;

	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return list_make1_oid(relid);

	parent = open_relation(relid, AccessShareLock);
	check_owner(parent);
	foreach(cell, find_all_inheritors(relid, AccessShareLock, NULL))
		if (hb_is_hbase_table(lfirst_oid(cell)))
			targets = lappend_oid(targets, lfirst_oid(cell));
	relation_close(parent, NoLock);
	return targets;
}
