/*
 * hfile_find.h
 *		The files under the path that hbase.load_hfiles was given.
 */
#ifndef HB_HFILE_FIND_H
#define HB_HFILE_FIND_H

#include "nodes/pg_list.h"
#include "store/layout.h"

typedef struct HbFoundFile
{
	char *path;
	const char *name;	/* the end of the path */
	const char *folder; /* the name of the directory that it is in */
	bool nested;		/* that directory is below the given path */
	uint64 size;
} HbFoundFile;

/*
 * The path is a file, or the directory of a family, a region, a bulk load or a
 * table.  Returns at least one HbFoundFile, in order of path.
 */
extern List *hb_find_hfiles(const char *path, const HbLayout *layout);

#endif /* HB_HFILE_FIND_H */
