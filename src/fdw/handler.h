/*
 * handler.h
 *		The wrapper's part in loading the library.
 */
#ifndef HB_HANDLER_H
#define HB_HANDLER_H

/* Define the settings and hooks of planning and scanning; for _PG_init. */
extern void hb_fdw_init(void);

#endif /* HB_HANDLER_H */
