/* Who may use a file. No MPI. */
#ifndef BJD_BASE_PERMISSIONS_H
#define BJD_BASE_PERMISSIONS_H

#include <sys/stat.h>

/* Gives a private file the owner, group, mode and access control list of the one at `path`, whose
   status is `former`. What cannot be kept leaves it less open, never more. Its owner may write. */
void BJDCopyPermissions(const char *path, const struct stat *former, int descriptor);

#endif
