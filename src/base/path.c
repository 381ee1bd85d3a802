#include "base/path.h"
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool Join(char joined[PATH_MAX], const char *folder, const char *name)
{
  errno = ENAMETOOLONG;
  return snprintf(joined, PATH_MAX, "%s/%s", *name == '/' ? "" : folder, name) < PATH_MAX;
}

bool BJDPathResolve(const char *path, char resolved[PATH_MAX])
{
  char copy[PATH_MAX], folder[PATH_MAX], link[PATH_MAX] = "";

  if (realpath(path, resolved)) return true;
  if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/') return false;
  (void)snprintf(copy, sizeof copy, "%s", path);
  if (!realpath(dirname(copy), folder)) return false;
  /* A link to a file that is yet to be made. realpath() has ruled out a circle of them. */
  if (readlink(path, link, sizeof link - 1) > 0)
    return Join(copy, folder, link) && BJDPathResolve(copy, resolved);
  const char *slash = strrchr(path, '/');
  return Join(resolved, folder, slash ? slash + 1 : path);
}

bool BJDPathsMeet(const char *a, const char *b)
{
  char resolvedA[PATH_MAX], resolvedB[PATH_MAX];
  struct stat fileA, fileB;

  if (!stat(a, &fileA) && !stat(b, &fileB)) return BJDIsSameInode(&fileA, &fileB);
  return BJDPathResolve(a, resolvedA) && BJDPathResolve(b, resolvedB) &&
         !strcmp(resolvedA, resolvedB);
}
