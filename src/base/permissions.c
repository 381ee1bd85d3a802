#include "base/permissions.h"
#include <errno.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Whether the file now has the former one's list, or like it has none. A list speaks of the file's
   group, and so suits no other. */
static bool CopyList(const char *path, const char *attribute, bool sameGroup, int descriptor)
{
  char list[XATTR_SIZE_MAX];
  const ssize_t length = getxattr(path, attribute, list, sizeof list);

  if (length >= 0) return sameGroup && !fsetxattr(descriptor, attribute, list, (size_t)length, 0);
  if (errno != ENODATA) return errno == ENOTSUP;
  /* The folder may have passed one on. */
  return !fremovexattr(descriptor, attribute) || errno == ENODATA;
}

void BJDCopyPermissions(const char *path, const struct stat *former, int descriptor)
{
  /* Only root may give a file away, and only members may give it to a group. */
  const bool sameGroup = !fchown(descriptor, former->st_uid, former->st_gid) ||
                         !fchown(descriptor, (uid_t)-1, former->st_gid);
  mode_t mode = (former->st_mode & 0777) | S_IWUSR;

  if (!sameGroup) {
    const mode_t common = mode & mode >> 3 & S_IRWXO;
    mode = (mode & S_IRWXU) | common << 3 | common;
  }
  if (!CopyList(path, "system.posix_acl_access", sameGroup, descriptor)) mode &= S_IRWXU;
  (void)fchmod(descriptor, mode); /* some file systems have no modes */
  /* NFS 4 has lists of its own, which a change of mode would rewrite. */
  if (sameGroup && !CopyList(path, "system.nfs4_acl", true, descriptor))
    (void)fchmod(descriptor, mode & S_IRWXU);
}
