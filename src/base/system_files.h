/* The files of proc(5), and of the kernel's guides to cgroup v1 and v2. They are looked for in
   `root`, which is "" for the running system. */
#ifndef BJD_SYSTEM_FILES_H
#define BJD_SYSTEM_FILES_H

#include <stdbool.h>

/* The number after `key` on the first line that begins with it, and then `skipped` others. */
double BJDReadNumber(const char *folder, const char *name, const char *key, int skipped,
                     double otherwise);

typedef void BJDGroupFn(const char *folder, bool version2, void *context);
/* Visits this process's groups of a controller and their ancestors, all of which bind it. A
   container may see only the top, which is its own. */
void BJDVisitGroups(const char *root, const char *controller, BJDGroupFn *visit, void *context);

#endif
