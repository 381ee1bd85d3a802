/* A Cholesky factor that the kernels solve with, a panel at a time and on their device. Each rank
   eliminates its inner rows, and all of them factor the interface that is left. */
#include "precond/factor_method.h"
#include "precond/substructure.h"

#ifdef BJD_HAVE_CHOLMOD
enum { LOCAL, INTERFACE, STAGES };

typedef struct {
  BJDSubstructure parts;
  BJDSupernodal factors[STAGES];

  /* In the back end, while the factor is computed. `work` has the inner rows and then the
     interface, in their order of elimination. */
  BJDTriangle *triangles[STAGES];
  double *work, *ownership;  /* the latter is 1 on this rank's rows of the interface, and else 0 */
  int32_t *sources, *places; /* of each row of work among this rank's, and the other way */
  double *staging;           /* on the host, for the interface */
} Cholesky;

static PetscErrorCode Release(BJDFactor *factor)
{
  Cholesky *own = factor->data;
  void *const arrays[] = {own->work, own->ownership, own->sources, own->places};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++)
    if (arrays[k]) PetscCall(BJDKernel(factor->space->context, release, false, arrays[k]));
  for (int k = 0; k < STAGES; k++) {
    if (own->triangles[k])
      PetscCall(BJDKernel(factor->space->context, destroyTriangle, own->triangles[k]));
    PetscCall(BJDSupernodalRelease(&own->factors[k]));
  }
  PetscCall(PetscFree(own->staging));
  *own = (Cholesky){.parts = own->parts, .factors = {own->factors[0], own->factors[1]}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(BJDFactor *factor)
{
  Cholesky *own = factor->data;

  PetscFunctionBegin;
  PetscCall(Release(factor));
  for (int k = 0; k < STAGES; k++) PetscCall(BJDSupernodalDestroy(&own->factors[k]));
  PetscCall(BJDArenaRewind(&own->parts.arena, NULL));
  PetscCall(PetscFree(factor->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetCost(BJDFactor *factor)
{
  const Cholesky *own = factor->data;
  const BJDSupernodal *f = own->factors;
  BJDContext *context = factor->space->context;
  const double entries = f[LOCAL].entries + f[INTERFACE].entries;
  const double rows = (double)own->parts.inner + own->parts.interface;
  const double cores = pow(context->threads, factorScaling);
  const double bytes = f[LOCAL].bytes + f[INTERFACE].bytes + workBytesPerRow * rows;
  double cost[] = {BJDFactorSeconds((f[LOCAL].flops + f[INTERFACE].flops) / supernodalFlops,
                                    entries, rows, cores),
                   BJDSweepSeconds(context->kernels->onDevice, entries, rows, cores), bytes,
                   context->kernels->onDevice ? bytes : 0};

  PetscFunctionBegin;
  PetscCall(BJDReduce(context, cost, PETSC_STATIC_ARRAY_LENGTH(cost), MPI_MAX));
  factor->cost = (BJDFactorCost){cost[0], cost[1], cost[2], cost[3]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A large interface means many ranks, which a distributed factor serves better, or a poor order.
   Then a few ranks may each hold all. */
static PetscErrorCode Analyze(BJDFactor *factor, PetscBool *accepted)
{
  BJDContext *context = factor->space->context;
  BJDEntryList lists[STAGES];
  Cholesky *own;

  PetscFunctionBegin;
  *accepted = factor->definite;
  if (!*accepted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&own));
  factor->data = own;
  PetscCall(BJDSubstructureCreate(context, factor->matrix, PETSC_FALSE, &own->parts));
  if (own->parts.complementEntries > fmin(interfaceShare * factor->nonzeros, INT32_MAX / 2.0)) {
    *accepted = factor->nonzeros * context->ranks <= mostReplicatedNonzeros;
    if (!*accepted) PetscFunctionReturn(Destroy(factor));
    PetscCall(BJDSubstructureCreate(context, factor->matrix, PETSC_TRUE, &own->parts));
  }
  PetscCall(
      BJDSubstructureSplit(context, &own->parts, factor->matrix, &lists[INTERFACE], &lists[LOCAL]));
  PetscCall(
      BJDSupernodalAnalyze(lists[LOCAL], own->parts.inner, context->threads, &own->factors[LOCAL]));
  PetscBool failed = isinf(own->factors[LOCAL].bytes) != 0;
  PetscCall(BJDAny(context, &failed));
  if (!failed) {
    /* All ranks must find one order, whatever their threads. */
    PetscCall(
        BJDSubstructureCondense(context, &own->parts, &own->factors[LOCAL], &lists[INTERFACE]));
    PetscCall(BJDSupernodalAnalyze(lists[INTERFACE], own->parts.interface,
                                   context->totalThreads / context->ranks,
                                   &own->factors[INTERFACE]));
  }
  for (int k = 0; k < STAGES; k++) PetscCall(PetscFree(lists[k].entries));
  PetscCall(SetCost(factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int Upload(const BJDContext *context, size_t bytes, const void *host, void *pointer)
{
  void **memory = pointer;
  return context->kernels->allocate(context->backend, bytes, false, memory) ||
         (bytes &&
          context->kernels->copy(context->backend, BJD_COPY_TO_BACKEND, bytes, host, *memory));
}

/* Hands the factors to the kernels, which fails if they lack the memory. */
static PetscErrorCode Place(BJDFactor *factor, PetscBool *failed)
{
  Cholesky *own = factor->data;
  const BJDSubstructure *parts = &own->parts;
  const BJDContext *context = factor->space->context;
  const int32_t inner = parts->inner, rows = inner + parts->interface;
  int32_t *steps, *sources, *places, *borderSteps, spareRows = 0;
  double *ownership;

  PetscFunctionBegin;
  PetscCall(PetscCalloc5(rows, &steps, rows, &sources, factor->space->rows, &places, parts->border,
                         &borderSteps, parts->interface, &ownership));
  for (int32_t k = 0; k < inner; k++) steps[own->factors[LOCAL].order[k]] = k;
  for (int32_t k = inner; k < rows; k++)
    steps[inner + own->factors[INTERFACE].order[k - inner]] = k;
  for (int32_t k = 0; k < parts->border; k++)
    borderSteps[k] = steps[inner + parts->borderRows[k]] - inner;
  for (int32_t i = 0; i < factor->space->rows; i++) {
    sources[places[i] = steps[parts->numbers[i]]] = i;
    if (places[i] >= inner) ownership[places[i] - inner] = 1;
  }
  PetscCall(BJDSupernodalExport(&own->factors[LOCAL], rows, borderSteps));
  PetscCall(BJDSupernodalExport(&own->factors[INTERFACE], parts->interface, NULL));
  for (int k = 0; k < STAGES && !*failed; k++) {
    int32_t spare = 0;
    *failed = own->factors[k].inner &&
              context->kernels->createTriangle(context->backend, &own->factors[k].columns, &spare,
                                               &own->triangles[k]);
    spareRows = PetscMax(spareRows, spare);
  }
  const size_t rowBytes = BJD_PANEL_WIDTH * sizeof(double);
  *failed = *failed || Upload(context, rows * sizeof *sources, sources, &own->sources) ||
            Upload(context, factor->space->rows * sizeof *places, places, &own->places) ||
            Upload(context, parts->interface * sizeof *ownership, ownership, &own->ownership) ||
            context->kernels->allocate(context->backend, ((size_t)rows + spareRows) * rowBytes,
                                       false, (void **)&own->work);
  PetscCall(PetscMalloc(parts->interface * rowBytes, &own->staging));
  PetscCall(PetscFree5(steps, sources, places, borderSteps, ownership));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(BJDFactor *factor, PetscBool *failed)
{
  Cholesky *own = factor->data;
  BJDContext *context = factor->space->context;
  BJDEntryList lists[STAGES];

  PetscFunctionBegin;
  PetscCall(Release(factor));
  PetscCall(
      BJDSubstructureSplit(context, &own->parts, factor->matrix, &lists[INTERFACE], &lists[LOCAL]));
  for (int k = 0; k < STAGES; k++) {
    if (k == INTERFACE && !*failed)
      PetscCall(BJDSubstructureCondense(context, &own->parts, &own->factors[LOCAL], &lists[k]));
    if (!*failed)
      PetscCall(BJDSupernodalCompute(&own->factors[k], lists[k], context->threads, failed));
    PetscCall(BJDAny(context, failed));
    PetscCall(PetscFree(lists[k].entries));
  }
  if (!*failed) factor->negatives = 0;
  if (!*failed) PetscCall(Place(factor, failed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `rows` holds this rank's share of the right-hand side, and gets the solution. */
static PetscErrorCode SolveInterface(BJDContext *context, const Cholesky *own, BJDPanel rows)
{
  const PetscInt count = (PetscInt)own->parts.interface * rows.stride;
  const size_t bytes = (size_t)count * sizeof(double);

  PetscFunctionBegin;
  PetscCall(BJDKernel(context, copy, BJD_COPY_TO_HOST, bytes, rows.data, own->staging));
  PetscCall(BJDReduce(context, own->staging, count, MPI_SUM));
  PetscCall(BJDKernel(context, copy, BJD_COPY_TO_BACKEND, bytes, own->staging, rows.data));
  PetscCall(BJDKernel(context, solveTriangle, own->triangles[INTERFACE], false, rows));
  PetscCall(BJDKernel(context, solveTriangle, own->triangles[INTERFACE], true, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolvePanel(BJDFactor *factor, BJDPanel x, BJDPanel y)
{
  const Cholesky *own = factor->data;
  BJDContext *context = factor->space->context;
  const int32_t inner = own->parts.inner, interface = own->parts.interface;
  const int stride = x.width > BJD_PANEL_WIDTH / 2 ? BJD_PANEL_WIDTH : BJD_PANEL_WIDTH / 2;
  const BJDPanel work = {own->work, stride, stride, false},
                 given = {own->work, stride, x.width, false};
  const BJDPanel shared = {own->work + (size_t)inner * stride, stride, stride, false};
  double ones[BJD_PANEL_WIDTH];

  PetscFunctionBegin;
  for (int j = 0; j < stride; j++) ones[j] = 1;
  if (x.width < stride || !factor->space->rows)
    PetscCall(BJDKernel(context, mix, inner + interface, 0, NULL, NULL, work, NULL));
  if (factor->space->rows)
    PetscCall(BJDKernel(context, gather, inner + interface, own->sources, x, given));
  if (interface)
    PetscCall(BJDKernel(context, mix, interface, 1, &(BJDTerm){shared, ones, NULL}, own->ownership,
                        shared, NULL));
  if (inner) PetscCall(BJDKernel(context, solveTriangle, own->triangles[LOCAL], false, work));
  if (interface) PetscCall(SolveInterface(context, own, shared));
  if (inner) PetscCall(BJDKernel(context, solveTriangle, own->triangles[LOCAL], true, work));
  PetscCall(BJDKernel(context, gather, (int32_t)factor->space->rows, own->places, given, y));
  context->account.work += solveSeconds[0] + factor->cost.columnSeconds * stride;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Columns that are single, or that straddle panels, go through a block of their own. */
static PetscErrorCode Solve(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  PetscFunctionBegin;
  for (PetscInt begin = 0, end; begin < x.width; begin = end) {
    end = PetscMin(begin + BJD_PANEL_WIDTH / BJD_PARTS, x.width);
    const BJDBlock from = BJDColumns(x, begin, end), to = BJDColumns(y, begin, end);
    const PetscBool readable = !x.single && BJDBlockRunEnd(x, begin, end) == end;
    const PetscBool writable = !y.single && BJDBlockRunEnd(y, begin, end) == end;
    BJDBlock copy = {0};
    if (!readable || !writable) PetscCall(BJDBlockCreate(x.space, end - begin, PETSC_FALSE, &copy));
    if (!readable) PetscCall(BJDBlockCopy(from, copy));
    PetscCall(SolvePanel(factor, BJDBlockPanel(readable ? from : copy, 0, end - begin),
                         BJDBlockPanel(writable ? to : copy, 0, end - begin)));
    if (!writable) PetscCall(BJDBlockCopy(copy, to));
    PetscCall(BJDBlockDestroy(&copy));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDFactorMethod BJDFactorCholesky = {.onKernels = PETSC_TRUE,
                                           .analyze = Analyze,
                                           .compute = Compute,
                                           .solve = Solve,
                                           .release = Release,
                                           .destroy = Destroy};
#endif
