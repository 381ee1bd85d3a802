#include "base/file.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void BJDFileRecord(BJDFile *file, bool failed)
{
  if (failed && !file->error) file->error = errno;
}

void BJDFileOpen(BJDFile *file, const char *path, int flags)
{
  if (file->error) return;
  /* Without O_NONBLOCK, a pipe given by mistake would hang here. */
  file->descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
  BJDFileRecord(file, file->descriptor < 0);
}

void BJDFileClose(BJDFile *file)
{
  if (file->descriptor >= 0) BJDFileRecord(file, close(file->descriptor) != 0);
  file->descriptor = -1;
}

uint64_t BJDFileSize(BJDFile *file)
{
  struct stat status = {0};

  if (!file->error) BJDFileRecord(file, fstat(file->descriptor, &status) != 0);
  return S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

/* The bytes that a call of pread() or pwrite() has moved. */
static size_t Moved(BJDFile *file, ssize_t count)
{
  if (!count) file->error = EIO;
  BJDFileRecord(file, count < 0 && errno != EINTR);
  return count > 0 ? (size_t)count : 0;
}

void BJDFileRead(BJDFile *file, void *data, size_t bytes, uint64_t offset)
{
  for (size_t done = 0; done < bytes && !file->error;)
    done += Moved(
        file, pread(file->descriptor, (char *)data + done, bytes - done, (off_t)(offset + done)));
}

void BJDFileWrite(BJDFile *file, const void *data, size_t bytes, uint64_t offset)
{
  for (size_t done = 0; done < bytes && !file->error;)
    done += Moved(file, pwrite(file->descriptor, (const char *)data + done, bytes - done,
                               (off_t)(offset + done)));
}

const char *BJDTemporaryFolder(void)
{
  const char *folder = getenv("TMPDIR");
  return folder && *folder ? folder : "/tmp";
}

FILE *BJDTemporaryFile(void)
{
  char path[PETSC_MAX_PATH_LEN];

  /* A path that is cut short loses its template, which mkstemp() refuses. */
  (void)snprintf(path, sizeof path, "%s/bjd-XXXXXX", BJDTemporaryFolder());
  const int descriptor = mkstemp(path);
  if (descriptor < 0) return NULL;
  FILE *stream =
      unlink(path) || fcntl(descriptor, F_SETFD, FD_CLOEXEC) ? NULL : fdopen(descriptor, "w+");
  if (!stream) (void)close(descriptor);
  return stream;
}

void BJDStreamCheck(FILE *stream, char failure[BJD_FAILURE_LENGTH])
{
  char link[64], path[PETSC_MAX_PATH_LEN] = "";

  if (!fflush(stream) && !ferror(stream)) return;
  if (*failure || stream == stdout || stream == stderr) return;
  const char *cause = strerror(errno);
  (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fileno(stream));
  const bool named = readlink(link, path, sizeof path - 1) > 0;
  (void)snprintf(failure, BJD_FAILURE_LENGTH, "%s: cannot write the file: %s",
                 named ? path : "a viewer", cause);
}

PetscErrorCode BJDFileShareError(MPI_Comm comm, BJDFile *file)
{
  PetscMPIInt rank, size, first;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  first = file->error ? rank : size;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm));
  if (first == size) PetscFunctionReturn(PETSC_SUCCESS);
  if (rank == first && !*file->cause) {
    char host[128];
    PetscCall(PetscGetHostName(host, sizeof host));
    (void)snprintf(file->cause, sizeof file->cause, rank ? "%s, for rank %d on %s" : "%s",
                   strerror(file->error), rank, host);
  }
  PetscCallMPI(MPI_Bcast(&file->error, 1, MPI_INT, first, comm));
  PetscCallMPI(MPI_Bcast(file->cause, sizeof file->cause, MPI_CHAR, first, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
