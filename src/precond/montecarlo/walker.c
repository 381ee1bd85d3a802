/* Runs the random walks of one rank on its device, in batches of rows. */
#include "precond/montecarlo/montecarlo.h"

/* Bytes of one batch. */
static const double gpuTableBytes = 1e9, gpuResultBytes = 6e7, cpuResultBytes = 1e7;

PetscErrorCode BJDRowListReserve(BJDRowList *list, size_t rows, size_t entries)
{
  PetscFunctionBegin;
  if (list->count + rows >= list->rowRoom) {
    list->rowRoom = list->count + list->count / 2 + rows + 1;
    PetscCall(PetscRealloc(list->rowRoom * sizeof *list->lengths, &list->lengths));
  }
  if (list->entries + entries >= list->entryRoom) {
    list->entryRoom = list->entries + list->entries / 2 + entries + 1;
    PetscCall(PetscRealloc(list->entryRoom * sizeof *list->columns, &list->columns));
    PetscCall(PetscRealloc(list->entryRoom * sizeof *list->values, &list->values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDRowListDestroy(BJDRowList *list)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(list->lengths));
  PetscCall(PetscFree(list->columns));
  PetscCall(PetscFree(list->values));
  *list = (BJDRowList){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

double BJDLongestChain(double norm, double cutoff)
{
  /* One more than in exact arithmetic. */
  return norm > 0 ? floor(log(cutoff) / log(norm)) + 2 : 1;
}

static PetscErrorCode Allocate(BJDWalker *walker, size_t bytes, void *pointer)
{
  void **memory = &walker->owned[walker->ownedCount];

  PetscFunctionBegin;
  PetscCall(BJDKernel(walker->space->context, allocate, PetscMax(bytes, 1), false, memory));
  walker->ownedCount++;
  memcpy(pointer, memory, sizeof *memory);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A CPU reads the host's array in place. */
static PetscErrorCode Place(BJDWalker *walker, size_t bytes, const void *host, void *pointer)
{
  PetscFunctionBegin;
  memcpy(pointer, &host, sizeof host);
  if (!walker->space->context->kernels->onDevice) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Allocate(walker, bytes, pointer));
  PetscCall(BJDKernel(walker->space->context, copy, BJD_COPY_TO_BACKEND, bytes, host,
                      walker->owned[walker->ownedCount - 1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDWalk Describe(const BJDTransitions *t, BJDWalkPlan plan)
{
  /* The moduli in a row of the series add up to at most rowSum. */
  const double rowSum = 1 / (1 - t->norm), chains = (double)plan.chains;
  const double visits = 1 + chains * BJDLongestChain(t->norm, plan.cutoff);
  double keep = PetscMin(visits, (double)PetscMin(plan.keep, t->states));
  BJDWalk walk = {.states = (int32_t)t->states,
                  .parts = BJD_PARTS,
                  .seed = plan.seed,
                  .chains = plan.chains,
                  .unit = ldexp(1, 61 - ilogb(chains * rowSum)),
                  .cutoff = plan.cutoff,
                  .drop = plan.drop,
                  .slots = (size_t)t->states};

  if (plan.drop > 0) keep = PetscMin(keep, ceil(rowSum / plan.drop));
  walk.keep = (int32_t)PetscMax(keep, 1);
  if (2 * visits < (double)t->states) {
    walk.hashBits = ilogb(1.25 * visits) + 1;
    walk.slots = (size_t)1 << walk.hashBits;
  }
  return walk;
}

PetscErrorCode BJDWalkerCreate(BJDSpace *space, const BJDTransitions *t, BJDWalkPlan plan,
                               PetscInt mostRows, BJDWalker *walker)
{
  const bool onDevice = space->context->kernels->onDevice;
  const size_t moves = (size_t)t->offsets[t->states];
  BJDWalk *walk = &walker->walk;

  PetscFunctionBegin;
  *walker = (BJDWalker){.space = space, .transitions = t, .walk = Describe(t, plan)};
  const size_t rowBytes = (size_t)walk->keep * sizeof(BJDWalkEntry);
  const size_t slotBytes = sizeof(PetscScalar) + (walk->hashBits ? 2 * sizeof(int32_t) : 0);
  const double fitting =
      onDevice ? PetscMin(gpuResultBytes / (double)rowBytes,
                          gpuTableBytes / (double)(slotBytes * PetscMax(walk->slots, 1)))
               : PetscMax(cpuResultBytes / (double)rowBytes, 8.0 * space->context->threads);
  walker->batch = (PetscInt)PetscMax(1, PetscMin(fitting, (double)mostRows));
  const size_t batch = (size_t)walker->batch;
  const size_t slots = walk->slots * (onDevice ? batch : (size_t)space->context->threads);

  PetscCall(Place(walker, (size_t)(t->states + 1) * sizeof(int32_t), t->offsets, &walk->offsets));
  PetscCall(Place(walker, moves * sizeof(BJDTransition), t->moves, &walk->moves));
  PetscCall(Place(walker, moves * sizeof(PetscScalar), t->factors, &walk->factors));
  PetscCall(Allocate(walker, slots * BJD_PARTS * sizeof *walk->sums, &walk->sums));
  if (walk->hashBits) {
    PetscCall(Allocate(walker, slots * sizeof *walk->keys, &walk->keys));
    PetscCall(Allocate(walker, slots * sizeof *walk->claims, &walk->claims));
  }
  PetscCall(PetscMalloc2(batch, &walker->rows, batch * (size_t)walk->keep, &walker->entries));
  walk->rows = walker->rows;
  walk->entries = walker->entries;
  if (onDevice) {
    PetscCall(Allocate(walker, batch * sizeof(BJDWalkRow), &walk->rows));
    PetscCall(Allocate(walker, batch * rowBytes, &walk->entries));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDWalkerDestroy(BJDWalker *walker)
{
  PetscFunctionBegin;
  while (walker->ownedCount)
    PetscCall(
        BJDKernel(walker->space->context, release, false, walker->owned[--walker->ownedCount]));
  PetscCall(PetscFree2(walker->rows, walker->entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WalkOnGpu(BJDWalker *walker)
{
  BJDSpace *space = walker->space;
  const BJDWalk *walk = &walker->walk;
  const size_t count = (size_t)walk->rowCount, bytes = count * sizeof(BJDWalkRow);

  PetscFunctionBegin;
  PetscCall(BJDKernel(space->context, copy, BJD_COPY_TO_BACKEND, bytes, walker->rows, walk->rows));
  PetscCall(BJDCheckKernel(space->context, BJDWalkOnCuda(space->context->backend, walk)));
  PetscCall(BJDKernel(space->context, copy, BJD_COPY_TO_HOST, bytes, walk->rows, walker->rows));
  PetscCall(BJDKernel(space->context, copy, BJD_COPY_TO_HOST,
                      count * (size_t)walk->keep * sizeof(BJDWalkEntry), walk->entries,
                      walker->entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareColumns(const void *a, const void *b)
{
  return ((const BJDWalkEntry *)a)->column - ((const BJDWalkEntry *)b)->column;
}

/* From a row of the series to one of the inverse. */
static void StoreRow(const BJDTransitions *t, int32_t count, BJDWalkEntry entries[],
                     PetscInt columns[], PetscScalar values[])
{
  int32_t sorted = 1;

  while (sorted < count && entries[sorted - 1].column < entries[sorted].column) sorted++;
  if (sorted < count) qsort(entries, (size_t)count, sizeof *entries, CompareColumns);
  for (int32_t k = 0; k < count; k++) {
    const int32_t state = entries[k].column;
    columns[k] = t->numbers ? t->numbers[state] : state;
    values[k] = BJDScalarFromComplex(entries[k].re + I * entries[k].im) / t->diagonal[state];
  }
}

static PetscErrorCode StoreBatch(BJDWalker *walker, BJDRowList *list)
{
  const int32_t count = walker->walk.rowCount;
  size_t *starts;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count + 1, &starts));
  starts[0] = list->entries;
  for (int32_t i = 0; i < count; i++) {
    starts[i + 1] = starts[i] + (size_t)walker->rows[i].entries;
    walker->steps += (double)walker->rows[i].steps;
  }
  PetscCall(BJDRowListReserve(list, (size_t)count, starts[count] - list->entries));
#pragma omp parallel for num_threads(walker->space->context->threads)
  for (int32_t i = 0; i < count; i++) {
    list->lengths[list->count + (size_t)i] = walker->rows[i].entries;
    StoreRow(walker->transitions, walker->rows[i].entries,
             walker->entries + (size_t)i * (size_t)walker->walk.keep, list->columns + starts[i],
             list->values + starts[i]);
  }
  list->count += (size_t)count;
  list->entries = starts[count];
  PetscCall(PetscFree(starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDWalkerRun(BJDWalker *walker, PetscInt count, const PetscInt states[],
                            BJDRowList *list)
{
  const PetscInt *numbers = walker->transitions->numbers;
  BJDWalk *walk = &walker->walk;

  PetscFunctionBegin;
  for (PetscInt done = 0; done < count; done += walk->rowCount) {
    walk->rowCount = (int32_t)PetscMin(walker->batch, count - done);
    for (int32_t i = 0; i < walk->rowCount; i++) {
      const PetscInt state = states[done + i];
      walker->rows[i] =
          (BJDWalkRow){.number = numbers ? numbers[state] : state, .state = (int32_t)state};
    }
    if (walker->space->context->kernels->onDevice) PetscCall(WalkOnGpu(walker));
    else BJDWalkOnCpu(walk, walker->space->context->threads);
    PetscCall(StoreBatch(walker, list));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
