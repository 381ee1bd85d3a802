#include "app/output.h"
#include "matrix/fault.h"
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static bool IsSameFile(const struct stat *a, const struct stat *b)
{
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* /dev/stdout may lead to the log that is being written, which must not be replaced. */
static int StandardStreamOf(const struct stat *file)
{
  struct stat stream;
  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
    if (!fstat(fd, &stream) && IsSameFile(file, &stream)) return fd;
  return -1;
}

static bool IsWrittenDirectly(const char *path, struct stat *file)
{
  return !stat(path, file) && (!S_ISREG(file->st_mode) || StandardStreamOf(file) >= 0);
}

static bool Join(char joined[PATH_MAX], const char *folder, const char *name)
{
  errno = ENAMETOOLONG;
  return snprintf(joined, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

/* The absolute path, whether or not the file exists. The functions that return false set errno. */
static bool Resolve(const char *path, char resolved[PATH_MAX])
{
  char copy[PATH_MAX], folder[PATH_MAX];

  if (realpath(path, resolved)) return true;
  if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/') return false;
  (void)snprintf(copy, sizeof copy, "%s", path);
  const char *slash = strrchr(path, '/');
  return realpath(dirname(copy), folder) && Join(resolved, folder, slash ? slash + 1 : path);
}

static bool Adopt(int fd, Output *output)
{
  output->stream = fd < 0 ? NULL : fdopen(fd, "w");
  if (fd >= 0 && !output->stream) (void)close(fd);
  return output->stream != NULL;
}

static bool OpenTemporary(Output *output)
{
  char folder[PATH_MAX], name[PATH_MAX];
  struct stat old;

  if (!Resolve(output->path, output->target)) return false;
  const bool exists = !stat(output->target, &old);
  if (exists && access(output->target, W_OK)) return false;
  memcpy(folder, output->target, sizeof folder);
  if (!Join(name, dirname(folder), ".bjd-XXXXXX")) return false;
  const int fd = mkstemp(name);
  if (fd < 0) return false;
  memcpy(output->temporary, name, sizeof name);
  const mode_t mask = umask(0);
  (void)umask(mask);
  /* Some file systems have no permissions. */
  (void)fchmod(fd, exists ? old.st_mode & 0777 : 0666 & ~mask);
  return Adopt(fd, output);
}

static bool Open(Output *output)
{
  struct stat file;

  if (!IsWrittenDirectly(output->path, &file)) return OpenTemporary(output);
  if (StandardStreamOf(&file) >= 0)
    return !fflush(stdout) && Adopt(dup(StandardStreamOf(&file)), output);
  output->stream = fopen(output->path, "w");
  return output->stream != NULL;
}

void OutputDiscard(Output *output)
{
  if (output->stream) (void)fclose(output->stream);
  if (*output->temporary) (void)unlink(output->temporary);
  output->stream = NULL;
  *output->temporary = '\0';
}

/* Takes the cause from errno. */
static PetscErrorCode RaiseUnless(bool succeeded, Output *output)
{
  Fault fault = {0};

  PetscFunctionBegin;
  if (!succeeded) {
    FaultSet(&fault, 0, "cannot write the file: %s", strerror(errno));
    OutputDiscard(output);
  }
  PetscCall(FaultRaise(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, output->path, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pipe is not opened for a trial: its reader would take the close for the end. */
static bool IsWritable(Output *trial)
{
  struct stat file;

  if (!IsWrittenDirectly(trial->path, &file)) return OpenTemporary(trial);
  errno = EISDIR;
  return !S_ISDIR(file.st_mode) && (StandardStreamOf(&file) >= 0 || !access(trial->path, W_OK));
}

PetscErrorCode OutputCheck(const char *path, size_t otherCount, const char *const others[])
{
  Output trial = {.path = path};
  Fault fault = {0};
  char other[PATH_MAX];

  PetscFunctionBegin;
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RaiseUnless(PetscGlobalRank || IsWritable(&trial), &trial));
  OutputDiscard(&trial);
  for (size_t i = 0; i < otherCount && *trial.target; i++)
    if (others[i] && Resolve(others[i], other) && !strcmp(other, trial.target))
      FaultSet(&fault, 0, "this output would overwrite '%s', which the run also uses", others[i]);
  PetscCall(FaultRaise(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, path, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OutputBegin(const char *path, Output *output)
{
  PetscFunctionBegin;
  *output = (Output){.path = path};
  PetscCall(RaiseUnless(PetscGlobalRank || Open(output), output));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Close(Output *output)
{
  FILE *stream = output->stream;
  const bool replaces = *output->temporary;

  if (ferror(stream)) {
    /* The errno of the failed write is long gone; a further write shows whether the cause lasts. */
    if (fputc('\n', stream) != EOF && !fflush(stream)) errno = EIO;
    return false;
  }
  if (fflush(stream) || (replaces && fsync(fileno(stream)))) return false;
  output->stream = NULL;
  return !fclose(stream) && (!replaces || !rename(output->temporary, output->target));
}

PetscErrorCode OutputCommit(Output *output)
{
  PetscFunctionBegin;
  PetscCall(RaiseUnless(PetscGlobalRank || Close(output), output));
  PetscFunctionReturn(PETSC_SUCCESS);
}
