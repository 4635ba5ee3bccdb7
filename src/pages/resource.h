/*
 * resource.h
 *		Things that must be given back even after an ERROR.
 *
 * A resource belongs to the resource owner that was current when it was
 * remembered, as a buffer pin does.  Executor memory is gone by the time an
 * abort releases it, so its argument must not point there.
 */
#ifndef HB_RESOURCE_H
#define HB_RESOURCE_H

typedef struct HbResource HbResource;

/* Must not fail. */
typedef void (*HbReleaser)(void *arg);

/*
 * Creating can fail and arming cannot, so create, acquire the thing, then arm.
 * A resource that was never armed releases nothing.
 */
extern HbResource *hb_resource_create(void);
extern void hb_resource_arm(HbResource *resource, HbReleaser releaser, void *arg);
extern void hb_resource_release(HbResource *resource);

extern void hb_resource_init(void);

#endif /* HB_RESOURCE_H */
