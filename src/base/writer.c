#include "base/writer.h"
#include "base/path.h"
#include "base/permissions.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

/* /dev/stdout may lead to the log that is being written, which must not be replaced. */
static int StandardStreamAt(const char *path)
{
  struct stat file, stream;

  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
    if (!stat(path, &file) && !fstat(fd, &stream) && BJDIsSameInode(&file, &stream)) return fd;
  return -1;
}

bool BJDIsWrittenDirectly(const char *path)
{
  struct stat file;
  return !stat(path, &file) && (!S_ISREG(file.st_mode) || StandardStreamAt(path) >= 0);
}

bool BJDPartialName(const char *path, char partial[PATH_MAX])
{
  static const char suffix[] = ".partial";

  if (!BJDPathResolve(path, partial)) return false;
  char *name = strrchr(partial, '/') + 1;
  char *end = name + strnlen(name, NAME_MAX - strlen(suffix));
  errno = ENAMETOOLONG;
  if ((size_t)(end - partial) + sizeof suffix > PATH_MAX) return false;
  memcpy(end, suffix, sizeof suffix);
  return true;
}

/* Waits for a living writer of this file, and tells whether it still has the name afterwards. On a
   file system without locks, writers of one path are not kept apart. */
static bool Claim(int descriptor, const char *name)
{
  struct stat held, named;

  (void)flock(descriptor, LOCK_EX);
  return fstat(descriptor, &held) || (!lstat(name, &named) && BJDIsSameInode(&held, &named));
}

/* A leftover is never reused, since anyone may hold it open. */
static void CreateAnew(BJDFile *file, const char *name, mode_t mode)
{
  while (!file->error) {
    file->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file->descriptor >= 0) {
      if (Claim(file->descriptor, name)) return;
    } else if (errno == EEXIST) {
      file->descriptor = open(name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
      if (file->descriptor < 0 ? errno != ENOENT : Claim(file->descriptor, name))
        BJDFileRecord(file, unlink(name) && errno != ENOENT);
    } else {
      BJDFileRecord(file, true);
    }
    BJDFileClose(file);
  }
}

static void CreatePartial(const char *path, BJDWriter *writer)
{
  BJDFile *file = &writer->file;
  struct stat former;
  const bool exists = !stat(path, &former);

  BJDFileRecord(file,
                !BJDPathResolve(path, writer->target) || !BJDPartialName(path, writer->partial));
  CreateAnew(file, writer->partial, exists ? 0600 : 0666);
  if (file->error) *writer->partial = '\0';
  else if (exists) BJDCopyPermissions(path, &former, file->descriptor);
}

static void OpenStream(const char *path, BJDWriter *writer)
{
  BJDFile *file = &writer->file;
  const int standard = StandardStreamAt(path);

  if (standard >= 0) {
    file->descriptor = fflush(stdout) ? -1 : dup(standard);
  } else if (BJDIsWrittenDirectly(path)) {
    file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
  } else {
    BJDFileRecord(file, access(path, W_OK) && errno != ENOENT);
    CreatePartial(path, writer);
  }
  if (file->descriptor >= 0) writer->stream = fdopen(file->descriptor, "w");
  BJDFileRecord(file, !writer->stream);
}

static void Close(BJDWriter *writer)
{
  if (writer->stream) {
    BJDFileRecord(&writer->file, fclose(writer->stream) != 0);
    writer->stream = NULL;
    writer->file.descriptor = -1;
  }
  BJDFileClose(&writer->file);
}

void BJDWriterDiscard(BJDWriter *writer)
{
  if (*writer->partial) (void)unlink(writer->partial);
  *writer->partial = '\0';
  Close(writer);
}

/* An NFS client may go on taking a name for the file that had it before (nfs(5), "Directory entry
   caching"), and the partial name last belonged to the present target. So the other ranks open the
   file by a second name that none has had, where the file system has links. */
