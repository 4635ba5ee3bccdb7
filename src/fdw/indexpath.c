/*
 * indexpath.c
 *		Which of a table's indexes a query can use.
 *
 * An index has a schema as a table does, so its ranges, orders and costs come
 * from the same code: for that time the relation is given the index's HbRelInfo.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "fdw/indexscan.h"
#include "fdw/planner.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "schema/ddl.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

bool
hb_index_covers(const HbSchema *index, const RelOptInfo *rel, Node *exprs)
{
	Bitmapset *columns = NULL;

	pull_varattnos(exprs, rel->relid, &columns);
	for (int i = -1; (i = bms_next_member(columns, i)) >= 0;)
	{
		AttrNumber attnum = i + FirstLowInvalidHeapAttributeNumber;

		if (attnum == InvalidAttrNumber || attnum == SelfItemPointerAttributeNumber ||
			(attnum > 0 && index->field_of[attnum - 1] < 0))
			return false;
	}
	return true;
}

static bool
rules_out_null(const List *matches, AttrNumber attnum)
{
	ListCell *cell;

	foreach(cell, matches)
	{
		const HbCond *cond = &((HbMatch *) lfirst(cell))->cond;

		if (cond->attnum == attnum && cond->choice == 0 && cond->kind != HB_COND_NULL)
			return true;
	}
	return false;
}

bool
hb_index_is_complete(const HbSchema *schema, const HbPushdown *pushdown)
{
	const HbSecondary *index = schema->layout.indexer_arg;

	if (index == NULL || !index->lossy)
		return true;
	for (const HbKeyAttr *attr = schema->key; attr < schema->key + schema->layout.nparts;
		 attr++)
	{
		if (attr->nullable && !rules_out_null(pushdown->key, attr->attnum) &&
			!rules_out_null(pushdown->filters, attr->attnum))
			return false;
	}
	return true;
}

static bool
covers_query(const HbSchema *index, const RelOptInfo *rel)
{
	return hb_index_covers(index, rel, (Node *) rel->reltarget->exprs) &&
		   hb_index_covers(index, rel,
						   (Node *) extract_actual_clauses(rel->baserestrictinfo, false));
}

static void
consider_index(PlannerInfo *root, RelOptInfo *rel, Relation store, int number)
{
	HbRelInfo *table = rel->fdw_private;
	const HbSecondary *index = hb_index_number(table->schema, number);
	HbTable tree = hb_secondary_table(index, store);
	HbRelInfo info = {
		.schema = &index->schema, .analyzed = table->analyzed, .index = number};

	info.pushdown = hb_pushdown_split(root, rel, info.schema, rel->baserestrictinfo);
	if (info.pushdown->ranging == NIL && root->query_pathkeys == NIL &&
		rel->joininfo == NIL && !rel->has_eclass_joins)
		return;
	info.fetch = index->lossy || !covers_query(info.schema, rel);
	info.table = hb_table_estimate(&tree, NULL, 0);

	rel->fdw_private = &info;
	info.scan = hb_estimate_scan(root, rel, &tree);
	info.scan.rows = Min(info.scan.rows, rel->rows);
	hb_add_index_paths(root, rel);
	rel->fdw_private = table;
}

void
hb_consider_indexes(PlannerInfo *root, RelOptInfo *rel)
{
	const HbRelInfo *info = rel->fdw_private;
	const HbSchema *schema = info->schema;
	Relation store;

	if (schema->indexes == NIL || hb_pushdown_single_row(info->pushdown, schema))
		return;

	/* As for a heap's index with indcheckxmin, plan again for a later snapshot. */
	if (ActiveSnapshotSet() &&
		hb_ddl_predates_indexes(schema->relid, GetActiveSnapshot(), false))
	{
		root->glob->transientPlan = true;
		return;
	}

	store = table_open(schema->storeid, NoLock);
	for (int number = 1; number <= list_length(schema->indexes); number++)
		consider_index(root, rel, store, number);
	table_close(store, NoLock);
}

const HbSecondary *
hb_index_open(HbRelation *hrel, int number, Snapshot snapshot)
{
	const HbSecondary *index = hb_index_number(hrel->schema, number);

	/* A cached plan can meet an older snapshot than it was made under. */
	if (hb_ddl_predates_indexes(hrel->schema->relid, snapshot, true))
		ereport(ERROR,
				errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to concurrent CREATE INDEX"),
				errdetail("An index of \"%s\" was built after this query's snapshot was taken.",
						  RelationGetRelationName(hrel->rel)),
				errhint("The transaction might succeed if retried."));
	hrel->schema = &index->schema;
	hrel->table = hb_secondary_table(index, hrel->table.store);
	return index;
}
