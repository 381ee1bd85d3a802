/* The walks of all ranks. They go in rounds of up to a second, in which each rank takes rows in
   proportion to its speed so far; that is how CPUs and GPUs share the work. */
#include "app/common/notice.h"
#include "app/common/progress.h"
#include "app/inverse/inverse.h"
#include "block/memory.h"

/* Nominal steps per second, until they have been measured. */
static const double coreRate = 1e8, gpuRate = 2e10;
static const double shortestRound = 0.1, longestRound = 1, secondsWorthANotice = 60;
static const double mostEntriesOfARound = 1 << 28;

/* What the ranks tell each other after a round. */
typedef struct {
  double rowsPerSecond, threads, gpus, entries;
} Pace;

typedef struct {
  InverseRun *run;
  BJDWalker walker;
  PetscInt count, done, *states;
  Pace *paces;
  int *rows, *entries, *starts; /* of each rank in this round */
  double freeBytes;
  bool noticed;
} Rounds;

static BJDWalkPlan PlanOf(const InverseRun *run)
{
  return (BJDWalkPlan){.chains = (PetscInt64)run->chains,
                       .cutoff = run->error,
                       .drop = run->dense ? 0 : run->drop,
                       .keep = run->matrix.rows,
                       .seed = (uint32_t)run->seed};
}

