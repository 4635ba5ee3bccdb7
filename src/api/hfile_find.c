/*
 * hfile_find.c
 *		Walking the directories that HBase and its bulk loads leave.
 *
 * Invariant: nothing that may hold cells is passed over in silence.
 */
#include "postgres.h"

#include <sys/stat.h>

#include "api/hfile_find.h"
#include "common/string.h"
#include "miscadmin.h"
#include "storage/fd.h"

/* A table has regions, which have families, which have files. */
#define MAX_DEPTH 3
#define MAX_FILES 1000000

/* A region's part of the write-ahead log, and markers that hold no cells */
#define EDITS_FOLDER "recovered.edits"
#define EDITS_MARKER ".seqid"

typedef struct Walk
{
	const HbLayout *layout;
	List *files;
} Walk;

static void visit(Walk *walk, char *path, int depth);

static char *
last_name(const char *path)
{
	char *separator = last_dir_separator(path);

	return separator ? separator + 1 : (char *) path;
}

static void
add_file(Walk *walk, char *path, int depth, uint64 size)
{
	HbFoundFile *file = palloc(sizeof(HbFoundFile));
	char *parent = pstrdup(path);

	get_parent_directory(parent);
	*file = (HbFoundFile){path, last_name(path), last_name(parent), depth > 1, size};
	if (strcmp(file->folder, EDITS_FOLDER) == 0)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot load the write-ahead log in \"%s\"", path),
				errhint("Let HBase open the region and flush it, and copy the files again."));
	if (list_length(walk->files) == MAX_FILES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot load more than %d files at once", MAX_FILES),
				errhint("Load one region's directory at a time."));
	walk->files = lappend(walk->files, file);
}

/*
 * Hadoop hides names with a dot or an underscore in front: checksums, work in
 * progress, descriptors.  Only a family may have the underscore too.
 */
static bool
is_bookkeeping(const Walk *walk, const char *name)
{
	return name[0] == '.' || pg_str_endswith(name, EDITS_MARKER) ||
		   (name[0] == '_' && hb_layout_find_family(walk->layout, name) < 0);
}

static int
compare_paths(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

static void
visit_directory(Walk *walk, const char *path, int depth)
{
	List *children = NIL;
	struct dirent *entry;
	ListCell *cell;
	DIR *dir;

	if (depth == MAX_DEPTH)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("directory \"%s\" is nested too deeply to be a family's", path),
				errhint("Name the directory of one table, region, family or bulk load."));
	dir = AllocateDir(path);
	while ((entry = ReadDir(dir, path)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_bookkeeping(walk, entry->d_name))
			children = lappend(children, psprintf("%s/%s", path, entry->d_name));
	}
	FreeDir(dir);

	list_sort(children, compare_paths);
	foreach(cell, children)
		visit(walk, lfirst(cell), depth + 1);
}

static void
visit(Walk *walk, char *path, int depth)
{
	struct stat status;

	CHECK_FOR_INTERRUPTS();
	if (stat(path, &status) != 0)
		ereport(ERROR,
				errcode_for_file_access(),
				errmsg("could not access \"%s\": %m", path),
				errhint("The path is on the database server, and its user must be able to read it."));
	if (S_ISDIR(status.st_mode))
		visit_directory(walk, path, depth);
	else if (S_ISREG(status.st_mode))
		add_file(walk, path, depth, status.st_size);
	else
		ereport(ERROR,
				errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is neither a file nor a directory", path));
}

List *
hb_find_hfiles(const char *path, const HbLayout *layout)
{
	Walk walk = {layout};
	char *canonical = pstrdup(path);

	if (strstr(path, "://") != NULL)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot load files from the URL \"%s\"", path),
				errhint("Copy them to the database server, as with \"hdfs dfs -get\", and give their path there."));
	canonicalize_path(canonical);
	visit(&walk, canonical, 0);
	if (walk.files == NIL)
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_FILE),
				errmsg("directory \"%s\" has no HFiles", path),
				errhint("Flush the table in HBase before copying its directory."));
	return walk.files;
}
