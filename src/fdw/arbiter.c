/*
 * arbiter.c
 *		The conflict target of INSERT ... ON CONFLICT.
 *
 * The planner looks for a unique index that matches the target, and a foreign
 * table has none.  So before it runs we match the target against the row key,
 * and take it away if it fits.  One that does not fit stays, and gets the
 * planner's own error.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "fdw/target.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

static planner_hook_type next_planner_hook;

/* Is the element a bare column, compared as its primary key would compare it? */
static bool
is_plain_column(const InferenceElem *element)
{
	const Var *var = (Var *) element->expr;

	return IsA(var, Var) && var->varattno > 0 &&
		   (!OidIsValid(element->infercollid) || element->infercollid == var->varcollid) &&
		   (!OidIsValid(element->inferopclass) ||
			element->inferopclass == GetDefaultOpClass(var->vartype, BTREE_AM_OID));
}

/* The target's columns, as attnums of member: the table or a partition of it. */
static Bitmapset *
target_columns(List *elements, Oid relid, Oid member)
{
	Bitmapset *columns = NULL;
	ListCell *lc;

	foreach(lc, elements)
	{
		const InferenceElem *element = lfirst_node(InferenceElem, lc);
		AttrNumber attnum;

		if (!is_plain_column(element))
			return NULL;
		attnum = ((Var *) element->expr)->varattno;
		if (member != relid)
			attnum = get_attnum(member, get_attname(relid, attnum, false));
		columns = bms_add_member(columns, attnum);
	}
	return columns;
}

static bool
is_row_key(Relation rel, const Bitmapset *columns)
{
	const HbSchema *schema = hb_schema_get(rel);
	Bitmapset *key = NULL;

	for (int part = 0; part < schema->layout.nparts; part++)
		key = bms_add_member(key, schema->key[part].attnum);
	return bms_equal(key, columns);
}

/* Otherwise equal keys could lie in different partitions. */
static bool
covers_partition_key(Relation rel, const Bitmapset *columns)
{
	PartitionKey key = RelationGetPartitionKey(rel);

	for (int i = 0; i < key->partnatts; i++)
		if (!bms_is_member(key->partattrs[i], columns))
			return false;
	return true;
}

/* Would the target be a valid primary key here, and is it the row key? */
static bool
member_matches(List *elements, Oid relid, Oid member)
{
	Relation rel = table_open(member, NoLock);
	Bitmapset *columns = target_columns(elements, relid, member);
	bool matches = rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ?
					   covers_partition_key(rel, columns) :
					   is_row_key(rel, columns);

	table_close(rel, NoLock);
	return matches;
}

/* A parent with one has no foreign partitions, and we need not visit them all. */
static bool
has_unique_index(Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	bool found = false;
	ListCell *lc;

	foreach(lc, RelationGetIndexList(rel))
	{
		Relation index = index_open(lfirst_oid(lc), AccessShareLock);

		found |= index->rd_index->indisunique;
		index_close(index, AccessShareLock);
	}
	table_close(rel, NoLock);
	return found;
}

static bool
partitions_match(List *elements, Oid relid)
{
	bool matches = true;
	bool ours = false;
	Oid stranger = InvalidOid;
	ListCell *lc;

	if (has_unique_index(relid))
		return false;

	foreach(lc, find_all_inheritors(relid, AccessShareLock, NULL))
	{
		Oid member = lfirst_oid(lc);

		if (hb_is_hbase_table(member))
			ours = true;
		else if (get_rel_relkind(member) != RELKIND_PARTITIONED_TABLE)
		{
			stranger = member;
			continue;
		}
		matches = matches && member_matches(elements, relid, member);
	}

	if (ours && OidIsValid(stranger))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use a conflict target on partitioned table \"%s\"",
					   get_rel_name(relid)),
				errdetail("Partition \"%s\" is not an hbase_fdw table, but others are.",
						  get_rel_name(stranger)),
				errhint("Insert into the partition itself, or use ON CONFLICT DO NOTHING without a target."));
	return ours && matches;
}

static void
resolve_target(Query *query)
{
	OnConflictExpr *clause = query->onConflict;
	const RangeTblEntry *rte;
	bool matches = false;

	if (clause == NULL || clause->arbiterElems == NIL)
		return;

	rte = rt_fetch(query->resultRelation, query->rtable);
	if (rte->relkind == RELKIND_PARTITIONED_TABLE)
		matches = partitions_match(clause->arbiterElems, rte->relid);
	else if (rte->relkind == RELKIND_FOREIGN_TABLE && hb_is_hbase_table(rte->relid))
		matches = member_matches(clause->arbiterElems, rte->relid, rte->relid);

	/* The key is no partial index, so it satisfies any predicate. */
	if (matches)
	{
		clause->arbiterElems = NIL;
		clause->arbiterWhere = NULL;
	}
}

/* An INSERT can only be the statement itself, or one of its own WITH queries. */
static PlannedStmt *
plan_query(Query *query, const char *text, int options, ParamListInfo params)
{
	ListCell *lc;

	resolve_target(query);
	foreach(lc, query->cteList)
		resolve_target(castNode(Query, lfirst_node(CommonTableExpr, lc)->ctequery));

	if (next_planner_hook != NULL)
		return next_planner_hook(query, text, options, params);
	return standard_planner(query, text, options, params);
}

void
hb_arbiter_init(void)
{
	next_planner_hook = planner_hook;
	planner_hook = plan_query;
}
