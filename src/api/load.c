/*
 * load.c
 *		Inserting into a store: restoring a table from its dump form.
 *
 * A row that gets in satisfies all that the planner believes about the foreign
 * table.  Triggers do not fire and defaults are not applied: these are rows
 * that the table once held.
 *
 * COPY hands over batches and says when it is done, so its rows stay buffered
 * until then.  INSERT gives no such notice, so each of its rows is published
 * at once.
 */
#include "postgres.h"

#include "api/dumpform.h"
#include "api/store.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "region/insert.h"
#include "region/preview.h"
#include "schema/rowkey.h"
#include "schema/tuple.h"
#include "store/expiry.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

typedef struct Domain
{
	Oid type;	 /* invalid if the attribute's type is not a domain */
	void *cache; /* domain_check's */
} Domain;

/* It lives in its EState's memory, which an abort frees. */
typedef struct Loader
{
	dlist_node node;
	MemoryContextCallback forget;
	ResourceOwner owner;
	CommandId cid;
	bool busy; /* a constraint may run any SQL, even another COPY */

	HbRelation *hrel;
	HbDumpParser *parser;
	HbInserter *inserter;
	MemoryContext batch_context;

	EState *estate;
	ResultRelInfo *target;
	TupleTableSlot *slot;
	Domain *domains;  /* by attnum - 1 */
	bool constrained; /* a row with a valid key can be refused */
} Loader;

static dlist_head loaders = DLIST_STATIC_INIT(loaders);

static void
forget_loader(void *loader)
{
	dlist_delete(&((Loader *) loader)->node);
}

static bool
refuse_duplicate(HbConflict *conflict, void *arg)
{
	const HbRelation *hrel = arg;

	ereport(ERROR,
			errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("duplicate row key in table \"%s\"", RelationGetRelationName(hrel->rel)),
			errdetail("Key %s already exists.", hb_rowkey_describe(hrel->schema, conflict->key)),
			errhint("Loading a store overwrites no rows. Truncate the table first."),
			errtable(hrel->rel));
}

/* Those who may only insert must not get around what the owner has set up. */
static void
check_may_bypass(Relation rel)
{
	const TupleConstr *constr = RelationGetDescr(rel)->constr;

	if ((rel->trigdesc != NULL || (constr != NULL && constr->has_generated_stored)) &&
		!has_privs_of_role(GetUserId(), rel->rd_rel->relowner))
		ereport(ERROR,
				errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of foreign table \"%s\" to load its store",
					   RelationGetRelationName(rel)),
				errdetail("Loading the store bypasses the table's triggers and generated columns."),
				errhint("Insert into the foreign table instead."));
}

static HbRelation *
open_table(Relation store)
{
	HbRelation *hrel = hb_am_open_table(store);

	if (hrel == NULL)
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("store \"%s\" does not belong to a foreign table",
					   RelationGetRelationName(store)),
				errhint("Restore the foreign table whose option \"store\" names it before loading its rows."));
	check_may_bypass(hrel->rel);
	return hrel;
}

/*
 * ExecConstraints would prepare every CHECK constraint.  Rows that a table
 * held may break those that are NOT VALID, so prepare only the others.
 */
static void
prepare_checks(Loader *loader)
{
	Relation rel = loader->hrel->rel;
	const TupleConstr *constr = RelationGetDescr(rel)->constr;
	ExprState **checks;

	if (constr == NULL)
		return;
	checks = palloc0(constr->num_check * sizeof(ExprState *));
	for (int i = 0; i < constr->num_check; i++)
		if (constr->check[i].ccvalid)
			checks[i] = ExecPrepareExpr(hb_check_expr(rel, &constr->check[i]),
										loader->estate);
	loader->target->ri_CheckConstraintExprs = checks;
}

static void
prepare_constraints(Loader *loader)
{
	const HbSchema *schema = loader->hrel->schema;
	TupleDesc desc = RelationGetDescr(loader->hrel->rel);

	loader->target = makeNode(ResultRelInfo);
	InitResultRelInfo(loader->target, loader->hrel->rel, 0, NULL, 0);
	loader->slot = ExecInitExtraTupleSlot(loader->estate, desc, &TTSOpsVirtual);
	prepare_checks(loader);
	loader->constrained = loader->hrel->rel->rd_rel->relispartition ||
						  (desc->constr != NULL && desc->constr->num_check > 0);

	loader->domains = palloc0(desc->natts * sizeof(Domain));
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (!attr->attisdropped && get_typtype(attr->atttypid) == TYPTYPE_DOMAIN)
			loader->domains[i].type = attr->atttypid;
		loader->constrained |=
			OidIsValid(loader->domains[i].type) ||
			(attr->attnotnull && schema->field_of[i] >= schema->layout.nparts);
	}
}

