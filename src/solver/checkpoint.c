/* Each rank reads and writes its own rows of one file, a column at a time. */
#include "solver/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

/* Left to choose, it saves at most once a second, and for at most a twentieth of the time. */
static const double shortestInterval = 1, intervalPerSave = 20;

/* After a failure all calls on a file do nothing, so that the ranks stay in step. */
typedef struct {
  int descriptor;
  int error; /* the first errno */
} File;

static void Record(File *file, bool failed)
{
  if (failed && !file->error) file->error = errno;
}

static void Open(File *file, const char *path, int flags)
{
  if (file->error) return;
  /* Without O_NONBLOCK, a pipe given by mistake would hang here. */
  file->descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
  Record(file, file->descriptor < 0);
}

static void Close(File *file)
{
  if (file->descriptor >= 0) Record(file, close(file->descriptor) != 0);
  file->descriptor = -1;
}

static void Transfer(File *file, bool writing, void *data, size_t bytes, uint64_t offset)
{
  for (size_t done = 0; done < bytes && !file->error;) {
    char *at = (char *)data + done;
    const ssize_t count = writing
                              ? pwrite(file->descriptor, at, bytes - done, (off_t)(offset + done))
                              : pread(file->descriptor, at, bytes - done, (off_t)(offset + done));
    if (count > 0) done += (size_t)count;
    else if (!count) file->error = EIO;
    else Record(file, errno != EINTR);
  }
}

