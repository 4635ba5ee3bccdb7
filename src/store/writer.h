/*
 * writer.h
 *		Writing a run.
 */
#ifndef HB_WRITER_H
#define HB_WRITER_H

#include "store/blob.h"
#include "store/record.h"

typedef struct HbRunWriter HbRunWriter;

/* moving is as for hb_blob_writer_begin. */
extern HbRunWriter *hb_run_writer_begin(Relation rel, const HbLayout *layout,
										HbClaim *claim, const Bitmapset *moving);

/* Keys ascend, and the entries of one key come newest first.  It is copied. */
extern void hb_run_writer_add(HbRunWriter *writer, const HbEntry *entry);

/* The same, for a record that was packed by the writer's layout. */
extern void hb_run_writer_add_record(HbRunWriter *writer, HbSlice record,
									 const HbStamp *stamp);

/* Of the blocks finished so far; large values do not count. */
extern uint64 hb_run_writer_bytes(const HbRunWriter *writer);

extern HbSlice hb_run_writer_last_key(const HbRunWriter *writer);

/* Needs at least one entry.  Frees the writer; the caller ranks the run. */
extern HbRun *hb_run_writer_finish(HbRunWriter *writer);

#endif /* HB_WRITER_H */
