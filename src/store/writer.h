/*
 * writer.h
 *		Writing a run.
 */
#ifndef HB_WRITER_H
#define HB_WRITER_H

#include "pages/space.h"
#include "store/run.h"

typedef struct HbRunWriter HbRunWriter;

extern HbRunWriter *hb_run_writer_begin(const HbLayout *layout, HbClaim *claim);

/* Keys ascend, and the entries of one key come newest first.  It is copied. */
extern void hb_run_writer_add(HbRunWriter *writer, const HbEntry *entry);

/* Of the blocks finished so far. */
extern uint64 hb_run_writer_bytes(const HbRunWriter *writer);

extern HbSlice hb_run_writer_last_key(const HbRunWriter *writer);

/* Needs at least one entry.  Frees the writer; the caller ranks the run. */
extern HbRun *hb_run_writer_finish(HbRunWriter *writer);

#endif /* HB_WRITER_H */
