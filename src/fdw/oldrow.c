/*
 * oldrow.c
 *		How much of the old row an UPDATE or DELETE has to read.
 *
 * The plan carries each old row whole.  The engine writes only the columns that
 * change, so those that nothing looks at may as well be NULL in it, and a large
 * value or a wide column is not read for the sake of its neighbor.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "fdw/planner.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"

/* Does anything but the identity of the rows refer to the whole of them? */
static bool
query_uses_row(PlannerInfo *root, const RelOptInfo *rel)
{
	Query *query = root->parse;
	Bitmapset *used = NULL;
	ListCell *cell;

	if (query->returningList != NIL || query->withCheckOptions != NIL ||
		root->qual_security_level > 0 || root->placeholder_list != NIL ||
		!bms_is_empty(rel->lateral_referencers))
		return true;
	pull_varattnos((Node *) query->jointree, rel->relid, &used);
	foreach(cell, root->processed_tlist)
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			pull_varattnos(lfirst(cell), rel->relid, &used);
	return bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used);
}

/* Might checking, completing or moving the new row take any of its columns? */
static bool
write_uses_row(PlannerInfo *root, const HbSchema *schema, Relation table)
{
	TupleDesc desc = RelationGetDescr(table);

	if (table->trigdesc != NULL || table->rd_rel->relispartition ||
		(desc->constr != NULL && desc->constr->num_check > 0))
		return true;
	for (int i = 0; i < desc->natts; i++)
		if (TupleDescAttr(desc, i)->attgenerated)
			return true;
	for (int i = 0; i < schema->layout.nparts; i++)
		if (list_member_int(root->update_colnos, schema->key[i].attnum))
			return true;
	return false;
}

List *
hb_narrow_old_row(PlannerInfo *root, const RelOptInfo *rel, List *exprs)
{
	const HbSchema *schema = ((HbRelInfo *) rel->fdw_private)->schema;
	CmdType command = root->parse->commandType;
	List *narrowed = NIL;
	Relation table;
	ListCell *cell;

	if ((command != CMD_UPDATE && command != CMD_DELETE) ||
		rel->relid != (Index) root->parse->resultRelation || query_uses_row(root, rel))
		return exprs;

	table = table_open(schema->relid, NoLock);
	if (!write_uses_row(root, schema, table))
	{
		/* Only the Vars' numbers count. */
		for (int i = 0; i < schema->natts; i++)
			if (schema->field_of[i] >= 0 &&
				(schema->field_of[i] < schema->layout.nparts ||
				 TupleDescAttr(RelationGetDescr(table), i)->attnotnull))
				narrowed = lappend(narrowed, makeVar((int) rel->relid, (AttrNumber) (i + 1),
													 InvalidOid, -1, InvalidOid, 0));
		foreach(cell, exprs)
			if (!IsA(lfirst(cell), Var) ||
				lfirst_node(Var, cell)->varattno != InvalidAttrNumber)
				narrowed = lappend(narrowed, lfirst(cell));
	}
	table_close(table, NoLock);
	return narrowed != NIL ? narrowed : exprs;
}
