/*
 * explain.c
 *		What EXPLAIN shows of a foreign scan.
 *
 * Conditions are printed from the plan's own description of them, so what is
 * shown is what is enforced.
 */
#include "postgres.h"

#include "commands/explain.h"
#include "compat.h"
#include "fdw/exec.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "schema/secondary.h"
#include "utils/builtins.h"
#include "utils/ruleutils.h"

static const char *const operator_names[] = {
	[HB_COND_LT] = "<",
	[HB_COND_LE] = "<=",
	[HB_COND_EQ] = "=",
	[HB_COND_GE] = ">=",
	[HB_COND_GT] = ">",
	[HB_COND_NE] = "<>",
	[HB_COND_PREFIX] = "^@",
	[HB_COND_LIKE] = "~~",
	[HB_COND_REGEX] = "~",
	[HB_COND_MEMBER] = "->",
	[HB_COND_NULL] = "IS NULL",
	[HB_COND_NOT_NULL] = "IS NOT NULL",
};

/*
 * A wrapper is not told the plan's ancestors, which are needed to name the
 * value that an outer node supplies.  So have it printed as $n.  A cast of a
 * column to its own type is our planner's doing, and is left out.
 */
static Node *
make_printable(Node *node, void *context)
{
	const RelabelType *cast = (RelabelType *) node;
	Param *param;

	if (node != NULL && IsA(node, RelabelType) && IsA(cast->arg, Var) &&
		cast->resulttype == ((Var *) cast->arg)->vartype &&
		cast->resultcollid == ((Var *) cast->arg)->varcollid)
		return (Node *) cast->arg;
	if (node == NULL || !IsA(node, Param))
		return expression_tree_mutator(node, make_printable, context);
	param = copyObjectImpl(node);
	param->paramkind = PARAM_EXTERN;
	return (Node *) param;
}

static char *
deparse(const HbSource *source, void *expr, ExplainState *es)
{
	List *context = set_deparse_context_plan(es->deparse_cxt, source->node->ps.plan, NIL);

	return deparse_expression(make_printable(expr, NULL), context, es->verbose, false);
}

static const char *
column_name(const HbSource *source, AttrNumber attnum)
{
	return quote_identifier(NameStr(*attnumAttName(source->hrel->rel, attnum)));
}

static void
append_condition(StringInfo text, const HbSource *source, int i, ExplainState *es)
{
	const HbCond *cond = &source->plan.conds[i];
	Expr *arg = list_nth(source->plan.args, i);

	appendStringInfo(text, "(%s %s", column_name(source, cond->attnum),
					 operator_names[cond->kind]);
	if (arg != NULL)
		appendStringInfo(text, cond->any ? " ANY (%s)" : " %s", deparse(source, arg, es));
	appendStringInfoChar(text, ')');
}

/* Show conditions from to to - 1, with each choice in parentheses. */
static void
show_conditions(const char *label, const HbSource *source, int from, int to,
				ExplainState *es)
{
	const HbCond *conds = source->plan.conds;
	StringInfoData text;

	if (from == to)
		return;
	initStringInfo(&text);
	for (int i = from; i < to; i++)
	{
		bool continues = i > from && conds[i - 1].choice == conds[i].choice;
		bool new_arm = continues && conds[i - 1].arm != conds[i].arm;

		if (i > from)
			appendStringInfoString(&text, new_arm ? " OR " : " AND ");
		if (conds[i].choice != 0 && !continues)
			appendStringInfoChar(&text, '(');
		append_condition(&text, source, i, es);
		if (conds[i].choice != 0 && (i + 1 == to || conds[i + 1].choice != conds[i].choice))
			appendStringInfoChar(&text, ')');
	}
	ExplainPropertyText(label, text.data, es);
}

static void
show_members(const HbSource *source, ExplainState *es)
{
	int count = list_length(source->plan.args);
	List *members = NIL;

	for (int i = count - source->plan.head.nmembers; i < count; i++)
	{
		StringInfoData text;

		initStringInfo(&text);
		append_condition(&text, source, i, es);
		members = lappend(members, text.data);
	}
	if (members != NIL)
		ExplainPropertyList("Qualifiers Read", members, es);
}

static void
show_quals(const char *label, const HbSource *source, List *quals, ExplainState *es)
{
	if (quals != NIL)
		ExplainPropertyText(label, deparse(source, make_ands_explicit(quals), es), es);
}