static PetscErrorCode OpenOnOtherRanks(const char *path, PetscMPIInt rank, BJDWriter *writer)
{
  char partial[PATH_MAX] = "", alias[PATH_MAX + 32] = "", name[32] = "";
  BJDFile *file = &writer->file;
  struct timespec now = {0};

  PetscFunctionBegin;
  BJDFileRecord(file, !BJDPartialName(path, partial) || clock_gettime(CLOCK_REALTIME, &now));
  const int folder = file->error ? 0 : (int)(strrchr(partial, '/') - partial);
  if (!rank && !file->error) {
    (void)snprintf(name, sizeof name, ".bjd-%x-%lx-%lx", (unsigned)getpid(),
                   (long)now.tv_sec & 0xffffffff, now.tv_nsec & 0x3fffffff);
    (void)snprintf(alias, sizeof alias, "%.*s/%s", folder, partial, name);
    if (link(partial, alias)) *name = '\0';
  }
  PetscCallMPI(MPI_Bcast(name, sizeof name, MPI_CHAR, 0, writer->comm));
  (void)snprintf(alias, sizeof alias, "%.*s/%s", folder, partial, name);
  if (rank) BJDFileOpen(file, *name ? alias : partial, O_WRONLY | O_NOFOLLOW);
  PetscCall(BJDFileShareError(writer->comm, file));
  if (!rank && *name) (void)unlink(alias);
  if (file->error == ENOENT)
    PetscCall(PetscStrlcat(file->cause, "; all nodes must share its folder", sizeof file->cause));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDWriterBegin(MPI_Comm comm, const char *path, BJDWriteMode mode, BJDWriter *writer)
{
  PetscMPIInt rank, size;

  PetscFunctionBegin;
  *writer = (BJDWriter){.comm = comm, .file = BJD_CLOSED_FILE};
  BJDFile *file = &writer->file;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (!rank && mode == BJD_WRITE_STREAM) OpenStream(path, writer);
  if (!rank && mode == BJD_WRITE_OFFSETS) CreatePartial(path, writer);
  PetscCall(BJDFileShareError(comm, file));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  if (mode == BJD_WRITE_OFFSETS && size > 1 && !file->error)
    PetscCall(OpenOnOtherRanks(path, rank, writer));
  if (file->error) BJDWriterDiscard(writer);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Flush(FILE *stream)
{
  if (!ferror(stream)) return !fflush(stream);
  /* The errno of the failed write is long gone; a further write shows whether the cause lasts. */
  if (fputc('\n', stream) != EOF && !fflush(stream)) errno = EIO;
  return false;
}

/* Without this a power cut may bring back the former file, so a failure does no harm. */
static void SyncFolder(char *path)
{
  BJDFile folder = BJD_CLOSED_FILE;

  BJDFileOpen(&folder, dirname(path), O_RDONLY | O_DIRECTORY);
  if (!folder.error) (void)fsync(folder.descriptor);
  BJDFileClose(&folder);
}

PetscErrorCode BJDWriterCommit(BJDWriter *writer)
{
  BJDFile *file = &writer->file;
  const bool renames = *writer->partial;

  PetscFunctionBegin;
  if (writer->stream) BJDFileRecord(file, !Flush(writer->stream));
  if (!file->error && file->descriptor >= 0 && (renames || !writer->stream))
    BJDFileRecord(file, fsync(file->descriptor) != 0);
  if (!renames) Close(writer); /* rank 0 holds its lock until the name is free */
  PetscCall(BJDFileShareError(writer->comm, file));
  if (renames && !file->error) BJDFileRecord(file, rename(writer->partial, writer->target) != 0);
  if (renames && !file->error) {
    SyncFolder(writer->partial);
    *writer->partial = '\0';
  }
  BJDWriterDiscard(writer);
  PetscCall(BJDFileShareError(writer->comm, file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDWriterTry(MPI_Comm comm, const char *path, BJDWriteMode mode, BJDFile *outcome)
{
  BJDWriter writer = {.file = BJD_CLOSED_FILE};
  struct stat status;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (mode == BJD_WRITE_OFFSETS) {
    PetscCall(BJDWriterBegin(comm, path, mode, &writer));
  } else if (!rank) {
    /* A pipe is not opened: its reader would take the close for the end. */
    if (stat(path, &status) || !S_ISFIFO(status.st_mode)) OpenStream(path, &writer);
    else BJDFileRecord(&writer.file, StandardStreamAt(path) < 0 && access(path, W_OK));
  }
  BJDWriterDiscard(&writer);
  *outcome = writer.file;
  PetscCall(BJDFileShareError(comm, outcome));
  PetscFunctionReturn(PETSC_SUCCESS);
}
