/* Each rank reads and writes its own rows of one file, a column at a time. */
#include "solver/drive/checkpoint.h"
#include "base/writer.h"

#include <errno.h>
#include <fcntl.h>

/* Between the vectors and the file. *sum is their checksum, on all ranks. */
static PetscErrorCode TransferVectors(const BJDProblem *problem, BJDFile *file, bool writing,
                                      BJDBlock vectors, uint64_t *sum)
{
  BJDSpace *space = vectors.space;
  const size_t words = (size_t)space->userLayout->n * BJD_PARTS;
  PetscScalar *column;
  BJDBlock copy;

  PetscFunctionBegin;
  *sum = 0;
  PetscCall(PetscCalloc1(space->userLayout->n + 1, &column));
  PetscCall(BJDBlockCreate(space, 1, PETSC_FALSE, &copy));
  for (PetscInt j = 0; j < vectors.width; j++) {
    const uint64_t position = BJD_PARTS * ((uint64_t)j * (uint64_t)space->globalRows +
                                           (uint64_t)space->userLayout->rstart);
    const uint64_t offset = BJD_CHECKPOINT_HEADER_BYTES + position * sizeof(double);
    const BJDBlock x = BJDColumns(vectors, j, j + 1);
    if (writing) {
      if (problem->parent) PetscCall(BJDBlockCopy(x, copy));
      PetscCall(BJDProblemLeave(problem, copy));
      PetscCall(BJDBlockToUser(problem->parent ? copy : x, column));
      *sum += BJDCheckpointSum(column, words, position);
      BJDCheckpointSwap(column, words);
      BJDFileWrite(file, column, words * sizeof(double), offset);
    } else {
      BJDFileRead(file, column, words * sizeof(double), offset);
      BJDCheckpointSwap(column, words);
      *sum += BJDCheckpointSum(column, words, position);
      PetscCall(BJDBlockFromUser(column, x));
      PetscCall(BJDProblemEnter(problem, x));
    }
  }
  PetscCall(BJDBlockDestroy(&copy));
  PetscCall(PetscFree(column));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_UINT64_T, MPI_SUM, space->context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Write(BJDCheckpoint *checkpoint, const BJDSearch *search, PetscBool probing,
                            BJDFile *outcome)
{
  const BJDSpace *space = search->problem->space;
  const BJDBasis *basis = &search->basis;
  const BJDPlan *plan = &search->plan;
  /* What a restart would keep; the active columns are Ritz vectors, best first. */
  const PetscInt kept = PetscMax(plan->restart.keep + plan->restart.previous, plan->blockSize) + 1;
  const PetscInt end =
      search->ritz.count ? PetscMin(basis->size, basis->fixed + kept) : basis->size;
  BJDCheckpointHeader header = checkpoint->header;
  unsigned char bytes[BJD_CHECKPOINT_HEADER_BYTES];
  BJDWriter writer;

  PetscFunctionBegin;
  header.columns = (uint64_t)(end - basis->found.deflated);
  header.iteration = (uint64_t)search->ritz.iteration;
  header.stream = space->context->stream;
  header.probed = probing ? (uint64_t)basis->found.count : 0;
  PetscCall(BJDWriterBegin(space->context->comm, checkpoint->settings->checkpoint,
                           BJD_WRITE_OFFSETS, &writer));
  const PetscErrorCode status =
      TransferVectors(search->problem, &writer.file, true,
                      BJDColumns(basis->V, basis->found.deflated, end), &header.vectorSum);
  if (status) BJDWriterDiscard(&writer);
  PetscCall(status);
  BJDCheckpointEncode(header, bytes);
  if (!space->context->rank) BJDFileWrite(&writer.file, bytes, sizeof bytes, 0);
  PetscCall(BJDWriterCommit(&writer));
  *outcome = writer.file;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointSave(BJDCheckpoint *checkpoint, const BJDSearch *search,
                                 PetscBool probing, PetscBool last, BJDNotes *warnings)
{
  BJDFile file = BJD_CLOSED_FILE;

  PetscFunctionBegin;
  if (!checkpoint->settings->checkpoint) PetscFunctionReturn(PETSC_SUCCESS);
  const double start = MPI_Wtime();
  PetscBool due = last || start >= checkpoint->due;
  PetscCall(BJDAny(search->problem->context, &due));
  if (!due) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Write(checkpoint, search, probing, &file));
  const double end = MPI_Wtime();
  const double period = checkpoint->settings->checkpointSeconds;
  checkpoint->due =
      end + (period > 0 ? period
                        : fmax(shortestCheckpointSeconds, secondsPerSavingSecond * (end - start)));
  if (file.error && (last || !checkpoint->warned))
    PetscCall(BJDNote(warnings,
                      "The checkpoint of iteration %" PetscInt_FMT
                      " could not be written (%s); any earlier one is kept.",
                      search->ritz.iteration, file.cause));
  if (file.error) checkpoint->warned = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Identify(const BJDBasis *basis, const BJDSettings *settings,
                               BJDCheckpointHeader *header)
{
  const BJDProblem *problem = BJDProblemRoot(basis->problem);
  const PetscScalar target = problem->asked == BJD_TARGET_MAGNITUDE ? settings->target : 0;

  PetscFunctionBegin;
  *header = (BJDCheckpointHeader){.parts = BJD_PARTS,
                                  .rows = (uint64_t)basis->V.space->globalRows,
                                  .which = problem->asked,
                                  .target = {PetscRealPart(target), PetscImaginaryPart(target)}};
  PetscCall(BJDOperatorFingerprint(problem->A, &header->A));
  PetscCall(BJDOperatorFingerprint(problem->B, &header->B));
  PetscCall(BJDBlockFingerprint(basis->found.Q, &header->deflation));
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
static PetscErrorCode Read(BJDCheckpoint *checkpoint, BJDBasis *basis, BJDFile *file,
                           const char **fault)
{
  BJDSpace *space = basis->V.space;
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
  if (!*fault) *fault = Compare(BJDProblemRoot(basis->problem), &checkpoint->header, &saved);
  if (*fault) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(BJDBasisReserve(basis, (PetscInt)saved.columns, &room));
  PetscCall(TransferVectors(basis->problem, file, false, room, &sum));
  if (sum != saved.vectorSum) *fault = "is damaged: the checksum of its vectors is wrong";
  if (*fault) PetscFunctionReturn(PETSC_SUCCESS);
  if (room.width) PetscCall(BJDBasisAppend(basis, room.width));
  checkpoint->resumedAt = (PetscInt)saved.iteration;
  space->context->stream = PetscMax(space->context->stream, (uint32_t)saved.stream);
  checkpoint->header.probed = saved.probed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointLoad(BJDCheckpoint *checkpoint, BJDBasis *basis,
                                 const BJDSettings *settings)
{
  BJDSpace *space = basis->V.space;
  const char *path = settings->checkpoint, *fault = NULL;
  BJDFile file = BJD_CLOSED_FILE;

  PetscFunctionBegin;
  *checkpoint = (BJDCheckpoint){.settings = settings};
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Identify(basis, settings, &checkpoint->header));
  BJDFileOpen(&file, path, O_RDONLY);
  PetscBool exists = file.error != ENOENT;
  PetscCall(BJDAny(space->context, &exists));
  if (exists) {
    PetscCall(BJDFileShareError(space->context->comm, &file));
    const PetscErrorCode error =
        file.error ? PETSC_SUCCESS : Read(checkpoint, basis, &file, &fault);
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
