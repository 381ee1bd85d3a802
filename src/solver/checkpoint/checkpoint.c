/* Each rank reads and writes its own rows of one file, a column at a time. */
#include "solver/checkpoint/checkpoint.h"
#include "base/writer.h"

#include <errno.h>
#include <fcntl.h>

static const double shortestCheckpointSeconds = 1, secondsPerSavingSecond = 20; /* trial */

/* Between the vectors and the file's next columns, which `passed` counts and sums on all ranks. */
static PetscErrorCode TransferVectors(const BJDProblem *problem, BJDFile *file, bool writing,
                                      BJDBlock vectors, BJDCheckpointHeader *passed)
{
  BJDSpace *space = problem->space;
  const size_t words = (size_t)space->userLayout->n * BJD_PARTS;
  PetscScalar *column;
  BJDBlock copy;
  uint64_t sum = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(space->userLayout->n + 1, &column));
  PetscCall(BJDBlockCreate(space, 1, PETSC_FALSE, &copy));
  for (PetscInt j = 0; j < vectors.width; j++) {
    const uint64_t position = BJD_PARTS * (passed->columns++ * (uint64_t)space->globalRows +
                                           (uint64_t)space->userLayout->rstart);
    const uint64_t offset = BJD_CHECKPOINT_HEADER_BYTES + position * sizeof(double);
    const BJDBlock x = BJDColumns(vectors, j, j + 1);
    if (writing) {
      if (problem->parent) PetscCall(BJDBlockCopy(x, copy));
      PetscCall(BJDProblemLeave(problem, copy));
      PetscCall(BJDBlockToUser(problem->parent ? copy : x, column));
      sum += BJDCheckpointSum(column, words, position);
      BJDCheckpointSwap(column, words);
      BJDFileWrite(file, column, words * sizeof(double), offset);
    } else {
      BJDFileRead(file, column, words * sizeof(double), offset);
      BJDCheckpointSwap(column, words);
      sum += BJDCheckpointSum(column, words, position);
      PetscCall(BJDBlockFromUser(column, x));
      PetscCall(BJDProblemEnter(problem, x));
    }
  }
  PetscCall(BJDBlockDestroy(&copy));
  PetscCall(PetscFree(column));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, space->context->comm));
  passed->vectorSum += sum;
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { OWN, HELD, OF_PROBE, PARTS };

/* The vectors to save, in the file's order. */
static void ChooseVectors(const BJDCheckpoint *checkpoint, const BJDSearch *search,
                          PetscBool probing, BJDBlock parts[PARTS])
{
  const BJDBasis *basis = &search->basis;
  const BJDPlan *plan = &search->plan;
  const PetscInt first = basis->found.deflated, rows = basis->V.space->globalRows;
  const PetscInt superseded = checkpoint->intact - checkpoint->firstHeld;
  const PetscBool whole = BJDBasisRoom(basis) <= 0;
  /* What a restart would keep; the active columns are Ritz vectors, best first. */
  const PetscInt kept = PetscMax(plan->restart.keep + plan->restart.previous, plan->blockSize) + 1;
  const PetscInt end =
      search->ritz.count && !whole ? PetscMin(basis->size, basis->fixed + kept) : basis->size;
  const PetscInt held = whole ? 0 : PetscMax(checkpoint->held.width - superseded, 0);
  /* The held vectors take the place of the active ones beyond the intact, or each run would add. */
  const PetscInt ownEnd =
      probing ? basis->fixed
      : held  ? PetscClipInterval(first + checkpoint->intact, basis->fixed, basis->size)
              : end;

  parts[OWN] = BJDColumns(basis->V, first, ownEnd);
  parts[HELD] =
      BJDColumns(checkpoint->held, superseded, superseded + PetscMin(held, rows - ownEnd));
  const PetscBool fits = end + parts[HELD].width <= rows;
  parts[OF_PROBE] = BJDColumns(basis->V, basis->fixed, probing && fits ? end : basis->fixed);
}

