/*
 * traffic.h
 *		How often each region was read and written since the server started.
 */
#ifndef HB_TRAFFIC_H
#define HB_TRAFFIC_H

typedef enum HbTraffic
{
	HB_READS,  /* key ranges looked up */
	HB_WRITES, /* rows written */
	HB_TRAFFIC_KINDS
} HbTraffic;

extern void hb_traffic_count(uint64 store, int64 region, HbTraffic kind, int64 amount);
extern int64 hb_traffic_get(uint64 store, int64 region, HbTraffic kind);

extern void hb_traffic_init(void);

#endif /* HB_TRAFFIC_H */
