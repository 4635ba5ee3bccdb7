/*
 * cache.c
 *		hbase.stat_block_cache: a row per priority of the block cache.
 */
#include "postgres.h"

#include "funcapi.h"
#include "store/cache.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

PG_FUNCTION_INFO_V1(hb_sql_block_cache);

Datum
hb_sql_block_cache(PG_FUNCTION_ARGS)
{
	static const char *const names[HB_CACHE_PRIORITIES] = {"single", "multi", "memory"};
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	for (int priority = 0; priority < HB_CACHE_PRIORITIES; priority++)
	{
		HbCacheStats stats = hb_cache_stats(priority);
		Datum values[] = {
			CStringGetTextDatum(names[priority]),
			Int64GetDatum(stats.share),
			Int64GetDatum(stats.bytes),
			Int64GetDatum(stats.chunks),
			Int64GetDatum(stats.hits),
			Int64GetDatum(stats.loads),
			Int64GetDatum(stats.evictions),
		};
		bool isnull[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, isnull);
	}
	return (Datum) 0;
}