static Loader *
begin_load(Relation store, CommandId cid)
{
	MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);
	EState *estate = CreateExecutorState();
	HbInsertOptions *options;
	Loader *loader;

	MemoryContextSwitchTo(estate->es_query_cxt);
	loader = palloc0(sizeof(Loader));
	loader->owner = CurrentResourceOwner;
	loader->cid = cid;
	loader->estate = estate;
	loader->batch_context = AllocSetContextCreate(CurrentMemoryContext, "hbase load batch",
												  ALLOCSET_DEFAULT_SIZES);
	loader->hrel = open_table(store);
	loader->parser = hb_dump_parser_create(loader->hrel);
	prepare_constraints(loader);

	options = palloc(sizeof(HbInsertOptions));
	*options = (HbInsertOptions){
		.cid = cid, .on_conflict = refuse_duplicate, .arg = loader->hrel};
	loader->inserter = hb_insert_begin(&loader->hrel->table, options);

	loader->forget = (MemoryContextCallback){.func = forget_loader, .arg = loader};
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &loader->forget);
	dlist_push_head(&loaders, &loader->node);
	MemoryContextSwitchTo(caller);
	return loader;
}

static void
end_load(Loader *loader)
{
	loader->busy = true;
	hb_insert_end(loader->inserter);
	ExecResetTupleTable(loader->estate->es_tupleTable, false);
	hb_am_close_table(loader->hrel);
	FreeExecutorState(loader->estate);
}

/* The loader of the COPY into this store that is running, if it has one yet. */
static Loader *
find_loader(Relation store)
{
	dlist_iter iter;

	dlist_foreach(iter, &loaders)
	{
		Loader *loader = dlist_container(Loader, node, iter.cur);

		if (!loader->busy && loader->owner == CurrentResourceOwner &&
			loader->hrel->table.store == store)
			return loader;
	}
	return NULL;
}

/* Make the row's values those that it will be read with.  False if it will not. */
static bool
settle_values(const HbRelation *hrel, HbParsedRow *row)
{
	const HbLayout *layout = hrel->table.layout;
	const HbCell *cells;

	if (row->plain && !layout->expiring)
		return !hb_key_expired(layout, row->key, GetCurrentStatementStartTimestamp());
	cells = hb_preview_versions(&hrel->table, row->key, row->versions, row->nversions);
	if (cells != NULL)
		hb_tuple_from_cells(hrel, row->key, cells, row->values, row->isnull);
	return cells != NULL;
}

/* Only the current row is checked: older versions may predate a constraint. */
static void
check_row(Loader *loader, const HbParsedRow *row)
{
	Relation rel = loader->hrel->rel;
	TupleTableSlot *slot = ExecClearTuple(loader->slot);

	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		Domain *domain = &loader->domains[i];

		slot->tts_values[i] = row->values[i];
		slot->tts_isnull[i] = row->isnull[i];
		if (OidIsValid(domain->type))
			domain_check(row->values[i], row->isnull[i], domain->type,
						 &domain->cache, loader->estate->es_query_cxt);
	}
	ExecStoreVirtualTuple(slot);

	if (RelationGetDescr(rel)->constr != NULL)
		ExecConstraints(loader->target, slot, loader->estate);
	if (rel->rd_rel->relispartition)
		ExecPartitionCheck(loader->target, slot, loader->estate, true);
}

/* Constraints see the session's settings, as they do when a heap is restored. */
static void
load_batch(Loader *loader, TupleTableSlot **slots, int nslots)
{
	MemoryContext caller = MemoryContextSwitchTo(loader->batch_context);
	HbParsedRow *rows = palloc(nslots * sizeof(HbParsedRow));
	int level;

	loader->busy = true;
	level = hb_settings_pin();
	for (int i = 0; i < nslots; i++)
		hb_dump_parse(loader->parser, slots[i], &rows[i]);
	hb_settings_unpin(level);

	for (int i = 0; i < nslots; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (loader->constrained)
		{
			MemoryContextSwitchTo(GetPerTupleMemoryContext(loader->estate));
			if (settle_values(loader->hrel, &rows[i]))
				check_row(loader, &rows[i]);
			MemoryContextSwitchTo(loader->batch_context);
			ResetPerTupleExprContext(loader->estate);
		}
		hb_insert_versions(loader->inserter, rows[i].key, rows[i].versions,
						   rows[i].nversions);
	}
	loader->busy = false;

	MemoryContextSwitchTo(caller);
	MemoryContextReset(loader->batch_context);
}

void
hb_load_row(Relation store, TupleTableSlot *slot, CommandId cid, int options,
			struct BulkInsertStateData *bistate)
{
	Loader *loader = begin_load(store, cid);

	load_batch(loader, &slot, 1);
	end_load(loader);
}

void
hb_load_rows(Relation store, TupleTableSlot **slots, int nslots, CommandId cid,
			 int options, struct BulkInsertStateData *bistate)
{
	Loader *loader = find_loader(store);

	if (options & TABLE_INSERT_FROZEN)
		hb_am_refuse(store, "use COPY FREEZE on");
	if (loader == NULL || loader->cid != cid)
		loader = begin_load(store, cid);
	load_batch(loader, slots, nslots);
}

void
hb_load_finish(Relation store, int options)
{
	Loader *loader;

	while ((loader = find_loader(store)) != NULL)
		end_load(loader);
}
