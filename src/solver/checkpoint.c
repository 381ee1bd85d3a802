/* Each rank reads and writes its own rows of one file, a column at a time. */
#include "solver/checkpoint.h"
#include "base/writer.h"

#include <errno.h>
#include <fcntl.h>

/* Left to choose, it saves at most once a second, and for at most a twentieth of the time. */
static const double shortestPeriod = 1, periodPerSave = 20;

/* Between the vectors and the file. *sum is their checksum, on all ranks. */
static PetscErrorCode TransferVectors(BJDFile *file, bool writing, BJDBlock vectors, uint64_t *sum)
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
    const uint64_t offset = BJD_CHECKPOINT_HEADER_BYTES + position * sizeof(double);
    if (writing) {
      PetscCall(BJDBlockToUser(BJDColumns(vectors, j, j + 1), column));
      *sum += BJDCheckpointSum(column, words, position);
      BJDCheckpointSwap(column, words);
      BJDFileWrite(file, column, words * sizeof(double), offset);
    } else {
      BJDFileRead(file, column, words * sizeof(double), offset);
      BJDCheckpointSwap(column, words);
      *sum += BJDCheckpointSum(column, words, position);
      PetscCall(BJDBlockFromUser(column, BJDColumns(vectors, j, j + 1)));
    }
  }
  PetscCall(PetscFree(column));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_UINT64_T, MPI_SUM, space->context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Write(BJDCheckpoint *checkpoint, BJDSearch *search, BJDFile *outcome)
{
  BJDSpace *space = search->space;
  const BJDMethod *method = &search->method;
  /* What a restart would keep; the active columns are Ritz vectors, best first. */
  const PetscInt kept = PetscMax(method->keep + method->previous, method->blockSize) + 1;
  const PetscInt end = search->ritz ? PetscMin(search->size, search->locked + kept) : search->size;
  BJDCheckpointHeader header = checkpoint->header;
  unsigned char bytes[BJD_CHECKPOINT_HEADER_BYTES];
  BJDWriter writer;

  PetscFunctionBegin;
  header.columns = (uint64_t)(end - search->deflated);
  header.iteration = (uint64_t)search->iteration;
  header.stream = space->context->stream;
  header.probed = search->probe == BJD_PROBE_RUNNING && search->locked == search->lockedAtProbe
                      ? (uint64_t)(search->locked - search->deflated)
                      : 0;
  PetscCall(BJDWriterBegin(space->context->comm, checkpoint->path, BJD_WRITE_OFFSETS, &writer));
  const PetscErrorCode status = TransferVectors(
      &writer.file, true, BJDColumns(search->V, search->deflated, end), &header.vectorSum);
  if (status) BJDWriterDiscard(&writer);
  PetscCall(status);
  BJDCheckpointEncode(header, bytes);
  if (!space->context->rank) BJDFileWrite(&writer.file, bytes, sizeof bytes, 0);
  PetscCall(BJDWriterCommit(&writer));
  *outcome = writer.file;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointSave(BJDCheckpoint *checkpoint, BJDSearch *search, PetscBool last)
{
  BJDFile file = BJD_CLOSED_FILE;

  PetscFunctionBegin;
  if (!checkpoint->path) PetscFunctionReturn(PETSC_SUCCESS);
  const double start = MPI_Wtime();
  PetscBool due = (PetscBool)(last || start >= checkpoint->due);
  PetscCall(BJDAny(search->space->context, &due));
  if (!due) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Write(checkpoint, search, &file));
  const double end = MPI_Wtime();
  checkpoint->due =
      end + (checkpoint->interval > 0 ? checkpoint->interval
                                      : fmax(shortestPeriod, periodPerSave * (end - start)));
  if (file.error && (last || !checkpoint->warned))
    PetscCall(BJDNote(&search->warnings,
                      "The checkpoint of iteration %" PetscInt_FMT
                      " could not be written (%s); any earlier one is kept.",
                      search->iteration, file.cause));
  if (file.error) checkpoint->warned = PETSC_TRUE;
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
static PetscErrorCode Read(BJDCheckpoint *checkpoint, BJDSearch *search, BJDFile *file,
                           const char **fault)
{
  BJDSpace *space = search->space;
  struct {
    uint64_t size;
    unsigned char bytes[BJD_CHECKPOINT_HEADER_BYTES];
  } start = {0};
  BJDCheckpointHeader saved;
  BJDBlock room;
  uint64_t sum;

  PetscFunctionBegin;
  if (!space->context->rank) {
    start.size = BJDFileSize(file);
    BJDFileRead(file, start.bytes, PetscMin(start.size, sizeof start.bytes), 0);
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
  BJDFile file = BJD_CLOSED_FILE;

  PetscFunctionBegin;
  *checkpoint = (BJDCheckpoint){.path = checkpoint->path, .interval = checkpoint->interval};
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Identify(search, settings, &checkpoint->header));
  BJDFileOpen(&file, path, O_RDONLY);
  PetscBool exists = (PetscBool)(file.error != ENOENT);
  PetscCall(BJDAny(space->context, &exists));
  if (exists) {
    PetscCall(BJDFileShareError(space->context->comm, &file));
    const PetscErrorCode error =
        file.error ? PETSC_SUCCESS : Read(checkpoint, search, &file, &fault);
    BJDFileClose(&file);
    PetscCall(error);
    PetscCall(BJDFileShareError(space->context->comm, &file));
    PetscCheck(!file.error, space->context->comm, PETSC_ERR_FILE_READ,
               "Cannot read the checkpoint %s: %s", path, file.cause);
    PetscCheck(!fault, space->context->comm, PETSC_ERR_FILE_UNEXPECTED,
               "The checkpoint %s %s. Remove it, or name another file", path, fault);
  }
  /* A wrong folder should stop the job now; a disk that is full now may have room later. */
  PetscCall(BJDWriterTry(space->context->comm, path, BJD_WRITE_OFFSETS, &file));
  PetscCheck(!file.error || file.error == ENOSPC || file.error == EDQUOT, space->context->comm,
             PETSC_ERR_FILE_WRITE, "Cannot write the checkpoint %s: %s", path, file.cause);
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
