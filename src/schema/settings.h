/*
 * settings.h
 *		Converting values to text and back, whatever the session's settings.
 */
#ifndef HB_SETTINGS_H
#define HB_SETTINGS_H

/*
 * Fix the settings that text conversion depends on, until the level returned
 * is given to hb_settings_unpin or the (sub)transaction aborts.  It takes some
 * microseconds, so convert many values at a time.
 */
extern int hb_settings_pin(void);
extern void hb_settings_unpin(int level);

#endif /* HB_SETTINGS_H */