static PetscErrorCode ShareError(const BJDSpace *space, File *file)
{
  PetscFunctionBegin;
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, &file->error, 1, MPI_INT, MPI_MAX, space->context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between the vectors and the file. *sum is their checksum, on all ranks. */
static PetscErrorCode TransferVectors(File *file, bool writing, BJDBlock vectors, uint64_t *sum)
{
  BJDSpace *space = vectors.space;
  const size_t words = (size_t)space->userLayout->n * BJD_PARTS;
  PetscScalar *column;

  PetscFunctionBegin;
  *sum = 0;
  PetscCall(PetscCalloc1(space->userLayout->n + 1, &column));
  for (PetscInt j = 0; j < vectors.width; j++) {
    const uint64_t position = BJD_PARTS * ((uint64_t)j * (uint64_t)space->globalRows +
                                           (uint64_t)space->userLayout->rstart);
    if (writing) {
      PetscCall(BJDBlockToUser(BJDColumns(vectors, j, j + 1), column));
      *sum += BJDCheckpointSum(column, words, position);
      BJDCheckpointSwap(column, words);
    }
    Transfer(file, writing, column, words * sizeof(double),
             BJD_CHECKPOINT_HEADER_BYTES + position * sizeof(double));
    if (!writing) {
      BJDCheckpointSwap(column, words);
      *sum += BJDCheckpointSum(column, words, position);
      PetscCall(BJDBlockFromUser(column, BJDColumns(vectors, j, j + 1)));
    }
  }
  PetscCall(PetscFree(column));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_UINT64_T, MPI_SUM, space->context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new checkpoint is written under the name `partial`, and then renamed. */
typedef struct {
  char final[PATH_MAX], partial[PATH_MAX + 16];
} Names;

/* Creates the partial file on rank 0 and opens it on all others. A link keeps pointing to the
   checkpoint, and what a killed run has left is replaced. */
static PetscErrorCode BeginFile(const BJDSpace *space, const char *path, Names *names, File *file)
{
  PetscFunctionBegin;
  *file = (File){.descriptor = -1};
  if (!realpath(path, names->final))
    PetscCall(PetscStrncpy(names->final, path, sizeof names->final));
  (void)snprintf(names->partial, sizeof names->partial, "%s.partial", names->final);
  if (!space->context->rank) {
    struct stat former;
    Record(file, unlink(names->partial) && errno != ENOENT);
    Open(file, names->partial, O_WRONLY | O_CREAT | O_EXCL);
    /* Some file systems have no modes, which is no reason to fail. */
    if (!file->error && !stat(names->final, &former))
      (void)fchmod(file->descriptor, (former.st_mode & 0777) | S_IWUSR);
  }
  PetscCall(ShareError(space, file));
  if (space->context->rank) Open(file, names->partial, O_WRONLY);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without this a power cut may bring back the former checkpoint, so a failure does no harm. */
static void SyncFolder(char *path)
{
  File folder = {.descriptor = -1};

  Open(&folder, dirname(path), O_RDONLY | O_DIRECTORY);
  if (!folder.error) (void)fsync(folder.descriptor);
  Close(&folder);
}

static PetscErrorCode EndFile(const BJDSpace *space, Names *names, bool keep, File *file)
{
  PetscFunctionBegin;
  if (keep && !file->error) Record(file, fsync(file->descriptor) != 0);
  Close(file);
  PetscCall(ShareError(space, file));
  if (!space->context->rank) {
    if (keep && !file->error) Record(file, rename(names->partial, names->final) != 0);
    if (keep && !file->error) SyncFolder(names->final);
    else (void)unlink(names->partial);
  }
  PetscCall(ShareError(space, file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Write(BJDCheckpoint *checkpoint, BJDSearch *search, int *error)
{
  BJDSpace *space = search->space;
  const BJDMethod *method = &search->method;
  /* What a restart would keep; the active columns are Ritz vectors, best first. */
  const PetscInt kept = PetscMax(method->keep + method->previous, method->blockSize) + 1;
  const PetscInt end = search->ritz ? PetscMin(search->size, search->locked + kept) : search->size;
  BJDCheckpointHeader header = checkpoint->header;
  unsigned char bytes[BJD_CHECKPOINT_HEADER_BYTES];
  Names names;
  File file;

  PetscFunctionBegin;
  header.columns = (uint64_t)(end - search->deflated);
  header.iteration = (uint64_t)search->iteration;
  header.stream = space->context->stream;
  header.probed = search->probe == BJD_PROBE_RUNNING && search->locked == search->lockedAtProbe
                      ? (uint64_t)(search->locked - search->deflated)
                      : 0;
  PetscCall(BeginFile(space, checkpoint->path, &names, &file));
  PetscCall(TransferVectors(&file, true, BJDColumns(search->V, search->deflated, end),
                            &header.vectorSum));
  BJDCheckpointEncode(header, bytes);
  if (!space->context->rank) Transfer(&file, true, bytes, sizeof bytes, 0);
  PetscCall(EndFile(space, &names, true, &file));
  *error = file.error;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointSave(BJDCheckpoint *checkpoint, BJDSearch *search, PetscBool last)
{
  int error = 0;

  PetscFunctionBegin;
  if (!checkpoint->path) PetscFunctionReturn(PETSC_SUCCESS);
  const double start = MPI_Wtime();
  PetscBool due = (PetscBool)(last || start >= checkpoint->due);
  PetscCall(BJDAny(search->space->context, &due));
  if (!due) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Write(checkpoint, search, &error));
  const double end = MPI_Wtime();
  checkpoint->due =
      end + (checkpoint->interval > 0 ? checkpoint->interval
                                      : fmax(shortestInterval, intervalPerSave * (end - start)));
  if (error && (last || !checkpoint->warned))
    PetscCall(BJDNote(&search->warnings,
                      "The checkpoint of iteration %" PetscInt_FMT
                      " could not be written (%s); any earlier one is kept.",
                      search->iteration, strerror(error)));
  if (error) checkpoint->warned = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Identify(BJDSearch *search, const BJDSettings *settings,
                               BJDCheckpointHeader *header)
{
  const BJDProblem *problem = search->problem.whole ? search->problem.whole : &search->problem;
  const PetscScalar target = problem->asked == BJD_TARGET_MAGNITUDE ? settings->target : 0;

  PetscFunctionBegin;
  *header = (BJDCheckpointHeader){.parts = BJD_PARTS,
                                  .rows = (uint64_t)search->space->globalRows,
                                  .which = problem->asked,
                                  .target = {PetscRealPart(target), PetscImaginaryPart(target)}};
  PetscCall(BJDOperatorFingerprint(problem->A, &header->A));
  PetscCall(BJDOperatorFingerprint(problem->B, &header->B));
  PetscCall(BJDBlockFingerprint(BJDColumns(search->V, 0, search->deflated), &header->deflation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NULL, or how the saved problem differs from this one. */
static const char *Compare(const BJDProblem *problem, const BJDCheckpointHeader *own,
                           const BJDCheckpointHeader *saved)
{
  if (own->rows != saved->rows || !BJDFingerprintsMatch(&own->A, &saved->A, problem->A->nonzeros))
    return "belongs to another problem: the matrix differs";
  if (!BJDFingerprintsMatch(&own->B, &saved->B, problem->B ? problem->B->nonzeros : 0))
    return "belongs to another problem: the mass matrix differs";
  if (own->parts != saved->parts)
    return saved->parts == 2 ? "belongs to another problem: its scalars are complex"
                             : "belongs to another problem: its scalars are real";
  if (own->which != saved->which) return "belongs to another problem: -bjd_which differs";
  if (own->target[0] != saved->target[0] || own->target[1] != saved->target[1])
    return "belongs to another problem: -bjd_target differs";
  if (!BJDFingerprintsMatch(&own->deflation, &saved->deflation, 0))
    return "belongs to another problem: the deflated vectors differ";
  return NULL;
}

/* Rank 0 reads the header for all. *fault is NULL if the file suits this problem or is unreadable.
 */
static PetscErrorCode Read(BJDCheckpoint *checkpoint, BJDSearch *search, File *file,
                           const char **fault)
{
  BJDSpace *space = search->space;
  struct {
    uint64_t size;
    unsigned char bytes[BJD_CHECKPOINT_HEADER_BYTES];
  } start = {0};
  BJDCheckpointHeader saved;
  struct stat status;
  BJDBlock room;
  uint64_t sum;

  PetscFunctionBegin;
  if (!space->context->rank) {
    Record(file, fstat(file->descriptor, &status) != 0);
    if (!file->error && S_ISREG(status.st_mode)) start.size = (uint64_t)status.st_size;
    Transfer(file, false, start.bytes, PetscMin(start.size, sizeof start.bytes), 0);
  }
  PetscCallMPI(MPI_Bcast(&start, sizeof start, MPI_BYTE, 0, space->context->comm));
  *fault = BJDCheckpointDecode(start.bytes, start.size, &saved);
  if (!*fault) *fault = Compare(&search->problem, &checkpoint->header, &saved);
  if (*fault) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(BJDSearchReserve(search, (PetscInt)saved.columns, &room));
  PetscCall(TransferVectors(file, false, room, &sum));
  if (sum != saved.vectorSum) *fault = "is damaged: the checksum of its vectors is wrong";
  if (*fault) PetscFunctionReturn(PETSC_SUCCESS);
  if (room.width) PetscCall(BJDSearchAppend(search, room.width));
  search->iteration = checkpoint->resumedAt = (PetscInt)saved.iteration;
  space->context->stream = PetscMax(space->context->stream, (uint32_t)saved.stream);
  checkpoint->header.probed = saved.probed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointLoad(BJDCheckpoint *checkpoint, BJDSearch *search,
                                 const BJDSettings *settings)
{
  BJDSpace *space = search->space;
  const char *path = checkpoint->path, *fault = NULL;
  File file = {.descriptor = -1};
  Names names;

  PetscFunctionBegin;
  *checkpoint = (BJDCheckpoint){.path = checkpoint->path, .interval = checkpoint->interval};
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Identify(search, settings, &checkpoint->header));
  Open(&file, path, O_RDONLY);
  PetscBool exists = (PetscBool)(file.error != ENOENT);
  PetscCall(BJDAny(space->context, &exists));
  if (exists) {
    PetscCall(ShareError(space, &file));
    const PetscErrorCode error =
        file.error ? PETSC_SUCCESS : Read(checkpoint, search, &file, &fault);
    Close(&file);
    PetscCall(error);
    PetscCall(ShareError(space, &file));
    PetscCheck(!file.error, space->context->comm, PETSC_ERR_FILE_READ,
               "Cannot read the checkpoint %s: %s", path, strerror(file.error));
    PetscCheck(!fault, space->context->comm, PETSC_ERR_FILE_UNEXPECTED,
               "The checkpoint %s %s. Remove it, or name another file", path, fault);
  }
  /* A wrong folder should stop the job now; a disk that is full now may have room later. */
  PetscCall(BeginFile(space, path, &names, &file));
  PetscCall(EndFile(space, &names, false, &file));
  PetscCheck(!file.error || file.error == ENOSPC || file.error == EDQUOT, space->context->comm,
             PETSC_ERR_FILE_WRITE, "Cannot write the checkpoint %s: %s", path,
             strerror(file.error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointResume(const BJDCheckpoint *checkpoint, BJDSearch *search)
{
  PetscFunctionBegin;
  PetscCall(BJDNote(&search->choices,
                    "resumed from %" PetscInt_FMT " vectors of iteration %" PetscInt_FMT,
                    search->size - search->locked, search->iteration));
  search->keepAll = PETSC_TRUE;
  PetscCall(BJDSearchExtract(search));
  PetscCall(BJDSearchLock(search));
  /* The active columns of a probe stem from its random vectors, so it can go on. */
  if (!search->pending && search->size > search->locked &&
      (uint64_t)(search->locked - search->deflated) == checkpoint->header.probed) {
    search->probe = BJD_PROBE_RUNNING;
    search->lockedAtProbe = search->locked;
    PetscCall(BJDSearchMeasure(search));
  }
  if (search->pending || search->probe == BJD_PROBE_RUNNING) PetscCall(BJDSearchExpand(search));
  PetscFunctionReturn(PETSC_SUCCESS);
}
