#include "base/system_files.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *Open(const char *folder, const char *name)
{
  char path[PATH_MAX];
  const int length = snprintf(path, sizeof path, "%s/%s", folder, name);

  return length > 0 && (size_t)length < sizeof path ? fopen(path, "r") : NULL;
}

double BJDReadNumber(const char *folder, const char *name, const char *key, int skipped,
                     double otherwise)
{
  FILE *file = Open(folder, name);
  double number = otherwise;
  char line[256];

  if (!file) return otherwise;
  while (fgets(line, sizeof line, file)) {
    if (strncmp(line, key, strlen(key))) continue;
    for (char *at = line + strlen(key), *end; skipped-- >= 0; at = end) {
      number = strtod(at, &end);
      if (end == at) number = otherwise;
    }
    break;
  }
  (void)fclose(file);
  return number;
}

static bool Lists(char *controllers, const char *controller)
{
  while (controllers)
    if (!strcmp(strsep(&controllers, ","), controller)) return true;
  return false;
}

/* Each line is NUMBER:CONTROLLERS:GROUP, and that of version 2 has no controllers. */
void BJDVisitGroups(const char *root, const char *controller, BJDGroupFn *visit, void *context)
{
  FILE *file = Open(root, "proc/self/cgroup");
  char line[PATH_MAX], folder[PATH_MAX];

  if (!file) return;
  while (fgets(line, sizeof line, file)) {
    char *group = line;
    line[strcspn(line, "\n")] = '\0';
    (void)strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    if (!group) continue;
    const bool version2 = !*controllers;
    if (!version2 && !Lists(controllers, controller)) continue;
    const int length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s%s", root,
                                version2 ? "" : "/", version2 ? "" : controller, group);
    if (length < 0 || (size_t)length >= sizeof folder) continue;
    char *path = folder + length - strlen(group);
    for (char *end = folder + length; end; end = strrchr(path, '/')) {
      *end = '\0';
      visit(folder, version2, context);
    }
  }
  (void)fclose(file);
}
