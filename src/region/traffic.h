/*
 * traffic.h
 *		What was done to each region and each store since the server started.
 */
#ifndef HB_TRAFFIC_H
#define HB_TRAFFIC_H

#include "utils/relcache.h"

typedef enum HbTraffic
{
	HB_READS,  /* key ranges looked up */
	HB_WRITES, /* rows written */
	HB_TRAFFIC_KINDS
} HbTraffic;

extern void hb_traffic_count(uint64 store, int64 region, HbTraffic kind, int64 amount);
extern int64 hb_traffic_get(uint64 store, int64 region, HbTraffic kind);

typedef enum HbTallyKind
{
	HB_TALLY_LOAD, /* these three sum bytes of store files */
	HB_TALLY_FLUSH,
	HB_TALLY_COMPACTION,
	HB_TALLY_STALL /* microseconds that writers were held up */
} HbTallyKind;

typedef struct HbTally
{
	int64 count;
	int64 sum;
} HbTally;

extern void hb_tally_add(Relation store, HbTallyKind kind, int64 amount);
extern HbTally hb_tally_get(Relation store, HbTallyKind kind);

extern void hb_traffic_init(void);

#endif /* HB_TRAFFIC_H */
