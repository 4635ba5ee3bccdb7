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

#include "api/parse.h"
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
	HbParser *parser;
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
	loader->parser = hb_parser_create(loader->hrel);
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

/* The row that a key is loaded with, as it will be read; NULL if there is none. */
static const HbCell *
loaded_row(const HbTable *table, const HbKeyWrite *write)
{
	const HbLayout *layout = table->layout;
	HbCell *cells;

	if (write->kind != HB_VERSION_ROW || !write->plain || layout->expiring)
		return hb_preview_versions(table, write->key, write->versions, write->nversions);
	if (hb_key_expired(layout, write->key, GetCurrentStatementStartTimestamp()))
		return NULL;
	cells = palloc0(layout->ncolumns * sizeof(HbCell));
	for (int i = 0; i < write->nversions - 1; i++)
		cells[write->versions[i].column] = write->versions[i].cell;
	return cells;
}

/* Only the current row is checked: older versions may predate a constraint. */
static void
check_row(Loader *loader, HbSlice key, const HbCell *cells)
{
	Relation rel = loader->hrel->rel;
	TupleTableSlot *slot = ExecClearTuple(loader->slot);

	hb_tuple_from_cells(loader->hrel, key, cells, slot->tts_values, slot->tts_isnull);
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		Domain *domain = &loader->domains[i];

		if (OidIsValid(domain->type))
			domain_check(slot->tts_values[i], slot->tts_isnull[i], domain->type,
						 &domain->cache, loader->estate->es_query_cxt);
	}
	ExecStoreVirtualTuple(slot);

	if (RelationGetDescr(rel)->constr != NULL)
		ExecConstraints(loader->target, slot, loader->estate);
	if (rel->rd_rel->relispartition)
		ExecPartitionCheck(loader->target, slot, loader->estate, true);
}

static void
load_key(Loader *loader, const HbKeyWrite *write)
{
	if (loader->constrained)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(loader->estate));
		const HbCell *cells = loaded_row(&loader->hrel->table, write);

		if (cells != NULL)
			check_row(loader, write->key, cells);
		MemoryContextSwitchTo(caller);
		ResetPerTupleExprContext(loader->estate);
	}
	hb_insert_versions(loader->inserter, write->key, write->versions, write->nversions);
}

/* Constraints see the session's settings, as they do when a heap is restored. */
static void
load_batch(Loader *loader, TupleTableSlot **slots, int nslots)
{
	MemoryContext caller = MemoryContextSwitchTo(loader->batch_context);

	loader->busy = true;
	for (int i = 0; i < nslots; i++)
	{
		HbParsedRow row = hb_parse(loader->parser, slots[i]);

		if (row.change)
			hb_am_refuse(loader->hrel->table.store, "apply changes to");
		for (int j = 0; j < row.nwrites; j++)
		{
			CHECK_FOR_INTERRUPTS();
			load_key(loader, &row.writes[j]);
		}
		MemoryContextReset(loader->batch_context);
	}
	loader->busy = false;
	MemoryContextSwitchTo(caller);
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
