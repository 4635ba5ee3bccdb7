/*
 * copy.c
 *		Deciding that parallel workers should share a COPY FROM.
 *
 * Core runs the statement, with all of its checks, and hands us rows one by
 * one.  Once the input has proved large, we read the rest from core's reader
 * within one such call, and add those rows to the command tag afterwards.
 *
 * Invariant: we take over only if all that is done for a row, up to packing it,
 * has the same outcome in any process and in any order.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "fdw/copy.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

/* Reading this much takes several times as long as starting a worker. */
#define SERIAL_BYTES (2 * 1024 * 1024)

/* The innermost */
static HbCopy *current_copy;

static void
process_utility(PlannedStmt *pstmt, const char *query, bool read_only,
				ProcessUtilityContext context, ParamListInfo params,
				QueryEnvironment *env, DestReceiver *dest,
				QueryCompletion *completion)
{
	HbCopy *outer = current_copy;
	HbCopy copy = {.stmt = (CopyStmt *) pstmt->utilityStmt};

	if (!IsA(copy.stmt, CopyStmt) || !copy.stmt->is_from)
	{
		standard_ProcessUtility(pstmt, query, read_only, context, params, env, dest,
								completion);
		return;
	}

	current_copy = &copy;
	PG_TRY();
	{
		standard_ProcessUtility(pstmt, query, read_only, context, params, env, dest,
								completion);
		if (completion != NULL)
			completion->nprocessed += copy.our_rows;
	}
	PG_FINALLY();
	{
		current_copy = outer;
	}
	PG_END_TRY();
}

/* A hook between ours and core, as that of pg_stat_statements, would miscount the rows. */
void
hb_copy_init(void)
{
	if (ProcessUtility_hook == NULL)
		ProcessUtility_hook = process_utility;
}

/* Core shows its reader to nobody but the error context. */
HbCopy *
hb_copy_find(const HbTarget *target)
{
	CopyFromState reader;

	if (current_copy == NULL || target->mtstate->ps.plan != NULL ||
		error_context_stack == NULL ||
		error_context_stack->callback != CopyFromErrorCallback)
		return NULL;
	reader = error_context_stack->arg;
	if (reader->rel != target->hrel->rel || reader->copy_src == COPY_CALLBACK ||
		strcmp(reader->cur_relname, current_copy->stmt->relation->relname) != 0)
		return NULL;
	current_copy->reader = reader;
	return current_copy;
}

static bool
is_one_of(const char *name, const char *const *names)
{
	while (*names != NULL && strcmp(name, *names) != 0)
		names++;
	return *names != NULL;
}

/* Choose the workers' options.  False if there is one that we do not know. */
static bool
share_options(HbCopy *copy)
{
	static const char *const strings[] = {"format", "delimiter", "null", "quote", "escape",
										  NULL};
	static const char *const lists[] = {"force_not_null", "force_null", NULL};
	static const char *const for_input[] = {"header", "encoding", NULL};
	ListCell *cell;

	foreach(cell, copy->stmt->options)
	{
		DefElem *option = lfirst(cell);

		/* PostgreSQL 15 cannot read back every kind of node that may stand for a string. */
		if (is_one_of(option->defname, strings))
			copy->options =
				lappend(copy->options,
						makeDefElem(option->defname,
									(Node *) makeString(defGetString(option)), -1));
		else if (is_one_of(option->defname, lists))
			copy->options = lappend(copy->options, option);
		else if (!is_one_of(option->defname, for_input))
			return false;
	}
	return true;
}

/* The input functions of containers are marked safe, whatever they may call. */
static bool
input_is_safe(Oid type)
{
	Oid element = get_element_type(type);
	Oid function;
	Oid parameter;

	if (OidIsValid(element))
		return input_is_safe(element);
	switch (get_typtype(type))
	{
		case TYPTYPE_DOMAIN:
			return !DomainHasConstraints(type) && input_is_safe(getBaseType(type));
		case TYPTYPE_BASE:
		case TYPTYPE_ENUM:
			getTypeInputInfo(type, &function, &parameter);
			return func_parallel(function) == PROPARALLEL_SAFE &&
				   func_volatile(function) != PROVOLATILE_VOLATILE;
		default:
			return type < FirstNormalObjectId;
	}
}

static bool
expression_is_safe(Node *expr)
{
	Query *query = makeNode(Query);

	if (expr == NULL)
		return true;
	query->targetList = list_make1(makeTargetEntry((Expr *) expr, 1, NULL, false));
	return max_parallel_hazard(query) == PROPARALLEL_SAFE &&
		   !contain_volatile_functions((Node *) expression_planner((Expr *) expr));
}

/* Look at input functions, defaults, generated columns and constraints. */
static bool
row_is_safe(Relation rel, const List *columns)
{
	TupleDesc desc = RelationGetDescr(rel);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (attr->attisdropped)
			continue;
		if (list_member_int(columns, attr->attnum) ?
				!input_is_safe(attr->atttypid) :
				!expression_is_safe(build_column_default(rel, attr->attnum)))
			return false;
	}
	for (int i = 0; desc->constr != NULL && i < desc->constr->num_check; i++)
		if (!expression_is_safe(stringToNode(desc->constr->check[i].ccbin)))
			return false;
	return true;
}

/* Triggers have been considered: with any that matters, rows are not buffered. */
static bool
may_share(HbCopy *copy, const HbTarget *target)
{
	CopyFromState reader = copy->reader;

	return max_parallel_maintenance_workers > 0 && !reader->opts.binary &&
		   (reader->eol_type == EOL_NL || reader->eol_type == EOL_CRNL) &&
		   reader->whereClause == NULL && !reader->rel->rd_rel->relispartition &&
		   (target->overwrite == NULL || !hb_overwrite_may_doubt(target)) &&
		   share_options(copy) && row_is_safe(reader->rel, reader->attnumlist);
}

bool
hb_copy_take_over(HbTarget *target, TupleTableSlot *slot)
{
	HbCopy *copy = target->copy;

	if (copy->reader->bytes_processed < SERIAL_BYTES)
	{
		copy->core_rows++;
		return false;
	}
	target->copy = NULL;
	if (!may_share(copy, target) || !hb_copy_in_parallel(copy, target, slot))
		return false;
	hb_copy_stay_at_end(copy->reader);
	return true;
}
