#include "matrix/input.h"
#include "base/file.h"
#include <fcntl.h>
#include <sys/stat.h>

static bool IsRegularFile(const char *path)
{
  struct stat status;
  return !stat(path, &status) && S_ISREG(status.st_mode);
}

bool FileIsComplex(const char *path)
{
  Source source;
  Fault leftToReader = {0};

  if (!IsRegularFile(path)) return false;
  const bool isComplex = SourceOpen(path, &source, &leftToReader) && HoldsComplexValues(&source);
  SourceClose(&source);
  return isComplex;
}

PetscErrorCode InputRaiseFault(const Input *input)
{
  PetscFunctionBegin;
  PetscCall(FaultRaise(input->comm, PETSC_ERR_FILE_UNEXPECTED, input->path, &input->fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  struct stat status;
  char boot[36]; /* tells one running kernel from another */
} Identity;

static bool Identify(int fd, Identity *identity)
{
  BJDFile boot = BJD_CLOSED_FILE;

  BJDFileOpen(&boot, "/proc/sys/kernel/random/boot_id", O_RDONLY);
  BJDFileRead(&boot, identity->boot, sizeof identity->boot, 0);
  BJDFileClose(&boot);
  return !fstat(fd, &identity->status);
}

static bool IsSameTime(struct timespec a, struct timespec b)
{
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* Each kernel numbers the devices in its own way. No copy keeps the time of the inode's change. */
static bool IsSameFile(const Identity *a, const Identity *b)
{
  const struct stat *x = &a->status, *y = &b->status;

  if (!memcmp(a->boot, b->boot, sizeof a->boot) && x->st_dev != y->st_dev) return false;
  return x->st_ino == y->st_ino && x->st_size == y->st_size && IsSameTime(x->st_mtim, y->st_mtim) &&
         IsSameTime(x->st_ctim, y->st_ctim);
}

/* The ranks read for themselves only if all see the very file of rank 0: a copy may be stale. */
static PetscErrorCode Share(Input *input)
{
  Identity own = {0};

  PetscFunctionBegin;
  if (input->rank && IsRegularFile(input->path))
    input->source.fd = open(input->path, O_RDONLY | O_CLOEXEC);
  const bool opened = Identify(input->source.fd, &own);
  Identity first = own;
  PetscCallMPI(MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, input->comm));
  input->shared = opened && IsSameFile(&own, &first);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &input->shared, 1, MPI_C_BOOL, MPI_LAND, input->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InputOpen(MPI_Comm comm, const char *path, BareText bare, Input *input)
{
  Source *source = &input->source;

  PetscFunctionBegin;
  *input = (Input){.comm = MPI_COMM_NULL, .path = path, .source.fd = -1};
  PetscCall(PetscCommDuplicate(comm, &input->comm, &input->tag));
  PetscCallMPI(MPI_Comm_rank(comm, &input->rank));
  PetscCallMPI(MPI_Comm_size(comm, &input->size));
  if (!input->rank) (void)SourceOpen(path, source, &input->fault);
  PetscCall(FaultRaise(input->comm, PETSC_ERR_FILE_OPEN, path, &input->fault));
  if (!input->rank) (void)ParseFileHeader(source, bare, &input->header, &input->fault);
  PetscCall(InputRaiseFault(input));
  PetscCallMPI(MPI_Bcast(&input->header, sizeof input->header, MPI_BYTE, 0, input->comm));
  PetscCallMPI(MPI_Bcast(&source->plain, 1, MPI_C_BOOL, 0, input->comm));
  PetscCallMPI(MPI_Bcast(&source->size, 1, MPI_INT64_T, 0, input->comm));

  /* Ranks find their lines by the line end before them, which bare text may lack. */
  if (source->plain && !input->header.bare && !input->header.triplets) PetscCall(Share(input));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InputClose(Input *input)
{
  PetscFunctionBegin;
  SourceClose(&input->source);
  PetscCall(PetscCommDestroy(&input->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Passes one rank's range from rank 0 to that rank, a piece at a time. */
static PetscErrorCode RelayRange(Input *input, PetscMPIInt rank, int64_t offset, size_t length,
                                 char *bytes)
{
  int64_t range[2] = {offset, (int64_t)length};

  PetscFunctionBegin;
  if (input->rank) PetscCallMPI(MPI_Send(range, 2, MPI_INT64_T, 0, input->tag, input->comm));
  else
    PetscCallMPI(MPI_Recv(range, 2, MPI_INT64_T, rank, input->tag, input->comm, MPI_STATUS_IGNORE));
  for (int64_t done = 0; done < range[1]; done += PIECE_BYTES) {
    const int count = (int)PetscMin(range[1] - done, PIECE_BYTES);
    if (input->rank) {
      PetscCallMPI(
          MPI_Recv(bytes + done, count, MPI_BYTE, 0, input->tag, input->comm, MPI_STATUS_IGNORE));
    } else {
      char *piece = input->source.buffer;
      (void)ReadFileRange(input->source.fd, range[0] + done, (size_t)count, piece, &input->fault);
      PetscCallMPI(MPI_Send(piece, count, MPI_BYTE, rank, input->tag, input->comm));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InputReadRange(Input *input, int64_t offset, size_t length, void *bytes)
{
  PetscFunctionBegin;
  if (input->shared || !input->rank)
    (void)ReadFileRange(input->source.fd, offset, length, bytes, &input->fault);
  for (PetscMPIInt rank = 1; rank < input->size && !input->shared; rank++)
    if (!input->rank || input->rank == rank)
      PetscCall(RelayRange(input, rank, offset, length, bytes));
  PetscCall(InputRaiseFault(input));
  PetscFunctionReturn(PETSC_SUCCESS);
}