/* From a few chains of a few rows; the same on every rank. */
static PetscErrorCode SampleStepsPerRow(const Rounds *rounds, double *steps)
{
  enum { SAMPLE_ROWS = 32 };
  const InverseRun *run = rounds->run;
  const PetscInt count = PetscMin(rounds->count, SAMPLE_ROWS);
  const double affordable = 1e4 / BJDLongestChain(run->transitions.norm, run->error);
  PetscInt states[SAMPLE_ROWS];
  BJDWalkPlan plan = PlanOf(run);
  BJDRowList list = {0};
  BJDWalker walker;

  PetscFunctionBegin;
  plan.chains = (PetscInt64)PetscMin(run->chains, ceil(affordable));
  plan.keep = 1;
  for (PetscInt i = 0; i < count; i++) states[i] = rounds->states[i * (rounds->count / count)];
  PetscCall(BJDWalkerCreate(run->space, &run->transitions, plan, count, &walker));
  PetscCall(BJDWalkerRun(&walker, count, states, &list));
  *steps = run->chains * PetscMax(1, walker.steps / (double)(count * plan.chains));
  PetscCall(BJDWalkerDestroy(&walker));
  PetscCall(BJDRowListDestroy(&list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartOn(InverseRun *run, BJDDevice device)
{
  PetscLayout layout;

  PetscFunctionBegin;
  PetscCall(BJDSpaceDestroy(&run->space));
  PetscCall(BJDContextDestroy(&run->context));
  PetscCall(BJDContextCreate(run->distributed, device, &run->context));
  PetscCall(MatGetLayouts(run->distributed, &layout, NULL));
  PetscCall(BJDSpaceCreate(run->context, layout, &run->space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the CPU space of the sample for the devices that were asked for, or that pay off. */
static PetscErrorCode ChooseDevices(InverseRun *run, double steps)
{
  PetscFunctionBegin;
  if (run->device == BJD_DEVICE_AUTO) {
    double threads = run->context->threads;
    PetscCall(BJDReduce(run->context, &threads, 1, MPI_SUM));
    /* Starting CUDA takes about a second. */
    PetscBool stay = (PetscBool)(steps < coreRate * threads || !BJDKernelsCudaDeviceCount());
    PetscCall(BJDAny(run->context, &stay));
    run->device = stay                      ? BJD_DEVICE_CPU
                  : run->context->ranks > 1 ? BJD_DEVICE_HYBRID
                                            : BJD_DEVICE_CUDA;
  }
  if (run->device == BJD_DEVICE_CPU) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StartOn(run, run->device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SharePaces(Rounds *rounds, Pace *sum)
{
  const BJDSpace *space = rounds->run->space;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, rounds->paces,
                             sizeof(Pace) / sizeof(double), MPI_DOUBLE, space->context->comm));
  *sum = (Pace){0};
  for (int rank = 0; rank < space->context->ranks; rank++) {
    sum->rowsPerSecond += rounds->paces[rank].rowsPerSecond;
    sum->threads += rounds->paces[rank].threads;
    sum->gpus += rounds->paces[rank].gpus;
    sum->entries += rounds->paces[rank].entries;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *Duration(double seconds, char text[32])
{
  if (seconds < 95) (void)snprintf(text, 32, "%.2g seconds", seconds);
  else if (seconds < 7200) (void)snprintf(text, 32, "%.0f minutes", seconds / 60);
  else if (seconds < 172800) (void)snprintf(text, 32, "%.0f hours", seconds / 3600);
  else if (seconds < 730 * 86400) (void)snprintf(text, 32, "%.0f days", seconds / 86400);
  else (void)snprintf(text, 32, "%.3g years", seconds / (365 * 86400));
  return text;
}

/* entries is the expected count in all rows. */
static PetscErrorCode RequireMemory(const Rounds *rounds, double entries)
{
  const double size = (double)rounds->run->matrix.rows;
  const double bytes = entries * (sizeof(PetscScalar) + sizeof(PetscInt)) +
                       (rounds->run->dense ? 4 * size * size * sizeof(PetscScalar) : 0);

  PetscFunctionBegin;
  PetscCheck(bytes <= rounds->freeBytes, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "the inverse needs about %.3g GB of memory, and %.3g GB are free%s", 1e-9 * bytes,
             1e-9 * rounds->freeBytes, rounds->run->dense ? "" : "; use -drop or -rows");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ShowProgress(Rounds *rounds, Pace sum)
{
  const double left = (double)(rounds->count - rounds->done) / sum.rowsPerSecond;
  char text[32];

  if (left > secondsWorthANotice && !rounds->noticed) {
    PrintNotice("%.0f chains for each of %" PetscInt_FMT " rows will take about %s",
                rounds->run->chains, rounds->count, Duration(left, text));
    rounds->noticed = true;
  }
  ProgressShow("Walking: %" PetscInt_FMT " of %" PetscInt_FMT " rows, %s left", rounds->done,
               rounds->count, Duration(left, text));
}

/* Fills in the rows of each rank and where they start, and returns their sum. */
static int DealRows(Rounds *rounds, Pace sum)
{
  /* A short measurement is not trusted with a long round. */
  const double measured = (double)rounds->done / sum.rowsPerSecond;
  const double seconds = PetscMin(longestRound, PetscMax(measured, shortestRound));
  const double left = (double)(rounds->count - rounds->done);
  double total = PetscMax(seconds * sum.rowsPerSecond, 4 * sum.threads), before = 0;
  int start = 0;

  if (1.5 * total > left) total = left;
  total = ceil(PetscMin(total, mostEntriesOfARound / rounds->walker.walk.keep));
  for (int rank = 0; rank < rounds->run->context->ranks; rank++) {
    before += rounds->paces[rank].rowsPerSecond;
    rounds->starts[rank] = start;
    rounds->rows[rank] = (int)round(total * (before / sum.rowsPerSecond)) - start;
    start += rounds->rows[rank];
  }
  return start;
}

/* Rank 0 has its own rows in place already, from these positions on. */
static PetscErrorCode Collect(Rounds *rounds, size_t row, size_t entry)
{
  const BJDSpace *space = rounds->run->space;
  BJDRowList *C = &rounds->run->C;
  const int rank = space->context->rank, last = space->context->ranks - 1;
  const size_t rows = (size_t)rounds->starts[last] + (size_t)rounds->rows[last];
  int entries = 0;

  PetscFunctionBegin;
  for (int r = 0; r <= last; r++) entries += rounds->entries[r] = (int)rounds->paces[r].entries;
  if (!rank)
    PetscCall(BJDRowListReserve(C, row + rows - C->count, entry + (size_t)entries - C->entries));
  PetscCallMPI(MPI_Gatherv(rank ? C->lengths : MPI_IN_PLACE, rounds->rows[rank], MPIU_INT,
                           rank ? NULL : C->lengths + row, rounds->rows, rounds->starts, MPIU_INT,
                           0, space->context->comm));
  for (int r = 0; r < last; r++) rounds->starts[r + 1] = rounds->starts[r] + rounds->entries[r];
  PetscCallMPI(MPI_Gatherv(rank ? C->columns : MPI_IN_PLACE, rounds->entries[rank], MPIU_INT,
                           rank ? NULL : C->columns + entry, rounds->entries, rounds->starts,
                           MPIU_INT, 0, space->context->comm));
  PetscCallMPI(MPI_Gatherv(rank ? C->values : MPI_IN_PLACE, rounds->entries[rank], MPIU_SCALAR,
                           rank ? NULL : C->values + entry, rounds->entries, rounds->starts,
                           MPIU_SCALAR, 0, space->context->comm));
  C->count = rank ? 0 : row + rows;
  C->entries = rank ? 0 : entry + (size_t)entries;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WalkInRounds(Rounds *rounds, Pace sum)
{
  const int rank = rounds->run->context->rank;
  BJDRowList *C = &rounds->run->C;
  Pace *own = &rounds->paces[rank];

  PetscFunctionBegin;
  for (double entries = 0, ownRows = 0, ownSeconds = 0; rounds->done < rounds->count;) {
    ShowProgress(rounds, sum);
    const int total = DealRows(rounds, sum), rows = rounds->rows[rank];
    const size_t row = C->count, entry = C->entries;
    const double start = MPI_Wtime();
    PetscCall(BJDWalkerRun(&rounds->walker, rows,
                           rounds->states + rounds->done + rounds->starts[rank], C));
    ownRows += rows;
    ownSeconds += PetscMax(MPI_Wtime() - start, 1e-9);
    if (rows) own->rowsPerSecond = ownRows / ownSeconds;
    own->entries = (double)(C->entries - entry);
    PetscCall(SharePaces(rounds, &sum));
    rounds->done += total;
    entries += sum.entries;
    PetscCall(RequireMemory(rounds, entries * (double)rounds->count / (double)rounds->done));
    PetscCall(Collect(rounds, row, entry));
  }
  ProgressClear();
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RunWalks(InverseRun *run)
{
  Rounds rounds = {.run = run, .count = run->dense ? run->matrix.rows : run->rowCount};
  int ranks;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  double stepsPerRow = 0;
  char text[32];
  Pace sum;

  PetscFunctionBegin;
  PetscCall(PetscCalloc5(rounds.count, &rounds.states, ranks, &rounds.paces, ranks, &rounds.rows,
                         ranks, &rounds.entries, ranks, &rounds.starts));
  for (PetscInt i = 0; i < rounds.count; i++) rounds.states[i] = run->dense ? i : run->rows[i];
  PetscCall(StartOn(run, BJD_DEVICE_CPU));
  PetscCall(SampleStepsPerRow(&rounds, &stepsPerRow));
  PetscCall(ChooseDevices(run, stepsPerRow * (double)rounds.count));

  BJDSpace *space = run->space;
  const bool gpu = space->context->kernels->onDevice;
  rounds.paces[space->context->rank] =
      (Pace){.rowsPerSecond = (gpu ? gpuRate : coreRate * space->context->threads) / stepsPerRow,
             .threads = space->context->threads,
             .gpus = gpu};
  PetscCall(SharePaces(&rounds, &sum));
  run->gpus = (int)sum.gpus;
  const double expected = (double)rounds.count / sum.rowsPerSecond;
  PetscCheck(expected <= run->maxSeconds, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "%.3g chains for each row, with |A| = %.4g, would take about %s; raise -error or "
             "-max_seconds, or lower -chains or -max_norm",
             run->chains, run->transitions.norm, Duration(expected, text));
  BJDBudget budget;
  PetscCall(BJDBudgetMeasure(space->context, 0, &budget));
  rounds.freeBytes = budget.host * space->context->ranksOnNode; /* rank 0 alone holds the result */
  PetscCallMPI(MPI_Bcast(&rounds.freeBytes, 1, MPI_DOUBLE, 0, space->context->comm));
  PetscCall(RequireMemory(&rounds, 0));

  const double start = MPI_Wtime();
  PetscCall(BJDWalkerCreate(space, &run->transitions, PlanOf(run), rounds.count, &rounds.walker));
  PetscCall(WalkInRounds(&rounds, sum));
  run->walkSeconds = MPI_Wtime() - start;
  run->steps = rounds.walker.steps;
  PetscCall(BJDReduce(space->context, &run->steps, 1, MPI_SUM));
  PetscCall(BJDWalkerDestroy(&rounds.walker));
  PetscCall(PetscFree5(rounds.states, rounds.paces, rounds.rows, rounds.entries, rounds.starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}