static void
show_mode(const HbSource *source, ExplainState *es)
{
	const HbPlanHead *head = &source->plan.head;
	List *tlist = ((ForeignScan *) source->node->ps.plan)->fdw_scan_tlist;
	List *columns = NIL;
	List *names = NIL;
	List *keys = NIL;

	if (head->mode == HB_MODE_BACKWARD)
		ExplainPropertyText("Scan Direction", "Backward", es);
	if (head->fan_in)
		ExplainPropertyInteger("Buckets Merged", NULL, source->hrel->schema->buckets, es);
	if (hb_mode_is_best_first(head->mode))
		ExplainPropertyText(head->mode == HB_MODE_TOP ? "Pushed Top-N" :
														"Sorted Best First",
							psprintf("%s%s", column_name(source, head->top.attnum),
									 head->top.descending ? " DESC" : ""),
							es);
	for (int i = 0; i < head->distinct_parts; i++)
		columns = lappend(
			columns, pstrdup(column_name(source, source->hrel->schema->key[i].attnum)));
	if (columns != NIL)
		ExplainPropertyList("Pushed Distinct", columns, es);
	for (int i = 0; i < head->naggs; i++)
		names = lappend(names,
						deparse(source, list_nth_node(TargetEntry, tlist, i)->expr, es));
	if (names != NIL)
		ExplainPropertyList("Pushed Aggregates", names, es);
	for (int i = 0; i < head->grouping.nkeys; i++)
		keys = lappend(
			keys, deparse(source,
						  list_nth_node(TargetEntry, tlist, head->naggs + i)->expr, es));
	if (keys != NIL)
		ExplainPropertyList(head->grouping.run_parts > 0 ? "Pushed Group Key" :
														   "Pushed Hash Key",
							keys, es);
}

/* Without ANALYZE, the planner's figure; with it, the average of the walks. */
static void
show_regions(const HbSource *source, const HbScanStats *stats, ExplainState *es)
{
	int total = hb_table_estimate(&source->hrel->table, NULL, 0).total_regions;
	int64 scanned = source->plan.head.regions;

	if (es->analyze && source->parallel == NULL)
		scanned =
			(stats->regions_scanned + Max(source->seeks, 1) - 1) / Max(source->seeks, 1);
	ExplainPropertyText("Regions", psprintf("%d of %d", (int) Min(scanned, total), total),
						es);
}

static void
explain_scan(ForeignScanState *node, ExplainState *es)
{
	const HbSource *source = &((HbExecState *) node->fdw_state)->source;
	const HbPlanHead *head = &source->plan.head;
	HbScanStats stats = hb_source_stats(source);

	if (source->parallel != NULL)
		hb_parallel_add_stats(source->parallel, &stats);

	show_quals("One-Time Filter", source, source->plan.gate, es);
	if (source->index != NULL)
		ExplainPropertyText(head->fetch ? "Index" : "Covering Index",
							source->index->spec->name, es);
	show_conditions(source->index ? "Index Ranges" : "Row Key Ranges", source, 0,
					head->nkey, es);
	if (source->plan.ctids != NULL)
		ExplainPropertyText("Row Keys of ctid", deparse(source, source->plan.ctids, es),
							es);
	show_regions(source, &stats, es);
	show_conditions("Pushed Filter", source, head->nkey, head->nkey + head->nfilters, es);
	show_members(source, es);
	show_quals("Row Filter", source, source->plan.residual, es);
	show_mode(source, es);

	if (!es->analyze)
		return;
	if (head->fetch)
		ExplainPropertyInteger(
			"Rows Fetched", NULL,
			hb_fetch_add_stats(((HbExecState *) node->fdw_state)->fetch, &stats), es);
	ExplainPropertyInteger("Blocks Read", NULL, stats.blocks_read, es);
	ExplainPropertyInteger("Blocks Skipped", NULL, stats.blocks_skipped, es);
	ExplainPropertyInteger("Files Skipped by Bloom", NULL, stats.files_skipped_by_bloom,
						   es);
	ExplainPropertyInteger("Memstore Rows", NULL, stats.memstore_rows, es);
	ExplainPropertyInteger("Block Cache Hits", NULL, stats.cache_hits, es);
	ExplainPropertyInteger("Block Cache Misses", NULL, stats.cache_misses, es);
	if (stats.skips > 0)
		ExplainPropertyInteger("Skip Seeks", NULL, stats.skips, es);
}

void
hb_explain_routines(FdwRoutine *routine)
{
	routine->ExplainForeignScan = explain_scan;
}