static PetscErrorCode Write(BJDCheckpoint *checkpoint, const BJDSearch *search, PetscInt count,
                            const BJDBlock parts[], PetscInt leading)
{
  const BJDSpace *space = search->problem->space;
  BJDCheckpointHeader header = checkpoint->header;
  unsigned char bytes[BJD_CHECKPOINT_HEADER_BYTES];
  PetscErrorCode status = PETSC_SUCCESS;
  BJDWriter writer;

  PetscFunctionBegin;
  header.iteration = (uint64_t)PetscMax(search->ritz.iteration, checkpoint->resumedAt);
  header.stream = space->context->stream;
  header.probed = (uint64_t)leading;
  PetscCall(BJDWriterBegin(space->context->comm, checkpoint->settings->checkpoint,
                           BJD_WRITE_OFFSETS, &writer));
  for (PetscInt k = 0; k < count && !status; k++) {
    const PetscInt width = PetscMin(parts[k].width, space->globalRows - (PetscInt)header.columns);
    status = TransferVectors(search->problem, &writer.file, true, BJDColumns(parts[k], 0, width),
                             &header);
  }
  if (status) BJDWriterDiscard(&writer);
  PetscCall(status);
  BJDCheckpointEncode(header, bytes);
  if (!space->context->rank) BJDFileWrite(&writer.file, bytes, sizeof bytes, 0);
  PetscCall(BJDWriterCommit(&writer));
  checkpoint->outcome = writer.file;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointHold(BJDCheckpoint *checkpoint, const BJDBasis *basis)
{
  const BJDBlock active = BJDBasisActive(basis, basis->V);

  PetscFunctionBegin;
  if (!active.width) PetscFunctionReturn(PETSC_SUCCESS);
  checkpoint->firstHeld = basis->found.count;
  checkpoint->intact = basis->found.count + active.width;
  PetscCall(BJDBlockCreate(active.space, active.width, PETSC_FALSE, &checkpoint->held));
  PetscCall(BJDBlockCopy(active, checkpoint->held));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A restart drops the last Ritz vectors, and a probe all the active ones. */
static PetscErrorCode FollowSearch(BJDCheckpoint *checkpoint, const BJDSearch *search,
                                   const BJDProbe *probe)
{
  const BJDBasis *basis = &search->basis;
  const PetscInt active = probe->stage != BJD_PROBE_WAITING ? 0
                          : search->ritz.count              ? search->ritz.count
                                                            : basis->size - basis->fixed;

  PetscFunctionBegin;
  checkpoint->intact =
      PetscClipInterval(basis->found.count + active, checkpoint->firstHeld, checkpoint->intact);
  if (basis->found.count >= checkpoint->firstHeld + checkpoint->held.width)
    PetscCall(BJDCheckpointReset(checkpoint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointIsDue(const BJDCheckpoint *checkpoint, BJDContext *context,
                                  PetscBool last, PetscBool *due)
{
  *due = checkpoint->settings->checkpoint && (last || MPI_Wtime() >= checkpoint->due);
  return checkpoint->settings->checkpoint ? BJDAny(context, due) : PETSC_SUCCESS;
}

PetscErrorCode BJDCheckpointWrite(BJDCheckpoint *checkpoint, const BJDSearch *search,
                                  PetscInt count, const BJDBlock parts[], PetscInt leading,
                                  PetscBool last, BJDNotes *warnings)
{
  const BJDFile *file = &checkpoint->outcome;
  const double start = MPI_Wtime();

  PetscFunctionBegin;
  PetscCall(Write(checkpoint, search, count, parts, leading));
  const double end = MPI_Wtime();
  const double period = checkpoint->settings->checkpointSeconds;
  checkpoint->due =
      end + (period > 0 ? period
                        : fmax(shortestCheckpointSeconds, secondsPerSavingSecond * (end - start)));
  if (file->error && (last || !checkpoint->warned))
    PetscCall(BJDNote(warnings,
                      "The checkpoint of iteration %" PetscInt_FMT
                      " could not be written (%s); any earlier one is kept.",
                      search->ritz.iteration, file->cause));
  if (file->error) checkpoint->warned = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointSave(BJDCheckpoint *checkpoint, const BJDSearch *search,
                                 const BJDProbe *probe, PetscBool last, BJDNotes *warnings)
{
  BJDBlock parts[PARTS];
  PetscBool due;

  PetscFunctionBegin;
  if (checkpoint->settings->checkpoint) PetscCall(FollowSearch(checkpoint, search, probe));
  PetscCall(BJDCheckpointIsDue(checkpoint, search->problem->context, last, &due));
  if (!due) PetscFunctionReturn(PETSC_SUCCESS);
  ChooseVectors(checkpoint, search, BJDProbeIsRunning(probe, search), parts);
  PetscCall(BJDCheckpointWrite(checkpoint, search, PARTS, parts,
                               parts[OF_PROBE].width ? parts[OWN].width + parts[HELD].width : 0,
                               last, warnings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Identify(const BJDProblem *problem, BJDBlock deflated,
                               const BJDSettings *settings, BJDCheckpointHeader *header)
{
  const PetscScalar target = problem->asked == BJD_TARGET_MAGNITUDE ? settings->target : 0;

  PetscFunctionBegin;
  *header = (BJDCheckpointHeader){.parts = BJD_PARTS,
                                  .rows = (uint64_t)problem->space->globalRows,
                                  .which = problem->asked,
                                  .target = {PetscRealPart(target), PetscImaginaryPart(target)}};
  if (settings->hasInterval) header->which = BJD_CHECKPOINT_INTERVAL;
  if (settings->hasInterval) PetscCall(PetscArraycpy(header->target, settings->interval, 2));
  PetscCall(BJDOperatorFingerprint(problem->A, &header->A));
  PetscCall(BJDOperatorFingerprint(problem->B, &header->B));
  PetscCall(BJDBlockFingerprint(deflated, &header->deflation));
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
  if (!BJDFingerprintsMatch(&own->deflation, &saved->deflation, 0))
    return "belongs to another problem: the deflated vectors differ";
  return NULL;
}

/* A question that differs is easy to ask again, above all where the default end has changed. */
static const char *CompareQuestions(const BJDCheckpointHeader *own,
                                    const BJDCheckpointHeader *saved, char text[BJD_NOTE_LENGTH])
{
  static const char *const words[] = {BJD_WHICH_WORDS};
  char target[80] = "";

  if (own->which == saved->which && own->target[0] == saved->target[0] &&
      own->target[1] == saved->target[1])
    return NULL;
  if (saved->which == BJD_CHECKPOINT_INTERVAL) {
    (void)snprintf(text, BJD_NOTE_LENGTH,
                   "is for other eigenvalues: -bjd_interval %.17g,%.17g resumes it",
                   saved->target[0], saved->target[1]);
    return text;
  }
  if (saved->which == BJD_TARGET_MAGNITUDE)
    (void)snprintf(target, sizeof target,
                   saved->target[1] != 0 ? " -bjd_target %.17g%+.17gi" : " -bjd_target %.17g",
                   saved->target[0], saved->target[1]);
  (void)snprintf(text, BJD_NOTE_LENGTH, "is for other eigenvalues: -bjd_which %s%s resumes it",
                 words[saved->which], target);
  return text;
}

/* Rank 0 reads the header for all. *fault is NULL if the file suits this problem or is unreadable.
 */
static PetscErrorCode Read(BJDCheckpoint *checkpoint, const BJDProblem *problem, BJDFile *file,
                           char text[BJD_NOTE_LENGTH], const char **fault)
{
  BJDSpace *space = problem->space;
  struct {
    uint64_t size;
    unsigned char bytes[BJD_CHECKPOINT_HEADER_BYTES];
  } start = {0};
  BJDCheckpointHeader saved, passed = {0};

  PetscFunctionBegin;
  if (!space->context->rank) {
    start.size = BJDFileSize(file);
    BJDFileRead(file, start.bytes, PetscMin(start.size, sizeof start.bytes), 0);
  }
  PetscCallMPI(MPI_Bcast(&start, sizeof start, MPI_BYTE, 0, space->context->comm));
  *fault = BJDCheckpointDecode(start.bytes, start.size, &saved);
  if (!*fault) *fault = Compare(BJDProblemRoot(problem), &checkpoint->header, &saved);
  if (!*fault) *fault = CompareQuestions(&checkpoint->header, &saved, text);
  if (*fault) PetscFunctionReturn(PETSC_SUCCESS);

  const PetscBool interval = saved.which == BJD_CHECKPOINT_INTERVAL;
  const PetscInt ofProbe = saved.probed && !interval ? (PetscInt)(saved.columns - saved.probed) : 0;
  /* Those of version 2 may rest on a heuristic, so they only start the search. */
  if (interval && saved.version > 2) checkpoint->settled = (PetscInt)saved.probed;
  PetscCall(
      BJDBlockCreate(space, (PetscInt)saved.columns - ofProbe, PETSC_FALSE, &checkpoint->loaded));
  if (ofProbe) PetscCall(BJDBlockCreate(space, ofProbe, PETSC_FALSE, &checkpoint->ofProbe));
  PetscCall(TransferVectors(problem, file, false, checkpoint->loaded, &passed));
  PetscCall(TransferVectors(problem, file, false, checkpoint->ofProbe, &passed));
  if (passed.vectorSum != saved.vectorSum)
    *fault = "is damaged: the checksum of its vectors is wrong";
  if (*fault) PetscFunctionReturn(PETSC_SUCCESS);
  checkpoint->resumedAt = (PetscInt)saved.iteration;
  space->context->stream = PetscMax(space->context->stream, (uint32_t)saved.stream);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointLoad(BJDCheckpoint *checkpoint, const BJDProblem *problem,
                                 BJDBlock deflated, const BJDSettings *settings)
{
  BJDSpace *space = problem->space;
  const char *path = settings->checkpoint, *fault = NULL;
  BJDFile file = BJD_CLOSED_FILE;
  char text[BJD_NOTE_LENGTH];

  PetscFunctionBegin;
  *checkpoint = (BJDCheckpoint){.settings = settings};
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Identify(BJDProblemRoot(problem), deflated, settings, &checkpoint->header));
  BJDFileOpen(&file, path, O_RDONLY);
  PetscBool exists = file.error != ENOENT;
  PetscCall(BJDAny(space->context, &exists));
  if (exists) {
    PetscCall(BJDFileShareError(space->context->comm, &file));
    const PetscErrorCode error =
        file.error ? PETSC_SUCCESS : Read(checkpoint, problem, &file, text, &fault);
    BJDFileClose(&file);
    PetscCall(error);
    PetscCall(BJDFileShareError(space->context->comm, &file));
    PetscCheck(!file.error, space->context->comm, PETSC_ERR_FILE_READ,
               "Cannot read the checkpoint %s: %s%s", path, file.cause,
               file.error == ENOENT ? "; all nodes must share its folder" : "");
    PetscCheck(!fault, space->context->comm, PETSC_ERR_FILE_UNEXPECTED,
               "The checkpoint %s %s. To start afresh, remove it or name another file", path,
               fault);
  }
  /* A wrong folder should stop the job now; a disk that is full now may have room later. */
  PetscCall(BJDWriterTry(space->context->comm, path, BJD_WRITE_OFFSETS, &file));
  PetscCheck(!file.error || file.error == ENOSPC || file.error == EDQUOT, space->context->comm,
             PETSC_ERR_FILE_WRITE, "Cannot write the checkpoint %s: %s", path, file.cause);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckpointReset(BJDCheckpoint *checkpoint)
{
  PetscCall(BJDBlockDestroy(&checkpoint->loaded));
  PetscCall(BJDBlockDestroy(&checkpoint->ofProbe));
  return BJDBlockDestroy(&checkpoint->held);
}
