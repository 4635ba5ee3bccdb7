/*
 * jobs.h
 *		What background workers need to know about SQL tables.
 */
#ifndef HB_API_JOBS_H
#define HB_API_JOBS_H

/* Set the workers up; for _PG_init. */
extern void hb_jobs_init(void);

#endif /* HB_API_JOBS_H */
