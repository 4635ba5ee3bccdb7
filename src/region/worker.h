/*
 * worker.h
 *		Background workers, as the rest of the extension sees them.
 *
 * A launcher hands queued jobs to workers, each of which serves one database
 * and leaves it when idle.  Nothing depends on them: a writer that is refused,
 * or that reaches a hard limit, does the work itself.
 */
#ifndef HB_WORKER_H
#define HB_WORKER_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "region/table.h"

/* The most urgent first. */
typedef enum HbJobKind
{
	HB_JOB_FLUSH,
	HB_JOB_COMPACT,
	HB_JOB_ROUND /* look at all of a database's stores */
} HbJobKind;

/* What workers need from the layers above.  All are called in a transaction. */
typedef struct HbWorkerHost
{
	/* The OIDs of the database's stores. */
	List *(*list_stores)(void);

	/* Call work on the table of a locked relation, if that is a bound store. */
	void (*with_table)(Relation store, void (*work)(const HbTable *table));

	/* Analyze the store's table if enough has changed.  Nothing is locked. */
	void (*analyze)(Oid storeid);
} HbWorkerHost;

typedef struct HbWorkerError
{
	Oid dbid;
	Oid storeid;
	TimestampTz time;
	char message[256];
} HbWorkerError;

/* Queue a job, unless it waits already.  False if no worker can be had. */
extern bool hb_worker_request(Oid dbid, Oid storeid, HbJobKind kind);

/* The last error that a worker met in a store of this database, if any. */
extern bool hb_worker_last_error(Oid storeid, HbWorkerError *error);

/* For _PG_init.  The host must be static. */
extern void hb_worker_init(const HbWorkerHost *host);

#endif /* HB_WORKER_H */
