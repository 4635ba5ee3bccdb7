/*
 * upkeep.h
 *		Maintenance that nobody asked for: what is due, and who does it.
 */
#ifndef HB_UPKEEP_H
#define HB_UPKEEP_H

#include "region/worker.h"

/* hbase.memstore_max_age, in seconds */
extern int hb_memstore_max_age;

/* Ask a worker.  False if none will come. */
extern bool hb_upkeep_delegate(const HbTable *table, HbJobKind kind);

/* A writer's share of compaction, after it has added runs to this tree. */
extern void hb_upkeep_after_flush(const HbTable *tree);

/* The jobs of workers.  They cover all trees. */
extern void hb_upkeep_flush(const HbTable *table);
extern void hb_upkeep_compact(const HbTable *table);
extern void hb_upkeep_round(const HbTable *table);

#endif /* HB_UPKEEP_H */
