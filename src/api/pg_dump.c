/*
 * pg_dump.c
 *		Make pg_dump's options mean for our tables what they do for heap tables.
 *
 * pg_dump takes a store for a table of its own, and has no way to learn
 * otherwise.  Left alone, "--table calls" would succeed without a single row,
 * and "--exclude-table-data calls" would dump them all.  All such options have
 * their patterns matched by one query, which we know by its text and extend to
 * the stores.  test/t/dump.pl fails if a version of pg_dump words it otherwise.
 */
#include "postgres.h"

#include "api/store.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "schema/lines.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

/* How expand_table_name_patterns begins, for --table-and-children and for all. */
#define WITH_CHILDREN "WITH RECURSIVE partition_tree (relid) AS (\n"
#define TABLE_SEARCH                                        \
	"SELECT c.oid\n"                                        \
	"FROM pg_catalog.pg_class c\n"                          \
	"     LEFT JOIN pg_catalog.pg_namespace n\n"            \
	"     ON n.oid OPERATOR(pg_catalog.=) c.relnamespace\n" \
	"WHERE c.relkind OPERATOR(pg_catalog.=) ANY\n"

static planner_hook_type next_planner_hook;

static inline bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* A statement has a length only if a semicolon ends it, and more may follow. */
static bool
is_table_search(const Query *query, const char *text)
{
	return text != NULL && query->stmt_len == 0 && query->stmt_location == 0 &&
		   (starts_with(text, TABLE_SEARCH) ||
			starts_with(text, WITH_CHILDREN TABLE_SEARCH));
}

/* It runs under the user's search_path, so every name is qualified. */
static Query *
search_stores_too(const char *search, Oid store_am)
{
	char *text = psprintf("WITH named (oid) AS (%s\n) "
						  "SELECT oid FROM named UNION ALL "
						  "SELECT s.oid FROM named, pg_catalog.pg_depend d, pg_catalog.pg_class s "
						  "WHERE (d.refclassid, d.refobjid, d.classid, d.objid, s.relam) "
						  "OPERATOR(pg_catalog.=) (s.tableoid, named.oid, s.tableoid, s.oid, '%u')",
						  search, store_am);
	RawStmt *parsed = linitial(pg_parse_query(text));

	return linitial(pg_analyze_and_rewrite_fixedparams(parsed, text, NULL, 0, NULL));
}

static Const *
text_constant(const char *text)
{
	return makeConst(TEXTOID, -1, C_COLLATION_OID, -1, CStringGetTextDatum(text), false,
					 false);
}

/*
 * For --on-conflict-do-nothing.  A store has no index, so the executor sees no
 * conflict and tells the access method nothing.  The rows have to say it.
 */
static void
pass_on_do_nothing(Query *query)
{
	TargetEntry *action;

	if (query->onConflict == NULL ||
		!hb_is_store(rt_fetch(query->resultRelation, query->rtable)->relid))
		return;
	action = get_tle_by_resno(query->targetList, HB_STORE_ACTION + 1);
	if (action != NULL)
		action->expr =
			(Expr *) makeFuncExpr(F_REPLACE, TEXTOID,
								  list_make3(action->expr, text_constant(HB_ACTION_LOAD),
											 text_constant(HB_ACTION_FILL)),
								  C_COLLATION_OID, C_COLLATION_OID, COERCE_EXPLICIT_CALL);
}

static PlannedStmt *
plan_query(Query *query, const char *text, int options, ParamListInfo params)
{
	ListCell *lc;

	if (is_table_search(query, text) && OidIsValid(hb_store_am()))
		query = search_stores_too(text, hb_store_am());
	pass_on_do_nothing(query);
	foreach(lc, query->cteList)
		pass_on_do_nothing(castNode(Query, lfirst_node(CommonTableExpr, lc)->ctequery));
	return next_planner_hook(query, text, options, params);
}

void
hb_pg_dump_init(void)
{
	next_planner_hook = planner_hook ? planner_hook : standard_planner;
	planner_hook = plan_query;
}
