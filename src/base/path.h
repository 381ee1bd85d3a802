/* Which file a path leads to. No MPI. */
#ifndef BJD_BASE_PATH_H
#define BJD_BASE_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

static inline bool BJDIsSameInode(const struct stat *a, const struct stat *b)
{
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The absolute path without symbolic links, whether or not the file exists. False sets errno. */
bool BJDPathResolve(const char *path, char resolved[PATH_MAX]);
/* Whether both lead to one file, or would once it is created. */
bool BJDPathsMeet(const char *a, const char *b);

#endif
